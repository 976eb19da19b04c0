"""Object arrays of FLINT's rationals, which are several times faster than `Fraction`."""

from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat, nmod_mat
from numpy.typing import ArrayLike

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.matrices import leading_columns
from expressive.numerics.primes import Integers

Rationals = Array


def rationals(numbers: ArrayLike) -> Rationals:
    """Integers, fractions and floats at their exact values."""
    array = np.asarray(numbers)
    entries = [x if isinstance(x, fmpq) else fmpq(*x.as_integer_ratio()) for x in array.ravel().tolist()]
    return np.array(entries, dtype=object).reshape(array.shape)


def plain(number: fmpq | int | Fraction) -> int | Fraction:
    """A FLINT rational, or any other, as Python's."""
    top, bottom = int(number.numerator), int(number.denominator)
    return top if bottom == 1 else Fraction(top, bottom)


def to_flint(matrix: Rationals) -> fmpq_mat:
    return fmpq_mat(*matrix.shape, matrix.ravel().tolist())


def from_flint(matrix: fmpq_mat) -> Rationals:
    return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def multiply(left: Rationals, right: Rationals) -> Rationals:
    return from_flint(to_flint(left) * to_flint(right))


def likely_rank(matrix: Rationals) -> int:
    """The rank modulo a large prime: a lower bound, and much cheaper than the rank over the rationals."""
    return int(nmod_mat(to_flint(matrix).numer_denom()[0], 2**61 - 1).rank())


def column_basis(matrix: Rationals) -> tuple[Integers, Rationals]:
    """The columns that do not depend on earlier ones, and X with matrix = matrix[:, columns] @ X."""
    reduced, rank = to_flint(matrix).rref()
    entries = [reduced[i, j] for i in range(rank) for j in range(matrix.shape[1])]
    return leading_columns(reduced, rank), np.array(entries, dtype=object).reshape(rank, matrix.shape[1])


def express(targets: Rationals, rows: Rationals) -> Rationals | None:
    """X with targets = X @ rows, which uses the earliest rows that it can. None if there is none."""
    basis, combinations = column_basis(np.vstack([rows, targets]).T)
    if (basis >= len(rows)).any():
        return None
    solution = np.full((len(targets), len(rows)), fmpq(0))
    solution[:, basis] = combinations[:, len(rows) :].T
    return solution


def unfold(tensor: Rationals, axis: int) -> Rationals:
    """The matrix whose columns are the slices along an axis."""
    return np.moveaxis(tensor, axis, -1).reshape(-1, tensor.shape[axis])


def distinct_columns(matrix: Rationals) -> tuple[Integers, Integers]:
    """The first column of each class of equal ones, and the class of every column."""
    classes: dict[str, int] = {}
    # Text hashes faster than FLINT's rationals do.
    labels = np.array([classes.setdefault(str(column), len(classes)) for column in matrix.T.tolist()])
    return np.unique(labels, return_index=True)[1], labels
