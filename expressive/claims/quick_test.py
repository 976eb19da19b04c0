"""A quick test of a case that may be huge, with the bounds that need no matrix and no search.

It only says where to look for a counterexample. Every verdict comes from `judge`.
"""

from math import inf

from expressive.analysis.depth import rival_of
from expressive.checker.statements.rival import is_shallow
from expressive.claims.cases.architectures import Case
from expressive.claims.cases.variants import case_of
from expressive.claims.intervals import Bounds, decide
from expressive.claims.language import Question
from expressive.claims.quantities import known_of, score_graph
from expressive.claims.weights.search import extent_of_the_best
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import DEFAULT_EFFORT
from expressive.search.depth.rival import channels_needed
from expressive.search.rank.strategies import constructed_lower, structural_upper

_TOO_COSTLY = ("dimension", "universal", "efficiency")


def seems_false(question: Question, case: Case) -> bool:
    if case.network.real:
        return False
    # A lower bound is reached by the best weights, which may be too few to refute the claim.
    best_may_refute = question.is_settled_by(False, extent_of_the_best(score_graph(case.network)))
    values: dict[str, Bounds] = {}
    for name in sorted(question.names):
        variant = question.variant(name)
        if variant.name == "best_rank":
            values[name] = _best_rank(case_of(variant, question, case))
        elif name == "rank":
            low, high = _best_rank(case)
            values[name] = (low if best_may_refute else 0), high
        elif name == "shallow_channels":
            values[name] = (_least_shallow_channels(question, case) if best_may_refute else 1), inf
        elif variant.name not in _TOO_COSTLY:
            values |= known_of([name], question, case, DEFAULT_EFFORT).values
    if question.where and not decide(question.where.term, values):
        return False
    return decide(question.formula.term, values) is False


def _best_rank(case: Case) -> Bounds:
    """The grid's lower bounds hold on real inputs too, but not its upper bounds."""
    graph, rows = score_graph(case.network), case.rows or ()
    upper = inf if case.network.real else structural_upper(graph, rows).value
    return constructed_lower(graph, rows).value, upper


def _least_shallow_channels(question: Question, case: Case) -> int | float:
    graph = score_graph(case.network)
    rival = rival_of(graph, question.rival)
    if rival is None or not is_shallow(rival):
        return 1
    partitions = named_partitions(graph.net).values()
    return max(channels_needed(rival, rows, constructed_lower(graph, rows)).order for rows in partitions)
