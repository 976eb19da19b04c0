"""Convolutions and pooling windows that slide over a sequence or an image, for lowerings to share."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

from ..builder import Builder
from ..graph import Linear, Node, Shape, Slides
from ..meter import spend
from ..reader import flag, integer, items, require

EACH_LAYER = {
    **{"channels": None, "pooling": None, "activation": None, "window": 2, "kernel": 1, "stride": 1},
    **{"padding": "same", "dilation": 1, "groups": 1, "bias": False, "pool_stride": None, "pool_padding": 0},
    **{"short_windows": True, "count_padding": False},
}


def layer_keys(description: dict[str, Any], index: int, layers: int) -> dict[str, Any]:
    """The keys of one layer. A list at the top of a description has an entry for each layer."""
    spend(50)
    given = {key: description.get(key, default) for key, default in EACH_LAYER.items()}
    lists = {key: value for key, value in given.items() if isinstance(value, list)}
    require(all(len(value) == layers for value in lists.values()), "a list misses a layer")
    return given | {key: value[index] for key, value in lists.items()}


def convolve(
    builder: Builder, source: Node, keys: dict[str, Any], channels: int, shared: bool, slot: int | None = None
) -> Linear:
    axes = [_kernel(keys, axis, source.shape) for axis in range(len(source.shape))]
    require(all(axes), "a kernel does not fit its input")
    taps = Slides(source.first, source.shape, axes, padded=True)
    bias, groups = flag(keys["bias"]), integer(keys["groups"], 1)
    return builder.linear(taps, channels, shared=shared, bias=bias, groups=groups, slot=slot)


def pool(builder: Builder, source: Node, keys: dict[str, Any], geometry: Any) -> Node:
    require(geometry in ("square", "mirror", "dilated"), "unknown geometry")
    if keys["pooling"] == "none":
        return source
    axes = [_window(keys, axis, source.shape, geometry) for axis in range(len(source.shape))]
    require(all(axes), "a window does not fit its input")
    divisors = None
    if flag(keys["count_padding"]) and geometry == "square":
        spend(5 * prod(map(len, axes)))
        divisors = [prod(map(len, stop)) for stop in product(*axes)]
    return builder.reduce(keys["pooling"], Slides(source.first, source.shape, axes, padded=False), divisors)


def only_site(node: Node) -> int:
    require(node.size == 1, "the last layer must leave one position")
    return node.first


def _along(value: Any, axis: int, shape: Shape) -> int:
    return integer(items(value, len(shape))[axis] if isinstance(value, list) else value, 1)


def _pads(value: Any, axis: int, shape: Shape) -> tuple[int, int]:
    cells = value if isinstance(value, list) else [value] * len(shape)
    cells = items(cells * 2 if len(cells) == len(shape) else cells, 2 * len(shape))
    return integer(cells[axis], 0), integer(cells[axis + len(shape)], 0)


def _kernel(keys: dict[str, Any], axis: int, shape: Shape) -> list[Sequence[int]]:
    """The coordinates that each position reads along one axis. Those outside it are padding."""
    length = shape[axis]
    if keys["kernel"] == "full":
        return [range(length)]
    size, stride, step = (_along(keys[key], axis, shape) for key in ("kernel", "stride", "dilation"))
    span = (size - 1) * step + 1
    missing = max(0, (length - 1) // stride * stride + span - length)
    same = keys["padding"] == "same"
    before, after = (missing // 2, (missing + 1) // 2) if same else _pads(keys["padding"], axis, shape)
    spend(5 * (length + before + after))
    return [range(at, at + span, step) for at in range(-before, length + after - span + 1, stride)]


def _window(keys: dict[str, Any], axis: int, shape: Shape, geometry: str) -> list[Sequence[int]]:
    length = shape[axis]
    if keys["window"] == "global":
        size, stride, before, after = length, length, 0, 0
    else:
        size = _along(keys["window"], axis, shape)
        stride = size if keys["pool_stride"] is None else _along(keys["pool_stride"], axis, shape)
        before, after = _pads(keys["pool_padding"], axis, shape)
    short, stops = flag(keys["short_windows"]), -(-length // size)
    if geometry != "square":
        require(stride == size and short and before == after == 0, "only square windows slide")
        if geometry == "dilated":
            return [range(stop, length, stops) for stop in range(stops)]
        require(min(size, length) <= 2, "a mirror window has 2 positions on each axis")
        return [sorted({stop, length - 1 - stop}) if size > 1 else [stop] for stop in range(stops)]
    require(max(before, after) < size, "the padding fills a window")
    last = length + after - size  # The last start of a whole window. A short one may follow it.
    if short:
        last = min(max(last + stride - 1, -before), length - 1)
    starts = range(-before, last + 1, stride)
    spend(5 * len(starts))
    return [range(at, min(at + size, length + after)) for at in starts]
