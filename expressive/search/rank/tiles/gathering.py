"""Markers carry digits through 2x2 maxima, so that a late layer can compare patches that lie far apart.

A maximum forgets which of its members was the largest. So one position of each window is *marked*. It gathers
what all four positions hold, and a ReLU turns the other three off. The markers are part of the background:

    x · x · x · x ·       x   a digit. Its two neighbours show template 0.
    2 2 · · 1 1 · ·       1   marks the first of 2x2 cells, for the second layer
    x · x · x · x ·       2   also marks the first of 4x4 cells, for the third
    · · · · · · · ·

Four digits are gathered into one number if the weights allow that, and otherwise into four lanes.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import Indices
from expressive.search.rank.tiles.alarms import Plan, rectified_at, threshold_after
from expressive.search.rank.tiles.gadgets import (
    MOST_SETTINGS,
    Code,
    Taps,
    directions,
    far_taps,
    largest_weight,
    spans,
)
from expressive.search.rank.tiles.lanes import Read, Row, Rows
from expressive.search.rank.tiles.opening import Opening
from expressive.search.rank.tiles.packing import Tile, disjoint_groups, tile_of
from expressive.search.rank.tiles.route import Mask, Route, Stage

CORNERS = tuple(product((0, 1), repeat=2))  # Of a window.
DIGIT = "digit"

# For each lane, the places of its digits in the block of one position, from the least significant.
Offsets = dict[str, list[tuple[int, int]]]


def gathering_plans(graph: Graph, route: Route, is_row: Mask) -> Iterator[Plan]:
    """Each level of markers takes a template, and lets the tests come one stage later."""
    base = min(graph.templates, 3)
    if len(graph.shape) != 2 or (base - 1) ** 2 > largest_weight(graph):
        return
    for levels in range(1, graph.templates):
        depth = levels + 1
        if rectified_at(route, depth) != depth or not all(map(_halves, route[:depth])):
            return
        threshold = threshold_after(route, depth)
        if threshold is None:
            return
        opening, offsets = _opening(graph, route, base, levels)
        for direction in directions(graph, spans(route)[0]):
            taps = far_taps(route[depth], direction)
            tests = {lane: _test(lane, taps, base ** len(places) - 1) for lane, places in offsets.items()}
            tiles = [
                tile
                for places in offsets.values()
                for tile in _tiles(
                    route[depth], taps, _digits(graph, route[depth], depth, places), base, is_row
                )
            ]
            with_tests = opening._replace(stages=[*opening.stages, tests])
            yield Plan(with_tests, _markers(graph, levels), tiles, threshold)


def _halves(stage: Stage) -> bool:
    """Whether a kernel that reads all its neighbours comes before a ReLU and a 2x2 maximum."""
    slides, poolings = stage.linear.slides, [node for node, _ in stage.poolings]
    is_plain = all(each.stride == each.dilation == 1 and 0 < each.before < each.size - 1 for each in slides)
    windows = [(each.size, each.stride, each.before) for node in poolings for each in node.slides]
    is_maximum = stage.rectifies and stage.pools_by("maximum")
    return len(slides) == 2 and is_plain and is_maximum and windows == [(2, 2, 0)] * 2


def _tap(stage: Stage, down: int, right: int) -> int:
    vertical, horizontal = stage.linear.slides
    return stage.tap_at((vertical.before + down, horizontal.before + right))


def _markers(graph: Graph, levels: int) -> Indices:
    background = np.zeros(graph.shape, np.int64)
    for level in range(1, levels + 1):
        period = 2 ** (level + 1)
        background[1::period, 0::period] = background[1::period, 1::period] = level
    return background.ravel()


def _opening(graph: Graph, route: Route, base: int, levels: int) -> tuple[Opening, Offsets]:
    """The stages before the tests. A marker has a neighbour that is no background, and a digit has none."""
    markers = [f"marker {level}" for level in range(1, levels + 1)]
    at_patches = {DIGIT: {template: min(template, base - 1) for template in range(graph.templates)}}
    left, own, right = (_tap(route[0], 0, step) for step in (-1, 0, 1))
    first = {DIGIT: Row([Read(DIGIT, own), Read(DIGIT, left, 1 - base), Read(DIGIT, right, 1 - base)])}
    for level, marker in enumerate(markers, 1):
        at_patches[marker] = dict.fromkeys(range(level, graph.templates), 1)
        first[marker] = Row([Read(marker, own), Read(marker, right)], -1)
    stages: list[Rows] = [first]
    offsets = {DIGIT: [(0, 0)]}
    for level, marker in enumerate(markers, 1):
        rows, offsets = _gathered(graph, route[level], marker, offsets, base, block=2**level)
        stages.append(
            rows | {later: Row([Read(later, _tap(route[level], 0, 0))]) for later in markers[level:]}
        )
    return Opening(at_patches, stages), offsets


def _gathered(
    graph: Graph, stage: Stage, marker: str, offsets: Offsets, base: int, block: int
) -> tuple[dict[str, Row], Offsets]:
    """The lanes of one stage, whose positions each stand for `block` by `block` patches."""
    rows, gathered = {}, {}
    for lane, places in offsets.items():
        values = base ** len(places)
        is_short = values ** len(CORNERS) <= min(MOST_SETTINGS, largest_weight(graph) + 1)
        for corners in [CORNERS] if is_short else [(corner,) for corner in CORNERS]:
            name, most = f"{lane} {corners[0]}", values ** len(corners) - 1
            reads = [Read(lane, _tap(stage, *corner), values**place) for place, corner in enumerate(corners)]
            rows[name] = Row([*reads, Read(marker, _tap(stage, 0, 0), most)], -most)
            gathered[name] = [
                (y + block * down, x + block * right) for down, right in corners for y, x in places
            ]
    return rows, gathered


def _test(lane: str, taps: Taps, limit: int) -> Row:
    return Row([Read(lane, taps.left), Read(lane, taps.right)], -limit)


def _digits(graph: Graph, stage: Stage, depth: int, places: list[tuple[int, int]]) -> dict[int, list[int]]:
    """The patches of one lane at each site that this stage reads, if they are all in the image."""
    height, width = graph.shape
    found = {}
    for site, (down, right) in enumerate(np.ndindex(stage.source.shape), stage.source.first):
        points = [(y + down * 2**depth, x + right * 2**depth) for y, x in places]
        if all(y < height and x < width for y, x in points):
            found[site] = [y * width + x for y, x in points]
    return found


def _tiles(stage: Stage, taps: Taps, digits: dict[int, list[int]], base: int, is_row: Mask) -> Iterator[Tile]:
    """A number whose patches are all on one side is packed like its first patch."""
    numbers = {patches[0]: patches for patches in digits.values() if len(set(is_row[patches])) == 1}
    firsts = {site: [patches[0]] for site, patches in digits.items() if patches[0] in numbers}
    read = stage.linear.taps[:, list(taps)].tolist()
    views = [(firsts.get(left, []), firsts.get(right, [])) for left, right in read]
    for [left], [right] in disjoint_groups(views, is_row.tolist()):
        places = tuple(base**place for place in range(len(numbers[left])))
        limit = base ** len(places) - 1
        yield tile_of((numbers[left], numbers[right]), (places, places), Code.plain(base), limit, is_row)
