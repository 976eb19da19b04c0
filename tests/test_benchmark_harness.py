import runpy
import sys
from collections import Counter
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import soundness
from benchmarks.harness import Row, compare, peak_memory
from benchmarks.tables import rewrite, section


def test_a_group_rewrites_only_its_own_table(tmp_path):
    page = tmp_path / "performance.md"
    for group, text in [("a", "old"), ("b", "kept"), ("a", r"new \1")]:
        rewrite(page, group, text)
    assert page.read_text().endswith("<!-- a -->\nnew \\1\n<!-- /a -->\n\n<!-- b -->\nkept\n<!-- /b -->\n")


def test_a_batch_of_the_soundness_run_has_no_miss():
    total = sum(soundness.batch(soundness.FIRST_SEED).values(), Counter())
    assert (total["networks"], total["misses"]) == (soundness.BATCH, 0) and total["certificates"] > 200


def test_targets_are_judged():
    text = section("g", "Title\n\nMethod.", [Row("w", 2, "p", 8, memory=600, speedup=5, under=3, fits=512)])
    assert "| 4x | 600 MiB | ≥ 5x: **missed**; under 3 s: met; under 512 MiB: **missed** |" in text


def test_different_answers_stop_the_run():
    with pytest.raises(SystemExit, match="our answer is 1"):
        compare("w", lambda: 1, "p", lambda: 2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs getrusage")
def test_peak_memory_is_the_child_s_own():
    assert peak_memory("pass") < 40 < peak_memory("x = b'x' * 2**26")


def test_an_unknown_group_lists_the_known(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["benchmarks", "kernal"])
    with pytest.raises(SystemExit):
        runpy.run_module("benchmarks", run_name="__main__")
    assert "kernel" in capsys.readouterr().err
