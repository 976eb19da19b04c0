"""The tests that a layer can make.

A gadget has two *arms*. Each follows one tap of every layer down to the patches, and reads a patch's template
as a digit from 0 to K. The background is 0. The test passes if the two digits add up to K at most:

                          b = 0  1  2
                      a = 0   0  0  0
    ReLU(a + b - K)       1   0  0  1        The zeros form a triangle, of rank K + 1.
                          2   0  1  2

One digit beside the background never fails, so a shared kernel may make the test everywhere.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.short_weights import short_range
from expressive.search.rank.tiles.route import Route, Stage

MOST_SETTINGS = 81  # Of one side of a tile.
_MOST_TESTS = 16  # Of one kernel.

Direction = tuple[int, ...]  # -1, 0 or 1 for each axis.


class Taps(NamedTuple):
    """One tap for each arm."""

    left: int
    right: int


class Code(NamedTuple):
    """For each arm, the templates that stand for the digits 0, 1, 2 and so on."""

    left: tuple[int, ...]
    right: tuple[int, ...]

    @property
    def base(self) -> int:
        return len(self.left)


@dataclass(frozen=True)
class Gadget:
    """The arms take the taps of `approach` through the first stages, and the next stage makes the `tests`.

    Each test has a channel. If it lists several pairs of taps, they read the digits of two longer numbers.
    A test of patches may read each digit less `lowered`, to have shorter weights.
    """

    approach: tuple[Taps, ...]
    tests: tuple[tuple[Taps, ...], ...]
    code: Code
    lowered: int = 0

    @property
    def depth(self) -> int:
        """The number of the stage that tests."""
        return len(self.approach)

    @property
    def arms_agree(self) -> bool:
        """Whether one channel serves both arms on the approach."""
        return self.code.left == self.code.right and all(left == right for left, right in self.approach)


def largest_weight(graph: Graph) -> int:
    """Without `weight_bits`, weights are kept to 32 bits."""
    return short_range(graph.net.weight_bits or 32)[-1]


def directions(graph: Graph) -> list[Direction]:
    """One of each two opposite directions."""
    still = (0,) * len(graph.shape)
    return [each for each in product((0, 1, -1), repeat=len(graph.shape)) if each > still]


def far_taps(stage: Stage, direction: Direction) -> Taps:
    """The taps that lie furthest against a direction and along it. Without a kernel, both are its own tap."""
    sizes = [slide.size for slide in stage.linear.slides]
    if len(sizes) != len(direction) or stage.linear.size == 1:
        return Taps(stage.own_tap, stage.own_tap)
    own = np.unravel_index(stage.own_tap, sizes)
    ends = [{0: (at, at), 1: (0, size - 1), -1: (size - 1, 0)}[way] for way, size, at in zip(direction, sizes, own)]
    return Taps(*(int(np.ravel_multi_index(place, sizes)) for place in zip(*ends)))


def kernel_tests(stage: Stage, direction: Direction) -> Iterator[list[Taps]]:
    """Lists of pairs of taps at one distance, with a pair for each phase of the stride that has one.

    The longest distance fits one phase only. So one that is shorter, and fits them all, is tried too.
    """
    slides = stage.linear.slides
    if len(slides) != len(direction) or len(stage.taps) == 1:
        yield [Taps(stage.own_tap, stage.own_tap)]
        return
    sizes = [slide.size for slide in slides]
    longest = [slide.size - 1 for slide in slides]
    for_all_phases = [max(slide.size - slide.stride, min(slide.size - 1, 1)) for slide in slides]
    for distances in dict.fromkeys([tuple(longest), tuple(for_all_phases)]):
        axes = [_phases(slide.size, slide.stride, way * far) for slide, way, far in zip(slides, direction, distances)]
        pairs = [zip(*of_axes) for of_axes in product(*axes)][:_MOST_TESTS]
        yield [Taps(*(int(np.ravel_multi_index(place, sizes)) for place in pair)) for pair in pairs]


def _phases(size: int, stride: int, distance: int) -> list[tuple[int, int]]:
    """On one axis, up to `stride` neighbouring pairs of places at this distance, from the kernel's middle."""
    pairs = [(at, at + distance) for at in range(size) if 0 <= at + distance < size]
    first = max(len(pairs) - stride + 1, 0) // 2
    return pairs[first : first + stride]


def coded(
    graph: Graph, route: Route, approach: tuple[Taps, ...], pairs: list[Taps], most_base: int
) -> Gadget | None:
    """The gadget with a test for each pair, and the most templates that the weights can tell apart."""
    tests, largest = tuple((pair,) for pair in pairs), largest_weight(graph)
    base = min(graph.templates, most_base, largest + 1)
    if any(left != right for left, right in (*approach, *pairs)):
        if not approach:  # Negative weights double the range.
            base = min(graph.templates, most_base, 2 * largest + 1)
        digits = tuple(range(base))
        return Gadget(approach, tests, Code(digits, digits), lowered=max(base - 1 - largest, 0))
    # Both arms read one window. A sum adds their digits, but under a maximum each needs templates of its own.
    if any(stage.pools_by("additive") for stage in route[: len(approach)]):
        return Gadget(approach, tests, Code(tuple(range(base)), tuple(range(base))))
    base = min(base, (graph.templates + 1) // 2)
    if base < 2 or not approach:
        return None
    return Gadget(approach, tests, Code(tuple(range(base)), (0, *range(base, 2 * base - 1))))
