"""Exact real numbers: rationals, the algebraic numbers of z3, and the two infinities.

A result that is transcendental, or whose polynomial would be huge, comes as two rationals around it.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import total_ordering
from math import inf, prod
from typing import TYPE_CHECKING, TypeAlias

from flint import arb, fmpq, fmpz

if TYPE_CHECKING:
    from z3.z3num import Numeral

MAX_BITS = 2**22

# Past these sizes of its polynomial, an algebraic number is too slow to compute with.
_MOST_DEGREE = 64
_MOST_COEFFICIENT_BITS = 4096

_DIGITS_OF_AN_ENCLOSURE = 40

_Value: TypeAlias = "fmpq | Numeral | float"


class Undefined(ArithmeticError):
    """The expression has no value that can be computed. The message says why."""


@total_ordering
@dataclass(frozen=True, eq=False, slots=True)
class Real:
    """`value` is an `fmpq` if the number is rational, a float if it is infinite, and else a `Numeral`."""

    value: _Value

    @classmethod
    def of(cls, number: int | Fraction | float) -> "Real":
        if isinstance(number, float):
            return cls(number)
        return cls(fmpq(number.numerator, number.denominator))

    @property
    def is_rational(self) -> bool:
        return isinstance(self.value, fmpq)

    @property
    def is_infinite(self) -> bool:
        return isinstance(self.value, float)

    @property
    def is_irrational(self) -> bool:
        return not isinstance(self.value, (fmpq, float))

    @property
    def is_integer(self) -> bool:
        return self.is_rational and self.fraction.q == 1

    @property
    def fraction(self) -> fmpq:
        """The value of a number that is known to be rational."""
        return fmpq(self.value)

    @property
    def sign(self) -> int:
        return int(self.value > 0) - int(self.value < 0)

    @property
    def degree(self) -> int:
        """The degree of the polynomial that defines the number."""
        return len(_coefficients(self)) - 1 if self.is_irrational else 1

    @property
    def bits(self) -> int:
        """About the length of that polynomial's longest coefficient."""
        if self.is_irrational:
            return 4 * max(map(len, _coefficients(self)))
        if self.is_infinite:
            return 0
        return int(max(self.fraction.p.bit_length(), self.fraction.q.bit_length()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Real):
            return NotImplemented
        a, b = _in_one_type(self, other)
        return bool(a == b)

    def __lt__(self, other: "Real") -> bool:
        a, b = _in_one_type(self, other)
        return bool(a < b)

    def __add__(self, other: "Real") -> "Real":
        if self.is_infinite and other.is_infinite and self != other:
            raise Undefined("it subtracts infinity from infinity")
        return _result(operator.add, self, other)

    def __mul__(self, other: "Real") -> "Real":
        """Zero times infinity is zero."""
        if self.sign == 0 or other.sign == 0:
            return ZERO
        return _result(operator.mul, self, other)

    def __neg__(self) -> "Real":
        return self * Real.of(-1)

    def reciprocal(self) -> "Real":
        return ZERO if self.is_infinite else _result(operator.truediv, ONE, self)

    def floor(self) -> "Real":
        if self.is_infinite:
            return self
        guess = Real(fmpq(self.rounded_up().fraction.floor()))
        return guess if guess <= self else guess + -ONE

    def rounded_down(self) -> "Real":
        """The number itself, or a rational just below it if it is irrational."""
        if not self.is_irrational:
            return self
        return _from_numeral(_to_numeral(self).lower(_DIGITS_OF_AN_ENCLOSURE))

    def rounded_up(self) -> "Real":
        """The number itself, or a rational just above it if it is irrational."""
        if not self.is_irrational:
            return self
        return _from_numeral(_to_numeral(self).upper(_DIGITS_OF_AN_ENCLOSURE))


ZERO, ONE, INFINITY = Real.of(0), Real.of(1), Real.of(inf)


def is_affordable(degrees: list[int], bits: int) -> bool:
    """Whether to compute exactly with algebraic numbers of these degrees, and of so many bits in all."""
    degree = prod(degrees)
    return degree <= _MOST_DEGREE and degree * bits <= _MOST_COEFFICIENT_BITS


def power(base: Real, exponent: Real) -> list[Real]:
    """The power, or some numbers that it lies between.

    The exponent is not irrational. It is an integer if the base is negative, and then an odd one or 0.
    """
    if exponent == ZERO or base == ONE:
        return [ONE]
    if base == ZERO:
        return [ZERO]
    if base < ZERO:
        return [-value for value in power(-base, exponent)]
    if base.is_infinite or exponent.is_infinite:
        grows = (base > ONE) == (exponent > ZERO)
        return [INFINITY if grows else ZERO]
    if exponent < ZERO:
        return [value.reciprocal() for value in power(base, -exponent)]
    return _positive_power(base, exponent.fraction)


def _positive_power(base: Real, exponent: fmpq) -> list[Real]:
    if exponent * max(base.bits - 1, 1) > MAX_BITS:
        raise Undefined(f"a power has more than {MAX_BITS:,} bits")
    top, bottom = int(exponent.p), int(exponent.q)
    if base.is_rational and bottom <= base.bits:
        root = fmpq(base.fraction.p.root(bottom), base.fraction.q.root(bottom))
        if root**bottom == base.fraction:
            return [Real(root**top)]
    if is_affordable([base.degree, bottom], int(exponent.ceil()) * base.bits):
        return [_from_numeral(_to_numeral(base).root(bottom).power(top))]
    below, above = (arb(end.fraction) ** arb(exponent) for end in (base.rounded_down(), base.rounded_up()))
    return _ends_of(below) + _ends_of(above)


def log2(number: Real) -> list[Real]:
    """The logarithm of a positive number that is not irrational, or two numbers that it lies between."""
    if number.is_infinite:
        return [INFINITY]
    fraction = number.fraction
    guess = fraction.p.bit_length() - fraction.q.bit_length()
    if fmpq(2) ** guess == fraction:
        return [Real.of(guess)]
    return _ends_of(arb(fraction).log() / arb.const_log2())


def comb(total: Real, chosen: Real) -> Real:
    """The binomial coefficient of two whole numbers."""
    if chosen.fraction * total.bits > MAX_BITS:
        raise Undefined(f"a number has more than {MAX_BITS:,} bits")
    n, k = total.fraction.p, int(chosen.fraction.p)
    return Real(fmpq((n - k + 1).rising(k), fmpz.fac_ui(k)))


def _result(operation: Callable[[_Value, _Value], _Value], first: Real, second: Real) -> Real:
    value = operation(*_in_one_type(first, second))
    if not isinstance(value, (fmpq, float)):
        return _from_numeral(value)
    result = Real(value)
    if result.bits > MAX_BITS:
        raise Undefined(f"a number has more than {MAX_BITS:,} bits")
    return result


def _in_one_type(first: Real, second: Real) -> tuple[_Value, _Value]:
    if type(first.value) is type(second.value):
        return first.value, second.value
    # Beside an infinity, only the sign of a finite number matters.
    if first.is_infinite:
        return first.value, float(second.sign)
    if second.is_infinite:
        return float(first.sign), second.value
    return _to_numeral(first), _to_numeral(second)


def _to_numeral(number: Real) -> "Numeral":
    from z3.z3num import Numeral

    return number.value if number.is_irrational else Numeral(str(number.value))


def _from_numeral(numeral: "Numeral") -> Real:
    return Real(fmpq(str(numeral)) if numeral.is_rational() else numeral)


def _coefficients(irrational: Real) -> list[str]:
    from z3 import AlgebraicNumRef

    return [coefficient.as_string() for coefficient in AlgebraicNumRef(_to_numeral(irrational).ast).poly()]


def _ends_of(ball: arb) -> list[Real]:
    if not ball.is_finite():
        raise Undefined("a power cannot be enclosed")
    ends = (ball.lower().man_exp(), ball.upper().man_exp())
    return [Real(mantissa * fmpq(2) ** int(exponent)) for mantissa, exponent in ends]
