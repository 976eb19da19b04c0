"""Bounds on the rank after a polynomial output activation. See proofs/activated.md."""

from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import derive
from expressive.checker.rules.activated import Activated, before_activation
from expressive.search.bounds import Bound, rank_at_least, rank_at_most


def graph_before(graph: Graph) -> Graph | None:
    """The network without its output activation, if it has one that is a polynomial."""
    activation = graph.output_activation
    return build(before_activation(graph)) if activation and activation.polynomial else None


def activated_upper(graph: Graph, rows: Rows, before: Bound) -> Bound:
    """The score is a polynomial in the terms of the sum that it was `before`."""
    reason = f"a count of the terms once the output activation is multiplied out. Before it: {before.reason}"
    return rank_at_most(derive(graph, Activated(rows, before.facts)), rows, reason)


def activated_lower(graph: Graph, rows: Rows, routed: Bound) -> Bound:
    """A circuit's routing gives a diagonal matrix, which keeps its rank."""
    return rank_at_least(derive(graph, Activated(rows, routed.facts)), rows, routed.reason)
