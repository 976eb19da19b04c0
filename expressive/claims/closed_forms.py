"""The best bounds on the rank of a family that the rules for all sizes give, written in N and L.

The rules split the sizes into progressions, such as the even and the odd N, and count the members of each
by n. Here their bounds are pruned, turned from n into N and L, and merged where one formula serves all.
Nothing here is trusted: the result is a claim, which is then proved like any other.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from expressive.checker.sizes.claim import FamilyClaim, parts_of
from expressive.checker.sizes.family import LayeredFamily, NetworkFamily
from expressive.checker.sizes.induction import TreeBound
from expressive.checker.sizes.knowledge import Knowledge
from expressive.checker.sizes.members import Members, n
from expressive.checker.sizes.polynomials import UNIT, Polynomial, alone, normal
from expressive.checker.sizes.terms import ONE, L, N, Term, apply
from expressive.checker.sizes.theorems.fact import BEST, COLUMNS, ROWS, SHORTER
from expressive.search.closed_form import rewritten
from expressive.search.sizes.all_sizes import bounds_of, progressions
from expressive.search.sizes.deductions import follows, seems_to_follow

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
        bounds = apply("And", BEST >= self.lower, BEST <= self.upper)
        return bounds.unless(apply("Not", self.condition)) if self.condition else bounds


class ClosedForms(NamedTuple):
    """The pieces, the claim that they make, and a size of the growing key from which it is sure to hold."""

    pieces: list[Piece]
    claim: Term
    sure_from: int


def closed_forms(family: NetworkFamily) -> ClosedForms:
    return _of_layered(family) if isinstance(family, LayeredFamily) else _of_trees(family)


def _of_layered(family: LayeredFamily) -> ClosedForms:
    """The theorems about rnn, attention and gnn need no induction, so their bounds stay in N and L."""
    if not family.grows:
        piece = _best_bounds(Members(family), [])
        return ClosedForms([piece], piece.as_claim(), 1)
    sizes = Members(family, start=max(family.first, _PATCHES_FOR_EVERY_THEOREM) - 1, period=1)
    rows = sizes.row_patches.substitute({"n": N - sizes.start})
    halves = {"left-right": (N // 2, apply("ceil", N / 2)), "even-odd": (apply("ceil", N / 2), N // 2)}
    row_patches, column_patches = halves.get(str(family.rows), (rows, N - rows))
    spelled = {ROWS: row_patches, COLUMNS: column_patches, N: N}
    if family.rows in halves:
        spelled |= {SHORTER: N // 2, apply("max", ROWS, COLUMNS): apply("ceil", N / 2)}
    piece = _best_bounds(sizes, [], spelled)
    return ClosedForms([piece], piece.as_claim(), _PATCHES_FOR_EVERY_THEOREM)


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


def _extreme(function: str, terms: list[Term]) -> Term:
    return apply(function, *terms) if len(terms) > 1 else terms[0]


def _best_bounds(
    sizes: Members[NetworkFamily], bounds: list[TreeBound], spelled: Mapping[Term, Term] | None = None
) -> Piece:
    """The best bounds in these members, without those that others make redundant.

    They are written in the symbols of the proof, but for the parts that are `spelled` otherwise.
    """
    known = Knowledge(sizes, _ANY_CLAIM.names, "all", bounds)
    # A closed form can hold a quantity only if that is a number.
    quantities = {str(each.name) for each in known.named if known.meaning(each.name).names}
    about_sizes = [fact.whole for fact in known.facts.values() if fact.whole.names.isdisjoint(quantities)]
    assumptions = [*known.ranges, *map(known.meaning, about_sizes)]

    @cache
    def holds(formula: Term) -> bool:
        return follows(known.meaning(formula), assumptions)

    def written(term: Term) -> Term:
        if spelled and term in spelled:
            return spelled[term]
        if term.arguments:
            return Term(term.head, tuple(map(written, term.arguments)))
        return known.meaning(term)

    def best(function: str, sign: str) -> Term:
        kept = [
            fact.formula.arguments[1]
            for fact in known.facts.values()
            if fact.formula.head == sign and fact.formula.arguments[0] == BEST
            if fact.formula.arguments[1].names.isdisjoint(quantities) and all(map(holds, fact.given))
        ]
        for term in sorted(kept, key=lambda term: -len(str(rewritten(written(term))))):
            others = [other for other in kept if other != term]
            # To drop a bound needs no proof, so it is enough that no sample needs it.
            if others and seems_to_follow(
                known.meaning(apply(sign, _extreme(function, others), term)), assumptions
            ):
                kept = others
        return _extreme(function, kept or [Term(0)])

    lower, upper = best("max", "GtE"), best("min", "LtE")
    return Piece(lower, lower if holds(upper <= lower) else upper).map(lambda term: rewritten(written(term)))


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
            total += normal(meanings.get(alone(monomial), alone(monomial).term)).scaled(coefficient)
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
    meanings = {"N": sizes.patches} | ({"L": sizes.size} if sizes.family.grows == "layers" else {})
    return rewritten(term, lambda part: normal(part.substitute(meanings)).term)
