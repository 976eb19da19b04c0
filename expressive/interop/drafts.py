"""Drafts of the tables of a layer list: one for each operator at first, then fused into as few as will do."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import prod
from typing import Literal, NamedTuple, cast

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.description.keys import EACH_LAYER, KEYS, LayerKeys
from expressive.checker.description.layers import Layer, lay_out
from expressive.checker.wiring.nodes import Shape

Lazy = Callable[[], Array]  # Numbers that are read when they are needed.
Crop = tuple[tuple[int, int, int], ...]  # A start, a stop and a step for each axis.
IngredientKind = Literal["matrix", "factor", "shift"]

# What a table does, in order. "linear" stands for the weights, and the others are its keys.
STAGES = ("join", "take", "crop", "linear", "activation", "pooling")
GATHERING = set(STAGES[:3])
_MONOTONE = ("relu", "sigmoid", "tanh", "softplus", "elu")


class ConstantUse(NamedTuple):
    """A place where the model computes with a constant: an input of the operator at this step of the walk."""

    step: int
    input: int


class Ingredient(NamedTuple):
    """Numbers of the model that went into a draft's weights: the constant at `use`, or a fixed `number`.

    It `covers` the draft if it has an entry for each channel, and if it is `by_position` for each position.
    """

    kind: IngredientKind
    operator: str
    use: ConstantUse | None = None
    number: Fraction | None = None
    covers: bool = True
    by_position: bool = False


class Recurrence(NamedTuple):
    """One layer of a named cell. Its `gates` hold its matrices of the input, and then those of the state."""

    name: str
    activation: str | None
    gates: tuple["DraftTable", ...]


@dataclass(frozen=True, eq=False)
class DraftTable:
    """A table that leaves `channels` at the positions of `shape`. The input is the one without `sources`.

    Its linear stage is `scale * (weight @ x) + shift`, where each may be missing. The weight is
    [out, tap, channel]. The other two are [position, channel], with one position unless it is `by_position`.
    A draft with a `cell` has no other stage, and stands for all the tables of that cell.
    """

    sources: tuple["DraftTable", ...]
    channels: int
    shape: Shape
    keys: dict[str, object] = field(default_factory=dict)
    weight: Lazy | None = None
    scale: Lazy | None = None
    shift: Lazy | None = None
    by_position: bool = False
    ingredients: tuple[Ingredient, ...] = ()  # What the linear stage is made of.
    operators: tuple[str, ...] = ()
    constant: Hashable = None  # The origin of the model's constant that the weight is made of.
    tied: bool = False  # Whether other drafts use that constant too.
    origin: tuple[Hashable, ...] = ()  # Tied drafts have the same matrix if this is equal too.
    cell: Recurrence | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def stages(self) -> list[str]:
        if self.cell:
            return ["cell"]
        has_weights = bool(self.weight or self.scale or self.shift)
        return [stage for stage in STAGES if (has_weights if stage == "linear" else stage in self.keys)]

    @property
    def parts(self) -> list["DraftTable"]:
        """The drafts that hold its weights: itself, or its cell's gates, of which half read its source."""
        if not self.cell:
            return [self]
        gates, half = self.cell.gates, len(self.cell.gates) // 2
        return [*(replace(gate, sources=self.sources) for gate in gates[:half]), *gates[half:]]

    @property
    def is_fixed(self) -> bool:
        """Whether its linear stage only multiplies by fixed numbers and adds them."""
        return bool(self.ingredients) and all(each.number is not None for each in self.ingredients)

    @property
    def is_padded(self) -> bool:
        return any(cast(Shape, self.keys.get("padding", ())))

    @property
    def is_affine(self) -> bool:
        """Whether a weighted sum of its channels is again such a channel, with other weights."""
        adds = self.keys.get("pooling", "sum") in ("sum", "average")
        is_linear = "activation" not in self.keys and "groups" not in self.keys
        return bool(self.weight) and not self.tied and is_linear and adds

    def then(self, keys: Mapping[str, object], channels: int | None = None) -> "DraftTable":
        """A draft without weights that reads this one."""
        return DraftTable((self,), channels or self.channels, _layer(self.shape, keys).shape, dict(keys))

    def matrices(self, blank_template: bool = False) -> Array:
        """[position][out][in]. A blank template is one more input channel, whose weights are zero."""
        weight = self.weight() if self.weight else np.ones((self.channels, 1, 1))
        weight = np.pad(weight, [(0, 0), (0, 0), (1, 0)]) if blank_template else weight
        scale, shift = self.scale() if self.scale else np.ones((1, 1)), self.shift and self.shift()
        count, columns = max(len(scale), 1 if shift is None else len(shift)), weight[0].size
        # A layer may have a hundred million weights. So one array is filled in place, and in float32 if that
        # rounds nothing.
        has_short_shift = shift is None or np.array_equal(shift, shift.astype(np.float32))
        is_short = weight.dtype == np.float32 and self.scale is None and has_short_shift
        shape = count, self.channels, columns + bool(self.shift)
        result = np.empty(shape, np.float32 if is_short else np.float64)
        np.multiply(weight, scale[..., None, None], out=result[..., :columns].reshape(count, *weight.shape))
        if shift is not None:
            result[..., -1] = shift
        return result


def _layer(shape: Shape, keys: Mapping[str, object]) -> Layer:
    """The kernels and windows that these keys make on an input of this shape."""
    given = {"channels": 1, "pooling": "none", "activation": "linear", **keys}
    read = {key: KEYS[key].form.read(given[key]) for key in EACH_LAYER if given.get(key) is not None}
    return lay_out(shape, LayerKeys(**read))  # type: ignore[arg-type]


