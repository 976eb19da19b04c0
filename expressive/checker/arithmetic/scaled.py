"""Exact numbers as integers over one denominator for a whole array: ten times faster than fractions."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from ..meter import spend
from .arithmetic import Arithmetic, Array, Operation
from .matrices import common_denominator, flint_integers, integer_form
from .residues import inverse_mod

_MACHINE_BITS = 62  # Integers of so many bits fit int64.
_FLOAT_BITS = 53  # And those of so many are exact in float64.


class Scaled(np.ndarray[tuple[int, ...], np.dtype[np.int64 | np.object_]]):
    """An array of numerators over a positive `denominator`. None has more than so many `bits`.

    Slices and reshaped views keep both. NumPy's own arithmetic would lose them, so it is turned off.
    """

    denominator: int
    bits: int
    __array_ufunc__ = None  # type: ignore[assignment]

    def __array_finalize__(self, source: Array | None) -> None:
        if isinstance(source, Scaled):
            self.denominator, self.bits = source.denominator, source.bits


def scaled(integers: Array, denominator: int = 1, bits: int | None = None) -> Scaled:
    numbers = integers.view(Scaled)
    numbers.denominator, numbers.bits = denominator, bit_length(integers) if bits is None else bits
    return numbers


def numerators(numbers: Array) -> Array:
    """A plain array of integers. It is a multiple of the numbers, so it has their rank and relations."""
    return np.asarray(numbers)


def first_number(numbers: Array) -> Fraction:
    return Fraction(int(numerators(numbers).flat[0]), _as_scaled(numbers).denominator)


def modulo(numbers: Array, prime: int) -> Array:
    """The residues of scaled numbers."""
    inverse = inverse_mod(_as_scaled(numbers).denominator, prime)
    return np.asarray((numerators(numbers) % prime).astype(np.int64) * inverse % prime)


def are_equal(*pair: Array) -> bool:
    a, b = _aligned(pair)
    return np.array_equal(numerators(a), numerators(b))


def bit_length(integers: Array) -> int:
    """That of the longest."""
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))).bit_length()


def _as_scaled(numbers: Array) -> Scaled:
    assert isinstance(numbers, Scaled)
    return numbers


def _with_room(numbers: Array, bits: int) -> Array:
    """The numerators, in a type that has room for a result of so many bits."""
    return np.asarray(numbers, np.int64 if bits <= _MACHINE_BITS else object)


def _product_steps(bits: int, other_bits: int) -> int:
    """The cost of one product. Python multiplies long integers by Karatsuba's method."""
    short, long = sorted((bits, other_bits))
    effective = short if short < 512 else int(512 * (short / 512) ** 0.585)
    return 1 + (long + effective) // 1024 + long * effective // 50_000


def _product_of_denominators(a: Scaled, b: Scaled) -> int:
    spend(_product_steps(a.denominator.bit_length(), b.denominator.bit_length()))
    return a.denominator * b.denominator


def _entrywise(operation: Operation, a: Array, b: Array, bits: int, steps: int) -> Array:
    """An operation on numerators, entry by entry, each of which takes so many steps in plain Python."""
    spend(30 + np.broadcast(a, b).size * steps // (16 if bits <= _MACHINE_BITS else 2))
    return operation(_with_room(a, bits), _with_room(b, bits))


def _over(numbers: Scaled, denominator: int) -> Scaled:
    """The same numbers, over a multiple of their denominator."""
    factor = denominator // numbers.denominator
    if factor == 1:
        return numbers
    if numbers.bits == 0:
        return scaled(numerators(numbers), denominator, 0)
    bits, steps = numbers.bits + factor.bit_length(), _product_steps(numbers.bits, factor.bit_length())
    return scaled(_entrywise(np.multiply, numbers, np.array(factor, object), bits, steps), denominator, bits)


def _aligned(arrays: Sequence[Array]) -> list[Scaled]:
    common = common_denominator({_as_scaled(array).denominator for array in arrays})
    return [_over(_as_scaled(array), common) for array in arrays]


def _lift(numbers: Array) -> Scaled:
    return scaled(numbers.astype(np.int64)) if numbers.dtype.kind == "i" else scaled(*integer_form(numbers))


def _concatenate(arrays: Sequence[Array], axis: int) -> Scaled:
    parts = _aligned(arrays)
    bits = max(part.bits for part in parts)
    integers = np.concatenate([_with_room(part, bits) for part in parts], axis)
    return scaled(integers, parts[0].denominator, bits)


def _on_one_denominator(operation: Operation, carry: int, *pair: Array) -> Scaled:
    """A sum, which may `carry` into one more bit, or a maximum or a minimum."""
    a, b = _aligned(pair)
    bits = max(a.bits, b.bits) + carry
    return scaled(_entrywise(operation, a, b, bits, _product_steps(bits, 0)), a.denominator, bits)


def _multiply(*pair: Array) -> Scaled:
    a, b = map(_as_scaled, pair)
    bits, denominator = a.bits + b.bits, _product_of_denominators(a, b)
    return scaled(_entrywise(np.multiply, a, b, bits, _product_steps(a.bits, b.bits)), denominator, bits)


def _matmul(*pair: Array) -> Scaled:
    """The result is measured anew, so that `bits` stays near the truth."""
    a, b = map(_as_scaled, pair)
    bits, denominator = a.bits + b.bits + len(b).bit_length(), _product_of_denominators(a, b)
    left, right = _with_room(a, bits), _with_room(b, bits)
    # A zero weight costs little, but not nothing.
    steps = (int(np.count_nonzero(left)) + len(left)) * _product_steps(a.bits, b.bits) + left.size // 100
    spend(30 + left.size + steps * right.shape[1] // (100 if bits <= _MACHINE_BITS else 12))
    if bits <= _FLOAT_BITS and len(right) > 8:
        return scaled((left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64), denominator)
    if bits <= _MACHINE_BITS or not _suits_flint(a, b):
        return scaled(left @ right, denominator)
    product = flint_integers(left) * flint_integers(right)
    return scaled(np.array(list(map(int, product.entries())), object).reshape(len(left), -1), denominator)


def _suits_flint(a: Scaled, b: Scaled) -> bool:
    """FLINT multiplies faster than Python does, which has to pay for converting each entry."""
    return min(*a.shape, *b.shape) >= 8 or min(a.bits, b.bits) > 2000 or _product_steps(a.bits, b.bits) > 20


SCALED = Arithmetic(
    lift=_lift,
    matmul=_matmul,
    add=partial(_on_one_denominator, np.add, 1),
    multiply=_multiply,
    maximum=partial(_on_one_denominator, np.maximum, 0),
    minimum=partial(_on_one_denominator, np.minimum, 0),
    concatenate=_concatenate,
)
