"""From tables to nodes. A table is wired at all its positions at once, unless it is in a loop."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ....operators.operator import POOLINGS
from ....wiring.builder import Builder
from ....wiring.nodes import Node
from .. import sliding
from .tables import INPUT, Feed, LayerTable


class Wiring:
    """The tables read the node `below` as their input. Each is a hidden layer, unless all are one `layer`."""

    def __init__(
        self, builder: Builder, tables: Sequence[LayerTable], below: Node, layer: int | None = None
    ) -> None:
        self.builder, self.tables, self.layer = builder, tables, layer
        self.made = {INPUT: below}
        self.slots: dict[int, int | None] = {}  # Of each table that owns matrices.
        self.zeros = cache(builder.zeros)

    def wire(self, loops: Sequence[range], geometry: str) -> Node:
        """The node of the last table."""
        loop_at = {place: loop for loop in loops for place in loop}
        for place in range(len(self.tables)):
            if place not in loop_at:
                self.made[place] = self._all_positions(place, geometry)
            elif place == loop_at[place].start:
                self._wire_loop(loop_at[place])
        return self.made[len(self.tables) - 1]

    def _enter(self, place: int) -> LayerTable:
        self.builder.layer = place if self.layer is None else self.layer
        return self.tables[place]

    def _all_positions(self, place: int, geometry: str) -> Node:
        builder, table = self.builder, self._enter(place)
        sources = [
            self._delayed(self.made[source]) if steps_back else self.made[source]
            for source, steps_back in zip(table.feed.sources, table.feed.steps_back)
        ]
        node = _wire_feed(builder, table.feed, sources)
        if table.owner is not None:
            slot = self.slots.get(table.owner)
            node = sliding.convolve(builder, node, table.layer, table.channels, table.shared, slot)
            self.slots[table.owner] = node.slot
        return sliding.pool(builder, builder.map(node, table.layer.activation), table.layer, geometry)

    def _delayed(self, source: Node) -> Node:
        return self.builder.gather(np.append(self.zeros(source.channels).first, source.sites[:-1]))

    def _wire_loop(self, loop: range) -> None:
        length = self.tables[loop.start].positions
        for place in loop:
            table = self.tables[place]
            if table.owner == place:
                rows, columns = table.matrix_shape
                self.slots[place] = self.builder.slot(1 if table.shared else length, rows, [columns])
        steps: dict[int, list[Node]] = {place: [] for place in loop}
        for step in range(length):
            for place in loop:
                steps[place].append(self._one_position(place, step, steps))
        read_later = {source for table in self.tables[loop.stop :] for source in table.feed.sources}
        for place in loop:
            if place in read_later or place == len(self.tables) - 1:
                self._enter(place)
                self.made[place] = self.builder.gather(np.array([node.first for node in steps[place]]))

    def _one_position(self, place: int, step: int, steps: dict[int, list[Node]]) -> Node:
        """`steps` has the positions of the loop's tables so far."""
        builder, table = self.builder, self._enter(place)
        sources = [
            self._source_at(source, step, steps_back, steps)
            for source, steps_back in zip(table.feed.sources, table.feed.steps_back)
        ]
        node = _wire_feed(builder, table.feed, sources)
        if table.owner is not None:
            slot, layer = self.slots[table.owner], table.layer
            assert slot is not None
            matrices = np.array([step if builder.slots[slot].matrices > 1 else 0])
            taps = node.sites[:, None]
            node = builder.linear(
                taps, table.channels, bias=layer.bias, groups=layer.groups, slot=slot, matrices=matrices
            )
        return builder.map(node, table.layer.activation)

    def _source_at(self, source: int, step: int, steps_back: bool, steps: dict[int, list[Node]]) -> Node:
        if source in steps:
            position = step - 1 if steps_back else step
            return steps[source][position] if position >= 0 else self.zeros(self.tables[source].channels)
        whole = self.made[source]
        own = min(step, whole.size - 1)  # One position fits any number.
        position = own - 1 if steps_back else own
        return whole.at(position) if position >= 0 else self.zeros(whole.channels)


def _wire_feed(builder: Builder, feed: Feed, sources: list[Node]) -> Node:
    node = sources[0]
    if feed.join == "concat":
        node = builder.concatenate(sources)
    elif feed.join:
        node = builder.join(POOLINGS[feed.join], sources)
    if feed.take:
        node = builder.pick([node], np.array(feed.take)[:, None])
    if feed.crop:
        node = builder.crop(node, tuple(slice(kept.start, kept.stop, kept.step) for kept in feed.crop))
    return node
