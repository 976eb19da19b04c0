"""Weights along a path, written with names in place of channels. A *lane* is a channel with a name.

The first stage reads the lanes `template(d)`. Every stage can read ONE, a constant, which is a bias where
there is one, and is carried along where not. An average counts as a sum: the next stage undoes its division.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from expressive.checker.exact import Number, simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import Linear, Node
from expressive.search.rank.comparing.path import Path, Stage, sources
from expressive.search.rank.triangular import Draft, Term

ONE, RESULT = "one", "result"


class Read(NamedTuple):
    """`coefficient * B**power` times a lane at a tap: at all positions, or at one. ONE needs no tap."""

    lane: Hashable
    tap: int | None = None
    coefficient: Number = 1
    power: int = 0
    position: int | None = None


# What one stage computes: each lane is a sum of what it reads.
Lanes = Mapping[Hashable, Sequence[Read]]


class NoRoom(Exception):
    """The path has too few channels for the lanes, or groups that keep them apart."""


def template(index: int) -> Hashable:
    return "template", index


def numbered(values: int, tap: int, coefficient: Number = 1, power: int = 0) -> list[Read]:
    """A patch's template as a number, if it is below `values`."""
    return [Read(template(d), tap, coefficient * d, power) for d in range(1, values)]


def write(draft: Draft, path: Path, program: Sequence[Lanes]) -> None:
    """Add the weights of the first stages, the last of which makes RESULT. The others hand that on."""
    later = path.stages[len(program) :]
    handed: list[dict[Hashable, list[Read]]] = [
        {RESULT: [Read(RESULT, tap) for tap in range(stage.taps.shape[1])]} for stage in later
    ]
    if later and path.stages[len(program) - 1].leaks:
        # A large constant keeps the result from bending again.
        power = sum(
            max((read.power for reads in lanes.values() for read in reads), default=0) for lanes in program
        )
        handed[0][RESULT].append(Read(ONE, None, 1, 2 * power + 1))
    needed = _needed(path, [*program, *handed])
    channels = _Channels(path.graph)
    entry = {template(d): channels.image(path.entry, d) for d in range(path.graph.templates)}
    places = {lane: images[-1] for lane, images in entry.items() if images}
    scales: dict[Hashable, Number] = {}
    for stage, lanes in zip(path.stages, needed):
        linear, outs = stage.linear, {}
        assert linear.slot is not None
        width, rows = stage.below.channels // linear.groups, linear.channels // linear.groups
        channels.advance(stage)
        for lane, reads in lanes.items():
            if any(read.tap is not None and read.lane not in places for read in reads):
                raise NoRoom
            groups = {places[read.lane] // width for read in reads if read.tap is not None} or {0}
            if len(groups) > 1:
                raise NoRoom
            out, outs[lane] = channels.take(stage, range(min(groups) * rows, (min(groups) + 1) * rows))
            for read in reads:
                column, factor = width * stage.taps.shape[1], read.coefficient
                if read.tap is not None:
                    column = read.tap * width + places[read.lane] % width
                    factor = simplest(factor * scales.get(read.lane, 1))
                matrix = None if read.position is None else int(linear.matrices[read.position])
                draft.terms[linear.slot].append(Term(matrix, out, column, factor, read.power))
        places = outs
        scales = dict.fromkeys(outs, stage.divisor) | {ONE: Fraction(stage.divisor, stage.gain)}


def _needed(path: Path, program: list[Lanes]) -> list[Lanes]:
    """The lanes that the score depends on. Only a read of the bias is left without a tap."""
    wanted: set[Hashable] = {RESULT}
    needed: list[Lanes] = []
    for stage, given in reversed(list(zip(path.stages, program))):
        offered = {ONE: [Read(ONE)], **given}
        lanes = {lane: list(_placed(path, stage, reads)) for lane, reads in offered.items() if lane in wanted}
        wanted = {read.lane for reads in lanes.values() for read in reads if read.tap is not None}
        needed.append(lanes)
    return needed[::-1]


def _placed(path: Path, stage: Stage, reads: Sequence[Read]) -> Iterator[Read]:
    for read in reads:
        if read.tap is None and not stage.linear.bias:
            read = read._replace(tap=stage.own_tap)
        if read.lane == ONE and read.tap is not None and stage is path.stages[0]:
            yield from (read._replace(lane=template(d)) for d in range(path.graph.templates))
        elif read.coefficient:
            yield read


class _Channels:
    """Hands out channels. A skip connection keeps old lanes alive, and a new one must avoid those."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.done = graph, 0
        self.busy: dict[int, set[int]] = {0: set(range(graph.templates))}  # By the node's place.

    def _place(self, node: Node) -> int:
        return int(self.graph.owners[node.first])

    def _images(self, below: Node, node: Node, channels: set[int]) -> list[int]:
        if not isinstance(node, Linear) or node.fixed is None:
            return sorted(channels)
        taps = node.taps[0]
        starts = np.cumsum([0, *(self.graph.site_channels[tap] for tap in taps)])[:-1][
            self.graph.owners[taps] == self._place(below)
        ]
        columns = starts[:, None] + np.array(sorted(channels), dtype=np.int64)
        return list(np.flatnonzero(np.isin(node.fixed, columns).any(axis=1)).tolist())

    def image(self, nodes: Sequence[Node], channel: int) -> list[int]:
        """The channel at each of these nodes, or nothing if it is lost on the way."""
        images = [channel]
        for below, node in pairwise(nodes):
            if not (found := self._images(below, node, {images[-1]})):
                return []
            images.append(found[0])
        return images

    def advance(self, stage: Stage) -> None:
        """Work out the busy channels up to the stage's end, with all the lanes of the stages before it."""
        nodes = self.graph.nodes
        for place in range(self.done + 1, self._place(stage.end) + 1):
            node = nodes[place]
            is_free = isinstance(node, Linear) and node.slot is not None
            read = [] if is_free else sources(self.graph)[place]
            self.busy[place] = {c for k in read for c in self._images(nodes[k], node, self.busy[k])}
        self.done = self._place(stage.linear)

    def take(self, stage: Stage, channels: range) -> tuple[int, int]:
        """A free channel among these, and what it has become at the stage's end."""
        nodes = (stage.linear, *stage.run)
        for channel in channels:
            images = self.image(nodes, channel)
            if images and not any(c in self.busy[self._place(node)] for node, c in zip(nodes, images)):
                for node, image in zip(nodes, images):
                    self.busy[self._place(node)].add(image)
                return channel, images[-1]
        raise NoRoom
