"""Networks as Boolean circuits: a window is an AND, and a mix is an OR. See proofs/routing.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from expressive.checker.graph.weights import Cell, Matrix, Sparse, Weights
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.search.legacy import make_weights


@dataclass(frozen=True)
class Gates:
    """True is a positive value and false is 0. When `inverted`, true is below 1 and false is 1."""

    inverted: bool

    def match(self, shape: tuple[int, int], bias: bool, wanted: Iterable[tuple[int | None, int]]) -> Sparse:
        """A patch's matrix: for each (out, template), that channel is true on that template alone."""
        cells: list[Cell] = [(out, template, int(not self.inverted)) for out, template in wanted]
        return Sparse(shape, int(self.inverted), (*cells, *[(None, shape[1] - 1, 0)] * bias))

    def any_of(self, shape: tuple[int, int], wanted: Iterable[tuple[int | None, range]]) -> Sparse:
        """A node's matrix: for each (out, channels), that channel is true when one of these is."""
        cells: list[Cell] = []
        for out, channels in wanted:
            weight = Fraction(1, len(channels)) if self.inverted and len(channels) > 1 else 1
            cells += [(out, channel, weight) for channel in channels]
        return Sparse(shape, 0, tuple(cells))


def gates_of(graph: Chain) -> Gates | None:
    """How a tree computes AND: by products or minima, or inverted by maxima. None if it cannot."""
    divides = any(pool.pooling.averaged and (pool.divisors > 1).any() for _, pool in graph.layers)
    if divides or not graph.is_tree or not graph.activations_are("fixes_positives"):
        return None
    if all(pooling.has("product") or pooling.has("minimum") for pooling in graph.poolings):
        return Gates(inverted=False)
    return Gates(inverted=True) if graph.poolings_are("maximum") else None


def constant_weights(graph: Chain) -> Weights:
    """Every score is 1, in a tree that has gates."""

    @cache
    def matrix(shape: tuple[int, int], bias: bool, patch: bool) -> Matrix:
        return Sparse(shape, 0, ((None, None if patch else 0, 1), *[(None, shape[1] - 1, 0)] * bias))

    return make_weights(graph, lambda mix, p, shape: matrix(shape, mix.bias, mix.taps[p, 0] < graph.size))


def wire(graph: Chain, gates: Gates, turns: Sequence[int], lifts: Sequence[int]) -> Weights:
    """The weights of a routing, from the turn and the signed lift of every node."""
    # For each child: how many channels its parent uses, and what to divide one by to reach the child's digit.
    readers = {graph.root: (1, 1)}
    for node in range(graph.size, graph.root + 1):
        used = turns[node] * abs(lifts[node])
        places = {sign: max(-sign * lifts[node], 1) for sign in (1, -1)}
        for child in graph.children[node]:
            sign = 1 if lifts[child] > 0 else -1
            readers[child] = used, places[sign]
            places[sign] = min(places[sign] * abs(lifts[child]), used)

    @cache
    def edge(
        shape: tuple[int, int], bias: bool, turn: int | None, lift: int, used: int, place: int
    ) -> Matrix:
        digits = [(out, out // place % lift) for out in range(used)] if lift > 1 else [(None, 0)]
        if turn is None:
            return gates.match(shape, bias, digits)
        return gates.any_of(shape, [(out, range(digit, turn * lift, lift)) for out, digit in digits])

    def matrix(mix: Mix, position: int, shape: tuple[int, int]) -> Matrix:
        child = int(mix.taps[position, 0])
        turn = None if child < graph.size else turns[child]
        return edge(shape, mix.bias, turn, abs(lifts[child]), *readers[child])

    return make_weights(graph, matrix)
