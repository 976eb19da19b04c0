"""Shared ReLU convolutions whose zero padding lets max pooling lose nothing. See proofs/decoding.md."""

from typing import Any

from ...errors import Rejected
from ..core.chain import Layer, as_chain
from ..core.facts import (
    Fact,
    Universal,
)
from ..core.graph import Net, Slides
from ..core.meter import spend
from ..core.reader import integer, require


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    last = integer(evidence["layer"], 0, len(net.layers) - 1)
    require(all(layer.groups == 1 for layer in net.layers), "a layer has groups")
    pooled = {node.layer for node in net.pooled.values() if node.divisor > 1}
    shape, marked = net.shape, [False] * len(net.shape)
    for index, layer in enumerate(net.layers[: last + 1]):
        require(layer.activation.has("fixes_positives", "kills_negatives"), "an activation is not ReLU")
        require(layer.bias or any(None not in tap for tap in zip(*layer.taps)), "a layer has no constant")
        passes = layer.pooling.has("maximum") or (index == last and layer.pooling.has("additive"))
        require(passes or index not in pooled, "a pooling is not the maximum")
        kernels, windows = _axes(layer)
        anchored = list(map(_is_anchored, kernels, marked))
        kept = (
            map(_reads_all, kernels, windows, shape)
            if index == last
            else map(_decodes, kernels, windows, shape, anchored)
        )
        require(all(kept), f"layer {index} may lose part of its input")
        reads_a_node = all(
            any(0 <= at < n for at in read) for axis, n in zip(kernels, shape) for read in axis
        )
        marked = [
            reads_a_node and first and not any(0 in w for w in axis[1:])
            for first, axis in zip(anchored, windows)
        ]
        shape = tuple(map(len, windows))
    for layer in net.layers[last + 1 :]:
        require(len(layer.taps) == 1 and set(layer.taps[0]) != {None}, "a later layer is not fully connected")
        require(layer.activation.has("fixes_positives"), "an activation changes positive numbers")
    spend(net.size * net.templates.bit_length())
    positions = max(len(layer.taps) for layer in net.layers[: last + 1])
    return [Universal(positions * net.templates**net.size + 1)]


def _axes(layer: Layer) -> tuple[Any, Any]:
    """Along each axis, the coordinates under each stop of the kernel, and under each window."""
    kernel, window = layer.linear.reads, layer.reduce.reads if layer.reduce else None
    if not isinstance(kernel, Slides) or isinstance(window, list):
        raise Rejected("the layers do not slide")
    windows = (
        window.axes if window else [[range(at, at + 1) for at in range(len(axis))] for axis in kernel.axes]
    )
    require(all(isinstance(w, range) and w.step == 1 for axis in windows for w in axis), "a window has gaps")
    return kernel.axes, windows


def _members(window: range, kernel: list[range]) -> list[range]:
    return kernel[max(window.start, 0) : max(window.stop, 0)]


def _reads_all(kernel: list[range], windows: list[range], length: int) -> bool:
    """Along one axis: there is one window, and one of its positions reads every coordinate."""
    return len(windows) == 1 and any(
        all(i in read for i in range(length)) for read in _members(windows[0], kernel)
    )


def _is_anchored(kernel: list[range], marked: bool) -> bool:
    """Along one axis: the first position reads coordinate 0, and that is marked or follows padding."""
    return kernel[0].step == 1 and 0 in kernel[0] and (marked or -1 in kernel[0])


def _decodes(kernel: list[range], windows: list[range], length: int, anchored: bool) -> bool:
    """Along one axis: each coordinate is read by a window's last position, with enough of those before it."""
    decoded = set(kernel[0] if anchored and 0 in windows[0] else ())
    for window in windows:
        members = _members(window, kernel)
        read, others = members[-1], len(members) - 1
        if not others or (read.step == 1 and read.start - members[0].start == others):
            decoded.update(read[others:] if read.start > 0 else read)
    return decoded >= set(range(length))
