"""Ranks for many drawn weights at once. They come without certificates, which buys speed."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.inputs.fingerprint import fingerprint
from expressive.numerics.compress import is_multiaffine
from expressive.numerics.distributions import shaped
from expressive.numerics.entries import fits_whole, sampled_side
from expressive.numerics.modular import can_compile
from expressive.numerics.primes import WIDE_BITS, failure_bound, minor_bits, working_prime
from expressive.numerics.steps import has_steps, largest_block
from expressive.search.bounds import Effort
from expressive.search.rank.given_weights import quick_rank
from expressive.search.rank.strategies import structural_upper

_NEARLY_FULL = 0.75  # Of a submatrix's side. A rank this high has probably been cut short by that side.
_PASSED_OVER = 4  # A pass that holds no matrix may see so many times the entries of one that is held.
_MOST_NUMBERS = 2**21  # In a block of the compiled code.


def drawn_ranks(
    graph: Graph, rows: Rows, values: NDArray[np.float64], effort: Effort
) -> list[tuple[int, float]]:
    """`quick_rank` for each row of flat weights.

    The cost follows the rank. Where a trial may end with only a lower bound, it starts with a small
    submatrix, and looks at more only if the rank turns out to be low.
    """
    side = first_side(graph, rows, effort)
    if _is_compiled(graph):
        return _compiled_ranks(graph, rows, values.astype(np.float64), side, effort)
    return [_exact_rank(graph, rows, row, side, effort) for row in values]


def settles_low_ranks(graph: Graph, effort: Effort) -> bool:
    """Whether one pass over the whole matricization is affordable, which finds any low rank."""
    return _is_compiled(graph) and graph.templates ** min(graph.size, 64) <= _PASSED_OVER * effort.max_side**2


def settles_all(graph: Graph, rows: Rows, side: int) -> bool:
    """Whether every trial can take a matrix with the whole matricization's rank."""
    if is_multiaffine(graph) and _upper(graph, rows) <= side:
        return True
    fits = graph.templates ** min(graph.size, 64) <= side**2
    return (fits and _is_compiled(graph)) or fits_whole(graph, rows, side)


def first_side(graph: Graph, rows: Rows, effort: Effort) -> int:
    """The side of the largest matrix in a trial's first attempt."""
    return effort.max_side if settles_all(graph, rows, effort.max_side) else effort.sample_side


def _exact_rank(
    graph: Graph, rows: Rows, values: NDArray[np.float64], side: int, effort: Effort
) -> tuple[int, float]:
    weights = shaped(graph, values)
    rank, failure = quick_rank(graph, rows, weights, replace(effort, max_side=side))
    if failure == 1 and rank < _NEARLY_FULL * side and _sees_more(graph, side, effort.max_side):
        second = quick_rank(graph, rows, weights, effort)
        return second if second[0] >= rank else (rank, failure)
    return rank, failure


def _sees_more(graph: Graph, side: int, larger: int) -> bool:
    """Whether a larger side buys a larger submatrix. Where entries are dear, their cost sets the limit."""
    if graph.is_tree or graph.is_smooth:
        return side < larger
    return sampled_side(graph, side) < sampled_side(graph, larger)


def _compiled_ranks(
    graph: Graph, rows: Rows, values: NDArray[np.float64], side: int, effort: Effort
) -> list[tuple[int, float]]:
    from expressive.numerics.batch import UNSURE, batch_ranks, low_rank

    seed, upper = fingerprint(effort.seed, graph.net), _upper(graph, rows)
    prime = working_prime(seed, WIDE_BITS)
    ranks, whole = batch_ranks(graph, rows, values, prime, side)

    def finished(row: NDArray[np.float64], rank: int, is_whole: bool, bits: int) -> tuple[int, float]:
        if rank == UNSURE:
            return _exact_rank(graph, rows, row, side, effort)
        if not is_whole and rank < min(_NEARLY_FULL * side, upper):
            sketched = low_rank(
                graph, rows, row, prime, min(side, 2 * upper), _PASSED_OVER * effort.max_side**2, seed
            )
            rank, is_whole = max((rank, False), sketched or (0, False))
        return rank, 0.0 if rank == upper else _failure(rank, bits) if is_whole else 1.0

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
    entries = max(graph.templates, 2) ** min(graph.size, 65)
    return (
        entries <= (2**17 if is_multiaffine(graph) else 2**64)
        and has_steps(graph)
        and largest_block(graph) <= _MOST_NUMBERS
        and can_compile()
    )


def _score_bits(graph: Graph, values: NDArray[np.float64]) -> list[int]:
    """For each row, bits that hold every score once its denominator is cleared. See proofs/rank.md."""
    exponents = np.frexp(values)[1]
    span = np.maximum(exponents.max(axis=1), 0) + np.maximum(53 - exponents.min(axis=1), 0)
    positions = sum(node.size for node in graph.linears)
    each = max(graph.site_channels).bit_length() + 2
    # A mean that counts its padding divides by more than its members pay for.
    divided = sum(
        int(np.ceil(np.log2(node.divisors)).sum()) for node in graph.reduces if node.pooling.averaged
    )
    return [positions * (bits + each) + divided for bits in span.tolist()]
