"""Matrices modulo a prime. A rank found here never exceeds the rank over the rationals."""

import sys
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from expressive.checker.arithmetic.matrices import flint_mod, leading_columns
from expressive.checker.arithmetic.residues import PRIME_BITS
from expressive.errors import ExpressiveError, quoted
from expressive.numerics.primes import Integers, is_prime

# FLINT eliminates about this many entries in the time that loading the compiled kernel takes.
_FLINT_ENTRIES = 1_500_000
_entries_seen = 0


def rank_mod(matrix: ArrayLike, prime: int) -> int:
    """The rank of an integer matrix modulo a prime below 2**21. The matrix is left unchanged.

    >>> rank_mod([[1, 2], [3, 13]], 7), rank_mod([[1, 2], [3, 13]], 5)
    (1, 2)
    """
    integers, prime = _checked(matrix, prime)
    if use_kernel(integers.size):
        return len(_kernel(integers, prime, reduced=False)[0])
    return int(flint_mod(integers, prime).rank())


def pivots_mod(matrix: ArrayLike, prime: int) -> tuple[Integers, Integers]:
    """The rows and the columns of a largest non-singular minor modulo a prime, in increasing order.

    They are the rows, and the columns, that do not depend on earlier ones.
    """
    integers, prime = _checked(matrix, prime)
    if use_kernel(integers.size):
        rows, order, _ = _kernel(integers, prime, reduced=False)
        return rows, np.sort(order[: len(rows)])
    rows = independent_rows(integers, prime)
    return rows, independent_rows(integers[rows].T, prime)


class Profile(NamedTuple):
    """What `pivots_mod` gives. The other columns are combinations of just the `needed` ones among those.

    `terms` has, for each of the other columns, the number of terms in its combination.
    """

    rows: Integers
    columns: Integers
    needed: Integers
    terms: Integers


def profile_mod(matrix: Integers, prime: int) -> Profile:
    """Near full rank, this costs no more than the rank. Nothing is validated."""
    if use_kernel(matrix.size):
        rows, order, combinations = _kernel(matrix, prime, reduced=True)
        columns = order[: len(rows)]
        is_term = np.fmod(combinations, prime) != 0
        return Profile(rows, np.sort(columns), np.sort(columns[is_term.any(axis=1)]), is_term.sum(axis=0))
    columns, _, residues = relations_mod(matrix, prime)
    rows = independent_rows(matrix[:, columns], prime)
    return Profile(rows, columns, columns[residues.any(axis=1)], np.count_nonzero(residues, axis=0))


def independent_rows(matrix: Integers, prime: int) -> Integers:
    """The rows of an int64 matrix that do not depend on earlier ones. Nothing is validated."""
    if use_kernel(matrix.size):
        return _kernel(matrix, prime, reduced=False)[0]
    return leading_columns(*flint_mod(matrix.T, prime).rref())


def relations_mod(matrix: Integers, prime: int) -> tuple[Integers, Integers, Integers]:
    """The independent columns, the others, and X with matrix[:, others] = matrix[:, independent] @ X."""
    if use_kernel(matrix.size):
        rows, order, combinations = _kernel(matrix, prime, reduced=True)
        pivots, others = order[: len(rows)], order[len(rows) :]
        sorted_combinations = combinations[np.ix_(np.argsort(pivots), np.argsort(others))]
        return np.sort(pivots), np.sort(others), sorted_combinations.astype(np.int64) % prime
    reduced, rank = flint_mod(matrix, prime).rref()
    pivots = leading_columns(reduced, rank)
    others = np.delete(np.arange(matrix.shape[1]), pivots)
    entries = [int(reduced[i, j]) for j in others.tolist() for i in range(rank)]
    return pivots, others, np.array(entries, np.int64).reshape(len(others), rank).T


def use_kernel(entries: int) -> bool:
    """Whether this much work should go to compiled code. The results are the same either way.

    The kernel wins at every size once it is loaded. Loading waits until the work so far would have paid
    for it, so that a small question never imports Numba, and a long run of them soon does.
    """
    global _entries_seen
    _entries_seen += entries
    worth_loading = _entries_seen > _FLINT_ENTRIES or "expressive.numerics.kernel" in sys.modules
    return entries > 0 and worth_loading and can_compile()


def can_compile() -> bool:
    """False under NUMBA_DISABLE_JIT=1. The compiled functions cannot run as plain Python."""
    from numba import config

    return not config.DISABLE_JIT


def _kernel(matrix: Integers, prime: int, reduced: bool) -> tuple[Integers, Integers, NDArray[np.float64]]:
    from expressive.numerics.kernel import echelon

    return echelon(matrix, prime, reduced)


def _checked(matrix: ArrayLike, prime: int) -> tuple[Integers, int]:
    """A matrix of signed machine integers with the same residues, and the prime as a Python integer."""
    if not isinstance(prime, Integral) or not 2 <= prime < 2**PRIME_BITS or not is_prime(int(prime)):
        raise ExpressiveError(
            f"the modulus must be a prime below 2**21, such as 2097143, not {quoted(prime)}."
        )
    prime = int(prime)
    # Left to itself, NumPy turns a list that holds both 2**63 and -1 into floats.
    array = np.asarray(matrix) if isinstance(matrix, np.ndarray) else np.array(matrix, dtype=object)
    if array.shape == (0,):
        array = array.reshape(0, 0)
    if array.ndim != 2:
        raise ExpressiveError(f"a matrix needs rows of equal length, but this has the shape {array.shape}.")
    if array.dtype == object and all(issubclass(t, Integral | np.bool_) for t in set(map(type, array.flat))):
        array = np.frompyfunc(int, 1, 1)(array) % prime
    elif array.dtype.kind not in "biu" and array.size:
        raise ExpressiveError("the matrix must hold integers. Clear its denominators, or convert its type.")
    elif array.dtype.kind == "u" and array.itemsize == 8:
        array = array % np.uint64(prime)
    return array if array.dtype.kind == "i" else array.astype(np.int64), prime
