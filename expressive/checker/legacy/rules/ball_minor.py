"""A minor whose elimination in ball arithmetic meets no pivot that may be 0. See proofs/ball_minor.md.

The balls are those of Arb, which the caller must lend.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import prod
from operator import add, mul
from typing import Any

from ..core.facts import Fact
from ..core.fold import fold
from ..core.graph import Map, Net
from ..core.meter import TooLarge, borrow, spend
from ..core.reader import integer, require
from ..core.tables import BatchForward, Tables
from ..core.weights import Matrix, Vector, Weights
from .minor import submatrix_of

ACTIVATIONS: dict[str, Callable[..., Any]] = {
    "sigmoid": lambda z: 1 / (1 + (-z).exp()),
    "tanh": lambda z: z.tanh(),
    "silu": lambda z: z / (1 + (-z).exp()),
    "softplus": lambda z: z.exp().log1p(),
    "elu": lambda z, *alpha: z.max(0) + prod(alpha) * z.min(0).expm1(),
    "gelu": lambda z: z * (-z / type(z)(2).sqrt()).erfc() / 2,
    "gelu_tanh": lambda z: z * (1 + ((2 / z.pi()).sqrt() * (z + z * z * z * 44715 / 10**6)).tanh()) / 2,
}
LRN_DEFAULTS = (5, Fraction(1, 10_000), Fraction(3, 4), 1)


class Balls:
    """One ball for each of many inputs. Another operand may be one exact number for all."""

    def __init__(self, forward: "BallForward", values: list[Any]) -> None:
        self.forward, self.values = forward, values

    def each(self, operation: Callable[[Any, Any], Any], other: Any) -> "Balls":
        others = self.forward.filled(other, len(self.values)).values
        return Balls(self.forward, list(map(operation, self.values, others)))

    def __add__(self, other: Any) -> "Balls":
        return self.each(add, other)

    def __mul__(self, other: Any) -> "Balls":
        return self.each(mul, other)

    def maximum(self, other: Any) -> "Balls":
        return self.each(lambda x, y: x.max(y), other)

    __radd__, __rmul__ = __add__, __mul__


class BallForward(BatchForward):
    """A forward pass whose channels are `Balls`. One operation on a ball costs `steps`."""

    def __init__(self, weights: Weights, arb: Any, bits: int) -> None:
        self.weights, self.multipliers, self.arb, self.steps = weights, {}, arb, 2 + bits // 256

    def filled(self, value: Any, length: int) -> Balls:
        spend(10 + length * self.steps)
        return value if isinstance(value, Balls) else Balls(self, [self.arb.ball(value)] * length)

    def features(self, templates: Sequence[int]) -> Vector:
        spend(10 * len(templates) * len(self.weights.features[0]))
        channels = zip(*(self.weights.features[d] for d in templates))
        return [Balls(self, list(map(self.arb.ball, channel))) for channel in channels]

    def spread(self, channels: Vector, width: int, rows: Sequence[int], columns: Sequence[int]) -> Vector:
        spend(len(channels) * len(rows) * len(columns))
        places = [row * width + column for row in rows for column in columns]
        return [
            Balls(self, [x.values[k] for k in places])
            if isinstance(x, Balls)
            else self.filled(x, len(places))
            for x in channels
        ]

    def multiplier(self, matrix: Matrix) -> Callable[[Vector], list[Any]]:
        spend(10 * len(matrix) * len(matrix[0]))
        lifted = self.arb.matrix([list(map(self.arb.ball, row)) for row in matrix])

        def multiply(vector: Vector) -> list[Any]:
            length = _length(vector)
            spend(len(matrix) * (len(vector) + 4) * length * self.steps // 4)
            product = lifted * self.arb.matrix([self.filled(x, length).values for x in vector])
            return [Balls(self, row) for row in product.tolist()]

        return multiply

    def map(self, node: Map, value: Vector) -> Vector:
        if not node.activation.smooth:
            return super().map(node, value)
        channels, given = [self.filled(x, _length(value)) for x in value], node.activation.parameters
        spend(20 * len(channels) * _length(value) * self.steps)
        if node.activation.smooth == "lrn":
            return self._normalized(channels, *(given or LRN_DEFAULTS))
        function, parameters = ACTIVATIONS[node.activation.smooth], list(map(self.arb.ball, given))
        return [Balls(self, [function(z, *parameters) for z in x.values]) for x in channels]

    def _normalized(self, channels: list[Balls], size: Any, alpha: Any, beta: Any, bias: Any) -> Vector:
        require(size == int(size) > 0, "bad parameters")
        squares, before, after, power = (
            [x * x for x in channels],
            (size - 1) // 2,
            size // 2,
            self.arb.ball(beta),
        )
        sums = [sum(squares[max(c - before, 0) : c + after + 1]) for c in range(len(channels))]
        bases = [total * (Fraction(alpha) / size) + bias for total in sums]
        return [x.each(lambda z, base: z / base**power, base) for x, base in zip(channels, bases)]


def _length(vector: Vector) -> int:
    """A channel that does not depend on the input may be a plain number."""
    return max((len(x.values) for x in vector if isinstance(x, Balls)), default=1)


def replay(net: Net, evidence: Any) -> list[Fact]:
    weights, bits = Weights(net, evidence["weights"]), integer(evidence["bits"], 2, 4096)
    rows, left, right, fact = submatrix_of(weights, evidence)
    require(left, "the minor is empty")
    if (arb := borrow("balls")) is None:
        raise TooLarge("this evidence needs Arb's ball arithmetic, which `expressive check` lends")
    # Our sums are taken in another order than the analyzer's, and the spare bits make up for that.
    with arb.precision(bits + 64):
        forward = BallForward(weights, arb, bits)
        table = fold(net, Tables(net, rows, left, right, forward))
        matrix = [
            forward.spread(table.channels[:1], table.columns.size, [row], table.columns.labels)[0].values
            for row in table.rows.labels
        ]
        while matrix:
            spend(2 * len(matrix) ** 2 * forward.steps)
            (pivot, *top), *below = matrix
            require(pivot > 0 or pivot < 0, "a pivot of the minor may be zero")
            matrix = [
                [x - factor * y for x, y in zip(row[1:], top)] for row in below for factor in [row[0] / pivot]
            ]
    return [fact]
