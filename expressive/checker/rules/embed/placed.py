"""The outer network on the inner one's symbols, once its matrices have their places."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ...errors import require
from ...exact import Number, simplest
from ...graph.graph import Graph
from ...meter import spend
from ...wiring.nodes import Linear
from .channels import Layout, fit, keep_groups, named_channels, through_fixed
from .expressions import UNKNOWN, ZERO, Expressions, Held, arguments


class Place(NamedTuple):
    """An outer matrix holds this `matrix` of the inner `slot`, or without one the identity, and else zeros.

    Inner tap t is the outer tap `taps[t]`, or is left out if that is None. The inner channels are the outer
    ones `source` in each tap, and `target` in the result. Each is a list, or the first of consecutive ones.
    A `matrix` of None has the outer matrix's number. All its entries but the bias are multiplied by `factor`.
    """

    slot: int | None
    matrix: int | None
    taps: tuple[int | None, ...]
    source: int | tuple[int, ...] = 0
    target: int | tuple[int, ...] = 0
    factor: Number = 1


# For each outer slot, a place for each matrix, or one for all. None is a zero matrix.
Places = tuple[tuple[Place | None, ...], ...]


class Placed(Expressions):
    """The visitor that runs the outer network, after the `inner` one has been run."""

    def __init__(
        self,
        outer: Graph,
        inner: Expressions,
        places: Sequence[Sequence[Place | None]],
        patches: Sequence[int],
    ) -> None:
        self.inner, self.numbers, self.flat_windows = inner.inner, inner.numbers, inner.flat_windows
        self.spellings, self.under_fixed = inner.spellings, inner.under_fixed
        self.outer, self.places = outer, places
        self.inner_patches = {patch: k for k, patch in enumerate(patches)}
        self.inner_nodes = {node.slot: node for node in self.inner.linears}
        self.zero_states = [node for node in self.inner.linears if node.slot is None and not node.taps.size]
        self.shapes: dict[tuple[int, int], Hashable] = {}
        self.fixed_layouts: dict[Hashable, Layout | None] = {}

    def input(self, patch: int) -> Held:
        return super().input(self.inner_patches[patch]) if patch in self.inner_patches else UNKNOWN

    def linear(self, node: Linear, position: int, taps: list[Held | None]) -> Held:
        if node.slot is None and not taps:
            return self._as_inner_zeros(node)
        if node.slot is None:
            widths = self._tap_widths(node, position)
            return self._as_inner_fixed(node, taps, widths) or _handed_on(node, taps, widths)
        place = self._place(node.slot, node, position)
        if place is None:
            return ZERO
        read = _read(place, taps)
        if UNKNOWN in read:
            return UNKNOWN
        if place.slot is None:
            return _copied(node, place, read)
        return self._as_inner_free(node, position, place, read)

    def _tap_widths(self, node: Linear, position: int) -> list[int]:
        """That of a tap in the padding means nothing."""
        return [self.outer.site_channels[site] for site in node.taps[position].tolist()]

    def _place(self, slot: int, node: Linear, position: int) -> Place | None:
        """The place of a position's matrix, once it is seen to be well formed."""
        index, taps = int(node.matrices[position]), node.taps.shape[1]
        place = self.places[slot][index % len(self.places[slot])]
        if place is None:
            return None
        # A place names taps, so every use of its matrix must part the columns into taps in the same way.
        shape = taps, node.bias, node.groups
        require(self.shapes.setdefault((slot, index), shape) == shape, "a matrix has two shapes")
        chosen = [tap for tap in place.taps if tap is not None]
        are_taps = len(set(chosen)) == len(chosen) and all(0 <= tap < taps for tap in chosen)
        require(are_taps and place.factor > 0, "a place is not well formed")
        if place.slot is None:
            require(len(place.taps) == 1, "the identity has one tap")
        else:
            require(place.slot in self.inner_nodes, "the inner network has no such slot")
        return place

    def _as_inner_free(self, node: Linear, position: int, place: Place, read: list[Held | None]) -> Held:
        """The inner matrix of the place, if this one has room for it."""
        assert place.slot is not None
        inner = self.inner_nodes[place.slot]
        target = named_channels(place.target, inner.channels)
        if not fit(target, inner.channels, node.channels) or inner.bias > node.bias:
            return UNKNOWN
        if node.groups > 1:
            widths = self._tap_widths(node, position)
            sides = [(target, node.channels)]
            sides += [
                (held.channels, widths[tap])
                for held, tap in zip(read, place.taps)
                if held and tap is not None
            ]
            if inner.groups != node.groups or not all(keep_groups(*side, node.groups) for side in sides):
                return UNKNOWN
        matrix = place.matrix
        if matrix is None:
            matrix = int(node.matrices[position]) % self.inner.slots[place.slot].matrices
        return Held(self.times_matrix(place.slot, matrix, inner, read), target, support=target)

    def _as_inner_zeros(self, node: Linear) -> Held:
        """A zero state equals any inner one that fits. Choose that of the same layer, or else the widest."""
        fitting = [inner for inner in self.zero_states if inner.channels <= node.channels]
        spend(len(self.zero_states))
        if not fitting:
            return ZERO
        inner = max(fitting, key=lambda each: (each.layer == node.layer, each.channels))
        return super().linear(inner, 0, [])._replace(support=range(inner.channels))

    def _as_inner_fixed(self, node: Linear, taps: list[Held | None], widths: list[int]) -> Held | None:
        """What a fixed matrix of the inner network makes of the same taps, if this one gives all of it."""
        layouts = tuple(Layout(width, tap.channels, tap.support) for tap, width in zip(taps, widths) if tap)
        found = []
        for expression, inner in self.under_fixed.get(arguments(taps), {}).items():
            assert node.fixed is not None and inner.fixed is not None
            spend(20 + sum(widths) // 16)
            key = node, inner, layouts
            if key not in self.fixed_layouts:
                self.fixed_layouts[key] = through_fixed(node.fixed, inner.fixed, layouts)
            if layout := self.fixed_layouts[key]:
                found.append(Held(expression, layout.channels, support=layout.support))
        # Of several, the one with the most channels is kept, and then one that has them in order.
        return max(
            found, key=lambda held: (len(held.channels), isinstance(held.channels, range)), default=None
        )


def _read(place: Place, taps: list[Held | None]) -> list[Held | None]:
    """What each inner tap is given, times the place's factor. None is padding, or a tap that is left out."""
    read: list[Held | None] = []
    for held in (None if tap is None else taps[tap] for tap in place.taps):
        if held is None:
            read.append(None)
        elif not held.is_known or held.channels != named_channels(place.source, len(held.channels)):
            read.append(UNKNOWN)
        elif place.factor == 1:
            read.append(held)
        else:
            read.append(held._replace(scale=simplest(held.scale * place.factor)))
    return read


def _copied(node: Linear, place: Place, read: list[Held | None]) -> Held:
    """The identity moves consecutive channels of one tap."""
    [held] = read
    if held is None or node.groups > 1 or isinstance(place.source, tuple) or isinstance(place.target, tuple):
        return UNKNOWN
    target = named_channels(place.target, len(held.channels))
    has_room = fit(target, len(held.channels), node.channels)
    return held._replace(channels=target, support=None) if has_room else UNKNOWN


def _handed_on(node: Linear, taps: list[Held | None], widths: list[int]) -> Held:
    """The first tap whose channels a fixed matrix copies to consecutive ones, with nothing added."""
    assert node.fixed is not None
    if node.fixed.shape[1] > 1:
        return UNKNOWN
    spend(node.channels * len(taps) + sum(widths))
    picked, start = node.fixed[:, 0].tolist(), 0
    for tap, width in zip(taps, widths):
        if tap is not None and tap.is_known and start + tap.channels[0] in picked:
            wanted = [start + channel for channel in tap.channels]
            first = picked.index(wanted[0])
            if picked[first : first + len(wanted)] == wanted:
                return tap._replace(channels=range(first, first + len(wanted)), support=None)
        start += width
    return UNKNOWN
