"""Exact work on matrices: clearing denominators, minors modulo a prime, and relations among lines."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt, lcm
from typing import Literal

import numpy as np
from flint import nmod_mat
from numpy.typing import NDArray

from ..errors import require
from ..exact import Number
from ..graph.partition import Rows, require_below
from ..graph.weights import Numbers
from ..meter import spend
from ..wiring.nodes import Indices

MAX_PRIME = 2**21

Objects = NDArray[np.object_]


def integer_form(numbers: Numbers) -> tuple[Objects, int]:
    """Python integers and the least positive denominator that give these integers, fractions or floats."""
    array = np.array(numbers, dtype=object)
    spend(array.size)
    if set(map(type, array.flat)) <= {int}:
        return array, 1
    ratios = [entry.as_integer_ratio() for entry in array.flat]
    common = 1
    for denominator in {denominator for _, denominator in ratios}:
        spend(1 + common.bit_length() * denominator.bit_length() // 50_000)
        common = lcm(common, denominator)
    spend(array.size * (2 + common.bit_length() ** 2 // 50_000))
    scaled = [numerator * (common // denominator) for numerator, denominator in ratios]
    return np.array(scaled, dtype=object).reshape(array.shape), common


def matricize(tensor: Numbers, rows: Rows) -> Numbers:
    """Rows and columns list their patches in increasing order, first patch slowest."""
    columns = [axis for axis in range(tensor.ndim) if axis not in rows]
    return tensor.transpose(*rows, *columns).reshape(len(tensor) ** len(rows), -1)


def require_prime(modulus: int) -> None:
    require(2 <= modulus <= MAX_PRIME, "the modulus is out of range")
    spend(isqrt(modulus))
    require(all(modulus % k for k in range(2, isqrt(modulus) + 1)), "the modulus is not a prime")


def is_nonsingular(matrix: Numbers, prime: int) -> bool:
    """Whether a square matrix of integers is invertible modulo the prime. It then is over the reals."""
    spend(matrix.size + len(matrix) ** 3 // 1000)
    return len(matrix) == 0 or nmod_mat((matrix % prime).tolist(), prime).rank() == len(matrix)


@dataclass(frozen=True)
class Relation:
    """Line `target`, times `scale`, is the sum of the lines `sources`, each times its coefficient."""

    target: int
    scale: Number
    sources: tuple[int, ...]
    coefficients: tuple[Number, ...]


def kept_lines(
    count: int,
    relations: tuple[Relation, ...],
    lines: Callable[[Indices], Objects],
    allowed: Literal["linear", "affine", "copy"] = "linear",
) -> Indices:
    """The lines that are left of so many, once each relation has given its target from them.

    `lines` computes some of them, as an array [line, entry]. Only those that take part are asked for.
    """
    spend(count)
    targets = {relation.target for relation in relations}
    sources = {source for relation in relations for source in relation.sources}
    require(targets.isdisjoint(sources), "a relation must give a line from lines that stay")
    needed = require_below(tuple(sorted(targets | sources)), count, "a line of a relation")
    made = lines(needed) if relations else np.zeros((0, 0), object)
    for relation in relations:
        require(relation.scale != 0, "a relation does not hold its target")
        require(len(relation.coefficients) == len(relation.sources), "a source has no coefficient")
        require(
            allowed == "linear" or sum(relation.coefficients) == relation.scale,
            "a relation must keep constants",
        )
        require(allowed != "copy" or len(relation.sources) == 1, "only copies may be dropped in this network")
        factors, _ = integer_form(np.array([-relation.scale, *relation.coefficients], object))
        used = made[np.searchsorted(needed, [relation.target, *relation.sources])]
        spend(used.size * (1 + max(map(int.bit_length, factors)) // 256))
        require(not np.dot(factors, used).any(), "a relation does not hold")
    return np.delete(np.arange(count), sorted(targets))
