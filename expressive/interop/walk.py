"""The state between two operators of an ONNX graph, which says where each entry of a tensor comes from.

Every channel of every draft, at every position, has a number. A tensor is known by the array of those
numbers, so an operator that only moves entries is simply run on it. Once an operator computes, its input is
traced back to the drafts, with the concatenation, the choice of channels and the crop that this takes.
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np
import onnx

from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError, quoted
from expressive.interop.constants import check_size
from expressive.interop.drafts import ConstantUse, Crop, DraftTable, Ingredient, IngredientKind
from expressive.interop.freedom import Freedom
from expressive.interop.layout import Layout
from expressive.interop.model import COMPUTED
from expressive.interop.onnx_file import Attribute, attributes_of, data_inputs

ZERO = 0  # The number of an entry that is padding.
_SCRAMBLED = (
    "its input is not whole channels of earlier layers over one grid of positions. The operators before it "
    "mix channels with positions, pad or repeat entries, or join layers of unlike sizes."
)


class Scrambled(ExpressiveError):
    """A tensor cannot be traced back to the drafts. Another layout of the input may still work."""

    def __init__(self, message: str = _SCRAMBLED) -> None:
        super().__init__(message)


class Gathered(NamedTuple):
    """A tensor of this `shape` that holds each entry of the draft once. `order` sorts it as the draft is."""

    draft: DraftTable
    shape: Shape
    order: Indices | None

    def arranged(self, array: Indices) -> Indices:
        """Something that broadcasts over the tensor, as [channel, position] of the draft."""
        spread = np.broadcast_to(array, self.shape)
        return (spread if self.order is None else spread.ravel()[self.order]).reshape(self.draft.channels, -1)

    def restored(self, array: Indices) -> Indices:
        """The reverse: an array in the draft's order, as a tensor."""
        if self.order is None:
            return array.reshape(self.shape)
        tensor = np.empty(array.size, np.int64)
        tensor[self.order] = array.ravel()
        return tensor.reshape(self.shape)


class Entries:
    """The drafts so far. A draft's entries are numbered channel by channel, then row by row."""

    def __init__(self) -> None:
        self.drafts: list[DraftTable] = []
        self._starts = [ZERO + 1]  # The number of each draft's first entry, and the next free number.
        self._gathering: dict[Hashable, DraftTable] = {}

    def add(self, draft: DraftTable) -> Indices:
        """The numbers of a new draft, as [channel, *positions]."""
        check_size(draft.channels * draft.size)
        self._register(draft)
        return np.arange(*self._starts[-2:]).reshape(draft.channels, *draft.shape)

    def _register(self, draft: DraftTable) -> None:
        self.drafts.append(draft)
        self._starts.append(self._starts[-1] + draft.channels * draft.size)

    def _owners(self, numbers: Indices) -> Indices:
        """The place in `drafts` of the draft that has each of these entries."""
        return np.searchsorted(self._starts, numbers, "right") - 1

    def gathered(self, tensor: Indices) -> Gathered:
        """The draft with exactly the entries of this tensor, in whatever order the tensor has them."""
        flat = tensor.ravel()
        order = None if (flat[1:] > flat[:-1]).all() else np.argsort(flat, kind="stable")
        flat = flat if order is None else flat[order]
        if flat[0] == ZERO or (order is not None and (flat[1:] == flat[:-1]).any()):
            raise Scrambled
        # The entries that the tensor has of its first channel tell the number of positions.
        owner = int(self._owners(flat[0]))
        size = self.drafts[owner].size
        next_channel = flat[0] + size - (flat[0] - self._starts[owner]) % size
        positions = int(np.searchsorted(flat, next_channel))
        if len(flat) % positions:
            raise Scrambled
        return Gathered(self.traced(flat.reshape(-1, positions)), tensor.shape, order)

    def runs_of_one_shape(self, features: Indices) -> list[slice]:
        """A flat tensor, cut wherever it goes on with a draft that has other positions."""
        shapes = list(dict.fromkeys(draft.shape for draft in self.drafts))
        kinds = np.array([shapes.index(draft.shape) for draft in self.drafts])
        changes = np.flatnonzero(np.diff(kinds[self._owners(features)])) + 1
        return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(features)])]

    def traced(self, table: Indices) -> DraftTable:
        """The draft whose entries are those of this array [channel, position]."""
        firsts = table[:, 0]
        if firsts.min() == ZERO:
            raise Scrambled
        owners = self._owners(firsts)
        places = list(dict.fromkeys(owners.tolist()))
        sources = tuple(self.drafts[place] for place in places)
        shape, offsets = sources[0].shape, table[0] - table[0, 0]
        sizes = np.array([draft.size for draft in self.drafts])[owners]
        # Each row is a channel of its owner, from some corner on. All rows must have the same positions.
        channels, corners = np.divmod(firsts - np.array(self._starts)[owners], sizes)
        alike = all(source.shape == shape for source in sources) and not np.ptp(corners)
        if not (alike and (table - firsts[:, None] == offsets).all()):
            return self._stacked(np.split(table, np.flatnonzero(np.diff(owners)) + 1))
        crop = _crop(corners[0] + offsets, shape)
        widths = np.cumsum([0, *(source.channels for source in sources)])
        before = dict(zip(places, widths.tolist()))
        take = [before[owner] + channel for owner, channel in zip(owners.tolist(), channels.tolist())]
        draft = self._concatenated(sources) if len(sources) > 1 else sources[0]
        if take != list(range(draft.channels)):
            draft = self._gatherer((draft,), "take", tuple(take), len(take), shape)
        kept = tuple(len(range(*bounds)) for bounds in crop)
        if kept != shape:
            draft = self._gatherer((draft,), "crop", crop, len(take), kept)
        return draft

    def _stacked(self, tables: list[Indices]) -> DraftTable:
        """Parts of several drafts that are each cropped in their own way, concatenated."""
        parts = tuple(map(self.traced, tables)) if len(tables) > 1 else ()
        if len({part.shape for part in parts}) != 1:
            raise Scrambled
        return self._concatenated(parts)

    def _concatenated(self, parts: tuple[DraftTable, ...]) -> DraftTable:
        return self._gatherer(parts, "join", "concat", sum(part.channels for part in parts), parts[0].shape)

    def _gatherer(
        self, sources: tuple[DraftTable, ...], key: str, value: Hashable, channels: int, shape: Shape
    ) -> DraftTable:
        """The draft with just this key. Operators that read the same tensor share it."""
        if (sources, key, value) not in self._gathering:
            self._gathering[sources, key, value] = DraftTable(sources, channels, shape, {key: value})
            self._register(self._gathering[sources, key, value])
        return self._gathering[sources, key, value]


