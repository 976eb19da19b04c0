"""The benchmark of conjectures tells a right verdict from a wrong one, and its files are claim files."""

import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.conjectures import FOLDER, read_conjectures
from expressive.claims.claim import load_claims

SHALLOW_CIRCUIT = """
pooling = "product"
window = "global"
patches = 2
templates = 2
channels = 2
claim = [
    { name = "true: labelled well", claim = "rank == 2" },
    { name = "true: labelled badly", claim = "rank == 2", for = "all" },
    { name = "false: labelled well", claim = "rank == 1" },
    { name = "false: no formula", claim = "rank ==" },
]
"""


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.toml")), ids=lambda path: path.name)
def test_verify_reads_the_same_claims(path):
    names = [conjecture.name for conjecture in read_conjectures(path)]
    assert names == [claim.name for claim in load_claims(path, {})]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_wrong_verdict_is_counted_and_fails_the_run(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(SHALLOW_CIRCUIT)
    command = [sys.executable, "-m", "benchmarks.conjectures", str(path), "--seconds", "600"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    *lines, counts = done.stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok", "WRONG", "ok", "open"]
    assert "true, proved: 1 of 2; false, refuted: 1 of 2; wrong verdicts: 1; refused: 1" in counts
    assert done.returncode == 1


def test_a_name_needs_a_label(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('[[claim]]\nname = "perhaps"\nclaim = "rank == 1"')
    with pytest.raises(SystemExit, match="must start with"):
        read_conjectures(path)
