"""A tensor as a short sum of rank-one terms, exactly. The shortest is NP-hard, so these are heuristics."""

from collections.abc import Iterator
from math import prod

import numpy as np
from flint import fmpq

from expressive.numerics.rational import (
    Rationals,
    column_basis,
    from_flint,
    likely_rank,
    multiply,
    rationals,
    to_flint,
    unfold,
)

# One matrix [term, index] for each axis. A term is the outer product of its rows.
Factors = list[Rationals]

MAX_ELIMINATIONS = 2048
MAX_PENCIL = 64


def rank_one_terms(tensor: Rationals) -> Factors:
    """Few terms that add up to a non-zero tensor. A matrix gets exactly its rank."""
    ranks = [likely_rank(unfold(tensor, axis)) for axis in range(tensor.ndim)]
    order = sorted(range(tensor.ndim), key=lambda axis: (ranks[axis], tensor.shape[axis]))
    best: Factors = []
    for axes, factors in _attempts(tensor, order, ranks.count(1)):
        if factors and (not best or len(factors[0]) < len(best[0])):
            best = [factors[axes.index(axis)] for axis in range(tensor.ndim)]
        if best and len(best[0]) == max(ranks):
            break
    return best


def _attempts(
    tensor: Rationals, order: list[int], trivial: int
) -> Iterator[tuple[list[int], Factors | None]]:
    """Decompositions, each with the order of its axes. The first `trivial` axes of `order` have rank 1."""
    ones, others = order[:trivial], order[trivial:]
    yield order, _sliced(tensor.transpose(order), MAX_ELIMINATIONS)
    if len(others) < 3:
        return
    for turn in range(3):
        axes = [*ones, others[turn], *others[:turn], *others[turn + 1 :]]
        yield axes, _diagonalized(tensor.transpose(axes), trivial + 1)
        if turn and len(others) == 3:
            yield axes, _sliced(tensor.transpose(axes), MAX_ELIMINATIONS)


def _sliced(tensor: Rationals, budget: int) -> Factors:
    """Write the slices of the first axis in a basis of them, and decompose each slice of that basis."""
    if tensor.ndim == 1 or not budget:
        # One term for each line along the last axis that is not zero.
        *places, _ = np.nonzero((tensor != 0).any(axis=-1, keepdims=True))
        units = [rationals(np.eye(side, dtype=int))[place] for side, place in zip(tensor.shape, places)]
        return [*units, tensor[tuple(places)].reshape(-1, tensor.shape[-1])]
    basis, combinations = column_basis(unfold(tensor, 0))
    parts = [_sliced(tensor[index], budget // len(basis)) for index in basis]
    first = np.repeat(combinations, [len(part[0]) for part in parts], axis=0)
    return [first, *map(np.vstack, zip(*parts))]


def _diagonalized(tensor: Rationals, leading: int) -> Factors | None:
    """Jennrich's method: the slices of the leading axes, as matrices, may be diagonal in one basis."""
    middle = (leading + tensor.ndim) // 2
    cube = tensor.reshape(prod(tensor.shape[:leading]), prod(tensor.shape[leading:middle]), -1)
    if likely_rank(unfold(cube, 1)) > MAX_PENCIL:
        return None
    (rows, row_basis), (columns, _) = column_basis(unfold(cube, 1)), column_basis(unfold(cube, 2))
    size = len(rows)
    if size != len(columns):
        return None
    mixtures = rationals(np.random.default_rng(0).integers(1, 10_000, (2, len(cube))))
    pencil = multiply(mixtures, cube[:, rows][:, :, columns].reshape(len(cube), -1))
    first, second = (to_flint(matrix.reshape(size, size)) for matrix in pencil)
    if second.rank() < size or (vectors := _eigenvectors(from_flint(first * second.inv()))) is None:
        return None
    lefts = multiply(vectors, row_basis)
    rights = from_flint(to_flint(vectors.T).solve(to_flint(unfold(cube[:, rows], 1).T)))
    terms = []
    for left, right in zip(lefts, rights):
        term = np.multiply.outer(left, right.reshape(len(cube), -1)).swapaxes(0, 1).reshape(tensor.shape)
        terms.append(_sliced(term, 1))
        if len(terms[-1][0]) > 1:
            return None
    return list(map(np.vstack, zip(*terms)))


def _eigenvectors(matrix: Rationals) -> Rationals | None:
    """As rows, when the eigenvalues are rational and distinct."""
    roots = to_flint(matrix).charpoly().roots()
    if len(roots) < len(matrix):
        return None
    vectors = np.full(matrix.shape, fmpq(-1))
    for vector, (root, _) in zip(vectors, roots):
        basis, combinations = column_basis(matrix - root * np.eye(len(matrix), dtype=object))
        [free] = np.setdiff1d(np.arange(len(matrix)), basis)
        vector[basis] = combinations[:, free]
    return vectors


def square_roots(matrix: Rationals) -> Rationals:
    """As many rows as a symmetric matrix's rank, whose outer squares have it in their span (Lagrange)."""
    rows = []
    while len(entries := np.argwhere(matrix != 0)):
        diagonal = entries[entries[:, 0] == entries[:, 1]]
        support = np.unique((diagonal if len(diagonal) else entries)[0])
        rows.append(matrix[support].sum(axis=0))
        matrix = matrix - np.multiply.outer(rows[-1], rows[-1] / rows[-1][support].sum())
    return np.array(rows)
