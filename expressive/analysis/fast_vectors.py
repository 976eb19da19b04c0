"""NumPy and FLINT, lent to the checker for large work. A verdict that rests on them says so.

This file is trusted, as the checker is, so it uses nothing of the analyzer's own algebra.
"""

from collections.abc import Callable, Sequence
from operator import add, mul
from typing import Any

import numpy as np
from flint import fmpz_mat, nmod_mat

from expressive.analysis.fast_comparisons import ComparableResidues
from expressive.checker.legacy.core.meter import spend
from expressive.checker.legacy.core.vectors import Vectors, elimination_steps

MACHINE_BITS = 62  # Integers of so many bits fit int64.
FLOAT_BITS = 53  # Sums and products of integers of so many bits are exact in float64.
CORNER = 384  # So many products of residues below 2**21 add up to less than 2**53.

_OPERATIONS: dict[Any, Any] = {add: np.add, mul: np.multiply, max: np.maximum}
# For machine integers, and for longer ones.
_GAINS = {"each": (16, 2), "product": (100, 12), "is_nonsingular": (120, 120)}


class FastVectors(Vectors):
    """A vector is an array of int64 while its entries fit, and else of Python's integers."""

    name = "NumPy and FLINT"

    def gain(self, task: str, bits: int) -> int:
        return _GAINS[task][bits > MACHINE_BITS]

    def comparable(self, residues: Any) -> ComparableResidues:
        return ComparableResidues(residues)

    def vector(self, integers: Sequence[int]) -> Any:
        return _holding(np.array(integers, dtype=object), super().bits(integers))

    def integers(self, vector: Any) -> list[int]:
        return list(vector.tolist())

    def bits(self, vector: Any) -> int:
        return max(int(vector.max()), -int(vector.min())).bit_length()

    def joined(self, vectors: Sequence[Any]) -> Any:
        return np.concatenate(vectors)

    def places(self, starts: Sequence[int], offsets: Sequence[int]) -> Any:
        return np.add.outer(starts, offsets).ravel()

    def pick(self, vector: Any, places: Any) -> Any:
        return vector[places]

    def each(
        self, operation: Callable[[int, int], int], xs: Any, ys: Any, bits: int, prime: int | None
    ) -> Any:
        ys = np.array(ys, dtype=object) if isinstance(ys, int) else ys
        results = _OPERATIONS[operation](_holding(xs, bits), _holding(ys, bits))
        return results % prime if prime else results

    def product(
        self, matrix: list[list[int]], vectors: Sequence[Any], bits: int, prime: int | None
    ) -> list[Any]:
        if bits <= FLOAT_BITS:
            results = _times(matrix, vectors)
        elif bits <= MACHINE_BITS:
            results = np.array(matrix, dtype=np.int64) @ np.array(vectors, dtype=np.int64)
        else:
            exact = fmpz_mat(matrix) * fmpz_mat([vector.tolist() for vector in vectors])
            results = np.array(list(map(int, exact.entries())), dtype=object).reshape(len(matrix), -1)
        return list((results % prime).astype(np.int64) if prime else results)

    def is_nonsingular(self, matrix: Sequence[Any], prime: int) -> bool:
        """A matrix with an invertible block is non-singular exactly if that block's Schur complement is."""
        rest, gain = np.array([row % prime for row in matrix], dtype=np.int64), self.gain("is_nonsingular", 0)
        while len(rest) > CORNER:
            corner = nmod_mat(rest[:CORNER, :CORNER].tolist(), prime)
            rows, columns = _independent_columns(corner.transpose()), _independent_columns(corner)
            if len(rows) < CORNER // 8:
                break
            spend(3 * CORNER * elimination_steps(len(rest)) // len(rest) // gain)
            inverse = _array(nmod_mat(rest[np.ix_(rows, columns)].tolist(), prime).inv())
            # The corner's other lines go last, so that the next corner has fresh ones.
            other_rows, other_columns = (
                np.r_[CORNER : len(rest), np.delete(np.arange(CORNER), used)] for used in (rows, columns)
            )
            solved = _times(inverse, rest[np.ix_(rows, other_columns)]) % prime
            product = _times(rest[np.ix_(other_rows, columns)], solved)
            rest = (rest[other_rows].take(other_columns, axis=1) - product) % prime
        spend(3 * elimination_steps(len(rest)) // gain)
        return bool(nmod_mat(rest.tolist(), prime).rank() == len(rest))


def _independent_columns(matrix: Any) -> Any:
    if matrix.rank() == matrix.ncols():
        return np.arange(matrix.ncols())
    echelon, rank = matrix.rref()
    return (_array(echelon)[:rank] != 0).argmax(axis=1)


def _array(matrix: Any) -> Any:
    return np.array(list(map(int, matrix.entries()))).reshape(matrix.nrows(), -1)


def _times(left: Any, right: Any) -> Any:
    """The product of integer matrices, where no partial sum has more than FLOAT_BITS bits."""
    return (np.asarray(left, np.float64) @ np.asarray(right, np.float64)).astype(np.int64)


def _holding(array: Any, bits: int) -> Any:
    """The same integers, in a type that has room for so many bits."""
    return array.astype(np.int64 if bits <= MACHINE_BITS else object, copy=False)


vectors = FastVectors


def balls() -> Any:
    from types import SimpleNamespace

    from flint import arb, arb_mat, ctx, fmpq

    def ball(number: Any) -> Any:
        return arb(fmpq(number.numerator, number.denominator))

    return SimpleNamespace(name="Arb", ball=ball, matrix=arb_mat, precision=ctx.workprec)
