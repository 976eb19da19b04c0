"""An upper bound on the rank for all weights, by counting up the graph. See proofs/counting.md.

Each channel of a site is a matrix, with a row for each row input and a column for each column input.
`Counts` bounds what the channels of one site can be, and follows from the counts of the sites that it reads.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..counts import binomial, multisets, power
from ..errors import require
from ..facts import Fact, RankAtMost
from ..graph import levels
from ..graph.fold import fold
from ..graph.graph import Graph
from ..graph.levels import Levels
from ..graph.partition import Rows, row_mask
from ..meter import spend
from ..operators.operator import Operator
from ..proof import Evidence
from ..wiring.nodes import Linear, Map, Reduce

_MOST_SETS = 64  # Past this many twins with this many values, multisets are counted in place of sets.


@dataclass(frozen=True)
class Counting(Evidence):
    rule = "counting"
    rows: Rows

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        walk = _Walk(graph, self.rows)
        scores = fold(graph, _ShortWalk(walk, graph)).site if graph.net.weight_bits else fold(graph, walk)
        yield RankAtMost(scores.counts.rank, self.rows)


class Side(NamedTuple):
    """The channels as functions of the row inputs, or of the column inputs."""

    classes: int  # How many of those inputs they tell apart.
    span: int  # The dimension that they span.
    varying: int  # The same, modulo the constant functions.


class Counts(NamedTuple):
    sides: tuple[Side, ...]  # The rows, then the columns.
    rank: int  # Of any linear combination of the channels.
    mixed_rank: int  # Of the mixed differences of any such combination.
    channel_rank: int  # Of each channel by itself.
    never_negative: bool = False
    is_split: bool = False  # Each channel is max(u(row), w(column)).

    @property
    def classes(self) -> tuple[int, ...]:
        return self.sides[0].classes, self.sides[1].classes

    @property
    def is_one_sided(self) -> bool:
        return self.sides[0].classes == 1 or self.sides[1].classes == 1


class Alike(NamedTuple):
    """So many terms of a sum, or members of a window, that have the same counts.

    *Twins* are one function of different patches, all on one side, under a pooling that ignores their order.
    """

    counts: Counts
    copies: int
    are_twins: bool = False


# For each side, a number that no count need pass. In a tree none can, and a limit would only cost time.
Limits = Sequence[int | None]
Power = tuple[int, int]  # A base and its exponent.
PatchCounts = tuple[int, int]  # How many row patches a site sees, and how many column patches.


# The counts after each kind of step.


def _any_function(classes: Sequence[int]) -> Counts:
    """Channels of which nothing is known but their classes on each side."""
    rank = min(classes)
    return Counts(tuple(Side(count, count, count - 1) for count in classes), rank, rank - 1, rank)


_CONSTANT = _any_function([1, 1])


def _shifted(counts: Counts) -> Counts:
    """Each channel is scaled, and a constant is added."""
    sides = tuple(Side(classes, min(span, varying) + 1, varying) for classes, span, varying in counts.sides)
    rank = min(counts.rank + 1, *(side.span for side in sides))
    return Counts(sides, rank, counts.mixed_rank, rank)


def _activated(activation: Operator, counts: Counts, multiple_of: Counts | None, width: int) -> Counts:
    if activation.has("identity") or (activation.rectifies and counts.never_negative):
        return counts
    if activation.has("affine"):
        return _tightened(_shifted(counts), width)
    if activation.rectifies and multiple_of:
        return multiple_of
    found = _any_function([side.classes for side in counts.sides])
    return _tightened(found._replace(never_negative=activation.rectifies), width)


def _pooled(pooling: Operator, members: list[Alike], width: int, limits: Limits) -> Counts:
    if pooling.has_any("maximum", "minimum"):
        counts = _extreme(members, pooling.has("maximum"), width, limits)
    elif pooling.has("product"):
        counts = _multiplied(members, width, limits)
    elif pooling.has("additive"):
        channel_rank = sum(each.counts.channel_rank * each.copies for each in members)
        counts = _summed(members, limits)._replace(channel_rank=channel_rank)
    elif not pooling.has("multilinear"):
        counts = _any_function(_classes(members, limits))
    elif multiplies(pooling):
        shifted = [each._replace(counts=_shifted(each.counts)) for each in members]
        counts = _shifted(_multiplied(shifted, width, limits))
    else:
        counts = _shifted(_summed(members, limits))
    if all(each.counts.never_negative for each in members):
        return counts._replace(never_negative=pooling.has_any("product", "additive", "selects"))
    return counts


def multiplies(pooling: Operator) -> bool:
    """Whether a multilinear pooling has a term in a*b."""
    return pooling(0, 0) + pooling(1, 1) != pooling(0, 1) + pooling(1, 0)


def _summed(terms: list[Alike], limits: Limits) -> Counts:
    sides = []
    for side, classes in enumerate(_classes(terms, limits)):
        span = sum(each.counts.sides[side].span * each.copies for each in terms)
        varying = sum(each.counts.sides[side].varying * each.copies for each in terms)
        sides.append(Side(classes, span, varying))
    rank = sum(each.counts.rank * each.copies for each in terms)
    return Counts(tuple(sides), rank, sum(each.counts.mixed_rank * each.copies for each in terms), rank)


def _multiplied(factors: list[Alike], width: int, limits: Limits) -> Counts:
    sides = []
    for side, classes in enumerate(_classes(factors, limits)):
        span = _product((_choices(each, each.counts.sides[side].span) for each in factors), classes)
        sides.append(Side(classes, span, span))
    shorter = min(side.span for side in sides)
    channel_rank = _product(((each.counts.channel_rank, each.copies) for each in factors), shorter)
    return Counts(tuple(sides), width * channel_rank, width * channel_rank, channel_rank)


def _extreme(members: list[Alike], is_maximum: bool, width: int, limits: Limits) -> Counts:
    """In each channel, the members that keep the sides `apart` pool to P(U(row), W(column))."""
    apart: list[Alike] = []
    others: list[Alike] = []
    for each in members:
        is_apart = each.counts.is_one_sided or (is_maximum and each.counts.is_split)
        (apart if is_apart else others).append(each)
    values = [_extreme_values(apart, side) for side in range(2)]
    classes = []
    for side, limit in enumerate(limits):
        inputs = _product((_sets(each, each.counts.sides[side].classes) for each in apart), limit)
        of_apart = _product([(values[side], width)], inputs)
        of_others = [(each.counts.sides[side].classes, each.copies) for each in others]
        classes.append(_product([(of_apart, 1), *of_others], limit))
    counts = _any_function(classes)
    if others:
        return counts
    return counts._replace(rank=min(counts.rank, width * min(values)), is_split=is_maximum)


def _extreme_values(members: list[Alike], side: int) -> int:
    """A maximum of variables with d1, d2, ... values takes at most 1 + Σ(d - 1). Twins share their values."""
    return 1 + sum(
        (counts.sides[side].classes - 1) * (1 if are_twins else copies)
        for counts, copies, are_twins in members
    )


def _tightened(counts: Counts, width: int) -> Counts:
    """Each count, lowered to what the others allow."""
    spend(150 + max(side.classes for side in counts.sides).bit_length() // 64)
    varying = [min(side.varying, side.span, side.classes - 1) for side in counts.sides]
    spans = [min(side.span, count + 1) for side, count in zip(counts.sides, varying)]
    mixed_rank = min(counts.mixed_rank, counts.rank, *varying)
    rank = min(counts.rank, mixed_rank + 2, *spans)
    of_all_channels = width * rank
    sides = tuple(
        Side(side.classes, min(span, of_all_channels), min(count, of_all_channels))
        for side, span, count in zip(counts.sides, spans, varying)
    )
    channel_rank = min(counts.channel_rank, rank)
    return Counts(sides, rank, mixed_rank, channel_rank, counts.never_negative, counts.is_split)


# The ways to choose something for each member. A power is not multiplied out until it is needed.


def _classes(members: list[Alike], limits: Limits) -> list[int]:
    """On each side, a class for each member fixes whatever is made of them."""
    return [
        _product((_choices(each, each.counts.sides[side].classes) for each in members), limit)
        for side, limit in enumerate(limits)
    ]


def _choices(members: Alike, options: int) -> Power:
    return (multisets(options, members.copies), 1) if members.are_twins else (options, members.copies)


def _sets(members: Alike, options: int) -> Power:
    """The same under a maximum, which sees only the set of its twins' values."""
    most = min(options, members.copies)
    if members.are_twins and most <= _MOST_SETS:
        return sum(binomial(options, size) for size in range(1, most + 1)), 1
    return _choices(members, options)


