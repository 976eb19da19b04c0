"""Any pooling tree over the patches. The recurrent geometry is the tree [[[0, 1], 2], 3]."""

import numpy as np

from ...errors import ExpressiveError, at
from ...exact import Json
from ...wiring.builder import Builder
from ...wiring.nodes import Node, Shape
from ..architecture import Architecture, NoFamily, Repetition, Stretch, check_window
from ..layers import pointwise_layer
from ..trees import PoolingTree, read_tree, recurrent_tree
from .recurrent import run_cell

_HARMLESS = ("padding", "count_padding")  # A kernel of one tap is never padded.


class OneTree(Architecture):
    """Hidden layer l is the tree's nodes of height l + 1, and its positions are their children."""

    title = "a tree, which says what is pooled,"
    reads = ("tree", "geometry", "layers", "channels", "pooling", "activation", "bias", *_HARMLESS)

    tree: PoolingTree

    @property
    def is_recurrence(self) -> bool:
        return self.keys.tree is None

    def implied_shape(self) -> Shape | None:
        return (self.keys.layers + 1,) if self.is_recurrence and self.keys.layers else None

    def lay_out(self) -> None:
        self.tree = recurrent_tree(self.size) if self.is_recurrence else self._read_tree()
        keys = [self.layer_keys(index) for index in range(len(self.tree.layers))]
        self.layers = tuple(map(pointwise_layer, keys))
        self.channels = tuple(each.channels for each in keys)
        for layer, nodes in zip(self.layers, self.tree.layers):
            check_window(layer.pooling, max(map(len, nodes)))
        self.check_count(len(self.layers), "the tree makes")
        if self.keys.shared and len({*zip(self.layers, self.channels)}) > 1:
            raise ExpressiveError(
                "a shared recurrent cell is the same at every step. Give one value for all layers.",
                keys=self.lists,
            )

    def _read_tree(self) -> PoolingTree:
        if self.keys.shared:
            raise ExpressiveError(
                "a tree has a matrix for each position, so it cannot be shared.", keys=["shared"]
            )
        if self.changed("geometry"):
            raise ExpressiveError("a tree says what is pooled. Leave out geometry.", keys=["geometry"])
        with at("tree"):
            return read_tree(self.keys.tree, self.size)

    def wire(self, builder: Builder) -> Node:
        if self.keys.shared:
            return self._wire_cell(builder)
        sites = list(range(self.size))  # The site of each node of the tree.
        for layer, channels, nodes in builder.each_layer(zip(self.layers, self.channels, self.tree.layers)):
            taps = np.array([[sites[child]] for node in nodes for child in node])
            active = builder.map(builder.linear(taps, channels, bias=layer.bias), layer.activation)
            pooled = builder.reduce(layer.pooling, active.sites, np.array([len(node) for node in nodes]))
            sites += range(pooled.first, pooled.first + pooled.size)
        return pooled

    def _wire_cell(self, builder: Builder) -> Node:
        """One matrix, B, reads all the patches, and another, A, all the states. Each step is a layer."""
        builder.layer, layer = 0, self.layers[0]
        mixed = builder.linear(builder.input.sites[:, None], self.channels[0], shared=True, bias=layer.bias)
        fed = builder.map(mixed, layer.activation).sites
        state: Node = builder.reduce(layer.pooling, fed[:2], np.array([len(fed[:2])]))
        steps = run_cell(builder, layer, state.first, fed[2:], shared=True)
        for index in range(1, len(self.layers)):
            builder.layer = index
            state = next(steps)  # Only here are the step's nodes added.
        return state

    def growth(self) -> Repetition | Stretch | NoFamily:
        """A recurrence repeats its last widest step. Repeating a narrower one would hide what it can do."""
        if not self.is_recurrence:
            return NoFamily("a tree has no family")
        if self.keys.shared:
            return Stretch("recurrence")
        cell = max(range(len(self.channels)), key=lambda layer: (self.channels[layer], layer))
        return Repetition(cell, recurrent=True)

    def structures(self) -> dict[str, Json]:
        return {} if self.is_recurrence else {"tree": self.tree.describe()}
