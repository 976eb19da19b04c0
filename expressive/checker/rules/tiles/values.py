"""What is known of one channel at one site, over all the inputs, and how operators act on that.

    a number    the same on every input
    a Table     depends on one tile, and is listed
    a Flag      depends on many tiles. It is known if they all pass their tests, and else lies in an interval

A table becomes a flag when it meets another tile. Its *test* is whether it equals its first entry:

    0 0 0                  1 1 1
    0 0 1     has the test 1 1 0     and is 0 if that passes, and else between 1 and 2
    0 1 2                  1 0 0
"""

import operator
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from typing import NamedTuple

from ...errors import require
from ...exact import Number, simplest
from ...meter import spend
from ...operators.operator import POOLINGS, Operator
from ...operators.terms import OperatorTerm

MAX_BITS = 1024  # Of a numerator or a denominator, so that each operation is quick.
_PLUS, _TIMES = POOLINGS["sum"], POOLINGS["product"]

Entries = tuple[Number, ...]  # One for each row setting and column setting of a tile, row by row.
Interval = tuple[Number, Number]
Case = tuple[Interval, ...]  # One for each argument of an operator.


class Table(NamedTuple):
    """Its entries are `Algebra.listed[number]`."""

    tile: int
    number: int


class Flag(NamedTuple):
    """The value is `passed` if all the `tests` pass, and else between `low` and `high`.

    Bit k of `tests` stands for the test `Algebra.tests[k]`. Equal flags need not stand for equal functions.
    """

    tests: int
    passed: Number
    low: Number
    high: Number


class Test(NamedTuple):
    tile: int
    passes: bytes  # 1 or 0 for each entry.


Value = Number | Table | Flag


def checked(number: Number) -> Number:
    bits = max(number.numerator.bit_length(), number.denominator.bit_length())
    require(bits <= MAX_BITS, "a value has too many digits")
    return simplest(number)


