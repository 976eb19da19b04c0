"""The ONNX operators RNN, GRU and LSTM, each read as one layer of the cell that has its equations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError, at, quoted
from expressive.interop.drafts import DraftTable, Recurrence
from expressive.interop.freedom import tensor_name
from expressive.interop.onnx_file import (
    RECURRENT,
    attributes_of,
    data_inputs,
    declared_sides,
    inputs_of,
    label,
)
from expressive.interop.walk import Scrambled, Walk

_W, _R, _B, _LENGTHS, _FIRST_H, _FIRST_C, _PEEPHOLES = range(1, 8)  # The operators' inputs, after the data.
_RENUMBERING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather")  # They may add or remove axes.


class _Cell(NamedTuple):
    """`gates` has ONNX's place for each gate of the cell. The first of the `activations` is the default."""

    name: str
    gates: tuple[int, ...]
    activations: tuple[str, ...]


_CELLS = {
    "RNN": _Cell("elman", (0,), ("tanh", "relu")),
    "GRU": _Cell("gru", (1, 0, 2), ("sigmoid tanh",)),  # ONNX has z, r, n.
    "LSTM": _Cell("lstm", (0, 2, 3, 1), ("sigmoid tanh tanh",)),  # ONNX has i, o, f, g.
}


def check_cells(nodes: list[onnx.NodeProto], scores: str) -> None:
    """Refuse the settings under which an operator is not its cell."""
    read = {scores, *(name for node in nodes for name in node.input if name)}
    for node in nodes:
        if node.op_type in RECURRENT and (feature := _foreign_feature(node, read)):
            with at(label(node)):
                raise ExpressiveError(
                    f"{feature} is not supported. `expressive spectrum --template-file` runs it as it is."
                )


def _foreign_feature(node: onnx.NodeProto, read: set[str]) -> str | None:
    attributes, inputs = attributes_of(node), dict(enumerate(node.input))
    direction, activations = attributes.get("direction", b"forward").decode(), _activations(node)
    has_own_activations = activations in _CELLS[node.op_type].activations
    resets_first = node.op_type == "GRU" and not attributes.get("linear_before_reset")
    features = {
        f"the direction {quoted(direction)}": direction != "forward",
        f"the choice of activations {quoted(activations)}": not has_own_activations,
        "linear_before_reset=0, which makes another cell than PyTorch's GRU,": resets_first,
        "clip": "clip" in attributes,
        "input_forget": attributes.get("input_forget"),
        "sequence_lens, as of a packed sequence,": inputs.get(_LENGTHS),
        "the input P, with its peepholes,": inputs.get(_PEEPHOLES),
        "a score that reads the last memory, Y_c or c_n,": read.intersection(node.output[2:]),
    }
    return next((feature for feature, is_present in features.items() if is_present), None)


def _activations(node: onnx.NodeProto) -> str:
    names = attributes_of(node).get("activations", [])
    return b" ".join(names).decode().lower() or _CELLS[node.op_type].activations[0]


def is_unrolled(proto: onnx.ModelProto) -> bool:
    """Whether PyTorch's exporter wrote an `nn.RNN` as other operators. It marks those with the class."""
    records = (entry.value for node in proto.graph.node for entry in node.metadata_props)
    has_operator = any(node.op_type == "RNN" for node in proto.graph.node)
    return not has_operator and any("'torch.nn.modules.rnn.RNN'" in record for record in records)


def with_batch_first(proto: onnx.ModelProto) -> onnx.ModelProto:
    """A model that takes [step, batch, channel] gets a Transpose before it. Any other stays as it is."""
    entries = inputs_of(proto.graph)
    if len(entries) != 1 or len(declared_sides(entries[0])) != 3 or not _steps_come_first(proto, entries[0]):
        return proto
    changed = onnx.ModelProto()
    changed.CopyFrom(proto)
    [entry] = inputs_of(changed.graph)
    name, entry.name = entry.name, f"{entry.name} with the batch first"
    changed.graph.node.insert(0, onnx.helper.make_node("Transpose", [entry.name], [name], perm=[1, 0, 2]))
    sides = entry.type.tensor_type.shape.dim
    sides.insert(0, sides.pop(1))
    return changed


