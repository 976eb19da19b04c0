"""Shared weights where the poolings add, so that no template is lost to markers.

One lane gathers tiles. The windows overlap them, but each patch still has its own highest power of B. A
second lane has the mirrored kernels, so their difference weighs each patch and its mirror image with opposite
numbers.
"""

from collections.abc import Hashable, Iterator
from itertools import product

import numpy as np

from expressive.checker.graph.partition import Rows
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.comparing import lanes, tiles
from expressive.search.rank.comparing.lanes import ONE, RESULT, Read
from expressive.search.rank.comparing.path import Path, Stage
from expressive.search.rank.triangular import Draft, Plan, Triangular

MOST_TERMS = 2**19  # In the weights of all the patches together, as polynomials.
REASON = "weights that write each side's input as a number, by mirrored kernels, and compare the two"


def mirror_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    for top in path.comparing(2):
        below, shape = path.stages[:top], path.graph.shape
        if all(link.adds or not link.pools for stage in below for link in stage.links):
            for flips in list(product((1, -1), repeat=len(shape)))[1:]:
                if all(len(stage.kernel) == len(shape) for stage in path.stages[: top + 1]):
                    yield from _plan(path, rows, top, flips)


def _mirrored(shape: tuple[int, ...], flips: tuple[int, ...]) -> Indices:
    return np.arange(np.prod(shape)).reshape(shape)[tuple(slice(None, None, flip) for flip in flips)].ravel()


def _plan(path: Path, rows: Rows, top: int, flips: tuple[int, ...]) -> Iterator[Plan]:
    """The first position of the top compares. It is told from the others by the taps that read padding."""
    graph, (*below, last) = path.graph, path.stages[: top + 1]
    read, images = last.taps[0], _mirrored(last.below.shape, flips)
    tap_of = {site: tap for tap, site in enumerate(read.tolist()) if site != PADDING}
    top_taps = [(tap, tap_of[images[site]]) for site, tap in tap_of.items() if images[site] in tap_of]
    outside = np.flatnonzero(read == PADDING).tolist()
    if not top_taps or not (last.taps[1:, outside] != PADDING).any(axis=1).all():
        return
    kept, sites = [[tap for tap, _ in top_taps]], read[[tap for tap, _ in top_taps]]
    for stage in reversed(below):
        positions = tiles.picked_members(stage, sites)
        kept.insert(0, tiles.tile(stage, positions))
        sites = np.unique(stage.taps[positions[positions != PADDING]][:, kept[0]])
        sites = sites[sites != PADDING]
    steps = tiles.steps(kept)
    highest, terms = _highest_powers([*below, last], kept, steps)
    mirror, is_row = _mirrored(graph.shape, flips), np.isin(np.arange(graph.size), rows)
    patches = np.flatnonzero(is_row & ~is_row[mirror] & (highest != highest[mirror]))
    patches = patches[np.unique(np.maximum(highest, highest[mirror])[patches], return_index=True)[1]]

    def write() -> Triangular:
        draft, program = Draft(graph, rows), []
        for patch in patches.tolist():
            draft.pair(patch, int(mirror[patch]), graph.templates)

        def gathered(k: int, lane: int, taps: list[int], sign: int, shift: int) -> list[Read]:
            placed = [(tap, sign, place * steps[k] + shift) for place, tap in enumerate(taps)]
            if k:
                return [Read(lane, *each) for each in placed]
            return [read for each in placed for read in lanes.numbered(graph.templates, *each)]

        for k, stage in enumerate(below):
            both = kept[k], _mirrored(stage.kernel, flips)[kept[k]].tolist()
            made: dict[Hashable, list[Read]] = {lane: gathered(k, lane, both[lane], 1, 0) for lane in (0, 1)}
            program.append(made)
        result = gathered(top, 0, kept[top], 1, 2) + gathered(top, 1, [tap for _, tap in top_taps], -1, 2)
        result += [Read(ONE, tap, -1, steps[-1] + 3) for tap in outside if last.linear.size > 1]
        result.append(Read(ONE, None, -1 if last.bend == "step" else 1, 1))
        lanes.write(draft, path, [*program, {RESULT: result}])
        return draft.finished()

    if terms <= MOST_TERMS and all(_is_symmetric(stage, flips) for stage in below):
        yield Plan(graph.templates ** len(patches) - (last.bend == "step"), REASON, write)


def _is_symmetric(stage: Stage, flips: tuple[int, ...]) -> bool:
    """Whether the taps and the windows are their own mirror images."""
    below, own = np.append(_mirrored(stage.below.shape, flips), PADDING), _mirrored(stage.linear.shape, flips)
    if (below[stage.taps] != stage.taps[own][:, _mirrored(stage.kernel, flips)]).any():
        return False
    for link in stage.links:
        above, size = _mirrored(link.node.shape, flips), len(own)
        if not np.isin(above[link.outs] * size + own[link.ins], link.outs * size + link.ins).all():
            return False
        own = above
    return True


def _highest_powers(stages: list[Stage], kept: list[list[int]], steps: list[int]) -> tuple[Indices, float]:
    """Each patch's highest power in the first lane, or -1, and the number of paths from all the patches."""
    powers, paths = np.full(stages[-1].linear.size, -1), np.zeros(stages[-1].linear.size)
    powers[0], paths[0] = 0, 1

    def down(outs: Indices, ins: Indices, size: int, added: Indices) -> tuple[Indices, np.ndarray]:
        used, below = (powers[outs] >= 0) & (ins != PADDING), np.full(size, -1)
        np.maximum.at(below, ins[used], (powers[outs] + added)[used])
        return below, np.bincount(ins[used], paths[outs[used]], size)

    for stage, taps, step in reversed(list(zip(stages, kept, steps))):
        sizes = [stage.linear.size, *(link.node.size for link in stage.links)]
        for link, size in reversed(list(zip(stage.links, sizes)) if stage is not stages[-1] else []):
            powers, paths = down(link.outs, link.ins, size, np.zeros(1, np.int64))
        outs, places = np.indices((stage.linear.size, len(taps))).reshape(2, -1)
        powers, paths = down(outs, stage.taps[:, taps].ravel(), stage.below.size, places * step)
    return powers, float(paths.sum())
