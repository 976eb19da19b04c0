"""Any model as a function from a batch of inputs to one score each, run by the model's own runtime."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeGuard, cast

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError, at, optional, quoted
from expressive.inputs.files import File
from expressive.inputs.values import whole

if TYPE_CHECKING:
    import onnx
    import torch

FROZEN = "is frozen"

# What text models take beside their tokens, for a batch in which nothing is padding.
_COMPANIONS: dict[str, Callable[[Array], Array]] = {
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda tokens: np.indices(tokens.shape)[1],
}


class Runtime(NamedTuple):
    """`run` maps a batch to its outputs. `sides` are those of one input, where the model says; 0 is open."""

    name: str
    run: Callable[[Array], Array]
    sides: Shape | None = None

    def scores(self, batch: Array, output: object) -> Array:
        """One score for each input. Of a sequence of outputs, as a language model gives, the last counts."""
        values = self.run(batch)
        if values.dtype.kind not in "fiub" or values.shape[:1] != batch.shape[:1]:
            raise ExpressiveError(
                f"a batch of {len(batch)} inputs gave {values.dtype} of shape {values.shape}. "
                "The model must give numbers for each input, with the batch first."
            )
        sides = tuple(side for side in values.shape[1:] if side > 1)
        if len(sides) > 2:
            raise ExpressiveError(
                f"each input gives an array of shape {sides}. "
                "Wrap the model in a Python function that returns the score you want."
            )
        values = values.reshape(len(values), -1, sides[-1] if sides else 1)[:, -1]
        with at("output"):
            return values[:, whole(output, 0, values.shape[1] - 1)]


def is_module(source: object) -> TypeGuard[torch.nn.Module]:
    return any(cls.__module__.startswith("torch.nn") for cls in type(source).__mro__)


def runtime_of(source: object, outputs: object = None) -> Runtime:
    """For an ONNX file or model, a `torch.nn.Module` or a function. `outputs` names one of several."""
    if is_module(source):
        return Runtime("PyTorch", lambda batch: run_module(source, batch, outputs))
    if callable(source):
        return Runtime("Python", lambda batch: _numbers(chosen_result(source(batch), outputs)))
    optional("onnx", "onnx")
    with at(source if isinstance(source, str | os.PathLike) else "the model"):
        return _onnx_runtime(cast("File | onnx.ModelProto", source), outputs)


def chosen_result(result: object, name: object) -> object:
    """One of a model's results: by its name or its place, or else the logits, or else the first."""
    if not isinstance(result, Mapping | tuple):
        return result
    named = result if isinstance(result, Mapping) else dict(enumerate(result))
    named = {str(key): value for key, value in named.items()}
    if name is not None and str(name) not in named:
        raise ExpressiveError(f"outputs: the model gives {quoted(list(named))}, but not {quoted(name)}.")
    return named[str(name)] if name is not None else named.get("logits", next(iter(named.values())))


def _numbers(result: object) -> Array:
    if not hasattr(result, "detach"):
        return np.asarray(result)
    tensor = result.detach().cpu()
    return np.asarray(tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor)


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Put a module in evaluation mode, and then each of its parts back as it was."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def float_like(module: torch.nn.Module) -> torch.Tensor:
    """A tensor of the module's float type, on its device."""
    import torch

    tensors = (*module.parameters(), *module.buffers())
    return next((tensor for tensor in tensors if tensor.is_floating_point()), torch.zeros(()))


def training_limits(parameters: list[torch.Tensor]) -> dict[torch.Tensor, str]:
    """For each of a module's parameters that training cannot give every value, why not."""
    storages = Counter(tensor.untyped_storage().data_ptr() for tensor in parameters)
    # A module is often frozen as a whole just to run it. That says nothing about its architecture.
    is_trainable = any(tensor.requires_grad for tensor in parameters)
    limits = {}
    for tensor in parameters:
        if is_trainable and not tensor.requires_grad:
            limits[tensor] = FROZEN
        elif storages[tensor.untyped_storage().data_ptr()] > 1:
            limits[tensor] = "shares its memory with another parameter"
        elif tensor._backward_hooks:
            limits[tensor] = "has a hook, which may mask its gradient"
    return limits


def run_module(module: torch.nn.Module, batch: Array, outputs: object = None) -> Array:
    """Whole numbers are tokens if the module has an embedding. Any other input takes its float type."""
    import torch

    like, inputs = float_like(module), torch.tensor(batch)
    embeds = any(isinstance(part, torch.nn.Embedding | torch.nn.EmbeddingBag) for part in module.modules())
    inputs = inputs.to(like.device) if embeds and batch.dtype.kind == "i" else inputs.to(like)
    try:
        with evaluating(module), torch.no_grad():
            result = module(inputs)
    except Exception as fault:  # The user's forward pass may raise anything.
        raise ExpressiveError(
            f"the module fails on a batch of shape {batch.shape}: {first_line(fault)}"
        ) from fault
    return _numbers(chosen_result(result, outputs))


def run_singly(module: torch.nn.Module, batch: Array, outputs: object = None, batch_axis: int = 0) -> Array:
    """In batches of one, as the module was traced."""
    inputs = batch if batch.dtype.kind == "f" else batch.astype(np.float32)  # NumPy has no bfloat16.
    return np.array([run_module(module, np.expand_dims(one, batch_axis), outputs) for one in inputs])


def first_line(fault: BaseException) -> str:
    return str(fault).strip().partition("\n")[0][:300]


def _onnx_runtime(source: File | onnx.ModelProto, outputs: object) -> Runtime:
    from onnx.helper import tensor_dtype_to_np_dtype

    from expressive.interop.onnx_file import chosen_output, declared_sides, inputs_of, load, session

    proto, folder = load(source)
    entries = inputs_of(proto.graph)
    data = [entry for entry in entries if entry.name not in _COMPANIONS]
    if len(data) != 1 or not all(entry.type.tensor_type.elem_type for entry in entries):
        raise ExpressiveError(
            f"the model's inputs are {quoted([entry.name for entry in entries])}, but the templates make one "
            "tensor. Wrap the model in a Python function that supplies the others."
        )
    types = {entry.name: tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type) for entry in entries}
    run = session(proto, folder, [chosen_output(proto.graph, outputs)], plain=False)
    declared = declared_sides(data[0])

    def once(batch: Array) -> Array:
        feeds = {name: _COMPANIONS.get(name, np.asarray)(batch).astype(kind) for name, kind in types.items()}
        if types[data[0].name].kind in "iub" and not np.array_equal(feeds[data[0].name], batch):
            raise ExpressiveError(f"the model takes {types[data[0].name]}, which cannot hold the templates.")
        return run(feeds)[0]

    def batched(batch: Array) -> Array:
        if batch.ndim > len(declared) > 0:  # The model has no batch axis.
            return np.stack([once(one) for one in batch])
        size = declared[0] if declared and declared[0] else len(batch)
        # A fixed batch size is filled up with repeats.
        parts = [np.resize(batch[i : i + size], (size, *batch.shape[1:])) for i in range(0, len(batch), size)]
        results = [np.atleast_1d(once(part)) for part in parts]
        return np.concatenate([each if len(each) == size else each[None] for each in results])[: len(batch)]

    return Runtime("onnxruntime", batched, declared[1:] or declared or None)
