"""Ranks and dimensions where each patch is any vector of M real numbers. See proofs/real_inputs.md."""

from dataclasses import replace
from functools import partial
from math import isqrt

import numpy as np

from expressive.analysis import dimension as on_grid
from expressive.analysis.given_rank import given_rank
from expressive.analysis.rank import Rank, rank_result
from expressive.checker.counts import monomials
from expressive.checker.description.keys import MAX_TEMPLATES
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import is_circuit
from expressive.checker.operators.degrees import activation_degrees
from expressive.checker.proof import derive
from expressive.errors import ExpressiveError
from expressive.inputs.templates import Templates
from expressive.numerics.cost import work_scale
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import Bound, Bracket, Effort
from expressive.search.dimension.jacobian import jacobian_rank
from expressive.search.dimension.polynomials import Polynomials, weight_bound
from expressive.search.rank.activated import activated_upper, graph_before
from expressive.search.rank.cut import cut_bound
from expressive.search.rank.gram import gram_bound
from expressive.search.rank.minor import template_minor
from expressive.search.rank.monomials import monomial_bounds, monomial_counts
from expressive.search.rank.strategies import best_rank

MOST_BITS = 2**20
_WORK = 2**27  # Multiplications for one minor, at the default effort.
_FIRST_SIDE = 16
_LARGEST = 10**5  # Of a random weight or input.


def real_rank(graph: Graph, rows: Rows, weights: Weights | None, effort: Effort) -> Rank:
    """The separation rank of the function itself. `graph` is the network on the grid."""
    if weights is not None and weights.F is not None:
        raise ExpressiveError("with real inputs a patch is its own features. Leave F out of the weights.")
    grid = best_rank(graph, rows, effort) if weights is None else given_rank(graph, rows, weights, effort)
    if not is_circuit(graph):
        upper = real_upper(graph, rows)
        lower = _raised(graph, rows, weights, grid.lower, upper.value, effort)
        grid = Bracket(lower, upper, advice="No minor here meets the count of monomials.")
    return rank_result(graph, rows, grid, weights, real=True)


def real_dimension(graph: Graph, effort: Effort) -> on_grid.Dimension:
    """The dimension of the variety of the functions, for all the scores together."""
    if is_circuit(graph):
        return on_grid.dimension(graph, effort, real=True)
    counts = monomial_counts(graph, tuple(range(graph.size)), MOST_BITS, frontier=False)
    terms, grouping, _ = min(counts, default=(None, None, 0))
    if terms is None:
        raise ExpressiveError(_TOO_MANY)
    ambient = Bound(
        graph.outputs * terms, "the number of coefficients", partial(derive, graph, Polynomials(grouping))
    )
    upper = min(ambient, weight_bound(graph))
    lower, _ = jacobian_rank(graph, upper.value, effort, real=True)
    return replace(
        on_grid.dimension_result(graph, Bracket(lower, upper), effort, real=True), entries=ambient.value
    )


_TOO_MANY = f"the count of the score's monomials has more than {MOST_BITS:,} bits, which is the limit."


def real_upper(graph: Graph, rows: Rows) -> Bound:
    if is_circuit(graph):
        return cut_bound(graph, rows)
    bounds = [gram_bound(graph, rows, MOST_BITS, real=True)]
    for frontier in (True, False):
        bounds += monomial_bounds(graph, rows, MOST_BITS, frontier)
    if before := graph_before(graph):
        inner = real_upper(before, rows)
        terms = monomials(inner.value, *activation_degrees(graph.maps[-1].activation))
        bounds.append(replace(activated_upper(graph, rows, inner), value=terms))
    if not any(bounds):
        raise ExpressiveError(_TOO_MANY)
    return min(filter(None, bounds))


def _raised(
    graph: Graph, rows: Rows, weights: Weights | None, lower: Bound, upper: int, effort: Effort
) -> Bound:
    """Templates are real inputs too. Random ones may do better: try larger minors while they are full."""
    each = sum(node.products + 20 * node.size * node.channels for node in graph.linears)
    affordable = isqrt(int(_WORK * work_scale(effort.max_side)) // each)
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
