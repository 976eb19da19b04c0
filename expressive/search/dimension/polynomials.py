"""An upper bound on the dimension of the polynomials that a network computes. See proofs/polynomials.md."""

from dataclasses import dataclass
from math import comb

from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.operators.degrees import activation_degrees
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later
from expressive.search.rank.monomials import Grouping


@dataclass(frozen=True)
class Polynomials(LegacyEvidence):
    """The monomials of a score are counted with this grouping of the patches. With None, the weights are."""

    rule = "polynomials"
    grouping: Grouping | None


def weight_bound(graph: Graph) -> Bound:
    """The weights, less the changes of them that leave every score as it is."""
    idle = _idle_directions(graph) if isinstance(graph, Chain) else 0
    reason = (
        "the weights, less those that only rescale or rotate channels" if idle else "the number of weights"
    )
    return Bound(graph.parameters - idle, reason, later(graph, lambda: Polynomials(None)))


def _idle_directions(graph: Chain) -> int:
    idle = 0
    for _, pool in graph.layers:
        least, most = activation_degrees(pool.activation)
        is_even = pool.pooling.has("product") and len(set(map(len, pool.windows))) == 1
        if least == most > 0 and (not pool.pools or pool.pooling.has("additive") or is_even):
            idle += pool.channels
    mix, pool = graph.layers[-1]
    is_quadric = activation_degrees(pool.activation) == (2, 2) and len(mix.taps) == mix.groups == 1
    if is_quadric and graph.outputs == 1 and not pool.pools:
        [inputs] = mix.slot.inputs
        rank = min(mix.channels, inputs)
        idle += mix.channels * inputs - (rank * inputs - comb(rank, 2))
    return idle
