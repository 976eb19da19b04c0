"""Weights under which some units compare a row number with a column number. See proofs/triangular.md.

The evidence gives the weights, as polynomials in a large number B, and the inputs that vary. The rule runs
the network exactly on all those inputs at once, and reads the rank off the score. From the bottom up:

    polynomials   numbers that depend on B
    forms         functions of the input, and which of them are comparisons
    values        the same, but written out only where a sign is in doubt
    run           the forward pass
"""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from ...errors import require
from ...exact import Number
from ...facts import Fact, RankAtLeast
from ...graph.graph import Graph
from ...graph.partition import Rows, require_below, row_mask
from ...meter import spend
from ...proof import Evidence
from ...wiring.nodes import Slot
from .forms import Bend, DigitComparison, Form, Kink, Kinks, Table, height, kinks_of
from .polynomials import MINUS_ONE, ONE, ZERO, Polynomial, degree, monomial, sum_of_products
from .run import Cell, Channels, Matrices, score
from .values import UNIT, Value


class WeightTerm(NamedTuple):
    """Adds `coefficient * B**power` to one weight of a slot's `matrix` or, if that is None, of them all."""

    matrix: int | None
    out: int
    column: int
    coefficient: Number
    power: int


class DigitSide(NamedTuple):
    """Patches that vary together, through the settings of the alphabet with this number."""

    patches: tuple[int, ...]
    alphabet: int


class Digit(NamedTuple):
    """Row patches and column patches that have equally many settings."""

    row: DigitSide
    column: DigitSide


# Setting 0 is the background. Each other one lists its changes: a place among the patches, and a template.
Alphabet = tuple[tuple[tuple[int, int], ...], ...]


@dataclass(frozen=True)
class Triangular(Evidence):
    """The terms of each slot's `weights`, and the inputs: a `background`, on which the `digits` vary."""

    rule = "triangular"
    rows: Rows
    weights: tuple[tuple[WeightTerm, ...], ...]
    background: tuple[int, ...]
    alphabets: tuple[Alphabet, ...]
    digits: tuple[Digit, ...]

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(len(self.weights) == len(graph.slots), "the weights are not those of this network's slots")
        with collector_paused():
            rank = _rank(self._score(graph))
        yield RankAtLeast(rank, self.rows)

    def _score(self, graph: Graph) -> Form:
        weights = [_matrices(slot, terms) for slot, terms in zip(graph.slots, self.weights)]
        inputs = _Inputs(graph, self)
        return score(graph, weights, inputs.patch, Kinks(inputs.settings))


