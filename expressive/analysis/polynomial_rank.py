"""The bounds that are special to polynomial networks which are not circuits, and to the newer kinds."""

from collections.abc import Callable, Iterator
from math import log2

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.search.bounds import Bound
from expressive.search.rank.activated import activated_lower, activated_upper, before_activation
from expressive.search.rank.gram import gram_bound
from expressive.search.rank.hybrid import best_hybrid
from expressive.search.rank.monomials import monomial_bounds
from expressive.search.rank.multisets import multiset_bound
from expressive.search.rank.queries import query_bound
from expressive.search.rank.restriction import carried_over

Bounder = Callable[[Graph, Rows], Bound]


def polynomial_upper(graph: Graph, rows: Rows, known: Bound, upper_of: Bounder) -> Bound:
    """The least of a `known` bound and the counts of monomials. `upper_of` bounds another network."""
    bounds: list[Bound | None] = [known]
    if known.value > 1 and (before := before_activation(graph)):
        bounds.append(activated_upper(graph, rows, upper_of(before, rows)))
    if known.value > 1 and graph.is_polynomial:
        bounds += [
            gram_bound(graph, rows, log2(known.value)),
            *monomial_bounds(graph, rows, log2(known.value)),
        ]
    return min(filter(None, bounds))


def polynomial_constructions(graph: Graph, rows: Rows, lower_of: Bounder) -> Iterator[Bound | None]:
    """Lower bounds that build no matrix. `lower_of` bounds another network."""
    yield multiset_bound(graph, rows)
    yield query_bound(graph, rows)
    if hybrid := best_hybrid(graph, rows):
        yield carried_over(hybrid, rows, lower_of(hybrid.inner, rows), "a hybrid tree")
    if before := before_activation(graph):
        yield activated_lower(graph, before, rows)
