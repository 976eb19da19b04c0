"""When only a few patches are free, most sites repeat one another. One of each kind is enough to compute.

patches     . . . . r c . . .      r, c: free patches of the rows and of the columns; . the background
kernel 3    a b b d e f g b h      sites with one letter are equal on every input
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graph.fold import spread
from ..graph.graph import Graph
from ..graph.partition import Rows
from ..graph.weights import Weights
from ..meter import spend
from ..wiring.nodes import PADDING, Indices, Linear, Node, Reduce

BY_ROW, BY_COLUMN = 1, 2  # Bits, which say whether a site varies with the row input and the column input.


class Batch(NamedTuple):
    """Positions of one node that differ only in the sites that they read, which are `reads[k]` for the k-th.

    Each column of `reads` lies in the node at that place in `sources`, or is padding.
    """

    positions: Indices
    reads: Indices
    sources: list[int]
    varies: int


class Schedule(NamedTuple):
    """The batches of each node, and how each site varies. The last entry of `varies` is the padding's."""

    batches: list[list[Batch]]
    varies: Indices


@lru_cache(maxsize=4)
def schedule(graph: Graph, matrices: tuple[int, ...], free_rows: Rows, free_columns: Rows) -> Schedule:
    """For weights that list so many `matrices` in each slot. The batches that vary most come first."""
    spend(1000 * len(graph.nodes) + 4 * graph.wires)
    marks = np.zeros(graph.size, np.int64)
    marks[list(free_rows)], marks[list(free_columns)] = BY_ROW, BY_COLUMN
    varies = np.append(spread(graph, marks, np.bitwise_or), 0)

    stand_ins = np.append(np.arange(graph.sites), PADDING)  # For each site, the equal one that is computed.
    background = np.flatnonzero(marks == 0)
    stand_ins[background] = background[:1]
    patches = (np.flatnonzero(marks == BY_ROW), np.flatnonzero(marks == BY_COLUMN), background[:1])
    batches = [[Batch(each, each[:0], [], int(marks[each[0]])) for each in patches if len(each)]]

    for node in graph.nodes[1:]:
        batches.append([])
        for positions, reads in _by_number_of_reads(node, graph.uses[node.span] > 0):
            reads, settings = stand_ins[reads], _settings(node, matrices)[positions]
            firsts, kinds = _equal_lines(np.column_stack([settings, reads]))
            stand_ins[node.first + positions] = node.first + positions[firsts][kinds]
            chosen = positions[firsts]
            batches[-1] += _batches(graph, chosen, reads[firsts], settings[firsts], varies[node.span][chosen])
        batches[-1].sort(key=lambda batch: -batch.varies)
    return Schedule(batches, varies)


def all_batches(graph: Graph, weights: Weights, place: int) -> list[Batch]:
    """Every position of the node at this place, whether or not it repeats another. All count as varying."""
    node, batches = graph.nodes[place], list[Batch]()
    spend(500 + 3 * node.size + len(node.reads) // 4)
    settings = _same_matrices(node, weights) if isinstance(node, Linear) else _settings(node, ())
    for positions, reads in _by_number_of_reads(node, np.ones(node.size, bool)):
        varies = np.full(len(positions), BY_ROW | BY_COLUMN)
        batches += _batches(graph, positions, reads, settings[positions], varies)
    return batches


def _same_matrices(node: Linear, weights: Weights) -> Indices:
    """For each position, the first one that has the very same matrix."""
    if node.slot is None or len(weights.matrices[node.slot]) == 1:
        return np.zeros(node.size, np.int64)
    matrices = [weights.at(node.slot, index) for index in node.matrices.tolist()]
    firsts: dict[int, int] = {}
    return np.array([firsts.setdefault(id(matrix), position) for position, matrix in enumerate(matrices)])


def _by_number_of_reads(node: Node, is_needed: NDArray[np.bool_]) -> Iterator[tuple[Indices, Indices]]:
    """The needed positions that read equally many sites, and those sites."""
    starts, reads = node.starts, node.reads
    counts = np.diff(starts)
    for count in sorted(set(counts[is_needed].tolist())):
        spend(100 + node.size // 16)
        positions = np.flatnonzero(is_needed & (counts == count))
        yield positions, reads[starts[positions, None] + np.arange(count)]


def _settings(node: Node, matrices: tuple[int, ...]) -> Indices:
    """All that a position's value depends on, beside what it reads: its matrix or its divisor."""
    if isinstance(node, Linear) and node.slot is not None:
        return node.matrices % matrices[node.slot]
    return node.divisors if isinstance(node, Reduce) else np.zeros(node.size, np.int64)


def _batches(
    graph: Graph, positions: Indices, reads: Indices, settings: Indices, varies: Indices
) -> Iterator[Batch]:
    # Padding counts as a site of a node that the same tap reads elsewhere, so that it needs no batch.
    sources = graph.owners[np.where(reads == PADDING, reads.max(axis=0), reads)]
    firsts, kinds = _equal_lines(np.column_stack([settings, varies, sources]))
    for kind, first in enumerate(firsts.tolist()):
        spend(100 + len(kinds) // 32)
        chosen = kinds == kind
        yield Batch(positions[chosen], reads[chosen], sources[first].tolist(), int(varies[first]))


def _equal_lines(table: Indices) -> tuple[Indices, Indices]:
    """The first line of each kind, and each line's kind."""
    if len(table) == 1:
        return np.zeros(1, np.int64), np.zeros(1, np.int64)
    as_bytes = np.ascontiguousarray(table).view(np.dtype((np.void, table.shape[1] * table.itemsize)))
    _, firsts, kinds = np.unique(as_bytes.ravel(), return_index=True, return_inverse=True)
    return firsts, kinds
