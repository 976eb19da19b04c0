"""Ranges without an upper end, such as 2.., as families of networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from expressive.checker.description.keys import MAX_CHANNELS, MAX_TEMPLATES
from expressive.checker.sizes.family import GrowingKey, SizeRange
from expressive.claims.cases.architectures import (
    CaseArchitecture,
    Needs,
    is_convolutional,
    read_architecture,
    shown_ranges,
    with_default_ranges,
)
from expressive.claims.cases.ranges import (
    alternatives,
    check_count,
    cut_short,
    is_open,
    layer_entries,
    open_start,
    read_span,
    values_of,
)
from expressive.claims.language import GivenKeys
from expressive.errors import ExpressiveError, at
from expressive.inputs.keys import read_loose_keys
from expressive.inputs.network import Network
from expressive.inputs.partition import IMAGE_ONLY
from expressive.inputs.values import keyword

_TRIED_OF_OTHER_KEYS = 4


@dataclass(frozen=True)
class OpenFamily:
    """The networks with one choice of the `keys` and the `rows`, whose sizes may have no end.

    `channels` has one span for all layers, or one for each. The key that `grows`, if any does, is `patches`
    or `layers`, and takes every value from `first` on. Any other open key has one of its first values among
    the `keys`, and is named in `other_open_keys`. If that is `layers`, written as one range, a single family
    stands for all its values from `first_layers` on. `choice` numbers the choices of the `keys`, as written.
    """

    keys: GivenKeys
    templates: SizeRange
    channels: tuple[SizeRange, ...]
    rows: object
    needs: Needs
    grows: GrowingKey | None = None
    first: int = 1
    other_open_keys: tuple[str, ...] = ()
    first_layers: int | None = None
    choice: int = 0

    @property
    def has_values_left_out(self) -> bool:
        """Whether an open key has later values, which are in no family."""
        return any(key != "layers" or not self.first_layers for key in self.other_open_keys)

    def architecture(self, size: int, templates: int, widths: Sequence[range]) -> CaseArchitecture:
        """The members in which the key that grows has this size."""
        return read_architecture(self.keys_at(size, templates), widths, self.rows, self.needs)

    def smallest(self) -> Network:
        """The network at the start of every range, even if it lacks a layer that the claim names."""
        keys = self.keys_at(self.first, self.templates.least)
        widths = [range(span.least, span.least + 1) for span in self.channels]
        return read_architecture(keys, widths, self.rows, Needs(self.needs.partition)).narrowest()

    def why_no_smallest(self) -> str | None:
        try:
            self.smallest()
        except ExpressiveError as fault:
            return str(fault)
        return None

    def keys_at(self, size: int, templates: int) -> GivenKeys:
        keys = {**self.keys, "templates": templates}
        if self.grows:
            keys[self.grows] = size
        # Where the windows decide the patches, a partition that only images have asks for square windows.
        if "patches" not in keys and _needs_an_image(self.rows):
            window = read_loose_keys({"window": keys.get("window", 2)})["window"]
            if isinstance(window, int):
                keys["window"] = f"{window}x{window}"
        return keys


def _needs_an_image(rows: object) -> bool:
    is_mask_of_several_lines = isinstance(rows, str) and "/" in rows
    return keyword(rows) in IMAGE_ONLY or is_mask_of_several_lines


@dataclass(frozen=True)
class OpenCases:
    """The cases are all members of these families. `ranges` has the keys as they were written."""

    families: tuple[OpenFamily, ...]
    ranges: dict[str, str]


def has_open_range(keys: GivenKeys) -> bool:
    return any(is_open(key, value) for key, value in keys.items())


def read_open_cases(
    keys: GivenKeys, rows: object, needs: Needs, tried: int = _TRIED_OF_OTHER_KEYS
) -> OpenCases:
    """An open key that is no size of a family makes one family for each of the first `tried` values."""
    keys = with_default_ranges(keys)
    families = tuple(_families(keys, rows, needs, tried))
    # Keys that make no network at the smallest sizes may make one at larger sizes, so none are left out.
    if all(family.why_no_smallest() for family in families):
        raise ExpressiveError(families[0].why_no_smallest())
    return OpenCases(families, shown_ranges(keys, "all" if rows is None else rows, needs))


def _families(keys: GivenKeys, rows: object, needs: Needs, tried: int) -> Iterator[OpenFamily]:
    partitions = alternatives(rows) if needs.partition else [None]
    with at("templates"):
        templates = [read_span(each, MAX_TEMPLATES) for each in alternatives(keys["templates"])]
    with at("channels"):
        channels = _channel_alternatives(keys.get("channels"))
    grows, first = _growing_key(keys)
    others = {key: value for key, value in keys.items() if key not in ("templates", "channels", grows)}
    still_open = tuple(key for key, value in others.items() if is_open(key, value))
    others |= {key: cut_short(others[key], tried) for key in still_open}
    first_layers = open_start(keys["layers"]) if "layers" in still_open else None
    if first_layers:
        others["layers"] = first_layers
    choices = {key: values_of(key, value) for key, value in others.items()}
    check_count(len(templates) * len(channels) * len(partitions) * prod(map(len, choices.values())))
    numbered = enumerate(dict(zip(choices, values)) for values in product(*choices.values()))
    for span, widths, partition, (choice, chosen) in product(templates, channels, partitions, numbered):
        yield OpenFamily(
            chosen, span, widths, partition, needs, grows, first, still_open, first_layers, choice
        )


def _channel_alternatives(channels: object) -> list[tuple[SizeRange, ...]]:
    if channels is None:
        return [()]
    lists = [layer_entries(each) for each in alternatives(channels)]
    return [tuple(read_span(entry, MAX_CHANNELS) for entry in entries) for entries in lists]


def _growing_key(keys: GivenKeys) -> tuple[GrowingKey | None, int]:
    """The key that makes the input grow, and its first value. Only convolutions grow with their layers."""
    can_grow: list[GrowingKey] = ["patches", "layers"] if is_convolutional(keys) else ["patches"]
    for key in can_grow:
        first = open_start(keys.get(key))
        if first is not None:
            return key, first
    return None, 1
