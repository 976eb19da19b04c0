"""The score's derivatives in the weights, modulo a prime: one pass up the graph, and one back down."""

from collections.abc import Callable
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import Evaluation
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights, dense
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import compute
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.numerics.arithmetic import residues


def jacobian(
    graph: Graph, weights: Weights, features: Array, scores: Array, prime: int, chosen: Array
) -> Array:
    """A row for each `chosen` weight, and a column for each input of `features[input, patch, channel]`.

    Each column is about the output that `scores` names for it.
    Weights are numbered as their file lists them, and `chosen` is increasing.
    The network is polynomial, and F is the identity.
    """
    tape, start = _Tape(weights, features, prime), 0
    derivatives = np.zeros((len(chosen), len(features)), np.int32)
    for slot, matrices in enumerate(weights.matrices):
        for index, (height, width) in enumerate(matrix.shape for matrix in matrices):
            first, last = np.searchsorted(chosen, [start, start + height * width])
            tape.wanted[slot, index] = *np.divmod(chosen[first:last] - start, width), derivatives[first:last]
            start += height * width
    tape.send(fold(graph, tape), (np.arange(graph.outputs)[:, None] == scores).astype(np.int64))  # type: ignore[arg-type]
    while tape.steps:
        value, step = tape.steps.pop()
        step(tape.adjoints.pop(id(value), np.zeros_like(value)))
    return derivatives


class _Tape(Evaluation):
    """Evaluation that also records how to pass each value's adjoint on to what it was made from."""

    def __init__(self, weights: Weights, features: Array, prime: int) -> None:
        super().__init__(weights, residues(prime), lambda patch: features[:, patch].T.astype(np.int64))
        self.prime, self.inputs = prime, len(features)
        self.steps: list[tuple[Array, Callable[[Array], None]]] = []
        self.adjoints: dict[int, Array] = {}
        # For each matrix: the rows and columns of its chosen weights, and where their derivatives add up.
        self.wanted: dict[tuple[int, int], tuple[Array, Array, Array]] = {}

    def send(self, value: Array, adjoint: Array) -> None:
        self.adjoints[id(value)] = (self.adjoints.get(id(value), 0) + adjoint) % self.prime

    def _record(self, value: Array, step: Callable[[Array], None]) -> Array:
        # A copy has an identity of its own, and the tape keeps it alive.
        kept = np.array(np.broadcast_to(value, (len(value), self.inputs)))
        self.steps.append((kept, step))
        return kept

    def input(self, patch: int) -> Array:
        return self._record(super().input(patch), lambda adjoint: None)

    def linear(self, node: Linear, position: int, taps: list[Array]) -> Array:
        def fixed_step(adjoint: Array) -> None:
            back = np.zeros((node.inputs[0] + 1, self.inputs), dtype=np.int64)  # The last row takes PADDING.
            for picked in np.asarray(node.fixed).T:
                np.add.at(back, picked, adjoint)
            for tap, part in zip(taps, np.split(back, np.cumsum([len(tap) for tap in taps]))):
                self.send(tap, part)

        def free_step(adjoint: Array) -> None:
            assert node.slot is not None
            index = int(node.matrices[position]) % len(self.weights.matrices[node.slot])
            matrix = dense(self.weights.at(node.slot, index))
            rows, columns, derivatives = self.wanted[node.slot, index]
            part, outs = (matrix.shape[1] - node.bias) // max(len(taps), 1), len(matrix) // node.groups
            factors = np.zeros((node.groups, matrix.shape[1], self.inputs), np.int64)  # Of each weight.
            factors[:, matrix.shape[1] - node.bias :] = 1
            for tap, group in np.ndindex(len(taps), node.groups):
                if taps[tap] is not None:
                    out, into = slice(group * outs, (group + 1) * outs), slice(tap * part, (tap + 1) * part)
                    read = slice(group * part, (group + 1) * part)
                    factors[group, into] = taps[tap][read]
                    back = np.zeros_like(taps[tap])
                    back[read] = self.arithmetic.matmul(matrix[out, into].T, adjoint[out])
                    self.send(taps[tap], back)
            derivatives[:] = (derivatives + adjoint[rows] * factors[rows // outs, columns]) % self.prime

        return self._record(
            super().linear(node, position, taps), fixed_step if node.slot is None else free_step
        )

    def map(self, node: Map, value: Array) -> Array:
        def step(adjoint: Array) -> None:
            self.send(
                value, self.arithmetic.multiply(adjoint, self._slope(node.activation, "z", {"z": value}))
            )

        return value if node.activation.term == "z" else self._record(super().map(node, value), step)

    def reduce(self, node: Reduce, position: int, members: list[Array]) -> Array:
        def step(adjoint: Array) -> None:
            times = self.arithmetic.multiply
            if node.pooling.averaged:
                adjoint = times(adjoint, self.arithmetic.constant(Fraction(1, node.divisor(position))))
            partial = list(accumulate(members[:-1], lambda a, b: self.apply(node.pooling, a=a, b=b)))
            for k in range(len(members) - 1, 0, -1):
                pair = {"a": partial[k - 1], "b": members[k]}
                own, adjoint = (times(adjoint, self._slope(node.pooling, name, pair)) for name in "ba")
                self.send(members[k], own)
            self.send(members[0], adjoint)

        return self._record(super().reduce(node, position, members), step)

    def _slope(self, operator: Operator, variable: str, at: dict[str, Array]) -> Any:
        """A partial derivative, by dual numbers."""
        add, times = self.arithmetic.add, self.arithmetic.multiply
        operations: dict[str, Callable[[Any, Any], Any]] = {
            "add": lambda x, y: (add(x[0], y[0]), add(x[1], y[1])),
            "mul": lambda x, y: (times(x[0], y[0]), add(times(x[0], y[1]), times(x[1], y[0]))),
        }
        duals = {name: (value, int(name == variable)) for name, value in at.items()}
        return compute(operator.term, duals, operations, lambda c: (self.arithmetic.constant(c), 0))[1]
