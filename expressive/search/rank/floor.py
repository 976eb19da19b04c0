"""A minor for a network of any size and kind, so that no lower bound stays empty. See proofs/minor.md.

A trial frees a few patches near the boundary between the two sides, and fixes the others to a background.
It draws live weights on a few channels, and takes a submatrix a little larger than the rank so far. While the
rank nearly fills that, the submatrix grows. All trials share one budget of counted work.
"""

from bisect import bisect_left
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import cycle
from math import ceil, log
from typing import NamedTuple

import numpy as np
from flint import ctx

from expressive.checker.arithmetic.background import OnBackground
from expressive.checker.arithmetic.balls import BALLS
from expressive.checker.arithmetic.enclosures import UNSETTLED
from expressive.checker.arithmetic.live_channels import Step
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.graph.short_weights import are_allowed
from expressive.checker.graph.weights import Weights
from expressive.checker.rules.minor import MAX_BITS, InBalls, Modulo, ScoresOnBackground
from expressive.checker.wiring.nodes import Indices
from expressive.numerics.background_cost import WORK_OF_A_STEP, PassCost, pass_cost
from expressive.numerics.cost import longest_path, work_scale
from expressive.numerics.entries import side_inputs
from expressive.numerics.modular import pivots_mod
from expressive.search.bounds import Bound, Bracket, Effort
from expressive.search.rank.live_weights import Style, live_weights, narrow_pattern
from expressive.search.rank.minor import at_pivots, certain_pivots, primes_for

# In the units of `background_cost`: about a second for a small network, and six for a large one.
_LEAST_BUDGET, _MOST_BUDGET = 36_000_000, 280_000_000
_MOST_BUDGET_IF_EMPTY = 600_000_000
_BUDGET_OF_A_WIRE, _BUDGET_OF_A_NODE = 800, 20_000
_PASSES_OF_A_TRIAL = 6  # At least so many times, it goes through the nodes.
_WORK_OF_A_PLANNED_WIRE = 5

_LARGEST_SIDE, _LARGEST_SIDE_IN_BALLS = 256, 128
_FIRST_SIDE = 16
_PROBED_SIDE = 8  # Of the submatrix that the weights are fitted to.
_AMPLE_SIDE, _LEAST_WIDTH = 48, 2  # If that side costs too much, fewer channels buy a larger one.
_NEARLY_FULL = 0.7
_PATIENCE = 3  # The search ends after so many trials in a row without a gain.
_LONG_PATIENCE = 16  # Instead, where a draw often fails: under `weight_bits`, or while the rank is below 3.


class Trial(NamedTuple):
    """`width` channels of each layer are read. `spread` multiplies the number of free patches."""

    width: int
    spread: int
    style: Style


_TRIALS = (
    Trial(4, 1, Style(share=0.6, small=False)),
    Trial(8, 2, Style(share=0.8, small=True)),
    Trial(4, 1, Style(share=1, small=False)),  # A product of many ReLUs needs them all on.
    Trial(16, 8, Style(share=0.5, small=False)),
    Trial(2, 1, Style(share=0.7, small=True)),
    Trial(8, 4, Style(share=0.9, small=False)),
    Trial(8, 1, Style(share=1, small=True)),
)


def raised_by_random_weights(graph: Graph, rows: Rows, effort: Effort, bracket: Bracket) -> Bracket:
    """With the best minor of live random weights, which are short under `weight_bits`."""
    return _Search(graph, rows, effort, bracket).run()


class _Plan(NamedTuple):
    """A submatrix that has no inputs yet, the steps that compute it, and their cost."""

    matrix: OnBackground
    steps: list[list[Step]]
    cost: PassCost


