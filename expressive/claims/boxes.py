"""Growing a proved box around a point whose rank settles a claim."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from expressive.analysis.encoding import encode
from expressive.checker.errors import Rejected
from expressive.checker.exact import Count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.core.lowering import lower as lower_network
from expressive.checker.legacy.core.meter import Meter, TooLarge  # type: ignore[attr-defined]
from expressive.checker.legacy.rules.box import ranks
from expressive.checker.meter import metered
from expressive.checker.proof import Statement
from expressive.claims import points
from expressive.search.bounds import Bracket, Effort
from expressive.search.rank.minor import find_minor
from expressive.search.rank.rank_box import RankBox, changes, inverted_minor, moved

RADII = tuple(Fraction(1, 10**digits) for digits in (24, 16, 12, 8, 6, 4, 3, 2, 1))
MAX_MINOR = 96

_MOST_CENTRES = 8
_WORK = 20_000_000


@dataclass(frozen=True)
class RankBoxStatement(Statement):
    """In some box of positive volume the rank is between two bounds, and the score feels so many patches."""

    kind = "rank_box"
    rows: Rows
    lower: Count
    upper: Count
    patches: int


class Grown(NamedTuple):
    centre: Weights
    radius: Fraction
    statement: RankBoxStatement
    evidence: RankBox


@dataclass(frozen=True)
class BoxSearch:
    """`settles(low, high)` says whether these bounds on the rank are enough. `bracket` is the best rank's."""

    graph: Graph
    rows: Rows
    bracket: Bracket
    settles: Callable[[int, int], bool]
    effort: Effort

    def find(self, polish: bool) -> Grown | None:
        """A box whose score depends on as many patches as we can manage. `polish` shrinks and widens it."""
        if self.graph.parameters > points.MOST_WEIGHTS:
            return None
        for centre in self._centres():
            if found := self._around(centre, RADII[:1]):
                return self._polished(found) if polish else found
        return None

    def _rank(self, weights: Weights) -> int:
        return find_minor(self.graph, self.rows, weights, self.effort).bound.value

    def _centres(self) -> Iterator[Weights]:
        graph, seed = self.graph, self.effort.seed
        if self.settles(0, 0) or self.settles(1, 1) or points.cost(graph) < 2**19:
            yield points.ordered(graph)
        promising = (point for point in points.generic(graph, seed) if self.settles(*[self._rank(point)] * 2))
        yield from sorted(promising, key=lambda point: -len(changes(graph, point)))[:_MOST_CENTRES]
        witness = self.bracket.lower.witness
        if witness and self.settles(self.bracket.lower.value, self.bracket.upper.value):
            yield points.jittered(graph, witness(), seed)
        yield from (points.filled(graph, 1, first=-1), points.filled(graph, -1))

    def _around(self, centre: Weights, radii: tuple[Fraction, ...]) -> Grown | None:
        """The box of the largest radius that the checker's rule accepts."""
        graph, ceiling, rank = self.graph, self.bracket.upper.value, self._rank(centre)
        lower = bisect_left(range(rank + 1), True, key=lambda low: self.settles(low, rank))
        if lower > min(rank, MAX_MINOR):
            return None
        minor, felt = inverted_minor(graph, self.rows, centre, lower, self.effort), changes(graph, centre)
        count_rows, best = not self.settles(lower, ceiling), None

        def fails(radius: Fraction) -> bool:
            nonlocal best
            corners = moved(graph, centre, -radius), moved(graph, centre, radius)
            evidence = RankBox(self.rows, *corners, count_rows, **minor._asdict(), changes=felt)
            upper = _derived_upper(graph, evidence, ceiling)
            if upper is None or not self.settles(lower, upper):
                return True
            best = Grown(centre, radius, RankBoxStatement(self.rows, lower, upper, len(felt)), evidence)  # type: ignore[abstract]
            return False

        bisect_left(radii, True, key=fails)
        return best

    def _polished(self, found: Grown) -> Grown:
        def keeps(centre: Weights) -> bool:
            felt = len(changes(self.graph, centre)) >= found.statement.patches
            return felt and self._around(centre, RADII[:1]) is not None

        centre = points.shrink(self.graph, found.centre, keeps, min(250, 2**15 // points.cost(self.graph)))
        return self._around(centre, RADII) or found


def _derived_upper(graph: Graph, evidence: RankBox, ceiling: int) -> int | None:
    """The upper bound that the checker's rule derives, or None if it does not accept the box."""
    try:
        with metered(Meter(_WORK)):
            [fact] = ranks.replay(lower_network(graph.net.describe()), encode(evidence))
    except (Rejected, TooLarge):
        return None
    return ceiling if fact.upper is None else min(ceiling, fact.upper)
