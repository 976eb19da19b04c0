"""Try each side and each grouping of the rule `monomials` that is quick. See proofs/monomials.md."""

from collections.abc import Iterator
from functools import partial
from math import log2

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.proof import derive
from expressive.checker.rules.monomials import (
    Grouping,
    Monomials,
    ScorePolynomial,
    count_monomials,
    score_polynomial,
)
from expressive.search.bounds import Bound

_MOST_GROUPS = 64
_MOST_DEGREES = 2**22  # Groups times wires.


def monomial_bounds(graph: Graph, rows: Rows, most_bits: float, frontier: bool = True) -> Iterator[Bound]:
    """Bounds on a polynomial network, which hold on real inputs too."""
    for transposed, side in ((False, rows), (True, columns_of(graph.size, rows))):
        score = score_polynomial(graph, side, frontier)
        variables = sum(node.channels for node in score.owners.values())
        name = "column" if transposed else "row"
        reason = f"a count of the score's monomials in {variables:,} channels that see {name} patches only"
        if variables == 0:
            reason = "the score depends on one side alone"
        for count, grouping in monomial_counts(score, most_bits):
            evidence = Monomials(rows, transposed, frontier, grouping)
            yield Bound(count, reason, partial(derive, graph, evidence))


def monomial_counts(score: ScorePolynomial, most_bits: float) -> Iterator[tuple[int, Grouping]]:
    """The count under each grouping, unless it is sure to have more than `most_bits` bits."""
    for grouping in _groupings(score):
        groups = score.groups(grouping)
        if sum(fewest_bits(group.variables, group.most) for group in groups) <= most_bits:
            yield count_monomials(groups), grouping


def fewest_bits(variables: int, degree: int) -> float:
    """A quick lower bound on the bits of the number of monomials of one degree."""
    chosen = min(variables - 1, degree)
    return chosen * (log2(variables - 1 + degree) - log2(chosen)) if chosen else 0


def _groupings(score: ScorePolynomial) -> Iterator[Grouping]:
    """Those that differ from one another, and have few enough groups."""
    most = min(_MOST_GROUPS, _MOST_DEGREES // max(score.wires, 1))
    sites, layers = len(score.owners), len({node.layer for node in score.owners.values()})
    if layers < sites <= most:
        yield "site"
    if 1 < layers <= most:
        yield "layer"
    yield "all"
