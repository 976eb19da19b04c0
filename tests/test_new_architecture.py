from pathlib import Path

import expressive
from expressive import architectures
from expressive.inputs.keys import KINDS


def test_one_file_adds_an_architecture(monkeypatch):
    monkeypatch.setattr(architectures, "__path__", [*architectures.__path__, str(Path("examples").resolve())])
    monkeypatch.setitem(KINDS, "ring", "ring")
    net = expressive.Network(kind="ring", patches=3, templates=2, layers=1, channels=1, pooling="product")
    grid = expressive.decompose(net).grid_tensor({"layers": [[[[1, 2]], [[3, 4]], [[5, 6]]]], "output": [1]})
    assert grid[1, 0, 1] == 2 * 3 + 3 * 6 + 6 * 2

    # Two pairs cross the border. The terms on either side add a function of the row and one of the column.
    found = expressive.analyze(net.replace(patches=8)).ranks["left-right"]
    assert found.lower == 4 <= found.upper
