"""As much of a matricization as there is time for, by running the network, whatever its wiring."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.score_matrix import ScoreMatrix, all_inputs
from expressive.checker.counts import input_count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import Indices
from expressive.numerics.cost import exact_work, mixed_values, work_scale

ALWAYS_EXACT = 256 * 256  # Up to so many entries, no cost is spared to close a bracket.
WORK = 2**27  # Activations for a chosen submatrix: a few seconds' worth.


@dataclass(frozen=True, eq=False)
class Sampled(ScoreMatrix):
    """If it is `complete`, it has all the inputs, in order. Exact work may raise TooCostly."""

    complete: bool = False

    def exact(self) -> Array:
        with exact_work():
            return super().exact()

    def inputs(self, down: Indices, across: Indices) -> tuple[Indices, Indices]:
        """The templates behind some rows and columns, as arrays [line, patch]."""
        return self.left[down], self.right[across]


def fits_whole(graph: Graph, rows: Rows, max_side: int) -> bool:
    """Whether every entry of the matricization can be computed and eliminated."""
    longer = max(len(rows), graph.size - len(rows))
    if input_count(graph.templates, longer) > max_side:
        return False
    return bool(graph.templates**graph.size <= max(ALWAYS_EXACT, 32 * _affordable_entries(graph, max_side)))


def sample(graph: Graph, rows: Rows, weights: Weights, max_side: int, seed: int) -> Sampled:
    """The whole matricization if it fits, and otherwise as large a submatrix as a few seconds allow."""
    complete = fits_whole(graph, rows, max_side)
    side = max_side if complete else sampled_side(graph, max_side)
    left, right = (side_inputs(graph.templates, n, side, seed) for n in (len(rows), graph.size - len(rows)))
    return Sampled(graph, weights, rows, left, right, complete)


def sampled_side(graph: Graph, max_side: int) -> int:
    """The side of the submatrix that stands for a matricization which does not fit whole."""
    return min(max_side, max(8, isqrt(_affordable_entries(graph, max_side))))


def _affordable_entries(graph: Graph, max_side: int) -> int:
    return int(WORK * work_scale(max_side) / (mixed_values(graph) + graph.products / 50))


def side_inputs(templates: int, patches: int, count: int, seed: int) -> Indices:
    """All inputs of one side if they are few enough, or else distinct random ones.

    They range from nearly constant, which a maximum over many patches still tells apart, to uniform.
    Sides of equal size get the same inputs, so that a large diagonal is not missed.
    """
    if input_count(templates, patches) <= count:
        return all_inputs(templates, patches)
    generator, draws = np.random.default_rng(seed), 4 * count
    density = np.minimum(1, patches ** generator.uniform(-1, 1, (draws, 1)))
    is_changed = generator.random((draws, patches)) < density
    background = generator.integers(0, templates, (draws, 1))
    drawn = (background + is_changed * generator.integers(0, templates, is_changed.shape)) % templates
    distinct = {row.tobytes(): row for row in drawn}
    return np.array(list(distinct.values())[:count])
