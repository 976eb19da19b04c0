"""Two special shapes that a graph may have. Both views speak of the graph's own sites.

A *chain* is a list of layers, each a linear map, an activation and perhaps a pooling. Plain convolutional
networks and trees are chains. A *tree* is a chain in which each position reads one site, and each site is
read once. Its *vertices* are the patches and the sites that the layers hand on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from ..meter import spend
from ..operators.operator import POOLINGS, Operator
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce, split


@dataclass(frozen=True, eq=False)
class ChainLayer:
    """One hidden layer of a chain. Its matrices are the slot `index`."""

    linear: Linear
    map: Map
    reduce: Reduce | None = None

    @property
    def index(self) -> int:
        return self.linear.layer

    @property
    def channels(self) -> int:
        return self.linear.channels

    @property
    def activation(self) -> Operator:
        return self.map.activation

    @property
    def pooling(self) -> Operator:
        return self.reduce.pooling if self.reduce else POOLINGS["none"]

    @property
    def pools(self) -> bool:
        """Whether some window has two positions. If not, the pooling is never applied."""
        return self.reduce is not None and self.reduce.pools

    @property
    def top(self) -> Node:
        """The node that the layer hands on. Each of its sites has a window."""
        return self.reduce or self.map

    @cached_property
    def members(self) -> Indices:
        """Window k has the positions `members[starts[k]:starts[k + 1]]`. Without a pooling, each has one."""
        return self.reduce.members - self.map.first if self.reduce else np.arange(self.map.size)

    @property
    def starts(self) -> Indices:
        return self.top.starts

    @cached_property
    def window_sizes(self) -> Indices:
        return np.diff(self.starts)

    @property
    def divisors(self) -> Indices:
        """What each window is divided by, which is 1 unless the pooling is an average."""
        return self.reduce.divisors if self.reduce else self.window_sizes

    @cached_property
    def windows(self) -> list[list[int]]:
        """The positions in each window."""
        spend(len(self.members) + 2 * self.top.size)
        return split(self.members, self.starts)


def chain_layers(nodes: Sequence[Node]) -> tuple[ChainLayer, ...]:
    """The hidden layers, if each is a linear map with weights of its own that is activated and pooled.

    A linear map may read only the patches, and what earlier layers hand on.
    """
    _, *hidden, output = nodes
    layers = []
    for index, (_, of_layer) in enumerate(groupby(hidden, key=lambda node: node.layer)):
        match list(of_layer):
            case [Linear() as linear, Map() as active]:
                layer = ChainLayer(linear, active)
            case [Linear() as linear, Map() as active, Reduce() as pool] if pool.reads.min() >= active.first:
                layer = ChainLayer(linear, active, pool)
            case _:
                return ()
        is_own = linear.slot == linear.layer == index and active.source == linear.first
        if not is_own or not linear.taps.size or active.activation.has("mixes_channels"):
            return ()
        layers.append(layer)
    scores_last_layer = isinstance(output, Linear) and output.taps.tolist() == [[layers[-1].top.first]]
    if not scores_last_layer or layers[-1].top.size > 1:
        return ()
    is_handed_on = np.zeros(output.first + 1, bool)
    is_handed_on[PADDING] = True
    for node in (nodes[0], *(layer.top for layer in layers)):
        is_handed_on[node.span] = True
    return tuple(layers) if all(is_handed_on[layer.linear.taps].all() for layer in layers) else ()


@dataclass(frozen=True, eq=False)
class Tree:
    """A graph as a tree. Children come before their parents, and the last vertex is the root.

    The *inner* vertices are those that are no patches.
    """

    patches: int
    layers: tuple[ChainLayer, ...]

    @property
    def root(self) -> int:
        return self.layers[-1].top.first

    @cached_property
    def inner(self) -> Indices:
        return np.concatenate([layer.top.sites for layer in self.layers])

    @cached_property
    def vertices(self) -> Indices:
        return np.concatenate([np.arange(self.patches), self.inner])

    @cached_property
    def child_sites(self) -> Indices:
        """The children of each inner vertex in turn. Those of `inner[k]` begin at `child_starts[k]`."""
        return np.concatenate([layer.linear.taps[layer.members, 0] for layer in self.layers])

    @cached_property
    def child_starts(self) -> Indices:
        starts, children = [np.zeros(1, np.int64)], 0
        for layer in self.layers:
            starts.append(layer.starts[1:] + children)
            children += layer.linear.size
        return np.concatenate(starts)

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """The same as a dictionary, which has the inner vertices in order."""
        spend(5 * len(self.child_sites))
        return dict(zip(self.inner.tolist(), split(self.child_sites, self.child_starts)))

    @cached_property
    def parents(self) -> Indices:
        """For each site up to the root, its parent. The root, and a site that is no vertex, is its own."""
        parents = np.arange(self.root + 1)
        parents[self.child_sites] = np.repeat(self.inner, np.diff(self.child_starts))
        return parents

    def is_vertex(self, site: int) -> bool:
        return 0 <= site < self.patches or site in self.children

    def subtree(self, top: int) -> list[int]:
        """A vertex and all those under it, parents first."""
        vertices = [top]
        for vertex in vertices:
            vertices += self.children.get(vertex, ())
        spend(3 * len(vertices))
        return vertices

    def kinds(self, marks: Sequence[int]) -> dict[int, int]:
        """A number for each vertex, given one for each patch.

        Two vertices get the same if reordering children turns one subtree into the other, marks and all.
        """
        spend(10 * len(self.vertices))
        kinds, first_new = dict(enumerate(marks)), max(marks) + 1
        known: dict[tuple[int, ...], int] = {}
        for vertex, children in self.children.items():
            below = tuple(sorted([kinds[child] for child in children]))
            kinds[vertex] = known.setdefault(below, first_new + len(known))
        return kinds

    @cached_property
    def shapes(self) -> dict[int, int]:
        """The kinds when all patches are alike."""
        return self.kinds([0] * self.patches)

    def patches_below(self) -> dict[int, list[int]]:
        """The patches under each vertex, from left to right."""
        below = {patch: [patch] for patch in range(self.patches)}
        for vertex, children in self.children.items():
            below[vertex] = [patch for child in children for patch in below[child]]
        return below
