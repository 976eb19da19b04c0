"""Rows or columns that span all the others are an upper bound on the rank. See proofs/span.md."""

from dataclasses import replace
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.relations import Relation
from expressive.checker.proof import expect
from expressive.checker.rules.span import Reduction, Span
from expressive.numerics.compress import Compressed
from expressive.numerics.entries import ALWAYS_EXACT
from expressive.numerics.modular import Profile, profile_mod
from expressive.numerics.primes import working_primes
from expressive.numerics.relations import dependencies, dependency_cost
from expressive.search.bounds import Bound
from expressive.search.rank.minor import Found

# In a large matrix, a few seconds' worth: the lines that relations use, and the entries of those they give.
_MOST_NEEDED, _MOST_ENTRIES = 48, 2**19


class _Dependent(NamedTuple):
    """Relations among the rows (axis 0) or the columns (axis 1)."""

    axis: int
    relations: tuple[Relation, ...]


def span_bound(found: Found) -> Bound | None:
    """The bound from a complete, exact submatrix: its rank, if it is small or has short relations."""
    submatrix, shape = found.submatrix, found.submatrix.shape
    dependent = None
    if found.bound.value < min(shape):
        dependent = _all_relations(found) if prod(shape) <= ALWAYS_EXACT else _short_relations(found)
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


def _short_relations(found: Found) -> _Dependent | None:
    """A prime names the lines that take part in relations. If they are few, only they are made exactly."""
    submatrix = found.submatrix
    for axis in (1, 0):
        if (submatrix.shape[axis] - found.bound.value) * submatrix.shape[1 - axis] > _MOST_ENTRIES:
            continue
        profile, count = _profile(found, axis)
        chosen = np.union1d(profile.needed, np.delete(np.arange(count), profile.columns))
        if len(profile.needed) <= _MOST_NEEDED and len(chosen):
            relations = dependencies(submatrix.lines(axis, chosen), working_primes(-1))
            return _Dependent(axis, tuple(_renumbered(relation, chosen.tolist()) for relation in relations))
    return None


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
