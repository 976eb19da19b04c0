"""Which axes of a model's input are positions, and which hold its channels."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError, quoted

_FEW_CHANNELS = 4
_MOST_ENTRIES = 2**24


class Layout(NamedTuple):
    """One input has these `sides`. It holds `channels` at the positions of `shape`, first or `last`."""

    sides: Shape
    channels: int
    shape: Shape
    last: bool = False

    def arranged(self, images: Array) -> Array:
        """A batch [input, channel, *shape], as the model takes it."""
        return (np.moveaxis(images, 1, -1) if self.last else images).reshape(len(images), *self.sides)

    def __str__(self) -> str:
        patches, order = "x".join(map(str, self.shape)), "last" if self.last else "first"
        if self.channels == 1:
            return f"{patches} patches of 1 channel"
        return f"{patches} patches of {self.channels} channels, which come {order}"


def layouts(sides: Shape, patches: Shape | None = None) -> list[Layout]:
    """The ways to read an input of these sides, the likeliest first. `patches` narrows them."""
    if patches:
        channels, rest = divmod(prod(sides), prod(patches))
        if rest:
            raise ExpressiveError(f"an input of {list(sides)} does not split into {prod(patches):,} patches.")
        long = [side for side in sides if side > 1]
        last = len(long) > 1 and long[-1] == channels
        orders = [False, True] if last and long[0] == channels else [last]
        return [Layout(sides, channels, patches, order) for order in orders]
    if len(sides) > 3:
        raise ExpressiveError(f"the input has {len(sides) - 1} axes of positions. The limit is 2.")
    found = []
    if len(sides) > 1:
        found += [Layout(sides, sides[0], sides[1:]), Layout(sides, sides[-1], sides[:-1], sides[-1] > 1)]
    if len(sides) < 3:
        found.append(Layout(sides, 1, sides))
    # Of two axes, a short one is more likely the channels than the side of an image.
    short = len(sides) == 2 and min(sides) <= _FEW_CHANNELS
    return sorted(dict.fromkeys(found), key=lambda each: (short and each.shape == sides, each.channels))


def batched_layouts(
    declared: Shape, input_shape: Shape | None, patches: Shape | None
) -> Iterator[tuple[Layout, int]]:
    """The ways to read a model's input, each with its batch size, which is 0 if it has no batch axis.

    The model has `declared` these sides, with 0 for an open one. The user may have given the other two.
    """
    ways = []  # The batch size, and the sides of one input.
    if len(declared) != 1:
        ways.append((declared[0] or 1, declared[1:]) if declared else (1, ()))
    if len(declared) == 1 or (len(declared) in (2, 3) and declared[0] > 1):
        ways.append((0, declared))
    if input_shape:
        ways.sort(key=lambda way: way[1] != input_shape)
    for place, (batch, open_sides) in enumerate(ways):
        try:
            sides = _fixed_sides(open_sides, input_shape, patches or ())
        except ExpressiveError:
            if place == 0:
                raise
            continue
        positions = patches or (input_shape[1:] if input_shape and input_shape != sides else None)
        if positions and prod(sides) % prod(positions) == 0:
            yield from ((layout, batch) for layout in layouts(sides, positions))
        # Patches that are not the model's change the network afterwards, as any key does.
        if len(sides) <= 3 or not positions:
            yield from ((layout, batch) for layout in layouts(sides))


def _fixed_sides(declared: Shape, input_shape: Shape | None, patches: Shape) -> Shape:
    """The sides of one input. The user supplies those that the model leaves open."""
    candidates = [declared or input_shape or ()]
    from_patches = [(*declared[:1], *patches), (*patches, *declared[-1:]), patches]
    for given in [input_shape] if input_shape else from_patches:
        if len(given) == len(declared):
            candidates.append(tuple(side or other for side, other in zip(declared, given)))
    sides = next((each for each in candidates if each and all(each)), None)
    if sides is None:
        raise ExpressiveError(
            "the input has no fixed size after its batch axis. Give one, such as --patches 28x28, "
            "or input_shape=(1, 28, 28) from Python."
        )
    if prod(sides) > _MOST_ENTRIES:
        raise ExpressiveError(f"the input {quoted(sides)} has more than {_MOST_ENTRIES:,} entries.")
    if input_shape and sides not in (input_shape, (prod(input_shape),)):
        raise ExpressiveError(f"input_shape is {input_shape}, but the model takes {sides}.")
    return sides


def doubt(layout: Layout, is_confirmed: bool) -> str | None:
    """What to tell the user if the layout is a guess. It is none if the model's operators confirm it."""
    sides, read = layout.sides, f"The input {list(layout.sides)} was read as {layout}."
    if prod(layout.shape) == 1 < layout.channels:
        return f"{read} With one patch, every rank is 1."
    is_usual = len(sides) == 1 or (len(sides) == 3 and sides[0] == layout.channels <= 3 < min(sides[1:]))
    if is_confirmed or is_usual:
        return None
    return f"{read} The model does not say which axes are positions. To choose, give --patches."
