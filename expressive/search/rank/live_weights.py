"""Random weights under which a network stays alive: no ReLU is always off, and no tanh saturates or vanishes.

The network runs once in floats, on the inputs of a submatrix. When a row of a matrix is first needed, it
sees the values that it is about to read. It is then the best of a few random rows, scaled so that its results
have a size near 1, with a bias that puts the wanted share of them above 0.
"""

from collections import Counter, defaultdict
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.background import OnBackground, run_step
from expressive.checker.arithmetic.live_channels import Step
from expressive.checker.exact import simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.short_weights import short_range
from expressive.checker.graph.weights import Cell, Sparse, Weights
from expressive.checker.wiring.nodes import PADDING, Linear
from expressive.numerics.float_matrix import Floats
from expressive.numerics.floats import FLOATS

_MOST_OWN_MATRICES = 64  # In an unshared network with more, the positions of a layer all get the same one.
_CANDIDATES = 8  # For each row.
_SAMPLES = 128  # Of the values that a row reads.
_LARGEST = 99
_EXTREME = 2.0**200  # Past this size, or below its inverse, values are left as they are.


class Style(NamedTuple):
    """The `share` of its results that a row should make positive. At 1, no weight is negative.

    Under `weight_bits` nothing can be scaled, so `small` weights are what keeps a bounded activation alive.
    """

    share: float
    small: bool


# Signs cancel, and each layer that mixes them costs floats some of the digits that settle comparisons.
# So in a deep network of exact operators, all layers but a few only hand on what they read.
_MOST_MIXING_LAYERS = 10
_HANDING_ON = Style(share=1, small=True)
_HANDED_SIZE = 1 / 8  # A gate is nearly constant on such values, so it does not magnify their errors.


