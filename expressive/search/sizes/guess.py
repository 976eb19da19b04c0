"""Guess the closed forms of a recurrence from its first members. The checker's induction tests them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from flint import fmpq, fmpq_mat

from expressive.checker.sizes.bounds import Costs, Least, Route
from expressive.checker.sizes.family import n
from expressive.checker.sizes.induction import Widths, rule_of, run
from expressive.checker.sizes.polynomials import UNIT, ZERO, Polynomial, Unsupported, normal, power, symbol
from expressive.checker.sizes.terms import Term
from expressive.checker.sizes.wiring import recurrence

# The members that are fitted. The first is left out, since a minimum may not have all its members yet.
_FITTED = range(2, 8)


def closed_forms(bound: dict[str, Any], widths: Widths) -> Iterator[list[Any]]:
    """Candidates for a bound's `closed`: exact ones, and for a routing also ones that give up its powers."""
    tree, rule, sizes = recurrence(widths.sizes), rule_of(bound, widths), widths.sizes
    growth = sizes.family.key("window") ** sizes.period if sizes.family.grows == "layers" else 1
    powers = [normal(Term(growth**axis) ** n) for axis in range(1, sizes.family.axes + 1) if growth > 1]
    fit = _Fit([UNIT, normal(n), *powers])
    for simplify in (None, _without_powers)[: 1 + (bound["method"] != "cut")]:
        try:
            members = [run(rule, tree.base, {})]
            while len(members) < _FITTED.stop - 1:
                members.append(run(rule, tree.step, members[-1]))
            found = [[member[kind] for member in members[_FITTED.start - 1 :]] for kind in tree.kinds]
            yield [fit.value([simplify(each) if simplify else each for each in values]) for values in found]
        except Unsupported:
            continue


def _without_powers(route: Route) -> Route:
    """A product of names is at least their minimum."""

    def names(least: Least) -> Least:
        return frozenset(symbol(name) for each in least for name in _exponents(each)) or least

    turned: dict[Least, Polynomial] = {}
    for least, count in route.turned:
        turned[names(least)] = turned.get(names(least), ZERO) + count
    return Route(frozenset(turned.items()), route.side, names(route.lift))


def _exponents(monomial: Polynomial) -> dict[str, Fraction]:
    return {str(name): exponent.at_one for name, exponent in monomial.ordered[0][0]}


def _shape(monomial: Polynomial) -> tuple[list[str], list[tuple[str, Fraction]]]:
    """An order in which the members of a minimum keep their places as n grows."""
    return sorted(_exponents(monomial)), sorted(_exponents(monomial).items())


class _Fit:
    """Each exponent as a combination of the `basis`, which are functions of n."""

    def __init__(self, basis: list[Polynomial]) -> None:
        self.basis = basis
        self.table = [
            [int(normal(each.term.substitute({"n": Term(k)})).at_one) for each in basis] for k in _FITTED
        ]

    def exponent(self, values: Sequence[Fraction]) -> Polynomial:
        size = len(self.basis)
        factors = fmpq_mat(self.table[:size]).solve(fmpq_mat([[int(value)] for value in values[:size]]))
        if (fmpq_mat(self.table) * factors).entries() != [fmpq(int(value)) for value in values]:
            raise Unsupported("an exponent has no closed form")
        return sum(
            (b.scaled(Fraction(str(factor))) for b, factor in zip(self.basis, factors.entries())), ZERO
        )

    def monomial(self, values: Sequence[Polynomial]) -> str:
        exponents, found = [_exponents(value) for value in values], UNIT
        for name in set().union(*exponents):
            found *= power(symbol(name), self.exponent([each.get(name, Fraction()) for each in exponents]))
        return str(found)

    def least(self, values: Sequence[Least]) -> list[str]:
        return [self.monomial(each) for each in _aligned([sorted(value, key=_shape) for value in values])]

    def value(self, values: Sequence[Any]) -> Any:
        if isinstance(values[0], Costs):
            return [self.monomial(each) for each in zip(*values)]
        factors = _aligned([sorted(v.turned, key=lambda pair: sorted(map(_shape, pair[0]))) for v in values])
        turned = [
            [
                self.least([least for least, _ in each]),
                str(self.exponent([count.at_one for _, count in each])),
            ]
            for each in factors
        ]
        return {"turned": turned, "side": values[0].side, "lift": self.least([each.lift for each in values])}


def _aligned(lists: list[list[Any]]) -> list[tuple[Any, ...]]:
    if len(set(map(len, lists))) > 1:
        raise Unsupported("a product or a minimum keeps growing")
    return list(zip(*lists))
