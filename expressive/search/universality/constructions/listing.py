"""A block of channels for each input whose score is unusual, by the steps of proofs/lookup.md.

Channel 0 of each layer is constant, and the blocks follow it.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.views import ChainLayer
from expressive.checker.rules.lookup import Step, block_sizes
from expressive.checker.wiring.nodes import PADDING, Linear
from expressive.numerics.rational import Rationals, distinct_columns, plain
from expressive.search.universality.constructions.blueprint import BIAS, MAX_CELLS, Blueprint, Column
from expressive.search.universality.lookup import plan

Row = list[tuple[Column, Number]]


class DistanceLine(NamedTuple):
    """The pre-activation `start + slope * distance`."""

    start: Number
    slope: Number


class Channel(NamedTuple):
    """One channel of a block: its line at each position of a window, and its sign in the block's sum."""

    lines: list[DistanceLine]
    sign: int


class Reading(NamedTuple):
    """At a site, channel 0 is `constant`, and the distance is `shift` plus a block times `weights`."""

    constant: Number
    shift: Number
    weights: list[Number]


class Unusual(NamedTuple):
    """A tensor's commonest entry, the inputs that have another, and by how much each of those exceeds it."""

    usual: Number
    inputs: list[list[int]]
    excesses: list[Number]


def unusual(tensor: Rationals) -> Unusual:
    first, labels = distinct_columns(tensor.reshape(1, -1))
    usual = tensor.flat[first[np.bincount(labels).argmax()]]
    differs = tensor != usual
    return Unusual(plain(usual), np.argwhere(differs).tolist(), list(map(plain, tensor[differs] - usual)))


def by_listing(graph: Graph, tensor: Rationals) -> Blueprint | None:
    found = plan(graph)
    if found is None:
        return None
    usual, inputs, excesses = unusual(tensor)
    blocks = list(block_sizes(graph, found.steps))
    cells = sum(
        block * (below + 1) * (linear.taps.size if step.tap is None else linear.size)
        for step, linear, block, below in zip(found.steps, graph.linears, blocks, [graph.templates, *blocks])
    )
    if cells * max(len(inputs), 1) > MAX_CELLS:
        return None
    writer = _ListingWriter(graph, inputs)
    for layer, step, block in zip(graph.chain, found.steps, blocks):
        writer.write_layer(layer, step, block)
    # The score is the usual entry, plus each excess times 1 minus its input's flag.
    row = writer.constant(graph.output, 0, usual + sum(excesses))
    for index, excess in enumerate(excesses):
        row += writer.distance(0, graph.chain[-1].top.first, index, -excess)
    writer.blueprint.add(graph.output.layer, 0, 0, row)
    return writer.blueprint


class _ListingWriter:
    def __init__(self, graph: Graph, inputs: list[list[int]]) -> None:
        self.graph, self.inputs = graph, inputs
        self.readings: dict[int, Reading] = {}
        self.blueprint = Blueprint("each input with an unusual score gets channels that respond to it alone")

    def constant(self, linear: Linear, position: int, value: Number) -> Row:
        """The weights that give a position this value on every input."""
        if linear.bias:
            return [(BIAS, value)]
        tap = int((linear.taps[position] != PADDING).argmax())
        return self._constant_from(tap, int(linear.taps[position, tap]), value)

    def _constant_from(self, tap: int, site: int, value: Number) -> Row:
        if site < self.graph.size:
            return [((tap, template), value) for template in range(self.graph.templates)]
        return [((tap, 0), Fraction(value, self.readings[site].constant))]

    def distance(self, tap: int, site: int, index: int, scale: Number) -> Row:
        """The weights that give a multiple of a site's distance to the input with this index."""
        if site < self.graph.size:
            return [*self._constant_from(tap, site, scale), ((tap, self.inputs[index][site]), -scale)]
        _, shift, weights = self.readings[site]
        block = enumerate(weights, 1 + index * len(weights))
        row: Row = [((tap, channel), scale * weight) for channel, weight in block]
        return row + self._constant_from(tap, site, scale * shift)

    def write_layer(self, layer: ChainLayer, step: Step, block: int) -> None:
        # Windows that overlap ask the same of a position that they share.
        levels: dict[int, Number] = {}
        lines: dict[int, list[DistanceLine]] = {}
        for site, window, divisor in zip(layer.top.sites.tolist(), layer.windows, layer.divisors.tolist()):
            filling = next(each for each in _fillings(step, len(window)) if _pooled(layer, each) != 0)
            channels = _block(step, window)
            levels |= zip(window, filling)
            lines |= {p: [each.lines[place] for each in channels] for place, p in enumerate(window)}
            shift, weights = _read_distance(layer, step, channels)
            weights = [weight * divisor for weight in weights] + [0] * (block - len(weights))
            self.readings[site] = Reading(Fraction(_pooled(layer, filling), divisor), shift, weights)
        for position, level in levels.items():
            self.blueprint.add(layer.index, position, 0, self.constant(layer.linear, position, level))
            if step.position in (None, position):
                self._write_blocks(layer.linear, position, step, lines[position], block)

    def _write_blocks(
        self, linear: Linear, position: int, step: Step, lines: list[DistanceLine], block: int
    ) -> None:
        taps = enumerate(linear.taps[position].tolist())
        heard = [(tap, site) for tap, site in taps if site != PADDING and step.tap in (None, tap)]
        for place, (start, slope) in enumerate(lines):
            constant = self.constant(linear, position, start)
            for index in range(len(self.inputs)):
                row = [cell for tap, site in heard for cell in self.distance(tap, site, index, slope)]
                self.blueprint.add(linear.layer, position, 1 + index * block + place, row + constant)


def _block(step: Step, window: list[int]) -> list[Channel]:
    """The channels that one input has in a window. There are none if the window listens to nothing."""
    if step.position not in (None, *window):
        return []
    test, never = DistanceLine(step.on, step.off - step.on), DistanceLine(step.off, 0)
    if step.method == "corners":
        corners = product((test, never), repeat=len(window))
        return [Channel(list(lines), (-1) ** lines.count(never)) for lines in corners]
    signed_lines = {
        "and": [(test, 1)],
        "add": [(DistanceLine(0, 1), 1)],
        "kink": [(DistanceLine(0, 1), 1), (DistanceLine(-1, 1), -1)],
    }
    return [
        Channel(
            [line if step.position in (None, position) else DistanceLine(0, 0) for position in window], sign
        )
        for line, sign in signed_lines[step.method]
    ]


def _read_distance(layer: ChainLayer, step: Step, channels: list[Channel]) -> tuple[Number, list[Number]]:
    """The shift and the weights that turn a block's sum into 0 on a match and, for a flag, into 1 if not."""
    if step.method == "add" or not channels:
        return 0, [1] * len(channels)
    match, mismatch = (
        sum(
            sign * _pooled(layer, (start + slope * flag for start, slope in lines))
            for lines, sign in channels
        )
        for flag in (0, 1)
    )
    unit = Fraction(1, mismatch - match)
    return -match * unit, [channel.sign * unit for channel in channels]


def _fillings(step: Step, size: int) -> Iterable[tuple[Number, ...]]:
    """Pre-activations of a window, of which one is not pooled to 0. Only `corners` mixes the two values."""
    if step.method == "corners":
        return product((step.on, step.off), repeat=size)
    return [(step.on,) * size, (step.off,) * size]


def _pooled(layer: ChainLayer, pre_activations: Iterable[Number]) -> Number:
    return reduce(layer.pooling, map(layer.activation, pre_activations))
