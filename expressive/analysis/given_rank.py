"""The rank of a matricization for given weights."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from math import ceil, log, prod

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.numerics.compress import ALWAYS_EXACT, Compressed, compress, is_multiaffine
from expressive.numerics.cost import TooCostly, is_runnable, products
from expressive.numerics.entries import fits_whole, sample
from expressive.numerics.primes import failure_bound, minor_bits
from expressive.numerics.scaled import denominators, score_bits
from expressive.search.bounds import DEFAULT_EFFORT, MAX_SIDE, Bound, Bracket, Effort, Probable
from expressive.search.rank.ball_minor import BallMinor, affordable_side, ball_minor, lines_of
from expressive.search.rank.minor import Found, Submatrix, find_minor, minor_of, no_minor, primes_for
from expressive.search.rank.span import span_bound
from expressive.search.rank.strategies import structural_upper

TARGET_FAILURE = 1e-9
MOST_TRIALS = 30

_UNTIL_GOOD = 100_000  # Primes to try when the upper bound is known to be the rank.
_SHORT_COEFFICIENTS = 20_000  # Bits. Exact relations with shorter ones cost less than more primes.
_LAST_SIDE = 8  # The submatrix to fall back on when each entry is dear.
_TOO_LARGE = "The exact scores have too many digits to go further. Small integer weights make them shorter."


def given_rank(
    graph: Graph, rows: Rows, weights: Weights, effort: Effort = DEFAULT_EFFORT, hurried: bool = False
) -> Bracket:
    """A minor from below; from above, the network's structure or exact relations among the rows.

    The bracket closes whenever the matricization, or what compression leaves of it, is at most 256 x 256.
    A larger one closes at full rank, or when the relations among its rows or its columns are short.
    When `hurried`, a probable rank will do where the relations would have long coefficients.
    """
    upper = structural_upper(graph, rows)
    if not is_runnable(graph, effort.max_side):
        advice = f"One score takes {products(graph):,} multiplications, too many for this --max-side."
        return Bracket(no_minor(graph, weights), upper, advice=advice)
    if graph.is_smooth:
        return _in_balls(graph, rows, weights, effort, upper)
    try:
        found = find_minor(graph, rows, weights, effort)
    except TooCostly:
        if effort.max_side <= _LAST_SIDE:
            return Bracket(no_minor(graph, weights), upper, advice=_TOO_LARGE)
        return replace(given_rank(graph, rows, weights, Effort(_LAST_SIDE, effort.seed)), advice=_TOO_LARGE)
    if found.bound.value == upper.value:
        return Bracket(found.bound, upper)
    if not found.complete:
        return Bracket(found.bound, upper, advice=_partial_advice(graph, rows, found.submatrix, effort))
    attempt: Callable[[int], Found] = partial(find_minor, graph, rows, weights, effort)
    factorized = False
    with suppress(TooCostly):
        is_small = prod(found.submatrix.shape) <= ALWAYS_EXACT
        if (
            hurried
            and is_small
            and (probable := _by_primes_alone(graph, weights, effort, found.bound, upper, attempt))
        ):
            return probable
        exact = _exact(graph, rows, weights, effort, found.submatrix)
        found = found if exact is found.submatrix else Found(found.bound, exact, found.prime)
        attempt, spanned = partial(minor_of, exact, rows, weights), span_bound(found, rows, weights)
        upper = spanned if spanned and spanned.value < upper.value else upper
        factorized = prod(exact.shape) <= ALWAYS_EXACT
    try:
        return _with_more_primes(graph, rows, weights, effort, found, upper, attempt, factorized)
    except TooCostly:
        return Bracket(found.bound, upper, advice=_TOO_LARGE)


def _in_balls(graph: Graph, rows: Rows, weights: Weights, effort: Effort, upper: Bound) -> Bracket:
    """The scores are irrational, so a minor can be shown to be non-zero, but never to be zero."""
    if not (side := affordable_side(graph, effort.max_side)):
        advice = (
            f"One score takes {products(graph):,} multiplications of balls. Raise --max-side to wait for it."
        )
        return Bracket(no_minor(graph, weights), upper, advice=advice)
    sampled = sample(graph, rows, weights, side, effort.seed)

    def evidence(bits: int, down: list[int], across: list[int]) -> BallMinor:
        lines = lines_of(sampled.left, down), lines_of(sampled.right, across)
        return BallMinor("scores", weights, rows, bits, *lines)

    lower = replace(ball_minor(sampled, upper.value, evidence), witness=partial(copy, weights))
    advice = "Ball arithmetic cannot show that a larger minor is zero."
    if not sampled.complete:
        advice = "The lower bound comes from a {:,} x {:,} submatrix. ".format(*sampled.shape)
        advice += "A larger --max-side may raise it."
    return Bracket(lower, upper, advice=advice)


def quick_rank(
    graph: Graph, rows: Rows, weights: Weights, effort: Effort = DEFAULT_EFFORT
) -> tuple[int, float]:
    """A rank, and the chance that the true one is higher: 0 if it is proved, 1 for a mere lower bound."""
    bracket = given_rank(graph, rows, weights, effort, hurried=True)
    failure = 0.0 if bracket.closed else bracket.probable.failure if bracket.probable else 1.0
    return bracket.lower.value, failure


def _exact(graph: Graph, rows: Rows, weights: Weights, effort: Effort, submatrix: Submatrix) -> Submatrix:
    """A complete submatrix that does not depend on a prime."""
    if isinstance(submatrix, Compressed) and is_multiaffine(graph):
        return compress(graph, rows, weights, effort.max_side)
    return submatrix


def _with_more_primes(
    graph: Graph,
    rows: Rows,
    weights: Weights,
    effort: Effort,
    first: Found,
    upper: Bound,
    attempt: Callable[[int], Found],
    upper_is_rank: bool,
) -> Bracket:
    """The rank is above the lower bound only if every prime was bad. Try more, and bound that chance."""
    lower, avoided = first.bound, denominators(graph, weights)
    if lower.value == upper.value:
        return Bracket(lower, upper)
    failure = partial(rank_failure, bits=score_bits(graph, weights), avoided=avoided)
    trials = _UNTIL_GOOD if upper_is_rank else _trials(first.submatrix, failure, effort)
    for prime in islice(primes_for(graph, weights, effort.seed), 1, trials):
        found = attempt(prime)
        lower = max(lower, found.bound)
        if lower.value == upper.value:
            return Bracket(lower, upper)
        if not found.complete:
            return Bracket(lower, upper, advice=_partial_advice(graph, rows, found.submatrix, effort))
    chance = failure(lower.value, trials=trials)
    advice = "Proving the probable value takes an exact factorization, which is too large here."
    advice += " A larger --max-side buys more trials." * (chance > TARGET_FAILURE and trials < MOST_TRIALS)
    return Bracket(lower, upper, Probable(lower.value, chance) if chance < 1 else None, advice)


def _by_primes_alone(
    graph: Graph,
    weights: Weights,
    effort: Effort,
    first: Bound,
    upper: Bound,
    attempt: Callable[[int], Found],
) -> Bracket | None:
    """The first prime only says how many more to use, so the failure bound does not count it."""
    bits, avoided = score_bits(graph, weights), denominators(graph, weights)
    each = rank_failure(first.value, bits, avoided)
    if first.value * bits < _SHORT_COEFFICIENTS or each**MOST_TRIALS > TARGET_FAILURE:
        return None
    trials = ceil(log(TARGET_FAILURE) / log(each))
    for prime in islice(primes_for(graph, weights, effort.seed), 1, 1 + trials):
        found = attempt(prime)
        if found.bound.value > first.value or not found.complete:
            return None
    return Bracket(first, upper, Probable(first.value, rank_failure(first.value, bits, avoided, trials)))


def rank_failure(rank: int, bits: int, avoided: set[int], trials: int = 1) -> float:
    """The chance that so many usable primes all miss a minor larger than `rank`. See proofs/rank.md."""
    excluded = sum(denominator.bit_length() for denominator in avoided)
    return failure_bound(minor_bits(rank + 1, bits) + excluded, trials=trials)


def _trials(submatrix: Submatrix, failure: Callable[[int], float], effort: Effort) -> int:
    """How many primes to use. It must not depend on what they show, or the failure bound would not hold."""
    height, width = submatrix.shape
    if isinstance(submatrix, Compressed) and submatrix.evaluation.prime:
        return 3
    needed = ceil(log(TARGET_FAILURE) / log(min(failure(min(height, width)), 0.5)))
    # Running the network for an entry takes far longer than eliminating it.
    cost = height * width * (min(height, width) if isinstance(submatrix, Compressed) else 2**16)
    return max(1, min(needed, 2 * max(effort.max_side, 4096) ** 3 // cost))


def _partial_advice(graph: Graph, rows: Rows, submatrix: Submatrix, effort: Effort) -> str:
    height, width = submatrix.shape
    longer = graph.net.templates ** min(max(len(rows), graph.size - len(rows)), 64)
    # A side past the default also buys more work, which the entries of a wide network may need.
    sides = (
        side
        for side in (longer, MAX_SIDE // 4, MAX_SIDE // 2, MAX_SIDE)
        if effort.max_side < side <= MAX_SIDE
    )
    enough = next((side for side in sides if fits_whole(graph, rows, side)), None)
    if enough:
        way_out = f"--max-side {enough} takes the whole matrix."
    else:
        way_out = "The whole matrix is too large to build."
        way_out += " A larger --max-side may raise the bound." * (effort.max_side < MAX_SIDE)
    return f"The lower bound comes from a {height:,} x {width:,} submatrix. {way_out}"
