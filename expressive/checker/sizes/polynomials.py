"""A normal form for formulas: polynomials whose exponents are polynomials too, such as M**(2**n) - 1.

Every name stands for a whole number of at least 1, so every base of a power is positive.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache, reduce
from itertools import product as choices
from math import floor, gcd, lcm, prod
from typing import Literal, NamedTuple

from ..errors import Rejected
from .terms import Term, apply, product

MOST_TERMS = 200
MOST_BITS = 20_000
_MOST_REMAINDERS = 600
_MULTIPLIED_OUT = range(9)  # The exponents, and the numbers chosen in a binomial, that are small enough.


class Unsupported(Rejected):
    """The formula may have no value, or it has no normal form of a reasonable size."""


class Opaque(NamedTuple):
    """A base that is a function of a positive polynomial, and is treated like a name.

    The function "same" is the polynomial itself: a sum such as M + 1, under a power that is not multiplied
    out. Only "comb" has a number that is `chosen`.
    """

    function: Literal["same", "floor", "ceil", "log2", "comb"]
    of: "Polynomial"
    chosen: "Polynomial | None" = None


Base = str | int | Opaque
Monomial = frozenset[tuple[Base, "Polynomial"]]
# It says whether a polynomial is at least 0. If it cannot tell, it raises an exception.
SignTest = Callable[["Polynomial"], bool]


@dataclass(frozen=True)
class Polynomial:
    """A sum of monomials with rational coefficients. A monomial gives each of its bases an exponent."""

    terms: frozenset[tuple[Monomial, Fraction]]

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return _collected([*self.terms, *other.terms])

    def __neg__(self) -> "Polynomial":
        return self.scaled(-1)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + -other

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        return _collected(
            (monomial, a * b * factor)
            for first, a in self.terms
            for second, b in other.terms
            for monomial, factor in [_times(first, second)]
        )

    def scaled(self, factor: Fraction | int) -> "Polynomial":
        return _collected((monomial, value * factor) for monomial, value in self.terms)

    @cached_property
    def constant(self) -> Fraction | None:
        """Its value, if it is a rational number."""
        return None if any(monomial for monomial, _ in self.terms) else self.at_one

    @cached_property
    def at_one(self) -> Fraction:
        """Its value if every monomial were 1."""
        return sum((value for _, value in self.terms), Fraction())

    @cached_property
    def ordered(self) -> list[tuple[Monomial, Fraction]]:
        """The terms in an order that is the same in every process: positive ones first, the constant last."""
        return sorted(self.terms, key=lambda each: (each[1] < 0, not each[0], text_of(each[0])))

    @cached_property
    def term(self) -> Term:
        total = None
        for monomial, value in self.ordered:
            if total is None:
                total = _written(monomial, value)
            else:
                total = apply("Sub" if value < 0 else "Add", total, _written(monomial, abs(value)))
        return total or Term(0)

    @cached_property
    def _text(self) -> str:
        return str(self.term)

    def __str__(self) -> str:
        return self._text


def number(value: Fraction | int) -> Polynomial:
    return _collected([(frozenset(), Fraction(value))])


def alone(monomial: Monomial) -> Polynomial:
    """The polynomial that has only this monomial."""
    return Polynomial(frozenset([(monomial, Fraction(1))]))


def symbol(base: Base) -> Polynomial:
    return number(base) if isinstance(base, int) else alone(frozenset([(base, UNIT)]))


def _collected(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    sums: dict[Monomial, Fraction] = {}
    for monomial, value in terms:
        sums[monomial] = sums[monomial] + value if monomial in sums else value
        if len(sums) > MOST_TERMS or max(abs(value.numerator), value.denominator).bit_length() > MOST_BITS:
            raise Unsupported("a formula is too large")
    return Polynomial(frozenset(each for each in sums.items() if each[1]))


ZERO, UNIT = number(0), number(1)


@lru_cache(maxsize=2**14)
def _times(first: Monomial, second: Monomial) -> tuple[Monomial, Fraction]:
    """The product of two monomials. Whole powers of numbers go to the coefficient."""
    exponents, factor = dict(first), Fraction(1)
    for base, exponent in second:
        exponents[base] = exponents.get(base, ZERO) + exponent
        if isinstance(base, int):
            whole = floor(dict(exponents[base].terms).get(frozenset(), 0))
            if abs(whole) * (base.bit_length() - 1) > MOST_BITS:
                raise Unsupported("a power is too large")
            factor *= Fraction(base) ** whole
            exponents[base] -= number(whole)
    return frozenset(each for each in exponents.items() if each[1] != ZERO), factor


@lru_cache(maxsize=2**14)
def text_of(monomial: Monomial) -> str:
    return str(_written(monomial, 1))


def _written(monomial: Monomial, value: Fraction | int) -> Term:
    def base_term(base: Base) -> Term:
        if not isinstance(base, Opaque):
            return Term(base)
        arguments = [each.term for each in (base.of, base.chosen) if each]
        return base.of.term if base.function == "same" else apply(base.function, *arguments)

    powers = sorted((base_term(base) ** exponent.term for base, exponent in monomial), key=str)
    return product(Term(value.numerator), *powers) / value.denominator


def factors(value: Fraction) -> Counter[int]:
    """A positive number as powers of small primes, and of what is left."""
    found: Counter[int] = Counter()
    for rest, sign in ((value.numerator, 1), (value.denominator, -1)):
        for divisor in range(2, min(rest + 1, 1000)):
            while rest % divisor == 0:
                found[divisor] += sign
                rest //= divisor
        if rest > 1:
            found[rest] += sign
    return found


@lru_cache(maxsize=2**12)
def is_whole(monomial: Monomial) -> bool:
    """Whether it is evidently a whole number, and so at least 1."""
    return all(
        (not isinstance(base, Opaque) or base.function in ("floor", "ceil", "comb"))
        and fractional_part(exponent) == 0
        and is_at_least_zero(exponent)
        for base, exponent in monomial
    )


def fractional_part(polynomial: Polynomial) -> Fraction | None:
    """The polynomial modulo 1, if that is evidently the same at all sizes.

    For 4**n/3 it is 1/3, and for M*(M + 1)/2 it is 0. Each monomial must be whole. Then the part depends only
    on the remainders of their factors, modulo the denominators, and all those remainders are tried.
    """
    if not all(is_whole(monomial) for monomial, _ in polynomial.terms):
        return None
    terms = [
        (value, [_as_plain_power(*factor) for factor in monomial])
        for monomial, value in polynomial.terms
        if value.denominator > 1
    ]
    modulus = lcm(*(value.denominator for value, _ in terms))
    remainders = {factor: _remainders(*factor, modulus) for _, powers in terms for factor, _ in powers}
    if prod(map(len, remainders.values())) > _MOST_REMAINDERS:
        return None

    def part(chosen: tuple[int, ...]) -> Fraction:
        of = dict(zip(remainders, chosen))
        values = (value * prod(pow(of[each], k, modulus) for each, k in powers) for value, powers in terms)
        return sum(values, Fraction()) % 1

    parts = set(map(part, choices(*remainders.values())))
    return parts.pop() if len(parts) == 1 else None


def _as_plain_power(base: Base, exponent: Polynomial) -> tuple[tuple[Base, Polynomial], int]:
    """A whole factor as some whole number to a given power. M**3 is M cubed, but M**n is only itself."""
    return ((base, exponent), 1) if exponent.constant is None else ((base, UNIT), int(exponent.constant))


def _remainders(base: Base, exponent: Polynomial, modulus: int) -> Sequence[int]:
    """All that a whole power may leave, or else too many to try. 4**n leaves only 1 modulo 3."""
    values = [value for _, value in exponent.terms]
    if not isinstance(base, int) or any(value < 0 or value.denominator > 1 for value in values):
        return range(min(modulus, _MOST_REMAINDERS + 1))
    least = pow(base, gcd(*(value.numerator for value in values)), modulus)
    found = [least]
    while (following := found[-1] * least % modulus) not in found and len(found) <= _MOST_REMAINDERS:
        found.append(following)
    return found


def is_at_least_zero(polynomial: Polynomial) -> bool:
    """Whether it is so where each monomial is 1, and no monomial can make it smaller."""
    growing = [(monomial, value) for monomial, value in polynomial.terms if monomial]
    return polynomial.at_one >= 0 and all(value > 0 and is_whole(monomial) for monomial, value in growing)


def evidently_nonnegative(polynomial: Polynomial) -> bool:
    """Whether the polynomial is at least 0, which the signs of its coefficients must show."""
    signs = {value > 0 for _, value in polynomial.terms}
    if len(signs) > 1:
        raise Unsupported("a sign is not known")
    return False not in signs


def power(
    base: Polynomial, exponent: Polynomial, is_nonnegative: SignTest = evidently_nonnegative
) -> Polynomial:
    """A small power is multiplied out. Any other needs a positive base, and raises each of its factors."""
    if exponent.constant in _MULTIPLIED_OUT:
        return prod([base] * int(exponent.at_one), start=UNIT)
    if is_nonnegative(-base):
        raise Unsupported("the base of a power is not positive")
    monomial, value = base.ordered[0]
    if len(base.terms) > 1:
        monomial = frozenset([(Opaque("same", base.scaled(1 / value)), UNIT)])
    bases = [*monomial, *((prime, number(count)) for prime, count in factors(value).items())]
    raised = (alone(frozenset([(each, old * exponent)])) for each, old in bases)
    return prod(raised, start=UNIT)


def _floor(value: Polynomial, is_nonnegative: SignTest) -> Polynomial:
    """An opaque base must be at least 1, so the floor of a negative value is written with a ceiling.

    The whole part of the constant comes out, so that floor(x + 1) and floor(x) have the same base.
    """
    part = fractional_part(value)
    if part is not None:
        return value - number(part)
    whole = number(floor(dict(value.terms).get(frozenset(), 0)))
    rest = value - whole
    if is_nonnegative(rest - UNIT):
        return whole + symbol(Opaque("floor", rest))
    return whole if is_nonnegative(rest) else whole - symbol(Opaque("ceil", -rest))


def _binomial(total: Polynomial, chosen: Polynomial, is_nonnegative: SignTest) -> Polynomial:
    if not all(fractional_part(each) == 0 and is_nonnegative(each) for each in (total, chosen)):
        raise Unsupported("comb takes whole numbers")
    if not is_nonnegative(total - chosen):
        return ZERO
    # Both choices give the same number. The simpler is taken, so that equal binomials are written alike.
    chosen = min(chosen, total - chosen, key=lambda each: (each.constant is None, len(str(each)), str(each)))
    if chosen.constant not in _MULTIPLIED_OUT:
        return symbol(Opaque("comb", total, chosen))
    return prod(
        ((total - number(k)).scaled(Fraction(1, k + 1)) for k in range(int(chosen.at_one))), start=UNIT
    )


def _log2(value: Polynomial) -> Polynomial:
    """The logarithm is known only for a power of 2."""
    if len(value.terms) == 1 and value.at_one > 0:
        exponents = [*value.ordered[0][0], *((p, number(k)) for p, k in factors(value.at_one).items())]
        if all(base == 2 for base, _ in exponents):
            return sum((exponent for _, exponent in exponents), ZERO)
    raise Unsupported("a logarithm is not known")


def normal(term: Term, is_nonnegative: SignTest = evidently_nonnegative) -> Polynomial:
    """The term's value. A minimum or a floor depends on a sign, which `is_nonnegative` is asked for.

    Two functions cannot be written in a claim, but only in the meaning of a name. Where their first argument
    is positive, both are their second. Elsewhere `if_positive` is 0, and `only_if_positive` has no value.
    """
    if not term.arguments:
        if isinstance(term.head, float) or term.head == "infinite":
            raise Unsupported("infinity has no normal form")
        return symbol(term.head) if isinstance(term.head, str) else number(term.head)

    def smaller(first: Polynomial, second: Polynomial) -> Polynomial:
        first, second = sorted((first, second), key=str)
        return first if is_nonnegative(second - first) else second

    def divided(top: Polynomial, bottom: Polynomial) -> Polynomial:
        return top * power(bottom, -UNIT, is_nonnegative)

    match term.head, [normal(argument, is_nonnegative) for argument in term.arguments]:
        case "Add", [a, b]:
            return a + b
        case "Sub", [a, b]:
            return a - b
        case "Mult", [a, b]:
            return a * b
        case "Div", [a, b]:
            return divided(a, b)
        case "FloorDiv", [a, b]:
            return _floor(divided(a, b), is_nonnegative)
        case "Mod", [a, b]:
            return a - b * _floor(divided(a, b), is_nonnegative)
        case "Pow", [a, b]:
            return power(a, b, is_nonnegative)
        case "USub", [a]:
            return -a
        case "UAdd", [a]:
            return a
        case "min", values:
            return reduce(smaller, values)
        case "max", values:
            return -reduce(smaller, [-value for value in values])
        case "abs", [a]:
            return -smaller(a, -a)
        case "floor", [a]:
            return _floor(a, is_nonnegative)
        case "ceil", [a]:
            return -_floor(-a, is_nonnegative)
        case "sqrt", [a]:
            return power(a, number(Fraction(1, 2)), is_nonnegative)
        case "log2", [a]:
            return _log2(a)
        case "comb", [a, b]:
            return _binomial(a, b, is_nonnegative)
        case "if_positive", [test, value]:
            return ZERO if is_nonnegative(-test) else value
        case "only_if_positive", [test, value] if not is_nonnegative(-test):
            return value
    raise Unsupported(f"{term.head} has no normal form here")
