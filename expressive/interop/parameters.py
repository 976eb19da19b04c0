"""Weights as the named float arrays of a model, and back."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Weights, dense
from expressive.checker.wiring.nodes import PADDING, Indices, Linear
from expressive.errors import ExpressiveError

MAX_BYTES = 2**31 - 2**27  # An ONNX file holds less than 2 GiB.


class Store(NamedTuple):
    """Those `matrices` of a slot that are kept in one array, and so have equal shapes."""

    name: str
    slot: int
    matrices: Indices
    bias: bool


def blocks(graph: Graph, node: Linear) -> list[Indices]:
    """The node's positions, grouped by the node that they read."""
    last = node.taps.max(axis=1, initial=PADDING)
    sources = graph.owners[np.where(last == PADDING, last.max(), last)]
    return [np.flatnonzero(sources == source) for source in np.unique(sources)]


def stores(graph: Graph) -> Iterator[Store]:
    users: dict[int | None, list[Linear]] = {}
    for node in graph.linears:
        users.setdefault(node.slot, []).append(node)
    for index, slot in enumerate(graph.slots):
        node, *others = users[index]
        if not others and np.array_equal(node.matrices, np.arange(slot.matrices)):
            parts = blocks(graph, node)
        else:
            widths = np.broadcast_to(slot.inputs, slot.matrices)
            parts = [np.flatnonzero(widths == width) for width in np.unique(widths)]
        name = "output" if index == len(graph.slots) - 1 else f"layer{index}"
        for part, matrices in enumerate(parts):
            yield Store(f"{name}_{part}" if part else name, index, matrices, node.bias)


class Rounder:
    """Rounds each distinct matrix once. Of the `entries` seen, `inexact` were changed."""

    def __init__(self, dtype: str) -> None:
        self.dtype, self.entries, self.inexact = np.dtype(dtype), 0, 0
        self._done: dict[int, tuple[Matrix, Array]] = {}

    def __call__(self, matrix: Matrix) -> Array:
        if id(matrix) not in self._done:
            self.entries += matrix.shape[0] * matrix.shape[1]
            check_size(self.entries * self.dtype.itemsize)
            self._done[id(matrix)] = matrix, self._round(dense(matrix))
        return self._done[id(matrix)][1]

    def _round(self, exact: Array) -> Array:
        try:
            with np.errstate(over="raise", under="ignore"):
                floats = exact.astype(np.float64).astype(self.dtype)
        except (OverflowError, FloatingPointError):
            advice = "Try the dtype float64." if self.dtype == np.float32 else "Scale the weights down."
            raise ExpressiveError(f"a weight is too large for {self.dtype}. {advice}") from None
        # NumPy would compare a large integer with a float by rounding it first.
        wide = exact.dtype.kind != "f" and np.abs(floats).max() >= 2**53
        self.inexact += int(((exact.astype(object) if wide else exact) != floats).sum())
        return floats


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ExpressiveError(f"the weights take more than {MAX_BYTES // 2**20:,} MiB, which is the limit.")


def to_arrays(graph: Graph, weights: Weights, rounded: Rounder, tie: bool) -> dict[str, Array]:
    """For each store, `weight` [matrix, out, in] and `bias` [matrix, out].

    With `tie`, equal matrices are stored once, and `choice` gives each position's unless that is plain.
    """
    arrays = {} if weights.F is None else {"F": rounded(weights.F)}
    size = 0
    for store in stores(graph):
        matrices = [rounded(weights.at(store.slot, index)) for index in store.matrices.tolist()]
        if tie:
            matrices, choice = _distinct(matrices)
            if 1 < len(matrices) < len(choice):
                arrays[f"{store.name}_choice"] = np.array(choice, dtype=np.int32)
        check_size(size := size + len(matrices) * matrices[0].nbytes)
        stack = np.stack(matrices)
        arrays[f"{store.name}_weight"] = stack[..., :-1] if store.bias else stack
        if store.bias:
            arrays[f"{store.name}_bias"] = stack[..., -1]
    return arrays


def _distinct(matrices: list[Array]) -> tuple[list[Array], list[int]]:
    first: dict[bytes, tuple[int, Array]] = {}
    objects = {id(matrix): matrix for matrix in matrices}
    if len(objects) == 1:
        return matrices[:1], [0] * len(matrices)
    places = {key: first.setdefault(m.tobytes(), (len(first), m))[0] for key, m in objects.items()}
    return [matrix for _, matrix in first.values()], [places[id(matrix)] for matrix in matrices]


def from_arrays(graph: Graph, arrays: Mapping[str, Array]) -> dict[str, Any]:
    """The weights that a model's arrays hold, for `read_weights`. A convolution's are [out, in, *kernel]."""
    layers: list[list[Any]] = [[None] * slot.matrices for slot in graph.slots]
    for name, slot, matrices, bias in stores(graph):
        if f"{name}_kernel" in arrays:
            stack = np.moveaxis(arrays[f"{name}_kernel"], 1, -1).reshape(1, graph.slots[slot].channels, -1)
        else:
            stack = arrays[f"{name}_weight"]
        if bias:
            stack = np.dstack([stack, arrays[f"{name}_bias"].reshape(len(stack), -1)])
        choice, distinct = arrays.get(f"{name}_choice", np.arange(len(stack))), list(stack)
        for place, matrix in enumerate(matrices.tolist()):
            layers[slot][matrix] = distinct[choice[place % len(choice)]]
    return {"layers": layers[:-1], "output": layers[-1][0], "F": arrays.get("F")}


def rounds_to(graph: Graph, exact: Weights, held: Weights, dtype: str) -> bool:
    """Whether `held` is what the float type makes of `exact`."""
    rounded = Rounder(dtype)
    pairs = {
        (id(a), id(b)): (a, b)
        for layer, (these, those) in enumerate(zip(exact.matrices, held.matrices))
        for a, b in ((exact.at(layer, p), held.at(layer, p)) for p in range(max(len(these), len(those))))
    }
    if exact.F is not None and held.F is not None:
        pairs[0, 0] = exact.F, held.F
    same_keys = (exact.F is None) == (held.F is None)
    return same_keys and all(np.array_equal(rounded(a), dense(b)) for a, b in pairs.values())
