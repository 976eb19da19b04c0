"""One path through a graph, from the patches to the scores. All weights off the path are zero.

    patches ─▶ linear ─▶ activation ─▶ pooling ─▶ linear ─▶ activation ─▶ sum ─▶ linear
               └─────────── stage 0 ───────────┘  └────────── stage 1 ────────┘  └ stage 2

The stage whose unit compares is a construction's *top*. Positions are counted within each node. An array that
PADDING may index has one more entry at its end.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import Literal

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from expressive.search.rank.own_tap import own_tap

MOST_NODES = 4096
_MANY_NODES = 100  # What a kernel is worth to a path, and what a pooling that loses its input costs it.


@dataclass(frozen=True, eq=False)
class Link:
    """What a pooling or a fixed matrix reads of the node `below`: `windows[k]` has `members[k]`."""

    below: Node
    node: Node
    windows: Indices
    members: Indices

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.windows, minlength=self.node.size)

    @property
    def pools(self) -> bool:
        return bool(self.sizes.max() > 1)

    @property
    def adds(self) -> bool:
        return not isinstance(self.node, Reduce) or self.node.pooling.has("additive")

    @property
    def divisors(self) -> Indices:
        return self.node.divisors if isinstance(self.node, Reduce) else np.ones(self.node.size, np.int64)

    @cached_property
    def picked(self) -> Indices:
        """A member for each window, or PADDING: the first, or the middle one where the windows overlap."""
        slides = self.node.slides if isinstance(self.node, Reduce) else ()
        if not any(slide.size > slide.stride and slide.stops > 1 for slide in slides):
            picked = np.full(self.node.size, PADDING)
            picked[self.windows[::-1]] = self.members[::-1]  # The first is written last.
            return picked
        axes = []
        for slide in slides:
            middle = (slide.size - 1) // 2 if slide.size > slide.stride else 0
            axes.append(np.arange(slide.stops) * slide.stride - slide.before + middle)
        grid = np.ravel_multi_index(np.ix_(*axes), [slide.length for slide in slides], mode="clip")
        return np.asarray(grid).ravel()


@dataclass(frozen=True, eq=False)
class PathStage:
    """A free matrix that reads the node `below`, and the nodes without weights `after` it."""

    below: Node
    linear: Linear
    after: tuple[Node, ...]

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (self.linear, *self.after)

    # The matrix.

    @cached_property
    def taps(self) -> Indices:
        """[position, tap]: a position below, or PADDING."""
        taps = self.linear.taps - self.below.first
        return np.where((taps >= 0) & (taps < self.below.size), taps, PADDING)

    @property
    def tap_count(self) -> int:
        return int(self.linear.taps.shape[1])

    @property
    def kernel(self) -> tuple[int, ...]:
        return tuple(slide.size for slide in self.linear.slides) or (self.tap_count,)

    @cached_property
    def own_tap(self) -> int:
        return own_tap(self.linear, self.below)

    @property
    def units(self) -> list[int]:
        """The positions at which it is worth comparing: the middle one, and the first."""
        shape = self.linear.shape
        middle = int(np.ravel_multi_index([(side - 1) // 2 for side in shape], shape))
        return [middle, 0] if middle else [0]

    def tile(self, positions: Indices) -> list[int]:
        """As many taps as these positions can use without reading a site twice, the own tap among them."""
        taps = self.taps[positions]
        places = np.array(np.unravel_index(np.arange(self.tap_count), self.kernel))
        offsets = places - places[:, [self.own_tap]]
        # Nearest first, and forwards before backwards, since a window's picked member is its first.
        distance = np.abs(offsets - 0.25).max(axis=0)
        is_taken = np.zeros(self.below.size, dtype=bool)
        kept: list[int] = []
        for tap in np.argsort(distance, kind="stable").tolist():
            sites = without_padding(taps[:, tap])
            if not kept or (len(sites) and not is_taken[sites].any()):
                is_taken[sites] = True
                kept.append(tap)
        return sorted(kept)

    # What comes after the matrix.

    @cached_property
    def links(self) -> tuple[Link, ...]:
        return tuple(_link(below, node) for below, node in pairwise(self.nodes) if not isinstance(node, Map))

    def picked(self, ends: Indices) -> Indices:
        """For positions at the stage's end, the position of its matrix that each picks. PADDING stays."""
        for link in reversed(self.links):
            ends = np.append(link.picked, PADDING)[ends]
        return ends

    @property
    def pools(self) -> bool:
        return any(link.pools for link in self.links)

    @property
    def adds(self) -> bool:
        return any(link.pools and link.adds for link in self.links)

    @cached_property
    def divisor(self) -> int:
        """What the full windows divide by on the way."""
        return prod(int(link.divisors.max()) for link in self.links)

    @cached_property
    def gain(self) -> int:
        """How many equal values the full windows add up on the way."""
        return prod(int(link.sizes.max()) for link in self.links if link.adds)

    @property
    def leaks(self) -> bool:
        """Whether an activation bends negative numbers, but lets some of them through."""
        activations = (node.activation for node in self.after if isinstance(node, Map))
        return not all(each.smooth or each.has_any("identity", "kills_negatives") for each in activations)

    @cached_property
    def bend(self) -> Literal["kink", "step"] | None:
        """How an activation before any pooling can compare, if it can."""
        for below, node in pairwise(self.nodes):
            if isinstance(node, Map) and not node.activation.has("identity"):
                if node.activation.has("tends_to_step"):
                    return "step"
                return "kink" if node.activation.has("homogeneous") else None
            if not isinstance(node, Map) and _link(below, node).pools:
                break
        return None


