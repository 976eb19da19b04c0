"""How the rows of an integer matrix depend on one another, exactly."""

import math
from collections.abc import Iterator

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.matrices import flint_integers
from expressive.checker.arithmetic.relations import Relation
from expressive.numerics.modular import independent_rows, relations_mod
from expressive.numerics.primes import Integers


def copies(matrix: Array) -> tuple[Relation, ...]:
    """A relation for each row that repeats an earlier one."""
    first: dict[tuple[int, ...], int] = {}
    originals = [first.setdefault(tuple(row), index) for index, row in enumerate(matrix.tolist())]
    return tuple(Relation(row, 1, (source,), (1,)) for row, source in enumerate(originals) if source != row)


def dependencies(matrix: Array, primes: Iterator[int]) -> tuple[Relation, ...]:
    """A relation for each row outside a basis, in terms of that basis.

    A prime proposes the basis and the rows that each relation needs. FLINT solves for the coefficients
    over the rationals, and the prime is replaced if they fail on the whole rows.
    """
    while True:
        prime = next(primes)
        residues = (matrix % prime).astype(np.int64)
        basis, targets, combinations = relations_mod(residues.T, prime)
        if len(targets) == 0:
            return ()
        sources = basis[combinations.any(axis=1)]
        found = _solved(matrix, sources, targets, independent_rows(residues[sources].T, prime))
        if found is not None:
            return found


def dependency_cost(residues: Integers, prime: int) -> int:
    """An estimate for `dependencies`: a relation's coefficients grow with the rows that it needs."""
    needed = np.count_nonzero(relations_mod(residues.T, prime)[2], axis=0)
    return int((needed**3).sum())


def _solved(
    matrix: Array, sources: Integers, targets: Integers, columns: Integers
) -> tuple[Relation, ...] | None:
    known, wanted = matrix[sources], matrix[targets]
    solution = flint_integers(known[:, columns].T).solve(flint_integers(wanted[:, columns].T)).transpose()
    if solution * flint_integers(known) != flint_integers(wanted):
        return None
    relations = []
    for target, row in zip(targets.tolist(), solution.tolist()):
        terms = {source: (int(x.p), int(x.q)) for source, x in zip(sources.tolist(), row) if x != 0}
        scale = math.lcm(*{bottom for _, bottom in terms.values()})
        coefficients = tuple(top * (scale // bottom) for top, bottom in terms.values())
        relations.append(Relation(target, scale, tuple(terms), coefficients))
    return tuple(relations)
