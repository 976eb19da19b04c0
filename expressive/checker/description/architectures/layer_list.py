"""Any wiring, as a list of tables. A table joins earlier layers, then convolves, activates and pools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import cast

import numpy as np

from ...errors import ExpressiveError, at, quoted, unknown
from ...exact import Json
from ...operators.operator import POOLINGS, Operator
from ...wiring.builder import Builder
from ...wiring.nodes import Node, Shape
from ..architecture import Architecture, Stretch, check_wires
from ..forms import Choice, Form, FreeText, ListOf, Whole, plain
from ..keys import EACH_LAYER, KEYS, MAX_CHANNELS, MAX_PATCHES, LayerKeys
from ..layers import Layer
from . import sliding

MAX_TABLES = 4096
JOINS = ("sum", "product", "max", "concat")
INPUT = -1  # The place of the input among the tables.

_RANGES = "a start, a later stop and a step for each axis, such as [[0, 7, 1]]"
TABLE_KEYS: dict[str, Form] = {
    "name": FreeText(),
    "from": ListOf(FreeText(), 'the names of earlier layers, or "input"'),
    "join": Choice("join", JOINS),
    "take": ListOf(Whole(0, MAX_CHANNELS - 1), "the channels to keep, such as [0, 2, 1]"),
    "crop": ListOf(ListOf(Whole(0, MAX_PATCHES), _RANGES), _RANGES),
    "weights": FreeText(),
    **{name: KEYS[name].form for name in ("shared", *EACH_LAYER)},
}
_KERNEL_KEYS = ("stride", "padding", "dilation", "groups", "bias")

GivenTable = Mapping[str, object]


@dataclass(frozen=True)
class Feed:
    """What a table's kernel reads: its `sources` joined, then some channels taken and some positions kept."""

    sources: tuple[int, ...]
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
    def matrix_shape(self) -> tuple[int, int]:
        taps = prod(slide.size for slide in self.layer.kernel)
        return self.channels, taps * self.feed.channels // self.layer.groups + self.layer.bias


