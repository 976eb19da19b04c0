"""As much of a matricization as there is time for, in floating point, and its singular values."""

from contextlib import suppress
from dataclasses import replace
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import submatrix
from expressive.checker.counts import input_count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError
from expressive.numerics.cost import entries_in_few_passes, longer_side, mixed_values, work_scale
from expressive.numerics.floats import FLOATS
from expressive.numerics.unbounded import UNBOUNDED, in_range

Floats = NDArray[np.float64]

_WHOLE_WORK, _SAMPLE_WORK = 2**32, 2**28  # Values, over all nodes and entries.
_UNBOUNDED_COST = 8  # Of a value that cannot overflow, beside a float.
_MOST_PRODUCTS = 2**35
_WHOLE_DECOMPOSITIONS = 4  # The whole matrix's singular values may cost so many times a submatrix's.


class FloatMatrix(NamedTuple):
    """Scores in units of 10**`exponent`: the `whole` matricization, or a random submatrix."""

    entries: Floats
    exponent: int
    whole: bool


def float_matrix(
    graph: Graph, rows: Rows, weights: Weights, max_side: int, sample_side: int, seed: int
) -> FloatMatrix:
    """In plain floats if they hold the scores, and else in slower numbers whose exponents have no limit."""
    longer, whole = longer_side(graph, rows), takes_whole(graph, rows, max_side, sample_side)

    def inputs(work: int) -> tuple[Indices, Indices]:
        side = longer if whole else min(sample_side, _side_within(graph, work, max_side))
        return random_lines(graph.templates, graph.size, rows, side, np.random.default_rng(seed))

    with suppress(FloatingPointError, OverflowError):
        return FloatMatrix(_plain_entries(graph, weights, rows, *inputs(_SAMPLE_WORK)), 0, whole)
    left, right = inputs(_SAMPLE_WORK // _UNBOUNDED_COST)
    scaled, exponent = in_range(submatrix(graph, weights, rows, left, right, UNBOUNDED))
    return FloatMatrix(scaled, exponent, whole)


def takes_whole(graph: Graph, rows: Rows, max_side: int, sample_side: int) -> bool:
    """Whether there is time for every entry, and for the singular values.

    Those cost the entries times the shorter side, like an elimination, but take some twenty times as long.
    """
    longer, entries = longer_side(graph, rows), input_count(graph.templates, graph.size)
    if longer > max_side or entries > _side_within(graph, _WHOLE_WORK, max_side) ** 2:
        return False
    return entries * (entries // longer) <= _WHOLE_DECOMPOSITIONS * sample_side**3


def _side_within(graph: Graph, work: int, max_side: int) -> int:
    """Every node is evaluated at every entry, so a large network gets a smaller submatrix."""
    entries = min(work // mixed_values(graph), entries_in_few_passes(graph))
    side = min(max(isqrt(entries), 8), affordable_side(graph, "Ask for the exact rank."))
    return int(side * work_scale(max_side) ** 0.5)


def affordable_side(graph: Graph, advice: str) -> int:
    """The side of a submatrix whose multiplications take about a minute."""
    if (side := isqrt(_MOST_PRODUCTS // graph.products)) < 4:
        raise ExpressiveError(
            f"one score takes {graph.products:,} multiplications, so even a small submatrix takes long. "
            + advice
        )
    return side


def random_lines(
    templates: int, patches: int, rows: Rows, most: int, generator: np.random.Generator
) -> tuple[Indices, Indices]:
    """The inputs [line, patch] of a submatrix's rows and columns: all, or `most` distinct ones at random."""

    def side(count: int) -> Indices:
        total = input_count(templates, count)
        if total >= 2**62:
            return np.unique(generator.integers(0, templates, (most, count)), axis=0)
        chosen = np.arange(total) if total <= most else np.sort(generator.choice(total, most, replace=False))
        place_values = templates ** np.arange(count)[::-1]
        return np.asarray(chosen[:, None] // place_values % templates)

    return side(len(rows)), side(patches - len(rows))


def float_entries(graph: Graph, weights: Weights, rows: Rows, left: Indices, right: Indices) -> Floats:
    """A submatrix in plain floats."""
    try:
        return _plain_entries(graph, weights, rows, left, right)
    except (FloatingPointError, OverflowError):
        raise ExpressiveError(
            "the scores leave the range of floating point. Ask for the exact rank."
        ) from None


def _plain_entries(graph: Graph, weights: Weights, rows: Rows, left: Indices, right: Indices) -> Floats:
    """Raises FloatingPointError or OverflowError if a number on the way is too large or too small."""
    with np.errstate(all="raise"):
        matrix = submatrix(graph, weights, rows, left, right, replace(FLOATS, lift=_without_underflow))
    # The threads of a matrix product do not report an overflow, and the values need room above the entries.
    if not np.abs(matrix).max() < 1e290:
        raise OverflowError
    return matrix


def _without_underflow(numbers: Array) -> Floats:
    floats = numbers.astype(np.float64)
    if numbers.dtype == object and ((floats == 0) != (numbers == 0)).any():
        raise FloatingPointError
    return floats


def singular_values(matrix: Array) -> tuple[float, ...]:
    return tuple(np.linalg.svd(matrix, compute_uv=False).tolist())


def values_above_rounding(scores: Array, centered: bool = False) -> tuple[float, ...]:
    """The singular values, with 0 for those that the rounding of the scores alone could give."""
    matrix = scores.astype(np.float64)
    if not np.isfinite(matrix).all():
        raise ExpressiveError("some scores are infinite or not a number. Check the templates' scale.")
    epsilon = np.finfo(scores.dtype if scores.dtype.kind == "f" else np.float64).eps
    noise = 2 * epsilon * np.abs(matrix).max() * np.sqrt(max(matrix.shape))
    values = singular_values(matrix - matrix.mean() if centered else matrix)
    return tuple(value if value > noise else 0.0 for value in values)
