"""Which of a model's stored tensors training may change, as far as its source says."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import onnx

from expressive.errors import quoted
from expressive.interop.constants import Constants
from expressive.interop.onnx_file import FLOATS, RECURRENT


@dataclass(frozen=True)
class Role:
    """A tensor `may_change` in training, and is `declared` if its source calls it a parameter.

    Without a `limit`, which says why not, it can take any value. A tensor that an exporter rearranged
    names the `parameters` that it was made of.
    """

    may_change: bool = True
    declared: bool = False
    limit: str | None = None
    parameters: tuple[str, ...] = ()


PARAMETER = Role(declared=True)
STORED = Role()
FIXED = Role(may_change=False, limit="is fixed")
_NUMBER = Role(limit="is a single number, which may be fixed or learned")


@dataclass(frozen=True)
class Roles:
    """The role of each stored tensor. One that is not listed is fixed.

    A module `is_marked`, and so is a file that lists the parameters of its module. `lost` names those that
    the exporter left out of the file.
    """

    tensors: Mapping[str, Role]
    is_marked: bool = False
    lost: tuple[str, ...] = ()


# What PyTorch's exporter records about the module, and about the tensors that its optimizer computed.
_SIGNATURE = "pkg.torch.export.ExportedProgram.graph_signature"
_KIND = "pkg.torch.export.graph_signature.InputSpec.kind"
_FOLDED_FROM = "pkg.onnxscript.optimizer.folded_from"
_LISTED = re.compile(r": (PARAMETER|BUFFER|CONSTANT_TENSOR) target='([^']*)'")
_REARRANGED = re.compile(r"(val|t|transpose|permute|view|reshape|squeeze|unsqueeze|clone|detach)(_\d+)?")
_REORDERED = re.compile(r"(val|zeros|new_zeros)(_\d+)?")


def file_roles(proto: onnx.ModelProto, constants: Constants) -> Roles:
    """A stored tensor counts as a parameter, unless the file gives a reason to doubt that."""
    roles = _stored(proto)
    signature = _metadata(proto.graph).get(_SIGNATURE, "")
    kinds = {name: kind for kind, name in _LISTED.findall(signature)}
    if not kinds:
        return Roles(roles | _twins(roles, constants))
    records = {entry.name: _metadata(entry) for entry in (*proto.graph.value_info, *proto.graph.input)}
    folded = {name: re.findall(r"'([^']*)'", records.get(name, {}).get(_FOLDED_FROM, "")) for name in roles}
    for name, role in roles.items():
        if folded[name]:
            roles[name] = _folded(name, folded[name], kinds)
        elif name in kinds:
            roles[name] = PARAMETER if kinds[name] == "PARAMETER" else FIXED
        elif role == _NUMBER:
            roles[name] = FIXED
    for node in proto.graph.node:
        if node.op_type in RECURRENT:
            roles |= _gate_roles(node, folded, kinds)
    kept = {*roles, *(source for sources in folded.values() for source in sources)}
    unmarked = {name for name in roles if not folded[name] and _KIND not in records.get(name, {})}
    lost = _lost(proto.graph, kinds, kept, unmarked)
    return Roles(roles | _twins(roles, constants), is_marked=True, lost=lost)


def _metadata(holder: onnx.GraphProto | onnx.ValueInfoProto) -> dict[str, str]:
    return {entry.key: str(entry.value) for entry in holder.metadata_props}


def _stored(proto: onnx.ModelProto) -> dict[str, Role]:
    """The initializers, and the nodes that stand for them in files which do not come from PyTorch.

    Some exporters write all weights as Constant nodes. A file without weights stores only their shapes, and
    fills those with ConstantOfShape.
    """
    initializers = {str(tensor.name): _by_storage(tensor) for tensor in proto.graph.initializer}
    if proto.producer_name == "pytorch":
        return initializers
    has_floats = any(tensor.data_type in FLOATS for tensor in proto.graph.initializer)
    roles = dict(initializers)
    for node in proto.graph.node:
        is_weight = node.op_type == "Constant" and not has_floats
        is_filled = node.op_type == "ConstantOfShape" and set(node.input) <= initializers.keys()
        if is_weight or is_filled:
            tensors = (attribute.t for attribute in node.attribute if attribute.name == "value")
            roles |= {name: _by_storage(tensor) for name, tensor in zip(node.output, tensors)}
    return roles


def _by_storage(tensor: onnx.TensorProto) -> Role:
    if tensor.data_type in (onnx.TensorProto.INT64, onnx.TensorProto.BOOL):
        return FIXED
    if tensor.data_type not in FLOATS:
        return Role(limit="holds whole numbers only")
    return STORED if tensor.dims else _NUMBER


def _folded(name: str, sources: list[str], kinds: Mapping[str, str]) -> Role:
    """A tensor that the optimizer computed from these `sources`, each named after its operator."""
    parameters = tuple(source for source in sources if kinds.get(source) == "PARAMETER")
    if not parameters:
        return FIXED
    steps = [step for step in (name, *sources) if step != parameters[0]]
    if all(map(_REARRANGED.fullmatch, steps)):
        return replace(PARAMETER, parameters=parameters)
    limit = f"was computed from {quoted(parameters[0])} by the exporter"
    return replace(PARAMETER, limit=limit, parameters=parameters)


def _gate_roles(
    node: onnx.NodeProto, folded: Mapping[str, list[str]], kinds: Mapping[str, str]
) -> dict[str, Role]:
    """The weights of a recurrent operator in which the exporter has only put the gates in ONNX's order.

    W and R are then made of one parameter each, and B of two. A zero state tells it where to cut them.
    """
    roles = {}
    for name, count in zip(node.input[1:], (1, 1, 2)):
        sources = folded.get(name, [])
        parameters = tuple(source for source in sources if kinds.get(source) == "PARAMETER")
        steps = [step for step in (name, *sources) if step not in parameters]
        if len(parameters) == count and all(map(_REORDERED.fullmatch, steps)):
            roles[name] = replace(PARAMETER, parameters=parameters)
    return roles


def _lost(
    graph: onnx.GraphProto, kinds: Mapping[str, str], kept: set[str], unmarked: set[str]
) -> tuple[str, ...]:
    """The parameters that the optimizer dropped, as it does zero biases, or merged with equal ones.

    A batch normalization loses nothing if it is still a node, or was fused into a layer that has a bias.
    Such a layer's weights have lost their mark.
    """
    missing = [name for name, kind in kinds.items() if kind == "PARAMETER" and name not in kept]
    norms = {name.rpartition(".")[0] for name in kinds if name.endswith("running_mean")}
    nodes = [node for node in graph.node if node.op_type == "BatchNormalization"]
    biased = (node for node in graph.node if node.op_type in ("Conv", "Gemm") and len(node.input) == 3)
    fused = [node for node in biased if node.input[1] in unmarked]
    if len(nodes) + len(fused) < len(norms):
        return tuple(missing)
    return tuple(name for name in missing if name.rpartition(".")[0] not in norms)


def _twins(roles: Mapping[str, Role], constants: Constants) -> dict[str, Role]:
    """Tensors with the same numbers in another order or with other signs, as an exporter stores W.T or -W."""
    by_size: dict[int, list[str]] = defaultdict(list)
    for name, role in roles.items():
        if role == STORED and constants.is_stored(name):
            by_size[constants.size(name)].append(name)
    by_range: dict[tuple[int, float, float], list[str]] = defaultdict(list)
    for size, names in by_size.items():
        if size <= 1 or len(names) == 1:
            continue
        for name in names:
            if (value := constants.value_or_none(name)) is not None:
                magnitudes = np.abs(value)
                by_range[size, float(magnitudes.min()), float(magnitudes.max())].append(name)
    twins = {}
    for first, *others in by_range.values():
        for name in others:
            if _is_rearranged(constants, first, name):
                twins[name] = Role(limit=f"may be tied to {quoted(first)}, whose numbers it has")
                twins[first] = Role(limit=f"may be tied to {quoted(name)}, whose numbers it has")
    return twins


def _is_rearranged(constants: Constants, first: str, second: str) -> bool:
    """Tensors with few distinct numbers agree by chance, and a plain copy shows that there is no tie."""
    a, b = constants.value(first), constants.value(second)
    is_varied = 2 * len(np.unique(np.abs(a))) > a.size
    same_numbers = np.array_equal(np.sort(np.abs(a), axis=None), np.sort(np.abs(b), axis=None))
    return is_varied and same_numbers and not np.array_equal(a, b)
