"""Find the steps that `checker/sizes/inequalities.py` replays. z3 only suggests them."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import combinations_with_replacement, permutations
from math import lcm

import numpy as np

from expressive.checker.sizes.inequalities import (
    CaseStep,
    Inequalities,
    Inequality,
    MonomialPair,
    NotProved,
    Summand,
    consequences,
    monomials,
)
from expressive.checker.sizes.polynomials import Monomial, Opaque, Polynomial, Unsupported, alone, symbol
from expressive.search.sizes.samples import Samples

USUAL_WORK = 30_000  # In products of two inequalities. It takes about half a second.
_WORK_OF_A_CASE = 60
_MOST_COMPARED = 10  # Monomials whose order is tried.
_MOST_MULTIPLIED = 60  # Inequalities that are multiplied in pairs.
_SOLVER_WORK = 2_000_000  # In z3's own count of its work, which does not follow the clock.


class StepSearch:
    """Gives each case its step, and keeps the `steps`. It gives up when its `work` passes `most_work`.

    No sum is sought for a case that one of the `samples` satisfies.
    """

    def __init__(self, samples: Samples | None = None, most_work: int = USUAL_WORK) -> None:
        self.samples, self.most_work, self.work = samples, most_work, 0
        self.steps: list[CaseStep] = []

    def __call__(self, case: Inequalities, can_split: bool) -> CaseStep:
        self._spend(_WORK_OF_A_CASE)
        step: CaseStep = None
        if not self._is_satisfied(case):
            step = self._sum(case, all_products=False)
            if step is None and not can_split:
                step = self._comparison(case) or self._sum(case, all_products=True)
        self.steps.append(step)
        return step

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > self.most_work:
            raise NotProved("the search for steps ran out of work")

    def _is_satisfied(self, case: Inequalities) -> bool:
        if self.samples is None:
            return False
        denials = (each.left.term <= 0 if each.strict else each.left.term < 0 for each in case)
        return bool(reduce(np.logical_and, map(self.samples.is_false, denials), self.samples.allowed).any())

    def _sum(self, case: Inequalities, all_products: bool) -> tuple[Summand, ...] | None:
        known = tuple(consequences(case))
        pairs = _pairs(known, all_products)
        self._spend(_WORK_OF_A_CASE + len(pairs))
        return _contradiction(known, pairs)

    def _comparison(self, case: Inequalities) -> MonomialPair | None:
        """Two monomials whose order follows from their logarithms, where the sums have not yet seen it."""
        listed = monomials(case)
        for i, j in _comparable(case, listed):
            gap = alone(listed[i]) - alone(listed[j])
            if listed[i] and listed[j] and Inequality(gap) not in case:
                other_order = (*case, Inequality(-gap, strict=True))
                if self._sum(other_order, all_products=False):
                    return MonomialPair(i, j)
        return None


def _comparable(case: Inequalities, listed: list[Monomial]) -> list[tuple[int, int]]:
    summed = {monomial for each in case if len(each.left.terms) > 2 for monomial, _ in each.left.terms}
    pairs = list(permutations([i for i, each in enumerate(listed) if each in summed][:_MOST_COMPARED], 2))
    # A sum that stands as a base has no logarithm to speak of, but one of its terms may bound it.
    for place, monomial in enumerate(listed):
        for base, _ in monomial if len(monomial) == 1 else ():
            if isinstance(base, Opaque) and base.function == "same" and alone(monomial) == symbol(base):
                pairs += [(listed.index(each), place) for each, value in base.of.ordered if value > 0]
    return pairs


def _pairs(known: Inequalities, all_products: bool) -> tuple[tuple[int, int], ...]:
    """What to multiply. Logarithms come multiplied by exponents, so each is multiplied by facts about those."""
    logarithms = [i for i, each in enumerate(known) if _has_logarithm(each.left)]
    in_exponents = {"n"}.union(
        *(power.term.names for each in known for monomial, _ in each.left.terms for _, power in monomial)
    )
    exponents = [
        i
        for i, each in enumerate(known)
        if i not in logarithms and set() < each.left.term.names <= in_exponents
    ]
    pairs = [(0, i) for i in range(len(known))] + [(i, j) for i in logarithms for j in exponents]
    if all_products:
        pairs += combinations_with_replacement(range(1, min(len(known), _MOST_MULTIPLIED)), 2)
    return tuple(pairs)


@lru_cache(maxsize=2**12)
def _contradiction(known: Inequalities, pairs: tuple[tuple[int, int], ...]) -> tuple[Summand, ...] | None:
    """A false sum of the products of these pairs."""
    products = {}
    for i, j in pairs:
        with suppress(Unsupported):
            products[i, j] = Inequality(
                _times(known[i].left, known[j].left), known[i].strict and known[j].strict
            )
    factors = _solve(_cancellable(products))
    if factors is None:
        return None
    scale = lcm(*(factor.denominator for factor in factors.values()))
    return tuple(Summand(int(factor * scale), *pair) for pair, factor in factors.items() if factor)


_times = lru_cache(maxsize=2**15)(Polynomial.__mul__)


def _has_logarithm(polynomial: Polynomial) -> bool:
    bases = (base for monomial, _ in polynomial.terms for base, _ in monomial)
    return any(isinstance(base, Opaque) and base.function == "log2" for base in bases)


def _cancellable(products: dict[tuple[int, int], Inequality]) -> dict[tuple[int, int], Inequality]:
    """Without those that have a monomial which no other could cancel."""
    signs = {pair: [(m, value > 0) for m, value in each.left.terms if m] for pair, each in products.items()}
    while True:
        seen = Counter(sign for each in signs.values() for sign in each)
        kept = {pair: each for pair, each in signs.items() if all((m, not up) in seen for m, up in each)}
        if len(kept) == len(signs):
            return {pair: products[pair] for pair in kept}
        signs = kept


def _solve(products: dict[tuple[int, int], Inequality]) -> dict[tuple[int, int], Fraction] | None:
    """Factors that cancel every monomial, and leave a negative number or a strict 0 > 0."""
    import z3

    sums: dict[Monomial, list[str]] = {frozenset(): []}
    strict = []
    for index, each in enumerate(products.values()):
        if each.strict:
            strict.append(f"x{index}")
        for monomial, value in each.left.ordered:
            ratio = f"(/ {abs(value.numerator)} {value.denominator})"
            sums.setdefault(monomial, []).append(f"(* {ratio if value > 0 else f'(- {ratio})'} x{index})")
    constant = f"(+ 0 {' '.join(sums.pop(frozenset()))})"
    lines = [f"(declare-const x{index} Real) (assert (>= x{index} 0))" for index in range(len(products))]
    lines += [f"(assert (= (+ 0 {' '.join(terms)}) 0))" for terms in sums.values()]
    lines += [f"(assert (<= {constant} 0)) (assert (>= (- (+ 0 {' '.join(strict)}) {constant}) 1))"]
    solver = z3.SimpleSolver()
    solver.set(rlimit=_SOLVER_WORK)
    solver.from_string("\n".join(lines))
    if solver.check() != z3.sat:
        return None
    model, pairs = solver.model(), list(products)
    values = {int(name.name()[1:]): model[name].as_fraction() for name in model}
    return {pairs[index]: values[index] for index in sorted(values)}
