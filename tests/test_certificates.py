"""The certificate's format: its schema, and the certificates that are stored beside the proofs."""

import json
from pathlib import Path

import jsonschema
import pytest

import expressive
from expressive.analysis.schema import certificate_schema

ROOT = Path(__file__).parent.parent
SCHEMA = json.loads((ROOT / "docs/certificate.schema.json").read_text(encoding="utf-8"))
STORED = sorted(ROOT.glob("proofs/certificates/*.json"))
SMALL = {"patches": 4, "templates": 2, "channels": 2}
WEIGHTS = {"layers": [[[[1, "2/3"], [2, 1]]], [[[1, 1], [0, 0]]]], "output": [1, 2]}
RESULTS = {
    "analyze, product": lambda: expressive.analyze(**SMALL, pooling="product", shared=True),
    "analyze, average": lambda: expressive.analyze(**SMALL, pooling="average"),
    "analyze, kernels": lambda: expressive.analyze(**SMALL, pooling="max", kernel=2),
    "analyze, a head": lambda: expressive.analyze(**SMALL, pooling="max,none", kernel="2,full"),
    "counterexample": lambda: expressive.counterexample(**SMALL, pooling="max"),
    "rival": lambda: expressive.depth_efficiency(
        SMALL | {"pooling": "product"}, SMALL | {"pooling": "product", "geometry": "dilated"}
    ),
    "weights": lambda: expressive.rank(**SMALL, pooling="max", weights=WEIGHTS),
    "dimension": lambda: expressive.dimension(**SMALL, pooling="product"),
    "widths": lambda: expressive.widths(patches=4, templates=2, pooling="product", tensor="majority"),
    "realize": lambda: expressive.realize(**SMALL, pooling="max", tensor="parity"),
    "tensor": lambda: expressive.rank(patches=4, templates=2, tensor="palindrome"),
    "all sizes": lambda: expressive.formula(pooling="product", rows="checkerboard"),
    "contains": lambda: expressive.contains(
        SMALL | {"pooling": "max"}, SMALL | {"pooling": "max", "window": 4}
    ),
    "claim": lambda: expressive.verify("rank >= mincut", **SMALL, pooling="max", rows="even-odd"),
}


def test_the_stored_schema_is_current():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert json.loads(json.dumps(certificate_schema())) == SCHEMA


@pytest.mark.parametrize("name", RESULTS)
def test_certificates_fit_the_schema(name):
    certificate = json.loads(json.dumps(RESULTS[name]().certificate()))
    validator = jsonschema.Draft202012Validator(SCHEMA)
    validator.validate(certificate)
    assert expressive.check(certificate).valid
    assert not validator.is_valid(certificate | {"evidence": [{"rule": "limit"}]})


def test_the_five_claims_have_stored_certificates():
    assert [path.stem for path in STORED] == sorted(path.stem for path in ROOT.glob("proofs/claim-*.md"))
    assert len(STORED) == 5
    for path in STORED:
        jsonschema.validate(json.loads(path.read_text(encoding="utf-8")), SCHEMA)
        assert expressive.check(path).valid


@pytest.mark.parametrize("command", ["rank", "universality", "depth", "counterexample", "analyze"])
def test_each_command_saves_what_check_accepts(command, cli, tmp_path):
    path = tmp_path / "proof.json"
    assert cli(f"{command} examples/deep-relu-max.toml --certificate", path).status == 0
    assert cli("check --json", path).json["valid"]
