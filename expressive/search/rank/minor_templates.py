"""A minor on a user's own templates bounds the separation rank. See proofs/minor.md."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT, Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Weights, dense
from expressive.inputs.templates import Templates
from expressive.numerics.entries import Sampled
from expressive.numerics.modular import pivots_mod
from expressive.numerics.scaled import denominators, usable_primes
from expressive.search.bounds import Bound, obvious
from expressive.search.legacy import LegacyDense, later
from expressive.search.rank.ball_minor import BallMinor, ball_minor, lines_of

# [template][cell of the block][channel]
TemplateValues = tuple[tuple[tuple[int | Fraction, ...], ...], ...]


@dataclass(frozen=True)
class TemplateMinor(LegacyDense):
    """`rows` are blocks. An input lists the templates of its side's blocks, in increasing order of block."""

    rule = "minor"
    weights: Weights
    block: tuple[int, ...]
    templates: TemplateValues
    rows: Rows
    prime: int
    row_inputs: tuple[tuple[int, ...], ...]
    column_inputs: tuple[tuple[int, ...], ...]
    of: Literal["templates"] = "templates"


def exact_values(templates: Templates) -> TemplateValues:
    return tuple(tuple(map(tuple, template)) for template in EXACT.lift(templates.values).tolist())


def on_templates(
    graph: Graph, weights: Weights, templates: Templates, rows: Rows, left: Array, right: Array
) -> Sampled:
    """The submatrix at these inputs of the blocks, as inputs of the network's own patches.

    F gets a row for each cell of each template, so a patch's input is again the index of a row of F.
    """
    table = templates.values.reshape(-1, graph.templates)
    table = table if weights.F is None else EXACT.lift(table) @ EXACT.lift(dense(weights.F))
    blocks, cells = templates.places
    sides = []
    for side, inputs in ((rows, left), (columns_of(templates.grid.size, rows), right)):
        own = np.isin(blocks, side)
        sides.append(inputs[:, np.searchsorted(side, blocks[own])] * templates.values.shape[1] + cells[own])
    patches = tuple(np.flatnonzero(np.isin(blocks, rows)).tolist())
    return Sampled(graph, replace(weights, F=table), patches, sides[0], sides[1], complete=False)


def template_minor(
    graph: Graph, weights: Weights, templates: Templates, rows: Rows, left: Array, right: Array, seed: int
) -> Bound:
    """The rank of the submatrix modulo a prime, or in balls if the network is smooth."""
    submatrix = on_templates(graph, weights, templates, rows, left, right)

    def in_balls(bits: int, down: list[int], across: list[int]) -> BallMinor:
        lines = lines_of(left, down), lines_of(right, across)
        return BallMinor("templates", weights, rows, bits, *lines, templates.block, exact_values(templates))

    if graph.is_smooth:
        return ball_minor(submatrix, len(left), in_balls)
    avoided = denominators(graph, submatrix.weights) | denominators(graph, weights)
    prime = next(usable_primes(avoided, seed))
    pivots = pivots_mod(submatrix.residues(prime), prime)
    rank = len(pivots[0])

    def evidence() -> TemplateMinor:
        lines = lines_of(left, pivots[0]), lines_of(right, pivots[1])
        return TemplateMinor(weights, templates.block, exact_values(templates), rows, prime, *lines)

    if rank == 0:
        return obvious(graph, 0, "the score is 0 on the whole submatrix")
    return Bound(rank, f"a {rank:,} x {rank:,} minor is non-singular", later(graph, evidence))
