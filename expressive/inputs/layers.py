"""Hidden layers, and the sizes that their convolutions and windows leave."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, Literal, NamedTuple

from expressive.errors import ExpressiveError, quoted
from expressive.inputs.operators import Operator

Shape = tuple[int, ...]
Reach = Literal["local", "full", "global"]


class Slide(NamedTuple):
    """A window that slides along one axis, over `length` positions and their padding."""

    length: int
    size: int
    stride: int
    dilation: int
    before: int
    after: int
    stops: int


@dataclass(frozen=True)
class Layer:
    """A convolution, an activation and a pooling. `kernel` and `window` have one slide for each axis.

    In a tree both are empty: the tree says what is pooled. Unless its `reach` is local, the layer's kernel
    (full) or its window (global) takes in all positions, however many there are.
    """

    activation: Operator
    pooling: Operator
    bias: bool = False
    groups: int = 1
    kernel: tuple[Slide, ...] = ()
    window: tuple[Slide, ...] = ()
    count_padding: bool = False
    reach: Reach = "local"
    short_windows: bool = True

    @property
    def shape(self) -> Shape:
        """The positions that the layer leaves."""
        return tuple(slide.stops for slide in self.window)

    @property
    def window_size(self) -> int:
        return prod(min(slide.size, slide.length) for slide in self.window)


def lay_out(shape: Shape, keys: Mapping[str, Any]) -> Layer:
    """The layer that one layer's keys make of an input of this shape."""
    full = keys["kernel"] == "full"
    kernel = _slides(
        shape,
        shape if full else _each_axis("kernel", keys, shape),
        _each_axis("stride", keys, shape),
        (1,) * len(shape) if full else _each_axis("dilation", keys, shape),
        _paddings("padding", {"padding": 0} if full else keys, shape),
        short=False,
    )
    shape = tuple(slide.stops for slide in kernel)
    ones = (1,) * len(shape)
    pools = keys["pooling"].name != "none"
    if not pools or keys["window"] == "global":
        sizes = shape if pools else ones
        window = _slides(shape, sizes, sizes, ones, [(0, 0)] * len(shape), short=False)
    else:
        sizes = _each_axis("window", keys, shape)
        strides = sizes if keys["pool_stride"] is None else _each_axis("pool_stride", keys, shape)
        padding = _paddings("pool_padding", keys, shape)
        window = _slides(shape, sizes, strides, ones, padding, keys["short_windows"])
        if any(max(slide.before, slide.after) >= slide.size for slide in window):
            raise ExpressiveError("pool_padding must be smaller than the window, or a window would be empty.")
    return Layer(
        keys["activation"],
        keys["pooling"],
        keys["bias"],
        keys["groups"],
        kernel,
        window,
        keys["count_padding"],
        "full" if full else "global" if keys["window"] == "global" and pools else "local",
        keys["short_windows"],
    )


def _each_axis(key: str, keys: Mapping[str, Any], shape: Shape) -> Shape:
    value = keys[key]
    if isinstance(value, int):
        return (value,) * len(shape)
    if len(value) != len(shape):
        wanted = "one number" if len(shape) == 1 else "one number or [height, width]"
        raise ExpressiveError(f"{key} is {quoted(list(value))}, but these patches take {wanted} in a layer.")
    return tuple(value)


def _paddings(key: str, keys: Mapping[str, Any], shape: Shape) -> list[tuple[int, int] | None]:
    """Cells before and after each axis, or None for as many as keep the size."""
    value, axes = keys[key], len(shape)
    if value == "same":
        return [None] * axes
    if isinstance(value, tuple) and len(value) == 2 * axes:
        return list(zip(value[:axes], value[axes:]))
    return [(cells, cells) for cells in _each_axis(key, keys, shape)]


def _slides(
    shape: Shape, sizes: Shape, strides: Shape, dilations: Shape, paddings: list[Any], short: bool
) -> tuple[Slide, ...]:
    slides = []
    for length, size, stride, dilation, padding in zip(shape, sizes, strides, dilations, paddings):
        span = (size - 1) * dilation + 1
        needed = max(0, (length - 1) // stride * stride + span - length)
        before, after = padding or (needed // 2, needed - needed // 2)
        room = before + length + after - span
        if short:
            stops = min(max(0, -(-room // stride)), (before + length - 1) // stride) + 1
        elif room < 0:
            raise ExpressiveError(f"a span of {span} does not fit in {length} positions. Add padding.")
        else:
            stops = room // stride + 1
        slides.append(Slide(length, size, stride, dilation, before, after, stops))
    return tuple(slides)
