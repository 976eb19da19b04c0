"""What the forward pass needs of an arithmetic. Values are NumPy arrays in each.

Beside the operations, the pass only indexes a value, and calls its `reshape` and its `take`. So an arithmetic
may use a subclass of arrays that carries more.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..exact import Number, simplest

Array = NDArray[Any]  # Each arithmetic has its own type of entry.
Operation = Callable[[Array, Array], Array]


def concatenate(arrays: Sequence[Array], axis: int) -> Array:
    """NumPy's, which is slow on records unless they are copied as plain bytes."""
    entry = arrays[0].dtype
    if not entry.names or entry.hasobject:
        return np.concatenate(arrays, axis)
    as_bytes = np.dtype((np.void, entry.itemsize))
    return np.concatenate([array.view(as_bytes) for array in arrays], axis).view(entry)


@dataclass(frozen=True)
class Arithmetic:
    """`lift` takes an array of exact numbers (integers, binary floats, fractions) into the arithmetic.

    `smooth` has those of the activations with irrational values that the arithmetic can compute.
    An arithmetic that a rule runs in must `spend` for its own work.
    """

    lift: Callable[[Array], Array]
    matmul: Operation = np.matmul
    add: Operation = np.add
    multiply: Operation = np.multiply
    maximum: Operation = np.maximum
    minimum: Operation = np.minimum
    smooth: Mapping[str, Callable[..., Array]] = field(default_factory=dict, compare=False)
    concatenate: Callable[[Sequence[Array], int], Array] = concatenate

    @cached_property
    def operations(self) -> dict[str, Callable[..., Array]]:
        """By their names in an operator's term."""
        return {
            "add": self.add,
            "mul": self.multiply,
            "max": self.maximum,
            "min": self.minimum,
            **self.smooth,
        }

    def constant(self, number: Number) -> Array:
        return self.lift(np.array([number], dtype=object))


def _rational(number: Number | float) -> Number:
    return simplest(Fraction(number)) if isinstance(number, float) else number


def _exact(array: Array) -> Array:
    objects = array.astype(object)
    return objects if array.dtype.kind in "iu" else np.frompyfunc(_rational, 1, 1)(objects)


# Python's integers and fractions. For more than a few inputs, `scaled` is far quicker.
EXACT = Arithmetic(_exact)
