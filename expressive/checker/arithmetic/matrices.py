"""Exact work on matrices: clearing denominators, and whether one is singular modulo a prime."""

from math import lcm

import numpy as np
from flint import fmpz, fmpz_mat, nmod_mat
from numpy.typing import NDArray

from ..errors import require
from ..graph.partition import Rows
from ..graph.weights import Numbers
from ..meter import spend
from ..wiring.nodes import Indices
from .arithmetic import Array
from .residues import PRIME_BITS, matmul_mod, reduce_mod

CORNER = 256  # FLINT eliminates a matrix of this side. In a larger one, BLAS does most of the work.

Objects = NDArray[np.object_]


def integer_form(numbers: Numbers) -> tuple[Objects, int]:
    """Python integers and the least positive denominator that give these integers, fractions or floats."""
    array = np.array(numbers, dtype=object)
    spend(array.size)
    if set(map(type, array.flat)) <= {int}:
        return array, 1
    ratios = [entry.as_integer_ratio() for entry in array.flat]
    common = common_denominator({denominator for _, denominator in ratios})
    spend(array.size * (2 + common.bit_length() ** 2 // 50_000))
    scaled = [numerator * (common // denominator) for numerator, denominator in ratios]
    return np.array(scaled, dtype=object).reshape(array.shape), common


def common_denominator(denominators: set[int]) -> int:
    common = 1
    for denominator in denominators:
        spend(1 + common.bit_length() * denominator.bit_length() // 50_000)
        common = lcm(common, denominator)
    return common


def matricize(tensor: Numbers, rows: Rows) -> Numbers:
    """Rows and columns list their patches in increasing order, first patch slowest."""
    columns = [axis for axis in range(tensor.ndim) if axis not in rows]
    return tensor.transpose(*rows, *columns).reshape(len(tensor) ** len(rows), -1)


def flint_integers(integers: Array) -> fmpz_mat:
    return fmpz_mat(*integers.shape, integers.ravel().tolist())


def flint_mod(integers: Array, prime: int) -> nmod_mat:
    """The matrix as FLINT's, for a prime below 2**63. It converts fastest by way of `fmpz_mat`."""
    return nmod_mat(flint_integers(integers), prime)


def leading_columns(reduced: nmod_mat, rank: int) -> Indices:
    """Where each row of a FLINT matrix in echelon form starts."""
    columns: list[int] = []
    for column in range(reduced.ncols()):
        if len(columns) < rank and reduced[len(columns), column] != 0:
            columns.append(column)
    return np.array(columns, np.int64)


def require_prime(modulus: int) -> None:
    require(2 <= modulus <= 2**PRIME_BITS, "the modulus is out of range")
    require(fmpz(modulus).is_prime(), "the modulus is not a prime")


def elimination_steps(side: int) -> int:
    """The least that `is_nonsingular` spends on a matrix that is."""
    return side**3 // 3000


def rank_modulo(integers: Array, prime: int) -> int:
    spend(integers.size + integers.size * min(integers.shape) // 1000)
    return int(flint_mod(integers, prime).rank())


def is_nonsingular(integers: Array, prime: int) -> bool:
    """Whether a square matrix is invertible modulo the prime. It then is over the reals.

    With an invertible block A, the matrix [[A, B], [C, D]] is invertible exactly if D - C A^-1 B is.
    """
    rest = (integers % prime).astype(np.int32)
    while len(rest) > CORNER:
        corner = flint_mod(rest[:CORNER, :CORNER], prime)
        rows, columns = leading_columns(*corner.transpose().rref()), leading_columns(*corner.rref())
        if len(rows) < CORNER // 8:
            break
        rest = _schur_complement(rest, rows, columns, prime)
    return rank_modulo(rest, prime) == len(rest)


def _schur_complement(matrix: Array, rows: Indices, columns: Indices, prime: int) -> Array:
    """Of the block at these lines of the corner. Its other lines go last, so the next corner is fresh."""
    spend(3 * CORNER**2)
    other_rows, other_columns = (
        np.concatenate([np.arange(CORNER, len(matrix)), np.delete(np.arange(CORNER), used)])
        for used in (rows, columns)
    )
    inverse = flint_mod(matrix[np.ix_(rows, columns)], prime).inv()
    entries = np.array(list(map(int, inverse.entries()))).reshape(len(rows), len(rows))
    solved = matmul_mod(entries, matrix[np.ix_(rows, other_columns)], prime)
    complement = np.empty((len(other_rows), len(other_columns)), np.int32)
    for top in range(0, len(other_rows), CORNER):
        strip = matrix[other_rows[top : top + CORNER]]
        difference = strip.take(other_columns, 1) - matmul_mod(strip.take(columns, 1), solved, prime)
        complement[top : top + CORNER] = reduce_mod(difference, prime)
    return complement
