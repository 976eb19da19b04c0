"""Whether a given tensor is realized. See proofs/realization.md."""

from typing import Any

from ..core.facts import (
    Fact,
    Facts,
    NoInteraction,
    SameScore,
)
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import Number, require
from ..core.tables import grid_tensor
from ..core.tensors import describe, read_tensor
from ..core.weights import Weights


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    net.require_one_score()
    entries = read_tensor(net, statement["tensor"])
    if statement["weights"] is not None:
        require_realized(net, statement["weights"], entries)
        return f"The weights in the certificate give exactly {describe(entries)}."
    require(any(_breaks(net, entries, fact) for fact in facts), "the tensor breaks no invariant")
    return f"No number of channels realizes {describe(entries)}."


def require_realized(net: Net, weights: Any, entries: list[Number]) -> None:
    """A network has no F of its own, so an F among these weights must fit into its matrices."""
    require("F" not in weights or net.absorbs_features, "the network cannot absorb the weights' F")
    require(grid_tensor(Weights(net, weights)) == entries, "the weights do not give the tensor")


def _breaks(net: Net, entries: list[Number], fact: Fact) -> bool:
    steps = [net.templates**power for power in reversed(range(net.size))]
    if isinstance(fact, SameScore):
        first, second = (
            sum(d * step for d, step in zip(templates, steps)) for templates in (fact.first, fact.second)
        )
        return bool(entries[first] != entries[second])
    if not isinstance(fact, NoInteraction):
        return False
    for step in (steps[patch] for patch in fact.patches):
        spend(5 * len(entries))
        entries = [x - entries[i - i // step % net.templates * step] for i, x in enumerate(entries)]
    return any(entries)
