"""The best comparisons in an unshared tree, found from the patches up.

A *code* is a sum of one-patch functions. A sum adds codes in one channel, and a maximum gives each child that
it picks a channel. A node compares by one of these moves:

    split     the parent's ReLU gets the difference of two codes
    contest   the maximum of two codes
    ladder    the maximum of patches, each of which has its own range of values
    tests     the maximum of one-bit comparisons
    pass, sum what one child has under a maximum, or all have under a sum
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from math import log
from typing import Literal, NamedTuple

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, Pool

Move = Literal["code", "split", "contest", "ladder", "tests", "pass", "sum"]


class Cross(NamedTuple):
    """The number M**digits - 1 + rest, with as many digits as fit, so that tuples and numbers order alike.

    A long chain has a larger power at each node, and writing them all out would take minutes.
    """

    digits: int = 0
    rest: int = 0

    def __bool__(self) -> bool:
        return any(self)

    def number(self, templates: int) -> int:
        return int(templates**self.digits) - 1 + self.rest


def _cross(number: int, templates: int) -> Cross:
    digits = int(log(number + 1, templates)) + 1  # The logarithm is rounded, so start above it.
    while templates**digits > number + 1:
        digits -= 1
    return Cross(digits, number + 1 - templates**digits)


class Reach(NamedTuple):
    """What a node can hand to its parent. Each field is a choice of its own, and they exclude one another.

    `carried` counts the row and the column patches of a code, which is `forked` if it fills two channels.
    `cross` is the rank of a function's mixed differences, made by `move`; it `shifts` if its rank is 1 more.
    `tests` counts one-bit comparisons under one maximum.
    """

    carried: tuple[int, int]
    forked: bool = False
    tests: int = 0
    cross: Cross = Cross()
    shifts: bool = False
    move: Move = "code"
    patch: bool = False


class Search(NamedTuple):
    """`read[node]` is the node's reach after its parent's activation, and `value` the rank reached.

    For each pooling node, `picks` has places in its window. A maximum carries the first few, and compares
    two.
    """

    picks: list[tuple[int, ...]]
    read: list[Reach]
    value: int


def is_maximum(pool: Pool) -> bool:
    """A layer whose windows hold one position each counts as a maximum."""
    return pool.pooling.has("maximum") or not pool.pools


def search_tree(graph: Chain, rows: Rows) -> Search | None:
    """For an unshared tree that fixes non-negative numbers, and pools by maxima or sums."""
    templates, chosen = graph.templates, set(rows)
    if graph.shared or templates == 1 or not (graph.is_tree and graph.activations_are("fixes_positives")):
        return None
    if not all(is_maximum(pool) or pool.pooling.has("additive") for _, pool in graph.layers):
        return None
    patches = Reach((0, 1), patch=True), Reach((1, 0), patch=True)
    read, picks = [patches[patch in chosen] for patch in range(graph.size)], []
    for _, pool in graph.layers:
        window = lru_cache(256)(partial(_window, pool, templates))
        for node in range(pool.first, pool.first + len(pool.divisors)):
            children = graph.children[node]
            members, picked, made = window(tuple(read[child] for child in children), node % 2)
            for child, member in zip(children, members):
                read[child] = member
            read.append(made)
            picks.append(picked)
    root = read[-1]
    return Search(picks, read, max(root.cross.number(templates) + root.shifts, 1 + all(root.carried)))


def _window(
    pool: Pool, templates: int, made: tuple[Reach, ...], lean: int
) -> tuple[list[Reach], tuple[int, ...], Reach]:
    rectifies, wide = pool.activation.has("kills_negatives"), pool.channels > 1
    members = [_split(member) if rectifies and member.forked else member for member in made]
    if not is_maximum(pool):
        terms, shifts = [m.cross for m in members if m.cross], any(m.shifts for m in members)
        cross = terms[0] if len(terms) == 1 else _cross(sum(t.number(templates) for t in terms), templates)
        return members, (), Reach(_together(members), wide and len(made) > 1, 0, cross, shifts, "sum")
    picks = _picks(members, max(pool.channels, 2), lean)
    pair = min(_together([members[pick] for pick in picks[:2]])) if picks[1:] else 0
    rungs = min(_together([member for member in members if member.patch]))
    tests = max(sum(member.tests for member in members), int(wide and pair > 0))
    options: list[tuple[Cross, bool, Move]] = [
        (*max((member.cross, member.shifts) for member in members), "pass"),
        (_cross(2**tests - 1, templates), False, "tests"),
        (Cross(pair), pair > 0, "contest"),
        (_cross(rungs * (templates - 1), templates), rungs > 0, "ladder"),
    ]
    carried = _together([members[pick] for pick in picks[: pool.channels]])
    best = max(options, key=lambda option: option[:2])
    return members, picks, Reach(carried, wide and len(picks) > 1, tests, *best)


def _split(reach: Reach) -> Reach:
    cross = Cross(min(reach.carried))
    better = cross and (cross, True) > (reach.cross, reach.shifts)
    return reach._replace(cross=cross, shifts=True, move="split") if better else reach


def _together(members: Sequence[Reach]) -> tuple[int, int]:
    return sum(member.carried[0] for member in members), sum(member.carried[1] for member in members)


def _picks(members: Sequence[Reach], count: int, lean: int) -> tuple[int, ...]:
    """The members with the largest codes, keeping the sides level. Ties go to the side `lean`."""
    places = range(len(members))
    queues = [
        iter(sorted(places, key=lambda i: (-members[i].carried[side], -sum(members[i].carried))))
        for side in (0, 1)
    ]
    picks: dict[int, None] = {}
    totals = [0, 0]
    for _ in places[:count]:
        side = min((lean, 1 - lean), key=totals.__getitem__)
        pick = next(place for place in queues[side] if place not in picks)
        picks[pick] = None
        totals = [total + more for total, more in zip(totals, members[pick].carried)]
    return tuple(picks)
