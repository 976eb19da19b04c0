"""A quick look at a large case, with the bounds that need no matrix and no search. It gives no verdict."""

from math import inf

from expressive.analysis.depth import rival_of
from expressive.checker.graph.graph import build
from expressive.claims.claim import Question
from expressive.claims.quantities import of_case
from expressive.claims.ranges import Case
from expressive.claims.truth import Range, decide
from expressive.claims.variants import changed
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import DEFAULT_EFFORT
from expressive.search.depth.rival import channels_needed, is_shallow
from expressive.search.rank.strategies import constructed_lower, structural_upper

_TOO_COSTLY = ("dimension", "universal", "efficiency")


def seems_false(question: Question, case: Case) -> bool:
    if case.network.real:
        return False
    values: dict[str, Range] = {}
    for name in sorted(question.names):
        variant = question.variant(name)
        if variant.name in ("rank", "best_rank"):
            values[name] = _ranks(changed(variant, case, question.networks))
        elif name == "shallow_channels":
            values[name] = _least_channels(question, case), inf
        elif variant.name not in _TOO_COSTLY:
            values |= of_case(frozenset([name]), question, case, DEFAULT_EFFORT).values
    if question.where and not decide(question.where.root, values):
        return False
    # The lower bounds are those of the best weights, which may be too few to refute the claim.
    best = "almost-all" if build(case.network).is_polynomial else "positive-measure"
    if best not in question.enough[False]:
        values |= {
            name: (int(name != "rank"), values[name][1])
            for name in ("rank", "shallow_channels")
            if name in values
        }
    return decide(question.formula.root, values) is False


def _ranks(case: Case) -> Range:
    """The grid's lower bounds hold on real inputs too, but not its upper bounds."""
    graph, rows = build(case.network.on_grid().one_score()), case.rows or ()
    upper = inf if case.network.real else structural_upper(graph, rows).value
    return constructed_lower(graph, rows).value, upper


def _least_channels(question: Question, case: Case) -> int | float:
    graph = build(case.network.one_score())
    rival = rival_of(graph, question.rival)
    if rival is None or not is_shallow(rival):
        return 1
    partitions = named_partitions(graph.net).values()
    return max(channels_needed(rival, rows, constructed_lower(graph, rows)).order for rows in partitions)
