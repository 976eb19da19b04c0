"""The strands of each node, from the patches up. See proofs/recovery.md.

A *lane* is a block of a node's channels that grows as the network is widened. Lanes can differ, because a
concatenation lays several nodes side by side. Each lane has a *bundle*: the strands that it can carry, each
on channels of its own.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...description.architectures.cells import Cell
from ...errors import Rejected, require
from ...exact import Number
from ...graph.widening import Widening
from ...meter import spend
from ...operators.operator import ACTIVATIONS, Operator
from ...wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from .contents import Contents
from .strands import Single, Span, Strand, activated, added, multiplied, pooled, singled_out, united

Bundle = tuple[Strand, ...]


class Gated(NamedTuple):
    """What a node tends to as the sigmoid `gate` tends to 0: the `value`, times any `factor`."""

    gate: Node
    slots: frozenset[int]  # Large new rows in these slots send the gate to 0.
    value: Number = 0
    factor: "Channels | None" = None


@dataclass(frozen=True)
class Channels:
    """Those of one node. A new channel depends on new rows in the `slots`, and else only on old channels."""

    lanes: Sequence[Bundle]
    slots: frozenset[int]
    can_vanish: bool  # Whether a channel is zero when those rows are.
    gated: Gated | None = None  # Only for a node of one position.


class Below:
    """The channels of the nodes that have been passed, found by their sites."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.channels: dict[Node, Channels] = {}

    def add(self, node: Node, channels: Channels) -> None:
        self.nodes.append(node)
        self.channels[node] = channels

    def holder(self, sites: Indices) -> Node | None:
        """The node that has all these sites, if one does."""
        real = sites[sites != PADDING]
        if not real.size:
            return None
        node = self.nodes[bisect_right(self.nodes, real.min(), key=lambda each: each.first) - 1]
        return node if real.max() < node.first + node.size else None

    def at(self, sites: Indices) -> Channels:
        """For a node that copies these sites."""
        node = self.holder(sites)
        if node is None:
            raise Rejected("a join reads several nodes in one place")
        channels = self.channels[node]
        if node.size == len(sites) == 1:
            return channels
        lanes = _each_strand(channels.lanes, lambda strand: [strand.at(sites - node.first)])
        return replace(channels, lanes=lanes, gated=None)


def scored_strands(widening: Widening, patches: Contents, position: int) -> Bundle:
    """The strands that the output map reads. A node with one window also passes on this position."""
    graph, below = widening.graph, Below()
    require(graph.output_activation is None, "the network has an output activation")
    templates = Strand(patches, np.arange(graph.size), Span.EVERYTHING, Single.UNKNOWN, is_input=True)
    below.add(graph.nodes[0], Channels([(templates,)] * _lanes(widening, graph.nodes[0]), frozenset(), False))
    for whole in graph.nodes[1:-1]:
        for node in _pieces(whole, below):
            spend(500 + 2 * _lanes(widening, node) + len(node.reads))
            below.add(node, _channels(widening, node, below, position))
    return _all(below.at(graph.output.reads).lanes)


def _pieces(node: Node, below: Below) -> Sequence[Node]:
    """Split a node into its positions if one tap or member reads several nodes, such as a loop's steps."""
    if node.size == 1 or below.holder(node.reads):
        return [node]
    is_free_matrix = isinstance(node, Linear) and node.slot is not None
    is_even = not np.ptp(np.diff(node.starts))
    if is_even and not is_free_matrix and all(map(below.holder, node.reads.reshape(node.size, -1).T)):
        return [node]
    spend(10 * node.size)
    return [replace(_reading_at(node, k), first=node.first + k, size=1) for k in range(node.size)]


def _reading_at(node: Node, position: int) -> Node:
    """A copy of the node that reads only what this position reads."""
    own = slice(position, position + 1)
    if isinstance(node, Map):
        return replace(node, source=node.source + position)
    if isinstance(node, Linear):
        return replace(node, taps=node.taps[own], matrices=node.matrices[own])
    assert isinstance(node, Reduce), "only the first node is an input"
    members = node.members[node.bounds[position] : node.bounds[position + 1]]
    return replace(node, members=members, bounds=np.array([0, len(members)]), divisors=node.divisors[own])


def _lanes(widening: Widening, node: Node) -> int:
    return node.channels if widening.by_factor else widening.step


