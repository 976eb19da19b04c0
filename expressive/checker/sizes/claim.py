"""The proof that a claim holds in every member of a family. See proofs/all_sizes.md.

The family is split into parts. In each part, inductions give bounds on the rank, the theorems add their
facts, and arithmetic leads from those to the claim.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple, get_args

from ..description.keys import read_keys
from ..errors import require
from .family import CHANGEABLE, LayeredFamily, NetworkFamily, TreeFamily, read_row_pattern
from .induction import AnyInduction
from .inequalities import CaseStep, StepSource, prove, replaying
from .knowledge import DEPEND_ON_WEIGHTS, Extent, Knowledge, WeightRegion
from .members import Members, covering
from .terms import Term, apply, changed_keys, parse
from .widths import WidthNames

MAX_START, MAX_PERIOD = 4096, 256

_NAME = re.compile(
    "[NMLIJ]|r(0|[1-9][0-9]{0,8}|last|min|max|)|kernel|window|(best_)?rank|shallow_channels|mincut|walk_index"
    "|parameters|dimension|universal|efficiency|true|false|none|(in)?complete|infinite"
)
_COMPARISONS = ("Eq", "NotEq", "Lt", "LtE", "Gt", "GtE")
_TRUTH_VALUES = ("universal", "true", "false")


class FamilyClaim(NamedTuple):
    """`formula` is true for the weights that `quantifier` names, in each member that `where` allows."""

    formula: Term
    quantifier: Extent
    where: Term | None

    @property
    def names(self) -> frozenset[str]:
        return self.formula.names | (self.where.names if self.where else frozenset())


def read_claim(formula: str, quantifier: Extent, where: str | None) -> FamilyClaim:
    return FamilyClaim(parse(formula), quantifier, None if where is None else parse(where))


@dataclass(frozen=True)
class PartEvidence:
    """The bounds in one part of a family, the weights to take, and the steps from the facts to the claim."""

    bounds: tuple[AnyInduction, ...]
    region: WeightRegion
    steps: tuple[CaseStep, ...]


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

    def confirm(self) -> FamilyClaim:
        """The claim, if the evidence proves it."""
        claim = read_claim(self.claim, self.of, self.where)
        for name in claim.names:
            _require_known(name)
        _require_truth_value(claim.formula)
        if claim.where:
            _require_truth_value(claim.where)
        parts = parts_of(claim, self.family, self.start, self.period)
        require(len(parts) == len(self.parts), "each part of the family needs its own evidence")
        for members, part in zip(parts, self.parts):
            widths = WidthNames.of(members.family, claim.names)
            bounds = [each.bound(members, widths, replaying(each.steps)) for each in part.bounds]
            conclude(claim, Knowledge(members, claim.names, part.region, bounds), replaying(part.steps))
        return claim


def _require_known(name: str) -> None:
    """The claim is printed whole, so even a part that the proof ignores may hold no free text."""
    plain, changes = changed_keys(name)
    read_row_pattern(changes.pop("rows", None))
    require(_NAME.fullmatch(plain) and changes.keys() <= CHANGEABLE.keys(), "the claim has an unknown name")
    read_keys(changes)


def _require_truth_value(formula: Term) -> None:
    """The arithmetic takes any number below 1 for false, where a reader would take only 0."""
    if formula.head in ("And", "Or", "Not"):
        for part in formula.arguments:
            _require_truth_value(part)
    elif formula.head not in _COMPARISONS:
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


def conclude(claim: FamilyClaim, known: Knowledge, steps: StepSource) -> None:
    """Raise `Rejected` unless the claim follows from what is known."""
    extents = get_args(Extent)
    require(extents.index(known.extent) <= extents.index(claim.quantifier), "too few weights are covered")
    assumptions, selection = known.assumptions, []
    if claim.where:
        require(claim.where.names.isdisjoint(DEPEND_ON_WEIGHTS), "weights select members")
        selection.append(known.meaning(claim.where))
    goal = known.meaning(claim.formula)
    goals = goal.arguments if goal.head == "And" else (goal,)
    # A part of the claim that is a fact word for word needs no arithmetic.
    open_goals = [each for each in goals if each not in assumptions or "infinite" in each.names]
    if open_goals:
        prove(apply("And", *open_goals), [*selection, *assumptions], steps)
