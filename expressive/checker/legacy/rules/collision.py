"""Two inputs that shared weights cannot tell apart. See proofs/collision.md."""

from typing import Any

from ..core.facts import (
    Fact,
    SameScore,
)
from ..core.fold import fold
from ..core.graph import Linear, Map, Net, Reduce
from ..core.reader import indices, require


class Expressions:
    """The arithmetic of expressions in the weights. Equal expressions get one number."""

    def __init__(self, templates: list[int], numbers: dict[Any, int]) -> None:
        self.templates, self.numbers = templates, numbers

    def _number(self, *expression: Any) -> int:
        return self.numbers.setdefault(expression, len(self.numbers))

    def input(self, patch: int) -> int:
        return self._number("template", self.templates[patch])

    def linear(self, node: Linear, position: int, taps: list[int | None]) -> int:
        matrix = None if node.slot is None else node.matrices[position]
        return self._number(node, matrix, *taps)

    def map(self, node: Map, value: int) -> int:
        return self._number(node, value)

    def reduce(self, node: Reduce, position: int, members: list[int]) -> int:
        # A window of three or more is associative, or the network would have been refused.
        if node.pooling.has("commutative"):
            ignores_repeats = node.pooling.has("maximum") or node.pooling.has("minimum")
            members = sorted(set(members) if ignores_repeats else members)
        return self._number(node, node.divisors[position], *members)


def replay(net: Net, evidence: Any) -> list[Fact]:
    first, second = (indices(evidence[key], net.templates, net.size) for key in ("first", "second"))
    require(first != second, "the two inputs are the same")
    numbers: dict[Any, int] = {}
    scores = [fold(net, Expressions(templates, numbers)) for templates in (first, second)]
    require(scores[0] == scores[1], "the inputs can be told apart")
    return [SameScore(first, second)]
