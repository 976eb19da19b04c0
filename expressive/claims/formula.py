"""What is the rank, with the sizes as symbols?

The closed forms of the recurrence are written in N and L, and the result is proved as any claim is.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from expressive.analysis.all_sizes import all_sizes_proof
from expressive.analysis.result import Result
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import Proof
from expressive.checker.sizes.claim import Claim, parts_of
from expressive.checker.sizes.facts import BEST, Bound, Knowledge, gates
from expressive.checker.sizes.family import Family, Sizes, n
from expressive.checker.sizes.induction import Widths
from expressive.checker.sizes.inequalities import prove
from expressive.checker.sizes.polynomials import UNIT, alone, normal
from expressive.checker.sizes.stacks import L, Stack, stack_facts
from expressive.checker.sizes.terms import ONE, M, N, Term, apply, minimum
from expressive.claims.judge import checked
from expressive.claims.open_ranges import Ray, read_open_cases
from expressive.claims.truth import evaluate
from expressive.errors import ExpressiveError
from expressive.inputs.keys import normalize_keys
from expressive.inputs.values import keyword, listed
from expressive.search.closed_form import rewritten, to_latex, to_sympy
from expressive.search.sizes.all_sizes import FAILURES, FamilyProof, bounds_of, progressions, prove_family
from expressive.search.sizes.steps import Search

_LONG = 4  # Patches. From here on, every theorem about stacks applies.
_ANY_BOUNDS = Claim(BEST >= 0, "all", None)


class Piece(NamedTuple):
    """The bounds where `condition` holds, or everywhere."""

    lower: Term
    upper: Term
    condition: Term | None = None

    def map(self, function: Callable[[Term], Term]) -> "Piece":
        return Piece(function(self.lower), function(self.upper), self.condition)


@dataclass(frozen=True)
class RankFormula(Result):
    """`lower <= rank <= upper` at all sizes that meet the `conditions`, for the weights that `of` names.

    All three are SymPy's, and `latex` has them as LaTeX. `family` has the keys and their ranges.
    """

    family: dict[str, str]
    of: str
    lower: Any
    upper: Any
    exact: bool
    conditions: list[Any]
    latex: str
    pieces: tuple[Piece, ...] = field(repr=False)
    hypotheses: tuple[Term, ...] = field(repr=False)
    proved: FamilyProof = field(repr=False, compare=False)

    def proof(self) -> Proof:
        return all_sizes_proof([self.proved])


def rank_formula(keys: Mapping[str, Any], rows: Any) -> RankFormula:
    """Sizes that the keys leave out are symbols. Without `channels`, all layers have one width r."""
    given = normalize_keys(keys)
    cases = read_open_cases(_symbolic_sizes(given) | given, rows, 1)
    # An open number of layers is tried at several values, and the first stands for all.
    rays = (
        cases.rays[:1] if cases.rays[0].cut_short and "|" not in str([rows, *given.values()]) else cases.rays
    )
    if rays[1:] or keyword(rows) == "all":
        raise ExpressiveError(
            "a formula is about one architecture and one partition. Give each key one value."
        )
    try:
        return _formula(cases.rays[0], cases.ranges, "channels" not in given)
    except FAILURES as fault:
        raise ExpressiveError(
            f"no formula is known for this network: {fault}. `rank` takes it at given sizes."
        ) from None


def _symbolic_sizes(given: Mapping[str, Any]) -> dict[str, str]:
    """An open range for each size that does not follow from the given keys."""
    kind, geometry, window = (keyword(given.get(key)) for key in ("kind", "geometry", "window"))
    sizes = {"templates": "1..", "channels": f"{given.get('heads', 1)}.."}
    if kind not in ("", "conv"):
        sizes |= {"patches": "1.."} if kind != "gnn" else {}
        return sizes | ({} if (listed(given.get("channels")) or [])[1:] else {"layers": "1.."})
    if "patches" in given or ("layers" in given and window != "global"):
        return sizes
    return sizes | {"patches" if geometry == "recurrent" or window == "global" else "layers": "1.."}


@metered(Meter())
def _formula(ray: Ray, ranges: dict[str, str], one_width: bool) -> RankFormula:
    family = ray.family(one_width)
    pieces, claim, settled = _of_stack(family) if isinstance(family, Stack) else _of_trees(family)
    # The bounds were found for large members. They hold from the first size on at which they are proved.
    for first in range(family.first, max(family.first, settled) + 1):
        proved = prove_family(Claim(claim, "all", None), replace(family, first=first))
        if not isinstance(proved, str):
            break
    if isinstance(proved, str):
        raise ExpressiveError(f"no formula is known for this network where {proved}.")
    fault = checked(all_sizes_proof([proved]))
    assert fault is None, fault
    numbers = _numbers(family)
    shown = tuple(piece.map(partial(_with_numbers, numbers=numbers)) for piece in pieces)
    hypotheses = tuple(_hypotheses(proved.family, numbers))
    lower, upper = (_piecewise([(each[side], each.condition) for each in shown]) for side in (0, 1))
    conditions, exact = list(map(to_sympy, hypotheses)), all(each.lower == each.upper for each in shown)
    of = "almost-all" if family.sample.is_polynomial else "best"
    latex = _latex(lower, None if exact else upper, conditions)
    return RankFormula(ranges, of, lower, upper, exact, conditions, latex, shown, hypotheses, proved)


def _of_trees(family: Family) -> tuple[list[Piece], Term, int]:
    """The pieces, the claim that they make, and a size from which it is sure to hold."""
    for start, period in progressions(_ANY_BOUNDS, family):
        parts = parts_of(_ANY_BOUNDS, family, start, period)[-period:]
        bounds = [[each.bound for each in bounds_of(_ANY_BOUNDS, part)] for part in parts]
        # A closed form may set in only after the first few members.
        if len({any(bound.method != "cut" for bound in each) for each in bounds}) == 1:
            break
    pieces = _merged(parts, list(map(_bracket, parts, bounds)))
    claims = [apply("And", each.lower <= BEST, each.upper >= BEST) for each in pieces]
    claims = [
        c.unless(apply("Not", each.condition)) if each.condition else c for c, each in zip(claims, pieces)
    ]
    return pieces, apply("And", *claims), start + period


def _of_stack(family: Family) -> tuple[list[Piece], Term, int]:
    """The same, from theorems that are already in N and L."""
    sizes = Sizes(family, max(family.first, _LONG), 2) if family.grows else Sizes(family)
    names = Widths.of(sizes, frozenset()).definitions | ({"L": Term(family.depth)} if family.depth else {})
    names |= {} if family.grows else {"N": sizes.patches}
    facts = [fact.formula.substitute(names) for fact in stack_facts(BEST, sizes)]
    lowers, uppers = ([fact.arguments[1] for fact in facts if fact.head == sign] for sign in ("GtE", "LtE"))
    uppers = uppers or [M**N]
    lower = apply("max", *lowers) if lowers[1:] else [*lowers, Term(0)][0]
    return [Piece(lower, minimum(*uppers))], apply("And", BEST <= M**N, *facts), _LONG if family.grows else 1


def _bracket(sizes: Sizes, bounds: list[Bound]) -> Piece:
    """The best of the bounds, in n, without those that others make redundant."""
    known = Knowledge(sizes, _ANY_BOUNDS.names, "all", bounds)

    def follows(goal: Term) -> bool:
        with suppress(*FAILURES):
            prove(goal, known.ranges, Search())
            return True
        return False

    def best(sign: str, function: str, trivial: list[Term]) -> Term:
        found = [fact.formula.arguments[1] for fact in known.facts if fact.formula.head == sign] + trivial
        kept = list(dict.fromkeys(rewritten(term.substitute(known.widths.definitions)) for term in found))
        for term in reversed(kept.copy()):
            others = [other for other in kept if other != term]
            if others and follows(apply(sign, apply(function, *others), term)):
                kept = others
        return apply(function, *kept) if kept[1:] else kept[0]

    lower, upper = best("GtE", "max", [ONE if gates(sizes.family) else Term(0)]), best("LtE", "min", [])
    return Piece(lower, lower if follows(upper <= lower) else upper)


def _in_sizes(term: Term, sizes: Sizes, size: Term) -> Term:
    """A term in n, written in N and in `size`, which is the number of layers or of patches."""
    meanings = {UNIT: ONE}
    if sizes.period:
        meanings[normal(n)] = (Term("size") - sizes.start) / sizes.period
    if sizes.family.grows == "layers":
        window, axes = Term(sizes.family.key("window")), sizes.family.axes
        for power in range(1, axes + 1):
            share = N ** (Term(power) / axes) / window ** (power * sizes.start)
            meanings[normal(window ** (n * (power * sizes.period)))] = share

    def rewrite(part: Term) -> Term:
        total = normal(Term(0))
        for monomial, coefficient in normal(part).terms:
            total += normal(meanings[alone(monomial)]).scaled(coefficient)
        return normal(total.term.substitute({"size": size})).term

    return rewritten(term, rewrite)


def _merged(parts: list[Sizes], brackets: list[Piece]) -> list[Piece]:
    """One piece if some rounding of the size serves all remainders, and otherwise one for each."""
    first, size = parts[0], L if parts[0].family.grows == "layers" else N
    for rounded, meaning in _roundings(first, size):
        guess = brackets[0].map(partial(_in_sizes, sizes=first, size=rounded))
        guess = guess.map(partial(Term.substitute, values={"rounded": meaning}))
        if all(guess.map(partial(_at, sizes=part)) == own for part, own in zip(parts, brackets)):
            return [guess]
    remainder = apply("Mod", size, first.period)
    return [
        own.map(partial(_in_sizes, sizes=part, size=size))._replace(
            condition=remainder.equals(part.start % part.period)
        )
        for part, own in zip(parts, brackets)
    ]


def _roundings(sizes: Sizes, size: Term) -> Iterator[tuple[Term, Term]]:
    """Terms that equal the size in these members, each with the meaning of its name `rounded`."""
    yield size, size
    for step in (step for step in range(2, sizes.period + 1) if sizes.period % step == 0):
        for shift in range(step):
            rest = sizes.start - (sizes.start + shift) // step * step
            yield Term("rounded") * step + rest, apply("floor", (size + shift) / step)


def _at(term: Term, sizes: Sizes) -> Term:
    return rewritten(term, lambda part: normal(part.substitute({"N": sizes.patches, "L": sizes.size})).term)


def _numbers(family: Family) -> dict[str, Term]:
    """The sizes that were given as numbers."""
    widths = family.channels
    spans = {"M": family.templates} | (
        {f"r{i}": span for i, span in enumerate(widths)} if widths[1:] else {"r": widths[0]}
    )
    return {name: Term(span.least) for name, span in spans.items() if span.least == span.most}


def _with_numbers(term: Term, numbers: Mapping[str, Term]) -> Term:
    """Of the numbers in a minimum only the least is kept."""
    if not term.arguments:
        return term.substitute(numbers)
    arguments = [_with_numbers(argument, numbers) for argument in term.arguments]
    if term.head == "min" and (constants := [each for each in arguments if not each.names]):
        least = min(constants, key=lambda each: evaluate(each, {}).low)
        return minimum(*(each for each in arguments if each.names), least)
    return Term(term.head, tuple(arguments))


def _hypotheses(family: Family, numbers: Mapping[str, Term]) -> Iterator[Term]:
    """That M and the widths are at least 1 goes without saying."""
    if family.grows == "layers":
        yield from (N.equals(Term(family.key("window") ** family.axes) ** L), family.first <= L)
    else:
        yield family.first <= N if family.grows else N.equals(family.sample.size)
    yield from family.layers.holds(L) if family.layers and not family.depth else ()
    widths = [Term(f"r{layer}") for layer in range(len(family.channels))]
    named = widths if widths[1:] else [Term("r")] if family.one_width else [Term("rmin"), Term("rmax")]
    for name, span in [(Term("M"), family.templates), *zip(named, family.channels * 2)]:
        yield from (each for each in span.holds(name) if name.head not in numbers and each != (name >= 1))


def _piecewise(pieces: list[tuple[Any, Term | None]]) -> Any:
    import sympy

    return sympy.Piecewise(*((to_sympy(term), to_sympy(where) if where else True) for term, where in pieces))


def _latex(lower: Any, upper: Any, conditions: list[Any]) -> str:
    rank = r"\operatorname{rank}"
    bracket = (
        f"{rank} = {to_latex(lower)}"
        if upper is None
        else rf"{to_latex(lower)} \le {rank} \le {to_latex(upper)}"
    )
    return bracket + r" \qquad \text{for } " + r",\ ".join(map(to_latex, conditions))
