"""The tests that a layer can make.

A gadget has two *arms*. Each follows one tap of every layer down to the patches, and reads a patch's template
as a digit. The background is 0. The test passes if the two arms add up to a limit K at most:

                          b = 0  1  2
                      a = 0   0  0  0
    ReLU(a + b - K)       1   0  0  1        The zeros form a triangle, of rank K + 1.
                          2   0  1  2

One arm beside the background never fails, so a shared kernel may make the test everywhere.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, comb
from typing import NamedTuple

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.short_weights import short_range
from expressive.checker.wiring.nodes import Slide
from expressive.search.rank.tiles.route import Route, Stage, dilution

MOST_SETTINGS = 81  # Of one side of a tile.
_MOST_TESTS = 16  # Of one kernel.
_MOST_COUNTED = 16  # Patches in one arm.

Direction = tuple[
    int, ...
]  # On each axis, how far the right arm may lie from the left, in taps of one kernel.


class Taps(NamedTuple):
    """One tap for each arm."""

    left: int
    right: int


class Code(NamedTuple):
    """For each arm, the digits of the first few templates."""

    left: tuple[int, ...]
    right: tuple[int, ...]

    @classmethod
    def plain(cls, base: int) -> "Code":
        return cls(tuple(range(base)), tuple(range(base)))


@dataclass(frozen=True)
class Gadget:
    """The arms take the taps of `approach` through the first stages, and the next stage makes the `tests`.

    Each test has a channel. If it lists several pairs of taps, they read the digits of two longer numbers.
    """

    approach: tuple[Taps, ...]
    tests: tuple[tuple[Taps, ...], ...]
    code: Code
    count: int = 1  # How many patches of one arm are varied, if the poolings add them up.
    lowered: int = 0  # A test of patches reads each digit less this, to have shorter weights.
    fills_window: bool = False  # Instead of a sum, it tests whether a window has no background left.

    @property
    def depth(self) -> int:
        """The number of the stage that tests."""
        return len(self.approach)

    @property
    def arms_agree(self) -> bool:
        """Whether one channel serves both arms on the approach."""
        return self.code.left == self.code.right and all(left == right for left, right in self.approach)

    def places(self, digits: int) -> tuple[int, ...]:
        """The place values in a number of so many digits."""
        return tuple(len(self.code.left) ** place for place in range(digits))

    def limit(self, digits: int) -> int:
        """K, the most that one arm can read."""
        return self.count * max(self.code.left) * sum(self.places(digits))


def largest_weight(graph: Graph) -> int:
    """Without `weight_bits`, weights are kept to 32 bits."""
    return short_range(graph.net.weight_bits or 32)[-1]


# Which taps are compared.


def spans(route: Route) -> range:
    """The distances between two taps of a kernel, from the longest."""
    sizes = [size for stage in route if stage.linear.size > 1 for size in stage.kernel]
    return range(max([2, *sizes]) - 1, 0, -1)


def directions(graph: Graph, span: int) -> list[Direction]:
    """Along the axes and the diagonals, one of each two opposite directions."""
    still = (0,) * len(graph.shape)
    return [each for each in product((0, span, -span), repeat=len(graph.shape)) if each > still]


def far_taps(stage: Stage, direction: Direction) -> Taps:
    """The taps that lie furthest against a direction and along it. Without a kernel, both are its own tap."""
    if len(stage.kernel) != len(direction) or stage.linear.size == 1:
        return Taps(stage.own_tap, stage.own_tap)
    ends = []
    for way, size, own in zip(direction, stage.kernel, np.unravel_index(stage.own_tap, stage.kernel)):
        distance = min(abs(way), size - 1)
        low = min(max(int(own) - distance // 2, 0), size - 1 - distance)
        ends.append((low, low + distance) if way >= 0 else (low + distance, low))
    return Taps(*map(stage.tap_at, zip(*ends)))


def kernel_pairs(stage: Stage, direction: Direction) -> Iterator[list[Taps]]:
    """Lists of pairs of taps at one distance, with a pair for each phase of the stride that has one.

    The longest distance fits one phase only. So one that is shorter, and fits them all, is tried too.
    """
    slides = stage.linear.slides
    if len(slides) != len(direction) or len(stage.taps) == 1:
        yield [Taps(stage.own_tap, stage.own_tap)]
        return
    longest = tuple(slide.size - 1 for slide in slides)
    for_all_phases = tuple(max(slide.size - slide.stride, min(slide.size - 1, 1)) for slide in slides)
    for limits in dict.fromkeys([longest, for_all_phases]):
        steps = zip(slides, direction, limits)
        axes = [_phases(slide, max(-most, min(way, most))) for slide, way, most in steps]
        yield [Taps(*map(stage.tap_at, zip(*of_axes))) for of_axes in product(*axes)][:_MOST_TESTS]


def _phases(slide: Slide, distance: int) -> list[tuple[int, int]]:
    """On one axis, up to `stride` neighbouring pairs of places at this distance, that read little padding."""
    pairs = [(at, at + distance) for at in range(slide.size) if 0 <= at + distance < slide.size]
    first = max(min(slide.before, len(pairs) - slide.stride), 0)
    return pairs[first : first + slide.stride]


# What the digits are.


def coded(
    graph: Graph, route: Route, approach: tuple[Taps, ...], pairs: list[Taps], base: int
) -> list[Gadget]:
    """The gadgets with a test for each pair, on up to `base` templates, as far as the weights allow."""
    largest, before = largest_weight(graph), route[: len(approach)]
    base = min(base, graph.templates, largest + 1 if approach else 2 * largest + 1)
    plain = Gadget(approach, tuple((pair,) for pair in pairs), Code.plain(base))
    is_one_window = all(left == right for left, right in (*approach, *pairs))
    if not approach and is_one_window:
        return []
    if base > largest + 1:  # Lowered digits cannot be compared with padding, so fewer templates may gain.
        return [replace(plain, lowered=base - 1 - largest), replace(plain, code=Code.plain(largest + 1))]
    if dilution(before) > 1:
        gain = 1 if route[len(approach)].linear.bias else dilution(before)
        return list(_counting(plain, dilution(before), largest // gain, is_one_window))
    if not is_one_window:
        return [plain]
    # A maximum does not count. So the window is filled, or else each arm has templates of its own.
    found = [replace(plain, code=Code((1,), (1,)), fills_window=True)]
    digits = tuple(range(1, min(base, (graph.templates + 1) // 2)))
    if digits:
        found.append(replace(plain, code=Code((0, *digits), (0, *(0 for _ in digits), *digits))))
    return found


def _counting(plain: Gadget, window: int, largest: int, is_one_window: bool) -> Iterator[Gadget]:
    """Under sums an arm can count. With powers as its digits, it counts each template by itself."""
    base = len(plain.code.left)
    for count in sorted({1, 2, window // 2, window}):
        powers = (0, *((count + 1) ** place for place in range(base - 1)))
        if count > _MOST_COUNTED or count * (base - 1) >= MOST_SETTINGS:
            return
        is_small = comb(count + base - 1, count) <= MOST_SETTINGS and count * powers[-1] <= largest
        if count > 1 and is_small and not is_one_window:
            complements = tuple(powers[-1] - digit for digit in reversed(powers))
            yield replace(plain, count=count, code=Code(powers, complements))
        else:
            yield replace(plain, count=count)


def with_long_numbers(graph: Graph, gadget: Gadget, channels: int) -> Gadget:
    """If there are more pairs than channels, each test takes as many as its table and its weights allow."""
    pairs, most = [pair for [pair] in gadget.tests], min(MOST_SETTINGS, largest_weight(graph) + 1)
    digits = 1
    while digits < ceil(len(pairs) / channels) and len(gadget.code.left) ** (digits + 1) <= most:
        digits += 1
    return replace(gadget, tests=tuple(tuple(pairs[at : at + digits]) for at in range(0, len(pairs), digits)))
