"""An ONNX model as it is stored, and as onnxruntime runs it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from expressive.checker.arithmetic.arithmetic import Array
from expressive.errors import ExpressiveError, optional, quoted
from expressive.inputs.files import File
from expressive.inputs.outputs import protect_input

Session = Callable[[Mapping[str, Array]], list[Array]]
Attribute = Any  # The onnx package gives a number, bytes, a tensor or a list, as the node's operator says.

STANDARD_DOMAINS = ("", "ai.onnx")
RECURRENT = ("RNN", "GRU", "LSTM")
FLOATS = [onnx.TensorProto.DataType.Value(name) for name in ("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16")]

# What onnx and NumPy raise on a graph that breaks the specification, or that we do not foresee.
_FAULTS = (
    *(ValueError, TypeError, LookupError, AttributeError, RuntimeError, ArithmeticError),
    *(onnx.checker.ValidationError, onnx.shape_inference.InferenceError, onnx.defs.SchemaError),
)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Inside, those faults become our own error."""
    try:
        yield
    except ExpressiveError:
        raise
    except _FAULTS as fault:
        raise ExpressiveError(
            f"it cannot be read ({str(fault)[:200]!a}). onnx.checker tells whether the file is damaged."
        ) from None


def load(source: File | onnx.ModelProto) -> tuple[onnx.ModelProto, str | None]:
    """The model without its external data, and the folder that holds those."""
    proto = source if isinstance(source, onnx.ModelProto) else _parsed(source)
    if not proto.graph.node:
        raise ExpressiveError("not an ONNX model: it has no operators.")
    if isinstance(source, onnx.ModelProto):
        return proto, None
    folder = Path(source).absolute().parent
    for name in external_files(proto):
        protect_input(folder / name)
    return proto, str(folder)


def _parsed(path: File) -> onnx.ModelProto:
    try:
        if os.path.getsize(path) > onnx.checker.MAXIMUM_PROTOBUF:
            raise ExpressiveError(
                "the file is past ONNX's limit of 2 GiB. Save the weights as external data."
            )
        return onnx.load(path, "protobuf", load_external_data=False)
    except OSError as fault:
        raise ExpressiveError(f"cannot read the file: {fault.strerror}.") from None
    except DecodeError:
        raise ExpressiveError("not an ONNX model, or cut short. Write one with torch.onnx.export.") from None


def external_files(proto: onnx.ModelProto) -> set[str]:
    entries = (entry for tensor in proto.graph.initializer for entry in tensor.external_data)
    return {str(entry.value) for entry in entries if entry.key == "location"}


