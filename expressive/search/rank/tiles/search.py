"""The best rank that copies of one gadget reach."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from expressive.checker.errors import Rejected
from expressive.checker.facts import RankAtLeast
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.graph.weights import Weights
from expressive.checker.meter import WORK
from expressive.checker.proof import derive
from expressive.checker.rules.tiles import Tiles
from expressive.checker.rules.tiles.inputs import Inputs
from expressive.numerics.cost import TooCostly, within
from expressive.numerics.primes import working_prime
from expressive.search.bounds import Bound, rank_at_least
from expressive.search.rank.tiles.alarms import Plan, rectified_at, stages_with_one, threshold_after, write
from expressive.search.rank.tiles.gadgets import (
    MOST_SETTINGS,
    Direction,
    Gadget,
    Taps,
    coded,
    directions,
    far_taps,
    kernel_pairs,
    spans,
    with_long_numbers,
)
from expressive.search.rank.tiles.gathering import gathering_plans
from expressive.search.rank.tiles.lanes import DoesNotFit
from expressive.search.rank.tiles.opening import opening_of
from expressive.search.rank.tiles.packing import Arms, arms_at_patches, dense_pairs, pack
from expressive.search.rank.tiles.recurrent import is_recurrent, recurrent_witness
from expressive.search.rank.tiles.route import Mask, Route, longest_route

REASON = "short weights test small tiles of row and column patches, and the ranks of the tiles multiply"

_MOST_READ = 2**19  # Patches in the fields of two arms, over all positions.
_VISITS = 2**22  # Of such patches, for the packing of all gadgets.
_VISITS_OF_A_TILE = 128  # As long as it takes to pack one.
_MOST_TRIES = 4  # Of each kind of plan.
_WORK = WORK * 3 // 4  # For all tries together. The rest is for the certificate's upper bound.
_WORK_TO_IMPROVE = WORK // 30  # Once a plan has worked, those that promise less seldom gain much.


def tiles_bound(graph: Graph, rows: Rows, beaten: int = 0) -> Bound | None:
    """The largest rank above `beaten` that a plan reaches. A plan is tried only if it promises more."""
    if (
        graph.templates < 2
        or graph.is_smooth
        or not any(each.has("kills_negatives") for each in graph.activations)
    ):
        return None
    is_row, best = row_mask(graph.size, rows), None
    with suppress(TooCostly, Rejected), within(_WORK) as meter:
        if is_recurrent(graph):
            witness = recurrent_witness(graph, is_row, beaten)
            return _bound(graph, rows, *witness, beaten) if witness else None
        route = longest_route(graph)
        for plan in _most_promising([*_plans(graph, route, is_row), *gathering_plans(graph, route, is_row)]):
            if plan.rank <= max(beaten, 1) or (best and meter.spent > _WORK_TO_IMPROVE):
                break
            with suppress(DoesNotFit, Rejected):
                if bound := _bound(graph, rows, *write(graph, route, plan), beaten):
                    best, beaten = bound, bound.value
    return best


def _bound(graph: Graph, rows: Rows, weights: Weights, inputs: Inputs, beaten: int) -> Bound | None:
    """Weights that are too long for the network give no fact."""
    facts = derive(graph, Tiles(weights, rows, inputs, working_prime(0), "flags"))
    if all(fact.rank <= beaten for fact in facts.of(RankAtLeast)):
        return None
    return rank_at_least(facts, rows, REASON, witness=partial(copy, weights))


def _most_promising(plans: list[Plan]) -> list[Plan]:
    """A few for each stage that tests, with and without a threshold, since each kind fails in its own way."""
    tried: Counter[tuple[int, int | None]] = Counter()
    chosen = []
    for plan in sorted(plans, key=lambda plan: -plan.rank):
        kind = len(plan.opening.stages), plan.threshold
        tried[kind] += 1
        if tried[kind] <= _MOST_TRIES:
            chosen.append(plan)
    return chosen


def _plans(graph: Graph, route: Route, is_row: Mask) -> Iterator[Plan]:
    """Each gadget with its tiles, while the budget lasts. Those that reach the furthest come first."""
    met: set[tuple[Gadget, int | None]] = set()
    blank, visits = np.zeros(graph.size, np.int64), 0
    for span in spans(route):
        for direction, approach, arms in _approaches(graph, route, span):
            if visits > _VISITS:
                return
            for gadget, threshold in _gadgets(graph, route, approach, arms, direction, is_row):
                if (gadget, threshold) not in met:
                    met.add((gadget, threshold))
                    tiles = pack(gadget, route, arms, is_row)
                    visits += sum(len(field.patches) for field in arms) + _VISITS_OF_A_TILE * len(tiles)
                    yield Plan(opening_of(gadget, route), blank, tiles, threshold)


def _approaches(graph: Graph, route: Route, span: int) -> Iterator[tuple[Direction, tuple[Taps, ...], Arms]]:
    """Stage by stage, two arms that reach out in each direction, and the taps that they took."""
    start: tuple[tuple[Taps, ...], Arms] = (), arms_at_patches(graph.size)
    ways = dict.fromkeys(directions(graph, span), start)
    for stage in route[:-1]:
        for direction, (approach, (left, right)) in ways.items():
            if len(left.patches) + len(right.patches) > _MOST_READ or stage.pools_by("product"):
                return
            yield direction, approach, (left, right)
            taps = far_taps(stage, direction)
            arms = left.after(stage, taps.left), right.after(stage, taps.right)
            ways[direction] = (*approach, taps), arms


def _gadgets(
    graph: Graph, route: Route, approach: tuple[Taps, ...], arms: Arms, direction: Direction, is_row: Mask
) -> Iterator[tuple[Gadget, int | None]]:
    """Those that follow this approach, each with the number of its threshold's stage."""
    depth, stage = len(approach), route[len(approach)]
    rectified = rectified_at(route, depth)
    if rectified is None:
        return
    threshold = threshold_after(route, rectified)
    channels = min(each.linear.channels for each in route[depth : rectified + 1])
    channels -= depth in stages_with_one(route, set(), threshold)
    is_dense = stage.linear.size == 1 and len(stage.taps) > 1
    choices = [dense_pairs(stage, arms, is_row)] if is_dense else kernel_pairs(stage, direction)
    for pairs in filter(None, choices):
        if threshold is not None and channels > 0:
            for gadget in coded(graph, route, approach, pairs, MOST_SETTINGS):
                numbers = (
                    with_long_numbers(graph, gadget, channels) if is_dense and gadget.count == 1 else gadget
                )
                yield replace(numbers, tests=numbers.tests[:channels]), threshold
        if not any(each.pools_by("additive") for each in route[depth:]):
            for gadget in coded(graph, route, approach, pairs[:1], 2):
                if gadget.count == 1:
                    yield gadget, None
