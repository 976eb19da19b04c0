"""ReLU convolutions whose zero padding lets max pooling lose nothing. See proofs/decoding.md.

Each layer gets a channel for each view, which is what a kernel can see. A maximum keeps only the set of the
views in its window. But the views overlap and the padding marks the edge, so their order can be worked out:

    padded input     . a b c d .
    first window     . a b             the view that begins with padding comes first,
                       a b c           so the other one gives c
    second window        b c d         b and c are known by now,
                           c d .       and so d is
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from ..counts import power
from ..errors import require
from ..facts import Fact, Universal
from ..graph.graph import Graph
from ..graph.views import ChainLayer
from ..meter import spend
from ..proof import Evidence
from ..wiring.nodes import PADDING, Slide


@dataclass(frozen=True)
class Decoding(Evidence):
    """The layers below `layer` lose nothing, and a position of that layer reads all that they leave."""

    rule = "decoding"
    layer: int

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(0 <= self.layer < len(graph.chain), "there is no such layer")
        require(graph.in_sequence, "a layer does not read the one before it")
        require(not graph.has_groups, "a layer has groups")
        *below, reader = graph.chain[: self.layer + 1]
        spend(100 * len(graph.chain) + graph.wires // 8)
        for layer in (*below, reader):
            _require_views(layer)
        _require_lossless(below, axes=len(graph.shape))
        require(reads_everything(reader), f"no position of layer {self.layer} reads all of its input")
        is_kept = _only_copies(reader) or reader.pooling.has_any("maximum", "additive")
        require(is_kept, f"the pooling of layer {self.layer} is neither the maximum nor a sum")
        for layer in graph.chain[self.layer + 1 :]:
            is_connected = layer.linear.size == 1 and (layer.linear.taps != PADDING).any()
            require(is_connected, "a later layer is not fully connected")
            require(layer.activation.has("fixes_positives"), "an activation changes positive numbers")
        yield Universal(most_positions(graph, self.layer) * power(graph.templates, graph.size) + 1)


def most_positions(graph: Graph, last: int) -> int:
    """Of any layer up to this one."""
    return max(layer.linear.size for layer in graph.chain[: last + 1])


def reads_everything(layer: ChainLayer) -> bool:
    """Whether the layer has one window, and the kernel of one of its positions covers the whole input."""
    if layer.top.size > 1 or not layer.linear.slides:
        return False
    sites_read = (layer.linear.taps[layer.members] != PADDING).sum(axis=1)
    return int(sites_read.max()) == prod(kernel.length for kernel in layer.linear.slides)


def _require_views(layer: ChainLayer) -> None:
    """The layer can have a channel that is always 1, and one for each view."""
    require(layer.linear.slides, "a kernel does not slide")
    require(layer.activation.rectifies, "an activation is not ReLU")
    has_tap_inside = (layer.linear.taps != PADDING).all(axis=0).any()
    require(layer.linear.bias or has_tap_inside, "a layer has no constant")


def _only_copies(layer: ChainLayer) -> bool:
    return layer.reduce is None or layer.reduce.only_copies


def _require_lossless(layers: Sequence[ChainLayer], axes: int) -> None:
    """Different inputs stay different through these layers."""
    marked = [False] * axes  # On each axis, whether the sites at coordinate 0 differ from all others.
    for layer in layers:
        require(_only_copies(layer) or layer.pooling.has("maximum"), "a pooling is not the maximum")
        reads_a_site = bool((layer.linear.taps != PADDING).any(axis=1).all())
        for axis, (kernel, window) in enumerate(zip(layer.linear.slides, _windows(layer), strict=True)):
            # The first position is anchored if it reads coordinate 0, and can tell that it does.
            reads_first = kernel.dilation == 1 and kernel.before < kernel.size
            anchored = reads_first and (kernel.before > 0 or marked[axis])
            require(_decodes(kernel, window, anchored), f"layer {layer.index} may lose part of its input")
            is_in_one_window = window.stops == 1 or window.stride > window.before
            marked[axis] = anchored and is_in_one_window and reads_a_site


def _windows(layer: ChainLayer) -> tuple[Slide, ...]:
    """Along each axis. Without a pooling, each position is a window."""
    if layer.reduce is None:
        return tuple(Slide(length, 1, 1, 1, 0, 0, length) for length in layer.map.shape)
    require(layer.reduce.slides, "a window does not slide")
    return layer.reduce.slides


def _decodes(kernel: Slide, window: Slide, anchored: bool) -> bool:
    """Whether each coordinate of one axis is decoded by some window."""
    spend(window.stops * (10 + kernel.size // 4))
    decoded = set(_covered(kernel, 0) if anchored else ())
    for stop in range(window.stops):
        cells = _covered(window, stop)
        first, last = max(cells[0], 0), min(cells[-1], window.length - 1)
        if first == last or kernel.stride == kernel.dilation == 1:
            read = _covered(kernel, last)
            decoded.update(read[last - first :] if read[0] > 0 else read)
    return decoded.issuperset(range(kernel.length))


def _covered(slide: Slide, stop: int) -> range:
    """The coordinates under one stop. Those outside the axis are padding."""
    start = stop * slide.stride - slide.before
    return range(start, start + slide.size * slide.dilation, slide.dilation)
