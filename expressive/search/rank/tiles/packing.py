"""As many copies of a gadget as the partition allows.

A *view* is what one test reads at one position. Each tile is a row patch and a column patch in the two arms
of one view, and no view may hold patches of two tiles.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.rules.tiles.inputs import Variable
from expressive.checker.wiring.nodes import Indices, Linear, Node, Reduce
from expressive.search.rank.tiles.gadgets import Gadget, Taps
from expressive.search.rank.tiles.route import Stage, is_in

Mask = NDArray[np.bool_]
Tile = tuple[Variable, Variable]  # Of the rows, and of the columns.


class Field(NamedTuple):
    """What one arm reads at the positions of a node: position p reads `patches[starts[p]:starts[p + 1]]`."""

    starts: Indices
    patches: Indices

    @property
    def positions(self) -> Indices:
        """The position of each entry of `patches`."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def gathered(self, node: Node, sites: Indices) -> "Field":
        """What each of these sites reads, if this is the field of their node. Other sites read nothing."""
        inside = is_in(node, sites)
        positions = np.where(inside, sites - node.first, 0)
        sizes = np.diff(self.starts)[positions] * inside
        starts = np.concatenate([[0], np.cumsum(sizes)])
        places = np.arange(starts[-1]) + np.repeat(self.starts[positions] - starts[:-1], sizes)
        return Field(starts, self.patches[places])

    def at_tap(self, stage: Stage, tap: int) -> "Field":
        return self.gathered(stage.source, stage.linear.taps[:, tap])

    def after(self, stage: Stage, tap: int) -> "Field":
        """The field of the stage's last node, if the arm takes this tap."""
        field = self.at_tap(stage, tap)
        for below, node in stage.steps:
            if isinstance(node, Linear | Reduce):
                read = field.gathered(below, node.reads)
                field = Field(read.starts[node.starts], read.patches)
        return field

    def sees(self, patches: Mask) -> Mask:
        """For each position, whether it reads one of these."""
        counts = np.concatenate([[0], np.cumsum(patches[self.patches])])
        return np.diff(counts[self.starts]) > 0


Arms = tuple[Field, Field]


def arms_at_patches(size: int) -> Arms:
    field = Field(np.arange(size + 1), np.arange(size))
    return field, field


def pack(gadget: Gadget, stage: Stage, arms: Arms, is_row: Mask) -> list[Tile]:
    """The tiles of a gadget whose `arms` have reached the source of this stage."""
    views = {pair: _views(stage, arms, pair) for test in gadget.tests for pair in test}
    if stage.linear.size == 1 and any(len(test) > 1 for test in gadget.tests):
        return [_tile(gadget, [next(_meetings(views[pair], is_row)) for pair in test], is_row) for test in gadget.tests]
    meetings = {pair: _crossing(each, is_row) for pair, each in views.items()}
    useful = np.zeros(len(is_row), bool)
    for pair, (left, right) in views.items():
        for field in (left, right):
            useful[field.patches[meetings[pair][field.positions]]] = True
    if gadget.lowered:  # Padding then looks like a digit above 0.
        for left, right in views.values():
            for field, other in ((left, right), (right, left)):
                useful[field.patches[np.diff(other.starts)[field.positions] == 0]] = False
    listed = [view for each in views.values() for view in _listed(each, useful)]
    return [_tile(gadget, [pair], is_row) for pair in disjoint_pairs(listed, is_row.tolist())]


def dense_pairs(stage: Stage, arms: Arms, is_row: Mask) -> list[Taps]:
    """For a layer of one position: each tap that reads a row patch, with another that reads a column patch."""
    left, right = (field.gathered(stage.source, stage.linear.taps[0]) for field in arms)
    with_rows, with_columns = left.sees(is_row), right.sees(~is_row)
    # A tap that reads both sides joins the side that has fewer.
    of_rows = np.flatnonzero(with_rows & ~with_columns).tolist()
    of_columns = np.flatnonzero(with_columns & ~with_rows).tolist()
    for tap in np.flatnonzero(with_rows & with_columns).tolist():
        min(of_rows, of_columns, key=len).append(tap)
    return list(map(Taps, of_rows, of_columns))


def _views(stage: Stage, arms: Arms, pair: Taps) -> Arms:
    return arms[0].at_tap(stage, pair.left), arms[1].at_tap(stage, pair.right)


def _crossing(views: Arms, is_row: Mask) -> Mask:
    """For each position, whether its arms read patches of different sides."""
    left, right = views
    return (left.sees(is_row) & right.sees(~is_row)) | (left.sees(~is_row) & right.sees(is_row))


def _meetings(views: Arms, is_row: Mask) -> Iterator[tuple[int, int]]:
    """Each row patch of the left arm with each column patch of the right arm."""
    left, right = (field.patches for field in views)
    return product(left[is_row[left]].tolist(), right[~is_row[right]].tolist())


View = tuple[list[int], list[int]]


def _listed(views: Arms, useful: Mask) -> list[View]:
    """The useful patches of each arm, at each position that has some."""
    listed: dict[int, View] = defaultdict(lambda: ([], []))
    for arm, field in enumerate(views):
        kept = useful[field.patches]
        for position, patch in zip(field.positions[kept].tolist(), field.patches[kept].tolist()):
            listed[position][arm].append(patch)
    return [listed[position] for position in sorted(listed)]


def disjoint_pairs(views: list[View], is_row: list[bool]) -> Iterator[tuple[int, int]]:
    """Pairs of a left and a right patch. Each takes all the views of its patches, so few views come first."""
    views_of: dict[int, list[int]] = defaultdict(list)
    for number, (left, right) in enumerate(views):
        for patch in left + right:
            views_of[patch].append(number)
    blocked: set[int] = set()  # The patches in the views that are taken.

    def best(patches: list[int], side: bool) -> int | None:
        allowed = (patch for patch in patches if is_row[patch] == side and patch not in blocked)
        return min(allowed, key=lambda patch: len(views_of[patch]), default=None)

    for left, right in sorted(views, key=lambda view: len(view[0]) + len(view[1])):
        for side in (True, False):
            first, second = best(left, side), best(right, not side)
            if first is not None and second is not None:
                yield first, second
                for number in views_of[first] + views_of[second]:
                    blocked.update(*views[number])


def _tile(gadget: Gadget, pairs: list[tuple[int, int]], is_row: Mask) -> Tile:
    """Each arm's patches take all the templates of its code."""
    left, right = (
        Variable(patches, tuple(product(templates, repeat=len(pairs))))
        for patches, templates in zip(zip(*pairs), gadget.code)
    )
    return (left, right) if is_row[left.patches[0]] else (right, left)
