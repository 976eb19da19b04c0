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

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.rules.tiles.flags import Run
from expressive.checker.rules.tiles.inputs import Inputs
from expressive.checker.rules.tiles.values import Flag
from expressive.checker.wiring.nodes import Indices
from expressive.search.rank.tiles.gadgets import largest_weight
from expressive.search.rank.tiles.lanes import ONE, DoesNotFit, Draft, Read, Row, Rows
from expressive.search.rank.tiles.opening import Opening
from expressive.search.rank.tiles.packing import Tile
from expressive.search.rank.tiles.route import Route, Stage, dilution, is_in

FLAG = "flag"
_MOST_COPIES = 16  # Of the alarm.


class Plan(NamedTuple):
    """`threshold` is the number of that stage, if there is one."""

    opening: Opening
    background: Indices
    tiles: list[Tile]
    threshold: int | None

    @property
    def rank(self) -> int:
        """If all goes well."""
        counts = Counter(len(row.settings) for row, _ in self.tiles)
        return prod(int(settings**count) for settings, count in counts.items())


def inputs_of(background: Indices, tiles: list[Tile]) -> Inputs:
    return Inputs(background, tuple(variable for tile in tiles for variable in tile))


def rectified_at(route: Route, depth: int) -> int | None:
    """The stage whose ReLU acts on the channels of this one. Any between, like a batch norm, only copy."""
    for number in range(depth, len(route) - 1):
        if route[number].rectifies:
            return number
        if route[number].poolings or len(route[number + 1].taps) > 1:
            break
    return None


def threshold_after(route: Route, rectified: int) -> int | None:
    """The last stage that has a ReLU, since its sites see the most."""
    later = range(rectified + 1, len(route) - 1)
    return max((number for number in later if route[number].rectifies), default=None)


def stages_with_one(route: Route, with_constants: set[int], threshold: int | None) -> set[int]:
    """Those that make the lane ONE, because the next stage reads it."""
    making: set[int] = set()
    for number, stage in reversed(list(enumerate(route))):
        needs_constant = number in making or number in with_constants or number == threshold or stage.has_gate
        is_anchored = number == threshold and _anchor(stage) is not None
        if is_anchored or (needs_constant and not stage.linear.bias):
            making.add(number - 1)
    return making


def write(graph: Graph, route: Route, plan: Plan) -> tuple[Weights, Inputs]:
    """The weights, and the inputs of those tiles whose tests they bring together."""
    opening, background, tiles, threshold = plan
    with_constants = {
        at for at, rows in enumerate(opening.stages) if any(row.constant for row in rows.values())
    }
    with_one = stages_with_one(route, with_constants, threshold)
    rectified = rectified_at(route, len(opening.stages) - 1) or 0
    draft = Draft(graph, {**opening.at_patches, ONE: dict.fromkeys(range(graph.templates), 1)})
    for number, stage in enumerate(route):
        if number < len(opening.stages):
            rows = opening.stages[number]
        elif number <= rectified or threshold is None:
            rows = {lane: Row([Read(lane, stage.own_tap)]) for lane in draft.held if lane != ONE}
        elif number == threshold:
            rows, tiles = _threshold(draft, route[number:], background, tiles)
        elif number < threshold and not route[threshold].linear.bias:
            rows = _amplified(draft, stage, dilution(route[number - 1 : number + 1]))
        else:
            rows = _spread(draft, stage)
        if number in with_one:
            rows = {**rows, ONE: Row([], 1)}
        draft = draft.through(stage, rows)
    return draft.weights(), inputs_of(background, tiles)


def _spread(draft: Draft, stage: Stage, weight: int = 1) -> Rows:
    """Each group adds up all that it can read. Its lane takes the name of the first that it reads."""
    of_groups: dict[int, list[str]] = defaultdict(list)
    for lane in draft.held:
        if lane != ONE:
            of_groups[draft.group_of(stage, lane)].append(lane)
    return {
        lanes[0]: Row([Read(lane, tap, weight) for lane in lanes for tap in stage.taps])
        for lanes in of_groups.values()
    }


def _amplified(draft: Draft, stage: Stage, gain: int) -> Rows:
    """The alarm must keep up with the lane ONE. Where weights are too short, copies of it are added."""
    weight = min(gain, largest_weight(draft.graph))
    rows = _spread(draft, stage, weight)
    if stage.linear.groups > 1 or weight == gain:
        return rows
    [row] = rows.values()
    copies = min(ceil(gain / weight), max(stage.linear.channels - 1, 1), _MOST_COPIES)
    return {f"alarm {number}": row for number in range(copies)}


def _anchor(stage: Stage) -> int | None:
    """A tap that is padding at all positions but one, unless every position reads the whole source anyway.

    A constant that comes through this tap leaves the other positions at zero, whatever they see.
    """
    reads = is_in(stage.source, stage.linear.taps)
    if (reads.sum(axis=1) == stage.source.size).all() or stage.linear.size == 1:
        return None
    lonely = [tap for tap in stage.taps if reads[:, tap].sum() == 1]
    return max(lonely, key=lambda tap: reads[reads[:, tap]].sum(), default=None)


def _threshold(draft: Draft, rest: Route, background: Indices, tiles: list[Tile]) -> tuple[Rows, list[Tile]]:
    """A constant less the alarms, so that even the weakest alarm turns it off."""
    stage, anchor, inputs = rest[0], _anchor(rest[0]), inputs_of(background, tiles)
    constant = Row([], 1) if anchor is None else Row([Read(ONE, anchor)])
    is_lit = stage.reaches_score
    if anchor is not None:
        is_lit = is_lit & is_in(stage.source, stage.linear.taps[:, anchor])
    alarms = next(iter(_spread(draft, stage).values()))
    flags, seen = _measured(draft, stage, alarms, inputs, stage.linear.sites[is_lit])
    weakest = min((flag.low for flag in flags if flag.tests), default=0)
    if weakest <= 0 or any(flag.passed for flag in flags):
        raise DoesNotFit
    if anchor is None and stage.linear.bias:
        weight, constant = 1, Row([], weakest)
    else:
        constants, _ = _measured(
            draft, stage, constant, inputs_of(background, []), stage.linear.sites[is_lit]
        )
        weight = ceil(Fraction(max(each.high for each in constants)) / weakest)
    reads = constant.reads + [read._replace(weight=-weight) for read in alarms.reads]
    kept = _seen_alike(seen, by_all=any(later.pools_by("maximum") for later in rest))
    return {FLAG: Row(reads, constant.constant)}, [tiles[tile] for tile in kept]


def _measured(
    draft: Draft, stage: Stage, row: Row, inputs: Inputs, sites: Indices
) -> tuple[list[Flag], list[set[int]]]:
    """The different values that a row has at these sites, and the tiles on which each depends."""
    trial = draft.through(stage, {FLAG: row})
    run = Run(draft.graph, trial.weights(), inputs, stage.linear, [trial.made[FLAG]])
    flags = list(dict.fromkeys(map(run.algebra.flag, run.at(sites, trial.made[FLAG]))))
    return flags, [{test.tile for test in run.algebra.tests_of(flag)} for flag in flags]


def _seen_alike(seen: list[set[int]], by_all: bool) -> list[int]:
    """The most tiles of which each site sees all or none. Under a maximum, every site must see them."""
    if by_all:
        return sorted(set.intersection(*seen))
    classes: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for tile in sorted(set().union(*seen)):
        classes[tuple(tile in each for each in seen)].append(tile)
    return max(classes.values(), key=len)
