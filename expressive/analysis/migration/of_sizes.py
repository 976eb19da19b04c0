"""The proofs for all sizes. Version 2 did not tag a family or a bound with its kind."""

from contextlib import suppress

from expressive.analysis.encoding import encode_fields
from expressive.analysis.migration.tables import Table
from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.meter import Meter, metered
from expressive.checker.reader import Context, reader_for
from expressive.checker.sizes.claim import FamilyEvidence, read_claim
from expressive.search.sizes.all_sizes import FamilyProof, prove_family


def all_sizes(old: Table) -> Table:
    return {"kind": "all_sizes", "families": [_proof(each) for each in old["families"]]}


def _proof(old: Table) -> Table:
    family = dict(old["family"])
    family["kind"] = "layered" if "kind" in family["network"] else "trees"
    if family["layers"] is None:
        del family["layers"]
    parts = [part | {"bounds": [_bound(bound) for bound in part["bounds"]]} for part in old["parts"]]
    proof = old | {"family": family, "parts": parts}
    return _mended(proof) if "efficiency" in f"{old['claim']} {old['where']}" else proof


def _bound(old: Table) -> Table:
    kept = {key: value for key, value in old.items() if key != "method"}
    return kept | {"kind": old["method"], "closed": old["closed"] or []}


def _mended(proof: Table) -> Table:
    """Version 2 took for granted that the efficiency has a value. Where that needs steps, seek them."""
    with suppress(Rejected, TooLarge), metered(Meter()):
        old = reader_for(FamilyEvidence)(proof, Context({}, {}))
        assert isinstance(old, FamilyEvidence)
        with suppress(Rejected):
            old.confirm()
            return proof
        found = prove_family(read_claim(old.claim, old.of, old.where), old.family)
        if isinstance(found, FamilyProof):
            return encode_fields(found.evidence())
    return proof
