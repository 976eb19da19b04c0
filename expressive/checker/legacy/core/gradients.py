"""The derivatives of the scores in the weights, modulo a prime, by the chain rule from the top down."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import count
from typing import Any

from .batches import Batch, Numbers
from .fold import fold
from .graph import Linear, Reduce
from .meter import foresee, spend
from .tables import ENTRIES_AT_ONCE
from .vectors import elimination_steps, vectors_for
from .weights import Forward, Matrix, Vector, Weights

Tape = list[Callable[[], None]]  # Each step hands the adjoints of some values on to their sources.


class Traced:
    """A batch that remembers its derivative in each value that it was made from."""

    def __init__(self, tape: Tape, value: Batch, *sources: tuple["Traced", Any]) -> None:
        spend(20)
        self.tape, self.value, self.sources = tape, value, sources
        self.adjoint: Any = 0  # The score's derivative in this value.
        tape.append(self._hand_on)

    def __add__(self, other: Any) -> "Traced":
        if isinstance(other, Traced):
            return Traced(self.tape, self.value + other.value, (self, 1), (other, 1))
        return self if other == 0 else Traced(self.tape, self.value + other, (self, 1))

    def __mul__(self, other: Any) -> "Traced":
        if isinstance(other, Traced):
            return Traced(self.tape, self.value * other.value, (self, other.value), (other, self.value))
        return Traced(self.tape, self.value * other, (self, other))

    __radd__, __rmul__ = __add__, __mul__

    def _hand_on(self) -> None:
        for source, slope in self.sources if self.adjoint != 0 else ():
            source.adjoint = source.adjoint + self.adjoint * slope


def derivative_rows(
    weights: Weights, prime: int, inputs: Sequence[Any], scores: Sequence[int], varied: Sequence[int]
) -> list[Batch]:
    """For each of the varied weights, the derivative of `scores[k]` at `inputs[k]` for all k."""
    net = weights.net
    tracing, eliminating = 5 * len(inputs) * net.products, elimination_steps(len(varied))
    vectors = vectors_for(tracing + eliminating)
    foresee(tracing // 5 // vectors.gain("product", 0) + eliminating // vectors.gain("is_nonsingular", 0))
    held = sum(  # The values on the tape, for one input.
        node.channels * (sum(map(len, node.reads)) if isinstance(node, Reduce) else len(node.reads))
        for node in net.nodes
    )
    numbers, parts = Numbers(vectors, prime), []
    at_once = max(1, ENTRIES_AT_ONCE * vectors.gain("each", 0) // held)
    for start in range(0, len(inputs), at_once):
        chosen = slice(start, start + at_once)
        found = _Tracing(weights, numbers, inputs[chosen], varied).derivatives(scores[chosen])
        parts.append([numbers.filled(found[weight], len(scores[chosen])).values for weight in varied])
    return [Batch(numbers, vectors.joined(row), 1) for row in zip(*parts)]


class _Tracing(Forward):
    """A forward pass that writes a tape. An input has the channels of each patch.

    Its matrices hold the place of each weight in a weights file, and `values` has the weight at each place.
    """

    def __init__(
        self, weights: Weights, numbers: Numbers, inputs: Sequence[Any], varied: Sequence[int]
    ) -> None:
        self.values = [x for slot in weights.slots for matrix in slot for row in matrix for x in row]
        spend(2 * len(self.values))
        numbered, places = copy(weights), count()
        numbered.slots = [
            [[[next(places) for _ in row] for row in matrix] for matrix in slot] for slot in weights.slots
        ]
        patches = [[numbers.batch(channel) for channel in zip(*patch)] for patch in zip(*inputs)]
        super().__init__(numbered, patches)
        self.numbers, self.length = numbers, len(inputs)
        self.tape: Tape = []
        self.found: dict[int, Any] = dict.fromkeys(varied, 0)

    def derivatives(self, scores: Sequence[int]) -> dict[int, Any]:
        """For each varied weight. A derivative that does not depend on the input may be a plain number."""
        for output, score in enumerate(fold(self.weights.net, self)):
            if isinstance(score, Traced):
                score.adjoint = score.adjoint + self.numbers.batch([int(k == output) for k in scores])
        while self.tape:
            self.tape.pop()()
        return self.found

    def biased(self, node: Linear, position: int, channels: Vector) -> Vector:
        if not node.bias:
            return channels
        return tuple(self._bias(row[-1]) + x for x, row in zip(channels, self._matrix(node, position)))

    def _bias(self, place: int) -> Traced:
        def collect() -> None:
            if place in self.found:
                self.found[place] += bias.adjoint

        self.tape.append(collect)
        bias = Traced(self.tape, self._filled(self.values[place]))
        return bias

    def multiplier(self, matrix: Matrix) -> Callable[[Vector], list[Any]]:
        """A whole product is one step of the tape. The derivatives in its weights lie end to end."""
        numbers, entries = self.numbers, [[self.values[place] for place in row] for row in matrix]
        forward, backward = numbers.multiplier(entries), numbers.multiplier(list(zip(*entries)))
        wanted = [
            (o, i) for o, row in enumerate(matrix) for i, place in enumerate(row) if place in self.found
        ]
        total: Any = 0

        def multiply(vector: Vector) -> list[Any]:
            def hand_on() -> None:
                nonlocal total
                adjoints = [self._filled(result.adjoint) for result in results]
                for x, adjoint in zip(vector, backward(adjoints)):
                    if isinstance(x, Traced):
                        x.adjoint = x.adjoint + adjoint
                if wanted:
                    outs, ins = [adjoints[o] for o, _ in wanted], [factors[i] for _, i in wanted]
                    total = total + self._joined(outs) * self._joined(ins)

            factors = [x.value if isinstance(x, Traced) else self._filled(x) for x in vector]
            self.tape.append(hand_on)
            results = [Traced(self.tape, value) for value in forward(factors)]
            return results

        def collect() -> None:
            for k, (o, i) in enumerate(wanted):
                self.found[matrix[o][i]] += total.pick(numbers.vectors.places([k * self.length], offsets))

        offsets = numbers.vectors.vector(range(self.length))
        self.tape.append(collect)  # The tape runs backwards, so this comes after every product.
        return multiply

    def _filled(self, value: Any) -> Batch:
        if isinstance(value, Batch):
            return value
        spend(self.length)
        return self.numbers.filled(value, self.length)

    def _joined(self, batches: Sequence[Batch]) -> Batch:
        spend(len(batches))
        return Batch(self.numbers, self.numbers.vectors.joined([batch.values for batch in batches]), 1)
