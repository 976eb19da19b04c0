"""Activations and poolings as formulas, which run on any values that have +, * and a maximum."""

import ast
import re
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

from ...errors import Rejected
from .laws import LAWS, maximum, minimum, obeys
from .meter import spend
from .reader import require

NAMED = {
    "z": {"linear": "z", "relu": "max(z, 0)"},
    "ab": {"product": "a*b", "max": "max(a, b)", "average": "a+b", "sum": "a+b", "none": "a+b"},
}

# The activations with irrational values obey none of LAWS. proofs/limit.md proves what they do obey.
_GATED = "analytic tends_to_relu tends_to_linear keeps_zero"
SMOOTH = {
    "gelu": _GATED,
    "gelu_tanh": _GATED,
    "silu": _GATED,
    "softplus": "analytic tends_to_relu tends_to_linear",
    "elu": "tends_to_relu keeps_zero",
    "sigmoid": "analytic tends_to_step tends_to_linear",
    "tanh": "analytic tends_to_step tends_to_linear keeps_zero",
    "lrn": "analytic tends_to_linear keeps_zero mixes_channels",
}


class Formula:
    """An activation in z, or a pooling in a and b. Call it on numbers. The average is a sum, `averaged`."""

    def __init__(self, name: Any, variables: str) -> None:
        require(
            isinstance(name, str) and name.isascii() and name.isprintable() and len(name) <= 200,
            "bad operator",
        )
        require("#" not in name, "an operator has a comment")
        self.name, self.variables, self.averaged = name, variables, name == "average"
        self.text = NAMED[variables].get(name, name).replace("^", "**")
        tree = ast.parse(self.text, mode="eval").body
        call = re.fullmatch(r"(\w+)(?:\(([\d.e+/, -]+)\))?", name)
        self.smooth = call[1] if call and variables == "z" and call[1] in SMOOTH else None
        self.polynomial = not self.smooth and not any(isinstance(node, ast.Call) for node in ast.walk(tree))
        self.known: dict[str, bool] = {}
        self.words: str = name.replace(" ", "").replace(
            ",", ", "
        )  # In full, so that no spacing hides a part.
        if call and self.smooth:
            numbers = [self._compile(argument)(()) for argument in getattr(tree, "args", ())]
            require(len(numbers) in (0, {"elu": 1, "lrn": 4}.get(self.smooth)), "bad parameters")
            require(min(numbers, default=0) >= 0 and 0 not in numbers[3:], "bad parameters")
            size = numbers[0] if numbers[1:] else 1
            require(size >= 1 and size.denominator == 1, "the size of lrn is a whole number of channels")
            self.parameters = numbers
        else:
            self.function = self._compile(tree)

    def __call__(self, *values: Any) -> Any:
        require(not self.smooth, f"{self.name} has irrational values")
        return self.function(values)

    def has(self, *laws: str) -> bool:
        """Whether the formula obeys these laws, or is "monotone", for all real arguments."""
        if self.smooth or not set(laws) <= {*LAWS, "monotone"}:
            return set(laws) <= set(SMOOTH.get(self.smooth or "", "").split())
        for law in set(laws) - set(self.known):
            self.known[law] = obeys(self, len(self.variables), law)
        return all(self.known[law] for law in laws)

    def _compile(self, node: ast.expr) -> Callable[[Any], Any]:
        match node:
            case ast.Name(id=name) if name in list(self.variables):
                return lambda values: values[self.variables.index(name)]
            case ast.Constant(value=int() | float()):
                digits = self.text[node.col_offset : node.end_col_offset].lower()
                spend(int(abs(float(digits.partition("e")[2] or 0))) ** 2)
                constant = Fraction(digits)
                return lambda values: constant.numerator if constant.denominator == 1 else constant
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                f, factor = self._compile(operand), -1 if isinstance(sign, ast.USub) else 1
                return lambda values: factor * f(values)
            case ast.BinOp(op=ast.Pow(), left=left, right=right):
                f, power = self._compile(left), self._compile(right)(())
                spend(8 ** sum(isinstance(inner, ast.Pow) for inner in ast.walk(node)) ** 2)
                require(power in range(1, 9), "a power must be from 1 to 8")
                return lambda values: reduce(_BINARY[ast.Mult], [f(values)] * int(power))
            case ast.BinOp(op=ast.Div(), left=left, right=right):
                f, inverse = self._compile(left), 1 / Fraction(self._compile(right)(()))
                return lambda values: inverse * f(values)
            case ast.BinOp(op=sign, left=left, right=right) if type(sign) in _BINARY:
                f, g, combine = self._compile(left), self._compile(right), _BINARY[type(sign)]
                return lambda values: combine(f(values), g(values))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _CALLS:
                require(len(arguments) == 1 or (arguments and name in ("max", "min")), "bad arguments")
                parts, call = [self._compile(argument) for argument in arguments], _CALLS[name]
                return lambda values: call(*[part(values) for part in parts])
        raise Rejected("an operator is not exact arithmetic")


_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: lambda x, y: x + y,
    ast.Sub: lambda x, y: x + -1 * y,
    ast.Mult: lambda x, y: x * y,
}
_CALLS: dict[str, Any] = {
    "max": lambda *values: reduce(maximum, values),
    "min": lambda *values: reduce(minimum, values),
    "abs": lambda x: maximum(x, -1 * x),
    "relu": lambda x: maximum(x, 0),
}
