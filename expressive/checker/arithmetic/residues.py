"""Integers modulo a prime below 2**21, as int64 from 0 up. They have sums and products, but no order."""

from functools import lru_cache
from typing import NoReturn

import numpy as np

from ..errors import Rejected, require
from ..meter import spend
from .arithmetic import Arithmetic, Array

PRIME_BITS = 21
_EXACT_TERMS = 2 ** (53 - 2 * PRIME_BITS)  # So many products of residues add up exactly in a float.
_SMALL = 1024  # Up to so many entries, the plainest call of NumPy is the quickest.


@lru_cache(maxsize=16)
def residues(prime: int) -> Arithmetic:
    """The arithmetic. A number whose denominator the prime divides is `Rejected`."""
    return Arithmetic(
        lift=lambda numbers: residues_of(numbers, prime),
        matmul=lambda left, right: matmul_mod(left, right, prime),
        add=lambda a, b: reduce_mod(a + b, prime),
        multiply=lambda a, b: reduce_mod(a * b, prime),
        maximum=_unordered,
        minimum=_unordered,
    )


def _unordered(a: Array, b: Array) -> NoReturn:
    raise Rejected("residues cannot be compared")


def residues_of(numbers: Array, prime: int) -> Array:
    """The residues of integers, of fractions, or of the exact values of floats."""
    spend(numbers.size if numbers.dtype == object else numbers.size // 4)
    if numbers.dtype.kind == "i":
        return numbers.astype(np.int64) % prime
    if numbers.dtype.kind == "f" and numbers.size > 64:
        fractions, exponents = np.frexp(numbers.astype(np.float64))
        least, most = int(exponents.min()), int(exponents.max())
        half = inverse_mod(2, prime)
        powers = np.array([pow(half, 53 - exponent, prime) for exponent in range(least, most + 1)])
        mantissas = np.ldexp(fractions, 53).astype(np.int64)  # A float is that times 2**(exponent - 53).
        return np.asarray(mantissas % prime * powers[exponents - least] % prime)
    ratios = [number.as_integer_ratio() for number in numbers.ravel().tolist()]
    inverses = {bottom: inverse_mod(bottom, prime) for bottom in {bottom for _, bottom in ratios}}
    entries = [top * inverses[bottom] % prime for top, bottom in ratios]
    return np.array(entries, np.int64).reshape(numbers.shape)


def inverse_mod(denominator: int, prime: int) -> int:
    require(denominator % prime, "the prime divides a denominator")
    return pow(denominator, -1, prime)


def reduce_mod(integers: Array, prime: int) -> Array:
    """The residues of a new array, which may be overwritten. NumPy vectorizes `//`, but not `%`."""
    spend(10 + integers.size // 32)
    if integers.size <= _SMALL:
        return integers % prime
    multiples = integers // prime
    multiples *= prime
    integers -= multiples
    return integers


def matmul_mod(left: Array, right: Array, prime: int) -> Array:
    """The product of two matrices, or stacks of them, of residues in 0..prime-1, for a prime below 2**21."""
    spend(left.size * right.shape[-1] // 1000)
    if left.size + right.size <= _SMALL:
        return reduce_mod(np.matmul(left, right, dtype=np.int64), prime)
    # Only floats have a fast product.
    product = _float_product(left[..., :_EXACT_TERMS], right[..., :_EXACT_TERMS, :])
    for first in range(_EXACT_TERMS, left.shape[-1], _EXACT_TERMS):
        terms = slice(first, first + _EXACT_TERMS)
        product = reduce_mod(product, prime) + _float_product(left[..., terms], right[..., terms, :])
    return reduce_mod(product, prime)


def _float_product(left: Array, right: Array) -> Array:
    return np.asarray(left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)
