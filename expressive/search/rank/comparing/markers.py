"""Shared kernels, where markers in the input decide which member of each window counts.

A shared kernel does the same at every position, so the input must say which positions matter. Here are 4x4
patches under a 3x3 kernel and 2x2 maxima. A marker M shows the last template, and the letters vary:

      patches        PILOT, pooled       DATA, pooled
     M M │ M a
     b c │ d e         33 │ 32          bB² + cB³       │ aB + dB² + eB³
     ────┼────         ───┼───          ────────────────┼───────────────
     M f │ M g         32 │ 32          fB + hB² + iB³  │ gB + jB² + kB³
     h i │ j k

Each window *picks* its first member, which has a marker. The lane PILOT depends on the markers alone, and is
largest there. A large multiple of it is added to the lane DATA, and taken off again after the pooling. So the
picked member wins a maximum. Under a sum, a threshold turns the others off. Its kernel gathers a *tile* with
a power of B for each tap, so only the markers' patches are lost. More markers beside it, such as the second M
above, say how many later stages pick it too. At last the top unit subtracts one tile from another.

Two templates leave none to spare. A marker is then two ones side by side, and each window of the first
pooling has a single patch that varies. In effect, the stages up to that pooling make a third template.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.rules.triangular import Triangular
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.comparing.draft import (
    CONSTANT,
    FIRST_DIGIT,
    RESULT,
    Draft,
    Inputs,
    Lanes,
    Plan,
    Read,
    compared_rank,
    numbered,
    offset,
)
from expressive.search.rank.comparing.path import Path, PathStage, power_steps, without_padding

REASON = "weights that gather each side's input into a number, steered by marker patches, and compare the two"
DATA, PILOT = "data", "pilot"
# The pilot is MARKED on a marker, plus up to 7 for markers just after it, less PENALTY for each just before.
# PENALTY > 7, so the first marker of a group beats the others. MARKED > 7, so it beats the other patches.
MARKED, PENALTY = 32, 8
MOST_TAPS = 1024

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Tiling:
    """What the top unit needs of the `stages` up to its own: the `live` positions of each, and their `tiles`.

    The pilot chooses among the positions of the `steered` stages. With two templates, the first stage that
    pools is left `unsteered`. A patch that varies takes so many `values`.
    """

    path: Path
    stages: tuple[PathStage, ...]
    live: list[Indices]
    tiles: list[list[int]]
    steered: list[int]
    unsteered: int | None
    values: int

    @property
    def top(self) -> int:
        return len(self.stages) - 1


class Pilot(NamedTuple):
    """For each patch, whether it is a marker. For each stage, the pilot's reads, and where it steers well."""

    is_marker: Mask
    reads: dict[int, list[Read]]
    works: dict[int, Mask]


class TapRoutes(NamedTuple):
    """A route takes one tap of each tile below the top: `places[stage, route]` says which.

    `patches[place, route]` is where it ends from that place of the top's tile, or PADDING if that is no use.
    """

    places: Indices
    patches: Indices


class Spelling(NamedTuple):
    """The reads of DATA in each stage, and the `digits`: a row patch, a column patch, and their power of B.

    The two are subtracted by two taps of the top. If they are `opposed`, they are added within one tile. The
    power `above_all` is higher than any of the data.
    """

    reads: list[list[Read]]
    digits: list[list[int]]
    opposed: bool
    above_all: int


def marker_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    is_row = row_mask(path.graph.size, rows)
    for top in path.tops(most=3):
        for unit in path.stages[top].units:
            tiling = _tiling(path, top, unit)
            if tiling is None:
                continue
            pilot = _pilot(tiling)
            routes = _routes(tiling, pilot)
            for levels in _tap_levels(tiling):
                spelling = _spelling(tiling, routes, levels, is_row)
                rank = compared_rank(path.stages[top], tiling.values ** len(spelling.digits))
                yield Plan(rank, REASON, partial(_write, tiling, pilot, spelling, rows))


# Step 1: from the top unit down, the positions and the taps that it needs.


