"""Weights, and the forward pass that they make of the fold."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from operator import add, mul
from typing import Any

from .graph import Linear, Map, Net, Reduce
from .meter import spend
from .reader import Number, integer, items, number, repeated, require

Matrix = list[list[Any]]  # [out][in]. Its entries are numbers, unless a rule has put others in their place.
Vector = Sequence[Any]  # The channels of one site.


class Weights:
    """`slots[slot][k]` is a free matrix, the output map last. `features[d]` is row d of F."""

    def __init__(self, net: Net, data: Any) -> None:
        require(set(data) <= {"layers", "output", "F"}, "the weights have an unknown key")
        self.net, self.slots = net, list[list[Matrix]]()
        for slot, entries in zip(net.slots, unread_matrices(net, data)):
            read: dict[tuple[int, int], Matrix] = {}  # A repeated matrix is read once.
            for entry, columns in zip(entries, slot.columns):
                if (id(entry), columns) not in read:
                    read[id(entry), columns] = read_matrix(entry, slot.rows, columns)
            self.slots.append([read[id(entry), columns] for entry, columns in zip(entries, slot.columns)])
        identity = {"fill": 0, "set": [[d, d, 1] for d in range(net.templates)]}
        self.features = read_matrix(data.get("F", identity), net.templates, net.templates)


def unread_matrices(net: Net, data: Any) -> list[list[Any]]:
    """The entry for each matrix of each slot. The output map of one score may be a bare row."""
    output = data["output"]
    if isinstance(output, list) and not isinstance(output[0], list):
        output = [output]
    layers = [*items(data["layers"], len(net.slots) - 1), [output]]
    return [repeated(layer, len(slot.columns)) for layer, slot in zip(layers, net.slots)]


def read_matrix(data: Any, height: int, width: int) -> list[list[Number]]:
    """Rows of numbers, or {"fill": x, "set": [[out, in, x], ...]}, where a null index means all."""
    spend(height * width)
    if not isinstance(data, dict):
        return [[number(x) for x in items(row, width)] for row in items(data, height)]
    require(set(data) == {"fill", "set"}, "a compact matrix has a fill and a set")
    fill = number(data["fill"])
    matrix = [[fill] * width for _ in range(height)]
    for out, into, given in items(data["set"]):
        outs = range(height) if out is None else [integer(out, 0, height - 1)]
        ins = range(width) if into is None else [integer(into, 0, width - 1)]
        spend(len(outs) * len(ins))
        value = number(given)
        for o in outs:
            for i in ins:
                matrix[o][i] = value
    return matrix


class Forward:
    """The arithmetic of a forward pass. `patches` has the channels of each patch.

    A channel is any value with +, * and a maximum. Values that can grow must meter their own work.
    """

    def __init__(self, weights: Weights, patches: Sequence[Vector] = ()) -> None:
        self.weights, self.patches = weights, patches
        self.multipliers: dict[Any, Callable[[Vector], list[Any]]] = {}

    def multiplier(self, matrix: Matrix) -> Callable[[Vector], list[Any]]:
        """The function that multiplies a vector by this matrix."""

        def multiply(vector: Vector) -> list[Any]:
            spend(3 * len(matrix) * len(vector))
            return [sum(map(mul, row, vector)) for row in matrix]

        return multiply

    def input(self, patch: int) -> Vector:
        return self.patches[patch]

    def linear(self, node: Linear, position: int, taps: Sequence[Vector | None]) -> Vector:
        if node.slot is None:
            inputs = [x for tap in taps for x in tap or ()]
            spend(len(inputs) + 5 * node.channels + sum(map(len, node.fixed)))
            return tuple(reduce(add, [inputs[k] for k in listed] or [0]) for listed in node.fixed)
        return self.biased(node, position, self.unbiased(node, position, taps))

    def unbiased(self, node: Linear, position: int, taps: Sequence[Vector | None]) -> Vector:
        """A free matrix times the taps. Each group of rows reads its own share of each tap's channels."""
        present = {place: tap for place, tap in enumerate(taps) if tap is not None}
        if not present:
            return (0,) * node.channels
        matrix, channels = self._matrix(node, position), []
        height, share = node.channels // node.groups, (len(matrix[0]) - node.bias) // len(taps)
        for group in range(node.groups):
            key = (id(matrix), node.groups, share, group, *present)
            if key not in self.multipliers:
                spend(height * share * len(present))
                columns = [place * share + k for place in present for k in range(share)]
                rows = matrix[group * height : (group + 1) * height]
                self.multipliers[key] = self.multiplier([[row[k] for k in columns] for row in rows])
            inputs = [x for tap in present.values() for x in tap[group * share : (group + 1) * share]]
            channels += self.multipliers[key](inputs)
        return tuple(channels)

    def biased(self, node: Linear, position: int, channels: Vector) -> Vector:
        if not node.bias:
            return channels
        return tuple(x + row[-1] for x, row in zip(channels, self._matrix(node, position)))

    def map(self, node: Map, value: Vector) -> Vector:
        spend(len(value) * len(node.activation.text))
        return tuple(node.activation(x) for x in value)

    def reduce(self, node: Reduce, position: int, members: Sequence[Vector]) -> Vector:
        spend(len(members) * node.channels * len(node.pooling.text))
        pooled, divisor = (
            [reduce(node.pooling, channel) for channel in zip(*members)],
            node.divisors[position],
        )
        return tuple(pooled if divisor == 1 else (x * Fraction(1, divisor) for x in pooled))

    def _matrix(self, node: Linear, position: int) -> Matrix:
        assert node.slot is not None
        return self.weights.slots[node.slot][node.matrices[position]]
