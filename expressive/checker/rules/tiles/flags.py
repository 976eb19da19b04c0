"""A score that only tells whether every tile passes its tests. See proofs/tiles.md.

Tile k is the variables 2k, of the rows, and 2k + 1, of the columns. The network is run on the values of
`values.py`, one live channel of one node at a time.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache, partial
from math import prod

import numpy as np

from ...arithmetic.matrices import rank_modulo
from ...arithmetic.residues import residues_of
from ...counts import product_of
from ...errors import require
from ...exact import Number
from ...graph.graph import Graph
from ...graph.weights import Weights
from ...meter import spend
from ...wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from .inputs import Inputs
from .live import Sum, live_channels
from .values import Algebra, Table, Value, moved


def rank_of_flags(graph: Graph, weights: Weights, inputs: Inputs, is_row: list[bool], prime: int) -> int:
    """A lower bound on the rank of the first score."""
    require(not graph.is_smooth, "the network has irrational values")
    require(weights.F is None, "flags are only proved for one-hot patches")
    require(is_row == [True, False] * (len(is_row) // 2), "the variables are not pairs of a row and a column")
    run = Run(graph, weights, inputs, graph.nodes[-1], [0])
    [score] = run.at(graph.nodes[-1].sites, 0)

    def rank(entries: Iterable[Number], shape: tuple[int, int]) -> int:
        return rank_modulo(residues_of(np.array(list(entries), dtype=object), prime).reshape(shape), prime)

    @cache
    def rank_of_passing(tests: frozenset[bytes], shape: tuple[int, int]) -> int:
        spend(len(tests) * prod(shape))
        return rank((int(all(passes)) for passes in zip(*tests)), shape)

    if isinstance(score, Table):
        return rank(run.algebra.listed[score.number], run.shape(score.tile))
    flag = run.algebra.flag(score)
    require(flag.low == flag.high, "the score is not known where a test fails")
    if not flag.tests:
        return int(flag.passed != 0)
    of_tiles: dict[int, set[bytes]] = defaultdict(set)
    for tile, passes in run.algebra.tests_of(flag):
        of_tiles[tile].add(passes)
    product = product_of(
        rank_of_passing(frozenset(tests), run.shape(tile)) for tile, tests in of_tiles.items()
    )
    return product if flag.low == 0 else product - 1


class Run:
    """The values of the `wanted` channels of the node `last`, and of all that they depend on."""

    def __init__(
        self, graph: Graph, weights: Weights, inputs: Inputs, last: Node, wanted: Collection[int]
    ) -> None:
        self.inputs, self.algebra = inputs, Algebra()
        self._values: dict[int, dict[int, Value]] = {}  # By channel, and then by site. Zeros are left out.
        # Sites and channels that read the same are computed once.
        self._apply, self._pool = cache(self.algebra.apply), cache(self.algebra.pool)
        self._weighted_sum = cache(self.algebra.weighted_sum)
        live = live_channels(graph, weights, last, wanted)
        for node in graph.nodes:
            for channel, sums in live[node].items():
                spend(100 + 10 * node.size)
                of_sites = self._values.setdefault(channel, {})
                of_sites.update((site, value) for site, value in self._node(node, channel, sums) if value)

    def at(self, sites: Indices, channel: int) -> list[Value]:
        """A live channel at these sites. Padding is zero."""
        spend(20 + len(sites) * (5 + len(self.algebra.tests) // 1024))
        of_sites = self._values.get(channel, {})
        return [of_sites.get(site, 0) for site in sites.tolist()]

    def shape(self, tile: int) -> tuple[int, int]:
        row, column = self.inputs.variables[2 * tile : 2 * tile + 2]
        return len(row.settings), len(column.settings)

    def _node(self, node: Node, channel: int, sums: list[Sum]) -> Iterable[tuple[int, Value]]:
        """Each site with its value."""
        match node:
            case Linear():
                return [pair for each in sums for pair in self._linear(node, each)]
            case Map():
                values = map(partial(self._apply, node.activation), self.at(node.reads, channel))
                return zip(node.sites.tolist(), values)
            case Reduce():
                return zip(node.sites.tolist(), self._pooled(node, channel))
        return enumerate(self._patches(channel))

    def _patches(self, channel: int) -> list[Value]:
        @cache
        def table(templates: tuple[int, ...], is_column: bool, height: int, width: int) -> Value:
            spend(height * width)
            shown = [int(template == channel) for template in templates]
            entries = shown * height if is_column else [entry for entry in shown for _ in range(width)]
            return self.algebra.table(tuple(entries))

        values: list[Value] = (self.inputs.background == channel).astype(int).tolist()
        for patch, (variable, templates) in self.inputs.varied_patches().items():
            tile, is_column = divmod(variable, 2)
            spend(30 + len(templates))
            values[patch] = moved(table(templates, bool(is_column), *self.shape(tile)), tile)
        return values

    def _linear(self, node: Linear, row: Sum) -> Iterable[tuple[int, Value]]:
        sites = (node.first + row.positions).tolist()
        if not row.terms:
            return [(site, row.bias) for site in sites]
        columns = [self.at(node.taps[row.positions, term.tap], term.channel) for term in row.terms]
        weights = tuple(term.weight for term in row.terms)
        return zip(sites, map(partial(self._weighted_sum, weights, row.bias), zip(*columns)))

    def _pooled(self, node: Reduce, channel: int) -> Iterable[Value]:
        require((node.members != PADDING).all(), "a window holds padding")
        members, bounds = self.at(node.members, channel), node.bounds.tolist()
        for position, divisor in enumerate(node.divisors.tolist()):
            yield self._pool(node.pooling, tuple(members[bounds[position] : bounds[position + 1]]), divisor)
