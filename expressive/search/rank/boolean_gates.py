"""Networks as Boolean circuits: a window is an AND, and a linear map is an OR. See proofs/routing.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Matrix, Sparse, Weights
from expressive.numerics.sampling import fill_weights


@dataclass(frozen=True)
class Gates:
    """True is a positive value and false is 0. When `inverted`, true is below 1 and false is 1."""

    inverted: bool

    def match(self, shape: tuple[int, int], bias: bool, wanted: Iterable[tuple[int | None, int]]) -> Sparse:
        """A patch's matrix: for each (out, template), that channel is true on that template alone."""
        cells: list[Cell] = [(out, template, int(not self.inverted)) for out, template in wanted]
        return _without_bias(Sparse(shape, int(self.inverted), tuple(cells)), bias)

    def any_of(self, shape: tuple[int, int], wanted: Iterable[tuple[int | None, range]]) -> Sparse:
        """An inner vertex's matrix: for each (out, channels), that channel is true when one of these is."""
        cells: list[Cell] = []
        for out, channels in wanted:
            weight = Fraction(1, len(channels)) if self.inverted and len(channels) > 1 else 1
            cells += [(out, channel, weight) for channel in channels]
        return Sparse(shape, 0, tuple(cells))


def _without_bias(matrix: Sparse, has_bias: bool) -> Sparse:
    """The same matrix, with zeros in the bias's column if it has one."""
    zero_bias: Cell = None, matrix.shape[1] - 1, 0
    return Sparse(matrix.shape, matrix.fill, (*matrix.cells, zero_bias)) if has_bias else matrix


def constant_weights(graph: Graph) -> Weights:
    """Every score is 1, in a tree that has gates."""

    @cache
    def edge(shape: tuple[int, int], bias: bool, reads_patch: bool) -> Matrix:
        """Every channel adds up the channels of a patch, or else copies channel 0."""
        return _without_bias(Sparse(shape, 0, ((None, None if reads_patch else 0, 1),)), bias)

    def matrix(slot: int, position: int, shape: tuple[int, int]) -> Matrix:
        node = graph.linears[slot]
        return edge(shape, node.bias, node.taps[position, 0] < graph.size)

    return fill_weights(graph, matrix)


class _Digit(NamedTuple):
    """A parent numbers its first `channels`, and a child's lift is the digit with this `place` value."""

    channels: int
    place: int


def wire(graph: Graph, gates: Gates, turns: Sequence[int], lifts: Sequence[int]) -> Weights:
    """The weights of a routing, from the turn and the signed lift of every site."""
    digits = {graph.tree.root: _Digit(1, 1)}
    for vertex, children in graph.tree.children.items():
        used = turns[vertex] * abs(lifts[vertex])
        # The side that does not lift skips the lowest digit, which is the vertex's own lift.
        places = {sign: max(-sign * lifts[vertex], 1) for sign in (1, -1)}
        for child in children:
            sign = 1 if lifts[child] > 0 else -1
            digits[child] = _Digit(used, places[sign])
            places[sign] = min(places[sign] * abs(lifts[child]), used)

    @cache
    def edge(shape: tuple[int, int], bias: bool, turn: int | None, lift: int, digit: _Digit) -> Matrix:
        """Each channel is true when the child lifts that channel's digit. A patch has no `turn`."""
        wanted: list[tuple[int | None, int]] = [(None, 0)]
        if lift > 1:
            wanted = [(out, out // digit.place % lift) for out in range(digit.channels)]
        if turn is None:
            return gates.match(shape, bias, wanted)
        return gates.any_of(shape, [(out, range(value, turn * lift, lift)) for out, value in wanted])

    def matrix(slot: int, position: int, shape: tuple[int, int]) -> Matrix:
        node = graph.linears[slot]
        child = int(node.taps[position, 0])
        turn = None if child < graph.size else turns[child]
        return edge(shape, node.bias, turn, abs(lifts[child]), digits[child])

    return fill_weights(graph, matrix)
