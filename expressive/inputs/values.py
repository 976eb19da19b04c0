"""Numbers, switches, lists and the lines of a table, as people write them."""

import csv
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from math import isfinite
from numbers import Rational, Real
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from flint import fmpq, fmpz

from expressive.checker.exact import Number, read_decimal, simplest, within
from expressive.errors import ExpressiveError, quoted, unknown

# Text that looks like a number, with points or commas for any purpose.
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")

_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Such as 4, 4.0 or 4.000e+00, but not 4.000, whose point may mark thousands.
_WHOLE = re.compile(r"[-+]?(\d{1,99}(\.0{0,2}|\.0{4,})?|\d(\.\d{1,99})?[eE]\+\d\d)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_THOUSANDS_BY_POINTS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
# No entry of a list starts with a zero, so this comma is inside a number.
_INSIDE_A_NUMBER = re.compile(r"(?<!\d)(?<!\d\.)[1-9]\d{0,2},0\d\d(?!\d)")


@runtime_checkable
class Symbolic(Protocol):
    """A SymPy expression or relation. Naming SymPy's own class would load it, which takes half a second."""

    @property
    def free_symbols(self) -> Set[object]: ...

    def subs(self, values: Mapping[str, int], /) -> "Symbolic": ...


def exact(value: object) -> Number:
    """The exact value of an integer, a decimal as written, a binary float or a string such as "-3/7"."""
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, Fraction) and type(value.numerator) is type(value.denominator) is int:
        return simplest(value)
    if isinstance(value, float | np.floating):
        if not isfinite(value):
            raise ExpressiveError(f"{value} is not a finite number.")
        return simplest(Fraction(*value.as_integer_ratio()))
    if isinstance(value, Rational | fmpz | fmpq):
        # SymPy's and FLINT's numbers, and a fraction made of NumPy integers, which would overflow.
        return simplest(Fraction(int(value.numerator), int(value.denominator)))
    if not isinstance(value, str | Decimal):
        foreign = type(value).__module__ != "builtins" and hasattr(value, "__float__")
        way_out = " Give an integer, a fraction or a Python float." if foreign else ""
        raise ExpressiveError(f"expected a number, found {quoted(value)}.{way_out}")
    top, slash, bottom = str(value).replace("\N{MINUS SIGN}", "-").partition("/")
    with suppress(InvalidOperation, ZeroDivisionError):
        return simplest(Fraction(read_decimal(top), read_decimal(bottom))) if slash else read_decimal(top)
    way_out = 'Write one like 2, 0.25 or "-3/7".'
    if "," in str(value):
        way_out = "Write it without commas, and with a point for decimals."
    raise ExpressiveError(f"{quoted(value)} is not a number. {way_out}")


def whole(value: object, least: int, most: int) -> int:
    """A whole number in a range, also when it is written `8.0`, `"8"` or `"1,024"`."""
    if isinstance(value, str | Decimal):
        value = _whole_text(str(value).strip())
    number = None if isinstance(value, bool | list | tuple | dict | None) else exact(value)
    if not isinstance(number, int):
        raise ExpressiveError(f"expected a whole number, found {value if number else quoted(value)}.")
    return within(number, least, most)


def _whole_text(text: str) -> str:
    """The text without commas between its thousands. It is refused if it is no number, or could be two."""
    if _THOUSANDS.fullmatch(text):
        return text.replace(",", "")
    if _THOUSANDS_BY_POINTS.fullmatch(text):
        raise ExpressiveError(
            f"the point in {text[:60]} could mark thousands or decimals. Write digits only."
        )
    if not re.fullmatch(r"[-+\N{MINUS SIGN}]?\.?\d[\d._/]*([eE][-+]?\d+)?", text):
        raise ExpressiveError(f"expected one whole number, such as 8, but found {quoted(text)}.")
    return text


def whole_number(label: object) -> int | None:
    """The whole number that a label is or spells, if there is one."""
    if type(label) is int:
        return label
    text = str(label).strip()
    if not (isinstance(label, Real | str) or NUMBER.fullmatch(text)) or not _WHOLE.fullmatch(text):
        return None
    number = int(text) if text.isdigit() else exact(text)
    return number if isinstance(number, int) else None


def refuse_thousands(text: str) -> None:
    """Where commas part the entries of a list, 1,024 must not pass as the entries 1 and 24."""
    if found := _INSIDE_A_NUMBER.search(text):
        raise ExpressiveError(
            f"{found[0]} would be two entries of a list. Write {found[0].replace(',', '')}."
        )


def switch(value: object) -> bool:
    """True or false, also when it is written in quotes."""
    word = str(value).strip().lower() if isinstance(value, str | bool | np.bool_) else quoted(value)
    if word not in _SWITCHES:
        raise unknown("value", value, ["true", "false"])
    return _SWITCHES[word]


def keyword(value: object) -> str:
    """A name in its plain spelling: `Even_Odd` is `even-odd`. Anything but text gives no name."""
    return re.sub(r"[\s_]+", "-", value.strip().lower()) if isinstance(value, str) else ""


def listed(value: object) -> list[object] | None:
    """The entries of a list, or of text such as `4, 4, 2`. A single value gives None."""
    if isinstance(value, np.ndarray):
        return list(value) if value.ndim else None
    if isinstance(value, list | tuple | range):
        return list(value)
    if not isinstance(value, str):
        return None
    text = value.strip()
    if _THOUSANDS.fullmatch(text) and ",0" in text and text.count(",") == 1:
        return None  # One number, such as 1,024.
    refuse_thousands(text)
    bracketed = text.startswith("[") and text.endswith("]")
    entries = _split(text[1:-1] if bracketed else text)
    if len(entries) == 1 and not bracketed:
        return None
    return list(entries if entries[-1] else entries[:-1])


def _split(text: str) -> list[str]:
    """Split at the commas outside brackets, so that `max(a, b)` and `[2, 1]` stay whole."""
    entries, start, depth = [], 0, 0
    for mark in re.finditer(r"[][(),]", text):
        depth += (mark[0] in "[(") - (mark[0] in ")]")
        if mark[0] == "," and depth == 0:
            entries.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*entries, text[start:].strip()]


def extents(value: object, least: int, most: int) -> tuple[int, ...]:
    """The sizes in `8`, `[32, 32]` or `32x32`."""
    parts = listed(value)
    if parts is None:
        parts = [*re.split("[xX\N{MULTIPLICATION SIGN}]", value)] if isinstance(value, str) else [value]
    elif len(parts) > 1 and isinstance(value, str) and not value.lstrip().startswith("["):
        numbers = [str(part) for part in parts]
        meant = ["x".join(numbers)]
        if _THOUSANDS.fullmatch(value.strip()):
            meant.append("".join(numbers))
        raise ExpressiveError(
            f"the commas in {quoted(value)} are ambiguous. Write {' or '.join(meant)[:100]} for one size. "
            f"Only `verify` takes several, as {'|'.join(numbers)[:100]}."
        )
    if not 1 <= len(parts) <= 4:
        raise ExpressiveError(f"expected a size such as 8 or 32x32, found {quoted(value)}.")
    return tuple(whole(part, least, most) for part in parts)


class TableLine(NamedTuple):
    number: int  # In its file, counted from 1.
    cells: list[str]


def split_cells(line: str, separator: str) -> list[str]:
    """The cells of one line of a table. One that holds the separator is in double quotes."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as fault:
        raise ExpressiveError(f"not a table: {fault}.") from None
    return [cell.strip() for cell in cells]
