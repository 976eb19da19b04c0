"""Grid tensors that users bring: as lists, an array, a file, a function of the templates, or its name."""

import os
import re
from collections.abc import Callable
from inspect import signature
from itertools import product
from pathlib import Path

import numpy as np

from expressive.checker.graph.weights import Numbers, read_numbers
from expressive.errors import ExpressiveError, at, unknown
from expressive.inputs.files import NUMPY_FILES, read_array, read_data
from expressive.inputs.values import exact, keyword

MAX_ENTRIES = 2**24
MAX_MODES = 32
MAX_CALLS = 2**22


def check_buildable(patches: int, templates: int) -> None:
    """Refuse a grid tensor that would not fit in memory."""
    if patches > MAX_MODES or templates**patches > MAX_ENTRIES:
        raise ExpressiveError(
            f"the tensor is too large to build: it has {templates}^{patches} entries, and the limit is "
            f"{MAX_ENTRIES:,} entries and {MAX_MODES} patches. A network's ranks do not need its tensor."
        )


def read_tensor(source: object, patches: int | None = None, templates: int | None = None) -> Numbers:
    """An exact tensor with an axis for each patch."""
    if isinstance(source, str | os.PathLike) and not _is_name(source):
        with at(source):
            is_array = Path(source).suffix.lower() in NUMPY_FILES
            data = read_array(source) if is_array else read_data(source, forms="nested JSON lists, or .npy")
            return _from_entries(data, patches, templates)
    with at("tensor"):
        function = _built_in(source) if isinstance(source, str) else source
        if callable(function):
            return _from_function(function, patches, templates)
        return _from_entries(source, patches, templates)


def _from_entries(entries: object, patches: int | None, templates: int | None) -> Numbers:
    try:
        array = entries if isinstance(entries, np.ndarray) else np.array(entries, dtype=object)
    except ValueError:
        raise ExpressiveError("its lists have different lengths.") from None
    if not array.ndim or not array.size:
        raise ExpressiveError("expected nested lists of numbers, one level for each patch.")
    if array.dtype == object and any(isinstance(entry, list | tuple | np.ndarray) for entry in array.flat):
        raise ExpressiveError("its lists have different lengths.")
    patches, templates = patches or array.ndim, templates or len(array)
    check_buildable(patches, templates)
    if array.shape != (templates,) * patches:
        raise ExpressiveError(
            f"its shape is {array.shape}, but {patches} patches and {templates} templates need "
            f"{patches} axes of length {templates}."
        )
    return read_numbers(array, "entry", exact)


def _from_function(function: Callable[..., object], patches: int | None, templates: int | None) -> Numbers:
    """Its value on every input. It gets a tuple of templates, or a template in each argument."""
    if patches is None or templates is None:
        raise ExpressiveError("a function has no size of its own. Give patches and templates.")
    check_buildable(patches, templates)
    if templates**patches > MAX_CALLS:
        raise ExpressiveError(
            f"{templates}^{patches} inputs are too many to call. The limit is {MAX_CALLS:,}."
        )
    takes_each, values = _takes_each(function), []
    for x in product(range(templates), repeat=patches):
        try:
            value = function(*x) if takes_each else function(x)
        except (ExpressiveError, MemoryError):
            raise
        except Exception as fault:
            raise ExpressiveError(f"on the templates {x}, the function raised {fault!r}.") from fault
        values.append(int(value) if isinstance(value, bool | np.bool_) else value)
    return read_numbers(values, "the value at ", exact, (templates,) * patches)


def _takes_each(function: Callable[..., object]) -> bool:
    """Whether it needs several arguments, or begins with `*args`."""
    try:
        parameters = list(signature(function).parameters.values())
    except (TypeError, ValueError):
        return False
    needed = [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    return len(needed) > 1 or any(p.kind is p.VAR_POSITIONAL for p in parameters[:1])


def _equal_halves(x: tuple[int, ...]) -> bool:
    if len(x) % 2:
        raise ExpressiveError(f"{len(x)} patches have no halves. Give an even number.")
    return x[: len(x) // 2] == x[len(x) // 2 :]


_BUILT_IN: dict[str, Callable[[tuple[int, ...]], int]] = {
    "parity": lambda x: (-1) ** sum(x),
    "majority": lambda x: 2 * x.count(0) < len(x),
    "equal-halves": _equal_halves,
    "palindrome": lambda x: x == x[::-1],
}
_SPELLINGS = dict.fromkeys(["equality", "equality-of-halves"], "equal-halves")


def _is_name(source: object) -> bool:
    return isinstance(source, str) and bool(re.fullmatch(r"[\w -]*", source)) and not os.path.isfile(source)


def _built_in(name: str) -> Callable[[tuple[int, ...]], int]:
    word = _SPELLINGS.get(keyword(name), keyword(name))
    if word not in _BUILT_IN:
        raise unknown("function or file", name, [*_BUILT_IN, "or a JSON or .npy file"])
    return _BUILT_IN[word]
