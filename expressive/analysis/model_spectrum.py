"""How strongly does a function tie two parts of its input together? Floating point, which proves nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from expressive.analysis.result import Result
from expressive.analysis.spectrum import side_inputs
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.inputs.partition import partition_name
from expressive.inputs.templates import Templates
from expressive.running.progress import Progress

DEFAULT_SIDE, DEFAULT_SAMPLES, DEFAULT_BATCH = 32, 3, 32
_SHARE = 0.99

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


def singular_values(scores: Array, centered: bool = False) -> tuple[float, ...]:
    """Those that the rounding of the scores alone could give are set to 0."""
    matrix = scores.astype(np.float64)
    if not np.isfinite(matrix).all():
        raise ExpressiveError("some scores are infinite or not a number. Check the templates' scale.")
    values = np.linalg.svd(matrix - matrix.mean() if centered else matrix, compute_uv=False)
    epsilon = np.finfo(scores.dtype if scores.dtype.kind == "f" else np.float64).eps
    noise = 2 * epsilon * np.abs(matrix).max() * np.sqrt(max(matrix.shape))
    return tuple(np.where(values > noise, values, 0.0).tolist())


def _shares(values: Sequence[float]) -> NDArray[np.float64]:
    squares = np.square([value / values[0] for value in values if value > 0])
    return np.asarray(squares / squares.sum())


def effective_rank(values: Sequence[float]) -> int:
    """How many of these singular values hold 99% of their sum of squares."""
    return int(np.searchsorted(np.cumsum(_shares(values)), _SHARE)) + 1 if values[0] else 0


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
    plans = [_sample_lines(grid, rows, side, samples, seed) for rows in partitions]
    total, done = sum(len(left) * len(right) for plan in plans for left, right in plan), 0

    def submatrix(rows: Rows, left: NDArray[np.int64], right: NDArray[np.int64]) -> Array:
        nonlocal done
        entries, parts = len(left) * len(right), []
        for start in range(0, entries, batch):
            down, across = np.divmod(np.arange(start, min(start + batch, entries)), len(right))
            parts.append(np.array(scores(templates.inputs(rows, left[down], right[across]))))
            done += len(down)
            progress(done, total)
        return np.concatenate(parts).reshape(len(left), len(right))

    return tuple(
        _measured(grid, rows, [submatrix(rows, *lines) for lines in plan])
        for rows, plan in zip(partitions, plans)
    )


def _sample_lines(
    grid: Network, rows: Rows, side: int, samples: int, seed: int
) -> list[list[NDArray[np.int64]]]:
    """The row inputs and the column inputs of each sample."""
    generator, counts = np.random.default_rng(seed), (len(rows), grid.size - len(rows))
    whole = grid.templates ** min(max(counts), 64) <= side
    return [
        [side_inputs(grid.templates, count, side, generator) for count in counts]
        for _ in range(1 if whole else samples)
    ]


def _measured(grid: Network, rows: Rows, matrices: list[Array]) -> PartitionSpectrum:
    values = tuple(singular_values(matrix) for matrix in matrices)
    centered = tuple(singular_values(matrix, centered=True) for matrix in matrices)
    return PartitionSpectrum(
        name=partition_name(grid, rows),
        rows=rows,
        shape=matrices[0].shape,
        whole=matrices[0].size == grid.templates ** min(grid.size, 64),
        effective_rank=Spread.of([effective_rank(each) for each in centered]),
        entropy=Spread.of([entropy(each) for each in values]),
        centered_entropy=Spread.of([entropy(each) for each in centered]),
        values=values,
        centered_values=centered,
    )
