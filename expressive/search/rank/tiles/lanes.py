"""The weights of a route, one stage at a time, from what its channels should hold.

A *lane* is a named quantity. Each stage is told how to make its lanes from those before it, and finds a
channel for each: in the right group, and where no skip connection adds another lane to it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from expressive.checker.exact import Number, simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.short_weights import short_range
from expressive.checker.graph.weights import Cell, Sparse, Weights
from expressive.checker.wiring.nodes import Linear, Map, Node, Reduce
from expressive.numerics.sampling import fill_weights
from expressive.search.rank.tiles.route import Stage, is_free, is_in, sources

ONE = "one"  # The lane of a positive constant, which stands in for a bias.

Held = Mapping[str, Mapping[int, int]]  # Each lane, as a sum of a node's channels with these weights.


class DoesNotFit(Exception):
    """The network has too few channels or bits for some lanes, or cannot bring them together."""


class Read(NamedTuple):
    lane: str
    tap: int
    weight: Number = 1


class Row(NamedTuple):
    """How a lane is made. The `constant` is a bias, or else a multiple of the lane ONE."""

    reads: list[Read]
    constant: Number = 0


Rows = Mapping[str, Row]


@dataclass(frozen=True)
class Draft:
    """The weights so far. All positions of a slot get the same `cells`, and every other weight is zero."""

    graph: Graph
    held: Held  # At the last node that was reached.
    cells: Mapping[int, tuple[Cell, ...]] = field(default_factory=dict)
    in_use: Mapping[Node, frozenset[int]] = field(default_factory=dict)  # The channels that may not be zero.
    made: Mapping[str, int] = field(default_factory=dict)  # Each lane's channel in the last linear node.

    def group_of(self, stage: Stage, lane: str) -> int:
        return min(self.held[lane]) // (stage.source.channels // stage.linear.groups)

    def through(self, stage: Stage, rows: Rows) -> "Draft":
        """With one more stage, which makes these lanes."""
        made = self._channels(stage, rows)
        cells = [cell for lane, row in rows.items() for cell in self._cells(stage, made[lane], row)]
        assert stage.linear.slot is not None
        all_cells = {**self.cells, stage.linear.slot: tuple(cells)}
        in_use, channels = {**self.in_use, stage.linear: frozenset(made.values())}, made
        for below, node in stage.steps:
            if isinstance(node, Linear):
                channels = {lane: _picked(self.graph, below, node, at) for lane, at in channels.items()}
                in_use[node] = _picked_in_use(self.graph, node, in_use)
            else:
                in_use[node] = in_use[below] | self._joined(below, node)
            if isinstance(node, Reduce) and node.pooling.has("product"):
                all_cells |= self._open_gates(stage, below, node, sorted(channels.values()))
        return Draft(self.graph, {lane: {at: 1} for lane, at in channels.items()}, all_cells, in_use, made)

    def weights(self) -> Weights:
        @cache
        def matrix(slot: int, shape: tuple[int, int]) -> Sparse:
            cells = self.cells.get(slot, ())
            if any(column is not None and column >= shape[1] for _, column, _ in cells):
                raise DoesNotFit
            return Sparse(shape, 0, cells)

        return replace(fill_weights(self.graph, lambda slot, index, shape: matrix(slot, shape)), compact=True)

    def _channels(self, stage: Stage, rows: Rows) -> dict[str, int]:
        """Where every channel is joined by another, a lane stays in its channel and is added to itself."""
        joined = frozenset().union(*(self._joined(below, node) for below, node in stage.steps))
        share, made = stage.linear.channels // stage.linear.groups, dict[str, int]()
        for lane, row in rows.items():
            groups = {self.group_of(stage, read.lane) for read in self._reads(stage, row)} or {0}
            free = [
                at for at in range(share * min(groups), share * (min(groups) + 1)) if at not in made.values()
            ]
            if len(groups) > 1 or not free:
                raise DoesNotFit
            unjoined = [at for at in free if at not in joined]
            own = [at for at in free if at in self.held.get(lane, {})]
            made[lane] = (unjoined or own or free)[0]
        return made

    def _reads(self, stage: Stage, row: Row) -> list[Read]:
        if stage.linear.bias or not row.constant:
            return row.reads
        return [*row.reads, Read(ONE, stage.own_tap, row.constant)]

    def _cells(self, stage: Stage, out: int, row: Row) -> list[Cell]:
        share = stage.source.channels // stage.linear.groups
        entries: dict[int, Number] = defaultdict(int)
        for lane, tap, weight in self._reads(stage, row):
            for channel, factor in self.held[lane].items():
                entries[tap * share + channel % share] += weight * factor
        bits = self.graph.net.weight_bits
        if bits and any(int(weight) not in short_range(bits) for weight in entries.values()):
            raise DoesNotFit
        if stage.linear.bias:
            entries[stage.linear.inputs[0] - 1] = row.constant
        return [(out, column, simplest(value)) for column, value in entries.items() if value]

    def _joined(self, below: Node, node: Node) -> frozenset[int]:
        """The channels in use that reach a node of the route from beside it."""
        if not isinstance(node, Reduce) or is_in(below, node.members).all():
            return frozenset()
        others = [each for each in sources(self.graph, node) if each is not below]
        return frozenset().union(*(_in_use(self.graph, each, self.in_use) for each in others))

    def _open_gates(
        self, stage: Stage, below: Node, join: Reduce, channels: list[int]
    ) -> dict[int, tuple[Cell, ...]]:
        """The cells that make the other factors of a product constant: a bias, or a copy of ONE."""
        cells: dict[int, tuple[Cell, ...]] = {}
        for member in sources(self.graph, join):
            gate = _origin(self.graph, member, {})
            if member is below or not isinstance(gate, Linear) or gate.slot is None:
                continue
            beside = replace(stage, linear=gate, after=())
            if not gate.bias and not (beside.taps and ONE in self.held):
                raise DoesNotFit
            cells[gate.slot] = tuple(
                cell for out in channels for cell in self._cells(beside, out, Row([], 1))
            )
        return cells


def _origin(graph: Graph, node: Node, known: Mapping[Node, object]) -> Node:
    """The first node below this one that is known, or that does more than activate or pool one other node."""
    while node not in known and isinstance(node, Map | Reduce) and len(sources(graph, node)) == 1:
        [node] = sources(graph, node)
    return node


def _in_use(graph: Graph, node: Node, known: Mapping[Node, frozenset[int]]) -> frozenset[int]:
    """All the channels of the patches are in use, and none of a matrix beside the route."""
    origin = _origin(graph, node, known)
    return frozenset(range(origin.channels)) if origin.first == 0 else known.get(origin, frozenset())


def _picked_in_use(graph: Graph, node: Linear, known: Mapping[Node, frozenset[int]]) -> frozenset[int]:
    assert node.fixed is not None
    inputs, first = [], 0
    for source in map(graph.node_at, node.taps[0].tolist()):
        inputs += [first + channel for channel in _in_use(graph, source, known)]
        first += source.channels
    return frozenset(np.flatnonzero(np.isin(node.fixed, inputs).any(axis=1)).tolist())


def _picked(graph: Graph, below: Node, node: Linear, channel: int) -> int:
    """Where a fixed matrix puts a channel of the node below."""
    assert node.fixed is not None and not is_free(node)
    taps = node.taps[0]
    first = sum(graph.site_channels[site] for site in taps[: is_in(below, taps).argmax()].tolist())
    outs = np.flatnonzero((node.fixed == first + channel).any(axis=1))
    if not len(outs):
        raise DoesNotFit
    return int(outs[0])
