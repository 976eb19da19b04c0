"""The largest rank over all weights, for every graph that is not an arithmetic circuit."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from expressive.analysis import trials
from expressive.analysis.polynomial_rank import polynomial_constructions, polynomial_upper
from expressive.analysis.smooth_limits import smooth_limits
from expressive.analysis.triangular_rank import plans, triangular_bound
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, is_circuit
from expressive.numerics.cost import TooCostly, work_scale
from expressive.numerics.entries import fits_whole
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import Bound, Bracket, Effort
from expressive.search.placement import Restriction
from expressive.search.rank.counting import SHORTER_SIDE, counting_bound
from expressive.search.rank.cut import cut_bound
from expressive.search.rank.kronecker_plans import best_kronecker
from expressive.search.rank.minor import find_minor
from expressive.search.rank.restriction import carried_over, inner_tree, smaller_version
from expressive.search.rank.routing import routing_bound
from expressive.search.rank.shifted_tree import shifted_tree

_QUICK_SIDE = 128
_QUICK_WORK = 2**28  # Multiplications for all the trials of one partition.
_LARGE_SIDE = 512  # The checker's limit on a dense minor.
# A rectifier wastes a channel that is always on or always off, so these mix the signs in several shares.
_RANGES = ((-70, 99), (-99, 99), (-30, 99), (1, 99), (-70, 99), (-50, 99))

AnyRank = Callable[[Graph, Rows, Effort], Bracket]  # The largest rank of any graph, circuits included.


def nonlinear_upper(graph: Graph, rows: Rows) -> Bound:
    """A bound on the rank for all weights, from the wiring alone."""
    return polynomial_upper(graph, rows, counting_bound(graph, rows), _any_upper)


def _any_upper(graph: Graph, rows: Rows) -> Bound:
    return cut_bound(graph, rows) if is_circuit(graph) else nonlinear_upper(graph, rows)


def constructed_lower(graph: Graph, rows: Rows) -> Bound:
    """The best rank that a construction reaches, in any graph. No matrix is built."""
    best, full = (
        Bound(0, "no rank is negative"),
        graph.net.templates ** min(len(rows), graph.size - len(rows)),
    )
    for bound in filter(None, _constructions(graph, rows)):
        best = max(best, bound)
        if best.value == full:
            return best
    if is_circuit(graph) or graph.is_smooth:
        return best
    return triangular_bound(graph, rows, best.value) or best


def _constructions(graph: Graph, rows: Rows) -> Iterator[Bound | None]:
    for limiting in smooth_limits(graph):
        if limiting.graph.is_smooth:
            found = triangular_bound(limiting.graph, rows)
            yield found and limiting.carried_over(found)
        else:
            yield limiting.carried_over(constructed_lower(limiting.graph, rows))
    if not isinstance(graph, Chain):
        yield from polynomial_constructions(graph, rows, constructed_lower)
    elif graph.is_tree:
        yield routing_bound(graph, rows)
    elif found_tree := _tree_inside(graph):
        yield carried_over(found_tree, rows, constructed_lower(found_tree.inner, rows), "a tree")
        if shifted := shifted_tree(graph, found_tree.inner, rows):
            yield carried_over(
                shifted, rows, constructed_lower(shifted.inner, rows), "a tree of shifted taps"
            )
    kernel = graph.net.get("kernel")
    if isinstance(kernel, int) and kernel > 2 and kernel % 2 == 0 and not graph.is_polynomial:
        # Only an odd kernel is its own mirror image.
        for odd in smaller_version(graph, kernel=kernel - 1):
            yield carried_over(odd, rows, constructed_lower(odd.inner, rows), "a network of odd kernels")


def _tree_inside(graph: Graph) -> Restriction | None:
    if not isinstance(graph, Chain) or graph.is_tree or any(mix.groups > 1 for mix in graph.mixes):
        return None
    found = inner_tree(graph)
    return found[1] if found else None


def expected_lower(graph: Graph, rows: Rows) -> int:
    """A guess at `constructed_lower` that proves nothing. On a large image it is far quicker."""
    inner = [limiting.graph for limiting in smooth_limits(graph)] or [graph]
    return max((plan.rank for each in inner for plan in plans(each, rows)), default=0)


def nonlinear_rank(graph: Graph, rows: Rows, effort: Effort, of_any: AnyRank) -> Bracket:
    """Constructions, then the networks inside this one, then random weights where a minor could do better."""
    lower, side = constructed_lower(graph, rows), graph.templates ** min(len(rows), graph.size - len(rows))
    upper = Bound(side, SHORTER_SIDE) if lower.value == side else nonlinear_upper(graph, rows)
    if lower.value < upper.value and (tree := _tree_inside(graph)) and is_circuit(tree.inner):
        lower = max(lower, carried_over(tree, rows, of_any(tree.inner, rows, effort).lower, "a tree"))
    if graph.is_smooth:
        for limiting in smooth_limits(graph):
            if lower.value < min(upper.value, _LARGE_SIDE) and not limiting.graph.is_smooth:
                lower = max(lower, limiting.carried_over(of_any(limiting.graph, rows, effort).lower))
        return Bracket(lower, upper, advice="No weights are known that reach the upper bound.")
    if graph.is_polynomial and lower.value < upper.value and not fits_whole(graph, rows, _QUICK_SIDE):
        lower = best_kronecker(graph, rows, effort, lower.value) or lower
    generator, side = np.random.default_rng(effort.seed), _affordable_side(graph, effort)
    large = min(int(_LARGE_SIDE * work_scale(effort.max_side) ** 0.5), effort.max_side)
    for low, high in _RANGES[: 2 if graph.is_polynomial or graph.size > 16 else None]:
        if lower.value >= side // 2 and side < large and fits_whole(graph, rows, large):
            side = large
        if lower.value < min(upper.value, side):
            weights = integer_weights(graph, generator, low, high)
            with suppress(TooCostly):
                found = find_minor(graph, rows, weights, Effort(side, effort.seed)).bound
                lower = max(lower, found)
    if not graph.is_polynomial:
        # Random weights are seldom tied or without biases, and such weights may do better.
        change = {"bias": None, "output_bias": None} if graph.has_bias else {"shared": True}
        for plainer in smaller_version(graph, **change) if lower.value < min(upper.value, side) else ():
            found = of_any(plainer.inner, rows, effort).lower
            lower = max(lower, carried_over(plainer, rows, found, "a plainer network"))
    advice = "No weights are known that reach the upper bound. Weights of your own (--weights) may do better."
    bracket = Bracket(lower, upper, advice=advice)
    if graph.is_polynomial and side and fits_whole(graph, rows, large):
        return trials.narrow(graph, rows, bracket, Effort(large, effort.seed))
    return bracket


def _affordable_side(graph: Graph, effort: Effort) -> int:
    """The side of a submatrix whose entries take a moment, or 0. A larger `max_side` buys more."""
    each = sum(node.products + 50 * node.size * node.channels for node in graph.linears)
    side = int(min(_QUICK_SIDE**2, _QUICK_WORK / each) ** 0.5 * work_scale(effort.max_side) ** 0.5)
    return (
        min(side, effort.max_side)
        if side >= 2 and graph.size + sum(node.size for node in graph.reduces) <= 2**13
        else 0
    )
