"""The value of a formula when each name is only known to lie between two bounds.

Every result is a closed interval that contains the truth. An operation raises `Undefined` unless it has a
value at *every* point of its arguments. False is 0 and true is 1, so an unknown truth is the interval
from 0 to 1, and `and` and `or` are the minimum and the maximum. A comparison without a value is unknown.
"""

from collections import deque
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from math import inf
from typing import NamedTuple

from expressive.checker.sizes.terms import Term
from expressive.claims import reals
from expressive.claims.reals import ONE, ZERO, Real, Undefined

# The least and the largest value of a name. Its values are whole numbers, or infinity.
Bounds = tuple[int | float, int | float]
Values = Mapping[str, Bounds]

_MOST_EVALUATIONS = 64


class Interval(NamedTuple):
    low: Real
    high: Real

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    @property
    def is_unbounded(self) -> bool:
        return self.low.is_infinite or self.high.is_infinite


def _point(number: int | Fraction | float) -> Interval:
    value = Real.of(number)
    return Interval(value, value)


FALSE, TRUE, UNKNOWN = _point(0), _point(1), Interval(ZERO, ONE)


def decide(formula: Term, values: Values) -> bool | None:
    """True or False if the formula is so for all values within the bounds, and otherwise None.

    Bounds are halved where that helps, so this is true although neither of its sides is:

    >>> rank = Term("rank")
    >>> decide((rank < 3).unless(rank >= 3), {"rank": (0, 9)})
    True
    """
    pending = deque([dict(values)])
    truths: set[bool] = set()
    for _ in range(_MOST_EVALUATIONS):
        part = pending.popleft()
        try:
            truth = evaluate(formula, part)
        except Undefined:
            return None
        if truth.is_point:
            truths.add(truth == TRUE)
        elif halves := _halves(part):
            pending += halves
        else:
            return None
        if len(truths) > 1:
            return None
        if not pending:
            return truths.pop()
    return None


def _halves(values: dict[str, Bounds]) -> list[dict[str, Bounds]]:
    """Split the first name that has more than one value, if any does."""
    for name, (low, high) in values.items():
        if low < high:
            middle = 2 * low if high == inf else (low + high) // 2
            return [values | {name: (low, middle)}, values | {name: (middle + 1, high)}]
    return []


def evaluate(term: Term, values: Values) -> Interval:
    """An interval that holds every value of the term."""
    return _value(term, values).interval


def why_undefined(term: Term, values: Values) -> str | None:
    """Why the first part of the term that may have no value has none. None if all parts have one."""
    for argument in term.arguments:
        if cause := why_undefined(argument, values):
            return cause
    try:
        evaluate(term, values)
    except Undefined as fault:
        return str(fault)
    return None


class _Value(NamedTuple):
    """`is_whole` says that all values are integers. Whole ends do not show that: take rank/2 from 0 to 2."""

    interval: Interval
    is_whole: bool


def _value(term: Term, values: Values) -> _Value:
    if not term.arguments:
        return _name_or_number(term.head, values)
    head = str(term.head)
    try:
        arguments = [_value(argument, values) for argument in term.arguments]
    except Undefined:
        if head in COMPARISONS:
            return _Value(UNKNOWN, is_whole=True)
        raise
    if head == "comb" and not all(argument.is_whole for argument in arguments):
        raise Undefined("comb takes whole numbers")
    result = _OPERATIONS[head](*(argument.interval for argument in arguments))
    return _Value(result, result.low.is_integer if result.is_point else _gives_integers(head, arguments))


def _name_or_number(head: str | int | Fraction | float, values: Values) -> _Value:
    if not isinstance(head, str):
        number = _point(head)
        return _Value(number, number.low.is_integer)
    if head not in values:
        raise Undefined(f"{head} is not known to have one")
    low, high = values[head]
    return _Value(Interval(Real.of(low), Real.of(high)), is_whole=True)


def _gives_integers(head: str, arguments: list[_Value]) -> bool:
    if head in ("FloorDiv", "floor", "ceil"):
        return True
    if head in ("Div", "sqrt", "log2") or (head == "Pow" and arguments[1].interval.low < ZERO):
        return False
    return all(argument.is_whole for argument in arguments)


def _hull(numbers: list[Real]) -> Interval:
    return Interval(min(numbers), max(numbers))


def _rationalized(x: Interval) -> Interval:
    """The interval, widened a little where an end is irrational."""
    return Interval(x.low.rounded_down(), x.high.rounded_up())


def _rationalized_if_costly(x: Interval, y: Interval) -> tuple[Interval, Interval]:
    if not any(end.is_irrational for end in (*x, *y)):
        return x, y
    degrees = [max(low.degree, high.degree) for low, high in (x, y)]
    bits = sum(max(low.bits, high.bits) for low, high in (x, y))
    if reals.is_affordable(degrees, bits):
        return x, y
    return _rationalized(x), _rationalized(y)


def _add(x: Interval, y: Interval) -> Interval:
    x, y = _rationalized_if_costly(x, y)
    if x.is_unbounded and y.is_unbounded:
        # The sum of a low and a high end may be infinity minus infinity, which has no value.
        return _hull([a + b for a in x for b in y])
    return Interval(x.low + y.low, x.high + y.high)


