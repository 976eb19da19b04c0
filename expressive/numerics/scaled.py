"""Evaluation on integers over one denominator for each node: ten times faster than on fractions."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial, reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array
from expressive.checker.arithmetic.forward import fixed_map, linear_map
from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.exact import Number
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Weights, dense
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import Term, compute
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.numerics.arithmetic import residues
from expressive.numerics.cost import Meter
from expressive.numerics.enclosure import float_residues
from expressive.numerics.modular import matmul_mod
from expressive.numerics.primes import working_primes

INTEGERS = Arithmetic(lambda array: array)
# Bounds on sizes: every operation gives at least the absolute value of the true one.
SIZES = Arithmetic(np.abs, minimum=np.maximum)


class Scaled(NamedTuple):
    """The numbers `values / denominator`. The denominator is positive, and 1 for residues."""

    values: Array
    denominator: int = 1

    def over(self, denominator: int) -> Array:
        return (
            self.values
            if denominator == self.denominator
            else self.values * (denominator // self.denominator)
        )

    def at(self, *index: Any) -> "Scaled":
        return Scaled(self.values[index], self.denominator)

    def modulo(self, prime: int) -> Array:
        """The residues, for a prime that does not divide the denominator."""
        return np.asarray((self.values % prime).astype(np.int64) * pow(self.denominator, -1, prime) % prime)


class ScaledEvaluation:
    """The rule that runs a network, exactly or modulo a prime. `inputs[patch]` holds template indices.

    Exact work raises TooCostly before the step that would overspend it.
    """

    def __init__(
        self,
        graph: Graph,
        weights: Weights,
        prime: int | None = None,
        inputs: Sequence[Array] = (),
        arithmetic: Arithmetic = INTEGERS,
        meter: Meter | None = None,
    ) -> None:
        self.graph, self.weights, self.prime, self.inputs = graph, weights, prime, inputs
        self.arithmetic = (
            replace(residues(prime), matmul=partial(matmul_mod, prime=prime)) if prime else arithmetic
        )
        self._lifted: tuple[Matrix, Scaled] | None = None
        self._operations: dict[str, Callable[[Scaled, Scaled], Scaled]] = {
            name: self._multiplied if name == "mul" else partial(_aligned, operation)
            for name, operation in self.arithmetic.operations.items()
        }
        self._meter = meter or Meter()

    def lift(self, numbers: Array) -> Scaled:
        if self.prime and numbers.dtype.kind == "i":
            return Scaled(numbers.astype(np.int64) % self.prime)
        if self.prime and numbers.dtype.kind == "f" and numbers.size > 256:
            return Scaled(float_residues(numbers, self.prime))
        integers, denominator = integer_form(numbers)
        if self.prime:
            return Scaled(Scaled(integers, denominator).modulo(self.prime))
        return Scaled(self.arithmetic.lift(integers), denominator)

    def constant(self, number: int | Fraction) -> Scaled:
        return self.lift(np.array([number], dtype=object))

    @cached_property
    def features(self) -> Scaled:
        """The array [channel, template]."""
        given = self.weights.F
        return self.lift(np.eye(self.graph.templates, dtype=np.int64) if given is None else dense(given).T)

    def matrix(self, slot: int, index: int) -> Scaled:
        matrix = self.weights.at(slot, index)
        if self._lifted is None or self._lifted[0] is not matrix:
            self._lifted = matrix, self.lift(dense(matrix))
        return self._lifted[1]

    def input(self, patch: int) -> Scaled:
        return self.features.at(slice(None), self.inputs[patch])

    def linear(self, node: Linear, position: int, taps: Sequence[Scaled | None]) -> Scaled:
        present = [tap for tap in taps if tap]
        common = math.lcm(*(tap.denominator for tap in present))
        if node.slot is None:
            return Scaled(
                fixed_map(node, [tap.over(common) for tap in present], self._like(present[0])), common
            )
        matrix, scale = lifted = self.matrix(node.slot, node.matrices[position])
        if not self.prime and present:
            entries = np.broadcast_shapes(*(tap.values.shape[1:] for tap in present))
            self._meter.multiply(matrix.size * math.prod(entries), lifted, present[0])
        if node.bias:
            matrix = np.hstack([matrix[:, :-1], matrix[:, -1:] * common])
        values = linear_map(
            node, matrix, [tap.over(common) if tap else None for tap in taps], self._like(lifted)
        )
        if not present:
            values = values.reshape(len(values), *[1] * self.inputs[0].ndim)
        return Scaled(values, common * scale)

    def scores(self, top: Scaled) -> Scaled:
        """The output map of the last hidden layer's channels."""
        return self.linear(self.graph.linears[-1], 0, [top])

    def on_templates(self, node: Linear, position: int) -> Scaled:
        """`linear` of a patch on each template, as [channel, template]. Without F it needs no product."""
        if self.weights.F is not None or node.bias or node.slot is None:
            return self.linear(node, position, [self.features])
        return self.matrix(node.slot, node.matrices[position])

    def map(self, node: Map, value: Scaled) -> Scaled:
        return self.apply(node.activation, z=value)

    def averaged(self, node: Reduce, position: int, value: Scaled) -> Scaled:
        """The value over what this position of an average divides by."""
        if not node.pooling.averaged:
            return value
        return self._operations["mul"](value, self.constant(Fraction(1, node.divisor(position))))

    def reduce(self, node: Reduce, position: int, members: list[Scaled]) -> Scaled:
        return self.averaged(node, position, reduce(lambda a, b: self.apply(node.pooling, a=a, b=b), members))

    def _like(self, scaled: Scaled) -> Arithmetic:
        """The arithmetic, with zeros of the same type as these values."""
        return replace(self.arithmetic, lift=lambda zero: zero.astype(scaled.values.dtype))

    def apply(self, operator: Operator, **arguments: Scaled) -> Scaled:
        term = _without_comparisons(operator, *arguments) if self.prime else operator.term
        values, denominator = compute(term, arguments, self._operations, self.constant)
        shape = np.broadcast_shapes(*(argument.values.shape for argument in arguments.values()))
        return Scaled(values if values.shape == shape else np.broadcast_to(values, shape), denominator)

    def _multiplied(self, a: Scaled, b: Scaled) -> Scaled:
        if not self.prime:
            self._meter.multiply(np.broadcast(a.values, b.values).size, a, b)
        return Scaled(self.arithmetic.multiply(a.values, b.values), a.denominator * b.denominator)


