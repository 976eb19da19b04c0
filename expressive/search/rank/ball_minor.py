"""A minor that ball arithmetic shows to be non-zero, under smooth activations. See proofs/ball_minor.md."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import isqrt
from typing import Literal

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import submatrix
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.numerics.cost import live_values, products, work_scale
from expressive.numerics.entries import Sampled
from expressive.search.bounds import Bound, obvious
from expressive.search.legacy import LegacyDense, later

Lines = tuple[tuple[int, ...], ...]

_PRECISIONS = (128, 256, 512, 1024)
_WORK = 2**25  # Products of balls in one pass over a submatrix: a few seconds' worth.
_ACTIVATION = 50  # The products that one value of a layer costs.
_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class BallMinor(LegacyDense):
    """As `Minor`, with a precision in `bits` for the prime. The inputs are in the order of elimination."""

    rule = "ball_minor"
    of: Literal["scores", "templates"]
    weights: Weights
    rows: Rows
    bits: int
    row_inputs: Lines
    column_inputs: Lines
    block: tuple[int, ...] | None = None
    templates: tuple[tuple[tuple[int | Fraction, ...], ...], ...] | None = None


def affordable_side(graph: Graph, max_side: int) -> int:
    """The side of a submatrix that takes seconds to compute and to eliminate. It is 0 if none does."""
    cost = products(graph) + _ACTIVATION * sum(node.size * node.channels for node in graph.linears)
    scale = work_scale(max_side)
    return min(max_side, int(96 * scale**0.25), isqrt(int(_WORK * scale / cost)))


def ball_minor(
    sampled: Sampled, most: int, evidence: Callable[[int, list[int], list[int]], BallMinor]
) -> Bound:
    """The largest minor found, as the precision is doubled for as long as that helps. `most` bounds the rank.

    `evidence` takes the precision, and the minor's rows and columns in the submatrix.
    """
    from flint import ctx

    from expressive.numerics.balls import BALLS, certain_pivots

    graph, left, right = sampled.graph, sampled.left, sampled.right
    parts = np.array_split(
        left, min(len(left), 1 + len(left) * len(right) * live_values(graph) // _VALUES_AT_ONCE)
    )
    best: tuple[int, list[int], list[int]] = 0, [], []
    for bits in _PRECISIONS:
        with ctx.workprec(bits):
            blocks = [submatrix(graph, sampled.weights, sampled.rows, part, right, BALLS) for part in parts]
            rows, columns = certain_pivots(np.vstack(blocks))
        if bits > _PRECISIONS[0] and len(rows) <= len(best[1]):
            break
        best = bits, rows, columns
        if len(rows) == min(most, len(left), len(right)):
            break
    if not (rank := len(best[1])):
        return obvious(graph, 0, "no score of the submatrix is certainly different from 0")
    reason = f"a {rank:,} x {rank:,} minor is not zero, in ball arithmetic of {best[0]} bits"
    return Bound(rank, reason, later(graph, lambda: evidence(*best)))


def lines_of(inputs: Array, chosen: list[int] | Array) -> Lines:
    return tuple(map(tuple, inputs[chosen].tolist()))
