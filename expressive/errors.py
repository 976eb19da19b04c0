"""What goes wrong: bad input, a failure of the machine, or something that the user should know."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from reprlib import Repr
from typing import Any


class ExpressiveError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""


class MachineError(ExpressiveError):
    """The input was fine, and the machine failed: a full disk, a lost worker or cluster."""


class Notice(UserWarning):
    """Something about an answer that the user should know. A command prints it on standard error."""


@contextmanager
def at(place: object) -> Iterator[None]:
    """Prefix any fault raised inside with the place where the user wrote it."""
    try:
        yield
    except ExpressiveError as fault:
        raise type(fault)(f"{place}: {fault}") from None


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


def optional(module: str, extra: str) -> Any:
    """Import a module that only an extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise ExpressiveError(
            f"this needs the {extra} extra. In a checkout of expressive, run: pip install '.[{extra}]'"
        ) from None
