"""The largest minor of given weights that is seen not to be singular. See proofs/minor.md."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from math import isqrt
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from expressive.checker.arithmetic.arithmetic import EXACT, Array
from expressive.checker.arithmetic.balls import BALLS, eliminated
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.templates import GivenTemplates
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Facts, expect
from expressive.checker.rules.minor import InBalls, Minor, Modulo, Scores, ScoresOnTemplates
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError
from expressive.inputs.fingerprint import fingerprint
from expressive.inputs.templates import Templates
from expressive.numerics.compress import Compressed, compress, is_multiaffine
from expressive.numerics.cost import TooCostly, mixed_values, suits_integers, work_scale
from expressive.numerics.entries import ALWAYS_EXACT, Sampled, fits_whole, sample
from expressive.numerics.modular import Profile, pivots_mod, profile_mod
from expressive.numerics.primes import denominators, usable_primes
from expressive.search.bounds import DEFAULT_EFFORT, Bound, Effort, obvious

_PRECISIONS = (128, 256, 512, 1024)  # In bits.
_BALL_SIDE = 96  # Of the largest matrix of balls that is eliminated at the default effort.
_BALL_WORK = 2**25  # Products of balls in one pass over a submatrix: a few seconds' worth.
_ACTIVATION_COST = 50  # Of one value, in products of balls.

ScoreSubmatrix = Compressed | Sampled
MinorAt = Callable[[Indices, Indices], Scores]  # From some rows and columns of a submatrix.


class Found(NamedTuple):
    """A lower bound, and the submatrix that it was found in."""

    bound: Bound
    submatrix: ScoreSubmatrix
    prime: int
    pivots: tuple[Indices, Indices]  # The minor's rows and columns in the submatrix.
    profile: Profile | None  # Of a large, complete submatrix.

    @property
    def complete(self) -> bool:
        """Whether the bound is the whole matricization's rank modulo the prime."""
        return self.submatrix.complete

    @property
    def inputs(self) -> tuple[Indices, Indices]:
        """The minor's row inputs and column inputs, as arrays [line, patch]."""
        return self.submatrix.inputs(*self.pivots)


def find_minor(
    graph: Graph, rows: Rows, weights: Weights, effort: Effort = DEFAULT_EFFORT, prime: int | None = None
) -> Found:
    """The largest minor within the effort, in any graph that is not smooth.

    A `prime` must divide no denominator. Raises TooCostly if a comparison needs too large exact numbers.
    """
    prime = prime or next(primes_for(graph, weights, effort.seed), None)
    if prime is None:
        raise ExpressiveError("the weights' denominators are multiples of every working prime. Round them.")
    submatrix: ScoreSubmatrix | None = None
    if is_multiaffine(graph):
        submatrix = compress(graph, rows, weights, effort.max_side, prime)
    elif graph.is_tree and suits_integers(graph):
        with suppress(TooCostly):
            submatrix = compress(graph, rows, weights, effort.max_side)
    if submatrix is None or (not submatrix.complete and fits_whole(graph, rows, effort.max_side)):
        submatrix = sample(graph, rows, weights, effort.max_side, effort.seed)
    return minor_of(submatrix, prime)


def primes_for(graph: Graph, weights: Weights, seed: int) -> Iterator[int]:
    """The primes to try for these weights, which cannot have been chosen to suit them."""
    return usable_primes(denominators(graph, weights), fingerprint(seed, graph.net, weights))


def minor_of(submatrix: ScoreSubmatrix, prime: int) -> Found:
    """The rank of a submatrix modulo a prime, as a lower bound."""
    matrix = submatrix.residues(prime)
    profile = profile_mod(matrix, prime) if submatrix.complete and matrix.size > ALWAYS_EXACT else None
    pivots = (profile.rows, profile.columns) if profile else pivots_mod(matrix, prime)
    bound = no_minor(submatrix.graph, submatrix.weights)
    if len(pivots[0]):
        found = at_pivots(submatrix.graph, partial(_on_grid, submatrix), pivots, Modulo(prime))
        bound = replace(found, witness=bound.witness)
    return Found(bound, submatrix, prime, pivots, profile)