def _tiling(path: Path, top: int, unit: int) -> Tiling | None:
    stages = path.stages[: top + 1]
    top_tile = np.flatnonzero(stages[top].taps[unit] != PADDING).tolist()
    if not top_tile or stages[top].tap_count > MOST_TAPS:
        return None
    steered = [k for k in range(top) if stages[k].pools]
    if stages[top].linear.size > 1:
        steered.append(top)
    unsteered = None
    if steered and path.graph.templates == 2:
        unsteered, *steered = steered
        sees_next_patch = stages[0].own_tap + 1 < stages[0].tap_count
        if unsteered == top or stages[unsteered].adds or not sees_next_patch:
            return None
    live, tiles = [np.array([unit])], [top_tile]
    for k in reversed(range(top)):
        live.insert(0, np.unique(without_padding(_below(stages, k + 1, live[0][:, None], tiles[0]))))
        gathers = unsteered is None or k > unsteered
        tiles.insert(0, stages[k].tile(live[0]) if gathers else [stages[k].own_tap])
    values = max(path.graph.templates - 1, 2) if steered else path.graph.templates
    return Tiling(path, stages, live, tiles, steered, unsteered, values)


def _below(stages: tuple[PathStage, ...], k: int, positions: Indices, taps: int | list[int]) -> Indices:
    """What positions of stage k read at some taps: picked positions of the stage before, or patches."""
    read = np.where(positions == PADDING, PADDING, stages[k].taps[positions, taps])
    return stages[k - 1].picked(read) if k else read


# Step 2: place the markers, and see at which positions the pilot does its job.


def _pilot(tiling: Tiling) -> Pilot:
    stages, is_marker = tiling.stages, np.zeros(tiling.path.graph.size + 1, dtype=bool)
    if not tiling.steered:
        return Pilot(is_marker, {}, {})
    first = tiling.steered[0]
    marks, reads = _marks(stages[first], tiling.live[first], _later_picks(tiling))
    positions = marks
    for k in reversed(range(first)):
        positions = stages[k].taps[without_padding(stages[k].picked(positions)), stages[k].own_tap]
    is_marker[without_padding(positions)] = True
    return Pilot(is_marker, *_run_pilot(tiling, marks, reads))


def _later_picks(tiling: Tiling) -> Indices:
    """For each live position of the first steered stage, how many later ones pick it too."""
    stages, live, first = tiling.stages, tiling.live, tiling.steered[0]
    picks = np.zeros(1, np.int64)
    for k in range(tiling.top, first, -1):
        below = np.zeros(stages[k - 1].linear.size + 1, np.int64)
        below[_below(stages, k, live[k], stages[k].own_tap)] = picks + (k in tiling.steered)
        picks = below[live[k - 1]]
    return picks


def _marks(stage: PathStage, live: Indices, later_picks: Indices) -> tuple[Indices, list[Read]]:
    """The positions below this stage that get markers, and the reads that make the pilot of them.

    Each live position has one at its own tap. Those just after it spell its `later_picks` in binary.
    """
    marks, reads = [stage.taps[live, stage.own_tap]], [Read(PILOT, stage.own_tap, MARKED)]
    bits = int(later_picks.max(initial=0)).bit_length()
    for bit, (after, before) in enumerate(_neighbouring_taps(stage)[:bits]):
        has_bit = (later_picks & 2**bit) > 0
        marks.append(stage.taps[live[has_bit], after])
        reads += [Read(PILOT, after, 2**bit), Read(PILOT, before, -PENALTY)]
    return without_padding(np.concatenate(marks)), reads


def _neighbouring_taps(stage: PathStage) -> list[tuple[int, int]]:
    """Up to three taps just after the stage's own, each with the tap as far before it."""
    own, pairs = np.array(np.unravel_index(stage.own_tap, stage.kernel)), []
    reach = 4 if len(own) == 1 else 2  # Four taps in a row, or a square of four.
    _, *shifts = product(range(reach), repeat=len(own))  # The first is the own tap.
    for shift in shifts:
        if (own >= shift).all() and (own + shift < stage.kernel).all():
            after = int(np.ravel_multi_index(own + shift, stage.kernel))
            pairs.append((after, 2 * stage.own_tap - after))
    return pairs


