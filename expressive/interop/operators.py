"""The ONNX operators that move entries, multiply by weights or pool. Each returns its output's entries."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from math import prod
from typing import Any, NamedTuple

import numpy as np

from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError
from expressive.interop import pointwise
from expressive.interop.drafts import Draft, Lazy, Term, layer_of
from expressive.interop.entries import ZERO, Scrambled, check_size
from expressive.interop.walk import Walk

_POOLINGS = {"Max": "max", "Average": "average", "Mean": "average", "Sum": "sum", "Prod": "product"}
_POOLINGS |= {"Min": "min(a, b)"}
_MOST_JOINED = 256


class Image(NamedTuple):
    """The input of a sliding operator: a draft, with `zeros` before each of the tensor's axes, then after.

    The tensor may have more or fewer sides of length 1. `axes` has its axis for each of the draft's.
    """

    draft: Draft
    sides: Shape
    zeros: Shape
    axes: tuple[int | None, ...]

    def along(self, values: Shape, idle: int = 1) -> Shape:
        """An operator's sizes, or with `idle` 0 its pads, for the draft's axes."""
        parts = np.reshape(values, (-1, len(self.sides))).tolist()
        if any(part[axis] != idle for part in parts for axis in range(len(part)) if axis not in self.axes):
            raise Scrambled
        return tuple(idle if axis is None else part[axis] for part in parts for axis in self.axes)

    def tensor(self, entries: Indices) -> Indices:
        sides = dict(zip(self.axes, entries.shape[1:]))
        return entries.reshape(1, len(entries), *(sides.get(axis, 1) for axis in range(len(self.sides))))


def _image(walk: Walk) -> Image:
    tensor = walk.data()
    if tensor.ndim > 4:
        raise ExpressiveError(f"its input has {tensor.ndim - 2} axes of positions. The limit is 2.")
    if tensor.ndim < 3 or len(tensor) > 1 or not tensor[0, 0].any():
        raise Scrambled
    box = [slice(axis.min(), axis.max() + 1) for axis in np.nonzero(tensor[0, 0] != ZERO)]
    inner, sides = tensor[0][:, *box], tensor.shape[2:]
    walk.uses_layout, walk.slides_over = True, inner.shape
    draft = walk.entries.traced(inner.reshape(len(inner), -1))
    zeros = (*(int(part.start) for part in box), *(int(side - part.stop) for side, part in zip(sides, box)))
    axes: list[int | None] = list(range(len(sides)))
    if np.count_nonzero(tensor) > inner.size or max(inner.shape[1:]) != max(draft.shape):
        raise Scrambled
    if inner.shape[1:] != draft.shape:
        if max(draft.shape) < draft.size:
            raise Scrambled
        axes = [None] * len(draft.shape)
        axes[int(np.argmax(draft.shape))] = int(np.argmax(inner.shape[1:]))
    return Image(draft, sides, zeros, tuple(axes))


def _sizes(walk: Walk, name: str) -> Shape:
    axes = walk.data().ndim - 2
    sizes = tuple(walk.given.get(name, [1] * axes))
    if len(sizes) != axes or min(sizes) < 1:
        raise ExpressiveError(f"{name} needs a positive number for each axis, but is {list(sizes)}.")
    return sizes


def _pads(walk: Walk, sides: Shape, spans: Shape) -> Shape:
    """Cells before each axis, then after each."""
    mode, pads = walk.given.get("auto_pad", b"NOTSET").decode(), walk.given.get("pads", [0] * 2 * len(sides))
    if mode in ("SAME_UPPER", "SAME_LOWER"):
        totals = [(n - 1) // s * s + k - n for n, s, k in zip(sides, _sizes(walk, "strides"), spans)]
        if min(totals) < (-1 if walk.node.op_type == "Conv" else 0):
            raise ExpressiveError(f"{mode} asks for negative padding, on which runtimes disagree.")
        halves = [[max(total + odd, 0) // 2 for total in totals] for odd in (0, 1)]
        return tuple(halves[mode == "SAME_LOWER"] + halves[mode == "SAME_UPPER"])
    if len(pads) != 2 * len(sides) or min(pads) < 0 or mode not in ("NOTSET", *["VALID"] * (not any(pads))):
        raise ExpressiveError(f"the padding {pads} with auto_pad {mode!a} is not valid.")
    return tuple(pads)


def _bias(walk: Walk, width: int, factor: float = 1) -> tuple[Lazy | None, tuple[Term, ...]]:
    """A bias and its term. PyTorch writes fixed zeros for a layer that has none."""
    if not (walk.operand(2) and factor) or (walk.is_fixed(2) and walk.is_zero(2)):
        return None, ()
    name = walk.constant(2)
    if prod(walk.constants.shape(name)[:-1]) > 1 or prod(walk.constants.shape(name)) not in (1, width):
        raise ExpressiveError(f"a bias of shape {walk.constants.shape(name)} does not fit {width} channels.")
    term = walk.term("shift", 2)._replace(covers=prod(walk.constants.shape(name)) == width)
    return lambda: factor * walk.constants.floats(name).reshape(1, -1), (term,)


def _conv(walk: Walk) -> Indices:
    name, groups, image = walk.constant(1), walk.given.get("group", 1), _image(walk)
    width, inputs, *kernel = walk.constants.shape(name)
    if inputs * groups != image.draft.channels or len(kernel) != len(image.sides):
        raise ExpressiveError(
            f"its weights {walk.constants.shape(name)} do not fit its input {walk.data().shape[1:]}."
        )
    dilations = _sizes(walk, "dilations")
    spans = tuple((size - 1) * step + 1 for size, step in zip(kernel, dilations))
    pads = image.along(tuple(np.add(_pads(walk, image.sides, spans), image.zeros)), 0)
    sizes = {"kernel": tuple(kernel), "stride": _sizes(walk, "strides"), "dilation": dilations}
    keys: dict[str, Any] = {key: image.along(value) for key, value in sizes.items() if max(value) > 1}
    keys |= ({"padding": pads} if any(pads) or "kernel" in keys else {}) | (
        {"groups": groups} if groups > 1 else {}
    )

    def weight() -> Any:
        return walk.constants.value(name).reshape(width, inputs, -1).swapaxes(1, 2)

    shape = layer_of(image.draft.shape, keys).shape
    bias, bias_terms = _bias(walk, width)
    terms = (walk.term("matrix", 1), *bias_terms)
    draft = image.draft.then(width, shape, keys=keys, weight=weight, shift=bias, terms=terms)
    return image.tensor(walk.add(replace(draft, stored=walk.constants.origin(name), origin=walk.origin())))


def _gemm(walk: Walk) -> Indices:
    """A fully connected layer, or with several rows of features a convolution of size 1."""
    second = walk.operand(0) in walk.constants  # Then it is (X'W')', with the data as X.
    name, tensor = walk.constant(not second), walk.data(second)
    flips = [bool(walk.given.get(key)) != second for key in ("transA", "transB")]
    tensor = tensor.swapaxes(-1, -2) if flips[second] and tensor.ndim > 1 else tensor
    shape, alpha = walk.constants.shape(name), walk.given.get("alpha", 1)
    if len(shape) not in (1, 2) or (second and walk.operand(2)):
        raise ExpressiveError("it must multiply the features by one matrix.")
    width, inputs = (1, *shape) if len(shape) == 1 else shape if flips[not second] else shape[::-1]
    if inputs != tensor.shape[-1]:
        raise ExpressiveError(
            f"it takes {inputs} features, but gets {tensor.shape[-1]}. Check the input shape."
        )

    def matrix() -> Any:
        stored = walk.constants.value(name)
        return (stored if flips[not second] else stored.T).reshape(width, inputs)

    def layer(draft: Draft, keys: dict[str, Any], columns: Any) -> Indices:
        """One of the summands of the product. The first has the bias."""

        def weight() -> Any:
            return matrix()[:, columns].reshape(width, draft.channels, -1).swapaxes(1, 2)

        scale = None if alpha == 1 else lambda: np.full((1, 1), alpha)
        shape = layer_of(draft.shape, keys).shape
        shift, terms = (None, ()) if summands else _bias(walk, width, walk.given.get("beta", 1))
        terms = (walk.term("matrix", int(not second)), *terms)
        if alpha == 0:
            terms += (Term("factor", walk.node.op_type, number=Fraction(0)),)
        made = draft.then(width, shape, keys=keys, weight=weight, scale=scale, shift=shift, terms=terms)
        stored = walk.constants.origin(name, turned=False), len(summands)
        origin = *walk.origin(), draft.channels, np.arange(inputs)[columns].tobytes()
        return walk.add(replace(made, stored=stored, origin=origin))

    summands: list[Indices] = []
    if tensor.size > inputs:
        walk.uses_layout, walk.slides_over = True, (inputs, *tensor.shape[1:-1])
        summands.append(layer(walk.entries.traced(tensor.reshape(-1, inputs).T), {}, slice(None)))
    for part in [] if summands else walk.entries.runs_of_one_shape(tensor.ravel()):
        draft, _, order = walk.entries.gathered(tensor.ravel()[part])
        columns, keys = (
            part if order is None else order + part.start,
            {"kernel": "full"} if draft.size > 1 else {},
        )
        summands.append(layer(draft, keys, columns))
    entries = pointwise.joined(walk, "sum", summands) if summands[1:] else summands[0]
    result = entries.reshape(width, -1).T.reshape(*tensor.shape[:-1], *[width] * (len(shape) - 1))
    return result.swapaxes(-1, -2) if second and min(tensor.ndim, len(shape)) > 1 else result


def _pooling(walk: Walk) -> str:
    return next(name for word, name in _POOLINGS.items() if word in walk.node.op_type)


def _pooled(walk: Walk, draft: Draft, **keys: Any) -> Indices:
    if keys["window"] == draft.shape and len(keys) == 1:
        keys["window"] = "global"
    keys["pooling"] = _pooling(walk)
    return walk.add(draft.then(shape=layer_of(draft.shape, keys).shape, keys=keys))


def _pool(walk: Walk) -> Indices:
    image, window, strides = _image(walk), _sizes(walk, "kernel_shape"), _sizes(walk, "strides")
    if max(_sizes(walk, "dilations")) > 1:
        raise ExpressiveError("pooling with dilations is not supported.")
    pads, ceil = _pads(walk, image.sides, window), bool(walk.given.get("ceil_mode"))
    counted = any(pads) and bool(walk.given.get("count_include_pad"))
    if any(image.zeros):
        if any(pads) or ceil:
            raise ExpressiveError("after a Pad, it can have neither padding of its own nor ceil_mode.")
        pads, counted = image.zeros, _pooling(walk) == "average"
        if not counted and image.draft.keys.get("activation") != "relu":
            raise ExpressiveError("zeros around its input are supported only after a ReLU, where none wins.")
    window, strides, pads, shape = (
        image.along(window),
        image.along(strides),
        image.along(pads, 0),
        image.draft.shape,
    )
    rooms = np.add(pads[: len(shape)], pads[len(shape) :]) + shape - window
    uneven = bool((rooms % strides).any())
    if ceil and uneven and walk.given.get("auto_pad") == b"VALID":
        raise ExpressiveError("the specification and onnxruntime disagree on ceil_mode with VALID. Use pads.")
    if not any(pads) and max(*window, *strides) == 1:
        return walk.data()
    if (window == shape and not any(pads)) or (prod(shape) == 1 and not counted and not rooms.any()):
        return _reduced(walk, _inside(walk.data()), range(2, walk.data().ndim), keep=True)
    keys: dict[str, Any] = {"pool_padding": pads} if any(pads) else {}
    keys |= ({"count_padding": True} if counted else {}) | (
        {"pool_stride": strides} if strides != window else {}
    )
    keys |= {} if (ceil if uneven else rooms.min() >= 0) else {"short_windows": False}
    return image.tensor(_pooled(walk, image.draft, window=window, **keys))


def _inside(tensor: Indices) -> Indices:
    """An image without the zeros around it."""
    return tensor[:, :, *(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(tensor[0, 0] != ZERO))]


def _global_pool(walk: Walk) -> Indices:
    _image(walk)
    return _reduced(walk, walk.data(), range(2, walk.data().ndim), keep=True)


def _reduce(walk: Walk) -> Indices:
    tensor, listed = walk.data(), np.ravel(walk.setting("axes", 1, [])).tolist()
    if not listed and walk.given.get("noop_with_empty_axes"):
        return tensor
    axes = np.lib.array_utils.normalize_axis_tuple(listed or range(tensor.ndim), tensor.ndim)
    return _reduced(walk, tensor, axes, keep=walk.given.get("keepdims", 1))


def _reduced(walk: Walk, tensor: Indices, axes: Any, keep: bool) -> Indices:
    """A pooling if the reduced entries are windows of positions, and otherwise a join of slices."""
    shape = [
        1 if axis in axes else side for axis, side in enumerate(tensor.shape) if keep or axis not in axes
    ]
    size = prod(tensor.shape[axis] for axis in axes)
    groups = np.moveaxis(tensor, axes, range(-len(axes), 0)).reshape(-1, size)
    if size == 1:
        return groups.reshape(shape)
    gathered = walk.entries.gathered(groups)
    draft = gathered.draft
    places = gathered.restored(np.arange(groups.size))
    channel, *position = np.unravel_index(places, (draft.channels, *draft.shape))
    window = tuple(int(np.ptp(axis[0])) + 1 for axis in position)
    cells = np.array([channel, *(axis // side for axis, side in zip(position, window))])
    if prod(window) == size and (cells == cells[..., :1]).all():
        return np.reshape(_pooled(walk, draft, window=window)[tuple(cells[..., 0])], shape)
    if len(long := sorted(axis for axis in axes if tensor.shape[axis] > 1)) > 1:
        inner = _reduced(walk, tensor, long[1:], keep=True)
        return _reduced(walk, inner, long[:1], keep=True).reshape(shape)
    if size > _MOST_JOINED:
        raise ExpressiveError(f"it reduces over {size:,} channels. The limit is {_MOST_JOINED}.")
    return pointwise.joined(walk, _pooling(walk), list(groups.T)).reshape(shape)


def _moved(walk: Walk, **replaced: Any) -> Any:
    """Run the operator on the entries themselves. Every opset and every kernel takes them as doubles."""
    data = {walk.operand(0): walk.data().astype(np.float64)}
    results = walk.constants.run(walk.node, data | replaced)
    if walk.node.op_type == "SplitToSequence":
        return ([part.astype(np.int64) for part in results[0]],)
    return tuple(result.astype(np.int64) for result in results)


def _concat(walk: Walk) -> Indices:
    """A part that was there before is copied, so that the entries stay distinct."""
    parts = [walk.data(index) for index in range(len(walk.node.input))]
    check_size(sum(part.size for part in parts))
    for index, part in enumerate(parts):
        if part.size and any(part.flat[-1] in earlier for earlier in parts[:index]):
            parts[index] = pointwise.activated(walk, part, "linear")
    return np.concatenate(parts, walk.given["axis"])


def _reshape(walk: Walk) -> Any:
    target = walk.setting("shape", 1, None).copy()
    if len(target) and target[0] == walk.batch and walk.data().shape[:1] == (1,):
        target[0] = 1  # A model with a fixed batch size has it in its constants.
    return _moved(walk, **{walk.operand(1): target})


def _pad(walk: Walk) -> Any:
    if walk.given.get("mode", b"constant") != b"constant" or np.any(walk.setting("value", 2, 0)):
        raise ExpressiveError("only padding with zeros is supported.")
    sides, pads = list(walk.data().shape), np.reshape(walk.setting("pads", 1, None), (2, -1)).tolist()
    for axis, before, after in zip(walk.setting("axes", 3, range(len(sides))), *pads):
        sides[axis] += abs(before) + abs(after)
    check_size(prod(sides))
    return _moved(walk, **{walk.operand(2): np.array(float(ZERO))} if walk.operand(2) else {})


def _expand(walk: Walk) -> Indices:
    shape = np.broadcast_shapes(walk.data().shape, tuple(walk.setting("shape", 1, None)))
    check_size(prod(shape))
    return np.broadcast_to(walk.data(), shape)


def _dropout(walk: Walk) -> Indices:
    if walk.setting("training_mode", 2, False):
        raise ExpressiveError("it is in training mode, so it is random. Export the model in evaluation mode.")
    walk.note("Dropout passes its input on, as it does in inference.")
    return walk.data()


def _lrn(walk: Walk) -> Indices:
    image, defaults = _image(walk), {"alpha": 1e-4, "beta": 0.75, "bias": 1.0}
    if any(image.zeros):
        raise Scrambled
    numbers = (pointwise.decimal(np.float32(walk.given.get(name, value))) for name, value in defaults.items())
    activation = f"lrn({walk.given['size']}, {', '.join(numbers)})"
    return image.tensor(walk.add(image.draft.then(keys={"activation": activation})))


OPERATORS: dict[str, Callable[[Walk], Any]] = {
    "Conv": _conv,
    "LRN": _lrn,
    "Pad": _pad,
    "Reshape": _reshape,
    "Expand": _expand,
    "Dropout": _dropout,
    "Concat": _concat,
    "SequenceAt": lambda walk: walk.tensors[walk.operand(0)][int(walk.setting("position", 1, None))],
    **dict.fromkeys(["Gemm", "MatMul"], _gemm),
    **dict.fromkeys(["MaxPool", "AveragePool"], _pool),
    **dict.fromkeys(["GlobalMaxPool", "GlobalAveragePool"], _global_pool),
    **dict.fromkeys(["ReduceMax", "ReduceMin", "ReduceMean", "ReduceSum", "ReduceProd"], _reduce),
    **dict.fromkeys(["Flatten", "Squeeze", "Unsqueeze", "Transpose"], _moved),
    **dict.fromkeys(["Slice", "Gather", "Split", "SplitToSequence"], _moved),
    **pointwise.OPERATORS,
}
