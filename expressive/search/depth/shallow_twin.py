"""The one shallow channel that equals a point of a box. See proofs/box.md."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT, Array
from expressive.checker.arithmetic.forward import Evaluation, scores
from expressive.checker.description.description import Description
from expressive.checker.exact import Number, simplest
from expressive.checker.graph.fold import fold
from expressive.checker.graph.weights import Matrix, Sparse, Weights
from expressive.checker.legacy.old_chain import Chain, build_chain
from expressive.checker.wiring.nodes import PADDING, Linear, Map, Reduce
from expressive.search.depth.box import Region


def centre_twin(region: Region, rival: Description) -> Weights:
    """The twin of the centre, where all live channels are alike. Its cost ignores the widths."""
    net, sparse = region.graph.net, cache(Sparse)
    shape, reached = (1, net.templates), region.reached.tolist()
    rows: list[Matrix]
    if region.shape == "dead":
        return _channel(rival, [Sparse(shape, 1)], 0)
    if region.shape == "pattern":
        return _pattern_twin(region, rival, *_two_scores(region))
    if region.shape == "product":
        return _channel(rival, [Sparse(shape, 2, ((0, 0, 1),))], 1)
    if region.shape == "additive":
        slopes, offset = _linear_form(region)
        share = Fraction(offset, net.size)
        rows = [sparse(shape, 2 * slope + share, ((0, 0, slope + share),)) for slope in slopes]
        return _channel(rival, rows, net.size if rival.layers[0].pooling.averaged else 1)
    if region.graph.shared:
        ladder, flat = np.arange(1, net.templates + 1)[None], Sparse(shape, 1)
        return _channel(
            rival, [ladder] if all(reached) else [ladder if live else flat for live in reached], 1
        )
    return _channel(
        rival, [sparse(shape, 1 + (net.size - i) * live, ((0, 0, 1),)) for i, live in enumerate(reached)], 1
    )


def point_twin(region: Region, rival: Description, weights: Weights) -> Weights:
    """The twin of any point of the box, read off the inputs that have at most one patch off template 0."""
    net = region.graph.net
    if region.shape == "pattern":
        off, on = scores(region.graph, weights, [np.arange(2)] * net.size).tolist()
        return _pattern_twin(region, rival, off, on)
    probe = fold(region.graph, _Probing(region.graph, weights))  # type: ignore[arg-type, var-annotated]
    base = Fraction(probe.values[0, 0])
    table = np.full((net.size, net.templates), base, dtype=object)
    table[probe.patches, 1:] = probe.values[0, 1:].reshape(len(probe.patches), net.templates - 1)
    if region.shape == "order":
        return _channel(rival, list(table[:, None]), 1)
    if region.shape == "product":
        return _channel(rival, list(table[:, None] / base), base)
    if region.shape == "additive":
        output = net.size if rival.layers[0].pooling.averaged else 1
        return _channel(rival, list(table[:, None] - base + base / net.size), output)
    ones = [Sparse((1, net.templates), 1)]
    return _channel(
        rival, ones, base / scores(build_chain(rival), _channel(rival, ones, 1), [0] * net.size).item()
    )


def _channel(rival: Description, rows: Sequence[Matrix], *output: Number) -> Weights:
    """The rival's weights, from a matrix for each patch and a weight for each channel. Biases are 0."""

    @cache
    def with_bias(row: Sparse) -> Sparse:
        height, width = row.shape
        return Sparse((height, width + 1), row.fill, (*row.cells, (None, width, 0)))

    if rival.layers[0].bias:
        rows = [with_bias(row) if isinstance(row, Sparse) else np.hstack([row, [[0]]]) for row in rows]
    last = np.array([[*map(simplest, output), *[0] * rival.output_bias]], dtype=object)
    return Weights((tuple(rows), (last,)))


def _pattern_twin(region: Region, rival: Description, off: Number, on: Number) -> Weights:
    """Channel 0 is always 1, and channel 1 is 1 when some patch breaks the pattern."""
    shape, viewed = (2, rival.templates), set(region.graph.mixes[0].taps[region.live].tolist())
    tests, ignores = Sparse(shape, 1, ((1, 1, 0),)), Sparse(shape, 0, ((0, None, 1),))
    return _channel(
        rival, [tests if patch in viewed else ignores for patch in range(rival.size)], on, off - on
    )


