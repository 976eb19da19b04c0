"""Shared kernels where the poolings add, so that no template is lost to markers.

One lane gathers tiles, with a power of B for each tap. The windows overlap them, but each patch still has its
own highest power. A second lane has the mirrored kernels. So their difference weighs each patch and its
mirror image with opposite numbers, and the two are a digit:

    patch                     a         b     │     c         d
    FORWARD, highest power    1         B     │     B²        B³
    MIRRORED                  B³        B²    │     B         1
    difference              1 - B³    B - B²  │   B² - B    B³ - 1
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.rules.triangular import Triangular
from expressive.checker.wiring.nodes import PADDING, Indices, Shape
from expressive.search.rank.comparing.draft import (
    CONSTANT,
    FIRST_DIGIT,
    RESULT,
    Draft,
    Lanes,
    Plan,
    Read,
    compared_rank,
    numbered,
    offset,
)
from expressive.search.rank.comparing.path import Path, PathStage, power_steps, without_padding

REASON = "weights that write each side's input as a number, by mirrored kernels, and compare the two"
FORWARD, MIRRORED = "forward", "mirrored"
# From all the patches to the unit. Each is a term of a polynomial that the rule writes out.
MOST_ROUTES = 2**19

Axes = tuple[int, ...]  # Those that the mirror reverses.


@dataclass(frozen=True, eq=False)
class Mirror:
    """The `stages` up to the top, whose first position compares. Each has a tile, and its mirror image.

    That position is told from the others by the taps at which it reads padding, which are `outside`.
    """

    stages: tuple[PathStage, ...]
    tiles: list[list[int]]
    mirrored_tiles: list[list[int]]
    outside: list[int]

    @property
    def steps(self) -> list[int]:
        return power_steps(map(len, self.tiles))


def mirror_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    graph = path.graph
    _, *choices = product((False, True), repeat=len(graph.shape))  # At least one axis is reversed.
    for top in path.tops(most=2):
        stages = path.stages[: top + 1]
        only_adds = all(link.adds or not link.pools for stage in stages[:-1] for link in stage.links)
        if not only_adds or any(len(stage.kernel) != len(graph.shape) for stage in stages):
            continue
        for is_reversed in choices:
            axes = tuple(np.flatnonzero(is_reversed).tolist())
            mirror = _mirror(stages, axes)
            if mirror is None:
                continue
            highest, routes = _influence_of_patches(mirror)
            if routes.sum() <= MOST_ROUTES and all(_is_symmetric(stage, axes) for stage in stages[:-1]):
                pairs = _pairs(highest, _images(graph.shape, axes), row_mask(graph.size, rows))
                rank = compared_rank(stages[-1], graph.templates ** len(pairs))
                yield Plan(rank, REASON, partial(_write, path, rows, mirror, pairs))


def _images(shape: Shape, axes: Axes) -> Indices:
    """The mirror image of each position in this shape."""
    return np.flip(np.arange(prod(shape)).reshape(shape), axes).ravel()


def _mirror(stages: tuple[PathStage, ...], axes: Axes) -> Mirror | None:
    """The top's tile has the taps whose mirror images it also reads. The other tiles follow from that."""
    *below, top = stages
    images = _images(top.below.shape, axes)
    tap_at = {site: tap for tap, site in enumerate(top.taps[0].tolist()) if site != PADDING}
    sites = np.array([site for site in tap_at if images[site] in tap_at], dtype=np.int64)
    outside = np.flatnonzero(top.taps[0] == PADDING).tolist()
    others_differ = (top.taps[1:, outside] != PADDING).any(axis=1).all()
    if not len(sites) or not others_differ:
        return None
    tiles, mirrored_tiles = [[tap_at[site] for site in sites]], [[tap_at[site] for site in images[sites]]]
    for stage in reversed(below):
        positions = without_padding(stage.picked(sites))
        tile = stage.tile(positions)
        tiles.insert(0, tile)
        mirrored_tiles.insert(0, _images(stage.kernel, axes)[tile].tolist())
        sites = np.unique(without_padding(stage.taps[positions][:, tile]))
    return Mirror(stages, tiles, mirrored_tiles, outside)


