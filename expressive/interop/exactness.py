"""Whether an export computes every score without rounding. This is decided for all inputs at once.

A float with p bits of precision holds every fraction k / 2**d with |k| < 2**p. So we follow, for each node, a
range for each channel and one power of two that is a denominator of all its values. If every product and
every partial sum fits, no step rounds, in whatever order a runtime adds. See proofs/short_weights.md.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Weights
from expressive.checker.operators.operator import Operator
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Reduce
from expressive.interop.export import Rounder, positions_by_source

Floats = NDArray[np.float64]


class _MayRound(Exception):
    pass


class _Range(NamedTuple):
    """Each channel lies from `low` to `high`, and has at most so many binary `places` after the point."""

    low: Floats
    high: Floats
    places: int

    @property
    def size(self) -> Floats:
        return np.maximum(-self.low, self.high)


def runs_exactly(graph: Graph, weights: Weights, rounder: Rounder) -> bool:
    """True if it is proved. The `rounder` has made the export's numbers. Bounds may be loose."""
    if rounder.inexact or graph.is_smooth:
        return False
    try:
        _Ranges(graph, weights, rounder).follow()
    except _MayRound:
        return False
    return True


def _places(numbers: Floats) -> int:
    """The most binary places after the point that any of them has."""
    fractions, exponents = np.frexp(numbers[numbers != np.floor(numbers)])
    digits = np.ldexp(fractions, 53).astype(np.int64)
    last_digit = np.log2(digits & -digits)
    return int((53 - exponents - last_digit).max(initial=0))


def _hull(ranges: Iterable[_Range]) -> _Range:
    lows, highs, places = zip(*ranges)
    return _Range(reduce(np.minimum, lows), reduce(np.maximum, highs), max(places))


def _add(a: _Range, b: _Range) -> _Range:
    return _Range(a.low + b.low, a.high + b.high, max(a.places, b.places))


def _multiply(a: _Range, b: _Range) -> _Range:
    corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
    return _Range(reduce(np.minimum, corners), reduce(np.maximum, corners), a.places + b.places)


def _extreme(choose: np.ufunc, a: _Range, b: _Range) -> _Range:
    return _Range(choose(a.low, b.low), choose(a.high, b.high), max(a.places, b.places))


_OPERATIONS: dict[str, Callable[[_Range, _Range], _Range]] = {
    "add": _add,
    "mul": _multiply,
    "max": partial(_extreme, np.maximum),
    "min": partial(_extreme, np.minimum),
}


