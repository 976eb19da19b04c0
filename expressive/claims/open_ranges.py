"""Ranges without an upper end, such as `2..`: the families that they make, and members of each to try."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from expressive.checker.description.keys import MAX_CHANNELS, MAX_TEMPLATES
from expressive.checker.errors import Rejected
from expressive.checker.sizes.family import Family, Span
from expressive.checker.sizes.stacks import Stack
from expressive.claims.ranges import (
    MAX_ARCHITECTURES,
    TOO_MANY,
    Architecture,
    alternatives,
    choices_of,
    layer_entries,
    read_architecture,
    read_widths,
    shown_ranges,
    with_defaults,
    written,
)
from expressive.errors import ExpressiveError, at
from expressive.inputs.keys import read_loose_keys
from expressive.inputs.network import Network
from expressive.inputs.partition import IMAGE_ONLY, read_rows, repeated_mask
from expressive.inputs.values import keyword, whole

_OPEN = re.compile(r"([0-9]{1,9})\s*\.\.\.?(?![.\s]*[0-9])")
_NO_NUMBERS = ("name", "tree", "activation", "pooling", "edges")
_TRIED_OF_OTHER_KEYS = 4


@dataclass(frozen=True)
class Ray:
    """One choice of the other `keys`, with sizes that may have no end. One `grows`, from `first` on.

    `rows` is `...` if partitions do not matter. `cut_short` has other open keys, tried at a few values.
    """

    keys: Mapping[str, Any]
    grows: str | None
    first: int
    templates: Span
    channels: tuple[Span, ...]
    rows: Any
    cut_short: tuple[str, ...] = ()

    def architecture(self, size: int, templates: int, widths: list[range], layers: int = 0) -> Architecture:
        keys = {**self.keys, "templates": templates} | ({self.grows: size} if self.grows else {})
        window = read_loose_keys({"window": keys.get("window", 2)})["window"]
        on_image = keyword(self.rows) in IMAGE_ONLY or (isinstance(self.rows, str) and "/" in self.rows)
        if "patches" not in keys and on_image and isinstance(window, int):
            keys["window"] = f"{window}x{window}"
        return read_architecture(keys, widths, self.rows, layers)

    @property
    def smallest(self) -> Network:
        widths = [range(span.least, span.least + 1) for span in self.channels]
        net, widths, _ = self.architecture(self.first, self.templates.least, widths)
        return net.with_channels([each[0] for each in widths]).one_score()

    @property
    def fault(self) -> str:
        """Why the smallest sizes make no network, if they do not."""
        try:
            self.smallest  # noqa: B018
        except ExpressiveError as fault:
            return str(fault)
        return ""

    def family(self, one_width: bool = False) -> Family:
        """As the checker takes it. Raises Rejected where it has no rule for all sizes.

        It has one score. No fact about all scores together depends on how many there are.
        """
        net, grows, first = self.smallest, self.grows, self.first
        layers = None
        if net.kind != "conv":
            layers = Span(len(net.layers), None if "layers" in self.cut_short else len(net.layers))
        elif grows and self.keys.keys() & {"patches", "layers"}:
            raise Rejected("of patches and layers, one must follow from the other")
        if others := [key for key in self.cut_short if key != "layers" or not layers]:
            raise Rejected(f"{others[0]} has no rule for an open range")
        if grows == "layers" and net.tree:
            grows, first = "patches", first + 1
        keys = {key: value for key, value in net.items() if key != "name"}
        if isinstance(keys.get("window"), list) and net.shape[1:] and len({*map(str, keys["window"])}) == 1:  # type: ignore[arg-type]
            sides = {slide.size for slide in net.layers[0].window}
            keys["window"] = sides.pop() if len(sides) == 1 and "patches" not in self.keys else keys["window"]
        one_cell = net.kind == "conv" and net.shared and net.geometry == "recurrent"
        is_one_number = self.channels[0].least == self.channels[0].most
        one_width = not self.channels[1:] and (one_width or one_cell or is_one_number)
        rows = None if self.rows is ... else spelled_rows(net, self.rows)
        return (Stack if layers else Family)(
            keys, grows, first, self.templates, self.channels, one_width, rows, layers
        )


def spelled_rows(net: Network, rows: Any) -> str | list[int]:
    """A partition as the checker takes it."""
    if rows is None or keyword(rows) in ("all", "even-odd", "left-right", *IMAGE_ONLY):
        return keyword(rows) or "all"
    tile = repeated_mask(rows) if isinstance(rows, str) else None
    return f"repeat:{'/'.join(tile)}" if tile else list(read_rows(net, rows))


@dataclass(frozen=True)
class OpenCases:
    """As `Cases`, but without end. A member needs `layers` hidden layers to be a case."""

    rays: tuple[Ray, ...]
    ranges: dict[str, str]
    both_sides: bool
    layers: int


def is_open(keys: Mapping[str, Any]) -> bool:
    return any(_OPEN.search(written(value)) for key, value in keys.items() if key not in _NO_NUMBERS)


def read_open_cases(keys: Mapping[str, Any], rows: Any, sides: int, layers: int = 0) -> OpenCases:
    given = with_defaults(keys)
    rays = tuple(_rays(dict(given), alternatives(rows) if sides else [...]))
    # Keys that make no network at the smallest sizes may make one at larger sizes, so none are left out.
    if all(ray.fault for ray in rays):
        raise ExpressiveError(rays[0].fault)
    shown = shown_ranges(given, "all" if rows is None else rows, sides)
    return OpenCases(rays, shown, sides == 2, layers)


def _rays(keys: dict[str, Any], partitions: list[Any]) -> Iterator[Ray]:
    with at("templates"):
        templates = [_span(each, MAX_TEMPLATES) for each in alternatives(keys.pop("templates"))]
    with at("channels"):
        lists = map(layer_entries, alternatives(keys.pop("channels")))
        channels = [tuple(_span(entry, MAX_CHANNELS) for entry in entries) for entries in lists]
    sizes = ("patches", "layers") if keyword(keys.get("kind", "conv")) == "conv" else ("patches",)
    starts = {key: _OPEN.fullmatch(written(keys.get(key)).strip()) for key in sizes}
    grows, first = next(((key, int(found[1])) for key, found in starts.items() if found), (None, 1))
    keys = {key: value for key, value in keys.items() if key != grows}
    cut_short = tuple(key for key, value in keys.items() if is_open({key: value}))

    def closed(key: str, value: Any) -> Any:
        if not is_open({key: value}):
            return value
        return _OPEN.sub(
            lambda found: f"{found[1]}..{int(found[1]) + _TRIED_OF_OTHER_KEYS - 1}", written(value)
        )

    choices = {key: choices_of(key, closed(key, value)) for key, value in keys.items()}
    lists_of_choices: list[list[Any]] = [templates, channels, partitions, *choices.values()]
    if prod(map(len, lists_of_choices)) > MAX_ARCHITECTURES:
        raise ExpressiveError(TOO_MANY)
    for span, spans, rows, *values in product(*lists_of_choices):
        yield Ray(dict(zip(choices, values)), grows, first, span, spans, rows, cut_short)


def _span(value: Any, most: int) -> Span:
    if found := _OPEN.fullmatch(written(value).strip()):
        return Span(whole(found[1], 1, most), None)
    numbers = read_widths(value)
    if numbers.step != 1:
        raise ExpressiveError("beside an open range, write a range with gaps as alternatives, such as 2|4|6.")
    return Span(numbers[0], whole(numbers[-1], 1, most))