class LayerList(Architecture):
    title = "a layer list"
    reads = ("layer", "layers", "geometry", *EACH_LAYER)
    needs = ("patches", "templates")

    @cached_property
    def given_tables(self) -> list[GivenTable]:
        with at("layer"):
            return read_tables(self.keys.layer)

    def layer_values(self, layer: int) -> dict[str, object]:
        """A key that a table leaves out comes from the top of the file."""
        own = {name: value for name, value in self.given_tables[layer].items() if name in EACH_LAYER}
        return super().layer_values(layer) | own

    def layer_keys(self, layer: int) -> LayerKeys:
        return self.typed(self.layer_values(layer))

    def poolings(self) -> list[Operator]:
        layers = range(len(self.given_tables))
        return [cast(Operator, self.layer_values(layer)["pooling"]) for layer in layers]

    def lay_out(self) -> None:
        if self.keys.geometry == "recurrent":
            raise ExpressiveError("a layer list has windows, so its geometry is square, mirror or dilated.")
        self.check_count(len(self.given_tables), "the tables make")
        self.tables: list[LayerTable] = []
        self._places, wires = {"input": INPUT}, 0
        for index, given in enumerate(self.given_tables):
            name = str(given.get("name", f"layer {index}"))
            with at(f"layer {quoted(name)}" if "name" in given else name):
                table = self._next_table(name, given)
            self.tables.append(table)
            self._places[name] = index
            wires += sliding.wires(table.layer) + (len(table.feed.sources) - 1) * table.positions
            check_wires(wires)
        self._check_all_are_read()
        sliding.check_one_position(self.tables[-1].layer.shape)
        self.layers = tuple(table.layer for table in self.tables)
        self.channels = tuple(table.channels for table in self.tables)

    def wire(self, builder: Builder) -> Node:
        made: dict[int, Node] = {INPUT: builder.input}
        slots: dict[int, int | None] = {}  # Of each table that owns matrices.
        for table in builder.each_layer(self.tables):
            node = _wire_feed(builder, table.feed, [made[source] for source in table.feed.sources])
            if table.owner is not None:
                slot = slots.get(table.owner)
                node = sliding.convolve(builder, node, table.layer, table.channels, table.shared, slot)
                slots[table.owner] = node.slot
            active = builder.map(node, table.layer.activation)
            made[builder.layer] = sliding.pool(builder, active, table.layer, self.keys.geometry)
        return made[len(self.tables) - 1]

    def with_channels(self, channels: int | Sequence[int]) -> dict[str, Json]:
        """A table without weights has no width of its own: it follows what it reads."""
        tables = self.written_tables()
        for written, table in zip(tables, self.tables):
            written.pop("channels", None)
            if table.owner is not None:
                written["channels"] = channels if isinstance(channels, int) else channels[table.owner]
        return {"layer": tables, "channels": None}

    def growth(self) -> Stretch:
        return Stretch("tables")

    def with_activations(self, activations: Sequence[str]) -> dict[str, Json]:
        tables = zip(self.written_tables(), activations)
        return {"layer": [table | {"activation": name} for table, name in tables]}

    def structures(self) -> dict[str, Json]:
        return {"layer": self.written_tables()}

    def resolved(self) -> dict[str, object]:
        """The tables count the layers, and some may have widths of their own."""
        return super().resolved() | {"channels": self.values["channels"]}

    def written_tables(self) -> list[dict[str, Json]]:
        return [
            {name: plain(given[name]) for name in TABLE_KEYS if name in given} for given in self.given_tables
        ]

    def _next_table(self, name: str, given: GivenTable) -> LayerTable:
        if name in self._places:
            raise ExpressiveError("this name is taken. Give each layer its own.")
        index, geometry = len(self.tables), self.keys.geometry
        feed, values = self._feed(given), self.layer_values(index)
        owner: int | None = index
        if values["kernel"] == "none":
            owner = None
            values |= _without_weights(given, feed.channels)
        elif values["channels"] is None:
            raise ExpressiveError("it needs channels, in its table or at the top of the file.")
        elif "weights" in given:
            owner = self._owner(str(given["weights"]))
        if geometry != "square" and any(values[key] != KEYS[key].default for key in sliding.WINDOW_KEYS):
            raise ExpressiveError(
                f"the {geometry} geometry does not slide, so its windows have no stride or padding."
            )
        keys = self.typed(values)
        layer = sliding.sliding_layer(feed.shape, keys, geometry)
        sliding.check_groups(layer.groups, feed.channels, keys.channels)
        shared = bool(given.get("shared", self.keys.shared))
        table = LayerTable(name, feed, owner, shared, keys.channels, layer)
        if owner is not None and owner != index:
            _check_tie(table, self.tables[owner], given.get("shared"))
        return table

    def _feed(self, given: GivenTable) -> Feed:
        names = cast(tuple[str, ...] | None, given.get("from"))
        take = cast(tuple[int, ...] | None, given.get("take"))
        bounds = cast(tuple[tuple[int, ...], ...] | None, given.get("crop"))
        sources = tuple(map(self._place, names)) if names else (len(self.tables) - 1,)
        join = cast(str | None, given.get("join")) if len(sources) > 1 else None
        shape, channels = self._joined(sources, join)
        if take:
            if max(take) >= channels:
                raise ExpressiveError(
                    f"take names channel {max(take)}, but the channels are 0 to {channels - 1}."
                )
            channels = len(take)
        crop = _ranges(bounds, shape) if bounds else None
        return Feed(sources, join, take, crop, tuple(map(len, crop)) if crop else shape, channels)

    def _joined(self, sources: tuple[int, ...], join: str | None) -> tuple[Shape, int]:
        """The positions and the channels that the sources make together. One position fits any number."""
        shapes = [self.shape if source == INPUT else self.tables[source].layer.shape for source in sources]
        widths = [
            self.keys.templates if source == INPUT else self.tables[source].channels for source in sources
        ]
        if len(sources) > 1 and join is None:
            raise ExpressiveError(f"it reads {len(sources)} layers, so it needs a join: {', '.join(JOINS)}.")
        if len({shape for shape in shapes if prod(shape) > 1}) > 1:
            sizes = " and ".join("x".join(map(str, shape)) for shape in shapes)
            raise ExpressiveError(f"the layers that it joins have {sizes} positions. They must agree.")
        if join != "concat" and len(set(widths)) > 1:
            raise ExpressiveError(
                f"a {join} needs equally many channels, but the layers have {' and '.join(map(str, widths))}."
            )
        if join == "concat" and sum(widths) > MAX_CHANNELS:
            raise ExpressiveError(f"{sum(widths):,} channels are past the limit of {MAX_CHANNELS:,}.")
        return max(shapes, key=prod), sum(widths) if join == "concat" else widths[0]

    def _place(self, name: str) -> int:
        if name not in self._places:
            raise unknown("earlier layer", name, self._places)
        return self._places[name]

    def _owner(self, name: str) -> int:
        place = self._place(name)
        owner = None if place == INPUT else self.tables[place].owner
        if owner is None:
            raise ExpressiveError(f"weights names {quoted(name)}, which has none.")
        return owner

    def _check_all_are_read(self) -> None:
        read = {source for table in self.tables for source in table.feed.sources}
        for index, table in enumerate(self.tables[:-1]):
            if index not in read:
                raise ExpressiveError(
                    f"no layer reads {quoted(table.name)}, and only the last one is scored. "
                    "Name it in a later from, or remove it."
                )


