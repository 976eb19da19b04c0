"""Exact numbers and JSON data, and objects that can stand wherever their JSON form can."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Annotated, TypeAlias

from flint import fmpz

from .errors import ExpressiveError, quoted
from .meter import spend

Number = int | Fraction
# A rank or a width, which may pass 2**53. JSON holds it as a decimal string, however small it is.
Count = Annotated[int, "a decimal string"]

MAX_DIGITS = 10_000  # Of a decimal that someone typed.


def simplest(value: Number) -> Number:
    """The same number, as an `int` when it is whole."""
    return value.numerator if value.denominator == 1 else value


def digits(value: Number) -> str:
    """An integer or `p/q` in full, however long. Python's own `str` stops at 4,300 digits."""
    top = str(fmpz(int(value.numerator)))
    return top if value.denominator == 1 else f"{top}/{fmpz(int(value.denominator))}"


def written(value: Number | float) -> int | str:
    """A number for a JSON file: an integer that every reader keeps exact, or else a string."""
    number = Fraction(value) if isinstance(value, float) else value
    return int(number) if number.denominator == 1 and abs(number.numerator) <= 2**53 else digits(number)


def read_number(data: object) -> Number:
    """What `written` wrote: an integer, or a string such as "81" or "-3/7"."""
    if type(data) is int:
        return data
    if not (isinstance(data, str) and re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", data)):
        raise ExpressiveError(f"expected an exact number, found {quoted(data)}.")
    spend(len(data) ** 2 // 5_000)
    top, _, bottom = data.partition("/")
    return simplest(Fraction(int(fmpz(top)), int(fmpz(bottom)))) if bottom else int(fmpz(top))


def read_decimal(text: str) -> Number:
    """The exact value of a decimal as it is written, such as 2e-3. Other text is an ArithmeticError."""
    number = Decimal(text)
    if not number.is_finite():
        raise ExpressiveError(f"{number} is not a finite number.")
    if len(text) > MAX_DIGITS or abs(number.adjusted()) > MAX_DIGITS:
        raise ExpressiveError(f"{quoted(text)} has more than {MAX_DIGITS:,} digits, which is the limit.")
    return simplest(Fraction(number))


def within(number: Number, least: int, most: int | None) -> int:
    """The number, once it is seen to be whole and in this range."""
    if not isinstance(number, int):
        raise ExpressiveError(f"expected a whole number, found {digits(number)[:60]}.")
    if number < least:
        raise ExpressiveError(f"{quoted(number)} is too small. Give at least {least}.")
    if most is not None and number > most:
        raise ExpressiveError(f"{quoted(number)} is past the limit of {most:,}.")
    return number


Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"


class Described(Mapping[str, Json]):
    """A read-only mapping of the object's own JSON form."""

    @abstractmethod
    def describe(self) -> dict[str, Json]: ...

    @cached_property
    def _described(self) -> dict[str, Json]:
        return self.describe()

    def __getitem__(self, key: str) -> Json:
        return self._described[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._described)

    def __len__(self) -> int:
        return len(self._described)
