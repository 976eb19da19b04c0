"""The proofs behind a verdict: their text, the last step of a pending one, and one for all sizes."""

import json
from collections.abc import Sequence

from expressive.analysis.check import replayed
from expressive.analysis.result import certificate_of
from expressive.checker.graph.graph import build
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.statements.all_sizes import AllSizes
from expressive.inputs.network import Network
from expressive.search.sizes.all_sizes import FamilyProof


def certificate_text(proof: Proof) -> str:
    return json.dumps(certificate_of(proof), separators=(",", ":")) + "\n"


def why_rejected(proof: Proof) -> str | None:
    """None if the rules have accepted every step. Those that the fast kernel took are taken again here."""
    if not proof.pending:
        return None
    verdict = replayed(certificate_of(proof))
    return None if verdict.valid else f"the checker did not accept the proof: {verdict.reason}"


def all_sizes_proof(proofs: Sequence[FamilyProof]) -> Proof:
    """A certificate names one network, which is here the smallest of the first family."""
    statement = AllSizes(tuple(proof.evidence() for proof in proofs))
    return prove(derive(build(Network(**proofs[0].family.network))), statement)
