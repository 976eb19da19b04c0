"""The certificate of a claim about all sizes."""

from collections.abc import Sequence

from expressive.checker.graph.graph import build
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.statements.all_sizes import AllSizes
from expressive.inputs.network import Network
from expressive.search.sizes.all_sizes import FamilyProof


def all_sizes_proof(proofs: Sequence[FamilyProof]) -> Proof:
    """A certificate names one network, which is here the smallest of the first family."""
    statement = AllSizes(tuple(proof.evidence() for proof in proofs))
    return prove(derive(build(Network(**proofs[0].family.network))), statement)
