"""A score that only tells whether every tile passes its tests. See proofs/tiles.md.

Tile k is the variables 2k, of the rows, and 2k + 1, of the columns. The network is run on the values of
`values.py`, one live channel of one node at a time.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import cache, partial
from math import prod
from typing import NamedTuple

import numpy as np

from ...arithmetic.batches import all_batches
from ...arithmetic.live_channels import Step, live_steps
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
from .values import Algebra, Table, Value, checked, moved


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
        for steps in live_steps(graph, weights, partial(all_batches, graph, weights), last, wanted):
            for channel in steps[0].channels.tolist() if steps else ():
                spend(100 + 10 * steps[0].node.size)
                of_sites = self._values.setdefault(channel, {})
                of_sites.update((site, value) for site, value in self._node(steps, channel) if value)

    def at(self, sites: Indices, channel: int) -> list[Value]:
        """A live channel at these sites. Padding is zero."""
        spend(20 + len(sites) * (5 + len(self.algebra.tests) // 1024))
        of_sites = self._values.get(channel, {})
        return [of_sites.get(site, 0) for site in sites.tolist()]

    def shape(self, tile: int) -> tuple[int, int]:
        row, column = self.inputs.variables[2 * tile : 2 * tile + 2]
        return len(row.settings), len(column.settings)

    def _node(self, steps: list[Step], channel: int) -> Iterable[tuple[int, Value]]:
        """Each site of the node that has these steps, with its value."""
        node = steps[0].node
        match node:
            case Linear():
                return [pair for step in steps for pair in self._linear(step, channel)]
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

    def _linear(self, step: Step, channel: int) -> Iterable[tuple[int, Value]]:
        sites = (step.node.first + step.batch.positions).tolist()
        terms, bias = _row(step, channel)
        if not terms:
            return [(site, bias) for site in sites]
        columns = [self.at(step.batch.reads[:, term.tap], term.channel) for term in terms]
        weights = tuple(term.weight for term in terms)
        return zip(sites, map(partial(self._weighted_sum, weights, bias), zip(*columns)))

    def _pooled(self, node: Reduce, channel: int) -> Iterable[Value]:
        require((node.members != PADDING).all(), "a window holds padding")
        members, bounds = self.at(node.members, channel), node.bounds.tolist()
        for position, divisor in enumerate(node.divisors.tolist()):
            yield self._pool(node.pooling, tuple(members[bounds[position] : bounds[position + 1]]), divisor)


class _Term(NamedTuple):
    tap: int
    channel: int
    weight: Number


def _row(step: Step, channel: int) -> tuple[list[_Term], Number]:
    """The terms that a linear step adds up in one channel, and the bias."""
    assert isinstance(step.node, Linear)
    line = step.channels.searchsorted(channel)
    if step.node.fixed is not None:
        inputs = [_Term(tap, read, 1) for tap, wanted in enumerate(step.wanted) for read in wanted.tolist()]
        spend(100 + len(inputs) + 30 * step.node.fixed.shape[1])
        return [inputs[at] for at in step.node.fixed[line].tolist() if at != PADDING], 0
    assert step.matrix is not None
    row, columns = step.matrix[line], step.matrix.shape[1] - step.node.bias
    used = np.flatnonzero(row[:columns])
    spend(100 + len(row) + 30 * len(used))
    terms = []
    for column, weight in zip(used.tolist(), row[used].tolist()):
        tap, at = divmod(column, columns // len(step.wanted))
        if len(step.wanted[tap]):  # Else the tap reads only padding.
            terms.append(_Term(tap, int(step.wanted[tap][at]), checked(Fraction(weight))))
    return terms, checked(Fraction(row.item(-1))) if step.node.bias else 0