def narrow_pattern(graph: Graph, width: int) -> Weights:
    """Ones where weights are to be drawn: in the biases, and on so many channels of each tap and group.

    Those are the first and the last channels, so that both ends of a concatenation are read.
    """
    nodes = {node.slot: node for node in graph.linears}
    has_few = sum(slot.matrices for slot in graph.slots) <= _MOST_OWN_MATRICES

    def ones(node: Linear, shape: tuple[int, int]) -> Sparse:
        taps = node.taps.shape[1]
        channels = range((shape[1] - node.bias) // max(taps, 1))
        ends = {*channels[: width // 2], *channels[-(width // 2) :]}
        columns = [tap * len(channels) + channel for tap in range(taps) for channel in ends]
        if node.bias:
            columns.append(shape[1] - 1)
        return Sparse(shape, 0, tuple((None, column, 1) for column in columns))

    matrices = []
    for place, slot in enumerate(graph.slots):
        count = slot.matrices if has_few else len(slot.inputs)
        matrices.append(tuple(ones(nodes[place], slot.shape(index)) for index in range(count)))
    return Weights(tuple(matrices))


def live_weights(
    pattern: OnBackground, steps: list[list[Step]], style: Style, generator: np.random.Generator
) -> Weights:
    """Weights where those of the `pattern` are not 0, which suit its inputs. The `steps` are its own."""
    drawing = _Drawing(pattern.graph, pattern.weights, style, generator)
    with np.errstate(all="ignore"):
        pattern.run(steps, FLOATS, drawing.run)
    return drawing.weights()


def _mixing_slots(graph: Graph) -> set[int]:
    """The first three, the last three, and some between them."""
    slots = range(len(graph.slots))
    if graph.is_smooth or graph.is_polynomial or len(slots) <= _MOST_MIXING_LAYERS:
        return set(slots)
    between = np.linspace(2, len(slots) - 3, _MOST_MIXING_LAYERS - 4).round().astype(int).tolist()
    return {*slots[:3], *between, *slots[-3:]}


class _Drawing:
    def __init__(self, graph: Graph, pattern: Weights, style: Style, generator: np.random.Generator) -> None:
        self.graph, self.pattern, self.style, self.generator = graph, pattern, style, generator
        self.nodes_of_slot = Counter(node.slot for node in graph.linears)
        self.without_bias = {node.slot for node in graph.linears if not node.bias}
        self.mixing_slots = _mixing_slots(graph)
        # The rows so far, by their matrix's slot and index, and then by their channel.
        self.rows: dict[tuple[int, int], dict[int, Floats]] = defaultdict(dict)

    def weights(self) -> Weights:
        def matrix(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
            cells: list[Cell] = []
            for channel, row in self.rows[slot, index].items():
                cells += [(channel, k, simplest(Fraction(row[k]))) for k in np.flatnonzero(row).tolist()]
            return Sparse(shape, 0, tuple(cells))

        return Weights(
            tuple(
                tuple(matrix(slot, index, each.shape) for index, each in enumerate(matrices))
                for slot, matrices in enumerate(self.pattern.matrices)
            )
        )

    def run(self, step: Step, read: list[Array | None]) -> Array:
        node = step.node
        if step.matrix is None or not isinstance(node, Linear) or node.slot is None:
            return run_step(FLOATS, step, read)
        matrices = self.pattern.matrices[node.slot]
        index = int(node.matrices[step.batch.positions[0]]) % len(matrices)
        rows, channels = self.rows[node.slot, index], step.channels.tolist()
        if not rows.keys() >= set(channels):
            drawn = self._drawn(node, step.matrix != 0, self._samples(step, read))
            for channel, columns, values in zip(channels, step.columns, drawn):
                row = np.zeros(matrices[index].shape[1])
                row[columns[columns != PADDING]] = values[columns != PADDING]
                rows.setdefault(channel, row)
        matrix = np.take_along_axis(np.array([rows[channel] for channel in channels]), step.columns, 1)
        return run_step(FLOATS, step._replace(matrix=np.where(step.matrix, matrix, 0)), read)

    def _samples(self, step: Step, read: list[Array | None]) -> Floats:
        """[column of the step's matrix, sample]: what it multiplies, at random positions and inputs."""
        assert step.matrix is not None
        samples = np.zeros((step.matrix.shape[1], _SAMPLES))
        samples[-1:] = 1  # For the bias. Without one, the last tap overwrites it.
        width = max(map(len, step.wanted), default=0)
        shape = np.broadcast_shapes((1, 1, 1), *{tap.shape[1:] for tap in read if tap is not None})
        positions, rows, columns = np.unravel_index(self.generator.integers(0, prod(shape), _SAMPLES), shape)
        for k, tap in enumerate(read):
            seen = 0 if tap is None else np.broadcast_to(tap, (width, *shape))[:, positions, rows, columns]
            samples[k * width : (k + 1) * width] = seen
        read_rows = samples[: len(read) * width]
        if not read_rows.any():  # As the state of a recurrence is, at its first step.
            read_rows[:] = self.generator.uniform(-1, 1, read_rows.shape)
        return np.nan_to_num(samples).clip(-_EXTREME, _EXTREME)

    def _drawn(self, node: Linear, is_allowed: Array, samples: Floats) -> Floats:
        """A row for each channel of a step."""
        has_bias = node.slot not in self.without_bias
        is_short = self.graph.net.weight_bits is not None and node.slot != self.graph.output.slot
        style = self.style if node.slot in self.mixing_slots else _HANDING_ON
        candidates = self._candidates(is_allowed, style, is_short)
        if has_bias:
            candidates[..., -1] = 0
        results = candidates @ samples  # [channel, candidate, sample]

        # A bias can cancel what does not vary. It cannot in a recurrence, where that changes at each step.
        sizes = np.sqrt((results**2).mean(axis=2))
        if has_bias and self.nodes_of_slot[node.slot] == 1:
            deviations = results.std(axis=2)
            sizes = np.where(deviations > sizes * 1e-9, deviations, sizes)
        is_usable = sizes > 1 / _EXTREME
        if self.nodes_of_slot[node.slot] > 1 and not (self.graph.is_smooth or self.graph.is_polynomial):
            # The first state may be small by chance. A matrix that made up for it would do so at every step.
            sizes = np.maximum(sizes, np.linalg.norm(candidates, axis=2))
        exponents = np.round(np.log2(np.where(is_usable, sizes, 1)))

        faults = np.where(is_usable, 0.0, 100.0)
        if not has_bias:
            faults += np.abs((results > 0).mean(axis=2) - style.share).round(1)
        if is_short and style.small:
            faults += np.abs(exponents) / 16
        best = np.arange(len(faults)), faults.argmin(axis=1)
        rows, size = candidates[best], 2.0 ** exponents[best]
        if has_bias:
            rows[:, -1] = self._biases(results[best] / size[:, None], style) * size
        if is_short:
            return np.asarray(rows)
        return np.asarray(rows / size[:, None] * (_HANDED_SIZE if style is _HANDING_ON else 1))

    def _biases(self, results: Floats, style: Style) -> Floats:
        """Multiples of 1/64, for results [channel, sample] of a size near 1."""
        shifts = np.ceil(-64 * np.quantile(results, 1 - style.share, axis=1))
        if style.share == 1:
            shifts = np.maximum(shifts, 0)
        if style is not _HANDING_ON:  # There, each bias would drown the signal a little more.
            shifts += self.generator.integers(2, 32, len(results))
        return np.asarray(shifts / 64)

    def _candidates(self, is_allowed: Array, style: Style, is_short: bool) -> Floats:
        """Integers [channel, candidate, column]."""
        low, high, bits = -_LARGEST, _LARGEST, self.graph.net.weight_bits
        if is_short and bits is not None:
            allowed = short_range(2 if style.small else min(bits, 8))
            low, high = allowed[0], allowed[-1]
        shape = len(is_allowed), _CANDIDATES, is_allowed.shape[1]
        integers = self.generator.integers(0 if style.share == 1 else low, high + 1, shape)
        if self.graph.is_polynomial and not is_short:  # In a long product, one zero is the end of a channel.
            integers[integers == 0] = 1
        if is_short and style.small:  # From full rows to ones with few entries.
            densities = np.geomspace(1, min(1, 4 / max(shape[2], 1)), _CANDIDATES)
            integers *= self.generator.random(shape) < densities[:, None]
        return np.asarray(integers * is_allowed[:, None], np.float64)
