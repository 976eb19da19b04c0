"""A model as a straight list of standard ONNX operators, which ONNX and PyTorch both take."""

from typing import Any, NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.exact import Number
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import Smooth, compute
from expressive.interop.parameters import Rounder, check_size

INPUT, OUTPUT = "input", "score"


class Step(NamedTuple):
    operator: str
    inputs: tuple[str, ...]
    output: str
    attributes: dict[str, Any]


class Program:
    """Values are names. `weights` can be trained; `fixed` holds indices, shapes and operators' constants."""

    def __init__(self, weights: dict[str, Array], rounded: Rounder) -> None:
        self.weights, self.rounded = weights, rounded
        self.fixed: dict[str, Array] = {}
        self.steps: list[Step] = []
        self._names: dict[tuple[str, tuple[int, ...], bytes], str] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.steps.append(Step(operator, inputs, f"{operator.lower()}{len(self.steps)}", attributes))
        return self.steps[-1].output

    def constant(self, array: Array) -> str:
        key = (array.dtype.str, array.shape, array.tobytes())
        name = self._names.setdefault(key, f"constant{len(self.fixed)}")
        self.fixed[name] = array
        return name

    def number(self, value: Number) -> str:
        return self.constant(self.rounded(np.array([[value]], dtype=object)).reshape(()))

    def reshape(self, value: str, *shape: int) -> str:
        return self.add("Reshape", value, self.constant(np.array(shape, dtype=np.int64)))

    def gather(self, value: str, rows: Array, axis: int = 0) -> str:
        return self.add("Gather", value, self.constant(rows.astype(np.int32)), axis=axis)

    def concat(self, *values: str, axis: int = 0) -> str:
        return self.add("Concat", *values, axis=axis) if values[1:] else values[0]

    def activate(self, operator: Operator, z: str, channels: int) -> str:
        """Any activation. One that mixes channels needs a value [position, channel, batch]."""
        if not isinstance(term := operator.term, Smooth):
            return self.apply(operator, z=z)

        def line(slope: Any, value: str, offset: Any) -> str:
            slope, offset = (self.constant(np.array(x, self.rounded.dtype)) for x in (slope, offset))
            return self.add("Add", self.add("Mul", slope, value), offset)

        if term.name == "lrn":
            size, alpha, beta, bias = term.parameters
            check_size(channels**2 * self.rounded.dtype.itemsize)
            gaps = np.arange(channels) - np.arange(channels)[:, None]
            band = self.constant(((-(size - 1) <= 2 * gaps) & (2 * gaps <= size)).astype(self.rounded.dtype))
            base = line(alpha / size, self.add("MatMul", band, self.add("Mul", z, z)), bias)
            return self.add(
                "Div", z, self.add("Pow", base, self.constant(np.array(beta, self.rounded.dtype)))
            )
        if term.name == "gelu":
            return self.add("Mul", z, line(0.5, self.add("Erf", line(0.5**0.5, z, 0)), 0.5))
        if term.name == "gelu_tanh":
            inner = self.add("Mul", z, line(0.044715, self.add("Mul", z, z), 1))
            return self.add("Mul", z, line(0.5, self.add("Tanh", line((2 / np.pi) ** 0.5, inner, 0)), 0.5))
        if term.name == "silu":
            return self.add("Mul", z, self.add("Sigmoid", z))
        if term.name == "elu":
            return self.add("Elu", z, alpha=float(np.float32(term.parameters[0])))  # As ONNX will keep it.
        return self.add(term.name.title(), z)

    def apply(self, operator: Operator, **values: str) -> str:
        """An activation or a pooling of two values, entry by entry."""
        if operator.name == "relu":
            return self.add("Relu", values["z"])
        steps = {
            kind: lambda a, b, kind=kind: self.add(kind.title(), a, b)
            for kind in ("add", "mul", "max", "min")
        }
        term = operator.term
        if not isinstance(term, tuple | str):
            term = ("add", ("mul", 0, next(iter(values))), term)  # A constant still needs the input's shape.
        return compute(term, values, steps, self.number)

    def finish(self) -> "Program":
        self.steps[-1] = self.steps[-1]._replace(output=OUTPUT)
        return self
