"""One number for each of many inputs, computed all at once: exactly, or modulo a prime."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from math import lcm
from operator import add, mul
from typing import Any

from .meter import spend
from .reader import Number, require
from .vectors import Vectors


def common_denominator(denominators: Iterable[int]) -> int:
    common = 1
    for denominator in set(denominators):
        spend(1 + quotient_steps(common.bit_length(), denominator.bit_length()))
        common = lcm(common, denominator)
    return common


def cleared(numbers: Sequence[Number]) -> tuple[list[int], int]:
    """Integers, and the one denominator over which they are these numbers."""
    common = common_denominator(x.denominator for x in numbers)
    spend(len(numbers) * (2 + quotient_steps(common.bit_length(), common.bit_length())))
    return [x.numerator * (common // x.denominator) for x in numbers], common


def quotient_steps(bits: int, other_bits: int) -> int:
    """What a quotient or a greatest common divisor of two integers of these sizes costs."""
    return 1 + (bits + other_bits) // 1024 + bits * other_bits // 50_000


def product_steps(bits: int, other_bits: int) -> int:
    """What their product costs. Python multiplies long integers by Karatsuba's method."""
    short, long = sorted((bits, other_bits))
    return quotient_steps(long, short if short < 512 else int(512 * (short / 512) ** 0.585))


class Numbers:
    """The rationals or, with a prime, its residues. Only sums and products commute with taking residues."""

    def __init__(self, vectors: Vectors, prime: int | None = None) -> None:
        self.vectors, self.prime = vectors, prime

    def integers(self, numbers: Sequence[Number]) -> tuple[list[int], int]:
        """Integers and a denominator that stand for these numbers."""
        integers, denominator = cleared(numbers)
        if self.prime is None:
            return integers, denominator
        require(denominator % self.prime, "the prime divides a denominator")
        inverse = pow(denominator, -1, self.prime)
        return [x * inverse % self.prime for x in integers], 1

    def batch(self, numbers: Sequence[Number]) -> "Batch":
        integers, denominator = self.integers(numbers)
        return Batch(self, self.vectors.vector(integers), denominator)

    def filled(self, value: Any, length: int) -> "Batch":
        """A value that does not depend on the input may be a plain number. This makes it a batch."""
        return value if isinstance(value, Batch) else self.batch([value] * length)

    def multiplier(self, matrix: Sequence[Sequence[Number]]) -> Callable[[Sequence[Any]], list["Batch"]]:
        """The function that multiplies a vector of batches by this matrix."""
        entries, scale = self.integers([x for row in matrix for x in row])
        width, terms = len(matrix[0]), len(entries) - entries.count(0)
        rows = [entries[start : start + width] for start in range(0, len(entries), width)]
        size = max(map(abs, entries)).bit_length()

        def multiply(values: Sequence[Any]) -> list[Batch]:
            length = max((len(x.values) for x in values if isinstance(x, Batch)), default=1)
            batches = aligned([self.filled(x, length) for x in values])
            most = max(batch.bits for batch in batches)
            bits = size + most + width.bit_length()
            steps = length * (terms + len(rows)) * product_steps(size, most)
            spend(len(entries) + 30 * len(rows) + steps // self.vectors.gain("product", bits))
            results = self.vectors.product(rows, [batch.values for batch in batches], bits, self.prime)
            return [Batch(self, result, scale * batches[0].denominator) for result in results]

        return multiply


class Batch:
    """The numbers `values[k] / denominator`. No value has more than `bits` bits."""

    def __init__(self, numbers: Numbers, values: Any, denominator: int, bits: int | None = None) -> None:
        self.numbers, self.values, self.denominator = numbers, values, denominator
        self.bits: int = numbers.prime.bit_length() if numbers.prime else bits or numbers.vectors.bits(values)

    def __add__(self, other: Any) -> "Batch":
        if not isinstance(other, Batch | int | Fraction):
            return NotImplemented
        return self if other == 0 else self._over_one_denominator(add, other)

    def __mul__(self, other: Any) -> "Batch":
        if not isinstance(other, Batch | int | Fraction):
            return NotImplemented
        if other == 1:
            return self
        values, denominator, bits = self._parts(other)
        spend(product_steps(self.denominator.bit_length(), denominator.bit_length()))
        return self._each(mul, values, bits, self.denominator * denominator)

    __radd__, __rmul__ = __add__, __mul__

    def maximum(self, other: Any) -> "Batch":
        require(self.numbers.prime is None, "residues cannot be compared")
        return self._over_one_denominator(max, other)

    def over(self, denominator: int) -> "Batch":
        """The same numbers, over a multiple of their denominator."""
        factor = denominator // self.denominator
        return self if factor == 1 else self._each(mul, factor, factor.bit_length(), denominator)

    def pick(self, places: Any) -> "Batch":
        vectors = self.numbers.vectors
        spend(10 + len(places) // vectors.gain("each", self.bits))
        return Batch(self.numbers, vectors.pick(self.values, places), self.denominator, self.bits)

    def exact(self) -> list[Number]:
        integers, bits = self.numbers.vectors.integers(self.values), self.denominator.bit_length()
        if self.denominator == 1:
            return list(integers)
        spend(10 * len(integers) * quotient_steps(self.bits, bits))
        return [Fraction(x, self.denominator) for x in integers]

    def _parts(self, other: Any) -> tuple[Any, int, int]:
        """The values of a batch or the numerator of a number, then its denominator and its bits."""
        if isinstance(other, Batch):
            return other.values, other.denominator, other.bits
        top, bottom = other.numerator, other.denominator
        if self.numbers.prime:
            [top], bottom = self.numbers.integers([other])
        return top, bottom, top.bit_length()

    def _over_one_denominator(self, operation: Any, other: Any) -> "Batch":
        common = self._parts(other)[1]
        if common != self.denominator:
            common = common_denominator([common, self.denominator])
        if isinstance(other, Batch):
            values, _, bits = self._parts(other.over(common))
        else:
            values, _, bits = self._parts(other * common)
        return self.over(common)._each(operation, values, bits, common)

    def _each(self, operation: Any, values: Any, other_bits: int, denominator: int) -> "Batch":
        vectors, is_product = self.numbers.vectors, operation is mul
        bits = self.bits + other_bits if is_product else max(self.bits, other_bits) + 1
        steps = product_steps(self.bits, other_bits) if is_product else product_steps(bits, 0)
        spend(30 + len(self.values) * steps // vectors.gain("each", bits))
        results = vectors.each(operation, self.values, values, bits, self.numbers.prime)
        return Batch(self.numbers, results, denominator, bits)


def aligned(batches: Sequence[Batch]) -> list[Batch]:
    """The same batches, all over one denominator."""
    common = common_denominator(batch.denominator for batch in batches)
    return [batch.over(common) for batch in batches]
