"""Several pooling trees that exchange channels where their nodes cover the same patches.

Where k trees have such a node, its r channels are cut into k runs: channel c is in run ⌊ck/r⌋. The i-th of
these trees takes run j from the (i + j)-th, counted round. So two trees swap their second halves. The roots
are summed.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...errors import ExpressiveError, at, quoted
from ...exact import Json
from ...meter import spend
from ...operators.operator import POOLINGS
from ...wiring.builder import Builder
from ...wiring.nodes import Node
from ..architecture import Architecture, check_window
from ..layers import pointwise_layer
from ..trees import PoolingTree, read_tree

MAX_TREES = 16
MAX_MIXED_PATCHES = 2**14  # A node is named by a bit for each patch.

Cover = int  # The patches under a node, as bits.


class TreeNode(NamedTuple):
    tree: int
    cover: Cover


class MixedTrees(Architecture):
    """Nodes that cover the same patches are in one hidden layer: the first that is above all their children.

    `nodes[l]` lists layer l's nodes, tree by tree and from left to right among those of one height. The
    layer's positions are their children. `children[tree][cover]` has the covers of those.
    """

    title = "a mixture of trees"
    reads = ("trees", "layers", "channels", "pooling", "activation", "bias")

    def lay_out(self) -> None:
        if self.keys.shared:
            raise ExpressiveError(
                "a tree has a matrix for each position, so trees cannot be shared.", keys=["shared"]
            )
        if self.size > MAX_MIXED_PATCHES:
            raise ExpressiveError(
                f"mixed trees have at most {MAX_MIXED_PATCHES:,} patches.", keys=["patches"]
            )
        with at("trees"):
            self.trees = _read_trees(self.keys.trees, self.size)
            self.children = [_children(tree) for tree in self.trees]
        self.nodes = self._nodes_by_layer()
        self.check_count(len(self.nodes), "the trees make")
        keys = [self.layer_keys(index) for index in range(len(self.nodes))]
        self.channels = tuple(each.channels for each in keys)
        self.layers = tuple(map(pointwise_layer, keys))
        for layer, nodes in zip(self.layers, self.nodes):
            check_window(layer.pooling, max(len(self.children[tree][cover]) for tree, cover in nodes))

    def _nodes_by_layer(self) -> list[list[TreeNode]]:
        nodes = [TreeNode(tree, cover) for tree, children in enumerate(self.children) for cover in children]
        heights: dict[Cover, int] = defaultdict(int)
        for tree, cover in sorted(nodes, key=lambda node: node.cover.bit_count()):
            above_children = 1 + max(heights[child] for child in self.children[tree][cover])
            heights[cover] = max(heights[cover], above_children)
        layers: list[list[TreeNode]] = [[] for _ in range(max(heights.values()))]
        for node in nodes:
            layers[heights[node.cover] - 1].append(node)
        return layers

    def wire(self, builder: Builder) -> Node:
        trees, patches, children = range(len(self.trees)), range(self.size), self.children
        sites = {TreeNode(tree, 1 << patch): patch for tree in trees for patch in patches}
        for layer, channels, nodes in builder.each_layer(zip(self.layers, self.channels, self.nodes)):
            taps = [sites[TreeNode(tree, child)] for tree, cover in nodes for child in children[tree][cover]]
            sizes = [len(children[tree][cover]) for tree, cover in nodes]
            mixed = builder.linear(np.array(taps)[:, None], channels, bias=layer.bias)
            active = builder.map(mixed, layer.activation)
            pooled = builder.reduce(layer.pooling, active.sites, np.array(sizes))
            sites |= zip(nodes, pooled.sites.tolist())
            if nodes is not self.nodes[-1]:
                sites |= _exchange(builder, nodes, channels, sites)
        return builder.reduce(POOLINGS["sum"], pooled.sites, np.array([pooled.size]))

    def structures(self) -> dict[str, Json]:
        return {"trees": [tree.describe() for tree in self.trees]}


def _exchange(
    builder: Builder, nodes: list[TreeNode], channels: int, sites: dict[TreeNode, int]
) -> dict[TreeNode, int]:
    """For each node that several trees have, the site of its mixture."""
    holders: dict[Cover, list[int]] = defaultdict(list)
    for tree, cover in nodes:
        holders[cover].append(tree)

    def taps(node: TreeNode) -> list[int]:
        """The node in its own tree, and then in each next one, counted round."""
        in_turn = sorted(holders[node.cover], key=lambda tree: tree < node.tree)
        return [sites[TreeNode(tree, node.cover)] for tree in in_turn]

    mixtures: dict[TreeNode, int] = {}
    for count in sorted({len(trees) for trees in holders.values()} - {1}):
        spend(channels)
        mixed = [node for node in nodes if len(holders[node.cover]) == count]
        channel = np.arange(channels)[:, None]
        run = channel * count // channels
        exchanged = builder.fixed(np.array([taps(node) for node in mixed]), run * channels + channel)
        mixtures |= zip(mixed, exchanged.sites.tolist())
    return mixtures


def _read_trees(trees: object, patches: int) -> list[PoolingTree]:
    if not isinstance(trees, list | tuple) or not 2 <= len(trees) <= MAX_TREES:
        raise ExpressiveError(
            f"expected a list of 2 to {MAX_TREES} trees, such as [[[0,1],[2,3]], [[0,2],[1,3]]], "
            f"but found {quoted(trees)}."
        )
    read = []
    for index, tree in enumerate(trees):
        with at(f"tree {index}"):
            read.append(read_tree(tree, patches))
    return read


def _children(tree: PoolingTree) -> dict[Cover, list[Cover]]:
    spend(tree.patches**2 // 100)
    covers = [1 << patch for patch in range(tree.patches)]
    children = {}
    for node in (node for layer in tree.layers for node in layer):
        if len(node) < 2:
            raise ExpressiveError("a node is known by its patches, so each needs two children or more.")
        below = [covers[child] for child in node]
        covers.append(sum(below))
        children[covers[-1]] = below
    return children
