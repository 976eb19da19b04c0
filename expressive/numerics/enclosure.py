"""Residues that can be compared: each carries a float, and a bound on that float's error.

Where two enclosures are apart, the floats decide the comparison for certain. Where they overlap and the
residues are equal, the choice does not matter. Otherwise the error becomes infinite, and stays so in all
that is computed from it. So every result with a finite error has the right residue.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array
from expressive.numerics.arithmetic import residues
from expressive.numerics.modular import matmul_mod

ENCLOSED = np.dtype([("value", np.float64), ("error", np.float64), ("residue", np.int64)])
ROUNDING = 2.0**-51  # Four times the relative error of one operation, to cover that of the bound itself.
TINY = 2.0**-400  # Far more than any underflow loses, and its square is still a normal float.


def enclosures(prime: int) -> Arithmetic:
    """The arithmetic. Run it under `np.errstate(all="ignore")`: overflow only makes errors infinite."""

    def lift(numbers: Array) -> Array:
        if numbers.dtype.kind == "f":
            return _enclosed(numbers, 0, float_residues(numbers, prime))
        values = np.where(np.abs(numbers) < 2.0**1000, numbers, np.inf).astype(np.float64)
        return _enclosed(values, 0, residues(prime).lift(numbers))

    def matmul(a: Array, b: Array) -> Array:
        size, slack = np.abs(a["value"]), (len(b) + 2) * ROUNDING
        error = (size * slack + a["error"]) @ np.abs(b["value"]) + (size + a["error"]) @ b["error"]
        value = np.ascontiguousarray(a["value"]) @ np.ascontiguousarray(b["value"])
        return _enclosed(value, error * (1 + slack), matmul_mod(a["residue"], b["residue"], prime))

    def add(a: Array, b: Array) -> Array:
        return _enclosed(
            a["value"] + b["value"], a["error"] + b["error"], (a["residue"] + b["residue"]) % prime
        )

    def multiply(a: Array, b: Array) -> Array:
        error = np.abs(a["value"]) * b["error"] + a["error"] * (np.abs(b["value"]) + b["error"])
        return _enclosed(a["value"] * b["value"], error, a["residue"] * b["residue"] % prime)

    return Arithmetic(lift, matmul, add, multiply, partial(_choose, np.greater), partial(_choose, np.less))


def float_residues(floats: Array, prime: int) -> Array:
    """The residues of the exact values of finite floats, modulo an odd prime."""
    fractions, exponents = np.frexp(floats.astype(np.float64))
    least = int(exponents.min(initial=0))
    powers = np.array(
        [pow(2, exponent - 53, prime) for exponent in range(least, exponents.max(initial=0) + 1)]
    )
    return np.asarray(np.ldexp(fractions, 53).astype(np.int64) % prime * powers[exponents - least] % prime)


def _enclosed(value: Array, error: Any, residue: Array) -> Array:
    """A result whose inputs' errors add up to `error`, and which was rounded once."""
    result = np.empty(value.shape, ENCLOSED)
    result["value"], result["residue"] = value, residue
    result["error"] = error * (1 + 4 * ROUNDING) + np.abs(value) * ROUNDING + TINY
    return result


def _choose(beats: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    first, error = beats(a["value"], b["value"]), np.maximum(a["error"], b["error"])
    settled = (np.abs(a["value"] - b["value"]) > 3 * error) | (a["residue"] == b["residue"])
    result = np.empty(first.shape, ENCLOSED)
    result["value"] = np.where(first, a["value"], b["value"])
    result["residue"] = np.where(first, a["residue"], b["residue"])
    result["error"] = np.where(settled, error, np.inf)
    return result
