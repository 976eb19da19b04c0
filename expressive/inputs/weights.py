"""Weights as exact matrices, dense or compact."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.errors import ExpressiveError
from expressive.inputs.described import Described
from expressive.inputs.values import Number, exact, written

COMPACT_PAST = 100_000
MAX_DENSE = 2**27

Cell = tuple[int | None, int | None, Number]


@dataclass(frozen=True, eq=False)
class Sparse:
    """A matrix full of `fill`, then overwritten by each (out, in, value) in turn. None means every index."""

    shape: tuple[int, int]
    fill: Number = 0
    cells: tuple[Cell, ...] = ()


# An array holds integers, floats (at their exact binary value), or `int` and `Fraction` objects.
Matrix = NDArray[Any] | Sparse


class Slot(NamedTuple):
    """An entry of a weights file: so many free matrices, each with a row for every output channel."""

    matrices: int
    channels: int
    inputs: tuple[int, ...]  # The columns of each matrix, or one entry when all agree.

    def shape(self, matrix: int) -> tuple[int, int]:
        return self.channels, self.inputs[matrix % len(self.inputs)]

    @property
    def parameters(self) -> int:
        return self.channels * sum(self.inputs) * (self.matrices // len(self.inputs))


def dense(matrix: Matrix) -> NDArray[Any]:
    """The matrix with every entry present."""
    if not isinstance(matrix, Sparse):
        return matrix
    if matrix.shape[0] * matrix.shape[1] > MAX_DENSE:
        raise ExpressiveError(
            f"a {matrix.shape[0]:,} x {matrix.shape[1]:,} weight matrix is too large to build."
        )
    values = [matrix.fill, *(value for _, _, value in matrix.cells)]
    small = all(isinstance(value, int) and abs(value) < 2**63 for value in values)
    array = np.full(matrix.shape, matrix.fill, dtype=np.int64 if small else object)
    for out, into, value in matrix.cells:
        array[slice(None) if out is None else out, slice(None) if into is None else into] = value
    return array


@dataclass(frozen=True, eq=False)
class Weights(Described):
    """`matrices[l]` has one matrix for each position of hidden layer l, or one for all of them.

    The last entry is the output map, with a row for each output. A matrix is [out][in], where `in`
    runs over the kernel's taps, then over channels, and ends with the bias if the layer has one.
    As a mapping, weights are their JSON form.
    """

    matrices: tuple[tuple[Matrix, ...], ...]
    F: Matrix | None = None
    compact: bool = False  # Whether the JSON form is compact at every size.

    def at(self, layer: int, position: int) -> Matrix:
        matrices = self.matrices[layer]
        return matrices[position % len(matrices)]

    def describe(self) -> dict[str, Any]:
        """The JSON form. Past 100,000 weights, sparse and repeated matrices stay compact."""
        count = sum(matrix.shape[0] * matrix.shape[1] for layer in self.matrices for matrix in layer)
        compact = self.compact or count > COMPACT_PAST
        *layers, [output] = [_layer(layer, compact) for layer in self.matrices]
        if isinstance(output, list) and len(output) == 1:
            [output] = output
        extra = {} if self.F is None else {"F": _matrix(self.F, compact)}
        return {"layers": layers, "output": output, **extra}

    def __repr__(self) -> str:
        return f"<Weights for {len(self.matrices) - 1} hidden layers>"


def _layer(matrices: tuple[Matrix, ...], compact: bool) -> list[Any]:
    if not compact:
        return [_matrix(matrix, compact) for matrix in matrices]
    runs = [list(run) for _, run in groupby(matrices, key=id)]
    return [
        {"repeat": len(run), "matrix": _matrix(run[0], True)} if len(run) > 1 else _matrix(run[0], True)
        for run in runs
    ]


def _matrix(matrix: Matrix, compact: bool) -> Any:
    if compact and isinstance(matrix, Sparse):
        cells = [[out, into, written(value)] for out, into, value in matrix.cells]
        return {"fill": written(matrix.fill), "set": cells}
    return [[written(exact(value)) for value in row] for row in dense(matrix).tolist()]
