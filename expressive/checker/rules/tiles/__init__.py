"""Many small tiles, whose ranks multiply. See proofs/tiles.md.

The weights are given. Most patches show a fixed background, and the others belong to *variables*:

    patches    ·   x   y   ·   ·   x'  y'  ·        x and x' are row patches
                   ╰─┬─╯           ╰─┬─╯            y and y' are column patches
    score  =      f(x, y)    ·    g(x', y')         rank = rank f · rank g

There are two ways to see that a score has this form.

    factors   In a polynomial network, it is a product of tables of any numbers.
    flags     In any exact network, it only tells whether all tiles pass their tests, so f and g are 0 or 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...arithmetic.matrices import require_prime
from ...errors import require
from ...facts import Fact, RankAtLeast
from ...graph.graph import Graph
from ...graph.partition import Rows
from ...graph.weights import Weights
from ...proof import Evidence
from .factors import rank_of_factors
from .flags import rank_of_flags
from .inputs import Inputs


@dataclass(frozen=True, eq=False)
class Tiles(Evidence):
    """The `inputs` are those on which the weights show their rank. Small ranks are taken modulo the prime."""

    rule = "tiles"
    weights: Weights
    rows: Rows
    inputs: Inputs
    prime: int
    combined_as: Literal["factors", "flags"]

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(self.weights.fit(graph), "the weights do not fit the network")
        require_prime(self.prime)
        is_row = self.inputs.sides(graph, self.rows)
        rank_of = rank_of_factors if self.combined_as == "factors" else rank_of_flags
        rank = rank_of(graph, self.weights, self.inputs, is_row, self.prime)
        yield RankAtLeast(rank, self.rows, self.weights)
