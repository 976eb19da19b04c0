"""An upper bound on the rank for all weights, by counting up the graph. See proofs/counting.md."""

from collections import Counter
from functools import lru_cache, reduce
from math import comb, prod
from operator import or_
from typing import Any, NamedTuple

from ..core.chain import is_tree
from ..core.facts import (
    Fact,
    RankAtMost,
)
from ..core.fold import fold
from ..core.formulas import Formula
from ..core.graph import Linear, Map, Net, Node, Reduce
from ..core.meter import spend


class Counts(NamedTuple):
    """The numbers d, s, v (for rows, then columns), k and x of the proof, and what is known of the form."""

    distinct: tuple[int, ...]
    span: tuple[int, ...]
    varying: tuple[int, ...]
    rank: int
    cross: int
    each: int | None = None  # The rank of one channel, where that is known to be less.
    positive: bool = False
    split: bool = False
    shape: int = 0


CONSTANT = Counts((1, 1), (1, 1), (0, 0), 1, 0)


class Counted(NamedTuple):
    counts: Counts
    channels: int
    seen: tuple[int, int]  # Off a tree, the patches that the site depends on: the first, and bits from there.
    scaled: Counts | None = None  # The one non-negative channel that all channels are multiples of.


def replay(net: Net, evidence: Any) -> list[Fact]:
    rows = net.rows(evidence["rows"])
    return [RankAtMost(fold(net, Counting(net, rows)).counts.rank, rows)]


