"""The proof that a claim holds in every member of a family. See proofs/all_sizes.md.

The family is split into parts. In each part, inductions give bounds on the rank, the theorems add their
facts, and arithmetic leads from those to the claim.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from ..description.keys import read_keys
from ..errors import require
from .equalities import equal_symbols
from .family import CHANGEABLE, LayeredFamily, NetworkFamily, TreeFamily, read_row_pattern
from .induction import AnyInduction
from .inequalities import CaseStep, prove, replaying
from .knowledge import DEPEND_ON_WEIGHTS, Extent, Knowledge
from .members import Members, covering
from .terms import COMPARISONS, SIZE_KEYS, Term, apply, changed_keys, parse
from .theorems.fact import CitedFact
from .theorems.rival import WeightRegion
from .widths import WidthNames

MAX_START, MAX_PERIOD = 4096, 256

_SIZE = re.compile("[NML]|r(0|[1-9][0-9]{0,8}|last|min|max|)")
_NAME = re.compile(
    f"{_SIZE.pattern}|I|J|kernel|window|(best_)?rank|shallow_channels|mincut|walk_index"
    "|parameters|dimension|universal|efficiency|true|false|none|(in)?complete|infinite"
)
_BEYOND_ALL = (("Lt", "min"), ("LtE", "min"), ("Gt", "max"), ("GtE", "max"))
_TRUTH_VALUES = ("universal", "true", "false")


class FamilyClaim(NamedTuple):
    """`formula` is true for the weights that `quantifier` names, in each member that `where` allows."""

    formula: Term
    quantifier: Extent
    where: Term | None

    @property
    def names(self) -> frozenset[str]:
        """Those of both formulas, and those of the sizes that their changed keys are given in."""
        names = self.formula.names | (self.where.names if self.where else frozenset())
        changes = [value for name in names for value in changed_keys(name)[1].values()]
        return names.union(*(value.names for value in changes if isinstance(value, Term)))


def read_claim(formula: str, quantifier: Extent, where: str | None) -> FamilyClaim:
    return FamilyClaim(parse(formula), quantifier, None if where is None else parse(where))


@dataclass(frozen=True)
class Deduction:
    """The facts that one goal `uses`, each by its text, and the steps from those to the goal."""

    uses: tuple[str, ...]
    steps: tuple[CaseStep, ...]


@dataclass(frozen=True)
class PartEvidence:
    """The bounds in one part of a family, the weights to take, and a deduction for each of the `goals`."""

    bounds: tuple[AnyInduction, ...]
    region: WeightRegion
    deductions: tuple[Deduction, ...]

    def confirm(self, claim: FamilyClaim, members: Members[NetworkFamily]) -> Knowledge:
        """What is known of these members, if the claim follows from that."""
        widths = WidthNames.of(members.family, claim.names)
        bounds = [each.bound(members, widths, replaying(each.steps)) for each in self.bounds]
        known = Knowledge(members, claim.names, self.region, bounds)
        wanted = goals(claim, known)
        require(len(wanted) == len(self.deductions), "each goal needs its own deduction")
        for goal, deduction in zip(wanted, self.deductions):
            require(known.facts.keys() >= set(deduction.uses), "a fact that is used is not known")
            facts = [known.facts[text] for text in deduction.uses]
            prove(*problem(goal, facts, claim, known), replaying(deduction.steps))
        return known


@dataclass(frozen=True)
class FamilyEvidence:
    """A claim, its family, and evidence for each of the parts that `start` and `period` split that into.

    The claim is about the weights that `of` names, in the members for which `where` is true.
    """

    claim: str
    of: Extent
    where: str | None
    family: TreeFamily | LayeredFamily
    start: int
    period: int
    parts: tuple[PartEvidence, ...]

    def checked_claim(self) -> FamilyClaim:
        """The claim, if it is well formed."""
        claim = read_claim(self.claim, self.of, self.where)
        for name in claim.names:
            _require_known(name)
        _require_truth_value(claim.formula)
        if claim.where:
            _require_truth_value(claim.where)
        return claim

    def confirm(self) -> FamilyClaim:
        """The claim, if the evidence proves it."""
        claim = self.checked_claim()
        parts = parts_of(claim, self.family, self.start, self.period)
        require(len(parts) == len(self.parts), "each part of the family needs its own evidence")
        for members, part in zip(parts, self.parts):
            part.confirm(claim, members)
        return claim


def _require_known(name: str) -> None:
    """The claim is printed whole, so even a part that the proof ignores may hold no free text."""
    plain, changes = changed_keys(name)
    read_row_pattern(changes.pop("rows", None))
    for size in (changes.pop(key) for key in SIZE_KEYS if key in changes):
        assert isinstance(size, Term)
        require(all(map(_SIZE.fullmatch, size.names)), "a changed key depends on what is no size")
    require(_NAME.fullmatch(plain) and changes.keys() <= CHANGEABLE.keys(), "the claim has an unknown name")
    read_keys(changes)


def _require_truth_value(formula: Term) -> None:
    """The arithmetic takes any number below 1 for false, where a reader would take only 0."""
    if formula.head in ("And", "Or", "Not"):
        for part in formula.arguments:
            _require_truth_value(part)
    elif formula.head not in COMPARISONS:
        is_name = isinstance(formula.head, str) and not formula.arguments
        is_truth_value = is_name and changed_keys(str(formula.head))[0] in _TRUTH_VALUES
        require(is_truth_value, "a part of the claim that must be true or false is a number")


def parts_of(
    claim: FamilyClaim, family: NetworkFamily, start: int, period: int
) -> list[Members[NetworkFamily]]:
    """A claim that names a layer says nothing of members that are too shallow to have it."""
    require(1 <= start <= MAX_START and 1 <= period <= MAX_PERIOD, "the start or the period is out of range")
    highest = max(WidthNames.of(family, claim.names).named)
    parts = covering(family, start, period)
    return [part for part in parts if part.family.depth is None or highest < part.family.depth]


class Goal(NamedTuple):
    """A formula to prove. A requirement says that some network exists, so it may use no fact about that."""

    formula: Term
    is_requirement: bool = False


def goals(claim: FamilyClaim, known: Knowledge) -> list[Goal]:
    """The claim holds in the members that are known if all these formulas do."""
    extents = get_args(Extent)
    require(extents.index(known.extent) <= extents.index(claim.quantifier), "too few weights are covered")
    require(not claim.where or claim.where.names.isdisjoint(DEPEND_ON_WEIGHTS), "weights select members")
    requirements = [Goal(formula, is_requirement=True) for formula in known.requirements]
    return [*requirements, *map(Goal, _conjuncts(claim.formula))]


def _conjuncts(formula: Term) -> list[Term]:
    """Shorter formulas that are all true exactly if this one is."""
    match formula:
        case Term("And", parts):
            pass
        case Term("Eq", (left, right)):
            parts = left <= right, left >= right
        case Term(sign, (left, Term(extreme, (_, *_) as bounds))) if (sign, extreme) in _BEYOND_ALL:
            parts = tuple(Term(sign, (left, bound)) for bound in bounds)
        case _:
            return [formula]
    return [conjunct for part in parts for conjunct in _conjuncts(part)]


def problem(
    goal: Goal, facts: Sequence[CitedFact], claim: FamilyClaim, known: Knowledge
) -> tuple[Term, list[Term]]:
    """What the arithmetic has to prove, and what it may assume, in symbols.

    A goal that is a fact word for word needs only what is given in that fact, however long it is itself.
    """
    require(not (goal.is_requirement and facts), "a requirement uses a fact")
    selection = [known.meaning(claim.where)] if claim.where else []
    equal = equal_symbols([*selection, *known.ranges])

    def in_symbols(formula: Term) -> Term:
        return known.meaning(formula).substitute(equal)

    wanted = in_symbols(goal.formula)
    for fact in facts:
        if in_symbols(fact.formula) == wanted and "infinite" not in wanted.names:
            wanted = in_symbols(apply("And", Term("true"), *fact.given))
    assumed = [*(each.substitute(equal) for each in selection), *(in_symbols(fact.whole) for fact in facts)]
    symbols = wanted.names.union(*(each.names for each in assumed))
    ranges = dict.fromkeys(each.substitute(equal) for each in known.ranges)
    # A range without symbols may be false, and then there is no member.
    return wanted, [*assumed, *(each for each in ranges if each.names <= symbols)]
