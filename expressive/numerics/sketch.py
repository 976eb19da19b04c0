"""The rank of a large matrix of low rank, modulo a wide prime, in one pass and without holding it.

See "Surveys" in proofs/rank.md.
"""

from collections.abc import Callable

import numpy as np

from expressive.numerics.compiling import compiled
from expressive.numerics.kernel import Floats, balanced
from expressive.numerics.primes import Integers
from expressive.numerics.wide import eliminate, times, zeros

_PLACES = 3  # With three places for each line, a sketch keeps a rank of up to about 90% of its side.
_ENTRIES_AT_ONCE = 2**18


def sketched_rank(
    shape: tuple[int, int], columns: Callable[[Integers], Floats], side: int, prime: int, seed: int
) -> tuple[int, bool]:
    """A lower bound on the rank, and whether a test that errs with probability 2 / prime found it exact.

    `columns(chosen)` gives some columns of balanced residues, and may pad them with zeros. Each row is added,
    times random factors, to a few of `side` sums, and then each column likewise. One more row and column sum
    up every line. They raise the sketch's rank if it has missed anything.
    """
    (height, width), generator = shape, np.random.default_rng(seed)
    row_places, row_factors = _drawn(height, side, prime, generator)
    column_places, column_factors = _drawn(width, side, prime, generator)
    sketch = zeros(side + 1, side + 1)
    step = max(_ENTRIES_AT_ONCE // height // 16, 1) * 16 + 8  # A width that `zeros` does not pad.
    for left in range(0, width, step):
        chosen = np.arange(left, min(left + step, width))
        part = columns(chosen)
        sums = np.zeros((side + 1, part.shape[1]))
        _add_rows(part, row_places, row_factors, sums, float(prime))
        _add_rows(sums.T.copy(), column_places[chosen], column_factors[chosen], sketch, float(prime))
    inner = zeros(side, side)
    inner[:side, :side] = sketch[:side, :side]
    rank = eliminate(sketch, side + 1, side + 1, float(prime))
    return rank, rank == eliminate(inner, side, side, float(prime))


def _drawn(lines: int, side: int, prime: int, generator: np.random.Generator) -> tuple[Integers, Floats]:
    places = np.hstack([generator.integers(0, side, (lines, _PLACES)), np.full((lines, 1), side)])
    return places, (generator.integers(0, prime, places.shape) - prime // 2).astype(np.float64)


@compiled
def _add_rows(source: Floats, places: Integers, factors: Floats, target: Floats, prime: float) -> None:
    for i in range(len(places)):
        for k in range(places.shape[1]):
            row, factor = places[i, k], factors[i, k]
            for j in range(source.shape[1]):
                target[row, j] = balanced(target[row, j] + times(factor, source[i, j], prime), prime)