def _crop(positions: Indices, shape: Shape) -> Crop:
    """The start, stop and step along each axis that give these positions, in this order."""
    if positions.min() < 0 or positions.max() >= prod(shape):
        raise Scrambled
    axes = [np.unique(axis).tolist() for axis in np.unravel_index(positions, shape)]
    crop = tuple((axis[0], axis[-1] + 1, axis[1] - axis[0] if len(axis) > 1 else 1) for axis in axes)
    grid = np.arange(prod(shape)).reshape(shape)[tuple(slice(*bounds) for bounds in crop)]
    if not np.array_equal(grid.ravel(), positions):
        raise Scrambled
    return crop


class Walk:
    """One pass over a graph, whose input has this layout and this `batch` size, or with 0 no batch axis.

    Constants whose origin is `held` count as fixed at their present values.
    """

    node: onnx.NodeProto  # The operator in hand.
    attributes: dict[str, Attribute]

    def __init__(
        self, freedom: Freedom, input_name: str, layout: Layout, batch: int, held: frozenset[Hashable]
    ) -> None:
        self.freedom, self.constants, self.held = freedom, freedom.constants, held
        self.layout, self.batch = layout, batch
        self.steps = 0  # The operators so far.
        self.uses: dict[ConstantUse, str] = {}  # The name of each constant that meets the data.
        self.weight_uses: set[ConstantUse] = set()  # Those of them that are read as weights.
        self.notes: dict[str, None] = {}
        self.doubts: list[str] = []  # Why a constant that is read as fixed may be a parameter.
        self.scored: Indices | slice = slice(None)  # The entries of the output that are read as scores.
        # What the last operator that tells positions from channels read, as [channel, *positions].
        self.slides_over: Shape | None = None
        self.entries = Entries()
        image = layout.arranged(self.entries.add(DraftTable((), layout.channels, layout.shape))[None])
        # The entries of each tensor that depends on the input, for a batch of one.
        self.tensors: dict[str, Indices] = {input_name: image if batch else image[0]}

    def enter(self, node: onnx.NodeProto) -> None:
        self.node, self.attributes = node, attributes_of(node)
        self.steps += 1

    def record_uses(self) -> None:
        for index, name in enumerate(self.node.input):
            if name in self.constants and name in data_inputs(self.node):
                self.uses[ConstantUse(self.steps, index)] = name

    def ingredient(self, kind: IngredientKind, index: int) -> Ingredient:
        """This input of the operator in hand, read as weights."""
        self.weight_uses.add(ConstantUse(self.steps, index))
        name = self.constant(index)
        if self.freedom.of(name).limit and kind == "matrix" and not self.constants.is_stored(name):
            self.note(COMPUTED)
        return Ingredient(kind, self.node.op_type, ConstantUse(self.steps, index))

    def is_held(self, index: int) -> bool:
        return bool(self.held) and self.constants.origin(self.constant(index)) in self.held

    def is_fixed(self, index: int) -> bool:
        return not self.freedom.of(self.constant(index)).depends or self.is_held(index)

    def is_zero(self, index: int) -> bool:
        value = self.constants.value_or_none(self.constant(index))
        return value is not None and not value.any()

    def operand(self, index: int) -> str:
        return str(self.node.input[index]) if index < len(self.node.input) else ""

    def data(self, index: int = 0) -> Indices:
        if self.operand(index) not in self.tensors:
            raise ExpressiveError(f"its input number {index + 1} must be computed from the model's input.")
        return np.asarray(self.tensors[self.operand(index)])

    def constant(self, index: int) -> str:
        if self.operand(index) not in self.constants:
            raise ExpressiveError(f"its input {quoted(self.operand(index))} must be a constant.")
        return self.operand(index)

    def setting(self, name: str, index: int, default: object) -> Attribute:
        """A value that older opsets give as an attribute, and newer ones as an input."""
        if self.operand(index):
            return self.constants.value(self.constant(index))
        return self.attributes.get(name, default)

    def origin(self) -> tuple[Hashable, ...]:
        """What the operator in hand does with which weights."""
        indices = (
            index
            for index in range(len(self.node.input))
            if ConstantUse(self.steps, index) in self.weight_uses
        )
        constants = ((index, self.constants.origin(self.operand(index))) for index in indices)
        return self.node.op_type, *constants, *map(self.attributes.get, ("transA", "transB", "alpha", "beta"))

    def add(self, draft: DraftTable) -> Indices:
        """The entries of a draft that the operator in hand makes."""
        return self.entries.add(replace(draft, operators=(self.node.op_type,)))

    def note(self, text: str) -> None:
        self.notes[text] = None
