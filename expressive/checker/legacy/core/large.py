"""Exact values of a network whose weights are polynomials in a large number B. See proofs/triangular.md.

A polynomial maps powers of B, which may be negative, to coefficients. Its sign is that of its leading term.
A *form* maps atoms to polynomials, and stands for the sum of their products. An atom is one of:

    None                         the constant 1
    (digit, side, setting)       1 if that side of the digit has this setting, and else 0
    a Kink                       max(D, 0), for a form D whose sign depends on the input
    a frozenset of Kinks         1 if one of them is positive, and else 0
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any

from .meter import spend
from .reader import Number

Polynomial = dict[int, Number]
Form = dict[Any, Polynomial]
ONE: Polynomial = {0: 1}
MINUS: Polynomial = {0: -1}
_ages = count()


@dataclass(eq=False)
class Kink:
    """It is at most `high`. If it compares two numbers, they have these `digits` and take `values` values.

    Their differences are then of order B**gap or more, and D is their difference plus an `offset` below that.
    """

    high: Polynomial
    digits: frozenset[int] = frozenset()
    values: int = 0
    gap: int = 0
    offset: int = 0  # Its sign.


def add_product(total: Polynomial, p: Polynomial, q: Polynomial) -> Polynomial:
    """Add p * q to the total, in place."""
    if len(p) == len(q) == 1:  # By far the commonest case. Its callers pay for it.
        [(i, a)], [(j, b)] = p.items(), q.items()
        if value := total.pop(i + j, 0) + a * b:
            total[i + j] = value if type(value) is int or value.denominator > 1 else value.numerator
        return total
    spend(3 + 3 * len(p) * len(q))
    p, q = (p, q) if len(p) >= len(q) else (q, p)
    for j, b in q.items():
        terms = {i + j: a * b for i, a in p.items()} if type(b) is int else _divided(p, j, Fraction(b))
        for power in terms.keys() & total.keys() if total else ():
            terms[power] += total.pop(power)
            if not terms[power]:
                del terms[power]
        total.update(terms)
    return total


def _divided(p: Polynomial, power: int, factor: Fraction) -> Polynomial:
    """The product with one term. Weights mostly undo an average, so this stays in the quick integers."""
    top, bottom = factor.as_integer_ratio()
    return {i + power: Fraction(a * top, bottom) if a % bottom else a // bottom * top for i, a in p.items()}


def minus(p: Polynomial, q: Polynomial) -> Polynomial:
    return add_product(dict(p), q, MINUS)


def degree(p: Polynomial) -> float:
    return max(p, default=-inf)


def sign(p: Polynomial) -> int:
    return 0 if not p else 1 if p[max(p)] > 0 else -1


def compare(p: Polynomial, q: Polynomial) -> int:
    """The sign of p - q."""
    if (above := degree(p)) != (below := degree(q)):
        return sign(p) if above > below else -sign(q)
    if p and (lead := p[max(p)] - q[max(q)]):
        return 1 if lead > 0 else -1
    return sign(minus(p, q))


def bounds(form: Form) -> tuple[Polynomial, Polynomial]:
    """Polynomials below and above the form on every input."""
    spend(30 * len(form))
    choices: dict[Any, list[Polynomial]] = {}
    for atom, p in form.items():
        if atom is not None:
            extreme = add_product({}, p, atom.high) if isinstance(atom, Kink) else p
            choices.setdefault(atom[:2] if isinstance(atom, tuple) else atom, []).append(extreme)
    low, high = dict(form.get(None, {})), dict(form.get(None, {}))
    for options in choices.values():
        least: Polynomial = {}
        most: Polynomial = {}
        for p in options:
            least = p if compare(p, least) < 0 else least
            most = p if compare(p, most) > 0 else most
        add_product(low, least, ONE)
        add_product(high, most, ONE)
    return low, high


class Value:
    """`base` plus a varying part, which is of order B**size at most, and has this `sign` unless that is 0.

    The varying part is a `form`, or else a sum of `terms`: multiples of the varying parts of older values.
    Most values are never written out as forms, since their bases and signs decide every ReLU and maximum.
    """

    __slots__ = ("age", "base", "form", "sign", "size", "terms")

    def __init__(self, base: Polynomial, size: float = -inf, sign: int = 0, form: Form | None = None) -> None:
        self.base, self.size, self.sign, self.form, self.age = base, size, sign, form, next(_ages)
        self.terms: list[tuple[Polynomial, Value]] = []

    def is_signed(self, wanted: int) -> bool:
        """Whether the value plainly has this sign, or is 0, on every input."""
        varies_so = self.sign == wanted or self.size == -inf
        if not self.base:
            return varies_so
        top = max(self.base)
        return self.base[top] * wanted > 0 and (varies_so or top > self.size)

    def written(self) -> Form:
        """The whole value as a form."""
        if self.form is None:
            self.form, self.terms = self._expanded(), []
        return added({atom: dict(p) for atom, p in self.form.items()}, {None: self.base}, ONE)

    def _expanded(self) -> Form:
        """Go down from the youngest value, so that each is met once, with its whole coefficient."""
        form: Form = {}
        coefficients, waiting = {self: ONE}, [(0, self)]
        while waiting:
            _, value = heappop(waiting)
            coefficient = coefficients.pop(value)
            spend(10 + 10 * len(value.terms))
            added(form, value.form or {}, coefficient)
            for weight, older in value.terms if coefficient else ():
                if older not in coefficients:
                    coefficients[older] = {}
                    heappush(waiting, (-older.age, older))
                add_product(coefficients[older], coefficient, weight)
        return form


ZERO = Value({})


def added(total: Form, form: Form, factor: Polynomial) -> Form:
    """Add a multiple of a form to the total, in place."""
    spend(8 * len(form))
    for atom, p in form.items():
        if not add_product(total.setdefault(atom, {}), p, factor):
            del total[atom]
    return total


def from_form(form: Form) -> Value:
    low, high = bounds(form)
    return Value(low, degree(minus(high, low)), 1, added(form, {None: low}, MINUS))


def combination(terms: Iterable[tuple[Polynomial, Value]]) -> Value:
    """The sum of the products."""
    listed = [term for term in terms if term[1] is not ZERO]
    if len(listed) == 1 and listed[0][0] == ONE:
        return listed[0][1]
    total = Value({})
    spend(20 * len(listed))
    for weight, value in listed:
        if value.base:
            add_product(total.base, weight, value.base)
        if weight and value.size > -inf:
            direction = sign(weight) * value.sign
            total.sign = direction if not total.terms or direction == total.sign else 0
            total.size = max(total.size, max(weight) + value.size)
            total.terms.append((weight, value))
    return total if total.base or total.terms else ZERO
