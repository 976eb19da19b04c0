"""Residues that can be compared: each carries a float, and a bound on that float's error.

Where two enclosures are apart, the floats decide the comparison for certain. Where they overlap and the
residues are equal, the choice does not matter. Otherwise the error becomes infinite, and stays so in all
that is computed from it. So every result with a finite error has the right residue. See proofs/minor.md.
"""

from functools import lru_cache, partial

import numpy as np

from ..meter import spend
from .arithmetic import Arithmetic, Array, Operation
from .residues import residues

ENCLOSED = np.dtype([("value", np.float64), ("error", np.float64), ("residue", np.int64)])
ROUNDING = 2.0**-51  # Four times the relative error of one operation, to cover that of the bound itself.
TINY = 2.0**-400  # Far more than any underflow loses, and its square is still a normal float.
UNSETTLED = -1  # In place of a residue.


@lru_cache(maxsize=16)
def enclosures(prime: int) -> Arithmetic:
    """The arithmetic. Run it under `np.errstate(all="ignore")`: overflow only makes errors infinite."""
    modular = residues(prime)

    def lift(numbers: Array) -> Array:
        in_range = np.where(abs(numbers) < 2**1000, numbers, np.inf) if numbers.dtype == object else numbers
        return _enclosed(in_range.astype(np.float64), 0.0, modular.lift(numbers))

    def matmul(a: Array, b: Array) -> Array:
        size, slack = np.abs(a["value"]), (len(b) + 2) * ROUNDING
        error = (size * slack + a["error"]) @ np.abs(b["value"]) + (size + a["error"]) @ b["error"].copy()
        value = a["value"].copy() @ b["value"].copy()  # BLAS needs contiguous arrays.
        return _enclosed(value, error * (1 + slack), modular.matmul(a["residue"], b["residue"]))

    def add(a: Array, b: Array) -> Array:
        residue = modular.add(a["residue"], b["residue"])
        return _enclosed(a["value"] + b["value"], a["error"] + b["error"], residue)

    def multiply(a: Array, b: Array) -> Array:
        error = np.abs(a["value"]) * b["error"] + a["error"] * (np.abs(b["value"]) + b["error"])
        return _enclosed(a["value"] * b["value"], error, modular.multiply(a["residue"], b["residue"]))

    return Arithmetic(lift, matmul, add, multiply, partial(_choose, np.greater), partial(_choose, np.less))


def settled_residues(numbers: Array) -> Array:
    """The residues, with UNSETTLED wherever a comparison on the way was too close."""
    return np.where(np.isfinite(numbers["error"]), numbers["residue"], UNSETTLED).astype(np.int32)


def _enclosed(value: Array, error: Array | float, residue: Array) -> Array:
    """A result whose inputs' errors add up to `error`, and which was rounded once."""
    spend(50 + value.size // 32)
    result = np.empty(value.shape, ENCLOSED)
    result["value"], result["residue"] = value, residue
    result["error"] = error * (1 + 4 * ROUNDING) + np.abs(value) * ROUNDING + TINY
    return result


def _choose(beats: Operation, a: Array, b: Array) -> Array:
    """The maximum or the minimum. Neither has a larger error than its arguments."""
    first, error = beats(a["value"], b["value"]), np.maximum(a["error"], b["error"])
    spend(50 + first.size // 16)
    settled = (np.abs(a["value"] - b["value"]) > 3 * error) | (a["residue"] == b["residue"])
    result = np.empty(first.shape, ENCLOSED)
    result["value"] = np.where(first, a["value"], b["value"])
    result["residue"] = np.where(first, a["residue"], b["residue"])
    result["error"] = np.where(settled, error, np.inf)
    return result
