"""Replay a proof that some formulas cannot all be true: split into cases, and end each with a false sum.

To prove min(a, b) <= a, assume a < min(a, b), and split on the sign that the minimum depends on:

    b - a < 0     then b - a > 0 is assumed too, and the two add up to 0 > 0
    b - a >= 0    then the assumption is a - a > 0, which is false as it stands

The cases come in a fixed order. For each one that is not false as it stands, the proof has one step:

    None               split on the next "or", or on the next sign that a min or a floor depends on
    a MonomialPair     split on which of the two is larger
    some Summands      add them up, which gives a falsehood
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, partial
from itertools import permutations
from math import gcd, lcm
from typing import NamedTuple, TypeVar

from ..errors import Rejected
from ..exact import Number
from ..meter import spend
from .polynomials import (
    UNIT,
    ZERO,
    Base,
    Monomial,
    Opaque,
    Polynomial,
    Unsupported,
    alone,
    evidently_nonnegative,
    factors,
    fractional_part,
    is_at_least_zero,
    is_whole,
    normal,
    number,
    power,
    symbol,
)
from .terms import Term, apply

Item = TypeVar("Item")


class NotProved(Rejected):
    """A step does not do what it must."""


class Inequality(NamedTuple):
    """`left > 0` if it is strict, and otherwise `left >= 0`."""

    left: Polynomial
    strict: bool = False

    @property
    def is_false(self) -> bool:
        """Whether it compares a number, and wrongly."""
        value = self.left.constant
        return value is not None and (value <= 0 if self.strict else value < 0)


Inequalities = tuple[Inequality, ...]  # Those that are assumed in one case.


class MonomialPair(NamedTuple):
    """Two places in the list of a case's `monomials`."""

    first: int
    second: int


class Summand(NamedTuple):
    """A positive factor, times the product of two inequalities, by their places among the `consequences`."""

    factor: Number
    first: int
    second: int


CaseStep = MonomialPair | tuple[Summand, ...] | None

# From a case, and whether it has anything left to split on, to its step. It may replay steps, or seek them.
StepSource = Callable[[Inequalities, bool], CaseStep]


def replaying(steps: Sequence[CaseStep]) -> StepSource:
    """The source that gives these steps in turn."""
    remaining = list(reversed(steps))

    def next_step(case: Inequalities, can_split: bool) -> CaseStep:
        spend(2_000 * len(case))
        if not remaining:
            raise NotProved("a case has no step")
        return remaining.pop()

    return next_step


