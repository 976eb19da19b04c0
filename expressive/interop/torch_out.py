"""A network as a `torch.nn.Module`."""

from collections.abc import Callable
from dataclasses import replace

import torch

from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.inputs.weight_files import read_weights
from expressive.interop.export import from_arrays, own_model, read_dtype
from expressive.interop.model import AROUND, Enclosure, Model, ScoreNetworks
from expressive.interop.program import INPUT, OUTPUT, Program
from expressive.interop.runtime import training_limits

_FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "Add": torch.add,
    "Mul": torch.mul,
    "Div": torch.div,
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Relu": torch.relu,
    "Pow": torch.pow,
    "Erf": torch.erf,
    "Tanh": torch.tanh,
    "Sigmoid": torch.sigmoid,
    "Softplus": torch.nn.functional.softplus,
    "Elu": torch.nn.functional.elu,
    "MatMul": torch.matmul,
    "Reshape": lambda x, shape: x.reshape(shape),
    "Transpose": lambda x, perm: x.permute(perm),
    "Gather": lambda x, rows, axis: x.index_select(axis, rows),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Pad": lambda x, pads: torch.cat([x, torch.zeros_like(x[:1])]),  # A program only appends a zero row.
}


class NetworkModule(torch.nn.Module):  # type: ignore[misc]
    """Maps [batch, M, *patches] to [batch, outputs]. The weights, F included, are its parameters."""

    def __init__(self, net: Network, weights: Weights, program: Program) -> None:
        super().__init__()
        self.network, self._instructions = net, program.instructions
        self._exact = weights if program.rounder.inexact else None
        for name, array in program.weights.items():
            self.register_parameter(name, torch.nn.Parameter(torch.tensor(array)))
        for name, array in program.fixed.items():
            if array.dtype == "int64":
                setattr(self, name, array.tolist())
            else:
                self.register_buffer(name, torch.tensor(array), persistent=False)
        self._last_use = {
            name: index for index, each in enumerate(self._instructions) for name in each.inputs
        }

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        shape = (self.network.templates, *self.network.shape)
        if not torch.jit.is_tracing() and tuple(inputs.shape[1:]) != shape:
            raise ExpressiveError(
                f"expected a batch of inputs of shape {shape}, found {tuple(inputs.shape)}."
            )
        values = {INPUT: inputs.to(self.output_weight.dtype)}
        for index, (operator, names, output, attributes) in enumerate(self._instructions):
            operands = [values[name] if name in values else getattr(self, name) for name in names]
            values[output] = _FUNCTIONS[operator](*operands, **attributes)
            for name in names:
                if self._last_use[name] == index:
                    values.pop(name, None)
        return values[OUTPUT]

    def extra_repr(self) -> str:
        return repr(self.network)

    def read(self) -> Model:
        """The network, with the parameters as they are now."""
        graph = build(self.network)
        parameters = dict(self.named_parameters(remove_duplicate=False))
        arrays = {name: value.detach().cpu().double().numpy() for name, value in parameters.items()}
        held = read_weights(from_arrays(graph, arrays), graph)
        model = own_model(graph, held, self._exact, read_dtype(self.output_weight.dtype))
        limits = training_limits(list(parameters.values()))
        causes = tuple(f"{name!r} {limits[value]}" for name, value in parameters.items() if value in limits)
        if not causes:
            return model
        return replace(model, larger=causes, enclosure=Enclosure(ScoreNetworks(model.network, AROUND), None))
