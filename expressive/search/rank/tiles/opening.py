"""The lanes of a gadget, from the patches up to its tests."""

from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.search.rank.tiles.gadgets import Gadget, Taps
from expressive.search.rank.tiles.lanes import Held, Read, Row, Rows
from expressive.search.rank.tiles.route import Route, dilution

LEFT, RIGHT = "left", "right"


class Opening(NamedTuple):
    """The lanes of the patches, and those of the first stages. The last of these stages makes the tests."""

    at_patches: Held
    stages: list[Rows]


def opening_of(gadget: Gadget, route: Route) -> Opening:
    at_patches = {
        lane: {template: digit - gadget.lowered for template, digit in enumerate(digits)}
        for lane, digits in zip((LEFT, RIGHT), gadget.code)
    }
    tests = {f"alarm {number}": _test(gadget, route, test) for number, test in enumerate(gadget.tests)}
    return Opening(at_patches, [*(_approach(gadget, taps) for taps in gadget.approach), tests])


def _approach(gadget: Gadget, taps: Taps) -> Rows:
    rows = {LEFT: Row([Read(LEFT, taps.left)])}
    if not gadget.arms_agree:
        rows[RIGHT] = Row([Read(RIGHT, taps.right)])
    return rows


def _test(gadget: Gadget, route: Route, test: tuple[Taps, ...]) -> Row:
    if gadget.fills_window:
        return Row([Read(LEFT, test[0].left, -1)], 1)
    before, has_bias = route[: gadget.depth], route[gadget.depth].linear.bias
    # Poolings shrink a digit beside a constant. A bias shrinks with it, and otherwise the weights make up.
    gain = 1 if has_bias else dilution(before)
    places = gadget.places(len(test))
    reads = []
    for pair, place in zip(test, places):
        left = Read(LEFT, pair.left, gain * place)
        right = Read(LEFT if gadget.arms_agree else RIGHT, pair.right, gain * place)
        reads += [left] if left == right else [left, right]
    limit = gadget.limit(len(test)) - 2 * gadget.lowered * sum(places)
    return Row(reads, Fraction(-limit, _divisor(before) if has_bias else 1))


def _divisor(stages: Route) -> int:
    """By how much these stages divide, in typical windows."""
    return prod(int(np.bincount(node.divisors).argmax()) for stage in stages for node, _ in stage.poolings)
