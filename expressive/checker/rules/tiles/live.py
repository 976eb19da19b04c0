"""The channels that a result depends on under given weights, and what each of them reads.

A witness uses a few channels of a wide network, so no matrix is ever built in full.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...errors import require
from ...exact import Number
from ...graph.graph import Graph
from ...graph.weights import Matrix, Sparse, Weights
from ...meter import spend
from ...wiring.nodes import PADDING, Indices, Linear, Node
from .values import checked


class Term(NamedTuple):
    tap: int
    channel: int
    weight: Number


class Sum(NamedTuple):
    """At these positions of a linear node, one channel is the bias plus the terms."""

    positions: Indices
    terms: list[Term]
    bias: Number


# For each node, and each of its live channels, the sums that give it. Only a linear node has any.
Live = dict[Node, dict[int, list[Sum]]]


def live_channels(graph: Graph, weights: Weights, last: Node, wanted: Collection[int]) -> Live:
    """Those that the `wanted` channels of the node `last` depend on."""
    live: Live = defaultdict(dict)
    live[last] = {channel: [] for channel in wanted}

    def mark(sites: Indices, channel: int) -> None:
        spend(100 + len(sites) // 4)
        for owner in set(graph.owners[sites[sites != PADDING]].tolist()):
            if channel < graph.nodes[owner].channels:
                live[graph.nodes[owner]].setdefault(channel, [])

    for node in reversed(graph.nodes):
        for channel, sums in live[node].items():
            if not isinstance(node, Linear):
                mark(node.reads, channel)
                continue
            sums += _sums(graph, weights, node, channel)
            for each in sums:
                for term in each.terms:
                    mark(node.taps[each.positions, term.tap], term.channel)
    return live


def _sums(graph: Graph, weights: Weights, node: Linear, channel: int) -> Iterator[Sum]:
    spend(100 + 3 * node.size)
    if node.slot is None:
        yield _fixed_sum(graph, node, channel)
        return
    alike: dict[int, list[int]] = defaultdict(list)  # The positions that have each matrix.
    for position, index in enumerate(node.matrices.tolist()):
        alike[id(weights.at(node.slot, index))].append(position)
    for positions in alike.values():
        matrix = weights.at(node.slot, node.matrices[positions[0]])
        row, columns = _row(matrix, channel), matrix.shape[1] - node.bias
        # A row reads its group's share of each tap's channels.
        share = columns // max(node.taps.shape[1], 1)
        first = share * (channel // (node.channels // node.groups))
        widths = _widths(graph, node.taps[positions])
        require(widths <= {share * node.groups}, "the taps of a matrix have different widths")
        terms = [Term(at // share, first + at % share, weight) for at, weight in row.items() if at < columns]
        yield Sum(np.array(positions), terms, row.get(columns, 0))


def _fixed_sum(graph: Graph, node: Linear, channel: int) -> Sum:
    assert node.fixed is not None
    require((node.taps != PADDING).all(), "a fixed matrix reads padding")
    widths = [_widths(graph, sites) for sites in node.taps.T]
    require(all(len(each) == 1 for each in widths), "a fixed matrix reads sites of different widths")
    starts = np.cumsum([0, *map(min, widths)])
    picked = node.fixed[channel][node.fixed[channel] != PADDING]
    taps = np.searchsorted(starts, picked, side="right") - 1
    terms = [Term(tap, read, 1) for tap, read in zip(taps.tolist(), (picked - starts[taps]).tolist())]
    return Sum(np.arange(node.size), terms, 0)


def _widths(graph: Graph, sites: Indices) -> set[int]:
    spend(100 + sites.size // 4)
    owners = np.unique(graph.owners[sites[sites != PADDING]]).tolist()
    return {graph.nodes[owner].channels for owner in owners}


def _row(matrix: Matrix, out: int) -> dict[int, Number]:
    """The entries of one row that are not zero, by their columns."""
    spend(matrix.shape[1])
    if isinstance(matrix, Sparse):
        spend(len(matrix.cells))
        row = [matrix.fill] * matrix.shape[1]
        for at, column, value in matrix.cells:
            require(at is None or 0 <= at < matrix.shape[0], "a cell of a matrix is out of range")
            if at not in (None, out):
                continue
            if column is None:
                spend(len(row) // 16)
                row = [value] * len(row)
            else:
                row[column] = value
    else:
        row = matrix[out].tolist()
    spend(30 * (len(row) - row.count(0)))
    return {column: checked(Fraction(value)) for column, value in enumerate(row) if value}
