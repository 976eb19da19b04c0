"""Closed forms for a recurrence, checked by induction on n. They bound the rank at every size."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, NamedTuple

from ..errors import Rejected, require
from .bounds import Costs, CutRecursion, Least, Recursion, Route, RoutingRecursion, collected_powers
from .family import NetworkFamily, RowPattern, TreeFamily
from .inequalities import CaseStep, StepSource, prove
from .members import Members, n
from .polynomials import Polynomial, normal
from .recurrence import ROOT, Kind, Recurrence, Value, recurrence
from .terms import ONE, Term, parse
from .widths import WidthNames


class TreeBound(NamedTuple):
    """The value of a cut, a routing or a diagonal, in the tree with this geometry and these rows."""

    geometry: str
    rows: RowPattern
    method: str
    rerooted: bool
    value: Term


class _Values(NamedTuple, Generic[Value]):
    """The value of each kind of node in the first member, and in member n + 1."""

    at_one: dict[Kind, Value]
    after_a_step: dict[Kind, Value]


@dataclass(frozen=True)
class _FormReader:
    """It reads the text of a closed form, with `at` in place of n."""

    widths: WidthNames
    at: Term

    def polynomial(self, text: str) -> Polynomial:
        # Any other name would be at least 1 in the induction, but might mean 0 in the claim.
        form = parse(text)
        require(form.names <= {"n", "M", *self.widths.symbols}, "a closed form names what is no size")
        return normal(form.substitute({"n": self.at}))

    def monomial(self, text: str) -> Polynomial:
        value = self.polynomial(text)
        require(len(value.terms) == 1, "a closed form is not a monomial")
        [(powers, coefficient)] = value.terms
        has_sizes_as_bases = {base for base, _ in powers} <= {"M", *self.widths.symbols}
        require(coefficient == 1 and has_sizes_as_bases, "a closed form is not a monomial")
        return value

    def least(self, texts: tuple[str, ...]) -> Least:
        require(texts, "a minimum is empty")
        return frozenset(map(self.monomial, texts))


@dataclass(frozen=True, kw_only=True)
class Induction(ABC, Generic[Value]):
    """The evidence for one bound, in the family's tree with this geometry and these rows.

    Each subclass has a closed form for each kind that a step hands on. The `steps` prove the inequalities
    of the induction.
    """

    kind: ClassVar[str]
    geometry: str
    rows: RowPattern
    steps: tuple[CaseStep, ...] = ()

    @abstractmethod
    def recursion(self, family: TreeFamily, widths: WidthNames) -> Recursion[Value]: ...

    @abstractmethod
    def _read_forms(self, reader: _FormReader) -> list[Value]: ...

    def trees(self, members: Members[NetworkFamily]) -> Members[TreeFamily]:
        """The members, with the geometry and the rows that the bound is about."""
        family = members.family.changed({"geometry": self.geometry, "rows": self.rows})
        if not (isinstance(family, TreeFamily) and family.sample.is_tree):
            raise Rejected("the network is not a tree")
        return members.of(family)

    def claimed(self, tree: Recurrence, widths: WidthNames, at: Term) -> dict[Kind, Value]:
        """What the closed forms say of each kind in the member `at`."""
        values = self._read_forms(_FormReader(widths, at))
        require(len(values) == len(tree.kinds), "each kind of node needs one closed form")
        return dict(zip(tree.kinds, values))

    def values(self, trees: Members[TreeFamily], widths: WidthNames) -> _Values[Value]:
        """What the recursion makes of the patches, and of the closed forms at n."""
        recursion, tree = self.recursion(trees.family, widths), recurrence(trees)
        after_a_step = recursion.run(tree.step, self.claimed(tree, widths, n))
        return _Values(recursion.run(tree.base, {}), after_a_step)

    def bound(self, members: Members[NetworkFamily], widths: WidthNames, steps: StepSource) -> TreeBound:
        """The bound at these sizes, for any templates and widths. Without a step, it needs no induction."""
        trees = self.trees(members)
        recursion, tree = self.recursion(trees.family, widths), recurrence(trees)
        values = self.values(trees, widths)
        base_case = values.at_one, self.claimed(tree, widths, ONE)
        inductive_step = values.after_a_step, self.claimed(tree, widths, n + 1)
        goals = [
            smaller <= larger
            for found, claimed in (base_case, inductive_step)
            for kind in tree.kinds
            for smaller, larger in recursion.ordered_pairs(found[kind], claimed[kind])
            if smaller != larger
        ]
        for goal in dict.fromkeys(goals):
            prove(goal, widths.order, steps)
        below_the_top = self.claimed(tree, widths, n) if tree.step else values.at_one
        root = recursion.run(tree.top, below_the_top)[ROOT]
        return TreeBound(self.geometry, self.rows, self.kind, tree.rerooted, recursion.bound(root))


class WrittenCosts(NamedTuple):
    row: str
    column: str


@dataclass(frozen=True, kw_only=True)
class CutInduction(Induction[Costs]):
    """A cut that prefers the `cheap` symbols. No kind of node costs more than its closed form says."""

    kind = "cut"
    cheap: tuple[str, ...]
    closed: tuple[WrittenCosts, ...] = ()

    def recursion(self, family: TreeFamily, widths: WidthNames) -> CutRecursion:
        return CutRecursion(widths.at_most, self.cheap)

    def _read_forms(self, reader: _FormReader) -> list[Costs]:
        return [Costs(reader.monomial(form.row), reader.monomial(form.column)) for form in self.closed]


class WrittenPower(NamedTuple):
    least: tuple[str, ...]
    exponent: str


@dataclass(frozen=True)
class WrittenRoute:
    """The powers of minima that turn in a subtree, and the minimum that it lifts from a side."""

    turned: tuple[WrittenPower, ...]
    side: int
    lift: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class RoutingInduction(Induction[Route]):
    """A routing. No kind of node turns or lifts less than its closed form says."""

    kind = "routing"
    closed: tuple[WrittenRoute, ...] = ()

    def recursion(self, family: TreeFamily, widths: WidthNames) -> RoutingRecursion:
        return RoutingRecursion(widths.at_least)

    def _read_forms(self, reader: _FormReader) -> list[Route]:
        routes = []
        for form in self.closed:
            turned = [(reader.least(least), reader.polynomial(exponent)) for least, exponent in form.turned]
            routes.append(Route(collected_powers(turned), form.side, reader.least(form.lift)))
        return routes


@dataclass(frozen=True, kw_only=True)
class DiagonalInduction(RoutingInduction):
    """The same for shared weights, which follow a diagonal up to this layer."""

    kind = "diagonal"
    layer: int | Literal["last"]

    def recursion(self, family: TreeFamily, widths: WidthNames) -> RoutingRecursion:
        require(
            family.layout != "recurrent" and "tree" not in family.network, "a diagonal needs whole layers"
        )
        return RoutingRecursion(widths.at_least, self.layer)


AnyInduction = CutInduction | RoutingInduction | DiagonalInduction
