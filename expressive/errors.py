"""What goes wrong: bad input, a failure of the machine, or something that the user should know."""

from importlib import import_module
from types import ModuleType

from expressive.checker.errors import (
    ExpressiveError as ExpressiveError,
    at as at,
    quoted as quoted,
    unknown as unknown,
)


class MachineError(ExpressiveError):
    """The input was fine, and the machine failed: a full disk, a lost worker or cluster."""


class Notice(UserWarning):
    """Something about an answer that the user should know. A command prints it on standard error."""


def optional(module: str, extra: str) -> ModuleType:
    """Import a module that only an extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise ExpressiveError(
            f"this needs the {extra} extra. In a checkout of expressive, run: pip install '.[{extra}]'"
        ) from None
