"""Residues that can be compared, lent to the checker for large minors. See proofs/minor.md.

Each number is kept modulo a prime, and as a float with a proved bound on its error. The float only says which
argument of a maximum to take. Where it cannot, the entry becomes NaN, and the checker computes it exactly.

This file is trusted, as the checker is, so it uses nothing of the analyzer's own algebra.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from expressive.checker.legacy.core.batches import Batch, Numbers
from expressive.checker.legacy.core.meter import spend
from expressive.checker.legacy.core.reader import Number

ROUNDING = 2.0**-52  # Twice the relative error of one operation.
UNDERFLOW = 2.0**-1000  # Far more than one operation can lose below the smallest normal float.
SLACK = 1 + 2.0**-20  # The bounds are rounded too, so each is enlarged.


class ComparableResidues:
    """It has the methods of the checker's `Numbers`."""

    def __init__(self, residues: Numbers) -> None:
        self.residues, self.vectors = residues, residues.vectors

    def batch(self, numbers: Sequence[Number]) -> "Enclosed":
        floats = np.array([_nearest(x) for x in numbers])
        return _enclosed(self, self.residues.batch(numbers), floats, _largest(floats), 0)

    def filled(self, value: Any, length: int) -> "Enclosed":
        return value if isinstance(value, Enclosed) else self.batch([value]).pick(np.zeros(length, np.int64))

    def multiplier(self, matrix: Sequence[Sequence[Number]]) -> Callable[[Sequence[Any]], list["Enclosed"]]:
        on_residues = self.residues.multiplier(matrix)
        floats = np.array([[_nearest(x) for x in row] for row in matrix])
        absolute = abs(floats) + UNDERFLOW

        @np.errstate(all="ignore")
        def multiply(values: Sequence[Any]) -> list[Enclosed]:
            length = max((len(x.floats) for x in values if isinstance(x, Enclosed)), default=1)
            given = [self.filled(x, length) for x in values]
            residues = on_residues([x.residues for x in given])
            # The weights are rounded once, and a sum of n products n times, in whatever order it is taken.
            relative = (len(given) + 2) * ROUNDING
            errors = absolute @ [x.error + relative * (x.size + x.error) for x in given]
            errors += UNDERFLOW * sum(1 + x.size + x.error for x in given)
            results = floats @ np.array([x.floats for x in given])
            return [
                _enclosed(self, r, x, _largest(x), float(e)) for r, x, e in zip(residues, results, errors)
            ]

        return multiply


@dataclass(frozen=True, eq=False)
class Enclosed:
    """Each entry of `floats` is NaN, or is at most `size` and lies within `error` of the true number."""

    numbers: ComparableResidues
    residues: Batch
    floats: Any
    size: float
    error: float

    @np.errstate(all="ignore")
    def __add__(self, other: Any) -> "Enclosed":
        if other == 0:
            return self
        y = self.numbers.filled(other, len(self.floats))
        size, error = self.size + y.size, self.error + y.error
        return _enclosed(self.numbers, self.residues + y.residues, self.floats + y.floats, size, error)

    @np.errstate(all="ignore")
    def __mul__(self, other: Any) -> "Enclosed":
        y = self.numbers.filled(other, len(self.floats))
        error = self.size * y.error + y.size * self.error + self.error * y.error
        return _enclosed(
            self.numbers, self.residues * y.residues, self.floats * y.floats, self.size * y.size, error
        )

    __radd__, __rmul__ = __add__, __mul__

    @np.errstate(all="ignore")
    def maximum(self, other: Any) -> "Enclosed":
        """It is settled where the floats are far apart, and where either choice gives the same residue."""
        spend(100 + len(self.floats) // 16)
        y = self.numbers.filled(other, len(self.floats))
        ours, theirs, gap = self.residues.values, y.residues.values, self.floats - y.floats
        floats = np.maximum(self.floats, y.floats)
        is_settled = (abs(gap) > 2 * (self.error + y.error)) | (ours == theirs)
        floats[~is_settled] = np.nan
        residues = Batch(self.numbers.residues, np.where(gap > 0, ours, theirs), 1)
        return _enclosed(self.numbers, residues, floats, max(self.size, y.size), self.error + y.error)

    def pick(self, places: Any) -> "Enclosed":
        return Enclosed(self.numbers, self.residues.pick(places), self.floats[places], self.size, self.error)

    def settled(self) -> Batch | None:
        """The residues, unless some comparison on the way to them was not settled."""
        return None if np.isnan(self.floats).any() else self.residues


def _enclosed(
    numbers: ComparableResidues, residues: Batch, floats: Any, size: float, error: float
) -> Enclosed:
    """Add the error of one rounding. After an overflow the error is infinite, and floats settle nothing."""
    size = size * SLACK + UNDERFLOW
    return Enclosed(numbers, residues, floats, size, (error + ROUNDING * size) * SLACK + UNDERFLOW)


def _nearest(number: Number) -> float:
    return float(number) if -(2**1000) < number < 2**1000 else np.nan


def _largest(floats: Any) -> float:
    return float(np.fmax.reduce(abs(floats), initial=0))
