import ast
import json
import random
import re
import shutil
import subprocess
import sys
from dataclasses import FrozenInstanceError, replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest

import expressive
from expressive import checker
from expressive.checker.description.description import Description
from expressive.checker.errors import Rejected
from expressive.checker.facts import RankAtLeast
from expressive.checker.graph.graph import build
from expressive.checker.proof import DenseEvidence, Evidence, Facts, Proof, Statement, derive, expect, prove
from expressive.checker.rules.counting import Counting
from expressive.checker.rules.minor import Minor, PositiveScore
from expressive.checker.rules.table import RULES
from expressive.checker.statements.all_of import AllOf, Part
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.quantities import Rank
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
    huge["evidence"][0]["matrix"] |= {"row_inputs": inputs, "column_inputs": inputs}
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


@pytest.mark.parametrize("space", "\r\n\t\f\x1c")
def test_no_space_in_an_operator_reaches_the_statement(space):
    """After a carriage return, a terminal would write the rest of the sentence over the network."""
    net = Description(patches=2, templates=2, channels=1, pooling="sum", activation=f"z*z{space}+z")
    assert "activation z*z+z," in describe_network(net)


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
    minor["evidence"][0]["matrix"] |= {"row_inputs": inputs, "column_inputs": inputs}
    verdict = checker.check(minor, progress=lambda done, total: reports.append(done))
    assert verdict.too_large and "times the limit" in verdict.reason and max(reports) < 2_000_000


def test_nothing_outside_the_checker_makes_a_fact():
    """The seal stops honest code. This looks for the ways around it, and for what may be pending."""
    ways_around = {"_SEAL", "_facts", "_built"}
    trusting_the_kernel = set()
    for path in set(FOLDER.parent.rglob("*.py")) - set(FOLDER.rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        imported = {node.name for node in nodes if isinstance(node, ast.alias)}
        assert not ways_around & (attributes | imported), path
        assert not ({"Facts", "Proof"} & imported and {"__new__", "__setattr__"} & attributes), path
        if "expect" in imported:
            trusting_the_kernel.add(path.relative_to(FOLDER.parent).parts[0])
    assert trusting_the_kernel == {"search"}
    assert {name for name, rule in RULES.items() if issubclass(rule, DenseEvidence)} == {"minor", "span"}


def test_facts_and_proofs_cannot_be_made_or_changed_by_hand():
    proof = expressive.rank(patches=4, templates=2, channels=1, pooling="product").proof()
    facts, false = proof.facts, RankAtLeast(4, (0, 2))
    forgeries = [
        lambda: Facts(facts.graph, (), (false,), False, object()),
        lambda: replace(facts, _facts=(false,), seal=None),
        lambda: Proof(facts, proof.statement, "The rank is 4.", object()),
        lambda: derive(facts.graph, type("Wish", (Evidence,), {"conclude": lambda self, graph: [false]})()),
        lambda: derive(facts.graph, type("Wish", (int,), {"conclude": lambda self, graph: [false]})()),
        lambda: prove(facts, type("Wish", (Statement,), {"confirm": lambda self, facts: "It is 4."})()),
    ]
    for forge in forgeries:
        with pytest.raises(TypeError):
            forge()
    with pytest.raises(FrozenInstanceError):
        facts.graph = None
    with pytest.raises(Rejected, match="different networks"):
        facts + expressive.rank(patches=4, templates=2, channels=2, pooling="product").proof().facts


def test_only_evidence_of_the_checker_is_run():
    """Any object could have a method `conclude`."""
    graph = build(Description(patches=4, templates=2, channels=1, pooling="product"))
    wish = SimpleNamespace(conclude=lambda graph: [RankAtLeast(4, (0, 2))], confirm=lambda *given: "Yes.")
    for run in (derive, expect):
        with pytest.raises(TypeError):
            run(graph, wish)
    with pytest.raises(TypeError):
        prove(derive(graph), wish)


def test_no_part_of_evidence_or_of_a_statement_is_from_outside():
    """One product channel has the rank 1. Each of these would show that it has the rank 4."""
    graph = build(Description(patches=4, templates=2, channels=1, pooling="product"))
    facts, false = derive(graph), RankAtLeast(4, (0, 2))
    is_four = Bounded(Rank((0, 2)), 4, 4)
    matrix = SimpleNamespace(fact=lambda graph: false)
    known = SimpleNamespace(graph=graph, evidence=(), pending=False, _facts=(false,))
    known.of = lambda kind: [false] if kind is RankAtLeast else []
    quantity = SimpleNamespace(intervals=lambda facts: [is_four], sentence=lambda *given: "The rank is 4.")
    registered = Evidence.register(type("Wish", (), {"conclude": lambda self, graph: [false]}))
    unsealed = type("Unsealed", (Facts,), {"__post_init__": lambda self, seal: None})
    forgeries = [
        lambda: expect(graph, Minor(matrix, None)),
        lambda: derive(graph, registered()),
        lambda: facts + known,
        lambda: unsealed(graph, (), (false,), False, None) + facts,
        lambda: prove(known, is_four),
        lambda: prove(facts, Bounded(quantity, 4, 4)),
        lambda: prove(facts, AllOf((Part(known, is_four),))),
    ]
    for forge in forgeries:
        with pytest.raises(TypeError, match="not the checker's"):
            forge()


def test_a_rule_runs_only_on_the_graph_of_its_network():
    """The bound of one channel would be stated of four, which reach the rank 4."""
    narrow, wide = (Description(patches=4, templates=2, channels=r, pooling="product") for r in (1, 4))
    assert prove(derive(build(narrow), Counting((0, 2))), Bounded(Rank((0, 2)), 0, 1))
    with pytest.raises(TypeError, match="call build"):
        derive(replace(build(narrow), net=wide), Counting((0, 2)))


def test_a_proof_is_pending_if_any_part_is():
    graph = build(Description(patches=2, templates=1, channels=1, pooling="product"))
    evidence, trivial = Minor(PositiveScore(), None), Bounded(Rank((0,)), 0, 1)
    for run, pending in ((derive, False), (expect, True)):
        assert prove(derive(graph), AllOf((Part(run(graph, evidence), trivial),))).pending is pending
