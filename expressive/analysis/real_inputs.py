"""Ranks and dimensions where each patch is any vector of M real numbers. See proofs/real_inputs.md."""

from dataclasses import replace
from functools import partial
from math import isqrt

import numpy as np

from expressive.analysis import dimension as on_grid
from expressive.analysis.given_rank import given_rank
from expressive.analysis.rank import Rank, rank_result
from expressive.checker.description.keys import MAX_TEMPLATES
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import derive
from expressive.checker.rules.dimension import DimensionCount
from expressive.checker.rules.monomials import score_polynomial
from expressive.errors import ExpressiveError
from expressive.inputs.templates import Templates
from expressive.numerics.cost import work_scale
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import Bound, Bracket, Effort, real_rank_at_most
from expressive.search.dimension.counts import weight_bound
from expressive.search.dimension.jacobian import jacobian_rank
from expressive.search.rank.activated import activated_upper, graph_before
from expressive.search.rank.closed_forms import gram_bound
from expressive.search.rank.cut import cut_bound
from expressive.search.rank.minor import template_minor
from expressive.search.rank.monomials import monomial_bounds, monomial_counts
from expressive.search.rank.strategies import best_rank

MOST_BITS = 2**20
_TOO_MANY = f"the count of the score's monomials has more than {MOST_BITS:,} bits, which is the limit."
_WORK = 2**27  # Multiplications for one minor, at the default effort.
_FIRST_SIDE = 16
_LARGEST = 10**5  # Of a random weight or input.


def real_rank(graph: Graph, rows: Rows, weights: Weights | None, effort: Effort) -> Rank:
    """The separation rank of the function itself. `graph` is the network on the grid."""
    if weights is not None and weights.F is not None:
        raise ExpressiveError("with real inputs a patch is its own features. Leave F out of the weights.")
    grid = best_rank(graph, rows, effort) if weights is None else given_rank(graph, rows, weights, effort)
    if not graph.is_circuit:
        upper = real_upper(graph, rows)
        lower = _raised_by_minors(graph, rows, weights, grid.lower, upper.value, effort)
        grid = Bracket(lower, upper, advice="No minor here meets the count of monomials.")
    return rank_result(graph, rows, grid, weights, real=True)


def real_dimension(graph: Graph, effort: Effort) -> on_grid.Dimension:
    """The dimension of the variety of the functions, for all the scores together."""
    if graph.is_circuit:
        return on_grid.dimension(graph, effort, real=True)
    coefficients = _coefficients(graph)
    upper = min(coefficients, weight_bound(graph))
    lower, _ = jacobian_rank(graph, upper.value, effort, real=True)
    found = on_grid.dimension_result(graph, Bracket(lower, upper), effort, real=True)
    return replace(found, entries=coefficients.value)


def _coefficients(graph: Graph) -> Bound:
    score = score_polynomial(graph, tuple(range(graph.size)), frontier=False)
    counts = list(monomial_counts(score, MOST_BITS))
    if not counts:
        raise ExpressiveError(_TOO_MANY)
    monomials, grouping = min(counts)
    prove = partial(derive, graph, DimensionCount(grouping))
    return Bound(graph.outputs * monomials, "the number of coefficients", prove)


def real_upper(graph: Graph, rows: Rows) -> Bound:
    """A separation rank that no weights exceed."""
    if graph.is_circuit:
        return cut_bound(graph, rows)
    bounds = [gram_bound(graph, rows, MOST_BITS, real=True)]
    for frontier in (True, False):
        bounds += monomial_bounds(graph, rows, MOST_BITS, frontier)
    if before := graph_before(graph):
        activated = activated_upper(graph, rows, real_upper(before, rows))
        bounds.append(real_rank_at_most(activated.facts, rows, activated.reason))
    if not any(bounds):
        raise ExpressiveError(_TOO_MANY)
    return min(filter(None, bounds))


def _raised_by_minors(
    graph: Graph, rows: Rows, weights: Weights | None, lower: Bound, upper: int, effort: Effort
) -> Bound:
    """Templates are real inputs too. Random ones may do better: try larger minors while they are full."""
    work_per_entry = sum(node.products + 20 * node.size * node.channels for node in graph.linears)
    affordable = isqrt(int(_WORK * work_scale(effort.max_side)) // work_per_entry)
    largest = min(upper, effort.max_side, affordable, MAX_TEMPLATES // 2)
    generator, side = np.random.default_rng(effort.seed), max(_FIRST_SIDE, 2 * lower.value)
    while lower.value < largest:
        side = min(side, largest)
        drawn = weights if weights is not None else integer_weights(graph, generator, 1, _LARGEST)
        values = generator.integers(1, _LARGEST, (2 * side, 1, graph.templates))
        # Each patch shows a different vector in every input of its side.
        left, right = (
            generator.permuted(np.tile(np.arange(first, first + side)[:, None], patches), axis=0)
            for first, patches in ((0, len(rows)), (side, graph.size - len(rows)))
        )
        templates = Templates(values, (1,) * len(graph.shape), graph.shape)
        found = template_minor(graph, drawn, templates, rows, left, right, effort.seed)
        lower = max(lower, replace(found, reason=f"on real inputs, {found.reason}"))
        if found.value < side:
            break
        side *= 4
    return lower