def live(drafts: list[DraftTable]) -> list[DraftTable]:
    """Those that the last one depends on, in order."""
    needed = {drafts[-1]}
    for draft in reversed(drafts):
        if draft in needed:
            needed.update(draft.sources)
    return [draft for draft in drafts if draft in needed]


def fused(drafts: list[DraftTable], tie: bool) -> list[DraftTable]:
    """The same function in fewer tables. With `tie`, the drafts that use one matrix are marked as tied."""
    uses = Counter(draft.constant for draft in drafts if draft.weight and tie)
    for rule in (_appended, _prepended):
        readers = Counter(source for draft in drafts for source in draft.sources)
        new: dict[DraftTable, DraftTable] = {}
        for old in drafts:
            sources = tuple(new[source] for source in old.sources)
            draft = replace(old, sources=sources, tied=uses[old.constant] > 1)
            # The input, and a value that others read too, must stay as they are.
            is_only_reader = len(sources) == 1 and readers[old.sources[0]] == 1 and sources[0].sources
            may_merge = is_only_reader and not (draft.cell or sources[0].cell)
            if may_merge and (merged := rule(sources[0], draft)):
                operators = sources[0].operators + draft.operators
                draft = replace(merged, channels=draft.channels, shape=draft.shape, operators=operators)
            new[old] = draft
        drafts = live(list(new.values()))
    return drafts


def _appended(source: DraftTable, draft: DraftTable) -> DraftTable | None:
    """The source, extended by a draft of one stage. None if no table does both."""
    [stage], last, keys = draft.stages, source.stages[-1], source.keys | draft.keys
    if STAGES.index(stage) > STAGES.index(last):
        linear = draft if stage == "linear" else source
        return replace(linear, sources=source.sources, keys=keys)
    if stage == "linear":
        return _rescaled(source, draft) if _absorbs(source, draft) else None
    if stage == "activation":
        before, pooling = source.keys.get("activation"), source.keys.get("pooling")
        if before == keys["activation"] == "relu" and pooling in (None, "max", "average", "sum", "product"):
            return source  # Its values are never negative, so a second ReLU changes nothing.
        if before is None and pooling == "max" and keys["activation"] in _MONOTONE:
            return replace(source, keys=keys)
    if stage == "crop" and source.weight and source.keys.keys().isdisjoint({"pooling", *GATHERING}):
        if source.keys.keys() <= {"activation"}:  # It treats each position alone, so the crop may come first.
            return replace(source, keys=keys)
        return _cropped(source, cast(Crop, keys["crop"]))
    return None


def _absorbs(source: DraftTable, affine: DraftTable) -> bool:
    """Whether the source's linear stage can take in a draft that follows it, and only scales and shifts."""
    if affine.weight or (source.weight and affine.by_position) or (source.tied and affine.scale):
        return False
    if affine.is_fixed and affine.shift and not (source.shift or source.is_fixed):
        return False  # A fixed number would give the table a free bias, which the model lacks.
    if source.stages[-2:] == ["linear", "pooling"] and source.keys["pooling"] in ("max", "average"):
        # A constant passes through a mean or a maximum of values, unless padding is counted among them.
        return not (affine.scale or affine.by_position or source.keys.get("count_padding"))
    return source.stages[-1] == "linear"


def _rescaled(source: DraftTable, affine: DraftTable) -> DraftTable:
    scaled_shift = source.shift and _combined(np.multiply, source.shift, affine.scale)
    return replace(
        source,
        scale=_combined(np.multiply, source.scale, affine.scale),
        shift=_combined(np.add, scaled_shift, affine.shift),
        by_position=source.by_position or affine.by_position,
        origin=source.origin + affine.origin,
        ingredients=source.ingredients + affine.ingredients,
    )


def _combined(operation: Callable[[Array, Array], Array], a: Lazy | None, b: Lazy | None) -> Lazy | None:
    return (lambda: operation(a(), b())) if a and b else a or b


def _cropped(source: DraftTable, crop: Crop) -> DraftTable | None:
    """A convolution with less padding, if that is all that the crop removes. Causal ones are made so."""
    pads = []
    for slide, (start, stop, step) in zip(_layer(source.sources[0].shape, source.keys).kernel, crop):
        end = (stop - 1) * slide.stride + (slide.size - 1) * slide.dilation + 1
        pads.append((slide.before - start * slide.stride, end - slide.before - slide.length))
        if step > 1 or min(pads[-1]) < 0:
            return None
    return replace(source, keys=source.keys | {"padding": tuple(np.transpose(pads).ravel().tolist())})


def _prepended(source: DraftTable, draft: DraftTable) -> DraftTable | None:
    """The draft, with a source that only rescales and shifts folded into its weights."""
    weight, scale, shift = draft.weight, source.scale, source.shift
    if not weight or source.weight or source.stages[-1] != "linear" or draft.stages[0] != "linear":
        return None
    # Padding is not shifted, and a bias that the model lacks would make the architecture larger.
    if shift and (draft.is_padded or not draft.shift):
        return None
    if draft.tied or "groups" in draft.keys or (source.by_position and draft.keys.get("kernel") != "full"):
        return None
    moved = shift and _combined(np.multiply, lambda: (weight() * shift()).sum(axis=(1, 2))[None], draft.scale)
    return replace(
        draft,
        sources=source.sources,
        keys=source.keys | draft.keys,
        weight=_combined(np.multiply, weight, scale),
        shift=_combined(np.add, draft.shift, moved),
        ingredients=(*(each._replace(covers=False) for each in source.ingredients), *draft.ingredients),
    )
