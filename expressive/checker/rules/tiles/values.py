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
from collections.abc import Callable
from functools import cache
from itertools import repeat
from typing import NamedTuple

from ...errors import require
from ...exact import Number, simplest
from ...meter import spend
from ...operators.operator import Operator
from ...operators.terms import OperatorTerm

MAX_BITS = 1024  # Of a numerator or a denominator, so that each operation is quick.

Entries = tuple[Number, ...]  # One for each row setting and column setting of a tile, row by row.
Interval = tuple[Number, Number]


class Table(NamedTuple):
    tile: int
    entries: Entries


class Flag(NamedTuple):
    """The value is `passed` if all the `tests` pass, and else between `low` and `high`.

    Bit k of `tests` stands for the test `Algebra.tests[k]`.
    """

    tests: int
    passed: Number
    low: Number
    high: Number


class Test(NamedTuple):
    tile: int
    passes: tuple[bool, ...]


Value = Number | Table | Flag


def checked(number: Number) -> Number:
    bits = max(number.numerator.bit_length(), number.denominator.bit_length())
    require(bits <= MAX_BITS, "a value has too many digits")
    return simplest(number)


def table(tile: int, entries: Entries) -> Value:
    """A table that is constant is a number."""
    return entries[0] if entries.count(entries[0]) == len(entries) else Table(tile, entries)


class Algebra:
    """It applies operators to values, and numbers the tests that arise. Equal tables are computed on once."""

    def __init__(self) -> None:
        self.tests: list[Test] = []
        self._numbers: dict[Test, int] = {}
        self._on_entries = cache(_on_entries)
        self._steps = cache(_steps)

    def apply(self, operation: Operator, *arguments: Value) -> Value:
        """On numbers and the tables of one tile the result is exact. Anything else gives a flag."""
        tables = [each for each in arguments if isinstance(each, Table)]
        steps = self._steps(operation.term)
        spend(steps + sum(len(each.entries) for each in tables))
        exact = [each for each in arguments if not isinstance(each, Flag)]
        if len(exact) < len(arguments) or len({each.tile for each in tables}) > 1:
            spend(4 * steps + len(self.tests) // 256)
            return _on_flags(operation, [self.flag(each) for each in arguments])
        listed = [each.entries if isinstance(each, Table) else each for each in exact]
        entries = self._on_entries(operation, *listed)
        return table(tables[0].tile, entries) if tables else entries[0]

    def flag(self, value: Value) -> Flag:
        """Any value as a flag. A number is one that has no test."""
        if isinstance(value, Flag):
            return value
        if not isinstance(value, Table):
            return Flag(0, value, value, value)
        spend(20 + 5 * len(value.entries))
        first = value.entries[0]
        test = Test(value.tile, tuple(entry == first for entry in value.entries))
        if test not in self._numbers:
            self._numbers[test] = len(self.tests)
            self.tests.append(test)
        others = set(value.entries) - {first}
        return Flag(1 << self._numbers[test], first, min(others), max(others))

    def tests_of(self, flag: Flag) -> list[Test]:
        spend(len(self.tests))
        return [test for test, bit in zip(self.tests, reversed(f"{flag.tests:b}")) if bit == "1"]


def _steps(term: OperatorTerm) -> int:
    """The work of applying a term to fractions once."""
    return 30 + _steps(term[1]) + _steps(term[2]) if isinstance(term, tuple) else 0


def _on_entries(operation: Operator, *arguments: Entries | Number) -> Entries:
    length = max(len(each) if isinstance(each, tuple) else 1 for each in arguments)
    spend(length * (10 + _steps(operation.term)))
    columns = [each if isinstance(each, tuple) else repeat(each, length) for each in arguments]
    at = cache(lambda *numbers: checked(operation(*numbers)))
    return tuple(map(at, *columns))


def _on_flags(operation: Operator, flags: list[Flag]) -> Value:
    passed = checked(operation(*(flag.passed for flag in flags)))
    results = [operation.compute(case, _ON_INTERVALS, _point) for case in _failing_cases(*flags)]
    low, high = checked(min(low for low, _ in results)), checked(max(high for _, high in results))
    if low == high == passed:
        return passed
    return Flag(flags[0].tests | flags[-1].tests, passed, low, high)


def _failing_cases(a: Flag, b: Flag | None = None) -> list[list[Interval]]:
    """Where one or two arguments can lie when some test fails. One fails alone only by a test of its own."""
    if b is None:
        return [[(a.low, a.high)]]
    cases = []
    if a.tests & ~b.tests:
        cases.append([(a.low, a.high), _point(b.passed)])
    if b.tests & ~a.tests:
        cases.append([_point(a.passed), (b.low, b.high)])
    if a.tests and b.tests:
        cases.append([(a.low, a.high), (b.low, b.high)])
    return cases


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
