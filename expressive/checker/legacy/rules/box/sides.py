"""A box of weights in compact form, read without listing every weight."""

from collections.abc import Iterable
from typing import Any

from ...core.chain import Chain
from ...core.meter import spend
from ...core.reader import Number, integer, items, require
from ...core.weights import read_matrix, unread_matrices

Span = tuple[Number, Number]


def hull(spans: Iterable[Span]) -> Span:
    lows, highs = zip(*spans)
    return min(lows), max(highs)


class Sides:
    """The intervals of one matrix. Rows that no cell names are alike, so one stands for all; columns too.

    `patch` is None for a matrix that reads pooled nodes. `bias` holds every bias, and is 0 without any.
    """

    def __init__(
        self, pair: tuple[Any, Any], shape: tuple[int, int], bias: bool, patch: int | None, period: int
    ) -> None:
        cells = [items(cell, 3) for matrix in pair for cell in items(matrix["set"])]
        self.patch, self.period, width = patch, period, shape[1] - bias
        starts = range(0, width, period) if patch is not None else [0]
        self.outs = _classes([0, *(cell[0] for cell in cells)], shape[0])[0]
        columns, self.counts = _classes([*starts, *[width] * bias, *(cell[1] for cell in cells)], shape[1])
        self.ins = [column for column in columns if column < width]
        spend(60 * (len(self.outs) * len(columns) + len(cells) + 3))
        down, across = ({None: None} | {at: k for k, at in enumerate(kept)} for kept in (self.outs, columns))
        lower, upper = (
            read_matrix(
                m | {"set": [[down[o], across[i], x] for o, i, x in m["set"]]}, len(self.outs), len(columns)
            )
            for m in pair
        )
        self.spans = {
            (out, into): span
            for out, a, b in zip(self.outs, lower, upper)
            for into, span in zip(columns, zip(a, b))
        }
        require(all(low < high for low, high in self.spans.values()), "a side of the box has no length")
        self.bias: Span = hull(self.spans[out, width] for out in self.outs) if bias else (0, 0)
        self.has_bias = bias

    def hull(self, outs: list[int] | None = None, ins: list[int] | None = None, bias: bool = True) -> Span:
        """An interval that holds these entries, or all of them with or without the biases."""
        spans = [self.spans[out, into] for out in outs or self.outs for into in ins or self.ins]
        return hull(spans + [self.bias] * (bias and self.has_bias and not ins))

    def column(self, into: int) -> Span:
        """An interval for one column. A column that no cell names is like the one that stands for them."""
        return self.hull(ins=[into if into in self.counts else max(self.ins, key=self.counts.__getitem__)])

    def templates(self, first: bool, outs: list[int] | None = None) -> Span:
        """An interval for the weights of template 0, or for those of all others."""
        return self.hull(outs, [into for into in self.ins if (into % self.period == 0) == first])

    def shifted(self, span: Span) -> Span:
        return (span[0] + self.bias[0], span[1] + self.bias[1]) if self.has_bias else span

    def row_sums(self) -> Span:
        sums = [
            [sum(self.counts[i] * self.spans[o, i][end] for i in self.ins) for end in (0, 1)]
            for o in self.outs
        ]
        return hull((low, high) for low, high in sums)


def _classes(named: list[Any], size: int) -> tuple[list[int], dict[int, int]]:
    """The named indices and one of the others, with how many indices each stands for."""
    counts = {integer(index, 0, size - 1): 1 for index in named if index is not None}
    if others := size - len(counts):
        counts[min(set(range(len(counts) + 1)) - set(counts))] = others
    return sorted(counts), counts


def read_box(net: Chain, lower: Any, upper: Any) -> tuple[list[list[Sides]], Sides]:
    """The sides at each position of each layer (one position when shared), and those of the output."""
    require(set(lower) == set(upper) == {"layers", "output"}, "a box has layers and an output")
    net.require_one_score()
    taps = [*(layer.taps for layer in net.layers), [[net.root]]]
    corners = zip(unread_matrices(net, lower), unread_matrices(net, upper))
    layers = []
    for index, (node, slot, given) in enumerate(zip(net.linears, net.slots, corners)):
        read, row = dict[Any, Sides](), []
        for pair, columns, (tap, *_) in zip(zip(*given), slot.columns, taps[index]):
            patch = (tap or 0) if index == 0 or (tap is not None and tap < net.size) else None
            if (key := (*map(id, pair), columns, patch)) not in read:
                read[key] = Sides(pair, (slot.rows, columns), node.bias, patch, net.templates)
            row.append(read[key])
        layers.append(row)
    return layers[:-1], layers[-1][0]
