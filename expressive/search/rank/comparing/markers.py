"""Shared weights, with markers in the input that decide which member of each window counts.

The lane PILOT depends on the markers alone, and is largest at the member that a window picks. A large
multiple of it is added to the lane DATA, and taken off again after the pooling. Under a maximum the picked
member then wins. Under a sum a threshold turns the others off. Its kernel gathers the whole window, so only
the markers' patches are lost.

Every picked member of the first pooling has a marker. A few more beside it say how many later poolings pick
it too. With two templates a marker is two ones side by side, and the first pooling has a single patch in each
window.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.partition import Rows
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.comparing import lanes, tiles
from expressive.search.rank.comparing.lanes import ONE, RESULT, Lanes, Read
from expressive.search.rank.comparing.path import Path, Stage
from expressive.search.rank.triangular import Draft, Plan, Triangular

DATA, PILOT = "data", "pilot"
_MARKED, _PENALTY = 32, 8  # A marker outweighs three penalties, and a penalty the three bits of a level.
_MOST_TAPS = 1024
REASON = "weights that gather each side's input into a number, steered by marker patches, and compare the two"

Gathered = tuple[int, int, int]  # A tap, its sign, and its power of B.
Orders = list[list[int]]  # For each stage below the top, the place of each tap of its tile.


def marker_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    is_row = np.isin(np.arange(path.graph.size), rows)
    for top in path.comparing(3):
        for position in tiles.central_positions(path.stages[top]):
            if (path.stages[top].taps[position] == PADDING).all():
                continue  # A unit that reads only padding has nothing to compare.
            layout = _Layout(path, top, position)
            if layout.is_possible and path.stages[top].taps.shape[1] <= _MOST_TAPS:
                layout.mark()
                yield from (layout.plan(rows, is_row, orders) for orders in layout.orders())


class _Layout:
    """The unit at `position` of the stage `top` compares. It needs the positions `live[k]` of stage k."""

    def __init__(self, path: Path, top: int, position: int) -> None:
        self.path, self.stages, self.top = path, path.stages[: top + 1], top
        stages, templates = self.stages, path.graph.templates
        self.selecting = [k for k in range(top) if stages[k].pools] + [top] * (stages[top].linear.size > 1)
        # With two templates, the stages up to this one only make a third.
        self.prelude = self.selecting.pop(0) if self.selecting and templates == 2 else -1
        self.values = max(templates - bool(self.selecting), 2)
        self.is_possible = self.prelude < 0 or not (
            self.prelude == top
            or stages[self.prelude].adds
            or stages[0].own_tap + 1 == stages[0].taps.shape[1]
        )
        self.live: dict[int, Indices] = {top: np.array([position])}
        self.tiles = {top: np.flatnonzero(stages[top].taps[position] != PADDING).tolist()}
        for k in reversed(range(top)):
            picked = self._below(k + 1, self.live[k + 1][:, None], self.tiles[k + 1]).ravel()
            self.live[k] = np.unique(picked[picked != PADDING])
            self.tiles[k] = tiles.tile(stages[k], self.live[k]) if k > self.prelude else [stages[k].own_tap]

    def _below(self, k: int, positions: Indices, taps: int | list[int]) -> Indices:
        """What positions of stage k read at some taps: picked positions of the stage before, or patches."""
        read = np.where(positions == PADDING, PADDING, self.stages[k].taps[positions, taps])
        return tiles.picked_members(self.stages[k - 1], read) if k else read

    def mark(self) -> None:
        """Place the markers, run the pilot on them, and see at which positions it does its job."""
        self.markers = np.zeros(self.path.graph.size + 1, dtype=bool)
        self.works = {k: np.ones(stage.linear.size, dtype=bool) for k, stage in enumerate(self.stages)}
        self.pilots: dict[int, list[Read]] = {}
        if not self.selecting:
            return
        first, levels = self.selecting[0], np.zeros(0, np.int64)
        for k in range(self.top, first - 1, -1):
            above, levels = levels, np.zeros(self.stages[k].linear.size + 1, np.int64)
            if k < self.top:
                levels[self._below(k + 1, self.live[k + 1], self.stages[k + 1].own_tap)] = above[
                    self.live[k + 1]
                ]
            levels[self.live[k]] += k in self.selecting
        stage, live = self.stages[first], self.live[first]
        pilot, reads = np.zeros(stage.below.size + 1, np.int64), [Read(PILOT, stage.own_tap, _MARKED)]
        marked = [(live, stage.own_tap)]
        for bit, (ahead, behind) in enumerate(
            _beside(stage)[: int(levels[live].max(initial=1) - 1).bit_length()]
        ):
            marked.append((live[(levels[live] - 1) >> bit & 1 == 1], ahead))
            reads += [Read(PILOT, ahead, 1 << bit), Read(PILOT, behind, -_PENALTY)]
        for positions, tap in marked:
            pilot[stage.taps[positions, tap]] = 1
            for k in range(first, -1, -1):
                positions = self._below(k, positions, tap if k == first else self.stages[k].own_tap)
            self.markers[positions] = True
        self.markers[PADDING] = False
        self._run_pilot(first, pilot, reads)

    def _run_pilot(self, first: int, pilot: Indices, reads: list[Read]) -> None:
        removed = 0
        for k, stage in list(enumerate(self.stages))[first:]:
            reads = reads if k == first else [Read(PILOT, stage.own_tap)]
            pilot[PADDING] = 0
            pilot = np.sum([int(read.coefficient) * pilot[stage.taps[:, read.tap]] for read in reads], axis=0)
            if k in self.selecting and (stage.adds or k == self.top):
                threshold = _MARKED + self.selecting.index(k) - removed
                pilot, removed, reads = (
                    pilot - threshold,
                    removed + threshold,
                    [*reads, Read(ONE, None, -threshold)],
                )
            self.pilots[k], self.works[k] = reads, pilot >= 0
            if k == self.top:
                self.works[k] &= (pilot == 0) & (self.works[k].sum() == 1) if k in self.selecting else True
            else:
                self.works[k], pilot = _pooled(stage, pilot)

    def orders(self) -> Iterator[Orders]:
        """First all taps have their own places. Then the lowest tile's taps are tied, in a few patterns."""
        apart = [list(range(len(self.tiles[k]))) for k in range(self.top)]
        yield apart
        for k in [k for k, order in enumerate(apart) if order[1:]][:1]:
            places, count = np.array(apart[k]), len(apart[k])
            patterns = places // 2, places % (count // 2)
            for pattern in dict.fromkeys(map(tuple, patterns)):
                yield [*apart[:k], list(map(int, pattern)), *apart[k + 1 :]]

    @cached_property
    def _routes(self) -> tuple[Indices, Indices]:
        """The patches that count, as [tap of the top, route], and each route's taps, as [stage, route]."""
        chosen = np.where(self.works[self.top][self.live[self.top]], self.live[self.top], PADDING)
        sites, routes = (
            self._below(self.top, chosen, self.tiles[self.top])[:, None],
            np.zeros((0, 1), np.int64),
        )
        for k in reversed(range(self.top)):
            sites = np.where(self.works[k][sites], sites, PADDING)
            sites = self._below(k, sites[..., None], self.tiles[k]).reshape(len(sites), -1)
            above, taps = np.divmod(
                np.flatnonzero(used := (sites != PADDING).any(axis=0)), len(self.tiles[k])
            )
            sites, routes = sites[:, used], np.vstack([taps, routes[:, above]])
        once = np.bincount(sites[sites != PADDING], minlength=len(self.markers)) == 1
        return np.where((once & ~self.markers)[sites], sites, PADDING), routes

    def plan(self, rows: Rows, is_row: NDArray[np.bool_], orders: Orders) -> Plan:
        """A digit's two patches have one power of B: by tied taps, or else by opposite taps of the top."""
        (patches, routes), tied = self._routes, any(len(set(order)) < len(order) for order in orders)
        *steps, span = tiles.steps([list(set(order)) for order in orders])
        tap_powers = [[step * place for place in order] for step, order in zip(steps, orders)]
        powers = np.zeros(patches.shape[1], np.int64)
        for listed, taps in zip(tap_powers, routes):
            powers += np.array(listed)[taps]
        tables = np.full((2, len(patches), span), PADDING)  # [side, tap of the top, power]
        for side, table in zip((is_row, ~is_row), tables):
            taps, places = np.nonzero(side[patches] & (patches != PADDING))
            table[taps, powers[places]] = patches[taps, places]
        pairs = [(tap, tap) for tap in range(len(patches))] if tied else _matched(tables != PADDING)
        found = [np.zeros((3, 0), np.int64)]  # A row patch, a column patch, and their power.
        top_taps: list[Gathered] = []
        for place, pair in enumerate(pairs):
            first = place * span + 2  # The powers below are for the offset.
            top_taps += [(self.tiles[self.top][tap], sign, first) for tap, sign in zip(set(pair), (1, -1))]
            for row_tap, column_tap in {pair, pair[::-1]}:
                found.append(np.stack([tables[0, row_tap], tables[1, column_tap], np.arange(span) + first]))
        digits = np.hstack(found)
        digits = digits[:, digits.min(axis=0) != PADDING].T
        gathered = [[(tap, 1, p) for tap, p in zip(self.tiles[k], tap_powers[k])] for k in range(self.top)]
        write = partial(self._written, rows, digits, [*gathered, top_taps], tied, len(pairs) * span + 3)
        return Plan(
            self.values ** len(digits) - (self.stages[self.top].bend == "step"), REASON, lambda: write()
        )

    def _written(
        self, rows: Rows, digits: Indices, gathered: list[list[Gathered]], tied: bool, large: int
    ) -> Triangular:
        """The pilot is multiplied by B**large, which outweighs all the data."""
        draft = Draft(self.path.graph, rows)
        for patch in np.flatnonzero(self.markers).tolist():
            draft.background[patch] = self.path.graph.templates - 1
            if self.prelude >= 0:
                draft.background[self._neighbours[patch]] = 1
        offsets = [Read(ONE, None, -1 if self.stages[self.top].bend == "step" else 1, 1)]
        for row, column, power in digits.tolist():
            draft.pair(row, column, self.values, opposed=tied)
            offsets += [Read(ONE, None, 1 - self.values, power)] * tied
        *program, last = (self._lanes(k, taps, large) for k, taps in enumerate(gathered))
        lanes.write(draft, self.path, [*program, {RESULT: [*last[DATA], *offsets]}])
        return draft.finished()

    @cached_property
    def _neighbours(self) -> Indices:
        stage, neighbours = self.stages[0], np.zeros(self.path.graph.size + 1, np.int64)
        neighbours[stage.taps[:, stage.own_tap]] = stage.taps[:, stage.own_tap + 1]
        return neighbours

    def _lanes(self, k: int, taps: list[Gathered], large: int) -> Lanes:
        """Stage k gathers these taps, each with a sign and a power."""
        own, data = self.stages[k].own_tap, []
        for tap, sign, power in taps:
            data += [Read(DATA, tap, sign, power)] if k else lanes.numbered(self.values, tap, sign, power)
            if k - 1 in self.selecting or (k and k - 1 == self.prelude and self.selecting):
                data.append(Read(PILOT, tap, -sign, power + large * (k - 1 != self.prelude)))
        pilot = self.pilots.get(k, [Read(PILOT, own)])
        if k == 0 and self.prelude >= 0:
            pilot = [Read(PILOT, own), Read(PILOT, own + 1), Read(ONE, None, -1)]
        if k == 0:
            marker = lanes.template(self.path.graph.templates - 1)
            pilot = [read._replace(lane=marker) if read.lane == PILOT else read for read in pilot]
        if k in self.selecting:
            data += [read._replace(power=large) for read in pilot]
        made: dict[Hashable, list[Read]] = {DATA: data, PILOT: pilot}
        return made


