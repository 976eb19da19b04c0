"""Check closed forms for a recurrence by induction on n, and so bound the rank at every size."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from ..legacy.core.meter import spend
from ..legacy.core.reader import integer, items, require
from .bounds import ROOT, Costs, Cutting, Route, Routing, fold, least_term
from .family import Sizes, n
from .inequalities import Steps, prove
from .polynomials import Polynomial, normal
from .terms import ONE, Term, parse
from .wiring import Recurrence, recurrence

LAST, LEAST, MOST = Term("rlast"), Term("rmin"), Term("rmax")


class Widths(NamedTuple):
    """The names of the widths. A layer that is neither `named` nor the last lies between rmin and rmax."""

    sizes: Sizes
    named: frozenset[int]

    @classmethod
    def of(cls, sizes: Sizes, names: frozenset[str]) -> "Widths":
        """The first layer has a name, and so has each that the claim speaks of or gives a span of its own."""
        spoken = [int(name[1:]) for name in names if name[0] == "r" and name[1:].isdigit()]
        return cls(sizes, frozenset([*range(len(sizes.family.channels)), *spoken]))

    def name(self, layer: int | str, otherwise: Term = LEAST) -> str:
        family = self.sizes.family
        if family.one_width:
            return "r"
        if layer == "last" and family.depth:
            layer = family.depth - 1
        if layer in self.named:
            return f"r{layer}"
        return str(LAST if layer in ("last", (family.depth or 0) - 1) else otherwise)

    @property
    def definitions(self) -> dict[str, Term]:
        if self.sizes.family.one_width:
            return dict.fromkeys(["r", "rlast", "rmin", "rmax", *map("r{}".format, self.named)], Term("r"))
        return {name: Term(name) for name in self.names} | {"rlast": Term(self.name("last"))}

    @property
    def names(self) -> list[str]:
        if self.sizes.family.one_width:
            return ["r"]
        return list(dict.fromkeys([*map(self.name, sorted(self.named)), self.name("last"), "rmin", "rmax"]))

    @property
    def facts(self) -> list[Term]:
        spans = self.sizes.family.channels
        if self.sizes.family.one_width:
            return spans[0].holds(Term("r"))
        each = [Term(name) for name in self.names[:-2]]
        found = [fact for width in each for fact in (width >= LEAST, width <= MOST)]
        pairs = zip(each, spans) if spans[1:] else [(LEAST, spans[0]), (MOST, spans[0])]
        return found + [fact for width, span in pairs for fact in span.holds(width)]


Rule = Cutting | Routing


def rule_of(bound: Mapping[str, Any], widths: Widths) -> Rule:
    if bound["method"] == "cut":
        return Cutting(lambda layer: widths.name(layer, MOST), items(bound["cheap"]))
    if bound["method"] == "routing":
        return Routing(widths.name)
    family = widths.sizes.family
    require(bound["method"] == "diagonal" and bound["layer"] is not None, "unknown method")
    require(family.shape_name != "chain" and "tree" not in family.network, "a diagonal needs whole layers")
    return Routing(widths.name, bound["layer"])


def run(rule: Any, levels: Any, values: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
    spend(3_000 * sum(len(children) for level in levels for children in level.kinds.values()))
    return fold(levels, rule.patches | values, rule)


def value_of(bound: Mapping[str, Any], widths: Widths, steps: Steps) -> Term:
    """The cost of a cut, or the rank of a routing, in every member of `widths.sizes`."""
    rule, tree = rule_of(bound, widths), recurrence(widths.sizes)
    values = run(rule, tree.base, {})
    if tree.step:
        first, this, following = (closed_forms(bound, tree, widths, at) for at in (ONE, n, n + 1))
        goals = [
            goal
            for found, claimed in ((values, first), (run(rule, tree.step, this), following))
            for kind in tree.kinds
            for goal in _as_good(found[kind], claimed[kind])
        ]
        for goal in dict.fromkeys(goals):
            prove(goal, widths.facts, steps)
        values = run(rule, tree.top, this)
    root = values[ROOT]
    return rule.cheapest(*root).term if isinstance(rule, Cutting) else root.rank


def closed_forms(bound: Mapping[str, Any], tree: Recurrence, widths: Widths, at: Term) -> dict[Hashable, Any]:
    """What the evidence says of each kind of node in the member `at`."""

    def exponent(text: str) -> Polynomial:
        # Any other name would be at least 1 in the induction, but might mean 0 in the claim.
        require(parse(text).names <= {"n", "M", *widths.names}, "a closed form names what is no size")
        return normal(parse(text).substitute({"n": at}))

    def monomial(text: str) -> Polynomial:
        [(factors, coefficient)] = exponent(text).terms
        require(coefficient == 1 and {name for name, _ in factors} <= {"M", *widths.names}, "not a monomial")
        return exponent(text)

    def read(form: Any) -> Costs | Route:
        if bound["method"] == "cut":
            return Costs(*map(monomial, items(form, 2)))
        turned: dict[Any, Polynomial] = {}
        for texts, count in form["turned"]:
            least = _each(monomial, texts)
            turned[least] = turned[least] + exponent(count) if least in turned else exponent(count)
        return Route(frozenset(turned.items()), integer(form["side"], 0, 3), _each(monomial, form["lift"]))

    return dict(zip(tree.kinds, map(read, items(bound["closed"], len(tree.kinds)))))


def _each(read: Callable[[str], Polynomial], texts: Sequence[str]) -> frozenset[Polynomial]:
    require(items(texts), "a minimum is empty")
    return frozenset(map(read, texts))


def _as_good(found: Any, claimed: Any) -> list[Term]:
    """What is left to prove: the cuts cost no more than is claimed, or the routing carries no less."""
    if isinstance(found, Costs):
        pairs = [(cost.term, limit.term) for cost, limit in zip(found, claimed)]
    else:
        require(found.side == claimed.side, "a node lifts from another side")
        pairs = [(claimed.rank, found.rank), (least_term(claimed.lift), least_term(found.lift))]
    return [smaller <= larger for smaller, larger in pairs if smaller != larger]
