"""The ONNX operators that move entries, multiply by weights or pool. Each returns its output's entries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError
from expressive.interop import pointwise, recurrent
from expressive.interop.constants import check_size
from expressive.interop.drafts import DraftTable, Ingredient, Lazy
from expressive.interop.model import FOLDED
from expressive.interop.onnx_file import RECURRENT
from expressive.interop.walk import ZERO, Scrambled, Walk

_POOLINGS = {"Max": "max", "Average": "average", "Mean": "average", "Sum": "sum", "Prod": "product"}
_POOLINGS |= {"Min": "min(a, b)"}
_MOST_JOINED = 256


class Image(NamedTuple):
    """The input of a sliding operator: a draft, perhaps with zeros around it.

    The tensor may have more or fewer sides of length 1 than the draft.
    """

    draft: DraftTable
    inner: Indices  # The tensor without the zeros.
    sides: Shape  # Those of the tensor's positions.
    zeros: Shape  # How many lie before each of those axes, then after each.
    axes: tuple[int | None, ...]  # For each axis of the draft, that of the tensor.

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
    walk.slides_over = inner.shape
    draft = walk.entries.traced(inner.reshape(len(inner), -1))
    zeros = (*(int(part.start) for part in box), *(int(side - part.stop) for side, part in zip(sides, box)))
    axes: list[int | None] = list(range(len(sides)))
    if np.count_nonzero(tensor) > inner.size or max(inner.shape[1:]) != max(draft.shape):
        raise Scrambled
    if inner.shape[1:] != draft.shape:  # Then both must be one line of positions.
        if max(draft.shape) < draft.size:
            raise Scrambled
        axes = [None] * len(draft.shape)
        axes[int(np.argmax(draft.shape))] = int(np.argmax(inner.shape[1:]))
    return Image(draft, inner[None], sides, zeros, tuple(axes))


def _sizes(walk: Walk, name: str) -> Shape:
    axes = walk.data().ndim - 2
    sizes = tuple(walk.attributes.get(name, [1] * axes))
    if len(sizes) != axes or min(sizes) < 1:
        raise ExpressiveError(f"{name} needs a positive number for each axis, but is {list(sizes)}.")
    return sizes


def _pads(walk: Walk, sides: Shape, spans: Shape) -> Shape:
    """Cells before each axis, then after each."""
    mode = walk.attributes.get("auto_pad", b"NOTSET").decode()
    if mode in ("SAME_UPPER", "SAME_LOWER"):
        axes = zip(sides, _sizes(walk, "strides"), spans)
        totals = [(side - 1) // stride * stride + span - side for side, stride, span in axes]
        if min(totals) < (-1 if walk.node.op_type == "Conv" else 0):
            raise ExpressiveError(f"{mode} asks for negative padding, on which runtimes disagree.")
        fewer, more = [max(total, 0) // 2 for total in totals], [(total + 1) // 2 for total in totals]
        return tuple(fewer + more if mode == "SAME_UPPER" else more + fewer)
    pads = walk.attributes.get("pads", [0, 0] * len(sides))
    fits_mode = mode == "NOTSET" or (mode == "VALID" and not any(pads))
    if len(pads) != 2 * len(sides) or min(pads) < 0 or not fits_mode:
        raise ExpressiveError(f"the padding {pads} with auto_pad {mode!a} is not valid.")
    return tuple(pads)


# Operators with weights.


def _weighted(walk: Walk, draft: DraftTable, index: int, weight: Lazy, bias_factor: float) -> DraftTable:
    """The draft with a weight from this input of the operator, and its third input as a bias."""
    draft = replace(draft, weight=weight, ingredients=(walk.ingredient("matrix", index),))
    # PyTorch writes fixed zeros for a layer that has no bias.
    if walk.operand(2) and bias_factor and not (walk.is_fixed(2) and walk.is_zero(2)):
        name = walk.constant(2)
        shape = walk.constants.shape(name)
        if prod(shape[:-1]) > 1 or prod(shape) not in (1, draft.channels):
            raise ExpressiveError(f"a bias of shape {shape} does not fit {draft.channels} channels.")
        bias = walk.ingredient("shift", 2)._replace(covers=prod(shape) == draft.channels)
        draft = replace(draft, shift=lambda: bias_factor * walk.constants.floats(name).reshape(1, -1))
        draft = replace(draft, ingredients=(*draft.ingredients, bias))
        if bias_factor != 1:
            draft = _with_factor(walk, draft, bias_factor)
    return replace(draft, origin=walk.origin())


def _with_factor(walk: Walk, draft: DraftTable, factor: float) -> DraftTable:
    """The draft, noting that a setting of the operator was multiplied into its weights, which may round."""
    walk.note(f"A factor of {walk.node.op_type} {FOLDED}")
    ingredient = Ingredient("factor", walk.node.op_type, number=Fraction(factor))
    return replace(draft, ingredients=(*draft.ingredients, ingredient))


def _conv(walk: Walk) -> Indices:
    name, groups, image = walk.constant(1), walk.attributes.get("group", 1), _image(walk)
    width, inputs, *kernel = walk.constants.shape(name)
    if inputs * groups != image.draft.channels or len(kernel) != len(image.sides):
        raise ExpressiveError(
            f"its weights {walk.constants.shape(name)} do not fit its input {walk.data().shape[1:]}."
        )
    dilations = _sizes(walk, "dilations")
    spans = tuple((size - 1) * step + 1 for size, step in zip(kernel, dilations))
    pads = image.along(tuple(np.add(_pads(walk, image.sides, spans), image.zeros)), 0)
    sizes = {"kernel": tuple(kernel), "stride": _sizes(walk, "strides"), "dilation": dilations}
    keys: dict[str, object] = {key: image.along(value) for key, value in sizes.items() if max(value) > 1}
    if any(pads) or "kernel" in keys:
        keys["padding"] = pads
    if groups > 1:
        keys["groups"] = groups

    def weight() -> Array:
        return walk.constants.value(name).reshape(width, inputs, -1).swapaxes(1, 2)

    draft = _weighted(walk, image.draft.then(keys, width), 1, weight, bias_factor=1)
    return image.tensor(walk.add(replace(draft, constant=walk.constants.origin(name))))


def _gemm(walk: Walk) -> Indices:
    """Features X times a matrix W. The product W X is read as the transpose of X' W'."""
    is_reversed = walk.operand(0) in walk.constants
    data_index, matrix_index = (1, 0) if is_reversed else (0, 1)
    name, tensor = walk.constant(matrix_index), walk.data(data_index)
    transposed = [bool(walk.attributes.get(key)) != is_reversed for key in ("transA", "transB")]
    tensor = tensor.swapaxes(-1, -2) if transposed[data_index] and tensor.ndim > 1 else tensor
    shape, alpha = walk.constants.shape(name), walk.attributes.get("alpha", 1)
    if len(shape) not in (1, 2) or (is_reversed and walk.operand(2)):
        raise ExpressiveError("it must multiply the features by one matrix.")
    *outputs, inputs = shape if transposed[matrix_index] else shape[::-1]  # A vector has no axis of outputs.
    width = prod(outputs)
    if inputs != tensor.shape[-1]:
        raise ExpressiveError(
            f"it takes {inputs} features, but gets {tensor.shape[-1]}. Check the input shape."
        )

    def weight(columns: Indices | slice, channels: int) -> Array:
        stored = walk.constants.value(name)
        matrix = (stored if transposed[matrix_index] else stored.T).reshape(width, inputs)
        return matrix[:, columns].reshape(width, channels, -1).swapaxes(1, 2)

    summands: list[Indices] = []
    for draft, columns in _summands(walk, tensor, width):
        channels = draft.sources[0].channels
        beta = 0 if summands else walk.attributes.get("beta", 1)  # Only the first summand has the bias.
        draft = _weighted(walk, draft, matrix_index, partial(weight, columns, channels), beta)
        if alpha != 1:
            draft = _with_factor(walk, replace(draft, scale=lambda: np.full((1, 1), alpha)), alpha)
        constant = walk.constants.origin(name, up_to_transpose=True), len(summands)
        origin = *draft.origin, channels, np.arange(inputs)[columns].tobytes()
        summands.append(walk.add(replace(draft, constant=constant, origin=origin)))
    entries = pointwise.joined(walk, "sum", summands) if len(summands) > 1 else summands[0]
    result = entries.reshape(width, -1).T.reshape((*tensor.shape[:-1], *outputs))
    return result.swapaxes(-1, -2) if is_reversed and tensor.ndim > 1 and outputs else result


def _summands(walk: Walk, features: Indices, width: int) -> Iterator[tuple[DraftTable, Indices | slice]]:
    """The layers whose sum multiplies the features by a matrix, each with the columns that are its weights.

    Several rows of features make a convolution of size 1. One row may be joined of layers of unlike shapes.
    """
    inputs = features.shape[-1]
    if features.size > inputs:
        walk.slides_over = (inputs, *features.shape[1:-1])
        yield walk.entries.traced(features.reshape(-1, inputs).T).then({}, width), slice(None)
        return
    for run in walk.entries.runs_of_one_shape(features.ravel()):
        source, _, order = walk.entries.gathered(features.ravel()[run])
        layer = source.then({"kernel": "full"} if source.size > 1 else {}, width)
        yield layer, run if order is None else order + run.start


# Poolings.


def _pooling(walk: Walk) -> str:
    return next(name for word, name in _POOLINGS.items() if word in walk.node.op_type)


def _pooled(walk: Walk, draft: DraftTable, window: Shape, **keys: object) -> Indices:
    size = "global" if window == draft.shape and not keys else window
    return walk.add(draft.then({"window": size, **keys, "pooling": _pooling(walk)}))


def _pool(walk: Walk) -> Indices:
    image, window, strides = _image(walk), _sizes(walk, "kernel_shape"), _sizes(walk, "strides")
    if max(_sizes(walk, "dilations")) > 1:
        raise ExpressiveError("pooling with dilations is not supported.")
    pads, ceil = _pads(walk, image.sides, window), bool(walk.attributes.get("ceil_mode"))
    counted = any(pads) and bool(walk.attributes.get("count_include_pad"))
    if any(image.zeros):
        if any(pads) or ceil:
            raise ExpressiveError("after a Pad, it can have neither padding of its own nor ceil_mode.")
        pads, counted = image.zeros, _pooling(walk) == "average"
        if not counted and image.draft.keys.get("activation") != "relu":
            raise ExpressiveError("zeros around its input are supported only after a ReLU, where none wins.")
    window, strides, pads = image.along(window), image.along(strides), image.along(pads, 0)
    shape = image.draft.shape
    rooms = np.add(pads[: len(shape)], pads[len(shape) :]) + shape - window  # How far a window can move.
    uneven = bool((rooms % strides).any())
    if ceil and uneven and walk.attributes.get("auto_pad") == b"VALID":
        raise ExpressiveError("the specification and onnxruntime disagree on ceil_mode with VALID. Use pads.")
    if not any(pads) and max(*window, *strides) == 1:
        return walk.data()
    if (window == shape and not any(pads)) or (prod(shape) == 1 and not counted and not rooms.any()):
        return _reduced(walk, image.inner, range(2, walk.data().ndim), keep=True)
    keys: dict[str, object] = {}
    if any(pads):
        keys["pool_padding"] = pads
    if counted:
        keys["count_padding"] = True
    if strides != window:
        keys["pool_stride"] = strides
    if (uneven and not ceil) or (not uneven and rooms.min() < 0):
        keys["short_windows"] = False
    return image.tensor(_pooled(walk, image.draft, window, **keys))


def _global_pool(walk: Walk) -> Indices:
    _image(walk)  # It checks the input, and confirms the layout.
    return _reduced(walk, walk.data(), range(2, walk.data().ndim), keep=True)


def _reduce(walk: Walk) -> Indices:
    tensor, listed = walk.data(), np.ravel(walk.setting("axes", 1, [])).tolist()
    if not listed and walk.attributes.get("noop_with_empty_axes"):
        return tensor
    axes = np.lib.array_utils.normalize_axis_tuple(listed or range(tensor.ndim), tensor.ndim)
    return _reduced(walk, tensor, axes, keep=walk.attributes.get("keepdims", 1))


def _reduced(walk: Walk, tensor: Indices, axes: Sequence[int], keep: bool) -> Indices:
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
    # Each group is a window if it lies in one channel, and in one cell of a grid of boxes of its own size.
    places = gathered.restored(np.arange(groups.size))
    channel, *position = np.unravel_index(places, (draft.channels, *draft.shape))
    window = tuple(int(np.ptp(axis[0])) + 1 for axis in position)
    cells = np.array([channel, *(axis // side for axis, side in zip(position, window))])
    if prod(window) == size and (cells == cells[..., :1]).all():
        return np.reshape(_pooled(walk, draft, window)[tuple(cells[..., 0])], shape)
    long = sorted(axis for axis in axes if tensor.shape[axis] > 1)
    if len(long) > 1:
        inner = _reduced(walk, tensor, long[1:], keep=True)
        return _reduced(walk, inner, long[:1], keep=True).reshape(shape)
    if size > _MOST_JOINED:
        raise ExpressiveError(f"it reduces over {size:,} channels. The limit is {_MOST_JOINED}.")
    return pointwise.joined(walk, _pooling(walk), list(groups.T)).reshape(shape)


# Moves of entries.


def _moved(walk: Walk, replaced: Mapping[str, Array] | None = None) -> list[Indices]:
    """Run the operator on the entries' numbers. Every opset and every kernel takes them as doubles."""
    inputs = {walk.operand(0): walk.data().astype(np.float64), **(replaced or {})}
    return [result.astype(np.int64) for result in walk.constants.run(walk.node, inputs)]


