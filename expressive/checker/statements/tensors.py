"""A grid tensor that a statement spells out, with an axis for each patch. See proofs/realization.md."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arithmetic.matrices import integer_form, is_nonsingular, matricize, require_prime
from ..arithmetic.relations import Relation, kept_lines
from ..errors import require
from ..graph.graph import Graph
from ..graph.partition import Rows, require_below, row_mask
from ..graph.weights import Numbers
from ..proof import Facts
from ..words import describe_tensor
from .quantities import Interval, Quantity, rank_is


class Submatrix(NamedTuple):
    """Rows and columns of a matricization, by index, that are not singular modulo the prime."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]
    prime: int

    def confirmed_side(self, matrix: Numbers) -> int:
        """Its side, which the rank of this integer matrix is at least."""
        require_prime(self.prime)
        require(len(self.rows) == len(self.columns), "the minor is not square")
        down = require_below(self.rows, matrix.shape[0], "a row of the minor")
        across = require_below(self.columns, matrix.shape[1], "a column of the minor")
        require(is_nonsingular(matrix[np.ix_(down, across)], self.prime), "the minor is singular")
        return len(self.rows)


def require_grid_tensor(graph: Graph, tensor: Numbers) -> None:
    require(tensor.shape == (graph.templates,) * graph.size, "the tensor has not an axis for each patch")


@dataclass(frozen=True, eq=False)
class RankOfTensor(Quantity):
    """It has its own witnesses: a `minor`, and `relations` among the lines of the shorter side."""

    kind = "rank_of_tensor"
    tensor: Numbers
    rows: Rows
    minor: Submatrix
    relations: tuple[Relation, ...]

    def intervals(self, facts: Facts) -> list[Interval]:
        require_grid_tensor(facts.graph, self.tensor)
        row_mask(facts.graph.size, self.rows)
        matrix = matricize(integer_form(self.tensor)[0], self.rows)
        lines = matrix if len(matrix) <= matrix.shape[1] else matrix.T
        kept = kept_lines(len(lines), self.relations, lines.__getitem__)
        return [Interval(self.minor.confirmed_side(matrix), len(kept))]

    def sentence(self, graph: Graph, lower: int, upper: int) -> str:
        return f"The rank of {describe_tensor(self.tensor)}{rank_is(self.rows, lower, upper)}."
