"""What holds after an output activation, from what holds before it. See proofs/activated.md."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..counts import monomials
from ..description.description import Description
from ..errors import Rejected, require
from ..facts import Fact, RankAtLeast, RankAtMost, RealRankAtMost, TrueOnDiagonal, Universal, WidthsSuffice
from ..graph.graph import Graph
from ..graph.partition import Rows, full_rank, row_mask
from ..operators.degrees import activation_degrees
from ..operators.image import misses_some_number
from ..operators.operator import Operator
from ..proof import Evidence, Facts


def before_activation(graph: Graph) -> Description:
    """The same network without its output activation, which must be a polynomial."""
    activation = graph.output_activation
    require(activation and activation.polynomial, "the score has no polynomial activation")
    return graph.net.replace(output_activation=None)


@dataclass(frozen=True)
class Activated(Evidence):
    """`before` has facts about the same network without its output activation.

    With `rows` it speaks of their rank, and without them of universality.
    """

    rule = "activated"
    rows: Rows | None
    before: Facts

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        inner, activation = self.before.graph, graph.output_activation
        if activation is None or not inner.net.same_as(graph.net.replace(output_activation=None)):
            raise Rejected("the facts are not about this network without its output activation")
        if self.rows is None:
            require(is_onto(activation), "the output activation misses some numbers")
            yield from (*self.before.of(Universal), *self.before.of(WidthsSuffice))
            return
        require(activation.polynomial, "the score has no polynomial activation")
        row_mask(graph.size, self.rows)
        least, most = activation_degrees(activation)

        # A score of rank R is a sum of R products, so its activation is a polynomial in those.
        bounds = [
            fact for fact in self.before.of(RankAtMost) if fact.rows == self.rows and fact.weights is None
        ]
        for bound in [*bounds, RankAtMost(full_rank(graph, self.rows), self.rows)]:
            rank = monomials(bound.rank, least, most)
            # A circuit is linear in each patch, so its rank on the grid is its rank on real inputs.
            holds_on_reals = inner.is_circuit or isinstance(bound, RealRankAtMost)
            yield RealRankAtMost(rank, self.rows) if holds_on_reals else RankAtMost(rank, self.rows)

        # A circuit's diagonal matrix keeps its rank under any activation that is not constant.
        if keeps_diagonals(inner, activation):
            for diagonal in self.before.of(TrueOnDiagonal):
                yield RankAtLeast(diagonal.rank, diagonal.rows, is_short=diagonal.is_short)


def is_onto(activation: Operator) -> bool:
    """A continuous function gives every number if it is unbounded both ways."""
    return not activation.smooth and not misses_some_number(activation)


def keeps_diagonals(before: Graph, activation: Operator) -> bool:
    return not is_constant(activation) and before.is_circuit


def is_constant(polynomial: Operator) -> bool:
    """One more value than its degree decides that."""
    _, degree = activation_degrees(polynomial)
    return len({polynomial(z) for z in range(degree + 1)}) == 1
