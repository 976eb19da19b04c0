"""The intervals of a regular box, read without listing every weight.

In a compact matrix, the rows that no cell names are alike, so one stands for them all. So does one column:

    fill 5, with (0, all) = 2       2 2 2 2        2 2     rows 0 and 1-2
    and (all, 0) = 1                1 5 5 5   ──▶  1 5     columns 0 and 1-3

Matrices whose cells lie in the same places are read together, as one array.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arithmetic.matrices import Objects, integer_form
from ...errors import Rejected, require
from ...exact import Number
from ...graph.graph import Graph
from ...graph.weights import Matrix, Sparse, Weights, dense
from ...meter import spend
from ...wiring.nodes import Indices

Places = tuple[tuple[int | None, int | None], ...]  # The row and the column of each cell.


class Lines(NamedTuple):
    """The rows or the columns that are kept, in order, and how many each stands for."""

    kept: Indices
    counts: Objects


class Intervals(NamedTuple):
    lows: Objects
    highs: Objects


@dataclass(frozen=True, eq=False)
class Sides:
    """Intervals for some matrices, as arrays [matrix, row, column] of integers, in units of 1/`unit`.

    The linear map at `sites[k]` has the matrix `matrices[k]`. Row 0 and a bias stand only for themselves.
    So do the columns of template 0, if the matrices read patches.
    """

    lows: Objects
    highs: Objects
    unit: int
    rows: Lines
    columns: Lines
    has_bias: bool
    reads_patches: bool
    sites: Indices
    matrices: Indices

    @property
    def is_weight(self) -> NDArray[np.bool_]:
        """For each column, whether it is no bias."""
        return np.arange(len(self.columns.kept)) < len(self.columns.kept) - self.has_bias

    def hull(self, columns: NDArray[np.bool_], rows: slice = slice(None)) -> Intervals:
        """For each matrix, an interval that holds these entries."""
        lows, highs = self.lows[:, rows, columns], self.highs[:, rows, columns]
        return Intervals(lows.min(axis=(1, 2)), highs.max(axis=(1, 2)))

    @property
    def biases(self) -> Intervals:
        zeros = np.zeros(len(self.lows), object)
        return self.hull(~self.is_weight) if self.has_bias else Intervals(zeros, zeros)

    @property
    def row_sums(self) -> Intervals:
        """The same for the sum of the weights in any row."""
        counts = self.columns.counts * self.is_weight
        return Intervals((self.lows @ counts).min(axis=1), (self.highs @ counts).max(axis=1))

    def of_columns(self, columns: Indices) -> Intervals:
        """The same for each of these columns of the whole matrix, as [matrix, *columns]."""
        spend(len(self.lows) * columns.size)
        kept, counts = self.columns
        # A column that is not kept is like the one that stands for several.
        places = np.where(np.isin(columns, kept), np.searchsorted(kept, columns), counts.argmax())
        return Intervals(self.lows.min(axis=1)[:, places], self.highs.max(axis=1)[:, places])


class _Layout(NamedTuple):
    shape: tuple[int, int]
    has_bias: bool
    reads_patches: bool
    lower: Places
    upper: Places


class _Pair(NamedTuple):
    """A matrix of each corner, and the sites that have them."""

    lower: Sparse
    upper: Sparse
    sites: list[int]


def read_sides(graph: Graph, lower: Weights, upper: Weights) -> list[Sides]:
    """The intervals of all the matrices of a chain. They have one unit."""
    groups = _by_layout(graph, lower, upper)
    numbers: list[Number] = []
    for pairs in groups.values():
        for pair in pairs:
            numbers += _numbers(pair.lower)
            numbers += _numbers(pair.upper)
    integers, unit = integer_form(np.fromiter(numbers, object, len(numbers)))
    sizes = [len(pairs) * (2 + len(layout.lower) + len(layout.upper)) for layout, pairs in groups.items()]
    parts = np.split(integers, np.cumsum(sizes)[:-1])
    return [_sides(graph, *group, part, unit) for group, part in zip(groups.items(), parts)]


def _numbers(matrix: Sparse) -> list[Number]:
    return [matrix.fill, *[value for _, _, value in matrix.cells]]


def _by_layout(graph: Graph, lower: Weights, upper: Weights) -> dict[_Layout, list[_Pair]]:
    groups: dict[_Layout, list[_Pair]] = defaultdict(list)
    pairs: dict[tuple[int, int, bool, bool], _Pair] = {}  # A repeated matrix is read once.
    for slot, node in enumerate(graph.linears):
        spend(10 * node.size)
        for site, index, tap in zip(count(node.first), node.matrices.tolist(), node.taps[:, 0].tolist()):
            low, high = lower.at(slot, index), upper.at(slot, index)
            reads_patches = slot == 0 or 0 <= tap < graph.size
            key = id(low), id(high), node.bias, reads_patches
            if key not in pairs:
                pairs[key] = pair = _Pair(_compact(low), _compact(high), [])
                layout = _Layout(
                    low.shape, node.bias, reads_patches, _places(pair.lower), _places(pair.upper)
                )
                groups[layout].append(pair)
            pairs[key].sites.append(site)
    return groups


def _compact(matrix: Matrix) -> Sparse:
    if not isinstance(matrix, Sparse):
        raise Rejected("a matrix of a regular box is not compact")
    return matrix


def _places(matrix: Sparse) -> Places:
    return tuple([(row, column) for row, column, _ in matrix.cells])


def _sides(graph: Graph, layout: _Layout, pairs: list[_Pair], integers: Objects, unit: int) -> Sides:
    (height, width), cells = layout.shape, layout.lower + layout.upper
    alone = [0, width - 1] if layout.has_bias else [0]
    if layout.reads_patches:
        spend(width // graph.templates)
        alone += range(0, width, graph.templates)
    rows = _lines(height, [0, *(row for row, _ in cells)])
    columns = _lines(width, [*alone, *(column for _, column in cells)])
    spend(500 + len(pairs) * len(rows.kept) * len(columns.kept) * (10 + unit.bit_length() // 64))
    of_lower, of_upper = np.split(integers.reshape(len(pairs), -1), [1 + len(layout.lower)], axis=1)
    lows = of_lower[:, _which_number(layout.lower, rows, columns)]
    highs = of_upper[:, _which_number(layout.upper, rows, columns)]
    require((lows < highs).all(), "a side of the box has no length")
    sites = np.array([site for pair in pairs for site in pair.sites])
    matrices = np.repeat(np.arange(len(pairs)), [len(pair.sites) for pair in pairs])
    return Sides(lows, highs, unit, rows, columns, layout.has_bias, layout.reads_patches, sites, matrices)


def _lines(size: int, named: Iterable[int | None]) -> Lines:
    """The named lines, and the first of the others."""
    counts = {line: 1 for line in named if line is not None}
    require(all(0 <= line < size for line in counts), "a cell lies outside its matrix")
    if len(counts) < size:
        first_other = next(line for line in range(size) if line not in counts)
        counts[first_other] = size - len(counts)
    kept = sorted(counts)
    return Lines(np.array(kept), np.array([counts[line] for line in kept], object))


def _which_number(places: Places, rows: Lines, columns: Lines) -> Indices:
    """For each entry that is kept, 0 if it is the fill, and k if it was last written by the k-th cell."""
    down: dict[int | None, int] = {row: place for place, row in enumerate(rows.kept.tolist())}
    across: dict[int | None, int] = {column: place for place, column in enumerate(columns.kept.tolist())}
    cells = tuple((down.get(row), across.get(column), k) for k, (row, column) in enumerate(places, 1))
    return dense(Sparse((len(down), len(across)), 0, cells)).astype(np.int64)
