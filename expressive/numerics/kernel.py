"""Elimination modulo a prime that spends its time in BLAS matrix products.

Residues are float64 and balanced: at most p/2 + 2 < 2**20 in size. So 8,192 products add up below
2**53, exactly and in any order. Numba compiles the inner loops and caches them on disk. They take whole
arrays and offsets, because only contiguous rows are vectorized.
"""

import numba
import numpy as np
from llvmlite.binding import add_symbol  # type: ignore[import-untyped]
from numba.extending import get_cython_function_address
from numpy.typing import NDArray

from expressive.numerics.compiling import compiled
from expressive.numerics.primes import Integers

Floats = NDArray[np.float64]

TERMS = 4000  # At most this many are pending, and as many more are added, before a reduction.
BASE_ROWS = 8

# NumPy cannot add a product to a block in place. Called by name, SciPy's BLAS can be cached with its caller.
add_symbol("expressive_dgemm", get_cython_function_address("scipy.linalg.cython_blas", "dgemm"))
_dgemm = numba.types.ExternalFunction("expressive_dgemm", numba.void(*[numba.types.voidptr] * 13))


@compiled
def balanced(x: float, prime: float) -> float:
    """The residue of x that is nearest to 0."""
    return float(x - prime * np.rint(x * (1 / prime)))


@compiled
def _load(source: Integers, target: Floats, prime: int) -> None:
    """Write the residues of the source. An int64 does not fit a float, so it is taken in two halves."""
    carry = float(2**32 % prime)
    for i in range(source.shape[0]):
        row, out = source[i], target[i]
        for j in range(len(row)):
            high = balanced(float(row[j] >> 32), float(prime))
            out[j] = balanced(high * carry + float(row[j] & 0xFFFFFFFF), float(prime))


@compiled
def _reduce(a: Floats, low: int, high: int, left: int, right: int, prime: float) -> None:
    for i in range(low, high):
        row = a[i, left:right]
        for j in range(len(row)):
            row[j] = balanced(row[j], prime)


@compiled
def _update(a: Floats, low: int, high: int, start: int, stop: int, width: int, prime: float) -> None:
    """Clear the pivot columns start..stop from the rows low..high.

    Rows below the pivots are left unreduced until they are needed, as long as their sums stay exact.
    """
    if low == high or stop == width:
        return
    _reduce(a, low, high, start, stop, prime)
    for first in range(start, stop, TERMS):
        # BLAS takes everything by address and is column-major, so it sees the transposed product.
        sizes = np.array([width - stop, high - low, min(TERMS, stop - first), a.shape[1]]).astype(np.intc)
        plain, scales = np.full(1, ord("N"), np.uint8), np.array([-1.0, 1.0])
        columns, rows, terms, stride = sizes[0:], sizes[1:], sizes[2:], sizes[3:]
        _dgemm(
            plain.ctypes, plain.ctypes, columns.ctypes, rows.ctypes, terms.ctypes, scales.ctypes,
            a[first, stop:].ctypes, stride.ctypes, a[low, first:].ctypes, stride.ctypes,
            scales[1:].ctypes, a[low, stop:].ctypes, stride.ctypes,
        )  # fmt: skip
        if low < start or stop > TERMS:
            _reduce(a, low, high, stop, width, prime)


@compiled
def _inverse(x: float, prime: float) -> float:
    power, exponent = 1.0, int(prime) - 2
    while exponent:
        if exponent & 1:
            power = balanced(power * x, prime)
        x, exponent = balanced(x * x, prime), exponent >> 1
    return power


