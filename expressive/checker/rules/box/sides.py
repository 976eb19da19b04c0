"""The intervals of a regular box, read without listing every weight.

In a compact matrix, the rows that no cell names are alike, so one stands for them all. So does one column:

    fill 5, with (0, all) = 2       2 2 2 2        2 2     rows 0 and 1-2
    and (all, 0) = 1                1 5 5 5   ──▶  1 5     columns 0 and 1-3

Matrices whose cells lie in the same places are read together, as one array.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from operator import itemgetter
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ...arithmetic.matrices import Objects, integer_form
from ...errors import require
from ...exact import Number
from ...graph.graph import Graph
from ...graph.weights import Sparse, Weights, dense
from ...meter import spend
from ...wiring.nodes import PADDING, Indices, Linear

Places = tuple[tuple[int | None, int | None], ...]  # The row and the column of each cell.
_PLACE, _VALUE = itemgetter(0, 1), itemgetter(2)  # Of a cell.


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


@dataclass
class _Group:
    """The matrices of one layout. `numbers` has the fill and the cells of each, in both corners."""

    numbers: list[Number] = field(default_factory=list)
    sites: list[int] = field(default_factory=list)
    matrices: list[int] = field(default_factory=list)
    count: int = 0

    def add(self, lower: Sparse, upper: Sparse) -> None:
        self.count += 1
        for matrix in (lower, upper):
            self.numbers.append(matrix.fill)
            self.numbers += map(_VALUE, matrix.cells)


def read_sides(graph: Graph, lower: Weights, upper: Weights) -> list[Sides]:
    """The intervals of all the free matrices. They have one unit."""
    groups = _by_layout(graph, lower, upper)
    numbers = (number for group in groups.values() for number in group.numbers)
    integers, unit = integer_form(np.fromiter(numbers, object))
    parts = np.split(integers, np.cumsum([len(group.numbers) for group in groups.values()]))
    return [_sides(graph, layout, group, part, unit) for (layout, group), part in zip(groups.items(), parts)]


def _by_layout(graph: Graph, lower: Weights, upper: Weights) -> dict[_Layout, _Group]:
    groups: dict[_Layout, _Group] = defaultdict(_Group)
    for corner in (lower, upper):
        are_compact = all(isinstance(matrix, Sparse) for slot in corner.matrices for matrix in slot)
        require(are_compact, "a matrix of a regular box is not compact")
    for node in graph.linears:
        if node.slot is None:
            continue
        spend(50 + 10 * node.size + node.taps.size // 8)
        previous = None
        lows, highs = (_at_positions(corner, node.slot, node) for corner in (lower, upper))
        on_patches = patch_readers(graph, node).tolist()
        for site, reads_patches, low, high in zip(count(node.first), on_patches, lows, highs):
            # A matrix that is repeated at the next position is not read again.
            if (low, high, reads_patches) != previous:
                previous = low, high, reads_patches
                group = groups[_Layout(low.shape, node.bias, reads_patches, _places(low), _places(high))]
                group.add(low, high)
            group.sites.append(site)
            group.matrices.append(group.count - 1)
    return groups


def patch_readers(graph: Graph, node: Linear) -> NDArray[np.bool_]:
    """For each position, whether it reads patches. In the first node, so does one that reads only padding."""
    is_patch = (node.taps != PADDING) & (node.taps < graph.size)
    return np.asarray(is_patch.any(axis=1) | (node is graph.nodes[1]))


def _at_positions(corner: Weights, slot: int, node: Linear) -> list[Sparse]:
    compact = cast(tuple[Sparse, ...], corner.matrices[slot])
    return [compact[index % len(compact)] for index in node.matrices.tolist()]


def _places(matrix: Sparse) -> Places:
    return tuple(map(_PLACE, matrix.cells))


def _sides(graph: Graph, layout: _Layout, group: _Group, integers: Objects, unit: int) -> Sides:
    (height, width), cells = layout.shape, layout.lower + layout.upper
    alone = [width - 1] if layout.has_bias else []
    if layout.reads_patches:
        spend(width // graph.templates)
        alone += range(0, width, graph.templates)
    rows = _lines(height, [0, *(row for row, _ in cells)])
    columns = _lines(width, [*alone, *(column for _, column in cells)])
    spend(500 + group.count * len(rows.kept) * len(columns.kept) * (10 + unit.bit_length() // 64))
    of_lower, of_upper = np.split(integers.reshape(group.count, -1), [1 + len(layout.lower)], axis=1)
    lows = of_lower[:, _which_number(layout.lower, rows, columns)]
    highs = of_upper[:, _which_number(layout.upper, rows, columns)]
    require((lows < highs).all(), "a side of the box has no length")
    sites, matrices = np.array(group.sites), np.array(group.matrices)
    return Sides(lows, highs, unit, columns, layout.has_bias, layout.reads_patches, sites, matrices)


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
