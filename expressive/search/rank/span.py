"""Rows and columns that span all the others are an upper bound on the rank. See proofs/span.md."""

from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from expressive.checker.arithmetic.matrices import Relation
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.numerics.compress import ALWAYS_EXACT, Reduction
from expressive.numerics.modular import profile_mod
from expressive.numerics.primes import working_primes
from expressive.numerics.relations import dependencies, dependency_cost
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyDense, later
from expressive.search.rank.minor import Found

_MOST_NEEDED, _MOST_ENTRIES = 48, 2**19  # In a large matrix: a few seconds' worth.

Factorized = tuple[int, tuple[Relation, ...]]  # Rows (0) or columns (1), and relations among them.


@dataclass(frozen=True)
class Span(LegacyDense):
    """`nodes` reduces each block on the way up a tree; None starts from the whole matricization instead.

    `root` reduces the matrix of scores that is left: an exact factorization.
    """

    rule = "span"
    weights: Weights
    rows: Rows
    nodes: tuple[Reduction, ...] | None
    root: Reduction
    value: int = field(repr=False)


def span_bound(found: Found, rows: Rows, weights: Weights) -> Bound | None:
    """The bound from a complete, exact submatrix: its rank, if it is small or has short relations."""
    submatrix, shape = found.submatrix, found.submatrix.shape
    axis, relations = int(shape[1] < shape[0]), tuple[Relation, ...]()
    if found.bound.value < min(shape):
        factorized = _all_relations(found) if prod(shape) <= ALWAYS_EXACT else _short_relations(found)
        axis, relations = factorized or (axis, relations)
    if not relations and submatrix.reductions is None:
        return None
    value, root = shape[axis] - len(relations), Reduction(*(relations if axis == k else () for k in (0, 1)))
    reason = f"{value:,} {('rows', 'columns')[axis]} span all the others"
    return Bound(
        value, reason, later(found.graph, lambda: Span(weights, rows, submatrix.reductions, root, value))
    )


def _all_relations(found: Found) -> Factorized:
    """Under ReLU, one side's relations are often far shorter than the other's, and so far cheaper."""
    integers = found.submatrix.integers()
    residues = (integers % found.prime).astype(np.int64)
    axis = int(dependency_cost(residues.T, found.prime) < dependency_cost(residues, found.prime))
    return axis, dependencies(integers.T if axis else integers, working_primes(-1))


def _short_relations(found: Found) -> Factorized | None:
    """A prime names the lines that take part in relations. If they are few, only they are made exactly."""
    submatrix, prime = found.submatrix, found.prime
    for axis in (1, 0):
        if (submatrix.shape[axis] - found.bound.value) * submatrix.shape[1 - axis] > _MOST_ENTRIES:
            continue
        profile, count = found.profile if axis else None, submatrix.shape[axis]
        if profile is None:
            if found.profile is not None:  # A row depends only on earlier ones, so the last few play no part.
                count = int(np.delete(np.arange(count), found.profile.rows).max()) + 1
            residues = submatrix.residues(prime)
            profile = profile_mod(residues if axis else residues[:count].T, prime)
        chosen = np.union1d(profile.needed, np.delete(np.arange(count), profile.columns))
        if len(profile.needed) <= _MOST_NEEDED and len(chosen):
            relations = dependencies(submatrix.lines(axis, chosen), working_primes(-1))
            return axis, tuple(_renumbered(relation, chosen.tolist()) for relation in relations)
    return None


def _renumbered(relation: Relation, lines: list[int]) -> Relation:
    return replace(relation, target=lines[relation.target], sources=tuple(lines[s] for s in relation.sources))
