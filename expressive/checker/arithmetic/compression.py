"""Compression up a tree: each part keeps only the rows and columns that matter to the rank.

        patch 0 (rows)      patch 1 (columns)
          3 x 1               1 x 3           mix, activate, and drop the lines that others account for
          2 x 1               1 x 2
               ╲             ╱                pair each row with each row, and each column with each column
                    2 x 2

What reaches the root is a submatrix of the matricization. See proofs/span.md.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..graph.graph import Graph
from ..graph.partition import Rows
from ..graph.views import ChainLayer
from ..graph.weights import Weights
from ..meter import spend
from ..operators.operator import POOLINGS, Operator
from ..wiring.nodes import Indices
from .arithmetic import Arithmetic, Array
from .forward import Evaluation, template_features
from .relations import Allowed
from .scaled import numerators


def allowed_relations(graph: Graph) -> Allowed:
    """Those that pass through all that lies above a part of a tree."""
    if graph.is_circuit:
        return "linear"
    return "affine" if graph.activations_are("affine") and graph.poolings_are("multilinear") else "copy"


class Inputs(NamedTuple):
    """The inputs behind a block's rows, or behind its columns.

    `kept` indexes the templates of the `patch`, or the pairs of the `parts`, first part slowest.
    """

    kept: Indices
    patch: int | None = None
    parts: "tuple[Inputs, Inputs] | None" = None

    def choose(self, chosen: Indices) -> "Inputs":
        return Inputs(self.kept[chosen], self.patch, self.parts)

    def pair(self, other: "Inputs") -> "Inputs":
        return Inputs(np.arange(len(self.kept) * len(other.kept)), None, (self, other))


NO_INPUTS = Inputs(np.zeros(1, np.int64))


class Block(NamedTuple):
    """The channels of a part of the tree with so many `patches`, as `values[channel, row, column]`."""

    values: Array
    rows: Inputs
    columns: Inputs
    patches: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows.kept), len(self.columns.kept)

    def keep(self, axis: int, chosen: Indices) -> "Block":
        """Only the chosen rows (axis 0) or columns (axis 1), which are in order."""
        if len(chosen) == self.shape[axis]:
            return self
        if axis == 0:
            return Block(self.values.take(chosen, 1), self.rows.choose(chosen), self.columns, self.patches)
        return Block(self.values.take(chosen, 2), self.rows, self.columns.choose(chosen), self.patches)

    def channels_on(self, axis: int, chosen: Indices) -> Array:
        """The array [channel, line, entry], of some rows (axis 0) or columns (axis 1)."""
        return self.values.swapaxes(1, 1 + axis).take(chosen, 1)

    def lines(self, axis: int) -> Array:
        """Each row (axis 0) or column (axis 1), as the integers of all its channels laid end to end."""
        return numerators(self.values).swapaxes(0, 1 + axis).reshape(self.shape[axis], -1)


class Pair(NamedTuple):
    """A vertex whose last two blocks are yet to be pooled. At the root, that may be too large to do."""

    left: Block
    right: Block | None = None
    pooling: Operator = POOLINGS["none"]

    @property
    def shape(self) -> tuple[int, int]:
        if self.right is None:
            return self.left.shape
        return self.left.shape[0] * self.right.shape[0], self.left.shape[1] * self.right.shape[1]


class Compression(ABC):
    """The walk. A subclass says how a block is `reduced`: the rule is told, and a search finds out."""

    def __init__(self, graph: Graph, rows: Rows, weights: Weights, arithmetic: Arithmetic) -> None:
        self.graph, self.rows, self.weights = graph, frozenset(rows), weights
        features = template_features(graph, weights, arithmetic)
        self.evaluation = Evaluation(weights, arithmetic, lambda patch: features)

    @abstractmethod
    def reduced(self, block: Block) -> Block:
        """The block without the lines that do not matter."""

    def root(self) -> Pair:
        """Each member of a window is reduced, and so is what has been pooled before it takes another."""
        spend(50 * self.graph.sites)
        vertices: dict[int, Pair] = {}
        for layer in self.graph.tree.layers:
            # A search that runs short of work has then finished the layer below, and cuts down this one.
            mixed = [self._mixed(layer, position, vertices) for position in range(layer.linear.size)]
            for place, window in enumerate(layer.windows):
                members = (self._member(layer, place, mixed[position]) for position in window)
                pair = Pair(next(members))
                for member in members:
                    before = self.reduced(self.pooled(pair)) if pair.right else pair.left
                    pair = Pair(before, member, layer.pooling)
                vertices[layer.top.first + place] = pair
        return vertices[self.graph.tree.root]

    def pooled(self, pair: Pair, channels: int = 0) -> Block:
        """The pair as one block, which is about to be mixed into so many channels."""
        left, right, pooling = pair
        if right is None:
            return left
        height, width = pair.shape
        spend(height + width + len(left.values) * height * width // 32)
        a, b = left.values[:, :, None, :, None], right.values[:, None, :, None, :]
        values = self.evaluation.apply(pooling, a=a, b=b).reshape(-1, height, width)
        return Block(
            values, left.rows.pair(right.rows), left.columns.pair(right.columns), left.patches + right.patches
        )

    def score_lines(self, root: Pair, axis: int, chosen: Indices) -> Array:
        """A multiple of some rows (axis 0) or columns (axis 1) of the scores, as integers [line, entry]."""
        left, right, pooling = root
        spend(len(left.values) * len(chosen) * root.shape[1 - axis] // 32)
        if right is None:
            channels = left.channels_on(axis, chosen)
        else:
            of_left, of_right = np.divmod(chosen, right.shape[axis])
            a, b = left.channels_on(axis, of_left)[..., None], right.channels_on(axis, of_right)[:, :, None]
            channels = self.evaluation.apply(pooling, a=a, b=b)
        scores = self.evaluation.linear(self.graph.output, 0, [channels])
        return numerators(scores[0]).reshape(len(chosen), -1)

    def _mixed(self, layer: ChainLayer, position: int, vertices: dict[int, Pair]) -> Block:
        """The result of a position's linear map."""
        child = int(layer.linear.taps[position, 0])
        if child < self.graph.size:
            return self._patch(layer, position, child)
        block = self.pooled(vertices.pop(child), layer.channels)
        return block._replace(values=self.evaluation.linear(layer.linear, position, [block.values]))

    def _member(self, layer: ChainLayer, place: int, block: Block) -> Block:
        """A position of the window at this place, activated and reduced."""
        values = self.evaluation.map(layer.map, block.values)
        if layer.reduce:
            # An average is a sum, so each member can be divided by itself.
            values = self.evaluation.reduce(layer.reduce, place, [values])
        return self.reduced(block._replace(values=values))

    def _patch(self, layer: ChainLayer, position: int, patch: int) -> Block:
        """A position that reads a patch, mixed on every template."""
        if self.weights.F is None and not layer.linear.bias:
            values = self.evaluation.matrix(layer.linear, position)
        else:
            values = self.evaluation.linear(layer.linear, position, [self.evaluation.input(patch)])
        templates = Inputs(np.arange(self.graph.templates), patch)
        if patch in self.rows:
            return Block(values[:, :, None], templates, NO_INPUTS, 1)
        return Block(values[:, None, :], NO_INPUTS, templates, 1)
