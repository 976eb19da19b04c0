"""The weights that carry a gadget's tests to the score.

    stages      approach         test           spread         threshold        the rest
    lanes       the two arms     a + b - K      the sum of     ReLU(1 - sum)    that flag
                                                all alarms

Without a threshold, the alarm itself is the score. That serves if it is 0 or 1, and is pooled only by maxima.
"""

from collections import Counter, defaultdict
from fractions import Fraction
from math import ceil, prod
from typing import NamedTuple

import numpy as np

from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.rules.tiles.flags import Run
from expressive.checker.rules.tiles.inputs import Inputs
from expressive.checker.wiring.nodes import Reduce
from expressive.search.rank.tiles.gadgets import Gadget, Taps, largest_weight
from expressive.search.rank.tiles.lanes import ONE, DoesNotFit, Draft, Read, Row
from expressive.search.rank.tiles.packing import Tile
from expressive.search.rank.tiles.route import Route, Stage

LEFT, RIGHT, FLAG = "left", "right", "flag"


class Plan(NamedTuple):
    """`threshold` is the number of that stage, if there is one."""

    gadget: Gadget
    tiles: list[Tile]
    threshold: int | None

    @property
    def rank(self) -> int:
        """If all goes well."""
        counts = Counter(len(row.settings) for row, _ in self.tiles)
        return prod(int(settings**count) for settings, count in counts.items())


def inputs_of(graph: Graph, tiles: list[Tile]) -> Inputs:
    return Inputs(np.zeros(graph.size, np.int64), tuple(variable for tile in tiles for variable in tile))


def rectified_at(route: Route, depth: int) -> int | None:
    """The stage whose ReLU acts on the channels of this one. Those between, such as a batch norm, only copy."""
    for number in range(depth, len(route) - 1):
        if route[number].rectifies:
            return number
        if route[number].poolings or len(route[number + 1].taps) > 1:
            break
    return None


def last_stage_with_one(route: Route, depth: int, threshold: int | None) -> int:
    """The last stage that reads the lane ONE, because it or its gate has no bias. It is -1 if there is none."""
    needing = [number for number in (depth, threshold) if number is not None]
    for number, stage in enumerate(route):
        if any(isinstance(node, Reduce) and node.pooling.has("product") for node in stage.after):
            needing.append(number)
    return max((number for number in needing if not route[number].linear.bias), default=-1)


def write(graph: Graph, route: Route, plan: Plan) -> tuple[Weights, list[Tile]]:
    """The weights, and the tiles whose tests they bring together."""
    gadget, tiles, threshold = plan
    last_with_one = last_stage_with_one(route, gadget.depth, threshold)
    rectified = rectified_at(route, gadget.depth) or 0
    draft = Draft(graph, _lanes_of_patches(graph, gadget))
    for number, stage in enumerate(route):
        if number < gadget.depth:
            rows = _approach(gadget, gadget.approach[number])
        elif number == gadget.depth:
            rows = _tests(gadget, route)
        elif number <= rectified or threshold is None:
            rows = {lane: Row([Read(lane, stage.own_tap)]) for lane in draft.held if lane != ONE}
        elif number == threshold:
            rows, tiles = _threshold(draft, route[number:], tiles)
        else:
            gain = _dilution(route[number - 1 : number]) if number < last_with_one else 1
            rows = _spread(draft, stage, min(ceil(gain), largest_weight(graph)))
        if number < last_with_one:
            rows[ONE] = Row([], 1) if stage.linear.bias else Row([Read(ONE, stage.own_tap)])
        draft = draft.through(stage, rows)
    return draft.weights(), tiles


def _lanes_of_patches(graph: Graph, gadget: Gadget) -> dict[str, dict[int, int]]:
    lanes = {ONE: dict.fromkeys(range(graph.templates), 1)}
    for lane, templates in zip((LEFT, RIGHT), gadget.code):
        lanes[lane] = {template: digit - gadget.lowered for digit, template in enumerate(templates)}
    return lanes


def _approach(gadget: Gadget, taps: Taps) -> dict[str, Row]:
    rows = {LEFT: Row([Read(LEFT, taps.left)])}
    if not gadget.arms_agree:
        rows[RIGHT] = Row([Read(RIGHT, taps.right)])
    return rows


