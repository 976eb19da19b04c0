"""Reading a `torch.nn.Module`, by way of `torch.export` and PyTorch's ONNX exporter."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress

import numpy as np
import onnx
import torch

from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError
from expressive.interop import runtime
from expressive.interop.roles import Role, Roles

_CONVOLUTIONS = (torch.nn.Conv1d, torch.nn.Conv2d)
_ELMAN = {torch.rnn_tanh: "Tanh", torch.rnn_relu: "Relu"}
_OPSET = 20  # The first with Gelu.


def input_shape_of(module: torch.nn.Module, patches: Shape | None) -> Shape:
    """The shape of one input, from the patches and the module's first convolution or recurrence."""
    kinds = (*_CONVOLUTIONS, torch.nn.RNNBase)
    first = next((part for part in module.modules() if isinstance(part, kinds)), None)
    if patches is None or first is None:
        raise ExpressiveError(
            "a module does not say what it takes. "
            "Give input_shape=(channels, height, width), without the batch."
        )
    if isinstance(first, torch.nn.RNNBase):
        return (*patches, first.input_size)
    return (first.in_channels, *patches)


def batch_axis_of(module: torch.nn.Module, shape: Shape) -> int:
    """It is 1 if, with the batch first, a recurrence would take the steps of one input for a batch."""
    recurrences = [part for part in module.modules() if isinstance(part, torch.nn.RNNBase)]
    if any(part.proj_size for part in recurrences):
        raise ExpressiveError("an LSTM with proj_size is not supported.")
    if not recurrences:
        return 0
    batches = []

    def record(part: torch.nn.RNNBase, arguments: tuple[object, ...]) -> None:
        for given in arguments[:1]:
            if isinstance(given, torch.Tensor) and given.ndim == 3:
                batches.append(given.shape[0 if part.batch_first else 1])

    hooks = [part.register_forward_pre_hook(record) for part in recurrences]
    try:
        with suppress(ExpressiveError):  # The wrong axis may make it fail.
            runtime.run_module(module, np.zeros((1, *shape)))
    finally:
        for hook in hooks:
            hook.remove()
    return 1 if max(batches, default=1) > 1 else 0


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
        if function in _ELMAN:
            return _elman(_ELMAN[function], *arguments)
        if function is torch._pack_padded_sequence:
            raise ExpressiveError("a packed sequence is not supported.")
        return function(*arguments, **(keywords or {}))


def _lrn(
    tensor: torch.Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> torch.Tensor:
    if size % 2 == 0:
        raise ExpressiveError("LocalResponseNorm of an even size has no ONNX operator. Use an odd size.")
    settings = {"size": size, "alpha": float(alpha), "beta": float(beta), "bias": float(k)}
    return torch.onnx.ops.symbolic("LRN", [tensor], settings, dtype=tensor.dtype, shape=tensor.shape)


def _elman(activation: str, *arguments: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The layers of an `nn.RNN` as RNN operators. The exporter would write each step out."""
    steps, first_states, weights, has_bias, layers, _, _, is_bidirectional, is_batch_first = arguments
    if is_bidirectional:
        raise ExpressiveError("a bidirectional RNN is not supported.")
    steps, last_states = steps.transpose(0, 1) if is_batch_first else steps, []
    count, width = len(weights) // layers, first_states.shape[-1]
    for layer in range(layers):
        of_input, of_state, *biases = (each[None] for each in weights[layer * count : (layer + 1) * count])
        bias = torch.cat(biases, 1) if has_bias else None
        inputs = [steps, of_input, of_state, bias, None, first_states[layer : layer + 1]]
        settings = {"hidden_size": width, "activations": [activation]}
        shape = (steps.shape[0], 1, steps.shape[1], width)
        steps = torch.onnx.ops.symbolic("RNN", inputs, settings, dtype=steps.dtype, shape=shape)[:, 0]
        last_states.append(steps[-1])
    return steps.transpose(0, 1) if is_batch_first else steps, torch.stack(last_states)


class _OneResult(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, module: torch.nn.Module, output: object, batch_axis: int) -> None:
        super().__init__()
        self.module, self.output, self.batch_axis = module, output, batch_axis

    def forward(self, inputs: torch.Tensor) -> object:
        inputs = inputs.transpose(0, 1) if self.batch_axis else inputs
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


def trace(
    module: torch.nn.Module, shape: Shape, output: object = None, batch_axis: int = 0
) -> onnx.ModelProto:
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
            exported = torch.onnx.export(_OneResult(module, output, batch_axis).eval(), example, **options)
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
