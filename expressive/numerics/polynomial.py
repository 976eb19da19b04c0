"""How large a score is as a polynomial in the weights. See proofs/rank.md."""

from fractions import Fraction
from functools import reduce
from math import ceil, inf, log2
from typing import NamedTuple

import numpy as np

from expressive.checker.exact import Number
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import compute
from expressive.checker.wiring.nodes import Linear, Map, Reduce


class Size(NamedTuple):
    """Bounds on a degree, and on log2 of the sum of the coefficients' sizes: infinite past the integers."""

    degree: int
    bits: float


def _add(a: Size, b: Size) -> Size:
    return Size(max(a.degree, b.degree), float(np.logaddexp2(a.bits, b.bits)))


def _multiply(a: Size, b: Size) -> Size:
    return Size(a.degree + b.degree, a.bits + b.bits)


def _constant(number: Number) -> Size:
    return Size(0, inf if isinstance(number, Fraction) else log2(abs(number) or 1))


def _apply(operator: Operator, **values: Size) -> Size:
    return compute(operator.term, values, {"add": _add, "mul": _multiply}, _constant)


class _Sizing:
    """The size of any one channel of a site."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def input(self, patch: int) -> Size:
        return Size(0, 0)

    def linear(self, node: Linear, position: int, taps: list[Size]) -> Size:
        if node.fixed is not None:
            return _multiply(Size(0, log2(node.fixed.shape[1])), reduce(_add, taps))
        # Only one channel of a patch is not zero, but every channel of another site may add its terms.
        terms = [
            _multiply(tap, Size(0, 0 if site < self.graph.size else log2(self.graph.site_channels[site])))
            for site, tap in zip(node.taps[position].tolist(), taps)
            if tap is not None
        ]
        return _multiply(Size(1, 0), reduce(_add, terms + [Size(0, 0)] * (node.bias or not terms)))

    def map(self, node: Map, value: Size) -> Size:
        return _apply(node.activation, z=value)

    def reduce(self, node: Reduce, position: int, members: list[Size]) -> Size:
        pooled = reduce(lambda a, b: _apply(node.pooling, a=a, b=b), members)
        return pooled._replace(bits=inf) if node.divisor(position) > 1 else pooled


def score_size(graph: Graph) -> tuple[int, int] | None:
    """The degree and the bits of every score of a polynomial network, unless it has fractions."""
    degree, bits = fold(graph, _Sizing(graph))  # type: ignore[arg-type, var-annotated]
    return None if bits == inf else (degree, ceil(bits) + 1)
