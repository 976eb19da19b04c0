"""Search for a proof that a claim holds in every member of a family. See proofs/all_sizes.md."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import lcm
from typing import NamedTuple

from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.sizes.claim import (
    MAX_PERIOD,
    MAX_START,
    FamilyClaim,
    FamilyEvidence,
    PartEvidence,
    parts_of,
    read_claim,
)
from expressive.checker.sizes.family import LayeredFamily, NetworkFamily, TreeFamily
from expressive.checker.sizes.induction import (
    AnyInduction,
    CutInduction,
    DiagonalInduction,
    RoutingInduction,
    TreeBound,
)
from expressive.checker.sizes.knowledge import DEPEND_ON_WEIGHTS, Extent, Knowledge
from expressive.checker.sizes.members import Members
from expressive.checker.sizes.recurrence import recurrence
from expressive.checker.sizes.terms import SIZE_KEYS, changed_keys
from expressive.checker.sizes.theorems.fact import CitedFact
from expressive.checker.sizes.theorems.hypotheses import (
    is_linear_product_tree,
    is_pointwise_tree,
    lower_method,
)
from expressive.checker.sizes.theorems.rival import WeightRegion, hardest_rows
from expressive.checker.sizes.widths import WidthNames
from expressive.search.sizes.deductions import Deducer, ProvedGoal
from expressive.search.sizes.guess import with_closed_forms
from expressive.search.sizes.steps import USUAL_WORK, StepSearch

FAILURES = (Rejected, TooLarge)

_MOST_ROUNDED = 4
_REGIONS: tuple[WeightRegion, ...] = ("best", "all", "box", "zero")  # In the order in which they are tried.


class FoundBound(NamedTuple):
    bound: TreeBound
    evidence: AnyInduction


class ProvedPart(NamedTuple):
    """What is `known` of some members, a deduction of each goal from that, and the bounds that they use."""

    members: Members[NetworkFamily]
    bounds: list[FoundBound]
    known: Knowledge
    goals: list[ProvedGoal]

    def evidence(self) -> PartEvidence:
        bounds = tuple(found.evidence for found in self.bounds)
        return PartEvidence(bounds, self.known.region, tuple(goal.evidence() for goal in self.goals))


@dataclass(frozen=True)
class FamilyProof:
    """The evidence for a claim, together with what the checker derives from it, which a report shows."""

    claim: FamilyClaim
    family: TreeFamily | LayeredFamily
    start: int
    period: int
    parts: list[ProvedPart]

    def evidence(self) -> FamilyEvidence:
        parts = tuple(part.evidence() for part in self.parts)
        return FamilyEvidence(*_written(self.claim), self.family, self.start, self.period, parts)


def _written(claim: FamilyClaim) -> tuple[str, Extent, str | None]:
    try:
        return str(claim.formula), claim.quantifier, str(claim.where) if claim.where else None
    except ValueError:  # Python does not print a number of thousands of digits.
        raise Rejected("the claim is too long for a certificate") from None


def prove_family(
    claim: FamilyClaim, family: TreeFamily | LayeredFamily, work: int = USUAL_WORK
) -> FamilyProof | str:
    """A proof, or else the members for which none was found. Each goal may take this much `work`."""
    # The order of the steps follows the formula's tree, so use the tree that the checker will read.
    claim = read_claim(*_written(claim))
    failed = ""
    for start, period in progressions(claim, family):
        parts: list[ProvedPart] = []
        # The progressions come first, since they are the likeliest to fail.
        for members in reversed(parts_of(claim, family, start, period)):
            told = {fact for part in parts for goal in part.goals for fact in goal.facts}
            part = _prove_part(claim, members, told, work)
            if part is None:
                failed = failed or _listed(members)
                if not members.period:
                    return failed  # No later start would leave this member out.
                break
            parts.append(part)
        else:
            return FamilyProof(claim, family, start, period, parts[::-1])
    return failed


def _listed(members: Members[NetworkFamily]) -> str:
    if not members.period:
        return str(members)
    name = "L" if members.family.grows == "layers" else "N"
    first_sizes = ", ".join(str(members.start + members.period * n) for n in (1, 2, 3))
    return f"{name} = {first_sizes}, ..."


def _prove_part(
    claim: FamilyClaim, members: Members[NetworkFamily], told: set[CitedFact], work: int
) -> ProvedPart | None:
    found = bounds_of(claim, members)
    regions: tuple[WeightRegion, ...] = _REGIONS if claim.formula.names & DEPEND_ON_WEIGHTS else ("all",)
    for region in regions:
        with suppress(*FAILURES):
            known = Knowledge(members, claim.names, region, [each.bound for each in found])
            deducer = Deducer(claim, known, told)
            if deducer.may_succeed():
                goals = deducer.prove(work)
                used = {fact.bound for goal in goals for fact in goal.facts}
                return ProvedPart(members, [each for each in found if each.bound in used], known, goals)
    return None


# How to split the family.


def progressions(claim: FamilyClaim, family: NetworkFamily) -> Iterator[tuple[int, int]]:
    """Starts and periods after which every tree of the claim repeats: the earliest, then some later ones."""
    if family.grows is None:
        yield 1, 1
        return
    partitioned: list[NetworkFamily] = [tree for tree, _ in _wanted_bounds(claim, family)]
    delays = (0, 1, 3) if partitioned else (0,)  # A closed form may set in only after the first members.
    if family.rows:
        partitioned.append(family)
    elif "shallow_channels" in claim.names:
        partitioned.append(family.changed({"rows": hardest_rows(family)}))
    period = lcm(*(_period_of_rows(each) for each in partitioned))
    period = lcm(period, _period_of_roundings(claim, "L" if family.grows == "layers" else "N"))
    layout = family.layout if isinstance(family, TreeFamily) else None
    first_size = max(family.first, max(WidthNames.of(family, claim.names).named) + 1)
    if family.grows == "layers":
        preperiod, period = _cycle_of_powers(family.window, period)
        first_size = max(first_size, preperiod + 1)
    elif layout == "windows":
        first_size = family.first
        period = lcm(period, family.window) if partitioned else period
    elif layout == "recurrent":
        has_two_chains = any(each.halved_axis is not None for each in partitioned)
        first_size = max(first_size, 4 if has_two_chains else 3)
    earliest = max(1, first_size - period)
    for start in (earliest + delay for delay in delays):
        if start <= MAX_START and period <= MAX_PERIOD:
            yield start, period


def _period_of_roundings(claim: FamilyClaim, size: str) -> int:
    """The claim may round the size that grows, as in N//2. In a progression with this period it need not."""
    parts = [*claim.formula.parts, *(claim.where.parts if claim.where else ())]
    divisions = [part.arguments for part in parts if part.head in ("FloorDiv", "Mod")]
    divisors = [divisor.head for top, divisor in divisions if top.names == {size}]
    return lcm(*(each for each in divisors if isinstance(each, int) and 0 < each <= _MOST_ROUNDED))


