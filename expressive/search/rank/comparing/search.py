"""The best plan of all the constructions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.exact import Number, simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Sparse, Weights
from expressive.checker.meter import WORK, Meter, metered
from expressive.checker.proof import derive
from expressive.checker.rules.triangular import Triangular, WeightTerm, collector_paused
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound, rank_at_least
from expressive.search.rank.comparing.draft import CONSTANT, RESULT, Draft, NotEnoughChannels, Plan, Read
from expressive.search.rank.comparing.head import head_plans
from expressive.search.rank.comparing.markers import marker_plans
from expressive.search.rank.comparing.meetings import meeting_plans
from expressive.search.rank.comparing.mirror import mirror_plans
from expressive.search.rank.comparing.path import Path, paths
from expressive.search.rank.comparing.recurrence import recurrence_plans
from expressive.search.rank.comparing.shared_tree import count_plans, identity_plans
from expressive.search.rank.comparing.tree import tree_plan
from expressive.search.rank.comparing.unshared import unshared_plans
from expressive.search.rank.witness_length import bits_of_powers

MOST_WITNESS_BITS = 4096  # Of the rank. Some weights are as long, and each patch may have its own.
_MOST_FAILURES = 8  # Of one construction's plans.
_WORK = WORK * 3 // 4  # For all the plans of one question. The rest is for the certificate's upper bound.


@collector_paused()
def triangular_bound(graph: Graph, rows: Rows, beaten: int = 0) -> Bound | None:
    """The largest rank above `beaten` that a plan reaches. A plan is tried only if the better ones fail."""
    best, budget = None, Meter(_WORK)
    failures: Counter[str] = Counter()  # By the plan's reason, which names its construction.
    for plan in sorted(plans(graph, rows), key=lambda plan: (plan.rank, plan.is_certain), reverse=True):
        if plan.rank <= beaten:
            break
        if failures[plan.reason] == _MOST_FAILURES:
            continue
        bound = _tried(graph, plan, budget)
        if bound is None or bound.value < plan.rank:
            failures[plan.reason] += 1
        if bound and bound.value > beaten:
            best, beaten = bound, bound.value
    return best


def plans(graph: Graph, rows: Rows) -> Iterator[Plan]:
    """Those of every construction that suits the graph. In an unshared tree, one search covers them all."""
    if plan := tree_plan(graph, rows):
        yield plan
        return
    if graph.templates > 1 and not graph.is_polynomial:
        yield from (plan for plan in _comparing_plans(graph, rows) if plan.rank > 1)
    if paths(graph):
        yield from _plain_plans(paths(graph)[-1], rows)


def _comparing_plans(graph: Graph, rows: Rows) -> Iterator[Plan]:
    yield from head_plans(graph, rows)
    yield from recurrence_plans(graph, rows)
    constructions = [unshared_plans, mirror_plans, marker_plans, meeting_plans]
    if graph.is_tree and graph.shares_weights:
        constructions = [count_plans, identity_plans]
    for path in paths(graph):
        for construction in constructions:
            yield from construction(path, rows)


def _plain_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    """What is left when nothing compares: a constant plus one patch of each side, or the constant alone."""
    if 0 < len(rows) < path.graph.size and path.graph.templates > 1:
        reason = "positive weights add up a row patch and a column patch"
        yield Plan(2, reason, partial(_write_plain, path, rows, with_patches=True))
    reason = "positive weights give a positive score"
    yield Plan(1, reason, partial(_write_plain, path, rows, with_patches=False))


def _write_plain(path: Path, rows: Rows, with_patches: bool) -> Triangular:
    draft, reads = Draft(path.graph, rows), [Read(CONSTANT)]
    if with_patches:
        draft.add_pair(rows[0], columns_of(path.graph.size, rows)[0], 2)
        reads += [Read(RESULT, tap) for tap in range(path.stages[0].tap_count)]
    draft.add_lanes(path, {RESULT: {1: 1}}, [{RESULT: reads}])
    return draft.finished()


def _tried(graph: Graph, plan: Plan, budget: Meter) -> Bound | None:
    """Most plans cannot foresee all that a wiring does to their weights, so the rule runs them at once."""
    try:
        evidence = plan.write()
        if plan.is_certain:
            bound = Bound(plan.rank, plan.reason, partial(derive, graph, evidence))
        else:
            with metered(budget):
                bound = rank_at_least(derive(graph, evidence), evidence.rows, plan.reason)
    except (NotEnoughChannels, Rejected, TooLarge):
        return None
    is_written = bound.value.bit_length() - 1 <= MOST_WITNESS_BITS
    witness = partial(weights_at, graph, evidence, plan.base) if is_written else None
    return replace(bound, witness=witness, witness_bits=bits_of_powers(evidence, plan.base))


def weights_at(graph: Graph, evidence: Triangular, base: int) -> Weights:
    """The weights for one value of B."""
    terms: dict[tuple[int, int | None], list[WeightTerm]] = defaultdict(list)
    for slot, listed in enumerate(evidence.weights):
        for term in listed:
            terms[slot, term.matrix].append(term)
    power = cache(lambda exponent: simplest(Fraction(base) ** exponent))
    sparse = cache(Sparse)  # Equal matrices are one object.

    def matrix(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
        cells: dict[tuple[int, int], Number] = defaultdict(int)
        for term in (*terms.get((slot, None), ()), *terms.get((slot, index), ())):
            cells[term.out, term.column] += term.coefficient * power(term.power)
        return sparse(shape, 0, tuple((*cell, simplest(value)) for cell, value in cells.items()))

    return fill_weights(graph, matrix)
