"""The files in version1/ were written by the first release. They use every rule and statement that it had."""

import json
from pathlib import Path

import jsonschema
import mutation
import pytest

import expressive
from expressive import checker
from expressive.analysis.migration import Migration

FOLDER = Path(__file__).parent / "version1"
SCHEMA = json.loads((FOLDER.parent.parent / "docs/certificate.schema.json").read_text(encoding="utf-8"))
FALSE = {"misworded-one-layer": "one hidden layer shallow", "misworded-recurrent": "its last layer alone"}
TRUE = sorted(path.stem for path in FOLDER.glob("*.json") if path.stem not in FALSE)


def stored(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", TRUE)
def test_a_true_certificate_still_checks(name):
    found = expressive.check(FOLDER / f"{name}.json")
    assert found.valid, found.reason
    assert "version 1" in str(found)
    migrated = json.loads(json.dumps(Migration(stored(name)).certificate))
    jsonschema.Draft202012Validator(SCHEMA).validate(migrated)
    assert migrated["network"] == stored(name)["network"]


@pytest.mark.parametrize("name", FALSE)
def test_a_false_verdict_is_withdrawn_with_its_cause(name, cli):
    found = expressive.check(stored(name))
    assert (
        "Nothing is stated about depth efficiency" in found.statement and "needs at least" in found.statement
    )
    shown = " ".join(cli("check", FOLDER / f"{name}.json").out.split())
    assert "is withdrawn" in shown and FALSE[name] in shown


def test_a_true_verdict_on_one_layer_stays():
    net = {"patches": 4, "templates": 2, "channels": 2, "window": "global", "pooling": "product"}
    stored = expressive.depth_efficiency(net).certificate()
    statement = {key: value for key, value in stored["statement"].items() if not key.endswith("_rival")}
    statement |= {"of": "almost-all", "rival_evidence": []}
    found = expressive.check(stored | {"version": 1, "statement": statement})
    assert "no depth efficiency" in found.statement and "withdrawn" not in found.migration


def test_words_that_dropped_a_hypothesis_now_carry_it():
    assert "no biases" in expressive.check(stored("misworded-rival-bias")).statement
    assert "pooling (a+b)/2*0+max(a, b)" in expressive.check(stored("misworded-operator")).statement


def test_new_evidence_is_announced():
    assert "growth has no translation" in expressive.check(stored("depth-max")).migration
    assert "no translation" not in expressive.check(stored("rank-contained")).migration


@pytest.mark.parametrize("name", [name for name in TRUE if name.startswith("rank-")])
def test_a_bound_above_the_stored_upper_one_is_rejected(name):
    old = stored(name)
    old["statement"]["lower"] = str(int(old["statement"]["upper"]) + 1)
    assert not expressive.check(old).valid


@pytest.mark.parametrize("name", ["rank-contained", "rank-summands", "widths", "depth-max"])
def test_damage_gets_a_verdict(name):
    for damaged in mutation.junk(stored(name), 60):
        found = expressive.check({"certificate": damaged} if isinstance(damaged, str) else damaged)
        assert found.statement if found.valid else found.reason


def test_the_checker_alone_names_the_way_out():
    assert "expressive check" in checker.check(stored("rank-circuit")).reason
