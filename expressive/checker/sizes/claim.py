"""Replay the proof that a claim holds in every member of a family. See proofs/all_sizes.md."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ..legacy.core.meter import spend
from ..legacy.core.reader import integer, items, require
from ..legacy.core.words import describe_keys
from .facts import EXTENTS, Bound, Knowledge
from .family import CHANGEABLE, Family, Sizes, covering, require_partition
from .induction import Widths, value_of
from .inequalities import Case, Steps, prove
from .stacks import Stack
from .terms import Term, apply, changed_keys, parse
from .wiring import recurrence

_NAME = re.compile(
    "[NMLIJ]|r(0|[1-9][0-9]*|last|min|max|)|kernel|window|(best_)?rank|shallow_channels|mincut|walk_index"
    "|parameters|dimension|universal|efficiency|true|false|none|(in)?complete|infinite"
)


class Claim(NamedTuple):
    """`formula` is true for the weights that `quantifier` names, in each member that `where` allows."""

    formula: Term
    quantifier: str
    where: Term | None

    @property
    def names(self) -> frozenset[str]:
        return self.formula.names | (self.where.names if self.where else frozenset())


def confirm_family(proof: Mapping[str, Any]) -> tuple[Claim, Family]:
    claim = Claim(
        parse(proof["claim"]), proof["of"], None if proof["where"] is None else parse(proof["where"])
    )
    for name in claim.names:
        _require_known(name)
    family = (Stack if "kind" in proof["family"]["network"] else Family).read(proof["family"])
    parts = parts_of(claim, family, integer(proof["start"], 1, 4096), integer(proof["period"], 1, 256))
    for sizes, part in zip(parts, items(proof["parts"], len(parts))):
        bounds = [bound_of(claim, sizes, bound, _recorded(bound["steps"])) for bound in items(part["bounds"])]
        conclude(claim, Knowledge(sizes, claim.names, part["region"], bounds), _recorded(part["steps"]))
    return claim, family


def _require_known(name: str) -> None:
    """The claim is printed whole, so even a part that the proof ignores may hold no free text."""
    plain, changes = changed_keys(name)
    require_partition(changes.pop("rows", None))
    require(_NAME.fullmatch(plain) and changes.keys() <= CHANGEABLE.keys(), "the claim has an unknown name")
    describe_keys(changes)


def parts_of(claim: Claim, family: Family, start: int, period: int) -> list[Sizes]:
    """A claim that names a layer says nothing of members that are too shallow to have it."""
    parts = covering(family, start, period)
    return [part for part in parts if max(Widths.of(part, claim.names).named) < (part.family.depth or 2**24)]


def bound_of(claim: Claim, sizes: Sizes, bound: Mapping[str, Any], steps: Steps) -> Bound:
    geometry, rows = bound["geometry"], bound["rows"]
    sizes = sizes._replace(family=sizes.family.changed({"geometry": geometry, "rows": rows}))
    require(not isinstance(sizes.family, Stack) and sizes.family.tree.is_tree, "the network is not a tree")
    value = value_of(bound, Widths.of(sizes, claim.names), steps)
    return Bound(geometry, rows, bound["method"], recurrence(sizes).rerooted, value)


def conclude(claim: Claim, known: Knowledge, steps: Steps) -> None:
    require(EXTENTS.index(known.extent) <= EXTENTS.index(claim.quantifier), "too few weights are covered")
    where = [known.meaning(claim.where)] if claim.where else []
    require(not (claim.where and claim.where.names & {"rank", "shallow_channels"}), "weights select members")
    # A part of the claim that is a fact word for word needs no arithmetic.
    goal = known.meaning(claim.formula)
    parts = goal.arguments if goal.head == "And" else [goal]
    if left := [part for part in parts if part not in known.assumptions or "infinite" in part.names]:
        prove(apply("And", *left), [*where, *known.assumptions], steps)


def _recorded(steps: Iterable[Any]) -> Steps:
    left = items(steps)[::-1]

    def step(case: Case, can_split: bool) -> Any:
        spend(2_000 * len(case))
        require(left, "a case has no step")
        return left.pop()

    return step
