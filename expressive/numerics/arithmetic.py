"""The arithmetics that one evaluation rule runs over. Values are NumPy arrays in each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expressive.numerics.modular import matmul_mod, reduce_mod
from expressive.numerics.smooth import IN_FLOATS

Array = NDArray[Any]


@dataclass(frozen=True)
class Arithmetic:
    """`lift` takes an array of exact numbers (integers, binary floats, fractions) into the arithmetic.

    `smooth` has those of the activations with irrational values that the arithmetic can compute.
    """

    lift: Callable[[Array], Array]
    matmul: Callable[[Array, Array], Array] = np.matmul
    add: Callable[[Any, Any], Any] = np.add
    multiply: Callable[[Any, Any], Any] = np.multiply
    maximum: Callable[[Any, Any], Any] = np.maximum
    minimum: Callable[[Any, Any], Any] = np.minimum
    smooth: Mapping[str, Callable[..., Any]] = field(default_factory=dict, compare=False)

    @cached_property
    def operations(self) -> dict[str, Callable[[Any, Any], Any]]:
        return {
            "add": self.add,
            "mul": self.multiply,
            "max": self.maximum,
            "min": self.minimum,
            **self.smooth,
        }

    def constant(self, number: int | Fraction) -> Array:
        return self.lift(np.array([number], dtype=object))


def _rational(number: Any) -> Any:
    if not isinstance(number, float):
        return number
    return int(number) if number.is_integer() else Fraction(number)


def _exact(array: Array) -> Array:
    objects = array.astype(object)
    return objects if array.dtype.kind in "iu" else np.frompyfunc(_rational, 1, 1)(objects)


EXACT = Arithmetic(_exact)
FLOATS = Arithmetic(lambda array: array.astype(np.float64), smooth=IN_FLOATS)


def residues(prime: int) -> Arithmetic:
    """Integers modulo a prime below 2**21, in int64. It must divide no denominator: ZeroDivisionError."""

    def lift(array: Array) -> Array:
        if array.dtype.kind == "i":
            return array.astype(np.int64) % prime
        numbers = _exact(array).ravel().tolist()
        if any(number.denominator % prime == 0 for number in numbers):
            raise ZeroDivisionError(f"{prime} divides a denominator")
        reduced = [number.numerator * pow(number.denominator, -1, prime) % prime for number in numbers]
        return np.array(reduced, dtype=np.int64).reshape(array.shape)

    def matmul(left: Array, right: Array) -> Array:
        if right.size > 1024:  # Only floats have a fast product.
            return matmul_mod(left, right, prime)
        step = 2**20  # So many products of two residues fit in int64.
        parts = (left[..., i : i + step] @ right[i : i + step] % prime for i in range(0, len(right), step))
        return np.asarray(sum(parts) % prime)

    def unordered(left: Any, right: Any) -> Any:
        raise TypeError("residues have no order")

    return Arithmetic(
        lift,
        matmul,
        lambda a, b: reduce_mod(a + b, prime),
        lambda a, b: reduce_mod(a * b, prime),
        unordered,
        unordered,
    )
