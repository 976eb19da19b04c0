import ast
import json
import random
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

import expressive
from expressive import checker
from expressive.checker.description.description import Description
from expressive.checker.words import describe_network, describe_rows

FOLDER = Path(checker.__file__).parent
ONES = {"layers": [[[[1, 2], [1, 1]]]] * 4, "output": [1, 1]}


@pytest.fixture(scope="module")
def certificate():
    return expressive.rank(patches=8, templates=3, channels=3, pooling="product").certificate()


def test_it_imports_only_numpy_flint_and_itself():
    allowed = sys.stdlib_module_names | {"numpy", "flint"}
    for path in FOLDER.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                assert all(alias.name.split(".")[0] in allowed for alias in node.names), path
            elif isinstance(node, ast.ImportFrom):
                inside = 0 < node.level <= len(path.relative_to(FOLDER).parts)
                assert inside or (not node.level and node.module.split(".")[0] in allowed), path


def test_it_runs_alone_when_copied_away(tmp_path, certificate):
    shutil.copytree(FOLDER, tmp_path / "audit")
    raised = certificate | {"statement": certificate["statement"] | {"lower": "82"}}
    for data, status, words in ((certificate, 0, "is 81"), (raised, 1, "does not reach the lower bound")):
        (tmp_path / "proof.json").write_text(json.dumps(data))
        command = [sys.executable, "-E", "audit", "proof.json"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status and words in done.stdout


def test_exit_statuses(tmp_path, cli, certificate):
    huge = expressive.rank(patches=16, templates=2, channels=2, pooling="product", weights=ONES).certificate()
    inputs = [list(line) for line in product(range(2), repeat=8)] * 64
    huge["evidence"][0] |= {"row_inputs": inputs, "column_inputs": inputs}
    cases = [
        (json.dumps(certificate), 0),
        ("{}", 1),
        ("{", 2),
        ('{"a": 1, "a": 2}', 2),
        (json.dumps(huge), 3),
    ]
    for text, status in cases:
        (tmp_path / "proof.json").write_text(text)
        assert cli("check", tmp_path / "proof.json").status == status
    assert cli("check", tmp_path / "missing.json").status == 2


def test_numbers_past_the_limit_of_int_are_read(certificate):
    def stating(key):
        return checker.check(certificate | {"statement": certificate["statement"] | {key: "9" * 5000}})

    assert "between 81 and 9999... (5000 digits)" in stating("upper").statement
    assert "does not reach the lower bound" in stating("lower").reason


def test_the_verdict_names_its_rules(certificate, cli, tmp_path):
    (tmp_path / "proof.json").write_text(json.dumps(certificate))
    assert cli("check --json", tmp_path / "proof.json").json["rules"] == ["cut", "routing"]
    assert "rests on the rules cut, routing" in cli("check", tmp_path / "proof.json").out


def test_no_value_is_cut_off():
    pooling = "(a+b)/2" + " " * 60 + "*0+max(a,b)"
    net = {
        "patches": 40,
        "templates": 2,
        "channels": [2] * 38 + [3],
        "geometry": "recurrent",
        "pooling": pooling,
    }
    words = describe_network(Description(**net, activation="relu", bias=[False] * 38 + [True]))
    assert "channels [2 (38 times), 3]" in words and "bias [False (38 times), True]" in words
    assert "pooling (a+b)/2*0+max(a, b)," in words


def test_rows_are_printed_whole_or_named():
    rng = random.Random(0)
    for _ in range(200):
        spaced = range(rng.randint(0, 9), rng.randint(0, 60), rng.randint(1, 3))
        rows = sorted({*spaced, *rng.sample(range(70), 5)})
        runs = re.sub(r"(\d+), (\d+), \.\.\., (\d+)", r"*range(\1, \3 + 1, \2 - \1)", describe_rows(rows))
        assert eval(runs) == sorted(rows)
    many = rng.sample(range(999), 500)
    assert "500 of them" in describe_rows(many) and describe_rows(many) != describe_rows([*many[1:], 999])


def test_the_names_of_layers_stay_out_of_the_statement():
    name = "x), pooling max, ("
    layers = [
        {"name": name},
        {"from": [name, "input"], "join": "sum", "weights": name, "window": "global", "pooling": "sum"},
    ]
    words = describe_network(Description(patches=4, templates=2, channels=2, activation="relu", layer=layers))
    assert "max" not in words and "(number 1, from [0, input], join sum, weights 0," in words


def test_what_cannot_finish_is_refused_before_the_work():
    minor = expressive.rank(
        patches=16, templates=2, channels=2, pooling="product", weights=ONES
    ).certificate()
    inputs, reports = [list(line) for line in product(range(2), repeat=8)] * 64, []
    minor["evidence"][0] |= {"row_inputs": inputs, "column_inputs": inputs}
    verdict = checker.check(minor, progress=lambda done, total: reports.append(done))
    assert verdict.too_large and "times the limit" in verdict.reason and max(reports) < 2_000_000
