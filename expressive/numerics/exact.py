"""Exact numbers as integers, and as FLINT's matrices."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Objects = NDArray[np.object_]


def integer_form(numbers: Any) -> tuple[Objects, int]:
    """Python integers and the least positive denominator that give these integers, fractions or floats."""
    array = np.array(numbers, dtype=object)
    if set(map(type, array.flat)) <= {int}:
        return array, 1
    exact = [x if isinstance(x, int | float | Fraction) else x.item() for x in array.flat]
    ratios = [(int(top), int(bottom)) for top, bottom in (x.as_integer_ratio() for x in exact)]
    common = math.lcm(*{denominator for _, denominator in ratios})
    scaled = [numerator * (common // denominator) for numerator, denominator in ratios]
    return np.array(scaled, dtype=object).reshape(array.shape), common


def flint_integers(matrix: NDArray[Any]) -> Any:
    """An integer matrix as FLINT's."""
    from flint import fmpz_mat

    return fmpz_mat(*matrix.shape, matrix.ravel().tolist())
