"""A proof for all sizes as text: the recurrence, its closed forms, the induction, and the conclusion."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from string import ascii_uppercase

from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.bounds import COLUMN, ROW, Costs, Route, least_term
from expressive.checker.sizes.family import TreeFamily
from expressive.checker.sizes.induction import AnyInduction
from expressive.checker.sizes.inequalities import MonomialPair
from expressive.checker.sizes.knowledge import DEPEND_ON_WEIGHTS
from expressive.checker.sizes.members import Members, n
from expressive.checker.sizes.polynomials import UNIT, Polynomial
from expressive.checker.sizes.recurrence import ROOT, Level, recurrence
from expressive.checker.sizes.terms import ONE
from expressive.checker.sizes.widths import WidthNames
from expressive.search.closed_form import rewritten
from expressive.search.sizes.all_sizes import FamilyProof, FoundBound, ProvedPart
from expressive.views.typeset import plain_formula as plain
from expressive.views.words import counted

_MOST_PROVED_PARTS = 2
_MOST_NAMED_PARTS = 8
_MOST_KINDS = 4
_MOST_LEVELS = 4
_REGIONS = {
    "all": "all weights",
    "best": "the weights of the largest rank",
    "box": "a box of weights that one shallow channel matches (proofs/box.md)",
    "zero": "weights that are all 0",
}


class _Letters(dict[Hashable, str]):
    """A letter for each kind of node, in the order of first use. After Z comes A'."""

    def __missing__(self, kind: Hashable) -> str:
        if kind in ("row", "column", ROOT):
            return str(kind)
        primes, place = divmod(len(self), len(ascii_uppercase))
        return self.setdefault(kind, ascii_uppercase[place] + "'" * primes)


@metered(Meter())
def proof_text(proof: FamilyProof, conclusion: bool = True) -> str:
    """The first parts of the proof in full, and the sizes of the others. Parts that grow come first."""
    growing = [part for part in proof.parts if part.members.period]
    shown = (growing or proof.parts)[:_MOST_PROVED_PARTS]
    lines = []
    for part in shown:
        lines.append(f"Proof where {plain(part.members)}")
        lines += [f"  {line}" for line in _part(part, conclusion)]
    others = [part for part in proof.parts if not any(part is each for each in shown)]
    if others:
        sizes = [plain(part.members).removesuffix(", for n >= 1") for part in others[:_MOST_NAMED_PARTS]]
        lines.append(f"Likewise where {_first_of(len(others), sizes, '; ')}.")
    return "\n".join(lines)


def _first_of(total: int, texts: Iterable[str], separator: str) -> str:
    """The texts of the first of so many items, and dots if there are more."""
    shown = list(texts)
    if len(shown) < total:
        shown.append("...")
    return separator.join(shown)


def _part(part: ProvedPart, conclusion: bool) -> Iterator[str]:
    trees: dict[str, list[FoundBound]] = {}
    for found in part.bounds:
        rows = list(found.bound.rows) if isinstance(found.bound.rows, tuple) else found.bound.rows
        trees.setdefault(f"{found.bound.geometry} tree, rows {rows}", []).append(found)
    for title, bounds in trees.items():
        yield from _tree(title, bounds, part)
    if conclusion or not part.bounds:
        yield from _facts(part)
    if conclusion:
        yield _conclusion(part)


def _tree(title: str, bounds: list[FoundBound], part: ProvedPart) -> Iterator[str]:
    """The recurrence of one tree with one partition, and the bounds that it gives."""
    trees = bounds[0].evidence.trees(part.members)
    tree, letters = recurrence(trees), _Letters()
    rooted = ", rooted between its halves" if tree.rerooted else ""
    yield f"Recurrence of the {title}{rooted}"
    for stage, levels in (("start", tree.base), ("n to n + 1", tree.step), ("top", tree.top)):
        if levels:
            shown = (_level(level, letters) for level in levels[:_MOST_LEVELS])
            yield f"  {stage:<12} {_first_of(len(levels), shown, '; then ')}"
    for found in bounds:
        verb = "costs" if found.bound.method == "cut" else "reaches"
        yield f"A {found.bound.method} {verb} {plain(found.bound.value)}"
        if tree.step:
            yield from _induction(found.evidence, trees, part.known.widths, letters)


def _level(level: Level, letters: _Letters) -> str:
    def children(counts: Mapping[Hashable, Polynomial]) -> str:
        present = [(count, letters[kind]) for kind, count in counts.items() if count.terms]
        return ", ".join(name if count == UNIT else f"{plain(count)} of {name}" for count, name in present)

    first_kinds = list(level.kinds.items())[:_MOST_KINDS]
    shown = (f"{letters[kind]} pools ({children(counts)})" for kind, counts in first_kinds)
    return _first_of(len(level.kinds), shown, ", ")


def _induction(
    induction: AnyInduction, trees: Members[TreeFamily], widths: WidthNames, letters: _Letters
) -> Iterator[str]:
    tree = recurrence(trees)

    def said(values: Mapping[Hashable, Costs | Route]) -> str:
        shown = (f"{letters[kind]} {_value(values[kind])}" for kind in tree.kinds[:_MOST_KINDS])
        return _first_of(len(tree.kinds), shown, "; ")

    found = induction.values(trees, widths)
    yield f"  closed form  {said(induction.claimed(tree, widths, n))}"
    yield f"  n = 1        {said(found.at_one)}"
    yield f"  induction    one more step: {said(found.after_a_step)}"


def _value(value: Costs | Route) -> str:
    if isinstance(value, Costs):
        if value.row == value.column:
            return f"costs {plain(value.row)}"
        return f"costs {plain(value.row)} under rows and {plain(value.column)} under columns"
    turns = f"turns {plain(value.rank)}"
    if not value.side:
        return turns
    side = {ROW: "rows", COLUMN: "columns"}.get(value.side, "both sides")
    lifts = f"lifts {plain(least_term(value.lift))} from the {side}"
    return lifts if value.rank == ONE else f"{turns} and {lifts}"


def _facts(part: ProvedPart) -> Iterator[str]:
    known = part.known
    if known.names & DEPEND_ON_WEIGHTS:
        yield f"Facts, for {_REGIONS[known.region]}"
    elif known.facts:
        yield "Facts"
    pages: dict[str, list[str]] = {}
    for fact in (fact for goal in part.goals for fact in goal.facts):
        pages.setdefault(fact.page, []).append(plain(rewritten(fact.whole)))
    for page, facts in pages.items():
        yield f"  {'; '.join(dict.fromkeys(facts))}  (proofs/{page}.md)"


def _conclusion(part: ProvedPart) -> str:
    sums = sum(
        step is not None and not isinstance(step, MonomialPair) for goal in part.goals for step in goal.steps
    )
    if not sums:
        return "The claim follows at once."
    cases = counted(sums, "case")
    return f"The claim follows: its negation leads to {cases}, each ended by a false sum of inequalities."
