"""The narrow rival that equals a point of a box. See proofs/box.md."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT, Array
from expressive.checker.arithmetic.forward import Evaluation, scores
from expressive.checker.description.description import Description
from expressive.checker.exact import Number, simplest
from expressive.checker.graph.family import is_shared
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Matrix, Sparse, Weights
from expressive.checker.statements.rival import is_shallow
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Reduce
from expressive.errors import ExpressiveError
from expressive.search.depth.box import (
    ON_PATTERN,
    PATTERN_BIAS,
    Region,
    firing_position,
    gains,
    later_weight,
    on_patches,
)


def centre_twin(region: Region, rival: Description) -> Weights:
    """The twin of the centre. All channels that are on are alike there, so the widths cost nothing."""
    graph = region.graph

    @cache
    def row(on_template_0: Number, on_others: Number) -> Sparse:
        return Sparse((1, graph.templates), on_others, ((0, 0, on_template_0),))

    is_read = graph.reaches_output[: graph.size].tolist()
    match region.shape:
        case "dead":
            return _filled(build(rival), 0, [0])
        case "product":
            return _channel(rival, [row(1, 2)], 1)
        case "pattern":
            return _pattern_twin(
                graph, rival, _pattern_score(region, is_on=False), _pattern_score(region, is_on=True)
            )
        case "additive":
            slopes, offset = _linear_form(graph)
            share = Fraction(offset, graph.size)
            by_slope = {slope: row(slope + share, 2 * slope + share) for slope in set(slopes)}
            return _channel(rival, [by_slope[slope] for slope in slopes], _undivided(rival))
        case "order" if is_shared(graph):
            ladder: Matrix = np.arange(1, graph.templates + 1)[None]
            rows = [ladder if read else row(1, 1) for read in is_read]
            return _channel(rival, [ladder] if all(is_read) else rows, 1)
        case "order":
            tops = [graph.size - patch + 1 if is_read[patch] else 1 for patch in range(graph.size)]
            return _channel(rival, [row(1, top) for top in tops], 1)


def point_twin(region: Region, rival: Description, weights: Weights) -> Weights:
    """The twin of any point of the box, read off the inputs that have at most one patch off template 0."""
    graph = region.graph
    if region.shape == "dead":
        return _constant_twin(graph, rival, weights)
    if region.shape == "pattern":
        off, on = scores(graph, weights, [np.arange(2)] * graph.size).tolist()
        return _pattern_twin(graph, rival, off, on)
    probe = fold(graph, _Probing(graph, weights))
    base = Fraction(probe.values[0, 0])
    table = np.full((graph.size, 1, graph.templates), base, dtype=object)
    table[probe.patches, 0, 1:] = probe.values[0, 1:].reshape(len(probe.patches), graph.templates - 1)
    match region.shape:
        case "order":
            return _channel(rival, list(table), 1)
        case "product":
            return _channel(rival, list(table / base), base)
        case "additive":
            return _channel(rival, list(table - base + base / graph.size), _undivided(rival))


def _constant_twin(graph: Graph, rival: Description, weights: Weights) -> Weights:
    """The twin has the network's output activation, so the two need only agree before it, on one input."""
    own, other = (build(net.replace(output_activation=None)) for net in (graph.net, rival))
    if own.is_smooth or (other.is_smooth and not other.output.bias):
        raise ExpressiveError("the twin of this point may need irrational weights. Use `twin`, the centre's.")
    blank = [0] * graph.size
    constant = scores(own, weights, blank).item()
    if other.output.bias:
        return _filled(other, 0, [0, constant])
    of_ones = scores(other, _ones(other, 1), blank).item()
    return _ones(other, simplest(Fraction(constant) / of_ones))


def _ones(rival: Graph, output: Number) -> Weights:
    """Hidden weights of 1. A shallow rival's biases stay 0, since only its activation of 1 is known."""
    if is_shallow(rival):
        return _channel(rival.net, [Sparse((1, rival.templates), 1)], output)
    return _filled(rival, 1, [output])


def _filled(rival: Graph, fill: int, output: Sequence[Number]) -> Weights:
    """All hidden weights are `fill`. The output map has one weight for all channels, and then any bias."""
    *hidden, last = rival.slots
    slots = [tuple(Sparse(slot.shape(index), fill) for index in range(len(slot.inputs))) for slot in hidden]
    weight, *biases = output
    cells = tuple((0, last.shape(0)[1] - 1, bias) for bias in biases)
    return Weights((*slots, (Sparse(last.shape(0), weight, cells),)))


def _undivided(rival: Description) -> int:
    """The output weight that makes a sum of the rival's pooling."""
    return rival.size if rival.layers[0].pooling.averaged else 1


def _channel(rival: Description, rows: Sequence[Matrix], *output: Number) -> Weights:
    """The rival's weights, from a matrix for each patch and a weight for each channel. Biases are 0."""

    @cache
    def with_bias(row: Sparse) -> Sparse:
        height, width = row.shape
        return Sparse((height, width + 1), row.fill, (*row.cells, (None, width, 0)))

    if rival.layers[0].bias:
        rows = [with_bias(row) if isinstance(row, Sparse) else np.hstack([row, [[0]]]) for row in rows]
    output_row = [simplest(weight) for weight in output]
    if rival.output_bias:
        output_row.append(0)
    return Weights((tuple(rows), (np.array([output_row], dtype=object),)))


