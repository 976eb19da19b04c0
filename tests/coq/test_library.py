"""The Coq library against the package: its axioms, its evaluator, its bounds and the exported scripts."""

import contextlib
import random
import re
import subprocess
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import brute
import pytest

import expressive
from expressive import checker
from expressive.checker.arithmetic.forward import scores
from expressive.checker.graph.graph import build
from expressive.coq import reach
from expressive.coq.coverage import CLAIMS, RULES
from expressive.coq.script import HEADER, LIBRARY, compile_command, script
from expressive.coq.tree import as_tree, listing
from expressive.inputs.weight_files import read_weights

pytestmark = pytest.mark.coq
ROOT = Path(__file__).parents[2]
BUILT = ROOT / "build/expressive-coq"
NO_AXIOMS = "Closed under the global context"
DEMO = {"patches": 8, "templates": 3, "channels": 3}


@pytest.fixture(scope="module")
def library():
    """Run the commands that `check --coq` prints, on an empty script. They build only what has changed."""
    empty = BUILT.parent / "empty.v"
    empty.parent.mkdir(exist_ok=True)
    empty.write_text("")
    subprocess.run(compile_command(empty), shell=True, check=True)
    subprocess.run(["make", "Measure.vo"], cwd=BUILT, check=True)


@pytest.fixture
def coqc(library, tmp_path):
    def run(text):
        """All that Coq prints, so a warning that would worry a user fails a test too."""
        (tmp_path / "proof.v").write_text(text, encoding="utf-8")
        command = ["coqc", "-Q", BUILT, "Expressive", "proof.v"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        return (done.stdout + done.stderr).strip() if done.returncode == 0 else f"Failed: {done.stderr}"

    return run


def proof_of(result):
    return checker.check(result.certificate()).proof


def assumptions(coqc, modules):
    """What Coq says that all the definitions and theorems of these modules assume."""
    declared = r"^(?:Lemma|Theorem|Definition|Fixpoint) (\w+)"
    names = [
        f"{module}.{name}"
        for module in modules
        for name in re.findall(declared, (LIBRARY / f"{module}.v").read_text(encoding="utf-8"), re.MULTILINE)
    ]
    uses = "".join(f"let _ := @{name} in " for name in names)
    return coqc(
        f"From Expressive Require {' '.join(modules)}.\nDefinition all := {uses}tt.\nPrint Assumptions all."
    )


def test_only_the_measure_file_has_axioms(coqc):
    assert (
        assumptions(coqc, [path.stem for path in LIBRARY.glob("*.v") if path.stem != "Measure"]) == NO_AXIOMS
    )
    classical = {
        "propositional_extensionality",
        "functional_extensionality_dep",
        "constructive_indefinite_description",
    }
    assert set(re.findall(r"^boolp\.(\w+)|^(\S+) ?:", assumptions(coqc, ["Measure"]), re.MULTILINE)) == {
        *((name, "") for name in classical),
        ("", "Axioms"),
    }


def test_the_listed_theorems_exist_and_prove_their_statements(coqc):
    names = [name for entry in (*RULES.values(), *CLAIMS.values()) for name in entry.theorems]
    modules = " ".join(sorted({name.partition(".")[0] for name in names}))
    statements = re.findall(
        r"^Definition (\w+)", (LIBRARY / "Statements.v").read_text(encoding="utf-8"), re.MULTILINE
    )
    proved = sorted(
        {name for entry in CLAIMS.values() for name in entry.theorems if name.startswith("Claims.")}
    )
    attempts = " | ".join(f"exact {name}" for name in proved)
    goals = "".join(f"Goal Statements.{name}. first [{attempts}]. Qed.\n" for name in statements)
    checks = "".join(f"Check @{name}.\n" for name in names)
    assert len(statements) == 7
    assert not coqc(f"From Expressive Require Statements {modules}.\n{checks}{goals}").startswith("Failed")


def test_the_definitions_give_the_scores_of_the_package(coqc):
    """`run_score` makes each equation one about `score`, over any field. Brute force is a third opinion."""
    rng, goals = random.Random(0), []
    for _ in range(120):
        net = brute.random_network(rng)
        tree = as_tree(build(net))
        given = brute.random_weights(rng, net, lambda: f"{rng.randint(-4, 9)}/{rng.randint(1, 3)}")
        given["F"] = [[rng.randint(-2, 3) for _ in range(net.templates)] for _ in range(net.templates)]
        weights = read_weights(given, tree.graph)
        inputs = [[rng.randrange(net.templates) for _ in range(net.size)] for _ in range(4)]
        ours = [Fraction(scores(tree.graph, weights, line).item()) for line in inputs]
        assert ours == brute.scores(net, given, inputs)
        run = f"run ({tree.term}) {tree.features(weights)} {tree.table(weights)}"
        goals.append(
            f"Goal [seq {run} (showing x) | x <- {listing(map(listing, inputs))}] = {listing(ours)}%QQ.\n"
            "vm_compute. reflexivity. Qed."
        )
    assert coqc("\n".join([HEADER, *goals])) == ""
    wrong = goals[-1].replace("%QQ.\n", "%QQ ++ [:: 0%QQ].\n")
    assert "Unable to unify" in coqc(f"{HEADER}\n{wrong}")


def test_the_library_finds_the_predicted_bounds_and_the_analyzer_agrees(coqc):
    rng, goals = random.Random(1), []
    for _ in range(250):
        net = brute.random_network(rng, entries=4096)
        tree, rows = as_tree(build(net)), brute.random_rows(rng, net)
        lower, upper = reach.lower_bound(tree, set(rows)), reach.upper_bound(tree, set(rows))
        ours = expressive.rank(net, rows=rows, max_side=16)
        assert lower <= ours.upper and ours.lower <= upper
        goals.append(
            f"Goal let net := {tree.term} in let rows := among {listing(rows)}%num in\n"
            f"(sound net, lower_bound net rows, upper_bound net rows) = (true, {lower}, {upper})%num.\n"
            "vm_compute. reflexivity. Qed."
        )
    assert coqc("\n".join([HEADER, *goals])) == ""


def given_weights(pooling, **keys):
    net = expressive.Network(patches=4, templates=2, channels=3, pooling=pooling, **keys)
    rng = random.Random(5)
    weights = brute.random_weights(rng, net, lambda: f"{rng.randint(-3, 9)}/{rng.randint(1, 4)}")
    return expressive.rank(net, weights=weights | {"F": [[1, 2], [3, -1]]}, rows=[0])


EXPORTS = {
    "product": lambda: expressive.rank(**DEMO, pooling="product"),
    "product left-right": lambda: expressive.rank(**DEMO, pooling="product", rows="left-right"),
    "max": lambda: expressive.rank(**DEMO, pooling="max"),
    "max left-right": lambda: expressive.rank(**DEMO, pooling="max", rows="left-right"),
    "1,024 patches": lambda: expressive.rank(**DEMO | {"patches": 1024}, pooling="product"),
    "box": lambda: expressive.counterexample(ROOT / "examples/deep-relu-max.toml"),
    "shared box": lambda: expressive.counterexample(**DEMO, pooling="max", shared=True),
    "depth": lambda: expressive.depth_efficiency(**DEMO, pooling="product"),
    "max depth": lambda: expressive.depth_efficiency(**DEMO, pooling="max"),
    "shared cut": lambda: expressive.rank(
        patches=4, templates=2, channels=6, shared=True, pooling="product", rows="left-right"
    ),
    "average": lambda: expressive.rank(**DEMO, pooling="average"),
    "average left-right": lambda: expressive.rank(**DEMO, pooling="average", rows="left-right"),
    "given product weights": lambda: given_weights("product"),
    "given max weights": lambda: given_weights("max"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_certificate_compiles(name, coqc, tmp_path):
    assert expressive.check(EXPORTS[name](), coq=tmp_path / "out.v").valid
    assert coqc((tmp_path / "out.v").read_text(encoding="utf-8")) == NO_AXIOMS


def test_every_script_that_is_written_compiles(coqc):
    rng, modules = random.Random(2), []
    for k in range(150):
        net = brute.random_network(rng)
        weights = brute.random_weights(rng, net) if k % 4 == 0 else None
        result = expressive.rank(net, rows=brute.random_rows(rng, net), weights=weights)
        with contextlib.suppress(expressive.ExpressiveError):
            body = script(proof_of(result)).removeprefix(HEADER).partition("Print Assumptions")[0]
            modules.append(f"Module Case{k}.{body}End Case{k}.")
    assert len(modules) > 100
    assert coqc("\n".join([HEADER, *modules])) == ""


def replacing(old, new):
    def change(text):
        assert re.search(old, text)
        return re.sub(old, new, text)

    return change


FALSE = {
    "a higher rank": ("product left-right", replacing(r"(to_nat|rows)(\s+)3\b", r"\1\g<2>4")),
    "a lower rank": ("product left-right", replacing(r"(to_nat|rows)(\s+)3\b", r"\1\g<2>2")),
    "a rank past the side": ("max", replacing(r"\b81\b", "82")),
    "almost all under ReLU": ("product", replacing("3 Linear Product", "3 ReLU Product")),
    "sharing that the proof did not use": ("max left-right", replacing("Max false", "Max true")),
    "more channels": ("depth", replacing(r"(to_nat|Product)(\s+)81\b", r"\1\g<2>82")),
    "a box of no volume": ("box", replacing(r"129\s+#\s+128\)(?!%)", "127 # 128)")),
    "a box with negative weights": ("box", replacing(r"\(127\s+#\s+384", "(-127 # 384")),
    "a singular F": ("given max weights", replacing(r"\[:: 3; -1\]", "[:: 1; 2]")),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_false_statement_does_not_compile(name, coqc):
    export, change = FALSE[name]
    said = coqc(change(script(proof_of(EXPORTS[export]()))))
    assert re.search(r'"true\s+=\s+true"\s+while\s+it\s+is\s+expected', said), said


def test_the_exporter_is_not_what_rejects_a_false_statement(coqc, monkeypatch):
    proof = proof_of(EXPORTS["product left-right"]())
    forged = SimpleNamespace(facts=proof.facts, statement=replace(proof.statement, lower=4, upper=4))
    monkeypatch.setattr(reach, "lower_bound", lambda tree, rows: 4)
    assert coqc(script(forged)).startswith("Failed")
