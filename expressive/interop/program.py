"""A network as a straight list of standard ONNX operators, which ONNX and PyTorch both take.

An ordinary CNN is written with Conv and pooling operators, which other tools know and run fast. Any other
network is written with gathers and matrix products. A saved export is known again by its list, so the list
of a given network must never change.
"""

from collections import defaultdict
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.description.layers import Layer
from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.operators.operator import Operator
from expressive.checker.operators.terms import Smooth, compute
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Reduce, Slide
from expressive.interop.export import Rounder, Store, check_bytes, positions_by_source, stores, to_arrays

INPUT, OUTPUT = "input", "score"


class Instruction(NamedTuple):
    operator: str
    inputs: tuple[str, ...]
    output: str
    attributes: dict[str, object]


class Program:
    """Values are names. `weights` can be trained; `fixed` holds indices, shapes and operators' constants."""

    def __init__(self, weights: dict[str, Array], rounder: Rounder) -> None:
        self.weights, self.rounder = weights, rounder
        self.fixed: dict[str, Array] = {}
        self.instructions: list[Instruction] = []
        self._names: dict[tuple[str, tuple[int, ...], bytes], str] = {}

    def add(self, operator: str, *inputs: str, **attributes: object) -> str:
        output = f"{operator.lower()}{len(self.instructions)}"
        self.instructions.append(Instruction(operator, inputs, output, attributes))
        return output

    def constant(self, array: Array) -> str:
        key = (array.dtype.str, array.shape, array.tobytes())
        name = self._names.setdefault(key, f"constant{len(self.fixed)}")
        self.fixed[name] = array
        return name

    def number(self, value: Number) -> str:
        return self.constant(self.rounder(np.array([[value]], dtype=object)).reshape(()))

    def reshape(self, value: str, *shape: int) -> str:
        return self.add("Reshape", value, self.constant(np.array(shape, dtype=np.int64)))

    def gather(self, value: str, rows: Array, axis: int = 0) -> str:
        return self.add("Gather", value, self.constant(rows.astype(np.int32)), axis=axis)

    def concat(self, *values: str, axis: int = 0) -> str:
        return self.add("Concat", *values, axis=axis) if len(values) > 1 else values[0]

    def activate(self, operator: Operator, z: str, channels: int) -> str:
        """Any activation. One that mixes channels needs a value [position, channel, batch]."""
        term, dtype = operator.term, self.rounder.dtype
        if not isinstance(term, Smooth):
            return self.apply(operator, z=z)

        def line(slope: Number | float, value: str, offset: Number | float) -> str:
            factor, shift = self.constant(np.array(slope, dtype)), self.constant(np.array(offset, dtype))
            return self.add("Add", self.add("Mul", factor, value), shift)

        if term.name == "lrn":
            size, alpha, beta, bias = term.parameters
            check_bytes(channels**2 * dtype.itemsize)
            gaps = np.arange(channels) - np.arange(channels)[:, None]
            band = self.constant(((-(size - 1) <= 2 * gaps) & (2 * gaps <= size)).astype(dtype))
            base = line(alpha / size, self.add("MatMul", band, self.add("Mul", z, z)), bias)
            return self.add("Div", z, self.add("Pow", base, self.constant(np.array(beta, dtype))))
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
        operations = {name: partial(self.add, name.title()) for name in ("add", "mul", "max", "min")}
        term = operator.term
        if not isinstance(term, tuple | str):
            term = ("add", ("mul", 0, next(iter(values))), term)  # A constant still needs the input's shape.
        return compute(term, values, operations, self.number)


def program_of(graph: Graph, weights: Weights, dtype: str, for_torch: bool = False) -> Program:
    """PyTorch gets a matrix for each position of an unshared layer, so that training can part them."""
    rounder = Rounder(dtype)
    program = Program(to_arrays(graph, weights, rounder, tie=not for_torch), rounder)
    # onnxruntime has the sliding operators only for float32.
    if dtype == "float32" and not for_torch and _is_ordinary_cnn(graph):
        _write_cnn(graph, program)
    else:
        _Wiring(graph, program).write()
    program.instructions[-1] = program.instructions[-1]._replace(output=OUTPUT)
    return program


# An ordinary CNN. A value is [batch, channel, *positions].


def _is_ordinary_cnn(graph: Graph) -> bool:
    net = graph.net
    is_plain = net.kind == "conv" and not net.tables and net.shared and net.geometry == "square"
    return is_plain and graph.is_chain and all(map(_has_operator, net.layers))


def _has_operator(layer: Layer) -> bool:
    overhangs = any(_overhang(slide) for slide in layer.window)
    counted = layer.pooling.averaged and layer.count_padding
    return layer.pooling.name in ("max", "average", "none") and not (counted and overhangs)


def _overhang(slide: Slide) -> int:
    """How far a short last window reaches past the padding."""
    return max(0, (slide.stops - 1) * slide.stride + slide.size - slide.before - slide.length - slide.after)


