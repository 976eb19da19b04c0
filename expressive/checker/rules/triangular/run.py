"""The network's forward pass on exact values, whose weights are polynomials in B."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from ...errors import require
from ...graph.fold import fold
from ...graph.graph import Graph
from ...meter import spend
from ...operators.operator import Operator
from ...wiring.nodes import PADDING, Linear, Map, Node, Reduce
from .forms import Form, Kinks
from .polynomials import ONE, Polynomial, monomial
from .values import NOTHING, UNIT, Multiples, Value, form_of, largest, relu, sum_of_values, tanh

Channels = Mapping[int, Value]  # Those that are left out are zero.
Cell = tuple[int, int, Polynomial]  # A row, a column, and the weight there.
Matrices = Mapping[int | None, list[Cell]]  # Those of one slot. The cells under None are added to them all.


def score(graph: Graph, weights: Sequence[Matrices], patch: Callable[[int], Channels], kinks: Kinks) -> Form:
    """The first score, as a function of the settings."""
    idle = _idle_nodes(graph, weights)
    for node in graph.maps:
        is_known = node in idle or node.activation.name == "tanh" or node.activation.has("fixes_positives")
        require(is_known, "an activation changes a non-negative number")
    for reduce in graph.reduces:
        is_known = reduce in idle or not reduce.pools or reduce.pooling.has_any("maximum", "additive")
        require(is_known, "a pooling is neither a maximum nor a sum")
    return form_of(fold(graph, _Run(graph, weights, patch, kinks, idle)).get(0, NOTHING))


def _idle_nodes(graph: Graph, weights: Sequence[Matrices]) -> set[Node]:
    """The nodes whose every path to the scores meets a slot of zeros. It does not matter what they hold."""
    if all(weights):
        return set()
    spend(50 * len(graph.nodes) + graph.wires // 8)
    matters = np.zeros(len(graph.nodes), bool)
    matters[-1] = True
    for place, node in reversed(list(enumerate(graph.nodes))):
        is_zero = isinstance(node, Linear) and node.slot is not None and not weights[node.slot]
        if matters[place] and not is_zero:
            matters[graph.owners[node.reads[node.reads != PADDING]]] = True
    return {graph.nodes[place] for place in np.flatnonzero(~matters)}


class _Run:
    """The visitor. Every operator that it meets outside the idle nodes keeps zero."""

    def __init__(
        self,
        graph: Graph,
        weights: Sequence[Matrices],
        patch: Callable[[int], Channels],
        kinks: Kinks,
        idle: set[Node],
    ) -> None:
        self.graph, self.weights, self.kinks, self.idle = graph, weights, kinks, idle
        self.input = patch
        self._readers: dict[Linear, dict[int, list[int]]] = {}

    def linear(self, node: Linear, position: int, taps: list[Channels | None]) -> Channels:
        if node in self.idle or not (node.bias or any(taps)):
            return {}
        if node.slot is None:
            return self._fixed(node, position, taps)
        matrices = self.weights[node.slot]
        cells = matrices.get(None, []) + matrices.get(node.matrices.item(position), [])
        if not cells:
            return {}
        spend(10 * len(cells))
        bias_column = node.inputs[position % len(node.inputs)] - node.bias
        sums: dict[int, Multiples] = {}
        for out, column, weight in cells:
            if column == bias_column:
                sums.setdefault(out, []).append((weight, UNIT))
                continue
            # A row reads only its own group of each tap's channels.
            width = bias_column // len(taps)
            group = out * node.groups // node.channels
            tap, channel = taps[column // width], group * width + column % width
            if tap and channel in tap:
                sums.setdefault(out, []).append((weight, tap[channel]))
        return {out: sum_of_values(terms) for out, terms in sums.items()}

    def _fixed(self, node: Linear, position: int, taps: list[Channels | None]) -> Channels:
        if node not in self._readers:
            self._readers[node] = _readers(node)
        sums: dict[int, Multiples] = {}
        start = 0
        for site, tap in zip(node.taps[position].tolist(), taps):
            for channel, value in (tap or {}).items():
                outs = self._readers[node].get(start + channel, [])
                spend(2 + 10 * len(outs))
                for out in outs:
                    sums.setdefault(out, []).append((ONE, value))
            start += self.graph.site_channels[site]
        return {out: sum_of_values(terms) for out, terms in sums.items()}

    def map(self, node: Map, channels: Channels) -> Channels:
        if not channels or node in self.idle:
            return {}
        spend(5 * len(channels))
        if node.activation.name == "tanh":
            return {channel: tanh(value, self.kinks) for channel, value in channels.items()}
        return {
            channel: value if value.sign > 0 else self._activated(node.activation, value)
            for channel, value in channels.items()
        }

    def _activated(self, activation: Operator, value: Value) -> Value:
        """The activation fixes non-negative numbers. If it is homogeneous, it has one slope on the others."""
        if activation.has("identity"):
            return value
        rectified = relu(value, self.kinks)
        if rectified is value or activation.has("kills_negatives"):
            return rectified
        require(activation.has("homogeneous"), "an activation bends a negative number")
        spend(40)
        slope = -activation(-1)
        return sum_of_values([(monomial(slope), value), (monomial(1 - slope), rectified)])

    def reduce(self, node: Reduce, position: int, members: list[Channels]) -> Channels:
        if not any(members) or node in self.idle:
            return {}
        spend(15 * sum(map(len, members)))
        by_channel: dict[int, list[Value]] = {}
        for member in members:
            for channel, value in member.items():
                if value is not NOTHING:
                    by_channel.setdefault(channel, []).append(value)
        if node.pooling.has("maximum"):
            return {channel: self._largest(members, channel, given) for channel, given in by_channel.items()}
        share = monomial(Fraction(1, node.divisor(position))) if node.pooling.averaged else ONE
        return {
            channel: sum_of_values([(share, value) for value in values])
            for channel, values in by_channel.items()
        }

    def _largest(self, members: list[Channels], channel: int, given: list[Value]) -> Value:
        """The members that have not `given` a value hold zero."""
        if len(given) == 1 and given[0].sign > 0:
            return given[0]
        spend(3 * len(members))
        return largest([member.get(channel, NOTHING) for member in members], self.kinks)


def _readers(node: Linear) -> dict[int, list[int]]:
    """For each input channel of a fixed matrix, the channels that add it, as often as they do."""
    assert node.fixed is not None
    spend(5 * node.fixed.size)
    readers: dict[int, list[int]] = {}
    for out, summed in enumerate(node.fixed.tolist()):
        for channel in summed:
            readers.setdefault(channel, []).append(out)
    return readers
