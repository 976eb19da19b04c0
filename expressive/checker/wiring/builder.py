"""How an architecture makes a graph: one node at a time, each from the sites of earlier ones."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import TypeVar

import numpy as np

from ..meter import spend
from ..operators.operator import Operator
from .nodes import PADDING, Indices, Input, Linear, Map, Node, Reduce, Shape, Slide, Slot

AnyNode = TypeVar("AnyNode", bound=Node)
Item = TypeVar("Item")


class Builder:
    """New nodes are part of the hidden layer `layer`. Slots are in the order of a weights file."""

    def __init__(self, shape: Shape, templates: int) -> None:
        self.layer = -1
        self.nodes: list[Node] = []
        self.slots: list[Slot] = []
        self.site_channels: list[int] = []  # The channels of each site.
        self.input = self._add(Input(*self._place(shape, templates)))

    def each_layer(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, one for each hidden layer. The nodes that are added during its turn are that layer's."""
        for index, item in enumerate(items):
            self.layer = index
            yield item

    def slot(self, matrices: int, channels: int, inputs: Sequence[int]) -> int:
        """Make room for so many free matrices. `inputs` has the columns of each, or of all."""
        self.slots.append(Slot(matrices, channels, _one_if_equal(inputs)))
        return len(self.slots) - 1

    def linear(
        self,
        taps: Indices,
        channels: int,
        *,
        shared: bool = False,
        bias: bool = False,
        groups: int = 1,
        slot: int | None = None,
        matrices: Indices | None = None,
        source: Node | None = None,
        slides: tuple[Slide, ...] = (),
    ) -> Linear:
        """Free matrices in a new slot, or those of an earlier `slot`, picked by `matrices` if need be.

        The taps of one position must be equally wide. Give their `source` if some may be PADDING.
        With no taps and a bias, each position is a learnt constant.
        """
        positions, count = taps.shape
        if source:
            widths = [source.channels]
        else:
            widths = [self.site_channels[site] for site in taps[:, 0].tolist()] if count else [0]
        inputs = _one_if_equal([width // groups * count + bias for width in widths])
        if slot is None:
            slot = self.slot(1 if shared else positions, channels, inputs)
        if matrices is None:
            has_one = self.slots[slot].matrices == 1
            matrices = np.zeros(positions, np.int64) if has_one else np.arange(positions)
        shape = tuple(slide.stops for slide in slides) or (positions,)
        place = self._place(shape, channels)
        return self._add(Linear(*place, taps, inputs, slot, matrices, None, bias, groups, slides))

    def fixed(self, taps: Indices, sums: Indices, shape: Shape | None = None) -> Linear:
        """With the channels of a position's taps laid end to end, channel k sums those in `sums[k]`."""
        spend(sums.size)
        inputs = (sum(self.site_channels[site] for site in taps[0].tolist()),)
        place = self._place(shape or (len(taps),), len(sums))
        return self._add(Linear(*place, taps, inputs, None, np.zeros(0, np.int64), sums))

    def pick(self, sources: Sequence[Node], sums: Indices) -> Linear:
        """As `fixed`, where each position reads that position of each source."""
        shape, taps = _side_by_side(sources)
        return self.fixed(taps, sums, shape)

    def concatenate(self, sources: Sequence[Node]) -> Linear:
        return self.pick(sources, _copies(sum(source.channels for source in sources)))

    def zeros(self, channels: int) -> Linear:
        """One position that reads nothing, and whose channels are all zero."""
        return self.fixed(np.zeros((1, 0), np.int64), np.full((channels, 1), PADDING))

    def gather(self, sites: Indices) -> Linear:
        """A copy of these equally wide sites, arranged as they are."""
        copies = _copies(self.site_channels[sites.flat[0]])
        return self.fixed(sites.reshape(-1, 1), copies, sites.shape)

    def crop(self, source: Node, kept: tuple[slice, ...]) -> Linear:
        """The source's channels at some of its positions."""
        return self.gather(source.sites.reshape(source.shape)[kept])

    def map(self, source: Node, activation: Operator) -> Map:
        return self._add(Map(*self._place(source.shape, source.channels), source.first, activation))

    def reduce(
        self,
        pooling: Operator,
        members: Indices,
        sizes: Indices,
        divisors: Indices | None = None,
        shape: Shape | None = None,
        slides: tuple[Slide, ...] = (),
    ) -> Reduce:
        """Each position combines the next `sizes[position]` members, which are equally wide sites.

        An average divides by their number, unless it is given other `divisors`.
        """
        bounds = np.zeros(len(sizes) + 1, np.int64)
        sizes.cumsum(out=bounds[1:])
        if not pooling.averaged:
            divisors = np.ones(len(sizes), np.int64)
        elif divisors is None:
            divisors = sizes
        place = self._place(shape or (len(sizes),), self.site_channels[members[0]])
        return self._add(Reduce(*place, members, bounds, pooling, divisors, slides))

    def join(self, pooling: Operator, sources: Sequence[Node]) -> Reduce:
        """Combine nodes position by position, as a residual sum or a gate does."""
        shape, members = _side_by_side(sources)
        return self.reduce(pooling, members.ravel(), np.full(len(members), len(sources)), shape=shape)

    def _place(self, shape: Shape, channels: int) -> tuple[int, int, int, Shape, int]:
        """The fields that every node has, for the next one."""
        return self.layer, len(self.site_channels), prod(shape), shape, channels

    def _add(self, node: AnyNode) -> AnyNode:
        spend(200 + node.size)
        self.nodes.append(node)
        self.site_channels += [node.channels] * node.size
        return node


def _copies(channels: int) -> Indices:
    """The fixed matrix that hands on each channel as it is."""
    spend(channels)
    return np.arange(channels)[:, None]


def _side_by_side(sources: Sequence[Node]) -> tuple[Shape, Indices]:
    """The shape of the positions, and their sites as [position, source]. One position is repeated at all."""
    shape = max((source.shape for source in sources), key=prod)
    return shape, np.column_stack([np.broadcast_to(source.sites, prod(shape)) for source in sources])


def _one_if_equal(numbers: Sequence[int]) -> tuple[int, ...]:
    return tuple(numbers if len(set(numbers)) > 1 else numbers[:1])
