"""Several pooling trees that exchange channels where their nodes cover the same patches.

Where k trees have such a node, its r channels are cut into k runs: channel c is in run ⌊ck/r⌋. The i-th of
these trees takes run j from the (i + j)-th, counted round. So two trees swap their second halves. The roots
are summed.
"""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from expressive.errors import ExpressiveError, at, quoted
from expressive.graph.builder import Builder
from expressive.graph.nodes import Node
from expressive.inputs.keys import of_layer
from expressive.inputs.layers import Layer
from expressive.inputs.layout import Layout, check_window
from expressive.inputs.operators import POOLINGS
from expressive.inputs.tree import Tree, read_tree

MAX_TREES = 16
MAX_PATCHES = 2**14  # A node is named by a bit for each patch.

Cover = int  # The patches under a node, as bits.


class FrontEnd(Layout):
    """Nodes that cover the same patches are in one hidden layer: the first that is above all their children.

    `nodes[l]` lists layer l's nodes as (tree, cover), tree by tree and from left to right among those of one
    height. The layer's positions are their children. `children[tree][cover]` has the covers of those.
    """

    title = "a mixture of trees"
    reads = ("trees", "layers", "channels", "pooling", "activation", "bias")

    def lay_out(self) -> None:
        keys = self.keys
        if keys["shared"]:
            raise ExpressiveError("a tree has a matrix for each position, so trees cannot be shared.")
        if self.size > MAX_PATCHES:
            raise ExpressiveError(f"mixed trees have at most {MAX_PATCHES:,} patches.")
        with at("trees"):
            self.trees = _read_trees(keys["trees"], self.size)
            self.children = [_children(tree) for tree in self.trees]
        heights: dict[Cover, int] = defaultdict(int)
        nodes = [(tree, cover) for tree, children in enumerate(self.children) for cover in children]
        for tree, cover in sorted(nodes, key=lambda node: node[1].bit_count()):
            heights[cover] = max(
                heights[cover], *(heights[child] + 1 for child in self.children[tree][cover])
            )
        self.nodes: list[list[tuple[int, Cover]]] = [[] for _ in range(max(heights.values()))]
        for tree, cover in nodes:
            self.nodes[heights[cover] - 1].append((tree, cover))
        self.check_count(len(self.nodes), "the trees make")
        self.channels = tuple(of_layer(keys["channels"], index) for index in range(len(self.nodes)))
        self.layers = tuple(
            Layer(*(of_layer(keys[key], index) for key in ("activation", "pooling", "bias")))
            for index in range(len(self.nodes))
        )
        for layer, listed in zip(self.layers, self.nodes):
            check_window(layer.pooling, max(len(self.children[tree][cover]) for tree, cover in listed))

    def wire(self, builder: Builder) -> Node:
        sites = {(tree, 1 << patch): patch for tree in range(len(self.trees)) for patch in range(self.size)}
        for builder.layer, (layer, channels, nodes) in enumerate(zip(self.layers, self.channels, self.nodes)):
            windows = [[sites[tree, child] for child in self.children[tree][cover]] for tree, cover in nodes]
            mixed = builder.linear(np.concatenate(windows)[:, None], channels, bias=layer.bias)
            active = builder.map(mixed, layer.activation)
            pooled = builder.reduce(layer.pooling, active.sites, np.array([len(each) for each in windows]))
            sites |= zip(nodes, pooled.sites.tolist())
            if nodes is not self.nodes[-1]:
                _exchange(builder, nodes, channels, sites)
        return builder.reduce(POOLINGS["sum"], pooled.sites, np.array([pooled.size]))

    def written_keys(self) -> dict[str, Any]:
        return super().written_keys() | {"trees": [tree.describe() for tree in self.trees], "window": None}


def _exchange(
    builder: Builder, nodes: list[tuple[int, Cover]], channels: int, sites: dict[tuple[int, Cover], int]
) -> None:
    """Point the sites of the nodes that several trees have at their mixtures."""
    holders: dict[Cover, list[int]] = defaultdict(list)
    for tree, cover in nodes:
        holders[cover].append(tree)
    for count in sorted({len(trees) for trees in holders.values()} - {1}):
        mixed = [(tree, cover) for tree, cover in nodes if len(holders[cover]) == count]
        taps = [
            [sites[other, cover] for other in sorted(holders[cover], key=lambda other: other < tree)]
            for tree, cover in mixed
        ]
        own = np.arange(channels)[:, None]
        sites |= zip(
            mixed, builder.gather(np.array(taps), own * count // channels * channels + own).sites.tolist()
        )


def _read_trees(value: Any, patches: int) -> list[Tree]:
    try:
        trees = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        trees = None
    if not isinstance(trees, list | tuple) or not 2 <= len(trees) <= MAX_TREES:
        raise ExpressiveError(
            f"expected a list of 2 to {MAX_TREES} trees, such as [[[0,1],[2,3]], [[0,2],[1,3]]], "
            f"but found {quoted(value)}."
        )
    read = []
    for index, tree in enumerate(trees):
        with at(f"tree {index}"):
            read.append(read_tree(tree, patches))
    return read


def _children(tree: Tree) -> dict[Cover, list[Cover]]:
    covers = [1 << patch for patch in range(tree.patches)]
    children = {}
    for node in (node for layer in tree.layers for node in layer):
        if len(node) < 2:
            raise ExpressiveError("a node is known by its patches, so each needs two children or more.")
        covers.append(sum(covers[child] for child in node))
        children[covers[-1]] = [covers[child] for child in node]
    return children
