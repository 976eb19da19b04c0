"""Residues modulo a prime of 50 bits, which is almost never bad for a rank.

They are float64 and smaller than the prime in size. A fused multiply-add gives the rounding error of a
product exactly, so the arithmetic is exact and still runs in vector registers.
"""

from collections.abc import Callable

import numba
import numpy as np
from numba.extending import intrinsic

from expressive.numerics.compiling import compiled
from expressive.numerics.kernel import Floats, balanced

PANEL = 8  # So many products of balanced residues add up to less than 2**101.
_SPLIT = 1.5 * 2.0**102
_ROWS_IN_CACHE = 16
_NARROW = 160  # By pivots, a side of 81 takes 0.7 times as long as by panels, and 256 takes 1.1 times.


@intrinsic  # type: ignore[untyped-decorator]
def _fma(context: object, a: object, b: object, c: object) -> tuple[object, Callable[..., object]]:
    return numba.float64(*[numba.float64] * 3), lambda context, builder, types, values: builder.fma(*values)


@compiled
def times(a: float, b: float, prime: float) -> float:
    """Three roundings leave the quotient off by less than 7/8, and all that follows is exact."""
    high = a * b
    return float(_fma(-np.rint(high * (1 / prime)), prime, high) + _fma(a, b, -high))


@compiled
def inverse(x: float, prime: float) -> float:
    """Euclid's algorithm with nearest quotients. It ends with a = 1 or -1, and a = u * x modulo the prime."""
    a, b, u, v = prime, x, 0.0, 1.0
    while b:
        quotient = np.rint(a / b)
        a, b, u, v = b, _fma(-quotient, b, a), v, u - quotient * v
    return u * a


@compiled
def zeros(height: int, width: int) -> Floats:
    """A matrix for `eliminate`: whole panels each way, and rows that do not all fall in one cache set."""
    return np.zeros((height + PANEL, width + (PANEL - width) % (2 * PANEL)))


@compiled
def eliminate(a: Floats, height: int, width: int, prime: float) -> int:
    """The rank of balanced residues in the corner of `zeros(height, width)`, which is overwritten."""
    if width <= _NARROW and height <= _NARROW:
        return _by_pivots(a, height, width, prime)
    return _by_panels(a, height, width, prime)


@compiled
def _by_pivots(a: Floats, height: int, width: int, prime: float) -> int:
    """Gauss's method. A row is reduced after every eighth pivot, before its entries could pass 2**53."""
    rank, end = 0, np.uint64(a.shape[1])
    for column in range(width):
        found = rank
        while found < height and balanced(a[found, column], prime) == 0:
            found += 1
        if found == height:
            continue
        left, scale = np.uint64(column - column % PANEL), inverse(balanced(a[found, column], prime), prime)
        for j in range(left, end):
            scaled = balanced(times(balanced(a[found, j], prime), scale, prime), prime)
            a[found, j] = a[rank, j]
            a[rank, j] = scaled
        pivot, rank = a[rank], rank + 1
        for i in range(rank, height):
            factor = balanced(a[i, column], prime)
            if rank % 8 == 0:
                for j in range(left, end):
                    a[i, j] = balanced(a[i, j] - times(factor, pivot[j], prime), prime)
            elif factor != 0:
                for j in range(left, end):
                    a[i, j] -= times(factor, pivot[j], prime)
    return rank


@compiled
def _by_panels(a: Floats, height: int, width: int, prime: float) -> int:
    """The same with half the arithmetic and few passes over memory, but more work for each pivot.

    Pivot k moves to a[k, k]. Each panel of pivot rows is the identity on its own columns, so a row is cleared
    of a whole panel in one pass. The cost is height * width * rank at most.
    """
    rank, factors = 0, np.zeros(PANEL)
    for top in range(0, height, _ROWS_IN_CACHE):
        bottom, cleared = min(top + _ROWS_IN_CACHE, height), rank - rank % PANEL
        for first in range(0, cleared, PANEL):
            for i in range(top, bottom):
                _clear(a, i, first, factors, prime)
        for i in range(top, bottom):
            for first in range(cleared, rank - rank % PANEL, PANEL):
                _clear(a, i, first, factors, prime)
            rank += _add_pivot(a, i, rank, width, factors, prime)
            if rank == width:
                return rank
    return rank


@compiled
def _clear(a: Floats, i: int, first: int, factors: Floats, prime: float) -> None:
    for k in range(PANEL):
        factors[k] = a[i, first + k]
    _subtract(a, i, first, first + PANEL, factors, prime)


@compiled
def _add_pivot(a: Floats, i: int, rank: int, width: int, factors: Floats, prime: float) -> bool:
    """Clear row i of the last, unfinished panel. If anything is left, it joins that panel."""
    first = rank - rank % PANEL
    for k in range(PANEL):
        factor = a[i, first + k] if first + k < rank else 0.0
        for earlier in range(k if first + k < rank else 0):
            factor -= times(factors[earlier], a[first + earlier, first + k], prime)
        factors[k] = balanced(factor, prime)
    _subtract(a, i, first, first, factors, prime)
    column = rank
    while column < width and a[i, column] == 0:
        column += 1
    if column == width:
        return False
    if column > rank:
        for k in range(len(a)):
            a[k, rank], a[k, column] = a[k, column], a[k, rank]
    scale, left = inverse(a[i, rank], prime), np.uint64(first)
    for j in range(left, np.uint64(a.shape[1])):
        a[rank, j] = balanced(times(a[i, j], scale, prime), prime)
    if rank == first + PANEL - 1:
        for row in range(PANEL - 2, -1, -1):
            for k in range(PANEL):
                factors[k] = a[first + row, first + k] if k > row else 0.0
            _subtract(a, first + row, first, first + PANEL, factors, prime)
    return True


@compiled
def _subtract(a: Floats, i: int, first: int, left: int, factors: Floats, prime: float) -> None:
    """From column `left` on, subtract a combination of the panel that starts at row `first` from row i.

    Adding a product to a number near `_SPLIT` rounds it to a multiple of 2**50, and a second fused
    multiply-add gives what was rounded off. So both halves of the sum are exact, and it is reduced only once.
    """
    f = (factors[0], factors[1], factors[2], factors[3], factors[4], factors[5], factors[6], factors[7])
    for j in range(np.uint64(left), np.uint64(a.shape[1])):
        high, low = _SPLIT, a[i, j]
        for k in range(PANEL):
            entry, before = a[first + k, j], high
            high = _fma(-f[k], entry, before)
            low += _fma(-f[k], entry, before - high)
        high -= _SPLIT
        a[i, j] = balanced(low + _fma(-np.rint(high * (1 / prime)), prime, high), prime)
