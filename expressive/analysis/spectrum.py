"""How close is a matricization to one of low rank? Everything here is floating point, and proves nothing."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from expressive.analysis.result import Result
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import submatrix
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.numerics.arithmetic import FLOATS
from expressive.numerics.cost import mixed_values, work_scale
from expressive.numerics.unbounded import UNBOUNDED, in_range
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.strategies import structural_upper

Inputs = NDArray[np.int64]  # [input, patch]

_VALUES_IN_A_PASS = 2**23
_WHOLE_WORK, _SAMPLE_WORK = 2**32, 2**28  # Values, over all nodes and entries.
_UNBOUNDED_COST = 8  # Of a value that cannot overflow, beside a float.
_MOST_VISITS = 2**19  # Nodes, over all passes.
_MOST_PRODUCTS = 2**35


@dataclass(frozen=True)
class ShallowError:
    """No weights of `rival`, whose rank is at most `rank`, get closer than this in the Frobenius norm."""

    rival: Network
    channels: int
    rank: Count
    error: float
    relative: float | None  # None for a submatrix, which does not give the whole norm.


@dataclass(frozen=True)
class Spectrum(Result):
    """The singular `values` of the matricization, or of a random submatrix when it is not `whole`.

    They, and each error, are in units of 10**`exponent`. That is 1 unless floats cannot hold the scores.
    """

    network: Network
    rows: Rows
    of: str
    arithmetic: str
    shape: tuple[int, int]
    whole: bool
    values: tuple[float, ...]
    exponent: int
    tolerance: float
    rank: Count
    shallow: tuple[ShallowError, ...]


def singular_values(matrix: Array) -> tuple[float, ...]:
    return tuple(np.linalg.svd(matrix, compute_uv=False).tolist())


def spectrum(
    graph: Graph,
    rows: Rows,
    weights: Weights,
    rivals: tuple[Graph, ...] = (),
    tolerance: float | None = None,
    effort: Effort = DEFAULT_EFFORT,
    of: str = "these weights",
) -> Spectrum:
    """`tolerance` is relative to the largest value. Its default is NumPy's: the longer side times epsilon."""
    matrix, exponent, whole = _matrix(graph, rows, weights, effort)
    values = singular_values(matrix)
    tolerance = max(matrix.shape) * float(np.finfo(float).eps) if tolerance is None else tolerance
    return Spectrum(
        network=network_of(graph),
        rows=rows,
        of=of,
        arithmetic="floating point",
        shape=(matrix.shape[0], matrix.shape[1]),
        whole=whole,
        values=values,
        exponent=exponent,
        tolerance=tolerance,
        rank=sum(value > tolerance * values[0] for value in values),
        shallow=tuple(_error(rival, rows, values, whole) for rival in rivals),
    )


def _error(rival: Graph, rows: Rows, values: tuple[float, ...], whole: bool) -> ShallowError:
    """Eckart and Young: the values past the rival's rank remain. A submatrix's error is part of the whole."""
    rank = structural_upper(rival, rows).value
    error, norm = (
        float(np.hypot.reduce(values[min(first, len(values)) :], initial=0.0)) for first in (rank, 0)
    )
    return ShallowError(
        network_of(rival), rival.net.channels[0], rank, error, error / (norm or 1) if whole else None
    )


def _matrix(
    graph: Graph, rows: Rows, weights: Weights, effort: Effort
) -> tuple[NDArray[np.float64], int, bool]:
    """The matrix, the power of ten that it was divided by, and whether it is the whole matricization."""
    left, right, whole = _inputs(graph, rows, effort, _SAMPLE_WORK)
    with suppress(FloatingPointError, OverflowError):
        return _plain_entries(graph, weights, rows, left, right), 0, whole
    left, right, whole = _inputs(graph, rows, effort, _SAMPLE_WORK // _UNBOUNDED_COST)
    return *in_range(submatrix(graph, weights, rows, left, right, UNBOUNDED)), whole


def _inputs(graph: Graph, rows: Rows, effort: Effort, sample_work: int) -> tuple[Inputs, Inputs, bool]:
    """The inputs of the rows and of the columns, and whether they are all."""

    def side_within(work: int) -> int:
        # Every node is evaluated at every entry, so a large network gets a smaller submatrix.
        passes = _MOST_VISITS / sum(node.size for node in graph.linears)
        largest_layer = max(max(node.size * node.channels, *node.inputs) for node in graph.linears)
        entries = min(work / mixed_values(graph), passes * _VALUES_IN_A_PASS / largest_layer)
        side = min(max(isqrt(int(entries)), 16), affordable_side(graph, "Ask for the exact rank."))
        return int(side * work_scale(effort.max_side) ** 0.5)

    generator, templates = np.random.default_rng(effort.seed), graph.net.templates
    counts = len(rows), graph.size - len(rows)
    sides = [templates ** min(count, 64) for count in counts]
    whole = max(sides) <= effort.max_side and sides[0] * sides[1] <= side_within(_WHOLE_WORK) ** 2
    side = max(sides) if whole else min(effort.sample_side, side_within(sample_work))
    left, right = (side_inputs(templates, count, side, generator) for count in counts)
    return left, right, whole


def affordable_side(graph: Graph, advice: str) -> int:
    """The side of a submatrix whose multiplications take about a minute."""
    if (side := isqrt(_MOST_PRODUCTS // graph.products)) < 4:
        raise ExpressiveError(
            f"one score takes {graph.products:,} multiplications, so even a small submatrix takes long. "
            + advice
        )
    return side


def float_entries(
    graph: Graph, weights: Weights, rows: Rows, left: Inputs, right: Inputs
) -> NDArray[np.float64]:
    """A submatrix in plain floats."""
    try:
        return _plain_entries(graph, weights, rows, left, right)
    except (FloatingPointError, OverflowError):
        raise ExpressiveError(
            "the scores leave the range of floating point. Ask for the exact rank."
        ) from None


def _plain_entries(
    graph: Graph, weights: Weights, rows: Rows, left: Inputs, right: Inputs
) -> NDArray[np.float64]:
    """Raises FloatingPointError or OverflowError if a number on the way is too large or too small."""
    with np.errstate(all="raise"):
        matrix = submatrix(graph, weights, rows, left, right, _PLAIN)
    # The threads of a matrix product do not report an overflow, and the values need room above the entries.
    if not np.abs(matrix).max() < 1e290:
        raise OverflowError
    return matrix


def _plain_lift(numbers: Array) -> NDArray[np.float64]:
    floats = numbers.astype(np.float64)
    if numbers.dtype == object and ((floats == 0) != (numbers == 0)).any():
        raise FloatingPointError
    return floats


_PLAIN = replace(FLOATS, lift=_plain_lift)


def side_inputs(templates: int, patches: int, most: int, generator: np.random.Generator) -> NDArray[np.int64]:
    """All assignments of templates to so many patches, or `most` distinct ones at random."""
    total = templates ** min(patches, 64)
    if total >= 2**62:
        return np.unique(generator.integers(0, templates, (most, patches)), axis=0)
    chosen = np.arange(total) if total <= most else np.sort(generator.choice(total, most, replace=False))
    return np.asarray(chosen[:, None] // templates ** np.arange(patches)[::-1] % templates)
