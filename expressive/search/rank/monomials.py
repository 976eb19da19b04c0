"""Count the score's monomials in the sites where one side ends. See proofs/monomials.md."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import log2, prod
from typing import Literal, NamedTuple

import numpy as np

from expressive.checker.counts import monomials
from expressive.checker.graph.fold import spread
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.operators.degrees import Degrees, of_operator, of_sum
from expressive.checker.wiring.nodes import PADDING, Linear, Map, Node, Reduce
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later

MOST_GROUPS = 64
_MOST_DEGREES = 2**22  # Groups times wires.
_INSIDE, _OUTSIDE = 1, 2

Grouping = Literal["site", "layer", "all"]


@dataclass(frozen=True)
class Monomials(LegacyEvidence):
    """The variables are the channels of the rows' frontier, or else of the row patches themselves.

    The degree is bounded in the variables of each site, of each layer, or in all together.
    """

    rule = "monomials"
    rows: Rows
    transposed: bool  # Whether the columns stand in for the rows.
    frontier: bool
    grouping: Grouping


class Variable(NamedTuple):
    """A site, or the pooling of several that a window has among its members."""

    name: Hashable
    layer: int
    channels: int


class Step(NamedTuple):
    """A site above the variables. It reads other such sites, variables, or None for anything else."""

    site: int
    node: Node
    reads: list[int | Variable | None]


def monomial_bounds(graph: Graph, rows: Rows, most_bits: float, frontier: bool = True) -> Iterator[Bound]:
    """Hypothesis: the network is polynomial. The bounds hold on real inputs too.

    Those that are sure to have more than `most_bits` bits are left out.
    """
    for transposed, side in enumerate((rows, columns_of(graph.size, rows))):
        for value, grouping, variables in monomial_counts(graph, side, most_bits, frontier):
            yield _bound(graph, value, Monomials(rows, bool(transposed), frontier, grouping), variables)


def monomial_counts(
    graph: Graph, side: Rows, most_bits: float, frontier: bool
) -> Iterator[tuple[int, Grouping, int]]:
    """For each grouping: the number of monomials in this side's variables, and the number of those."""
    if not (steps := list(_steps(graph, side, frontier))):
        yield 1, "all", 0
        return
    variables = dict.fromkeys(read for step in steps for read in step.reads if isinstance(read, Variable))
    for grouping, groups in _groupings(list(variables), sum(len(step.reads) for step in steps)):
        sizes: Counter[int] = Counter()
        for variable, group in groups.items():
            sizes[group] += variable.channels
        counts = [(sizes[g], *ends) for g, ends in enumerate(zip(*_degrees(steps, groups, len(sizes))))]
        if sum(fewest_bits(size, most) for size, _, most in counts) <= most_bits:
            yield prod(monomials(*count) for count in counts), grouping, sizes.total()


def _bound(graph: Graph, value: int, found: Monomials, variables: int) -> Bound:
    side = "column" if found.transposed else "row"
    reason = f"a count of the score's monomials in {variables:,} channels that see {side} patches only"
    return Bound(
        value, reason if variables else "the score depends on one side alone", later(graph, lambda: found)
    )


def fewest_bits(variables: int, degree: int) -> float:
    """A quick lower bound on the bits of the number of monomials of one degree."""
    chosen = min(variables - 1, degree)
    return chosen * (log2(variables - 1 + degree) - log2(chosen)) if chosen else 0


def _steps(graph: Graph, side: Rows, frontier: bool) -> Iterator[Step]:
    marks = np.full(graph.size, _OUTSIDE, np.int8)
    marks[list(side)] = _INSIDE
    marks = spread(graph, marks, np.bitwise_or)
    if not frontier:
        marks[graph.size :] |= _OUTSIDE
    above, kinds = (marks == _INSIDE | _OUTSIDE) & graph.reaches_output, marks.tolist()

    def read(site: int) -> int | Variable | None:
        if kinds[site] == _INSIDE:
            owner = graph.nodes[graph.owners[site]]
            return Variable(site, owner.layer, owner.channels)
        return site if kinds[site] & _INSIDE else None

    for node in graph.nodes[1:]:
        reads, starts = node.reads, node.starts
        merges = frontier and isinstance(node, Reduce) and node.pooling.law in ("product", "additive")
        for position in np.flatnonzero(above[node.first : node.first + node.size]).tolist():
            sites = [
                site for site in reads[starts[position] : starts[position + 1]].tolist() if site != PADDING
            ]
            inside = [site for site in sites if kinds[site] == _INSIDE] if merges else []
            if len(inside) > 1:
                pooled = Variable((node.first, *inside), node.layer, node.channels)
                rest = [read(site) for site in sites if kinds[site] != _INSIDE]
                yield Step(node.first + position, node, [pooled, *rest])
            else:
                yield Step(node.first + position, node, list(map(read, sites)))


def _groupings(variables: list[Variable], wires: int) -> Iterator[tuple[Grouping, dict[Variable, int]]]:
    """Each variable's group, in those groupings that are quick."""
    most = max(1, min(MOST_GROUPS, _MOST_DEGREES // wires))
    layers = {layer: group for group, layer in enumerate({variable.layer for variable in variables})}
    if len(layers) < len(variables) <= most:
        yield "site", {variable: group for group, variable in enumerate(variables)}
    if 1 < len(layers) <= most:
        yield "layer", {variable: layers[variable.layer] for variable in variables}
    yield "all", dict.fromkeys(variables, 0)


def _degrees(steps: list[Step], groups: dict[Variable, int], count: int) -> Degrees:
    units = [Degrees.of_variable(group, count) for group in range(count)]
    known: dict[int | Variable | None, Degrees] = {
        variable: units[group] for variable, group in groups.items()
    }
    constant = known[None] = Degrees.of_constant(count)

    @lru_cache(1024)
    def made(node: Node, *read: Degrees) -> Degrees:
        if isinstance(node, Linear):
            return of_sum(*read, *[constant] * node.bias)
        if isinstance(node, Map):
            return of_operator(node.activation, read)
        assert isinstance(node, Reduce)
        return of_operator(node.pooling, read) if len(read) > 1 else read[0]

    for site, node, reads in steps:
        known[site] = made(node, *(known[read] for read in reads))
    return known[steps[-1].site]
