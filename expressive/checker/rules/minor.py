"""Some matrix that the weights give is not singular. See proofs/minor.md.

the matrix              what follows
`Scores`                a lower bound on the rank of a matricization
`ScoresOnBackground`    the same
`ScoresOnTemplates`     one on the separation rank
`Derivatives`           one on the dimension
`AllScores`             universality
`PositiveScore`         the same, with one template
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import ClassVar

import numpy as np
from flint import ctx

from ..arithmetic.arithmetic import EXACT, Array
from ..arithmetic.background import OnBackground
from ..arithmetic.balls import BALLS, eliminated
from ..arithmetic.forward import all_scores
from ..arithmetic.gradients import jacobian
from ..arithmetic.matrices import elimination_steps, is_nonsingular, require_prime
from ..arithmetic.residues import residues
from ..arithmetic.scaled import SCALED, numerators
from ..arithmetic.score_matrix import ScoreMatrix, all_inputs
from ..counts import input_count
from ..description.description import Description
from ..errors import Rejected, require
from ..facts import DimensionAtLeast, Fact, RankAtLeast, RealDimensionAtLeast, TemplateRankAtLeast, Universal
from ..graph.graph import Graph, build
from ..graph.partition import Rows, columns_of, require_below, row_mask
from ..graph.templates import GivenTemplates, places_in_blocks
from ..graph.weights import Weights, dense
from ..graph.widening import widening_of
from ..meter import foresee, spend
from ..proof import DenseEvidence
from ..wiring.nodes import PADDING, Indices

MAX_BITS = 4096
MAX_FEATURE = 2**24
_SPARE_BITS = 64  # A search takes its sums in another order, and these make up for that.


class SquareMatrix(ABC):
    """Each kind is a frozen dataclass."""

    kind: ClassVar[str]

    @abstractmethod
    def fact(self, graph: Graph) -> Fact:
        """What follows if it is not singular. This tests every other hypothesis, and so comes first."""

    def integers(self, graph: Graph, prime: int) -> Array:
        """Integers that are singular modulo the prime if the matrix is singular."""
        raise Rejected("this matrix is not computed modulo a prime")

    def balls(self, graph: Graph) -> Array:
        raise Rejected("this matrix is not computed in balls")


@dataclass(frozen=True, eq=False)
class Scores(SquareMatrix):
    """A submatrix of a matricization. An input lists the templates of its side's patches, in their order."""

    kind = "scores"
    weights: Weights
    rows: Rows
    row_inputs: Indices
    column_inputs: Indices

    def fact(self, graph: Graph) -> Fact:
        return RankAtLeast(self._side(graph, graph.size, graph.templates), self.rows, self.weights)

    def on_patches(self, graph: Graph) -> ScoreMatrix:
        return ScoreMatrix(graph, self.weights, self.rows, self.row_inputs, self.column_inputs)

    def integers(self, graph: Graph, prime: int) -> Array:
        require(not graph.is_smooth, "irrational scores have no residues")
        foresee(elimination_steps(len(self.row_inputs)))
        matrix = self.on_patches(graph)
        try:
            return matrix.residues(prime)
        except Rejected:  # The prime divides a denominator.
            return numerators(matrix.exact())

    def balls(self, graph: Graph) -> Array:
        foresee(len(self.row_inputs) ** 3 // 2)
        return self.on_patches(graph).entries(BALLS)

    def _side(self, graph: Graph, places: int, templates: int) -> int:
        """The side, once the inputs are seen to fill so many places with so many templates."""
        row_mask(places, self.rows)
        self._require_square(graph, len(self.rows), places - len(self.rows), templates)
        return len(self.row_inputs)

    def _require_square(self, graph: Graph, row_places: int, column_places: int, templates: int) -> None:
        require(self.weights.fit(graph), "the weights do not fit the network")
        side = len(self.row_inputs)
        require(side > 0, "the minor is empty")
        for inputs, length in ((self.row_inputs, row_places), (self.column_inputs, column_places)):
            require(inputs.shape == (side, length), "the inputs do not make a square minor")
            require_below(inputs, templates, "a template of an input")


@dataclass(frozen=True, eq=False)
class ScoresOnBackground(Scores):
    """The same, where an input lists only its side's `free` patches. All others show the `background`."""

    kind = "background"
    free: Rows
    background: int

    def fact(self, graph: Graph) -> Fact:
        require_below((self.background,), graph.templates, "the background")
        matrix = self.on_patches(graph)
        self._require_square(graph, len(matrix.rows), len(matrix.columns), graph.templates)
        return RankAtLeast(len(self.row_inputs), self.rows, self.weights)

    def on_patches(self, graph: Graph) -> OnBackground:
        is_row, is_free = row_mask(graph.size, self.rows), row_mask(graph.size, self.free)
        rows, columns = (tuple(np.flatnonzero(is_free & side).tolist()) for side in (is_row, ~is_row))
        left, right = self.row_inputs, self.column_inputs
        return OnBackground(graph, self.weights, rows, left, right, columns, self.background)


@dataclass(frozen=True, eq=False)
class ScoresOnTemplates(Scores):
    """The same on given templates. The rows are blocks, and an input lists the templates of its side's."""

    kind = "templates"
    templates: GivenTemplates

    def fact(self, graph: Graph) -> Fact:
        side = self._side(graph, prod(self.templates.grid(graph)), len(self.templates.values))
        return TemplateRankAtLeast(side, self.rows, self.weights, self.templates)

    def on_patches(self, graph: Graph) -> ScoreMatrix:
        """Each cell of each template becomes a row of F, so a patch's input is again the index of a row."""
        table, cells_in_block = self.templates.values.reshape(-1, graph.templates), prod(self.templates.block)
        spend(len(self.row_inputs) * graph.size // 4)
        if self.weights.F is not None:
            spend(20 * table.size * graph.templates)
            table = EXACT.lift(table) @ EXACT.lift(dense(self.weights.F))
        blocks, cells = places_in_blocks(graph.shape, self.templates.block)

        def of_patches(side: Rows, inputs: Indices) -> Indices:
            own = np.isin(blocks, side)
            return inputs[:, np.searchsorted(side, blocks[own])] * cells_in_block + cells[own]

        left = of_patches(self.rows, self.row_inputs)
        right = of_patches(columns_of(graph.size // cells_in_block, self.rows), self.column_inputs)
        patches = tuple(np.flatnonzero(np.isin(blocks, self.rows)).tolist())
        return ScoreMatrix(graph, replace(self.weights, F=table), patches, left, right)


@dataclass(frozen=True, eq=False)
class Derivatives(SquareMatrix):
    """Those of the output `scores[k]` on the input `features[k, patch, channel]`, in the `varied` weights.

    Weights are numbered as a file lists them, with every matrix written out.
    """

    kind = "derivatives"
    weights: Weights
    features: Indices
    scores: Indices
    varied: Indices

    def fact(self, graph: Graph) -> Fact:
        require(graph.is_polynomial, "the network is not polynomial")
        require(self.weights.fit(graph), "the weights do not fit the network")
        require(self.weights.F is None, "F is not among the weights that vary")
        side = len(self.varied)
        is_square = self.varied.shape == self.scores.shape == (side,)
        has_inputs = self.features.shape == (side, graph.size, graph.templates)
        require(is_square and has_inputs, "the inputs do not make a square minor")
        require_below(self.varied, graph.parameters, "a varied weight")
        require_below(self.scores, graph.outputs, "a score")
        require_below(self.features, MAX_FEATURE, "a feature")
        # Only a circuit is linear in each patch, so that any input is a mixture of templates.
        if graph.is_circuit or (self.features.sum(axis=2) == 1).all():
            return DimensionAtLeast(side)
        return RealDimensionAtLeast(side)

    def integers(self, graph: Graph, prime: int) -> Array:
        foresee(elimination_steps(len(self.varied)))
        return jacobian(graph, self.weights, self.features, self.scores, np.sort(self.varied), prime)


@dataclass(frozen=True, eq=False)
class AllScores(SquareMatrix):
    """Every score on every input, of the `network`: this one with other channels, and with M**N scores."""

    kind = "all_scores"
    network: Description
    weights: Weights

    def fact(self, graph: Graph) -> Fact:
        require(graph.output_activation is None, "the network has an output activation")
        widening, channels = widening_of(graph), self.network.channels
        require(len(channels) == len(graph.channels), "the scores are those of another network")
        if widening.by_factor:
            width = widening.width_of(channels)
            widened = widening.at_least(width)
        else:
            require(all(each % widening.step == 0 for each in channels), "a width does not split evenly")
            width, widened = max(channels), graph.net.at_widths(channels)
        wanted = widened.replace(outputs=input_count(graph.templates, graph.size))
        require(self.network.same_as(wanted), "the scores are those of another network")
        require(self.weights.fit(build(self.network)), "the weights do not fit the network")
        require(self.weights.F is None, "F must be the identity")
        return Universal(width)

    def integers(self, graph: Graph, prime: int) -> Array:
        foresee(elimination_steps(self.network.outputs))
        return multiple_of_scores(build(self.network), self.weights, prime)


def multiple_of_scores(graph: Graph, weights: Weights, prime: int) -> Array:
    """Residues of the array [output, input] on all inputs, times a common denominator."""
    require(not graph.is_smooth, "irrational scores have no residues")
    inputs = all_inputs(graph.templates, graph.size)
    if graph.is_polynomial:
        return all_scores(graph, weights, inputs, residues(prime))
    return (numerators(all_scores(graph, weights, inputs, SCALED)) % prime).astype(np.int64)


@dataclass(frozen=True)
class PositiveScore(SquareMatrix):
    """The one score that there is with one template. It is positive when every weight is 1."""

    kind = "positive_score"

    def fact(self, graph: Graph) -> Fact:
        require(graph.templates == 1, "there is more than one template")
        require(graph.output_activation is None, "the network has an output activation")
        require(graph.activations_are("fixes_positives"), "an activation changes positive numbers")
        require(
            all(pooling.has_any("product", "additive", "selects") for pooling in graph.poolings),
            "a pooling of positive numbers may be zero",
        )
        require(
            all(node.bias or (node.taps != PADDING).any(axis=1).all() for node in graph.linears),
            "a position reads only padding",
        )
        return Universal(widening_of(graph).step)


@dataclass(frozen=True)
class Modulo:
    """The determinant is no multiple of this prime."""

    kind = "modulo"
    prime: int


@dataclass(frozen=True)
class InBalls:
    """With this precision, elimination in the order of the lines meets no pivot that may be zero."""

    kind = "balls"
    bits: int


@dataclass(frozen=True, eq=False)
class Minor(DenseEvidence):
    """The matrix is seen not to be singular in this arithmetic. A positive score needs none."""

    rule = "minor"
    matrix: Scores | ScoresOnBackground | ScoresOnTemplates | Derivatives | AllScores | PositiveScore
    arithmetic: Modulo | InBalls | None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        yield self.matrix.fact(graph)

    def confirm(self, graph: Graph) -> None:
        match self.arithmetic:
            case Modulo(prime):
                require_prime(prime)
                require(is_nonsingular(self.matrix.integers(graph, prime), prime), "the minor is singular")
            case InBalls(bits):
                require(2 <= bits <= MAX_BITS, "the precision is out of range")
                with ctx.workprec(bits + _SPARE_BITS):
                    _require_pivots(self.matrix.balls(graph))
            case _:
                require(isinstance(self.matrix, PositiveScore), "the minor has no arithmetic")


def _require_pivots(balls: Array) -> None:
    while balls.size:
        rest = eliminated(balls, 0, 0)
        if rest is None:
            raise Rejected("a pivot of the minor may be zero")
        balls = rest
