"""The ONNX operators that work entry by entry: activations, constants, and joins of branches."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError
from expressive.inputs import operators
from expressive.interop.drafts import DraftTable, Ingredient, IngredientKind, Lazy
from expressive.interop.model import FOLDED
from expressive.interop.onnx_file import FLOATS
from expressive.interop.walk import Scrambled, Walk

_NAMED = {"Relu": "relu", "Sigmoid": "sigmoid", "Tanh": "tanh", "Softplus": "softplus", "Abs": "abs(z)"}
_JOINS = {"Add": "sum", "Sum": "sum", "Sub": "sum", "Mul": "product", "Max": "max", "Mean": "average"}
_JOINS |= {"Min": "min(a, b)"}
_NO_BOUND = 3e38  # Exporters write the largest float32 for a bound that is missing.


def _decimal(value: ArrayLike) -> str:
    """The shortest decimal that gives this float: a slope of 0.01 is meant as 1/100."""
    number = np.ravel(value)[0]
    return str(number) if number.dtype.kind in "iu" else np.format_float_positional(number, trim="-")


def activated(walk: Walk, tensor: Indices, activation: str) -> Indices:
    operators.activation(activation)  # What a network cannot have is refused here, under the node's name.
    gathered = walk.entries.gathered(tensor)
    return gathered.restored(walk.add(gathered.draft.then({"activation": activation})))


def joined(walk: Walk, join: str, tensors: list[Indices]) -> Indices:
    """Combine tensors entry by entry. One of them must hold each of its entries once, and the rest follow."""
    if join == "min(a, b)":  # A table has no such join, but min(a, b) is -max(-a, -b).
        return activated(walk, joined(walk, "max", [activated(walk, each, "-z") for each in tensors]), "-z")
    tensors = list(np.broadcast_arrays(*tensors))
    for tensor in tensors:
        try:
            lead = walk.entries.gathered(tensor)
            break
        except Scrambled:
            continue
    else:
        raise Scrambled
    tables = [lead.arranged(tensor) for tensor in tensors]
    # A gate with one value for each channel is a layer of one position.
    sources = [walk.entries.traced(each[:, :1] if (each == each[:, :1]).all() else each) for each in tables]
    if any(source.size > 1 and source.shape != lead.draft.shape for source in sources):
        raise Scrambled
    keys: dict[str, object] = {"join": "sum" if join == "average" else join}
    result = lead.restored(walk.add(DraftTable(tuple(sources), lead.draft.channels, lead.draft.shape, keys)))
    return activated(walk, result, f"z/{len(sources)}") if join == "average" else result


class Operand(NamedTuple):
    """Numbers that come from the input of the operator in hand with this index."""

    index_of_input: int
    values: Lazy


def _affine(
    walk: Walk, tensor: Indices, shape: Shape, scale: Operand | None, shift: Operand | None
) -> Indices:
    """`scale * x + shift`, where both have this shape, which broadcasts over the tensor."""
    whole = np.broadcast_shapes(shape, tensor.shape)
    if prod(whole) > tensor.size:
        raise ExpressiveError(f"a constant of shape {shape} does not fit {tensor.shape}.")
    gathered = walk.entries.gathered(tensor.reshape(whole))
    places = gathered.arranged(np.arange(prod(shape)).reshape(shape))
    by_position = bool((places != places[:, :1]).any())
    places = (places if by_position else places[:, :1]).T.copy()

    def placed(operand: Operand | None) -> Lazy | None:
        return None if operand is None else lambda: np.ravel(operand.values())[places]

    ingredients = []
    if scale:
        walk.note(f"{walk.node.op_type} {FOLDED}")
        ingredients.append(walk.ingredient("factor", scale.index_of_input))
    if shift:
        ingredients.append(walk.ingredient("shift", shift.index_of_input))
    covers = prod(shape) == places.size
    draft = replace(
        gathered.draft.then({}),
        scale=placed(scale),
        shift=placed(shift),
        by_position=by_position,
        origin=walk.origin(),
        ingredients=tuple(each._replace(covers=covers, by_position=by_position) for each in ingredients),
    )
    return gathered.restored(walk.add(draft))


def scaled_by(walk: Walk, tensor: Indices, number: Fraction) -> Indices:
    """The tensor times a fixed number, which neighbouring weights may absorb."""
    if number == 0:
        return activated(walk, tensor, "0")
    if number == 1:
        return tensor
    walk.note(f"{walk.node.op_type} {FOLDED}")
    return _with_number(walk, tensor, "factor", number)


def _with_number(walk: Walk, tensor: Indices, kind: IngredientKind, number: Fraction) -> Indices:
    gathered, ingredient = walk.entries.gathered(tensor), Ingredient(kind, walk.node.op_type, number=number)
    draft = replace(gathered.draft.then({}), origin=(kind, number), ingredients=(ingredient,))
    values = partial(np.full, (1, draft.channels), number, np.float64)
    draft = replace(draft, scale=values) if kind == "factor" else replace(draft, shift=values)
    return gathered.restored(walk.add(draft))


def _is_number(walk: Walk, index: int) -> bool:
    return walk.constants.size(walk.constant(index)) == 1


def _number(walk: Walk, index: int) -> str:
    if not _is_number(walk, index):
        raise ExpressiveError("its constant must be a single number.")
    return _decimal(walk.constants.value(walk.operand(index)))


def _arithmetic(walk: Walk) -> Indices:
    """Join the inputs that are data, and then apply the constants one by one."""
    kind, count = walk.node.op_type, len(walk.node.input)
    constants = [index for index in range(count) if walk.operand(index) in walk.constants]
    if kind in ("Div", "Pow") and not constants:
        raise ExpressiveError("of two branches, a quotient or a power is not supported.")
    if kind in ("Div", "Pow") and constants != [1]:
        raise ExpressiveError("a divisor or an exponent that is computed from the input is not supported.")
    first, *others = (walk.data(index) for index in range(count) if index not in constants)
    if kind == "Sub":
        others = [activated(walk, each, "-z") for each in others]
    is_split_mean = kind == "Mean" and bool(constants)
    tensor = joined(walk, "sum" if is_split_mean else _JOINS[kind], [first, *others]) if others else first
    for index in constants:
        tensor = _with_constant(walk, tensor, index)
    return scaled_by(walk, tensor, Fraction(1, count)) if is_split_mean else tensor


def _with_constant(walk: Walk, tensor: Indices, index: int) -> Indices:
    """The operator in hand, applied to the tensor and to its input with this index."""
    kind, name = walk.node.op_type, walk.operand(index)
    shape, values = walk.constants.shape(name), partial(walk.constants.floats, name)
    if prod(shape) == 1:
        tensor = tensor.reshape(np.broadcast_shapes(shape, tensor.shape))
    if kind == "Pow":
        return activated(walk, tensor, f"z**{_number(walk, index)}")
    if kind in ("Max", "Min"):
        formula = f"{kind.lower()}(z, {_number(walk, index)})"
        return activated(walk, tensor, "relu" if formula == "max(z, 0)" else formula)
    number = _fixed_number(walk, index)
    if kind == "Mul" and number is not None:
        return scaled_by(walk, tensor, number)
    if kind == "Div" and number:
        return scaled_by(walk, tensor, 1 / number)
    if kind in ("Mul", "Div"):
        factors = values if kind == "Mul" else lambda: 1 / values()
        return _affine(walk, tensor, shape, Operand(index, factors), None)
    if kind == "Sub" and index == 0:
        tensor = scaled_by(walk, tensor, Fraction(-1))
    sign = -1 if kind == "Sub" and index == 1 else 1
    if number is not None:
        return _with_number(walk, tensor, "shift", sign * number) if number else tensor
    if walk.is_fixed(index) and walk.is_zero(index):
        return np.broadcast_to(tensor, np.broadcast_shapes(shape, tensor.shape))
    return _affine(walk, tensor, shape, None, Operand(index, lambda: sign * values()))


def _fixed_number(walk: Walk, index: int) -> Fraction | None:
    """The constant, if it is one finite number that training leaves alone."""
    if not (_is_number(walk, index) and walk.is_fixed(index)):
        return None
    value = walk.constants.value_or_none(walk.operand(index))
    return Fraction(_decimal(value)) if value is not None and np.isfinite(value).all() else None


def _batch_normalization(walk: Walk) -> Indices:
    if (
        walk.attributes.get("training_mode")
        or len(walk.node.output) > 1
        or not walk.attributes.get("spatial", 1)
    ):
        raise ExpressiveError("it uses the statistics of the batch. Export the model in evaluation mode.")
    tensor, names = walk.data(), [walk.constant(index) for index in range(1, 5)]
    if any(walk.constants.shape(name) != tensor.shape[1:2] for name in names):
        raise ExpressiveError(f"its statistics do not fit its input {tensor.shape[1:]}.")
    gain, offset, mean, variance = (partial(walk.constants.floats, name) for name in names)
    epsilon = walk.attributes.get("epsilon", float(np.float32(1e-5)))

    def scale() -> Array:
        return np.asarray(gain() / np.sqrt(variance() + epsilon))

    shape = (tensor.shape[1], *[1] * (tensor.ndim - 2))
    # Training moves the mean even where no offset is learned, so only a held shift can be left out.
    is_unshifted = walk.is_held(2) and walk.is_zero(2) and walk.is_zero(3)
    shift = None if is_unshifted else Operand(2, lambda: offset() - mean() * scale())
    return _affine(walk, tensor, shape, Operand(1, scale), shift)


def as_decimal(walk: Walk, name: str, default: float) -> str:
    """A float attribute of the operator in hand."""
    return _decimal(np.float32(walk.attributes.get(name, default)))


def _leaky(walk: Walk, slope: str) -> Indices:
    return activated(walk, walk.data(), f"{'max' if float(slope) <= 1 else 'min'}(z, {slope}*z)")


def _prelu(walk: Walk) -> Indices:
    """One fixed slope makes an activation. Any other slopes are weights on the negative part."""
    if _is_number(walk, 1) and walk.is_fixed(1):
        return _leaky(walk, _number(walk, 1))
    name, negative = walk.operand(1), activated(walk, walk.data(), "min(z, 0)")
    slopes = Operand(1, partial(walk.constants.floats, name))
    scaled = _affine(walk, negative, walk.constants.shape(name), slopes, None)
    return joined(walk, "sum", [activated(walk, walk.data(), "relu"), scaled])


def _clip(walk: Walk) -> Indices:
    formula = "z"
    for index, name, function in ((1, "min", "max"), (2, "max", "min")):
        bound = _number(walk, index) if walk.operand(index) else as_decimal(walk, name, np.inf)
        formula = f"{function}({formula}, {bound})" if abs(float(bound)) < _NO_BOUND else formula
    return activated(walk, walk.data(), "relu" if formula == "max(z, 0)" else formula)


def _hard_sigmoid(walk: Walk) -> Indices:
    slope, offset = as_decimal(walk, "alpha", 0.2), as_decimal(walk, "beta", 0.5)
    return activated(walk, walk.data(), f"min(max({slope}*z + {offset}, 0), 1)")


def _hard_swish(walk: Walk) -> Indices:
    return joined(walk, "product", [walk.data(), activated(walk, walk.data(), "min(max(z/6 + 0.5, 0), 1)")])


def _elu(walk: Walk) -> Indices:
    return activated(walk, walk.data(), f"elu({as_decimal(walk, 'alpha', 1)})".removesuffix("(1)"))


def _swish(walk: Walk) -> Indices:
    if walk.attributes.get("alpha", 1) != 1:
        raise ExpressiveError("only an alpha of 1 is supported.")
    return activated(walk, walk.data(), "silu")


def _gelu(walk: Walk) -> Indices:
    return activated(
        walk, walk.data(), "gelu_tanh" if walk.attributes.get("approximate") == b"tanh" else "gelu"
    )


def _cast(walk: Walk) -> Indices:
    like = walk.operand(1)  # CastLike takes its type, which is a float unless it is a constant's.
    kind = walk.constants.element_type(like) if like in walk.constants else FLOATS[0]
    if walk.attributes.get("to", kind) not in FLOATS:
        raise ExpressiveError("it rounds the values. Only a cast to a float type is supported.")
    return walk.data()


OPERATORS: dict[str, Callable[[Walk], Indices]] = {
    "Identity": Walk.data,
    "Neg": lambda walk: activated(walk, walk.data(), "-z"),
    "LeakyRelu": lambda walk: _leaky(walk, as_decimal(walk, "alpha", 0.01)),
    "PRelu": _prelu,
    "Clip": _clip,
    "Gelu": _gelu,
    "Elu": _elu,
    "Swish": _swish,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": _hard_swish,
    "BatchNormalization": _batch_normalization,
    **dict.fromkeys(_NAMED, lambda walk: activated(walk, walk.data(), _NAMED[walk.node.op_type])),
    **dict.fromkeys(["Cast", "CastLike"], _cast),
    **dict.fromkeys([*_JOINS, "Div", "Pow"], _arithmetic),
}