def _negate(x: Interval) -> Interval:
    return Interval(-x.high, -x.low)


def _subtract(x: Interval, y: Interval) -> Interval:
    return _add(x, _negate(y))


def _multiply(x: Interval, y: Interval) -> Interval:
    x, y = _rationalized_if_costly(x, y)
    return _hull([a * b for a in x for b in y])


def _reciprocal(x: Interval) -> Interval:
    if x.low <= ZERO <= x.high:
        raise Undefined("it divides by zero")
    return Interval(x.high.reciprocal(), x.low.reciprocal())


def _divide(x: Interval, y: Interval) -> Interval:
    if x.is_unbounded and y.is_unbounded:
        raise Undefined("it divides infinity by infinity")
    return _multiply(x, _reciprocal(y))


def _floor(x: Interval) -> Interval:
    return Interval(x.low.floor(), x.high.floor())


def _ceiling(x: Interval) -> Interval:
    return _negate(_floor(_negate(x)))


def _floor_divide(x: Interval, y: Interval) -> Interval:
    return _floor(_divide(x, y))


def _remainder(x: Interval, y: Interval) -> Interval:
    return _subtract(x, _multiply(y, _floor_divide(x, y)))


def _smaller(x: Interval, y: Interval) -> Interval:
    x, y = _rationalized_if_costly(x, y)
    return Interval(min(x.low, y.low), min(x.high, y.high))


def _larger(x: Interval, y: Interval) -> Interval:
    x, y = _rationalized_if_costly(x, y)
    return Interval(max(x.low, y.low), max(x.high, y.high))


def _minimum(*intervals: Interval) -> Interval:
    return reduce(_smaller, intervals)


def _maximum(*intervals: Interval) -> Interval:
    return reduce(_larger, intervals)


def _absolute(x: Interval) -> Interval:
    return _maximum(x, _negate(x), _point(0))


def _power(base: Interval, exponent: Interval) -> Interval:
    """A power is monotone in each argument, once an even one has lost its sign. So the corners bound it."""
    exponent = _rationalized(exponent)
    if exponent.high < ZERO:
        return _reciprocal(_power(base, _negate(exponent)))
    is_one_integer = exponent.is_point and exponent.low.is_integer
    if base.low < ZERO and not is_one_integer:
        raise Undefined("it takes a fractional power of a negative number")
    if base.low == ZERO and exponent.low < ZERO:
        raise Undefined("it divides by zero")
    if is_one_integer and exponent.low.fraction.p % 2 == 0:
        base = _absolute(base)
    return _hull([value for a in base for b in exponent for value in reals.power(a, b)])


def _square_root(x: Interval) -> Interval:
    return _power(x, _point(Fraction(1, 2)))


def _log2(x: Interval) -> Interval:
    if x.low <= ZERO:
        raise Undefined("it takes the logarithm of a number that is not positive")
    return _hull([value for end in _rationalized(x) for value in reals.log2(end)])


def _comb(total: Interval, chosen: Interval) -> Interval:
    """It grows with the total, but not with the number chosen, which must therefore be known."""
    if not chosen.is_point or not all(end.is_integer and end >= ZERO for end in (*total, *chosen)):
        raise Undefined("comb takes whole numbers")
    return Interval(reals.comb(total.low, chosen.low), reals.comb(total.high, chosen.low))


def _less(x: Interval, y: Interval) -> Interval:
    x, y = _rationalized_if_costly(x, y)
    if x.high < y.low:
        return TRUE
    return UNKNOWN if x.low < y.high else FALSE


def _differ(x: Interval, y: Interval) -> Interval:
    return _larger(_less(x, y), _less(y, x))


def _not(truth: Interval) -> Interval:
    if not truth.is_point:
        return UNKNOWN
    return FALSE if truth == TRUE else TRUE


# Each operation is listed under the head that it has in a `Term`.
Operations = dict[str, Callable[..., Interval]]

COMPARISONS: Operations = {
    "Lt": _less,
    "Gt": lambda x, y: _less(y, x),
    "LtE": lambda x, y: _not(_less(y, x)),
    "GtE": lambda x, y: _not(_less(x, y)),
    "Eq": lambda x, y: _not(_differ(x, y)),
    "NotEq": _differ,
}
ARITHMETIC: Operations = {
    "Add": _add,
    "Sub": _subtract,
    "Mult": _multiply,
    "Div": _divide,
    "FloorDiv": _floor_divide,
    "Mod": _remainder,
    "Pow": _power,
    "USub": _negate,
    "UAdd": lambda x: x,
}
FUNCTIONS: Operations = {
    "min": _minimum,
    "max": _maximum,
    "abs": _absolute,
    "floor": _floor,
    "ceil": _ceiling,
    "sqrt": _square_root,
    "log2": _log2,
    "comb": _comb,
}
_LOGIC: Operations = {"And": _minimum, "Or": _maximum, "Not": _not}
_OPERATIONS = COMPARISONS | ARITHMETIC | FUNCTIONS | _LOGIC
