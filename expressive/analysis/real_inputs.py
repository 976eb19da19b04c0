"""Ranks and dimensions where each patch is any vector of M real numbers. See proofs/real_inputs.md."""

from dataclasses import replace
from functools import partial

from expressive.analysis.dimension import Dimension, dimension, dimension_result
from expressive.analysis.rank import Rank, rank_result
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import derive
from expressive.checker.rules.dimension import DimensionCount
from expressive.checker.rules.monomials import score_polynomial
from expressive.errors import ExpressiveError
from expressive.search.bounds import Bound, Bracket, Effort, real_rank_at_most
from expressive.search.dimension.counts import weight_bound
from expressive.search.dimension.jacobian import jacobian_rank
from expressive.search.rank.activated import activated_upper, graph_before
from expressive.search.rank.closed_forms import gram_bound
from expressive.search.rank.cut import cut_bound
from expressive.search.rank.given_weights import given_rank
from expressive.search.rank.monomials import monomial_bounds, monomial_counts
from expressive.search.rank.real_minors import raised_by_minors
from expressive.search.rank.strategies import best_rank

_MOST_BITS = 2**20
_TOO_MANY = f"the count of the score's monomials has more than {_MOST_BITS:,} bits, which is the limit."


def real_rank(graph: Graph, rows: Rows, weights: Weights | None, effort: Effort) -> Rank:
    """The separation rank of the function itself. `graph` is the network on the grid."""
    if weights is not None and weights.F is not None:
        raise ExpressiveError("with real inputs a patch is its own features. Leave F out of the weights.")
    on_grid = best_rank(graph, rows, effort) if weights is None else given_rank(graph, rows, weights, effort)
    if graph.is_circuit:  # It is linear in each patch, so the two questions are one.
        return rank_result(graph, rows, on_grid, weights, real=True)
    upper = real_upper(graph, rows)
    lower = raised_by_minors(graph, rows, weights, on_grid.lower, upper.value, effort)
    bracket = Bracket(lower, upper, advice="No minor here meets the count of monomials.")
    return rank_result(graph, rows, bracket, weights, real=True)


def real_dimension(graph: Graph, effort: Effort) -> Dimension:
    """The dimension of the variety of the functions, for all the scores together."""
    if graph.is_circuit:
        return dimension(graph, effort, real=True)
    coefficients = _coefficients(graph)
    upper = min(coefficients, weight_bound(graph))
    lower, _ = jacobian_rank(graph, upper.value, effort, real=True)
    found = dimension_result(graph, Bracket(lower, upper), effort, real=True)
    return replace(found, entries=coefficients.value)


def _coefficients(graph: Graph) -> Bound:
    score = score_polynomial(graph, tuple(range(graph.size)), frontier=False)
    counts = list(monomial_counts(score, _MOST_BITS))
    if not counts:
        raise ExpressiveError(_TOO_MANY)
    monomials, grouping = min(counts)
    prove = partial(derive, graph, DimensionCount(grouping))
    return Bound(graph.outputs * monomials, "the number of coefficients", prove)


def real_upper(graph: Graph, rows: Rows) -> Bound:
    """A separation rank that no weights exceed."""
    if graph.is_circuit:
        return cut_bound(graph, rows)
    bounds = [gram_bound(graph, rows, _MOST_BITS, real=True)]
    for frontier in (True, False):
        bounds += monomial_bounds(graph, rows, _MOST_BITS, frontier)
    if before := graph_before(graph):
        activated = activated_upper(graph, rows, real_upper(before, rows))
        bounds.append(real_rank_at_most(activated.facts, rows, activated.reason))
    if not any(bounds):
        raise ExpressiveError(_TOO_MANY)
    return min(filter(None, bounds))
