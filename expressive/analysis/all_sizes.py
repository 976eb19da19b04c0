"""The certificate of a claim about all sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from expressive.analysis.result import Proof, Statement
from expressive.inputs.network import Network
from expressive.search.sizes.all_sizes import FamilyProof


@dataclass(frozen=True)
class AllSizesStatement(Statement):
    """Each entry has a claim, a family, and the proof that the claim holds in all its members."""

    kind = "all_sizes"
    families: tuple[dict[str, Any], ...]


def all_sizes_proof(proofs: Sequence[FamilyProof]) -> Proof:
    """A certificate names one network, which is here the smallest of the first family."""
    statement = AllSizesStatement(tuple(proof.evidence() for proof in proofs))
    return Proof(Network(**proofs[0].family.network), statement, ())
