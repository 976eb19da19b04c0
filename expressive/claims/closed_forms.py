"""The best bounds on the rank of a family that the rules for all sizes give, written in N and L.

The rules split the sizes into progressions, such as the even and the odd N, and count the members of each
by n. Here their bounds are pruned, turned from n into N and L, and merged where one formula serves all.
Nothing here is trusted: the result is a claim, which is then proved like any other.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from expressive.checker.sizes.claim import FamilyClaim, parts_of
from expressive.checker.sizes.family import LayeredFamily, NetworkFamily
from expressive.checker.sizes.induction import TreeBound
from expressive.checker.sizes.inequalities import prove
from expressive.checker.sizes.knowledge import BEST, Knowledge
from expressive.checker.sizes.layered import layered_facts
from expressive.checker.sizes.members import Members, n
from expressive.checker.sizes.polynomials import UNIT, Polynomial, alone, normal
from expressive.checker.sizes.terms import ONE, L, M, N, Term, apply, minimum
from expressive.checker.sizes.theorems import has_gates
from expressive.checker.sizes.widths import WidthNames
from expressive.search.closed_form import rewritten
from expressive.search.sizes.all_sizes import FAILURES, bounds_of, progressions
from expressive.search.sizes.steps import StepSearch

_PATCHES_FOR_EVERY_THEOREM = 4  # From here on, every theorem about rnn, attention and gnn applies.

# The rules look for the bounds that a claim may need. This one needs all those of the best rank.
_ANY_CLAIM = FamilyClaim(BEST >= 0, "all", None)


class Piece(NamedTuple):
    """The bounds where `condition` holds, or everywhere."""

    lower: Term
    upper: Term
    condition: Term | None = None

    def map(self, function: Callable[[Term], Term]) -> "Piece":
        return Piece(function(self.lower), function(self.upper), self.condition)

    def as_claim(self) -> Term:
        bounds = apply("And", self.lower <= BEST, self.upper >= BEST)
        return bounds.unless(apply("Not", self.condition)) if self.condition else bounds


class ClosedForms(NamedTuple):
    """The pieces, the claim that they make, and a size of the growing key from which it is sure to hold."""

    pieces: list[Piece]
    claim: Term
    sure_from: int


def closed_forms(family: NetworkFamily) -> ClosedForms:
    return _of_layered(family) if isinstance(family, LayeredFamily) else _of_trees(family)


def _of_layered(family: LayeredFamily) -> ClosedForms:
    """The theorems about rnn, attention and gnn are already in N and L."""
    if family.grows:
        sizes = Members(family, start=max(family.first, _PATCHES_FOR_EVERY_THEOREM), period=2)
    else:
        sizes = Members(family)
    names = WidthNames.of(family, ()).meanings
    if family.depth:
        names["L"] = Term(family.depth)
    if not family.grows:
        names["N"] = sizes.patches
    facts = [fact.formula.substitute(names) for fact in layered_facts(BEST, sizes)]
    lower = _extreme("max", _right_sides(facts, "GtE") or [Term(0)])
    upper = minimum(*(_right_sides(facts, "LtE") or [M**N]))
    claim = apply("And", BEST <= M**N, *facts)
    return ClosedForms([Piece(lower, upper)], claim, _PATCHES_FOR_EVERY_THEOREM if family.grows else 1)


def _of_trees(family: NetworkFamily) -> ClosedForms:
    for start, period in progressions(_ANY_CLAIM, family):
        # The parts are some small members, and then one progression for each remainder.
        parts = parts_of(_ANY_CLAIM, family, start, period)[-period:]
        bounds = [[found.bound for found in bounds_of(_ANY_CLAIM, part)] for part in parts]
        # A closed form may set in only after the first few members. If some remainder lacks it, start later.
        has_lower_bound = [any(bound.method != "cut" for bound in of_part) for of_part in bounds]
        if all(has_lower_bound) or not any(has_lower_bound):
            break
    pieces = _merged(parts, list(map(_best_bounds, parts, bounds)))
    return ClosedForms(pieces, apply("And", *(piece.as_claim() for piece in pieces)), start + period)


def _right_sides(facts: list[Term], sign: str) -> list[Term]:
    return [fact.arguments[1] for fact in facts if fact.head == sign]


def _extreme(function: str, terms: list[Term]) -> Term:
    return apply(function, *terms) if len(terms) > 1 else terms[0]


def _best_bounds(sizes: Members[NetworkFamily], bounds: list[TreeBound]) -> Piece:
    """The best bounds in one progression, in n, without those that others make redundant."""
    known = Knowledge(sizes, _ANY_CLAIM.names, "all", bounds)
    facts = [fact.formula for fact in known.facts]

    def follows(goal: Term) -> bool:
        try:
            prove(goal, known.ranges, StepSearch())
        except FAILURES:
            return False
        return True

    def best(function: str, at_least_as_good: str, terms: list[Term]) -> Term:
        kept = list(dict.fromkeys(rewritten(term.substitute(known.widths.meanings)) for term in terms))
        for term in kept[::-1]:
            others = [other for other in kept if other != term]
            if others and follows(apply(at_least_as_good, apply(function, *others), term)):
                kept = others
        return _extreme(function, kept)

    evident = ONE if has_gates(sizes.family) else Term(0)
    lower = best("max", "GtE", [*_right_sides(facts, "GtE"), evident])
    upper = best("min", "LtE", _right_sides(facts, "LtE"))
    return Piece(lower, lower if follows(upper <= lower) else upper)


def _merged(parts: list[Members[NetworkFamily]], pieces: list[Piece]) -> list[Piece]:
    """One piece if some rounding of the size serves all remainders, and otherwise one for each."""
    first = parts[0]
    size = L if first.family.grows == "layers" else N
    for equal_to_size, rounded in _roundings(first, size):
        guess = pieces[0].map(partial(_from_n, sizes=first, size=equal_to_size))
        guess = guess.map(partial(Term.substitute, values={"rounded": rounded}))
        if all(guess.map(partial(_to_n, sizes=part)) == piece for part, piece in zip(parts, pieces)):
            return [guess]
    separate = []
    for part, piece in zip(parts, pieces):
        has_this_remainder = apply("Mod", size, part.period).equals(part.start % part.period)
        separate.append(
            piece.map(partial(_from_n, sizes=part, size=size))._replace(condition=has_this_remainder)
        )
    return separate


def _roundings(sizes: Members[NetworkFamily], size: Term) -> Iterator[tuple[Term, Term]]:
    """Terms that equal the size in this progression, each with the meaning of its name `rounded`.

    For odd N, one is 2*rounded + 1, where `rounded` is floor(N/2).
    """
    yield size, size
    for step in range(2, sizes.period + 1):
        if sizes.period % step == 0:
            for shift in range(step):
                rest = sizes.start - (sizes.start + shift) // step * step
                yield Term("rounded") * step + rest, apply("floor", (size + shift) / step)


def _from_n(term: Term, sizes: Members[NetworkFamily], size: Term) -> Term:
    """A term in n, written in N and in `size`, which stands for the number of layers or of patches."""
    meanings = _meanings_of_monomials(sizes)

    def rewrite(part: Term) -> Term:
        total = normal(Term(0))
        for monomial, coefficient in normal(part).terms:
            total += normal(meanings[alone(monomial)]).scaled(coefficient)
        return normal(total.term.substitute({"size": size})).term

    return rewritten(term, rewrite)


def _meanings_of_monomials(sizes: Members[NetworkFamily]) -> dict[Polynomial, Term]:
    """Each monomial in n that a bound may have, in the names `size` and N."""
    meanings = {UNIT: ONE}
    if sizes.period:
        meanings[normal(n)] = (Term("size") - sizes.start) / sizes.period
    if sizes.family.grows == "layers":
        # A side of the input has N**(1/axes) = window**(start + period*n) patches.
        window, axes = Term(sizes.family.window), sizes.family.axes
        for power in range(1, axes + 1):
            in_patches = N ** (Term(power) / axes) / window ** (power * sizes.start)
            meanings[normal(window ** (n * (power * sizes.period)))] = in_patches
    return meanings


def _to_n(term: Term, sizes: Members[NetworkFamily]) -> Term:
    return rewritten(term, lambda part: normal(part.substitute({"N": sizes.patches, "L": sizes.size})).term)
