"""How close is a matricization to one of low rank? Everything here is floating point, and proves nothing."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from expressive.analysis.result import Result
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.counts import input_count
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import Indices
from expressive.inputs.network import Network, network_of
from expressive.inputs.partition import partition_name
from expressive.inputs.templates import Templates
from expressive.numerics.float_matrix import (
    Floats,
    float_matrix,
    random_lines,
    singular_values,
    takes_whole,
    values_above_rounding,
)
from expressive.running.progress import Progress
from expressive.search.bounds import DEFAULT_EFFORT, MAX_SIDE, Effort
from expressive.search.rank.strategies import structural_upper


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
    For a submatrix, `advice` says how to read its values, and what a larger side would buy.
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
    advice: str | None = None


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
    matrix, exponent, whole = float_matrix(
        graph, rows, weights, effort.max_side, effort.sample_side, effort.seed
    )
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
        advice=None if whole else _advice(graph, rows, effort),
    )


def _advice(graph: Graph, rows: Rows, effort: Effort) -> str:
    """Dropping rows and columns can only lower each singular value."""

    def suffices(side: int) -> bool:
        return takes_whole(graph, rows, side, Effort(side).sample_side)

    caution = "Each singular value of the whole matrix is at least the one shown here, and so is each error."
    if suffices(MAX_SIDE):
        side = bisect_left(range(MAX_SIDE), True, lo=effort.max_side, key=suffices)
        return f"{caution} --max-side {side} takes the whole matrix, in more time."
    way_out = " A larger --max-side may take a larger submatrix." if effort.max_side < MAX_SIDE else ""
    return f"{caution} The whole matrix is too large to build.{way_out}"


def _error(rival: Graph, rows: Rows, values: tuple[float, ...], whole: bool) -> ShallowError:
    """Eckart and Young: the values past the rival's rank remain. A submatrix's error is part of the whole."""
    rank = structural_upper(rival, rows).value
    error = _norm(values[rank:])
    relative = error / (_norm(values) or 1) if whole else None
    return ShallowError(network_of(rival), rival.net.channels[0], rank, error, relative)


def _norm(values: tuple[float, ...]) -> float:
    return float(np.hypot.reduce(values, initial=0.0))


# For any model, on the user's own templates.

DEFAULT_SIDE, DEFAULT_SAMPLES, DEFAULT_BATCH = 32, 3, 32
_EFFECTIVE_SHARE = 0.99

# From inputs [input, channel, *patches] to a score for each.
Scores = Callable[[Array], Array]


@dataclass(frozen=True)
class Spread:
    """A measure's value in each sample, with their mean and their range."""

    mean: float
    low: float
    high: float
    samples: tuple[float, ...]

    @staticmethod
    def of(samples: Sequence[float]) -> "Spread":
        return Spread(float(np.mean(samples)), min(samples), max(samples), tuple(samples))


@dataclass(frozen=True)
class PartitionSpectrum:
    """`values` has the singular values of each sampled submatrix. A `whole` matrix is the only sample.

    The `centered` ones are those of the scores less their mean. The entropies are in bits.
    """

    name: str | None
    rows: Rows
    shape: tuple[int, int]
    whole: bool
    effective_rank: Spread
    entropy: Spread
    centered_entropy: Spread
    values: tuple[tuple[float, ...], ...]
    centered_values: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class ModelSpectrum(Result):
    """The spectra of a model's scores, where each cell of the `grid` holds a `block` from the templates."""

    runtime: str
    arithmetic: str
    layout: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    templates: int
    partitions: tuple[PartitionSpectrum, ...]


def _shares(values: Sequence[float]) -> Floats:
    """The share of each non-zero value in the sum of squares."""
    squares = np.square([value / values[0] for value in values if value > 0])
    return np.asarray(squares / squares.sum())


def effective_rank(values: Sequence[float]) -> int:
    """How many of these singular values hold 99% of their sum of squares."""
    return int(np.searchsorted(np.cumsum(_shares(values)), _EFFECTIVE_SHARE)) + 1 if values[0] else 0


def entropy(values: Sequence[float]) -> float:
    """The entanglement entropy, in bits: that of the squared singular values, scaled to sum to 1."""
    shares = _shares(values)
    return float(abs(shares @ np.log2(shares)))


def sampled_spectra(
    scores: Scores,
    templates: Templates,
    partitions: Sequence[Rows],
    side: int,
    samples: int,
    batch: int,
    seed: int,
    progress: Progress,
) -> tuple[PartitionSpectrum, ...]:
    """For each partition, the spectra of random submatrices with at most `side` rows and columns."""
    grid = templates.grid
    lines = [_lines_of_samples(grid, rows, side, samples, seed) for rows in partitions]
    total = sum(len(left) * len(right) for left, right in chain.from_iterable(lines))
    done = 0

    def submatrix(rows: Rows, left: Indices, right: Indices) -> Array:
        nonlocal done
        entries, parts = len(left) * len(right), []
        for start in range(0, entries, batch):
            down, across = np.divmod(np.arange(start, min(start + batch, entries)), len(right))
            parts.append(np.array(scores(templates.inputs(rows, left[down], right[across]))))
            done += len(down)
            progress(done, total)
        return np.concatenate(parts).reshape(len(left), len(right))

    return tuple(
        _measured(grid, rows, [submatrix(rows, left, right) for left, right in sampled])
        for rows, sampled in zip(partitions, lines)
    )


def _lines_of_samples(
    grid: Network, rows: Rows, side: int, samples: int, seed: int
) -> list[tuple[Indices, Indices]]:
    """The row inputs and the column inputs of each sample."""
    generator = np.random.default_rng(seed)
    is_whole = input_count(grid.templates, max(len(rows), grid.size - len(rows))) <= side
    count = 1 if is_whole else samples
    return [random_lines(grid.templates, grid.size, rows, side, generator) for _ in range(count)]


def _measured(grid: Network, rows: Rows, matrices: list[Array]) -> PartitionSpectrum:
    values = tuple(values_above_rounding(matrix) for matrix in matrices)
    centered = tuple(values_above_rounding(matrix, centered=True) for matrix in matrices)
    return PartitionSpectrum(
        name=partition_name(grid, rows),
        rows=rows,
        shape=matrices[0].shape,
        whole=matrices[0].size == input_count(grid.templates, grid.size),
        effective_rank=Spread.of([effective_rank(each) for each in centered]),
        entropy=Spread.of([entropy(each) for each in values]),
        centered_entropy=Spread.of([entropy(each) for each in centered]),
        values=values,
        centered_values=centered,
    )
