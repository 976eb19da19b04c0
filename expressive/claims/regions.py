"""Sets of weights on which `rank` and `shallow_channels` have proved brackets, from cheap to costly."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import inf

from expressive.analysis.counterexample import box_proof
from expressive.analysis.depth import rival_of
from expressive.analysis.rank import rank, rank_result
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Proof
from expressive.claims import points
from expressive.claims.boxes import BoxSearch, RankBoxStatement
from expressive.claims.claim import EXTENTS, Extent, Question
from expressive.claims.language import OF_WEIGHTS
from expressive.claims.quantities import Known, depth, exactly
from expressive.claims.truth import decide
from expressive.inputs.network import network_of
from expressive.search.bounds import Bound, Bracket, Effort
from expressive.search.depth.box import find_region
from expressive.search.depth.rival import is_shallow, one_channel_gives_zero
from expressive.search.rank.minor import find_minor
from expressive.search.rank.strategies import best_rank, structural_upper


@dataclass(frozen=True)
class WeightBox:
    """Every weight lies between `lower` and `upper`. The score is proved to depend on so many patches."""

    lower: Weights
    upper: Weights
    patches: int


@dataclass(frozen=True)
class Region:
    """What is known on a set of weights of some extent. `point` gives weights in the set."""

    extent: Extent
    known: Known
    point: Callable[[], Weights | None] | None = None
    box: WeightBox | None = None


@dataclass(frozen=True)
class Regions:
    """The search for one case. With `polish`, the regions that show best come first, and are shrunk.

    Of a quantifier and its negation, one asks only for a point or a box. `wanted` is the truth value
    that such a small region must have to settle the claim.
    """

    question: Question
    graph: Graph
    rows: Rows
    fixed: Known
    effort: Effort
    polish: bool

    def __iter__(self) -> Iterator[Region]:
        if not self.question.formula.names & OF_WEIGHTS or self._lacks_rival:
            return iter([Region("all", self.fixed)])
        searched = self._points() if self.question.quantifier in ("all", "some") else self._boxes()
        if self.polish and not self.wanted:
            return chain(searched, self._best(), self._everywhere())
        return chain(self._everywhere(), self._best(), searched)

    @property
    def wanted(self) -> bool:
        return EXTENTS.index(self.question.quantifier) >= EXTENTS.index("positive-measure")

    @property
    def _lacks_rival(self) -> bool:
        """A pooling that is not associative has no shallow network, so `shallow_channels` has no value."""
        asked = "shallow_channels" in self.question.formula.names
        return asked and rival_of(self.graph, self.question.rival) is None

    @property
    def _ranked(self) -> bool:
        return "rank" in self.question.formula.names

    @cached_property
    def _trivial(self) -> Known:
        side = min(len(self.rows), self.graph.size - len(self.rows))
        return self.fixed & Known({"rank": (0, self.graph.net.templates**side), "shallow_channels": (1, inf)})

    @cached_property
    def _bracket(self) -> Bracket:
        return best_rank(self.graph, self.rows, self.effort)

    def _everywhere(self) -> Iterator[Region]:
        yield Region("all", self._trivial, self._typical)
        if self._ranked:
            yield self._below(structural_upper(self.graph, self.rows))
            yield self._below(self._bracket.upper)

    def _below(self, upper: Bound) -> Region:
        result = rank_result(self.graph, self.rows, Bracket(Bound(0, "no rank is negative"), upper))  # type: ignore[call-arg]
        return Region(
            "all", self._trivial & Known({"rank": (0, upper.value)}, (result.proof,)), self._typical
        )

    def _with_rank(self, low: int, high: int, *proofs: Callable[[], Proof]) -> Known:
        """A score of rank 0 is zero, which one channel of most rivals gives."""
        asked = high == 0 and "shallow_channels" in self.question.formula.names
        rival = rival_of(self.graph, self.question.rival) if asked else None
        zero = exactly(shallow_channels=1) if rival and one_channel_gives_zero(rival.net) else {}
        return self._trivial & Known({"rank": (low, high)} | zero, proofs)

    def _settles(self, low: int, high: int) -> bool:
        return decide(self.question.formula.root, self._with_rank(low, high).values) == self.wanted

    def _estimate(self, weights: Weights) -> int:
        return find_minor(self.graph, self.rows, weights, self.effort).bound.value

    def _best(self) -> Iterator[Region]:
        """Where each name is largest: almost everywhere in a polynomial network, and somewhere in others."""
        known = self._trivial
        if self._ranked:
            result = rank_result(self.graph, self.rows, self._bracket)
            probable = exactly(rank=result.probable.value) if result.probable else {}
            known = self._with_rank(result.lower, result.upper, result.proof) & Known(probable=probable)
            if self.graph.is_polynomial:
                yield Region("almost-all", known, self._typical)
            else:
                opened = RankBoxStatement(self.rows, result.lower, result.upper, 0)  # type: ignore[abstract]
                known = replace(
                    known, proofs=(*self.fixed.proofs, lambda: replace(result.proof(), statement=opened))  # type: ignore[call-arg]
                )
                yield Region("positive-measure", known, self._typical)
        if "shallow_channels" in self.question.formula.names:
            found = depth(self.graph, self.question.rival, self.effort)
            least = inf if found.shallow_channels == "infinite" else found.shallow_channels
            needed = Known({"shallow_channels": (least, inf)}, (found.proof,))
            if found.of == "almost-all":
                yield Region("almost-all", known & needed, None if self._ranked else found.witness)
            else:
                everywhere = self._below(self._bracket.upper).known if self._ranked else self._trivial
                yield Region("some", everywhere & needed, found.witness)

    def _typical(self) -> Weights | None:
        """Simple weights that reach the best rank's lower bound."""
        if not self._ranked:
            return points.filled(self.graph, 1)
        lower = self._bracket.lower

        def reaches(weights: Weights) -> bool:
            return self._estimate(weights) >= lower.value

        start = next(filter(reaches, points.degenerate(self.graph, self.effort.seed)), None)
        start = start or (lower.witness() if lower.witness else None)
        return start and self._shrunk(start, reaches)

    def _shrunk(self, weights: Weights, keeps: Callable[[Weights], bool]) -> Weights:
        return points.shrink(self.graph, weights, keeps, min(1000, 2**21 // points.cost(self.graph)))

    def _points(self) -> Iterator[Region]:
        def keeps(weights: Weights) -> bool:
            return self._settles(*[self._estimate(weights)] * 2)

        yield self._at(points.filled(self.graph, 0))
        if self._ranked:
            for weights in filter(keeps, points.degenerate(self.graph, self.effort.seed)):
                if self.polish:
                    yield self._at(self._shrunk(weights, keeps))
                yield self._at(weights)
            if self.polish and self._settles(self._bracket.lower.value, self._bracket.upper.value):
                typical = self._typical()
                yield from [self._at(self._shrunk(typical, keeps))] if typical else []
        yield from self._one_channel()

    def _at(self, weights: Weights) -> Region:
        result = rank(self.graph, self.rows, weights, self.effort)
        return Region("some", self._with_rank(result.lower, result.upper, result.proof), lambda: weights)

    def _boxes(self) -> Iterator[Region]:
        if self.graph.is_polynomial:
            return
        yield from self._one_channel()
        if self._ranked and (
            grown := BoxSearch(self.graph, self.rows, self._bracket, self._settles, self.effort).find(
                self.polish
            )
        ):
            statement, box = grown.statement, grown.evidence
            proof = Proof(network_of(self.graph), statement, (box, *self._bracket.upper.evidence()))  # type: ignore[arg-type, attr-defined, call-arg]
            known = self._with_rank(statement.lower, statement.upper, lambda: proof)
            shown = WeightBox(box.lower, box.upper, statement.patches)
            yield Region("positive-measure", known, lambda: grown.centre, shown)

    def _one_channel(self) -> Iterator[Region]:
        """The counterexample's box, where `shallow_channels` is 1."""
        if "shallow_channels" not in self.question.formula.names:
            return
        rival = rival_of(self.graph, self.question.rival)
        region = find_region(self.graph, rival.net) if rival and is_shallow(rival) else None
        if rival and region:
            everywhere = self._below(self._bracket.upper).known if self._ranked else self._trivial
            known = everywhere & Known(
                exactly(shallow_channels=1), (lambda: box_proof(region, network_of(rival)),)
            )
            shown = WeightBox(*region.corners, self.graph.size * region.every_patch)
            yield Region("positive-measure", known, lambda: region.centre, shown)
