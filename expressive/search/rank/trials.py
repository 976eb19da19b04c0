"""Random weights as witnesses of a rank, and the chance that they all fall short of an almost-sure one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from math import ceil, log

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.short_weights import short_range
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError
from expressive.inputs.fingerprint import fingerprint
from expressive.numerics.cost import TooCostly, longest_path, mixed_values, work_scale
from expressive.numerics.entries import fits_whole
from expressive.numerics.polynomial import score_size
from expressive.numerics.primes import failure_bound, minor_bits, working_primes
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import DEFAULT_EFFORT, MAX_SIDE, Bound, Bracket, Effort, Probable
from expressive.search.rank.assembly import MAX_WEIGHTS
from expressive.search.rank.cut import summand_bounds
from expressive.search.rank.minor import Found, find_minor

_SOUGHT = 1e-12  # The failure bound at which the trials stop.
_WORTH_SAYING = 0.05  # A value with a larger failure bound is not reported as probable.
_MOST_TRIALS = 12

LARGE_SIDE = 512  # Of a minor that is only worth its time where it settles the whole matrix.
_QUICK_SIDE = 128
_QUICK_WORK = 2**28  # Multiplications for all the trials of one partition.
_COST_OF_A_VALUE = 50  # For each channel of each position, in multiplications.
_MOST_POOLED_SITES = 2**13
_MOST_LAYERS = 32  # Past so many, floats leave comparisons of plain draws open, and exact numbers are slow.
# A rectifier wastes a channel that is always on or always off, so these mix the signs in several shares.
_RANGES = ((-70, 99), (-99, 99), (-30, 99), (1, 99), (-70, 99), (-50, 99))


def is_small(graph: Graph, rows: Rows) -> bool:
    """Whether the whole matricization takes only a moment."""
    return fits_whole(graph, rows, _QUICK_SIDE)


def small_integer_minors(graph: Graph, rows: Rows, effort: Effort, bracket: Bracket) -> Bracket:
    """Draw a few weights of two digits, whose comparisons can be decided exactly."""
    if _is_too_deep(graph) and not is_small(graph, rows):
        return bracket
    generator = np.random.default_rng(effort.seed)
    ranges = _RANGES[:2] if graph.is_polynomial or graph.size > 16 else _RANGES
    for low, high in ranges:
        side = side_worth_trying(graph, rows, effort, bracket.lower.value)
        if bracket.lower.value < min(bracket.upper.value, side):
            weights = integer_weights(graph, generator, *_shortened(graph, low, high))
            with suppress(TooCostly):
                bracket = bracket.raised(find_minor(graph, rows, weights, Effort(side, effort.seed)).bound)
    return bracket


def _shortened(graph: Graph, low: int, high: int) -> tuple[int, int]:
    """The range, shrunk to fit `weight_bits`."""
    if graph.net.weight_bits is None:
        return low, high
    most = min(high, short_range(graph.net.weight_bits)[-1])
    return low * most // high, most


def are_promising(graph: Graph) -> bool:
    """Whether this file's plain draws suit the network, and can pay for a submatrix of some size."""
    if graph.is_smooth or graph.net.weight_bits is not None or _is_too_deep(graph):
        return False
    return _quick_side(graph, DEFAULT_EFFORT) >= _QUICK_SIDE // 4


def _is_too_deep(graph: Graph) -> bool:
    return longest_path(graph) > _MOST_LAYERS and not graph.is_polynomial


def side_worth_trying(graph: Graph, rows: Rows, effort: Effort, reached: int) -> int:
    """A side that takes a moment or, once the rank is near that, one that takes in the whole matrix."""
    quick, large = _quick_side(graph, effort), _large_side(effort)
    return large if reached >= quick // 2 and quick < large and fits_whole(graph, rows, large) else quick


def side_that_may_gain(graph: Graph, rows: Rows, effort: Effort, reached: int) -> int | None:
    """A larger `max_side`, unless the whole matrix was tried, or no minor can pass the rank `reached`."""
    larger = min(4 * effort.max_side, MAX_SIDE)
    was_whole = is_small(graph, rows) and fits_whole(graph, rows, effort.max_side)
    may_gain = effort.max_side < larger and reached < min(LARGE_SIDE, larger)
    return larger if may_gain and not was_whole else None


def _quick_side(graph: Graph, effort: Effort) -> int:
    """The side of a submatrix whose entries take a moment, or 0. A larger `max_side` buys more."""
    each_entry = graph.products + _COST_OF_A_VALUE * mixed_values(graph)
    entries = min(_QUICK_SIDE**2, _QUICK_WORK / each_entry) * work_scale(effort.max_side)
    side = int(entries**0.5)
    pooled_sites = graph.size + sum(node.size for node in graph.reduces)
    return min(side, effort.max_side) if side >= 2 and pooled_sites <= _MOST_POOLED_SITES else 0


