"""Bounds on the rank that hold at every point of a box of weights. See proofs/box.md."""

from collections.abc import Callable, Iterable
from itertools import cycle, product
from operator import add, mul, sub
from typing import Any

from ...core.batches import cleared
from ...core.chain import is_tree
from ...core.facts import RankInBox
from ...core.fold import fold
from ...core.graph import Linear, Map, Net, Reduce
from ...core.meter import spend
from ...core.reader import Number, flag, indices, items, require
from ...core.weights import Forward, Weights, read_matrix

Table = list[tuple[Any, ...]]


class Term:
    """A polynomial in the weights, with bounds on its values in the box. One recipe makes one object."""

    def __init__(self, low: Number, high: Number, made: dict[Any, "Term"]) -> None:
        spend(150 + ((high.numerator.bit_length() + high.denominator.bit_length()) // 64) ** 2)
        self.low, self.high, self.made = low, high, made

    def _join(self, operation: Callable[[Any, Any], Any], other: Any) -> "Term":
        spend(10)
        if (recipe := (operation, frozenset((self, other)))) not in self.made:
            corners = [operation(a, b) for a in ends(self) for b in ends(other)]
            self.made[recipe] = Term(min(corners), max(corners), self.made)
        return self.made[recipe]

    def __add__(self, other: Any) -> Any:
        return self if other == 0 else self._join(add, other)

    def __mul__(self, other: Any) -> Any:
        return 0 if other == 0 else self if other == 1 else self._join(mul, other)

    __radd__, __rmul__ = __add__, __mul__

    def __gt__(self, other: Any) -> bool:
        return _wins(self, other)

    def __lt__(self, other: Any) -> bool:
        return _wins(other, self)


def ends(x: Any) -> tuple[Number, Number]:
    return (x.low, x.high) if isinstance(x, Term) else (x, x)


def _wins(x: Any, y: Any) -> bool:
    """True if x is the maximum of the two on the whole box, and False if y is."""
    spend(20)
    wins = x is y or ends(x)[0] >= ends(y)[1]
    require(wins or ends(y)[0] >= ends(x)[1], "the box does not fix a comparison")
    return wins


class Box:
    """Weights whose entries are terms: one for each free weight."""

    def __init__(self, net: Net, lower: Any, upper: Any) -> None:
        require("F" not in lower and "F" not in upper, "a box has no F")
        self.net, self.weights, self.made = net, Weights(net, lower), dict[Any, Term]()
        self.weights.slots = [
            [list(map(self._sides, *corners)) for corners in zip(lows, highs)]
            for lows, highs in zip(self.weights.slots, Weights(net, upper).slots)
        ]
        self.forward = Forward(self.weights)

    def _sides(self, lows: list[Number], highs: list[Number]) -> list[Any]:
        require(all(low < high for low, high in zip(lows, highs)), "a side of the box has no length")
        return [Term(low, high, self.made) for low, high in zip(lows, highs)]

    def score(self, templates: Any) -> Any:
        self.forward.patches = [
            self.weights.features[d] for d in indices(templates, self.net.templates, self.net.size)
        ]
        return fold(self.net, self.forward)[0]

    def entries(self, rows: frozenset[int], lefts: Iterable[Any], rights: list[Any]) -> Table:
        order = sorted(range(self.net.size), key=lambda patch: patch not in rows)
        return [
            tuple(self.score([d for _, d in sorted(zip(order, [*left, *right]))]) for right in rights)
            for left in lefts
        ]


class DistinctLines:
    """The arithmetic of a tree's matricizations, in which each node drops repeated rows and columns."""

    def __init__(self, box: Box, rows: frozenset[int]) -> None:
        self.forward, self.features, self.rows = box.forward, list(map(tuple, box.weights.features)), rows

    def input(self, patch: int) -> Table:
        return [(x,) for x in self.features] if patch in self.rows else [tuple(self.features)]

    def linear(self, node: Linear, position: int, taps: list[Any]) -> Table:
        return _distinct([self.forward.linear(node, position, [x]) for x in row] for row in taps[0])

    def map(self, node: Map, value: Table) -> Table:
        return _distinct([self.forward.map(node, x) for x in row] for row in value)

    def reduce(self, node: Reduce, position: int, members: list[Table]) -> Table:
        pooled, *others = members
        for other in others:
            spend(len(pooled) * len(other) * len(pooled[0]) * len(other[0]) * 20 * (1 + node.channels))
            pooled = _distinct(
                [tuple(map(node.pooling, x, y)) for x, y in product(*both)] for both in product(pooled, other)
            )
        # One member is left, which is only divided.
        return [tuple(self.forward.reduce(node, position, [x]) for x in row) for row in pooled]


def _distinct(rows: Iterable[Iterable[Any]]) -> Table:
    return list(zip(*dict.fromkeys(zip(*dict.fromkeys(map(tuple, rows))))))


def _upper(box: Box, rows: frozenset[int]) -> int:
    """Rows with the same terms are equal on the whole box, so the distinct ones bound the rank."""
    net = box.net
    if is_tree(net):
        table = [tuple(scores[0] for scores in row) for row in fold(net, DistinctLines(box, rows))]
    else:
        spend(net.templates ** min(net.size, 64))
        lefts, rights = (product(range(net.templates), repeat=n) for n in (len(rows), net.size - len(rows)))
        table = _distinct(box.entries(rows, lefts, list(rights)))
    return min(sum(any(x != 0 for x in line) for line in lines) for lines in (table, zip(*table)))


def _lower(box: Box, rows: frozenset[int], evidence: Any) -> int:
    """A minor A is not singular anywhere in the box if each row of I - RA has absolute sum below 1."""
    lefts = [items(left, len(rows)) for left in items(evidence["row_inputs"])]
    size = len(lefts)
    rights = [items(right, box.net.size - len(rows)) for right in items(evidence["column_inputs"], size)]
    spend(size**2 * 100)
    columns = list(zip(*box.entries(rows, lefts, rights)))
    bounds, unit = cleared([end for column in columns for x in column for end in ends(x)])
    centres, radii = list(map(add, bounds[::2], bounds[1::2])), list(map(sub, bounds[1::2], bounds[::2]))
    for i, given in enumerate(read_matrix(items(evidence["inverse"]), size, size)):
        row, scale = cleared(given)
        spend(size**2 * (2 + max(map(abs, row)).bit_length() * max(map(abs, bounds)).bit_length() // 2**14))
        one = 2 * unit * scale
        error = sum(
            abs(sum(map(mul, row, centres[j * size : (j + 1) * size])) - one * (i == j)) for j in range(size)
        )
        require(
            error + sum(map(mul, cycle(map(abs, row)), radii)) < one, "the minor may be singular in the box"
        )
    return size


def _changed_patch(box: Box, first: Any, second: Any) -> int:
    (low, high), (other_low, other_high) = ends(box.score(first)), ends(box.score(second))
    [patch] = [patch for patch, (a, b) in enumerate(zip(first, second)) if a != b]
    require(high < other_low or other_high < low, "two scores may be equal in the box")
    return patch


def replay(net: Net, evidence: Any) -> list[RankInBox]:
    rows, box = net.rows(evidence["rows"]), Box(net, evidence["lower"], evidence["upper"])
    patches = {_changed_patch(box, *items(pair, 2)) for pair in items(evidence["changes"])}
    upper = _upper(box, rows) if flag(evidence["count_rows"]) else None
    return [RankInBox(_lower(box, rows, evidence), upper, rows, len(patches))]
