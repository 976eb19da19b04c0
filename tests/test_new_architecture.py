import runpy

import pytest

import expressive
from expressive.checker.description.architectures.table import KINDS


@pytest.mark.xfail(reason="LEGACY")
def test_one_file_adds_an_architecture(monkeypatch):
    monkeypatch.setitem(KINDS, "ring", runpy.run_path("examples/ring.py")["Ring"])
    keys = {"patches": 3, "templates": 2, "channels": 1, "pooling": "product", "shared": False}
    net = expressive.Network(kind="ring", **keys)
    grid = expressive.decompose(net).grid_tensor({"layers": [[[[1, 2]], [[3, 4]], [[5, 6]]]], "output": [1]})
    assert grid[1, 0, 1] == 2 * 3 + 3 * 6 + 6 * 2

    # Two pairs cross the border. The terms on either side add a function of the row and one of the column.
    found = expressive.analyze(net.replace(patches=8)).ranks["left-right"]
    assert found.lower == 4 <= found.upper