def _period_of_rows(family: NetworkFamily) -> int:
    if family.rows == "all":
        return 1
    return 2 if family.halved_axis is not None else lcm(len(family.mask), len(family.mask[0]))


def _cycle_of_powers(base: int, modulus: int) -> tuple[int, int]:
    """The exponent from which the powers repeat modulo the modulus, and the length of their cycle."""
    exponents: dict[int, int] = {}
    power = 1 % modulus
    while power not in exponents:
        exponents[power] = len(exponents)
        power = power * base % modulus
    return exponents[power], len(exponents) - exponents[power]


# The bounds.


def _wanted_bounds(claim: FamilyClaim, family: NetworkFamily) -> Iterator[tuple[TreeFamily, str]]:
    """The trees and partitions whose bounds the claim may need, each with a method."""
    if not isinstance(family, TreeFamily):
        return
    for name in sorted(claim.names):
        plain, changes = changed_keys(name)
        with suppress(Rejected):
            tree = family.changed({key: value for key, value in changes.items() if key not in SIZE_KEYS})
            if tree.layout == "global":
                continue
            is_rank, lower = plain in ("rank", "best_rank"), lower_method(tree)
            if (plain == "mincut" and is_pointwise_tree(tree)) or (is_rank and is_linear_product_tree(tree)):
                yield tree, "cut"
            if plain == "mincut":
                yield tree, "routing"
            elif is_rank and lower:
                yield tree, lower
            elif plain == "shallow_channels" and lower:
                yield tree.changed({"rows": hardest_rows(tree)}), lower


def bounds_of(claim: FamilyClaim, members: Members[NetworkFamily]) -> list[FoundBound]:
    """The cuts and routings whose closed forms the induction confirms, each value once."""
    widths = WidthNames.of(members.family, claim.names)
    found: dict[TreeBound, FoundBound] = {}
    for tree, method in _wanted_bounds(claim, members.family):
        trees = members.of(tree)
        with suppress(*FAILURES):
            for induction in _inductions(method, trees, widths):
                confirmed = _confirmed(induction, trees, widths)
                if confirmed:
                    found.setdefault(confirmed.bound, confirmed)
    return list(found.values())


def _inductions(method: str, trees: Members[TreeFamily], widths: WidthNames) -> list[AnyInduction]:
    """A cut for each symbol, or all widths, being small, and a diagonal at each layer that can be named."""
    geometry, rows, tree = trees.family.network.geometry, trees.family.rows, recurrence(trees)
    if method == "routing":
        return [RoutingInduction(geometry=geometry, rows=rows)]
    levels = [*tree.base, *tree.step, *tree.top]
    layers = list(dict.fromkeys(level.layer for level in levels if level.layer is not None))
    if method == "diagonal":
        return [DiagonalInduction(geometry=geometry, rows=rows, layer=at) for at in layers if at != "inner"]
    symbols = tuple(dict.fromkeys(map(widths.at_most, layers)))
    choices = [("M",), *((symbol,) for symbol in symbols), symbols]
    return [CutInduction(geometry=geometry, rows=rows, cheap=cheap) for cheap in dict.fromkeys(choices)]


def _confirmed(induction: AnyInduction, trees: Members[TreeFamily], widths: WidthNames) -> FoundBound | None:
    """The bound, with the first guess at its closed forms that the checker accepts."""
    for guess in with_closed_forms(induction, trees, widths):
        with suppress(*FAILURES):
            search = StepSearch()
            bound = guess.bound(trees, widths, search)
            return FoundBound(bound, replace(guess, steps=tuple(search.steps)))
    return None
