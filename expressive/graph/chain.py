"""A graph seen as a chain of layers, each a linear map, an activation and a pooling.

Trees and plain convolutional networks have this view, and most theorems about them are stated on it. It
numbers only the sites that a layer hands on, and calls them *nodes*: the patches first, then each layer's
pooled positions in turn. So children come before their parents, and the last node is the root.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from expressive.graph.graph import Graph
from expressive.graph.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from expressive.inputs.layers import Slide
from expressive.inputs.operators import POOLINGS, Operator
from expressive.inputs.weights import Slot

if TYPE_CHECKING:
    import networkx as nx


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
    output: Mix
    widths: Indices
    shared: bool

    @property
    def root(self) -> int:
        return len(self.widths) - 1

    @cached_property
    def mixes(self) -> tuple[Mix, ...]:
        """Every linear map, in the order of `Weights.matrices`."""
        return (*(mix for mix, _ in self.layers), self.output)

    @cached_property
    def channels(self) -> tuple[int, ...]:
        return tuple(mix.channels for mix, _ in self.layers)

    @cached_property
    def in_sequence(self) -> bool:
        return all(
            ((mix.taps >= pool.first) | (mix.taps == PADDING)).all()
            for (_, pool), mix in zip(self.layers, self.mixes[1:])
        )

    @cached_property
    def is_tree(self) -> bool:
        """Whether each position reads one node, and each node and position is used exactly once."""
        if any(mix.taps.shape[1] > 1 or mix.groups > 1 for mix in self.mixes):
            return False
        positions = sum(len(mix.taps) for mix in self.mixes)
        return positions == len(self.widths) and bool((self.uses == 1).all())

    @cached_property
    def is_circuit(self) -> bool:
        """Whether this is a convolutional arithmetic circuit: a linear product-pooling tree, no biases."""
        return (
            self.is_tree
            and not self.has_bias
            and self.activations_are("identity")
            and self.poolings_are("product")
            and not any(pool.pooling.averaged and (pool.divisors > 1).any() for _, pool in self.layers)
        )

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

    def expand(self) -> "nx.DiGraph":
        """A networkx graph with a vertex for each node, and edges from children to parents."""
        import networkx as nx

        graph = nx.DiGraph()
        for node, (layer, width) in enumerate(zip(self.node_layers.tolist(), self.widths.tolist())):
            graph.add_node(node, layer=layer, channels=width)
            graph.add_edges_from((child, node) for child in self.children[node])
        return graph


def is_tree(graph: Graph) -> TypeGuard[Chain]:
    return isinstance(graph, Chain) and graph.is_tree


def is_circuit(graph: Graph) -> TypeGuard[Chain]:
    return isinstance(graph, Chain) and graph.is_circuit


def viewed(graph: Graph) -> Graph:
    """The same graph, as a `Chain` if it is one."""
    steps = _steps(graph.nodes[1:-1])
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
    if graph.uses[~handed].sum() != sum(len(node.reads) for node in (*graph.maps, *graph.reduces)) + 1:
        return graph  # Some linear map reads the inside of a layer.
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
    chain = Chain(graph.net, graph.nodes, graph.slots, layers, output, graph.site_channels[handed], shared)
    return chain if (chain.is_tree and not chain.shared) or chain.in_sequence else graph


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
