"""Find multiples of some inequalities whose sum is false. z3 only suggests them."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import lcm
from typing import NamedTuple

from expressive.checker.sizes.inequalities import Inequality, Summand
from expressive.checker.sizes.polynomials import Unsupported, text_of

Pair = tuple[int, int]  # The places of two inequalities.

_SOLVER_WORK = 2_000_000  # In z3's own count of its work, which does not follow the clock.
_LARGEST = 10**1000
_CONSTANT = text_of(frozenset())


class _Product(NamedTuple):
    """A product of two inequalities, with its monomials as text, and its coefficients as z3 reads them."""

    coefficients: dict[str, str]
    signs: list[tuple[str, bool]]  # Each monomial but the constant, and whether its coefficient is positive.
    strict: bool


def false_sum(known: list[Inequality], pairs: Iterable[Pair]) -> tuple[Summand, ...] | None:
    """Whole multiples of the products of these pairs."""
    products = {}
    for first, second in pairs:
        with suppress(Unsupported):
            products[first, second] = _product(known[first], known[second])
    factors = _solve(_cancellable(products))
    if factors is None:
        return None
    scale = lcm(*(factor.denominator for factor in factors.values()))
    return tuple(Summand(int(factor * scale), *pair) for pair, factor in factors.items())


@lru_cache(maxsize=2**15)
def _product(first: Inequality, second: Inequality) -> _Product:
    terms = {text_of(monomial): value for monomial, value in (first.left * second.left).ordered}
    if any(abs(value.numerator) * value.denominator >= _LARGEST for value in terms.values()):
        raise Unsupported("a coefficient is too long for the solver")
    coefficients = {
        monomial: f"(/ {value.numerator} {value.denominator})" for monomial, value in terms.items()
    }
    signs = [(monomial, value > 0) for monomial, value in terms.items() if monomial != _CONSTANT]
    return _Product(coefficients, signs, first.strict and second.strict)


def _cancellable(products: dict[Pair, _Product]) -> dict[Pair, _Product]:
    """Without those that have a monomial which no other could cancel."""
    while True:
        seen = Counter(sign for each in products.values() for sign in each.signs)
        kept = {
            pair: each
            for pair, each in products.items()
            if all((monomial, not is_positive) in seen for monomial, is_positive in each.signs)
        }
        if len(kept) == len(products):
            return kept
        products = kept


def _solve(products: dict[Pair, _Product]) -> dict[Pair, Fraction] | None:
    """Positive factors that cancel every monomial, and leave a negative number or a strict 0 > 0."""
    import z3

    sums: dict[str, list[str]] = {_CONSTANT: []}
    for index, each in enumerate(products.values()):
        for monomial, coefficient in each.coefficients.items():
            sums.setdefault(monomial, []).append(f"(* {coefficient} x{index})")
    strict = " ".join(f"x{index}" for index, each in enumerate(products.values()) if each.strict)
    constant = f"(+ 0 {' '.join(sums.pop(_CONSTANT))})"
    lines = [f"(declare-const x{index} Real) (assert (>= x{index} 0))" for index in range(len(products))]
    lines += [f"(assert (= (+ 0 {' '.join(terms)}) 0))" for terms in sums.values()]
    lines += [f"(assert (<= {constant} 0)) (assert (>= (- (+ 0 {strict}) {constant}) 1))"]
    solver = z3.SimpleSolver()
    solver.set(rlimit=_SOLVER_WORK)
    solver.from_string("\n".join(lines))
    if solver.check() != z3.sat:
        return None
    # Nearly all factors are 0, and to ask the model for each one takes longer than to find it.
    model, pairs = solver.model(), list(products)
    used = sorted(map(int, re.findall(r"x(\d+) \(\) Real\s+(?!\s|0\.0\))", model.sexpr())))
    return {pairs[index]: model[z3.Real(f"x{index}")].as_fraction() for index in used}