_OPPOSITES = {"Lt": "GtE", "LtE": "Gt", "Eq": "NotEq", "And": "Or"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_MIRRORED = {"Gt": "Lt", "GtE": "LtE"}
_LOG_DIGITS = 64  # The logarithm of a number is known to within 1/64.


class _OpenSign(Exception):
    """The case does not give the sign of this polynomial."""

    def __init__(self, polynomial: Polynomial) -> None:
        self.polynomial = polynomial


class _Waiting(NamedTuple):
    """A formula that needs a split: an "or", or a comparison that depends on the sign of a polynomial."""

    formula: Term
    open_sign: Polynomial | None = None


def prove(goal: Term, assumptions: Sequence[Term], steps: StepSource) -> None:
    """Raise NotProved unless, wherever no assumption is false, the goal has a value and is true."""
    _close((), [_simple(goal, False), *(_simple(each, True) for each in assumptions)], steps)


def _simple(formula: Term, true: bool) -> Term:
    """The formula or its negation, with only "and", "or", < and <=. A number is true if it is at least 1."""
    if formula.head == "Not" and formula.arguments:
        return _simple(formula.arguments[0], not true)
    if formula.head not in _OPPOSITES or not formula.arguments:
        return _simple(formula >= 1, true)
    head = str(formula.head) if true else _OPPOSITES[str(formula.head)]
    if head in ("And", "Or"):
        return apply(head, *(_simple(part, true) for part in formula.arguments))
    left, right = formula.arguments
    if head in ("Eq", "NotEq"):
        return _simple(apply("And", left <= right, right <= left), head == "Eq")
    if head in _MIRRORED:
        head, left, right = _MIRRORED[head], right, left
    # If a side is log2(a), raise 2 to both sides. That says nothing where a <= 0, which has no logarithm.
    logged = {
        side: side.arguments[0] for side in (left, right) if side.head == "log2" and len(side.arguments) == 1
    }
    if not logged:
        return apply(head, left, right)
    raised = (logged.get(side, Term(2) ** side) for side in (left, right))
    return apply(head, *raised).unless(*(argument <= 0 for argument in logged.values()))


def _close(case: Inequalities, formulas: list[Term], steps: StepSource) -> None:
    """Show that the inequalities of the case and the formulas contradict one another."""
    case, waiting = _absorb(case, formulas)
    if any(inequality.is_false for inequality in case):
        return
    step, rest = steps(case, bool(waiting)), [each.formula for each in waiting]

    def split_on_sign(polynomial: Polynomial) -> None:
        _close((*case, Inequality(-polynomial, strict=True)), rest, steps)
        _close((*case, Inequality(polynomial)), rest, steps)

    if isinstance(step, MonomialPair):
        listed = monomials(case)
        split_on_sign(alone(_at(listed, step.first)) - alone(_at(listed, step.second)))
    elif step is not None:
        if not _sum(consequences(case), step).is_false:
            raise NotProved("a sum of inequalities is no contradiction")
    elif not waiting:
        raise NotProved("a case is left open")
    elif waiting[0].open_sign is not None:
        split_on_sign(waiting[0].open_sign)
    else:
        for choice in rest[0].arguments:
            _close(case, [choice, *rest[1:]], steps)


def _absorb(case: Inequalities, formulas: list[Term]) -> tuple[Inequalities, list[_Waiting]]:
    """The case with each comparison that needs no split, and the formulas that need one."""
    waiting = []
    while formulas:
        formula, *formulas = formulas
        if formula.head == "And" or len(formula.arguments) == 1:
            formulas = [*formula.arguments, *formulas]
        elif formula.head == "Or":
            choices = [choice for choice in formula.arguments if not _is_never_true(choice)]
            if len(choices) > 1:
                waiting.append(_Waiting(apply("Or", *choices)))
            else:
                formulas = [choices[0] if choices else Term(1) <= 0, *formulas]
        else:
            try:
                left, right = (normal(side, partial(_is_nonnegative, case)) for side in formula.arguments)
                found = Inequality(right - left, strict=formula.head == "Lt")
                if found not in case and (found.left.constant is None or found.is_false):
                    case += (found,)
            except _OpenSign as sign:
                waiting.append(_Waiting(formula, sign.polynomial))
            except Unsupported:
                pass  # To forget an inequality only makes a contradiction harder to find.
    return case, waiting


@lru_cache(maxsize=2**12)
def _is_never_true(formula: Term) -> bool:
    """Whether the coefficients alone show that."""
    if formula.head in ("And", "Or"):
        return (any if formula.head == "And" else all)(map(_is_never_true, formula.arguments))
    with suppress(Unsupported):
        left, right = (normal(side, _is_evidently_nonnegative) for side in formula.arguments)
        excess = left - right
        return is_at_least_zero(excess) and (formula.head == "Lt" or excess.at_one > 0)
    return False


def _is_nonnegative(case: Inequalities, polynomial: Polynomial) -> bool:
    with suppress(Unsupported):
        return _is_evidently_nonnegative(polynomial)
    if Inequality(polynomial) in case:
        return True
    if Inequality(-polynomial, strict=True) in case:
        return False
    raise _OpenSign(polynomial)


def _at(items: Sequence[Item], place: int) -> Item:
    if not 0 <= place < len(items):
        raise NotProved("a step names a place that its case does not have")
    return items[place]


def _sum(known: list[Inequality], summands: Sequence[Summand]) -> Inequality:
    total, strict = ZERO, False
    for summand in summands:
        if summand.factor <= 0:
            raise NotProved("a factor is not positive")
        first, second = _at(known, summand.first), _at(known, summand.second)
        total += (first.left * second.left).scaled(summand.factor)
        strict = strict or (first.strict and second.strict)
    return Inequality(total, strict)


# What follows from a case. Steps name these by their places, so the order is the same in every process.


def _in_order(powers: Iterable[tuple[Base, Polynomial]]) -> list[tuple[Base, Polynomial]]:
    return sorted(powers, key=lambda factor: str(symbol(factor[0])))


def monomials(case: Inequalities) -> list[Monomial]:
    """Those of the inequalities, of their exponents, and of what their opaque bases stand for."""
    return list(dict.fromkeys([frozenset(), *(found for each in case for found in _within(each.left))]))


@lru_cache(maxsize=2**12)
def _within(polynomial: Polynomial) -> tuple[Monomial, ...]:
    found: list[Monomial] = []
    for monomial, _ in polynomial.ordered:
        found.append(monomial)
        for base, exponent in _in_order(monomial):
            found += [frozenset([(base, exponent)]), *(single for single, _ in symbol(base).terms)]
            found += _within(exponent)
            if isinstance(base, Opaque):
                found += _within(base.of)
    return tuple(dict.fromkeys(found))


def consequences(case: Inequalities) -> list[Inequality]:
    """The inequalities, what holds of their monomials, and their logarithms. The first is 1 > 0."""
    known = [found for monomial in monomials(case) for found in _about(monomial)] + list(case)
    known += [found for each in case for found in _without_denominators(each)]
    known += [found for each in known for found in _between_integers(each)]
    known += _between_binomials(case, known)
    known += [found for each in known for found in _logarithms(each)]
    return list(dict.fromkeys(known))


@lru_cache(maxsize=2**12)
def _about(monomial: Monomial) -> tuple[Inequality, ...]:
    """Every monomial is positive. More is known of one that is a single power."""
    value = alone(monomial)
    is_positive = Inequality(value, strict=True)
    if len(monomial) != 1:
        return (is_positive,)
    [(base, exponent)] = monomial
    if exponent == UNIT and isinstance(base, Opaque) and base.function in ("same", "floor", "ceil"):
        gap = value - base.of if base.function == "ceil" else base.of - value
        if base.function == "same":
            return is_positive, Inequality(gap), Inequality(-gap)
        return is_positive, Inequality(gap), Inequality(UNIT - gap, strict=True)
    if exponent == UNIT and isinstance(base, Opaque) and base.chosen is not None:
        return is_positive, *_about_a_binomial(value, base.chosen, base.of - base.chosen)
    if exponent != UNIT and fractional_part(exponent) == 0:
        # Bernoulli's inequality: b**k >= 1 + k*(b - 1), for the integer k = exponent - 1.
        line = UNIT + (exponent - UNIT) * (symbol(base) - UNIT)
        return is_positive, Inequality(value - symbol(base) * line)
    return (is_positive,)


def _about_a_binomial(value: Polynomial, k: Polynomial, j: Polynomial) -> Iterator[Inequality]:
    """comb(k + j, k) counts the ways to choose k numbers from 0 to j, in an order that never falls."""
    yield Inequality(value - k * j - UNIT)
    for largest, count in ((j, k), (k, j)):
        with suppress(Unsupported):
            yield Inequality(power(largest + UNIT, count, _is_evidently_nonnegative) - value)


def _is_evidently_nonnegative(polynomial: Polynomial) -> bool:
    """It raises Unsupported unless the sign is the same at all sizes."""
    if is_at_least_zero(polynomial):
        return True
    is_negative = polynomial.at_one < 0 and is_at_least_zero(-polynomial)
    return not is_negative and evidently_nonnegative(polynomial)


def _between_binomials(case: Inequalities, known: list[Inequality]) -> list[Inequality]:
    """comb(k + j, k) grows with k and with j. One inequality that is `known` may show how each compares."""
    bases = dict.fromkeys(base for monomial in monomials(case) if len(monomial) == 1 for base, _ in monomial)
    binomials = [
        (symbol(base), base.chosen, base.of - base.chosen)
        for base in bases
        if isinstance(base, Opaque) and base.chosen is not None
    ]

    def is_shown(gap: Polynomial) -> bool:
        names = gap.term.names
        alike = (each.left for each in known if each.left.term.names == names)
        return is_at_least_zero(gap) or any(is_at_least_zero(gap - each) for each in alike)

    return [
        Inequality(larger - smaller)
        for (smaller, k, j), (larger, *sides) in permutations(binomials, 2)
        if any(is_shown(first - k) and is_shown(second - j) for first, second in (sides, sides[::-1]))
    ]


@lru_cache(maxsize=2**12)
def _without_denominators(inequality: Inequality) -> tuple[Inequality, ...]:
    """The inequality times one base that it divides by. A sum that stood as a base is multiplied out."""
    divisors = [
        base
        for monomial, _ in inequality.left.ordered
        for base, exponent in _in_order(monomial)
        if exponent == -UNIT
    ]
    if divisors:
        with suppress(Unsupported):
            return (Inequality(normal((inequality.left * symbol(divisors[0])).term), inequality.strict),)
    return ()


@lru_cache(maxsize=2**12)
def _between_integers(inequality: Inequality) -> tuple[Inequality, ...]:
    """A positive integer is at least 1."""
    terms = inequality.left.terms
    if not (inequality.strict and terms and all(is_whole(monomial) for monomial, _ in terms)):
        return ()
    unit = Fraction(gcd(*(value.numerator for _, value in terms)), lcm(*(v.denominator for _, v in terms)))
    return (Inequality(inequality.left.scaled(1 / unit) - UNIT),)


@lru_cache(maxsize=2**12)
def _logarithms(inequality: Inequality) -> tuple[Inequality, ...]:
    """From a >= b for two positive terms, log2(a) >= log2(b), and bounds on the logarithms of numbers."""
    terms = inequality.left.ordered
    if len(terms) != 2 or not terms[0][1] > 0 > terms[1][1]:
        return ()
    (larger, a), (smaller, b) = terms
    exponents = [*larger, *((base, -exponent) for base, exponent in smaller)]
    exponents += [(prime, number(count)) for prime, count in factors(a / -b).items()]
    total, bounds = ZERO, []
    for base, exponent in _in_order(exponents):
        logarithm = UNIT if base == 2 else symbol(Opaque("log2", symbol(base)))
        total += exponent * logarithm
        if isinstance(base, int) and base > 2:
            bits, scaled = number((base**_LOG_DIGITS).bit_length()), logarithm.scaled(_LOG_DIGITS)
            bounds += [Inequality(bits - scaled, strict=True), Inequality(scaled - bits + UNIT)]
    return (Inequality(total, inequality.strict), *bounds)
