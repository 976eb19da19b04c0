"""The best rank that copies of one gadget reach."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from math import ceil

from expressive.checker.errors import Rejected
from expressive.checker.facts import RankAtLeast
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.graph.weights import Weights
from expressive.checker.meter import WORK
from expressive.checker.proof import derive
from expressive.checker.rules.tiles import Tiles
from expressive.numerics.cost import TooCostly, within
from expressive.numerics.primes import working_prime
from expressive.search.bounds import Bound, attempt, rank_at_least
from expressive.search.rank.tiles.alarms import Plan, inputs_of, last_stage_with_one, rectified_at, write
from expressive.search.rank.tiles.gadgets import (
    MOST_SETTINGS,
    Direction,
    Gadget,
    Taps,
    coded,
    directions,
    far_taps,
    kernel_tests,
    largest_weight,
)
from expressive.search.rank.tiles.lanes import DoesNotFit
from expressive.search.rank.tiles.packing import Arms, Mask, Tile, arms_at_patches, dense_pairs, pack
from expressive.search.rank.tiles.recurrent import is_recurrent, recurrent_plan
from expressive.search.rank.tiles.route import Route, longest_route

_MOST_READ = 2**18  # Patches in the field of one arm, over all positions.
_VISITS = 2**21  # Of patches, for the packing of all gadgets.
_MOST_TRIES = 4
_WORK = WORK // 2  # For all tries together.


@lru_cache(maxsize=16)
def tiles_bound(graph: Graph, rows: Rows, beaten: int = 0) -> Bound | None:
    """The largest rank above `beaten` that a plan reaches. A plan is tried only if it promises more."""
    if graph.templates < 2 or not any(each.has("kills_negatives") for each in graph.activations):
        return None
    if graph.is_smooth:
        return None
    is_row, best = row_mask(graph.size, rows), None
    with suppress(TooCostly), within(_WORK):
        if is_recurrent(graph):
            found = recurrent_plan(graph, is_row)
            if found and graph.templates ** len(found[1]) > beaten:
                return _bound(graph, rows, *found)
            return None
        route = longest_route(graph)
        for plan in _most_promising(list(_plans(graph, route, is_row))):
            if plan.rank <= max(beaten, 1):
                break
            with suppress(DoesNotFit, Rejected):
                bound = _bound(graph, rows, *write(graph, route, plan))
                if bound and bound.value > beaten:
                    best, beaten = bound, bound.value
    return best


def _bound(graph: Graph, rows: Rows, weights: Weights, tiles: list[Tile]) -> Bound | None:
    """None if the rule refuses, or if the weights are too long for the network."""
    facts = attempt(graph, Tiles(weights, rows, inputs_of(graph, tiles), working_prime(0), "flags"))
    if facts is None or not facts.of(RankAtLeast):
        return None
    reason = "short weights test small tiles of patches across the boundary, and the ranks of the tiles multiply"
    return rank_at_least(facts, rows, reason, witness=partial(copy, weights))


def _most_promising(plans: list[Plan]) -> list[Plan]:
    """A few with a threshold and a few without, since each kind may fail for a cause of its own."""
    ranked = sorted(plans, key=lambda plan: -plan.rank)
    with_threshold = [plan for plan in ranked if plan.threshold is not None]
    without = [plan for plan in ranked if plan.threshold is None]
    return sorted(with_threshold[:_MOST_TRIES] + without[:_MOST_TRIES], key=lambda plan: -plan.rank)


def _plans(graph: Graph, route: Route, is_row: Mask) -> Iterator[Plan]:
    """Stage by stage, the gadgets that test there, with arms that reach out in each direction."""
    reached = {direction: ((), arms_at_patches(graph.size)) for direction in directions(graph)}
    ways: dict[Direction, tuple[tuple[Taps, ...], Arms]] = dict(reached)
    met: set[tuple[Gadget, int | None]] = set()
    visits = 0
    for depth, stage in enumerate(route[:-1]):
        for direction, (approach, arms) in ways.items():
            read = sum(len(field.patches) for field in arms)
            if read > 2 * _MOST_READ or visits > _VISITS or stage.pools_by("product"):
                return
            for gadget, threshold in _gadgets(graph, route, approach, arms, direction, is_row):
                if (gadget, threshold) not in met:
                    met.add((gadget, threshold))
                    visits += read
                    yield Plan(gadget, pack(gadget, stage, arms, is_row), threshold)
            taps = far_taps(stage, direction)
            ways[direction] = (*approach, taps), (arms[0].after(stage, taps.left), arms[1].after(stage, taps.right))


def _gadgets(
    graph: Graph, route: Route, approach: tuple[Taps, ...], arms: Arms, direction: Direction, is_row: Mask
) -> Iterator[tuple[Gadget, int | None]]:
    """Those that follow this approach, each with the number of its threshold's stage."""
    depth, stage = len(approach), route[len(approach)]
    rectified = rectified_at(route, depth)
    if rectified is None:
        return
    is_dense = stage.linear.size == 1 and len(stage.taps) > 1
    choices = [dense_pairs(stage, arms, is_row)] if is_dense else kernel_tests(stage, direction)
    later = [number for number in range(rectified + 1, len(route) - 1) if route[number].rectifies]
    for pairs in filter(None, choices):
        if later and (gadget := coded(graph, route, approach, pairs, MOST_SETTINGS)):
            has_one = last_stage_with_one(route, depth, later[-1]) > depth
            channels = min(each.linear.channels for each in route[depth : rectified + 1]) - has_one
            if is_dense and channels > 0:
                gadget = _with_long_numbers(graph, gadget, channels)
            yield replace(gadget, tests=gadget.tests[:channels]), later[-1]
        only_maxima = not any(each.pools_by("additive") for each in route[depth:])
        if only_maxima and (gadget := coded(graph, route, approach, pairs[:1], 2)):
            yield gadget, None


def _with_long_numbers(graph: Graph, gadget: Gadget, channels: int) -> Gadget:
    """If there are more pairs than channels, each test takes as many as its table and its weights allow."""
    pairs, most = [pair for [pair] in gadget.tests], min(MOST_SETTINGS, largest_weight(graph) + 1)
    digits = 1
    while digits < ceil(len(pairs) / channels) and gadget.code.base ** (digits + 1) <= most:
        digits += 1
    return replace(gadget, tests=tuple(tuple(pairs[at : at + digits]) for at in range(0, len(pairs), digits)))
