"""How many values one channel can take when the weights are short. See proofs/short_weights.md.

With 2 bits, each patch adds -2, -1, 0 or 1 to a unit. So three row patches give it one of ten numbers:

    -6  -5  -4  -3  -2  -1   0   1   2   3

The unit then tells apart at most 10 row inputs, of M**3, and so does any activation of it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from math import lcm
from typing import NamedTuple

from ..exact import Number
from ..meter import spend
from ..operators.operator import Operator
from ..wiring.nodes import Linear
from .short_weights import short_range

_LONGEST = 256  # In bits. Longer numbers are not followed, since their count would be too large to help.


class Values(NamedTuple):
    """The fractions k / denominator, for each integer k from `low` to `high`."""

    low: int
    high: int
    denominator: int = 1

    @property
    def size(self) -> int:
        return self.high - self.low + 1

    def summed(self, copies: int) -> "Values":
        """What so many of them add up to."""
        return Values(copies * self.low, copies * self.high, self.denominator)


_ZERO = Values(0, 0)


def _over_one_denominator(first: Values, second: Values) -> list[Values]:
    common = lcm(first.denominator, second.denominator)
    return [
        Values(low * (common // denominator), high * (common // denominator), common)
        for low, high, denominator in (first, second)
    ]


def _add(first: Values, second: Values) -> Values:
    a, b = _over_one_denominator(first, second)
    return Values(a.low + b.low, a.high + b.high, a.denominator)


def _multiply(a: Values, b: Values) -> Values:
    corners = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
    return Values(min(corners), max(corners), a.denominator * b.denominator)


def _maximum(first: Values, second: Values) -> Values:
    a, b = _over_one_denominator(first, second)
    return Values(max(a.low, b.low), max(a.high, b.high), a.denominator)


def _minimum(first: Values, second: Values) -> Values:
    a, b = _over_one_denominator(first, second)
    return Values(min(a.low, b.low), min(a.high, b.high), a.denominator)


def _either(first: Values, second: Values) -> Values:
    a, b = _over_one_denominator(first, second)
    return Values(min(a.low, b.low), max(a.high, b.high), a.denominator)


def _constant(number: Number) -> Values:
    return Values(number.numerator, number.numerator, number.denominator)


_OPERATIONS = {"add": _add, "mul": _multiply, "max": _maximum, "min": _minimum}


def _followed(values: Values) -> Values | None:
    return values if max(map(abs, values)).bit_length() <= _LONGEST else None


def _applied(operator: Operator, *arguments: Values | None) -> Values | None:
    known = [each for each in arguments if each is not None]
    if operator.smooth or len(known) < len(arguments):
        return None
    spend(20 + 5 * len(operator.name))
    return _followed(operator.compute(known, _OPERATIONS, _constant))


class Levels(NamedTuple):
    """What short weights allow the channels of one site."""

    each: tuple[int, ...]  # How many row inputs one channel tells apart, and how many column inputs.
    together: tuple[int, ...]  # The same for all the channels at once.
    channels: int
    values: Values | None  # Every channel lies among these. A bias is any real number, so it leaves None.
    is_one_hot: bool = False


def of_patch(classes: tuple[int, ...], templates: int) -> Levels:
    each = tuple(min(count, 2) for count in classes)
    return Levels(each, classes, templates, Values(0, 1), is_one_hot=True)


def after_linear(node: Linear, taps: Sequence[Levels], classes: tuple[int, ...], bits: int | None) -> Levels:
    """`taps` leaves out the padding. `classes` is known without the `bits`, which the output map lacks."""
    if node.fixed is not None:
        return _after_fixed(node, node.fixed.shape[1], taps, classes)
    if bits is None:
        return _levels(classes, classes, node.channels, None)
    entries = short_range(bits)
    weight = Values(entries.start, entries.stop - 1)
    copies = Counter(taps)
    spend(50 * len(copies))
    terms = {tap: _term(tap, weight, count) for tap, count in copies.items()}
    each = []
    for side, limit in enumerate(classes):
        # The taps that see only this side add up to one number. Any other tap brings its classes.
        own, others = _ZERO, list[int]()
        for tap, term in terms.items():
            if term is not None and tap.together[side] > 1 and tap.together[1 - side] == 1:
                own = _add(own, term)
            else:
                others += [tap.together[side]] * copies[tap]
        each.append(_product([own.size, *others], limit))
    known = [term for term in terms.values() if term is not None]
    is_known = len(known) == len(terms) and not node.bias
    return _levels(each, classes, node.channels, _followed(reduce(_add, known, _ZERO)) if is_known else None)


def _term(tap: Levels, weight: Values, copies: int) -> Values | None:
    """What so many taps add to one channel. A one-hot tap picks a single weight."""
    if tap.values is None:
        return None
    if tap.is_one_hot:
        return _followed(weight.summed(copies))
    return _followed(_multiply(weight, tap.values).summed(copies * tap.channels))


def _after_fixed(node: Linear, terms: int, taps: Sequence[Levels], classes: tuple[int, ...]) -> Levels:
    """Each channel is the sum of at most so many channels of the taps."""
    spend(20 * len(taps) + terms)
    largest = [max((tap.each[side] for tap in taps), default=1) for side in range(2)]
    each = [_product([count] * terms, limit) for count, limit in zip(largest, classes)]
    known = [tap.values for tap in taps if tap.values is not None]
    values = reduce(_either, known, _ZERO).summed(terms) if len(known) == len(taps) else None
    return _levels(each, classes, node.channels, values)


def after_map(activation: Operator, before: Levels, classes: tuple[int, ...]) -> Levels:
    each = before.together if activation.has("mixes_channels") else before.each
    return _levels(each, classes, before.channels, _applied(activation, before.values))


def after_reduce(
    pooling: Operator, divisor: int, members: Sequence[Levels], classes: tuple[int, ...]
) -> Levels:
    """A channel of the result reads only that channel of each member."""
    each = [_product([member.each[side] for member in members], limit) for side, limit in enumerate(classes)]
    values = members[0].values
    for member in members[1:]:
        values = _applied(pooling, values, member.values)
    if values is not None:
        values = values._replace(denominator=values.denominator * divisor)
    return _levels(each, classes, members[0].channels, values)


def _levels(each: Sequence[int], classes: tuple[int, ...], channels: int, values: Values | None) -> Levels:
    """Each count, lowered to what the others allow."""
    each = list(map(min, each, classes))
    if values is not None and min(classes) == 1:  # A function of one side has as many classes as values.
        each = [min(count, values.size) for count in each]
    together = tuple(_power(count, channels, limit) for count, limit in zip(each, classes))
    return Levels(tuple(each), together, channels, values)


def _power(base: int, exponent: int, limit: int) -> int:
    """The power, or the limit if that is less."""
    if (base.bit_length() - 1) * exponent > limit.bit_length():
        return limit
    spend(20 + limit.bit_length() // 32)
    return min(int(base**exponent), limit)


def _product(factors: Iterable[int], limit: int) -> int:
    """The product, or the limit if that is less."""
    total = 1
    for factor, copies in Counter(factors).items():
        total = min(total * _power(factor, copies, limit), limit)
    return total