@compiled
def _clear(a: Floats, i: int, start: int, stop: int, left: int, prime: float) -> None:
    """From column `left` on, subtract a[i, k] times row k from row i, for k in start..stop."""
    row = a[i, left:]
    fours = stop - (stop - start) % 4
    for k in range(start, fours, 4):
        f0, f1, f2, f3 = a[i, k], a[i, k + 1], a[i, k + 2], a[i, k + 3]
        r0, r1, r2, r3 = a[k, left:], a[k + 1, left:], a[k + 2, left:], a[k + 3, left:]
        for j in range(len(row)):
            row[j] = row[j] - f0 * r0[j] - f1 * r1[j] - f2 * r2[j] - f3 * r3[j]
    for k in range(fours, stop):
        f0, r0 = a[i, k], a[k, left:]
        for j in range(len(row)):
            row[j] -= f0 * r0[j]
    for j in range(len(row)):
        row[j] = balanced(row[j], prime)


@compiled
def _first_column(row: Floats, columns: Integers) -> int:
    """Where the non-zero entry with the least original column is, or -1."""
    least = np.int64(2**62)
    for j in range(len(columns)):
        least = min(least, (columns[j] << 31 | j) if row[j] != 0 else np.int64(2**62))
    return -1 if least == 2**62 else int(least & (2**31 - 1))


@compiled
def _eliminate_few(
    a: Floats, rows: Integers, columns: Integers, low: int, high: int, start: int, prime: float
) -> int:
    """`_eliminate` for a few rows, one at a time."""
    rank, width = start, len(columns)
    for i in range(low, high):
        if rank == width:
            break
        for k in range(start, rank):
            factor = a[i, k] = balanced(a[i, k], prime)
            for j in range(k + 1, rank):
                a[i, j] -= factor * a[k, j]
        _clear(a, i, start, rank, rank, prime)
        pivot = rank + _first_column(a[i, rank:], columns[rank:])
        if pivot < rank:
            continue
        if pivot > rank:
            columns[rank], columns[pivot] = columns[pivot], columns[rank]
            for k in range(len(a)):
                if k < rank or k >= i:
                    a[k, rank], a[k, pivot] = a[k, pivot], a[k, rank]
        scale, row = _inverse(a[i, rank], prime), a[i, rank:]
        for j in range(len(row)):
            row[j] = balanced(row[j] * scale, prime)
        if i > rank:
            target = a[rank, rank:]
            for j in range(len(row)):
                target[j] = row[j]
        rows[rank] = i
        rank += 1
    for i in range(rank - 2, start - 1, -1):
        _clear(a, i, i + 1, rank, rank, prime)
    return rank


def echelon(matrix: Integers, prime: int, reduced: bool) -> tuple[Integers, Integers, Floats]:
    """The first independent rows, an order of the columns with the pivots first, and the matrix X.

    If `reduced`, the rows of [I X] span the row space, with the columns in that order.
    """
    height, width = matrix.shape
    # A row length that is an odd number of cache lines keeps a column out of a single cache set.
    a = np.zeros((height, width + (8 - width) % 16))
    step = 2**18 // width + 1  # A matrix of another type or layout is never copied whole.
    for top in range(0, height, step):
        _load(np.require(matrix[top : top + step], np.int64, ["C", "A", "W"]), a[top : top + step], prime)
    rows, columns = np.empty(height, np.int64), np.arange(width, dtype=np.int64)
    rank = _eliminate(a, rows, columns, 0, height, 0, float(prime), reduced)
    return rows[:rank], columns, a[:rank, rank:width]


def _eliminate(
    a: Floats, rows: Integers, columns: Integers, low: int, high: int, start: int, prime: float, reduced: bool
) -> int:
    """Eliminate the rows low..high, which are clear of the first `start` pivots. Pivot k moves to a[k, k]."""
    if high - low <= BASE_ROWS:
        return _eliminate_few(a, rows, columns, low, high, start, prime)
    width, middle = len(columns), low + -(-(high - low) // (2 * BASE_ROWS)) * BASE_ROWS
    half = _eliminate(a, rows, columns, low, middle, start, prime, True)
    if half == width:
        return half
    _update(a, middle, high, start, half, width, prime)
    rank = _eliminate(a, rows, columns, middle, high, half, prime, reduced)
    if reduced:
        _update(a, start, half, half, rank, width, prime)
    return rank
