"""A fact about all members of a family, and the names that facts are written in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ...rules.closed_form import Arithmetic
from ..family import NetworkFamily
from ..induction import TreeBound
from ..terms import ONE, Term, apply, minimum
from ..widths import WidthNames

RANK, SHALLOW = Term("rank"), Term("shallow_channels")
BEST, MINCUT, WALK_INDEX = Term("best_rank"), Term("mincut"), Term("walk_index")
PARAMETERS, DIMENSION = Term("parameters"), Term("dimension")
UNIVERSAL, EFFICIENCY = Term("universal"), Term("efficiency")

ROWS, COLUMNS = Term("I"), Term("J")  # The numbers of patches on the two sides.
SHORTER = minimum(ROWS, COLUMNS)
TWO_SIDES = (ROWS >= 1, COLUMNS >= 1)

TERMS: Arithmetic[Term] = Arithmetic(
    number=Term,
    minimum=minimum,
    power=lambda base, exponent: Term(base) ** exponent,
    binomial=partial(apply, "comb"),
    half=lambda even: even / 2,
)


def multisets(kinds: Term, size: Term) -> Term:
    """It is also the number of monomials of exactly this degree, in so many variables."""
    return kinds if size == ONE else TERMS.multisets(kinds, size)


@dataclass(frozen=True)
class CitedFact:
    """The `formula` is true in each member in which all that is `given` is true.

    `page` is the page of proofs/ that proves it, and `reason` is that proof in a sentence or two. If the fact
    rests on an induction, `bound` is what the induction gave.
    """

    formula: Term
    page: str
    reason: str
    given: tuple[Term, ...] = ()
    bound: TreeBound | None = None

    @property
    def whole(self) -> Term:
        """The formula together with its conditions."""
        if not self.given:
            return self.formula
        return self.formula.unless(*(apply("Not", condition) for condition in self.given))


class Subject(NamedTuple):
    """What a theorem is applied to: a family, the symbols of its widths, and what inductions gave."""

    family: NetworkFamily
    widths: WidthNames
    bounds: Sequence[TreeBound] = ()
