"""Reading weights, and checking that they fit the network."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.inputs.files import File, read_arrays, read_data
from expressive.inputs.layout import MAX_WIRES
from expressive.inputs.network import Network, is_output
from expressive.inputs.values import exact, keyword, whole
from expressive.inputs.weights import Cell, Matrix, Slot, Sparse, Weights

_KEYS = {"layers": "layers", "output": "output", "f": "F"}


def read_weights(source: Any, net: Network, slots: Sequence[Slot]) -> Weights:
    """Weights from a JSON or `.npz` file, from their JSON form, or from `Weights`."""
    is_file = isinstance(source, str | os.PathLike)
    with at(source if is_file else "weights"):
        data = _load(source) if is_file else source
        if isinstance(data, Weights):
            data = {"layers": data.matrices[:-1], "output": data.matrices[-1][0], "F": data.F}
        return _weights(_table(_unpacked(data)), net, slots)


def _load(path: File) -> Any:
    if Path(path).suffix.lower() != ".npz":
        return read_data(path, forms="JSON, or .npz with an array for each layer")
    arrays = read_arrays(path)
    if "layers" not in arrays and "layer0" not in arrays:
        raise ExpressiveError("expected arrays named layer0, layer1, ... and output.")
    return arrays


def _unpacked(data: Any) -> Any:
    """The JSON form, also from the arrays of an `.npz` file or from a command's `--json` output."""
    if not isinstance(data, Mapping) or "layer0" not in data or "layers" in data:
        return data["weights"] if is_output(data) and data.get("weights") else data
    arrays = dict(data)
    layers: list[Any] = []
    while (name := f"layer{len(layers)}") in arrays:
        layers.append(arrays.pop(name))
    return {"layers": layers} | arrays


def _table(data: Any) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        raise ExpressiveError('expected {"layers": [...], "output": [...]}.')
    for key in data:
        if keyword(key) not in _KEYS:
            raise unknown("key", key, _KEYS.values())
    table = {_KEYS[keyword(key)]: value for key, value in data.items()}
    if len(table) < len(data):
        raise ExpressiveError("a key is given twice, in two spellings. Keep one.")
    for key in ("layers", "output"):
        if key not in table:
            raise ExpressiveError(f"the key {key!r} is missing.")
    return table


def _weights(table: dict[str, Any], net: Network, slots: Sequence[Slot]) -> Weights:
    layers = _entries(table["layers"], "layers", len(slots) - 1, "hidden layer")
    matrices = [_layer(layer, f"layers[{i}]", slots[i]) for i, layer in enumerate(layers)]
    output, shape = table["output"], slots[-1].shape(0)
    if _is_list(output) and not (len(output) and _is_list(output[0])) and shape[0] == 1:
        last: Matrix = numbers(_entries(output, "output", shape[1], "input"), "output")[None]
    else:
        last = _matrix(output, "output", shape)
    given = table.get("F")
    return Weights((*matrices, (last,)), None if given is None else _matrix(given, "F", (net.templates,) * 2))


def _layer(value: Any, place: str, slot: Slot) -> tuple[Matrix, ...]:
    runs = [_run(entry, place) for entry in _entries(value, place)]
    count = sum(repeat for repeat, _ in runs)
    if count not in (1, slot.matrices):
        wanted = f"the layer has {slot.matrices} positions"
        wanted = wanted if slot.matrices > 1 else "a shared layer has one, as does a layer of one position"
        raise ExpressiveError(
            f"{place} has {count} matrices, but {wanted}. A layer is a list of matrices, [position][out][in]."
        )
    matrices: list[Matrix] = []
    for repeat, entry in runs:
        position = len(matrices)
        covered = range(slot.matrices) if count == 1 else range(position, position + repeat)
        if len(slot.inputs) > 1 and len({slot.shape(other) for other in covered}) > 1:
            raise ExpressiveError(
                f"{place}: its positions have inputs of different widths. Give each a matrix."
            )
        matrices += [_matrix(entry, f"{place}[{position}]", slot.shape(position))] * repeat
    return tuple(matrices)


def _run(entry: Any, place: str) -> tuple[int, Any]:
    if not (isinstance(entry, Mapping) and set(entry) == {"repeat", "matrix"}):
        return 1, entry
    with at(f"{place}: repeat"):
        return whole(entry["repeat"], 1, MAX_WIRES), entry["matrix"]


def _matrix(value: Any, place: str, shape: tuple[int, int]) -> Matrix:
    if isinstance(value, Mapping):
        with at(place):
            return _sparse(value, shape)
    if isinstance(value, Sparse | np.ndarray):
        if value.shape != shape:
            raise ExpressiveError(f"{place} has the shape {value.shape}, but [out][in] must be {shape}.")
        return value if isinstance(value, Sparse) else numbers(value, place)
    for out, row in enumerate(_entries(value, place, shape[0], "output channel")):
        _entries(row, f"{place}[{out}]", shape[1], "input")
    return numbers([entry for row in value for entry in row], place, shape)


def _sparse(value: Mapping[str, Any], shape: tuple[int, int]) -> Sparse:
    for key in value:
        if key not in ("fill", "set"):
            raise unknown("key", key, ["fill", "set"])
    cells: list[Cell] = []
    for cell in _entries(value.get("set", []), "set"):
        if not _is_list(cell) or len(cell) != 3:
            raise ExpressiveError(f"set: expected [out, in, value], found {quoted(cell)}.")
        out, into = (None if i is None else whole(i, 0, side - 1) for i, side in zip(cell, shape))
        cells.append((out, into, exact(cell[2])))
    return Sparse(shape, exact(value.get("fill", 0)), tuple(cells))


def numbers(values: Any, place: str, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """An array of finite exact numbers (int64, float64 or objects) from an array or a flat list."""
    if isinstance(values, np.ndarray):
        shape = values.shape
        if values.dtype.kind == "f" and values.itemsize <= 8 and np.isfinite(values).all():
            return values.astype(np.float64)
        if np.can_cast(values.dtype, np.int64):
            return values.astype(np.int64)
        values = list(values.flat)
    shape = shape or (len(values),)
    if all(type(value) is float for value in values) and np.isfinite(floats := np.array(values)).all():
        return floats.reshape(shape)
    read = []
    try:
        for value in values:
            if isinstance(value, bool):
                raise ExpressiveError(f"expected a number, found {value}.")
            read.append(value if type(value) is int else exact(value))
    except ExpressiveError as fault:
        index = "".join(f"[{i}]" for i in np.unravel_index(len(read), shape))
        raise ExpressiveError(f"{place}{index}: {fault}") from None
    small = all(type(value) is int and abs(value) < 2**63 for value in read)
    return np.array(read, dtype=np.int64 if small else object).reshape(shape)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _entries(value: Any, place: str, count: int | None = None, each: str = "") -> Any:
    if not _is_list(value):
        raise ExpressiveError(f"{place} must be a list, but is {quoted(value)}.")
    if count is not None and len(value) != count:
        raise ExpressiveError(f"{place} has {len(value)} entries, but needs {count}: one for each {each}.")
    return value