class Algebra:
    """It applies operators to values. Equal tables are kept once, and computed on once, for all the tiles."""

    def __init__(self) -> None:
        self.listed: list[Entries] = []
        self.tests: list[Test] = []
        self._numbers_of_listed: dict[Entries, int] = {}
        self._numbers_of_tests: dict[Test, int] = {}
        self._exact, self._split, self._steps = cache(self._compute), cache(self._test), cache(_steps)
        self._outcomes = lru_cache(1024)(_outcomes)

    def table(self, entries: Entries) -> Value:
        """These entries as a table of tile 0, or as a number if they are all equal."""
        spend(10 + 4 * len(entries))
        if len(set(entries)) == 1:
            return entries[0]
        number = self._numbers_of_listed.setdefault(entries, len(self.listed))
        if number == len(self.listed):
            self.listed.append(entries)
        return Table(0, number)

    def apply(self, operation: Operator, *arguments: Value) -> Value:
        """On numbers and the tables of one tile the result is exact. Anything else gives a flag."""
        spend(50 + 2 * self._steps(operation.term) + len(self.tests) // 256)
        first, last = arguments[0], arguments[-1]  # There are one or two.
        tiles = {each.tile for each in arguments if isinstance(each, Table)}
        if len(tiles) > 1 or isinstance(first, Flag) or isinstance(last, Flag):
            return self._on_flags(operation, list(map(self.flag, arguments)))
        result = self._exact(operation, *[moved(each, 0) for each in arguments])
        return moved(result, tiles.pop()) if tiles else result

    def weighted_sum(self, weights: tuple[Number, ...], bias: Number, values: tuple[Value, ...]) -> Value:
        """Tables of one tile are added first, as are flags of the same tests, since that loses least."""
        spend(10 * len(values))
        alike: dict[object, list[Value]] = defaultdict(list)
        for value, weight in zip(values, weights):
            if value:
                alike[_depends_on(value)].append(value if weight == 1 else self.apply(_TIMES, value, weight))
        sums = tuple([self.pool(_PLUS, tuple(terms)) for terms in alike.values()])
        return self.pool(_PLUS, (bias, *sums) if bias or not sums else sums)

    def pool(self, pooling: Operator, members: tuple[Value, ...], divisor: int = 1) -> Value:
        """From left to right."""
        value, *others = members
        for member in others:
            value = self.apply(pooling, value, member)
        return value if divisor == 1 else self.apply(_TIMES, value, Fraction(1, divisor))

    def flag(self, value: Value) -> Flag:
        """Any value as a flag. A number is one that has no test."""
        if isinstance(value, Flag):
            return value
        if not isinstance(value, Table):
            return Flag(0, value, value, value)
        passes, low, high = self._split(value.number)
        test = Test(value.tile, passes)
        number = self._numbers_of_tests.setdefault(test, len(self.tests))
        if number == len(self.tests):
            self.tests.append(test)
        return Flag(1 << number, self.listed[value.number][0], low, high)

    def tests_of(self, flag: Flag) -> list[Test]:
        spend(len(self.tests))
        return [test for test, bit in zip(self.tests, reversed(f"{flag.tests:b}")) if bit == "1"]

    def _on_flags(self, operation: Operator, flags: list[Flag]) -> Value:
        passed, low, high = self._outcomes(
            operation, tuple([flag.passed for flag in flags]), _failing_cases(*flags)
        )
        if low == high == passed:
            return passed
        return Flag(flags[0].tests | flags[-1].tests, passed, low, high)

    def _compute(self, operation: Operator, *arguments: Table | Number) -> Value:
        length = max(len(self.listed[each.number]) if isinstance(each, Table) else 1 for each in arguments)
        spend(4 * length)
        columns = [
            self.listed[each.number] if isinstance(each, Table) else [each] * length for each in arguments
        ]

        @cache
        def at(*numbers: Number) -> Number:
            spend(20 + self._steps(operation.term))
            return checked(operation(*numbers))

        return self.table(tuple(map(at, *columns)))

    def _test(self, number: int) -> tuple[bytes, Number, Number]:
        """Which entries equal the first, and the least and the largest of the others."""
        entries = self.listed[number]
        spend(20 * len(entries))
        others = set(entries) - {entries[0]}
        return bytes(entry == entries[0] for entry in entries), min(others), max(others)


def _depends_on(value: Value) -> tuple[str, int] | None:
    if isinstance(value, Table):
        return "tile", value.tile
    return ("tests", value.tests) if isinstance(value, Flag) else None


def moved(value: Value, tile: int) -> Value:
    """The same table on another tile of its shape. Any other value stays as it is."""
    return Table(tile, value.number) if isinstance(value, Table) else value


def _steps(term: OperatorTerm) -> int:
    """The work of applying a term to fractions once."""
    return 30 + _steps(term[1]) + _steps(term[2]) if isinstance(term, tuple) else 0


def _outcomes(
    operation: Operator, passed: tuple[Number, ...], failing: tuple[Case, ...]
) -> tuple[Number, Number, Number]:
    """The result if all tests pass, and its least and its largest value otherwise."""
    results = [operation.compute(case, _ON_INTERVALS, _point) for case in failing]
    low, high = min(low for low, _ in results), max(high for _, high in results)
    return checked(operation(*passed)), checked(low), checked(high)


def _failing_cases(a: Flag, b: Flag | None = None) -> tuple[Case, ...]:
    """Where one or two arguments can lie when some test fails. One fails alone only by a test of its own."""
    if b is None:
        return (((a.low, a.high),),)
    cases, either = [], a.tests | b.tests
    if either != b.tests:
        cases.append(((a.low, a.high), _point(b.passed)))
    if either != a.tests:
        cases.append((_point(a.passed), (b.low, b.high)))
    if a.tests and b.tests:
        cases.append(((a.low, a.high), (b.low, b.high)))
    return tuple(cases)


def _point(number: Number) -> Interval:
    return number, number


def _at_corners(function: Callable[[Number, Number], Number]) -> Callable[[Interval, Interval], Interval]:
    """For a function that is monotone in each argument while the other is fixed."""

    def on_intervals(a: Interval, b: Interval) -> Interval:
        corners = [function(x, y) for x in a for y in b]
        return min(corners), max(corners)

    return on_intervals


def _at_ends(function: Callable[[Number, Number], Number]) -> Callable[[Interval, Interval], Interval]:
    """For a function that never decreases in either argument."""
    return lambda a, b: (function(a[0], b[0]), function(a[1], b[1]))


_ON_INTERVALS = {
    "add": _at_ends(operator.add),
    "max": _at_ends(max),
    "min": _at_ends(min),
    "mul": _at_corners(operator.mul),
}