def _pattern_twin(graph: Graph, rival: Description, off: Number, on: Number) -> Weights:
    """Channel 0 is always 1, and channel 1 is 1 when some patch breaks the pattern."""
    shape, tested = (2, rival.templates), set(graph.linears[0].taps[firing_position(graph)].tolist())
    tests, ignores = Sparse(shape, 1, ((1, 1, 0),)), Sparse(shape, 0, ((0, None, 1),))
    return _channel(
        rival, [tests if patch in tested else ignores for patch in range(rival.size)], on, off - on
    )


def _pattern_score(region: Region, is_on: bool) -> Number:
    """The score of a pattern's centre, off the pattern or on it, by a pass with one number for each site."""
    graph = region.graph
    first, firing = graph.linears[0], firing_position(graph)
    values = np.zeros(graph.sites + 1, dtype=object)  # The last entry is the padding's.
    if is_on:
        patches = int((first.taps[firing] != PADDING).sum())
        values[first.sites[firing]] = ON_PATTERN * patches + (PATTERN_BIAS if first.bias else 0)
    for node in graph.nodes[2:]:
        combine = np.maximum if isinstance(node, Reduce) and node.pooling.has("maximum") else np.add
        combined = combine.reduceat(values[node.reads], node.starts[:-1])
        if isinstance(node, Linear):
            gain = later_weight(node) * ((node.inputs[0] - node.bias) // node.taps.shape[1])
            affine = partial(_affine, gain, region.later_bias if node.bias else 0)
            combined = _of_each(affine, combined)
        elif isinstance(node, Map):
            combined = _of_each(node.activation, combined)
        elif isinstance(node, Reduce) and node.pooling.averaged:
            combined = np.frompyfunc(Fraction, 2, 1)(combined, node.divisors.astype(object))
        values[node.span] = combined
    return simplest(values[graph.sites - 1])


def _of_each(function: Callable[[Number], Number], values: Array) -> Array:
    """Most sites have the same value, which is computed once."""
    return np.array(list(map(cache(function), values)), dtype=object)


def _affine(gain: Number, bias: Number, value: Number) -> Number:
    return simplest(gain * value + bias)


def _linear_form(graph: Graph) -> tuple[list[Number], Number]:
    """The score of a sum's centre, as an offset plus a slope times each patch's value, which is 1 or 2.

    The score's slope in each site is handed down from the sites that read it.
    """
    slopes = np.zeros(graph.sites + 1, dtype=object)  # The last entry is the padding's.
    slopes[graph.output.first] = 1
    offset, row_sums = 0, dict(zip(graph.linears, gains(graph)))
    divide = np.frompyfunc(cache(lambda top, bottom: simplest(Fraction(top, bottom))), 2, 1)
    for node in reversed(graph.nodes[1:]):
        handed = slopes[node.span]
        if isinstance(node, Linear):
            offset += handed.sum() if node.bias else 0
            taps = np.where(on_patches(graph, node), 1, node.taps.shape[1])
            handed = np.asarray(divide(handed * row_sums[node], taps))
        elif isinstance(node, Reduce):
            handed = np.asarray(divide(handed, node.divisors))
        np.add.at(slopes, node.reads, np.repeat(handed, np.diff(node.starts)))
    return slopes[: graph.size].tolist(), offset


class _ProbedSite(NamedTuple):
    """Values [channel, input]: first all patches on template 0, then each of `patches` on each other one."""

    patches: Indices
    values: Array


class _Probing:
    """The visitor that computes each site only on the inputs that change a patch below it."""

    def __init__(self, graph: Graph, weights: Weights) -> None:
        self.others = graph.templates - 1
        identity = EXACT.lift(np.eye(self.others + 1, dtype=np.int64))
        self.evaluation = Evaluation(weights, EXACT, lambda patch: identity)

    def input(self, patch: int) -> _ProbedSite:
        return _ProbedSite(np.array([patch]), self.evaluation.input(patch))

    def linear(self, node: Linear, position: int, taps: list[_ProbedSite | None]) -> _ProbedSite:
        patches = _patches_of([tap for tap in taps if tap is not None])
        values = [None if tap is None else self._spread(tap, patches) for tap in taps]
        return _ProbedSite(patches, self.evaluation.linear(node, position, values))

    def map(self, node: Map, value: _ProbedSite) -> _ProbedSite:
        return _ProbedSite(value.patches, self.evaluation.map(node, value.values))

    def reduce(self, node: Reduce, position: int, members: list[_ProbedSite]) -> _ProbedSite:
        patches = _patches_of(members)
        values = [self._spread(member, patches) for member in members]
        return _ProbedSite(patches, self.evaluation.reduce(node, position, values))

    def _spread(self, probe: _ProbedSite, patches: Indices) -> Array:
        """The values on the inputs of more patches. To change one that is not below changes nothing."""
        columns = np.zeros((len(patches), self.others), dtype=np.int64)
        shape = len(probe.patches), self.others
        columns[np.searchsorted(patches, probe.patches)] = 1 + np.arange(prod(shape)).reshape(shape)
        return probe.values[:, np.append(0, columns)]


def _patches_of(probes: list[_ProbedSite]) -> Indices:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *(probe.patches for probe in probes)]))