def inputs_of(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Older files list their weights among the inputs too."""
    stored = {tensor.name for tensor in graph.initializer}
    return [entry for entry in graph.input if entry.name not in stored]


def declared_sides(entry: onnx.ValueInfoProto) -> tuple[int, ...]:
    """A symbolic side is 0."""
    return tuple(max(side.dim_value, 0) for side in entry.type.tensor_type.shape.dim)


def chosen_output(graph: onnx.GraphProto, name: object) -> str:
    """The output with this name, or the only one."""
    names = [str(entry.name) for entry in graph.output]
    if str(name) in names or (name is None and len(names) == 1):
        return names[0] if name is None else str(name)
    example = ascii(names[0]) if names else ""
    raise ExpressiveError(f"the model's outputs are {quoted(names)}. Pick one, as with --outputs {example}.")


def opset_of(proto: onnx.ModelProto) -> int:
    return max((opset.version for opset in proto.opset_import if opset.domain in STANDARD_DOMAINS), default=0)


def attributes_of(node: onnx.NodeProto) -> dict[str, Attribute]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def data_inputs(node: onnx.NodeProto) -> list[str]:
    """The inputs whose values matter, and not just their shape or type."""
    count = {"Shape": 0, "Size": 0, "CastLike": 1}.get(node.op_type, len(node.input))
    return [name for name in node.input[:count] if name]


def label(node: onnx.NodeProto) -> str:
    """Such as "Conv (node 'c1')"."""
    kind = node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
    return f"{ascii(kind[:80])[1:-1]} (node {quoted(node.name or ' '.join(node.output))})"


def in_order(proto: onnx.ModelProto) -> onnx.ModelProto:
    """The model with each node after those that it reads. Runtimes accept any order, so tools write any."""
    nodes = proto.graph.node
    makers = {name: place for place, node in enumerate(nodes) for name in node.output if name}
    earlier = {
        place: [makers[name] for name in node.input if name in makers] for place, node in enumerate(nodes)
    }
    if all(maker < place for place in earlier for maker in earlier[place]):
        return proto
    try:
        order = list(TopologicalSorter(earlier).static_order())
    except CycleError as fault:
        raise ExpressiveError(
            f"{label(nodes[fault.args[1][0]])} depends on its own output, so the graph cannot be run."
        ) from None
    ordered = onnx.ModelProto()
    ordered.CopyFrom(proto)
    del ordered.graph.node[:]
    ordered.graph.node.extend(nodes[place] for place in order)
    return ordered


def needed_nodes(graph: onnx.GraphProto, output: str) -> list[onnx.NodeProto]:
    """The nodes that this tensor depends on, in order."""
    needed, nodes = {output}, []
    for node in reversed(graph.node):
        if needed.intersection(filter(None, node.output)):
            needed.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def exact_session(proto: onnx.ModelProto, folder: str | None, outputs: Sequence[str]) -> Session:
    """The judge of what a graph computes: onnxruntime, unless it has no kernel, as for Conv in float64."""
    if not _has_odd_recurrence(proto.graph):
        with suppress(_NoKernel):
            return session(proto, folder, outputs, plain=True)
    from onnx.reference import ReferenceEvaluator

    whole = onnx.ModelProto()
    whole.CopyFrom(proto)
    onnx.load_external_data_for_model(whole, folder or "")
    return lambda inputs: [*map(np.asarray, ReferenceEvaluator(whole).run(list(outputs), dict(inputs)))]


def _has_odd_recurrence(graph: onnx.GraphProto) -> bool:
    """onnxruntime runs no recurrence in float64 or with the batch first, and says so only as it runs."""
    is_double = any(entry.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE for entry in graph.input)
    recurrences = (node for node in graph.node if node.op_type in RECURRENT)
    return any(is_double or attributes_of(node).get("layout") for node in recurrences)


def session(proto: onnx.ModelProto, folder: str | None, outputs: Sequence[str], plain: bool) -> Session:
    """A function from the inputs to these tensors. A `plain` one has no fusions, threads or spare memory."""
    runtime = optional("onnxruntime", "onnx")
    options, model = runtime.SessionOptions(), onnx.ModelProto()
    options.log_severity_level = 4
    if plain:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
        options.add_session_config_entry("session.disable_prepacking", "1")
    if folder is not None:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    elif external_files(proto):
        file = quoted(min(external_files(proto)))
        raise ExpressiveError(f"the weights are in the file {file}. Pass the model's path instead.")
    model.CopyFrom(proto)
    # Before opset 22, shape inference disagrees with the kernels on ceil_mode. Without sizes it keeps out.
    for entry in inputs_of(model.graph):
        entry.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:], model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))
    # The onnx package stamps new models with a version that onnxruntime often does not know yet.
    model.ir_version = min(model.ir_version, 10)
    try:
        made = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as fault:  # Its errors have no base class of their own.
        raise _cannot_run(fault) from None

    def run(inputs: Mapping[str, Array]) -> list[Array]:
        try:
            return list(made.run(None, dict(inputs)))
        except Exception as fault:
            raise _cannot_run(fault) from None

    return run


class _NoKernel(ExpressiveError):
    """The model is valid, but onnxruntime lacks one of its operators for its type."""


def _cannot_run(fault: Exception) -> ExpressiveError:
    kind = _NoKernel if type(fault).__name__ == "NotImplemented" else ExpressiveError
    return kind(f"onnxruntime cannot run it: {ascii(str(fault).strip()[-300:])[1:-1]}")
