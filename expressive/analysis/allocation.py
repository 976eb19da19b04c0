"""Which channels give the largest proved rank, within a budget of weights?"""

from dataclasses import dataclass

from expressive.analysis.rank import Rank, rank
from expressive.analysis.result import Result, conjoin
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.exact import Count
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import Proof
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.search.bounds import Effort
from expressive.search.channels import Channels, ChannelSearch

_MOST_POINTS = 12


@dataclass(frozen=True)
class Point:
    """Channels that were found for a smaller budget, and a rank that they are proved to reach."""

    channels: Channels
    parameters: Count
    lower: Count


@dataclass(frozen=True)
class Allocation(Result):
    """With several partitions, the rank of some channels is their least rank on any of them.

    `lower` and `upper` bracket the rank of the chosen `channels`. No channels within the budget, and
    within the limit on a layer's width, pass `ceiling`. The choice is `optimal` when `lower` reaches it,
    unless a layer stands at that limit.
    """

    network: Network
    budget: Count
    channels: Channels
    parameters: Count
    lower: Count
    upper: Count
    ceiling: Count
    optimal: bool
    ranks: tuple[Rank, ...]
    curve: tuple[Point, ...]
    figure: str | None = None  # The file in which the curve was drawn.

    def proof(self) -> Proof:
        """The ranks of the chosen channels. The search that rules out the others is not replayed."""
        return conjoin(*(found.proof() for found in self.ranks))


def allocate(net: Network, partitions: list[Rows], budget: int, effort: Effort) -> Allocation:
    search = ChannelSearch(net, partitions, effort)
    if (least := search.parameters(search.narrowest)) > budget:
        raise ExpressiveError(
            f"budget: even the narrowest channels take {least:,} weights. Give at least that."
        )
    best, ceiling = search.rule_out_better(search.climb(budget), budget)
    chosen = net.with_channels(search.trimmed(best))
    ranks = tuple(rank(build(chosen.one_score()), rows, effort=effort) for rows in partitions)
    lower, upper = min(found.lower for found in ranks), min(found.upper for found in ranks)
    parameters = build(chosen).parameters
    cheaper = [point for point in _smaller_budgets(search, chosen.channels) if point.lower < lower]
    curve = (*cheaper, Point(chosen.channels, parameters, lower))
    optimal = lower >= ceiling and max(chosen.channels) < MAX_CHANNELS
    return Allocation(
        chosen, budget, chosen.channels, parameters, lower, upper, ceiling, optimal, ranks, curve
    )


def _smaller_budgets(search: ChannelSearch, best: Channels) -> list[Point]:
    """The best channels found at budgets evenly spaced in logarithm. Each gains on the one before."""
    least, most = search.parameters(search.narrowest), search.parameters(best)
    points: list[Point] = []
    for step in range(_MOST_POINTS):
        channels = search.first_guess(int(least * (most / least) ** (step / _MOST_POINTS)), best)
        point = Point(channels, search.parameters(channels), search.constructed_lower(channels))
        if not points or point.lower > points[-1].lower:
            points = [earlier for earlier in points if earlier.parameters < point.parameters] + [point]
    return points
