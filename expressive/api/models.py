"""ONNX and PyTorch models, read as networks."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

import expressive
from expressive.api.arguments import Keys, ModelSource, Sides
from expressive.api.question import Flag, Topic, being_asked, question
from expressive.checker.description.keys import MAX_CHANNELS, MAX_PATCHES
from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError, at, optional, quoted
from expressive.inputs.keys import normalize_keys
from expressive.inputs.values import extents, keyword
from expressive.inputs.weight_bits import require_supported
from expressive.inputs.weight_files import read_weights
from expressive.interop import listener
from expressive.interop.model import Model
from expressive.interop.runtime import is_module, run_singly
from expressive.views.summaries.models import cautions, reading

if TYPE_CHECKING:
    from onnx import ModelProto
    from torch.nn import Module


def is_model(source: object) -> bool:
    """Whether this is an ONNX file, an ONNX model, a `torch.nn.Module` or a result of `read_model`."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == ".onnx"
    packages = {cls.__module__.partition(".")[0] for cls in type(source).__mro__}
    return isinstance(source, Model) or bool(packages & {"onnx", "torch"})


@question(
    Topic.MODELS,
    "model lenet.onnx",
    model=Flag("An ONNX file.", metavar="FILE", positional=True),
    input_shape="The shape of one input, such as 1x28x28.",
)
def read_model(
    model: ModelSource, input_shape: Sides | None = None, **keys: Unpack[Keys]
) -> expressive.Model:
    """Show how a model is read as a network, and what is left off.

    The result has the `network` and the `weights` of an ONNX file, an ONNX model or a `torch.nn.Module`.

    `input_shape` is that of one input, such as (1, 28, 28). A module needs it, or `patches`.
    `outputs` names one of several results. Other keys override the network's.
    The weights are read only when they are used.

    >>> from expressive import to_onnx
    >>> net = dict(patches=2, templates=2, channels=1, pooling="max")
    >>> read_model(to_onnx(net, {"layers": [[[[1, 2]]]], "output": [3]})).weights["output"]
    [3]
    """
    return model_from(model, keys, input_shape)


def model_from(model: object, given: Mapping[str, object], input_shape: object = None) -> Model:
    """What `read_model` does. The shape may also be among the `given` keys, as other questions pass it."""
    if not is_model(model):
        raise ExpressiveError(f"expected an .onnx file, an ONNX model or a module, found {quoted(model)}.")
    input_shape = given.get("input_shape", input_shape)
    keys = normalize_keys({name: value for name, value in given.items() if name != "input_shape"})
    place = model if isinstance(model, str | os.PathLike) else "the model"
    with at(place):
        output = keys.pop("outputs", None)
        if not isinstance(model, Model):
            model = _read(model, input_shape, output, keys).labelled(_label(model))
        if output is not None and str(output) != model.output:  # It is no name, but the network's key.
            keys["outputs"] = output
        # A real patch of one channel is one number, and needs no second template.
        is_literal = str(keys.get("templates")) == "1" or keyword(keys.get("inputs")) == "real"
        return _overridden(model.literal if model.literal and is_literal else model, keys, place)


def _overridden(original: Model, keys: Mapping[str, object], place: object) -> Model:
    """The reading with these keys, and likewise its literal reading, if they suit that."""
    net = original.network.replace(**keys) if keys else original.network
    literal = None
    with suppress(ExpressiveError):
        literal = original.literal and _overridden(original.literal, keys, place)

    def weights() -> Weights:
        with at(place):
            return read_weights(original.weights, build(net.on_grid())) if keys else original.weights

    model = replace(original, network=net, literal=literal, weight_source=weights)
    differing = [key for key in keys if net.get(key) != original.network.get(key)]
    # A name and the kind of inputs leave the function as it is.
    if changed := [key for key in differing if key not in ("name", "inputs")]:
        # It is another network, so what was known of how it differs from the model is dropped.
        model = replace(model, larger=(), smaller=(), enclosure=None, one_score=None)
        return replace(model, changed=(*original.changed, *changed))
    if original.enclosure and "inputs" in differing:
        return replace(model, enclosure=original.enclosure.with_inputs(keys["inputs"]))
    return model


def _label(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return Path(source).name
    if is_module(source):
        return f"the module {getattr(source, 'original_name', type(source).__name__)}"
    return f"the ONNX graph {quoted(cast('ModelProto', source).graph.name)}"


def read_sides(argument: str, value: object, most: int) -> Shape | None:
    with at(argument):
        return None if value is None else extents(value, 1, most)


def _read(source: object, input_shape: object, output: object, keys: Mapping[str, object]) -> Model:
    shape = read_sides("input_shape", input_shape, MAX_CHANNELS)
    if shape and len(shape) > 3:
        raise ExpressiveError(
            "input_shape: give the shape of one input, without the batch, such as (1, 28, 28)."
        )
    patches = read_sides("patches", keys.get("patches"), MAX_PATCHES)
    if is_module(source):
        return _read_module(source, shape, patches, output)
    onnx = optional("onnx", "onnx")
    from expressive.interop.onnx_in import ModelOptions, read_onnx

    if not isinstance(source, str | os.PathLike | onnx.ModelProto):
        raise ExpressiveError(f"expected an onnx.ModelProto or a torch.nn.Module, found {quoted(source)}.")
    return read_onnx(source, ModelOptions(shape, patches, output))


def _read_module(module: Module, shape: Shape | None, patches: Shape | None, output: object) -> Model:
    """One of our own modules knows its network. Any other is traced to ONNX."""
    from expressive.interop.torch_out import NetworkModule

    # A hook, as pruning adds, may change what one of our own modules computes.
    if type(module) is NetworkModule and not (module._forward_hooks or module._forward_pre_hooks):
        return module.read()
    optional("onnx", "torch")
    optional("onnxscript", "torch")
    from expressive.interop.onnx_in import ModelOptions, Traced, read_onnx
    from expressive.interop.torch_in import batch_axis_of, input_shape_of, module_roles, trace

    shape = shape or input_shape_of(module, patches)
    batch_axis = batch_axis_of(module, shape)
    traced = Traced(partial(run_singly, module, outputs=output, batch_axis=batch_axis), module_roles(module))
    return read_onnx(trace(module, shape, output, batch_axis), ModelOptions(shape, patches, output), traced)


def told_model(
    source: object, keys: Mapping[str, object], literal: bool = False, own_weights: bool = False
) -> Model:
    """Read a model and say how: to a listener, and otherwise only the cautions, as warnings."""
    model, listen = model_from(source, keys), listener.get()
    require_supported(being_asked.get(), model.network)
    if literal and model.literal:
        model = model.literal
    if listen:
        listen(reading(model, on_own_inputs=literal))
    elif not isinstance(source, Model):
        for caution in cautions(model) + (model.roundings if own_weights else []):
            warnings.warn(caution, stacklevel=2)
    return model
