"""A range of networks and partitions, listed from small to large.

"Smaller" compares the patches, the templates, the layers, the other keys in the order written,
the total of the channels, the number of row patches, and then the row patches themselves.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any, NamedTuple

from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.exact import digits
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError, at, quoted
from expressive.inputs.keys import normalize_keys, read_loose_keys
from expressive.inputs.network import Network
from expressive.inputs.partition import named_partitions, read_rows
from expressive.inputs.values import keyword, listed, whole

MAX_ARCHITECTURES = 4096
ALL_ROWS_UP_TO = 10
DEFAULT_RANGES = {"patches": "2..4", "templates": "2..3", "channels": "1..5"}

_USUAL_ROWS = f"all (past {ALL_ROWS_UP_TO} patches, the named ones)"
_RANGE = re.compile(r"([0-9]{1,9})\s*\.\.\.?\s*([0-9]{1,9})")
_ANY_NETWORK = {"patches": 1, "templates": 1, "channels": 1, "pooling": "product"}
_NO_NUMBERS = ("tree", "activation", "pooling")


class Case(NamedTuple):
    """`rows` is None when the claim does not speak of a partition."""

    network: Network
    rows: Rows | None


class Architecture(NamedTuple):
    """A network, the widths that each of its layers takes, and its partitions (None: every one)."""

    network: Network
    widths: list[range]
    partitions: list[Rows | None] | None


@dataclass(frozen=True)
class Cases:
    """`left_out` counts the combinations of keys that make no network, and `reason` is the first one's."""

    architectures: tuple[Architecture, ...]
    ranges: dict[str, str]
    both_sides: bool
    left_out: int
    reason: str | None

    def __iter__(self) -> Iterator[Case]:
        for net, widths, partitions in self.architectures:
            for channels in _by_total(widths):
                try:
                    sized = net.replace(channels=channels)
                except ExpressiveError:
                    continue  # Groups or heads do not divide these widths, or a shared cell has several.
                yield from (Case(sized, rows) for rows in partitions or _subsets(net.size, self.both_sides))

    def count(self) -> int:
        """How many cases there are at most."""
        return sum(
            prod(map(len, widths))
            * (len(partitions) if partitions else max((2**net.size - 2) // (2 - self.both_sides), 1))
            for net, widths, partitions in self.architectures
        )


def written(value: Any, depth: int = 0) -> str:
    """A key's value as its flag takes it."""
    if isinstance(value, list | tuple):
        return f"[{','.join(written(entry, depth + 1) for entry in value)}]" if depth <= 100 else "[...]"
    if isinstance(value, range) and value.step == 1:
        return f"{value.start}..{value.stop - 1}"
    return (
        str(value).lower() if isinstance(value, bool) else digits(value) if type(value) is int else str(value)
    )


def with_defaults(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Where the edges, or the layers of a convolutional network, count the patches, they get no range."""
    given = normalize_keys(keys)
    given.pop("name", None)
    sized = "edges" in given or ("layers" in given and keyword(given.get("kind", "conv")) == "conv")
    return {key: value for key, value in DEFAULT_RANGES.items() if not (sized and key == "patches")} | given


def shown_ranges(keys: Mapping[str, Any], rows: Any, sides: int) -> dict[str, str]:
    shown = {key: written(value) for key, value in keys.items()}
    return shown | ({"rows": written(_USUAL_ROWS if rows is None else rows)} if sides else {})


def read_cases(keys: Mapping[str, Any], rows: Any, sides: int, layers: int = 0) -> Cases:
    """The cases with at least so many layers.

    `sides` is 0 if partitions do not matter, 1 if a partition equals its transpose, and otherwise 2.
    """
    given = with_defaults(keys)
    shown = shown_ranges(given, rows, sides)
    with at("channels"):
        widths = alternatives(given.pop("channels"))
    choices = {key: choices_of(key, value) for key, value in given.items()}
    if prod(map(len, choices.values())) * len(widths) > MAX_ARCHITECTURES:
        raise ExpressiveError(TOO_MANY)
    with at("channels"):
        ranges = [list(map(read_widths, layer_entries(width))) for width in widths]
    found, faults = [], []
    for each, *values in product(ranges, *choices.values()):
        try:
            found.append(read_architecture(dict(zip(choices, values)), each, rows if sides else ..., layers))
        except ExpressiveError as fault:
            faults.append(str(fault))
    if not found:
        raise ExpressiveError(faults[0])
    if sum(prod(map(len, architecture.widths)) for architecture in found) > MAX_ARCHITECTURES:
        raise ExpressiveError(f"{TOO_MANY} Each layer takes every width of a range of channels by itself.")
    found.sort(key=lambda entry: (entry.network.size, entry.network.templates, len(entry.widths)))
    return Cases(tuple(found), shown, sides == 2, len(faults), faults[0] if faults else None)


TOO_MANY = f"the ranges make more than {MAX_ARCHITECTURES:,} architectures, which is the limit. Narrow them."


def read_architecture(keys: dict[str, Any], widths: list[range], rows: Any, layers: int) -> Architecture:
    # Any width that the groups and the heads divide will do until the real ones are set.
    groups, heads = read_loose_keys({key: keys.get(key, 1) for key in ("groups", "heads")}).values()
    width = heads * (prod(set(groups)) if isinstance(groups, list) else groups)  # type: ignore[operator]
    net = Network(**keys | {"channels": [width] * len(widths) if widths[1:] else width})
    if len(net.layers) < layers:
        raise ExpressiveError(f"r{layers - 1} needs {layers} hidden layers, but there are {len(net.layers)}.")
    return Architecture(net, widths if widths[1:] else widths * len(net.layers), _partitions(net, rows))


def _partitions(net: Network, rows: Any) -> list[Rows | None] | None:
    if rows is ...:
        return [None]
    if keyword(rows) == "all" or (rows is None and net.size <= ALL_ROWS_UP_TO):
        return None
    if rows is None:
        return list(dict.fromkeys(named_partitions(net).values()))
    return list(dict.fromkeys(read_rows(net, choice) for choice in alternatives(rows)))


def alternatives(value: Any) -> list[Any]:
    if not isinstance(value, str) or "|" not in value:
        return [value]
    if not all(parts := [part.strip() for part in value.split("|")]):
        raise ExpressiveError(f"{quoted(value)} has an empty alternative. Write them like 4|8|16.")
    return list(dict.fromkeys(parts))


def choices_of(key: str, value: Any) -> list[Any]:
    """Every value that a key takes. A misspelt one is an error, and never a case that is left out."""
    with at(key):
        choices = alternatives(value)
        if key not in _NO_NUMBERS:
            choices = _limited(each for choice in choices for each in _expanded(choice))
    for choice in choices:
        read_loose_keys(_ANY_NETWORK | {key: choice})
    return choices


def _limited(values: Iterator[Any]) -> list[Any]:
    found = [value for value, _ in zip(values, range(MAX_ARCHITECTURES + 1))]
    if len(found) > MAX_ARCHITECTURES:
        raise ExpressiveError(TOO_MANY)
    return found


def _expanded(value: Any) -> Iterator[Any]:
    """The value with each `a..b` in it replaced by each of its numbers."""
    if isinstance(value, range):
        yield from _nonempty(value)
    elif isinstance(value, list | tuple) and ".." in written(value):
        yield from _expanded(written(value))
    elif isinstance(value, str) and len(pieces := _RANGE.split(value)) > 1:
        numbers = [_limited(iter(_range(found))) for found in _RANGE.finditer(value)]
        for choice in product(*numbers):
            yield pieces[0] + "".join(f"{number}{rest}" for number, rest in zip(choice, pieces[3::3]))
    else:
        yield value


def _range(found: re.Match[str]) -> range:
    return _nonempty(range(int(found[1]), int(found[2]) + 1))


def _nonempty(numbers: range) -> range:
    if not numbers or numbers.step < 0:
        raise ExpressiveError(f"the range {written(numbers)} is empty. Put the smaller end first.")
    return numbers


def layer_entries(channels: Any) -> list[Any]:
    return [channels] if isinstance(channels, range) else listed(channels) or [channels]


def read_widths(value: Any) -> range:
    found = _RANGE.fullmatch(value.strip()) if isinstance(value, str) else None
    ends = _range(found) if found else _nonempty(value) if isinstance(value, range) else [value]
    first, last = (whole(end, 1, MAX_CHANNELS) for end in (ends[0], ends[-1]))
    return range(first, last + 1, getattr(ends, "step", 1))


def _by_total(widths: list[range]) -> Iterator[tuple[int, ...]]:
    """Every choice of one width for each layer, by increasing total."""
    level = [tuple(each[0] for each in widths)]
    yield level[0]
    while level:
        previous, level = level, []
        for channels in previous:
            # Only layers up to the first widened one grow, so that each choice is made once.
            for layer, each in enumerate(widths):
                if channels[layer] < each[-1]:
                    level.append((*channels[:layer], channels[layer] + each.step, *channels[layer + 1 :]))
                    yield level[-1]
                if channels[layer] > each[0]:
                    break


def _subsets(size: int, both_sides: bool) -> Iterator[Rows]:
    """Each partition with two sides that are not empty. One patch has only the trivial one."""
    for count in range(1, max(size if both_sides else size // 2 + 1, 2)):
        for rows in combinations(range(size), count):
            if both_sides or 2 * count != size or rows[0] == 0:
                yield rows
