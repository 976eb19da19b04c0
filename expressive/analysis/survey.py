"""How is the rank distributed over random weights?"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import sqrt

import numpy as np

from expressive.analysis.result import Result
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.inputs.network import Network, network_of
from expressive.numerics.distributions import random_values
from expressive.running.executor import Workers
from expressive.running.progress import Progress
from expressive.search.bounds import DEFAULT_EFFORT, MAX_SIDE, Effort
from expressive.search.rank.drawn_weights import drawn_ranks, first_side, settles_all, settles_low_ranks

_Z_95 = 1.959964
_PROBABLE_BELOW = 0.5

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


def outlook(graph: Graph, rows: Rows, effort: Effort) -> str | None:
    """What a survey will not be able to tell, to be said before it starts."""
    if settles_all(graph, rows, effort.max_side):
        return None
    longer = graph.templates ** min(max(len(rows), graph.size - len(rows)), 64)
    enough = longer <= MAX_SIDE and settles_all(graph, rows, longer)
    side = first_side(graph, rows, effort)
    if settles_low_ranks(graph, effort):
        told = f"Ranks up to about {side * 3 // 4:,} will be found, and higher ones only bounded from below."
    else:
        told = f"Unless few of its lines differ, a trial will give only a lower bound, seldom above {side:,}."
    way_out = f" --max-side {longer} takes it whole, in far more time." if enough else ""
    return f"The whole matricization is too large for --max-side {effort.max_side}. {told}{way_out}"


def _batches(graph: Graph, side: int, first: int, trials: int) -> Iterator[range]:
    """Enough trials to a job that sending it costs little, and few enough to show progress."""
    cost = min(graph.templates ** min(graph.size, 30), side**2) + 100 * graph.parameters
    size = max(1, min(250, 3_000_000 // cost))
    return (range(start, min(start + size, trials)) for start in range(first, trials, size))


def _run(plan: SurveyPlan, trials: range) -> Tally:
    graph = build(plan.network)
    counts: Counter[tuple[int, str]] = Counter()
    worst = 0.0
    values = np.array([random_values(graph, plan.distribution, plan.effort.seed, trial) for trial in trials])
    for rank, failure in drawn_ranks(graph, plan.rows, values, plan.effort):
        standing = "proved" if not failure else "probable" if failure < _PROBABLE_BELOW else "at_least"
        counts[rank, standing] += 1
        worst = max(worst, failure) if standing == "probable" else worst
    return Tally(counts, worst)


def summarize_tally(plan: SurveyPlan, tally: Tally) -> Survey:
    histogram, at_least = tally.by_rank("proved", "probable"), tally.by_rank("at_least")
    trials = tally.counts.total()
    return Survey(
        network=plan.network,
        rows=plan.rows,
        distribution=plan.distribution,
        seed=plan.effort.seed,
        trials=trials,
        histogram=histogram,
        intervals={
            # A trial with only a lower bound may have any rank from there up.
            rank: (
                wilson(count, trials)[0],
                wilson(count + sum(n for bound, n in at_least.items() if bound <= rank), trials)[1],
            )
            for rank, count in histogram.items()
        },
        median=None if at_least else _median(histogram),
        proved=sum(tally.by_rank("proved").values()),
        probable=sum(tally.by_rank("probable").values()),
        failure=tally.failure,
        at_least=at_least,
    )


def wilson(count: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a probability."""
    centre, spread = count + _Z_95**2 / 2, _Z_95 * sqrt(count * (1 - count / trials) + _Z_95**2 / 4)
    low, high = ((centre + sign * spread) / (trials + _Z_95**2) for sign in (-1, 1))
    return round(max(low, 0.0), 9), round(min(high, 1.0), 9)


def _median(histogram: dict[int, int]) -> int | None:
    left = (sum(histogram.values()) + 1) // 2
    for rank, count in histogram.items():
        left -= count
        if left <= 0:
            return rank
    return None