def _split_to_sequence(walk: Walk) -> Indices:
    """A sequence is kept as an array of arrays."""
    [parts] = walk.constants.run(walk.node, {walk.operand(0): walk.data().astype(np.float64)})
    return np.fromiter((part.astype(np.int64) for part in parts), object)


def _concat(walk: Walk) -> Indices:
    """A part that was there before is copied, so that the entries stay distinct."""
    parts = [walk.data(index) for index in range(len(walk.node.input))]
    check_size(sum(part.size for part in parts))
    for index, part in enumerate(parts):
        if part.size and any(part.flat[-1] in earlier for earlier in parts[:index]):
            parts[index] = pointwise.activated(walk, part, "linear")
    return np.concatenate(parts, walk.attributes["axis"])


def _reshape(walk: Walk) -> list[Indices]:
    target = walk.setting("shape", 1, None).copy()
    # A model with a fixed batch size has it in its constants. Around a recurrence, it follows the steps.
    axis = 0 if walk.data().shape[:1] == (1,) else 1
    if len(target) > axis and target[axis] == walk.batch and walk.data().shape[axis : axis + 1] == (1,):
        target[axis] = 1
    return _moved(walk, {walk.operand(1): target})


def _pad(walk: Walk) -> list[Indices]:
    if walk.attributes.get("mode", b"constant") != b"constant" or np.any(walk.setting("value", 2, 0)):
        raise ExpressiveError("only padding with zeros is supported.")
    sides, pads = list(walk.data().shape), np.reshape(walk.setting("pads", 1, None), (2, -1)).tolist()
    for axis, before, after in zip(walk.setting("axes", 3, range(len(sides))), *pads):
        sides[axis] += abs(before) + abs(after)
    check_size(prod(sides))
    return _moved(walk, {walk.operand(2): np.array(float(ZERO))} if walk.operand(2) else {})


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
    numbers = (pointwise.as_decimal(walk, name, value) for name, value in defaults.items())
    activation = f"lrn({walk.attributes['size']}, {', '.join(numbers)})"
    return image.tensor(walk.add(image.draft.then({"activation": activation})))


OPERATORS: dict[str, Callable[[Walk], Indices | list[Indices]]] = {
    "Conv": _conv,
    "LRN": _lrn,
    "Pad": _pad,
    "Reshape": _reshape,
    "Expand": _expand,
    "Dropout": _dropout,
    "Concat": _concat,
    "SplitToSequence": _split_to_sequence,
    "SequenceAt": lambda walk: walk.tensors[walk.operand(0)][int(walk.setting("position", 1, None))],
    **dict.fromkeys(["Gemm", "MatMul"], _gemm),
    **dict.fromkeys(["MaxPool", "AveragePool"], _pool),
    **dict.fromkeys(["GlobalMaxPool", "GlobalAveragePool"], _global_pool),
    **dict.fromkeys(["ReduceMax", "ReduceMin", "ReduceMean", "ReduceSum", "ReduceProd"], _reduce),
    **dict.fromkeys(["Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Gather", "Split"], _moved),
    **dict.fromkeys(RECURRENT, recurrent.read_cell),
    **pointwise.OPERATORS,
}
