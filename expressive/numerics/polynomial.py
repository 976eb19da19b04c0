"""How large a score is: for given weights, or as a polynomial in them. See proofs/rank.md."""

from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import ceil, inf, log2
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.forward import run, template_features
from expressive.checker.arithmetic.scaled import SCALED, Scaled, bit_length, numerators, scaled
from expressive.checker.exact import Number
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.operators.operator import Operator
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.numerics.cost import exact_work

# Bounds on sizes: every operation gives at least the absolute value of the true one.
_SIZES = replace(
    SCALED, lift=lambda numbers: SCALED.lift(abs(numbers.astype(object))), minimum=SCALED.maximum
)


def score_bits(graph: Graph, weights: Weights) -> int:
    """A number of bits that holds every score, once a common denominator has been cleared."""
    with exact_work():
        features = template_features(graph, weights, _SIZES)
        assert isinstance(features, Scaled)
        largest = scaled(numerators(features).max(axis=1, keepdims=True), features.denominator)
        return bit_length(numerators(run(graph, weights, lambda patch: largest, _SIZES))[0])


class PolynomialSize(NamedTuple):
    """Bounds on a degree, and on log2 of the sum of the coefficients' sizes: infinite past the integers."""

    degree: int
    bits: float


def _add(a: PolynomialSize, b: PolynomialSize) -> PolynomialSize:
    return PolynomialSize(max(a.degree, b.degree), float(np.logaddexp2(a.bits, b.bits)))


def _multiply(a: PolynomialSize, b: PolynomialSize) -> PolynomialSize:
    return PolynomialSize(a.degree + b.degree, a.bits + b.bits)


def _constant(number: Number) -> PolynomialSize:
    return PolynomialSize(0, inf if isinstance(number, Fraction) else log2(abs(number) or 1))


def _apply(operator: Operator, *arguments: PolynomialSize) -> PolynomialSize:
    return operator.compute(arguments, {"add": _add, "mul": _multiply}, _constant)


class _Sizing:
    """The size of any one channel of a site."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def input(self, patch: int) -> PolynomialSize:
        return _constant(1)

    def linear(self, node: Linear, position: int, taps: list[PolynomialSize | None]) -> PolynomialSize:
        if node.fixed is not None:
            present = list(filter(None, taps)) or [_constant(0)]
            return _multiply(_constant(node.fixed.shape[1]), reduce(_add, present))
        # Only one channel of a patch is not zero, but every channel of another site may add its terms.
        terms = []
        for site, tap in zip(node.taps[position].tolist(), taps):
            if tap is not None:
                channels = 1 if site < self.graph.size else self.graph.site_channels[site]
                terms.append(_multiply(tap, _constant(channels)))
        if node.bias or not terms:
            terms.append(_constant(1))
        weight = PolynomialSize(degree=1, bits=0)
        return _multiply(weight, reduce(_add, terms))

    def map(self, node: Map, value: PolynomialSize) -> PolynomialSize:
        return _apply(node.activation, value)

    def reduce(self, node: Reduce, position: int, members: list[PolynomialSize]) -> PolynomialSize:
        pooled = reduce(lambda a, b: _apply(node.pooling, a, b), members)
        return pooled._replace(bits=inf) if node.divisor(position) > 1 else pooled


def score_size(graph: Graph) -> tuple[int, int] | None:
    """The degree and the bits of every score of a polynomial network, unless it has fractions."""
    degree, bits = fold(graph, _Sizing(graph))
    return None if bits == inf else (degree, ceil(bits) + 1)
