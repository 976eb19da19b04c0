"""Unshared kernels. Each patch is sent along one route to one unit, with a power of B of its own.

The unit adds one of its taps, and subtracts the others. All routes share a single lane:

    a   b   c   d       a and b are rows, and c and d are columns
     ╲ ╱     ╲ ╱
    a + bB  c + dB
        ╲   ╱
    (a - c) + (b - d)B

Two patches of a digit that arrive with the same sign are opposed, and a constant is taken off their sum.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.rules.triangular import Triangular
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.comparing.draft import (
    AS_NUMBERS,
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
    paired_sides,
)
from expressive.search.rank.comparing.path import Link, Path, PathStage


class Hops(NamedTuple):
    """The routes through one stage. Each is read by a position at a tap, and then divided by windows."""

    positions: Indices
    taps: Indices
    divisors: Indices


class Routes(NamedTuple):
    """The `hops` of each stage up to the top, whose position `unit` compares.

    Hop k of the first stage reads `patches[k]`, which arrives at the tap `arrivals[k]` of that unit.
    """

    unit: int
    hops: list[Hops]
    patches: Indices
    arrivals: Indices


def unshared_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    for top in dict.fromkeys([*path.tops(most=3), *path.tops(most=1, least_taps=1)]):
        stages = path.stages[: top + 1]
        if any(len(np.unique(stage.linear.matrices)) < stage.linear.size for stage in stages):
            continue
        for unit in stages[-1].units:
            routes = _routes(stages, unit)
            pairs = paired_sides(row_mask(path.graph.size, rows)[routes.patches])
            rank = compared_rank(stages[-1], path.graph.templates ** len(pairs))
            yield Plan(rank, AS_NUMBERS, partial(_write, path, rows, routes, pairs))


def _routes(stages: tuple[PathStage, ...], unit: int) -> Routes:
    """Go down from the unit. Each site belongs to the first position that reads it."""
    positions, arrivals = np.array([unit]), np.zeros(1, np.int64)
    hops: list[Hops] = []
    for stage in reversed(stages):
        divisors = np.ones(len(positions), np.int64)
        for link in reversed(stage.links if hops else ()):
            windows, members = _own_members(link, positions)
            divisors, arrivals = (divisors * link.divisors[positions])[windows], arrivals[windows]
            positions = members
        sites, first_reads = np.unique(stage.taps[positions], return_index=True)
        readers, taps = np.divmod(first_reads[sites != PADDING], stage.tap_count)
        arrivals = arrivals[readers] if hops else taps
        hops.append(Hops(positions[readers], taps, divisors[readers]))
        positions = sites[sites != PADDING]
    return Routes(unit, hops[::-1], positions, arrivals)


def _own_members(link: Link, positions: Indices) -> tuple[Indices, Indices]:
    """The members that no other of these windows has: all of them, or one under a maximum.

    Returns each one's window, as a place among the positions, and the members.
    """
    places = np.full(link.node.size, PADDING)
    places[positions] = np.arange(len(positions))
    windows, members = places[link.windows], link.members
    is_own = windows != PADDING
    is_own &= np.bincount(members[is_own], minlength=members.max() + 1)[members] == 1
    windows, members = windows[is_own], members[is_own]
    if link.adds:
        return windows, members
    picked_first = np.argsort(members != link.picked[positions[windows]], kind="stable")
    kept = picked_first[np.unique(windows[picked_first], return_index=True)[1]]
    return windows[kept], members[kept]


def _reads(path: Path, routes: Routes) -> list[list[Read]]:
    """Each hop as a read. A draft undoes the divisor of a full window, and these make up for the others."""
    reads, added = [], int(routes.arrivals[0])
    for stage, hops in zip(path.stages, routes.hops):
        listed = list(zip(*(column.tolist() for column in hops)))
        if hops is routes.hops[-1]:
            reads.append([Read(RESULT, tap, 1 if tap == added else -1, 0, at) for at, tap, _ in listed])
        else:
            reads.append([Read(RESULT, tap, Fraction(n, stage.divisor), 0, at) for at, tap, n in listed])
    return reads


def _write(path: Path, rows: Rows, routes: Routes, pairs: list[tuple[int, int]]) -> Triangular:
    """A pair has the places of a row patch and a column patch among the routes' patches."""
    draft, values = Draft(path.graph, rows), path.graph.templates
    of_patches, *later = _reads(path, routes)
    program: list[Lanes] = [{RESULT: reads} for reads in ([], *later)]
    first, top = program[0][RESULT], program[-1][RESULT]
    patches, signs = routes.patches.tolist(), np.where(routes.arrivals == routes.arrivals[0], 1, -1).tolist()
    # A patch can carry a constant, unless some of its channels are lost before the first stage.
    carriers = dict(zip(signs, of_patches)) if len(path.entry) == 1 else {}
    for power, (row, column) in enumerate(pairs, FIRST_DIGIT):
        sign, opposed = signs[row], signs[row] == signs[column]
        draft.add_pair(patches[row], patches[column], values, opposed)
        first += [of_patches[row]._replace(power=power), of_patches[column]._replace(power=power)]
        if opposed and -sign in carriers:
            carrier = carriers[-sign]
            first.append(
                Read(CONSTANT, carrier.tap, carrier.coefficient * (values - 1), power, carrier.position)
            )
        elif opposed:
            top.append(Read(CONSTANT, None, -sign * (values - 1), power, routes.unit))
    top.append(offset(path.stages[len(later)], routes.unit))
    draft.add_lanes(path, {RESULT: numbered(values)}, program)
    return draft.finished()
