"""Plain ReLU convolutions with maxima, judged one axis at a time. See "Sliding chains" in proofs/recovery.md.

The views in a sliding window are shifts of one another, so no matching is needed, however large it is.
"""

from math import prod

import numpy as np

from ...graph.graph import Graph
from ...graph.views import ChainLayer
from ...meter import spend
from ...wiring.nodes import PADDING, Slide


def is_recovered_along_axes(graph: Graph) -> bool:
    """Whether there is a reading layer, and the windows below it keep every coordinate of every axis."""
    reader = reading_layer(graph) if graph.is_chain else None
    if reader is None:
        return False
    is_marked = [False] * len(graph.shape)
    for layer in graph.chain[:reader]:
        kernels, windows = layer.linear.slides, _windows(layer)
        is_anchored = list(map(_is_anchored, kernels, is_marked))
        if not windows or not all(map(_keeps_axis, kernels, windows, is_anchored)):
            return False
        all_read_a_site = bool((layer.linear.taps != PADDING).any(axis=1).all())
        is_marked = [
            anchored and all_read_a_site and _has_first_position_once(window)
            for anchored, window in zip(is_anchored, windows)
        ]
    return True


def reading_layer(graph: Graph) -> int | None:
    """The first layer of a chain in which one unit reads all that is left, if all operators suit."""
    spend(100 * len(graph.chain) + graph.wires // 4)
    reader = next(filter(_reads_everything, graph.chain), None)
    if reader is None or not graph.in_sequence or graph.has_groups:
        return None
    below, above = graph.chain[: reader.index], graph.chain[reader.index + 1 :]
    for layer in (*below, reader):
        has_constant = layer.linear.bias or (layer.linear.taps != PADDING).all(axis=0).any()
        only_copies = layer.reduce is None or layer.reduce.only_copies
        keeps_views = layer.pooling.has("maximum") or (layer is reader and layer.pooling.has("additive"))
        if not (layer.activation.rectifies and has_constant and (only_copies or keeps_views)):
            return None
    for layer in above:
        is_connected = layer.linear.size == 1 and (layer.linear.taps != PADDING).any()
        if not (is_connected and layer.activation.has("fixes_positives")):
            return None
    return reader.index


def _reads_everything(layer: ChainLayer) -> bool:
    """Whether the layer has one window, and the kernel of one of its positions covers the whole input."""
    if layer.top.size > 1 or not layer.linear.slides:
        return False
    sites_read = (layer.linear.taps[layer.members] != PADDING).sum(axis=1)
    return int(sites_read.max()) == prod(kernel.length for kernel in layer.linear.slides)


def _windows(layer: ChainLayer) -> tuple[Slide, ...]:
    """Along each axis, or nothing if they do not slide. Without a pooling, each position is a window."""
    if layer.reduce:
        return layer.reduce.slides
    return tuple(Slide(length, 1, 1, 1, 0, 0, length) for length in layer.linear.shape)


def _is_anchored(kernel: Slide, is_marked: bool) -> bool:
    """Whether the first position reads coordinate 0, and that is marked or follows padding."""
    return kernel.dilation == 1 and kernel.before < kernel.size and (is_marked or kernel.before > 0)


def _has_first_position_once(window: Slide) -> bool:
    return window.stops == 1 or window.stride > window.before


def _keeps_axis(kernel: Slide, window: Slide, is_anchored: bool) -> bool:
    """Whether each coordinate is kept by some window."""
    spend(window.stops * (50 + kernel.size // 16))
    is_kept = np.zeros(kernel.length, bool)
    if is_anchored:
        is_kept[: kernel.size - kernel.before] = True
    for stop in range(window.stops):
        start = stop * window.stride - window.before
        first, last = max(start, 0), min(start + window.size, window.length) - 1
        if first < last and (kernel.stride > 1 or kernel.dilation > 1):
            continue
        read = last * kernel.stride - kernel.before + kernel.dilation * np.arange(kernel.size)
        kept = read[last - first :] if read[0] > 0 else read
        is_kept[kept[(kept >= 0) & (kept < kernel.length)]] = True
    return bool(is_kept.all())
