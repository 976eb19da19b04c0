"""The search behind `allocate`: climb to good channels, then rule out better ones by branch and bound."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from math import isqrt, lcm
from typing import NamedTuple

from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows, full_rank
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.search.bounds import Effort
from expressive.search.rank.strategies import RankSearch, best_rank, structural_upper

Channels = tuple[int, ...]  # The width of each hidden layer.
Proportions = Sequence[float]  # The same, up to a common factor.

# The work of each of the two stages is counted in visits to sites, so the answer never follows the clock.
_SITE_VISITS = 1_500_000
_MOST_LAYERS = 24  # A deeper network keeps one width for all its layers.
_SITES_FOR_ANY_BOUND = 300  # Even the smallest graph costs as much as so many sites.
_COST_OFF_A_TREE = 8  # A site of any other graph costs so many of a tree's.
_MOST_FULL_RANKS = 12  # Boxes whose widest corner gets the whole search for its rank.
_SCALES = 64  # Steps in each doubling, when proportions are scaled to a budget.


class _Box(NamedTuple):
    """All channels from `low` to `high`, layer by layer. None of them has a rank above `upper`."""

    low: Channels
    high: Channels
    upper: int


class _Cost(NamedTuple):
    """`copies` of a matrix between two widths, named by their places in [1, M, *channels, outputs]."""

    made: int
    read: int
    copies: int
    groups: int = 1


class ChannelSearch:
    """Any widths of one network, on some partitions. The rank of some channels is their least on any."""

    def __init__(self, net: Network, partitions: list[Rows], effort: Effort) -> None:
        self.net, self.partitions, self.effort = net, partitions, effort
        self.graph = build(net)
        # Heads and groups must divide a width, so every width is a multiple of this.
        self.unit = lcm(net.architecture.keys.heads, *(layer.groups for layer in net.layers))
        self.narrowest = (self.unit,) * len(net.layers)
        self._check_channels_are_free()
        visits_per_bound = (self.graph.sites + _SITES_FOR_ANY_BOUND) * len(partitions)
        if not self.graph.is_tree:
            visits_per_bound *= _COST_OFF_A_TREE
        self._bounds_per_stage = max(_SITE_VISITS // visits_per_bound, 4)
        self._bounds_left = self._bounds_per_stage
        self._costs = _costs_of_chain(self.graph) if self.graph.is_chain else None
        self._upper, self._bracket = cache(self._upper_by_structure), cache(self._full_bracket)
        self.constructed_lower = cache(self._lower_without_a_matrix)

    def _check_channels_are_free(self) -> None:
        try:
            self.net.with_channels(self.narrowest)
            self.net.with_channels(2 * max(self.net.channels) * self.unit)
        except ExpressiveError as fault:
            raise ExpressiveError(
                f"this wiring fixes its channels, so there are none to allocate: {fault}"
            ) from None

    # What some channels cost, and what they give.

    def parameters(self, channels: Channels) -> int:
        if self._costs is None:
            return build(self.net.with_channels(channels)).parameters
        widths = [1, self.net.templates, *channels, self.net.outputs]
        return sum(copies * widths[made] * widths[read] // by for made, read, copies, by in self._costs)

    def lower(self, channels: Channels) -> int:
        """The rank that the channels are proved to reach."""
        lower, _ = self._bracket(channels)
        return lower

    def _likely_rank(self, channels: Channels) -> int:
        """A circuit nearly always reaches its cut. Any other network is judged by its constructions."""
        return self._upper(channels) if self.graph.is_circuit else self.constructed_lower(channels)

    def _merit(self, channels: Channels) -> tuple[int, int]:
        return self._likely_rank(channels), -self.parameters(channels)

    def _upper_by_structure(self, channels: Channels) -> int:
        graph = self._graph_to_bound(channels)
        return min(structural_upper(graph, rows).value for rows in self.partitions)

    def _lower_without_a_matrix(self, channels: Channels) -> int:
        """A proved rank that is far quicker than `lower`."""
        search = RankSearch(self._graph_to_bound(channels), replace(self.effort, max_side=1))
        return min(search.computed(rows).value for rows in self.partitions)

    def _full_bracket(self, channels: Channels) -> tuple[int, int]:
        graph = self._graph_to_bound(channels)
        found = [best_rank(graph, rows, self.effort) for rows in self.partitions]
        return min(each.lower.value for each in found), min(each.upper.value for each in found)

    def _graph_to_bound(self, channels: Channels) -> Graph:
        self._bounds_left -= 1
        return build(self.net.with_channels(channels).one_score())

    # The first stage.

    def first_guess(self, budget: int, *suggested: Proportions) -> Channels:
        """The best of a few proportions within the budget: equal widths, and widths that grow with depth."""
        depth = len(self.narrowest)
        growths = (1, 1.5, 2, 4) if depth <= _MOST_LAYERS else (1,)
        growing = [[growth**layer for layer in range(depth)] for growth in growths]
        return max(self._all_scaled([*suggested, *growing], budget), key=self._merit)

    def climb(self, budget: int) -> Channels:
        """From the first guess, spend the idle channels elsewhere, and shift the budget between layers."""
        best = self.first_guess(budget)
        if len(best) > _MOST_LAYERS:
            return best
        self._bounds_left = self._bounds_per_stage
        for factor in (2, 1.3, 1.1):
            while self._bounds_left > 0:
                trimmed = self._without_idle(best)
                nearby = [trimmed, *_shifted(trimmed, factor)][: max(self._bounds_left, 1)]
                better = max([trimmed, *self._all_scaled(nearby, budget)], key=self._merit)
                if self._merit(better) <= self._merit(best):
                    break
                best = better
        return best

    def trimmed(self, channels: Channels) -> Channels:
        """The channels without those that add nothing to the proved rank."""
        fewer = self._without_idle(channels)
        return fewer if self.lower(fewer) >= self.lower(channels) else channels

    def _without_idle(self, channels: Channels) -> Channels:
        """Each layer of a chain in turn, as narrow as it can be at the same likely rank."""
        if self._costs is None or len(channels) > _MOST_LAYERS:
            return channels
        rank = self._likely_rank(channels)

        def narrowed(current: Channels, layer: int) -> Channels:
            widths = range(self.unit, current[layer], self.unit)
            too_narrow = bisect_left(widths, rank, key=lambda w: self._likely_rank(_with(current, layer, w)))
            return _with(current, layer, self.unit * (too_narrow + 1))

        return reduce(narrowed, range(len(channels)), channels)

    def _all_scaled(self, tried: Sequence[Proportions], budget: int) -> list[Channels]:
        scaled = (self._scaled(proportions, budget) for proportions in tried)
        return [channels for channels in scaled if channels]

    def _scaled(self, proportions: Proportions, budget: int) -> Channels | None:
        """The widest channels in these proportions within the budget. None if the wiring forbids them."""

        def channels_at(step: int) -> Channels:
            scale = 2 ** (step / _SCALES) / max(proportions)
            units = [max(int(scale * part), 1) for part in proportions]
            return tuple(self.unit * min(count, MAX_CHANNELS // self.unit) for count in units)

        def cost(step: int) -> int:
            try:
                return self.parameters(channels_at(step))
            except ExpressiveError:  # The wiring forbids these proportions, or these widths.
                return budget + 1

        affordable = bisect_right(range(_SCALES * MAX_CHANNELS.bit_length()), budget, key=cost)
        return channels_at(affordable - 1) if affordable else None

    # The second stage.

    def rule_out_better(self, best: Channels, budget: int) -> tuple[Channels, int]:
        """The best channels, and a ceiling: a rank that no channels within the budget pass.

        A chain without groups contains every narrower one. So the upper bound at the widest corner of a box
        of widths holds for the whole box. Boxes are split, the most promising first, until none is left.
        """
        if self._costs is None or self.unit > 1 or len(best) > _MOST_LAYERS:
            return best, min(full_rank(self.graph, rows) for rows in self.partitions)
        boxes: list[_Box] = []  # The most promising one is last.

        def add(low: Channels, high: Channels) -> None:
            if self.parameters(low) <= budget:
                high = tuple(self._widest(low, layer, most, budget) for layer, most in enumerate(high))
                insort(boxes, _Box(low, high, self._upper(high)), key=lambda box: box.upper)

        add(self.narrowest, (MAX_CHANNELS,) * len(best))
        self._bounds_left = self._bounds_per_stage
        settled: list[int] = []  # The upper bounds of the boxes that lie wholly within the budget.
        while boxes and self._bounds_left > 0 and len(settled) < _MOST_FULL_RANKS:
            if boxes[-1].upper <= self.lower(best):
                break
            low, high, _ = boxes.pop()
            if self.parameters(high) <= budget:
                best = max(best, high, key=self.lower)
                _, upper = self._bracket(high)
                settled.append(upper)
            else:
                layer, middle = self._where_to_split(low, high)
                add(low, _with(high, layer, middle))
                add(_with(low, layer, middle + 1), high)
        return best, max([self.lower(best), *settled, *(box.upper for box in boxes)])

    def _where_to_split(self, low: Channels, high: Channels) -> tuple[int, int]:
        """The layer whose narrower half has the lowest bound, and the last width of that half."""
        middles = {k: isqrt(low[k] * high[k]) for k in range(len(low)) if high[k] > low[k]}
        layer = min(middles, key=lambda k: (self._upper(_with(high, k, middles[k])), low[k] / high[k]))
        return layer, middles[layer]

    def _widest(self, channels: Channels, layer: int, most: int, budget: int) -> int:
        """How wide the budget lets this layer be, up to `most`, while the others stay as they are."""
        widths = range(1, most + 1)
        return bisect_right(widths, budget, key=lambda width: self.parameters(_with(channels, layer, width)))


def _with(channels: Channels, layer: int, width: int) -> Channels:
    return (*channels[:layer], width, *channels[layer + 1 :])


def _shifted(channels: Channels, factor: float) -> Iterator[Proportions]:
    """The proportions with one layer, or all from one layer on, made wider or narrower."""
    parts = [width + 0.5 for width in channels]  # Scaling rounds down.
    for first in range(len(parts)):
        for stop in sorted({first + 1, len(parts)}):
            for change in (factor, 1 / factor):
                yield [*parts[:first], *(part * change for part in parts[first:stop]), *parts[stop:]]


def _costs_of_chain(graph: Graph) -> list[_Cost]:
    """The terms that count a chain's weights at any widths, far sooner than building its graph would."""
    costs = []
    for linear, slot in zip(graph.linears, graph.slots):
        made, taps = linear.layer + 2, linear.taps.shape[1]
        if graph.in_sequence:
            matrices_by_source = Counter({linear.layer - 1: slot.matrices})
        else:
            matrices_by_source = Counter(graph.node_at(site).layer for site in linear.taps[:, 0].tolist())
        for source, matrices in matrices_by_source.items():
            costs.append(_Cost(made, source + 2, matrices * taps, linear.groups))
        if linear.bias:
            costs.append(_Cost(made, 0, slot.matrices))
    return costs
