"""Sets of weights on which `rank` and `shallow_channels` have proved bounds.

Of a claim and its negation, one is about all or almost all weights. Only the bounds of the analyses can
prove that one. The other asks for just a point or a box, which is searched for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf

from expressive.analysis.counterexample import box_proof
from expressive.analysis.depth import rival_of
from expressive.analysis.rank import rank, rank_result
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, full_rank
from expressive.checker.graph.short_weights import are_allowed
from expressive.checker.graph.weights import Weights
from expressive.checker.meter import spend
from expressive.checker.proof import Proof, prove
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.quantities import RankInABox
from expressive.claims.language import OF_WEIGHTS, Extent, Question
from expressive.claims.quantities import Known, LazyProof, bracketed, depth_of, exactly, truth_of
from expressive.claims.weights import points
from expressive.claims.weights.boxes import BoxSearch, WeightBox
from expressive.search.bounds import Bound, Bracket, Effort, obvious
from expressive.search.depth.box import find_region
from expressive.search.depth.rival import one_channel_gives_zero
from expressive.search.rank.strategies import best_rank, structural_upper

_WORK_OF_A_WEIGHT = 4  # In the exact rank at a point, where the meter does not see the elimination.


@dataclass(frozen=True)
class WeightSet:
    """A set of weights of some extent, and what is known on it. `example` makes weights that lie in it."""

    extent: Extent
    known: Known
    example: Callable[[], Weights | None] | None = None
    box: WeightBox | None = None


def extent_of_the_best(graph: Graph) -> Extent:
    """How many weights reach the largest rank. A minor that is not zero stays so nearby."""
    if graph.net.weight_bits:
        return "some"
    return "almost-all" if graph.is_polynomial else "positive-measure"


@dataclass(frozen=True)
class WeightSearch:
    """The sets of weights for one case, from cheap to costly. `fixed` is what is known of the other names.

    With `for_display`, a counterexample that can be shown comes first, and its weights are made simple.
    """

    question: Question
    graph: Graph
    rows: Rows
    fixed: Known
    effort: Effort
    for_display: bool

    def __iter__(self) -> Iterator[WeightSet]:
        if not self.question.formula.names & OF_WEIGHTS or self._lacks_rival():
            yield WeightSet("all", self.fixed)
            return
        stages = [self._all_weights, self._best_weights]
        if not self.graph.is_smooth:  # Points and boxes are run in exact arithmetic.
            stages.append(self._points if self.question.quantifier in ("all", "some") else self._boxes)
        if self.for_display and not self._sought_truth:
            stages.reverse()
        for stage in stages:
            yield from stage()

    def _all_weights(self) -> Iterator[WeightSet]:
        yield WeightSet("all", self._evident, self._typical_weights)
        if self._asks_rank:
            yield WeightSet(
                "all", self._below(structural_upper(self.graph, self.rows)), self._typical_weights
            )
            yield WeightSet("all", self._below(self._best_rank.upper), self._typical_weights)

    def _best_weights(self) -> Iterator[WeightSet]:
        """The weights at which each name is largest."""
        known = self._evident
        if self._asks_rank:
            known = self._at_the_best_rank()
            yield WeightSet(extent_of_the_best(self.graph), known, self._typical_weights)
        if self._asks_shallow_channels:
            depth = depth_of(self.graph, self.question.rival, self.effort)
            least = inf if depth.shallow_channels == "infinite" else depth.shallow_channels
            needed = Known({"shallow_channels": (least, inf)}, (depth.proof,))
            if depth.of == "almost-all":
                # Two sets of almost all weights meet in one. But the witness need not have the best rank.
                yield WeightSet("almost-all", known & needed, None if self._asks_rank else depth.witness)
            else:
                yield WeightSet("some", self._everywhere() & needed, depth.witness)

    def _points(self) -> Iterator[WeightSet]:
        yield self._point(points.constant(self.graph, 0))
        if self._asks_rank and self._may_settle_at_a_point():
            for weights in filter(self._seems_to_settle, points.degenerate(self.graph, self.effort.seed)):
                if self.for_display:
                    yield self._point(self._shrunk(weights, self._seems_to_settle))
                yield self._point(weights)
            if self.for_display and self._settles(self._best_rank.lower.value, self._best_rank.upper.value):
                typical = self._typical_weights()
                if typical is not None:
                    yield self._point(self._shrunk(typical, self._seems_to_settle))
        if self.graph.net.weight_bits is None:
            yield from self._box_of_one_shallow_channel()

    def _boxes(self) -> Iterator[WeightSet]:
        # In a polynomial network, almost all weights of any box are the best ones.
        if not self.graph.is_polynomial:
            yield from self._box_of_one_shallow_channel()
            yield from self._box_of_a_rank()

    def _box_of_one_shallow_channel(self) -> Iterator[WeightSet]:
        """The box that the command `counterexample` gives."""
        rival = rival_of(self.graph, self.question.rival) if self._asks_shallow_channels else None
        region = find_region(self.graph, rival) if rival else None
        if rival is None or region is None:
            return
        known = self._everywhere() & exactly("shallow_channels", 1, lambda: box_proof(region, rival.net))
        box = WeightBox(*region.corners, patches=self.graph.size if region.every_patch else 0)
        yield WeightSet("positive-measure", known, lambda: region.centre, box)

    def _box_of_a_rank(self) -> Iterator[WeightSet]:
        if not self._asks_rank:
            return
        search = BoxSearch(self.graph, self.rows, self._best_rank, self._settles, self.effort)
        found = search.find(self.for_display)
        if found is None:
            return
        proof = prove(found.facts + self._best_rank.upper.facts, found.statement)
        known = self._with_rank(found.statement.lower, found.statement.upper, lambda: proof)
        yield WeightSet("positive-measure", known, lambda: found.centre, found.corners)

    # What the claim asks.

    @property
    def _asks_rank(self) -> bool:
        return "rank" in self.question.formula.names

    @property
    def _asks_shallow_channels(self) -> bool:
        return "shallow_channels" in self.question.formula.names

    def _lacks_rival(self) -> bool:
        """A pooling that is not associative has no shallow network, so `shallow_channels` has no value."""
        return self._asks_shallow_channels and rival_of(self.graph, self.question.rival) is None

    @property
    def _sought_truth(self) -> bool:
        """The truth that the formula must have on a point or a box, to settle the claim."""
        return self.question.quantifier in ("some", "positive-measure")

    def _settles(self, low: int, high: int) -> bool:
        """Whether a point or a box with these bounds on its rank would settle the claim."""
        return truth_of(self.question.formula, self._with_rank(low, high).values) == self._sought_truth

    def _may_settle_at_a_point(self) -> bool:
        """In a polynomial network, special weights do not pass the rank that random ones have reached."""
        if extent_of_the_best(self.graph) != "almost-all":
            return True
        truth = truth_of(self.question.formula, self._with_rank(0, self._best_rank.lower.value).values)
        return truth is None or truth == self._sought_truth

    def _seems_to_settle(self, weights: Weights) -> bool:
        if not are_allowed(self.graph, weights):
            return False
        estimate = points.estimated_rank(self.graph, self.rows, weights, self.effort)
        return self._settles(estimate, estimate)

    # What is known.

    @cached_property
    def _evident(self) -> Known:
        """The bounds that hold for all weights, and need no proof."""
        shorter_side = full_rank(self.graph, self.rows)
        return self.fixed & Known({"rank": (0, shorter_side), "shallow_channels": (1, inf)})

    @cached_property
    def _best_rank(self) -> Bracket:
        return best_rank(self.graph, self.rows, self.effort)

    def _below(self, upper: Bound) -> Known:
        result = rank_result(
            self.graph, self.rows, Bracket(obvious(self.graph, 0, "no rank is negative"), upper)
        )
        return self._evident & Known({"rank": (0, upper.value)}, (result.proof,))

    def _everywhere(self) -> Known:
        """The tightest bounds that hold for all weights."""
        return self._below(self._best_rank.upper) if self._asks_rank else self._evident

    def _with_rank(self, low: int, high: int, *proofs: LazyProof) -> Known:
        known = self._evident & Known({"rank": (low, high)}, proofs)
        if high > 0 or not self._asks_shallow_channels:
            return known
        # A score of rank 0 is zero, which one channel of most rivals gives.
        rival = rival_of(self.graph, self.question.rival)
        return (
            known & exactly("shallow_channels", 1) if rival and one_channel_gives_zero(rival.net) else known
        )

    def _at_the_best_rank(self) -> Known:
        result = rank_result(self.graph, self.rows, self._best_rank)

        def proof() -> Proof:
            if extent_of_the_best(self.graph) != "positive-measure":
                return result.proof()
            # The same evidence shows the bounds on a box around the best weights.
            return prove(result.proof().facts, Bounded(RankInABox(self.rows, 0), result.lower, result.upper))

        probable = bracketed("rank", result).probable
        return self._with_rank(result.lower, result.upper, proof) & Known(probable=probable)

    def _point(self, weights: Weights) -> WeightSet:
        spend(_WORK_OF_A_WEIGHT * self.graph.parameters)
        result = rank(self.graph, self.rows, weights, self.effort)
        return WeightSet("some", self._with_rank(result.lower, result.upper, result.proof), lambda: weights)

    # Weights to show.

    def _typical_weights(self) -> Weights | None:
        """Simple weights that reach the lower bound of the best rank."""
        if not self._asks_rank:
            return points.constant(self.graph, 1)
        lower = self._best_rank.lower
        if self.graph.is_smooth:
            return lower.witness() if lower.witness else None

        def reaches(weights: Weights) -> bool:
            if not are_allowed(self.graph, weights):
                return False
            return points.estimated_rank(self.graph, self.rows, weights, self.effort) >= lower.value

        start = next(filter(reaches, points.degenerate(self.graph, self.effort.seed)), None)
        if start is None and lower.witness:
            start = lower.witness()
        return None if start is None else self._shrunk(start, reaches)

    def _shrunk(self, weights: Weights, passes: Callable[[Weights], bool]) -> Weights:
        return points.shrink(self.graph, weights, passes, points.attempts(self.graph, most=1000, work=2**21))
