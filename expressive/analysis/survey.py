"""How is the rank distributed over random weights?"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from math import sqrt

import numpy as np

from expressive.analysis.result import Result
from expressive.checker.counts import input_count
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.inputs.network import Network, network_of
from expressive.numerics.distributions import random_values
from expressive.running.executor import Workers
from expressive.running.progress import Progress
from expressive.search.bounds import DEFAULT_EFFORT, Effort
from expressive.search.rank.drawn_weights import drawn_ranks, first_side

_Z_95 = 1.959964  # The normal quantile of a 95% interval.
_PROBABLE_BELOW = 0.5  # A rank that is more likely than this to be too low counts as a lower bound.

# How sure a trial's rank is. Past the largest side, a trial only gives a lower bound.
STANDINGS = ("proved", "probable", "at_least")


@dataclass(frozen=True)
class SurveyPlan:
    """Everything that decides the outcome of each trial."""

    network: Network
    rows: Rows
    distribution: str
    effort: Effort


@dataclass(frozen=True)
class Tally:
    """Trials by (rank, standing), and the largest failure bound of a probable one."""

    counts: Counter[tuple[int, str]] = field(default_factory=Counter)
    failure: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts, max(self.failure, other.failure))

    def by_rank(self, *standings: str) -> dict[int, int]:
        ranks = sorted({rank for rank, standing in self.counts if standing in standings})
        return {rank: sum(self.counts[rank, standing] for standing in standings) for rank in ranks}


@dataclass(frozen=True)
class Survey(Result):
    """`histogram` maps a rank to its trials, and `intervals` to a 95% interval for its probability.

    Each of the `probable` trials is wrong with probability at most `failure`. Trials that only gave a
    lower bound are in `at_least`, and not in the histogram.
    """

    network: Network
    rows: Rows
    distribution: str
    seed: int
    trials: int
    histogram: dict[int, int]
    intervals: dict[int, tuple[float, float]]
    median: Count | None
    proved: int
    probable: int
    failure: float
    at_least: dict[int, int]


def survey(
    graph: Graph,
    rows: Rows,
    trials: int,
    distribution: str = "uniform",
    effort: Effort = DEFAULT_EFFORT,
    workers: Workers | None = None,
    progress: Progress | None = None,
    done: Tally | None = None,
    save: Callable[[Tally], None] | None = None,
) -> Survey:
    """Run trials 0, 1, ... in order, going on from those `done`. `save` sees the tally of each prefix."""
    plan, tally = SurveyPlan(network_of(graph), rows, distribution, effort), done or Tally()
    batches = _batches(graph, first_side(graph, rows, effort), tally.counts.total(), trials)
    for batch in (workers or Workers(1)).map(partial(_run, plan), batches):
        tally += batch
        if save:
            save(tally)
        if progress:
            progress(tally.counts.total(), trials)
    return summarize_tally(plan, tally)


def _batches(graph: Graph, side: int, first: int, trials: int) -> Iterator[range]:
    """Enough trials to a job that sending it costs little, and few enough to show progress."""
    cost = min(input_count(graph.templates, graph.size), side**2) + 100 * graph.parameters + 300 * graph.sites
    size = max(1, min(250, 3_000_000 // cost))
    return (range(start, min(start + size, trials)) for start in range(first, trials, size))


def _run(plan: SurveyPlan, trials: range) -> Tally:
    graph = build(plan.network)
    values = np.array([random_values(graph, plan.distribution, plan.effort.seed, trial) for trial in trials])
    found = drawn_ranks(graph, plan.rows, values, plan.effort)
    counts = Counter((rank, _standing(failure)) for rank, failure in found)
    return Tally(counts, max((failure for _, failure in found if failure < _PROBABLE_BELOW), default=0.0))


def _standing(failure: float) -> str:
    if failure == 0:
        return "proved"
    return "probable" if failure < _PROBABLE_BELOW else "at_least"


def summarize_tally(plan: SurveyPlan, tally: Tally) -> Survey:
    histogram, at_least = tally.by_rank("proved", "probable"), tally.by_rank("at_least")
    trials = tally.counts.total()

    def interval(rank: int) -> tuple[float, float]:
        # A trial with only a lower bound may have any rank from there up.
        possible = histogram[rank] + sum(count for bound, count in at_least.items() if bound <= rank)
        return wilson(histogram[rank], trials)[0], wilson(possible, trials)[1]

    return Survey(
        network=plan.network,
        rows=plan.rows,
        distribution=plan.distribution,
        seed=plan.effort.seed,
        trials=trials,
        histogram=histogram,
        intervals={rank: interval(rank) for rank in histogram},
        median=None if at_least else _median(histogram),
        proved=sum(tally.by_rank("proved").values()),
        probable=sum(tally.by_rank("probable").values()),
        failure=tally.failure,
        at_least=at_least,
    )


def wilson(count: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a probability."""
    centre = count + _Z_95**2 / 2
    spread = _Z_95 * sqrt(count * (1 - count / trials) + _Z_95**2 / 4)
    low, high = ((centre + sign * spread) / (trials + _Z_95**2) for sign in (-1, 1))
    return round(max(low, 0.0), 9), round(min(high, 1.0), 9)


def _median(histogram: dict[int, int]) -> int | None:
    """The lower one, if there are two."""
    half = sum(histogram.values()) / 2
    running_totals = zip(histogram, accumulate(histogram.values()))
    return next((rank for rank, total in running_totals if total >= half), None)
