"""An upper bound on the rank for all weights, by counting up the graph. See proofs/counting.md.

Each channel of a node is a matrix, with a row for each row input and a column for each column input.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from math import comb, prod
from operator import or_
from typing import NamedTuple

import numpy as np

from expressive.checker.graph.fold import fold, spread
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import is_tree
from expressive.checker.operators.operator import Operator
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.search.bounds import Bound, obvious
from expressive.search.legacy import LegacyEvidence, later

SHORTER_SIDE = "the shorter side of the matrix"
# Off a tree, each site holds a bit for each patch from the first that it sees to the last.
_QUICK_BITS, _MOST_BITS = 2**30, 2**33
_MOST_SET = (
    64  # Past this many twins with this many values, their multisets are counted in place of their sets.
)


@dataclass(frozen=True)
class Counting(LegacyEvidence):
    rule = "counting"
    rows: Rows


class Side(NamedTuple):
    """How many inputs of one side the channels tell apart, and the dimension that they span as its functions.

    `varying` is that dimension modulo the constant functions.
    """

    distinct: int
    span: int
    varying: int


class Counts(NamedTuple):
    """`rank` bounds every combination of the channels, and `cross` the rank of its mixed differences.

    `each` bounds the rank of one channel, where that is known to be less.
    """

    sides: tuple[Side, ...]
    rank: int
    cross: int
    each: int | None = None
    positive: bool = False  # No channel is ever negative.
    split: bool = False  # Each channel is max(u(row), v(column)).
    shape: int = 0  # In a shared tree, nodes of one shape are the same function. Elsewhere 0.

    @property
    def one_sided(self) -> bool:
        return any(side.distinct == 1 for side in self.sides)


FIXED = Side(1, 1, 0)
CONSTANT = Counts((FIXED, FIXED), 1, 0)
Members = Counter[Counts]


def counting_bound(graph: Graph, rows: Rows) -> Bound:
    """A rank that no weights exceed, in any graph."""
    shorter = graph.templates ** min(len(rows), graph.size - len(rows))
    rank = (
        fold(graph, _Counter(graph, rows)).counts.rank  # type: ignore[arg-type]
        if shorter > 1 and _is_worth_counting(graph)
        else shorter
    )
    if rank >= shorter:
        return obvious(graph, shorter, SHORTER_SIDE)
    last = next((node.pooling for node in reversed(graph.reduces) if node.pools), None)
    if last and last.has("multilinear"):
        reason = f"the last pooling is a {'product' if _interacts(last) else 'sum'}, "
        reason += "so its rank is bounded by those of its inputs"
    else:
        reason = "a count of the different values that the channels can take"
    return Bound(rank, reason, later(graph, lambda: Counting(rows)))


def _is_worth_counting(graph: Graph) -> bool:
    """In a large graph, it is not if some activation sees nearly the whole image."""
    if is_tree(graph) or graph.size * sum(node.size for node in graph.maps) <= _QUICK_BITS:
        return True
    order = np.arange(1, graph.size + 1)
    spans = np.maximum(spread(graph, order) + spread(graph, order[::-1]) - graph.size, 0)
    bent = [node for node in graph.maps if not node.activation.has("affine")]
    widest = max((spans[node.sites].max() for node in bent), default=0)
    return bool(widest < 0.9 * graph.size and spans.sum() <= _MOST_BITS)


class Seen(NamedTuple):
    """Patches as bits, counted from the `first`."""

    first: int = 0
    bits: int = 0


def _union(sets: Iterable[Seen]) -> Seen:
    listed = [each for each in sets if each.bits]
    first = min((each.first for each in listed), default=0)
    return Seen(first, reduce(or_, (each.bits << each.first - first for each in listed), 0))


class Counted(NamedTuple):
    counts: Counts
    channels: int
    seen: Seen  # Off a tree, the patches that the site depends on.
    scaled: Counts | None = None  # The one non-negative channel that all channels are multiples of.


class _Counter:
    def __init__(self, graph: Graph, rows: Rows) -> None:
        self.graph, self.rows, self.is_tree = graph, set(rows), is_tree(graph)
        # No count passes the inputs of a side. In a tree no product does, and there a limit only costs time.
        self.most = None if self.is_tree else graph.templates ** max(len(rows), graph.size - len(rows))
        self.row_bits = 0 if self.is_tree else sum(1 << patch for patch in rows)
        self.shapes: dict[tuple[int, ...], int] | None = {} if is_tree(graph) and graph.shared else None
        # Most sites repeat an earlier one, but a chain's counts are too long to keep them all.
        self.mixed, self.pooled = lru_cache(256)(self._mixed), lru_cache(256)(self._pooled)
        self.activated = lru_cache(256)(self._activated)

    def input(self, patch: int) -> Counted:
        templates = self.graph.templates
        sides = (Side(templates, templates, templates - 1), FIXED)[:: 1 if patch in self.rows else -1]
        return Counted(
            Counts(sides, 1, 0, shape=self.shapes is not None), templates, Seen(patch, not self.is_tree)
        )

    def linear(self, node: Linear, position: int, taps: list[Counted]) -> Counted:
        read = [tap for tap in taps if tap is not None]
        seen = _union(tap.seen for tap in read)
        scaled = len(read) == 1 and read[0].channels == 1 and read[0].counts.positive and not node.bias
        counts = self.mixed(node, tuple(tap.counts for tap in read), self._sizes(seen))
        return Counted(counts, node.channels, seen, read[0].counts if scaled else None)

    def map(self, node: Map, value: Counted) -> Counted:
        counts = self.activated(node, value.counts, value.scaled, self._sizes(value.seen))
        return Counted(counts, node.channels, value.seen)

    def reduce(self, node: Reduce, position: int, members: list[Counted]) -> Counted:
        seen = _union(member.seen for member in members)
        counts = tuple(member.counts for member in members)
        return Counted(
            self.pooled(node, counts, int(node.divisors[position]), self._sizes(seen)), node.channels, seen
        )

    def _sizes(self, seen: Seen) -> tuple[int, int] | None:
        if self.is_tree:
            return None
        on_rows = (seen.bits & self.row_bits >> seen.first).bit_count()
        return on_rows, seen.bits.bit_count() - on_rows

    def _capped(self, counts: Counts, sizes: tuple[int, int] | None, width: int) -> Counts:
        """Overlapping inputs are not independent: a side has only M**patches inputs."""
        if sizes is not None:
            caps = (self.graph.templates**size for size in sizes)
            sides = (side._replace(distinct=min(side.distinct, cap)) for side, cap in zip(counts.sides, caps))
            counts = counts._replace(sides=tuple(sides))
        return _tightened(counts, width)

    def _mixed(self, node: Linear, taps: tuple[Counts, ...], sizes: tuple[int, int] | None) -> Counts:
        counts = _summed(Counter([*taps, *[CONSTANT] * (node.bias or not taps)]), self.most)
        return self._capped(
            counts._replace(each=None, shape=taps[0].shape if taps else 0), sizes, node.channels
        )

    def _activated(
        self, node: Map, below: Counts, scaled: Counts | None, sizes: tuple[int, int] | None
    ) -> Counts:
        activation = node.activation
        if activation.has("identity"):
            return below
        if (rectifies := activation.has("fixes_positives", "kills_negatives")) and (scaled or below.positive):
            counts = scaled or below
        elif activation.has("affine"):
            counts = _shifted(below)
        else:
            counts = _any_function([side.distinct for side in below.sides])
        return self._capped(counts._replace(positive=rectifies, shape=below.shape), sizes, node.channels)

    def _pooled(
        self, node: Reduce, members: tuple[Counts, ...], divisor: int, sizes: tuple[int, int] | None
    ) -> Counts:
        counts = (
            members[0]
            if len(members) == 1
            else _window(node.pooling, Counter(members), node.channels, self.most)
        )
        if self.shapes is not None:
            key = (node.first, divisor, *(member.shape for member in members))
            counts = counts._replace(shape=self.shapes.setdefault(key, len(self.shapes) + 2))
        return self._capped(counts, sizes, node.channels)


def _window(pooling: Operator, members: Members, width: int, most: int | None) -> Counts:
    symmetric = pooling.has("commutative")
    distinct = [_choices(members, [m.sides[s].distinct for m in members], symmetric, most) for s in (0, 1)]
    if pooling.has("maximum") or pooling.has("minimum"):
        if most is None:  # Only a tree has twins.
            distinct = [prod(_sets(m, m.sides[s].distinct, n) for m, n in members.items()) for s in (0, 1)]
        counts = _extreme(members, width, pooling.has("maximum"), most)
    elif pooling.has("product"):
        counts = _multiplied(members, width, most)
    elif not pooling.has("multilinear"):
        counts = _any_function(distinct)
    elif _interacts(pooling):
        shifted: Members = Counter(_shifted(member) for member in members.elements())
        counts = _shifted(_multiplied(shifted, width, most, symmetric))
    else:
        counts = _summed(members, most) if pooling.has("additive") else _shifted(_summed(members, most))
    keeps_sign = any(pooling.has(law) for law in ("selects", "additive", "product"))
    return counts._replace(
        sides=tuple(side._replace(distinct=min(side.distinct, n)) for side, n in zip(counts.sides, distinct)),
        positive=keeps_sign and all(member.positive for member in members),
    )


def _choices(members: Members, sizes: Iterable[int], symmetric: bool, most: int | None) -> int:
    """The ways to pick one of `sizes` for each member. The order of one-sided twins does not matter."""
    powers = (
        (comb(size + copies - 1, copies), 1)
        if symmetric and member.shape and member.one_sided
        else (size, copies)
        for (member, copies), size in zip(members.items(), sizes)
    )
    return _product(powers, most)


def _product(powers: Iterable[tuple[int, int]], most: int | None) -> int:
    """The product of these powers, or `most` if that is less. A vertex may have thousands of neighbours."""
    total = 1
    for base, exponent in powers:
        if most and total.bit_length() - 1 + (base.bit_length() - 1) * exponent >= most.bit_length():
            return most
        total *= base**exponent
    return min(total, most) if most else total


def _sets(member: Counts, size: int, copies: int) -> int:
    """What copies of a member can show a maximum. Of one-sided twins it sees only the set of values."""
    if not (member.shape and member.one_sided):
        return int(size**copies)
    if min(size, copies) > _MOST_SET:
        return comb(size + copies - 1, copies)
    return sum(comb(size, count + 1) for count in range(min(size, copies)))


def _extreme(members: Members, width: int, maximum: bool, most: int | None) -> Counts:
    """A maximum of variables that take v1, v2, ... values takes at most 1 + sum(v - 1)."""
    apart = Counter({m: n for m, n in members.items() if m.one_sided or (maximum and m.split)})
    values, distinct = [], []
    for s in (0, 1):
        steps = ((m.sides[s].distinct - 1) * (1 if m.shape and m.one_sided else n) for m, n in apart.items())
        values.append(1 + sum(steps))
        joint = _product(((m.sides[s].distinct, n) for m, n in apart.items()), most)
        if width * (values[s].bit_length() - 1) < joint.bit_length():
            joint = min(joint, values[s] ** width)
        others = ((m.sides[s].distinct, n) for m, n in members.items() if m not in apart)
        distinct.append(joint * _product(others, most))
    counts = _any_function(distinct)
    if len(apart) < len(members):
        return counts
    return counts._replace(rank=min(counts.rank, width * min(values)), split=maximum)


def _multiplied(members: Members, width: int, most: int | None, symmetric: bool = True) -> Counts:
    sides = []
    for s in (0, 1):
        span = _choices(members, [member.sides[s].span for member in members], symmetric, most)
        sides.append(Side(_product(((m.sides[s].distinct, n) for m, n in members.items()), most), span, span))
    each = _product(((member.each or member.rank, copies) for member, copies in members.items()), most)
    return Counts(tuple(sides), width * each, width * each, each)


def _summed(members: Members, most: int | None) -> Counts:
    terms = members.items()
    sides = (
        Side(
            _product(((m.sides[s].distinct, n) for m, n in terms), most),
            sum(m.sides[s].span * n for m, n in terms),
            sum(m.sides[s].varying * n for m, n in terms),
        )
        for s in (0, 1)
    )
    return Counts(tuple(sides), sum(m.rank * n for m, n in terms), sum(m.cross * n for m, n in terms))


def _shifted(counts: Counts) -> Counts:
    """The same channels, each with a constant added."""
    sides = tuple(side._replace(span=min(side.span, side.varying) + 1) for side in counts.sides)
    rank = min(counts.rank + 1, *(side.span for side in sides))
    return Counts(sides, rank, counts.cross, shape=counts.shape)


def _any_function(distinct: list[int]) -> Counts:
    return Counts(tuple(Side(n, n, n - 1) for n in distinct), min(distinct), min(distinct) - 1)


def _tightened(counts: Counts, width: int) -> Counts:
    varying = [min(side.varying, side.span, side.distinct - 1) for side in counts.sides]
    spans = [min(side.span, free + 1) for side, free in zip(counts.sides, varying)]
    cross = min(counts.cross, counts.rank, *varying)
    rank = min(counts.rank, cross + 2, *spans)
    sides = (
        Side(side.distinct, min(span, width * rank), min(free, width * rank))
        for side, span, free in zip(counts.sides, spans, varying)
    )
    each = counts.each if counts.each and counts.each < rank else None
    return counts._replace(sides=tuple(sides), rank=rank, cross=cross, each=each)


@lru_cache(maxsize=64)
def _interacts(pooling: Operator) -> bool:
    """Whether a multilinear pooling has a term in a*b."""
    corners = [pooling(a, b) for a in (0, 1) for b in (0, 1)]
    return corners[0] + corners[3] != corners[1] + corners[2]