def _write_cnn(graph: Graph, program: Program) -> None:
    net, weights, value = graph.net, program.weights, INPUT
    if "F" in weights:
        features = program.add("Transpose", "F", perm=[1, 0])
        kernel = program.reshape(features, *weights["F"].shape, *(1 for _ in net.shape))
        value = program.add("Conv", value, kernel)
    for index, layer in enumerate(net.layers):
        mixed = _conv(program, index, layer, value)
        value = _pool(program, layer, program.activate(layer.activation, mixed, net.channels[index]))
    features = program.add("Flatten", value)
    rows = program.reshape("output_weight", *weights["output_weight"].shape[1:])
    value = program.add("MatMul", features, program.add("Transpose", rows, perm=[1, 0]))
    if net.output_bias:
        program.add("Add", value, "output_bias")


def _conv(program: Program, index: int, layer: Layer, value: str) -> str:
    """It also gives the layer's arrays the shapes that Conv takes."""
    weights, slides = program.weights, layer.kernel
    kernel, bias = f"layer{index}_kernel", f"layer{index}_bias"
    [matrix], sizes = weights.pop(f"layer{index}_weight"), [slide.size for slide in slides]
    weights[kernel] = np.moveaxis(matrix.reshape(len(matrix), *sizes, -1), -1, 1)
    if layer.bias:
        [weights[bias]] = weights[bias]
    return program.add(
        "Conv",
        *((value, kernel, bias) if layer.bias else (value, kernel)),
        kernel_shape=sizes,
        strides=[slide.stride for slide in slides],
        dilations=[slide.dilation for slide in slides],
        pads=[slide.before for slide in slides] + [slide.after for slide in slides],
        group=layer.groups,
    )


def _pool(program: Program, layer: Layer, value: str) -> str:
    """Short windows become padding that is not counted, since runtimes disagree on `ceil_mode`."""
    slides = layer.window
    if all(slide.size == slide.stride == 1 for slide in slides):
        return value
    return program.add(
        "AveragePool" if layer.pooling.averaged else "MaxPool",
        value,
        kernel_shape=[slide.size for slide in slides],
        strides=[slide.stride for slide in slides],
        pads=[slide.before for slide in slides] + [slide.after + _overhang(slide) for slide in slides],
        **{"count_include_pad": int(layer.count_padding)} if layer.pooling.averaged else {},
    )


# Any graph. A value is [position, channel, batch].


class _Rows(NamedTuple):
    """Some sites, each in one of the `rows` of a value."""

    value: str
    rows: Indices