def _tests(gadget: Gadget, route: Route) -> dict[str, Row]:
    stage, before, base = route[gadget.depth], route[: gadget.depth], gadget.code.base
    right_lane = LEFT if gadget.arms_agree else RIGHT
    gain = 1 if stage.linear.bias else _dilution(before)
    rows = {}
    for number, test in enumerate(gadget.tests):
        places = [base**place for place in range(len(test))]
        reads = [Read(LEFT, pair.left, gain * place) for pair, place in zip(test, places)]
        reads += [Read(right_lane, pair.right, gain * place) for pair, place in zip(test, places)]
        reads = list(dict.fromkeys(reads))  # Arms that are one window are read once.
        limit = (base - 1 - 2 * gadget.lowered) * sum(places)
        if stage.linear.bias:
            rows[f"alarm {number}"] = Row(reads, -limit * _size_of_digit(before))
        else:
            rows[f"alarm {number}"] = Row([*reads, Read(ONE, stage.own_tap, -limit)])
    return rows


def _size_of_digit(stages: Route) -> Number:
    """What the averages of these stages leave of a 1 among zeros, in typical windows."""
    poolings = [node for stage in stages for node, _ in stage.poolings]
    return Fraction(1, prod(int(np.bincount(node.divisors).argmax()) for node in poolings))


def _dilution(stages: Route) -> int:
    """By how much a constant gains on a 1 among zeros, in the sums and averages of these stages."""
    return prod(size for stage in stages for node, size in stage.poolings if node.pooling.has("additive"))


def _spread(draft: Draft, stage: Stage, gain: int) -> dict[str, Row]:
    """Each group adds up all that it can read. Its lane takes the name of the first that it reads."""
    of_groups: dict[int, list[str]] = defaultdict(list)
    for lane in draft.held:
        if lane != ONE:
            of_groups[draft.group_of(stage, lane)].append(lane)
    return {
        lanes[0]: Row([Read(lane, tap, gain) for lane in lanes for tap in stage.taps])
        for lanes in of_groups.values()
    }


def _threshold(draft: Draft, rest: Route, tiles: list[Tile]) -> tuple[dict[str, Row], list[Tile]]:
    """A constant less the alarms, so that even the weakest alarm turns it off. The rule's run tells that one."""
    graph, stage = draft.graph, rest[0]
    lane, alarms = next(iter(_spread(draft, stage, 1).items()))
    constant = Row([], 1) if stage.linear.bias else Row([Read(ONE, stage.own_tap)])
    sites = stage.linear.sites[graph.reaches_output[stage.linear.span]]
    inputs = inputs_of(graph, tiles)

    def run_of(row: Row) -> tuple[Run, int]:
        trial = draft.through(stage, {lane: row})
        return Run(graph, trial.weights(), inputs, stage.linear, [trial.made[lane]]), trial.made[lane]

    run, channel = run_of(alarms)
    flags = [run.algebra.flag(value) for value in run.at(sites, channel)]
    weakest = min((flag.low for flag in flags if flag.tests), default=0)
    if weakest <= 0 or any(flag.passed for flag in flags):
        raise DoesNotFit
    seen = [{test.tile for test in run.algebra.tests_of(flag)} for flag in dict.fromkeys(flags)]
    kept = _seen_alike(seen, by_all=any(later.pools_by("maximum") for later in rest))
    if stage.linear.bias:
        weight, constant = 1, Row([], weakest)
    else:
        run, channel = run_of(constant)
        weight = ceil(Fraction(max(run.algebra.flag(value).high for value in run.at(sites, channel))) / weakest)
    reads = constant.reads + [read._replace(weight=-weight) for read in alarms.reads]
    return {FLAG: Row(reads, constant.bias)}, [tiles[tile] for tile in kept]


def _seen_alike(seen: list[set[int]], by_all: bool) -> list[int]:
    """The most tiles of which each site sees all or none. Under a maximum, every site must see them."""
    if by_all:
        return sorted(set.intersection(*seen))
    classes: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for tile in sorted(set().union(*seen)):
        classes[tuple(tile in each for each in seen)].append(tile)
    return max(classes.values(), key=len)
