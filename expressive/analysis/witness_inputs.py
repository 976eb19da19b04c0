"""The inputs on which a witness shows its rank, read off the evidence of a lower bound."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from math import prod

import numpy as np

from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.proof import Facts
from expressive.checker.rules.embed import Embed
from expressive.checker.rules.minor import Minor, Scores, ScoresOnBackground
from expressive.checker.rules.tiles import Tiles
from expressive.checker.rules.tiles.inputs import Inputs, Variable
from expressive.checker.rules.triangular import DigitSide, Triangular
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError, at
from expressive.inputs.values import whole

MAX_TEMPLATES_LISTED = 2**27  # In one submatrix.


@dataclass(frozen=True, eq=False)
class WitnessInputs:
    """The rows and the columns of a submatrix on which the witness reaches the lower bound.

    A *variable* is some patches, and the settings of templates that they take together. A row takes one
    setting of each variable in `rows`, and a column of each in `columns`. Every other patch shows its
    template in the `background`.
    """

    background: Indices
    rows: tuple[Variable, ...]
    columns: tuple[Variable, ...]

    def corner(self, side: int) -> Indices:
        """The first rows and columns, at most `side` of each, as templates [row, column, patch].

        The first variable changes fastest. So under tiles, the corner holds the first few tiles whole.
        """
        with at("side"):
            side = whole(side, 1, MAX_TEMPLATES_LISTED)
        height, width = (
            min(side, prod(len(variable.settings) for variable in variables))
            for variables in (self.rows, self.columns)
        )
        if height * width * len(self.background) > MAX_TEMPLATES_LISTED:
            raise ExpressiveError(f"side: {height:,} x {width:,} inputs are too many to list. Give fewer.")
        inputs = np.tile(self.background, (height, width, 1))
        for lines, variables in ((inputs, self.rows), (inputs.swapaxes(0, 1), self.columns)):
            for line, settings in zip(lines, _lines(variables, len(lines))):
                for variable, setting in zip(variables, settings):
                    line[:, list(variable.patches)] = setting
        return inputs


def _lines(variables: tuple[Variable, ...], count: int) -> Iterator[tuple[tuple[int, ...], ...]]:
    choices = product(*(variable.settings for variable in reversed(variables)))
    return (settings[::-1] for settings in islice(choices, count))


def witness_inputs(facts: Facts, rows: Rows) -> WitnessInputs:
    """Where the evidence names no inputs, as a routing does not, each patch takes every template."""
    inputs, is_row = _named_inputs(facts, rows), set(rows).issuperset
    return WitnessInputs(
        inputs.background,
        rows=tuple(each for each in inputs.variables if each.patches and is_row(each.patches)),
        columns=tuple(each for each in inputs.variables if not is_row(each.patches)),
    )


def _named_inputs(facts: Facts, rows: Rows) -> Inputs:
    graph = facts.graph
    blank = np.zeros(graph.size, np.int64)
    for evidence in facts.evidence:
        match evidence:
            case Tiles():
                return evidence.inputs
            case Minor(ScoresOnBackground() as minor):
                free = minor.on_patches(graph)
                return Inputs(blank + minor.background, _of_minor(minor, free.rows, free.columns))
            case Minor(Scores() as minor):
                return Inputs(blank, _of_minor(minor, rows, columns_of(graph.size, rows)))
            case Triangular():
                variables = (_of_digit(evidence, side) for digit in evidence.digits for side in digit)
                return Inputs(np.array(evidence.background), tuple(variables))
            case Embed(patches=None):
                return _named_inputs(evidence.inner, rows)
    every_template = tuple((template,) for template in range(graph.templates))
    return Inputs(blank, tuple(Variable((patch,), every_template) for patch in range(graph.size)))


def _of_minor(minor: Scores, rows: Rows, columns: Rows) -> tuple[Variable, Variable]:
    return (
        Variable(rows, tuple(map(tuple, minor.row_inputs.tolist()))),
        Variable(columns, tuple(map(tuple, minor.column_inputs.tolist()))),
    )


def _of_digit(evidence: Triangular, side: DigitSide) -> Variable:
    """An alphabet lists how each setting differs from the background."""
    usual = {place: evidence.background[patch] for place, patch in enumerate(side.patches)}
    changes = ((), *evidence.alphabets[side.alphabet])
    return Variable(side.patches, tuple(tuple((usual | dict(each)).values()) for each in changes))
