"""Walking an ONNX graph from its input to its scores.

An exporter may spell an activation out in several operators, such as GELU with Erf, or x * sigmoid(x), and in
many orders. So the walk keeps track of which tensors are functions of which, entry by entry, and knows such
an activation by the curve that its operators compute together.
"""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from math import log

import numpy as np
import onnx
from onnx import numpy_helper

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError, at, quoted
from expressive.interop import pointwise
from expressive.interop.constants import is_foldable
from expressive.interop.drafts import DraftTable, live
from expressive.interop.onnx_file import STANDARD_DOMAINS, data_inputs, label, refusing_damage
from expressive.interop.operators import OPERATORS
from expressive.interop.walk import Scrambled, Walk
from expressive.numerics.floats import FLOATS

WAY_OUT = "`expressive spectrum --template-file` runs a model whatever its operators."
_FINAL = ("Softmax", "LogSoftmax", "Sigmoid")
_KEEP_ORDER = ("Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze")

# These are read only as a part of an activation that is spelled out.
_PARTS = ("Erf", "Exp", "Log", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Where", "Reciprocal")
_MOST_BASES = 16
_FAR = np.geomspace(8, 2**24, 22)
_POINTS = np.concatenate([-_FAR, np.linspace(-8, 8, 257), _FAR])
_CURVES = {name: FLOATS.smooth[name] for name in ("gelu", "gelu_tanh", "silu", "softplus")}
_CURVES |= {"elu": lambda z: FLOATS.smooth["elu"](z, 1), "z**2": np.square}


@dataclass(frozen=True, eq=False)
class Curve:
    """A tensor that `node` computes from its `operands`. Entry by entry, it is a function of each of `bases`.

    It is `compound` if it may be an activation of several operators. If it cannot be read by itself, it has
    no `entries` but a `fault`, which is raised unless a later operator completes a known activation.
    """

    entries: Indices | None
    node: onnx.NodeProto | None = None
    operands: tuple[tuple[str, "Curve"], ...] = ()
    bases: tuple["Curve", ...] = ()  # The nearest first.
    compound: bool = False
    fault: ExpressiveError | None = None


def scores_in(graph: onnx.GraphProto, output: str) -> tuple[str, tuple[str, ...]]:
    """The tensor of the scores, and the final operators that turn it into this output."""
    scores, left_off = output, list[str]()
    for node in reversed(graph.node):
        if node.output[:1] == [output] and node.input and node.op_type in (*_FINAL, *_KEEP_ORDER):
            output = node.input[0]
            if node.op_type in _FINAL:
                scores = output
                left_off.insert(0, node.op_type)
    return scores, tuple(left_off)


def check_operators(nodes: list[onnx.NodeProto], start: str) -> None:
    """Refuse unknown operators, naming the first of each kind."""
    data, faults = {start}, dict[str, str]()
    for node in nodes:
        reads_data = not data.isdisjoint(data_inputs(node))
        known = node.domain in STANDARD_DOMAINS and node.op_type in (*OPERATORS, *_PARTS)
        if not (known if reads_data else is_foldable(node)):
            where = "supported only at the very end" if node.op_type in _FINAL else "not supported"
            faults.setdefault(node.op_type, f"the operator {label(node)} is {where}")
        if reads_data:
            data.update(node.output)
    if faults:
        raise ExpressiveError(f"{'; '.join(list(faults.values())[:8])}. {WAY_OUT}")


def walk_nodes(walk: Walk, nodes: list[onnx.NodeProto], output: str) -> list[DraftTable]:
    """The drafts that compute this tensor. The first is the input, and the last has one position."""
    curves = {name: Curve(entries) for name, entries in walk.tensors.items()}
    reads_left = Counter([output, *(name for node in nodes for name in node.input)])
    for node in nodes:
        operands = tuple((name, curves[name]) for name in data_inputs(node) if name in curves)
        with at(label(node)), refusing_damage():
            walk.enter(node)
            curve = _curve(walk, operands)
            if not operands:
                _fold(walk, curves)
            elif curve.bases or not curve.fault:
                curves |= _read_node(walk, curve)
        if curve.fault and not curve.bases:
            raise curve.fault
        for name in node.input:
            reads_left[name] -= 1
            if not reads_left[name]:
                curves.pop(name, None)
                walk.tensors.pop(name, None)
    if output not in curves:
        raise ExpressiveError("the output is not computed from the input.")
    if fault := curves[output].fault:
        raise fault
    return _ending(walk, np.ravel(walk.tensors[output]))


def _read_node(walk: Walk, curve: Curve) -> dict[str, Curve]:
    """Take an operator on data. One that may be a part of an activation can wait for the rest of it."""
    node = walk.node
    walk.record_uses()
    results: Indices | list[Indices] | None = _known_activation(walk, curve) if curve.compound else None
    if results is None and curve.fault:
        return {node.output[0]: curve}
    if results is None:
        try:
            if node.op_type in _PARTS:
                raise ExpressiveError(f"it is supported only inside a known activation. {WAY_OUT}")
            results = OPERATORS[node.op_type](walk)
        except ExpressiveError as fault:
            if not curve.bases:
                raise
            return {node.output[0]: replace(curve, fault=ExpressiveError(f"{label(node)}: {fault}"))}
    outputs = dict(zip(node.output, results if isinstance(results, list) else [results]))
    walk.tensors |= outputs
    return {name: replace(curve, entries=entries, fault=None) for name, entries in outputs.items()}


def _fold(walk: Walk, curves: dict[str, Curve]) -> None:
    """Take a node that reads constants, and at most the shape or the type of the data."""
    node, constants = walk.node, walk.constants
    if node.op_type in ("Shape", "Size"):
        shape = walk.data().shape if node.input[0] in curves else constants.shape(node.input[0])
        sides = np.array(shape[walk.attributes.get("start") : walk.attributes.get("end")], np.int64)
        value = sides if node.op_type == "Shape" else np.asarray(sides.prod())
        return constants.store(node.output[0], numpy_helper.from_array(value))
    if node.op_type == "CastLike" and node.input[1] in curves:
        kind = onnx.helper.np_dtype_to_tensor_dtype(constants.dtype)
        node = onnx.helper.make_node("Cast", node.input[:1], node.output, to=kind)
    if missing := [name for name in node.input if name and name not in constants]:
        raise ExpressiveError(f"it reads {quoted(missing[0])}, which no operator makes.")
    constants.add(node)


def _ending(walk: Walk, scores: Indices) -> list[DraftTable]:
    try:
        last = walk.entries.traced(scores[:, None])
    except Scrambled:
        last = _last_step(walk, scores)
    drafts = live(walk.entries.drafts[: walk.entries.drafts.index(last) + 1])
    if len(drafts) == 1:
        raise ExpressiveError("the output is the input itself, so the model has no layers.")
    return drafts


def _last_step(walk: Walk, scores: Indices) -> DraftTable:
    """The scores of an output with several positions. Only a recurrent model may have such an output."""
    gathered = walk.entries.gathered(scores)
    if not any(draft.cell for draft in walk.entries.drafts):
        raise ExpressiveError(
            f"the output has {gathered.draft.size:,} positions, but a score has one. "
            "End the model with global pooling or a linear layer, or keep one position."
        ) from None
    walk.note(f"The output has {gathered.draft.size:,} steps, and the scores are those of the last.")
    walk.scored = np.sort(gathered.arranged(np.arange(len(scores)))[:, -1])
    return walk.entries.traced(scores[walk.scored, None])


# Activations that are spelled out.


def _curve(walk: Walk, operands: tuple[tuple[str, Curve], ...]) -> Curve:
    """The output of the operator in hand, still unread. It has bases if it works entry by entry."""
    kind, fault = walk.node.op_type, next((each.fault for _, each in operands if each.fault), None)
    if not operands or kind not in (*pointwise.OPERATORS, *_PARTS) or kind == "BatchNormalization":
        return Curve(None, fault=fault)
    constants = [name for name in walk.node.input if name in walk.constants]
    if any(walk.constants.size(name) > 1 or walk.freedom.of(name).learned for name in constants):
        return Curve(None, fault=fault)
    first, *others = [each for _, each in operands]
    nearest = (first, *first.bases)[:_MOST_BASES]
    bases = tuple(base for base in nearest if all(base in (each, *each.bases) for each in others))
    compound = kind in _PARTS or bool(others) or first.compound
    return Curve(None, walk.node, operands, bases, compound, fault) if bases else Curve(None, fault=fault)


def _known_activation(walk: Walk, curve: Curve) -> Indices | None:
    """The entries of a known activation of one of the curve's bases, if the curve is that."""
    for base in curve.bases:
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
