"""Weights as exact matrices, dense or compact, and their JSON form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import isfinite
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ..errors import ExpressiveError, at, quoted, require, unknown
from ..exact import Described, Json, Number, read_number, within, written
from ..meter import spend
from ..wiring.nodes import Slot
from .graph import Graph

COMPACT_PAST = 100_000
MAX_DENSE = 2**27

# Integers, floats at their exact binary value, or `int` and `Fraction` objects.
Numbers = NDArray[np.int64 | np.float64 | np.object_]
Cell = tuple[int | None, int | None, Number]
NumberReader = Callable[[object], Number]


@dataclass(frozen=True, eq=False)
class Sparse:
    """A matrix full of `fill`, then overwritten by each (out, in, value) in turn. None means every index."""

    shape: tuple[int, int]
    fill: Number = 0
    cells: tuple[Cell, ...] = ()


Matrix = Numbers | Sparse


def dense(matrix: Matrix) -> Numbers:
    """The matrix with every entry present."""
    if not isinstance(matrix, Sparse):
        return matrix
    height, width = matrix.shape
    spend(height * width // 4 + (height + width) * len(matrix.cells) // 16)
    if height * width > MAX_DENSE:
        raise ExpressiveError(f"a {height:,} x {width:,} weight matrix is too large to build.")
    values = [matrix.fill, *(value for _, _, value in matrix.cells)]
    array: NDArray[np.object_] = np.full(matrix.shape, matrix.fill, dtype=_type_for(values))
    for out, into, value in matrix.cells:
        array[slice(None) if out is None else out, slice(None) if into is None else into] = value
    return array


def rows_of(matrix: Matrix, rows: Sequence[int]) -> Numbers:
    """Some different rows of a matrix, which may be far too large to write out."""
    spend(len(rows) * matrix.shape[1] // 4)
    if not isinstance(matrix, Sparse):
        return matrix[list(rows)]
    spend(len(matrix.cells))
    in_range = all(out is None or 0 <= out < matrix.shape[0] for out, _, _ in matrix.cells)
    require(in_range, "a cell of a matrix is out of range")
    places: dict[int | None, int | None] = {row: place for place, row in enumerate(rows)}
    places[None] = None
    cells = tuple((places[out], into, value) for out, into, value in matrix.cells if out in places)
    return dense(Sparse((len(rows), matrix.shape[1]), matrix.fill, cells))


def _type_for(values: Sequence[Number]) -> type:
    return np.int64 if all(type(value) is int and abs(value) < 2**63 for value in values) else object


@dataclass(frozen=True, eq=False)
class Weights(Described):
    """`matrices[slot]` has one matrix for each position, or one for all of them.

    The last slot is the output map, with a row for each output. A matrix is [out][in], where `in` runs over
    the kernel's taps, then over channels, and ends with the bias if the layer has one. Row d of `F`, if
    there is one, is the features of template d. As a mapping, weights are their JSON form.
    """

    matrices: tuple[tuple[Matrix, ...], ...]
    F: Matrix | None = None
    compact: bool = False  # Whether the JSON form is compact at every size.

    def at(self, slot: int, index: int) -> Matrix:
        matrices = self.matrices[slot]
        return matrices[index % len(matrices)]

    def fit(self, graph: Graph) -> bool:
        """Whether these have the shapes of this graph's weights."""
        if self.F is not None and self.F.shape != (graph.templates, graph.templates):
            return False
        return len(self.matrices) == len(graph.slots) and all(map(_fits, self.matrices, graph.slots))

    def describe(self) -> dict[str, Json]:
        """The JSON form. Past 100,000 weights, sparse and repeated matrices stay compact."""
        count = sum(matrix.shape[0] * matrix.shape[1] for slot in self.matrices for matrix in slot)
        compact = self.compact or count > COMPACT_PAST
        *layers, [output] = [_written_slot(slot, compact) for slot in self.matrices]
        if isinstance(output, list) and len(output) == 1:
            [output] = output
        features = {} if self.F is None else {"F": _written_matrix(self.F, compact)}
        return {"layers": layers, "output": output, **features}

    def __repr__(self) -> str:
        return f"<Weights for {len(self.matrices) - 1} hidden layers>"


def _fits(matrices: tuple[Matrix, ...], slot: Slot) -> bool:
    if len(matrices) not in (1, slot.matrices):
        return False
    indices = range(max(len(matrices), len(slot.inputs)))
    return all(matrices[index % len(matrices)].shape == slot.shape(index) for index in indices)


def _written_slot(matrices: tuple[Matrix, ...], compact: bool) -> list[Json]:
    if not compact:
        return [_written_matrix(matrix, compact) for matrix in matrices]
    entries: list[Json] = []
    for _, run in groupby(matrices, key=id):
        first, *repeats = run
        matrix = _written_matrix(first, compact)
        entries.append({"repeat": 1 + len(repeats), "matrix": matrix} if repeats else matrix)
    return entries


def _written_matrix(matrix: Matrix, compact: bool) -> Json:
    if compact and isinstance(matrix, Sparse):
        cells = [[out, into, written(value)] for out, into, value in matrix.cells]
        return {"fill": written(matrix.fill), "set": cells}
    return [[written(value) for value in row] for row in dense(matrix).tolist()]


