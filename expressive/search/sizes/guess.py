"""Guess the closed forms of a recurrence from its first members. The checker's induction tests them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

from flint import fmpq, fmpq_mat

from expressive.checker.sizes.bounds import Costs, Least, Recursion, Route, collected_powers, exponents_of
from expressive.checker.sizes.family import TreeFamily
from expressive.checker.sizes.induction import (
    AnyInduction,
    CutInduction,
    WrittenCosts,
    WrittenPower,
    WrittenRoute,
)
from expressive.checker.sizes.members import Members, n
from expressive.checker.sizes.polynomials import UNIT, ZERO, Polynomial, Unsupported, normal, power, symbol
from expressive.checker.sizes.recurrence import Recurrence, recurrence
from expressive.checker.sizes.terms import Term
from expressive.checker.sizes.widths import WidthNames

Value = TypeVar("Value")

# The members that are fitted. The first is left out, since a minimum may not have all its members yet.
_FITTED = range(2, 8)


def with_closed_forms(
    induction: AnyInduction, trees: Members[TreeFamily], widths: WidthNames
) -> Iterator[AnyInduction]:
    """The induction with exact closed forms, and for a routing also with ones that give up its powers."""
    tree = recurrence(trees)
    if not tree.step:
        yield induction
        return
    fit = _Fit(trees)
    with suppress(Unsupported):
        if isinstance(induction, CutInduction):
            costs = _fitted_values(induction.recursion(trees.family, widths), tree)
            yield replace(induction, closed=tuple(map(fit.costs, costs)))
            return
        routes = _fitted_values(induction.recursion(trees.family, widths), tree)
        with suppress(Unsupported):
            yield replace(induction, closed=tuple(map(fit.route, routes)))
        weaker = [[_without_powers(route) for route in of_kind] for of_kind in routes]
        yield replace(induction, closed=tuple(map(fit.route, weaker)))


def _fitted_values(recursion: Recursion[Value], tree: Recurrence) -> list[list[Value]]:
    """For each kind of node, its value in each member that is fitted."""
    members = {1: recursion.run(tree.base, {})}
    for index in _FITTED:
        members[index] = recursion.run(tree.step, members[index - 1])
    return [[members[index][kind] for index in _FITTED] for kind in tree.kinds]


def _without_powers(route: Route) -> Route:
    """A product of symbols is at least their minimum."""

    def symbols(least: Least) -> Least:
        return frozenset(symbol(name) for each in least for name in exponents_of(each)) or least

    turned = collected_powers((symbols(least), exponent) for least, exponent in route.turned)
    return Route(turned, route.side, symbols(route.lift))


def _exponents(monomial: Polynomial) -> dict[str, Fraction]:
    return {name: exponent.at_one for name, exponent in exponents_of(monomial).items()}


def _place(monomial: Polynomial) -> tuple[list[str], list[tuple[str, Fraction]]]:
    """An order in which the members of a minimum keep their places as n grows."""
    return sorted(_exponents(monomial)), sorted(_exponents(monomial).items())


class _Fit:
    """Each method takes one value for each fitted member, and writes a formula in n that gives them all.

    An exponent is a combination of 1, n, and the number of patches along one axis or both.
    """

    def __init__(self, trees: Members[TreeFamily]) -> None:
        family = trees.family
        self.basis = [UNIT, normal(n)]
        if family.grows == "layers":
            growth = family.window**trees.period
            self.basis += [normal(Term(growth**axes) ** n) for axes in range(1, family.axes + 1)]
        self.table = [
            [int(normal(each.term.substitute({"n": Term(k)})).at_one) for each in self.basis] for k in _FITTED
        ]

    def exponent(self, values: Sequence[Fraction]) -> Polynomial:
        size = len(self.basis)
        factors = fmpq_mat(self.table[:size]).solve(fmpq_mat([[int(value)] for value in values[:size]]))
        if (fmpq_mat(self.table) * factors).entries() != [fmpq(int(value)) for value in values]:
            raise Unsupported("an exponent has no closed form")
        terms = (each.scaled(Fraction(str(factor))) for each, factor in zip(self.basis, factors.entries()))
        return sum(terms, ZERO)

    def monomial(self, values: Sequence[Polynomial]) -> str:
        exponents, found = [_exponents(value) for value in values], UNIT
        for name in set().union(*exponents):
            found *= power(symbol(name), self.exponent([each.get(name, Fraction()) for each in exponents]))
        return str(found)

    def least(self, values: Sequence[Least]) -> tuple[str, ...]:
        return tuple(map(self.monomial, _aligned([sorted(value, key=_place) for value in values])))

    def costs(self, values: Sequence[Costs]) -> WrittenCosts:
        rows, columns = zip(*values)
        return WrittenCosts(self.monomial(rows), self.monomial(columns))

    def route(self, values: Sequence[Route]) -> WrittenRoute:
        powers = [sorted(value.turned, key=lambda pair: sorted(map(_place, pair[0]))) for value in values]
        turned = []
        for same_power in _aligned(powers):
            least = self.least([least for least, _ in same_power])
            exponent = self.exponent([exponent.at_one for _, exponent in same_power])
            turned.append(WrittenPower(least, str(exponent)))
        return WrittenRoute(tuple(turned), values[0].side, self.least([value.lift for value in values]))


def _aligned(lists: list[list[Value]]) -> list[tuple[Value, ...]]:
    """The first entries of all lists, then the second ones, and so on."""
    if len(set(map(len, lists))) > 1:
        raise Unsupported("a product or a minimum keeps growing")
    return list(zip(*lists))
