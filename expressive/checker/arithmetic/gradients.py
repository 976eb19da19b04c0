"""The scores' derivatives in the weights, modulo a prime: one pass up the graph, and one back down.

The *adjoint* of a site is the score's derivative in its channels. Values and adjoints are [channel, input].
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..graph.graph import Graph
from ..graph.weights import Weights
from ..meter import foresee, spend
from ..operators.operator import Operator
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from .arithmetic import Array
from .forward import Evaluation
from .residues import reduce_mod, residues

TAPE_VALUES = 2**25  # Past so many, the inputs are taken in parts.


def jacobian(
    graph: Graph, weights: Weights, features: Indices, scores: Indices, varied: Indices, prime: int
) -> Array:
    """A row for each of the `varied` weights, and a column for the output `scores[k]` on `features[k]`.

    Features are [input, patch, channel]. Weights are numbered as a file lists them, with every matrix
    written out, and `varied` must be in order. The network is polynomial, and F is not read.
    """
    values = sum(graph.site_channels)
    foresee(len(features) * values // 32)
    derivatives = np.zeros((len(varied), len(features)), np.int32)
    step = max(TAPE_VALUES // values, 1)
    for start in range(0, len(features), step):
        part = slice(start, start + step)
        tape = _Tape(graph, weights, features[part], prime, _by_matrix(graph, varied, derivatives[:, part]))
        is_chosen = np.arange(graph.outputs)[:, None] == scores[part]
        tape.run_back(np.asarray(is_chosen, np.int64))
    return derivatives


class _Varied(NamedTuple):
    """The varied weights of one matrix, and the rows of the Jacobian where their derivatives add up."""

    rows: Indices
    columns: Indices
    derivatives: Array


def _by_matrix(graph: Graph, varied: Indices, derivatives: Array) -> dict[tuple[int, int], _Varied]:
    """For each matrix that has some, by its slot and its index there."""
    found, start = {}, 0
    for place, slot in enumerate(graph.slots):
        spend(50 * slot.matrices)
        for index in range(slot.matrices):
            height, width = slot.shape(index)
            own = slice(*varied.searchsorted([start, start + height * width]))
            if own.start < own.stop:
                found[place, index] = _Varied(*np.divmod(varied[own] - start, width), derivatives[own])
            start += height * width
    return found


class _Dual(NamedTuple):
    """A value, and its derivative in one variable."""

    value: Array
    slope: Array


class _Tape:
    """The value of every site, and the chain rule for each kind of node."""

    def __init__(
        self,
        graph: Graph,
        weights: Weights,
        features: Indices,
        prime: int,
        varied: dict[tuple[int, int], _Varied],
    ) -> None:
        self.graph, self.prime, self.varied = graph, prime, varied
        self.add, self.times = residues(prime).add, residues(prime).multiply
        self.evaluation = Evaluation(
            weights, residues(prime), lambda patch: features[:, patch].T.astype(np.int64) % prime
        )
        self.values: list[Array] = []
        spend(100 * graph.sites + sum(graph.site_channels) * len(features) // 32)
        for node in graph.nodes:
            for position in range(node.size):
                self.values.append(self.evaluation.site(node, position, self._read_by(node.first + position)))

    def run_back(self, of_scores: Array) -> None:
        adjoints = {self.graph.sites - 1: of_scores}
        for node in reversed(self.graph.nodes[1:]):
            for site in range(node.first, node.first + node.size):
                if site not in adjoints:
                    continue
                shares = self._shares(node, site - node.first, adjoints.pop(site))
                for source, share in zip(self.graph.site_reads[site], shares):
                    if source >= self.graph.size:
                        adjoints[source] = self.add(adjoints[source], share) if source in adjoints else share

    def _read_by(self, site: int) -> list[Array | None]:
        return [None if source == PADDING else self.values[source] for source in self.graph.site_reads[site]]

    def _shares(self, node: Node, position: int, adjoint: Array) -> list[Array]:
        """What a site's adjoint adds to that of each site that it reads."""
        read = self._read_by(node.first + position)
        if isinstance(node, Linear) and node.fixed is None:
            self._collect(node, position, read, adjoint)
            return self._through_matrix(node, position, adjoint)
        present = [value for value in read if value is not None]
        if isinstance(node, Linear):
            return self._through_picks(node, present, adjoint)
        if isinstance(node, Reduce):
            return list(self._through_pooling(node, position, present, adjoint))[::-1]
        assert isinstance(node, Map)
        if node.activation.term == "z":
            return [adjoint]
        return [self.times(adjoint, self._slope(node.activation, present, 0))]

    def _collect(self, node: Linear, position: int, taps: list[Array | None], adjoint: Array) -> None:
        """The derivative in a weight is its row's adjoint, times the input that it multiplies."""
        assert node.slot is not None
        varied = self.varied.get((node.slot, int(node.matrices[position])))
        if varied is None:
            return
        columns, inputs = node.inputs[position % len(node.inputs)], adjoint.shape[1]
        spend((node.groups * columns + len(varied.rows)) * inputs // 32)
        factors = np.zeros((node.groups, columns, inputs), np.int64)
        if node.bias:
            factors[:, -1] = 1
        for place, tap in enumerate(taps):
            if tap is not None:
                share = len(tap) // node.groups
                factors[:, place * share : (place + 1) * share] = tap.reshape(node.groups, share, -1)
        groups = varied.rows // (node.channels // node.groups)
        terms = adjoint[varied.rows] * factors[groups, varied.columns]
        varied.derivatives[:] = reduce_mod(terms + varied.derivatives, self.prime)

    def _through_matrix(self, node: Linear, position: int, adjoint: Array) -> list[Array]:
        taps, inputs = node.taps.shape[1], adjoint.shape[1]
        if taps == 0:
            return []
        matrix = self.evaluation.matrix(node, position)
        factors = matrix[:, :-1] if node.bias else matrix
        transposed = factors.reshape(node.groups, -1, factors.shape[1]).swapaxes(1, 2)
        back = self.evaluation.arithmetic.matmul(transposed, adjoint.reshape(node.groups, -1, inputs))
        return list(back.reshape(node.groups, taps, -1, inputs).swapaxes(0, 1).reshape(taps, -1, inputs))

    def _through_picks(self, node: Linear, taps: list[Array], adjoint: Array) -> list[Array]:
        assert node.fixed is not None
        back = np.zeros((node.inputs[0] + 1, adjoint.shape[1]), np.int64)  # The last row takes PADDING.
        for picked in node.fixed.T:
            spend(adjoint.size // 16)
            np.add.at(back, picked, adjoint)
        return np.split(reduce_mod(back, self.prime), np.cumsum([len(tap) for tap in taps]))[:-1]

    def _through_pooling(
        self, node: Reduce, position: int, members: list[Array], adjoint: Array
    ) -> Iterator[Array]:
        """From the last member to the first."""
        if node.divisor(position) > 1:
            adjoint = self.times(adjoint, self.evaluation.constant(Fraction(1, node.divisor(position))))
        so_far = list(accumulate(members[:-1], lambda a, b: self.evaluation.apply(node.pooling, a=a, b=b)))
        for before, member in zip(reversed(so_far), reversed(members)):
            yield self.times(adjoint, self._slope(node.pooling, [before, member], 1))
            adjoint = self.times(adjoint, self._slope(node.pooling, [before, member], 0))
        yield adjoint

    def _slope(self, operator: Operator, arguments: list[Array], variable: int) -> Array:
        """The partial derivative in one of the arguments, by dual numbers."""

        def add(x: _Dual, y: _Dual) -> _Dual:
            return _Dual(self.add(x.value, y.value), self.add(x.slope, y.slope))

        def times(x: _Dual, y: _Dual) -> _Dual:
            slope = reduce_mod(x.value * y.slope + x.slope * y.value, self.prime)
            return _Dual(self.times(x.value, y.value), slope)

        operations, constant = {"add": add, "mul": times}, self.evaluation.constant
        duals = [_Dual(value, constant(int(place == variable))) for place, value in enumerate(arguments)]
        return operator.compute(duals, operations, lambda number: _Dual(constant(number), constant(0))).slope