def read_weights(data: object, graph: Graph, number: NumberReader = read_number) -> Weights:
    """A graph's weights from their JSON form, which may hold arrays. `number` reads each entry."""
    if not isinstance(data, Mapping):
        raise ExpressiveError('expected {"layers": [...], "output": [...]}.')
    _check_keys(data, ("layers", "output", "F"))
    for key in ("layers", "output"):
        if key not in data:
            raise ExpressiveError(f"the key {key!r} is missing.")
    *hidden, last = graph.slots
    layers = _entries(data["layers"], "layers", len(hidden), "hidden layer")
    matrices = [_read_slot(layers[k], f"layers[{k}]", slot, number) for k, slot in enumerate(hidden)]
    output = _read_output(data["output"], last.shape(0), number)
    square = graph.templates, graph.templates
    features = None if data.get("F") is None else _read_matrix(data["F"], "F", square, number)
    return Weights((*matrices, (output,)), features)


def _read_output(value: object, shape: tuple[int, int], number: NumberReader) -> Matrix:
    """The output map of one score may be a bare row."""
    if shape[0] == 1 and _is_list(value):
        row = _entries(value, "output")
        if len(row) == 0 or not _is_list(row[0]):
            return read_numbers(_entries(row, "output", shape[1], "input"), "output", number)[None]
    return _read_matrix(value, "output", shape, number)


def _read_slot(value: object, place: str, slot: Slot, number: NumberReader) -> tuple[Matrix, ...]:
    runs = [_read_run(entry, place, number) for entry in _entries(value, place)]
    count = sum(repeat for repeat, _ in runs)
    if count not in (1, slot.matrices):
        wanted = "a shared layer has one, as does a layer of one position"
        if slot.matrices > 1:
            wanted = f"the layer has {slot.matrices} positions"
        raise ExpressiveError(
            f"{place} has {count} matrices, but {wanted}. A layer is a list of matrices, [position][out][in]."
        )
    spend(slot.matrices)
    matrices: list[Matrix] = []
    for repeat, entry in runs:
        position = len(matrices)
        matrices += [_read_matrix(entry, f"{place}[{position}]", slot.shape(position), number)] * repeat
    if not _fits(tuple(matrices), slot):
        raise ExpressiveError(f"{place}: its positions have inputs of different widths. Give each a matrix.")
    return tuple(matrices)


def _read_run(entry: object, place: str, number: NumberReader) -> tuple[int, object]:
    """How many positions in a row have a matrix, and that matrix, still unread."""
    if not (isinstance(entry, Mapping) and set(entry) == {"repeat", "matrix"}):
        return 1, entry
    with at(f"{place}: repeat"):
        return within(number(entry["repeat"]), 1, None), entry["matrix"]


def _read_matrix(value: object, place: str, shape: tuple[int, int], number: NumberReader) -> Matrix:
    if isinstance(value, Mapping):
        with at(place):
            return _read_sparse(value, shape, number)
    if isinstance(value, Sparse | np.ndarray):
        if value.shape != shape:
            raise ExpressiveError(f"{place} has the shape {value.shape}, but [out][in] must be {shape}.")
        return value if isinstance(value, Sparse) else read_numbers(value, place, number)
    rows = enumerate(_entries(value, place, shape[0], "output channel"))
    flat = [entry for out, row in rows for entry in _entries(row, f"{place}[{out}]", shape[1], "input")]
    return read_numbers(flat, place, number, shape)


def _read_sparse(value: Mapping[str, object], shape: tuple[int, int], number: NumberReader) -> Sparse:
    _check_keys(value, ("fill", "set"))
    cells: list[Cell] = []
    for cell in _entries(value.get("set", []), "set"):
        if not _is_list(cell) or len(_entries(cell, "set")) != 3:
            raise ExpressiveError(f"set: expected [out, in, value], found {quoted(cell)}.")
        *indices, entry = _entries(cell, "set")
        out, into = (None if k is None else within(number(k), 0, side - 1) for k, side in zip(indices, shape))
        cells.append((out, into, number(entry)))
    return Sparse(shape, number(value.get("fill", 0)), tuple(cells))


def read_numbers(
    values: Sequence[object] | Numbers, place: str, number: NumberReader, shape: tuple[int, ...] | None = None
) -> Numbers:
    """An array of finite exact numbers, from an array or from a flat list and its `shape`."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "f" and values.itemsize <= 8 and np.isfinite(values).all():
            return values.astype(np.float64)
        if np.can_cast(values.dtype, np.int64):
            return values.astype(np.int64)
        return read_numbers(values.ravel().tolist(), place, number, values.shape)
    shape = shape or (len(values),)
    if all(type(value) is float and isfinite(value) for value in values):
        return np.array(values).reshape(shape)
    read: list[Number] = []
    try:
        for value in values:
            if isinstance(value, bool):
                raise ExpressiveError(f"expected a number, found {value}.")
            read.append(value if type(value) is int else number(value))
    except ExpressiveError as fault:
        index = "".join(f"[{k}]" for k in np.unravel_index(len(read), shape))
        raise ExpressiveError(f"{place}{index}: {fault}") from None
    return np.array(read, dtype=_type_for(read)).reshape(shape)


def _check_keys(table: Mapping[str, object], known: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            raise unknown("key", key, known)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _entries(value: object, place: str, count: int | None = None, each: str = "") -> Sequence[object]:
    if not _is_list(value):
        raise ExpressiveError(f"{place} must be a list, but is {quoted(value)}.")
    entries = cast(Sequence[object], value)
    if count is not None and len(entries) != count:
        raise ExpressiveError(f"{place} has {len(entries)} entries, but needs {count}: one for each {each}.")
    return entries
