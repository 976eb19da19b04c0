"""How a front end makes a graph: one node at a time, each from the sites of earlier ones."""

from collections.abc import Sequence
from math import prod
from typing import Any, TypeVar

import numpy as np

from expressive.graph.nodes import PADDING, Indices, Input, Linear, Map, Node, Reduce
from expressive.inputs.layers import Shape, Slide
from expressive.inputs.operators import Operator
from expressive.inputs.weights import Slot

N = TypeVar("N", bound=Node)


class Builder:
    """Set `layer` before adding the nodes of each hidden layer. Slots are in the order of a weights file."""

    def __init__(self, shape: Shape, templates: int) -> None:
        self.layer = -1
        self.nodes: list[Node] = []
        self.slots: list[Slot] = []
        self.site_channels: list[int] = []
        self.input = self._add(Input, shape, templates)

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
        size, count = taps.shape
        if source or not count:
            widths = [source.channels if source else 0]
        else:
            widths = [self.site_channels[site] for site in taps[:, 0].tolist()]
        inputs = _one_if_equal([width // groups * count + bias for width in widths])
        if slot is None:
            slot = self.slot(1 if shared else size, channels, inputs)
        if matrices is None:
            matrices = np.arange(size) if self.slots[slot].matrices > 1 else np.zeros(size, np.int64)
        shape = tuple(slide.stops for slide in slides) or (size,)
        return self._add(Linear, shape, channels, taps, inputs, slot, matrices, None, bias, groups, slides)

    def fixed(self, sources: Sequence[Node], sums: Indices) -> Linear:
        """With the sources' channels laid end to end, channel k is the sum of those listed in `sums[k]`."""
        shape, taps = _side_by_side(sources)
        return self.gather(taps, sums, shape)

    def gather(self, taps: Indices, sums: Indices, shape: Shape | None = None) -> Linear:
        """As `fixed`, where position p has the sites `taps[p]` for its sources."""
        inputs = (sum(self.site_channels[site] for site in taps[0].tolist()),)
        wiring = taps, inputs, None, np.zeros(0, np.int64), sums
        return self._add(Linear, shape or (len(taps),), len(sums), *wiring)

    def concatenate(self, sources: Sequence[Node]) -> Linear:
        return self.fixed(sources, np.arange(sum(source.channels for source in sources))[:, None])

    def cropped(self, source: Node, kept: tuple[slice, ...]) -> Linear:
        """The source's channels at some of its positions."""
        sites, copies = source.sites.reshape(source.shape)[kept], np.arange(source.channels)[:, None]
        wiring = sites.reshape(-1, 1), (source.channels,), None, np.zeros(0, np.int64), copies
        return self._add(Linear, sites.shape, source.channels, *wiring)

    def map(self, source: Node, activation: Operator) -> Map:
        return self._add(Map, source.shape, source.channels, source.first, activation)

    def reduce(
        self,
        pooling: Operator,
        members: Indices,
        sizes: Indices,
        divisors: Indices | None = None,
        shape: Shape | None = None,
        slides: tuple[Slide, ...] = (),
    ) -> Reduce:
        """Each position combines the next `sizes[position]` members, which are equally wide sites."""
        bounds = np.zeros(len(sizes) + 1, np.int64)
        sizes.cumsum(out=bounds[1:])
        channels, divisors = self.site_channels[members[0]], sizes if divisors is None else divisors
        return self._add(Reduce, shape or (len(sizes),), channels, members, bounds, pooling, divisors, slides)

    def join(self, pooling: Operator, sources: Sequence[Node]) -> Reduce:
        """Combine nodes position by position, as a residual sum or a gate does."""
        shape, members = _side_by_side(sources)
        return self.reduce(pooling, members.ravel(), np.full(len(members), len(sources)), shape=shape)

    def _add(self, kind: type[N], shape: Shape, channels: int, *wiring: Any) -> N:
        node = kind(self.layer, len(self.site_channels), prod(shape), shape, channels, *wiring)
        self.nodes.append(node)
        self.site_channels += [channels] * node.size
        return node


def sites_of(source: Node, positions: Indices) -> Indices:
    """The sites at some positions of a node. PADDING stays as it is."""
    return np.where(positions == PADDING, PADDING, positions + source.first)


def _side_by_side(sources: Sequence[Node]) -> tuple[Shape, Indices]:
    """The array [position, source]. A source of one position is repeated at all."""
    shape = max((source.shape for source in sources), key=prod)
    return shape, np.column_stack([np.broadcast_to(source.sites, prod(shape)) for source in sources])


def _one_if_equal(numbers: Sequence[int]) -> tuple[int, ...]:
    return tuple(numbers if len(set(numbers)) > 1 else numbers[:1])
