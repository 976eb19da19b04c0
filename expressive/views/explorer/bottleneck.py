"""The tab Bottleneck: which layer holds the rank down, and what would widening it give?"""

from math import ceil
from typing import NamedTuple

from expressive.analysis.rank import Rank, rank
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import full_rank
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.views.explorer.messages import Message, Reply, Request, sentence
from expressive.views.explorer.settings import network_settings
from expressive.views.subject import Subject
from expressive.views.summaries.ranks import weights_of
from expressive.views.words import between

_MOST_RUNS = 16
_EFFECTS = {True: "raises it", False: "none", None: "not decided"}


class Widening(NamedTuple):
    """The rank once these `layers` have twice their channels.

    It `helps` if the largest rank grows. That is None if the two brackets leave it open.
    """

    layers: range
    rank: Rank
    helps: bool | None

    @property
    def name(self) -> str:
        if len(self.layers) == 1:
            return f"layer {self.layers[0]}"
        return "all layers" if self.is_of_all else f"layers {self.layers[0]} to {self.layers[-1]}"

    @property
    def is_of_all(self) -> bool:
        return len(self.layers) == len(self.rank.network.layers)


def bottleneck(subject: Subject, request: Request, reply: Reply) -> None:
    net, before = network_of(subject.graph), rank(subject.graph, subject.rows, effort=subject.effort)
    now = between(before.lower, before.upper)
    heading = f"The rank for {weights_of(before)} with twice the channels. Now it is {now}."
    reply.part(panel="bottleneck", heading=sentence(heading))
    runs = _runs(len(net.layers))
    tried: list[Widening] = []
    for layers in runs:
        if wider := _widened(net, layers):
            after = rank(build(wider), subject.rows, effort=subject.effort)
            tried.append(Widening(layers, after, _helps(before, after)))
            reply.part(line=_line(net, tried[-1]))
            reply.progress(len(tried), len(runs))
    best = _most_helpful(tried)
    if before.lower == full_rank(subject.graph, subject.rows):
        verdict = "No layer is a bottleneck: the matrix has full rank, so no width gives more."
    else:
        verdict = _verdict(before, tried, best)
    reply.part(sentence=sentence(verdict), marked=[tried.index(widening) for widening in best])


def _runs(depth: int) -> list[range]:
    """Each layer, or runs of them in a very deep network, and then all layers at once."""
    layers, length = range(depth), ceil(depth / _MOST_RUNS)
    runs = [layers[first : first + length] for first in layers[::length]]
    return [*runs, layers] if depth > 1 else runs


def _widened(net: Network, layers: range) -> Network | None:
    """The network with twice the channels in these layers, if they can have more."""
    doubled = {layer: min(2 * net.channels[layer], MAX_CHANNELS) for layer in layers}
    try:
        wider = net.with_channels([doubled.get(layer, width) for layer, width in enumerate(net.channels)])
    except ExpressiveError:  # Layers that are added up, or share their weights, cannot widen alone.
        return None
    return None if wider.channels == net.channels else wider


def _helps(before: Rank, after: Rank) -> bool | None:
    if after.lower > before.upper:
        return True
    return False if after.upper <= before.lower else None


def _line(net: Network, widening: Widening) -> Message:
    wider, first = widening.rank.network, widening.layers[0]
    are_alike = len({net.channels[layer] for layer in widening.layers}) == 1
    # A layer list has the channels in its tables.
    changes = {key: value for key, value in network_settings(wider).items() if key in ("channels", "layer")}
    return {
        "name": widening.name,
        "step": f"{net.channels[first]:,} → {wider.channels[first]:,}" if are_alike else "doubled",
        "rank": sentence(between(widening.rank.lower, widening.rank.upper)),
        "effect": _EFFECTS[widening.helps],
        "action": {
            "label": "Apply",
            "description": f"Widen {widening.name}",
            "changes": changes | {"caution": ""},
        },
    }


def _most_helpful(tried: list[Widening]) -> list[Widening]:
    """The widenings that provably help most. That of all layers counts only if no other helps."""
    helpful = [widening for widening in tried if widening.helps]
    helpful = [widening for widening in helpful if not widening.is_of_all] or helpful
    best = max((widening.rank.lower for widening in helpful), default=None)
    return [widening for widening in helpful if widening.rank.lower == best]


def _verdict(before: Rank, tried: list[Widening], best: list[Widening]) -> str:
    if not best:
        if any(widening.helps is None for widening in tried):
            return "The brackets overlap, so no layer is proved to be the bottleneck."
        return "No layer is a bottleneck: even twice the channels in every layer leave the rank as it is."
    reached = between(best[0].rank.lower, max(widening.rank.upper for widening in best))
    gain = f"gives rank {reached} for {weights_of(before)}"
    if best[0].is_of_all and len(best[0].layers) > 1:
        return f"No one layer is proved to be the bottleneck, but doubling all of them {gain}."
    names = " and ".join(widening.name for widening in best)
    return f"The bottleneck is {names}: doubling {'one of them' if len(best) > 1 else 'its channels'} {gain}."
