"""Activations that an exporter spelled out in several operators, such as GELU with Erf, or x * sigmoid(x).

Exporters order those operators in many ways, so they are known by the curve that they compute together.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import log, prod

import numpy as np
import onnx

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError
from expressive.interop import pointwise
from expressive.interop.walk import Walk
from expressive.numerics.arithmetic import FLOATS

# These are read only as a part of such an activation.
PARTS = ("Erf", "Exp", "Log", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Where", "Reciprocal")

_FAR = np.geomspace(8, 2**24, 22)
_POINTS = np.concatenate([-_FAR, np.linspace(-8, 8, 257), _FAR])
_CURVES = {name: FLOATS.smooth[name] for name in ("gelu", "gelu_tanh", "silu", "softplus")}
_CURVES |= {"elu": lambda z: FLOATS.smooth["elu"](z, 1), "z**2": np.square}


@dataclass(frozen=True, eq=False)
class Curve:
    """A tensor as a function, entry by entry, of each of its `bases`. It is one of those itself.

    It is `compound` if no single operator made it, and has a `fault` if it cannot be read by itself.
    """

    entries: Indices | None
    node: onnx.NodeProto | None = None
    operands: tuple[tuple[str, "Curve"], ...] = ()
    earlier: tuple["Curve", ...] = ()
    compound: bool = False
    fault: ExpressiveError | None = None

    @property
    def bases(self) -> tuple["Curve", ...]:
        return (self, *self.earlier)


def common_bases(walk: Walk, operands: list[Curve]) -> tuple[Curve, ...]:
    """The tensors of which the operator in hand computes a function, entry by entry, the nearest first."""
    node = walk.node
    constants = [name for name in node.input if name in walk.constants]
    if node.op_type not in (*pointwise.OPERATORS, *PARTS) or node.op_type == "BatchNormalization":
        return ()
    if any(prod(walk.constants.shape(name)) > 1 or walk.freedom.of(name).learned for name in constants):
        return ()
    return tuple(base for base in operands[0].bases[:16] if all(base in each.bases for each in operands))


def recognized(walk: Walk, curve: Curve) -> Indices | None:
    """The entries of a known activation of one of the curve's earlier bases, if the curve is that."""
    for base in curve.earlier:
        if base.entries is None:
            continue
        values = _values(walk, curve, {base: _POINTS.astype(walk.constants.dtype)}).ravel()
        tolerance = 30 * float(max(np.finfo(walk.constants.dtype).eps, np.finfo(np.float32).eps))
        for name, function in _CURVES.items():
            if np.allclose(values, function(_POINTS), rtol=tolerance, atol=tolerance):
                walk.note(f"Several operators that together compute {name} are read as that activation.")
                return pointwise.activated(walk, base.entries, name)
        beta = _sharpness(values, tolerance)
        if beta and _is_softplus(values, float(beta), tolerance):
            walk.note(f"Several operators are read as softplus({float(beta):g} * z) / {float(beta):g}.")
            inner = pointwise.scaled_by(walk, base.entries, beta)
            return pointwise.scaled_by(walk, pointwise.activated(walk, inner, "softplus"), 1 / beta)
    return None


def _sharpness(values: Array, tolerance: float) -> Fraction | None:
    """The shortest decimal beta for which softplus(beta * z) / beta has this curve's value at 0."""
    [at_zero] = values[_POINTS == 0].tolist()
    if not 1e-6 < at_zero < 1e6:
        return None
    beta = log(2) / at_zero
    roundings = (Fraction(f"{beta:.{digits}g}") for digits in range(1, 9))
    return next(each for each in roundings if abs(each - beta) <= beta * tolerance / 10)


def _is_softplus(values: Array, beta: float, tolerance: float) -> bool:
    wanted = FLOATS.smooth["softplus"](beta * _POINTS)
    return np.allclose(beta * values.astype(np.float64), wanted, rtol=tolerance, atol=tolerance)


def _values(walk: Walk, curve: Curve, known: dict[Curve, Array]) -> Array:
    if curve not in known:
        assert curve.node is not None, "every path from the curve leads to the base"
        given = {name: _values(walk, operand, known) for name, operand in curve.operands}
        [known[curve]] = walk.constants.run(curve.node, given)
    return known[curve]
