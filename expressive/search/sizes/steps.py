"""Find the steps that `checker/sizes/inequalities.py` replays."""

from collections.abc import Callable
from functools import lru_cache, reduce
from itertools import combinations_with_replacement, permutations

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
from expressive.checker.sizes.polynomials import Monomial, Opaque, Polynomial, alone, symbol
from expressive.search.sizes.samples import Samples
from expressive.search.sizes.sums import Pair, false_sum

USUAL_WORK = 12_000  # In products of two inequalities. It takes about a third of a second.
_WORK_OF_A_CASE = 50
_MOST_COMPARED = 10  # Monomials whose order is tried.
_MOST_MULTIPLIED = 60  # Inequalities that are multiplied in pairs.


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
            step = self._sum(case, _each_alone) or self._sum(case, _with_exponents)
            if step is None and not can_split:
                step = (
                    self._sum(case, _with_simple_ones)
                    or self._comparison(case)
                    or self._sum(case, _all_pairs)
                )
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

    def _sum(
        self, case: Inequalities, pairs_of: Callable[[list[Inequality]], list[Pair]]
    ) -> tuple[Summand, ...] | None:
        pairs = pairs_of(_consequences(case))
        self._spend(_WORK_OF_A_CASE + len(pairs))
        return _false_sum(case, tuple(pairs))

    def _comparison(self, case: Inequalities) -> MonomialPair | None:
        """Two monomials whose order follows from their logarithms, where the sums have not yet seen it."""
        listed = monomials(case)
        for i, j in _comparable(case, listed):
            gap = alone(listed[i]) - alone(listed[j])
            is_new = listed[i] and listed[j] and Inequality(gap) not in case
            other_order = (*case, Inequality(-gap, strict=True))
            if is_new and self._may_be_nonnegative(gap, case) and self._sum(other_order, _with_exponents):
                return MonomialPair(i, j)
        return None

    def _may_be_nonnegative(self, gap: Polynomial, case: Inequalities) -> bool:
        """Whether no sample makes it negative that satisfies the case's inequalities in the same symbols."""
        alike = [
            each for each in case if each.left.term.names <= gap.term.names and len(each.left.terms) <= 2
        ]
        return not self._is_satisfied((*alike, Inequality(-gap, strict=True)))


_consequences = lru_cache(maxsize=64)(consequences)


@lru_cache(maxsize=64)
def _false_sum(case: Inequalities, pairs: tuple[Pair, ...]) -> tuple[Summand, ...] | None:
    """Two ways to choose the pairs may choose the same, as in a case without logarithms."""
    return false_sum(_consequences(case), pairs)


def _comparable(case: Inequalities, listed: list[Monomial]) -> list[Pair]:
    summed = {monomial for each in case if len(each.left.terms) > 2 for monomial, _ in each.left.terms}
    pairs = list(permutations([i for i, each in enumerate(listed) if each in summed][:_MOST_COMPARED], 2))
    # A sum that stands as a base has no logarithm to speak of, but one of its terms may bound it.
    for place, monomial in enumerate(listed):
        for base, _ in monomial if len(monomial) == 1 else ():
            if isinstance(base, Opaque) and base.function == "same" and alone(monomial) == symbol(base):
                pairs += [(listed.index(each), place) for each, value in base.of.ordered if value > 0]
    return pairs


# Which inequalities to multiply, from the fewest pairs to the most. The first inequality is 1 > 0.


def _each_alone(known: list[Inequality]) -> list[Pair]:
    return [(0, i) for i in range(len(known))]


def _with_exponents(known: list[Inequality]) -> list[Pair]:
    """Logarithms come multiplied by exponents, so multiply them also by what is known of those."""
    logarithms = [i for i, each in enumerate(known) if _has_logarithm(each.left)]
    in_exponents = frozenset().union(*(_names_in_exponents(each.left) for each in known))
    exponents = [i for i, each in enumerate(known) if i not in logarithms and _is_about(each, in_exponents)]
    return _each_alone(known) + [(i, j) for i in logarithms for j in exponents]


def _with_simple_ones(known: list[Inequality]) -> list[Pair]:
    """Also each without logarithms, times each that compares a power with a number or with another."""
    plain = [i for i, each in enumerate(known) if not _has_logarithm(each.left)]
    simple = [i for i in plain if _is_simple(known[i])]
    return [(0, i) for i in plain] + [(i, j) for i in plain[1:] for j in simple]


def _all_pairs(known: list[Inequality]) -> list[Pair]:
    products = combinations_with_replacement(range(1, min(len(known), _MOST_MULTIPLIED)), 2)
    return [*_with_exponents(known), *products]


def _is_about(inequality: Inequality, names: frozenset[str]) -> bool:
    own = inequality.left.term.names
    return bool(own) and own <= names


def _is_simple(inequality: Inequality) -> bool:
    """Whether it says that one power is at least some number, or at least another power."""
    growing = [monomial for monomial, _ in inequality.left.terms if monomial]
    return 0 < len(growing) <= 2 and all(len(each) == 1 for each in growing) and not inequality.strict


@lru_cache(maxsize=2**12)
def _names_in_exponents(polynomial: Polynomial) -> frozenset[str]:
    return frozenset().union(*(power.term.names for monomial, _ in polynomial.terms for _, power in monomial))


@lru_cache(maxsize=2**12)
def _has_logarithm(polynomial: Polynomial) -> bool:
    bases = (base for monomial, _ in polynomial.terms for base, _ in monomial)
    return any(isinstance(base, Opaque) and base.function == "log2" for base in bases)
