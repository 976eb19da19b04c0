"""The values that a key takes: alternatives such as 4|8, ranges such as 2..4, and open ones such as 2.."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import TypeVar

from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.exact import digits
from expressive.checker.sizes.family import SizeRange
from expressive.errors import ExpressiveError, at, quoted
from expressive.inputs.keys import read_loose_keys
from expressive.inputs.values import listed, whole

MAX_ARCHITECTURES = 4096

_RANGE = re.compile(r"([0-9]{1,9})\s*\.\.\.?\s*([0-9]{1,9})")
_OPEN_RANGE = re.compile(r"([0-9]{1,9})\s*\.\.\.?(?![.\s]*[0-9])")
_KEYS_WITHOUT_RANGES = ("name", "tree", "activation", "pooling")
_DEEPEST_LIST = 100

T = TypeVar("T")


class TooMany(ExpressiveError):
    """The ranges are too wide to list. Unlike keys that make no network, this is never passed over."""


def check_count(architectures: int, advice: str = "Narrow them.") -> None:
    if architectures > MAX_ARCHITECTURES:
        raise TooMany(
            f"the ranges make more than {MAX_ARCHITECTURES:,} architectures, which is the limit. {advice}"
        )


def as_text(value: object, depth: int = 0) -> str:
    """A key's value, in the syntax of ranges."""
    if isinstance(value, list | tuple):
        if depth > _DEEPEST_LIST:
            return "[...]"
        return f"[{','.join(as_text(entry, depth + 1) for entry in value)}]"
    if isinstance(value, range) and value.step == 1:
        return f"{value.start}..{value.stop - 1}"
    if isinstance(value, bool):
        return str(value).lower()
    return digits(value) if isinstance(value, int) else str(value)


def alternatives(value: object) -> list[object]:
    if not isinstance(value, str) or "|" not in value:
        return [value]
    parts = [part.strip() for part in value.split("|")]
    if not all(parts):
        raise ExpressiveError(f"{quoted(value)} has an empty alternative. Write them like 4|8|16.")
    return list(dict.fromkeys(parts))


def values_of(key: str, value: object) -> list[object]:
    """Every value that a key takes. A misspelt one is an error, and never a case that is left out.

    >>> values_of("patches", "2..3x2|8")
    ['2x2', '3x2', '8']
    """
    with at(key):
        values = alternatives(value)
        if key not in _KEYS_WITHOUT_RANGES:
            values = _limited(each for alternative in values for each in _expanded(alternative))
    for each in values:
        read_loose_keys({key: each})
    return values


def _expanded(value: object) -> Iterator[object]:
    """The value with each range in it replaced by each of its numbers."""
    if isinstance(value, list | tuple) and ".." in as_text(value):
        value = as_text(value)
    if isinstance(value, range):
        yield from _nonempty(value)
    elif isinstance(value, str):
        ranges = [_limited(_numbers(found)) for found in _RANGE.finditer(value)]
        template = _RANGE.sub("%d", value.replace("%", "%%"))
        yield from (template % numbers for numbers in product(*ranges))
    else:
        yield value


def _limited(values: Iterable[T]) -> list[T]:
    found = list(islice(values, MAX_ARCHITECTURES + 1))
    check_count(len(found))
    return found


def _numbers(found: re.Match[str]) -> range:
    return _nonempty(range(int(found[1]), int(found[2]) + 1))


def _nonempty(numbers: range) -> range:
    if not numbers or numbers.step < 0:
        raise ExpressiveError(f"the range {as_text(numbers)} is empty. Put the smaller end first.")
    return numbers


def layer_entries(channels: object) -> list[object]:
    """The entries of the key `channels`: one for all layers, or one for each."""
    if isinstance(channels, range):
        return [channels]
    return listed(channels) or [channels]


def read_range(value: object) -> range:
    """The widths of one number, or of one range with two ends."""
    if isinstance(value, str) and (found := _RANGE.fullmatch(value.strip())):
        value = _numbers(found)
    if isinstance(value, range):
        first, last, step = _nonempty(value)[0], value[-1], value.step
        return range(whole(first, 1, MAX_CHANNELS), whole(last, 1, MAX_CHANNELS) + 1, step)
    number = whole(value, 1, MAX_CHANNELS)
    return range(number, number + 1)


def read_span(value: object, limit: int) -> SizeRange:
    """One number, or one range without gaps, which may be open."""
    start = open_start(value)
    if start is not None:
        return SizeRange(whole(start, 1, limit), None)
    numbers = read_range(value)
    if numbers.step != 1:
        raise ExpressiveError("beside an open range, write a range with gaps as alternatives, such as 2|4|6.")
    return SizeRange(numbers[0], whole(numbers[-1], 1, limit))


def nearest(number: int, numbers: range) -> int:
    """The least of the numbers that is at least this one, or else the last."""
    return numbers[min(bisect_left(numbers, number), len(numbers) - 1)]


def open_start(value: object) -> int | None:
    """The first number, if the value is one open range and nothing else."""
    found = _OPEN_RANGE.fullmatch(as_text(value).strip())
    return int(found[1]) if found else None


def is_open(key: str, value: object) -> bool:
    """Whether the value has an open range in it. The name of a file of edges may only look as if it had."""
    return key not in (*_KEYS_WITHOUT_RANGES, "edges") and _OPEN_RANGE.search(as_text(value)) is not None


def cut_short(value: object, count: int) -> str:
    """The value with each open range in it ended after so many numbers."""
    return _OPEN_RANGE.sub(lambda found: f"{found[1]}..{int(found[1]) + count - 1}", as_text(value))
