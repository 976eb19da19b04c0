"""Stored certificates keep checking.

The files in version1/ were written by release 0.1.0, and those in version2/ by release 0.2.0. Each folder
uses every rule and statement that its release had.
"""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import mutation
import pytest

import expressive
from expressive import checker
from expressive.analysis.migration import translations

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
    migrated = json.loads(json.dumps(next(translations(stored(name)))[0]))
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
    evidence = [{"rule": "routing", "rows": [0, 2], "turns": [2], "lifts": [1]}]
    found = expressive.check(stored | {"version": 1, "statement": statement, "evidence": evidence})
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


VERSION_2 = Path(__file__).parent / "version2"
STATED = tomllib.loads((VERSION_2 / "statements.toml").read_text(encoding="utf-8"))
# How `check` words each thing that a statement must keep. A new wording changes only the right side.
MEANINGS = {
    "all weights": "for all weights",
    "almost all": "almost all weights",
    "positive measure": "positive measure",
    "some weights": "some weights",
    "given weights": "given weights",
    "largest rank": "largest rank",
    "separation rank": "separation rank",
    "real inputs": "vector of real numbers",
    "one score": "first score|one score alone",
    "dimension": "dimension",
    "cut": "least cut",
    "walk index": "walk index",
    "complete": "is complete",
    "incomplete": "is incomplete",
    "no efficiency": "no depth efficiency|depth is not efficient|gains nothing",
    "no biases": "no biases",
    "box": "box of",
    "every patch": "every patch",
    "every tensor": "(?<!channels )(?<!not )realizes? every grid tensor",
    "no widths": "No number of channels|with any number of channels",
    "not these widths": "With its own widths, it does not realize",
    "misses": "does not realize every grid tensor of|No number of channels realizes every grid tensor of",
    "exactly": "With the weights in the certificate, it realizes",
    "every network": "In every network",
}
COUNTS = ("lower", "upper", "channels", "shallow_channels", "parameters", "mincut", "walks")
VERDICTS = ("universal", "widths_suffice", "contains", "every_patch")
OTHER_WORDS = {"complete": "incomplete", "incomplete": "complete"}
OTHER_WORDS |= {"none": "complete", "infinite": "2"}


def of_version_2(name):
    return json.loads((VERSION_2 / f"{name}.json").read_text(encoding="utf-8"))


def test_version_2_has_every_rule_and_statement():
    assert set(STATED) == {path.stem for path in VERSION_2.glob("*.json")}
    parts = [part for name in STATED for part in mutation.parts(of_version_2(name)) if isinstance(part, dict)]
    assert len({part["rule"] for part in parts if "rule" in part}) == 30
    assert len({part["kind"] for part in parts if "kind" in part and "shared" not in part}) == 19


@pytest.mark.parametrize("name", STATED)
def test_a_certificate_of_version_2_still_says_what_it_said(name):
    found, stated = expressive.check(VERSION_2 / f"{name}.json"), STATED[name]
    assert found.valid, found.reason
    numbers = {int(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*", found.statement)}
    assert set(stated.get("numbers", ())) <= numbers
    assert [word for word in stated.get("words", ()) if not re.search(MEANINGS[word], found.statement)] == []
    assert [formula for formula in stated.get("formulas", ()) if formula not in found.statement] == []


def other_claims(statement):
    """The statement with one count or verdict changed, for each that it has."""
    for path, value in mutation.places(statement):
        field = next((key for key in reversed(path) if isinstance(key, str)), None)
        if {"evidence", "other_evidence", "rival_evidence", "family", "weights"} & set(path):
            continue
        if field in COUNTS and isinstance(value, str) and value.isdigit():
            yield mutation.changed(statement, path, str(int(value) + 1))
        elif field in VERDICTS and isinstance(value, bool):
            yield mutation.changed(statement, path, not value)
        elif field in ("efficiency", "shallow_channels") and value in OTHER_WORDS:
            yield mutation.changed(statement, path, OTHER_WORDS[value])


def test_no_part_of_a_statement_of_version_2_is_ignored():
    """A part that is dropped on the way to the checker could be changed without any effect."""
    tried = 0
    for name in STATED:
        old = of_version_2(name)
        words = expressive.check(old).statement
        for statement in other_claims(old["statement"]):
            tried += 1
            assert expressive.check(old | {"statement": statement}).statement != words, (name, statement)
    assert tried > 200


def test_almost_all_weights_are_not_claimed_for_a_network_that_is_not_polynomial():
    old = of_version_2("rule-triangular-constant")
    assert (
        "polynomial" in expressive.check(old | {"statement": old["statement"] | {"of": "almost-all"}}).reason
    )
