"""Patches that never all meet in one term of the score. See proofs/interaction.md."""

from functools import cache, reduce
from typing import Any

from ..core.facts import (
    Fact,
    NoInteraction,
)
from ..core.fold import fold
from ..core.formulas import Formula
from ..core.graph import Linear, Map, Net, Reduce
from ..core.laws import piecewise, variable
from ..core.meter import spend
from ..core.reader import require

# The chosen patches that a value depends on, as bits, and the most of them that meet in one term.
Order = tuple[int, int]


class Orders:
    """The arithmetic of orders."""

    def __init__(self, patches: frozenset[int]) -> None:
        self.bits = {patch: 1 << place for place, patch in enumerate(patches)}
        self.monomials = cache(_monomials)

    def input(self, patch: int) -> Order:
        return self.bits.get(patch, 0), int(patch in self.bits)

    def linear(self, node: Linear, position: int, taps: list[Order | None]) -> Order:
        return reduce(lambda a, b: (a[0] | b[0], max(a[1], b[1])), filter(None, taps), (0, 0))

    def map(self, node: Map, value: Order) -> Order:
        return self._apply(node.activation, value, value)

    def reduce(self, node: Reduce, position: int, members: list[Order]) -> Order:
        return reduce(lambda a, b: self._apply(node.pooling, a, b), members)

    def _apply(self, formula: Formula, a: Order, b: Order) -> Order:
        seen, terms = a[0] | b[0], self.monomials(formula)
        if terms is None:
            return seen, seen.bit_count() if a[1] or b[1] else 0
        return seen, min(seen.bit_count(), max((i * a[1] + j * b[1] for i, j in terms), default=0))


def replay(net: Net, evidence: Any) -> list[Fact]:
    patches = net.rows(evidence["patches"])
    require(net.templates > 1, "one template has no differences")
    spend(net.wires * (len(patches) // 512))
    _, order = fold(net, Orders(patches))
    require(order < len(patches), "the patches can meet in one term")
    return [NoInteraction(patches)]


def _monomials(formula: Formula) -> list[tuple[int, int]] | None:
    """The powers of the two arguments in each monomial, or None if the formula is not one polynomial."""
    if formula.smooth:
        return None
    value = formula(*map(variable, "ab"[: len(formula.variables)]))
    first, *others = (polynomial for _, polynomial in piecewise(value).pieces)
    if any(other != first for other in others):
        return None
    return [(monomial.count("a"), monomial.count("b")) for monomial in first]
