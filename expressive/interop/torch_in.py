"""Reading a `torch.nn.Module`, by way of `torch.export` and PyTorch's ONNX exporter."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import onnx
import torch

from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError
from expressive.interop import runtime
from expressive.interop.roles import Role, Roles

_CONVOLUTIONS = (torch.nn.Conv1d, torch.nn.Conv2d)
_OPSET = 20  # The first with Gelu.


def input_shape_of(module: torch.nn.Module, patches: Shape | None) -> Shape:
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

    def __torch_function__(
        self,
        function: Callable[..., object],
        types: object,
        arguments: Sequence[torch.Tensor] = (),
        keywords: Mapping[str, object] | None = None,
    ) -> object:
        if function == torch.Tensor.data.__get__:  # A change through `.data` crashes the exporter.
            return arguments[0].detach()
        if function == torch.Tensor.data.__set__:  # The exporter would lose a mask that is applied so.
            arguments[0].detach().copy_(arguments[1].detach())
            return None
        if function is torch.nn.functional.local_response_norm:
            function = _lrn
        return function(*arguments, **(keywords or {}))


def _lrn(
    tensor: torch.Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> torch.Tensor:
    if size % 2 == 0:
        raise ExpressiveError("LocalResponseNorm of an even size has no ONNX operator. Use an odd size.")
    settings = {"size": size, "alpha": float(alpha), "beta": float(beta), "bias": float(k)}
    return torch.onnx.ops.symbolic("LRN", [tensor], settings, dtype=tensor.dtype, shape=tensor.shape)


class _OneResult(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, module: torch.nn.Module, output: object) -> None:
        super().__init__()
        self.module, self.output = module, output

    def forward(self, inputs: torch.Tensor) -> object:
        with _Exportable():
            return runtime.chosen_result(self.module(inputs.clone()), self.output)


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


def module_roles(module: torch.nn.Module) -> Roles:
    """The roles of a module's parameters, by their names in its trace. Its other tensors are fixed."""
    limits, roles = runtime.training_limits(list(module.parameters())), {}
    prefix = "" if isinstance(module, torch.jit.ScriptModule) else "module."
    for name, tensor in module.named_parameters(remove_duplicate=False):
        roles[prefix + name] = Role(declared=limits.get(tensor) != runtime.FROZEN, limit=limits.get(tensor))
    return Roles(roles, is_marked=True)


def trace(module: torch.nn.Module, shape: Shape, output: object = None) -> onnx.ModelProto:
    """The module in evaluation mode, on a batch of one. It is left as it was."""
    example = (runtime.float_like(module).new_zeros((1, *shape)),)
    try:
        with runtime.evaluating(module), _quietly():
            if isinstance(module, torch.jit.ScriptModule):  # Only the older exporter reads TorchScript.
                # It merges equal tensors unless they are inputs too.
                as_they_are = {"do_constant_folding": False, "keep_initializers_as_inputs": True}
                file = io.BytesIO()
                torch.onnx.export(module, example, file, dynamo=False, **as_they_are)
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
        raise ExpressiveError(
            f"PyTorch cannot trace it on inputs of shape {shape}: {runtime.first_line(cause)}"
        ) from None
