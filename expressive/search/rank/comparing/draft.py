"""Evidence while it is being written, with names in place of channels.

A *lane* is a channel with a name. A *program* says, for the first stages of a path, what each of their lanes
reads of the lanes before. The draft finds channels for the lanes, and hands the last RESULT on to the score.

    program = [{"left": [Read("x", tap=0)], "right": [Read("x", tap=2)]},
               {RESULT: [Read("left", tap=1), Read("right", tap=1, coefficient=-1), Read(CONSTANT)]}]

Every stage can read the lane CONSTANT, which is 1. It is a bias where there is one, and is carried along
where there is none. An average counts as a sum, since the next stage undoes its division.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.exact import Number, simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.rules.triangular import Alphabet, Digit, DigitSide, Triangular, WeightTerm
from expressive.checker.wiring.nodes import Linear, Node
from expressive.search.rank.comparing.path import Path, PathStage, sources

AS_NUMBERS = "weights that write each side's input as a number, and compare the two"
LARGE_BASE = 2**16  # Far above every ratio of coefficients in the weights that the constructions write.
CONSTANT, RESULT = "constant", "result"
FIRST_DIGIT = 2  # The power of B for the lowest digit of a comparison. Its offset has the power before.


class Plan(NamedTuple):
    """The `rank` that a construction expects of its weights. `base` is a value of B that is large enough.

    A plan that `is_certain` cannot fall short, so the rule runs only if no other bound turns out better.
    """

    rank: int
    reason: str
    write: Callable[[], Triangular]
    base: int = LARGE_BASE
    is_certain: bool = False


class Read(NamedTuple):
    """`coefficient * B**power` times a lane at a tap: at all positions, or at one. CONSTANT needs no tap."""

    lane: Hashable
    tap: int | None = None
    coefficient: Number = 1
    power: int = 0
    position: int | None = None


Lanes = dict[Hashable, list[Read]]  # What one stage computes: each lane is the sum of its reads.
# The lanes of a patch: each has these values at some templates, and is 0 at the others.
Inputs = Mapping[Hashable, Mapping[int, int]]


class NotEnoughChannels(Exception):
    """The path has too few channels for the lanes, or groups that keep them apart."""


def numbered(values: int) -> dict[int, int]:
    """The input lane that has a patch's template as a number, if that is below `values`."""
    return {template: template for template in range(1, values)}