def _product(powers: Iterable[Power], limit: int | None) -> int:
    """The product of the powers, or the limit if that is less. A window may have thousands of members."""
    total = 1
    for base, exponent in powers:
        fewest_bits = total.bit_length() + (base.bit_length() - 1) * exponent
        if limit and fewest_bits > limit.bit_length():
            return limit
        spend(fewest_bits // 64)
        total *= base**exponent
    return min(total, limit) if limit else total


# The walk.


class Patches(NamedTuple):
    """A set of patches. Bit k stands for the patch `first + k`."""

    first: int = 0
    bits: int = 0


class Site(NamedTuple):
    counts: Counts
    channels: int
    seen: Patches  # Those that it depends on. A tree has no use for them, and leaves the set empty.
    shape: int = 0  # In a shared tree, members of a window are the same function if they have one shape.
    multiple_of: Counts | None = None  # One channel, never negative, that all channels are multiples of.


class _Walk:
    """Most sites repeat an earlier one, so recent counts are remembered. All would take too much memory."""

    def __init__(self, graph: Graph, rows: Rows) -> None:
        is_row = row_mask(graph.size, rows)
        self.is_row: list[bool] = is_row.tolist()
        self.row_bits = int.from_bytes(np.packbits(is_row, bitorder="little").tobytes(), "little")
        self.templates, self.is_tree = graph.templates, graph.is_tree
        self.has_twins = graph.is_tree and graph.shares_weights
        self.shapes: dict[tuple[int, ...], int] = {}
        self.of_row = _any_function([graph.templates, 1])
        self.of_column = _any_function([1, graph.templates])
        remembered = lru_cache(256)
        self.after_linear = remembered(self._after_linear)
        self.after_map = remembered(_activated)
        self.after_reduce = remembered(self._after_reduce)
        self.power = remembered(power)

    def input(self, patch: int) -> Site:
        counts = self.of_row if self.is_row[patch] else self.of_column
        return Site(counts, self.templates, Patches() if self.is_tree else Patches(patch, 1))

    def linear(self, node: Linear, position: int, taps: list[Site | None]) -> Site:
        read = [tap for tap in taps if tap is not None]
        terms = tuple([tap.counts for tap in read])
        if len(read) != 1:
            seen = _union(read)
            return Site(self.after_linear(node, terms, self._patches_by_side(seen)), node.channels, seen)
        [tap] = read
        only_scales = tap.channels == 1 and tap.counts.never_negative and not node.bias
        multiple_of = tap.counts if only_scales else None
        return Site(self.after_linear(node, terms, None), node.channels, tap.seen, tap.shape, multiple_of)

    def map(self, node: Map, site: Site) -> Site:
        counts = self.after_map(node.activation, site.counts, site.multiple_of, node.channels)
        return Site(counts, node.channels, site.seen, site.shape)

    def reduce(self, node: Reduce, position: int, members: list[Site]) -> Site:
        seen, shape = _union(members), 0
        if self.has_twins:
            window = (node.first, node.divisor(position), *[member.shape for member in members])
            shape = self.shapes.setdefault(window, len(self.shapes) + 1)
        read = tuple([(member.counts, member.shape) for member in members])
        return Site(self.after_reduce(node, read, self._patches_by_side(seen)), node.channels, seen, shape)

    def _after_linear(self, node: Linear, taps: tuple[Counts, ...], patches: PatchCounts | None) -> Counts:
        terms = [Alike(counts, copies) for counts, copies in Counter(taps).items()]
        if node.bias or not taps:
            terms.append(Alike(_CONSTANT, 1))
        counts = _summed(terms, self._limits(patches))
        if node.fixed is not None:  # Each channel adds up only so many others.
            largest = max(each.counts.channel_rank for each in terms)
            counts = counts._replace(channel_rank=node.fixed.shape[1] * largest)
        return _tightened(counts, node.channels)

    def _after_reduce(
        self, node: Reduce, read: tuple[tuple[Counts, int], ...], patches: PatchCounts | None
    ) -> Counts:
        """`read` has the counts and the shape of each member."""
        if len(read) == 1:
            return read[0][0]
        require(len(read) == 2 or node.pooling.has("associative"), "a pooling is not associative")
        ignores_order = self.has_twins and node.pooling.has("commutative")
        members = [
            Alike(counts, copies, are_twins=ignores_order and counts.is_one_sided)
            for (counts, _), copies in Counter(read).items()
        ]
        return _tightened(_pooled(node.pooling, members, node.channels, self._limits(patches)), node.channels)

    def _patches_by_side(self, seen: Patches) -> PatchCounts | None:
        if self.is_tree:
            return None
        spend(len(self.is_row) // 2000)
        on_rows = (seen.bits & (self.row_bits >> seen.first)).bit_count()
        return on_rows, seen.bits.bit_count() - on_rows

    def _limits(self, patches: PatchCounts | None) -> Limits:
        """What a site reads may overlap. If it sees m patches of a side, it has only M**m inputs there."""
        return [self.power(self.templates, count) for count in patches] if patches else [None, None]


def _union(sites: list[Site]) -> Patches:
    sets = [site.seen for site in sites if site.seen.bits]
    first, bits = min(sets, default=Patches()).first, 0
    for each in sets:
        bits |= each.bits << (each.first - first)
    spend(len(sites) * (20 + bits.bit_length() // 2000))
    return Patches(first, bits)


# Under `weight_bits`. See proofs/short_weights.md.


class ShortSite(NamedTuple):
    site: Site
    levels: Levels


class _ShortWalk:
    """The same walk, but each site's counts are capped by the few values that one channel can take."""

    def __init__(self, walk: _Walk, graph: Graph) -> None:
        self.walk, self.bits, self.output = walk, graph.net.weight_bits, graph.output
        remembered = lru_cache(256)
        self.after_linear = remembered(levels.after_linear)
        self.after_map = remembered(levels.after_map)
        self.after_reduce = remembered(levels.after_reduce)
        self.capped = remembered(_capped)

    def input(self, patch: int) -> ShortSite:
        site = self.walk.input(patch)
        return ShortSite(site, levels.of_patch(site.counts.classes, site.channels))

    def linear(self, node: Linear, position: int, taps: list[ShortSite | None]) -> ShortSite:
        site = self.walk.linear(node, position, [tap.site if tap else None for tap in taps])
        read = tuple([tap.levels for tap in taps if tap])
        bits = None if node is self.output else self.bits
        return self._with(site, self.after_linear(node, read, site.counts.classes, bits))

    def map(self, node: Map, before: ShortSite) -> ShortSite:
        site = self.walk.map(node, before.site)
        return self._with(site, self.after_map(node.activation, before.levels, site.counts.classes))

    def reduce(self, node: Reduce, position: int, members: list[ShortSite]) -> ShortSite:
        site = self.walk.reduce(node, position, [member.site for member in members])
        read = tuple([member.levels for member in members])
        found = self.after_reduce(node.pooling, node.divisor(position), read, site.counts.classes)
        return self._with(site, found)

    def _with(self, site: Site, found: Levels) -> ShortSite:
        return ShortSite(site._replace(counts=self.capped(site.counts, found)), found)


def _capped(counts: Counts, found: Levels) -> Counts:
    """A channel that tells apart n inputs of a side has rank at most n, and spans at most n dimensions."""
    width, channel_rank = found.channels, min(counts.channel_rank, *found.each)
    sides = tuple(
        Side(together, min(side.span, width * each), min(side.varying, width * (each - 1)))
        for side, each, together in zip(counts.sides, found.each, found.together)
    )
    rank = min(counts.rank, width * channel_rank)
    return _tightened(counts._replace(sides=sides, rank=rank, channel_rank=channel_rank), width)
