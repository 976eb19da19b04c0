"""One path through a graph, from the patches to the scores. All weights off the path are zero."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce

MOST_NODES = 4096


@dataclass(frozen=True, eq=False)
class Link:
    """What a node without weights reads of the node before it: position `outs[k]` reads position `ins[k]`."""

    node: Node
    outs: Indices
    ins: Indices

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.outs, minlength=self.node.size)

    @property
    def pools(self) -> bool:
        return bool(self.sizes.max() > 1)

    @property
    def adds(self) -> bool:
        return not isinstance(self.node, Reduce) or self.node.pooling.has("additive")

    @cached_property
    def divisors(self) -> Indices:
        node = self.node
        return (
            node.divisors if isinstance(node, Reduce) and node.pooling.averaged else np.ones(node.size, int)
        )

    @cached_property
    def picked(self) -> Indices:
        """A member for each window, or PADDING: the first, or the middle one where the windows overlap."""
        slides = self.node.slides if isinstance(self.node, Reduce) else ()
        if not any(slide.size > slide.stride and slide.stops > 1 for slide in slides):
            picked = np.full(self.node.size, PADDING)
            picked[self.outs[::-1]] = self.ins[::-1]
            return picked
        axes = [
            np.arange(s.stops) * s.stride - s.before + (s.size - 1) // 2 * (s.size > s.stride) for s in slides
        ]
        grid = np.ravel_multi_index(np.ix_(*axes), [slide.length for slide in slides], mode="clip")
        return np.asarray(grid).ravel()


@dataclass(frozen=True, eq=False)
class Stage:
    """A free matrix, and the nodes without weights after it. `taps` has positions of the node `below`."""

    below: Node
    linear: Linear
    run: tuple[Node, ...]

    @cached_property
    def taps(self) -> Indices:
        taps = self.linear.taps - self.below.first
        return np.where((taps >= 0) & (taps < self.below.size), taps, PADDING)

    @cached_property
    def links(self) -> tuple[Link, ...]:
        pairs = pairwise((self.linear, *self.run))
        return tuple(_link(below, node) for below, node in pairs if not isinstance(node, Map))

    @property
    def end(self) -> Node:
        return (self.linear, *self.run)[-1]

    @cached_property
    def kernel(self) -> tuple[int, ...]:
        return tuple(slide.size for slide in self.linear.slides) or (self.taps.shape[1],)

    @cached_property
    def own_tap(self) -> int:
        """The middle one of the taps that read the least padding."""
        padded = (self.taps == PADDING).sum(axis=0)
        places = np.unravel_index(np.arange(len(padded)), self.kernel)
        distance = sum(np.abs(place - (size - 1) // 2) for place, size in zip(places, self.kernel))
        return int(np.lexsort(np.array([distance, padded]))[0])

    @property
    def pools(self) -> bool:
        return any(link.pools for link in self.links)

    @property
    def adds(self) -> bool:
        return any(link.pools and link.adds for link in self.links)

    @property
    def leaks(self) -> bool:
        """Whether an activation bends negative numbers, but lets some of them through."""
        activations = (node.activation for node in self.run if isinstance(node, Map))
        return any(not (f.has("identity") or f.has("kills_negatives") or f.smooth) for f in activations)

    @cached_property
    def divisor(self) -> int:
        """What the full windows divide by on the way."""
        return int(np.prod([link.divisors.max() for link in self.links]))

    @cached_property
    def gain(self) -> int:
        """How many equal values the full windows add up on the way."""
        return int(np.prod([link.sizes.max() for link in self.links if link.adds]))

    @cached_property
    def bend(self) -> str | None:
        """Whether an activation before any pooling can compare, by a "kink" or by a "step"."""
        for below, node in pairwise((self.linear, *self.run)):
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
    stages: tuple[Stage, ...]

    def comparing(self, most: int, taps: int = 2) -> Iterator[int]:
        """The last few stages that have so many taps, and whose units can compare."""
        able = [k for k, stage in enumerate(self.stages) if stage.bend and stage.taps.shape[1] >= taps]
        return iter(able[::-1][:most])


def _link(below: Node, node: Node) -> Link:
    ins = node.reads - below.first
    outs, inside = np.repeat(np.arange(node.size), np.diff(node.starts)), (ins >= 0) & (ins < below.size)
    return Link(node, outs[inside], ins[inside])


@lru_cache(maxsize=4)
def sources(graph: Graph) -> list[list[int]]:
    """For each node, the places of the nodes that it reads."""
    read = (graph.owners[node.reads[node.reads != PADDING]] for node in graph.nodes)
    return [np.flatnonzero(np.bincount(owners)).tolist() for owners in read]


@lru_cache(maxsize=4)
def paths(graph: Graph) -> list[Path]:
    """The path with the most wide kernels and, if it is another, the one with the fewest stages."""
    if len(graph.nodes) > MOST_NODES:
        return []
    found = []
    for places in dict.fromkeys(_best_path(graph, prize) for prize in (100, 0)):
        nodes = [graph.nodes[place] for place in places]
        starts = [k for k, node in enumerate(nodes) if isinstance(node, Linear) and node.slot is not None]
        if starts and all(node.size == graph.size for node in nodes[: starts[0]]):
            stages = tuple(
                Stage(nodes[start - 1], linear, tuple(nodes[start + 1 : stop]))
                for start, stop in pairwise([*starts, len(nodes)])
                if isinstance(linear := nodes[start], Linear)
            )
            found.append(Path(graph, tuple(nodes[: starts[0]]), stages))
    return found


def _best_path(graph: Graph, prize: int) -> tuple[int, ...]:
    scores, before = {0: 0}, {0: 0}
    for place, node in enumerate(graph.nodes):
        reached = [source for source in sources(graph)[place] if source in scores]
        if not reached or (isinstance(node, Reduce) and node.pools and node.pooling.law in (None, "product")):
            continue
        before[place] = max(reached, key=scores.__getitem__)
        scores[place] = scores[before[place]] - 1
        if isinstance(node, Linear) and node.slot is not None and node.taps.shape[1] > 1:
            scores[place] += prize
        elif isinstance(node, Reduce) and node.slides and node.size >= graph.nodes[before[place]].size:
            scores[place] -= 100  # Windows that overlap this much lose what they pool.
    places = [len(graph.nodes) - 1] if len(graph.nodes) - 1 in scores else []
    while places and places[-1]:
        places.append(before[places[-1]])
    return tuple(places[::-1])
