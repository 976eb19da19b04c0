"""Boxes of weights in which every point equals one shallow channel. See proofs/box.md."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from math import log10
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray

from expressive.checker.description.description import Description
from expressive.checker.exact import Number, simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Sparse, Weights
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.checker.wiring.nodes import PADDING
from expressive.search.depth.rival import kind_of, rival_kind
from expressive.search.legacy import LegacyEvidence, make_weights

Shape = Literal["order", "additive", "product", "pattern", "dead"]


@dataclass(frozen=True)
class Box(LegacyEvidence):
    """All weights between `lower` and `upper`. `shape` names the reason why each point is shallow."""

    rule = "box"
    shape: Shape
    lower: Weights
    upper: Weights


@dataclass(frozen=True)
class Region:
    """A box by its centre: a weight w may move by `radius` * |w|, and a zero by a quarter of `radius`."""

    graph: Chain
    shape: Shape

    @cached_property
    def radius(self) -> Fraction:
        """An order box must keep K values apart through L layers, which any radius up to 1/(4KL) does."""
        net = self.graph.net
        if self.shape != "order":
            return Fraction(1, 4)
        values = net.templates if self.graph.shared else net.size + 1
        return Fraction(1, 1 << (4 * values * len(net.layers) - 1).bit_length())

    @cached_property
    def centre(self) -> Weights:
        sparse = cache(Sparse)  # Equal matrices are one object, which keeps the JSON form short.
        return make_weights(self.graph, lambda mix, p, shape: sparse(shape, *self._entries(mix, p, shape[1])))

    @cached_property
    def corners(self) -> tuple[Weights, Weights]:
        return self._corner(-1), self._corner(1)

    @cached_property
    def box(self) -> Box:
        """The checker reads a box in the compact form, at every size."""
        lower, upper = (replace(corner, compact=True) for corner in self.corners)
        return Box(self.shape, lower, upper)

    @cached_property
    def log10_volume(self) -> float:
        @cache
        def size(weight: Number) -> float:
            return log10(2 * self.radius) + log10(max(weight, -weight) or 1 / 4)

        def volume(matrix: Sparse) -> float:
            height, width = matrix.shape
            rows = sum(into is None for _, into, _ in matrix.cells)
            total = height * width * size(matrix.fill)
            for out, into, weight in matrix.cells:
                count = width if into is None else height if out is None else 1
                replaced = matrix.cells[0][2] if rows and into is not None else matrix.fill
                total += count * (size(weight) - size(replaced))
            return total

        return sum(volume(m) for layer in self.centre.matrices for m in layer if isinstance(m, Sparse))

    @cached_property
    def reached(self) -> NDArray[np.bool_]:
        """Whether each patch has a path to the score."""
        return self.graph.reaches_output[: self.graph.size]

    @property
    def every_patch(self) -> bool:
        """Whether the score of every point depends on every patch."""
        return self.shape not in ("dead", "pattern") and self.graph.templates > 1 and bool(self.reached.all())

    @cached_property
    def live(self) -> int | None:
        """For a pattern: a position of the first layer that can fire while no other does.

        Shared weights tell it from the others by its padding: every other position reads a patch there.
        """
        graph, padded = self.graph, self.graph.mixes[0].taps == PADDING
        first = graph.linears[0].first
        for position in np.flatnonzero(
            graph.reaches_output[first : first + len(padded)] & ~padded.all(axis=1)
        )[:1]:
            others = np.delete(padded, position, axis=0)[:, padded[position]]
            if not graph.shared or not others.all(axis=1).any():
                return int(position)
        return None

    def gain(self, mix: Mix, position: int) -> int:
        """The sum of a row of upper weights. It undoes an average, so that long chains keep small numbers."""
        below = self.graph.node_layers[mix.taps[position].max()] if self.graph.is_tree else mix.layer - 1
        return self._divisors[below] if self.shape == "additive" else 1

    @cached_property
    def _divisors(self) -> list[int]:
        return [int(pool.divisors.max()) if pool.pooling.averaged else 1 for _, pool in self.graph.layers]

    def _entries(self, mix: Mix, position: int, inputs: int) -> tuple[Number, tuple[Cell, ...]]:
        net = self.graph.net
        patch = int(mix.taps[position, 0])
        leaf = patch < net.size if self.graph.is_tree else mix.layer == 0
        if self.shape == "dead":
            return -leaf, ()
        if self.shape == "pattern":
            return self._pattern_entries(mix, position, inputs)
        if self.shape == "product":
            return -1, ((0, None, 2), (0, 0, 1)) if leaf else ((0, None, 1),)
        bias: tuple[Cell, ...] = ((None, inputs - 1, int(self.shape == "additive")),) * mix.bias
        if not leaf:
            return simplest(Fraction(self.gain(mix, position), inputs - mix.bias)), bias
        if self.shape == "additive":
            return 2, (*((None, into, 1) for into in range(0, inputs - mix.bias, net.templates)), *bias)
        if self.graph.shared:
            return 1, (*((None, d, d + 1) for d in range(1, net.templates)), *bias)
        return net.size - patch + 1, ((None, 0, 1), *bias)

    def _pattern_entries(self, mix: Mix, position: int, inputs: int) -> tuple[Number, tuple[Cell, ...]]:
        """The live position gains 2 from each template 1, and any other input outweighs all those gains."""
        bias: tuple[Cell, ...] = ((None, inputs - 1, Fraction(-1, 4)),) * mix.bias
        if mix.layer:
            return 3, bias
        fires = self.graph.shared or position == self.live
        taps = np.flatnonzero(mix.taps[self.live] != PADDING).tolist() * fires
        return -4 * mix.taps.shape[1], (*((None, tap * self.graph.templates + 1, 2) for tap in taps), *bias)

    def _corner(self, side: int) -> Weights:
        top, bottom = self.radius.denominator + side, self.radius.denominator - side

        @cache
        def move(weight: Number) -> Number:
            factor = top if weight > 0 else bottom
            return Fraction(weight * factor, self.radius.denominator) if weight else side * self.radius / 4

        return _map(self.centre, move)


def find_region(graph: Graph, rival: Description | None) -> Region | None:
    """The box for this rival: one whose scores depend on the patches if there is one, else dead units."""
    kind = rival and rival_kind(rival)
    if not kind or not isinstance(graph, Chain):
        return None
    pools = [pool for _, pool in graph.layers]
    applied = [pool for pool in pools if pool.pools or (pool.pooling.averaged and pool.divisors.max() > 1)]
    live = graph.activations_are("fixes_positives") and graph.mixes[0].groups == 1
    if live and all(kind_of(pool.pooling) == kind for pool in applied):
        if kind == "additive":
            return Region(graph, "additive")
        if kind == "maximum" and all(mix.taps.shape[1] == 1 and mix.taps.min() >= 0 for mix in graph.mixes):
            return Region(graph, "order")
        if (
            kind == "product"
            and graph.is_tree
            and not graph.has_bias
            and graph.activations_are("kills_negatives")
        ):
            return Region(graph, "product")
    return dead_region(graph)


def pattern_region(graph: Chain, rival: Description) -> Region | None:
    """A box whose score tests one pattern, where kernels are wide. The rival then needs two channels."""
    maxima = graph.poolings_are("maximum") and not any(pool.pooling.averaged for _, pool in graph.layers)
    rectifies = graph.activations_are("fixes_positives", "kills_negatives")
    fits = graph.in_sequence and graph.templates > 1 and graph.mixes[0].groups == 1
    region = Region(graph, "pattern")
    return (
        region
        if maxima and rectifies and fits and rival_kind(rival) == "maximum" and region.live is not None
        else None
    )


def dead_region(graph: Chain) -> Region | None:
    """The box in which no unit that reads a patch ever fires."""
    tree = graph.is_tree
    first = [pool for mix, pool in graph.layers if mix.layer == 0 or (tree and mix.taps.min() < graph.size)]
    return Region(graph, "dead") if all(pool.activation.has("kills_negatives") for pool in first) else None


def _map(weights: Weights, change: Callable[[Number], Number]) -> Weights:
    @cache
    def changed(matrix: Sparse) -> Sparse:
        cells = tuple((out, into, change(weight)) for out, into, weight in matrix.cells)
        return replace(matrix, fill=change(matrix.fill), cells=cells)

    layers = (tuple(changed(cast(Sparse, m)) for m in layer) for layer in weights.matrices)
    return Weights(tuple(layers))
