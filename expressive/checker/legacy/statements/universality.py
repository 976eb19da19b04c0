"""Whether every grid tensor is realized, with channels unlimited and as given. See proofs/grid.md."""

from typing import Any

from ..core.facts import (
    DimensionAtMost,
    Facts,
    NotUniversal,
    RankAtMost,
    Universal,
    WidthsSuffice,
)
from ..core.graph import Linear, Net
from ..core.meter import spend
from ..core.reader import count, flag, require
from ..core.words import spell


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    universal, suffice = statement["universal"], statement["widths_suffice"]
    require((statement["channels"] is not None) == (universal is True), "the channels do not fit the verdict")
    each = "" if net.outputs == 1 else f", for each of its {net.outputs} scores at once"
    enough = [fact.channels for fact in facts.of(Universal)]
    words = []
    if universal is not None and flag(universal):
        channels = count(statement["channels"])
        require(
            all(channels % node.groups == 0 for node in net.linears), "the groups do not divide the channels"
        )
        require(enough and min(enough) <= channels, "the evidence does not show that these channels suffice")
        words.append(f"With {spell(channels)} channels in every layer, it realizes every grid tensor{each}.")
    elif universal is not None:
        require(facts.of(NotUniversal), "the evidence does not refute universality")
        words.append("No number of channels realizes every grid tensor.")
    if suffice is not None and flag(suffice):
        fits = facts.of(WidthsSuffice) or (enough and min(enough) <= min(net.channels))
        require(fits, "the evidence does not show that the given widths suffice")
        words.append(f"The widths as given realize every grid tensor{each}.")
    elif suffice is not None:
        require(facts.of(NotUniversal) or _too_narrow(net, facts), "the evidence does not refute the widths")
        words.append(f"The widths as given do not realize every grid tensor{each}.")
    require(words, "the statement is empty")
    return " ".join(words)


def _too_narrow(net: Net, facts: Facts) -> bool:
    """Whether the weights, the dimension or a rank fall short of what all tensors need."""
    spend(net.size * net.templates.bit_length())
    dimensions = [net.freedom, *(fact.dimension for fact in facts.of(DimensionAtMost))]
    entries, last = net.templates**net.size, net.nodes[-1]
    if (
        isinstance(last, Linear)
        and last.slot is not None
        and net.slots[last.slot].columns[0] < min(net.outputs, entries)
    ):
        return True  # The scores are combinations of too few functions.
    return min(dimensions) < net.outputs * entries or any(
        fact.rank < net.templates ** min(len(fact.rows), net.size - len(fact.rows))
        for fact in facts.of(RankAtMost)
        if fact.weights is None
    )
