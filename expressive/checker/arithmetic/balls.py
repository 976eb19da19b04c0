"""Real numbers as Arb's balls, which contain the true value for certain, also past a smooth activation.

The precision is FLINT's own, so run this arithmetic under `flint.ctx.workprec`.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from ..exact import Number
from ..meter import spend
from .arithmetic import Arithmetic, Array, Operation

_SMOOTH_OPERATIONS = 20  # What one value of a smooth activation costs.


def _spend_on(operations: int) -> None:
    spend(10 + operations * (1 + ctx.prec // 256))


def _ball(number: Number | float) -> arb:
    return arb(fmpq(number.numerator, number.denominator) if isinstance(number, Fraction) else number)


def _lift(numbers: Array) -> Array:
    _spend_on(5 * numbers.size)
    return np.asarray(np.frompyfunc(_ball, 1, 1)(numbers.astype(object)))


def _matmul(a: Array, b: Array) -> Array:
    _spend_on(len(a) * (len(b) + 4) * b.shape[1] // 4)
    product = arb_mat(*a.shape, a.ravel().tolist()) * arb_mat(*b.shape, b.ravel().tolist())
    return np.fromiter(product.entries(), object).reshape(len(a), -1)


def _of_pairs(operation: Operation) -> Operation:
    def on_arrays(a: Array, b: Array) -> Array:
        _spend_on(np.broadcast(a, b).size)
        return operation(a, b)

    return on_arrays


def _of_each(function: Callable[..., arb]) -> Callable[..., Array]:
    """A function of one ball and of exact parameters, for arrays."""

    def on_arrays(z: Array, *parameters: Number) -> Array:
        _spend_on(_SMOOTH_OPERATIONS * z.size)
        return np.asarray(np.frompyfunc(function, 1 + len(parameters), 1)(z, *map(_ball, parameters)))

    return on_arrays


def _response_normalization(z: Array, size: int, alpha: Number, beta: Number, bias: Number) -> Array:
    _spend_on((_SMOOTH_OPERATIONS + min(size, len(z))) * z.size)
    squares = z * z
    around = [squares[max(c - (size - 1) // 2, 0) : c + size // 2 + 1].sum(axis=0) for c in range(len(z))]
    return np.asarray(z / (np.array(around) * (_ball(alpha) / size) + _ball(bias)) ** _ball(beta))


def _gelu_tanh(z: arb) -> arb:
    return z / 2 * (1 + ((2 / arb.pi()).sqrt() * (z + z * z * z * fmpq(44715, 10**6))).tanh())


BALLS = Arithmetic(
    lift=_lift,
    matmul=_matmul,
    add=_of_pairs(np.add),
    multiply=_of_pairs(np.multiply),
    maximum=_of_pairs(np.frompyfunc(arb.max, 2, 1)),
    minimum=_of_pairs(np.frompyfunc(arb.min, 2, 1)),
    smooth={
        "gelu": _of_each(lambda z: z / 2 * (-z / arb(2).sqrt()).erfc()),
        "gelu_tanh": _of_each(_gelu_tanh),
        "silu": _of_each(lambda z: z / (1 + (-z).exp())),
        "softplus": _of_each(lambda z: z.exp().log1p()),
        "elu": _of_each(lambda z, alpha: z.max(0) + alpha * z.min(0).expm1()),
        "sigmoid": _of_each(lambda z: 1 / (1 + (-z).exp())),
        "tanh": _of_each(arb.tanh),
        "lrn": _response_normalization,
    },
)


def eliminated(matrix: Array, row: int, column: int) -> Array | None:
    """What is left after one step of Gaussian elimination, or None if that pivot may be zero."""
    pivot = matrix[row, column]
    if not (pivot > 0 or pivot < 0):
        return None
    _spend_on(2 * matrix.size)
    factors = np.delete(matrix[:, column], row) / pivot
    rest = np.delete(np.delete(matrix, row, 0), column, 1)
    return np.asarray(rest - np.outer(factors, np.delete(matrix[row], column)))
