"""Convolutions and pooling windows that slide over a sequence or an image, for architectures to share."""

from math import prod

import numpy as np

from ...errors import ExpressiveError
from ...meter import spend
from ...wiring.builder import Builder
from ...wiring.nodes import PADDING, Indices, Linear, Node, Shape, Slide
from ..architecture import MAX_WIRES, check_window
from ..keys import MAX_PATCHES, LayerKeys
from ..layers import Layer, lay_out

WINDOW_KEYS = ("pool_stride", "pool_padding", "short_windows")
_OUTSIDE = -1  # A coordinate that is on no axis.


def sliding_layer(shape: Shape, keys: LayerKeys, geometry: str) -> Layer:
    """The layer that these keys make of an input of this shape, once its windows are seen to make sense."""
    layer = lay_out(shape, keys)
    check_window(layer.pooling, layer.window_size)
    if geometry == "mirror" and any(slide.size > 2 for slide in layer.window):
        raise ExpressiveError(
            "the mirror geometry pools a position with its reflections. Use window 2.", keys=["window"]
        )
    return layer


def wires(layer: Layer) -> int:
    """The layer's connections. A layer with more positions than an input may have counts as too many."""
    if prod(layer.shape) > MAX_PATCHES:
        return MAX_WIRES + 1
    taps = prod(slide.stops * slide.size for slide in layer.kernel)
    members = prod(slide.stops * min(slide.size, slide.length) for slide in layer.window)
    return taps + members


def check_groups(groups: int, inputs: int, channels: int) -> None:
    if inputs % groups or channels % groups:
        raise ExpressiveError(
            f"{groups} groups must divide {inputs} inputs and {channels} channels.", keys=["groups"]
        )


def check_one_position(shape: Shape) -> None:
    if prod(shape) > 1:
        raise ExpressiveError(
            f"the last layer must leave one position, but these windows leave {prod(shape)}. "
            'Add a layer, or make the last window "global".',
            keys=["window"],
        )


def convolve(
    builder: Builder, source: Node, layer: Layer, channels: int, shared: bool, slot: int | None = None
) -> Linear:
    """The layer's convolution, with matrices of its own or with those of an earlier `slot`."""
    positions = _positions([_kernel_coordinates(slide) for slide in layer.kernel], layer.kernel)
    return builder.linear(
        np.where(positions == PADDING, PADDING, positions + source.first),
        channels,
        shared=shared,
        bias=layer.bias,
        groups=layer.groups,
        slot=slot,
        source=source,
        slides=layer.kernel,
    )


def pool(builder: Builder, source: Node, layer: Layer, geometry: str) -> Node:
    """The layer's pooling, if it has one. Padding is no member of a window."""
    if layer.pooling.name == "none":
        return source
    cells = _positions([_window_coordinates(slide, geometry) for slide in layer.window], layer.window)
    inside, is_square = cells != PADDING, geometry == "square"
    return builder.reduce(
        layer.pooling,
        members=cells[inside] + source.first,
        sizes=inside.sum(axis=1),
        divisors=_padded_sizes(layer) if layer.count_padding and is_square else None,
        shape=layer.shape,
        slides=layer.window if is_square else (),
    )


def _kernel_coordinates(slide: Slide) -> Indices:
    """The array [stop, tap]. Some coordinates may lie outside the axis."""
    starts = np.arange(slide.stops) * slide.stride - slide.before
    return starts[:, None] + np.arange(slide.size) * slide.dilation


def _window_coordinates(slide: Slide, geometry: str) -> Indices:
    """The array [stop, cell]. A window has no more cells than the axis, however large it is said to be."""
    stops, cells = np.arange(slide.stops)[:, None], np.arange(min(slide.size, slide.length))
    if geometry == "dilated":
        return stops + cells * slide.stops
    if geometry == "mirror" and len(cells) == 2:
        mirrored = slide.length - 1 - stops
        return np.hstack([stops, np.where(mirrored == stops, _OUTSIDE, mirrored)])
    starts = stops * slide.stride - slide.before
    covered = np.maximum(starts, 0) + cells
    return np.where(covered < starts + slide.size, covered, _OUTSIDE)


def _positions(coordinates: list[Indices], slides: tuple[Slide, ...]) -> Indices:
    """The array [stop, cell] of positions or PADDING, both row by row, from the coordinates on each axis."""
    spend(prod(each.size for each in coordinates) // 4)
    flat = np.zeros((1, 1), dtype=np.int64)
    for along_axis, slide in zip(coordinates, slides):
        outer, inner = flat[:, None, :, None], along_axis[None, :, None, :]
        inside = (outer != PADDING) & (inner >= 0) & (inner < slide.length)
        flat = np.where(inside, outer * slide.length + inner, PADDING).reshape(len(flat) * slide.stops, -1)
    return flat


def _padded_sizes(layer: Layer) -> Indices:
    """Window sizes with the padding counted, but not what hangs over it."""
    sizes = np.ones(1, dtype=np.int64)
    for slide in layer.window:
        room = slide.before + slide.length + slide.after - np.arange(slide.stops) * slide.stride
        sizes = np.outer(sizes, np.minimum(room, slide.size)).ravel()
    return sizes
