"""Claims that hold in every member of some families. See proofs/all_sizes.md."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import require
from ..proof import Facts, Statement
from ..sizes.claim import FamilyClaim, FamilyEvidence
from ..sizes.family import NetworkFamily
from ..sizes.knowledge import DEPEND_ON_WEIGHTS
from ..sizes.widths import layers_named

_WEIGHTS = {
    "all": "all weights",
    "almost-all": "almost all weights",
    "positive-measure": "weights of positive measure",
    "some": "some weights",
}


@dataclass(frozen=True)
class AllSizes(Statement):
    """Each entry has a claim, a family, and the proof that the claim holds in all its members."""

    kind = "all_sizes"
    families: tuple[FamilyEvidence, ...]

    def confirm(self, facts: Facts) -> str:
        require(self.families, "the statement is empty")
        require(self.families[0].family.network == facts.graph.net, "the first family has other keys")
        sentences = ["Its keys are those of the first family here, but the sizes are as each sentence says."]
        for evidence in self.families:
            sentences += _sentences(evidence.confirm(), evidence.family)
        return "\n".join(sentences)


def _sentences(claim: FamilyClaim, family: NetworkFamily) -> Iterator[str]:
    networks = f"every network with {family}"
    if claim.where:
        networks += f", where {claim.where}"
    if layers_named(claim.names) - {0}:
        networks += ", that has the layers which are named"
    weights = f", for {_WEIGHTS[claim.quantifier]}" if claim.names & DEPEND_ON_WEIGHTS else ""
    yield f"In {networks}: {claim.formula}{weights}."
    if family.network.outputs > 1:
        yield "Its parameters, dimension and universality are about all scores, and the rest about any one."
    if any(name.startswith(("shallow_channels", "efficiency")) for name in claim.names):
        yield "Its rival is the unshared shallow network with the same operators."
