"""Real numbers as Arb's balls, which contain the true value for certain, also past a smooth activation.

The precision is FLINT's own, so run this arithmetic under `flint.ctx.workprec`.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array


def _ball(number: Any) -> Any:
    return arb(fmpq(number.numerator, number.denominator) if isinstance(number, Fraction) else number)


def _each(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of one ball and of exact parameters, for arrays."""
    return lambda z, *parameters: np.frompyfunc(function, 1 + len(parameters), 1)(z, *map(_ball, parameters))


def _matmul(a: Array, b: Array) -> Array:
    product = arb_mat(*a.shape, a.ravel().tolist()) * arb_mat(*b.shape, b.ravel().tolist())
    return np.fromiter(product.entries(), object).reshape(len(a), -1)


def _response_normalization(z: Array, size: int, *parameters: Any) -> Array:
    alpha, beta, bias = map(_ball, parameters)
    around = [(z * z)[max(c - (size - 1) // 2, 0) : c + size // 2 + 1].sum(axis=0) for c in range(len(z))]
    return np.asarray(z / (np.array(around) * (alpha / size) + bias) ** beta)


def _gelu_tanh(z: Any) -> Any:
    return z / 2 * (1 + ((2 / arb.pi()).sqrt() * (z + z * z * z * fmpq(44715, 10**6))).tanh())


BALLS = Arithmetic(
    lift=lambda numbers: np.frompyfunc(_ball, 1, 1)(numbers.astype(object)),
    matmul=_matmul,
    maximum=np.frompyfunc(arb.max, 2, 1),
    minimum=np.frompyfunc(arb.min, 2, 1),
    smooth={
        "gelu": _each(lambda z: z / 2 * (-z / arb(2).sqrt()).erfc()),
        "gelu_tanh": _each(_gelu_tanh),
        "silu": _each(lambda z: z / (1 + (-z).exp())),
        "softplus": _each(lambda z: z.exp().log1p()),
        "elu": _each(lambda z, alpha: z.max(0) + alpha * z.min(0).expm1()),
        "sigmoid": _each(lambda z: 1 / (1 + (-z).exp())),
        "tanh": _each(arb.tanh),
        "lrn": _response_normalization,
    },
)


def certain_pivots(matrix: Array) -> tuple[list[int], list[int]]:
    """Rows and columns, in the order of an elimination whose pivots are all certainly not zero."""
    rows, columns = list(range(len(matrix))), list(range(matrix.shape[1]))
    pivots: tuple[list[int], list[int]] = [], []
    while matrix.size:
        least = np.frompyfunc(arb.abs_lower, 1, 1)(matrix)
        row, column = np.unravel_index(least.argmax(), least.shape)
        if not least[row, column] > 0:
            break
        pivots[0].append(rows.pop(row))
        pivots[1].append(columns.pop(column))
        factors = np.delete(matrix[:, column], row) / matrix[row, column]
        rest = np.delete(np.delete(matrix, row, 0), column, 1)
        matrix = rest - np.outer(factors, np.delete(matrix[row], column))
    return pivots
