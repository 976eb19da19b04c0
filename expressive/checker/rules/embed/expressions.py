"""A network on symbols, with a number for each expression in its patches and its matrices."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import NamedTuple

from ...exact import Number, simplest
from ...graph.graph import Graph
from ...meter import spend
from ...operators.operator import Operator
from ...wiring.nodes import Linear, Map, Reduce
from .channels import Channels, shared_support


class Held(NamedTuple):
    """These `channels` of a site hold `scale` > 0 times the expression with this number.

    If a `support` is known, every channel outside it is 0.
    """

    expression: int
    channels: Channels
    scale: Number = 1
    never_negative: bool = False
    support: Channels | None = None

    @property
    def is_known(self) -> bool:
        return self.expression >= 0


ZERO, UNKNOWN = Held(-1, range(0)), Held(-2, range(0))  # Every channel is 0, or nothing is known of any.


def arguments(taps: Sequence[Held | None]) -> tuple[Hashable, ...]:
    """What the taps hold, wherever they hold it."""
    return tuple(None if tap is None else (tap.expression, tap.scale) for tap in taps)


class Expressions:
    """The visitor that runs the inner network. Expressions with one number are always equal."""

    def __init__(self, inner: Graph) -> None:
        self.inner = inner
        self.numbers: dict[Hashable, int] = {}
        self.flat_windows: dict[tuple[str, int], list[int]] = {}  # The members, by pooling and expression.
        self.spellings: dict[Operator, str] = {}
        # By its arguments, each expression of a fixed matrix, and a node that has it.
        self.under_fixed: dict[Hashable, dict[int, Linear]] = defaultdict(dict)

    def number(self, expression: Hashable) -> int:
        spend(20)
        return self.numbers.setdefault(expression, len(self.numbers))

    def name(self, operator: Operator) -> str:
        """One name for all the ways to write a function."""
        if operator not in self.spellings:
            spend(len(self.spellings))
            equal = (name for known, name in self.spellings.items() if operator.is_same_function(known))
            self.spellings[operator] = next(equal, operator.name)
        return self.spellings[operator]

    def times_matrix(self, slot: int, matrix: int, node: Linear, taps: Sequence[Held | None]) -> int:
        """The expression of an inner free matrix, as that inner node applies it."""
        return self.number(("free", slot, matrix, node.bias, node.groups, arguments(taps)))

    def input(self, patch: int) -> Held:
        return Held(self.number(("patch", patch)), range(self.inner.templates))

    def linear(self, node: Linear, position: int, taps: list[Held | None]) -> Held:
        if node.slot is not None:
            expression = self.times_matrix(node.slot, int(node.matrices[position]), node, taps)
        else:
            assert node.fixed is not None
            spend(node.fixed.size // 16)
            expression = self.number(("fixed", node.fixed.shape, node.fixed.tobytes(), arguments(taps)))
            self.under_fixed[arguments(taps)][expression] = node
        return Held(expression, range(node.channels))

    def map(self, node: Map, value: Held) -> Held:
        activation = node.activation
        if activation.has("identity") or (value.never_negative and activation.has("fixes_positives")):
            return value
        if value == ZERO:
            keeps_zero = activation.has("keeps_zero") if activation.smooth else activation(0) == 0
            return ZERO if keeps_zero else UNKNOWN
        if value == UNKNOWN or (activation.has("mixes_channels") and value.channels != range(node.channels)):
            return UNKNOWN
        expression = self.number(("map", self.name(activation), value.expression, value.scale))
        return Held(expression, value.channels, never_negative=activation.rectifies)

    def reduce(self, node: Reduce, position: int, members: list[Held]) -> Held:
        pooling, divisor = node.pooling, node.divisor(position)
        if all(member == ZERO for member in members) and pooling(0, 0) == 0:
            return ZERO
        if pooling.law == "additive":
            members = [member for member in members if member != ZERO]
        one = members[0]
        if isinstance(one.channels, tuple) or isinstance(one.support, tuple):
            spend(len(members) * node.channels // 16)
        if not one.is_known or any(member.channels != one.channels for member in members):
            return UNKNOWN
        if len(members) == 1:
            return one._replace(scale=_divided(one.scale, divisor))
        never_negative = pooling.law is not None and all(each.never_negative for each in members)
        scale = one.scale if pooling.law == "additive" else 1  # A common factor comes out of a sum.
        if pooling.law and all(each.scale == scale for each in members):
            expression = self._flat_window(pooling.law, members)
        else:
            scale = 1
            expression = self.number(("window", self.name(pooling), arguments(members)))
        support = _pooled_support(pooling, members)
        return Held(expression, one.channels, _divided(scale, divisor), never_negative, support)

    def _flat_window(self, law: str, members: list[Held]) -> int:
        """A familiar pooling is associative and commutative, so a window of windows is one window."""
        flat: list[int] = []
        for member in members:
            flat += self.flat_windows.get((law, member.expression), (member.expression,))
        spend(3 * len(flat))
        flat.sort()
        expression = self.number(("flat", law, tuple(flat)))
        self.flat_windows[law, expression] = flat
        return expression


def _pooled_support(pooling: Operator, members: list[Held]) -> Channels | None:
    """A product is 0 where one factor is. Any familiar pooling is 0 where all its members are."""
    supports = {member.support for member in members}
    if pooling.law == "product" and supports != {None}:
        return shared_support({support for support in supports if support is not None})
    return supports.pop() if pooling.law and len(supports) == 1 else None


def _divided(scale: Number, divisor: int) -> Number:
    return scale if divisor == 1 else simplest(Fraction(scale, divisor))
