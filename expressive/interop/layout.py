"""Which axes of a model's input are positions, and which hold its channels."""

from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError

_FEW_CHANNELS = 4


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
        order = "" if self.channels == 1 else f"s, which come {'last' if self.last else 'first'}"
        return f"{'x'.join(map(str, self.shape))} patches of {self.channels} channel{order}"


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
    found = [Layout(sides, sides[0], sides[1:]), Layout(sides, sides[-1], sides[:-1], sides[-1] > 1)]
    found = found * (len(sides) > 1) + [Layout(sides, 1, sides)] * (len(sides) < 3)
    # Of two axes, a short one is more likely the channels than the side of an image.
    short = len(sides) == 2 and min(sides) <= _FEW_CHANNELS
    return sorted(dict.fromkeys(found), key=lambda each: (short and each.shape == sides, each.channels))


def doubt(layout: Layout, is_used: bool) -> str | None:
    """What to tell the user if the layout is a guess. It is none where the model's operators `use` it."""
    sides, read = layout.sides, f"The input {list(layout.sides)} was read as {layout}."
    if prod(layout.shape) == 1 < layout.channels:
        return f"{read} With one patch, every rank is 1."
    is_usual = len(sides) == 1 or (len(sides) == 3 and sides[0] == layout.channels <= 3 < min(sides[1:]))
    if is_used or is_usual:
        return None
    return f"{read} The model does not say which axes are positions. To choose, give --patches."
