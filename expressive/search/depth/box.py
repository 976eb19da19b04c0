"""Boxes of weights in which every point equals a small shallow network. See proofs/box.md."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial
from math import log10
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.errors import Rejected
from expressive.checker.exact import Number, simplest
from expressive.checker.facts import BoxShape, ShallowBox
from expressive.checker.graph.family import is_shared
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Sparse, Weights, dense
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.box import Box
from expressive.checker.rules.box.regular import suits
from expressive.checker.rules.box.sides import patch_readers
from expressive.checker.statements.rival import channels_for_box
from expressive.checker.wiring.nodes import PADDING, Indices, Linear
from expressive.search.depth.dead import Signs, dead_signs

# The shapes whose scores depend on every patch come first, and the one whose scores are constant last.
SHAPES: tuple[BoxShape, ...] = ("order", "additive", "product", "pattern", "dead")

# At the centre of a pattern: the first layer's weight on template 1, and its bias.
ON_PATTERN, PATTERN_BIAS = 2, Fraction(-1, 4)
# Later biases must not outweigh the pattern, which fades from layer to layer. These are tried in turn.
_LATER_BIASES = tuple(Fraction(-1, 2**bits) for bits in (4, 16, 48, 120, 1000))

_SIZE_OF_ZERO = Fraction(1, 4)  # A zero of the centre moves as far as a weight of this size.


@dataclass(frozen=True)
class Region:
    """A box by its centre: a weight w may move by `radius` * |w|, and a zero by a quarter of `radius`.

    A dead box has the `signs` of its slots. In a pattern, the biases above the first layer are `later_bias`.
    """

    graph: Graph
    shape: BoxShape
    signs: Signs = ()
    later_bias: Number = PATTERN_BIAS

    @cached_property
    def radius(self) -> Fraction:
        """An order box must keep K values apart through L layers, which any radius up to 1/(4KL) does."""
        if self.shape != "order":
            return Fraction(1, 4)
        values = self.graph.templates if is_shared(self.graph) else self.graph.size + 1
        least_denominator = 4 * values * len(self.graph.channels)
        return Fraction(1, 2 ** (least_denominator - 1).bit_length())  # The next power of two.

    @property
    def zero_radius(self) -> Fraction | None:
        """How far a zero of the centre may move, if it has one. The biases of an order box are zeros."""
        has_zeros = 0 in self.signs or (self.shape == "order" and self.graph.has_bias)
        return self.radius * _SIZE_OF_ZERO if has_zeros else None

    @cached_property
    def centre(self) -> Weights:
        return _weights(self, lambda weight: weight)

    @cached_property
    def corners(self) -> tuple[Weights, Weights]:
        return self._corner(-1), self._corner(1)

    def _corner(self, side: int) -> Weights:
        parts = self.radius.denominator

        def moved(weight: Number) -> Number:
            if weight == 0:
                return side * self.radius * _SIZE_OF_ZERO
            return Fraction(weight * (parts + side if weight > 0 else parts - side), parts)

        return _weights(self, moved)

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
            return log10(2 * (max(weight, -weight) or _SIZE_OF_ZERO) / self.radius.denominator)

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


def find_region(
    graph: Graph, rival: Graph, shapes: Iterable[BoxShape] = SHAPES, channels: int = 1
) -> Region | None:
    """A box of the first of these shapes that suits the network, and fits into a rival of this width."""
    if graph.net.weight_bits is not None:
        return None
    for shape in shapes:
        needed = channels_for_box(graph, rival, shape) if suits(graph, shape) else None
        if needed is None or needed > channels:
            continue
        if region := next(regions(graph, shape), None):
            return region
    return None


def regions(graph: Graph, shape: BoxShape) -> Iterator[Region]:
    """Boxes of a shape that suits the network."""
    if shape == "dead":
        if signs := dead_signs(graph):
            yield Region(graph, shape, signs)
    elif any("weights" in table for table in graph.net.tables):
        return  # The centres below give each matrix one task, and a tied one has several.
    elif shape != "pattern":
        yield Region(graph, shape)
    elif firing_position(graph) is not None:
        yield from filter(_is_accepted, (Region(graph, shape, later_bias=bias) for bias in _LATER_BIASES))


def _is_accepted(region: Region) -> bool:
    try:
        return bool(region.facts.of(ShallowBox))
    except Rejected:
        return False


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
    return position if padded_alike == 1 or not _shares_first_layer(graph) else None


def _shares_first_layer(graph: Graph) -> bool:
    return graph.slots[0].matrices == 1


def on_patches(graph: Graph, node: Linear) -> NDArray[np.bool_]:
    """For each position, whether its matrix is one that reads patches."""
    readers = patch_readers(graph, node)
    is_one_matrix = not node.matrices.any()
    return np.full(node.size, readers.any()) if is_one_matrix else readers


def later_weight(node: Linear) -> Fraction:
    """In a pattern: the power of two with which the channels of one tap add up to 1, or somewhat less."""
    columns_of_a_tap = (node.inputs[0] - node.bias) // node.taps.shape[1]
    return Fraction(1, 2 ** (columns_of_a_tap - 1).bit_length())


def gains(graph: Graph) -> list[Indices]:
    """For each linear map and each position, what the weights in a row of a sum's centre add up to.

    In a chain, that undoes the average below, so that long chains keep small numbers.
    """
    of_sites = np.ones(graph.sites, np.int64)
    if not graph.is_chain:
        return [of_sites[node.span] for node in graph.linears]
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


def _weights(region: Region, change: Callable[[Number], Number]) -> Weights:
    """The centre, with each weight changed. A repeated matrix is one object, so the JSON form is short."""
    graph = region.graph
    change_cells = cache(lambda cells: tuple((row, column, change(weight)) for row, column, weight in cells))

    @lru_cache(maxsize=8)
    def matrix(size: tuple[int, int], bias: Number | None, entries: _Entries) -> Sparse:
        cells = entries.cells if bias is None else (*entries.cells, (None, size[1] - 1, bias))
        return Sparse(size, change(entries.fill), change_cells(cells))

    if region.shape == "dead":
        return Weights(
            tuple(
                tuple(matrix(slot.shape(index), None, _Entries(sign)) for index in range(slot.matrices))
                for slot, sign in zip(graph.slots, region.signs)
            )
        )

    slots: list[dict[int, Sparse]] = [{} for _ in graph.slots]
    reading_patches = cache(partial(_on_patches, graph, region.shape))
    reading_pooled = cache(partial(_on_pooled, region.shape))
    for node, gain in zip(graph.linears, gains(graph)):
        assert node.slot is not None, "only a dead box allows fixed matrices"
        slot, are_on_patches = graph.slots[node.slot], on_patches(graph, node)
        for position, index in enumerate(node.matrices[: slot.matrices].tolist()):
            size, is_on_patches = slot.shape(index), bool(are_on_patches[position])
            if is_on_patches:
                entries = reading_patches(node.taps.shape[1])(position, int(node.taps[position, 0]))
            elif region.shape == "pattern":
                entries = _Entries(later_weight(node))
            else:
                entries = reading_pooled(int(gain[position]), size[1] - node.bias)
            bias = _bias(region, is_on_patches) if node.bias else None
            slots[node.slot][index] = matrix(size, bias, entries)
    return Weights(tuple(tuple(slot[index] for index in range(len(slot))) for slot in slots))


def _bias(region: Region, is_on_patches: bool) -> Number:
    if region.shape == "pattern":
        return PATTERN_BIAS if is_on_patches else region.later_bias
    return 1 if region.shape == "additive" else 0


def _on_patches(graph: Graph, shape: BoxShape, taps: int) -> Callable[[int, int], _Entries]:
    """The matrix that reads so many patches, given its position and its first patch."""
    templates = graph.templates
    match shape:
        case "order" if not is_shared(graph):
            return lambda position, patch: _Entries(graph.size - patch + 1, ((None, 0, 1),))
        case "order":
            entries = _Entries(1, tuple((None, template, template + 1) for template in range(1, templates)))
        case "additive":
            entries = _Entries(2, tuple((None, tap * templates, 1) for tap in range(taps)))
        case "product":
            entries = _Entries(-1, ((0, 0, 1), *((0, template, 2) for template in range(1, templates))))
        case "pattern":
            # Any other template outweighs all that the firing position gains from template 1.
            firing, silent = firing_position(graph), _Entries(-4 * taps)
            read = np.flatnonzero(graph.linears[0].taps[firing] != PADDING).tolist()
            entries = silent._replace(cells=tuple((None, tap * templates + 1, ON_PATTERN) for tap in read))
            if not _shares_first_layer(graph):
                return lambda position, patch: entries if position == firing else silent
    return lambda position, patch: entries


def _on_pooled(shape: BoxShape, gain: int, inputs: int) -> _Entries:
    """Any other matrix. No average is applied under the shape `order`, so its gain is 1."""
    if shape == "product":
        return _Entries(-1, ((0, None, 1),))
    return _Entries(simplest(Fraction(gain, inputs)))