def no_minor(graph: Graph, weights: Weights) -> Bound:
    return replace(obvious(graph, 0, "no rank is negative"), witness=partial(copy, weights))


def _on_grid(submatrix: ScoreSubmatrix, down: Indices, across: Indices) -> Scores:
    return Scores(submatrix.weights, submatrix.rows, *submatrix.inputs(down, across))


def at_pivots(
    graph: Graph, minor_at: MinorAt, pivots: tuple[Indices, Indices], arithmetic: Modulo | InBalls
) -> Bound:
    """The minor has just been eliminated, so its fact is pending."""

    def prove() -> Facts:
        return expect(graph, Minor(minor_at(*pivots), arithmetic))

    side = len(pivots[0])
    finding = "not zero"
    if isinstance(arithmetic, InBalls):
        finding = f"not zero, in ball arithmetic of {arithmetic.bits} bits"
    return Bound(side, f"the determinant of a {side:,} x {side:,} part of the table is {finding}", prove)


# Under smooth activations.


def side_in_balls(graph: Graph, max_side: int) -> int:
    """The side of a submatrix that takes seconds to compute and to eliminate. It is 0 if none does."""
    cost, scale = graph.products + _ACTIVATION_COST * mixed_values(graph), work_scale(max_side)
    return min(max_side, int(_BALL_SIDE * scale**0.25), isqrt(int(_BALL_WORK * scale / cost)))


def ball_minor(sampled: Sampled, most: int, minor_at: MinorAt | None = None) -> Bound:
    """The largest minor found, as the precision is doubled while that helps. `most` bounds the rank."""
    best = obvious(sampled.graph, 0, "no score of the submatrix is certainly different from 0")
    for bits in _PRECISIONS:
        with ctx.workprec(bits):
            pivots = certain_pivots(sampled.entries(BALLS))
        if len(pivots[0]) > best.value:
            best = at_pivots(sampled.graph, minor_at or partial(_on_grid, sampled), pivots, InBalls(bits))
        elif bits > _PRECISIONS[0]:
            break
        if best.value == min(most, *sampled.shape):
            break
    return best


def certain_pivots(balls: Array) -> tuple[Indices, Indices]:
    """Rows and columns, in the order of an elimination that always takes the largest pivot."""
    rows, columns = list(range(len(balls))), list(range(balls.shape[1]))
    down, across = [], []
    while balls.size:
        least = np.frompyfunc(arb.abs_lower, 1, 1)(balls)
        row, column = divmod(int(least.argmax()), len(columns))
        rest = eliminated(balls, row, column)
        if rest is None:
            break
        down.append(rows.pop(row))
        across.append(columns.pop(column))
        balls = rest
    return np.array(down, np.int64), np.array(across, np.int64)


# On a user's own templates.


def on_templates(
    graph: Graph, weights: Weights, templates: Templates, rows: Rows, left: Indices, right: Indices
) -> Sampled:
    """The submatrix at these inputs of the blocks, as inputs of the network's own patches."""
    given = GivenTemplates(templates.block, templates.values)
    return Sampled(**vars(ScoresOnTemplates(weights, rows, left, right, given).on_patches(graph)))


def template_minor(
    sampled: Sampled,
    weights: Weights,
    templates: Templates,
    rows: Rows,
    inputs: tuple[Indices, Indices],
    seed: int,
) -> Bound:
    """The rank of what `on_templates` gave for these inputs: modulo a prime, or in balls if it is smooth."""
    graph, (left, right) = sampled.graph, inputs

    def minor_at(down: Indices, across: Indices) -> Scores:
        given = GivenTemplates(templates.block, EXACT.lift(templates.values))
        return ScoresOnTemplates(weights, rows, left[down], right[across], given)

    if graph.is_smooth:
        return ball_minor(sampled, len(left), minor_at)
    prime = next(usable_primes(denominators(graph, sampled.weights) | denominators(graph, weights), seed))
    pivots = pivots_mod(sampled.residues(prime), prime)
    if len(pivots[0]) == 0:
        return obvious(graph, 0, "the score is 0 on the whole submatrix")
    return at_pivots(graph, minor_at, pivots, Modulo(prime))
