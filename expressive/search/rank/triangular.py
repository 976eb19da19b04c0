"""Weights under which some units compare a row number with a column number. See proofs/triangular.md.

The weights are polynomials in a number B, and work once B is large. The searches are in `comparing`.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from expressive.checker.exact import Number, simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Sparse, Weights
from expressive.numerics.sampling import fill_weights
from expressive.search.legacy import LegacyEvidence

LARGE_BASE = 2**16  # Far above every ratio of coefficients in the weights that the searches write.


class Term(NamedTuple):
    """Adds `coefficient * B**power` to one weight of a slot's `matrix`, or of all its matrices."""

    matrix: int | None
    out: int
    column: int
    coefficient: Number
    power: int


class Side(NamedTuple):
    """Patches that vary together, through the settings of the alphabet with this number."""

    patches: tuple[int, ...]
    alphabet: int


# For each setting but the background: the places among the patches that change, each with its template.
Alphabet = tuple[tuple[tuple[int, int], ...], ...]


@dataclass(frozen=True)
class Triangular(LegacyEvidence):
    """The terms of each slot's `weights`, and the inputs: a `background`, on which `digits` vary.

    A digit has a side in the rows and one in the columns, whose settings correspond.
    """

    rule = "triangular"
    rows: Rows
    weights: tuple[tuple[Term, ...], ...]
    background: tuple[int, ...]
    alphabets: tuple[Alphabet, ...]
    digits: tuple[tuple[Side, Side], ...]


class Plan(NamedTuple):
    """What a search expects of its weights. Unless it is `certain`, the checker must run them first.

    `base` is a value of B that is large enough.
    """

    rank: int
    reason: str
    write: Callable[[], Triangular]
    base: int = LARGE_BASE
    certain: bool = False


class Draft:
    """Evidence while it is being written."""

    def __init__(self, graph: Graph, rows: Rows) -> None:
        self.rows, self.background = rows, [0] * graph.size
        self.terms: list[list[Term]] = [[] for _ in graph.slots]
        self._alphabets: dict[Alphabet, int] = {}
        self._digits: list[tuple[Side, Side]] = []

    def side(self, patches: Sequence[int], settings: Sequence[Sequence[int]]) -> Side:
        """Each setting has a template for each patch, and the first becomes the background."""
        usual, *others = settings
        for patch, template in zip(patches, usual):
            self.background[patch] = template
        return self.changing(
            patches, tuple(tuple((k, t) for k, t in enumerate(other) if t != usual[k]) for other in others)
        )

    def changing(self, patches: Sequence[int], alphabet: Alphabet) -> Side:
        return Side(tuple(patches), self._alphabets.setdefault(alphabet, len(self._alphabets)))

    def digit(self, row: Side, column: Side) -> None:
        self._digits.append((row, column))

    def pair(self, row: int, column: int, values: int, opposed: bool = False) -> None:
        """A digit of one patch a side, on the first templates. If `opposed`, the column's count down."""
        up = [[template] for template in range(values)]
        self.digit(self.side([row], up), self.side([column], up[::-1] if opposed else up))

    def finished(self) -> Triangular:
        weights, background = tuple(map(tuple, self.terms)), tuple(self.background)
        return Triangular(self.rows, weights, background, tuple(self._alphabets), tuple(self._digits))


def weights_at(graph: Graph, evidence: Triangular, base: int) -> Weights:
    """The weights for one value of B."""
    terms: dict[tuple[int, int | None], list[Term]] = defaultdict(list)
    for slot, listed in enumerate(evidence.weights):
        for term in listed:
            terms[slot, term.matrix].append(term)
    power, sparse = cache(lambda exponent: simplest(Fraction(base) ** exponent)), cache(Sparse)

    def matrix(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
        cells: dict[tuple[int, int], Number] = defaultdict(int)
        for term in (*terms.get((slot, None), ()), *terms.get((slot, index), ())):
            cells[term.out, term.column] += term.coefficient * power(term.power)
        return sparse(shape, 0, tuple((*cell, simplest(value)) for cell, value in cells.items()))

    return fill_weights(graph, matrix)
