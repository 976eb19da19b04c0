r"""The score is a polynomial in the sites where one side ends, so its monomials bound the rank.

                 mixed                  A site is *inside* if it sees only patches of the side, and *mixed*
               /       \                if it sees others too. The *frontier*, in brackets here, is the
          mixed         other           inside sites that mixed ones read. Its channels are the variables.
         /     \         / \            A site that does not see the side is a coefficient.
    [inside]   mixed    .   .
      / \       / \
     x   x    [x]  .

See proofs/monomials.md.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from ..counts import monomials, product_of
from ..errors import require
from ..facts import Fact, RealRankAtMost
from ..graph.fold import spread
from ..graph.graph import Graph
from ..graph.partition import Rows, columns_of, row_mask
from ..meter import spend
from ..operators.degrees import Degrees, of_operator, of_sum
from ..proof import Evidence
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce

# The degree is bounded in the variables of each site, of each layer, or in all together.
Grouping = Literal["site", "layer", "all"]

# What a site sees, as bits.
_INSIDE, _OUTSIDE, _MIXED = 1, 2, 3


@dataclass(frozen=True)
class Monomials(Evidence):
    """The side is the rows or, if `transposed`, the columns.

    The variables are the channels of its `frontier`, or else of its patches.
    """

    rule = "monomials"
    rows: Rows
    transposed: bool
    frontier: bool
    grouping: Grouping

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        side = columns_of(graph.size, self.rows) if self.transposed else self.rows
        groups = score_polynomial(graph, side, self.frontier).groups(self.grouping)
        yield RealRankAtMost(count_monomials(groups), self.rows)


class MixedSite(NamedTuple):
    """A mixed site, and the sites that it reads."""

    site: int
    node: Node
    reads: list[int]


class Group(NamedTuple):
    """Every term of the score has a degree from `least` to `most` in the channels of some sites."""

    owners: list[Node]  # The node of each site.
    least: int
    most: int

    @property
    def variables(self) -> int:
        return sum(node.channels for node in self.owners)


def count_monomials(groups: list[Group]) -> int:
    return product_of(monomials(group.variables, group.least, group.most) for group in groups)


@dataclass(frozen=True)
class ScorePolynomial:
    """The `steps` that lead from the sites of the variables, each with its node, up to the score."""

    owners: dict[int, Node]
    steps: list[MixedSite]

    @property
    def wires(self) -> int:
        return sum(len(step.reads) for step in self.steps)

    def groups(self, grouping: Grouping) -> list[Group]:
        """There are none if the score is not mixed."""
        sites_by_name: dict[int, list[int]] = {}
        for site, node in self.owners.items():
            name = {"site": site, "layer": node.layer, "all": 0}[grouping]
            sites_by_name.setdefault(name, []).append(site)
        groups = list(sites_by_name.values())
        if not groups:
            return []
        return [
            Group([self.owners[site] for site in sites], least, most)
            for sites, least, most in zip(groups, *self._degrees(groups))
        ]

    def _degrees(self, groups: list[list[int]]) -> Degrees:
        spend(len(groups) * (len(groups) + self.wires))
        coefficient = Degrees.of_constant(len(groups))
        known: dict[int, Degrees] = {}
        for index, sites in enumerate(groups):
            known |= dict.fromkeys(sites, Degrees.of_variable(index, len(groups)))

        @cache
        def applied(node: Node, *read: Degrees) -> Degrees:
            if isinstance(node, Linear):
                return of_sum(*read, coefficient) if node.bias else of_sum(*read)
            spend(100 * len(read))
            assert isinstance(node, Map | Reduce), "the patches are never mixed"
            return of_operator(node.activation if isinstance(node, Map) else node.pooling, read)

        for site, node, reads in self.steps:
            known[site] = applied(node, *[known.get(read, coefficient) for read in reads])
        return known[self.steps[-1].site]


def score_polynomial(graph: Graph, side: Rows, frontier: bool) -> ScorePolynomial:
    """The score as a polynomial in the channels of this side's frontier, or else of its patches."""
    require(graph.is_polynomial, "the network is not polynomial")
    marks = spread(graph, np.where(row_mask(graph.size, side), _INSIDE, _OUTSIDE), np.bitwise_or)
    if not frontier:
        marks[graph.size :] |= _OUTSIDE
    is_inside: list[bool] = (marks == _INSIDE).tolist()
    owners: dict[int, Node] = {}
    pooled_sites: dict[Hashable, int] = {}
    steps = []
    for site, node, reads in _steps(graph, np.flatnonzero((marks == _MIXED) & graph.reaches_output)):
        inside = [read for read in reads if is_inside[read]]
        if frontier and len(inside) > 1 and _pools_in_any_order(node):
            # The inside members are pooled first. That is a site of its own, numbered after the graph's.
            pooled = pooled_sites.setdefault((node, *inside), graph.sites + len(pooled_sites))
            owners[pooled] = node
            reads = [pooled, *(read for read in reads if not is_inside[read])]
        else:
            owners.update((read, graph.node_at(read)) for read in inside)
        steps.append(MixedSite(site, node, reads))
    return ScorePolynomial(owners, steps)


def _pools_in_any_order(node: Node) -> bool:
    return isinstance(node, Reduce) and node.pooling.has_any("product", "additive")


def _steps(graph: Graph, sites: Indices) -> Iterator[MixedSite]:
    """What each of these sites reads, without the padding."""
    for node, of_node in groupby(sites.tolist(), key=graph.node_at):
        reads, starts = node.reads.tolist(), node.starts.tolist()
        for site in of_node:
            position = site - node.first
            own = reads[starts[position] : starts[position + 1]]
            spend(15 + 10 * len(own))
            yield MixedSite(site, node, [read for read in own if read != PADDING])