@dataclass(frozen=True, eq=False)
class Path:
    """`entry` has the nodes before the first stage, which only pick among a patch's channels."""

    graph: Graph
    entry: tuple[Node, ...]
    stages: tuple[PathStage, ...]

    def tops(self, most: int, least_taps: int = 2) -> list[int]:
        """The last few stages whose units can compare, from the last one down."""
        able = [k for k, stage in enumerate(self.stages) if stage.bend and stage.tap_count >= least_taps]
        return able[::-1][:most]


def without_padding(positions: Indices) -> Indices:
    return np.extract(positions != PADDING, positions)


def power_steps(places: Iterable[int]) -> list[int]:
    """For each stage, the power of B from one tap to the next, so that no two patches get the same power.

    The stages' tiles have so many `places`. The last entry counts all the powers that are used.

    >>> power_steps([4, 4, 2])
    [1, 4, 16, 32]
    """
    return list(accumulate(places, mul, initial=1))


def _link(below: Node, node: Node) -> Link:
    windows, members = np.repeat(np.arange(node.size), np.diff(node.starts)), node.reads - below.first
    is_below = (members >= 0) & (members < below.size)
    return Link(below, node, windows[is_below], members[is_below])


# Choosing a path.


@lru_cache(maxsize=4)
def sources(graph: Graph) -> dict[Node, list[Node]]:
    """For each node, the nodes that it reads."""
    counts = {node: np.bincount(graph.owners[without_padding(node.reads)]) for node in graph.nodes}
    return {node: [graph.nodes[place] for place in np.flatnonzero(counts[node])] for node in graph.nodes}


@lru_cache(maxsize=4)
def paths(graph: Graph) -> list[Path]:
    """The path with the most kernels of several taps and, if it is another, the shortest."""
    if len(graph.nodes) > MOST_NODES:
        return []
    found = []
    for nodes in dict.fromkeys([_best_nodes(graph, _MANY_NODES), _best_nodes(graph, 0)]):
        free = {k: node for k, node in enumerate(nodes) if isinstance(node, Linear) and node.slot is not None}
        entry = nodes[: min(free, default=0)]
        if free and all(node.size == graph.size for node in entry):
            spans = pairwise([*free, len(nodes)])
            stages = (
                PathStage(nodes[start - 1], free[start], nodes[start + 1 : stop]) for start, stop in spans
            )
            found.append(Path(graph, entry, tuple(stages)))
    return found


def _best_nodes(graph: Graph, kernel_prize: int) -> tuple[Node, ...]:
    """The nodes of the path with the highest merit. There are none if every path has a product on it."""
    first, last = graph.nodes[0], graph.nodes[-1]
    merits, before = {first: 0}, {}
    for node in graph.nodes:
        reached = [source for source in sources(graph)[node] if source in merits]
        if not reached or (isinstance(node, Reduce) and node.pools and node.pooling.law in (None, "product")):
            continue
        before[node] = max(reached, key=merits.__getitem__)
        merits[node] = merits[before[node]] - 1
        if isinstance(node, Linear) and node.slot is not None and node.taps.shape[1] > 1:
            merits[node] += kernel_prize
        elif isinstance(node, Reduce) and node.slides and node.size >= before[node].size:
            merits[node] -= _MANY_NODES  # Windows that overlap this much lose what they pool.
    nodes = [last] if last in merits else []
    while nodes and nodes[-1] is not first:
        nodes.append(before[nodes[-1]])
    return tuple(nodes[::-1])
