"""Convolutions and pooling windows that slide over a sequence or an image, for the front ends to share."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from expressive.errors import ExpressiveError
from expressive.graph.builder import Builder, sites_of
from expressive.graph.nodes import PADDING, Indices, Linear, Node
from expressive.inputs.keys import MAX_PATCHES
from expressive.inputs.layers import Layer, Shape, Slide, lay_out
from expressive.inputs.layout import MAX_WIRES, check_window

WINDOW_KEYS = ("pool_stride", "pool_padding", "short_windows")


def sliding_layer(shape: Shape, keys: Mapping[str, Any], geometry: str) -> Layer:
    """The layer that these keys make of an input of this shape, once its windows are seen to make sense."""
    layer = lay_out(shape, keys)
    check_window(layer.pooling, layer.window_size)
    if geometry == "mirror" and any(slide.size > 2 for slide in layer.window):
        raise ExpressiveError("the mirror geometry pools a position with its reflections. Use window 2.")
    return layer


def wires(layer: Layer) -> int:
    """The layer's connections. A layer with more positions than an input may have counts as too many."""
    taps = prod(slide.stops * slide.size for slide in layer.kernel)
    members = prod(slide.stops * min(slide.size, slide.length) for slide in layer.window)
    return taps + members + MAX_WIRES * (prod(layer.shape) > MAX_PATCHES)


def check_groups(groups: int, inputs: int, channels: int) -> None:
    if inputs % groups or channels % groups:
        raise ExpressiveError(f"{groups} groups must divide {inputs} inputs and {channels} channels.")


def check_one_position(shape: Shape) -> None:
    if prod(shape) > 1:
        raise ExpressiveError(
            f"the last layer must leave one position, but these windows leave {prod(shape)}. "
            'Add a layer, or make the last window "global".'
        )


def convolve(
    builder: Builder, source: Node, layer: Layer, channels: int, shared: bool, slot: int | None = None
) -> Linear:
    taps = sites_of(source, _combine([_slide(slide) for slide in layer.kernel], layer.kernel))
    options: dict[str, Any] = {"bias": layer.bias, "groups": layer.groups, "slides": layer.kernel}
    return builder.linear(taps, channels, shared=shared, slot=slot, source=source, **options)


def pool(builder: Builder, source: Node, layer: Layer, geometry: str) -> Node:
    if layer.pooling.name == "none":
        return source
    cells = _combine([_window(slide, geometry) for slide in layer.window], layer.window)
    inside, square = cells != PADDING, geometry == "square"
    divisors = _padded_sizes(layer) if layer.count_padding and square else None
    members, slides = cells[inside] + source.first, layer.window if square else ()
    return builder.reduce(layer.pooling, members, inside.sum(axis=1), divisors, layer.shape, slides)


def _slide(slide: Slide) -> Indices:
    """The coordinates under each stop, some of which may lie outside the axis."""
    return (
        np.arange(slide.stops)[:, None] * slide.stride + np.arange(slide.size) * slide.dilation - slide.before
    )


def _window(slide: Slide, geometry: str) -> Indices:
    stops, cells = np.arange(slide.stops)[:, None], np.arange(min(slide.size, slide.length))
    if geometry == "dilated":
        return stops + cells * slide.stops
    if geometry == "mirror" and len(cells) == 2:
        mirrored = slide.length - 1 - stops
        return np.hstack([stops, np.where(mirrored == stops, -1, mirrored)])
    start = stops * slide.stride - slide.before
    covered = np.maximum(start, 0) + cells
    return np.where(covered < start + slide.size, covered, -1)


def _combine(axes: list[Indices], slides: tuple[Slide, ...]) -> Indices:
    """Positions, row by row, from the coordinates along each axis."""
    flat = np.zeros((1, 1), dtype=np.int64)
    for coordinates, slide in zip(axes, slides):
        outer, inner = flat[:, None, :, None], coordinates[None, :, None, :]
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
