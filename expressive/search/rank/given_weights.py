"""The rank of a matricization for given weights. proofs/rank.md explains the probable values."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from math import ceil, log, prod

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.numerics.compress import Compressed, compress
from expressive.numerics.cost import TooCostly, is_runnable, longer_side
from expressive.numerics.entries import ALWAYS_EXACT, LEAST_SIDE, fits_whole, sample, sampled_side
from expressive.numerics.polynomial import score_bits
from expressive.numerics.primes import denominators, failure_bound, minor_bits
from expressive.search.bounds import DEFAULT_EFFORT, MAX_SIDE, Bound, Bracket, Effort, Probable
from expressive.search.rank.minor import (
    Found,
    ScoreSubmatrix,
    ball_minor,
    find_minor,
    minor_of,
    no_minor,
    primes_for,
    side_in_balls,
)
from expressive.search.rank.span import span_bound
from expressive.search.rank.strategies import structural_upper

_TARGET_FAILURE = 1e-9
_MOST_TRIALS = 30
_TRIALS_FROM_SCRATCH = 3  # Where each prime needs a compression of its own.
_COST_OF_AN_ENTRY = 2**16  # Running the network for an entry takes far longer than eliminating it.
_UNTIL_GOOD = 100_000  # Primes to try when the upper bound is known to be the rank.
_SHORT_COEFFICIENTS = 20_000  # Bits. Exact relations with shorter ones cost less than more primes.
_TOO_LARGE = "The exact scores have too many digits to go further. Small integer weights make them shorter."


def given_rank(
    graph: Graph, rows: Rows, weights: Weights, effort: Effort = DEFAULT_EFFORT, allow_probable: bool = False
) -> Bracket:
    """A minor from below; from above, the network's structure or exact relations among the rows.

    The bracket closes whenever the matricization, or what compression leaves of it, is at most 256 x 256.
    A larger one closes at full rank, or when the relations among its rows or its columns are short.
    With `allow_probable`, a probable rank will do where the relations would have long coefficients.
    """
    upper = structural_upper(graph, rows)
    if not is_runnable(graph, effort.max_side):
        advice = f"One score takes {graph.products:,} multiplications, too many for this --max-side."
        return Bracket(no_minor(graph, weights), upper, advice=advice)
    if graph.is_smooth:
        return _in_balls(graph, rows, weights, effort, upper)
    try:
        found = find_minor(graph, rows, weights, effort)
    except TooCostly:
        if minor_side(graph, rows, effort) < 2 * LEAST_SIDE:  # The least side would be nearly as dear.
            return Bracket(no_minor(graph, weights), upper, advice=_TOO_LARGE)
        return replace(given_rank(graph, rows, weights, Effort(LEAST_SIDE, effort.seed)), advice=_TOO_LARGE)
    if found.bound.value == upper.value:
        return Bracket(found.bound, upper)
    if not found.complete:
        return Bracket(found.bound, upper, advice=_partial_advice(found.submatrix, effort))
    return _Gap(graph, rows, weights, effort).narrowed(found, upper, allow_probable)


def minor_side(graph: Graph, rows: Rows, effort: Effort) -> int:
    """About the side of the largest minor that `given_minor` can find, whatever the weights."""
    if not is_runnable(graph, effort.max_side):
        return 0
    if graph.is_smooth:
        return side_in_balls(graph, effort.max_side)
    if fits_whole(graph, rows, effort.max_side):
        return effort.max_side
    return sampled_side(graph, effort.max_side)


def given_minor(graph: Graph, rows: Rows, weights: Weights, effort: Effort, most: int) -> Bound:
    """The lower end alone. `most` bounds the rank."""
    if graph.is_smooth:
        side = side_in_balls(graph, effort.max_side)
        return ball_minor(sample(graph, rows, weights, side, effort.seed), most)
    try:
        return find_minor(graph, rows, weights, effort).bound
    except TooCostly:
        return no_minor(graph, weights)


def _in_balls(graph: Graph, rows: Rows, weights: Weights, effort: Effort, upper: Bound) -> Bracket:
    """The scores are irrational, so a minor can be shown to be non-zero, but never to be zero."""
    side = side_in_balls(graph, effort.max_side)
    if side == 0:
        advice = (
            f"One score takes {graph.products:,} multiplications of balls. Raise --max-side to wait for it."
        )
        return Bracket(no_minor(graph, weights), upper, advice=advice)
    sampled = sample(graph, rows, weights, side, effort.seed)
    lower = replace(ball_minor(sampled, upper.value), witness=partial(copy, weights))
    advice = "Ball arithmetic cannot show that a larger minor is zero."
    if not sampled.complete:
        advice = f"{_comes_from(sampled)} A larger --max-side may raise it."
    return Bracket(lower, upper, advice=advice)


@dataclass(frozen=True)
class _Gap:
    """The whole matricization's rank modulo one prime is below the upper bound.

    Either the prime was bad, which more primes show, or the bound is too high, which exact relations show.
    """

    graph: Graph
    rows: Rows
    weights: Weights
    effort: Effort

    def narrowed(self, found: Found, upper: Bound, allow_probable: bool) -> Bracket:
        """Relations first. A small matrix has them all found, so the upper bound is then its rank."""
        upper_is_rank = False
        with suppress(TooCostly):
            is_small = prod(found.submatrix.shape) <= ALWAYS_EXACT
            if allow_probable and is_small and (probable := self._by_primes_alone(found)):
                return Bracket(found.bound, upper, probable)
            if _is_for_one_prime(found.submatrix):
                exact = compress(self.graph, self.rows, self.weights, self.effort.max_side)
                found = found._replace(submatrix=exact, profile=None)
            upper = min(upper, span_bound(found, self.effort.max_side) or upper)
            upper_is_rank = prod(found.submatrix.shape) <= ALWAYS_EXACT
        try:
            return self._with_more_primes(found, upper, upper_is_rank)
        except TooCostly:
            return Bracket(found.bound, upper, advice=_TOO_LARGE)

    def _with_more_primes(self, first: Found, upper: Bound, upper_is_rank: bool) -> Bracket:
        """The rank is above the lower bound only if every prime was bad. Try more, and bound that chance."""
        lower = first.bound
        if lower.value == upper.value:
            return Bracket(lower, upper)
        trials = _UNTIL_GOOD if upper_is_rank else self._trials(first.submatrix)
        for found in self._further_minors(first, trials - 1):
            lower = max(lower, found.bound)
            if lower.value == upper.value:
                return Bracket(lower, upper)
            if not found.complete:
                return Bracket(lower, upper, advice=_partial_advice(found.submatrix, self.effort))
        chance = self._failure(lower.value, trials)
        advice = "Proving the probable value takes an exact factorization, which is too large here."
        if self.effort.max_side < MAX_SIDE:
            advice += " A larger --max-side buys more work on it"
            advice += ", and more trials." if chance > _TARGET_FAILURE and trials < _MOST_TRIALS else "."
        return Bracket(lower, upper, Probable(lower.value, chance) if chance < 1 else None, advice)

    def _by_primes_alone(self, first: Found) -> Probable | None:
        """The first prime's rank, if enough others agree and exact relations would cost more.

        The first only says how many more to use, so the failure bound does not count it.
        """
        rank = first.bound.value
        each = self._failure(rank)
        if rank * self._score_bits < _SHORT_COEFFICIENTS or each**_MOST_TRIALS > _TARGET_FAILURE:
            return None
        trials = ceil(log(_TARGET_FAILURE) / log(each))
        further = self._further_minors(first, trials)
        if any(found.bound.value > rank or not found.complete for found in further):
            return None
        return Probable(rank, self._failure(rank, trials))

    def _further_minors(self, first: Found, count: int) -> Iterator[Found]:
        """The minors for so many primes after the first."""
        for prime in islice(primes_for(self.graph, self.weights, self.effort.seed), 1, 1 + count):
            if _is_for_one_prime(first.submatrix):
                yield find_minor(self.graph, self.rows, self.weights, self.effort, prime)
            else:
                yield minor_of(first.submatrix, prime)

    def _trials(self, submatrix: ScoreSubmatrix) -> int:
        """How many primes to use. The failure bound needs this not to depend on what they show."""
        if _is_for_one_prime(submatrix):
            return _TRIALS_FROM_SCRATCH
        height, width = submatrix.shape
        needed = ceil(log(_TARGET_FAILURE) / log(min(self._failure(min(height, width)), 0.5)))
        per_entry = min(height, width) if isinstance(submatrix, Compressed) else _COST_OF_AN_ENTRY
        work = 2 * max(self.effort.max_side, DEFAULT_EFFORT.max_side) ** 3  # Two of the largest eliminations.
        return max(1, min(needed, work // (height * width * per_entry)))

    def _failure(self, rank: int, trials: int = 1) -> float:
        """The chance that so many usable primes all miss a minor larger than `rank`."""
        bits = minor_bits(rank + 1, self._score_bits) + self._bits_of_denominators
        return failure_bound(bits, trials=trials)

    @cached_property
    def _score_bits(self) -> int:
        return score_bits(self.graph, self.weights)

    @cached_property
    def _bits_of_denominators(self) -> int:
        return sum(denominator.bit_length() for denominator in denominators(self.graph, self.weights))


def _is_for_one_prime(submatrix: ScoreSubmatrix) -> bool:
    """Whether its lines were chosen modulo one prime, so that it serves no other."""
    return isinstance(submatrix, Compressed) and submatrix.prime is not None


def _comes_from(submatrix: ScoreSubmatrix) -> str:
    height, width = submatrix.shape
    return f"The lower bound comes from a {height:,} x {width:,} submatrix."


def _partial_advice(submatrix: ScoreSubmatrix, effort: Effort) -> str:
    graph, rows = submatrix.graph, submatrix.rows
    # A side past the default also buys more work, which the entries of a wide network may need.
    for side in (longer_side(graph, rows), MAX_SIDE // 4, MAX_SIDE // 2, MAX_SIDE):
        if effort.max_side < side <= MAX_SIDE and fits_whole(graph, rows, side):
            return f"{_comes_from(submatrix)} --max-side {side} takes the whole matrix."
    advice = f"{_comes_from(submatrix)} The whole matrix is too large to build."
    return f"{advice} A larger --max-side may raise the bound." if effort.max_side < MAX_SIDE else advice
