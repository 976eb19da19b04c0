"""A proof for all sizes as text: the recurrence, its closed forms, the induction, and the conclusion."""

from collections.abc import Hashable, Iterator, Mapping
from string import ascii_uppercase
from typing import Any

from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.bounds import COLUMN, PATCHES, ROOT, ROW, Costs, Level, least_term
from expressive.checker.sizes.family import Sizes, n
from expressive.checker.sizes.induction import Widths, closed_forms, rule_of, run
from expressive.checker.sizes.polynomials import UNIT
from expressive.checker.sizes.terms import ONE
from expressive.checker.sizes.wiring import Recurrence, recurrence
from expressive.search.closed_form import rewritten
from expressive.search.sizes.all_sizes import FamilyProof, Found, Part
from expressive.views.typeset import plain_formula as plain
from expressive.views.words import counted

_MOST_PARTS, _MOST_KINDS, _MOST_LEVELS = 2, 4, 4
_REGIONS = {
    "all": "all weights",
    "best": "the weights of the largest rank",
    "box": "a box of weights that one shallow channel matches (proofs/box.md)",
    "zero": "weights that are all 0",
}


@metered(Meter())
def proof_text(proof: FamilyProof, conclusion: bool = True) -> str:
    return "\n".join(_lines(proof, conclusion))


def _lines(proof: FamilyProof, conclusion: bool) -> Iterator[str]:
    growing = [part for part in proof.parts if part.sizes.period] or proof.parts
    for part in growing[:_MOST_PARTS]:
        yield f"Proof where {plain(part.sizes)}"
        yield from (f"  {line}" for line in _bounds(part, proof.claim.names))
        yield from (f"  {line}" for line in _facts(part) if conclusion or not part.bounds)
        yield from [f"  {_conclusion(part)}"] * conclusion
    if others := [part for part in proof.parts if not any(part is shown for shown in growing[:_MOST_PARTS])]:
        listed = "; ".join(plain(part.sizes).removesuffix(", for n >= 1") for part in others[:8])
        yield f"Likewise where {listed}{'; ...' * bool(others[8:])}."


def _bounds(part: Part, names: frozenset[str]) -> Iterator[str]:
    trees: dict[str, list[Found]] = {}
    for found in part.bounds:
        trees.setdefault(f"{found.bound.geometry} tree, rows {found.bound.rows}", []).append(found)
    for title, bounds in trees.items():
        changes = {key: bounds[0].evidence[key] for key in ("geometry", "rows")}
        sizes = part.sizes._replace(family=part.sizes.family.changed(changes))
        tree = recurrence(sizes)
        letters = _Letters()
        yield f"Recurrence of the {title}" + ", rooted between its halves" * tree.rerooted
        for stage, levels in (("start", tree.base), ("n to n + 1", tree.step), ("top", tree.top)):
            shown = [_level(level, letters) for level in levels[:_MOST_LEVELS]] + ["..."] * bool(
                levels[_MOST_LEVELS:]
            )
            yield from [f"  {stage:<12} {'; then '.join(shown)}"] * bool(levels)
        for found in bounds:
            yield from _induction(found, sizes, tree, names, letters)


class _Letters(dict[Hashable, str]):
    """A letter for each kind of node, in the order of first use."""

    def __missing__(self, kind: Hashable) -> str:
        if kind in (*PATCHES, ROOT):
            return str(kind)
        lap, place = divmod(len(self), len(ascii_uppercase))
        return self.setdefault(kind, ascii_uppercase[place] + "'" * lap)


def _level(level: Level, letters: _Letters) -> str:
    def children(counts: Mapping[Hashable, Any]) -> str:
        terms = ((count, letters[kind]) for kind, count in counts.items() if count.terms)
        return ", ".join(name if count == UNIT else f"{plain(count)} of {name}" for count, name in terms)

    kinds = list(level.kinds.items())
    shown = [f"{letters[kind]} pools ({children(counts)})" for kind, counts in kinds[:_MOST_KINDS]]
    return ", ".join(shown + ["..."] * bool(kinds[_MOST_KINDS:]))


def _induction(
    found: Found, sizes: Sizes, tree: Recurrence, names: frozenset[str], letters: _Letters
) -> Iterator[str]:
    bound, widths = found.evidence, Widths.of(sizes, names)
    verb = "costs" if bound["method"] == "cut" else "reaches"
    yield f"A {bound['method']} {verb} {plain(found.bound.value)}"
    if not tree.step:
        return
    rule, this = rule_of(bound, widths), closed_forms(bound, tree, widths, n)
    stages = {"closed form": this, "n = 1": run(rule, tree.base, {}), "induction": run(rule, tree.step, this)}
    for stage, values in stages.items():
        said = [f"{letters[kind]} {_value(values[kind])}" for kind in tree.kinds[:_MOST_KINDS]]
        said += ["..."] * bool(tree.kinds[_MOST_KINDS:])
        yield f"  {stage:<12} {'one more step: ' * (stage == 'induction')}{'; '.join(said)}"


def _value(value: Any) -> str:
    if isinstance(value, Costs):
        if value.row == value.column:
            return f"costs {plain(value.row)}"
        return f"costs {plain(value.row)} under rows and {plain(value.column)} under columns"
    side = {ROW: "rows", COLUMN: "columns"}.get(value.side, "both sides")
    said = [f"turns {plain(value.rank)}"] * (value.rank != ONE or not value.side)
    return " and ".join(said + [f"lifts {plain(least_term(value.lift))} from the {side}"] * bool(value.side))


def _facts(part: Part) -> Iterator[str]:
    known = part.known
    weighted = known.names & {"rank", "shallow_channels"}
    if known.facts or weighted:
        yield "Facts" + f", for {_REGIONS[known.region]}" * bool(weighted)
    pages: dict[str, list[str]] = {}
    for fact in known.facts:
        pages.setdefault(fact.proof, []).append(plain(rewritten(fact.formula)))
    yield from (f"  {'; '.join(dict.fromkeys(facts))}  (proofs/{page}.md)" for page, facts in pages.items())


def _conclusion(part: Part) -> str:
    sums = sum(isinstance(step, list) and isinstance(step[0], list) for step in part.steps)
    if not sums:
        return "The claim follows at once."
    cases = counted(sums, "case")
    return f"The claim follows: its negation leads to {cases}, each ended by a false sum of inequalities."
