"""What a search returns: a bound with its facts, or a bracket of two."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from expressive.checker.errors import Rejected
from expressive.checker.exact import Count
from expressive.checker.facts import RealRankAtMost
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, full_rank
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Evidence, Facts, derive
from expressive.checker.statements.quantities import rank_allowed, rank_reached
from expressive.errors import at
from expressive.inputs.values import whole
from expressive.search.closed_form import Formula

MAX_SIDE = 2**15

# A result keeps this and a `Formula`, and can be pickled. So each is a `partial`, and never a lambda.
Witness = Callable[[], Weights]


@dataclass(frozen=True)
class Bound:
    """One side of a bracket, and a `reason` for people.

    A rule that is quick has already run, and `value` is read from its fact. For a slow one, `value` is what
    the search expects, and `prove` runs the rule only if the bound turns out to be the best. Either way, a
    result states only what the `facts` say.

    `formula` gives the value with the sizes as symbols. `witness` gives weights that attain a lower bound.
    If they are not in its facts, `witness_bits` may say how long their longest entry is.
    """

    value: int
    reason: str
    prove: Callable[[], Facts]
    formula: Formula | None = None
    witness: Witness | None = None
    witness_bits: int | None = None

    @cached_property
    def facts(self) -> Facts:
        return self.prove()

    def __lt__(self, other: "Bound") -> bool:
        """By value, so that `max` and `min` choose among bounds. They keep the first of equal ones."""
        return self.value < other.value


def attempt(graph: Graph, evidence: Evidence) -> Facts | None:
    """The rule's facts, or None if its hypotheses do not hold. So a search need not know them."""
    try:
        return derive(graph, evidence)
    except Rejected:
        return None


def obvious(graph: Graph, value: int, reason: str) -> Bound:
    """A bound that a statement accepts without evidence, such as that no rank is negative."""
    return Bound(value, reason, partial(derive, graph))


def shorter_side(graph: Graph, rows: Rows) -> Bound:
    return obvious(graph, full_rank(graph, rows), "no rank exceeds the shorter side of the table")


def rank_at_least(
    facts: Facts, rows: Rows, reason: str, formula: Formula | None = None, witness: Witness | None = None
) -> Bound:
    """What the facts say that some weights reach."""
    return Bound(rank_reached(facts, rows), reason, lambda: facts, formula, witness)


def rank_at_most(facts: Facts, rows: Rows, reason: str) -> Bound:
    """What the facts say that no weights pass."""
    return Bound(rank_allowed(facts, rows), reason, lambda: facts)


def real_rank_at_most(facts: Facts, rows: Rows, reason: str) -> Bound:
    """The same on real inputs, where the grid's shorter side is no limit."""
    value = min(fact.rank for fact in facts.of(RealRankAtMost) if fact.rows == rows)
    return Bound(value, reason, lambda: facts)


@dataclass(frozen=True)
class Probable:
    """A value that is wrong with probability at most `failure`, over our own random choices."""

    value: Count
    failure: float


@dataclass(frozen=True)
class Bracket:
    """`lower.value <= truth <= upper.value`. When it is open, `advice` says what would close it."""

    lower: Bound
    upper: Bound
    probable: Probable | None = None
    advice: str | None = None

    def __post_init__(self) -> None:
        if self.lower.value > self.upper.value:
            raise AssertionError(f"two proofs disagree: {self.lower.reason}; {self.upper.reason}")

    @property
    def closed(self) -> bool:
        return self.lower.value == self.upper.value

    @property
    def facts(self) -> Facts:
        return self.lower.facts + self.upper.facts

    def raised(self, bound: Bound | None) -> "Bracket":
        """With this lower bound, if it is better."""
        return replace(self, lower=bound) if bound and self.lower < bound else self

    def lowered(self, bound: Bound | None) -> "Bracket":
        """With this upper bound, if it is better."""
        return replace(self, upper=bound) if bound and bound < self.upper else self


@dataclass(frozen=True)
class Effort:
    """The largest side of a matrix that may be eliminated, and the seed of every random choice."""

    max_side: int = 4096
    seed: int = 0

    @property
    def sample_side(self) -> int:
        """The side of a submatrix that only samples a larger matrix, and so is worth less time."""
        return max(min(self.max_side, 1024), self.max_side // 4)

    def changed(self) -> dict[str, int]:
        """The fields that are not at their defaults, which a command must name."""
        return {key: value for key, value in vars(self).items() if value != getattr(DEFAULT_EFFORT, key)}

    @classmethod
    def read(cls, max_side: object, seed: object) -> "Effort":
        """From values as a user gave them."""
        with at("max_side"):
            side = whole(max_side, 1, MAX_SIDE)
        with at("seed"):
            return cls(side, whole(seed, 0, 2**64))


DEFAULT_EFFORT = Effort()
