"""Functions of the input, written out exactly, and max(D, 0) of such a function D.

The words are those of "Running the network" in proofs/triangular.md.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

from ...counts import product_of
from ...meter import spend
from .polynomials import ONE, ZERO, Polynomial, degree, minus, negated, plus, sign, sum_of_products

Key = TypeVar("Key", bound=Hashable)
Entry = TypeVar("Entry")


class DigitComparison(NamedTuple):
    """U(row) - U(column) + offset, where U is a number that these `digits` spell.

    U takes so many different `values`, which are of order B**gap or more apart. The offset has a lower order.
    """

    digits: tuple[int, ...]
    values: int
    gap: float
    offset: Polynomial


@dataclass(frozen=True, eq=False)
class Kink:
    """A function with values from 0 to `high`. If it has a `comparison` D, it is max(D, 0)."""

    high: Polynomial
    comparison: DigitComparison | None = None


Alarm = frozenset[Kink]  # 1 if one of these comparisons is positive, and else 0. None has a positive offset.
Bend = Kink | Alarm
# A function of one side of one digit, by setting. It is zero at setting 0, and at any that is left out.
Table = Mapping[int, Polynomial]


class Form(NamedTuple):
    """A constant, plus a table for the row side and the column side of each digit, plus multiples of bends.

    Tables and multiples that are zero are left out.
    """

    constant: Polynomial = ZERO
    rows: Mapping[int, Table] = {}
    columns: Mapping[int, Table] = {}
    bends: Mapping[Bend, Polynomial] = {}

    @property
    def tables(self) -> list[Table]:
        return [*self.rows.values(), *self.columns.values()]


def kinks_of(bend: Bend) -> frozenset[Kink]:
    return frozenset([bend]) if isinstance(bend, Kink) else bend


def height(bend: Bend) -> Polynomial:
    """The most that it can be."""
    return bend.high if isinstance(bend, Kink) else ONE


# Sums and bounds.


def sum_of_forms(terms: Sequence[tuple[Polynomial, Form]]) -> Form:
    """The sum of these multiples."""
    if len(terms) == 1 and terms[0][0] == ONE:
        return terms[0][1]
    return Form(
        sum_of_products([(weight, form.constant) for weight, form in terms if form.constant != ZERO]),
        _sum_of_tables([(weight, form.rows) for weight, form in terms if form.rows]),
        _sum_of_tables([(weight, form.columns) for weight, form in terms if form.columns]),
        _sum_by_key([(weight, form.bends) for weight, form in terms if form.bends]),
    )


def _sum_of_tables(terms: list[tuple[Polynomial, Mapping[int, Table]]]) -> Mapping[int, Table]:
    if len(terms) == 1 and terms[0][0] == ONE:
        return terms[0][1]
    sums = {digit: _sum_by_key(tables) for digit, tables in _by_key(terms).items()}
    return {digit: table for digit, table in sums.items() if table}


def _sum_by_key(terms: list[tuple[Polynomial, Mapping[Key, Polynomial]]]) -> Mapping[Key, Polynomial]:
    if len(terms) == 1 and terms[0][0] == ONE:
        return terms[0][1]
    sums = {}
    for key, products in _by_key(terms).items():
        if (total := sum_of_products(products)) != ZERO:
            sums[key] = total
    return sums


def _by_key(terms: list[tuple[Polynomial, Mapping[Key, Entry]]]) -> dict[Key, list[tuple[Polynomial, Entry]]]:
    """For each key, its entries in these mappings, each with the polynomial that its mapping came with."""
    grouped: dict[Key, list[tuple[Polynomial, Entry]]] = {}
    entries = 0
    for weight, mapping in terms:
        entries += len(mapping)
        for key, entry in mapping.items():
            grouped.setdefault(key, []).append((weight, entry))
    spend(4 * entries)
    return grouped


def bounds(form: Form) -> tuple[Polynomial, Polynomial]:
    """Polynomials below and above the form on every input."""
    tables = form.tables
    spend(10 + 8 * sum(map(len, tables)) + 20 * len(form.bends))
    lows, highs = [(ONE, form.constant)], [(ONE, form.constant)]
    for table in tables:
        least, most = min(table.values()), max(table.values())
        if least < ZERO:
            lows.append((ONE, least))
        if most > ZERO:
            highs.append((ONE, most))
    for bend, factor in form.bends.items():
        (highs if factor > ZERO else lows).append((factor, height(bend)))
    return sum_of_products(lows), sum_of_products(highs)


# max(D, 0).


class Kinks:
    """Makes the kinks of one run. Equal forms get the same kink, so that their multiples can cancel.

    `settings` says how many each digit has.
    """

    def __init__(self, settings: Sequence[int]) -> None:
        self.settings = settings
        self._known: dict[Hashable, Kink] = {}

    def rectified(self, form: Form, high: Polynomial) -> Form:
        """max(form, 0), for a form that is at most `high`, and may have either sign."""
        simpler = listed_maximum([form, Form()]) or _alarm_unless_alarm(form) or _constant_unless_alarm(form)
        if simpler is not None:
            return simpler
        kink = self.of(form, high)
        if kink.comparison and kink.comparison.values == 2 and kink.comparison.offset == ZERO:
            return Form(bends={frozenset([kink]): high})
        return Form(bends={kink: ONE})

    def of(self, form: Form, high: Polynomial) -> Kink:
        spend(sum([len(entry) for table in form.tables for entry in table.values()]))
        rows, columns = (
            frozenset([(digit, frozenset(table.items())) for digit, table in side.items()])
            for side in (form.rows, form.columns)
        )
        name = form.constant, rows, columns, frozenset(form.bends.items())
        kink = self._known.get(name)
        return kink or self._known.setdefault(name, Kink(high, _comparison(form, self.settings)))


def listed_maximum(forms: Sequence[Form]) -> Form | None:
    """The maximum, setting by setting, if all depend only on the same side of one digit."""
    spend(10 * len(forms))
    if any(form.bends or len(form.rows) + len(form.columns) > 1 for form in forms):
        return None
    rows, columns = {k for form in forms for k in form.rows}, {k for form in forms for k in form.columns}
    if len(rows) + len(columns) != 1:
        return None
    [digit] = rows | columns
    listed = [(form.constant, (form.rows or form.columns).get(digit, {})) for form in forms]
    listed.sort(key=lambda pair: pair[0], reverse=True)
    start, changes = listed[0][0], {}
    for setting, changed in _by_key(listed).items():
        spend(10 * len(changed))
        # Of the forms that this setting leaves at their constants, the first is the largest.
        unchanged = islice((constant for constant, table in listed if setting not in table), 1)
        largest = max([*(plus(constant, change) for constant, change in changed), *unchanged])
        if largest != start:
            changes[setting] = minus(largest, start)
    tables = {digit: changes} if changes else {}
    return Form(start, rows=tables) if rows else Form(start, columns=tables)


def _alarm_unless_alarm(form: Form) -> Form | None:
    """max(h·alarm(S) - h·alarm(T), 0) = h·alarm(S ∪ T) - h·alarm(T)."""
    if len(form.bends) != 2 or form != Form(bends=form.bends):
        return None
    (second, negative), (first, positive) = sorted(form.bends.items(), key=lambda item: item[1])
    if isinstance(first, Kink) or isinstance(second, Kink) or negative != negated(positive):
        return None
    spend(len(first) + len(second))
    either, subtracted = Form(bends={first | second: ONE}), Form(bends={second: ONE})
    return sum_of_forms([(positive, either), (negative, subtracted)])


def _constant_unless_alarm(form: Form) -> Form | None:
    """A constant c > 0, less terms that are each 0 or at least c, gives c - c·(the alarm of them all)."""
    constant = form.constant
    if form.rows or form.columns or constant <= ZERO:
        return None
    if not all(_outweighs(bend, factor, constant) for bend, factor in form.bends.items()):
        return None
    kinks = [kink for bend in form.bends for kink in kinks_of(bend)]
    spend(len(kinks))
    return Form(constant, bends={frozenset(kinks): negated(constant)})


def _outweighs(bend: Bend, factor: Polynomial, constant: Polynomial) -> bool:
    """Whether this multiple of the bend is at most minus the constant, wherever it is not zero."""
    if not isinstance(bend, Kink):
        return plus(factor, constant) <= ZERO
    if bend.comparison is None or bend.comparison.offset != ZERO:
        return False
    return sign(factor) < 0 and degree(factor) + bend.comparison.gap > degree(constant)


def _comparison(form: Form, settings: Sequence[int]) -> DigitComparison | None:
    """The form as U(row) - U(column) + a small offset, if it is one, and U takes no value twice."""
    if form.bends or not form.rows or form.rows.keys() != form.columns.keys():
        return None
    spend(20 * sum(map(len, form.rows.values())))
    orders: list[float] = []  # Of the steps between neighbouring values, once for each digit that has them.
    for digit, table in form.rows.items():
        values = sorted({ZERO, *table.values()})
        is_opposite = form.columns[digit] == {setting: negated(p) for setting, p in table.items()}
        if len(values) < settings[digit] or not is_opposite:
            return None
        orders += {degree(minus(larger, smaller)) for smaller, larger in pairwise(values)}
    if len(set(orders)) < len(orders) or degree(form.constant) >= min(orders):
        return None
    count = product_of(settings[digit] for digit in form.rows)
    return DigitComparison(tuple(form.rows), count, min(orders), form.constant)
