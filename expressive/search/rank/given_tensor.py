"""The rank of a given tensor's matricization: a minor modulo a prime from below, and relations from above."""

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.arithmetic.matrices import integer_form, matricize
from expressive.checker.arithmetic.relations import Relation
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Numbers
from expressive.checker.statements.tensors import RankOfTensor, Submatrix
from expressive.numerics.modular import pivots_mod
from expressive.numerics.primes import working_primes
from expressive.numerics.relations import dependencies
from expressive.search.bounds import Effort


def whole_numbers(tensor: Numbers) -> Numbers:
    """The tensor times the least common denominator of its entries."""
    return tensor if tensor.dtype.kind == "i" else integer_form(tensor)[0]


def largest_minor(integers: Numbers, rows: Rows, prime: int, max_side: int) -> Submatrix:
    matrix = matricize(integers, rows)
    if min(matrix.shape) > max_side:
        matrix = matrix[:max_side] if len(matrix) <= matrix.shape[1] else matrix[:, :max_side]
    down, across = pivots_mod((matrix % prime).astype(np.int64), prime)
    return Submatrix(tuple(down.tolist()), tuple(across.tolist()), prime)


def minor_and_relations(tensor: Numbers, rows: Rows, effort: Effort) -> RankOfTensor:
    """The relations are among the lines of the shorter side. Within `max_side`, they meet the minor."""
    integers, primes = whole_numbers(tensor), working_primes(effort.seed)
    matrix = matricize(integers, rows)
    side = min(matrix.shape)
    minor = largest_minor(integers, rows, next(primes), effort.max_side)
    relations: tuple[Relation, ...] = ()
    if len(minor.rows) < side <= effort.max_side:
        relations = dependencies(matrix if len(matrix) == side else matrix.T, primes)
        while len(minor.rows) < side - len(relations):  # The prime divides every largest minor.
            minor = largest_minor(integers, rows, next(primes), effort.max_side)
    return RankOfTensor(EXACT.lift(tensor), rows, minor, relations)