def _steps_come_first(proto: onnx.ModelProto, entry: onnx.ValueInfoProto) -> bool:
    """Whether the first recurrence steps along the input's first axis."""
    axes = {entry.name: 0}  # Where that axis is, in each tensor that is known to have it.
    for node in proto.graph.node:
        axis = next((axes[name] for name in data_inputs(node) if name in axes), None)
        attributes = attributes_of(node)
        if node.op_type in RECURRENT:
            return bool(axis == attributes.get("layout", 0))
        if axis is not None and node.op_type == "Transpose":
            axis = attributes["perm"].index(axis) if "perm" in attributes else 2 - axis
        if axis is not None and node.op_type not in _RENUMBERING:
            axes |= dict.fromkeys(filter(None, node.output), axis)
    return False


def read_cell(walk: Walk) -> list[Indices]:
    """The entries of Y, which has the state at every step, and of Y_h, which has the last."""
    is_batch_first = walk.attributes.get("layout")
    sequences = walk.data() if is_batch_first else walk.data().swapaxes(0, 1)
    batch, steps, channels = sequences.shape
    if batch > 1 or steps == 1:
        raise Scrambled(
            f"one input of the model reaches it as a batch of {batch} with {steps} steps. "
            "It must be one sequence of several steps. Check the input shape."
        )
    walk.slides_over = (channels, steps)
    source = walk.entries.traced(sequences[0].T)
    if len(walk.layout.shape) > 1:
        raise Scrambled("a recurrence is supported only in a model whose input is a sequence.")
    _check_first_state(walk)
    cell, gates = _CELLS[walk.node.op_type], tuple(_gates(walk, channels))
    activation = _activations(walk.node) if cell.name == "elman" else None
    draft = replace(source.then({}, gates[0].channels), cell=Recurrence(cell.name, activation, gates))
    states = walk.add(draft).T
    return [states[None, :, None] if is_batch_first else states[:, None, None], states[None, -1:]]


def _check_first_state(walk: Walk) -> None:
    for index in filter(walk.operand, (_FIRST_H, _FIRST_C)):
        name = walk.operand(index)
        if name not in walk.constants or not walk.is_zero(index):
            raise ExpressiveError(
                f"its initial state {tensor_name(name)} must be a constant zero, or absent."
            )
        if walk.constants.shape(name)[-1] != walk.constants.shape(walk.constant(_R))[-1]:
            raise ExpressiveError(
                "its initial state does not fit R. An LSTM with proj_size is not supported."
            )
        found = walk.freedom.of(name)
        if found.depends and not found.learned:
            walk.doubts.append(f"the initial state {tensor_name(found.depends[0].tensor)} may be learned")


def _gates(walk: Walk, channels: int) -> Iterator[DraftTable]:
    """The cell's matrices of the input, then those of the state. Each has its part of B as a bias."""
    constants, order = walk.constants, _CELLS[walk.node.op_type].gates
    width = constants.shape(walk.constant(_R))[-1]
    rows = len(order) * width
    shapes = {_W: (1, rows, channels), _R: (1, rows, width), _B: (1, 2 * rows)}
    for index in filter(walk.operand, shapes):
        if (found := constants.shape(walk.constant(index))) != shapes[index]:
            raise ExpressiveError(
                f"{tensor_name(walk.operand(index))} has the shape {found}, but {channels} input channels "
                f"and a state of {width} need {shapes[index]}."
            )

    def matrix(name: str, gate: int) -> Array:
        return np.asarray(constants.floats(name).reshape(len(order), width, 1, -1)[gate])

    def bias(name: str, gate: int) -> Array:
        return np.asarray(constants.floats(name).reshape(-1, 1, width)[gate])

    has_bias = walk.operand(_B) and not (walk.is_fixed(_B) and walk.is_zero(_B))
    for half, index in enumerate((_W, _R)):
        for gate in order:
            weight, ingredients = (
                partial(matrix, walk.operand(index), gate),
                [walk.ingredient("matrix", index)],
            )
            shift = None
            if has_bias:
                shift = partial(bias, walk.operand(_B), half * len(order) + gate)
                ingredients.append(walk.ingredient("shift", _B))
            yield DraftTable((), width, (1,), weight=weight, shift=shift, ingredients=tuple(ingredients))
