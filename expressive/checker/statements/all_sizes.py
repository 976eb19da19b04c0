"""Claims that hold in every member of some families. See proofs/all_sizes.md."""

from dataclasses import dataclass
from typing import Any

from ..errors import require
from ..proof import Facts, Statement
from ..sizes.claim import confirm_family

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
    families: tuple[object, ...]  # LEGACY

    def confirm(self, facts: Facts) -> str:
        families: Any = self.families
        require(families, "the statement is empty")
        require(
            families[0]["family"]["network"] == facts.graph.net.describe(), "the first family has other keys"
        )
        sentences = ["Its keys are those of the first family here, but the sizes are as each sentence says."]
        for proof in families:
            claim, family = confirm_family(proof)
            weights = f", for {_WEIGHTS[claim.quantifier]}" * bool(claim.names & {"rank", "shallow_channels"})
            where = f", where {claim.where}" if claim.where else ""
            layers = ", that has the layers which are named" * any(
                name[1:].isdigit() and name != "r0" for name in claim.names
            )
            sentences.append(f"In every network with {family}{where}{layers}: {claim.formula}{weights}.")
            if any(name.startswith(("shallow_channels", "efficiency")) for name in claim.names):
                sentences.append("Its rival is the unshared shallow network with the same operators.")
        return "\n".join(sentences)
