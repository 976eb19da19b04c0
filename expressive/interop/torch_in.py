"""Reading a `torch.nn.Module`, by way of `torch.export` and PyTorch's ONNX exporter."""

import io
import logging
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import Any

import onnx
import torch

from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError
from expressive.interop.roles import FROZEN, PARAMETER, Role, Roles
from expressive.interop.runtime import evaluating, float_like, gist, picked

_CONVOLUTIONS = (torch.nn.Conv1d, torch.nn.Conv2d)
_OPSET = 20  # The first with Gelu.


def input_shape_of(module: Any, patches: Shape | None) -> Shape:
    """The shape of one input, from the patches and the module's first convolution."""
    first = next((part for part in module.modules() if isinstance(part, _CONVOLUTIONS)), None)
    if patches is None or first is None:
        raise ExpressiveError(
            "a module does not say what it takes. "
            "Give input_shape=(channels, height, width), without the batch."
        )
    return (first.in_channels, *patches)


class _Exportable(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Calls that the exporter loses or takes apart, in a form that it keeps."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if function == torch.Tensor.data.__get__:  # A change through `.data` crashes the exporter.
            return arguments[0].detach()
        if function == torch.Tensor.data.__set__:  # The exporter would lose a mask that is applied so.
            arguments[0].detach().copy_(arguments[1].detach())
            return None
        is_lrn = function is torch.nn.functional.local_response_norm
        return (_lrn if is_lrn else function)(*arguments, **keywords or {})


def _lrn(tensor: Any, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Any:
    if size % 2 == 0:
        raise ExpressiveError("LocalResponseNorm of an even size has no ONNX operator. Use an odd size.")
    settings = {"size": size, "alpha": float(alpha), "beta": float(beta), "bias": float(k)}
    return torch.onnx.ops.symbolic("LRN", [tensor], settings, dtype=tensor.dtype, shape=tensor.shape)


class _OneResult(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, module: Any, output: object) -> None:
        super().__init__()
        self.module, self.output = module, output

    def forward(self, inputs: Any) -> Any:
        with _Exportable():
            return picked(self.module(inputs.clone()), self.output)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter prints its progress and whole graphs, which must not mix with an answer."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        sink = io.StringIO()
        with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


def module_roles(module: Any) -> Roles:
    """The roles of a module's parameters, by their names in its trace. Its other tensors are fixed."""
    parameters = dict(module.named_parameters(remove_duplicate=False))
    distinct = {id(tensor): tensor for tensor in parameters.values()}.values()
    storages = Counter(tensor.untyped_storage().data_ptr() for tensor in distinct)
    # A module is often frozen as a whole just to run it. That says nothing about its architecture.
    is_trainable = any(tensor.requires_grad for tensor in distinct)

    def role(tensor: Any) -> Role:
        if is_trainable and not tensor.requires_grad:
            return FROZEN
        if storages[tensor.untyped_storage().data_ptr()] > 1:
            return replace(PARAMETER, limit="shares its memory with another parameter")
        if tensor._backward_hooks:
            return replace(PARAMETER, limit="has a hook, which may mask its gradient")
        return PARAMETER

    prefix = "" if isinstance(module, torch.jit.ScriptModule) else "module."
    return Roles({prefix + name: role(tensor) for name, tensor in parameters.items()}, is_marked=True)


def trace(module: Any, shape: Shape, output: object = None) -> onnx.ModelProto:
    """The module in evaluation mode, on a batch of one. It is left as it was."""
    example = (float_like(module).new_zeros((1, *shape)),)
    try:
        with evaluating(module), _quietly():
            if isinstance(module, torch.jit.ScriptModule):  # Only the older exporter reads TorchScript.
                # It merges equal tensors unless they are inputs too.
                as_they_are = {"do_constant_folding": False, "keep_initializers_as_inputs": True}
                torch.onnx.export(module, example, file := io.BytesIO(), dynamo=False, **as_they_are)
                return onnx.load_from_string(file.getvalue())
            # Its optimizer would fold batch normalization in float32, and not say so.
            options = {"dynamo": True, "optimize": False, "verbose": False, "opset_version": _OPSET}
            exported = torch.onnx.export(_OneResult(module, output).eval(), example, **options)
            proto: onnx.ModelProto = exported.model_proto
            return proto
    except Exception as fault:  # The user's forward pass may raise anything.
        cause: BaseException = fault
        while cause.__cause__:
            cause = cause.__cause__
        if "DataDependent" in type(cause).__name__:
            raise ExpressiveError(
                "its forward pass branches on the input's values, or takes them out of PyTorch. "
                "`spectrum` with a template_file runs it as it is."
            ) from None
        raise ExpressiveError(f"PyTorch cannot trace it on inputs of shape {shape}: {gist(cause)}") from None
