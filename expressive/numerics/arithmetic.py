"""The arithmetics that one evaluation rule runs over. Values are NumPy arrays in each."""

from typing import Any

import numpy as np

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array, _exact
from expressive.numerics.modular import matmul_mod, reduce_mod
from expressive.numerics.smooth import IN_FLOATS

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
