"""Kernels that gather tiles. Each tap has its own power of B, so a site spells its tile as one number."""

from collections.abc import Sequence
from itertools import accumulate
from operator import mul

import numpy as np

from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.comparing.path import Stage


def picked_members(stage: Stage, ends: Indices) -> Indices:
    """For positions at the stage's end, the position of its matrix that each picks. PADDING stays."""
    for link in reversed(stage.links):
        ends = np.append(link.picked, PADDING)[ends]
    return ends


def tile(stage: Stage, positions: Indices) -> list[int]:
    """As many taps as these positions can use without reading a site twice, with their own tap among them."""
    taps = stage.taps[positions[positions != PADDING]]
    places = np.array(np.unravel_index(np.arange(taps.shape[1]), stage.kernel))
    offsets = places - places[:, [stage.own_tap]]
    # Nearest first, and forwards before backwards, since a window's picked member is its first.
    distance = np.abs(4 * offsets - 1).max(axis=0)
    taken = np.zeros(stage.below.size + 1, dtype=bool)
    kept: list[int] = []
    for tap in np.argsort(distance, kind="stable").tolist():
        sites = taps[:, tap][taps[:, tap] != PADDING]
        if not kept or (len(sites) and not taken[sites].any()):
            taken[sites] = True
            kept.append(tap)
    return sorted(kept)


def steps(tiles: Sequence[Sequence[int]]) -> list[int]:
    """For each stage, and for one more, the power of B between one tap and the next."""
    return list(accumulate(map(len, tiles), mul, initial=1))


def central_positions(stage: Stage) -> list[int]:
    """The middle position, and the first."""
    shape = stage.linear.shape
    return list(dict.fromkeys([int(np.ravel_multi_index([(side - 1) // 2 for side in shape], shape)), 0]))
