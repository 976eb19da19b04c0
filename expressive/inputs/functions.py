"""Functions of the templates: the built-in ones, and any function as a list of its values."""

import re
from collections.abc import Callable
from inspect import signature
from itertools import product
from typing import Any

import numpy as np

from expressive.errors import ExpressiveError, unknown
from expressive.inputs.values import keyword

MAX_CALLS = 2**22

Templates = tuple[int, ...]


def _equal_halves(x: Templates) -> bool:
    if len(x) % 2:
        raise ExpressiveError(f"{len(x)} patches have no halves. Give an even number.")
    return x[: len(x) // 2] == x[len(x) // 2 :]


BUILT_IN: dict[str, Callable[[Templates], int]] = {
    "parity": lambda x: 1 - sum(x) % 2 * 2,
    "majority": lambda x: 2 * x.count(0) < len(x),
    "equal-halves": _equal_halves,
    "palindrome": lambda x: x == x[::-1],
}
_SPELLINGS = dict.fromkeys(["equality", "equality-of-halves"], "equal-halves")


def is_name(text: str) -> bool:
    return re.fullmatch(r"[\w -]*", text) is not None


def built_in(name: str) -> Callable[[Templates], int]:
    word = _SPELLINGS.get(keyword(name), keyword(name))
    if word not in BUILT_IN:
        raise unknown("function or file", name, [*BUILT_IN, "or a JSON or .npy file"])
    return BUILT_IN[word]


def tabulate(function: Callable[..., Any], patches: int, templates: int) -> list[Any]:
    """The value on every input, first patch slowest. It gets a tuple, or a template in each argument."""
    if templates**patches > MAX_CALLS:
        raise ExpressiveError(
            f"{templates}^{patches} inputs are too many to call. The limit is {MAX_CALLS:,}."
        )
    spread, values = _takes_each(function), []
    for x in product(range(templates), repeat=patches):
        try:
            value = function(*x) if spread else function(x)
        except (ExpressiveError, MemoryError):
            raise
        except Exception as fault:
            raise ExpressiveError(f"on the templates {x}, the function raised {fault!r}.") from fault
        values.append(int(value) if isinstance(value, bool | np.bool_) else value)
    return values


def _takes_each(function: Callable[..., Any]) -> bool:
    """Whether it needs several arguments, or begins with `*args`."""
    try:
        parameters = list(signature(function).parameters.values())
    except (TypeError, ValueError):
        return False
    needed = [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    return len(needed) > 1 or any(p.kind is p.VAR_POSITIONAL for p in parameters[:1])
