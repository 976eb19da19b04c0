"""Scores, in any arithmetic. A node's value is an array [channel, *inputs] that broadcasts over inputs."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from ..graph.fold import fold
from ..graph.graph import Graph
from ..graph.partition import Rows, columns_of
from ..graph.weights import Matrix, Weights, dense
from ..meter import spend
from ..operators.operator import Operator
from ..operators.terms import compute
from ..wiring.nodes import Linear, Map, Reduce
from .arithmetic import EXACT, Arithmetic, Array


class Evaluation:
    """The rule that runs a network. `features(patch)` gives a patch's M input channels."""

    def __init__(self, weights: Weights, arithmetic: Arithmetic, features: Callable[[int], Array]) -> None:
        self.weights, self.arithmetic, self.features = weights, arithmetic, features
        self._lifted: tuple[Matrix, Array] | None = None

    def input(self, patch: int) -> Array:
        return self.features(patch)

    def linear(self, node: Linear, position: int, taps: list[Array]) -> Array:
        if node.slot is None:
            return fixed_map(node, taps, self.arithmetic)
        matrix = self._lift(self.weights.at(node.slot, node.matrices[position]))
        return linear_map(node, matrix, taps, self.arithmetic)

    def map(self, node: Map, value: Array) -> Array:
        return self.apply(node.activation, z=value)

    def reduce(self, node: Reduce, position: int, members: list[Array]) -> Array:
        pooled = reduce(lambda a, b: self.apply(node.pooling, a=a, b=b), _aligned(members))
        if not node.pooling.averaged:
            return pooled
        share = self.arithmetic.constant(Fraction(1, node.divisor(position)))
        return np.asarray(self.arithmetic.multiply(pooled, share))

    def apply(self, operator: Operator, **values: Array) -> Array:
        result = compute(operator.term, values, self.arithmetic.operations, self.arithmetic.constant)
        shape = np.broadcast_shapes(*(value.shape for value in values.values()))
        return result if result.shape == shape else np.broadcast_to(result, shape)

    def _lift(self, matrix: Matrix) -> Array:
        # Positions that share a matrix follow one another.
        if self._lifted is None or self._lifted[0] is not matrix:
            self._lifted = matrix, self.arithmetic.lift(dense(matrix))
        return self._lifted[1]


def fixed_map(node: Linear, taps: list[Array], arithmetic: Arithmetic) -> Array:
    """One position's channels under a fixed matrix, which only picks inputs and adds them."""
    assert node.fixed is not None
    taps = _aligned([*taps, arithmetic.constant(0)])  # PADDING picks the last channel.
    batch = np.broadcast_shapes(*(tap.shape[1:] for tap in taps))
    inputs = np.concatenate([np.broadcast_to(tap, (len(tap), *batch)) for tap in taps])
    return np.asarray(reduce(arithmetic.add, (inputs[picked] for picked in node.fixed.T)))


def linear_map(node: Linear, matrix: Array, taps: Sequence[Array | None], arithmetic: Arithmetic) -> Array:
    """One position's channels, from its lifted matrix and the channels of its taps."""
    if not taps:
        return matrix
    inputs = _stack(taps, (matrix.shape[1] - node.bias) * node.groups // len(taps), arithmetic)
    batch = inputs.shape[2:]
    linear = matrix[:, :-1] if node.bias else matrix
    if node.groups == 1:
        mixed = arithmetic.matmul(linear, inputs.reshape(linear.shape[1], -1))
    else:
        groups = zip(np.split(linear, node.groups), np.split(inputs, node.groups, axis=1))
        mixed = np.concatenate([arithmetic.matmul(w, x.reshape(w.shape[1], -1)) for w, x in groups])
    if node.bias:
        mixed = arithmetic.add(mixed, matrix[:, -1:])
    return mixed.reshape(len(matrix), *batch)


def _stack(taps: Sequence[Array | None], width: int, arithmetic: Arithmetic) -> Array:
    """The taps as one array [tap, channel, *inputs], with zeros for padding."""
    if len(taps) == 1 and taps[0] is not None:
        return taps[0][None]
    zeros = np.broadcast_to(arithmetic.constant(0), (width, 1))
    aligned = np.broadcast_arrays(*_aligned([zeros if tap is None else tap for tap in taps]))
    if not zeros.dtype.names:
        return np.stack(aligned)
    # Records are slow to copy field by field, so they are copied as bytes.
    return np.stack([tap.view((np.void, zeros.itemsize)) for tap in aligned]).view(zeros.dtype)


def _aligned(values: list[Array]) -> list[Array]:
    """A value that reads only padding is constant, and has fewer input axes than the others."""
    axes = max(value.ndim for value in values)
    return [value.reshape(value.shape + (1,) * (axes - value.ndim)) for value in values]


def template_features(graph: Graph, weights: Weights, arithmetic: Arithmetic) -> Array:
    """The array [channel, template]: F transposed."""
    identity = np.eye(graph.templates, dtype=np.int64)
    return arithmetic.lift(identity if weights.F is None else dense(weights.F).T)


def run(
    graph: Graph, weights: Weights, features: Callable[[int], Array], arithmetic: Arithmetic = EXACT
) -> Array:
    """Every output, as [output, *inputs], on lifted features [channel, *inputs] of each patch."""
    return fold(graph, Evaluation(weights, arithmetic, features))  # type: ignore[arg-type]


def scores(graph: Graph, weights: Weights, inputs: Sequence[Any], arithmetic: Arithmetic = EXACT) -> Array:
    """The first output. `inputs[patch]` is a template's index, or an array of them; the arrays broadcast."""
    indices = [np.asarray(entry) for entry in inputs]
    shape = np.broadcast_shapes(*{index.shape for index in indices})
    table = template_features(graph, weights, arithmetic)
    axes = max(len(shape), 1)

    def features(patch: int) -> Array:
        index = indices[patch]
        return table[:, index.reshape((1,) * (axes - index.ndim) + index.shape)]

    return np.broadcast_to(run(graph, weights, features, arithmetic)[0], shape or (1,)).reshape(shape)


def grid_tensor(graph: Graph, weights: Weights, arithmetic: Arithmetic = EXACT) -> Array:
    """The score of every input, with one axis for each patch."""
    spend(graph.templates ** min(graph.size, 64) * graph.products // 200)
    return scores(graph, weights, np.indices((graph.templates,) * graph.size, sparse=True), arithmetic)


def submatrix(
    graph: Graph, weights: Weights, rows: Rows, left: Array, right: Array, arithmetic: Arithmetic = EXACT
) -> Array:
    """The entries at the row inputs `left[i, row patch]` and the column inputs `right[j, column patch]`."""
    inputs = {patch: left[:, k, None] for k, patch in enumerate(rows)}
    inputs |= {patch: right[None, :, k] for k, patch in enumerate(columns_of(graph.size, rows))}
    entries = scores(graph, weights, [inputs[patch] for patch in range(graph.size)], arithmetic)
    return np.broadcast_to(entries, (len(left), len(right)))
