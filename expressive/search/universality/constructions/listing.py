"""A block of channels for each input whose score is unusual. See proofs/lookup.md."""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from expressive.checker.exact import Number
from expressive.checker.legacy.old_chain import Chain, Mix, Pool
from expressive.checker.wiring.nodes import PADDING
from expressive.numerics.rational import Rationals, distinct_columns, plain
from expressive.search.universality.constructions.blueprint import BIAS, MAX_CELLS, Blueprint, Input
from expressive.search.universality.lookup import Step, copies, plan


class Reading(NamedTuple):
    """At a node, channel 0 is `constant`, and a distance is `shift` plus a block's weighted channels."""

    constant: Number
    shift: Number
    block: list[Number]


def unusual(tensor: Rationals) -> tuple[Number, list[tuple[list[int], Number]]]:
    """The commonest entry, and each other input with its entry's excess over that."""
    first, labels = distinct_columns(tensor.reshape(1, -1))
    usual = tensor.flat[first[np.bincount(labels).argmax()]]
    inputs = np.argwhere(tensor != usual).tolist()
    return plain(usual), [(x, plain(tensor[tuple(x)] - usual)) for x in inputs]


def by_listing(graph: Chain, tensor: Rationals) -> Blueprint | None:
    if (steps := plan(graph)) is None:
        return None
    usual, listed = unusual(tensor)
    blocks = [copies(step, pool) for step, (_, pool) in zip(steps, graph.layers)]
    cells = sum(
        size * (below + 1) * (len(mix.taps) if step.tap is not None else mix.taps.size)
        for step, mix, size, below in zip(steps, graph.mixes, blocks, [graph.templates, *blocks])
    )
    if cells * max(len(listed), 1) > MAX_CELLS:
        return None
    writer = _Writer(graph, [x for x, _ in listed])
    for step, (mix, pool), size in zip(steps, graph.layers, blocks):
        writer.layer(step, mix, pool, size)
    total, root, output = usual + sum(excess for _, excess in listed), graph.root, graph.output_mix.layer
    writer.blueprint.add(output, 0, 0, writer.constant(graph.output_mix, 0, total))
    for index, (_, excess) in enumerate(listed):
        writer.blueprint.add(output, 0, 0, writer.distance(0, root, index, -excess))
    return writer.blueprint


class _Writer:
    def __init__(self, graph: Chain, inputs: list[list[int]]) -> None:
        self.graph, self.inputs = graph, inputs
        self.readings: dict[int, Reading] = {}
        self.blueprint = Blueprint("each input with an unusual score gets channels that respond to it alone")

    def constant(self, mix: Mix, position: int, value: Number) -> list[tuple[Input, Number]]:
        if mix.bias:
            return [(BIAS, value)]
        tap = int((mix.taps[position] != PADDING).argmax())
        return self._one(tap, int(mix.taps[position, tap]), value)

    def _one(self, tap: int, node: int, value: Number) -> list[tuple[Input, Number]]:
        if node < self.graph.size:
            return [((tap, template), value) for template in range(self.graph.templates)]
        return [((tap, 0), Fraction(value, self.readings[node].constant))]

    def distance(self, tap: int, node: int, index: int, scale: Number) -> list[tuple[Input, Number]]:
        """The weights that give a multiple of a node's distance to the input with this index."""
        if node < self.graph.size:
            return [*self._one(tap, node, scale), ((tap, self.inputs[index][node]), -scale)]
        _, shift, block = self.readings[node]
        own = [((tap, 1 + index * len(block) + k), scale * weight) for k, weight in enumerate(block)]
        return own + self._one(tap, node, scale * shift)

    def layer(self, step: Step, mix: Mix, pool: Pool, size: int) -> None:
        # For each position: its constant channel, then each channel of a block as (at distance 0, slope).
        lines: dict[int, tuple[Number, list[tuple[Number, Number]]]] = {}
        for node, window in enumerate(pool.windows, pool.first):
            divisor = pool.divisor(node)
            levels, heard, (constant, shift, block) = _window(step, pool, window)
            lines |= {position: (level, heard.get(position, [])) for position, level in zip(window, levels)}
            padded = [weight * divisor for weight in block] + [0] * (size - len(block))
            self.readings[node] = Reading(Fraction(constant, divisor), shift, padded)
        for position, (level, channels) in lines.items():
            self.blueprint.add(mix.layer, position, 0, self.constant(mix, position, level))
            taps = [
                (tap, node)
                for tap, node in enumerate(mix.taps[position].tolist())
                if node != PADDING and step.tap in (None, tap)
            ]
            for index in range(len(self.inputs)):
                for k, (start, slope) in enumerate(channels):
                    weights = [w for tap, node in taps for w in self.distance(tap, node, index, slope)]
                    weights += self.constant(mix, position, start)
                    self.blueprint.add(mix.layer, position, 1 + index * size + k, weights)


def _window(
    step: Step, pool: Pool, window: list[int]
) -> tuple[list[Number], dict[int, list[tuple[Number, Number]]], Reading]:
    """The constant channel's pre-activations, the block's at each position that is heard, and the reading."""

    def pooled(values: list[Number]) -> Number:
        active = (pool.activation(value) for value in values)
        result: Number = reduce(lambda a, b: pool.pooling(a, b), active)
        return result

    def at(value: Number) -> Number:
        return pooled([value if position in heard else 0 for position in window])

    heard = [position for position in window if step.position in (None, position)]
    levels = next(levels for levels in _fillings(step, len(window)) if pooled(levels))
    constant, on, off = pooled(levels), step.on, step.off
    if not heard:
        return levels, {}, Reading(constant, 0, [])
    if step.method == "add":
        return levels, {p: [(0, 1)] for p in heard}, Reading(constant, 0, [1])
    if step.method == "kink":
        unit = Fraction(1, 1 + at(-1))
        return (
            levels,
            {p: [(0, 1), (-1, 1)] for p in heard},
            Reading(constant, at(-1) * unit, [unit, -unit]),
        )
    if step.method == "and":
        unit = Fraction(1, at(off) - at(on))
        return levels, {p: [(on, off - on)] for p in heard}, Reading(constant, -at(on) * unit, [unit])
    corners = range(1 << len(window))
    signs = [(-1) ** corner.bit_count() for corner in corners]
    difference = sum(sign * pooled(filling) for sign, filling in zip(signs, _fillings(step, len(window))))
    lines = {
        position: [(off, 0) if corner >> place & 1 else (on, off - on) for corner in corners]
        for place, position in enumerate(window)
    }
    return levels, lines, Reading(constant, 1, [Fraction(-sign, difference) for sign in signs])


def _fillings(step: Step, size: int) -> Iterator[list[Number]]:
    """Pre-activations of a window, of which one is not pooled to 0. Only `corners` mixes the two values."""
    if step.method == "corners":
        for corner in range(1 << size):
            yield [step.off if corner >> place & 1 else step.on for place in range(size)]
    else:
        yield from ([value] * size for value in (step.on, step.off))
