"""An ordinary CNN as Conv, MaxPool and AveragePool, which other tools know and run fast."""

import numpy as np

from expressive.checker.description.layers import Layer
from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.wiring.nodes import Slide
from expressive.interop.program import INPUT, Program


def is_ordinary(graph: Graph, program: Program) -> bool:
    """Whether these operators can express the network. onnxruntime has them only for float32."""
    net = graph.net
    is_plain = isinstance(graph, Chain) and net.kind == "conv" and "layer" not in net
    sliding = is_plain and net.shared and net.geometry == "square" and program.rounded.dtype == np.float32
    return sliding and all(map(_has_operator, net.layers))


def _has_operator(layer: Layer) -> bool:
    overhangs = any(_overhang(slide) for slide in layer.window)
    counted = layer.pooling.averaged and layer.count_padding
    return layer.pooling.name in ("max", "average", "none") and not (counted and overhangs)


def _overhang(slide: Slide) -> int:
    """How far a short last window reaches past the padding."""
    return max(0, (slide.stops - 1) * slide.stride + slide.size - slide.before - slide.length - slide.after)


def slide(graph: Graph, program: Program) -> None:
    net, weights, value = graph.net, program.weights, INPUT
    if "F" in weights:
        features = program.add("Transpose", "F", perm=[1, 0])
        value = program.add(
            "Conv", value, program.reshape(features, *weights["F"].shape, *[1] * len(net.shape))
        )
    for index, layer in enumerate(net.layers):
        mixed = _conv(program, index, layer, value)
        value = _pool(program, layer, program.activate(layer.activation, mixed, net.channels[index]))
    value = program.add("MatMul", program.add("Flatten", value), _output(program))
    if net.output_bias:
        program.add("Add", value, "output_bias")


def _output(program: Program) -> str:
    rows = program.reshape("output_weight", *program.weights["output_weight"].shape[1:])
    return program.add("Transpose", rows, perm=[1, 0])


def _conv(program: Program, index: int, layer: Layer, value: str) -> str:
    weights, slides = program.weights, layer.kernel
    [matrix], sizes = weights.pop(f"layer{index}_weight"), [slide.size for slide in slides]
    weights[f"layer{index}_kernel"] = np.moveaxis(matrix.reshape(len(matrix), *sizes, -1), -1, 1)
    if layer.bias:
        [weights[f"layer{index}_bias"]] = weights[f"layer{index}_bias"]
    return program.add(
        "Conv",
        value,
        *[f"layer{index}_kernel", f"layer{index}_bias"][: 1 + layer.bias],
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
