"""`check --coq` and the list of what is machine-checked. These tests need no Coq."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import expressive
from expressive import ExpressiveError
from expressive.checker.rules.table import RULES as TRUSTED
from expressive.coq.coverage import CLAIMS, RULES
from expressive.coq.script import LIBRARY

ROOT = Path(__file__).parents[2]
SMALL = {"patches": 4, "templates": 2, "channels": 2}


def source(module):
    return (LIBRARY / f"{module}.v").read_text(encoding="utf-8")


@pytest.fixture
def proof(tmp_path):
    expressive.rank(**SMALL, pooling="product", certificate=tmp_path / "proof.json")
    return tmp_path / "proof.json"


def test_the_script_says_its_statement_and_the_command_names_it(proof, cli):
    target = proof.with_name("my proofs") / "out.v"
    target.parent.mkdir()
    outcome = cli("check", proof, "--coq", target)
    assert outcome.status == 0 and f"Expressive '{target}'" in outcome.out
    text = target.read_text(encoding="utf-8")
    assert "for almost all weights, the rank is at least 4." in text and "the rank is at most 4." in text
    assert text.endswith("Print Assumptions certified.\n")


def test_the_name_of_a_network_stays_out_of_the_script(tmp_path):
    result = expressive.rank(**SMALL, pooling="product", name="*) Axiom anything : False. (*")
    expressive.check(result, coq=tmp_path / "out.v")
    assert "anything" not in (tmp_path / "out.v").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["my-proof.v", "1.v", "proof.txt"])
def test_a_file_name_that_coq_refuses_is_refused_first(name, proof, cli):
    outcome = cli("check", proof, "--coq", proof.with_name(name))
    assert outcome.status == 2 and "such as proof.v" in outcome.err and not proof.with_name(name).exists()


def test_a_rejected_certificate_gets_no_script(proof, cli):
    data = json.loads(proof.read_text(encoding="utf-8"))
    data["statement"] |= {"lower": "5", "upper": "5"}
    proof.write_text(json.dumps(data), encoding="utf-8")
    assert cli("check", proof, "--coq", proof.with_name("out.v")).status == 1
    assert not proof.with_name("out.v").exists()


@pytest.mark.parametrize(
    ("question", "keys", "cause"),
    [
        ("rank", {"pooling": "product", "kernel": 2}, "only trees"),
        ("rank", {"pooling": "max", "bias": True}, "no biases"),
        ("rank", {"pooling": "min(a, b)"}, "no pooling min"),
        ("rank", {"pooling": "max", "activation": "abs(z)"}, "no activation abs"),
        ("rank", {"pooling": ["max", "sum"]}, "the same activation and pooling"),
        ("rank", {"pooling": "product", "patches": 4096}, "the limit is 2,048"),
        ("dimension", {"pooling": "product"}, "The rule `scaling` is not formalized"),
        (
            "depth_efficiency",
            {"pooling": "product", "patches": 4, "window": [2, "global"]},
            "keeps its layers",
        ),
        ("counterexample", {"pooling": "average"}, "The rule `box` is formalized only for"),
    ],
)
def test_what_the_library_lacks_is_refused_by_name(question, keys, cause, tmp_path):
    result = getattr(expressive, question)(**SMALL | keys)
    with pytest.raises(ExpressiveError, match=re.escape(cause)):
        expressive.check(result, coq=tmp_path / "out.v")
    assert not (tmp_path / "out.v").exists()


def test_every_file_is_built_and_none_cheats():
    modules = sorted(path.stem for path in LIBRARY.glob("*.v"))
    assert sorted(re.findall(r"^(\w+)\.v$", (LIBRARY / "_CoqProject").read_text(), re.MULTILINE)) == modules
    cheats = r"\b(Admitted|Admit|admit|Axioms?|Parameters?|Conjecture|bypass_check)\b|Unset \w+ Checking"
    for module in modules:
        assert not re.search(cheats, re.sub(r"\(\*.*?\*\)", "", source(module), flags=re.DOTALL)), module


def test_the_list_names_real_theorems_rules_and_claims():
    paper = tomllib.loads((ROOT / "expressive/claims/paper.toml").read_text(encoding="utf-8"))
    assert set(CLAIMS) == {claim["name"] for claim in paper["claim"]} and set(RULES) <= set(TRUSTED)
    for entry in (*CLAIMS.values(), *RULES.values()):
        for module, name in (theorem.split(".") for theorem in entry.theorems):
            assert re.search(rf"^(Theorem|Lemma) {name}\b", source(module), re.MULTILINE)


def test_verify_names_the_theorems_of_the_published_claims_alone(tmp_path, monkeypatch, cli):
    name = "ReLU with average pooling is not universal"
    claims = tmp_path / "claims.toml"
    keys = 'patches = 2\ntemplates = 2\nchannels = 1\npooling = "average"\n'
    claims.write_text(f'[[claim]]\nname = "{name}"\nclaim = "N == 2"\n{keys}', encoding="utf-8")
    assert "Coq" not in cli("verify", claims).out
    monkeypatch.setattr("expressive.api.claims.PUBLISHED", (claims,))
    said = " ".join(cli("verify").out.split())
    assert "in Coq Claims.average_not_universal, for trees" in said and "- cut: Cut.cut, for" in said
    assert cli("verify --json").json["coq"][name]["theorems"] == ["Claims.average_not_universal"]


def test_the_page_of_proofs_shows_the_list():
    page = (ROOT / "proofs/README.md").read_text(encoding="utf-8")
    section = page.partition("## What Coq has checked")[2].partition("\n## ")[0]
    shown = re.findall(r"^\| (.*) \| (`.*`) \| (.*) \|$", section, re.MULTILINE)
    listed = [*CLAIMS.items(), *((f"`{rule}`", entry) for rule, entry in RULES.items())]
    assert shown == [
        (label, ", ".join(f"`{name}`" for name in entry.theorems), entry.scope) for label, entry in listed
    ]