class _Ranges:
    """`found` has a range for each node so far, which covers all its positions."""

    def __init__(self, graph: Graph, weights: Weights, rounder: Rounder) -> None:
        self.graph, self.weights, self.rounder = graph, weights, rounder
        features = np.eye(graph.templates) if weights.F is None else self.floats(weights.F)
        self.found = [self.fitting(_Range(features.min(axis=0), features.max(axis=0), _places(features)))]

    def follow(self) -> None:
        for node in self.graph.nodes[1:]:
            if isinstance(node, Linear) and node.fixed is not None:
                self.found.append(self.fixed(node, node.fixed))
            elif isinstance(node, Linear):
                parts = positions_by_source(self.graph, node)
                self.found.append(_hull(self.linear(node, positions) for positions in parts))
            elif isinstance(node, Map):
                self.found.append(self.applied(node.activation, self.of_sites(node.reads)))
            elif isinstance(node, Reduce):
                self.found.append(self.reduce(node))

    def floats(self, matrix: Matrix) -> Floats:
        return self.rounder(matrix).astype(np.float64)

    def fitting(self, values: _Range) -> _Range:
        """The values, once the float type is seen to hold them all."""
        limits = np.finfo(self.rounder.dtype)
        is_normal = values.places <= -limits.minexp
        if not (is_normal and values.size.max() < 2.0 ** (limits.nmant + 1 - values.places)):
            raise _MayRound
        return values

    def of_sites(self, sites: Indices) -> _Range:
        """These sites are equally wide. Padding is 0, in as many channels as the others have."""
        owners = np.unique(self.graph.owners[sites[sites != PADDING]])
        ranges = [self.found[owner] for owner in owners.tolist()]
        if (sites == PADDING).any():
            ranges.append(_Range(np.zeros(1), np.zeros(1), 0))
        return _hull(ranges)

    def applied(self, operator: Operator, *arguments: _Range) -> _Range:
        def operation(name: str, a: _Range, b: _Range) -> _Range:
            return self.fitting(_OPERATIONS[name](a, b))

        def constant(number: Number) -> _Range:
            values = np.full_like(arguments[0].low, float(number))
            return self.fitting(_Range(values, values, _places(values)))

        return operator.compute(arguments, {name: partial(operation, name) for name in _OPERATIONS}, constant)

    def fixed(self, node: Linear, sums: Indices) -> _Range:
        taps = [self.of_sites(sites) for sites in node.taps.T]
        # The last entry is for the places of `sums` that are left empty.
        low = np.concatenate([*(tap.low for tap in taps), [0]])[sums]
        high = np.concatenate([*(tap.high for tap in taps), [0]])[sums]
        places = max((tap.places for tap in taps), default=0)  # A zero state has no taps.
        return self.summed(_Range(low[None], high[None], places))

    def summed(self, terms: _Range) -> _Range:
        """The terms are [matrix, channel, term]. No partial sum passes the sum of their sizes."""
        sizes = terms.size.sum(axis=2)
        self.fitting(_Range(-sizes, sizes, terms.places))
        return _Range(terms.low.sum(axis=2).min(axis=0), terms.high.sum(axis=2).max(axis=0), terms.places)

    def linear(self, node: Linear, positions: Indices) -> _Range:
        assert node.slot is not None
        used = (self.weights.at(node.slot, index) for index in np.unique(node.matrices[positions]).tolist())
        stack = np.stack([self.rounder(matrix) for matrix in {id(each): each for each in used}.values()])
        live = np.flatnonzero(stack.any(axis=(0, 2)))  # Most channels of a witness are zero.
        result = _Range(np.zeros(node.channels), np.zeros(node.channels), 0)
        if len(live) == 0:
            return result
        stack = stack[:, live].astype(np.float64)
        taps = node.taps[positions].T
        blocks = np.split(stack[..., : stack.shape[2] - node.bias], len(taps), axis=2) if len(taps) else []
        terms = [self.of_tap(node, block, sites, live) for block, sites in zip(blocks, taps)]
        if node.bias:
            terms.append(_Range(stack[..., -1:], stack[..., -1:], _places(stack[..., -1])))
        lows, highs, places = zip(*terms)
        total = self.summed(_Range(np.dstack(lows), np.dstack(highs), max(places)))
        result.low[live], result.high[live] = total.low, total.high
        return result._replace(places=total.places)

    def of_tap(self, node: Linear, block: Floats, sites: Indices, live: Indices) -> _Range:
        """The terms that one tap adds. `block` has its weights, as [matrix, live channel, input]."""
        places = _places(block)
        if sites.max() < self.graph.size and self.weights.F is None and node.groups == 1:
            # A one-hot patch picks one weight, and padding picks none.
            picked = np.dstack([block, np.zeros_like(block[..., :1])]) if sites.min() == PADDING else block
            return _Range(picked.min(axis=2, keepdims=True), picked.max(axis=2, keepdims=True), places)
        read, width = self.of_sites(sites), block.shape[2]
        groups = live // (node.channels // node.groups)
        low, high = (np.broadcast_to(end, node.groups * width).reshape(-1, width)[groups] for end in read[:2])
        return _multiply(_Range(block, block, places), _Range(low, high, read.places))

    def reduce(self, node: Reduce) -> _Range:
        """The export joins the members of a window in pairs, round after round."""
        sizes = np.diff(node.starts)
        if (sizes == 2).all():  # Such as a residual sum, whose members have ranges of their own.
            first, second = self.of_sites(node.members[0::2]), self.of_sites(node.members[1::2])
            pooled = self.applied(node.pooling, first, second)
        else:
            pooled = self.of_sites(node.members)
            for _ in range(int(sizes.max() - 1).bit_length()):
                pooled = _hull([pooled, self.applied(node.pooling, pooled, pooled)])
        divisors = node.divisors
        if (divisors & (divisors - 1)).any():  # Only a division by a power of two is exact.
            raise _MayRound
        factor = 1 / divisors
        return self.fitting(_multiply(pooled, _Range(factor.min(), factor.max(), _places(factor))))