def _run_pilot(
    tiling: Tiling, marks: Indices, first_reads: list[Read]
) -> tuple[dict[int, list[Read]], dict[int, Mask]]:
    """Compute the lane PILOT from the first steered stage up. A sum and the top get a threshold."""
    first, reads, works = tiling.steered[0], {}, {}
    pilot, removed = np.zeros(tiling.stages[first].below.size + 1, np.int64), 0
    pilot[marks] = 1
    for k, stage in enumerate(tiling.stages[first:], first):
        reads[k] = list(first_reads) if k == first else [Read(PILOT, stage.own_tap)]
        pilot = np.sum([int(read.coefficient) * pilot[stage.taps[:, read.tap]] for read in reads[k]], axis=0)
        if k in tiling.steered and (stage.adds or k == tiling.top):
            threshold = MARKED + tiling.steered.index(k) - removed
            reads[k].append(Read(CONSTANT, None, -threshold))
            pilot, removed = pilot - threshold, removed + threshold
        if k < tiling.top:
            works[k], pilot = _pooled(stage, pilot)
        elif k in tiling.steered:
            is_alone = np.count_nonzero(pilot >= 0) == 1
            works[k] = (pilot == 0) & is_alone
    return reads, works


def _pooled(stage: PathStage, pilot: Indices) -> tuple[Mask, Indices]:
    """For each position, whether it gets through its windows alone. And the pilot after those windows."""
    works, origins = pilot >= 0, np.arange(len(pilot))
    for link in stage.links:
        to_beat = 0 if link.adds else pilot[link.picked][link.windows]
        is_rival = (pilot[link.members] >= to_beat) & (link.members != link.picked[link.windows])
        has_rival = np.bincount(link.windows, is_rival, link.node.size) > 0
        origins = origins[link.picked]
        works[origins[has_rival | (link.divisors < link.divisors.max())]] = False
        pooled = np.full(link.node.size, -1)
        np.maximum.at(pooled, link.windows, pilot[link.members])
        pilot = pooled
    return works, np.append(np.maximum(pilot, 0), 0)


# Step 3: the patches that reach the top unit, by one route only, and are no markers.


def _routes(tiling: Tiling, pilot: Pilot) -> TapRoutes:
    def read_by(k: int, positions: Indices) -> Indices:
        if k in pilot.works:
            positions = np.where(pilot.works[k][positions], positions, PADDING)
        return _below(tiling.stages, k, positions[..., None], tiling.tiles[k])

    ends, places = read_by(tiling.top, tiling.live[tiling.top]).T, np.zeros((0, 1), np.int64)
    for k in reversed(range(tiling.top)):
        ends = read_by(k, ends).reshape(len(ends), -1)
        used = np.flatnonzero((ends != PADDING).any(axis=0))
        route_so_far, place = np.divmod(used, len(tiling.tiles[k]))
        ends, places = ends[:, used], np.vstack([place, places[:, route_so_far]])
    has_one_route = np.bincount(without_padding(ends), minlength=len(pilot.is_marker)) == 1
    return TapRoutes(places, np.where((has_one_route & ~pilot.is_marker)[ends], ends, PADDING))


# Step 4: give each tap a power of B. A row patch and a column patch with the same power are a digit.


