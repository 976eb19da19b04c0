"""Cuts and routings of a tree whose sizes are symbols, on one node of each kind. See proofs/all_sizes.md.

Every cost and every lift is a monomial in M and the widths, whose exponents may depend on n.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import prod
from typing import Generic, NamedTuple

from ..errors import require
from ..meter import spend
from .polynomials import UNIT, ZERO, Polynomial, Unsupported, is_whole, normal, power, symbol
from .recurrence import Kind, Level, Value, fold
from .terms import Term, minimum, product
from .widths import LayerPlace

# The sides that a node lifts from, as a set of two bits.
NEITHER, ROW, COLUMN, BOTH = 0, 1, 2, 3

Least = frozenset[Polynomial]  # It stands for the minimum of these monomials.

_MOST_IN_A_MINIMUM = 64
_TYPICAL_N = Term(12)  # Where two costs are compared, to choose between them.


def exponents_of(monomial: Polynomial) -> dict[str, Polynomial]:
    [(powers, _)] = monomial.terms
    return {str(name): exponent for name, exponent in powers}


def least_term(least: Least) -> Term:
    return minimum(*sorted((each.term for each in least), key=lambda term: (len(str(term)), str(term))))


class Recursion(ABC, Generic[Value]):
    """A value for each subtree, which gives a bound at the root. Better children never make it worse."""

    @property
    @abstractmethod
    def patches(self) -> dict[Kind, Value]:
        """The values of a row and of a column."""

    @abstractmethod
    def pool(self, level: Level, children: list[tuple[Value, Polynomial]]) -> Value:
        """The value of a node that has so many children with each value."""

    @abstractmethod
    def bound(self, root: Value) -> Term:
        """The bound on the rank."""

    @abstractmethod
    def ordered_pairs(self, found: Value, claimed: Value) -> list[tuple[Term, Term]]:
        """What was found is as good as what is claimed if, in each pair, the first is at most the second."""

    def run(self, levels: Sequence[Level], below: Mapping[Kind, Value]) -> dict[Kind, Value]:
        """The values after these levels, from those of the kinds below them."""
        spend(3_000 * sum(len(children) for level in levels for children in level.kinds.values()))
        return fold(levels, {**self.patches, **below}, self.pool)


# Cuts.


class Costs(NamedTuple):
    """The costs of two cuts of a subtree. They leave only rows, or only columns, joined to its parent."""

    row: Polynomial
    column: Polynomial


@dataclass(frozen=True)
class CutRecursion(Recursion[Costs]):
    """The cuts to take if the `cheap` symbols are far smaller than the others. Any choice would give a cut.

    `width` gives a symbol that is never below the width of a layer.
    """

    width: Callable[[LayerPlace], str]
    cheap: Sequence[str]

    @property
    def patches(self) -> dict[Kind, Costs]:
        return {"row": Costs(UNIT, symbol("M")), "column": Costs(symbol("M"), UNIT)}

    def pool(self, level: Level, children: list[tuple[Costs, Polynomial]]) -> Costs:
        row = _product((child.row, count) for child, count in children)
        column = _product((child.column, count) for child, count in children)
        if level.layer is None:
            return Costs(row, column)
        # If the node itself is cut, each child may keep either side.
        either = _product((self._cheapest(*child), count) for child, count in children)
        cut_here = symbol(self.width(level.layer)) * either
        return Costs(self._cheapest(row, cut_here), self._cheapest(column, cut_here))

    def bound(self, root: Costs) -> Term:
        return self._cheapest(*root).term

    def ordered_pairs(self, found: Costs, claimed: Costs) -> list[tuple[Term, Term]]:
        return [(found.row.term, claimed.row.term), (found.column.term, claimed.column.term)]

    def _cheapest(self, *costs: Polynomial) -> Polynomial:
        return min(costs, key=self._price)

    def _price(self, cost: Polynomial) -> tuple[Fraction, Fraction, str]:
        """The number of factors that are not cheap, then that of all factors, and then a tie-break."""
        factors = {
            name: normal(exponent.term.substitute({"n": _TYPICAL_N})).at_one
            for name, exponent in exponents_of(cost).items()
        }
        costly = sum((count for name, count in factors.items() if name not in self.cheap), Fraction())
        return costly, sum(factors.values(), Fraction()), str(sorted(factors.items()))


def _product(powers: Iterable[tuple[Polynomial, Polynomial]]) -> Polynomial:
    return prod((power(base, exponent) for base, exponent in powers), start=UNIT)


# Routings.

Powers = frozenset[tuple[Least, Polynomial]]  # A product of minima, each with its exponent.


def collected_powers(powers: Iterable[tuple[Least, Polynomial]]) -> Powers:
    """The same product, with each minimum once."""
    exponents: dict[Least, Polynomial] = {}
    for least, exponent in powers:
        exponents[least] = exponents.get(least, ZERO) + exponent
    return frozenset(exponents.items())


class Route(NamedTuple):
    """What has turned in a subtree, and what its root lifts to its parent from `side`."""

    turned: Powers
    side: int = NEITHER
    lift: Least = frozenset([UNIT])

    @property
    def rank(self) -> Term:
        powers = (least_term(least) ** exponent.term for least, exponent in self.turned)
        return product(*sorted(powers, key=str))


@dataclass(frozen=True)
class RoutingRecursion(Recursion[Route]):
    """A node turns all it can if both sides lift something to it, and otherwise it lifts all it can.

    Shared weights follow a diagonal instead: the patches agree up to the layer `diagonal`, and turn there.
    `width` gives a symbol that is never above the width of a layer.
    """

    width: Callable[[LayerPlace], str]
    diagonal: LayerPlace | None = None

    @property
    def patches(self) -> dict[Kind, Route]:
        templates = frozenset([symbol("M")])
        return {"row": Route(frozenset(), ROW, templates), "column": Route(frozenset(), COLUMN, templates)}

    def pool(self, level: Level, children: list[tuple[Route, Polynomial]]) -> Route:
        turned = collected_powers(
            (least, exponent * count) for child, count in children for least, exponent in child.turned
        )
        lifts: dict[int, list[tuple[Least, Polynomial]]] = {}
        side = NEITHER
        for child, count in children:
            if child.side != NEITHER:
                lifts.setdefault(child.side, []).append((child.lift, count))
                side |= child.side
        if level.layer is None or side == NEITHER:
            return Route(turned)

        limits = {symbol(self.width(level.layer))}
        for of_one_side in lifts.values():
            limits |= self._joined(of_one_side)
        carried = _pruned(limits)
        stops_here = side == BOTH if self.diagonal is None else level.layer == self.diagonal
        if not stops_here:
            return Route(turned, side, carried)
        return Route(collected_powers([*turned, (carried, UNIT)]) if side == BOTH else turned)

    def _joined(self, lifts: list[tuple[Least, Polynomial]]) -> Least:
        """What some children lift together: the product, or on a diagonal the least."""
        if self.diagonal is not None:
            return frozenset(monomial for lift, _ in lifts for monomial in lift)
        joined = frozenset([UNIT])
        for lift, count in lifts:
            joined = _pruned({old * power(new, count) for old in joined for new in lift})
        return joined

    def bound(self, root: Route) -> Term:
        return root.rank

    def ordered_pairs(self, found: Route, claimed: Route) -> list[tuple[Term, Term]]:
        require(found.side == claimed.side, "a node lifts from another side")
        return [(claimed.rank, found.rank), (least_term(claimed.lift), least_term(found.lift))]


def _pruned(least: set[Polynomial]) -> Least:
    """The same minimum, without the monomials that are never below another."""
    if len(least) > _MOST_IN_A_MINIMUM:
        raise Unsupported("a minimum has too many members")
    return frozenset(a for a in least if not any(a != b and _is_never_below(a, b) for b in least))


def _is_never_below(first: Polynomial, second: Polynomial) -> bool:
    """Whether the exponents show it, given that every symbol is at least 1, and every width at least rmin."""
    surplus = exponents_of(first)
    for name, exponent in exponents_of(second).items():
        surplus[name] = surplus.get(name, ZERO) - exponent
    growing = [(monomial, value) for each in surplus.values() for monomial, value in each.terms if monomial]
    if not all(value > 0 and is_whole(monomial) for monomial, value in growing):
        return False
    least = {name: exponent.at_one for name, exponent in surplus.items()}
    # A surplus of any width makes up for a lack of rmin.
    least["rmin"] = sum((count for name, count in least.items() if name != "M"), Fraction())
    return min(least.values()) >= 0
