"""The forms that a key's value can take. Each reads JSON strictly, and `plain` writes it again."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..errors import ExpressiveError, quoted, unknown
from ..exact import Json, read_number, within, written
from ..operators.operator import Operator
from ..wiring.nodes import Shape


class Form(Protocol):
    def read(self, value: object) -> object: ...


@dataclass(frozen=True)
class Whole:
    least: int
    most: int | None

    def read(self, value: object) -> int:
        return within(read_number(value), self.least, self.most)


@dataclass(frozen=True)
class Switch:
    def read(self, value: object) -> bool:
        if not isinstance(value, bool):
            raise unknown("value", value, ["true", "false"])
        return value


@dataclass(frozen=True)
class Choice:
    what: str
    words: Sequence[str]

    def read(self, value: object) -> str:
        if not isinstance(value, str) or value not in self.words:
            raise unknown(self.what, value, self.words)
        return value


@dataclass(frozen=True)
class AxisSizes:
    """One of some `words`, one number for every axis, or a number for each: [2, 1] or "2x1"."""

    least: int
    most: int
    words: tuple[str, ...] = ()

    def read(self, value: object) -> int | Shape | str:
        if isinstance(value, str) and value in self.words:
            return value
        parts = value.split("x") if isinstance(value, str) else value
        if not isinstance(parts, list | tuple):
            parts = [value]
        if not 1 <= len(parts) <= 4:  # A padding may have one for each side of an image.
            raise ExpressiveError(f"expected a size such as 8 or 32x32, found {quoted(value)}.")
        sizes = tuple(map(Whole(self.least, self.most).read, parts))
        return sizes[0] if len(sizes) == 1 else sizes


@dataclass(frozen=True)
class OperatorText:
    """An activation or a pooling."""

    operator: Callable[[str], Operator]

    def read(self, value: object) -> Operator:
        if not isinstance(value, str):
            raise ExpressiveError(f"expected a name or an expression, found {quoted(value)}.")
        return self.operator(value)


@dataclass(frozen=True)
class FreeText:
    """Free text, which means nothing to the network."""

    def read(self, value: object) -> str:
        # A no-break space, and the joiner inside an emoji, come with pasted text.
        if isinstance(value, str) and len(value) <= 200 and re.sub("[\xa0\u200d]", "", value).isprintable():
            return value
        raise ExpressiveError(f"expected one line of at most 200 characters, found {quoted(value)}.")


@dataclass(frozen=True)
class ListOf:
    """A list that is not empty."""

    entry: Form
    wanted: str  # How a message asks for it.

    def read(self, value: object) -> tuple[object, ...]:
        if not isinstance(value, list | tuple) or not value:
            raise ExpressiveError(f"expected {self.wanted}, found {quoted(value)}.")
        return tuple(map(self.entry.read, value))


@dataclass(frozen=True)
class Structure:
    """A tree, a graph or a list of tables. Its architecture reads it, since that takes the other keys."""

    def read(self, value: object) -> object:
        return value


def plain(value: object) -> Json:
    """A value that was read, as JSON data."""
    if isinstance(value, Operator):
        return value.name
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, bool | str | None):
        return value
    assert isinstance(value, int)
    return written(value)
