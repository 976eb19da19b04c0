"""The arithmetics that the one forward pass runs in. Values are NumPy arrays in each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Arithmetic:
    """`lift` takes an array of exact numbers (integers, binary floats, fractions) into the arithmetic.

    `smooth` has those of the activations with irrational values that the arithmetic can compute.
    """

    lift: Callable[[Array], Array]
    matmul: Callable[[Array, Array], Array] = np.matmul
    add: Callable[[Any, Any], Any] = np.add
    multiply: Callable[[Any, Any], Any] = np.multiply
    maximum: Callable[[Any, Any], Any] = np.maximum
    minimum: Callable[[Any, Any], Any] = np.minimum
    smooth: Mapping[str, Callable[..., Any]] = field(default_factory=dict, compare=False)

    @cached_property
    def operations(self) -> dict[str, Callable[[Any, Any], Any]]:
        return {
            "add": self.add,
            "mul": self.multiply,
            "max": self.maximum,
            "min": self.minimum,
            **self.smooth,
        }

    def constant(self, number: int | Fraction) -> Array:
        return self.lift(np.array([number], dtype=object))


def _rational(number: Any) -> Any:
    if not isinstance(number, float):
        return number
    return int(number) if number.is_integer() else Fraction(number)


def _exact(array: Array) -> Array:
    objects = array.astype(object)
    return objects if array.dtype.kind in "iu" else np.frompyfunc(_rational, 1, 1)(objects)


EXACT = Arithmetic(_exact)
