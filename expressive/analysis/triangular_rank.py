"""The best of the searches for weights that compare the two sides. See proofs/triangular.md."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache

from expressive.analysis.encoding import encode
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.core import meter
from expressive.checker.legacy.core.facts import Facts, RankAtLeast
from expressive.checker.legacy.core.graph import Net
from expressive.checker.legacy.core.lowering import lower
from expressive.checker.legacy.core.reader import Rejected
from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.checker.legacy.rules import triangular as rule
from expressive.inputs.network import Network, network_of
from expressive.search.bounds import Bound
from expressive.search.rank.comparing.counts import count_plans
from expressive.search.rank.comparing.head import head_plan
from expressive.search.rank.comparing.identities import identity_plans
from expressive.search.rank.comparing.lanes import NoRoom
from expressive.search.rank.comparing.markers import marker_plans
from expressive.search.rank.comparing.meetings import meeting_plans, plain_plans
from expressive.search.rank.comparing.mirror import mirror_plans
from expressive.search.rank.comparing.path import paths
from expressive.search.rank.comparing.recurrence import recurrence_plan
from expressive.search.rank.comparing.tree import tree_plan
from expressive.search.rank.comparing.unshared import unshared_plans
from expressive.search.rank.triangular import Plan, Triangular, weights_at

MOST_WITNESS_BITS = 4096  # Of the rank. Some weights are as long, and each patch may have its own.
_LONG_BITS = 64
_MOST_FAILURES = 8  # Of one search's plans.
_WORK = (
    meter.WORK * 3 // 4
)  # For all the plans of one question. The rest is for the certificate's upper bound.


def plans(graph: Graph, rows: Rows) -> Iterator[Plan]:
    """Every search that suits the graph. Those that expect no comparison are left out."""
    if is_tree(graph) and (plan := tree_plan(graph, rows)):
        yield plan
        return
    if graph.templates > 1 and not graph.is_polynomial:
        yield from (plan for plan in _comparisons(graph, rows) if plan and plan.rank > 1 - plan.certain)
    for path in paths(graph)[-1:]:
        yield from plain_plans(path, rows)


def _comparisons(graph: Graph, rows: Rows) -> Iterator[Plan | None]:
    if isinstance(graph, Chain):
        yield head_plan(graph, rows)
    if graph.net.kind == "rnn":
        yield recurrence_plan(graph, rows)
    for path in paths(graph):
        if is_tree(graph) and graph.shared:
            yield from count_plans(graph, path, rows)
            yield from identity_plans(graph, path, rows)
        else:
            for search in (unshared_plans, mirror_plans, marker_plans, meeting_plans):
                yield from search(path, rows)


@lru_cache(maxsize=16)
def triangular_bound(graph: Graph, rows: Rows, beaten: int = 0) -> Bound | None:
    """The largest rank above `beaten` that a plan is seen to reach."""
    best, budget, failures = None, meter.Meter(_WORK), Counter[str]()
    for plan in sorted(plans(graph, rows), key=lambda plan: (-plan.rank, not plan.certain)):
        if plan.rank <= beaten:
            break
        if failures[plan.reason] >= _MOST_FAILURES:
            continue
        plan = plan._replace(write=cache(plan.write))
        rank = plan.rank if plan.certain else _confirmed(network_of(graph), plan, budget)
        failures[plan.reason] += rank < plan.rank
        if rank > beaten:
            best, beaten = _bound(graph, plan, rank), rank
    return best


def _confirmed(net: Network, plan: Plan, budget: meter.Meter) -> int:
    """A search cannot foresee all that a wiring does to its weights, so the checker runs them."""
    try:
        evidence: Triangular = plan.write()
        with meter.metered(budget):
            [fact] = Facts(rule.replay(_lowered(net), encode(evidence))).of(RankAtLeast)
    except (NoRoom, Rejected, meter.TooLarge):
        return 0
    return fact.rank


@lru_cache(maxsize=2)
def _lowered(net: Network) -> Net:
    return lower(net.describe())


def _bound(graph: Graph, plan: Plan, rank: int) -> Bound:
    bits = rank.bit_length() - 1
    length = _length(plan.write()) if bits > _LONG_BITS else 0
    reason = plan.reason + f". They need numbers of {length:,} bits or more" * (length > _LONG_BITS)
    witness = (lambda: weights_at(graph, plan.write(), plan.base)) if bits <= MOST_WITNESS_BITS else None
    return Bound(rank, reason, lambda: (plan.write(),), witness=witness)


def _length(evidence: Triangular) -> int:
    """Each power of B takes a bit at least. Many small comparisons give a huge rank with short numbers."""
    powers = {term.power for terms in evidence.weights for term in terms}
    return max(powers) - min(powers)
