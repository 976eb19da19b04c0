"""Rows or columns that span all the others are an upper bound on the rank. See proofs/span.md."""

from dataclasses import replace
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.relations import Relation
from expressive.checker.arithmetic.scaled import bit_length
from expressive.checker.proof import expect
from expressive.checker.rules.span import Reduction, Span
from expressive.checker.wiring.nodes import Indices
from expressive.numerics.compress import Compressed
from expressive.numerics.cost import work_scale
from expressive.numerics.entries import ALWAYS_EXACT
from expressive.numerics.modular import Profile, profile_mod
from expressive.numerics.primes import working_primes
from expressive.numerics.relations import LINE_WORK, dependencies, dependency_cost, relation_work
from expressive.search.bounds import Bound
from expressive.search.rank.minor import Found

# For the relations of a large matrix: too little to look for cheaper ones, and a few seconds' worth.
_LITTLE_WORK, _MOST_WORK = 2**26, 2**29


class _Dependent(NamedTuple):
    """Relations among the rows (axis 0) or the columns (axis 1)."""

    axis: int
    relations: tuple[Relation, ...]


def span_bound(found: Found, max_side: int) -> Bound | None:
    """The bound from a complete, exact submatrix: its rank, if it is small or has short relations."""
    submatrix, shape = found.submatrix, found.submatrix.shape
    dependent = None
    if found.bound.value < min(shape):
        is_small = prod(shape) <= ALWAYS_EXACT
        dependent = _all_relations(found) if is_small else _short_relations(found, max_side)
    axis, relations = dependent or _Dependent(int(np.argmin(shape)), ())
    blocks = submatrix.reductions if isinstance(submatrix, Compressed) else None
    if not relations and blocks is None:
        return None
    rank = shape[axis] - len(relations)
    root = Reduction(columns=relations) if axis else Reduction(rows=relations)
    span = Span(submatrix.weights, submatrix.rows, blocks, root, rank)
    reason = f"{rank:,} {'columns' if axis else 'rows'} span all the others"
    return Bound(rank, reason, partial(expect, submatrix.graph, span))


def _all_relations(found: Found) -> _Dependent:
    """Under ReLU, one side's relations are often far shorter than the other's, and so far cheaper."""
    integers = found.submatrix.lines(0, np.arange(found.submatrix.shape[0]))
    residues = (integers % found.prime).astype(np.int64)
    axis = int(dependency_cost(residues.T, found.prime) < dependency_cost(residues, found.prime))
    return _Dependent(axis, dependencies(integers.T if axis else integers, working_primes(-1)))


def _short_relations(found: Found, max_side: int) -> _Dependent | None:
    """A prime names the lines that take part in relations. If there is time, only they are made exactly."""
    submatrix, most = found.submatrix, _MOST_WORK * work_scale(max_side)
    options: list[tuple[float, int, Indices]] = []
    for axis in (1, 0):
        length = submatrix.shape[1 - axis]
        least = LINE_WORK * length * (submatrix.shape[axis] - found.bound.value)
        if least > most or any(work <= _LITTLE_WORK for work, _, _ in options):
            continue
        profile, count = _profile(found, axis)
        chosen = np.union1d(profile.needed, np.delete(np.arange(count), profile.columns))
        if len(chosen):
            bits = bit_length(submatrix.lines(axis, chosen[:1]))
            options.append((relation_work(profile, length, bits), axis, chosen))
    if not options or min(options)[0] > most:
        return None
    _, axis, chosen = min(options)
    relations = dependencies(submatrix.lines(axis, chosen), working_primes(-1))
    return _Dependent(axis, tuple(_renumbered(relation, chosen.tolist()) for relation in relations))


def _profile(found: Found, axis: int) -> tuple[Profile, int]:
    """That of a matrix whose columns are the first so many lines."""
    count = found.submatrix.shape[axis]
    if found.profile and axis == 1:
        return found.profile, count
    if found.profile:  # A row depends only on earlier ones, so the last few play no part.
        count = int(np.delete(np.arange(count), found.profile.rows).max()) + 1
    residues = found.submatrix.residues(found.prime)
    return profile_mod(residues if axis else residues[:count].T, found.prime), count


def _renumbered(relation: Relation, lines: list[int]) -> Relation:
    return replace(relation, target=lines[relation.target], sources=tuple(lines[s] for s in relation.sources))
