"""Boxes of weights in which every point equals a small shallow network. See proofs/box.md."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial
from math import log10
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import Number, simplest
from expressive.checker.facts import BoxShape, ShallowBox
from expressive.checker.graph.family import is_shared
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Sparse, Weights, dense
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.box import Box
from expressive.checker.rules.box.regular import suits
from expressive.checker.statements.rival import channels_for_box, realizes_box
from expressive.checker.wiring.nodes import PADDING, Indices

# The shapes whose scores depend on every patch come first, and the one whose scores are constant last.
SHAPES: tuple[BoxShape, ...] = ("order", "additive", "product", "pattern", "dead")
_OF_ONE_CHANNEL = tuple(shape for shape in SHAPES if channels_for_box(shape) == 1)

# At the centre of a pattern: the first layer's weight on template 1, any later weight, and any bias.
ON_PATTERN, LATER_WEIGHT, PATTERN_BIAS = 2, 3, Fraction(-1, 4)

# In a box of any other shape, a bias is like the weights beside it.
_BIASES: dict[BoxShape, Number] = {"order": 0, "additive": 1, "pattern": PATTERN_BIAS}


@dataclass(frozen=True)
class Region:
    """A box by its centre: a weight w may move by `radius` * |w|, and a zero by a quarter of `radius`."""

    graph: Graph
    shape: BoxShape

    @cached_property
    def radius(self) -> Fraction:
        """An order box must keep K values apart through L layers, which any radius up to 1/(4KL) does."""
        if self.shape != "order":
            return Fraction(1, 4)
        values = self.graph.templates if is_shared(self.graph) else self.graph.size + 1
        least_denominator = 4 * values * len(self.graph.channels)
        return Fraction(1, 2 ** (least_denominator - 1).bit_length())  # The next power of two.

    @cached_property
    def centre(self) -> Weights:
        return _weights(self.graph, self.shape, lambda weight: weight)

    @cached_property
    def corners(self) -> tuple[Weights, Weights]:
        return self._corner(-1), self._corner(1)

    def _corner(self, side: int) -> Weights:
        parts = self.radius.denominator

        def moved(weight: Number) -> Number:
            if weight == 0:
                return side * self.radius / 4
            return Fraction(weight * (parts + side if weight > 0 else parts - side), parts)

        return _weights(self.graph, self.shape, moved)

    @cached_property
    def box(self) -> Box:
        """The rule reads a regular box in the compact form, at every size."""
        lower, upper = (replace(corner, compact=True) for corner in self.corners)
        return Box(lower, upper, self.shape)

    @cached_property
    def facts(self) -> Facts:
        return derive(self.graph, self.box)

    @property
    def every_patch(self) -> bool:
        """Whether the score of every point depends on every patch."""
        return any(fact.feels_every_patch for fact in self.facts.of(ShallowBox))

    @cached_property
    def log10_volume(self) -> float:
        @cache
        def side(weight: Number) -> float:
            return log10(2 * (max(weight, -weight) or 1 / 4) / self.radius.denominator)

        @cache
        def volume(matrix: Sparse) -> float:
            """No two cells of the centre overlap."""
            height, width = matrix.shape
            total = height * width * side(matrix.fill)
            for row, column, weight in matrix.cells:
                entries = (height if row is None else 1) * (width if column is None else 1)
                total += entries * (side(weight) - side(matrix.fill))
            return total

        return sum(volume(each) for slot in self.centre.matrices for each in slot if isinstance(each, Sparse))

    def contains(self, point: Weights) -> bool:
        lower, upper = self.corners
        for slot, shapes in enumerate(self.graph.slots):
            for index in range(shapes.matrices):
                low, own, high = (EXACT.lift(dense(each.at(slot, index))) for each in (lower, point, upper))
                if not np.all((low <= own) & (own <= high)):
                    return False
        return point.F is None


def find_region(graph: Graph, rival: Graph, shapes: Iterable[BoxShape] = _OF_ONE_CHANNEL) -> Region | None:
    """A box of the first of these shapes that suits the network, and that the rival realizes."""
    for shape in shapes:
        is_possible = realizes_box(rival, shape) and suits(graph, shape)
        if is_possible and (shape != "pattern" or firing_position(graph) is not None):
            return Region(graph, shape)
    return None


def firing_position(graph: Graph) -> int | None:
    """For a pattern: a position of the first layer that can fire while no other does.

    Shared weights tell it from the others by its padding: every other position reads a patch there.
    """
    node = graph.linears[0]
    is_padding = node.taps == PADDING
    useful = np.flatnonzero(graph.reaches_output[node.span] & ~is_padding.all(axis=1))
    if len(useful) == 0:
        return None
    position = int(useful[0])
    padded_alike = is_padding[:, is_padding[position]].all(axis=1).sum()
    return position if padded_alike == 1 or not is_shared(graph) else None


def gains(graph: Graph) -> list[Indices]:
    """For each linear map and each position, what the weights in a row of a sum's centre add up to.

    That undoes the average below, so that long chains keep small numbers.
    """
    of_sites = np.ones(graph.sites, np.int64)
    for node in graph.reduces:
        if node.pooling.averaged:
            of_sites[node.span] = node.divisors.max()
    if graph.in_sequence:
        return [np.full(node.size, of_sites[node.first - 1]) for node in graph.linears]
    return [of_sites[node.taps[:, 0]] for node in graph.linears]


class _Entries(NamedTuple):
    """A matrix of the centre, but for its biases."""

    fill: Number
    cells: tuple[Cell, ...] = ()


def _weights(graph: Graph, shape: BoxShape, change: Callable[[Number], Number]) -> Weights:
    """The centre, with each weight changed. A repeated matrix is one object, so the JSON form is short."""
    on_patches, on_pooled = _on_patches(graph, shape), cache(partial(_on_pooled, shape))
    change_cells = cache(lambda cells: tuple((row, column, change(weight)) for row, column, weight in cells))

    @lru_cache(maxsize=8)
    def matrix(size: tuple[int, int], has_bias: bool, entries: _Entries) -> Sparse:
        cells = entries.cells
        if has_bias and shape in _BIASES:
            cells += ((None, size[1] - 1, _BIASES[shape]),)
        return Sparse(size, change(entries.fill), change_cells(cells))

    slots = []
    for node, slot, gain in zip(graph.linears, graph.slots, gains(graph)):
        matrices = []
        for position, read in enumerate(node.taps[: slot.matrices, 0].tolist()):
            size = slot.shape(position)
            if node.layer == 0 or 0 <= read < graph.size:
                entries = on_patches(position, read)
            else:
                entries = on_pooled(int(gain[position]), size[1] - node.bias)
            matrices.append(matrix(size, node.bias, entries))
        slots.append(tuple(matrices))
    return Weights(tuple(slots))


def _on_patches(graph: Graph, shape: BoxShape) -> Callable[[int, int], _Entries]:
    """The matrix that reads patches, given its position and its first patch."""
    templates, taps = graph.templates, graph.linears[0].taps.shape[1]
    match shape:
        case "order" if not is_shared(graph):
            return lambda position, patch: _Entries(graph.size - patch + 1, ((None, 0, 1),))
        case "order":
            entries = _Entries(1, tuple((None, template, template + 1) for template in range(1, templates)))
        case "additive":
            entries = _Entries(2, tuple((None, tap * templates, 1) for tap in range(taps)))
        case "product":
            entries = _Entries(-1, ((0, 0, 1), *((0, template, 2) for template in range(1, templates))))
        case "dead":
            entries = _Entries(-1)
        case "pattern":
            # Any other template outweighs all that the firing position gains from template 1.
            firing, silent = firing_position(graph), _Entries(-4 * taps)
            read = np.flatnonzero(graph.linears[0].taps[firing] != PADDING).tolist()
            entries = silent._replace(cells=tuple((None, tap * templates + 1, ON_PATTERN) for tap in read))
            if not is_shared(graph):
                return lambda position, patch: entries if position == firing else silent
    return lambda position, patch: entries


def _on_pooled(shape: BoxShape, gain: int, inputs: int) -> _Entries:
    """Any other matrix. No average is applied under the shape `order`, so its gain is 1."""
    match shape:
        case "order" | "additive":
            return _Entries(simplest(Fraction(gain, inputs)))
        case "product":
            return _Entries(-1, ((0, None, 1),))
        case "pattern":
            return _Entries(LATER_WEIGHT)
        case "dead":
            return _Entries(0)
