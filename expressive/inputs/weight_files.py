"""Weights from the files and the loose forms in which people have them."""

import os
from collections.abc import Mapping
from pathlib import Path

from expressive.checker.graph import weights
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError, at, unknown
from expressive.inputs.files import File, read_arrays, read_data
from expressive.inputs.network import is_output
from expressive.inputs.values import exact, keyword

_KEYS = {"layers": "layers", "output": "output", "f": "F"}


def read_weights(source: object, graph: Graph) -> Weights:
    """A graph's weights from a JSON or `.npz` file, from their JSON form, or from `Weights`."""
    with at(source if isinstance(source, str | os.PathLike) else "weights"):
        data = _load(source) if isinstance(source, str | os.PathLike) else source
        if isinstance(data, Weights):
            data = {"layers": data.matrices[:-1], "output": data.matrices[-1][0], "F": data.F}
        return weights.read_weights(_table(_unpacked(data)), graph, exact)


def _load(path: File) -> object:
    if Path(path).suffix.lower() != ".npz":
        return read_data(path, forms="JSON, or .npz with an array for each layer")
    arrays = read_arrays(path)
    if "layers" not in arrays and "layer0" not in arrays:
        raise ExpressiveError("expected arrays named layer0, layer1, ... and output.")
    return arrays


def _unpacked(data: object) -> object:
    """The JSON form, also from the arrays of an `.npz` file or from a command's `--json` output."""
    if not isinstance(data, Mapping):
        return data
    if "layer0" not in data or "layers" in data:
        return data["weights"] if is_output(data) and data.get("weights") else data
    arrays = dict(data)
    layers: list[object] = []
    while (name := f"layer{len(layers)}") in arrays:
        layers.append(arrays.pop(name))
    return {"layers": layers} | arrays


def _table(data: object) -> dict[str, object]:
    if not isinstance(data, Mapping):
        raise ExpressiveError('expected {"layers": [...], "output": [...]}.')
    for key in data:
        if keyword(key) not in _KEYS:
            raise unknown("key", key, _KEYS.values())
    table = {_KEYS[keyword(key)]: value for key, value in data.items()}
    if len(table) < len(data):
        raise ExpressiveError("a key is given twice, in two spellings. Keep one.")
    return table