class Counting:
    def __init__(self, net: Net, rows: frozenset[int]) -> None:
        self.net, self.rows, self.is_tree = net, rows, is_tree(net)
        self.twins = is_tree(net) and net.shared
        # No count passes the inputs of a side. In a tree no product does, and there a limit only costs time.
        spend(net.size * net.templates.bit_length())
        self.most = None if self.is_tree else net.templates ** max(len(rows), net.size - len(rows))
        self.row_bits = 0 if self.is_tree else sum(1 << patch for patch in rows)
        self.shapes: dict[Any, int] = {}
        # Most sites repeat an earlier one, but a chain's counts are too long to keep them all.
        self.counted = lru_cache(256)(self._counted)

    def input(self, patch: int) -> Counted:
        templates = self.net.templates
        counts = _function((templates, 1) if patch in self.rows else (1, templates))
        return Counted(counts._replace(shape=self.twins), templates, (patch, not self.is_tree))

    def linear(self, node: Linear, position: int, taps: list[Counted | None]) -> Counted:
        read = [tap for tap in taps if tap is not None]
        scales = [(tap.channels, tap.counts.positive) for tap in read] == [(1, True)] and not node.bias
        return self._site(node, read, None)._replace(scaled=read[0].counts if scales else None)

    def map(self, node: Map, value: Counted) -> Counted:
        return self._site(node, [value], value.scaled)

    def reduce(self, node: Reduce, position: int, members: list[Counted]) -> Counted:
        return self._site(node, members, node.divisors[position])

    def _site(self, node: Node, read: list[Counted], detail: Any) -> Counted:
        parts = [value.seen for value in read if value.seen[1]]
        first = min(parts, default=(0, 0))[0]
        seen = reduce(or_, (bits << start - first for start, bits in parts), 0)
        spend((20 + seen.bit_length() // 2000) * len(read) + self.row_bits.bit_length() // 2000)
        on_rows = (seen & self.row_bits >> first).bit_count()
        counts = self.counted(
            node, tuple(value.counts for value in read), detail, on_rows, seen.bit_count() - on_rows
        )
        return Counted(counts, node.channels, (first, seen))

    def _counted(self, node: Node, read: tuple[Counts, ...], detail: Any, *patches: int) -> Counts:
        """`detail` is what an activation reads a multiple of, or what a window divides by."""
        shape = read[0].shape if read else 0
        if isinstance(node, Linear):
            found = _sum(Counter([*read, *[CONSTANT] * (node.bias or not read)]), self.most)
        elif isinstance(node, Map):
            found = _activate(node.activation, read[0], detail)
        else:
            assert isinstance(node, Reduce)
            found = _pool(node.pooling, Counter(read), node.channels, self.most) if read[1:] else read[0]
            key = (node.first, detail, *(member.shape for member in read))
            shape = self.twins and self.shapes.setdefault(key, len(self.shapes) + 2)
        if not self.is_tree:
            caps = (self.net.templates**count for count in patches)
            found = found._replace(distinct=tuple(map(min, found.distinct, caps)))
        size = max(found.distinct).bit_length()
        spend(150 + size // 64 + (size // 2048) ** 2 * (not self.is_tree))
        return _tight(found._replace(shape=shape), node.channels)


def _activate(activation: Formula, below: Counts, scaled: Counts | None) -> Counts:
    if activation.has("identity"):
        return below
    rectifies = activation.has("fixes_positives", "kills_negatives")
    if rectifies and (scaled or below.positive):
        return scaled or below
    found = _shift(below) if activation.has("affine") else _function(below.distinct)
    return found._replace(positive=rectifies)


def _pool(pooling: Formula, members: Counter[Counts], width: int, most: int | None) -> Counts:
    symmetric = pooling.has("commutative")
    found = _function(_choices(members, "distinct", most, symmetric))
    distinct = found.distinct
    if pooling.has("maximum") or pooling.has("minimum"):
        if most is None:  # Only a tree has twins.
            distinct = tuple(prod(_sets(m, m.distinct[s], n) for m, n in members.items()) for s in (0, 1))
        apart = Counter(
            {m: n for m, n in members.items() if 1 in m.distinct or (m.split and pooling.has("maximum"))}
        )
        copies = {m: 1 if m.shape and 1 in m.distinct else n for m, n in apart.items()}
        values = [1 + sum((m.distinct[s] - 1) * n for m, n in copies.items()) for s in (0, 1)]
        joint, rest = _choices(apart, "distinct", most), _choices(members - apart, "distinct", most)
        few = [
            min(j, v**width) if width * (v.bit_length() - 1) < j.bit_length() else j
            for j, v in zip(joint, values)
        ]
        found = _function((few[0] * rest[0], few[1] * rest[1]))
        if apart == members:
            found = found._replace(rank=min(found.rank, width * min(values)), split=pooling.has("maximum"))
    elif pooling.has("multilinear") and pooling(1, 1) + pooling(0, 0) == pooling(0, 1) + pooling(1, 0):
        found = _sum(members, most) if pooling.has("additive") else _shift(_sum(members, most))
    elif pooling.has("multilinear"):
        factors = members if pooling.has("product") else Counter(map(_shift, members.elements()))
        span = _choices(factors, "span", most, symmetric)
        each = _product([(m.each or m.rank, n) for m, n in factors.items()], most)
        found = Counts(distinct, span, span, width * each, width * each, each)
        found = found if pooling.has("product") else _shift(found)
    keeps_sign = any(map(pooling.has, ("selects", "additive", "product")))
    positive = keeps_sign and all(member.positive for member in members)
    return found._replace(distinct=tuple(map(min, found.distinct, distinct)), positive=positive)


def _choices(
    members: Counter[Counts], field: str, most: int | None, symmetric: bool = False
) -> tuple[int, ...]:
    """For each side, the product of a field over the members. One-sided twins count as a multiset."""
    terms = [(getattr(m, field), n, symmetric and m.shape and 1 in m.distinct) for m, n in members.items()]
    spend(sum(max(sizes).bit_length() * n for sizes, n, twin in terms if twin) // 64)
    return tuple(
        _product([(comb(x[s] + n - 1, n), 1) if twin else (x[s], n) for x, n, twin in terms], most)
        for s in (0, 1)
    )


def _product(powers: list[tuple[int, int]], most: int | None) -> int:
    """The product of these powers, or `most` if that is less."""
    total = 1
    for base, exponent in powers:
        bits = total.bit_length() - 1 + (base.bit_length() - 1) * exponent
        if most and bits >= most.bit_length():
            return most
        spend(bits // 64)
        total *= base**exponent
    return min(total, most) if most else total


def _sets(member: Counts, size: int, copies: int) -> int:
    """Of one-sided twins a maximum sees only the set of values. If there are many, count the multisets."""
    if not (member.shape and 1 in member.distinct):
        return int(size**copies)
    if min(size, copies) > 64:
        return comb(size + copies - 1, copies)
    return sum(comb(size, count + 1) for count in range(min(size, copies)))


def _sum(members: Counter[Counts], most: int | None) -> Counts:
    columns = zip(*([n * x for x in (*m.span, *m.varying, m.rank, m.cross)] for m, n in members.items()))
    totals = list(map(sum, columns))
    return Counts(
        _choices(members, "distinct", most), tuple(totals[:2]), tuple(totals[2:4]), totals[4], totals[5]
    )


def _shift(found: Counts) -> Counts:
    span = tuple(min(pair) + 1 for pair in zip(found.span, found.varying))
    return found._replace(span=span, rank=min(found.rank + 1, *span), each=None, positive=False, split=False)


def _function(distinct: tuple[int, ...]) -> Counts:
    return Counts(distinct, distinct, tuple(n - 1 for n in distinct), min(distinct), min(distinct) - 1)


def _tight(found: Counts, width: int) -> Counts:
    varying = [min(v, s, d - 1) for d, s, v in zip(found.distinct, found.span, found.varying)]
    span = [min(s, v + 1) for s, v in zip(found.span, varying)]
    cross = min(found.cross, found.rank, *varying)
    rank = min(found.rank, cross + 2, *span)
    spans, varies = (tuple(min(x, width * rank) for x in pair) for pair in (span, varying))
    each = found.each if found.each and found.each < rank else None
    return found._replace(span=spans, varying=varies, rank=rank, cross=cross, each=each)
