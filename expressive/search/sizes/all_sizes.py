"""Search for a proof that a claim holds in every member of a family. See proofs/all_sizes.md."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import lcm
from typing import Any, NamedTuple

from expressive.checker.errors import Rejected
from expressive.checker.legacy.core.meter import TooLarge
from expressive.checker.sizes.claim import Claim, bound_of, conclude, parts_of
from expressive.checker.sizes.facts import Bound, Knowledge, gates, is_circuit
from expressive.checker.sizes.family import HALVES, Family, Sizes
from expressive.checker.sizes.induction import MOST, Widths
from expressive.checker.sizes.inequalities import NotProved
from expressive.checker.sizes.polynomials import Unsupported
from expressive.checker.sizes.terms import changed_keys, parse
from expressive.checker.sizes.wiring import recurrence
from expressive.search.sizes.guess import closed_forms
from expressive.search.sizes.steps import Search

FAILURES = (Rejected, TooLarge, NotProved, Unsupported)


class Found(NamedTuple):
    """A bound, and its evidence for the checker."""

    bound: Bound
    evidence: dict[str, Any]


class Part(NamedTuple):
    """Some members, the bounds that hold in them, and the steps from what is `known` to the claim."""

    sizes: Sizes
    bounds: list[Found]
    known: Knowledge
    steps: list[Any]


@dataclass(frozen=True)
class FamilyProof:
    claim: Claim
    family: Family
    start: int
    period: int
    parts: list[Part]

    def evidence(self) -> dict[str, Any]:
        claim = self.claim
        parts = [
            {
                "bounds": [each.evidence for each in part.bounds],
                "region": part.known.region,
                "steps": part.steps,
            }
            for part in self.parts
        ]
        keys = ("network", "grows", "first", "templates", "channels", "one_width", "rows", "layers")
        return {
            **{
                "claim": str(claim.formula),
                "of": claim.quantifier,
                "where": claim.where and str(claim.where),
            },
            "family": {key: getattr(self.family, key) for key in keys},
            **{"start": self.start, "period": self.period, "parts": parts},
        }


def prove_family(claim: Claim, family: Family) -> FamilyProof | str:
    """A proof, or else the members for which none was found."""
    # The order of the steps follows the formula's tree, so use the tree that the checker will read.
    try:
        claim = Claim(parse(str(claim.formula)), claim.quantifier, claim.where and parse(str(claim.where)))
    except ValueError:
        raise Rejected("the claim is too long for a certificate") from None
    failed = ""
    for start, period in progressions(claim, family):
        parts = []
        # The progressions come first, since they are the likeliest to fail.
        for sizes in reversed(parts_of(claim, family, start, period)):
            if (part := prove_part(claim, sizes)) is None:
                failed = failed or _listed(sizes)
                if not sizes.period:
                    return failed
                break
            parts.append(part)
        else:
            return FamilyProof(claim, family, start, period, parts[::-1])
    return failed


def _listed(sizes: Sizes) -> str:
    first = ", ".join(str(sizes.start + sizes.period * n) for n in (1, 2, 3))
    return f"{str(sizes)[0]} = {first}, ..." if sizes.period else str(sizes)


def progressions(claim: Claim, family: Family) -> Iterator[tuple[int, int]]:
    """Starts and periods after which every tree of the claim repeats: the earliest, then some later ones."""
    if family.grows is None:
        yield 1, 1
        return
    window, trees = (
        family.key("window"),
        [tree for tree, _ in _trees(claim, family)] + [family] * bool(family.rows),
    )
    lengths = (
        2 if t.rows in HALVES else lcm(len(t.tile()), len(t.tile()[0])) for t in trees if t.rows != "all"
    )
    period, lowest = lcm(*lengths), 1
    if family.grows == "layers":
        # The powers of the window repeat modulo the length of the mask.
        residues = [pow(window, layer, period) for layer in range(2 * period + 2)]
        lowest, period = next(
            (residues.index(each), layer - residues.index(each))
            for layer, each in enumerate(residues)
            if each in residues[:layer]
        )
        lowest -= period - 1
    elif family.shape_name == "tree" and trees:
        period = lcm(period, window)
    elif family.shape_name == "chain":
        lowest = (4 if any(tree.rows in HALVES for tree in trees) else 3) - period
    named = max(Widths.of(Sizes(family), claim.names).named)
    first = max(
        1,
        lowest,
        family.first - period,
        (named + 1 - period) * (family.shape_name != "tree" or family.grows == "layers"),
    )
    if period <= 256 and first <= 4000:
        yield from ((start, period) for start in (first, first + 1, first + 3))


def _trees(claim: Claim, family: Family) -> Iterator[tuple[Family, str]]:
    """The trees and partitions whose bounds the claim may need, each with a method."""
    for name in sorted(claim.names):
        plain, changes = changed_keys(name)
        with suppress(Rejected):
            tree = family.changed(changes)
            lower = "diagonal" if tree.key("shared") else "routing"
            if (plain == "mincut" and tree.is_tree) or (plain in ("rank", "best_rank") and is_circuit(tree)):
                yield tree, "cut"
            if plain == "mincut" or (plain in ("rank", "best_rank") and gates(tree)):
                yield tree, "routing" if plain == "mincut" else lower
            if plain == "shallow_channels" and gates(tree):
                finest = "even-odd" if tree.key("geometry") in ("square", "recurrent") else "left-right"
                yield (
                    tree.changed(
                        {"rows": "checkerboard" if (finest, tree.axes) == ("even-odd", 2) else finest}
                    ),
                    lower,
                )


def prove_part(claim: Claim, sizes: Sizes) -> Part | None:
    bounds = bounds_of(claim, sizes)
    weighted = claim.formula.names & {"rank", "shallow_channels"}
    for region in ("best", "all", "box", "zero") if weighted else ("all",):
        with suppress(*FAILURES):
            known, search = Knowledge(sizes, claim.names, region, [each.bound for each in bounds]), Search()
            conclude(claim, known, search)
            return Part(sizes, bounds, known, search.steps)
    return None


def bounds_of(claim: Claim, sizes: Sizes) -> list[Found]:
    """The cuts and routings whose closed forms the induction confirms, each value once."""
    found: dict[str, Found] = {}
    for tree, method in _trees(claim, sizes.family):
        widths = Widths.of(sizes._replace(family=tree), claim.names)
        with suppress(*FAILURES):
            for choice in _choices(method, widths):
                evidence = {"geometry": tree.key("geometry"), "rows": tree.rows, "method": method, **choice}
                if confirmed := _confirmed(claim, widths, evidence):
                    found.setdefault(repr(confirmed.bound), confirmed)
    return list(found.values())


def _choices(method: str, widths: Widths) -> list[dict[str, Any]]:
    """A cut for each name, or all widths, being small, and a diagonal at each layer that can be named."""
    levels = [level for levels in recurrence(widths.sizes)[:3] for level in levels if level.layer is not None]
    if method == "diagonal":
        return [
            {"layer": layer} for layer in dict.fromkeys(level.layer for level in levels) if layer != "inner"
        ]
    if method == "routing":
        return [{}]
    names = list(dict.fromkeys(["M", *(widths.name(level.layer or 0, MOST) for level in levels)]))
    return [{"cheap": cheap} for cheap in (*([name] for name in names), names[1:])]


def _confirmed(claim: Claim, widths: Widths, evidence: dict[str, Any]) -> Found | None:
    for closed in closed_forms(evidence, widths) if recurrence(widths.sizes).step else [None]:
        with suppress(*FAILURES):
            search = Search()
            full = evidence | {"closed": closed, "steps": search.steps}
            return Found(bound_of(claim, widths.sizes, full, search), full)
    return None
