"""A box of weights on which the rank is bounded. See proofs/box.md.

These functions only propose evidence. What a box proves is whatever the checker's rule derives from it.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.arithmetic.forward import scores, submatrix
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights, dense
from expressive.checker.rules.box.listed import Input
from expressive.numerics.floats import FLOATS
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Effort
from expressive.search.rank.minor import find_minor

_PROBES = 48  # Inputs at which each patch is changed. The first quarter show one template throughout.
_MOST_PROBED_PATCHES = 128


class InvertedMinor(NamedTuple):
    row_inputs: tuple[Input, ...] = ()
    column_inputs: tuple[Input, ...] = ()
    inverse: tuple[tuple[Fraction, ...], ...] = ()


def moved(graph: Graph, weights: Weights, step: Fraction) -> Weights:
    """The weights with `step` added to each."""
    return fill_weights(graph, lambda slot, p, shape: EXACT.lift(dense(weights.at(slot, p))) + step)


def inverted_minor(graph: Graph, rows: Rows, weights: Weights, side: int, effort: Effort) -> InvertedMinor:
    """A non-singular minor of a side that is at most the rank, with its inverse rounded."""
    if side == 0:
        return InvertedMinor()
    left, right = find_minor(graph, rows, weights, effort).inputs
    exact = submatrix(graph, weights, rows, left[:side], right, EXACT)
    entries = [[fmpq(x.numerator, x.denominator) for x in row] for row in exact.tolist()]
    pivots = [next(j for j, x in enumerate(row) if x) for row in fmpq_mat(entries).rref()[0].tolist()]
    inverse = fmpq_mat([[row[j] for j in pivots] for row in entries]).inv()
    scale = 2 ** int(100 * side**2 * np.abs(exact).max() + 1).bit_length()
    return InvertedMinor(
        tuple(map(tuple, left[:side].tolist())),
        tuple(map(tuple, right[pivots].tolist())),
        tuple(tuple(Fraction(int((x * scale).floor()), scale) for x in row) for row in inverse.tolist()),
    )


def changes(graph: Graph, weights: Weights) -> tuple[tuple[Input, Input], ...]:
    """For each patch that the score is seen to depend on, two inputs that show it."""
    size, templates = graph.size, graph.templates
    if size > _MOST_PROBED_PATCHES:
        return ()
    bases = np.random.default_rng(0).integers(templates, size=(_PROBES, size))
    bases[: _PROBES // 4] = np.arange(_PROBES // 4)[:, None] % templates
    inputs = np.repeat(bases[None], size + 1, axis=0)
    for patch in range(size):
        inputs[patch, :, patch] = (bases[:, patch] + 1) % templates
    with np.errstate(all="ignore"):
        values = scores(graph, weights, list(inputs.transpose(2, 0, 1)), FLOATS)
        gaps = np.nan_to_num(np.abs(values[:-1] - values[-1]) / np.abs(values).max())
    return tuple(
        (tuple(bases[probe].tolist()), tuple(inputs[patch, probe].tolist()))
        for patch, probe in enumerate(gaps.argmax(axis=1))
        if gaps[patch, probe] > 1e-9
    )
