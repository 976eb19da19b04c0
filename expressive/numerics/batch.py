"""Ranks of one tree for many weights, in compiled code, modulo a wide prime. See proofs/rank.md.

This is `compress` without exact numbers. A trial with a comparison too close for floats is UNSURE.
"""

import math
from functools import lru_cache

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.numerics.batch_blocks import all_scores, distinct, mixed, pooled, scattered, some_scores
from expressive.numerics.compiling import compiled
from expressive.numerics.kernel import Floats
from expressive.numerics.primes import Integers
from expressive.numerics.sketch import sketched_rank
from expressive.numerics.steps import ADD, NO_POOLING, POOLING, READS_PATCH, START, steps
from expressive.numerics.wide import eliminate, times

LEAST_EXPONENT = -1073
UNSURE = -1

_LARGEST_ERROR = 1e100  # Below this, no float can have overflowed.


def batch_ranks(graph: Graph, rows: Rows, values: Floats, prime: int, side: int) -> tuple[Integers, Integers]:
    """For each row of flat weights: a rank modulo the prime or UNSURE, and 1 if it is the whole matrix's.

    It is, if the distinct rows and columns have at most side**2 entries. The graph must have `steps`.
    """
    ranks, whole = np.full(len(values), UNSURE), np.zeros(len(values), np.int64)
    _ranks(*_program(graph, rows), values, _residues(values, prime), float(prime), side, ranks, whole)
    return ranks, whole


def low_rank(
    graph: Graph, rows: Rows, weights: Floats, prime: int, side: int, most_entries: int, seed: int
) -> tuple[int, bool] | None:
    """`sketched_rank` of the distinct rows and columns. None if too many, or if a comparison is unsure."""
    table, leaves, is_row = _program(graph, rows)
    residues = _residues(weights, prime)
    a, b, error = _root_blocks(table, leaves, is_row, weights, residues, float(prime))
    height, width = a.shape[2] * b.shape[2], a.shape[3] * b.shape[3]
    if height * width > most_entries or not error < _LARGEST_ERROR:
        return None
    output, pooling = _root_step(table, residues)
    sure = []

    def columns(chosen: Integers) -> Floats:
        matrix, settled = some_scores(a, b, error, np.arange(height), chosen, output, pooling, float(prime))
        sure.append(settled)
        return matrix

    found = sketched_rank((height, width), columns, side, prime, seed)
    return found if all(sure) else None


def _program(graph: Graph, rows: Rows) -> tuple[Integers, tuple[Floats, Floats], Integers]:
    """The steps, the blocks of a column patch and of a row patch, and which of them each patch is."""
    table, patches = steps(graph)
    identity = np.array([np.eye(graph.templates)] * 2)
    leaves = identity[:, :, None, :].copy(), identity[..., None].copy()
    return table, leaves, np.isin(patches, rows).astype(np.int64)


def _residues(values: Floats, prime: int) -> Floats:
    fractions, exponents = np.frexp(values)
    residues = (np.ldexp(fractions, 53).astype(np.int64) % prime).astype(np.float64)
    _multiply(residues.reshape(-1), _powers(prime)[exponents.ravel() - LEAST_EXPONENT], float(prime))
    return residues


@compiled
def _multiply(residues: Floats, factors: Floats, prime: float) -> None:
    for k in range(len(residues)):
        residues[k] = times(residues[k], factors[k], prime)


@lru_cache(maxsize=4)
def _powers(prime: int) -> Floats:
    """The residue of 2**(exponent - 53), for each exponent that `frexp` may give."""
    powers = [pow(2, LEAST_EXPONENT - 53, prime)]
    for _ in range(LEAST_EXPONENT, 1024):
        powers.append(2 * powers[-1] % prime)
    return np.array(powers, np.float64)


@compiled
def _ranks(
    table: Integers,
    leaves: tuple[Floats, Floats],
    is_row: Integers,
    values: Floats,
    residues: Floats,
    prime: float,
    side: int,
    ranks: Integers,
    whole: Integers,
) -> None:
    for trial in range(len(values)):
        a, b, error = _root_blocks(table, leaves, is_row, values[trial], residues[trial], prime)
        if error < _LARGEST_ERROR:
            height, width = a.shape[2] * b.shape[2], a.shape[3] * b.shape[3]
            whole[trial] = height * width <= side * side
            output, pooling = _root_step(table, residues[trial])
            if whole[trial]:
                matrix, sure = all_scores(a, b, error, output, pooling, prime)
            else:
                rows, columns = scattered(height, min(height, side)), scattered(width, min(width, side))
                matrix, sure = some_scores(a, b, error, rows, columns, output, pooling, prime)
                height, width = len(rows), len(columns)
            ranks[trial] = eliminate(matrix, height, width, prime) if sure else UNSURE


@compiled
def _root_step(table: Integers, residues: Floats) -> tuple[Floats, int]:
    """The residues of the output map, and the pooling of the root's two blocks."""
    pooling = table[-2, POOLING]
    return residues[table[-1, START] :], ADD if pooling == NO_POOLING else pooling


@compiled
def _root_blocks(
    table: Integers,
    leaves: tuple[Floats, Floats],
    is_row: Integers,
    weights: Floats,
    residues: Floats,
    prime: float,
) -> tuple[Floats, Floats, float]:
    """The last two blocks that the root pools, and the sum of their errors. If it has one, 0 is added."""
    stack, read = [(leaves[0], 0.0)], 0
    for step in range(len(table) - 1):
        leaf, start, channels, rectified, divisor, pooling = table[step]
        x, error = (leaves[1 if is_row[read] else 0], 0.0) if leaf else stack.pop()
        read += leaf
        y, error = mixed(x, error, weights[start:], residues[start:], channels, rectified, divisor, prime)
        y, error = distinct(y, error)
        if pooling != NO_POOLING and step < len(table) - 2:
            first, first_error = stack.pop()
            y, error = pooled(first, y, first_error + error, pooling, prime)
            if table[step + 1, READS_PATCH]:  # No matrix is applied next, so this window may go on.
                y, error = distinct(y, error)
        if not error < _LARGEST_ERROR:
            return y, y, math.inf
        stack.append((y, error))
    last, error = stack.pop()
    if table[-2, POOLING] == NO_POOLING:
        return np.zeros((2, last.shape[1], 1, 1)), last, error
    first, first_error = stack.pop()
    return first, last, first_error + error
