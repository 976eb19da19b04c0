"""The way from the patches to the score that has the most free matrices, cut into one stage for each."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from math import prod

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from expressive.search.rank.own_tap import own_tap

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Stage:
    """A free `linear` node, which reads the `source`, and the nodes `after` it up to the next such node."""

    source: Node
    linear: Linear
    after: tuple[Node, ...]
    reaches_score: Mask  # For each position of `linear`.

    @property
    def kernel(self) -> tuple[int, ...]:
        return tuple(slide.size for slide in self.linear.slides)

    def tap_at(self, place: tuple[int, ...]) -> int:
        return int(np.ravel_multi_index(place, self.kernel))

    @property
    def steps(self) -> list[tuple[Node, Node]]:
        """Each of the later nodes, after the one that it reads."""
        return list(pairwise((self.linear, *self.after)))

    @cached_property
    def taps(self) -> list[int]:
        """Those that read the source."""
        return [int(tap) for tap in np.flatnonzero(is_in(self.source, self.linear.taps).any(axis=0))]

    @cached_property
    def own_tap(self) -> int:
        return own_tap(self.linear, self.source)

    @cached_property
    def poolings(self) -> list[tuple[Reduce, int]]:
        """Each node that pools several positions of the route, and how many a typical window has."""
        found = []
        for below, node in self.steps:
            if isinstance(node, Reduce):
                sizes = np.add.reduceat(is_in(below, node.members).astype(np.int64), node.bounds[:-1])
                if sizes.max() > 1:
                    found.append((node, int(np.bincount(sizes).argmax())))
        return found

    @cached_property
    def rectifies(self) -> bool:
        """Whether negative values become zero before they are pooled."""
        end = self.poolings[0][0].first if self.poolings else np.inf
        maps = [node for node in self.after if isinstance(node, Map) and node.first < end]
        return any(node.activation.has("kills_negatives") for node in maps)

    @property
    def has_gate(self) -> bool:
        return any(isinstance(node, Reduce) and node.pooling.has("product") for node in self.after)

    def pools_by(self, law: str) -> bool:
        return any(node.pooling.has(law) for node, _ in self.poolings)


Route = tuple[Stage, ...]


@lru_cache(maxsize=16)
def longest_route(graph: Graph) -> Route:
    """Its last stage is the output map.

    It is empty if it would use some weights twice, or if the patches are pooled or picked before any matrix.
    """
    lengths: dict[Node, int] = {graph.nodes[0]: 0}
    before: dict[Node, Node] = {}
    for node in graph.nodes[1:]:
        if reached := [source for source in sources(graph, node) if source in lengths]:
            before[node] = max(reached, key=lengths.__getitem__)
            lengths[node] = lengths[before[node]] + is_free(node)
    nodes = [graph.nodes[-1]]
    while nodes[-1] in before:
        nodes.append(before[nodes[-1]])
    nodes.reverse()
    free = [(at, node) for at, node in enumerate(nodes) if isinstance(node, Linear) and is_free(node)]
    if nodes[0] is not graph.nodes[0] or len({node.slot for _, node in free}) < len(free):
        return ()
    if not all(isinstance(node, Map) for node in nodes[1 : free[0][0]]):
        return ()
    ends = [at for at, _ in free[1:]] + [len(nodes)]
    live = graph.reaches_output
    return tuple(
        Stage(nodes[at - 1], node, tuple(nodes[at + 1 : end]), live[node.span])
        for (at, node), end in zip(free, ends)
    )


def dilution(stages: Route) -> int:
    """By how much a constant gains on a 1 among zeros, in the sums and averages of these stages."""
    return prod(size for stage in stages for node, size in stage.poolings if node.pooling.has("additive"))


def is_free(node: Node) -> bool:
    return isinstance(node, Linear) and node.slot is not None


def is_in(node: Node, sites: Indices) -> Mask:
    return (sites >= node.first) & (sites < node.first + node.size)


def sources(graph: Graph, node: Node) -> list[Node]:
    """The nodes that this one reads."""
    reads = node.reads
    return [
        graph.nodes[owner] for owner in np.flatnonzero(np.bincount(graph.owners[reads[reads != PADDING]]))
    ]