def _without_comparisons(operator: Operator, *variables: str) -> Term:
    """Residues have no order. An affine operator such as relu(z) - relu(-z) needs none."""
    if operator.polynomial or not (operator.has("affine") or operator.has("multilinear")):
        return operator.term
    # It is piecewise linear too, so no two variables are multiplied.
    origin: dict[str, Number] = dict.fromkeys(variables, 0)
    constant = operator(*(origin).values())
    term: Term = constant
    for name in variables:
        term = ("add", term, ("mul", operator(*(origin | {name: 1}).values()) - constant, name))
    return term


def _aligned(operation: Callable[[Any, Any], Any], a: Scaled, b: Scaled) -> Scaled:
    common = math.lcm(a.denominator, b.denominator)
    return Scaled(operation(a.over(common), b.over(common)), common)


def scaled_scores(
    graph: Graph,
    weights: Weights,
    inputs: Sequence[Array],
    prime: int | None = None,
    meter: Meter | None = None,
) -> Scaled:
    """The first output. `inputs[patch]` are arrays of templates, with equally many axes, that broadcast."""
    values, denominator = fold(graph, ScaledEvaluation(graph, weights, prime, inputs, meter=meter))
    return Scaled(np.broadcast_to(values[0], np.broadcast_shapes(*{x.shape for x in inputs})), denominator)


def score_bits(graph: Graph, weights: Weights) -> int:
    """A number of bits that holds every score, once a common denominator has been cleared."""
    rule = ScaledEvaluation(graph, weights, None, [np.zeros(1, np.int64)] * graph.size, SIZES)
    rule.features = Scaled(rule.features.values.max(axis=1, keepdims=True), rule.features.denominator)
    return int(fold(graph, rule).values[0, 0]).bit_length()


def denominators(graph: Graph, weights: Weights) -> set[int]:
    """The denominators of the network's numbers, but for the powers of 2 in floats."""
    matrices = {id(matrix): matrix for layer in (*weights.matrices, [weights.F]) for matrix in layer}
    numbers: list[Any] = []
    for matrix in matrices.values():
        if isinstance(matrix, np.ndarray):
            numbers += matrix.ravel().tolist() if matrix.dtype == object else []
        elif matrix is not None:
            numbers += [matrix.fill, *(value for _, _, value in matrix.cells)]
    terms = [operator.term for operator in graph.activations | graph.poolings]
    while terms:
        term = terms.pop()
        terms += term[1:] if isinstance(term, tuple) else []
        numbers.append(term)
    averages = [set(node.divisors.tolist()) for node in graph.reduces if node.pooling.averaged]
    return {number.denominator for number in numbers if isinstance(number, Fraction)}.union(*averages)


def usable_primes(avoided: set[int], seed: int) -> Iterator[int]:
    """Working primes that divide none of these denominators. Nearly all do not, so the search is bounded."""
    primes = islice(working_primes(seed), 100_000)
    return (prime for prime in primes if all(denominator % prime for denominator in avoided))
