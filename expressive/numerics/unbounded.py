"""Floating point with an exponent that cannot overflow, for the products of a deep network.

A number is fraction * 2**exponent, as `numpy.frexp` gives it. Rounding is that of ordinary floats.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from math import floor, log10

import numpy as np

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array
from expressive.checker.exact import Number
from expressive.errors import ExpressiveError
from expressive.numerics.floats import FLOATS

SPLIT = np.dtype([("fraction", np.float64), ("exponent", np.int64)])
_OF_ZERO = -(2**60)  # The exponent of 0, below every other.
_LOST = -1100  # Shifted so far, every float is 0.


def _number(fraction: Array, exponent: Array | int) -> Array:
    result = np.empty(fraction.shape, SPLIT)
    result["fraction"], shift = np.frexp(fraction)
    result["exponent"] = np.where(fraction == 0, _OF_ZERO, shift + np.asarray(exponent, np.int64))
    return result


def _shifted(numbers: Array, exponent: Array) -> Array:
    """The numbers divided by 2**exponent, as plain floats."""
    shifts = np.maximum(numbers["exponent"] - exponent, _LOST).astype(np.int32)
    return np.asarray(np.ldexp(numbers["fraction"], shifts))


def _lift(numbers: Array) -> Array:
    if numbers.dtype != object:
        return _number(numbers.astype(np.float64), 0)
    exact = [Fraction(number) for number in numbers.flat]
    sizes = [number.numerator.bit_length() - number.denominator.bit_length() for number in exact]
    fractions = [float(number / Fraction(2) ** size) for number, size in zip(exact, sizes)]
    return _number(np.array(fractions), np.array(sizes)).reshape(numbers.shape)


def _add(a: Array, b: Array) -> Array:
    top = np.maximum(a["exponent"], b["exponent"])
    return _number(_shifted(a, top) + _shifted(b, top), top)


def _multiply(a: Array, b: Array) -> Array:
    return _number(a["fraction"] * b["fraction"], a["exponent"] + b["exponent"])


def _choose(beats: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    top = np.maximum(a["exponent"], b["exponent"])
    return np.where(beats(_shifted(a, top), _shifted(b, top)), a, b)


def _matmul(a: Array, b: Array) -> Array:
    rows, columns = a["exponent"].max(axis=1, keepdims=True), b["exponent"].max(axis=0, keepdims=True)

    def spread(numbers: Array, top: Array) -> int:
        return int(np.where(numbers["fraction"] == 0, 0, top - numbers["exponent"]).max())

    if spread(a, rows) + spread(b, columns) < 900:  # With a scale for each line, no term underflows.
        return _number(_shifted(a, rows) @ _shifted(b, columns), rows + columns)
    return reduce(_add, (_multiply(a[:, k, None], b[k]) for k in range(len(b))))


def _in_floats(function: Callable[..., Array], z: Array, *parameters: Number) -> Array:
    """An activation such as tanh, which is only computed on plain floats."""
    with np.errstate(over="ignore", under="ignore"):
        result = function(_shifted(z, np.zeros((), np.int64)), *parameters)
    if not np.isfinite(result).all():
        raise ExpressiveError(
            "an activation's value leaves the range of floating point. Scale the weights down."
        )
    return _number(result, 0)


UNBOUNDED = Arithmetic(
    lift=_lift,
    matmul=_matmul,
    add=_add,
    multiply=_multiply,
    maximum=partial(_choose, np.greater),
    minimum=partial(_choose, np.less),
    smooth={name: partial(_in_floats, function) for name, function in FLOATS.smooth.items()},
)


def in_range(numbers: Array) -> tuple[Array, int]:
    """Floats, and the power of ten to multiply them by. A number 1e-308 times the largest becomes 0."""
    if not numbers["fraction"].any():
        return numbers["fraction"], 0
    top = numbers["exponent"].max()
    digits = int(top) * log10(2)
    return _shifted(numbers, top) * 10 ** (digits - floor(digits)), floor(digits)