class _Wiring:
    """Writes a few gathers and matrix products for each node. `values` has an entry for each node so far."""

    def __init__(self, graph: Graph, program: Program) -> None:
        self.graph, self.program = graph, program
        self.values: list[_Rows] = []
        self.stores: dict[int | None, list[Store]] = defaultdict(list)
        for store in stores(graph):
            self.stores[store.slot].append(store)

    def write(self) -> None:
        graph, program = self.graph, self.program
        patches = program.reshape(INPUT, -1, graph.templates, graph.size)
        patches = program.add("Transpose", patches, perm=[2, 1, 0])
        if "F" in program.weights:
            patches = program.add("MatMul", program.add("Transpose", "F", perm=[1, 0]), patches)
        self.values.append(_Rows(patches, np.arange(graph.size)))
        for node in graph.nodes[1:]:
            if isinstance(node, Linear):
                self.values.append(self.fixed(node) if node.slot is None else self.linear(node))
            elif isinstance(node, Map):
                self.values.append(self.map(node))
            elif isinstance(node, Reduce):
                self.values.append(self.reduce(node))
        program.add("Transpose", program.reshape(self.values[-1].value, graph.outputs, -1), perm=[1, 0])

    def stacked(self, sites: Indices) -> tuple[str, Indices, int]:
        """One value with the nodes of these sites, each site's row, and its height: the row of PADDING."""
        real = sites != PADDING
        owners = np.unique(self.graph.owners[sites[real]]).tolist() or [len(self.values) - 1]
        rows, count = np.zeros_like(sites), 0
        for owner in owners:
            own = real & (self.graph.owners[sites] == owner)
            rows[own] = count + self.values[owner].rows[sites[own] - self.graph.nodes[owner].first]
            count += self.graph.nodes[owner].size
        value = self.program.concat(*(self.values[owner].value for owner in owners))
        return value, np.where(real, rows, count), count

    def read(self, sites: Indices) -> str:
        """A row for each of these sites, which are equally wide."""
        value, rows, count = self.stacked(sites)
        if (sites == PADDING).any():
            value = self.program.add("Pad", value, self.program.constant(np.array([0, 0, 0, 1, 0, 0])))
        return value if np.array_equal(rows, np.arange(count)) else self.program.gather(value, rows)

    def zeros(self, positions: int, channels: int) -> str:
        patches = self.program.gather(self.values[0].value, np.zeros(positions))
        of_this_shape = self.program.gather(patches, np.zeros(channels), 1)
        return self.program.add("Mul", of_this_shape, self.program.number(0))

    def fixed(self, node: Linear) -> _Rows:
        assert node.fixed is not None
        parts = [self.read(column) for column in node.taps.T]
        if (node.fixed == PADDING).any():
            parts.append(self.zeros(node.size, 1))
        value = self.program.concat(*parts, axis=1)
        if not np.array_equal(node.fixed, np.arange(node.inputs[0])[:, None]):
            picks = np.where(node.fixed == PADDING, node.inputs[0], node.fixed)
            terms = [self.program.gather(value, column, 1) for column in picks.T]
            value = reduce(partial(self.program.add, "Add"), terms)
        return _Rows(value, np.arange(node.size))

    def linear(self, node: Linear) -> _Rows:
        parts = positions_by_source(self.graph, node)
        values = [self._product(node, positions) for positions in parts]
        return _Rows(self.program.concat(*values), np.argsort(np.concatenate(parts)))

    def _taps(self, node: Linear, taps: Indices, columns: int) -> str:
        """What each position reads, as [position, in, batch], or [position, group, in, batch]."""
        value, (positions, count) = self.read(taps.ravel()), taps.shape
        width = columns // count
        if node.groups == 1:
            return self.program.reshape(value, positions, count * width, -1) if count > 1 else value
        value = self.program.reshape(value, positions, count, node.groups, width, -1)
        value = self.program.add("Transpose", value, perm=[0, 2, 1, 3, 4])
        return self.program.reshape(value, positions, node.groups, count * width, -1)

    def _product(self, node: Linear, positions: Indices) -> str:
        program, taps, used = self.program, node.taps[positions], node.matrices[positions]
        store = next(store for store in self.stores[node.slot] if used[0] in store.matrices)

        def stored(kind: str) -> str:
            name, choice = f"{store.name}_{kind}", f"{store.name}_choice"
            value = program.add("Gather", name, choice, axis=0) if choice in program.weights else name
            as_stored = len(program.weights[name]) == 1 or np.array_equal(used, store.matrices)
            return value if as_stored else program.gather(value, np.searchsorted(store.matrices, used))

        def stack(kind: str) -> str:
            """Of two tied layers, one may take for its bias the last column of the other's weights."""
            if node.bias == store.bias:
                return stored(kind)
            if node.bias:
                part = np.arange(columns) if kind == "weight" else np.array([columns])
                return program.gather(stored("weight"), part, 2)
            last = program.reshape(stored("bias"), -1, node.channels, 1)
            return program.concat(stored("weight"), last, axis=2)

        columns = node.inputs[positions[0] % len(node.inputs)] - node.bias
        # Where every tap is padding, the zeros are cut from the node before, if that is as wide.
        below = self.graph.nodes[len(self.values) - 1].channels // node.groups
        if (taps == PADDING).all() and not 0 < columns == below * taps.shape[1]:
            value = self.zeros(len(positions), node.channels)
        elif node.groups == 1:
            read = self._taps(node, taps, columns)
            value = program.add("MatMul", stack("weight"), read)
        else:
            read, sides = self._taps(node, taps, columns), (node.channels // node.groups, columns)
            weight = program.reshape(stack("weight"), -1, node.groups, *sides)
            value = program.reshape(program.add("MatMul", weight, read), len(positions), node.channels, -1)
        if node.bias:
            value = program.add("Add", value, program.reshape(stack("bias"), -1, node.channels, 1))
        return value

    def map(self, node: Map) -> _Rows:
        value, rows, count = self.stacked(node.reads)
        if count > node.size:
            value, rows = self.program.gather(value, rows), np.arange(node.size)
        return _Rows(self.program.activate(node.activation, value, node.channels), rows)

    def reduce(self, node: Reduce) -> _Rows:
        """Join neighbours in every window until one is left. Past two members, a pooling is associative."""
        program, sizes = self.program, np.diff(node.starts)
        value, rows, count = self.stacked(node.members)
        while sizes.max() > 1:
            # Each member at an even place of its window is joined with the next, unless it is the last.
            place = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            kept = np.flatnonzero(place % 2 == 0)
            alone = (place == np.repeat(sizes, sizes) - 1)[kept]
            a, b = (program.gather(value, rows[kept[~alone] + side]) for side in (0, 1))
            rest = [program.gather(value, rows[kept[alone]])] if alone.any() else []
            value = program.concat(program.apply(node.pooling, a=a, b=b), *rest)
            rows, sizes = np.argsort(np.argsort(alone, kind="stable")), (sizes + 1) // 2
        if not node.pools and not np.array_equal(np.sort(rows), np.arange(count)):
            value, rows = program.gather(value, rows), np.arange(len(rows))
        if node.pooling.averaged and node.divisors.max() > 1:
            divisors = node.divisors[np.argsort(rows)].astype(program.rounder.dtype)
            divisors = divisors[:1] if np.ptp(divisors) == 0 else divisors
            value = program.add("Div", value, program.constant(divisors[:, None, None]))
        return _Rows(value, rows)