def _channels(widening: Widening, node: Node, below: Below, position: int) -> Channels:
    if isinstance(node, Map):
        return _activation(node, below.at(node.reads))
    if isinstance(node, Linear) and node.slot is not None:
        return Channels(_free_matrix(widening, node, below), frozenset([node.slot]), True)
    if isinstance(node, Linear):
        if widening.by_factor:
            return _fixed_matrix(node, [below.at(column) for column in node.taps.T])
        # The only fixed matrices of a named cell are its zero state and copies of its steps.
        require(isinstance(widening.graph.net.architecture, Cell), "a fixed matrix changes with the widths")
        return below.at(node.reads) if node.taps.size else Channels([()] * widening.step, frozenset(), True)
    assert isinstance(node, Reduce), "only the first node is an input"
    if source := below.holder(node.members):
        return _window(node, source, below.channels[source], position)
    require(not np.ptp(node.divisors), "the positions of a join have different divisors")
    sources = [below.at(column) for column in node.members.reshape(node.size, -1).T]
    joined = _join(node.pooling, sources)
    return _with_gates(joined, node, sources) if node.size == 1 and len(sources) == 2 else joined


def _each_strand(lanes: Sequence[Bundle], step: Callable[[Strand], Iterable[Strand | None]]) -> list[Bundle]:
    """The lanes with each strand replaced by what the step makes of it."""
    made = {}
    for strand in _all(lanes):
        spend(100 + len(strand.positions) // 8 + sum(term.cells.size // 8 for term in strand.terms))
        made[strand] = tuple(filter(None, step(strand)))
    bundles = {bundle: tuple(new for strand in bundle for new in made[strand]) for bundle in set(lanes)}
    return [bundles[bundle] for bundle in lanes]


def _all(bundles: Sequence[Bundle]) -> Bundle:
    spend(len(bundles) * (1 + max(map(len, bundles)) // 4))
    return tuple(dict.fromkeys(strand for bundle in dict.fromkeys(bundles) for strand in bundle))


def deepest_first(strands: Iterable[Strand]) -> list[Strand]:
    """Those of the strands that span every function of their content."""
    spanning = [strand for strand in strands if strand.span == Span.EVERYTHING]
    return sorted(spanning, key=lambda strand: -strand.contents.depth)


def _free_matrix(widening: Widening, node: Linear, below: Below) -> list[Bundle]:
    """A group reads the strands of its own lanes. A pinned matrix is set to zero."""
    count, source = _lanes(widening, node), below.holder(node.taps)
    if source is None or node.layer in widening.pinned:
        return [()] * count
    taps = np.where(node.taps == PADDING, PADDING, node.taps - source.first)

    @cache
    def bundle(strands: Bundle) -> Bundle:
        return _read_together([each for each in strands if node.groups == 1 or not each.is_input], node, taps)

    lanes = below.channels[source].lanes
    share = len(lanes) // node.groups
    groups = [bundle(_all(lanes[start : start + share])) for start in range(0, len(lanes), share)]
    return [group for group in groups for _ in range(count // node.groups)]


def _read_together(strands: list[Strand], node: Linear, taps: Indices) -> Bundle:
    """A strand is only as good as the weakest that it reads, so the better ones also go on without those."""
    spend(len(strands) * (100 + taps.size // 2))
    made = [multiplied(strands, node, taps)]
    with_bits = [strand for strand in strands if strand.span >= Span.BITS]
    if len(with_bits) < len(strands):
        made.append(multiplied(with_bits, node, taps))
    real_taps = taps[taps != PADDING]
    if node.size == len(real_taps) == 1 and len(strands) * taps.size > 1:
        made += [multiplied([strand], node, real_taps[None]) for strand in deepest_first(strands)[:1]]
    return tuple(filter(None, made))


def _fixed_matrix(node: Linear, sources: list[Channels]) -> Channels:
    """A concatenation or a crop keeps every lane. What picks some channels is pinned, and is not used."""
    lanes = [bundle for source in sources for bundle in source.lanes]
    if node.fixed is None or not np.array_equal(node.fixed, np.arange(len(lanes))[:, None]):
        lanes = [()] * node.channels
    return Channels(lanes, _slots(sources), all(source.can_vanish for source in sources))


def _activation(node: Map, source: Channels) -> Channels:
    activation, gated = node.activation, source.gated
    require(source.can_vanish or not activation.has("mixes_channels"), "lrn mixes channels that are not zero")
    keeps_zero = activation.has("keeps_zero") if activation.smooth else activation(0) == 0
    lanes = _each_strand(source.lanes, lambda strand: [activated(strand, activation)])
    if node.size == 1 and activation.name == "sigmoid" and all(map(_linear, set(source.lanes))):
        gated = Gated(node, source.slots)
    elif gated and not (gated.factor or activation.smooth):
        gated = gated._replace(value=activation(gated.value))
    elif not activation.has("identity"):
        gated = None
    return Channels(lanes, source.slots, source.can_vanish and keeps_zero, gated)


def _linear(bundle: Bundle) -> Strand | None:
    """The linear strand with the deepest content, if the bundle has a linear one."""
    linear = (strand for strand in bundle if strand.is_linear)
    return max(linear, key=lambda strand: strand.contents.depth, default=None)


def _window(node: Reduce, source: Node, below: Channels, position: int) -> Channels:
    longest = int(np.diff(node.bounds).max())
    spend(node.size * longest * (1 + len(_all(below.lanes))))
    places = node.bounds[:-1, None] + np.arange(longest)
    members = node.members.take(places, mode="clip") - source.first
    members[places >= node.bounds[1:, None]] = PADDING

    def step(strand: Strand) -> list[Strand | None]:
        return [pooled(strand, node, members), singled_out(strand, node, members, position)]

    return Channels(
        _each_strand(below.lanes, step), below.slots, below.can_vanish and node.pooling(0, 0) == 0
    )


def _join(pooling: Operator, sources: list[Channels]) -> Channels:
    """A branch is chosen freely if no other has a matrix in common with it."""
    spend(len(sources) * sum(len(source.slots) + len(source.lanes) for source in sources))
    others = [sources[:place] + sources[place + 1 :] for place in range(len(sources))]
    is_free = [source.slots.isdisjoint(_slots(rest)) for source, rest in zip(sources, others)]
    can_be_alone = [free and all(each.can_vanish for each in rest) for free, rest in zip(is_free, others)]

    @cache
    def bundle(*bundles: Bundle) -> Bundle:
        spend(100 * sum(map(len, bundles)))
        alone = [strand for strands in compress(bundles, can_be_alone) for strand in strands]
        if pooling.has("additive"):
            linear = list(filter(None, map(_linear, compress(bundles, can_be_alone))))
            return (*alone, added(linear)) if len(linear) > 1 else tuple(alone)
        best = [strand for strands in bundles for strand in deepest_first(strands)[:1]]
        together = united(best, pooling) if all(is_free) and len(best) == len(bundles) else None
        made = (together,) if together else ()
        if pooling.has("maximum") and not together:
            return tuple(filter(None, (activated(strand, ACTIVATIONS["relu"]) for strand in alone)))
        if pooling.has("product") and all(is_free) and all(map(_has_positive_constant, bundles)):
            return made + _all(bundles)
        return made

    lanes = [bundle(*bundles) for bundles in zip(*(source.lanes for source in sources), strict=True)]
    vanish = [each.can_vanish for each in sources]
    can_vanish = any(vanish) if pooling.has("product") else all(vanish) and pooling(0, 0) == 0
    return Channels(lanes, _slots(sources), can_vanish)


def _with_gates(joined: Channels, node: Reduce, sources: list[Channels]) -> Channels:
    """A product remembers its gate. In g * a + b and g * a + (1 - g) * b, shutting g leaves b's strands."""
    for one, other in (sources, sources[::-1]):
        gated = one.gated
        if gated and node.pooling.has("product") and gated.factor is None:
            return replace(joined, gated=gated._replace(factor=other))
        if gated and node.pooling.has("additive") and gated.value == 0:
            beside = other.gated
            if beside and beside.gate is gated.gate and beside.value == 1 and beside.factor:
                other = beside.factor
            if gated.slots.isdisjoint(other.slots):
                joined = replace(joined, lanes=[_all(pair) for pair in zip(joined.lanes, other.lanes)])
    return joined


def _has_positive_constant(bundle: Bundle) -> bool:
    return any(strand.has_constant and strand.single >= Single.NON_NEGATIVE for strand in bundle)


def _slots(sources: Iterable[Channels]) -> frozenset[int]:
    return frozenset[int]().union(*(source.slots for source in sources))
