"""A box of weights with proved bounds on its rank, grown around a point whose rank settles a claim."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.facts import RankInBox
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.box import Box
from expressive.checker.rules.box.listed import Listed
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.quantities import RankInABox
from expressive.claims.weights import points
from expressive.search.bounds import Bracket, Effort
from expressive.search.rank.rank_box import changes, inverted_minor, moved

# From the smallest to the largest.
_RADII = tuple(Fraction(1, 10**digits) for digits in (24, 16, 12, 8, 6, 4, 3, 2, 1))
_LARGEST_MINOR = 96
_MOST_RANDOM_CENTRES = 8
_CHEAP_RANK = 2**19  # In the units of `points.cost`.
_WORK_OF_THE_RULE = 20_000_000


@dataclass(frozen=True)
class WeightBox:
    """Every weight lies between `lower` and `upper`. The score is proved to depend on so many patches."""

    lower: Weights
    upper: Weights
    patches: int


class ProvedBox(NamedTuple):
    centre: Weights
    corners: WeightBox
    statement: Bounded
    facts: Facts


@dataclass(frozen=True)
class BoxSearch:
    """`settles(low, high)` says whether these bounds on the rank are enough."""

    graph: Graph
    rows: Rows
    best_rank: Bracket
    settles: Callable[[int, int], bool]
    effort: Effort

    def find(self, for_display: bool) -> ProvedBox | None:
        """The first box that is found. For display, its centre is made simple and its radius large."""
        if self.graph.parameters > points.MOST_WEIGHTS:
            return None
        for centre in self._centres():
            found = self._around(centre, _RADII[:1])
            if found:
                return self._simplified(found) if for_display else found
        return None

    def _centres(self) -> Iterator[Weights]:
        """A box says more if its score depends on many patches, so such centres come first."""
        graph, seed, best = self.graph, self.effort.seed, self.best_rank
        if self.settles(0, 0) or self.settles(1, 1) or points.cost(graph) < _CHEAP_RANK:
            yield points.ordered(graph)
        promising = filter(self._seems_to_settle, points.generic(graph, seed))
        yield from sorted(promising, key=self._patches_that_matter, reverse=True)[:_MOST_RANDOM_CENTRES]
        if best.lower.witness and self.settles(best.lower.value, best.upper.value):
            yield points.jittered(graph, best.lower.witness(), seed)
        # Under ReLU, negative weights make the score zero.
        yield points.constant(graph, 1, first_layer=-1)
        yield points.constant(graph, -1)

    def _seems_to_settle(self, weights: Weights) -> bool:
        rank = points.estimated_rank(self.graph, self.rows, weights, self.effort)
        return self.settles(rank, rank)

    def _patches_that_matter(self, weights: Weights) -> int:
        return len(changes(self.graph, weights))

    def _around(self, centre: Weights, radii: tuple[Fraction, ...]) -> ProvedBox | None:
        """The box of the largest radius on which the checker's rule derives bounds that settle the claim."""
        graph, rows, ceiling = self.graph, self.rows, self.best_rank.upper.value
        rank = points.estimated_rank(graph, rows, centre, self.effort)
        # A smaller minor is non-singular on a larger box, so take the least lower bound that is enough.
        lower = bisect_left(range(rank + 1), True, key=lambda low: self.settles(low, rank))
        if lower > min(rank, _LARGEST_MINOR):
            return None
        minor = inverted_minor(graph, rows, centre, lower, self.effort)
        needs_own_upper = not self.settles(lower, ceiling)
        listed = Listed(rows, *minor, count_rows=needs_own_upper, changes=changes(graph, centre))

        @cache
        def box(radius: Fraction) -> ProvedBox | None:
            corners = moved(graph, centre, -radius), moved(graph, centre, radius)
            facts = _facts_of_box(graph, Box(*corners, listed))
            if facts is None:
                return None
            [fact] = facts.of(RankInBox)
            upper = ceiling if fact.upper is None else min(ceiling, fact.upper)
            if not self.settles(lower, upper):
                return None
            statement = Bounded(RankInABox(rows, fact.patches), lower, upper)
            return ProvedBox(centre, WeightBox(*corners, fact.patches), statement, facts)

        first_too_large = bisect_left(radii, True, key=lambda radius: box(radius) is None)
        return box(radii[first_too_large - 1]) if first_too_large > 0 else None

    def _simplified(self, found: ProvedBox) -> ProvedBox:
        def is_as_good(centre: Weights) -> bool:
            if self._patches_that_matter(centre) < found.corners.patches:
                return False
            return self._around(centre, _RADII[:1]) is not None

        tests = points.attempts(self.graph, most=250, work=2**15)
        return self._around(points.shrink(self.graph, found.centre, is_as_good, tests), _RADII) or found


def _facts_of_box(graph: Graph, evidence: Box) -> Facts | None:
    """None if the rule does not accept the box, or would take long."""
    try:
        with metered(Meter(_WORK_OF_THE_RULE)):
            return derive(graph, evidence)
    except (Rejected, TooLarge):
        return None
