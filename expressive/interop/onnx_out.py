"""Writing an ONNX model, and knowing one of ours again."""

import json
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from expressive import __version__
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.inputs.weight_files import read_weights
from expressive.interop.constants import attributes, tensor_value
from expressive.interop.export import Export, lower, own_model, read_dtype
from expressive.interop.float_range import underflows
from expressive.interop.model import Model
from expressive.interop.onnx_file import exact_session
from expressive.interop.parameters import from_arrays
from expressive.interop.program import INPUT, OUTPUT, Program

OPSET, IR_VERSION = 17, 8
MAX_EXACT = 500_000  # Past this many numbers, only the rounded weights are kept.

_NETWORK, _WEIGHTS = "expressive.network", "expressive.weights"


def write_onnx(graph: Graph, weights: Weights, dtype: str) -> Export:
    """The model from [batch, M, *patches] to [batch, outputs]. Its metadata describes the network."""
    net, program = network_of(graph), lower(graph, weights, dtype)
    steps = [helper.make_node(s.operator, s.inputs, [s.output], **s.attributes) for s in program.steps]
    model = helper.make_model(
        helper.make_graph(steps, net.name or "network", *_ends(net, dtype)),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="expressive",
        producer_version=__version__,
    )
    for name, array in (program.weights | program.fixed).items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    rounded, metadata = program.rounded, {_NETWORK: net.describe()}
    if rounded.inexact and rounded.entries <= MAX_EXACT:
        metadata[_WEIGHTS] = weights.describe()
    helper.set_model_props(
        model, {key: json.dumps(data, separators=(",", ":")) for key, data in metadata.items()}
    )
    shape = (net.templates, *net.shape)
    session = exact_session(model, None, [OUTPUT])
    is_lost = underflows(graph, weights, dtype, lambda inputs: session({INPUT: inputs})[0])
    is_exact = not (rounded.inexact or is_lost)
    return Export(net, None, dtype, shape, len(steps), is_exact, rounded.inexact, model, is_lost)


def _ends(net: Network, dtype: str) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return (
        [helper.make_tensor_value_info(INPUT, kind, ["batch", net.templates, *net.shape])],
        [helper.make_tensor_value_info(OUTPUT, kind, ["batch", net.outputs])],
    )


def read_export(model: onnx.ModelProto, folder: str | None) -> Model | str | None:
    """Our own export, or the reason not to trust its metadata, or None if it has none.

    The weights come from the graph, and the graph must be the one that we would write for them.
    """
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if _NETWORK not in metadata:
        return None
    arrays = {tensor.name: tensor_value(tensor, folder) for tensor in model.graph.initializer}
    try:
        graph = build(Network(**json.loads(metadata[_NETWORK])))
        dtype = read_dtype(arrays["output_weight"].dtype)
        held = read_weights(from_arrays(graph, arrays), graph)
        if _is_program(model, arrays, network_of(graph), lower(graph, held, dtype)):
            exact = json.loads(metadata.get(_WEIGHTS, "null"))
            given = read_weights(exact, graph) if isinstance(exact, dict) else None
            return own_model(graph, held, given, dtype)
    except (ExpressiveError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        pass
    return "the graph was changed after its export"


def _is_program(model: onnx.ModelProto, arrays: dict[str, Any], net: Network, program: Program) -> bool:
    graph, wanted = model.graph, program.weights | program.fixed
    steps = [(node.op_type, (*node.input,), *node.output, attributes(node)) for node in graph.node]
    return (
        steps == program.steps
        and not any(node.domain for node in graph.node)
        and [(opset.domain, opset.version) for opset in model.opset_import] == [("", OPSET)]
        and [*map(_signature, [*graph.input, *graph.output])]
        == [_signature(end) for [end] in _ends(net, program.rounded.dtype.name)]
        and all(np.array_equal(array, arrays[name]) for name, array in wanted.items())
    )


def _signature(end: onnx.ValueInfoProto) -> tuple[str, list[int]]:
    """A name and a shape, whatever the batch."""
    return end.name, [side.dim_value for side in end.type.tensor_type.shape.dim[1:]]
