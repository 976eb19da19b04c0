"""The input can be recovered from what the last layer holds, so the network is universal.

    forward     which *content* can each node's channels tell apart, and how freely?      forward, strands
    cover       find a content of which the scores span every function
    backward    suppose that two inputs give it the same value, and find them equal       backward, matching

Then every function of the input is a function of that content. The plainest chains skip these steps, and are
judged along their axes in `sliding`. See proofs/recovery.md.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...counts import power
from ...errors import require
from ...facts import Fact, Universal
from ...graph.graph import Graph
from ...graph.views import ChainLayer
from ...graph.widening import Widening, widening_of
from ...operators.terms import Smooth
from ...proof import Evidence
from .backward import determines
from .contents import patches
from .forward import deepest_first, scored_strands
from .sliding import is_recovered_along_axes


@dataclass(frozen=True)
class Recovery(Evidence):
    """Where a layer has only one window, that also passes on its member at this `position`, if it can."""

    rule = "recovery"
    position: int

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(self.position >= 0, "there is no such position")
        widening = widening_of(graph)
        is_recovered = is_recovered_along_axes(graph) or is_recovered_by_strands(widening, self.position)
        require(is_recovered, "the input is not recovered")
        for_each_input, more = width_terms(widening)
        yield Universal(for_each_input * power(graph.templates, graph.size) + more)


def is_recovered_by_strands(widening: Widening, position: int) -> bool:
    """Whether the scores span all functions of a content that determines the input."""
    templates = patches(widening.graph.size)
    covers = deepest_first(scored_strands(widening, templates, position))
    require(covers, "the scores are not seen to span all functions of anything")
    return any(determines(each.contents, int(each.positions[0]), templates) for each in covers)


def width_terms(widening: Widening) -> tuple[int, int]:
    """The width that is enough is the first number times M^N, plus the second.

    A channel is a function of a site and an input, and a basis of such functions serves for them all.
    """
    graph = widening.graph
    if not widening.free:  # Every factor gives the same network.
        return 0, 1
    if graph.is_chain:
        return widening.step * max(map(_places, graph.chain)), widening.step
    lanes = sum(graph.site_channels) if widening.by_factor else graph.sites * widening.step
    return widening.step * _spacing(graph) * lanes, 0


def _places(layer: ChainLayer) -> int:
    """Where windows outnumber positions, lone members and maxima of indicators need no more channels."""
    if not layer.pools or layer.pooling.has("maximum"):
        return layer.linear.size
    return max(layer.linear.size, layer.top.size)


def _spacing(graph: Graph) -> int:
    """Under lrn, only one channel in so many is used, and the others are zero."""
    mixing = [each.term for each in graph.activations if each.has("mixes_channels")]
    return max((int(term.parameters[0]) for term in mixing if isinstance(term, Smooth)), default=1)
