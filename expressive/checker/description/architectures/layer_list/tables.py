"""A table of a layer list: the keys that a user may write in it, and what it is once it is laid out."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from ....errors import ExpressiveError, at, quoted, unknown
from ....wiring.nodes import Shape
from ...forms import Choice, Form, FreeText, ListOf, Whole
from ...keys import EACH_LAYER, KEYS, MAX_CHANNELS, MAX_PATCHES
from ...layers import Layer

MAX_TABLES = 4096
JOINS = ("sum", "product", "max", "concat")
INPUT = -1  # The place of the input among the tables.

RANGES = "a start, a later stop and a step for each axis, such as [[0, 7, 1]]"
TABLE_KEYS: dict[str, Form] = {
    "name": FreeText(),
    "from": ListOf(FreeText(), 'the names of layers, or "input"'),
    "join": Choice("join", JOINS),
    "take": ListOf(Whole(0, MAX_CHANNELS - 1), "the channels to keep, such as [0, 2, 1]"),
    "crop": ListOf(ListOf(Whole(0, MAX_PATCHES), RANGES), RANGES),
    "weights": FreeText(),
    **{name: KEYS[name].form for name in ("shared", *EACH_LAYER)},
}

GivenTable = Mapping[str, object]


@dataclass(frozen=True)
class Feed:
    """What a table's kernel reads: its `sources` joined, then some channels taken and some positions kept.

    A source is read at the position before if its entry of `steps_back` is true.
    """

    sources: tuple[int, ...]
    steps_back: tuple[bool, ...]
    join: str | None
    take: tuple[int, ...] | None
    crop: tuple[range, ...] | None
    shape: Shape
    channels: int


@dataclass(frozen=True)
class LayerTable:
    """`owner` is the table whose matrices this one uses: itself, an earlier one, or None if it has none."""

    name: str
    feed: Feed
    owner: int | None
    shared: bool
    channels: int
    layer: Layer

    @property
    def positions(self) -> int:
        return prod(slide.stops for slide in self.layer.kernel)

    @property
    def is_pointwise(self) -> bool:
        """Whether position t of it reads only position t of its feed, and keeps that place."""
        has_one_tap = all(each.size == 1 and each.before == each.after == 0 for each in self.layer.kernel)
        keeps_positions = self.feed.crop is None and all(each.stride == 1 for each in self.layer.kernel)
        is_local = self.layer.reach == "local" and self.layer.pooling.name == "none"
        return has_one_tap and keeps_positions and is_local

    @property
    def matrix_shape(self) -> tuple[int, int]:
        taps = prod(slide.size for slide in self.layer.kernel)
        return self.channels, taps * self.feed.channels // self.layer.groups + self.layer.bias


def read_tables(tables: object) -> list[GivenTable]:
    if not isinstance(tables, list | tuple) or not all(isinstance(table, Mapping) for table in tables):
        raise ExpressiveError(f"expected a list of tables ([[layer]] in TOML), found {quoted(tables)}.")
    if not 0 < len(tables) <= MAX_TABLES:
        raise ExpressiveError(f"give from 1 to {MAX_TABLES:,} tables.")
    return [_read_table(index, table) for index, table in enumerate(tables)]


def _read_table(index: int, table: GivenTable) -> GivenTable:
    read = {}
    with at(f"table {index}"):
        for name, value in table.items():
            if name not in TABLE_KEYS:
                raise unknown("key", name, TABLE_KEYS)
            with at(name):
                read[name] = TABLE_KEYS[name].read(value)
    return read
