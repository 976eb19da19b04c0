"""Activations that an exporter spelled out in several operators, such as GELU with Erf, or x * sigmoid(x).

Exporters order those operators in many ways, so they are known by the curve that they compute together.
"""

from dataclasses import dataclass
from math import prod

import numpy as np
import onnx

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError
from expressive.interop import pointwise
from expressive.interop.walk import Walk
from expressive.numerics.smooth import IN_FLOATS

# These are read only as a part of such an activation.
PARTS = ("Erf", "Exp", "Log", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Where", "Reciprocal")

_FAR = np.geomspace(8, 2**24, 22)
_POINTS = np.concatenate([-_FAR, np.linspace(-8, 8, 257), _FAR])
_CURVES = {name: IN_FLOATS[name] for name in ("gelu", "gelu_tanh", "silu", "softplus")}
_CURVES |= {"elu": lambda z: IN_FLOATS["elu"](z, 1), "z**2": np.square}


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
    if any(prod(walk.constants.shape(name)) > 1 for name in constants):
        return ()
    return tuple(base for base in operands[0].bases[:16] if all(base in each.bases for each in operands))


def recognized(walk: Walk, curve: Curve) -> Indices | None:
    """The entries of a known activation of one of the curve's earlier bases, if the curve is that."""
    for base in curve.earlier:
        if base.entries is None:
            continue
        values = _values(walk, curve, {base: _POINTS.astype(walk.constants.dtype)}).ravel()
        tolerance = 30 * max(np.finfo(walk.constants.dtype).eps, np.finfo(np.float32).eps)
        for name, function in _CURVES.items():
            if np.allclose(values, function(_POINTS), rtol=tolerance, atol=tolerance):
                walk.note(f"Several operators that together compute {name} are read as that activation.")
                return pointwise.activated(walk, base.entries, name)
    return None


def _values(walk: Walk, curve: Curve, known: dict[Curve, Array]) -> Array:
    if curve not in known:
        assert curve.node is not None, "every path from the curve leads to the base"
        given = {name: _values(walk, operand, known) for name, operand in curve.operands}
        [known[curve]] = walk.constants.run(curve.node, given)
    return known[curve]