def _large_side(effort: Effort) -> int:
    return min(int(LARGE_SIDE * work_scale(effort.max_side) ** 0.5), effort.max_side)


def generic_minors(graph: Graph, rows: Rows, effort: Effort, bracket: Bracket) -> Bracket:
    """Draw weights modulo a prime. A circuit is compressed, and any other network must fit whole."""
    if graph.is_circuit:
        return _with_random_witnesses(graph, rows, bracket, effort)
    large = _large_side(effort)
    if side_worth_trying(graph, rows, effort, bracket.lower.value) and fits_whole(graph, rows, large):
        return _with_random_witnesses(graph, rows, bracket, Effort(large, effort.seed))
    return bracket


def with_witness(graph: Graph, rows: Rows, effort: Effort, bound: Bound) -> Bound:
    """A bound that almost all weights reach has random ones for its witness, if they can be confirmed."""
    if bound.value > effort.max_side or not _is_affordable(graph, effort):
        return bound
    return replace(bound, witness=partial(_witness, graph, rows, bound.value, effort))


def _is_affordable(graph: Graph, effort: Effort) -> bool:
    """Whether weights may be drawn for the whole network and compressed."""
    return _side_needed(graph) <= max(effort.max_side, DEFAULT_EFFORT.max_side)


def _with_random_witnesses(graph: Graph, rows: Rows, bracket: Bracket, effort: Effort) -> Bracket:
    """Raise the lower bound by random witnesses. If a gap stays, say how likely it is to be real."""
    lower, upper = bracket.lower, bracket.upper
    if bracket.closed:
        return bracket
    if lower.value >= effort.max_side or not _is_affordable(graph, effort):
        return Bracket(lower, upper, advice=_advice(graph, upper.value, effort))
    of_score = score_size(graph)
    if of_score is None:
        return bracket
    score_degree, score_bits = of_score
    bits, degree = minor_bits(upper.value, score_bits), upper.value * score_degree  # Of a largest minor.
    count = _trials(failure_bound(bits, degree=degree), max(upper.value, _linear_maps(graph)))
    for trial, found in enumerate(islice(_draws(graph, rows, effort), count)):
        lower = max(found.bound, lower)
        if trial == 0 and graph.is_circuit and lower.value < upper.value:
            upper = min([upper, *summand_bounds(graph, rows)])
        if lower.value == upper.value or not found.complete:
            return Bracket(lower, upper, advice=_advice(graph, upper.value, effort))
    failure = failure_bound(bits, degree=degree, trials=count)
    ceiling = "the upper bound, which is not always reached" if graph.is_circuit else "the upper bound"
    advice = f"Random weights stay below {ceiling}. No theorem here closes the gap."
    return Bracket(lower, upper, Probable(lower.value, failure) if failure < _WORTH_SAYING else None, advice)


def _witness(graph: Graph, rows: Rows, rank: int, effort: Effort) -> Weights:
    """Weights with at least this rank, which almost all weights are known to reach."""
    for found in islice(_draws(graph, rows, effort), _MOST_TRIALS):
        if found.bound.value >= rank and found.bound.witness:
            return found.bound.witness()
        if not found.complete:
            break
    raise ExpressiveError(
        "almost all weights reach this rank, but confirming some needs a larger --max-side."
    )


def _draws(graph: Graph, rows: Rows, effort: Effort) -> Iterator[Found]:
    generator = np.random.default_rng(effort.seed)
    for prime in working_primes(fingerprint(effort.seed, graph.net)):
        yield find_minor(graph, rows, integer_weights(graph, generator, 0, prime - 1), effort, prime)


def _trials(failure: float, size: int) -> int:
    """Enough trials for the failure bound sought, but few when each takes seconds."""
    most = _MOST_TRIALS if size <= 1024 else 3
    return min(most, ceil(log(_SOUGHT) / log(failure))) if failure**most < _WORTH_SAYING else 1


def _side_needed(graph: Graph) -> float:
    """A pass over the network costs about as much as eliminating a matrix of this side."""
    return _linear_maps(graph) / 2 if graph.parameters <= MAX_WEIGHTS else float("inf")


def _advice(graph: Graph, upper: int, effort: Effort) -> str:
    side = max(upper, _side_needed(graph))
    if side <= MAX_SIDE:
        larger = ceil(side) if side > effort.max_side else 2 * effort.max_side
        return f"A larger --max-side, such as {larger}, would try random weights on the whole network."
    return (
        "Random weights would cost too much here. With unshared weights, the bounds meet on any partition "
        "when the templates and all channels are powers of one integer."
    )


def _linear_maps(graph: Graph) -> int:
    return sum(node.size for node in graph.linears)
