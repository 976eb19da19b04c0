"""Floating point, as an arithmetic of the forward pass."""

import numpy as np

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array
from expressive.checker.exact import Number


def _sigmoid(z: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -z)))


def _gelu(z: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(z * ndtr(z))


def _response_normalization(z: Array, size: int, alpha: Number, beta: Number, bias: Number) -> Array:
    """As in ONNX: channel c over a power of the squares from c - (size - 1) // 2 to c + size // 2."""
    around = [(z[max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(axis=0) for c in range(len(z))]
    return np.asarray(z / (float(bias) + float(alpha) / size * np.array(around)) ** float(beta))


FLOATS = Arithmetic(
    lift=lambda numbers: np.asarray(numbers, np.float64),
    smooth={
        "gelu": _gelu,
        "gelu_tanh": lambda z: z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))),
        "silu": lambda z: z * _sigmoid(z),
        "softplus": lambda z: np.logaddexp(0, z),
        "elu": lambda z, alpha: np.where(z > 0, z, float(alpha) * np.expm1(np.minimum(z, 0))),
        "sigmoid": _sigmoid,
        "tanh": np.tanh,
        "lrn": _response_normalization,
    },
)
