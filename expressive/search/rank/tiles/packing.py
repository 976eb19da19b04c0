"""As many copies of a gadget as the partition allows.

A *view* is what one test reads at one position. A tile has row patches in one arm of a view, and column
patches in the other. No view may compare patches of two tiles.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from expressive.checker.rules.tiles.inputs import Variable
from expressive.checker.wiring.nodes import Indices, Linear, Node, Reduce
from expressive.search.rank.tiles.gadgets import Code, Gadget, Taps
from expressive.search.rank.tiles.route import Mask, Route, Stage, dilution, is_in

View = tuple[list[int], list[int]]  # Some patches of each arm.
Places = tuple[int, ...]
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


def pack(gadget: Gadget, route: Route, arms: Arms, is_row: Mask) -> list[Tile]:
    """The tiles of a gadget whose `arms` have reached the stage that tests."""
    stage = route[gadget.depth]
    if len(gadget.tests[0]) > 1:
        return [
            _long_tile(gadget, [_views(stage, arms, pair) for pair in test], is_row) for test in gadget.tests
        ]
    views = [_views(stage, arms, pair) for [pair] in gadget.tests]
    useful = _useful(gadget, stage, views, is_row)
    listed = [view for each in views for view in _listed(each, useful, stage.reaches_score)]
    if gadget.fills_window:
        return list(_filled_windows([left for left, _ in listed], is_row))
    is_safe = gadget.count >= dilution(route[: gadget.depth])
    tiles = []
    for groups in disjoint_groups(listed, is_row.tolist(), gadget.count, shares_arms=is_safe):
        places = (1,) * len(groups[0]), (1,) * len(groups[1])
        tiles.append(tile_of(groups, places, gadget.code, gadget.limit(1), is_row))
    return [tile for tile in tiles if len(tile[0].settings) > 1]


def _useful(gadget: Gadget, stage: Stage, views: list[Arms], is_row: Mask) -> Mask:
    """The patches of the views that have both sides."""
    useful = np.zeros(len(is_row), bool)
    for arms in views:
        crossing = _crossing(arms, is_row) & stage.reaches_score
        for field in arms:
            useful[field.patches[crossing[field.positions]]] = True
    if gadget.lowered:  # Padding then looks like a digit above 0, so no patch may be compared with it.
        for left, right in views:
            for field, other in ((left, right), (right, left)):
                useful[field.patches[np.diff(other.starts)[field.positions] == 0]] = False
    return useful


def dense_pairs(stage: Stage, arms: Arms, is_row: Mask) -> list[Taps]:
    """In a layer of one position, taps that read a row patch are paired with those that read a column."""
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


def _listed(views: Arms, useful: Mask, is_live: Mask) -> list[View]:
    """The useful patches of each arm, at each live position that has some."""
    listed: dict[int, View] = defaultdict(lambda: ([], []))
    for arm, field in enumerate(views):
        kept = useful[field.patches] & is_live[field.positions]
        for position, patch in zip(field.positions[kept].tolist(), field.patches[kept].tolist()):
            listed[position][arm].append(patch)
    return [listed[position] for position in sorted(listed)]


def disjoint_groups(
    views: list[View], is_row: list[bool], count: int = 1, shares_arms: bool = False
) -> Iterator[View]:
    """From view after view, up to `count` patches of one side in the left arm, and of the other in the right.

    A patch that is taken blocks the other patches in all its views. With `shares_arms` it blocks only those
    of the opposite arm, which is enough if one arm alone never fails a test.
    """
    arms_of: dict[int, list[tuple[int, int]]] = defaultdict(list)  # The views of a patch, each with an arm.
    for number, view in enumerate(views):
        for arm, patches in enumerate(view):
            for patch in patches:
                arms_of[patch].append((number, arm))
    blocked: set[int] = set()
    # A patch in few views blocks few others, so it is preferred.
    order = {patch: (len(places), patch) for patch, places in arms_of.items()}

    def by_side(patches: list[int]) -> View:
        """The row patches and the column patches, the best first."""
        ranked = sorted(set(patches), key=order.__getitem__)
        return [patch for patch in ranked if is_row[patch]], [patch for patch in ranked if not is_row[patch]]

    def pairings(view: View) -> list[View]:
        (left_rows, left_columns), (right_rows, right_columns) = map(by_side, view)
        return [pair for pair in ((left_rows, right_columns), (left_columns, right_rows)) if all(pair)]

    def free(patches: list[int]) -> list[int]:
        return [patch for patch in patches if patch not in blocked][:count]

    def offer(choices: list[View]) -> View:
        return max([(free(left), free(right)) for left, right in choices], key=_merit)

    candidates = [(choices, len(view[0]) + len(view[1])) for view in views if (choices := pairings(view))]
    for choices, _ in sorted(candidates, key=lambda each: (-_merit(offer(each[0])), each[1])):
        left, right = offer(choices)
        if left and right:
            yield left, right
            for number, arm in {place for patch in left + right for place in arms_of[patch]}:
                blocked.update(views[number][1 - arm])
                if not shares_arms:
                    blocked.update(views[number][arm])


def _merit(groups: View) -> int:
    return len(groups[0]) * len(groups[1])


def _filled_windows(windows: list[list[int]], is_row: Mask) -> Iterator[Tile]:
    """Windows that have no patch in common. All their patches of one side change together."""
    taken: set[int] = set()
    for window in sorted(map(set, windows), key=len):
        sides = [tuple(patch for patch in sorted(window) if is_row[patch] == side) for side in (True, False)]
        if all(sides) and taken.isdisjoint(window):
            taken |= window
            row, column = (Variable(side, ((0,) * len(side), (1,) * len(side))) for side in sides)
            yield row, column


def _long_tile(gadget: Gadget, digits: list[Arms], is_row: Mask) -> Tile:
    """In a layer of one position, each digit is a row patch on the left and a column patch on the right."""
    rows = [int(left.patches[is_row[left.patches]][0]) for left, _ in digits]
    columns = [int(right.patches[~is_row[right.patches]][0]) for _, right in digits]
    places = gadget.places(len(digits))
    return tile_of((rows, columns), (places, places), gadget.code, gadget.limit(len(digits)), is_row)


def tile_of(patches: View, places: tuple[Places, Places], code: Code, limit: int, is_row: Mask) -> Tile:
    """Each arm reads its patches' digits, times their places."""
    left, right = map(Variable, map(tuple, patches), _settings(places, code, limit))
    return (left, right) if is_row[left.patches[0]] else (right, left)


@lru_cache(maxsize=256)
def _settings(places: tuple[Places, Places], code: Code, limit: int) -> list[tuple[tuple[int, ...], ...]]:
    """By brute force, one setting of each arm for each different line of the test's table."""
    sums = list(map(_sums, places, code))
    found = []
    for own, other in (sums, sums[::-1]):
        lines: dict[int, tuple[int, ...]] = {}  # By how many of the other arm's sums pass.
        for total in sorted(own):
            lines.setdefault(sum(total + each <= limit for each in other), own[total])
        found.append(tuple(lines.values()))
    return found


def _sums(places: Places, digits: tuple[int, ...]) -> dict[int, tuple[int, ...]]:
    """Each sum that an arm can read, with templates that give it. The sum 0 is the background."""
    sums: dict[int, tuple[int, ...]] = {0: ()}
    for place in places:
        before, sums = sums, {}
        for (total, setting), (template, digit) in product(before.items(), enumerate(digits)):
            sums.setdefault(total + place * digit, (*setting, template))
    return sums
