"""The search behind `allocate`: climb to good channels, then rule out better ones by branch and bound."""

import heapq
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import count
from math import isqrt, lcm

from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.search.bounds import Effort
from expressive.search.rank.strategies import best_rank, structural_upper

Channels = tuple[int, ...]

_SITE_VISITS = (
    1_500_000  # For each of the two stages. They count work, so the answer never follows the clock.
)
_MOST_LAYERS = 24  # A deeper network keeps one width for all its layers.
_MOST_FULL_RANKS = 12
_SCALES = 64  # Steps in each doubling, when a profile of widths is scaled to a budget.


class ChannelSearch:
    """Any widths of one network, on some partitions. The rank of some channels is their least on any."""

    def __init__(self, net: Network, partitions: list[Rows], effort: Effort) -> None:
        self.net, self.partitions, self.effort, self.graph = net, partitions, effort, build(net)
        self.unit = lcm(net.architecture.keys.heads, *(layer.groups for layer in net.layers))
        self.narrowest = (self.unit,) * len(net.layers)
        try:
            net.with_channels(self.narrowest), net.with_channels(2 * max(net.channels) * self.unit)
        except ExpressiveError as fault:
            raise ExpressiveError(
                f"this wiring fixes its channels, so there are none to allocate: {fault}"
            ) from None
        visits = (self.graph.sites + 300) * len(partitions) * (1 if self.graph.is_tree else 8)
        self.steps = max(_SITE_VISITS // visits, 4)
        self.left = self.steps  # In the current stage. Each bound that is computed takes one.
        self._costs = _cost_matrix(self.graph) if self.graph.is_chain else None
        self.upper, self.bracket = cache(self._upper), cache(self._bracket)

    def parameters(self, channels: Channels) -> int:
        if self._costs is None:
            return build(self.net.with_channels(channels)).parameters
        widths = [1, self.net.templates, *channels, self.net.outputs]
        return sum(times * widths[made] * widths[read] // groups for made, read, times, groups in self._costs)

    def first_guess(self, budget: int, *profiles: Sequence[float]) -> Channels:
        """The best of a few shapes, scaled to the budget: equal widths, and widths that grow with depth."""
        depth = len(self.narrowest)
        growths = (1, 1.5, 2, 4) if depth <= _MOST_LAYERS else (1,)
        shapes = [*profiles, *([growth**layer for layer in range(depth)] for growth in growths)]
        return max(filter(None, (self._scaled(shape, budget) for shape in shapes)), key=self._merit)

    def climb(self, budget: int) -> Channels:
        """From the first guess, spend the idle channels elsewhere, and shift the budget between layers."""
        best, self.left = self.first_guess(budget), self.steps
        for factor in (2, 1.3, 1.1) if len(best) <= _MOST_LAYERS else ():
            while self.left > 0:
                lean = self._trimmed(best)
                shapes = [lean, *_shifts(lean, factor)][: max(self.left, 1)]
                near = filter(None, (self._scaled(shape, budget) for shape in shapes))
                better = max([lean, *near], key=self._merit)
                if self._merit(better) <= self._merit(best):
                    break
                best = better
        return best

    def rule_out_better(self, best: Channels, budget: int) -> tuple[Channels, int]:
        """The best channels, and a rank that none within the budget pass.

        A chain without groups contains every narrower one. So the upper bound at the widest corner of a box
        of widths holds for the whole box. Boxes are split, the most promising first, until none is left.
        """
        size, templates = self.graph.size, self.graph.templates
        if self._costs is None or self.unit > 1 or len(best) > _MOST_LAYERS:
            return best, templates ** min(min(len(rows), size - len(rows)) for rows in self.partitions)
        boxes: list[tuple[int, int, Channels, Channels]] = []
        order, ceiling, full_ranks = count(), 0, 0

        def add(low: Channels, high: Channels) -> None:
            if self.parameters(low) <= budget:
                high = tuple(self._widest(low, layer, most, budget) for layer, most in enumerate(high))
                heapq.heappush(boxes, (-self.upper(high), -next(order), low, high))

        add(self.narrowest, (MAX_CHANNELS,) * len(best))
        self.left = self.steps
        while self.left > 0:
            if (
                not boxes
                or -boxes[0][0] <= self.bracket(best, self.effort)[0]
                or full_ranks == _MOST_FULL_RANKS
            ):
                break
            _, _, low, high = heapq.heappop(boxes)
            if self.parameters(high) <= budget:
                best = max(best, high, key=lambda channels: self.bracket(channels, self.effort)[0])
                ceiling, full_ranks = max(ceiling, self.bracket(high, self.effort)[1]), full_ranks + 1
                continue
            # Split the layer that holds the bound up most.
            middles = {k: isqrt(low[k] * high[k]) for k in range(len(low)) if high[k] > low[k]}
            layer = min(middles, key=lambda k: (self.upper(_with(high, k, middles[k])), low[k] / high[k]))
            middle = middles[layer]
            add(low, _with(high, layer, middle))
            add(_with(low, layer, middle + 1), high)
        return best, max(ceiling, -boxes[0][0] if boxes else 0, self.bracket(best, self.effort)[0])

    def trimmed(self, channels: Channels) -> Channels:
        """The channels without those that add nothing to the proved rank."""
        lean = self._trimmed(channels)
        return (
            lean if self.bracket(lean, self.effort)[0] >= self.bracket(channels, self.effort)[0] else channels
        )

    def _trimmed(self, channels: Channels) -> Channels:
        merit = self._merit(channels)[0]

        def least(lean: Channels, layer: int) -> Channels:
            widths = range(self.unit, lean[layer], self.unit)
            short = bisect_left(widths, merit, key=lambda width: self._merit(_with(lean, layer, width))[0])
            return _with(lean, layer, self.unit * (short + 1))

        free = self._costs is not None and len(channels) <= _MOST_LAYERS
        return reduce(least, range(len(channels) * free), channels)

    def _merit(self, channels: Channels) -> tuple[int, int]:
        """A circuit nearly always reaches its cut. Any other network is judged by its constructions."""
        if self.graph.is_circuit:
            rank = self.upper(channels)
        else:
            rank, _ = self.bracket(channels, replace(self.effort, max_side=1))
        return rank, -self.parameters(channels)

    def _upper(self, channels: Channels) -> int:
        graph = self._graph(channels)
        return min(structural_upper(graph, rows).value for rows in self.partitions)

    def _bracket(self, channels: Channels, effort: Effort) -> tuple[int, int]:
        graph = self._graph(channels)
        found = [best_rank(graph, rows, effort) for rows in self.partitions]
        return min(each.lower.value for each in found), min(each.upper.value for each in found)

    def _graph(self, channels: Channels) -> Graph:
        self.left -= 1
        return build(self.net.with_channels(channels).one_score())

    def _widest(self, channels: Channels, layer: int, most: int, budget: int) -> int:
        widths = range(1, most + 1)
        return bisect_right(widths, budget, key=lambda width: self.parameters(_with(channels, layer, width)))

    def _scaled(self, shape: Sequence[float], budget: int) -> Channels | None:
        """The widest channels in these proportions within the budget. None if the wiring forbids them."""

        def at(step: int) -> Channels:
            scale = 2 ** (step / _SCALES) / max(shape)
            return tuple(
                self.unit * min(max(int(scale * part), 1), MAX_CHANNELS // self.unit) for part in shape
            )

        def cost(step: int) -> int:
            try:
                return self.parameters(at(step))
            except ExpressiveError:  # The wiring forbids these proportions, or these widths.
                return budget + 1

        affordable = bisect_right(range(_SCALES * MAX_CHANNELS.bit_length()), budget, key=cost)
        return at(affordable - 1) if affordable else None


def _with(channels: Channels, layer: int, width: int) -> Channels:
    return (*channels[:layer], width, *channels[layer + 1 :])


def _shifts(channels: Channels, factor: float) -> Iterator[list[float]]:
    """The proportions with one layer, or all from one layer on, made wider or narrower."""
    for first in range(len(channels)):
        for stop in dict.fromkeys((first + 1, len(channels))):
            for change in (factor, 1 / factor):
                yield [
                    (width + 0.5) * (change if first <= k < stop else 1) for k, width in enumerate(channels)
                ]


def _cost_matrix(graph: Graph) -> list[tuple[int, int, int, int]]:
    """A chain's weights as terms (made, read, times, groups), each `times` * width * width / `groups`.

    The widths are numbered from 1 for a bias, M, the hidden layers and the outputs.
    """
    terms = []
    for linear, slot in zip(graph.linears, graph.slots):
        made, taps = linear.layer + 2, linear.taps.shape[1]
        if graph.in_sequence:
            sources = Counter({linear.layer - 1: slot.matrices})
        else:
            sources = Counter(graph.node_at(site).layer for site in linear.taps[:, 0].tolist())
        terms += [(made, source + 2, times * taps, linear.groups) for source, times in sources.items()]
        terms.append((made, 0, slot.matrices * linear.bias, 1))
    return terms
