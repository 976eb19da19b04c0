"""The ways to fail: bad input, evidence that proves nothing, and too much work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from reprlib import Repr


class ExpressiveError(ValueError):
    """Bad input. The message names the place, the cause and the way out.

    `keys` are the settings that are at fault, where those are known. A form marks their fields.
    """

    def __init__(self, *message: object, keys: Iterable[str] = ()) -> None:
        super().__init__(*message)
        self.keys = tuple(keys)


class Rejected(Exception):
    """A hypothesis of a rule does not hold, or the facts do not imply the statement."""


class TooLarge(Exception):
    """Replaying the evidence would pass the limit on work."""


class OverBudget(Exception):
    """A search has spent its `Budget`. Only the search that set the budget catches this."""


def require(condition: object, reason: str) -> None:
    """State a hypothesis. The `reason` says what is wrong if it does not hold."""
    if not condition:
        raise Rejected(reason)


@contextmanager
def at(place: object) -> Iterator[None]:
    """Prefix any fault raised inside with the place where the user wrote it. One word is a key."""
    try:
        yield
    except ExpressiveError as fault:
        placed = type(fault)(f"{place}: {fault}")
        placed.keys = (place,) if isinstance(place, str) and place.isidentifier() else fault.keys
        raise placed from None


def quoted(value: object) -> str:
    """A user's value, cut to a length that fits in a message."""
    short = Repr()
    short.maxstring = short.maxother = 60
    try:
        return short.repr(value)
    except ValueError:
        return "a number with thousands of digits"


def unknown(what: str, word: object, choices: Iterable[str]) -> ExpressiveError:
    """The error for a word that is not among the choices, with the nearest one suggested."""
    known = list(choices)
    near = get_close_matches(word[:60].lower(), known, n=1) if isinstance(word, str) else []
    advice = f"Did you mean {near[0]!r}?" if near else f"Choose from {', '.join(known)}."
    return ExpressiveError(f"unknown {what} {quoted(word)}. {advice}")
