"""Networks with their weights, as ONNX and PyTorch models."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from numpy.typing import DTypeLike

from expressive.analysis.rank import Rank
from expressive.analysis.result import Result
from expressive.api.arguments import (
    Keys,
    NetworkSource,
    OnnxModel,
    Partition,
    Saved,
    TorchModule,
    WeightsSource,
)
from expressive.api.inputs import graph_and_weights
from expressive.api.models import is_model
from expressive.api.question import Flag, Topic, guarded, question
from expressive.api.ranks import rank
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError, at, optional
from expressive.inputs.files import read_data
from expressive.inputs.network import network_of
from expressive.inputs.outputs import write_file
from expressive.interop.exactness import runs_exactly
from expressive.interop.export import Export, inexact_notes, read_dtype, underflows
from expressive.interop.program import program_of
from expressive.interop.runtime import run_module

if TYPE_CHECKING:
    from onnx import ModelProto
    from torch.nn import Module
else:
    ModelProto, Module = OnnxModel, TorchModule  # So that the annotations can be read without the extras.


def _exported(
    source: object, weights: object, twin: bool, keys: Mapping[str, object]
) -> tuple[Graph, Weights]:
    """What to export. The source may also be a result that has weights, or that result's saved JSON."""
    result = source
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json":
        with at(source):
            result = read_data(source)
    if twin:
        result = _field(result, "twin")
        if result is None:
            raise ExpressiveError(
                "only a counterexample has a twin. Save one with: counterexample --json > FILE."
            )
    if is_model(source) or _field(result, "network") is None:
        return graph_and_weights(source, keys, weights)
    weights = _field(result, "weights") if weights is None else weights
    if weights is None and isinstance(result, Rank):
        if result.witness is None:
            advice = "Give weights." if result.network.weight_bits else "Try weight_bits, or give weights."
            raise ExpressiveError(f"this lower bound has no witness that can be written down. {advice}")
        weights = result.witness()
    return graph_and_weights(_field(result, "network"), keys, weights)


def _field(result: object, name: str) -> object:
    return result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)


@question(
    Topic.MODELS,
    "export net.toml --weights weights.json --onnx net.onnx",
    net=Flag(
        "A network file, a model, or the --json output of counterexample or realize.",
        metavar="NETWORK",
        positional=True,
    ),
    onnx=Flag("Where to save the model.", required=True),
    dtype="float32 or float64.",
    twin="Export the narrow network that equals a counterexample.",
    witness="Export the weights that reach the lower bound of `rank`.",
    rows="The partition for --witness, as for `rank`. Default: even-odd.",
)
def export(
    net: NetworkSource | Result | None = None,
    weights: WeightsSource | None = None,
    onnx: Saved = None,
    dtype: DTypeLike = "float32",
    twin: bool = False,
    witness: bool = False,
    rows: Partition | None = None,
    **keys: Unpack[Keys],
) -> Export:
    """Save a network with its weights as an ONNX model."""
    optional("onnx", "onnx")
    from expressive.interop.onnx_out import write_onnx

    dtype = read_dtype(dtype)
    if rows is not None and not witness:
        raise ExpressiveError("rows goes with witness.")
    if witness and (weights is not None or twin or isinstance(net, Result)):
        raise ExpressiveError("the witness is found from a network alone. Leave out weights and twin.")
    if witness:
        net, keys = rank(cast(NetworkSource, net), "even-odd" if rows is None else rows, **keys), {}
    result = write_onnx(*_exported(net, weights, twin, keys), dtype)
    if isinstance(net, Rank) and net.weights is None and weights is None:
        is_unchanged = result.network.same_as(net.network.on_grid())
        result = replace(result, witness_inputs=net.witness_inputs() if is_unchanged else None)
    if onnx is None:
        return result
    write_file(onnx, result.model.SerializeToString())
    return replace(result, path=os.fspath(onnx))


@guarded("to_onnx")
def to_onnx(
    net: NetworkSource | Result | None = None,
    weights: WeightsSource | None = None,
    onnx: Saved = None,
    *,
    dtype: DTypeLike = "float32",
    twin: bool = False,
    **keys: Unpack[Keys],
) -> ModelProto:
    """An `onnx.ModelProto` from one-hot [batch, M, *patches] to [batch, outputs], saved if `onnx` is a path.

    `net` may also be a model, or a result that has weights, such as a counterexample (or, with `twin`,
    its shallow twin), or a rank, for its witness. It warns when `dtype` cannot hold the weights exactly,
    and refuses values that it sees overflow.

    >>> weights = {"layers": [[[[1, 2]]]], "output": [3]}
    >>> to_onnx(patches=2, templates=2, channels=1, pooling="max", weights=weights).graph.output[0].name
    'score'
    """
    result = export(net, weights, onnx, dtype, twin, **keys)
    for note in result.notes:
        warnings.warn(note, stacklevel=2)
    return cast(ModelProto, result.model)


@guarded("to_torch")
def to_torch(
    net: NetworkSource | Result | None = None,
    weights: WeightsSource | None = None,
    *,
    dtype: DTypeLike = "float32",
    twin: bool = False,
    **keys: Unpack[Keys],
) -> Module:
    """A trainable `torch.nn.Module` that computes what the model of `to_onnx` does.

    >>> weights = {"layers": [[[[1, 2]]]], "output": [3]}
    >>> module = to_torch(patches=2, templates=2, channels=1, pooling="max", weights=weights)
    >>> module.output_weight.tolist()
    [[[3.0]]]
    """
    optional("torch", "torch")
    from expressive.interop.torch_out import NetworkModule

    graph, given = _exported(net, weights, twin, keys)
    dtype = read_dtype(dtype)
    program = program_of(graph, given, dtype, for_torch=True)
    module = NetworkModule(network_of(graph), given, program)
    is_lost = underflows(graph, given, dtype, partial(run_module, module))
    short_but_inexact = bool(graph.net.weight_bits) and not runs_exactly(graph, given, program.rounder)
    for note in inexact_notes(program.rounder.inexact, is_lost, dtype, short_but_inexact):
        warnings.warn(note, stacklevel=2)
    return module
