"""A score that only tells whether every tile passes its tests. See proofs/tiles.md.

Tile k is the variables 2k, of the rows, and 2k + 1, of the columns. The network is run on the values of
`values.py`, one live channel of one node at a time.
"""

from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import cache, partial, reduce

import numpy as np

from ...arithmetic.matrices import rank_modulo
from ...arithmetic.residues import residues_of
from ...counts import product_of
from ...errors import require
from ...graph.graph import Graph
from ...graph.weights import Weights
from ...meter import spend
from ...operators.operator import POOLINGS
from ...wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from .inputs import Inputs
from .live import Sum, live_channels
from .values import Algebra, Entries, Table, Value, table

PLUS, TIMES = POOLINGS["sum"], POOLINGS["product"]


def rank_of_flags(graph: Graph, weights: Weights, inputs: Inputs, is_row: list[bool], prime: int) -> int:
    """A lower bound on the rank of the first score."""
    require(not graph.is_smooth, "the network has irrational values")
    require(weights.F is None, "flags are only proved for one-hot patches")
    require(is_row == [True, False] * (len(is_row) // 2), "the variables are not pairs of a row and a column")
    run = Run(graph, weights, inputs, graph.nodes[-1], [0])
    [score] = run.at(graph.nodes[-1].sites, 0)

    @cache
    def rank(entries: Entries, height: int) -> int:
        matrix = np.array(entries, dtype=object).reshape(height, -1)
        return rank_modulo(residues_of(matrix, prime), prime)

    if isinstance(score, Table):
        return rank(score.entries, run.shape(score.tile)[0])
    flag = run.algebra.flag(score)
    require(flag.low == flag.high, "the score is not known where a test fails")
    if not flag.tests:
        return int(flag.passed != 0)
    passing: dict[int, Entries] = {}  # For each tile, 1 where all its tests pass, and else 0.
    for tile, passes in run.algebra.tests_of(flag):
        passing[tile] = tuple(int(a and b) for a, b in zip(passes, passing.get(tile, passes)))
    product = product_of(rank(entries, run.shape(tile)[0]) for tile, entries in passing.items())
    return product if flag.low == 0 else product - 1


class Run:
    """The values of the `wanted` channels of the node `last`, and of all that they depend on."""

    def __init__(
        self, graph: Graph, weights: Weights, inputs: Inputs, last: Node, wanted: Collection[int]
    ) -> None:
        self.inputs, self.algebra = inputs, Algebra()
        self._values: dict[int, dict[int, Value]] = {}  # By channel, and then by site. Zeros are left out.
        live = live_channels(graph, weights, last, wanted)
        for node in graph.nodes:
            for channel, sums in live[node].items():
                spend(100 + 10 * node.size)
                of_sites = self._values.setdefault(channel, {})
                of_sites.update((site, value) for site, value in self._node(node, channel, sums) if value)

    def at(self, sites: Indices, channel: int) -> list[Value]:
        """A live channel at these sites. Padding is zero."""
        spend(20 + 3 * len(sites))
        of_sites = self._values.get(channel, {})
        return [of_sites.get(site, 0) for site in sites.tolist()]

    def shape(self, tile: int) -> tuple[int, int]:
        row, column = self.inputs.variables[2 * tile : 2 * tile + 2]
        return len(row.settings), len(column.settings)

    def _node(self, node: Node, channel: int, sums: list[Sum]) -> Iterable[tuple[int, Value]]:
        """Each site with its value. Sites that read the same are computed once."""
        match node:
            case Linear():
                return [pair for each in sums for pair in self._linear(node, each)]
            case Map():
                activated = cache(partial(self.algebra.apply, node.activation))
                values = map(activated, self._hashed(node.reads, channel))
                return zip(node.sites.tolist(), values)
            case Reduce():
                return zip(node.sites.tolist(), self._pooled(node, channel))
        return enumerate(self._patches(channel))

    def _hashed(self, sites: Indices, channel: int) -> list[Value]:
        """The same as `at`, and it pays for looking each value up in a cache."""
        values = self.at(sites, channel)
        spend(sum(len(value.entries) for value in values if isinstance(value, Table)))
        spend(len(values) * (len(self.algebra.tests) // 1024))
        return values

    def _patches(self, channel: int) -> list[Value]:
        values: list[Value] = (self.inputs.background == channel).astype(int).tolist()
        for patch, (variable, templates) in self.inputs.varied_patches().items():
            tile, is_column = divmod(variable, 2)
            height, width = self.shape(tile)
            spend(30 + height * width)
            shown = [int(template == channel) for template in templates]
            entries = shown * height if is_column else [entry for entry in shown for _ in range(width)]
            values[patch] = table(tile, tuple(entries))
        return values

    def _linear(self, node: Linear, row: Sum) -> Iterable[tuple[int, Value]]:
        add = partial(self.algebra.apply, PLUS)

        @cache
        def total(*read: Value) -> Value:
            """The terms of one tile are added first, while their sum is still exact."""
            by_tile: dict[int | None, Value] = {}
            for term, value in zip(row.terms, read):
                if value:
                    tile = value.tile if isinstance(value, Table) else None
                    scaled = value if term.weight == 1 else self.algebra.apply(TIMES, value, term.weight)
                    by_tile[tile] = add(by_tile[tile], scaled) if tile in by_tile else scaled
            return reduce(add, by_tile.values(), row.bias)

        sites = (node.first + row.positions).tolist()
        if not row.terms:
            return [(site, row.bias) for site in sites]
        columns = [self._hashed(node.taps[row.positions, term.tap], term.channel) for term in row.terms]
        return zip(sites, map(total, *columns))

    def _pooled(self, node: Reduce, channel: int) -> Iterable[Value]:
        @cache
        def pooled(divisor: int, *members: Value) -> Value:
            value = reduce(partial(self.algebra.apply, node.pooling), members)
            return value if divisor == 1 else self.algebra.apply(TIMES, value, Fraction(1, divisor))

        require((node.members != PADDING).all(), "a window holds padding")
        members, bounds = self._hashed(node.members, channel), node.bounds.tolist()
        for position, divisor in enumerate(node.divisors.tolist()):
            yield pooled(divisor, *members[bounds[position] : bounds[position + 1]])
