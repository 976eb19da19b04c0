"""Polynomials in a large number B and in 1/B, with rational coefficients.

B is as large as need be, so a polynomial has the sign of its leading term. Polynomials are stored so that
Python's own `<`, `min`, `max` and `sorted` order them by their values at such a B:

>>> monomial(-1, 3) < monomial(-5, 2) < ZERO < monomial(7, -1) < ONE < plus(ONE, monomial(1, -4))
True

For that, each is a tuple of terms from the highest power down, and the term c·B^k with the sign s is
(s, s·k, c). The last term is (0, 0, 0), which lies between the negative terms and the positive ones.
"""

from collections.abc import Sequence
from math import inf
from typing import NewType

from flint import fmpq

from ...exact import Number
from ...meter import spend

# A coefficient that is not whole is an `fmpq`, which is many times quicker than a `Fraction`.
Polynomial = NewType("Polynomial", tuple[tuple[int, int, int | fmpq], ...])
_END = (0, 0, 0)


def _term(coefficient: int | fmpq, power: int) -> tuple[int, int, int | fmpq]:
    if not isinstance(coefficient, int) and coefficient.q == 1:
        coefficient = int(coefficient.p)
    return (1, power, coefficient) if coefficient > 0 else (-1, -power, coefficient)


def monomial(coefficient: Number, power: int = 0) -> Polynomial:
    if not coefficient:
        return ZERO
    exact = coefficient if type(coefficient) is int else fmpq(coefficient.numerator, coefficient.denominator)
    return Polynomial((_term(exact, power), _END))


ZERO, ONE, MINUS_ONE = Polynomial((_END,)), monomial(1), monomial(-1)


def sign(p: Polynomial) -> int:
    return p[0][0]


def degree(p: Polynomial) -> float:
    """The highest power of B. That of zero is minus infinity."""
    leading_sign, signed_power, _ = p[0]
    return leading_sign * signed_power if leading_sign else -inf


def sum_of_products(pairs: Sequence[tuple[Polynomial, Polynomial]]) -> Polynomial:
    """The caller pays for the number of pairs. Only long polynomials are metered here."""
    if len(pairs) == 1:
        # Nearly all calls end in one of these shortcuts.
        [(p, q)] = pairs
        if p == ONE or q == ONE:
            return q if p == ONE else p
        if len(p) == len(q) == 2:
            (s, i, a), (t, j, b) = p[0], q[0]  # Each is a sign, the signed power and the coefficient.
            return Polynomial((_term(a * b, s * i + t * j), _END))
    coefficients: dict[int, int | fmpq] = {}
    for p, q in pairs:
        if len(p) + len(q) > 4:
            spend(2 * (len(p) - 1) * (len(q) - 1))
        shorter, longer = (p, q) if len(p) < len(q) else (q, p)
        for s, i, a in shorter[:-1]:
            shift = s * i
            for t, j, b in longer[:-1]:
                power = shift + t * j
                coefficients[power] = coefficients.get(power, 0) + a * b
    powers = sorted(coefficients, reverse=True)
    return Polynomial((*[_term(coefficients[k], k) for k in powers if coefficients[k]], _END))


def plus(p: Polynomial, q: Polynomial) -> Polynomial:
    return sum_of_products([(ONE, p), (ONE, q)])


def minus(p: Polynomial, q: Polynomial) -> Polynomial:
    return p if q == ZERO else sum_of_products([(ONE, p), (MINUS_ONE, q)])


def negated(p: Polynomial) -> Polynomial:
    return Polynomial(tuple([(-s, -k, -c) for s, k, c in p]))
