"""What it means to give a network unlimited channels. See proofs/grid.md.

In most networks each layer can have any width that its groups and heads divide. In a layer list that is no
chain, joins and ties link the widths. There the *free* widths are all multiplied by one factor, which turns
each channel into a block of channels. The other widths are *pinned*, and stay as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import lcm

from ..description.architectures.layer_list import INPUT, LayerList, LayerTable
from ..description.architectures.mixed_trees import MixedTrees
from ..description.description import Description
from ..meter import spend
from .graph import Graph


@dataclass(frozen=True)
class Widening:
    """Each width is multiplied `by_factor`, or else all become equal. Widths grow in steps of `step`.

    A *width* is that of the narrowest layer in `free`. A layer without weights is neither free nor pinned,
    since it follows what it reads.
    """

    graph: Graph
    by_factor: bool
    step: int
    free: tuple[int, ...]
    pinned: tuple[int, ...] = ()

    def width_of(self, channels: tuple[int, ...]) -> int:
        return min((channels[layer] for layer in self.free), default=1)

    def steps_to(self, width: int) -> int:
        """The least number of steps that reach this width. Under `by_factor`, it is the factor."""
        return max(1, -(-width // self.step))

    def rounded_up(self, width: int) -> int:
        """The least width from this one on that the network can have. Mixed trees can have any."""
        if isinstance(self.graph.net.architecture, MixedTrees):
            return width
        return self.steps_to(width) * self.step

    def at_least(self, width: int) -> Description:
        """The narrowest of the widened networks that has this width or more."""
        steps, channels = self.steps_to(width), list(self.graph.channels)
        for layer in self.free:
            channels[layer] = steps * (channels[layer] if self.by_factor else self.step)
        return self.graph.net.at_widths(channels)

    def words(self, width: int, spell: Callable[[int], str]) -> str:
        """The widths of that network, to follow the word "with". `spell` writes a number."""
        if not self.by_factor:
            return f"{spell(width)} channels in every layer"
        factor = self.steps_to(width)
        if factor == 1 or not self.free:
            return "its own widths"
        if not self.pinned:
            return f"every layer that has weights {spell(factor)} times as wide"
        pinned = ", ".join(map(str, self.pinned))
        others = f"all others that have weights {spell(factor)} times as wide"
        return f"the pinned layers ({pinned}) as they are, and {others}"


def widening_of(graph: Graph) -> Widening:
    architecture = graph.net.architecture
    if not isinstance(architecture, LayerList) or graph.is_chain:
        return Widening(graph, False, least_channels(graph), tuple(range(len(graph.channels))))
    pinned_owners = _pinned_owners(architecture.tables)
    owners = {
        layer: table.owner for layer, table in enumerate(architecture.tables) if table.owner is not None
    }
    pinned = tuple(layer for layer, owner in owners.items() if owner in pinned_owners)
    free = tuple(layer for layer, owner in owners.items() if owner not in pinned_owners)
    return Widening(graph, True, min((graph.channels[layer] for layer in free), default=1), free, pinned)


def least_channels(graph: Graph) -> int:
    """The least width that all groups, all heads and every exchange between mixed trees divide."""
    architecture = graph.net.architecture
    trees = len(architecture.trees) if isinstance(architecture, MixedTrees) else 1
    return lcm(architecture.keys.heads, *range(1, trees + 1), *(node.groups for node in graph.linears))


def _pinned_owners(tables: list[LayerTable]) -> set[int]:
    """The tables whose widths are linked to a fixed one. INPUT stands for every fixed width."""
    feeds = _makers_of_feeds(tables)
    links: list[set[int]] = []  # The widths of each set grow together or not at all.
    for index, (table, feed) in enumerate(zip(tables, feeds)):
        if table.feed.take or table.feed.join not in (None, "concat") or table.layer.groups > 1:
            links.append(feed)
        if table.owner is not None and table.owner != index:
            links.append(feed | feeds[table.owner])
            if table.layer.bias != tables[table.owner].layer.bias:
                links.append(feed | {INPUT})
    pinned = {INPUT}
    while reached := [link for link in links if link & pinned and link - pinned]:
        spend(sum(map(len, links)))
        pinned.update(*reached)
    return pinned


def _makers_of_feeds(tables: list[LayerTable]) -> list[set[int]]:
    """For each table, the owners of the matrices that make the channels which it reads."""
    feeds = [{INPUT} if table.feed.take else set() for table in tables]
    makers = {INPUT: {INPUT}}
    for index, table in enumerate(tables):
        makers[index] = feeds[index] if table.owner is None else {table.owner}
    while True:  # A loop reads later tables, so one pass may not do.
        before = sum(map(len, feeds))
        for table, feed in zip(tables, feeds):
            spend(sum(1 + len(makers[source]) for source in table.feed.sources))
            feed.update(*(makers[source] for source in table.feed.sources))
        if sum(map(len, feeds)) == before:
            return feeds