def _tap_levels(tiling: Tiling) -> Iterator[list[list[int]]]:
    """For each tile below the top, the level of each tap: 0 for the tile's lowest power, and so on.

    First all differ. Then the lowest tile's taps are tied, with their neighbours or with its other half. That
    suits rows and columns that are mixed within a tile.
    """
    apart = [list(range(len(tile))) for tile in tiling.tiles[:-1]]
    yield apart
    lowest = next((k for k, of_tile in enumerate(apart) if len(of_tile) > 1), None)
    if lowest is not None:
        neighbours = [level // 2 for level in apart[lowest]]
        halves = [level % (len(apart[lowest]) // 2) for level in apart[lowest]]
        for tied in [neighbours] if neighbours == halves else [neighbours, halves]:
            yield [*apart[:lowest], tied, *apart[lowest + 1 :]]


def _spelling(tiling: Tiling, routes: TapRoutes, levels: list[list[int]], is_row: Mask) -> Spelling:
    *steps, span = power_steps(len(set(of_tile)) for of_tile in levels)
    reads, route_powers = [], np.zeros(routes.patches.shape[1], np.int64)
    for tile, of_tile, step, places in zip(tiling.tiles, levels, steps, routes.places):
        reads.append([Read(DATA, tap, 1, step * level) for tap, level in zip(tile, of_tile)])
        route_powers += step * np.array(of_tile)[places]
    row_patches, column_patches = (_by_power(routes, route_powers, span, side) for side in (is_row, ~is_row))

    # Each place of the top, or else each pair of them, gets the next `span` powers.
    top_tile, opposed = tiling.tiles[-1], any(len(set(of_tile)) < len(of_tile) for of_tile in levels)
    singly = [(place,) for place in range(len(top_tile))]
    groups = singly if opposed else _matched(row_patches, column_patches)
    top_reads, digits = [], []
    for index, group in enumerate(groups):
        lowest = FIRST_DIGIT + index * span
        top_reads += [Read(DATA, top_tile[place], sign, lowest) for place, sign in zip(group, (1, -1))]
        for row_place, column_place in zip(group, reversed(group)):
            found = np.stack([row_patches[row_place], column_patches[column_place], lowest + np.arange(span)])
            digits += found[:, (found != PADDING).all(axis=0)].T.tolist()
    return Spelling([*reads, top_reads], digits, opposed, above_all=FIRST_DIGIT + len(groups) * span + 1)


def _by_power(routes: TapRoutes, route_powers: Indices, span: int, is_on_side: Mask) -> Indices:
    """[place of the top's tile, power]: a patch of this side, or PADDING."""
    table = np.full((len(routes.patches), span), PADDING)
    places, found = np.nonzero(is_on_side[routes.patches] & (routes.patches != PADDING))
    table[places, route_powers[found]] = routes.patches[places, found]
    return table


def _matched(row_patches: Indices, column_patches: Indices) -> list[tuple[int, ...]]:
    """Pairs of places, chosen greedily by how many digits they make."""
    digits = (row_patches != PADDING).astype(np.float32) @ (column_patches != PADDING).T.astype(np.float32)
    digits = np.triu(digits + digits.T, 1)
    pairs: list[tuple[int, ...]] = []
    free = set(range(len(digits)))
    for index in np.argsort(-digits, axis=None, kind="stable")[: np.count_nonzero(digits)].tolist():
        pair = divmod(index, len(digits))
        if free.issuperset(pair):
            free.difference_update(pair)
            pairs.append(pair)
    return pairs


# Step 5: the evidence.


def _write(tiling: Tiling, pilot: Pilot, spelling: Spelling, rows: Rows) -> Triangular:
    graph, first = tiling.path.graph, tiling.stages[0]
    draft, markers = Draft(graph, rows), np.flatnonzero(pilot.is_marker)
    if tiling.unsteered is not None:
        on_marker = pilot.is_marker[first.taps[:, first.own_tap]]
        markers = np.append(markers, without_padding(first.taps[on_marker, first.own_tap + 1]))
    for patch in markers.tolist():
        draft.background[patch] = graph.templates - 1
    *program, last = (_lanes(tiling, pilot, spelling, k) for k in range(len(tiling.stages)))
    result = [*last[DATA], offset(tiling.stages[-1])]
    for row, column, power in spelling.digits:
        draft.add_pair(row, column, tiling.values, spelling.opposed)
        if spelling.opposed:
            result.append(Read(CONSTANT, None, 1 - tiling.values, power))
    inputs: Inputs = {DATA: numbered(tiling.values), PILOT: {graph.templates - 1: 1}}
    draft.add_lanes(tiling.path, inputs, [*program, {RESULT: result}])
    return draft.finished()


def _lanes(tiling: Tiling, pilot: Pilot, spelling: Spelling, k: int) -> Lanes:
    own = tiling.stages[k].own_tap
    pilot_reads = pilot.reads.get(k, [Read(PILOT, own)])
    if k == 0 and tiling.unsteered is not None:
        pilot_reads = [Read(PILOT, own), Read(PILOT, own + 1), Read(CONSTANT, None, -1)]

    def pilot_taken_off(power: int) -> list[Read]:
        return [Read(PILOT, read.tap, -read.coefficient, read.power + power) for read in spelling.reads[k]]

    data = list(spelling.reads[k])
    if k - 1 in tiling.steered:
        data += pilot_taken_off(spelling.above_all)
    elif k - 1 == tiling.unsteered and tiling.steered:
        data += pilot_taken_off(0)  # The ones of a marker were gathered as if they were data.
    if k in tiling.steered:
        data += [read._replace(power=spelling.above_all) for read in pilot_reads]
    return {DATA: data, PILOT: pilot_reads}
