"""How the rows of an integer matrix depend on one another, exactly."""

import math
from collections.abc import Iterator

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.matrices import flint_integers
from expressive.checker.arithmetic.relations import Relation
from expressive.numerics.modular import Profile, independent_rows, relations_mod
from expressive.numerics.primes import Integers

_FEW_TERMS = 16  # Relations of so few terms are tested one by one, which spares converting the rows.
LINE_WORK = 80  # To make one entry exactly.
_USUAL_BITS = 200


def copies(matrix: Array) -> tuple[Relation, ...]:
    """A relation for each row that repeats an earlier one."""
    first: dict[tuple[int, ...], int] = {}
    originals = [first.setdefault(tuple(row), index) for index, row in enumerate(matrix.tolist())]
    return tuple(Relation(row, 1, (source,), (1,)) for row, source in enumerate(originals) if source != row)


def dependencies(matrix: Array, primes: Iterator[int]) -> tuple[Relation, ...]:
    """A relation for each row outside a basis, in terms of that basis.

    A prime proposes the basis and the rows that each relation needs. FLINT solves for the coefficients
    over the rationals, and the prime is replaced if they fail on the whole rows.
    Relations with about equally many terms are solved together, so short ones do not pay for long ones.
    """
    while True:
        prime = next(primes)
        residues = (matrix % prime).astype(np.int64)
        basis, targets, combinations = relations_mod(residues.T, prime)
        _, sizes = np.frexp(np.count_nonzero(combinations, axis=0) // _FEW_TERMS)
        found: list[Relation] = []
        for size in np.unique(sizes):
            sources = basis[combinations[:, sizes == size].any(axis=1)]
            columns = independent_rows(residues[sources].T, prime)
            found += _solved(matrix, sources, targets[sizes == size], columns)
        if len(found) == len(targets):
            return tuple(sorted(found, key=lambda relation: relation.target))


def dependency_cost(residues: Integers, prime: int) -> int:
    """An estimate for `dependencies`: a relation's coefficients grow with the rows that it needs."""
    needed = np.count_nonzero(relations_mod(residues.T, prime)[2], axis=0)
    return int((needed**3).sum())


def relation_work(profile: Profile, length: int, bits: int) -> float:
    """To make the lines of a profile's relations, with so many entries of so many bits, and to solve them.

    A unit is about 5 ns. A relation of k terms has coefficients of up to k times the bits of an entry.
    """
    lines, products = len(profile.needed) + len(profile.terms), int((profile.terms**2).sum())
    return length * (LINE_WORK * lines + products * max(bits / _USUAL_BITS, 0.5) ** 2)


def _solved(matrix: Array, sources: Integers, targets: Integers, columns: Integers) -> list[Relation]:
    """The relations that hold on these columns, or none at all if one of them fails on another column."""
    known, wanted = matrix[sources], matrix[targets]
    solution = flint_integers(known[:, columns].T).solve(flint_integers(wanted[:, columns].T)).transpose()
    relations = []
    for target, row in zip(targets.tolist(), solution.tolist()):
        terms = {source: (int(x.p), int(x.q)) for source, x in zip(sources.tolist(), row) if x != 0}
        scale = math.lcm(*{bottom for _, bottom in terms.values()})
        coefficients = tuple(top * (scale // bottom) for top, bottom in terms.values())
        relations.append(Relation(target, scale, tuple(terms), coefficients))
    if all(len(relation.sources) < _FEW_TERMS for relation in relations):
        hold = all(_holds(matrix, relation) for relation in relations)
    else:
        hold = solution * flint_integers(known) == flint_integers(wanted)
    return relations if hold else []


def _holds(matrix: Array, relation: Relation) -> bool:
    factors = np.array([-relation.scale, *relation.coefficients], object)
    return not (factors @ matrix[[relation.target, *relation.sources]]).any()
