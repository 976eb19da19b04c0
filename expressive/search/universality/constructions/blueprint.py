"""Non-zero weights, before the widths are fixed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import lcm
from typing import Any

import numpy as np

from expressive.checker.graph.weights import Sparse, Weights
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.numerics.rational import Rationals, plain
from expressive.search.legacy import make_weights

MAX_CELLS = 2**22

# An input of a position is (tap, channel), or this.
BIAS = (-1, 0)
Input = tuple[int, int]


class Blueprint:
    """`rows[layer, position][channel]` maps inputs to weights. The output map is the last layer."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.rows: dict[tuple[int, int], dict[int, dict[Input, Any]]] = defaultdict(lambda: defaultdict(dict))

    def add(self, layer: int, position: int, channel: int, weights: Iterable[tuple[Input, Any]]) -> None:
        row = self.rows[layer, position][channel]
        for place, weight in weights:
            row[place] = row.get(place, 0) + weight
            if row[place] == 0:
                del row[place]

    def add_matrix(self, layer: int, position: int, matrix: Rationals, tap: int = 0) -> None:
        rows, cells = self.rows[layer, position], np.nonzero(matrix != 0)
        for out, into, weight in zip(*(index.tolist() for index in cells), matrix[cells]):
            rows[out][tap, into] = weight

    def live(self, graph: Chain) -> list[dict[int, int]]:
        """For each layer and then the output, new numbers for the channels that the score depends on."""
        used: list[set[int]] = [*(set() for _ in graph.layers), {0, *self.rows[graph.output_mix.layer, 0]}]
        for (layer, position), rows in sorted(self.rows.items(), reverse=True):
            sources = _sources(graph, layer, position)
            for channel in used[layer].intersection(rows):
                for tap, read in rows[channel]:
                    if sources[tap] >= 0:
                        used[sources[tap]].add(read)
        return [{old: new for new, old in enumerate(sorted(channels))} for channels in used]

    def channels(self, graph: Chain) -> tuple[int, ...]:
        """The widths that hold it. With groups, it lives in the first group of each layer."""
        pairs = zip(self.live(graph), graph.mixes, graph.mixes[1:])
        return tuple(max(len(live), 1) * lcm(mix.groups, above.groups) for live, mix, above in pairs)

    def weights(self, graph: Chain) -> Weights:
        """For a graph that is at least as wide as `channels`. Spare channels are left unused."""
        live = self.live(graph)

        def matrix(mix: Mix, position: int, shape: tuple[int, int]) -> Sparse:
            sources, stride = _sources(graph, mix.layer, position), (shape[1] - mix.bias) // mix.taps.shape[1]

            def column(tap: int, read: int) -> int:
                if (tap, read) == BIAS:
                    return shape[1] - 1
                return int(tap * stride) + (live[sources[tap]][read] if sources[tap] >= 0 else read)

            rows: Mapping[int, dict[Input, Any]] = self.rows.get((mix.layer, position), {})
            cells = (
                (new, column(*place), plain(weight))
                for old, new in live[mix.layer].items()
                for place, weight in rows.get(old, {}).items()
            )
            return Sparse(shape, 0, tuple(cells))

        return make_weights(graph, matrix)


def _sources(graph: Chain, layer: int, position: int) -> list[int]:
    """The layer that each tap reads, with -1 for the patches and, in a last entry, for the bias."""
    taps = graph.mixes[layer].taps[position]
    return [*([layer - 1] * len(taps) if graph.in_sequence else graph.node_layers[taps].tolist()), -1]