def paired_sides(is_row: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first row with the first column, and so on."""
    return list(zip(np.flatnonzero(is_row).tolist(), np.flatnonzero(~is_row).tolist()))


def offset(top: PathStage, position: int | None = None) -> Read:
    """What decides between equal numbers. A kink gains one in rank if it is positive. A step needs -B."""
    return Read(CONSTANT, None, -1 if top.bend == "step" else 1, FIRST_DIGIT - 1, position)


def compared_rank(top: PathStage, values: int) -> int:
    """The rank that a unit with that offset gives, if it compares two numbers with so many values."""
    return values - 1 if top.bend == "step" else values


class Draft:
    """`terms` has those of each slot, and `background` the template of each patch."""

    def __init__(self, graph: Graph, rows: Rows) -> None:
        self.rows, self.background = rows, [0] * graph.size
        self.terms: list[list[WeightTerm]] = [[] for _ in graph.slots]
        self.digits: list[Digit] = []
        self._alphabets: dict[Alphabet, int] = {}

    def side(self, patches: Sequence[int], settings: tuple[tuple[int, ...], ...]) -> DigitSide:
        """Each setting has a template for each patch, and the first becomes the background."""
        for patch, template in zip(patches, settings[0]):
            self.background[patch] = template
        return self.changing_side(patches, _alphabet(settings))

    def changing_side(self, patches: Sequence[int], alphabet: Alphabet) -> DigitSide:
        return DigitSide(tuple(patches), self._alphabets.setdefault(alphabet, len(self._alphabets)))

    def add_pair(self, row: int, column: int, values: int, opposed: bool = False) -> None:
        """A digit of one patch a side, on the first templates.

        If it is `opposed`, the column's templates count down. So the two patches are compared by adding them.
        """
        upwards = _one_by_one(values)
        column_side = self.side([column], upwards[::-1] if opposed else upwards)
        self.digits.append(Digit(self.side([row], upwards), column_side))

    def add_lanes(self, path: Path, inputs: Inputs, program: Sequence[Lanes]) -> None:
        """The weights of a program, whose first stage reads these `inputs`."""
        first, *later = _needed_lanes(path, [*program, *_handing_on(path, program)])
        constant = dict.fromkeys(range(path.graph.templates), 1)
        channels = _Channels(path)
        for stage, lanes in zip(path.stages, [_on_templates(first, {CONSTANT: constant, **inputs}), *later]):
            assert stage.linear.slot is not None
            self.terms[stage.linear.slot] += channels.terms(stage, lanes)

    def finished(self) -> Triangular:
        weights, background = tuple(map(tuple, self.terms)), tuple(self.background)
        return Triangular(self.rows, weights, background, tuple(self._alphabets), tuple(self.digits))


@cache
def _one_by_one(values: int) -> tuple[tuple[int], ...]:
    return tuple((template,) for template in range(values))


@lru_cache(maxsize=256)
def _alphabet(settings: tuple[tuple[int, ...], ...]) -> Alphabet:
    usual, *others = settings
    return tuple(tuple((k, d) for k, d in enumerate(other) if d != usual[k]) for other in others)


# From lanes to channels.


def _handing_on(path: Path, program: Sequence[Lanes]) -> list[Lanes]:
    """The stages after the program only add up its RESULT."""
    later = path.stages[len(program) :]
    sums = [[Read(RESULT, tap) for tap in range(stage.tap_count)] for stage in later]
    if later and path.stages[len(program) - 1].leaks:
        # The result may be negative. A larger constant keeps it from bending again.
        order = sum(max((read.power for read in chain(*lanes.values())), default=0) for lanes in program)
        sums[0].append(Read(CONSTANT, None, 1, 2 * order + 1))
    return [{RESULT: reads} for reads in sums]


def _needed_lanes(path: Path, program: list[Lanes]) -> list[Lanes]:
    """The lanes that the score depends on. Only a read of a bias is left without a tap."""
    wanted: set[Hashable] = {RESULT}
    needed: list[Lanes] = []
    for stage, given in zip(path.stages[::-1], program[::-1]):
        tap = None if stage.linear.bias else stage.own_tap
        lanes: Lanes = {
            lane: [read._replace(tap=tap) if read.tap is None else read for read in reads if read.coefficient]
            for lane, reads in {CONSTANT: [Read(CONSTANT)], **given}.items()
            if lane in wanted
        }
        wanted = {read.lane for reads in lanes.values() for read in reads if read.tap is not None}
        needed.append(lanes)
    return needed[::-1]


def _on_templates(lanes: Lanes, inputs: Inputs) -> Lanes:
    """The first stage, where it reads templates in place of input lanes."""

    def expanded(read: Read) -> list[Read]:
        lane, tap, coefficient, power, position = read
        if tap is None:
            return [read]
        return [Read(d, tap, coefficient * value, power, position) for d, value in inputs[lane].items()]

    return {lane: [each for read in reads for each in expanded(read)] for lane, reads in lanes.items()}


class _Channels:
    """Hands out channels, stage by stage. A new lane must avoid those that a skip connection keeps alive."""

    def __init__(self, path: Path) -> None:
        self.graph, templates = path.graph, range(path.graph.templates)
        self.busy = {path.entry[0]: set(templates)}  # Each node's channels that may not be zero.
        self.settled = 0  # No more lanes reach the nodes up to this place.
        # Each lane that the next stage can read is a channel, times a factor.
        self.held: dict[Hashable, tuple[int, Number]] = {
            template: (images[-1], 1)
            for template in templates
            if (images := self._images(path.entry, template))
        }

    def terms(self, stage: PathStage, lanes: Lanes) -> list[WeightTerm]:
        self._advance(stage)
        width, terms, made = stage.below.channels // stage.linear.groups, [], {}
        for lane, reads in lanes.items():
            read_lanes = {read.lane for read in reads if read.tap is not None}
            groups = {self.held[each][0] // width for each in read_lanes & self.held.keys()}
            if len(groups) > 1 or not read_lanes <= self.held.keys():
                raise NotEnoughChannels
            out, at_end = self._take(stage, group=min(groups, default=0))
            made[lane] = at_end, Fraction(stage.divisor, stage.gain) if lane == CONSTANT else stage.divisor
            for source, tap, coefficient, power, position in reads:
                column = width * stage.tap_count  # That of the bias.
                if tap is not None:
                    channel, factor = self.held[source]
                    column, coefficient = tap * width + channel % width, simplest(coefficient * factor)
                matrix = None if position is None else int(stage.linear.matrices[position])
                terms.append(WeightTerm(matrix, out, column, coefficient, power))
        self.held = made
        return terms

    def _images(self, nodes: Sequence[Node], channel: int) -> list[int]:
        """A channel of the first of these nodes, at each of them. There are none if it is lost on the way."""
        images = [channel]
        for below, node in pairwise(nodes):
            found = self._fed(below, node, {images[-1]})
            if not found:
                return []
            images.append(min(found))
        return images

    def _fed(self, below: Node, node: Node, channels: set[int]) -> set[int]:
        """The channels of a node without weights that these channels of the node `below` go into."""
        if not isinstance(node, Linear) or node.fixed is None:
            return channels
        columns, start = [], 0
        for site in node.taps[0].tolist():
            if self.graph.node_at(site) is below:
                columns += [start + channel for channel in channels]
            start += self.graph.site_channels[site]
        return set(np.flatnonzero(np.isin(node.fixed, columns).any(axis=1)).tolist())

    def _advance(self, stage: PathStage) -> None:
        """Work out the busy channels up to the stage's end, from the lanes of the stages before it."""
        nodes, owners = self.graph.nodes, self.graph.owners
        for node in nodes[self.settled + 1 : owners[stage.nodes[-1].first] + 1]:
            self.busy[node] = set()
            if not isinstance(node, Linear) or node.slot is None:
                for below in sources(self.graph)[node]:
                    self.busy[node] |= self._fed(below, node, self.busy[below])
        self.settled = int(owners[stage.linear.first])

    def _take(self, stage: PathStage, group: int) -> tuple[int, int]:
        """A free channel in this group of the stage's matrix, and what it has become at the stage's end."""
        size = stage.linear.channels // stage.linear.groups
        for channel in range(group * size, (group + 1) * size):
            images = self._images(stage.nodes, channel)
            if images and not any(image in self.busy[node] for node, image in zip(stage.nodes, images)):
                for node, image in zip(stage.nodes, images):
                    self.busy[node].add(image)
                return channel, images[-1]
        raise NotEnoughChannels
