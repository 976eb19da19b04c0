"""An architecture and a rule are each added in one place. The steps are those of docs/development.md."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import expressive

RING = """
import expressive
net = expressive.Network(kind="ring", patches=3, templates=2, channels=1, pooling="product", shared=False)
grid = expressive.decompose(net).grid_tensor({"layers": [[[[1, 2]], [[3, 4]], [[5, 6]]]], "output": [1]})
assert grid[1, 0, 1] == 2 * 3 + 3 * 6 + 6 * 2

# Two pairs cross the border. The terms on either side add a function of the row and one of the column.
found = expressive.analyze(net.replace(patches=8))
assert found.ranks["left-right"].lower == 4
found.certificate("proof.json")
"""

UNREAD = """
import json
from expressive import Network
from expressive.analysis.result import certificate_of
from expressive.checker.graph.graph import build
from expressive.checker.proof import derive, prove
from expressive.checker.rules.unread import Unread
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.quantities import Rank

# A stride of 2 skips the odd patches.
graph = build(Network(patches=4, templates=2, channels=2, pooling="max", stride=2, window="global"))
proof = prove(derive(graph, Unread((1, 3))), Bounded(Rank((1, 3), None, False), 0, 1))
with open("proof.json", "w") as file:
    json.dump(certificate_of(proof), file)
"""


@pytest.fixture
def checker(tmp_path):
    """The checker's folder in a copy of the package."""
    package = Path(expressive.__file__).parent
    return shutil.copytree(package, tmp_path / "expressive") / "checker"


def add(example, folder, name, listed, entry):
    """Copy an example into a folder, and list its class in that folder's table."""
    shutil.copy(f"examples/{example}.py", folder)
    table = (folder / "table.py").read_text(encoding="utf-8")
    assert table.count(listed) == 1
    table = f"from .{example} import {name}\n" + table.replace(listed, f"{listed} {entry},")
    (folder / "table.py").write_text(table, encoding="utf-8")


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_one_file_adds_an_architecture(tmp_path, checker):
    add("ring", checker / "description/architectures", "Ring", '"rnn": Recurrent,', '"ring": Ring')
    assert python(tmp_path, "-c", RING).stderr == ""
    checked = python(checker.parent, "-m", "checker", "../proof.json")
    assert checked.returncode == 0 and "kind ring" in checked.stdout


def test_one_file_adds_a_rule(tmp_path, checker):
    add("unread", checker / "rules", "Unread", "    Limit,", "Unread")
    assert python(tmp_path, "-c", UNREAD).stderr == ""
    checked = python(checker.parent, "-m", "checker", "../proof.json")
    assert checked.returncode == 0 and "Rules: unread." in checked.stdout

    certificate = json.loads((tmp_path / "proof.json").read_text())
    certificate["evidence"][0]["rows"] = certificate["statement"]["quantity"]["rows"] = [0, 1]
    (tmp_path / "proof.json").write_text(json.dumps(certificate))
    checked = python(checker.parent, "-m", "checker", "../proof.json")
    assert checked.returncode == 1 and "reads a patch of the rows" in checked.stdout
