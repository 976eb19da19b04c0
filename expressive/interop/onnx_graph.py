"""Walking an ONNX graph from its input to its scores."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np
import onnx
from onnx import numpy_helper

from expressive.errors import ExpressiveError, at, quoted
from expressive.interop import composites
from expressive.interop.composites import Curve
from expressive.interop.constants import is_foldable
from expressive.interop.drafts import Draft, live
from expressive.interop.entries import Scrambled
from expressive.interop.freedom import data_inputs
from expressive.interop.operators import OPERATORS
from expressive.interop.walk import Walk

FINAL = ("Softmax", "LogSoftmax", "Sigmoid")
WAY_OUT = "`expressive spectrum --template-file` runs a model whatever its operators."
_KEEP_ORDER = ("Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze")

# What onnx and NumPy raise on a graph that breaks the specification, or that we do not foresee.
_FAULTS = (
    *(ValueError, TypeError, LookupError, AttributeError, RuntimeError, ArithmeticError),
    *(onnx.checker.ValidationError, onnx.shape_inference.InferenceError, onnx.defs.SchemaError),
)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except ExpressiveError:
        raise
    except _FAULTS as fault:
        raise ExpressiveError(
            f"it cannot be read ({str(fault)[:200]!a}). onnx.checker tells whether the file is damaged."
        ) from None


def label(node: onnx.NodeProto) -> str:
    """Such as "Conv (node 'c1')"."""
    kind = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
    return f"{ascii(kind[:80])[1:-1]} (node {quoted(node.name or ' '.join(node.output))})"


def in_order(proto: onnx.ModelProto) -> onnx.ModelProto:
    """The model with each node after those that it reads. Runtimes accept any order, so tools write any."""
    nodes = proto.graph.node
    makers = {name: place for place, node in enumerate(nodes) for name in node.output if name}
    earlier = {
        place: [makers[name] for name in node.input if name in makers] for place, node in enumerate(nodes)
    }
    if all(maker < place for place in earlier for maker in earlier[place]):
        return proto
    try:
        order = list(TopologicalSorter(earlier).static_order())
    except CycleError as fault:
        raise ExpressiveError(
            f"{label(nodes[fault.args[1][0]])} depends on its own output, so the graph cannot be run."
        ) from None
    ordered = onnx.ModelProto()
    ordered.CopyFrom(proto)
    del ordered.graph.node[:]
    ordered.graph.node.extend(nodes[place] for place in order)
    return ordered


def scores_in(graph: onnx.GraphProto, output: str) -> tuple[str, tuple[str, ...]]:
    """The tensor of the scores, and the final operators that turn it into this output."""
    scores, left_off = output, list[str]()
    for node in reversed(graph.node):
        if node.output[:1] == [output] and node.input and node.op_type in (*FINAL, *_KEEP_ORDER):
            output = node.input[0]
            if node.op_type in FINAL:
                scores = output
                left_off.insert(0, node.op_type)
    return scores, tuple(left_off)


def needed_nodes(graph: onnx.GraphProto, output: str) -> list[onnx.NodeProto]:
    """The nodes that this tensor depends on, in order."""
    needed, nodes = {output}, []
    for node in reversed(graph.node):
        if needed.intersection(filter(None, node.output)):
            needed.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def check_operators(nodes: list[onnx.NodeProto], start: str) -> None:
    """Refuse unknown operators, naming the first of each kind."""
    data, faults = {start}, dict[str, str]()
    for node in nodes:
        reads_data = not data.isdisjoint(data_inputs(node))
        known = node.domain in ("", "ai.onnx") and node.op_type in (*OPERATORS, *composites.PARTS)
        if not (known if reads_data else is_foldable(node)):
            where = "supported only at the very end" if node.op_type in FINAL else "not supported"
            faults.setdefault(node.op_type, f"the operator {label(node)} is {where}")
        if reads_data:
            data.update(node.output)
    if faults:
        raise ExpressiveError(f"{'; '.join(list(faults.values())[:8])}. {WAY_OUT}")


def walk_nodes(walk: Walk, nodes: list[onnx.NodeProto], output: str) -> list[Draft]:
    """The drafts that compute this tensor. The first is the input, and the last has one position."""
    curves = {name: Curve(entries) for name, entries in walk.tensors.items()}
    uses = Counter([output, *(name for node in nodes for name in node.input)])
    for node in nodes:
        operands = [(name, curves[name]) for name in data_inputs(node) if name in curves]
        with at(label(node)), explained():
            walk.enter(node)
            bases = composites.common_bases(walk, [curve for _, curve in operands]) if operands else ()
        if not bases and (fault := next((curve.fault for _, curve in operands if curve.fault), None)):
            raise fault
        with at(label(node)), explained():
            if operands:
                walk.record_uses()
                curves |= _step(walk, operands, bases)
            else:
                _fold(walk, curves)
        for name in node.input:
            uses[name] -= 1
            if not uses[name]:
                curves.pop(name, None), walk.tensors.pop(name, None)
    if output not in curves:
        raise ExpressiveError("the output is not computed from the input.")
    if fault := curves[output].fault:
        raise fault
    return _ending(walk, np.ravel(walk.tensors[output]))


def _step(walk: Walk, operands: list[tuple[str, Curve]], bases: tuple[Curve, ...]) -> dict[str, Curve]:
    """Take an operator on data. One that may be a part of an activation can wait for the rest of it."""
    node, is_part = walk.node, walk.node.op_type in composites.PARTS
    fault = next((curve.fault for _, curve in operands if curve.fault), None)
    compound = bool(bases) and (is_part or len(operands) > 1 or operands[0][1].compound)
    curve = Curve(None, node, tuple(operands) if bases else (), bases, compound)
    results = composites.recognized(walk, curve) if compound else None
    if results is None and not fault:
        try:
            if is_part:
                raise ExpressiveError(f"it is supported only inside a known activation. {WAY_OUT}")
            results = OPERATORS[node.op_type](walk)
        except ExpressiveError as own:
            if not bases:
                raise
            fault = ExpressiveError(f"{label(node)}: {own}")
    if results is None:
        return {node.output[0]: replace(curve, fault=fault)}
    outputs = dict(zip(node.output, results if isinstance(results, tuple) else [results]))
    walk.tensors |= outputs
    return {name: replace(curve, entries=entries) for name, entries in outputs.items()}


def _fold(walk: Walk, curves: dict[str, Curve]) -> None:
    """Take a node that reads constants, and at most the shape or the type of the data."""
    node, constants = walk.node, walk.constants
    if node.op_type in ("Shape", "Size"):
        shape = walk.data().shape if node.input[0] in curves else constants.shape(node.input[0])
        sides = np.array(shape[walk.given.get("start") : walk.given.get("end")], np.int64)
        value = sides if node.op_type == "Shape" else np.asarray(sides.prod())
        return constants.store(node.output[0], numpy_helper.from_array(value))
    if node.op_type == "CastLike" and node.input[1] in curves:
        kind = onnx.helper.np_dtype_to_tensor_dtype(constants.dtype)
        node = onnx.helper.make_node("Cast", node.input[:1], node.output, to=kind)
    if missing := [name for name in node.input if name and name not in constants]:
        raise ExpressiveError(f"it reads {quoted(missing[0])}, which no operator makes.")
    constants.add(node)


def _ending(walk: Walk, scores: np.ndarray) -> list[Draft]:
    try:
        last = walk.entries.traced(scores[:, None])
    except Scrambled:
        positions = walk.entries.gathered(scores).draft.size
        raise ExpressiveError(
            f"the output has {positions:,} positions, but a score has one. "
            "End the model with global pooling or a linear layer, or keep one position."
        ) from None
    drafts = live(walk.entries.drafts[: walk.entries.drafts.index(last) + 1])
    if len(drafts) == 1:
        raise ExpressiveError("the output is the input itself, so the model has no layers.")
    return drafts
