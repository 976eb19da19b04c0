"""Activations and poolings. Theorems ask an operator for its properties, and never for its name.

A polynomial or piecewise-linear operator has the laws of `laws.py` that it is found to obey. A smooth
activation has irrational values and none of those laws. It has those that proofs/limit.md proves:
    analytic          it is real analytic everywhere
    keeps_zero        s(0) = 0
    tends_to_relu     s(tz)/t tends to max(z, 0), as t grows
    tends_to_step     s(tz) has different limits for z < 0 and z > 0, as t grows
    tends_to_linear   (s(tz) - s(0))/t tends to a positive multiple of z, as t shrinks
    mixes_channels    a channel's value depends on its neighbours
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, TypeVar, get_args

from ..errors import ExpressiveError
from ..exact import Number, simplest
from .laws import are_equal, laws_of, obeys
from .terms import ON_NUMBERS, OperatorTerm, Smooth, compute, is_polynomial, parse

Value = TypeVar("Value")
Familiar = Literal["product", "maximum", "minimum", "additive"]

OF_ACTIVATION, OF_POOLING = ("z",), ("a", "b")


class SmoothFunction(NamedTuple):
    properties: str
    defaults: dict[str, str]  # Of its parameters, as in ONNX.


_GATED = SmoothFunction("analytic tends_to_relu tends_to_linear keeps_zero", {})
SMOOTH = {
    "gelu": _GATED,
    "gelu_tanh": _GATED,
    "silu": _GATED,
    "softplus": SmoothFunction("analytic tends_to_relu tends_to_linear", {}),
    "elu": SmoothFunction("tends_to_relu keeps_zero", {"alpha": "1"}),
    "sigmoid": SmoothFunction("analytic tends_to_step tends_to_linear", {}),
    "tanh": SmoothFunction("analytic tends_to_step tends_to_linear keeps_zero", {}),
    "lrn": SmoothFunction(
        "analytic tends_to_linear keeps_zero mixes_channels",
        {"size": "5", "alpha": "0.0001", "beta": "0.75", "bias": "1"},
    ),
}


@dataclass(frozen=True)
class Operator:
    """An activation in `z`, or a pooling in `a` and `b` that a window applies from left to right.

    An `averaged` pooling is the sum, divided afterwards by the size of the window.
    """

    name: str
    variables: tuple[str, ...]
    term: OperatorTerm = field(compare=False, repr=False)
    averaged: bool = field(default=False, compare=False, repr=False)
    _decided: dict[tuple[str, ...], bool] = field(default_factory=dict, compare=False, repr=False)

    def __call__(self, *arguments: Number) -> Number:
        """The exact value."""
        return self.compute(arguments, ON_NUMBERS, simplest)

    def compute(
        self,
        arguments: Iterable[Value],
        operations: Mapping[str, Callable[..., Value]],
        constant: Callable[[Number], Value],
    ) -> Value:
        """The value in any arithmetic, which has these `operations` and makes each `constant`."""
        return compute(self.term, dict(zip(self.variables, arguments)), operations, constant)

    def has(self, *properties: str) -> bool:
        """Whether it has all of these. Each is decided when it is first asked for."""
        if properties not in self._decided:
            self._decided[properties] = all(map(self._decide, properties))
        return self._decided[properties]

    def is_same_function(self, other: "Operator") -> bool:
        """However the two are written. An average counts as the sum that it divides."""
        if self.smooth or other.smooth or self.variables != other.variables:
            return self.term == other.term and self.variables == other.variables
        return are_equal(self.term, other.term, self.variables)

    def has_any(self, *properties: str) -> bool:
        return any(map(self.has, properties))

    def _decide(self, name: str) -> bool:
        if isinstance(self.term, Smooth):
            return name in SMOOTH[self.term.name].properties.split()
        return name in laws_of(self.variables) and obeys(self.term, self.variables, name)

    @property
    def properties(self) -> frozenset[str]:
        """All that it has."""
        if isinstance(self.term, Smooth):
            return frozenset(SMOOTH[self.term.name].properties.split())
        return frozenset(filter(self.has, laws_of(self.variables)))

    @cached_property
    def law(self) -> Familiar | None:
        """Whether this pooling is the product, the maximum, the minimum or a sum, however it is written."""
        return next(filter(self.has, get_args(Familiar)), None)

    @cached_property
    def polynomial(self) -> bool:
        return is_polynomial(self.term)

    @property
    def smooth(self) -> bool:
        """Whether its values are irrational, so that no exact arithmetic can run it."""
        return isinstance(self.term, Smooth)

    @property
    def rectifies(self) -> bool:
        """Whether it is ReLU, however that is written."""
        return self.has("fixes_positives", "kills_negatives")


ACTIVATIONS = {
    "linear": Operator("linear", OF_ACTIVATION, "z"),
    "relu": Operator("relu", OF_ACTIVATION, ("max", "z", 0)),
}
POOLINGS = {
    "product": Operator("product", OF_POOLING, ("mul", "a", "b")),
    "max": Operator("max", OF_POOLING, ("max", "a", "b")),
    "average": Operator("average", OF_POOLING, ("add", "a", "b"), averaged=True),
    "sum": Operator("sum", OF_POOLING, ("add", "a", "b")),
    # Its windows hold one position, so the term is never applied.
    "none": Operator("none", OF_POOLING, ("add", "a", "b")),
}


@lru_cache(maxsize=256)
def activation(text: str) -> Operator:
    """An activation by name, such as relu or elu(0.5), or as an expression in `z`."""
    call = re.fullmatch(r"([a-z_]+)(?:\((.*)\))?", text)
    if call and call[1] in SMOOTH:
        return _smooth(call[1], call[2].replace(" ", "").split(",") if call[2] else [])
    return ACTIVATIONS.get(text) or Operator(text, OF_ACTIVATION, parse(text, OF_ACTIVATION))


@lru_cache(maxsize=256)
def pooling(text: str) -> Operator:
    """A pooling by name, or as an expression in `a` and `b`."""
    return POOLINGS.get(text) or Operator(text, OF_POOLING, parse(text, OF_POOLING))


def default_activation(poolings: Iterable[Operator]) -> Operator:
    """Linear for product pooling, and else ReLU."""
    are_products = {each.has("product") for each in poolings if each.name != "none"}
    return ACTIVATIONS["linear" if are_products == {True} else "relu"]


def _smooth(name: str, arguments: list[str]) -> Operator:
    defaults = SMOOTH[name].defaults
    are_numbers = all(re.fullmatch(r"[0-9.]{1,30}(e[+-]?[0-9]{1,2}|/[0-9]{1,30})?", x) for x in arguments)
    if not are_numbers or len(arguments) not in (0, len(defaults)):
        call = f", or as {name}({', '.join(defaults)}) with numbers that are not negative" if defaults else ""
        raise ExpressiveError(f"write {name} by itself{call}. It cannot be part of an expression.")
    parameters = tuple(map(_parameter, arguments or defaults.values()))
    if name == "lrn":
        size, _, _, bias = parameters
        if not isinstance(size, int) or size == 0 or bias == 0:
            raise ExpressiveError("lrn needs a whole size of at least 1, and a bias above 0.")
    written = f"{name}({', '.join(arguments)})" if arguments else name
    return Operator(written, OF_ACTIVATION, Smooth(name, parameters))


def _parameter(text: str) -> Number:
    """A decimal, or a quotient such as 1/3."""
    number = parse(text, variables=())
    assert isinstance(number, int | Fraction), "an expression without variables is a number"
    return number
