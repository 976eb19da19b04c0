"""The non-zero weights of a chain, before its widths are fixed."""

from collections import defaultdict
from collections.abc import Iterable
from math import lcm
from typing import TypeAlias

import numpy as np
from flint import fmpq

from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Sparse, Weights
from expressive.numerics.rational import Rationals, plain
from expressive.numerics.sampling import fill_weights

MAX_CELLS = 2**22

# A column of a position's matrix is (tap, channel), or BIAS.
Column = tuple[int, int]
BIAS = (-1, 0)
Weight: TypeAlias = Number | fmpq

_NO_LAYER = -1  # Makes the patches and the bias, whose channels keep their numbers.


class Blueprint:
    """`matrices[layer, position][channel][column]` is a weight. The output map is the last layer."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.matrices: dict[tuple[int, int], dict[int, dict[Column, Weight]]] = defaultdict(dict)

    def add(self, layer: int, position: int, channel: int, weights: Iterable[tuple[Column, Weight]]) -> None:
        row = self.matrices[layer, position].setdefault(channel, {})
        for column, weight in weights:
            row[column] = row.get(column, 0) + weight
            if row[column] == 0:
                del row[column]

    def add_matrix(self, layer: int, position: int, matrix: Rationals, tap: int = 0) -> None:
        rows, cells = self.matrices[layer, position], np.nonzero(matrix != 0)
        for out, into, weight in zip(*(index.tolist() for index in cells), matrix[cells]):
            rows.setdefault(out, {})[tap, into] = weight

    def channels(self, graph: Graph) -> tuple[int, ...]:
        """The widths that hold it. With groups, it lives in the first group of each layer."""
        layers = zip(self._renumbering(graph), graph.linears, graph.linears[1:])
        return tuple(max(len(used), 1) * lcm(own.groups, above.groups) for used, own, above in layers)

    def weights(self, graph: Graph) -> Weights:
        """For a graph that is at least as wide as `channels`. Spare channels are left unused."""
        numbers = self._renumbering(graph)

        def matrix(layer: int, position: int, shape: tuple[int, int]) -> Sparse:
            linear, sources = graph.linears[layer], _layers_read(graph, layer, position)
            tap_width = (shape[1] - linear.bias) // len(linear.taps[position])

            def place(tap: int, read: int) -> int:
                if (tap, read) == BIAS:
                    return shape[1] - 1
                return tap * tap_width + (read if sources[tap] == _NO_LAYER else numbers[sources[tap]][read])

            rows = self.matrices.get((layer, position), {})
            cells = (
                (new, place(*column), plain(weight))
                for old, new in numbers[layer].items()
                for column, weight in rows.get(old, {}).items()
            )
            return Sparse(shape, 0, tuple(cells))

        return fill_weights(graph, matrix)

    def _renumbering(self, graph: Graph) -> list[dict[int, int]]:
        """For each layer and then the output, new numbers for the channels that the score depends on."""
        used: list[set[int]] = [*(set() for _ in graph.chain), {0, *self.matrices[graph.output.layer, 0]}]
        for (layer, position), rows in sorted(self.matrices.items(), reverse=True):
            sources = _layers_read(graph, layer, position)
            for channel in used[layer].intersection(rows):
                for tap, read in rows[channel]:
                    if sources[tap] != _NO_LAYER:
                        used[sources[tap]].add(read)
        return [{old: new for new, old in enumerate(sorted(channels))} for channels in used]


def _layers_read(graph: Graph, layer: int, position: int) -> list[int]:
    """The layer that each tap reads, and a last entry for the bias."""
    taps = graph.linears[layer].taps[position]
    layers = [layer - 1] * len(taps) if graph.in_sequence else [graph.node_at(site).layer for site in taps]
    return [*layers, _NO_LAYER]