def _beside(stage: Stage) -> list[tuple[int, int]]:
    """Up to three taps just after the stage's own, each with the tap as far before it."""
    own, pairs = np.array(np.unravel_index(stage.own_tap, stage.kernel)), []
    for offset in list(product(range(2 if len(own) > 1 else 4), repeat=len(own)))[1:]:
        if (own >= offset).all() and (own + offset < stage.kernel).all():
            ahead = int(np.ravel_multi_index(own + offset, stage.kernel))
            pairs.append((ahead, 2 * stage.own_tap - ahead))
    return pairs


def _pooled(stage: Stage, pilot: Indices) -> tuple[NDArray[np.bool_], Indices]:
    """The positions that get through the windows alone, and the pilot after them, with room for padding."""
    works, origins = pilot >= 0, np.arange(len(pilot))
    for link in stage.links:
        own = pilot[link.picked]
        rivals = (pilot[link.ins] >= (0 if link.adds else own[link.outs])) & (
            link.ins != link.picked[link.outs]
        )
        alone = np.bincount(link.outs, rivals, link.node.size) == 0
        alone &= link.divisors == link.divisors.max()
        origins = origins[link.picked]
        works[origins[~alone]] = False
        pilot, members = np.full(link.node.size, -1), pilot[link.ins]
        np.maximum.at(pilot, link.outs, members)
    return works, np.append(np.maximum(pilot, 0), 0)


def _matched(present: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Pairs of taps, greedily by the powers at which one has a row patch and the other a column patch."""
    mixed = present[0].astype(np.float32) @ present[1].T.astype(np.float32)
    mixed = np.triu(mixed + mixed.T, 1)
    pairs, free = [], set(range(len(mixed)))
    for place in np.argsort(-mixed, axis=None, kind="stable")[: np.count_nonzero(mixed)].tolist():
        if free.issuperset(pair := divmod(place, len(mixed))):
            free -= set(pair)
            pairs.append(pair)
    return pairs
