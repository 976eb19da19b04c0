"""As much of a matricization as there is time for, by running the network, whatever its wiring."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt, prod

import numpy as np

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array
from expressive.checker.arithmetic.enclosures import UNSETTLED
from expressive.checker.arithmetic.forward import all_scores
from expressive.checker.arithmetic.scaled import SCALED
from expressive.checker.arithmetic.score_matrix import ScoreMatrix, all_inputs
from expressive.checker.counts import input_count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import Indices
from expressive.numerics.cost import (
    entries_in_a_pass,
    entries_in_few_passes,
    exact_work,
    longer_side,
    mixed_values,
    within,
    work_scale,
)
from expressive.numerics.primes import denominators, usable_primes

ALWAYS_EXACT = 256 * 256  # Up to so many entries, no cost is spared to close a bracket.
WORK = 2**27  # Activations for a chosen submatrix: a few seconds' worth.
LEAST_SIDE = 8  # A smaller submatrix is hardly quicker.
_FEW_ENTRIES = 256  # Up to so many, finding the inputs that look alike to a site costs more than it saves.
_DEEP = 100  # Past so many nodes, the errors of floats may grow until no comparison is settled.
_SAMPLE_STEPS = 10**7  # Of the checker's meter, for a chosen submatrix in exact numbers.


@dataclass(frozen=True, eq=False)
class Sampled(ScoreMatrix):
    """If it is `complete`, it has all the inputs, in order. Exact work may raise TooCostly."""

    complete: bool = False

    def quick_residues(self, prime: int) -> Array:
        if prod(self.shape) > min(_FEW_ENTRIES, entries_in_a_pass(self.graph)):
            return super().quick_residues(prime)
        return _EntryByEntry(self.graph, self.weights, self.rows, self.left, self.right).quick_residues(prime)

    def exact(self) -> Array:
        with exact_work():
            return super().exact()

    def inputs(self, down: Indices, across: Indices) -> tuple[Indices, Indices]:
        """The templates behind some rows and columns, as arrays [line, patch]."""
        return self.left[down], self.right[across]


class _EntryByEntry(ScoreMatrix):
    """Every site is computed on every pair of a row input and a column input, in one pass."""

    def entries(self, arithmetic: Arithmetic, finish: Callable[[Array], Array] | None = None) -> Array:
        size = self.graph.size
        inputs = np.empty((*self.shape, size), np.int64)
        inputs[:, :, list(self.rows)] = self.left[:, None]
        inputs[:, :, list(columns_of(size, self.rows))] = self.right
        scores = all_scores(self.graph, self.weights, inputs.reshape(-1, size), arithmetic)
        first = scores[0].reshape(*self.shape)
        return finish(first) if finish else first


def fits_whole(graph: Graph, rows: Rows, max_side: int) -> bool:
    """Whether every entry of the matricization can be computed and eliminated."""
    longer = max(len(rows), graph.size - len(rows))
    if input_count(graph.templates, longer) > max_side:
        return False
    return bool(graph.templates**graph.size <= max(ALWAYS_EXACT, 32 * _affordable_entries(graph, max_side)))


def sample(graph: Graph, rows: Rows, weights: Weights, max_side: int, seed: int) -> Sampled:
    """The whole matricization if it fits, and otherwise as large a submatrix as a few seconds allow."""
    if fits_whole(graph, rows, max_side):
        return sample_of_side(graph, rows, weights, max_side, seed)
    sampled = sample_of_side(graph, rows, weights, sampled_side(graph, max_side), seed)
    return cut_to_exact_cost(sampled, max_side)


def sample_of_side(graph: Graph, rows: Rows, weights: Weights, side: int, seed: int) -> Sampled:
    """A submatrix with at most so many rows and columns, whatever it costs."""
    left, right = (side_inputs(graph.templates, n, side, seed) for n in (len(rows), graph.size - len(rows)))
    return Sampled(graph, weights, rows, left, right, complete=longer_side(graph, rows) <= side)


def cut_to_exact_cost(sampled: Sampled, max_side: int) -> Sampled:
    """The submatrix or, where floats cannot settle its comparisons, as much as exact numbers have time for.

    A corner of it shows whether they can, and what an exact entry costs. If there is no time even for that
    corner, it raises TooCostly.
    """
    graph, corner = sampled.graph, sampled.part(slice(2), slice(2))
    if len(graph.nodes) <= _DEEP or graph.is_polynomial or graph.is_smooth or sampled.complete:
        return sampled
    prime = next(usable_primes(denominators(graph, sampled.weights), 0), None)
    if prime is None or (corner.quick_residues(prime) != UNSETTLED).all():
        return sampled
    steps = int(_SAMPLE_STEPS * work_scale(max_side))
    # The difference of two corners leaves out what a pass costs however few entries it makes.
    larger = sampled.part(slice(4), slice(4))
    more_entries = prod(larger.shape) - prod(corner.shape)
    more_steps = _exact_steps(larger, steps) - _exact_steps(corner, steps)
    side = max(isqrt(steps * more_entries // max(more_steps, 1)), 4)
    return sampled.part(slice(side), slice(side))


def _exact_steps(sampled: Sampled, most: int) -> int:
    with within(most) as meter:
        sampled.entries(SCALED)
    return meter.spent


def sampled_side(graph: Graph, max_side: int) -> int:
    """The side of the submatrix that stands for a matricization which does not fit whole."""
    in_few_passes = int(entries_in_few_passes(graph) * work_scale(max_side))
    return min(max_side, max(LEAST_SIDE, isqrt(min(_affordable_entries(graph, max_side), in_few_passes))))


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
