"""A graph seen as a chain of layers, each a linear map, an activation and a pooling.

Trees and plain convolutional networks have this view, and most theorems about them are stated on it. It
numbers only the sites that a layer hands on, and calls them *nodes*: the patches first, then each layer's
pooled positions in turn. So children come before their parents, and the last node is the root.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeGuard

import numpy as np

from ..description.description import Description
from ..graph.graph import Graph, build
from ..operators.operator import POOLINGS, Operator
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce, Slide, Slot


@dataclass(frozen=True, eq=False)
class Mix:
    """A linear map at each position. `taps[position]` lists the nodes that it reads, or PADDING for zeros."""

    layer: int
    channels: int
    taps: Indices
    slot: Slot
    bias: bool = False
    groups: int = 1
    slides: tuple[Slide, ...] = ()  # Empty unless the taps slide.


@dataclass(frozen=True, eq=False)
class Pool:
    """An activation, then a pooling. Node `first + k` pools positions `members[starts[k]:starts[k + 1]]`."""

    layer: int
    channels: int
    activation: Operator
    pooling: Operator
    members: Indices
    starts: Indices
    divisors: Indices  # What an average divides by.
    first: int
    slides: tuple[Slide, ...] = ()  # Empty unless the windows slide.

    @cached_property
    def windows(self) -> list[list[int]]:
        members = self.members.tolist()
        return [members[start:stop] for start, stop in pairwise(self.starts.tolist())]

    def divisor(self, node: int) -> int:
        """What this node's pooled value is divided by: 1 unless the pooling is an average."""
        return int(self.divisors[node - self.first]) if self.pooling.averaged else 1

    @property
    def pools(self) -> bool:
        """Whether some window has two members. If not, the pooling is never applied."""
        return len(self.members) >= len(self.starts)


@dataclass(frozen=True, eq=False)
class Chain(Graph):
    """Hidden layers as (mix, pool) pairs, then the output map. `widths[node]` is a node's channel count.

    Each layer has weights of its own. Either every layer has one matrix (`shared`), or no two positions
    have the same. A chain is `in_sequence` if each layer reads only the one before. If not, it is an
    unshared tree.
    """

    layers: tuple[tuple[Mix, Pool], ...]
    output_mix: Mix
    widths: Indices
    shared: bool

    @property
    def root(self) -> int:
        return len(self.widths) - 1

    @cached_property
    def mixes(self) -> tuple[Mix, ...]:
        """Every linear map, in the order of `Weights.matrices`."""
        return (*(mix for mix, _ in self.layers), self.output_mix)

    @cached_property
    def children(self) -> list[list[int]]:
        """The nodes that each node reads: in a tree, its children from left to right."""
        children: list[list[int]] = [[] for _ in range(self.size)]
        for mix, pool in self.layers:
            taps = mix.taps.tolist()
            children += [
                [tap for p in window for tap in taps[p] if tap != PADDING] for window in pool.windows
            ]
        return children

    def patches_below(self) -> list[list[int]]:
        """The patches under each node of a tree, from left to right."""
        below = [[patch] for patch in range(self.size)]
        for children in self.children[self.size :]:
            below.append([patch for child in children for patch in below[child]])
        return below

    @cached_property
    def node_layers(self) -> Indices:
        """The hidden layer that makes each node, and -1 for a patch."""
        counts = [self.size, *(len(pool.divisors) for _, pool in self.layers)]
        return np.repeat(np.arange(-1, len(self.layers)), counts)


def is_tree(graph: Graph) -> TypeGuard[Chain]:
    return isinstance(graph, Chain) and graph.is_tree


def is_circuit(graph: Graph) -> TypeGuard[Chain]:
    return isinstance(graph, Chain) and graph.is_circuit


def viewed(graph: Graph) -> Graph:
    """The same graph, as a `Chain` if it is one."""
    steps = _steps(graph.nodes[1:-1]) if graph.is_chain else None
    scores = graph.nodes[-1]
    if not steps or not isinstance(scores, Linear):
        return graph
    if any(activation.has("mixes_channels") for activation in graph.activations):
        return graph
    linears = [*(linear for linear, _, _ in steps), scores]
    if [linear.slot for linear in linears] != list(range(len(graph.slots))):
        return graph
    if any(node.layer != k for k, step in enumerate(steps) for node in step if node):
        return graph
    tied = [slot.matrices < linear.size for linear, slot in zip(linears, graph.slots)]
    if any(tied) and any(slot.matrices > 1 for slot in graph.slots):
        return graph

    # A layer that does not pool hands on its activations.
    ends = [graph.nodes[0], *(reduce or active for _, active, reduce in steps)]
    handed = np.isin(graph.owners, graph.owners[[end.first for end in ends]])
    numbers = np.append(np.cumsum(handed) - 1, PADDING)
    *mixes, output = (
        Mix(k, linear.channels, numbers[linear.taps], slot, linear.bias, linear.groups, linear.slides)
        for k, (linear, slot) in enumerate(zip(linears, graph.slots))
    )
    pools = (
        _pool(k, active, reduce, int(numbers[(reduce or active).first]))
        for k, (_, active, reduce) in enumerate(steps)
    )
    layers, shared = tuple(zip(mixes, pools)), any(tied) or (graph.net.shared and "layer" not in graph.net)
    widths = np.array(graph.site_channels)[handed]
    chain = Chain(graph.net, graph.nodes, graph.slots, graph.site_channels, layers, output, widths, shared)
    return chain


def _steps(nodes: tuple[Node, ...]) -> list[tuple[Linear, Map, Reduce | None]] | None:
    """The nodes as linear maps that are each activated, and perhaps pooled. None if they are not."""
    steps: list[tuple[Linear, Map, Reduce | None]] = []
    for below, node, above in zip((None, *nodes), nodes, (*nodes[1:], None)):
        if isinstance(node, Linear):
            if not (node.taps.size and isinstance(above, Map) and above.source == node.first):
                return None
            steps.append((node, above, None))
        elif isinstance(node, Reduce):
            if not isinstance(below, Map) or min(node.members.tolist()) < below.first:
                return None
            steps[-1] = steps[-1][0], below, node
        elif not isinstance(below, Linear):
            return None
    return steps


def _pool(layer: int, active: Map, reduce: Reduce | None, first: int) -> Pool:
    head = layer, active.channels, active.activation
    if reduce:
        members = reduce.members - active.first
        return Pool(*head, reduce.pooling, members, reduce.bounds, reduce.divisors, first, reduce.slides)
    starts, slides = np.arange(active.size + 1), tuple(Slide(n, 1, 1, 1, 0, 0, n) for n in active.shape)
    return Pool(*head, POOLINGS["none"], starts[:-1], starts, np.diff(starts), first, slides)


def build_chain(net: Description) -> Chain:
    graph = build(net)
    assert isinstance(graph, Chain), "this description makes a chain"
    return graph
