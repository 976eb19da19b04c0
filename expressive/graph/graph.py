"""The one graph that every architecture becomes."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from expressive.graph.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from expressive.inputs.layers import Shape
from expressive.inputs.network import Network
from expressive.inputs.operators import Operator
from expressive.inputs.weights import Slot

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order where each reads only earlier ones. The first is the input, and the last the scores.

    `slots[k]` is the shape of `Weights.matrices[k]`, and the last slot is the output map's. `net` is the
    description, for results and certificates. Theorems read the nodes.
    """

    net: Network
    nodes: tuple[Node, ...]
    slots: tuple[Slot, ...]

    @cached_property
    def size(self) -> int:
        """The number of patches."""
        return self.nodes[0].size

    @property
    def shape(self) -> Shape:
        return self.nodes[0].shape

    @cached_property
    def templates(self) -> int:
        return self.nodes[0].channels

    @property
    def outputs(self) -> int:
        return self.nodes[-1].channels

    @property
    def sites(self) -> int:
        return self.nodes[-1].first + 1

    @cached_property
    def linears(self) -> tuple[Linear, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Linear))

    @cached_property
    def maps(self) -> tuple[Map, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Map))

    @cached_property
    def reduces(self) -> tuple[Reduce, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Reduce))

    @cached_property
    def owners(self) -> Indices:
        """For each site, the place of its node in `nodes`."""
        return np.repeat(np.arange(len(self.nodes)), [node.size for node in self.nodes])

    @cached_property
    def site_channels(self) -> Indices:
        return np.array([node.channels for node in self.nodes])[self.owners]

    @cached_property
    def uses(self) -> Indices:
        """How often each site is read. The scores count as read once."""
        read = np.concatenate([*(node.reads for node in self.nodes), [self.sites - 1]])
        return np.bincount(read[read != PADDING], minlength=self.sites)

    @cached_property
    def parameters(self) -> int:
        """The number of weights, F aside."""
        return sum(slot.parameters for slot in self.slots)

    @cached_property
    def has_bias(self) -> bool:
        return any(node.bias for node in self.linears)

    @cached_property
    def activations(self) -> frozenset[Operator]:
        return frozenset(node.activation for node in self.maps)

    @cached_property
    def poolings(self) -> frozenset[Operator]:
        """The poolings that are ever applied."""
        return frozenset(node.pooling for node in self.reduces if node.pools)

    def activations_are(self, *properties: str) -> bool:
        return all(operator.has(*properties) for operator in self.activations)

    def poolings_are(self, *properties: str) -> bool:
        return all(operator.has(*properties) for operator in self.poolings)

    @property
    def is_polynomial(self) -> bool:
        """Whether each score is a polynomial in the weights."""
        return all(operator.polynomial for operator in self.activations | self.poolings)

    @property
    def is_smooth(self) -> bool:
        """Whether some activation has irrational values, so that no exact arithmetic can run the network."""
        return any(activation.smooth for activation in self.activations)

    @cached_property
    def absorbs_features(self) -> bool:
        """Whether any F can be multiplied into the weights.

        It can if patches are read only by free matrices without groups, which read nothing else.
        """
        on_patches: set[tuple[int, int]] = set()
        elsewhere: set[tuple[int, int]] = set()
        for node in self.nodes[1:]:
            reads = node.reads
            patches = (reads >= 0) & (reads < self.size)
            if isinstance(node, Linear) and node.slot is not None and node.groups == 1:
                for ids, read in ((on_patches, patches), (elsewhere, reads >= self.size)):
                    chosen = node.matrices[read.reshape(node.taps.shape).any(axis=1)]
                    ids.update((node.slot, index) for index in chosen.tolist())
            elif patches.any():
                return False
        return on_patches.isdisjoint(elsewhere)

    @cached_property
    def digraph(self) -> "nx.DiGraph":
        """The places in `nodes` as a networkx graph, with an edge from each node to those that read it."""
        import networkx as nx

        graph = nx.DiGraph()
        for place, node in enumerate(self.nodes):
            graph.add_node(place, node=node)
            sources = np.unique(self.owners[node.reads[node.reads != PADDING]])
            graph.add_edges_from((source, place) for source in sources.tolist())
        return graph