class _Search:
    """The bracket so far, and the budget that is left."""

    def __init__(self, graph: Graph, rows: Rows, effort: Effort, bracket: Bracket) -> None:
        self.graph, self.rows, self.effort, self.bracket = graph, rows, effort, bracket
        self.generator = np.random.default_rng(effort.seed)
        self.bits = _precision(graph) if graph.is_smooth else None  # Of the balls, if it works in them.
        budget = _LEAST_BUDGET + _BUDGET_OF_A_WIRE * graph.wires + _BUDGET_OF_A_NODE * len(graph.nodes)
        most = _MOST_BUDGET if self.reached > 1 else _MOST_BUDGET_IF_EMPTY
        self.budget = min(budget, most) * work_scale(effort.max_side)

    @property
    def reached(self) -> int:
        return self.bracket.lower.value

    @property
    def largest_side(self) -> int:
        side = _LARGEST_SIDE_IN_BALLS if self.bits else _LARGEST_SIDE
        return min(int(side * work_scale(self.effort.max_side) ** 0.25), self.effort.max_side)

    def can_gain(self) -> bool:
        is_affordable = _PASSES_OF_A_TRIAL * len(self.graph.nodes) * WORK_OF_A_STEP < self.budget
        return is_affordable and self.reached < min(self.bracket.upper.value, self.largest_side)

    def run(self) -> Bracket:
        misses = 0
        for turn, trial in enumerate(cycle(_TRIALS)):
            often_fails = self.graph.net.weight_bits is not None or self.reached < 3
            if not self.can_gain() or misses >= (_LONG_PATIENCE if often_fails else _PATIENCE):
                break
            before = self.reached
            if plan := self._drawn_plan(turn, trial):
                self._grow(plan)
            misses = 0 if self.reached > before else misses + 1
        return self.bracket

    def _plan(self, turn: int, trial: Trial, weights: Weights) -> _Plan:
        graph, no_inputs = self.graph, np.zeros((0, 0), np.int64)
        enough = ceil(log(self.largest_side, max(graph.templates, 2))) + 1
        rows, columns = _near_boundary(graph, self.rows, trial.spread * enough, turn)
        matrix = OnBackground(graph, weights, rows, no_inputs, no_inputs, columns, turn % graph.templates)
        steps = matrix.steps()
        cost = pass_cost(matrix, steps)
        self.budget -= cost.fixed + _WORK_OF_A_PLANNED_WIRE * graph.wires
        return _Plan(matrix, steps, cost)

    def _drawn_plan(self, turn: int, trial: Trial) -> _Plan | None:
        """None if no submatrix of these weights could both be paid for and gain."""
        ample = min(_AMPLE_SIDE, self.largest_side, self.bracket.upper.value)
        for width in self._widths(trial):
            plan = self._plan(turn, trial, narrow_pattern(self.graph, width))
            if self._affordable(plan, ample) == ample:
                break
        side = self._affordable(plan, self.largest_side)
        if side <= self.reached:
            return None
        probe = self._with_inputs(plan, min(side // 4 + 2, _PROBED_SIDE))
        self.budget -= 2 * plan.cost.work(probe.shape, None)
        weights = live_weights(probe, plan.steps, trial.style, self.generator)
        return self._plan(turn, trial, weights)  # Their zeros may leave fewer live channels.

    def _widths(self, trial: Trial) -> list[int]:
        """From the widest down. A state that enters each step linearly has little more rank than channels."""
        widths = [trial.width, _LEAST_WIDTH]
        if self.graph.is_polynomial and _is_recurrence(self.graph):
            widths.insert(0, self.largest_side)
        return widths

    def _grow(self, plan: _Plan) -> None:
        """Take ever larger submatrices, for as long as the rank nearly fills them."""
        side = self._first_side(plan)
        while side > self.reached and not self.bracket.closed:
            submatrix = self._with_inputs(plan, side)
            self.budget -= plan.cost.work(submatrix.shape, self.bits)
            found = self._in_balls(submatrix, self.bits) if self.bits else self._modulo_prime(submatrix)
            if found is None:  # Balls need not decide the comparisons that floats left open.
                self.bits = _precision(self.graph)
                side = self._first_side(plan)
                continue
            if are_allowed(self.graph, submatrix.weights):
                self.bracket = self.bracket.raised(replace(found, witness=partial(copy, submatrix.weights)))
            larger = self._affordable(plan, min(8 * side, 2 * self.bracket.upper.value))
            if found.value < _NEARLY_FULL * side or larger <= side:
                break
            side = larger

    def _first_side(self, plan: _Plan) -> int:
        """A trial starts small, so that a failed draw leaves work for the next."""
        modest = min(_FIRST_SIDE, max(self._affordable(plan, 4 * _FIRST_SIDE) // 3, 4))
        return self._affordable(plan, max(modest, 2 * self.reached))

    def _affordable(self, plan: _Plan, wanted: int) -> int:
        """The largest side up to the `wanted` one that the budget pays for, or 0."""

        def is_too_large(side: int) -> bool:
            return plan.cost.work((side, side), self.bits) > self.budget or not plan.cost.fits(side)

        return bisect_left(range(1, min(wanted, self.largest_side) + 1), True, key=is_too_large)

    def _with_inputs(self, plan: _Plan, side: int) -> OnBackground:
        """Inputs of the templates that some weight reads, and of one that none reads."""
        of_patches, matrix = plan.steps[0], plan.matrix
        read = of_patches[0].channels if of_patches else np.zeros(0, np.int64)
        templates = np.append(read, np.setdiff1d(np.arange(self.graph.templates), read)[:1])
        seed = int(self.generator.integers(2**32))
        left = templates[side_inputs(len(templates), len(matrix.rows), side, seed)]
        right = templates[side_inputs(len(templates), len(matrix.columns), side, seed)]
        return replace(matrix, left=left, right=right)

    def _in_balls(self, matrix: OnBackground, bits: int) -> Bound:
        with ctx.workprec(bits):
            pivots = certain_pivots(matrix.entries(BALLS))
        return at_pivots(self.graph, partial(_evidence, matrix, self.rows), pivots, InBalls(bits))

    def _modulo_prime(self, matrix: OnBackground) -> Bound | None:
        """Without the rows in which floats leave a comparison open. None if those are many."""
        prime = next(primes_for(self.graph, matrix.weights, self.effort.seed))
        entries = matrix.quick_residues(prime)
        settled = np.flatnonzero((entries != UNSETTLED).all(axis=1))
        if len(settled) < _NEARLY_FULL * len(entries):
            return None
        down, across = pivots_mod(entries[settled], prime)
        pivots = settled[down], across
        return at_pivots(self.graph, partial(_evidence, matrix, self.rows), pivots, Modulo(prime))


def _precision(graph: Graph) -> int:
    """Each layer may shrink the differences between inputs, or widen the balls, by a few bits."""
    return min(192 + 3 * longest_path(graph), MAX_BITS // 2)


def _is_recurrence(graph: Graph) -> bool:
    """Each step has some nodes of its own."""
    return len(graph.nodes) > 2 * graph.size + 3 * len(graph.slots)


def _evidence(matrix: OnBackground, rows: Rows, down: Indices, across: Indices) -> ScoresOnBackground:
    free = tuple(sorted(matrix.rows + matrix.columns))
    left, right = matrix.left[down], matrix.right[across]
    return ScoresOnBackground(matrix.weights, rows, left, right, free, matrix.background)


def _near_boundary(graph: Graph, rows: Rows, most: int, turn: int) -> tuple[Rows, Rows]:
    """At most so many patches of each side that reach the score, nearest to a place where the sides touch.

    By turns, that place is the middle one, the last one or the first. In a recurrence, every other turn takes
    the last patches of each side. Then only the last few steps vary with both.
    """
    patches = np.flatnonzero(graph.reaches_output[: graph.size])
    if len(patches) == 0:
        return (), ()
    is_row = row_mask(graph.size, rows)[patches]
    places = np.column_stack(np.unravel_index(patches, graph.shape))
    centre = places[0].astype(float)
    if _is_recurrence(graph) and turn % 2 == 0:
        centre = places[-1].astype(float)
    elif len(changes := np.flatnonzero(is_row[1:] != is_row[:-1])):
        gaps = np.abs(places[changes + 1] - places[changes]).sum(axis=1)
        touching = changes[gaps == gaps.min()]
        chosen = touching[(len(touching) // 2, -1, 0)[turn % 3]]
        centre = places[chosen : chosen + 2].mean(axis=0)
    order = np.argsort(((places - centre) ** 2).sum(axis=1), kind="stable")
    of_rows, of_columns = (patches[order][side[order]][:most].tolist() for side in (is_row, ~is_row))
    return tuple(sorted(of_rows)), tuple(sorted(of_columns))
