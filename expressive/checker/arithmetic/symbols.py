"""Vectors of channels as formal sums, which hold for all weights and any widths. See proofs/relation.md.

An *atom* stands for a vector that depends on the weights, and a *sum* gives each of some atoms a coefficient.
With the atoms a, b and c:

    (a + b) * (a + c)          aa + ab + ac + bc       products are multiplied out
    max(2a + c, 2b + c)        2 max{a, b} + c         what the members have in common comes out
    max(relu(a), relu(b))      max{0, a, b}            a maximum of maxima is one set

Equal sums are equal vectors. Different sums may be equal vectors too.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from functools import reduce
from math import gcd, lcm

from ..exact import Number, simplest
from ..meter import spend
from ..operators.operator import Operator

Atom = int
Term = tuple[Atom, Number]
Sum = frozenset[Term]

ZERO: Sum = frozenset()
ONES: Atom = 0  # Every channel is 1. It is the product of no factors.

# A sum that passes one of these limits becomes an atom.
MAX_TERMS = 1024
MAX_FACTORS = 64
MAX_COEFFICIENT = 2**64

STEPS_PER_TERM = 20


def constant(number: Number) -> Sum:
    return frozenset([(ONES, number)]) if number else ZERO


def collected(terms: Iterable[Term]) -> Sum:
    """The sum of terms in which an atom may be repeated."""
    coefficients: dict[Atom, Number] = defaultdict(int)
    for atom, coefficient in terms:
        coefficients[atom] += coefficient
    return frozenset((atom, simplest(total)) for atom, total in coefficients.items() if total)


def scaled(value: Sum, factor: Number) -> Sum:
    if factor == 1:
        return value
    spend(STEPS_PER_TERM * len(value))
    return collected((atom, factor * coefficient) for atom, coefficient in value)


class Symbols:
    """The atoms that have been met, and the operations on their sums."""

    def __init__(self) -> None:
        self._atoms: dict[Hashable, Atom] = {("product", ()): ONES}
        self._factors: dict[Atom, tuple[Atom, ...]] = {ONES: ()}  # Of each atom that is a product.
        self._members: dict[Atom, frozenset[Sum]] = {}  # Of each atom that is a maximum.
        self._never_negative: set[Atom] = {ONES}
        self._operations: dict[str, Callable[..., Sum]] = {
            "add": self.add,
            "mul": self.multiply,
            "max": self.maximum,
            "min": self.minimum,
        }

    def atom(self, *name: Hashable) -> Atom:
        """The atom with this name, which must determine its vector."""
        return self._atoms.setdefault(name, len(self._atoms))

    def opaque(self, *name: Hashable) -> Sum:
        return frozenset([(self.atom(*name), 1)])

    def apply(self, operator: Operator, *arguments: Sum) -> Sum:
        """An activation of one argument, or a pooling of two."""
        if operator.smooth:
            [argument] = arguments
            is_zero = argument == ZERO and operator.has("keeps_zero")
            return ZERO if is_zero else self.opaque("smooth", operator.name, argument)
        return operator.compute(arguments, self._operations, constant)

    def pool(self, pooling: Operator, *members: Sum) -> Sum:
        """A whole window, before an average divides it."""
        if pooling.law == "additive":
            return self.add(*members)
        if pooling.law == "maximum":
            return self.maximum(*members)
        if pooling.law == "minimum":
            return self.minimum(*members)
        return reduce(lambda a, b: self.apply(pooling, a, b), members)

    def add(self, *values: Sum) -> Sum:
        spend(STEPS_PER_TERM * (1 + sum(map(len, values))))
        return self.sum_of(term for value in values for term in value)

    def sum_of(self, terms: Iterable[Term]) -> Sum:
        value = collected(terms)
        is_small = len(value) <= MAX_TERMS and all(
            abs(coefficient.numerator) * coefficient.denominator <= MAX_COEFFICIENT
            for _, coefficient in value
        )
        return value if is_small else self.opaque("sum", value)

    def multiply(self, a: Sum, b: Sum) -> Sum:
        if len(a) * len(b) > MAX_TERMS:
            shorter, longer = sorted((a, b), key=len)
            a, b = shorter, self.opaque("sum", longer)
        spend(STEPS_PER_TERM * (1 + len(a) * len(b)))
        return self.sum_of((self._product(x, y), p * q) for x, p in a for y, q in b)

    def _product(self, x: Atom, y: Atom) -> Atom:
        factors = self._factors.get(x, (x,)) + self._factors.get(y, (y,))
        if len(factors) == 1:
            return factors[0]
        spend(len(factors))
        factors = tuple(sorted(factors))
        product = self.atom("product", factors)
        if len(factors) <= MAX_FACTORS:
            self._factors[product] = factors
        if self._never_negative.issuperset(factors):
            self._never_negative.add(product)
        return product

    def minimum(self, *values: Sum) -> Sum:
        return scaled(self.maximum(*(scaled(value, -1) for value in values)), -1)

    def maximum(self, *values: Sum) -> Sum:
        members = set(values)
        spend(STEPS_PER_TERM * sum(1 + len(member) for member in members))
        if any(map(self._is_never_negative, members - {ZERO})):
            members.discard(ZERO)
        if len(members) == 1:
            return members.pop()
        members = {inner for member in members for inner in self._as_maximum(member)}
        spend(STEPS_PER_TERM * sum(map(len, members)))
        common = _least_coefficients(members)
        if common:
            negated = scaled(common, -1)
            members = {self.add(member, negated) for member in members}
        factor = _common_factor(members)
        reduced = frozenset(scaled(member, simplest(1 / factor)) for member in members)
        atom = self.atom("maximum", reduced)
        self._members[atom] = reduced
        if any(map(self._is_never_negative, reduced)):
            self._never_negative.add(atom)
        return self.sum_of([(atom, simplest(factor)), *common])

    def _as_maximum(self, value: Sum) -> list[Sum]:
        """Sums whose maximum is the value: c max{a, b} + d is max{ca + d, cb + d} if c is positive."""
        maxima = [(atom, factor) for atom, factor in value if atom in self._members and factor > 0]
        if len(maxima) != 1:
            return [value]
        [(atom, factor)] = maxima
        if len(self._members[atom]) > MAX_TERMS:
            return [value]
        rest = value - {(atom, factor)}
        return [self.add(scaled(member, factor), rest) for member in self._members[atom]]

    def _is_never_negative(self, value: Sum) -> bool:
        return all(coefficient > 0 and atom in self._never_negative for atom, coefficient in value)


def _least_coefficients(members: set[Sum]) -> Sum:
    """Each atom with the least coefficient that it has in a member. One that lacks it has 0."""
    found: dict[Atom, list[Number]] = defaultdict(list)
    for member in members:
        for atom, coefficient in member:
            found[atom].append(coefficient)
    return collected(
        (atom, min(listed) if len(listed) == len(members) else min(0, *listed))
        for atom, listed in found.items()
    )


def _common_factor(members: set[Sum]) -> Fraction:
    """The positive number that leaves whole coefficients without a common divisor."""
    coefficients = {coefficient for member in members for _, coefficient in member}
    spend(len(coefficients) ** 2)
    top = gcd(*(coefficient.numerator for coefficient in coefficients))
    return Fraction(top or 1, lcm(*(coefficient.denominator for coefficient in coefficients)))
