"""Ranks for many drawn weights at once. They come without certificates, which buys speed."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.counts import input_count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.inputs.fingerprint import fingerprint
from expressive.numerics.compress import is_multiaffine
from expressive.numerics.cost import TooCostly, longer_side, suits_integers
from expressive.numerics.distributions import shaped
from expressive.numerics.entries import LEAST_SIDE, cut_to_exact_cost, fits_whole, sample_of_side
from expressive.numerics.modular import can_compile
from expressive.numerics.primes import WIDE_BITS, failure_bound, minor_bits, working_prime
from expressive.numerics.steps import has_steps, largest_block
from expressive.search.bounds import DEFAULT_EFFORT, MAX_SIDE, Effort
from expressive.search.rank.given_weights import given_rank, minor_side
from expressive.search.rank.minor import ball_minor, minor_of, primes_for
from expressive.search.rank.strategies import structural_upper

Values = NDArray[np.float64]  # Flat weights: those of one trial, or a row for each.

_NEARLY_FULL = 0.75  # Of a submatrix's side. A rank this high has probably been cut short by that side.
_PASSED_OVER = 4  # A pass that holds no matrix may see so many times the entries of one that is held.
_SHRINKING = 5  # A trial that can only give a lower bound takes the side of `rank`, divided by this.
_MOST_NUMBERS = 2**21  # In a block of the compiled code.


class Drawn(NamedTuple):
    """A rank, and the chance that the true one is higher: 0 if it is proved, 1 for a mere lower bound."""

    rank: int
    failure: float


def drawn_ranks(graph: Graph, rows: Rows, values: Values, effort: Effort) -> list[Drawn]:
    """The rank of each trial.

    The cost follows what can be learnt. Where a trial may end with only a lower bound, it starts with a small
    submatrix. In a tree it looks at more if the rank turns out to be low, since that can then be settled.
    """
    side = first_side(graph, rows, effort)
    if _is_compiled(graph):
        return _compiled_ranks(graph, rows, values.astype(np.float64), side, effort)
    if _only_samples(graph, rows, effort):
        return [_sampled_rank(graph, rows, shaped(graph, trial), side, effort) for trial in values]
    return [_uncompiled_rank(graph, rows, trial, side, effort) for trial in values]


def first_side(graph: Graph, rows: Rows, effort: Effort) -> int:
    """The side of the largest matrix in a trial's first attempt."""
    if _settles_all(graph, rows, effort.max_side):
        return effort.max_side
    if not _only_samples(graph, rows, effort):
        return effort.sample_side
    most = min(minor_side(graph, rows, effort), effort.sample_side)
    if _upper(graph, rows) <= most:  # A minor may then settle the trial, and so is worth more time.
        return most
    affordable = minor_side(graph, rows, Effort(max(effort.max_side, DEFAULT_EFFORT.max_side)))
    return min(most, max(affordable // _SHRINKING, LEAST_SIDE))


def _only_samples(graph: Graph, rows: Rows, effort: Effort) -> bool:
    """Whether a trial can neither take the whole matricization nor compress it."""
    is_compressed = graph.is_tree and not graph.is_smooth and (is_multiaffine(graph) or suits_integers(graph))
    return not (is_compressed or _is_compiled(graph) or _settles_all(graph, rows, effort.max_side))


def outlook(graph: Graph, rows: Rows, effort: Effort) -> str | None:
    """What a survey will not be able to tell, to be said before it starts."""
    if _settles_all(graph, rows, effort.max_side):
        return None
    longer = longer_side(graph, rows)
    enough = longer <= MAX_SIDE and _settles_all(graph, rows, longer)
    side = first_side(graph, rows, effort)
    if _only_samples(graph, rows, effort):
        told = _outlook_of_samples(graph, rows, side)
    elif _is_compiled(graph) and input_count(graph.templates, graph.size) <= _entries_in_a_pass(effort):
        told = f"Ranks up to about {side * 3 // 4:,} will be found, and higher ones only bounded from below."
    else:
        told = f"Unless few of its lines differ, a trial will give only a lower bound, seldom above {side:,}."
    way_out = f" --max-side {longer} takes it whole, in far more time." if enough else ""
    if not enough and effort.max_side < MAX_SIDE:
        way_out = " A larger --max-side may show more, in more time."
    return f"The whole table of scores is too large for --max-side {effort.max_side}. {told}{way_out}"


def _outlook_of_samples(graph: Graph, rows: Rows, side: int) -> str:
    if side == 0:
        return "So is every submatrix, because one score takes too long. The trials will tell nothing."
    told = f"Each trial looks at a submatrix of side at most {side:,}, so it sees no rank above that"
    if (upper := _upper(graph, rows)) <= side:
        return f"{told}. A rank of {upper:,} is exact, and a smaller one is only a lower bound."
    return f"{told}, and gives only a lower bound."


def _settles_all(graph: Graph, rows: Rows, side: int) -> bool:
    """Whether every trial can take a matrix with the whole matricization's rank."""
    if is_multiaffine(graph) and _upper(graph, rows) <= side:
        return True
    fits = input_count(graph.templates, graph.size) <= side**2
    return (fits and _is_compiled(graph)) or fits_whole(graph, rows, side)


def _entries_in_a_pass(effort: Effort) -> int:
    """One pass over a whole matricization, of at most so many entries, finds any low rank."""
    return _PASSED_OVER * effort.max_side**2


def quick_rank(graph: Graph, rows: Rows, weights: Weights, effort: Effort) -> Drawn:
    """The rank of one trial, which may be only probable where a proof would be slow."""
    bracket = given_rank(graph, rows, weights, effort, allow_probable=True)
    if bracket.closed:
        return Drawn(bracket.lower.value, 0.0)
    return Drawn(bracket.lower.value, bracket.probable.failure if bracket.probable else 1.0)


def _uncompiled_rank(graph: Graph, rows: Rows, trial: Values, side: int, effort: Effort) -> Drawn:
    weights = shaped(graph, trial)
    first = quick_rank(graph, rows, weights, replace(effort, max_side=side))
    if first.failure == 1 and first.rank < _NEARLY_FULL * side and side < effort.max_side:
        second = quick_rank(graph, rows, weights, effort)
        return second if second.rank >= first.rank else first
    return first


def _sampled_rank(graph: Graph, rows: Rows, weights: Weights, side: int, effort: Effort) -> Drawn:
    """That of a submatrix, which is the trial's own only if it meets the upper bound."""
    if side == 0:
        return Drawn(0, 1.0)
    sampled, upper = sample_of_side(graph, rows, weights, side, effort.seed), _upper(graph, rows)
    if graph.is_smooth:
        rank = ball_minor(sampled, upper).value
    else:
        prime = next(primes_for(graph, weights, effort.seed))
        try:
            rank = minor_of(cut_to_exact_cost(sampled, effort.max_side), prime).bound.value
        except TooCostly:
            rank = 0
    return Drawn(rank, 0.0 if rank == upper else 1.0)


def _compiled_ranks(graph: Graph, rows: Rows, values: Values, side: int, effort: Effort) -> list[Drawn]:
    from expressive.numerics.batch import UNSURE, batch_ranks, low_rank

    seed, upper = fingerprint(effort.seed, graph.net), _upper(graph, rows)
    prime = working_prime(seed, WIDE_BITS)
    ranks, whole = batch_ranks(graph, rows, values, prime, side)

    def finished(trial: Values, rank: int, is_whole: bool, bits: int) -> Drawn:
        if rank == UNSURE:
            return _uncompiled_rank(graph, rows, trial, side, effort)
        if not is_whole and rank < min(_NEARLY_FULL * side, upper):
            sketch_side = min(side, 2 * upper)
            sketch = low_rank(graph, rows, trial, prime, sketch_side, _entries_in_a_pass(effort), seed)
            if sketch and sketch[0] >= rank:
                rank, is_whole = sketch
        if rank == upper:
            return Drawn(rank, 0.0)
        return Drawn(rank, _failure(rank, bits) if is_whole else 1.0)

    return list(map(finished, values, ranks.tolist(), whole.tolist(), _score_bits(graph, values)))


@lru_cache(maxsize=4096)
def _failure(rank: int, bits: int) -> float:
    """The prime may divide a larger minor, or a sketch's test, which has degree 2, may vanish."""
    return failure_bound(minor_bits(rank + 1, bits), degree=2, bits=WIDE_BITS)


@lru_cache(maxsize=8)
def _upper(graph: Graph, rows: Rows) -> int:
    return structural_upper(graph, rows).value


def _is_compiled(graph: Graph) -> bool:
    """The compiled code drops only repeated lines. A large multiaffine tree needs to drop more."""
    entries = max(graph.templates, 2) ** min(graph.size, 65)  # With 65 patches, it is past both limits.
    most_entries = 2**17 if is_multiaffine(graph) else 2**64
    return (
        entries <= most_entries
        and has_steps(graph)
        and largest_block(graph) <= _MOST_NUMBERS
        and can_compile()
    )


def _score_bits(graph: Graph, values: Values) -> list[int]:
    """For each trial, bits that hold every score once its denominator is cleared. See proofs/rank.md."""
    _, exponents = np.frexp(values)
    before_point = np.maximum(exponents.max(axis=1), 0)
    after_point = np.maximum(53 - exponents.min(axis=1), 0)  # A float has 53 bits.
    positions = sum(node.size for node in graph.linears)
    for_sums = max(graph.site_channels).bit_length() + 2
    # A mean that counts its padding divides by more than its members pay for.
    means = [node for node in graph.reduces if node.pooling.averaged]
    for_means = sum(int(np.ceil(np.log2(node.divisors)).sum()) for node in means)
    return [positions * (bits + for_sums) + for_means for bits in (before_point + after_point).tolist()]
