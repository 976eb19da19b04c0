"""Where each entry of an ONNX tensor comes from.

Every channel of every draft, at every position, has a number. A tensor is known by the array of those
numbers, so an operator that only moves entries is simply run on it. Once an operator computes, its input is
traced back to the drafts, with the concatenation, the choice of channels and the crop that this takes.
"""

from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError
from expressive.interop.drafts import Draft

MAX_ENTRIES = 2**26
ZERO = 0  # The number of an entry that is padding.


_SCRAMBLED = (
    "its input is not whole channels of earlier layers over one grid of positions. The operators before it "
    "mix channels with positions, pad or repeat entries, or join layers of unlike sizes."
)


class Scrambled(ExpressiveError):
    def __init__(self, message: str = _SCRAMBLED) -> None:
        super().__init__(message)


def check_size(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise ExpressiveError(f"its output has more than {MAX_ENTRIES:,} entries, which is the limit.")


class Gathered(NamedTuple):
    """A tensor of this `shape` that holds each entry of the draft once. `order` sorts it as the draft is."""

    draft: Draft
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
        self.drafts: list[Draft] = []
        self._starts = [ZERO + 1]
        self._gathering: dict[tuple[Any, ...], Draft] = {}

    def add(self, draft: Draft) -> Indices:
        """The numbers of a new draft, as [channel, *positions]."""
        check_size(draft.channels * draft.size)
        self._register(draft)
        return np.arange(*self._starts[-2:]).reshape(draft.channels, *draft.shape)

    def _register(self, draft: Draft) -> None:
        self.drafts.append(draft)
        self._starts.append(self._starts[-1] + draft.channels * draft.size)

    def gathered(self, tensor: Indices) -> Gathered:
        """The draft with exactly the entries of this tensor, in whatever order the tensor has them."""
        flat = tensor.ravel()
        order = None if (flat[1:] > flat[:-1]).all() else np.argsort(flat, kind="stable")
        flat = flat if order is None else flat[order]
        if flat[0] == ZERO or (order is not None and (flat[1:] == flat[:-1]).any()):
            raise Scrambled
        owner = int(np.searchsorted(self._starts, flat[0], "right")) - 1
        size = self.drafts[owner].size
        positions = int(np.searchsorted(flat, flat[0] + size - (flat[0] - self._starts[owner]) % size))
        if len(flat) % positions:
            raise Scrambled
        return Gathered(self.traced(flat.reshape(-1, positions)), tensor.shape, order)

    def runs_of_one_shape(self, features: Indices) -> list[slice]:
        """A flat tensor, cut wherever it goes on with a draft that has other positions."""
        shapes = list(dict.fromkeys(draft.shape for draft in self.drafts))
        kinds = np.array([shapes.index(draft.shape) for draft in self.drafts])
        changes = np.flatnonzero(np.diff(kinds[np.searchsorted(self._starts, features, "right") - 1])) + 1
        return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(features)])]

    def traced(self, table: Indices) -> Draft:
        """The draft whose entries are those of this array [channel, position]."""
        firsts = table[:, 0]
        if firsts.min() == ZERO:
            raise Scrambled
        owners = np.searchsorted(self._starts, firsts, "right") - 1
        places = list(dict.fromkeys(owners.tolist()))
        sources = tuple(self.drafts[place] for place in places)
        shape, offsets = sources[0].shape, table[0] - table[0, 0]
        sizes = np.array([draft.size for draft in self.drafts])[owners]
        channels, corners = np.divmod(firsts - np.array(self._starts)[owners], sizes)
        alike = all(source.shape == shape for source in sources) and not np.ptp(corners)
        if not (alike and (table - firsts[:, None] == offsets).all()):
            return self._stacked(np.split(table, np.flatnonzero(np.diff(owners)) + 1))
        crop = _crop(corners[0] + offsets, shape)
        widths = np.cumsum([0, *(source.channels for source in sources)])
        before = dict(zip(places, widths.tolist()))
        take = [before[owner] + channel for owner, channel in zip(owners.tolist(), channels.tolist())]
        draft = self._step(sources, "join", "concat", int(widths[-1]), shape) if sources[1:] else sources[0]
        if take != list(range(draft.channels)):
            draft = self._step((draft,), "take", tuple(take), len(take), shape)
        if (kept := tuple(len(range(*bounds)) for bounds in crop)) != shape:
            draft = self._step((draft,), "crop", crop, len(take), kept)
        return draft

    def _stacked(self, tables: list[Indices]) -> Draft:
        """Parts of several drafts that are each cropped in their own way, concatenated."""
        parts = tuple(map(self.traced, tables)) if len(tables) > 1 else ()
        if len({part.shape for part in parts}) != 1:
            raise Scrambled
        return self._step(parts, "join", "concat", sum(part.channels for part in parts), parts[0].shape)

    def _step(self, sources: tuple[Draft, ...], key: str, value: Any, channels: int, shape: Shape) -> Draft:
        """Operators that read the same tensor share the drafts that gather it."""
        if (sources, key, value) not in self._gathering:
            self._gathering[sources, key, value] = Draft(sources, channels, shape, {key: value})
            self._register(self._gathering[sources, key, value])
        return self._gathering[sources, key, value]


def _crop(positions: Indices, shape: Shape) -> tuple[tuple[int, int, int], ...]:
    """The start, stop and step along each axis that give these positions, in this order."""
    if positions.min() < 0 or positions.max() >= prod(shape):
        raise Scrambled
    axes = [np.unique(axis).tolist() for axis in np.unravel_index(positions, shape)]
    crop = tuple((axis[0], axis[-1] + 1, axis[1] - axis[0] if axis[1:] else 1) for axis in axes)
    grid = np.arange(prod(shape)).reshape(shape)[tuple(slice(*bounds) for bounds in crop)]
    if not np.array_equal(grid.ravel(), positions):
        raise Scrambled
    return crop
