"""Exact numbers as integers, and as FLINT's matrices."""

from typing import Any

from numpy.typing import NDArray


def flint_integers(matrix: NDArray[Any]) -> Any:
    """An integer matrix as FLINT's."""
    from flint import fmpz_mat

    return fmpz_mat(*matrix.shape, matrix.ravel().tolist())
