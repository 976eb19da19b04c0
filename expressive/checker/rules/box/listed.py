"""Bounds on the rank throughout a small box, from the forward pass with each weight as a symbol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

import numpy as np

from ...arithmetic.arithmetic import EXACT, Arithmetic, Array
from ...arithmetic.forward import Evaluation, scores, submatrix
from ...arithmetic.matrices import integer_form
from ...arithmetic.score_matrix import all_inputs
from ...counts import input_count
from ...errors import require
from ...exact import Number
from ...facts import RankInBox
from ...graph.fold import fold
from ...graph.graph import Graph
from ...graph.partition import Rows, require_below, row_mask
from ...graph.weights import Weights, dense
from ...meter import spend
from ...wiring.nodes import Indices, Linear, Map, Reduce

Input = tuple[int, ...]  # The templates of some patches, in increasing order of patch.


@dataclass(frozen=True)
class Listed:
    """`inverse` is close to the inverse of the minor at these inputs. `count_rows` asks for an upper bound.

    Each of the `changes` is two inputs that differ in one patch, and whose scores differ in the whole box.
    """

    kind = "listed"
    rows: Rows
    row_inputs: tuple[Input, ...]
    column_inputs: tuple[Input, ...]
    inverse: tuple[tuple[Number, ...], ...]
    count_rows: bool
    changes: tuple[tuple[Input, Input], ...]


def rank_in_box(graph: Graph, lower: Weights, upper: Weights, listed: Listed) -> RankInBox:
    row_mask(graph.size, listed.rows)
    require(not graph.is_smooth, "an activation has irrational values")
    weights = _as_symbols(graph, lower, upper)
    patches = _changed_patches(graph, weights, listed.changes)
    _require_nonsingular(graph, weights, listed)
    most = _distinct_lines(graph, weights, listed.rows) if listed.count_rows else None
    return RankInBox(len(listed.inverse), most, listed.rows, len(patches))


# The arithmetic.

Operation = Callable[[Number, Number], Number]


class Symbol:
    """A polynomial in the weights, with bounds on its values in the box.

    The same operation on the same arguments gives the same object, which is kept in `made`. So one object
    stands for values that are equal in the whole box.
    """

    def __init__(self, low: Number, high: Number, made: "Made") -> None:
        spend(150 + ((high.numerator.bit_length() + high.denominator.bit_length()) // 64) ** 2)
        self.low, self.high, self.made = low, high, made

    def __add__(self, other: "Value") -> "Value":
        return self if other == 0 else self._joined(add, other)

    def __mul__(self, other: "Value") -> "Value":
        if other == 0:
            return 0
        return self if other == 1 else self._joined(mul, other)

    __radd__, __rmul__ = __add__, __mul__

    def _joined(self, operation: Operation, other: "Value") -> "Symbol":
        spend(10)
        recipe = operation, frozenset((self, other))
        if recipe not in self.made:
            corners = [operation(a, b) for a in _ends(self) for b in _ends(other)]
            self.made[recipe] = Symbol(min(corners), max(corners), self.made)
        return self.made[recipe]


Value = Symbol | Number
Made = dict[tuple[Operation, frozenset[Value]], Symbol]


def _ends(value: Value) -> tuple[Number, Number]:
    return (value.low, value.high) if isinstance(value, Symbol) else (value, value)


def _in_order(a: Value, b: Value) -> tuple[Value, Value]:
    """The smaller and the larger, which must be so in the whole box."""
    spend(20)
    (a_low, a_high), (b_low, b_high) = _ends(a), _ends(b)
    if a is b or a_high <= b_low:
        return a, b
    require(b_high <= a_low, "the box does not fix a comparison")
    return b, a


_SYMBOLS = Arithmetic(
    EXACT.lift,
    minimum=np.frompyfunc(lambda a, b: _in_order(a, b)[0], 2, 1),
    maximum=np.frompyfunc(lambda a, b: _in_order(a, b)[1], 2, 1),
)


def _lows_and_highs(values: Array) -> Array:
    """The two arrays, as one."""
    return np.array(np.frompyfunc(_ends, 1, 2)(values))


def _as_symbols(graph: Graph, lower: Weights, upper: Weights) -> Weights:
    spend(graph.parameters + graph.templates**2)
    made: Made = {}
    symbols = np.frompyfunc(lambda low, high: Symbol(low, high, made), 2, 1)

    def matrix(slot: int, index: int) -> Array:
        lows, highs = (EXACT.lift(dense(corner.at(slot, index))) for corner in (lower, upper))
        require((lows < highs).all(), "a side of the box has no length")
        return np.asarray(symbols(lows, highs))

    counts = enumerate(slot.matrices for slot in graph.slots)
    return Weights(tuple(tuple(matrix(slot, index) for index in range(count)) for slot, count in counts))


def _as_array(graph: Graph, inputs: Sequence[Input], patches: int) -> Indices:
    """The array [input, patch]."""
    require(all(len(each) == patches for each in inputs), "an input has the wrong number of patches")
    templates = np.array(inputs, np.int64).reshape(len(inputs), patches)
    return require_below(templates, graph.templates, "a template")


def _spend_on_inputs(graph: Graph, count: int) -> None:
    """A symbol pays for itself. This is for the plain numbers between them, and for the arrays."""
    spend(count * (graph.products + graph.wires + sum(graph.site_channels)))


# The patches that the score depends on.


def _changed_patches(graph: Graph, weights: Weights, changes: Sequence[tuple[Input, Input]]) -> set[int]:
    if not changes:
        return set()
    inputs = _as_array(graph, [each for pair in changes for each in pair], graph.size)
    differ = inputs[0::2] != inputs[1::2]
    require((differ.sum(axis=1) == 1).all(), "two inputs do not differ in exactly one patch")
    _spend_on_inputs(graph, len(inputs))
    lows, highs = _lows_and_highs(scores(graph, weights, list(inputs.T), _SYMBOLS))
    are_apart = (highs[0::2] < lows[1::2]) | (highs[1::2] < lows[0::2])
    require(are_apart.all(), "two scores may be equal in the box")
    return set(differ.argmax(axis=1).tolist())


# The lower bound.


def _require_nonsingular(graph: Graph, weights: Weights, listed: Listed) -> None:
    """A minor A is singular nowhere in the box if each row of I - RA has an absolute sum below 1."""
    side = len(listed.inverse)
    sides = {len(each) for each in (listed.row_inputs, listed.column_inputs, *listed.inverse)}
    require(sides == {side}, "the minor and its inverse are not square, or not of one size")
    if side == 0:
        return
    left = _as_array(graph, listed.row_inputs, len(listed.rows))
    right = _as_array(graph, listed.column_inputs, graph.size - len(listed.rows))
    _spend_on_inputs(graph, side**2)
    minor = submatrix(graph, weights, listed.rows, left, right, _SYMBOLS)

    # With the denominators cleared, and the centres and radii doubled, the number 1 has become `one`.
    (lows, highs), unit = integer_form(_lows_and_highs(minor))
    inverse, scale = integer_form(np.array(listed.inverse, object))
    centres, radii, one = highs + lows, highs - lows, 2 * unit * scale
    spend(side**3 * (2 + abs(inverse).max().bit_length() * abs(centres).max().bit_length() // 2**14))
    at_centre = abs(one * np.eye(side, dtype=object) - inverse @ centres).sum(axis=1)
    in_box = at_centre + abs(inverse) @ radii.sum(axis=1)
    require((in_box < one).all(), "the minor may be singular in the box")


# The upper bound.


def _distinct_lines(graph: Graph, weights: Weights, rows: Rows) -> int:
    """Rows of the same symbols are equal in the whole box, so the distinct ones bound the rank."""
    if graph.is_tree:
        table = fold(graph, _Tables(graph, weights, rows))[:1]
    else:
        _spend_on_inputs(graph, input_count(graph.templates, graph.size))
        sides = len(rows), graph.size - len(rows)
        left, right = (all_inputs(graph.templates, patches) for patches in sides)
        table = submatrix(graph, weights, rows, left, right, _SYMBOLS)[None]
    [is_not_zero] = _without_repeats(table) != 0
    return int(min(is_not_zero.any(axis=0).sum(), is_not_zero.any(axis=1).sum()))


def _without_repeats(table: Array) -> Array:
    """An array [channel, row, column], with each row once and each column once."""
    for axis in (1, 2):
        lines = {tuple(line.flat): index for index, line in enumerate(np.moveaxis(table, axis, 0))}
        table = table.take(list(lines.values()), axis)
    return table


class _Tables:
    """Each site of a tree as an array [channel, row, column]. Lines that are equal stay so above it."""

    def __init__(self, graph: Graph, weights: Weights, rows: Rows) -> None:
        features, row_patches = np.eye(graph.templates, dtype=object), set(rows)
        self.evaluation = Evaluation(
            weights,
            _SYMBOLS,
            lambda patch: features[:, :, None] if patch in row_patches else features[:, None],
        )

    def input(self, patch: int) -> Array:
        return self.evaluation.input(patch)

    def linear(self, node: Linear, position: int, taps: list[Array | None]) -> Array:
        [tap] = taps
        assert tap is not None, "a tree has no padding"
        spend(3 * node.channels * tap.size)
        return _without_repeats(self.evaluation.linear(node, position, [tap]))

    def map(self, node: Map, value: Array) -> Array:
        spend(5 * value.size)
        return _without_repeats(self.evaluation.map(node, value))

    def reduce(self, node: Reduce, position: int, members: list[Array]) -> Array:
        def pool(first: Array, second: Array) -> Array:
            """Each row of the first is paired with each row of the second, and so are the columns."""
            height, width = first.shape[1] * second.shape[1], first.shape[2] * second.shape[2]
            spend(20 * (1 + node.channels) * height * width)
            pairs = {"a": first[:, :, None, :, None], "b": second[:, None, :, None, :]}
            pooled = self.evaluation.apply(node.pooling, **pairs)
            return _without_repeats(pooled.reshape(node.channels, height, width))

        # A window of one member is only divided.
        return self.evaluation.reduce(node, position, [reduce(pool, members)])
