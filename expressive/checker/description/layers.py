"""Hidden layers, and the sizes that their convolutions and windows leave."""

from dataclasses import dataclass
from math import prod
from typing import Literal

from ..errors import ExpressiveError, quoted
from ..operators.operator import Operator
from ..wiring.nodes import Shape, Slide
from .keys import LayerKeys

Reach = Literal["local", "full", "global"]
Padding = tuple[int, int]  # The cells before an axis, and those after it.


@dataclass(frozen=True)
class Layer:
    """A convolution, an activation and a pooling. `kernel` and `window` have one slide for each axis.

    Both are empty where the architecture itself says what is pooled, as a tree does. Unless its `reach` is
    local, the layer's kernel (full) or its window (global) takes in all positions, however many there are.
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


def pointwise_layer(keys: LayerKeys) -> Layer:
    """A layer that does not slide."""
    return Layer(keys.activation, keys.pooling, keys.bias)


def lay_out(shape: Shape, keys: LayerKeys) -> Layer:
    """The sliding layer that one layer's keys make of an input of this shape."""
    kernel = _kernel(shape, keys)
    window = _window(tuple(slide.stops for slide in kernel), keys)
    reach: Reach = "local"
    if keys.kernel == "full":
        reach = "full"
    elif keys.window == "global" and keys.pooling.name != "none":
        reach = "global"
    return Layer(
        keys.activation,
        keys.pooling,
        keys.bias,
        keys.groups,
        kernel,
        window,
        keys.count_padding,
        reach,
        keys.short_windows,
    )


def _kernel(shape: Shape, keys: LayerKeys) -> tuple[Slide, ...]:
    strides = _each_axis("stride", keys.stride, shape)
    if isinstance(keys.kernel, str):  # It is "full".
        return tuple(Slide(length, length, stride, 1, 0, 0, 1) for length, stride in zip(shape, strides))
    sizes, dilations = _each_axis("kernel", keys.kernel, shape), _each_axis("dilation", keys.dilation, shape)
    given = None if keys.padding == "same" else _paddings("padding", keys.padding, shape)
    slides = []
    for axis, (length, size, stride, dilation) in enumerate(zip(shape, sizes, strides, dilations)):
        span = (size - 1) * dilation + 1
        padding = given[axis] if given else _same_padding(length, span, stride)
        slides.append(Slide(length, size, stride, dilation, *padding, _stops(length, span, stride, padding)))
    return tuple(slides)


def _window(shape: Shape, keys: LayerKeys) -> tuple[Slide, ...]:
    if keys.pooling.name == "none":
        return tuple(Slide(length, 1, 1, 1, 0, 0, length) for length in shape)
    if keys.window == "global":
        return tuple(Slide(length, length, length, 1, 0, 0, 1) for length in shape)
    sizes = _each_axis("window", keys.window, shape)
    strides = sizes if keys.pool_stride is None else _each_axis("pool_stride", keys.pool_stride, shape)
    paddings = _paddings("pool_padding", keys.pool_padding, shape)
    count = _stops_with_short if keys.short_windows else _stops
    slides = tuple(
        Slide(length, size, stride, 1, *padding, count(length, size, stride, padding))
        for length, size, stride, padding in zip(shape, sizes, strides, paddings)
    )
    if any(max(slide.before, slide.after) >= slide.size for slide in slides):
        raise ExpressiveError(
            "pool_padding must be smaller than the window, or a window would be empty.", keys=["pool_padding"]
        )
    return slides


def _stops(length: int, span: int, stride: int, padding: Padding) -> int:
    """How often a span fits whole."""
    room = length + sum(padding) - span
    if room < 0:
        raise ExpressiveError(
            f"a span of {span} does not fit in {length} positions. Add padding.", keys=["padding"]
        )
    return room // stride + 1


def _stops_with_short(length: int, span: int, stride: int, padding: Padding) -> int:
    """As `_stops`, with a last one that hangs over the end, unless it would start past the last position."""
    room = max(length + sum(padding) - span, 0)
    return min(-(-room // stride), (padding[0] + length - 1) // stride) + 1


def _same_padding(length: int, span: int, stride: int) -> Padding:
    """As many cells as give ⌈length / stride⌉ stops. An odd one goes last."""
    needed = max(0, (length - 1) // stride * stride + span - length)
    return needed // 2, needed - needed // 2


def _each_axis(key: str, value: int | Shape, shape: Shape) -> Shape:
    if isinstance(value, int):
        return (value,) * len(shape)
    if len(value) != len(shape):
        wanted = "one number" if len(shape) == 1 else "one number or [height, width]"
        raise ExpressiveError(
            f"{key} is {quoted(list(value))}, but these patches take {wanted} in a layer.", keys=[key]
        )
    return value


def _paddings(key: str, value: int | Shape, shape: Shape) -> list[Padding]:
    """The value may list the cells before each axis, and then those after each."""
    axes = len(shape)
    if isinstance(value, tuple) and len(value) == 2 * axes:
        return list(zip(value[:axes], value[axes:]))
    return [(cells, cells) for cells in _each_axis(key, value, shape)]
