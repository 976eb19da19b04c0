"""A submatrix whose inputs differ on a few free patches. All other patches show one background template.

Only the live channels of one site of each kind are computed, a batch at a time. A node's values are one table
[live channel, entry]. Entry 0 is the padding. Then each site has one entry, or one for each row input,
for each column input, or for each pair of them, as far as it varies. See proofs/minor.md.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from ..errors import TooLarge
from ..graph.partition import Rows
from ..graph.weights import Weights
from ..meter import spend
from ..wiring.nodes import Indices, Input, Linear, Map
from .arithmetic import Arithmetic, Array
from .batches import BY_COLUMN, BY_ROW, Schedule, schedule
from .forward import Evaluation, broadcast, template_features
from .live_channels import Step, live_steps
from .score_matrix import ScoreMatrix

MAX_NUMBERS = 2**24  # That one step reads and writes.

# A step's values, from those that it reads. Each is an array [channel, position, row input, column input].
StepRunner = Callable[[Step, list[Array | None]], Array]


@dataclass(frozen=True, eq=False)
class OnBackground(ScoreMatrix):
    """`left[i]` has the templates of the patches in `rows`, and `right[j]` those of the ones in `columns`."""

    columns: Rows
    background: int

    def schedule(self) -> Schedule:
        return schedule(self.graph, tuple(map(len, self.weights.matrices)), self.rows, self.columns)

    def steps(self) -> list[list[Step]]:
        batches = self.schedule().batches
        return live_steps(self.graph, self.weights, lambda place: batches[place], self.graph.nodes[-1], [0])

    def entries(self, arithmetic: Arithmetic, finish: Callable[[Array], Array] | None = None) -> Array:
        scores = self.run(self.steps(), arithmetic, partial(run_step, arithmetic))
        return finish(scores) if finish else scores

    def run(self, steps: list[list[Step]], arithmetic: Arithmetic, runner: StepRunner) -> Array:
        """The entries. A search may bring its own `runner`, to choose the weights as it goes."""
        graph, tables = self.graph, _Tables(self, arithmetic)
        last_readers = {
            source: place
            for place, each in enumerate(steps)
            for step in each
            for source in step.batch.sources
        }
        for place, of_node in enumerate(steps):
            if of_node:
                tables.add(place, of_node, runner)
            for source in {source for step in of_node for source in step.batch.sources}:
                if last_readers[source] == place:
                    tables.values.pop(source, None)
        spend(prod(self.shape))
        scores = tables.read(len(steps) - 1, np.array([graph.sites - 1]), np.array([0]))
        return broadcast(scores, (1, 1, *self.shape)).reshape(*self.shape)


def run_step(arithmetic: Arithmetic, step: Step, read: list[Array | None]) -> Array:
    """The one forward pass does the work, on the node and the matrix that were cut down."""
    node = step.node
    slots = node.slot + 1 if isinstance(node, Linear) and node.slot is not None else 0
    weights = Weights(() if step.matrix is None else ((step.matrix,),) * slots)
    value = Evaluation(weights, arithmetic, _no_features).site(node, int(step.batch.positions[0]), read)
    if isinstance(node, Map) and len(value) > len(step.channels):  # The neighbours under LRN.
        return value.take(step.wanted[0].searchsorted(step.channels), 0)
    return value if value.ndim == 4 else value.reshape(len(value), 1, 1, 1)


def _no_features(patch: int) -> Array:
    raise AssertionError("a step reads tables, and never a patch")


def numbers_in(step: Step, shape: tuple[int, int], varies: Indices) -> int:
    """How many numbers the step reads and writes in a submatrix of this shape, where sites vary so."""
    batch, numbers = step.batch, len(step.channels) * prod(_extent(step.batch.varies, shape))
    if step.wanted:
        of_taps = np.bitwise_or.reduce(varies[batch.reads], axis=0).tolist()
        numbers += sum(len(wanted) * prod(_extent(tap, shape)) for wanted, tap in zip(step.wanted, of_taps))
    return numbers * len(batch.positions)


def _extent(varies: int, shape: tuple[int, int]) -> tuple[int, int]:
    return shape[0] if varies & BY_ROW else 1, shape[1] if varies & BY_COLUMN else 1


class _Tables:
    """At the row input i and the column input j, a site is at `start + i * row_step + j * column_step`."""

    def __init__(self, matrix: OnBackground, arithmetic: Arithmetic) -> None:
        self.matrix, self.arithmetic, self.varies = matrix, arithmetic, matrix.schedule().varies
        self.values: dict[int, Array] = {}  # By the node's place, as are its live `channels`.
        self.channels: dict[int, Indices] = {}
        self.starts = np.zeros_like(self.varies)
        self.column_steps = np.where(self.varies & BY_COLUMN, 1, 0)
        self.row_steps = np.where(self.varies & BY_ROW, np.where(self.column_steps, matrix.shape[1], 1), 0)

    def add(self, place: int, steps: list[Step], runner: StepRunner) -> None:
        channels, used = steps[0].channels, 1
        parts = [self.arithmetic.lift(np.zeros((len(channels), 1), np.int64))]
        for step in steps:
            batch, numbers = step.batch, numbers_in(step, self.matrix.shape, self.varies)
            if numbers > MAX_NUMBERS:
                raise TooLarge("the evidence is too large to check: a layer has too many values")
            spend(500 + 100 * len(step.wanted) + numbers)
            if isinstance(step.node, Input):
                value = self._patches(step)
            else:
                taps = zip(batch.sources, batch.reads.T, step.wanted)
                value = runner(step, [self.read(*tap) if len(tap[-1]) else None for tap in taps])
            extent, count = _extent(batch.varies, self.matrix.shape), len(batch.positions)
            parts.append(broadcast(value, (len(channels), count, *extent)).reshape(len(channels), -1))
            self.starts[step.node.first + batch.positions] = used + prod(extent) * np.arange(count)
            used += prod(extent) * count
        self.values[place], self.channels[place] = self.arithmetic.concatenate(parts, 1), channels

    def read(self, place: int, sites: Indices, wanted: Indices) -> Array:
        """[channel, site, row input, column input]. An axis along which none of them varies has one entry."""
        height, width = _extent(int(np.bitwise_or.reduce(self.varies[sites])), self.matrix.shape)
        at = sites[:, None, None]
        of_rows = self.starts[at] + self.row_steps[at] * np.arange(height)[:, None]
        entries = np.asarray(of_rows + self.column_steps[at] * np.arange(width), np.int64)
        table = self.values[place]
        if len(wanted) == len(table):
            return table.take(entries, 1)
        lines: Indices = self.channels[place].searchsorted(wanted)[:, None, None, None]
        picked: Array = table.reshape(-1).take(lines * table.shape[1] + entries, 0)
        return picked

    def _patches(self, step: Step) -> Array:
        matrix, templates = self.matrix, np.full((1, 1, 1), self.matrix.background)
        if step.batch.varies == BY_ROW:
            templates = matrix.left.T[:, :, None]
        elif step.batch.varies == BY_COLUMN:
            templates = matrix.right.T[:, None, :]
        features = template_features(matrix.graph, matrix.weights, self.arithmetic)
        return features.take(step.channels, 0).take(templates, 1)
