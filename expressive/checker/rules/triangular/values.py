"""The value of one channel at one site, and the operations of a network on such values.

To write every value out as a form would take time quadratic in the network's depth. So a value keeps a short
summary, which decides nearly every ReLU and maximum, and it is written out only where that is not enough.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import count
from math import inf

from ...meter import spend
from .forms import Form, Kink, Kinks, bounds, listed_maximum, sum_of_forms
from .polynomials import MINUS_ONE, ONE, ZERO, Polynomial, degree, minus, monomial, sign, sum_of_products

Multiples = list[tuple[Polynomial, "Value"]]
_serial_numbers = count()


class Value:
    """A constant `base`, plus a `varying` part: a form, or a sum of multiples of earlier varying parts.

    The varying part is of order B**order at most. Its `direction` is 1 if it is never negative, -1 if it is
    never positive, and 0 if that is not known. `sign` says the same of the whole value.
    """

    __slots__ = ("base", "direction", "order", "serial_number", "sign", "varying")

    def __init__(self, base: Polynomial, varying: Form | Multiples, order: float, direction: int) -> None:
        self.base, self.varying, self.order, self.direction = base, varying, order, direction
        self.serial_number = next(_serial_numbers)
        if base == ZERO:
            self.sign = direction
        elif sign(base) == direction or degree(base) > order:
            self.sign = sign(base)
        else:
            self.sign = 0


def constant(base: Polynomial) -> Value:
    return Value(base, Form(), -inf, 1)


NOTHING, UNIT = constant(ZERO), constant(ONE)


def value_of(form: Form) -> Value:
    """Its base is the form's lower bound."""
    low, high = bounds(form)
    return Value(low, form._replace(constant=minus(form.constant, low)), degree(minus(high, low)), 1)


def form_of(value: Value) -> Form:
    if not isinstance(value.varying, Form):
        value.varying = _written_out(value)
    if value.base == ZERO:
        return value.varying
    return sum_of_forms([(ONE, value.varying), (ONE, Form(value.base))])


def _written_out(top: Value) -> Form:
    """Its varying part. Go down from the latest value, so that each is met once, with its whole factor."""
    forms = []
    shares = {top: [(ONE, ONE)]}  # What each value gets from the later ones that read it.
    waiting = [(-top.serial_number, top)]
    while waiting:
        _, value = heappop(waiting)
        factor = sum_of_products(shares.pop(value))
        if factor == ZERO:
            continue
        if isinstance(value.varying, Form):
            forms.append((factor, value.varying))
            continue
        spend(10 * len(value.varying))
        for weight, earlier in value.varying:
            if earlier in shares:
                shares[earlier].append((factor, weight))
            else:
                shares[earlier] = [(factor, weight)]
                heappush(waiting, (-earlier.serial_number, earlier))
    return sum_of_forms(forms)


def sum_of_values(terms: Multiples) -> Value:
    """The sum of these multiples. The caller pays for their number."""
    if len(terms) == 1 and terms[0][0] == ONE:
        return terms[0][1]
    bases, varying, order, directions = [], [], -inf, set()
    for term in terms:
        weight, value = term
        if value.base != ZERO:
            bases.append((weight, value.base))
        term_order = degree(weight) + value.order
        if term_order > -inf:
            varying.append(term)
            order = max(order, term_order)
            directions.add(sign(weight) * value.direction)
    base = sum_of_products(bases) if bases else ZERO
    if not varying:
        return NOTHING if base == ZERO else constant(base)
    return Value(base, varying, order, directions.pop() if len(directions) == 1 else 0)


def larger(a: Value, b: Value, kinks: Kinks) -> Value:
    """max(a, b) = b + max(a - b, 0)."""
    difference = sum_of_forms([(ONE, form_of(a)), (MINUS_ONE, form_of(b))])
    low, high = bounds(difference)
    if low >= ZERO:
        return a
    if high <= ZERO:
        return b
    return value_of(sum_of_forms([(ONE, form_of(b)), (ONE, kinks.rectified(difference, high))]))


def relu(value: Value, kinks: Kinks) -> Value:
    if value.sign:
        return value if value.sign > 0 else NOTHING
    return larger(value, NOTHING, kinks)


def largest(values: Sequence[Value], kinks: Kinks) -> Value:
    """Drop what plainly loses. Then each side's values meet, before the sides meet each other."""
    best = max(values, key=lambda value: (value.base, value.order))
    contenders = [
        value
        for value in dict.fromkeys(values)
        if value is best or sum_of_values([(ONE, best), (MINUS_ONE, value)]).sign <= 0
    ]
    if len(contenders) == 1:
        return best
    by_sides: dict[tuple[bool, bool], list[Value]] = {}
    for value in contenders:
        form = form_of(value)
        by_sides.setdefault((bool(form.rows), bool(form.columns)), []).append(value)
    return _tournament([_tournament(listed, kinks) for listed in by_sides.values()], kinks)


def _tournament(values: list[Value], kinks: Kinks) -> Value:
    if len(values) == 1:
        return values[0]
    if len(values) > 2 and (listed := listed_maximum([form_of(value) for value in values])) is not None:
        return value_of(listed)
    half = len(values) // 2
    return larger(_tournament(values[:half], kinks), _tournament(values[half:], kinks), kinks)


def tanh(value: Value, kinks: Kinks) -> Value:
    """On large arguments it is their sign, but for an error below every power of B."""
    if not _is_large(value):
        value = value_of(form_of(value))
    if _is_large(value):
        return constant(monomial(value.sign))
    form = form_of(value)
    if form == Form():
        return NOTHING
    _, high = bounds(form)
    kink = kinks.of(form, high)
    is_step = kink.comparison and form.constant < ZERO and degree(form.constant) > 0
    between_0_and_1 = frozenset([kink]) if is_step else Kink(ONE)
    return value_of(Form(MINUS_ONE, bends={between_0_and_1: monomial(2)}))


def _is_large(value: Value) -> bool:
    """Whether it grows with B, with one sign, on every input."""
    return degree(value.base) > max(value.order, 0)
