"""The one graph that every description becomes, and what can be read off it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from ..description.description import Description
from ..errors import ExpressiveError, require
from ..meter import spend
from ..operators.operator import Operator
from ..wiring.builder import Builder
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce, Shape, Slot, split
from .views import ChainLayer, Tree, chain_layers


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order where each reads only earlier ones. The first is the input, and the last the scores.

    `slots[k]` is the shape of `Weights.matrices[k]`, and the last slot is the output map's.
    `site_channels` has the width of each site. `net` is the description, which statements name.
    """

    net: Description
    nodes: tuple[Node, ...]
    slots: tuple[Slot, ...]
    site_channels: list[int]

    # Sizes.

    @cached_property
    def size(self) -> int:
        """N, the number of patches."""
        return self.nodes[0].size

    @property
    def shape(self) -> Shape:
        return self.nodes[0].shape

    @cached_property
    def templates(self) -> int:
        """M, the number of values that a patch takes."""
        return self.nodes[0].channels

    @property
    def outputs(self) -> int:
        return self.nodes[-1].channels

    @property
    def sites(self) -> int:
        return len(self.site_channels)

    @cached_property
    def channels(self) -> tuple[int, ...]:
        """The width of each hidden layer, which is that of its last node."""
        last_nodes = {node.layer: node for node in self.nodes}
        return tuple(last_nodes[layer].channels for layer in range(self.nodes[-1].layer))

    @cached_property
    def parameters(self) -> int:
        """The number of weights, F aside."""
        return sum(slot.parameters for slot in self.slots)

    @property
    def freedom(self) -> int:
        """How many numbers the grid tensors depend on: the weights, and F if they cannot absorb it."""
        return self.parameters + (0 if self.absorbs_features else self.templates**2)

    @cached_property
    def products(self) -> int:
        """The multiplications by a weight in one forward pass."""
        return sum(node.products for node in self.linears)

    @cached_property
    def wires(self) -> int:
        """How many reads the sites make, padding included."""
        return len(self._all_reads)

    # Nodes and operators.

    @cached_property
    def linears(self) -> tuple[Linear, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Linear))

    @cached_property
    def maps(self) -> tuple[Map, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Map))

    @cached_property
    def reduces(self) -> tuple[Reduce, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Reduce))

    @property
    def output(self) -> Linear:
        """The output map."""
        return self.linears[-1]

    @property
    def output_activation(self) -> Operator | None:
        last = self.nodes[-1]
        return last.activation if isinstance(last, Map) else None

    @property
    def has_plain_scores(self) -> bool:
        """Whether no activation changes what the output map gives."""
        return self.output_activation is None or self.output_activation.has("identity")

    @cached_property
    def owners(self) -> Indices:
        """For each site, the place of its node in `nodes`."""
        return np.repeat(np.arange(len(self.nodes)), [node.size for node in self.nodes])

    def node_at(self, site: int) -> Node:
        return self.nodes[int(self.owners[site])]

    @cached_property
    def site_reads(self) -> list[list[int]]:
        """For each site, those that it reads. Some may be PADDING."""
        spend(10 * len(self.nodes) + 2 * self.sites + self.wires // 2)
        return [reads for node in self.nodes for reads in split(node.reads, node.starts)]

    @cached_property
    def activations(self) -> frozenset[Operator]:
        return frozenset(node.activation for node in self.maps)

    @cached_property
    def poolings(self) -> frozenset[Operator]:
        """The poolings that are ever applied. An average that only divides one member counts too."""
        return frozenset(node.pooling for node in self.reduces if not node.only_copies)

    def activations_are(self, *properties: str) -> bool:
        return all(operator.has(*properties) for operator in self.activations)

    def poolings_are(self, *properties: str) -> bool:
        return all(operator.has(*properties) for operator in self.poolings)

    @cached_property
    def is_polynomial(self) -> bool:
        """Whether each score is a polynomial in the weights."""
        return all(operator.polynomial for operator in self.activations | self.poolings)

    @cached_property
    def is_analytic(self) -> bool:
        """Whether each score is an analytic function of the weights."""
        return all(each.polynomial or each.has("analytic") for each in self.activations | self.poolings)

    @cached_property
    def is_smooth(self) -> bool:
        """Whether some activation has irrational values, so that no exact arithmetic can run the network."""
        return any(activation.smooth for activation in self.activations)

    # Weights.

    @cached_property
    def has_bias(self) -> bool:
        return any(node.bias for node in self.linears)

    @cached_property
    def has_groups(self) -> bool:
        return any(node.groups > 1 for node in self.linears)

    @cached_property
    def shares_weights(self) -> bool:
        """Whether some matrix is used at two positions."""
        positions = sum(node.size for node in self.linears if node.slot is not None)
        return positions > sum(slot.matrices for slot in self.slots)

    @cached_property
    def absorbs_features(self) -> bool:
        """Whether any F can be multiplied into the weights.

        It can if patches are read only by free matrices without groups, which read nothing else.
        """
        if self.is_tree:  # Each matrix reads one kind of site. A deep tree is spared a pass over its nodes.
            return True
        spend(self.sites + self.wires // 4)
        on_patches: set[tuple[int, int]] = set()  # Matrices, each as its slot and its index there.
        elsewhere: set[tuple[int, int]] = set()
        for node in self.nodes[1:]:
            are_patches = (node.reads != PADDING) & (node.reads < self.size)
            if not isinstance(node, Linear) or node.slot is None:
                if are_patches.any():
                    return False
                continue
            reads_patch = are_patches.reshape(node.taps.shape).any(axis=1)
            reads_other = (node.taps >= self.size).any(axis=1) | (node.groups > 1)
            on_patches.update((node.slot, matrix) for matrix in node.matrices[reads_patch].tolist())
            elsewhere.update((node.slot, matrix) for matrix in node.matrices[reads_other].tolist())
        return on_patches.isdisjoint(elsewhere)

    # What reaches the scores.

    @cached_property
    def _all_reads(self) -> Indices:
        return np.concatenate([node.reads for node in self.nodes])

    @cached_property
    def uses(self) -> Indices:
        """How often each site is read on the way to the scores, which count as read once."""
        spend(50 * len(self.nodes) + self.wires // 8)
        uses = self._count_reads(self._all_reads)
        if uses.all():
            return uses
        reaches = np.zeros(self.sites + 1, bool)  # The last entry takes the padding.
        reaches[self.sites - 1] = True
        live_reads = []
        for node in reversed(self.nodes):
            live_reads.append(node.reads[np.repeat(reaches[node.span], np.diff(node.starts))])
            reaches[live_reads[-1]] = True
        return self._count_reads(np.concatenate(live_reads))

    def _count_reads(self, reads: Indices) -> Indices:
        counts = np.bincount(reads[reads != PADDING], minlength=self.sites)
        counts[-1] = 1
        return counts

    @property
    def reaches_output(self) -> NDArray[np.bool_]:
        """For each site, whether it has a path to the scores."""
        return self.uses > 0

    # Views.

    @cached_property
    def _layers(self) -> tuple[ChainLayer, ...]:
        spend(100 * len(self.nodes) + self.wires // 8)
        return chain_layers(self.nodes)

    @cached_property
    def in_sequence(self) -> bool:
        """Whether it is a chain in which each layer reads only the one before it."""
        return bool(self._layers) and all(
            ((above.linear.taps >= below.top.first) | (above.linear.taps == PADDING)).all()
            for below, above in pairwise(self._layers)
        )

    @cached_property
    def _is_wired_as_tree(self) -> bool:
        linears = [layer.linear for layer in self._layers]
        if not linears or any(node.taps.shape[1] > 1 or node.groups > 1 for node in linears):
            return False
        return self.wires == self.sites - 1 and bool((self.uses == 1).all())

    @cached_property
    def is_chain(self) -> bool:
        """Whether the graph is a chain of layers, in one of two ways.

        Either each layer reads only the one before it, and has one matrix or else one at each position, as
        all the others do. Or the layers form a tree, and share no weights.
        """
        if not self.shares_weights:
            return self._is_wired_as_tree or self.in_sequence
        return self.in_sequence and all(slot.matrices == 1 for slot in self.slots)

    @cached_property
    def is_tree(self) -> bool:
        """Whether it is a chain in which each position reads one site, and each site is read once."""
        return self._is_wired_as_tree and self.is_chain

    @cached_property
    def is_circuit(self) -> bool:
        """Whether it is a convolutional arithmetic circuit: a linear tree of products, without biases."""
        is_linear = not self.has_bias and self.activations_are("identity")
        return is_linear and self.poolings_are("product") and self.is_tree

    @property
    def chain(self) -> tuple[ChainLayer, ...]:
        """The hidden layers. To ask for them is to require a chain."""
        require(self.is_chain, "the network is not a chain of layers")
        return self._layers

    @cached_property
    def tree(self) -> Tree:
        """To ask for it is to require a tree."""
        require(self.is_tree, "the network is not a tree")
        return Tree(self.size, self._layers)

    def __reduce__(self) -> tuple[object, ...]:
        return build, (self.net,)


_built: WeakSet[Graph] = WeakSet()


def is_built(graph: Graph) -> bool:
    """Whether `build` made this very graph, so that its nodes are those of its `net`."""
    return graph in _built


def build(net: Description) -> Graph:
    """The graph of a network, in time linear in its connections."""
    if net.real:
        raise ExpressiveError(
            "with real inputs, ask for the rank or the dimension. This question is about the grid of "
            "templates, so it needs --inputs grid."
        )
    graph = remembered_graph(net)
    # Equal descriptions have the same nodes, but may have been said differently.
    is_said_alike = graph.net is net or (type(graph.net) is type(net) and graph.net.said == net.said)
    if not is_said_alike:
        graph = replace(graph, net=net)
    _built.add(graph)
    return graph


@lru_cache(maxsize=16)
def remembered_graph(net: Description) -> Graph:
    builder = Builder(net.shape, net.templates)
    scored = net.architecture.wire(builder)
    builder.layer = len(net.layers)
    scores = builder.linear(scored.sites[-1:, None], net.outputs, bias=net.output_bias)
    if net.architecture.output_activation:
        builder.map(scores, net.architecture.output_activation)
    return Graph(net, tuple(builder.nodes), tuple(builder.slots), builder.site_channels)
