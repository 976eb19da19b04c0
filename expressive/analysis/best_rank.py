"""The largest rank over all weights, which almost all weights reach when the network is polynomial."""

from dataclasses import replace
from functools import partial

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, is_circuit
from expressive.search.bounds import DEFAULT_EFFORT, Bound, Bracket, Effort
from expressive.search.rank.cut import cut_bound
from expressive.search.rank.routing import routing_bound


def structural_upper(graph: Graph, rows: Rows) -> Bound:
    """A bound on the rank for all weights, from the wiring alone."""
    if is_circuit(graph):
        return cut_bound(graph, rows)
    from expressive.analysis.nonlinear_rank import nonlinear_upper

    return nonlinear_upper(graph, rows)


def best_rank(graph: Graph, rows: Rows, effort: Effort = DEFAULT_EFFORT) -> Bracket:
    """A witness from below, and a bound on all weights from above."""
    if is_circuit(graph):
        return _circuit_rank(graph, rows, effort)
    from expressive.analysis.nonlinear_rank import nonlinear_rank

    return nonlinear_rank(graph, rows, effort, best_rank)


def _circuit_rank(graph: Chain, rows: Rows, effort: Effort) -> Bracket:
    """Try ever dearer witnesses until one meets the cut: a routing, an assembly, then random weights."""
    lower, upper = routing_bound(graph, rows), cut_bound(graph, rows)
    assert lower is not None, "a circuit has gates"
    if lower.value == upper.value:
        return Bracket(lower, upper)
    from expressive.analysis import trials
    from expressive.search.rank.routing_generic import assembly_bound

    if (assembled := assembly_bound(graph, rows, effort)).value > lower.value:
        lower = assembled
        if lower.value <= effort.max_side and trials.affordable(graph, effort):
            lower = replace(lower, witness=partial(trials.witness, graph, rows, lower.value, effort))
    return trials.narrow(graph, rows, Bracket(lower, upper), effort)
