"""Whether this network realizes every grid tensor of another. See proofs/embedding.md."""

from itertools import product
from typing import Any

from ..core.expressions import computes
from ..core.facts import (
    DimensionAtLeast,
    DimensionAtMost,
    Facts,
    NoInteraction,
    RankAtLeast,
    SameScore,
    Universal,
    WidthsSuffice,
)
from ..core.fold import fold
from ..core.graph import Net
from ..core.lowering import lower
from ..core.meter import spend
from ..core.reader import Number, Rejected, flag, require
from ..core.replay import replay
from ..core.weights import Forward, Weights
from ..core.words import describe_rows, spell
from ..rules.embedding import require_comparable
from .rank import lower_bound, upper_bound


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    other = lower(statement["other"])
    require_comparable(net, other)
    if not flag(statement["contains"]):
        why = _beyond(net, facts, other, statement)
        return f"It misses some grid tensor of the network with {other.words}, since {why}."
    if statement["map"] is None:
        net.require_one_score()
        enough = any(fact.channels <= min(net.channels) for fact in facts.of(Universal))
        require(enough or facts.of(WidthsSuffice), "the evidence does not show that the given widths suffice")
    else:
        require(computes(net, other, statement["map"], range(net.size)), "the map gives other scores")
    return f"It realizes every grid tensor of the network with {other.words}."


def _beyond(net: Net, facts: Facts, other: Net, statement: Any) -> str:
    """What the other network's evidence or weights do that none of this network's can."""
    theirs = replay(other, statement["other_evidence"])
    for rows in (fact.rows for fact in theirs.of(RankAtLeast)):
        reached, limit = lower_bound(other, theirs, rows), upper_bound(net, facts, rows)
        if reached > limit:
            return (
                f"that one reaches the rank {spell(reached)} with the patches {describe_rows(rows)} as rows, "
                f"and this one at most {spell(limit)}"
            )
    for reaches, allows in product(theirs.of(DimensionAtLeast), facts.of(DimensionAtMost)):
        if reaches.dimension > allows.dimension:
            filled = f"its tensors fill {spell(reaches.dimension)} dimensions"
            return f"{filled}, and these at most {spell(allows.dimension)}"
    require("F" not in statement["weights"], "the weights have an F")
    weights = Weights(other, statement["weights"])

    def score(templates: list[int]) -> Number:
        found: Number = fold(other, Forward(weights, [weights.features[each] for each in templates]))[0]
        return found

    if any(score(fact.first) != score(fact.second) for fact in facts.of(SameScore)):
        return "the weights in the certificate tell two inputs apart that always have one score here"
    for fact in facts.of(NoInteraction):
        spend(2 ** len(fact.patches))
        corners = (dict(zip(fact.patches, bits)) for bits in product((0, 1), repeat=len(fact.patches)))
        if sum(
            (-1) ** sum(c.values()) * score([c.get(patch, 0) for patch in range(net.size)]) for c in corners
        ):
            return f"the weights in the certificate make the patches {describe_rows(fact.patches)} interact"
    raise Rejected("the evidence does not set the networks apart")
