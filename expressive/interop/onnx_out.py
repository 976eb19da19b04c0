"""Writing an ONNX model, and knowing one of ours again."""

import json
from contextlib import suppress
from typing import cast

import numpy as np
import onnx
from onnx import helper, numpy_helper

from expressive import __version__
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Weights
from expressive.inputs.network import Network, network_of
from expressive.inputs.weight_files import read_weights
from expressive.interop.constants import tensor_value
from expressive.interop.exactness import runs_exactly
from expressive.interop.export import Export, from_arrays, own_model, read_dtype, underflows
from expressive.interop.model import Model
from expressive.interop.onnx_file import Attribute, attributes_of, exact_session
from expressive.interop.program import INPUT, OUTPUT, Program, program_of

OPSET, IR_VERSION = 17, 8
MAX_EXACT = 500_000  # Past this many numbers, only the rounded weights are kept.

_NETWORK, _WEIGHTS = "expressive.network", "expressive.weights"


def write_onnx(graph: Graph, weights: Weights, dtype: str) -> Export:
    """The model from [batch, M, *patches] to [batch, outputs]. Its metadata describes the network."""
    net, program = network_of(graph), program_of(graph, weights, dtype)
    nodes = [
        helper.make_node(operator, inputs, [output], **cast(dict[str, Attribute], attributes))
        for operator, inputs, output, attributes in program.instructions
    ]
    start, end = _ends(net, dtype)
    model = helper.make_model(
        helper.make_graph(nodes, net.name or "network", [start], [end]),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="expressive",
        producer_version=__version__,
    )
    for name, array in (program.weights | program.fixed).items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    rounder, metadata = program.rounder, {_NETWORK: net.describe()}
    if rounder.inexact and rounder.entries <= MAX_EXACT:
        metadata[_WEIGHTS] = weights.describe()
    helper.set_model_props(
        model, {key: json.dumps(data, separators=(",", ":")) for key, data in metadata.items()}
    )
    shape = (net.templates, *net.shape)
    session = exact_session(model, None, [OUTPUT])
    is_lost = underflows(graph, weights, dtype, lambda inputs: session({INPUT: inputs})[0])
    is_exact = not (rounder.inexact or is_lost)
    never_rounds = runs_exactly(graph, weights, rounder)
    return Export(
        net, None, dtype, shape, len(nodes), is_exact, rounder.inexact, model, is_lost, never_rounds
    )


def _ends(net: Network, dtype: str) -> list[onnx.ValueInfoProto]:
    """The input and the output."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    shapes = {INPUT: [net.templates, *net.shape], OUTPUT: [net.outputs]}
    return [helper.make_tensor_value_info(name, kind, ["batch", *shape]) for name, shape in shapes.items()]


def is_export(model: onnx.ModelProto) -> bool:
    return any(entry.key == _NETWORK for entry in model.metadata_props)


def read_export(model: onnx.ModelProto, folder: str | None) -> Model | None:
    """Our own export, or None if its metadata cannot be trusted.

    The weights come from the graph, and the graph must be the one that we would write for them.
    """
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    arrays = {tensor.name: tensor_value(tensor, folder) for tensor in model.graph.initializer}
    with suppress(ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        graph = build(Network(**json.loads(metadata[_NETWORK])))
        dtype = read_dtype(arrays["output_weight"].dtype)
        held = read_weights(from_arrays(graph, arrays), graph)
        if _is_program(model, arrays, network_of(graph), program_of(graph, held, dtype)):
            exact = json.loads(metadata.get(_WEIGHTS, "null"))
            given = read_weights(exact, graph) if isinstance(exact, dict) else None
            return own_model(graph, held, given, dtype)
    return None


def _is_program(model: onnx.ModelProto, arrays: dict[str, Array], net: Network, program: Program) -> bool:
    graph, wanted = model.graph, program.weights | program.fixed
    ends = _ends(net, program.rounder.dtype.name)
    instructions = [(node.op_type, (*node.input,), *node.output, attributes_of(node)) for node in graph.node]
    return (
        instructions == program.instructions
        and not any(node.domain for node in graph.node)
        and [(opset.domain, opset.version) for opset in model.opset_import] == [("", OPSET)]
        and [*map(_signature, [*graph.input, *graph.output])] == [*map(_signature, ends)]
        and all(np.array_equal(array, arrays[name]) for name, array in wanted.items())
    )


def _signature(end: onnx.ValueInfoProto) -> tuple[str, list[int]]:
    """A name and a shape, whatever the batch."""
    return end.name, [side.dim_value for side in end.type.tensor_type.shape.dim[1:]]
