"""The one walk up the graph. A visitor says what to make of each kind of node."""

from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..meter import spend
from ..wiring.nodes import PADDING, Linear, Map, Reduce
from .graph import Graph

Value = TypeVar("Value")
Mark = TypeVar("Mark", bound=np.generic)


class Visitor(Protocol[Value]):
    """What a site holds, given what the sites that it reads hold: numbers, a count, a name and so on."""

    def input(self, patch: int, /) -> Value: ...

    def linear(self, node: Linear, position: int, taps: list[Value | None], /) -> Value:
        """A tap is None where it reads zero padding, which never happens in a tree."""

    def map(self, node: Map, value: Value, /) -> Value: ...

    def reduce(self, node: Reduce, position: int, members: list[Value], /) -> Value: ...


def fold(graph: Graph, visitor: Visitor[Value]) -> Value:
    """The value of the scores. Sites that they do not depend on are skipped.

    The walk itself is metered here, so a visitor spends only for work that grows with its values.
    """
    spend(15 * graph.sites + 4 * graph.wires)
    uses: list[int] = graph.uses.tolist()
    values: dict[int, Value] = {}

    def take(site: int) -> Value:
        """A patch is made when it is first read, and every value is dropped after its last use."""
        if site not in values:
            values[site] = visitor.input(site)
        uses[site] -= 1
        return values[site] if uses[site] else values.pop(site)

    for node in graph.nodes:
        first = node.first
        if isinstance(node, Linear):
            for position, sites in enumerate(node.taps.tolist()):
                if uses[first + position]:
                    taps = [None if site == PADDING else take(site) for site in sites]
                    values[first + position] = visitor.linear(node, position, taps)
        elif isinstance(node, Map):
            for position in range(node.size):
                if uses[first + position]:
                    values[first + position] = visitor.map(node, take(node.source + position))
        elif isinstance(node, Reduce):
            for position, sites in enumerate(node.windows):
                if uses[first + position]:
                    values[first + position] = visitor.reduce(node, position, [take(site) for site in sites])
    return values[graph.sites - 1]


def spread(graph: Graph, marks: NDArray[Mark], combine: np.ufunc = np.maximum) -> NDArray[Mark]:
    """Each site's mark, combined from the `marks` of the patches below it. Padding has the mark 0.

    This takes a whole node at a time, so it is quick on images.
    """
    spend(100 * len(graph.nodes) + graph.wires * marks[0].size // 8)
    found = np.zeros((graph.sites + 1, *marks.shape[1:]), marks.dtype)  # The last entry is the padding's.
    found[: graph.size] = marks
    for node in graph.nodes[1:]:
        if len(node.reads):
            found[node.span] = combine.reduceat(found[node.reads], node.starts[:-1])
    return found[:-1]
