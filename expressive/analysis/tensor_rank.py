"""What is the rank of a matricization of a given tensor?"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from expressive.analysis.result import Result
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.arithmetic.matrices import integer_form, matricize
from expressive.checker.arithmetic.relations import Relation
from expressive.checker.exact import Count
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Numbers
from expressive.checker.proof import Proof, derive, prove
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.tensors import RankOfTensor, Submatrix
from expressive.inputs.network import Network
from expressive.numerics.modular import pivots_mod
from expressive.numerics.primes import working_primes
from expressive.numerics.relations import dependencies
from expressive.search.bounds import Effort, Probable


@dataclass(frozen=True)
class TensorRank(Result):
    """`lower <= rank <= upper`. They differ only when the matrix passes `max_side`."""

    rows: Rows
    of: Literal["tensor"]
    lower: Count
    upper: Count
    probable: Probable | None
    advice: str | None
    network: Network = field(repr=False)
    proved: Proof = field(repr=False, compare=False)

    @property
    def user_data(self) -> tuple[str, ...]:
        return ("your tensor",)


def whole_numbers(tensor: Numbers) -> Numbers:
    """The tensor times the least common denominator of its entries."""
    return tensor if tensor.dtype.kind == "i" else integer_form(tensor)[0]


def largest_minor(integers: Numbers, rows: Rows, prime: int, max_side: int) -> Submatrix:
    matrix = matricize(integers, rows)
    if min(matrix.shape) > max_side:
        matrix = matrix[:max_side] if len(matrix) <= matrix.shape[1] else matrix[:, :max_side]
    across, down = pivots_mod((matrix % prime).astype(np.int64), prime)
    return Submatrix(tuple(across.tolist()), tuple(down.tolist()), prime)


def tensor_rank(net: Network, tensor: Numbers, rows: Rows, effort: Effort) -> TensorRank:
    """A minor modulo a prime from below, and exact relations from above. `net` only gives the sizes."""
    integers, primes = whole_numbers(tensor), working_primes(effort.seed)
    matrix = matricize(integers, rows)
    side, minor = min(matrix.shape), largest_minor(integers, rows, next(primes), effort.max_side)
    relations: tuple[Relation, ...] = ()
    if len(minor.rows) < side <= effort.max_side:
        relations = dependencies(matrix if len(matrix) == side else matrix.T, primes)
        while len(minor.rows) < side - len(relations):
            minor = largest_minor(integers, rows, next(primes), effort.max_side)
    lower, upper = len(minor.rows), side - len(relations)
    advice = f"The exact rank needs --max-side {side}." if lower < upper else None
    statement = Bounded(RankOfTensor(EXACT.lift(tensor), rows, minor, relations), lower, upper)
    return TensorRank(rows, "tensor", lower, upper, None, advice, net, prove(derive(build(net)), statement))
