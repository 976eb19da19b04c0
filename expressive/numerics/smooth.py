"""The activations with irrational values, in floating point. Each takes an array [channel, *inputs]."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _sigmoid(z: Any) -> Any:
    return np.exp(-np.logaddexp(0, -z))


def _gelu(z: Any) -> Any:
    from scipy.special import ndtr

    return z * ndtr(z)


def _response_normalization(z: Any, size: int, alpha: float, beta: float, bias: float) -> Any:
    """As in ONNX: channel c over a power of the squares from c - (size - 1) // 2 to c + size // 2."""
    around = [(z[max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(axis=0) for c in range(len(z))]
    return z / (float(bias) + float(alpha) / size * np.array(around)) ** float(beta)


IN_FLOATS: dict[str, Callable[..., Any]] = {
    "gelu": _gelu,
    "gelu_tanh": lambda z: z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))),
    "silu": lambda z: z * _sigmoid(z),
    "softplus": lambda z: np.logaddexp(0, z),
    "elu": lambda z, alpha: np.where(z > 0, z, float(alpha) * np.expm1(np.minimum(z, 0))),
    "sigmoid": _sigmoid,
    "tanh": np.tanh,
    "lrn": _response_normalization,
}
