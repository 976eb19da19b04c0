"""The rank after a polynomial output activation, from the rank before it. See proofs/activated.md."""

from dataclasses import dataclass

from expressive.checker.counts import monomials
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import is_circuit
from expressive.checker.operators.degrees import activation_degrees
from expressive.checker.operators.operator import Operator
from expressive.search.bounds import Bound, Evidence
from expressive.search.rank.routing import routing_bound


@dataclass(frozen=True)
class Activated(Evidence):
    """`evidence` speaks about the same network without its output activation."""

    rule = "activated"
    rows: Rows
    evidence: tuple[Evidence, ...]


def before_activation(graph: Graph) -> Graph | None:
    """The network without its output activation, if it has one that is a polynomial."""
    activation = graph.net.architecture.output_activation
    return build(graph.net.replace(output_activation=None)) if activation and activation.polynomial else None


def activated_upper(graph: Graph, rows: Rows, before: Bound) -> Bound:
    """The score is a polynomial in the terms of the sum that it was before."""
    value = monomials(before.value, *activation_degrees(graph.maps[-1].activation))
    reason = f"a count of the terms once the output activation is multiplied out. Before it: {before.reason}"
    return Bound(value, reason, lambda: (Activated(rows, before.evidence()),))


def activated_lower(graph: Graph, before: Graph, rows: Rows) -> Bound | None:
    """Hypotheses: a circuit, under an activation that is not constant. A diagonal matrix keeps its rank."""
    if not is_circuit(before) or _is_constant(graph.maps[-1].activation):
        return None
    routed = routing_bound(before, rows)
    assert routed is not None, "a circuit has gates"
    return Bound(routed.value, routed.reason, lambda: (Activated(rows, routed.evidence()),))


def _is_constant(activation: Operator) -> bool:
    points = range(activation_degrees(activation)[1] + 1)
    return len({activation(z) for z in points}) == 1
