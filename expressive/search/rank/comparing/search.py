"""The best of the searches for weights that compare the two sides. See proofs/triangular.md."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache, partial

from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.checker.meter import WORK, Meter, metered
from expressive.checker.proof import Facts, derive
from expressive.checker.statements.quantities import rank_reached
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
_WORK = WORK * 3 // 4  # For all the plans of one question. The rest is for the certificate's upper bound.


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
    best, budget, failures = None, Meter(_WORK), Counter[str]()
    for plan in sorted(plans(graph, rows), key=lambda plan: (-plan.rank, not plan.certain)):
        if plan.rank <= beaten:
            break
        if failures[plan.reason] >= _MOST_FAILURES:
            continue
        plan = plan._replace(write=cache(plan.write))
        facts = None if plan.certain else _confirmed(graph, plan, budget)
        rank = plan.rank if plan.certain else rank_reached(facts, rows) if facts else 0
        failures[plan.reason] += rank < plan.rank
        if rank > beaten:
            best, beaten = _bound(graph, plan, rank, facts), rank
    return best


def _confirmed(graph: Graph, plan: Plan, budget: Meter) -> Facts | None:
    """A search cannot foresee all that a wiring does to its weights, so the rule runs them."""
    try:
        evidence = plan.write()
        with metered(budget):
            return derive(graph, evidence)
    except (NoRoom, Rejected, TooLarge):
        return None


def _bound(graph: Graph, plan: Plan, rank: int, facts: Facts | None) -> Bound:
    bits = rank.bit_length() - 1
    length = _length(plan.write()) if bits > _LONG_BITS else 0
    reason = plan.reason + f". They need numbers of {length:,} bits or more" * (length > _LONG_BITS)
    witness = partial(weights_at, graph, plan.write(), plan.base) if bits <= MOST_WITNESS_BITS else None
    return Bound(rank, reason, lambda: facts or derive(graph, plan.write()), witness=witness)


def _length(evidence: Triangular) -> int:
    """Each power of B takes a bit at least. Many small comparisons give a huge rank with short numbers."""
    powers = {term.power for terms in evidence.weights for term in terms}
    return max(powers) - min(powers)