def _wire_feed(builder: Builder, feed: Feed, sources: list[Node]) -> Node:
    node = sources[0]
    if feed.join == "concat":
        node = builder.concatenate(sources)
    elif feed.join:
        node = builder.join(POOLINGS[feed.join], sources)
    if feed.take:
        node = builder.pick([node], np.array(feed.take)[:, None])
    if feed.crop:
        node = builder.crop(node, tuple(slice(kept.start, kept.stop, kept.step) for kept in feed.crop))
    return node


def _ranges(bounds: tuple[tuple[int, ...], ...], shape: Shape) -> tuple[range, ...]:
    has_triples = all(len(each) == 3 for each in bounds)
    if not (has_triples and all(start < stop and step > 0 for start, stop, step in bounds)):
        raise ExpressiveError(f"crop: give {_RANGES}.")
    ranges = tuple(range(*each) for each in bounds)
    if len(ranges) != len(shape) or any(kept.stop > side for kept, side in zip(ranges, shape)):
        raise ExpressiveError(f"crop must have a range inside each of the sides {list(shape)}.")
    return ranges


def _without_weights(given: GivenTable, channels: int) -> dict[str, object]:
    """The keys of a table with the kernel "none". What the top of the file says of kernels is not for it."""
    neutral = {name: KEYS[name].default for name in _KERNEL_KEYS} | {"channels": channels}
    for name, value in (*neutral.items(), ("weights", None)):
        if given.get(name, value) != value:
            raise ExpressiveError(
                f'with the kernel "none" it passes its {channels} channels on. Leave out {name}.'
            )
    return neutral | {"kernel": 1}


def _check_tie(table: LayerTable, owner: LayerTable, said_shared: object) -> None:
    if table.matrix_shape != owner.matrix_shape:
        mine, theirs = ("{} x {}".format(*each.matrix_shape) for each in (table, owner))
        raise ExpressiveError(f"it needs {mine} matrices, but those of {quoted(owner.name)} are {theirs}.")
    if said_shared not in (None, owner.shared):
        raise ExpressiveError(f"it is shared exactly if {quoted(owner.name)} is. Leave out shared.")
    if not owner.shared and owner.positions not in (1, table.positions):
        raise ExpressiveError(
            f"it has {table.positions} positions, but {quoted(owner.name)} has a matrix for each of "
            f"{owner.positions}. Make that layer shared."
        )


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
