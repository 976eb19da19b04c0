"""Families in which some weights give an exponential rank.

A patch shows template 0 or 1, which is its *bit*. A *test* is a number that depends on a row bit x and a
column bit y. An affine function, the *gauge*, makes a non-singular 2 x 2 matrix of it. If the gauge of the
score is the product of those of K tests, that is a Kronecker power, of rank 2^K:

    x1  y1   x2  y2   x3  y3   x4  y4
     test     test     test     test        the base case: weights that are run on the four pairs of bits
        product           product           the step: weights that are run on every value that can occur
                 product
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from operator import mul
from typing import Literal, NamedTuple

from ...errors import require
from ...exact import Number
from ...graph.family import Stack, Stage
from ...meter import spend

Channels = tuple[Number, ...]
Row = tuple[Number, ...]  # The weights of one channel, and then its bias.
Matrix = tuple[Row, ...]
Bit = Literal[0, 1]

_PATCHES: tuple[Channels, Channels] = (1, 0), (0, 1)  # The channels of a patch, for each bit.
PAIRS = (0, 0), (0, 1), (1, 0), (1, 1)
_MOST_BITS = 4096  # In any value.


class Gauge(NamedTuple):
    slope: Number
    offset: Number

    def __call__(self, value: Number) -> Number:
        return self.slope * value + self.offset


@dataclass(frozen=True)
class OneChannel:
    """The one channel of a layer above the tests. Its pooling multiplies the values of the `gauge`."""

    row: Row
    gauge: Gauge


@dataclass(frozen=True)
class InWindows:
    """The `carriers` take a bit up to a layer whose windows are the tests. Each layer above it has a step.

    The `first` position of a window reads the row bit. Of the `others`, one reads the column bit y, and the
    rest `fillers[y]`. A window of one position reads `lone`. The values that the steps meet are a closed
    set, or else they are `unbounded`.
    """

    kind = "in_windows"
    carriers: tuple[Matrix, ...]
    first: Matrix
    others: Matrix
    fillers: tuple[Bit, Bit]
    lone: Bit
    steps: tuple[OneChannel, ...]
    unbounded: bool = False


class Cell(NamedTuple):
    """The two matrices of one layer of a recurrence."""

    on_state: Matrix
    on_patch: Matrix


@dataclass(frozen=True)
class InSequence:
    """The state of a recurrence is one number, at first the `start`.

    Two `layers` read the row bit and the column bit, and `read` combines their channels into the next state.
    """

    kind = "in_sequence"
    start: Number
    layers: tuple[Cell, Cell]
    read: tuple[Number, Number]
    gauge: Gauge


Tests = InWindows | InSequence


def require_growth(family: Stack, tests: Tests) -> None:
    require(family.templates > 1, "one template gives a constant score")
    require(not any(each.smooth for each in family.activations), "an activation has irrational values")
    if isinstance(tests, InWindows):
        _require_windows(family, tests)
    else:
        _require_sequence(family, tests)


# Tests in windows.


def _require_windows(family: Stack, tests: InWindows) -> None:
    require(family.has_tree and not family.is_recurrent, "the layers contain no tree, or do not slide")
    layer, steps = len(tests.carriers), tests.steps
    require(layer in family.local, "the windows of the tests do not grow in number")
    above = family.stages[layer + 1 :]
    require(len(steps) == len(above), "the steps do not match the layers above the tests")
    require(family.cell is None or steps[-1].gauge == steps[-2].gauge, "the last step cannot be repeated")

    *tested, lone = (_unit(above[0], steps[0], window) for window in _windows(family, tests))
    require_nonsingular(steps[0].gauge(value) for value in tested)
    require(steps[0].gauge(lone) != 0, "a window of one position hides the tests")

    values = {*tested, lone}
    if tests.unbounded:
        require(min(values) >= 0, "a test is negative")
        _require_affine_steps(family, steps)
        values = {0, 1}
    for index, (stage, step) in enumerate(zip(above, steps)):
        if index > 0:
            images = {value: _unit(stage, step, (value,)) for value in values}
            below = steps[index - 1].gauge
            require(all(step.gauge(new) == below(old) for old, new in images.items()), "a step fails")
            values = set(images.values())
        if stage.branches:
            pooled = {_multiplied(stage, step.gauge, a, b) for a, b in product(values, repeat=2)}
            require(tests.unbounded or pooled <= values, "a pooling makes a new value")


def _windows(family: Stack, tests: InWindows) -> list[Channels]:
    """The channels of a window for each pair of bits, and then those of a window of one position."""
    carried = list(_PATCHES)
    for stage, matrix in zip(family.stages, tests.carriers):
        carried = [_activated(stage, matrix, channels) for channels in carried]
        if stage.branches:
            # The other positions of the window get zero weights.
            silent = (stage.activation(0),) * len(matrix)
            passes = all(_pooled(stage, channels, silent) == channels for channels in carried)
            require(passes and not family.is_shared, "a window does not pass on its first position")

    stage = family.stages[len(tests.carriers)]
    require(tests.first == tests.others or not family.is_shared, "shared weights differ within a window")
    first = [_activated(stage, tests.first, channels) for channels in carried]
    others = [_activated(stage, tests.others, channels) for channels in carried]
    windows = [_pooled(stage, first[x], others[y]) for x, y in PAIRS]
    for (_, y), window in zip(PAIRS, windows):
        longer = _pooled(stage, window, others[tests.fillers[y]])
        require(longer == window, "a longer window gives another test")
    return [*windows, first[tests.lone]]


def _require_affine_steps(family: Stack, steps: Sequence[OneChannel]) -> None:
    """No value turns negative, and each step is affine in each of them. So two values stand for all."""
    require(family.activations_are("fixes_positives"), "an activation changes positive numbers")
    require(family.poolings_are("multilinear"), "a pooling is not multilinear")
    require(
        all(step.gauge.slope > 0 and step.gauge.offset == 1 for step in steps), "a pooling may be negative"
    )
    require(all(weight >= 0 for step in steps[1:] for weight in step.row), "a weight is negative")


def _unit(stage: Stage, step: OneChannel, channels: Channels) -> Number:
    [value] = _activated(stage, (step.row,), channels)
    return value


def _multiplied(stage: Stage, gauge: Gauge, a: Number, b: Number) -> Number:
    """Two values pooled, once that is seen to multiply their gauges."""
    [pooled] = _pooled(stage, (a,), (b,))
    require(gauge(pooled) == gauge(a) * gauge(b), "a pooling does not multiply the tests")
    return pooled


# Tests in sequence.


def _require_sequence(family: Stack, tests: InSequence) -> None:
    """Each two copies of the cell multiply the gauge of the state by a test. Other layers pass it on."""
    require(family.is_recurrent and not family.is_shared, "the network is no unshared recurrence")
    assert family.cell is not None, "a recurrence has a cell"
    cell, start, gauge = family.stages[family.cell], tests.start, tests.gauge

    def after(state: Number, bits: tuple[int, int]) -> Number:
        channels: Channels = (state,)
        for (on_state, on_patch), bit in zip(tests.layers, bits):
            members = _activated(cell, on_state, channels), _activated(cell, on_patch, _PATCHES[bit])
            channels = _pooled(cell, *members)
        return _weighted(tests.read, channels)

    tested = [after(start, bits) for bits in PAIRS]
    require_nonsingular(gauge(value) for value in tested)
    require(gauge(start) == 1, "the start is not neutral")
    states = {start, *tested}
    for state in states:
        for bits, test in zip(PAIRS, tested):
            new = after(state, bits)
            require(new in states and gauge(new) == gauge(state) * gauge(test), "a step does not multiply")
    for stage, state in product(set(family.stages), states):
        passes = stage.activation(state) == state and _pooled(stage, (state,), (start,)) == (state,)
        require(passes, "a layer changes the state")


# One position, in exact numbers.


def _activated(stage: Stage, matrix: Matrix, channels: Channels) -> Channels:
    require(1 <= len(matrix) <= min(stage.width, 2), "a matrix has no rows, or too many")
    require(all(len(row) == len(channels) + 1 for row in matrix), "a row does not fit its input")
    require(stage.bias or not any(row[-1] for row in matrix), "a layer has no bias")
    spend(100)
    values = tuple(stage.activation(_weighted(row, (*channels, 1))) for row in matrix)
    bits = max(value.numerator.bit_length() + value.denominator.bit_length() for value in values)
    require(bits <= _MOST_BITS, "a value is too long")
    return values


def _weighted(weights: Row, channels: Channels) -> Number:
    total: Number = sum(map(mul, weights, channels))
    return total


def _pooled(stage: Stage, first: Channels, second: Channels) -> Channels:
    require(not stage.pooling.averaged, "an average depends on the size of its window")
    require(len(first) == len(second), "the positions of a window have different channels")
    spend(100)
    return tuple(map(stage.pooling, first, second))


def require_nonsingular(tested: Iterable[Number]) -> None:
    """The 2 x 2 matrix that has an entry for each of the `PAIRS`."""
    a, b, c, d = tested
    require(a * d != b * c, "the test is singular")


# Constructions whose weights are not evidence: they grow with N, or are always the same.


def grows_without_tests(family: Stack) -> bool:
    carries_bits = family.templates > 1 and family.activations_are("fixes_positives")
    return carries_bits and (_head_compares(family) or _root_compares(family) or _kernel_tests(family))


def _head_compares(family: Stack) -> bool:
    """Local layers keep bits alive, and a fully connected ReLU layer compares the numbers that they spell."""
    if not (family.has_dense_head and family.is_square):
        return False
    below, above = family.stages[: family.head], family.stages[family.head :]
    return (
        all(stage.pooling.has_any("maximum", "additive") for stage in below)
        and above[0].activation.has("kills_negatives")
        and all(stage.passes for stage in above)
    )


def _root_compares(family: Stack) -> bool:
    """Two channels of sums spell the numbers, and the ReLU of the last copy of the cell compares them."""
    if family.cell is None or family.is_shared:
        return False
    cell, only_adds = family.stages[family.cell], family.pooling_class == "additive"
    return family.has_tree and only_adds and cell.width > 1 and cell.activation.has("kills_negatives")


def _kernel_tests(family: Stack) -> bool:
    """The first kernel adds two neighbours, and products or maxima gather those sums."""
    return family.has_tree and family.stages[0].is_wide and family.pooling_class in ("product", "maximum")
