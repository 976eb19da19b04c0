"""Strict readers of a certificate's fields. Whatever does not fit is rejected."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ...errors import Rejected as Rejected, require as require
from .meter import spend

Number = int | Fraction


def integer(value: Any, least: int, most: int = 2**24) -> int:
    if type(value) is not int or not least <= value <= most:
        raise Rejected(f"expected an integer from {least} to {most}")
    return value


def flag(value: Any) -> bool:
    require(isinstance(value, bool), "expected true or false")
    return bool(value)


def items(value: Any, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        raise Rejected("expected a list" if length is None else f"expected a list of {length} items")
    return list(value)


def indices(value: Any, limit: int, length: int | None = None) -> list[int]:
    """A list of integers from 0 to below the limit."""
    return [integer(index, 0, limit - 1) for index in items(value, length)]


def number(value: Any) -> Number:
    """An integer, or a string such as "81" or "-3/7"."""
    if type(value) is int:
        return value
    is_exact = isinstance(value, str) and re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", value)
    require(is_exact, "expected an exact number")
    spend(len(value) ** 2 // 5_000)
    top, _, bottom = value.partition("/")
    return Fraction(int(Decimal(top)), int(Decimal(bottom))) if bottom else int(Decimal(top))


def count(value: Any) -> int:
    """A rank or a number of channels, as a decimal string."""
    require(isinstance(value, str) and value.isdigit(), "expected a decimal string")
    return int(number(value))


def repeated(value: Any, length: int) -> list[Any]:
    """So many matrices, still unread. One may stand for all, and {"repeat": k, "matrix": m} for k."""
    spend(length)
    matrices: list[Any] = []
    for entry in items(value):
        is_run = isinstance(entry, dict) and "repeat" in entry
        matrices += [entry["matrix"]] * integer(entry["repeat"], 1, length) if is_run else [entry]
        require(len(matrices) <= length, "a layer has too many matrices")
    return items(matrices * length if len(matrices) == 1 else matrices, length)
