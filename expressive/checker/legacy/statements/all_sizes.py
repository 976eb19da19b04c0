"""Claims that hold in every member of some families. See proofs/all_sizes.md."""

from typing import Any

from ...sizes.claim import confirm_family
from ..core.facts import Facts
from ..core.graph import Net
from ..core.reader import items, require

_WEIGHTS = {
    "all": "all weights",
    "almost-all": "almost all weights",
    "positive-measure": "weights of positive measure",
    "some": "some weights",
}


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    require(statement["families"], "the statement is empty")
    require(
        statement["families"][0]["family"]["network"] == net.description, "the first family has other keys"
    )
    sentences = ["Its keys are those of the first family here, but the sizes are as each sentence says."]
    for proof in items(statement["families"]):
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