@contextmanager
def collector_paused() -> Iterator[None]:
    """An image makes millions of small objects, and no cycles. To look for cycles would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


# The weights and the inputs.


def _matrices(slot: Slot, terms: Sequence[WeightTerm]) -> Matrices:
    """The terms of each weight are added up, so that its sign is known."""
    count, channels, inputs = slot
    narrowest = min(inputs)
    listed: dict[tuple[int | None, int, int], list[tuple[Polynomial, Polynomial]]] = {}
    for matrix, out, column, coefficient, power in terms:
        listed.setdefault((matrix, out, column), []).append((ONE, monomial(coefficient, power)))
    matrices: dict[int | None, list[Cell]] = {}
    for (matrix, out, column), products in listed.items():
        columns = narrowest if matrix is None else inputs[matrix % len(inputs)]
        is_inside = 0 <= (matrix or 0) < count and 0 <= out < channels and 0 <= column < columns
        require(is_inside, "a weight lies outside its matrix")
        matrices.setdefault(matrix, []).append((out, column, sum_of_products(products)))
    return matrices


class _Inputs:
    """The patches, as functions of the settings. Channel d of a patch is 1 where it shows template d."""

    def __init__(self, graph: Graph, evidence: Triangular) -> None:
        require(len(evidence.background) == graph.size, "the background has not one template for each patch")
        require_below(evidence.background, graph.templates, "a template of the background")
        self.background = evidence.background
        self.is_row = row_mask(graph.size, evidence.rows).tolist()
        self.changes = [_changes_by_place(alphabet, graph.templates) for alphabet in evidence.alphabets]
        self.settings: list[int] = []  # How many each digit has.
        self.places: dict[int, tuple[int, int, int]] = {}  # A varying patch's digit, alphabet and place.
        # Patches with one alphabet, place and background share their tables.
        self.tables: dict[tuple[int, int, int], Mapping[int, Table]] = {}
        for digit, (row, column) in enumerate(evidence.digits):
            self._add_side(digit, row, is_row=True)
            self._add_side(digit, column, is_row=False)
            others = len(evidence.alphabets[row.alphabet])
            require(others == len(evidence.alphabets[column.alphabet]), "a digit's sides do not correspond")
            self.settings.append(1 + others)

    def _add_side(self, digit: int, side: DigitSide, is_row: bool) -> None:
        patches, alphabet = side
        require(0 <= alphabet < len(self.changes), "an alphabet is out of range")
        require(max(self.changes[alphabet], default=-1) < len(patches), "a setting changes a missing patch")
        for place, patch in enumerate(patches):
            is_free = 0 <= patch < len(self.is_row) and patch not in self.places
            require(is_free and self.is_row[patch] == is_row, "a digit has a wrong patch")
            self.places[patch] = digit, alphabet, place

    def patch(self, patch: int) -> Channels:
        usual = self.background[patch]
        channels = {usual: UNIT}
        if patch not in self.places:
            return channels
        digit, alphabet, place = self.places[patch]
        if (alphabet, place, usual) not in self.tables:
            self.tables[alphabet, place, usual] = _tables(self.changes[alphabet].get(place, {}), usual)
        for template, table in self.tables[alphabet, place, usual].items():
            start = ONE if template == usual else ZERO
            form = Form(start, {digit: table}) if self.is_row[patch] else Form(start, {}, {digit: table})
            channels[template] = Value(ZERO, form, order=0, direction=1)
        spend(10 * len(channels))
        return channels


def _tables(templates: Mapping[int, int], usual: int) -> Mapping[int, Table]:
    """How each channel of a patch differs from the background, if the settings give it these templates."""
    spend(10 * len(templates))
    tables: dict[int, dict[int, Polynomial]] = {}
    for setting, template in templates.items():
        if template != usual:
            tables.setdefault(template, {})[setting] = ONE
            tables.setdefault(usual, {})[setting] = MINUS_ONE
    return tables


def _changes_by_place(alphabet: Alphabet, templates: int) -> dict[int, dict[int, int]]:
    """For each place, its template in the settings that change it."""
    changes: dict[int, dict[int, int]] = {}
    for setting, changed in enumerate(alphabet, 1):
        for place, template in changed:
            require(place >= 0 and 0 <= template < templates, "a setting is out of range")
            changes.setdefault(place, {})[setting] = template
    return changes


# The rank of the score.


def _rank(score: Form) -> int:
    """The statement of "The rank of the score" in proofs/triangular.md."""
    if not score.bends:
        return 2 if score.rows and score.columns else int(score != Form())
    terms = [_comparisons(bend) for bend in score.bends]
    comparisons = [comparison for term in terms for comparison in term]
    digits = [digit for comparison in comparisons for digit in comparison.digits]
    require(len(set(digits)) == len(digits), "two comparisons share a digit")
    spend(sum(comparison.values.bit_length() for comparison in comparisons) ** 2 // 2**14)
    mixed_rank = sum(prod(comparison.values for comparison in term) - 1 for term in terms)
    if _has_one_full_triangle(score, comparisons) or _has_large_constant(score):
        return mixed_rank + 1
    return mixed_rank


def _comparisons(bend: Bend) -> list[DigitComparison]:
    kinks = kinks_of(bend)
    spend(5 * len(kinks))
    found = [kink.comparison for kink in kinks if kink.comparison]
    require(len(found) == len(kinks), "a unit that the score depends on compares no two numbers")
    return found


def _has_one_full_triangle(score: Form, comparisons: list[DigitComparison]) -> bool:
    """Case 1: the score has only bends, and exactly one comparison is positive on its diagonal."""
    return score == Form(bends=score.bends) and sum(each.offset > ZERO for each in comparisons) == 1


def _has_large_constant(score: Form) -> bool:
    """Case 2: the constant outweighs all that the rest of the score adds to the determinant."""
    orders = [degree(entry) for table in score.tables for entry in table.values()]
    orders += [degree(factor) + degree(height(bend)) for bend, factor in score.bends.items()]
    least_step = min(degree(factor) + _gap(bend) for bend, factor in score.bends.items())
    return degree(score.constant) > max(max(orders), 2 * max(orders) - least_step)


def _gap(bend: Bend) -> float:
    """The order of the least distance between its values."""
    return bend.comparison.gap if isinstance(bend, Kink) and bend.comparison else 0
