"""Scores, in any arithmetic. A site's value is an array [channel, *inputs] that broadcasts over inputs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, reduce
from math import prod
from operator import mul
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..counts import input_count
from ..graph.fold import fold
from ..graph.graph import Graph
from ..graph.partition import Rows, columns_of
from ..graph.weights import Matrix, Weights, dense
from ..meter import spend
from ..operators.operator import Operator
from ..operators.terms import compute
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce, Shape
from .arithmetic import EXACT, Arithmetic, Array, concatenate
from .classes import site_classes

Features = Callable[[int], Array]  # From a patch to its M input channels.

LIFTED_WEIGHTS = 2**22  # So many are kept for their next use.
NODE_ENTRIES = 2**22  # In the tables of one node of a submatrix.
SITE_ENTRIES = 2**19  # In the table of one site. A larger one is no faster.


class HasMatrices(Protocol):
    def at(self, slot: int, index: int, /) -> Matrix: ...


class Evaluation:
    """The visitor that runs a network."""

    def __init__(self, weights: HasMatrices, arithmetic: Arithmetic, features: Features) -> None:
        self.weights, self.arithmetic, self.features = weights, arithmetic, features
        self.constant = cache(arithmetic.constant)
        # By the identity of each matrix, which is kept alive beside its lifted form.
        self._lifted: dict[int, tuple[Matrix, Array]] = {}
        self._lifted_weights = 0

    def input(self, patch: int) -> Array:
        return self.features(patch)

    def linear(self, node: Linear, position: int, taps: Sequence[Array | None]) -> Array:
        """Taps that vary along the same inputs are multiplied together, and only the sum has every input."""
        if node.fixed is not None:
            present = [tap for tap in taps if tap is not None]
            return self._picked(node.fixed, present) if present else self._zeros(node)
        matrix = self.matrix(node, position)
        alike: dict[Shape, dict[int, Array]] = defaultdict(dict)
        for place, tap in enumerate(taps):
            if tap is not None:
                alike[tap.shape[1:]][place] = tap
        terms = [self._product(node, matrix, some_taps) for some_taps in alike.values()]
        if node.bias:
            terms.append(matrix[:, -1:])
        if not terms:
            return self._zeros(node)
        return reduce(self.arithmetic.add, _aligned(sorted(terms, key=np.size)))

    def map(self, node: Map, value: Array) -> Array:
        return self.apply(node.activation, z=value)

    def reduce(self, node: Reduce, position: int, members: Iterable[Array]) -> Array:
        def pool(*pair: Array) -> Array:
            a, b = _aligned(pair)
            return self.apply(node.pooling, a=a, b=b)

        pooled, divisor = reduce(pool, members), node.divisor(position)
        if divisor == 1:
            return pooled
        return self.arithmetic.multiply(pooled, self.constant(Fraction(1, divisor)))

    def site(self, node: Node, position: int, read: Sequence[Array | None]) -> Array:
        """The value at a position of any kind of node, from those that it reads."""
        present = [value for value in read if value is not None]
        match node:
            case Linear():
                return self.linear(node, position, read)
            case Map():
                return self.map(node, *present)
            case Reduce():
                return self.reduce(node, position, present)
        return self.input(position)

    def apply(self, operator: Operator, **values: Array) -> Array:
        result = compute(operator.term, values, self.arithmetic.operations, self.constant)
        shapes = {value.shape for value in values.values()}
        if shapes == {result.shape}:
            return result
        # The term may leave out a variable.
        return broadcast(result, np.broadcast_shapes(*shapes))

    def matrix(self, node: Linear, position: int) -> Array:
        """A position's free matrix, lifted."""
        assert node.slot is not None
        matrix = self.weights.at(node.slot, node.matrices[position])
        if id(matrix) not in self._lifted:
            if self._lifted_weights > LIFTED_WEIGHTS:
                self._lifted, self._lifted_weights = {}, 0
            self._lifted[id(matrix)] = matrix, self.arithmetic.lift(dense(matrix))
            self._lifted_weights += matrix.shape[0] * matrix.shape[1]
        return self._lifted[id(matrix)][1]

    def _zeros(self, node: Linear) -> Array:
        return broadcast(self.constant(0).reshape(1, 1), (node.channels, 1))

    def _product(self, node: Linear, matrix: Array, taps: dict[int, Array]) -> Array:
        """Some taps of one shape, by their places, times their columns of the matrix."""
        first, *others = taps.values()
        inputs = self.arithmetic.concatenate([first, *others], 0) if others else first
        factors = matrix[:, :-1] if node.bias else matrix
        if len(taps) < node.taps.shape[1]:
            by_tap = factors.reshape(node.channels, node.taps.shape[1], -1)
            factors = by_tap.take(list(taps), 1).reshape(node.channels, -1)
        if node.groups == 1:
            product = self.arithmetic.matmul(factors, inputs.reshape(len(inputs), -1))
        else:
            # Each group of rows reads its own share of each tap's channels.
            rows = factors.reshape(node.groups, -1, factors.shape[1])
            shares = inputs.reshape(len(taps), node.groups, -1)
            products = [
                self.arithmetic.matmul(rows[group], shares[:, group].reshape(factors.shape[1], -1))
                for group in range(node.groups)
            ]
            product = self.arithmetic.concatenate(products, 0)
        return product.reshape(node.channels, *first.shape[1:])

    def _picked(self, sums: Indices, taps: list[Array]) -> Array:
        """A fixed matrix only picks inputs and adds them."""
        taps = _aligned([*taps, self.constant(0)])  # PADDING picks the last channel.
        inputs = np.broadcast_shapes(*(tap.shape[1:] for tap in taps))
        channels = self.arithmetic.concatenate([broadcast(tap, (len(tap), *inputs)) for tap in taps], 0)
        spend(sums.size * prod(inputs) // 32)
        return reduce(self.arithmetic.add, (channels.take(picked, 0) for picked in sums.T))


def _aligned(values: Sequence[Array]) -> list[Array]:
    """A value that reads only padding is constant, and has fewer input axes than the others."""
    axes = max(value.ndim for value in values)
    return [value if value.ndim == axes else value[(..., *[None] * (axes - value.ndim))] for value in values]


def broadcast(value: Array, shape: Shape) -> Array:
    """The value, repeated along each axis where it has one entry and the shape has more."""
    if value.ndim < len(shape):
        value = value.reshape(*[1] * (len(shape) - value.ndim), *value.shape)
    for axis, length in enumerate(shape):
        if value.shape[axis] != length:
            spend(value.size * length // 32)
            value = value.take(np.zeros(length, np.int64), axis)
    return value


def template_features(graph: Graph, weights: Weights, arithmetic: Arithmetic) -> Array:
    """The array [channel, template]: F transposed."""
    spend(graph.templates**2 // 16)
    features = np.eye(graph.templates, dtype=np.int64) if weights.F is None else dense(weights.F)
    return arithmetic.lift(features.T)


def run(graph: Graph, weights: Weights, features: Features, arithmetic: Arithmetic = EXACT) -> Array:
    """Every output, as [output, *inputs], on lifted features [channel, *inputs] of each patch."""
    return fold(graph, Evaluation(weights, arithmetic, features))


def scores(
    graph: Graph, weights: Weights, inputs: Sequence[ArrayLike], arithmetic: Arithmetic = EXACT
) -> Array:
    """The first output. `inputs[patch]` is a template's index, or an array of them; the arrays broadcast."""
    indices = [np.asarray(entry) for entry in inputs]
    shape = np.broadcast_shapes(*{index.shape for index in indices})
    table = template_features(graph, weights, arithmetic)
    axes = max(len(shape), 1)

    def features(patch: int) -> Array:
        index = indices[patch]
        return table[:, index.reshape((1,) * (axes - index.ndim) + index.shape)]

    first = run(graph, weights, features, arithmetic)[0]
    return broadcast(first, shape or (1,)).reshape(shape)


def all_scores(graph: Graph, weights: Weights, inputs: Indices, arithmetic: Arithmetic) -> Array:
    """The array [output, input], on `inputs[input, patch]`."""
    table = template_features(graph, weights, arithmetic)
    values = run(graph, weights, lambda patch: table[:, inputs[:, patch]], arithmetic)
    return broadcast(values.reshape(graph.outputs, -1), (graph.outputs, len(inputs)))


def grid_tensor(graph: Graph, weights: Weights, arithmetic: Arithmetic = EXACT) -> Array:
    """The score of every input, with one axis for each patch."""
    spend(input_count(graph.templates, graph.size))
    return scores(graph, weights, np.indices((graph.templates,) * graph.size, sparse=True), arithmetic)


def submatrix(
    graph: Graph,
    weights: Weights,
    rows: Rows,
    left: Indices,
    right: Indices,
    arithmetic: Arithmetic = EXACT,
    finish: Callable[[Array], Array] | None = None,
) -> Array:
    """The entries at the row inputs `left[i, row patch]` and the column inputs `right[j, column patch]`.

    A large submatrix is computed in parts. `finish` may turn each into a plain array that is smaller.
    """
    columns, table = columns_of(graph.size, rows), template_features(graph, weights, arithmetic)
    evaluation = Evaluation(weights, arithmetic, lambda patch: table)
    join = concatenate if finish else arithmetic.concatenate

    def entries(down: _Side, across: _Side) -> Array:
        tables = _Tables(graph, evaluation, down, across)
        if tables.fit():
            return finish(tables.scores()) if finish else tables.scores()
        if len(down.inputs) >= len(across.inputs):
            halves = [entries(_Side(graph, rows, half), across) for half in np.array_split(down.inputs, 2)]
            return join(halves, 0)
        halves = [entries(down, _Side(graph, columns, half)) for half in np.array_split(across.inputs, 2)]
        return join(halves, 1)

    return entries(_Side(graph, rows, left), _Side(graph, columns, right))


class _Side:
    """The row inputs or the column inputs of a submatrix, and their classes at each site."""

    def __init__(self, graph: Graph, patches: Rows, inputs: Indices) -> None:
        self.inputs, self.classes = inputs, site_classes(graph.site_reads, patches, inputs)
        self.places = {patch: place for place, patch in enumerate(patches)}
        self.counts = [len(each.examples) for each in self.classes]

    def templates(self, patch: int) -> Indices:
        """The template of each class at one of this side's patches."""
        return self.inputs[:, self.places[patch]][self.classes[patch].examples]

    def spread(self, value: Array, axis: int, source: int, site: int) -> Array:
        """The source's value, with an entry for each class of a site that reads it. One entry broadcasts."""
        if self.counts[source] == 1 or self.classes[source] is self.classes[site]:
            return value
        spend(10 + value.size // self.counts[source] * self.counts[site] // 32)
        return value.take(self.classes[source].labels[self.classes[site].examples], axis)


class _Tables:
    """The visitor whose values are tables [channel, row class, column class]."""

    def __init__(self, graph: Graph, evaluation: Evaluation, down: _Side, across: _Side) -> None:
        self.graph, self.evaluation, self.down, self.across = graph, evaluation, down, across

    def scores(self) -> Array:
        first: Array = fold(self.graph, self)[0]
        spend(len(self.down.inputs) * len(self.across.inputs) // 32)
        return first.take(self.down.classes[-1].labels, 0).take(self.across.classes[-1].labels, 1)

    def fit(self) -> bool:
        """Whether the tables are small enough, or so few inputs are left that fewer would hardly help."""
        if len(self.down.inputs) * len(self.across.inputs) <= 64:
            return True
        graph, sizes = self.graph, list(map(mul, self.down.counts, self.across.counts))
        entries = list(map(mul, sizes, graph.site_channels))
        if max(entries) > SITE_ENTRIES or any(sum(entries[node.span]) > NODE_ENTRIES for node in graph.nodes):
            return False
        return all(
            sizes[site] * self._held_channels(node, site) <= NODE_ENTRIES
            for node in graph.linears
            for site in range(node.first, node.first + node.size)
        )

    def _held_channels(self, node: Linear, site: int) -> int:
        """Those that a linear map lays end to end at every entry of its table.

        A free matrix multiplies a tap that varies on only one side by itself, so that tap does not count.
        """
        return sum(
            self.graph.site_channels[tap]
            for tap in self.graph.site_reads[site]
            if tap != PADDING
            and (node.slot is None or min(self.down.counts[tap], self.across.counts[tap]) > 1)
        )

    def input(self, patch: int) -> Array:
        if patch in self.down.places:
            return self.evaluation.input(patch).take(self.down.templates(patch), 1)[:, :, None]
        return self.evaluation.input(patch).take(self.across.templates(patch), 1)[:, None, :]

    def linear(self, node: Linear, position: int, taps: list[Array | None]) -> Array:
        site = node.first + position
        read = zip(taps, self.graph.site_reads[site])
        spread = [None if tap is None else self._spread(tap, source, site) for tap, source in read]
        value = self.evaluation.linear(node, position, spread)
        return value if value.ndim == 3 else value[..., None]

    def map(self, node: Map, value: Array) -> Array:
        return self.evaluation.map(node, value)

    def reduce(self, node: Reduce, position: int, members: list[Array]) -> Array:
        site = node.first + position
        read = zip(members, self.graph.site_reads[site])
        spread = (self._spread(member, source, site) for member, source in read)  # One at a time.
        return self.evaluation.reduce(node, position, spread)

    def _spread(self, value: Array, source: int, site: int) -> Array:
        # Whole rows are the quicker to copy, so they come last.
        return self.down.spread(self.across.spread(value, 2, source, site), 1, source, site)
