"""Residues that can be compared: each comes with a float, and a bound on that float's error.

Where two enclosures are apart, the floats decide the comparison for certain. Where they overlap and the
residues are equal, the choice does not matter. Otherwise the error becomes infinite, and stays so in all
that is computed from it. So every result with a finite error has the right residue. See proofs/minor.md.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..meter import spend
from ..wiring.nodes import Indices
from .arithmetic import Arithmetic, Array, Operation
from .residues import residues

ROUNDING = 2.0**-51  # Four times the relative error of one operation, to cover that of the bound itself.
TINY = 2.0**-400  # Far more than any underflow loses, and its square is still a normal float.
UNSETTLED = -1  # In place of a residue.


class _Parts(NamedTuple):
    """Three arrays of one shape. Kept apart, they are twice as fast as one array of records."""

    value: Array
    error: Array
    residue: Array


class Enclosed(np.ndarray[tuple[int, ...], np.dtype[np.float64]]):
    """An array with three `parts`. It does to each what the forward pass does to a value, and no more."""

    parts: _Parts

    def __getitem__(self, index: tuple[slice | int | None, ...]) -> "Enclosed":  # type: ignore[override]
        return _enclosed(*(part[index] for part in self.parts))

    def reshape(self, *shape: int) -> "Enclosed":  # type: ignore[override]
        return _enclosed(*(part.reshape(*shape) for part in self.parts))

    def take(self, indices: Indices, axis: int) -> "Enclosed":  # type: ignore[override]
        return _enclosed(*(part.take(indices, axis) for part in self.parts))


def _enclosed(value: Array, error: Array, residue: Array) -> Enclosed:
    numbers = value.view(Enclosed)
    numbers.parts = _Parts(value, error, residue)
    return numbers


def _parts(numbers: Array) -> _Parts:
    assert isinstance(numbers, Enclosed)
    return numbers.parts


@lru_cache(maxsize=16)
def enclosures(prime: int) -> Arithmetic:
    """The arithmetic. Run it under `np.errstate(all="ignore")`: overflow only makes errors infinite."""
    modular = residues(prime)

    def lift(numbers: Array) -> Enclosed:
        in_range = np.where(abs(numbers) < 2**1000, numbers, np.inf) if numbers.dtype == object else numbers
        return _rounded(in_range.astype(np.float64), 0.0, modular.lift(numbers))

    def matmul(*pair: Array) -> Enclosed:
        a, b = map(_parts, pair)
        size, slack = np.abs(a.value), (len(b.value) + 2) * ROUNDING
        error = (size * slack + a.error) @ np.abs(b.value)
        error += (size + a.error) @ b.error
        error *= 1 + slack
        return _rounded(a.value @ b.value, error, modular.matmul(a.residue, b.residue))

    def add(*pair: Array) -> Enclosed:
        a, b = map(_parts, pair)
        return _rounded(a.value + b.value, a.error + b.error, modular.add(a.residue, b.residue))

    def multiply(*pair: Array) -> Enclosed:
        a, b = map(_parts, pair)
        error = np.abs(a.value) * b.error + a.error * (np.abs(b.value) + b.error)
        return _rounded(a.value * b.value, error, modular.multiply(a.residue, b.residue))

    maximum, minimum = partial(_choose, np.maximum), partial(_choose, np.minimum)
    return Arithmetic(lift, matmul, add, multiply, maximum, minimum, concatenate=_concatenate)


def settled_residues(numbers: Array) -> Array:
    """The residues, with UNSETTLED wherever a comparison on the way was too close."""
    _, error, residue = _parts(numbers)
    return np.where(np.isfinite(error), residue, UNSETTLED).astype(np.int32)


def _rounded(value: Array, error: Array | float, residue: Array) -> Enclosed:
    """A result whose inputs' errors add up to `error`, and which was rounded once."""
    spend(10 + value.size // 32)
    bound = np.abs(value)
    bound *= ROUNDING
    bound += error
    bound *= 1 + 4 * ROUNDING
    bound += TINY
    return _enclosed(value, bound, residue)


def _choose(extreme: Operation, *pair: Array) -> Enclosed:
    """The maximum or the minimum. Neither has a larger error than its arguments."""
    a, b = map(_parts, pair)
    value, error = extreme(a.value, b.value), np.maximum(a.error, b.error)
    spend(20 + value.size // 16)
    residue = a.residue - b.residue
    is_settled = (np.abs(a.value - b.value) > 3 * error) | (residue == 0)
    error[~is_settled] = np.inf
    # This picks a's residue where a wins, several times faster than `np.where`, which branches each time.
    residue *= value == a.value
    residue += b.residue
    return _enclosed(value, error, residue)


def _concatenate(arrays: Sequence[Array], axis: int) -> Enclosed:
    return _enclosed(*(np.concatenate(part, axis) for part in zip(*map(_parts, arrays))))
