"""Any pooling tree over the patches. The recurrent geometry is the tree [[[0, 1], 2], 3]."""

from typing import Any

import numpy as np

from expressive.architectures.recurrent import run_cell
from expressive.errors import ExpressiveError, at
from expressive.graph.builder import Builder
from expressive.graph.nodes import Node
from expressive.inputs.keys import of_layer
from expressive.inputs.layers import Layer
from expressive.inputs.layout import Family, Layout, NoFamily, check_window
from expressive.inputs.tree import Tree, chain, read_tree


class FrontEnd(Layout):
    """Hidden layer l is the tree's nodes of height l + 1, and its positions are their children."""

    title = "a tree, which says what is pooled,"
    # A kernel of one tap is never padded, so the last two keys change nothing.
    reads = (
        "tree",
        "geometry",
        "layers",
        "channels",
        "pooling",
        "activation",
        "bias",
        "padding",
        "count_padding",
    )
    tree: Tree

    def complete_keys(self) -> None:
        keys = self.keys
        if keys["patches"] is None and keys["layers"] and keys["tree"] is None:
            keys["patches"] = (keys["layers"] + 1,)

    def lay_out(self) -> None:
        keys, given = self.keys, self.keys["tree"] is not None
        if keys["shared"] and given:
            raise ExpressiveError("a tree has a matrix for each position, so it cannot be shared.")
        if given and self.changed("geometry"):
            raise ExpressiveError("a tree says what is pooled. Leave out geometry.")
        with at("tree"):
            self.tree = read_tree(keys["tree"], self.size) if given else chain(self.size)
        self.layers = tuple(
            Layer(*(of_layer(keys[key], index) for key in ("activation", "pooling", "bias")))
            for index in range(len(self.tree.layers))
        )
        for layer, nodes in zip(self.layers, self.tree.layers):
            check_window(layer.pooling, max(map(len, nodes)))
        self.check_count(len(self.layers), "the tree makes")
        self.channels = tuple(of_layer(keys["channels"], index) for index in range(len(self.layers)))
        if keys["shared"] and len({*zip(self.layers, self.channels)}) > 1:
            raise ExpressiveError(
                "a shared recurrent cell is the same at every step. Give one value for all layers."
            )

    def wire(self, builder: Builder) -> Node:
        if self.keys["shared"]:
            return self._wire_cell(builder)
        sites = list(range(self.size))  # The site of each node of the tree.
        for builder.layer, (layer, channels, nodes) in enumerate(
            zip(self.layers, self.channels, self.tree.layers)
        ):
            taps = np.array([[sites[child]] for node in nodes for child in node])
            active = builder.map(builder.linear(taps, channels, bias=layer.bias), layer.activation)
            pooled = builder.reduce(layer.pooling, active.sites, np.array([len(node) for node in nodes]))
            sites += range(pooled.first, pooled.first + pooled.size)
        return pooled

    def _wire_cell(self, builder: Builder) -> Node:
        """One matrix, B, reads all the patches, and another, A, all the states."""
        builder.layer, layer = 0, self.layers[0]
        mixed = builder.linear(builder.input.sites[:, None], self.channels[0], shared=True, bias=layer.bias)
        fed = builder.map(mixed, layer.activation).sites
        first = builder.reduce(layer.pooling, fed[:2], np.array([len(fed[:2])]))
        return [first, *run_cell(builder, layer, first.first, fed[2:], shared=True, layers_a_step=1)][-1]

    def family(self) -> Family | NoFamily:
        """A recurrence repeats its last widest step. Repeating a narrower one would hide what it can do."""
        if self.keys["tree"] is not None:
            return NoFamily("a tree has no family")
        if self.keys["shared"]:
            return NoFamily("no theorem follows a shared cell to longer inputs")
        cell = max(range(len(self.channels)), key=lambda layer: (self.channels[layer], layer))
        return Family(cell, self.keys["shared"], recurrent=True)

    def written_keys(self) -> dict[str, Any]:
        tree = None if self.keys["tree"] is None else self.tree.describe()
        return super().written_keys() | {"tree": tree, "window": None}
