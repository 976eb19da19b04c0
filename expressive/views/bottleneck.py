"""Which layer holds the rank down, and what would widening it give?"""

from collections.abc import Iterator
from dataclasses import dataclass

from expressive.analysis.rank import Rank, rank
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError
from expressive.search.bounds import Effort

_MOST_RUNS = 16


@dataclass(frozen=True)
class Widening:
    """The rank once these `layers` have twice their channels."""

    layers: range
    rank: Rank

    def helps(self, before: Rank) -> bool | None:
        """Whether the largest rank grows, or None if the two brackets leave that open."""
        return True if self.rank.lower > before.upper else False if self.rank.upper <= before.lower else None


def runs_to_widen(graph: Graph) -> list[range]:
    """Each layer, or runs of them in a very deep network, and then all layers at once."""
    depth = len(graph.net.layers)
    step = -(-depth // _MOST_RUNS)
    return [range(depth)[first : first + step] for first in range(0, depth, step)] + [range(depth)] * (
        depth > 1
    )


def widenings(graph: Graph, rows: Rows, effort: Effort) -> Iterator[Widening]:
    for layers in runs_to_widen(graph):
        channels = [
            min(2 * width, MAX_CHANNELS) if layer in layers else width
            for layer, width in enumerate(graph.net.channels)
        ]
        try:
            wider = graph.net.with_channels(channels)
        except ExpressiveError:  # Layers that are added up, or share their weights, cannot widen alone.
            continue
        if wider.channels != graph.net.channels:
            yield Widening(layers, rank(build(wider), rows, effort=effort))


def bottlenecks(before: Rank, tried: list[Widening]) -> list[Widening]:
    """The widenings that provably help most, among those of the fewest layers that help at all."""
    helpful = [widening for widening in tried if widening.helps(before)]
    helpful = [
        widening for widening in helpful if len(widening.layers) < len(before.network.layers)
    ] or helpful
    best = max((widening.rank.lower for widening in helpful), default=None)
    return [widening for widening in helpful if widening.rank.lower == best]