def _is_symmetric(stage: PathStage, axes: Axes) -> bool:
    """Whether the taps and the windows are their own mirror images."""
    below, images = np.append(_images(stage.below.shape, axes), PADDING), _images(stage.linear.shape, axes)
    if (below[stage.taps] != stage.taps[images][:, _images(stage.kernel, axes)]).any():
        return False
    for link in stage.links:
        above, size = _images(link.node.shape, axes), len(images)
        wires = link.windows * size + link.members
        if not np.isin(above[link.windows] * size + images[link.members], wires).all():
            return False
        images = above
    return True


class Influence(NamedTuple):
    """For each position of a node: its `highest` power of B in FORWARD, or -1, and how many `routes`."""

    highest: Indices
    routes: NDArray[np.float64]

    def below(self, size: int, readers: Indices, read: Indices, powers: Indices | int = 0) -> "Influence":
        """That of a node of this size, whose position `read[k]` goes into `readers[k]` with a power."""
        is_used, highest = (self.highest[readers] >= 0) & (read != PADDING), np.full(size, -1)
        np.maximum.at(highest, read[is_used], (self.highest[readers] + powers)[is_used])
        routes = np.bincount(read[is_used], self.routes[readers[is_used]], size)
        return Influence(highest, routes.astype(np.float64))


def _influence_of_patches(mirror: Mirror) -> Influence:
    top = mirror.stages[-1]
    is_unit = np.arange(top.linear.size) == 0
    influence = Influence(np.where(is_unit, 0, -1), is_unit.astype(np.float64))
    for stage, tile, step in reversed(list(zip(mirror.stages, mirror.tiles, mirror.steps))):
        for link in reversed(stage.links if stage is not top else ()):
            influence = influence.below(link.below.size, link.windows, link.members)
        positions, places = np.indices((stage.linear.size, len(tile))).reshape(2, -1)
        influence = influence.below(stage.below.size, positions, stage.taps[:, tile].ravel(), places * step)
    return influence


def _pairs(highest: Indices, images: Indices, is_row: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Row patches with their images, where those are column patches. Each pair has its own leading power."""
    patches = np.flatnonzero(is_row & ~is_row[images] & (highest != highest[images]))
    _, firsts = np.unique(np.maximum(highest, highest[images])[patches], return_index=True)
    return list(zip(patches[firsts].tolist(), images[patches[firsts]].tolist()))


def _write(path: Path, rows: Rows, mirror: Mirror, pairs: list[tuple[int, int]]) -> Triangular:
    draft, values, top = Draft(path.graph, rows), path.graph.templates, mirror.stages[-1]
    for row, column in pairs:
        draft.add_pair(row, column, values)

    def gathered(lane: str, k: int, sign: int = 1, lowest: int = 0) -> list[Read]:
        tile = mirror.tiles[k] if lane == FORWARD else mirror.mirrored_tiles[k]
        step = mirror.steps[k]
        return [Read(lane, tap, sign, lowest + place * step) for place, tap in enumerate(tile)]

    last = len(mirror.stages) - 1
    program: list[Lanes] = [{lane: gathered(lane, k) for lane in (FORWARD, MIRRORED)} for k in range(last)]
    result = [
        *gathered(FORWARD, last, 1, FIRST_DIGIT),
        *gathered(MIRRORED, last, -1, FIRST_DIGIT),
        offset(top),
    ]
    if top.linear.size > 1:
        # This turns off every position but the first.
        result += [Read(CONSTANT, tap, -1, FIRST_DIGIT + mirror.steps[-1] + 1) for tap in mirror.outside]
    draft.add_lanes(
        path, {FORWARD: numbered(values), MIRRORED: numbered(values)}, [*program, {RESULT: result}]
    )
    return draft.finished()