def _two_scores(region: Region) -> tuple[Number, Number]:
    """The centre's scores off the pattern and on it. Its channels are all alike, so one stands for all."""
    graph = region.graph
    values = np.zeros(len(graph.widths) + 1, dtype=object)  # The last entry takes the padding.
    for mix in graph.mixes:
        bias = Fraction(-1, 4) if mix.bias else 0
        if mix.layer:
            mixed = 3 * (graph.channels[mix.layer - 1] // mix.groups) * values[mix.taps].sum(axis=1) + bias
        else:
            mixed = np.zeros(len(mix.taps), dtype=object)
            mixed[region.live] = 2 * int((mix.taps[region.live] != PADDING).sum()) + bias
        if mix is not graph.output_mix:
            pool = graph.layers[mix.layer][1]
            pooled = np.maximum.reduceat(np.maximum(mixed, 0)[pool.members], pool.starts[:-1])
            values[pool.first : pool.first + len(pooled)] = pooled
    return bias, mixed[0]


def _linear_form(region: Region) -> tuple[list[Number], Number]:
    """The centre's score as an offset plus a slope times each patch's value, 1 or 2."""
    graph = region.graph
    slopes: list[Number] = [0] * len(graph.widths)
    slopes[graph.root] = region.gain(graph.output_mix, 0)
    offset: Number = int(graph.output_mix.bias)
    for mix, pool in reversed(graph.layers):
        pulls: list[Number] = [0] * len(mix.taps)
        for node, window in enumerate(pool.windows, pool.first):
            share = (
                simplest(Fraction(slopes[node], pool.divisor(node)))
                if pool.pooling.averaged
                else slopes[node]
            )
            for position in window:
                pulls[position] += share
        offset += sum(pulls) if mix.bias else 0
        for position, (taps, pull) in enumerate(zip(mix.taps.tolist(), pulls)):
            if mix.layer and (graph.in_sequence or taps[0] >= graph.size):
                pull = simplest(Fraction(pull * region.gain(mix, position), len(taps)))
            for tap in taps:
                if tap != PADDING:
                    slopes[tap] += pull
    return slopes[: graph.size], offset


class _Probe(NamedTuple):
    """Values [channel, input]: first all patches on template 0, then each of `patches` on each other one."""

    patches: Array
    values: Array


class _Probing:
    """The rule that evaluates each node only on the inputs that change a patch below it."""

    def __init__(self, graph: Chain, weights: Weights) -> None:
        self.others = graph.templates - 1
        identity = EXACT.lift(np.eye(self.others + 1, dtype=np.int64))
        self.evaluation = Evaluation(weights, EXACT, lambda patch: identity)

    def input(self, patch: int) -> _Probe:
        return _Probe(np.array([patch]), self.evaluation.input(patch))

    def linear(self, node: Linear, position: int, taps: list[_Probe]) -> _Probe:
        patches, values = self._aligned(taps)
        return _Probe(patches, self.evaluation.linear(node, position, values))

    def map(self, node: Map, value: _Probe) -> _Probe:
        return _Probe(value.patches, self.evaluation.map(node, value.values))

    def reduce(self, node: Reduce, position: int, members: list[_Probe]) -> _Probe:
        patches, values = self._aligned(members)
        return _Probe(patches, self.evaluation.reduce(node, position, values))

    def _aligned(self, probes: list[_Probe]) -> tuple[Array, list[Array]]:
        patches = np.unique(np.concatenate([np.zeros(0, np.int64), *(p.patches for p in probes if p)]))

        def spread(probe: _Probe) -> Array:
            columns = np.zeros((len(patches), self.others), dtype=np.int64)
            shape = len(probe.patches), self.others
            columns[np.searchsorted(patches, probe.patches)] = 1 + np.arange(prod(shape)).reshape(shape)
            return probe.values[:, np.append(0, columns)]

        return patches, [probe and spread(probe) for probe in probes]
