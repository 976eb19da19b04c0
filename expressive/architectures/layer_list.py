"""Any wiring, as a list of tables. A table joins earlier layers, then convolves, activates and pools."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from expressive.architectures import sliding
from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.graph.builder import Builder
from expressive.graph.nodes import Node
from expressive.inputs.keys import (
    EACH_LAYER,
    KEYS,
    MAX_CHANNELS,
    MAX_PATCHES,
    of_layer,
    one_line,
    one_of,
    plain,
    spelled,
)
from expressive.inputs.layers import Layer, Shape
from expressive.inputs.layout import Layout, check_wires
from expressive.inputs.operators import POOLINGS, Operator
from expressive.inputs.values import listed, whole

MAX_TABLES = 4096
JOINS = ("sum", "product", "max", "concat")
WIRING_KEYS = ("name", "from", "join", "take", "crop", "weights")
TABLE_KEYS = (*WIRING_KEYS, "shared", *EACH_LAYER)
_KERNEL_KEYS = ("stride", "padding", "dilation", "groups", "bias")


@dataclass(frozen=True)
class Table:
    """A table, sized. `sources` and `owner` are places among the tables, where -1 is the input.

    `owner` is the table whose matrices this one uses: itself, an earlier one, or None if it has no weights.
    """

    name: str
    sources: tuple[int, ...]
    join: str | None
    take: tuple[int, ...] | None
    crop: tuple[tuple[int, int, int], ...] | None
    owner: int | None
    shared: bool
    inputs: int  # The channels that the kernel reads.
    channels: int
    layer: Layer

    @property
    def positions(self) -> int:
        return prod(slide.stops for slide in self.layer.kernel)

    @property
    def matrix_shape(self) -> tuple[int, int]:
        taps = prod(slide.size for slide in self.layer.kernel)
        return self.channels, taps * self.inputs // self.layer.groups + self.layer.bias


class FrontEnd(Layout):
    title = "a layer list"
    reads = ("layer", "layers", "geometry", *EACH_LAYER)
    needs = ("patches", "templates")

    def complete_keys(self) -> None:
        with at("layer"):
            self.given = read_tables(self.keys["layer"])

    def poolings(self) -> list[Operator]:
        return [self.layer_keys(index)["pooling"] for index in range(len(self.given))]

    def lay_out(self) -> None:
        if self.keys["geometry"] == "recurrent":
            raise ExpressiveError("a layer list has windows, so its geometry is square, mirror or dilated.")
        self.check_count(len(self.given), "the tables make")
        self.tables: list[Table] = []
        self._places, wires = {"input": -1}, 0
        for index, given in enumerate(self.given):
            name = given.get("name", f"layer {index}")
            with at(f"layer {quoted(name)}" if "name" in given else name):
                self.tables.append(self._table(name, self.layer_keys(index), given))
            self._places[name] = index
            table = self.tables[-1]
            wires += sliding.wires(table.layer) + len(table.sources[1:]) * table.positions
            check_wires(wires)
        read = {source for table in self.tables for source in table.sources}
        for index, table in enumerate(self.tables[:-1]):
            if index not in read:
                raise ExpressiveError(
                    f"no layer reads {quoted(table.name)}, and only the last one is scored. "
                    "Name it in a later from, or remove it."
                )
        sliding.check_one_position(self.tables[-1].layer.shape)
        self.layers = tuple(table.layer for table in self.tables)
        self.channels = tuple(table.channels for table in self.tables)

    def wire(self, builder: Builder) -> Node:
        made: dict[int, Node] = {-1: builder.input}
        slots: dict[int, int | None] = {}
        for index, table in enumerate(self.tables):
            builder.layer, sources = index, [made[source] for source in table.sources]
            node = sources[0]
            if table.join:
                concatenated = table.join == "concat"
                node = (
                    builder.concatenate(sources)
                    if concatenated
                    else builder.join(POOLINGS[table.join], sources)
                )
            if table.take:
                node = builder.fixed([node], np.array(table.take)[:, None])
            if table.crop:
                node = builder.cropped(node, tuple(slice(*bounds) for bounds in table.crop))
            if table.owner is not None:
                slot = slots.get(table.owner)
                node = sliding.convolve(builder, node, table.layer, table.channels, table.shared, slot)
                slots[table.owner] = node.slot
            active = builder.map(node, table.layer.activation)
            made[index] = sliding.pool(builder, active, table.layer, self.keys["geometry"])
        return made[len(self.tables) - 1]

    def with_channels(self, channels: int | Sequence[int]) -> dict[str, Any]:
        """A table without weights has no width of its own: it follows what it reads."""
        widths = channels if isinstance(channels, int) else list(channels)
        tables = self._written_tables()
        for written, table in zip(tables, self.tables):
            written["channels"] = None if table.owner is None else of_layer(widths, table.owner)
        return {"layer": tables, "channels": None}

    def written_keys(self) -> dict[str, Any]:
        own = {"layer": self._written_tables(), "channels": self.keys["channels"]}
        return super().written_keys() | own

    def _written_tables(self) -> list[dict[str, Any]]:
        return [{key: plain(given[key]) for key in TABLE_KEYS if key in given} for given in self.given]

    def layer_keys(self, layer: int) -> dict[str, Any]:
        """A key that a table leaves out comes from the top of the file."""
        keys = super().layer_keys(layer) | {"shared": self.keys["shared"]} | self.given[layer]
        return keys | {"pooling": keys["pooling"] or POOLINGS["none"]}

    def _table(self, name: str, keys: dict[str, Any], given: dict[str, Any]) -> Table:
        if name in self._places:
            raise ExpressiveError("this name is taken. Give each layer its own.")
        index, geometry = len(self.tables), self.keys["geometry"]
        sources = tuple(map(self._place, given["from"])) if "from" in given else (index - 1,)
        join = given.get("join") if len(sources) > 1 else None
        shape, inputs = self._joined(sources, join)
        if take := given.get("take"):
            if max(take) >= inputs:
                raise ExpressiveError(
                    f"take names channel {max(take)}, but the channels are 0 to {inputs - 1}."
                )
            inputs = len(take)
        if crop := given.get("crop"):
            if len(crop) != len(shape) or any(stop > side for (_, stop, _), side in zip(crop, shape)):
                raise ExpressiveError(f"crop must have a range inside each of the sides {list(shape)}.")
            shape = tuple(len(range(*bounds)) for bounds in crop)
        weightless = keys["kernel"] == "none"
        if weightless:
            keys = _without_weights(keys, given, inputs)
        elif keys["channels"] is None:
            raise ExpressiveError("it needs channels, in its table or at the top of the file.")
        if geometry != "square" and any(keys[key] != KEYS[key].default for key in sliding.WINDOW_KEYS):
            raise ExpressiveError(
                f"the {geometry} geometry does not slide, so its windows have no stride or padding."
            )
        layer = sliding.sliding_layer(shape, keys, geometry)
        sliding.check_groups(layer.groups, inputs, keys["channels"])
        owner = None if weightless else self._owner(given["weights"]) if "weights" in given else index
        table = Table(name, sources, join, take, crop, owner, keys["shared"], inputs, keys["channels"], layer)
        if owner is not None and owner != index:
            _check_tie(table, self.tables[owner], given.get("shared"))
        return table

    def _place(self, name: str) -> int:
        if name not in self._places:
            raise unknown("earlier layer", name, self._places)
        return self._places[name]

    def _owner(self, name: str) -> int:
        place = self._place(name)
        if place < 0 or (owner := self.tables[place].owner) is None:
            raise ExpressiveError(f"weights names {quoted(name)}, which has none.")
        return owner

    def _joined(self, sources: tuple[int, ...], join: str | None) -> tuple[Shape, int]:
        """The positions and the channels that the sources make together. One position fits any number."""
        shapes = [self.tables[source].layer.shape if source >= 0 else self.shape for source in sources]
        widths = [
            self.tables[source].channels if source >= 0 else self.keys["templates"] for source in sources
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


def _without_weights(keys: dict[str, Any], given: dict[str, Any], inputs: int) -> dict[str, Any]:
    """The keys of a table with the kernel "none". What the top of the file says of kernels is not for it."""
    neutral = {key: KEYS[key].default for key in _KERNEL_KEYS} | {"channels": inputs, "weights": None}
    for key, value in neutral.items():
        if given.get(key, value) != value:
            raise ExpressiveError(
                f'with the kernel "none" it passes its {inputs} channels on. Leave out {key}.'
            )
    return keys | neutral | {"kernel": 1}


def _check_tie(table: Table, owner: Table, shared: bool | None) -> None:
    if table.matrix_shape != owner.matrix_shape:
        mine, theirs = ("{} x {}".format(*each.matrix_shape) for each in (table, owner))
        raise ExpressiveError(f"it needs {mine} matrices, but those of {quoted(owner.name)} are {theirs}.")
    if shared not in (None, owner.shared):
        raise ExpressiveError(f"it is shared exactly if {quoted(owner.name)} is. Leave out shared.")
    if not owner.shared and owner.positions not in (1, table.positions):
        raise ExpressiveError(
            f"it has {table.positions} positions, but {quoted(owner.name)} has a matrix for each of "
            f"{owner.positions}. Make that layer shared."
        )


def read_tables(value: Any) -> list[dict[str, Any]]:
    try:
        tables = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        tables = None
    if not isinstance(tables, list | tuple) or not all(isinstance(table, Mapping) for table in tables):
        raise ExpressiveError(f"expected a list of tables ([[layer]] in TOML), found {quoted(value)}.")
    if not 0 < len(tables) <= MAX_TABLES:
        raise ExpressiveError(f"give from 1 to {MAX_TABLES:,} tables.")
    return [_read_table(index, table) for index, table in enumerate(tables)]


def _read_table(index: int, table: Mapping[Any, Any]) -> dict[str, Any]:
    readers: dict[str, Callable[[Any], Any]] = {"name": one_line, "weights": one_line, "from": _names}
    readers |= {"take": _channels, "crop": _ranges, "join": one_of("join", JOINS)}
    read = {}
    with at(f"table {index}"):
        for key, value in spelled(table, TABLE_KEYS).items():
            with at(key):
                read[key] = (readers.get(key) or KEYS[key].read)(value)
    return read


def _names(value: object) -> Any:
    names = tuple(map(one_line, value if isinstance(value, list | tuple) else [value]))
    if not 0 < len(names) <= MAX_TABLES:
        raise ExpressiveError('give the names of earlier layers, or "input".')
    return names


def _ranges(value: object) -> Any:
    ranges = [listed(bounds) or [] for bounds in listed(value) or [value]]
    read = tuple(tuple(whole(entry, 0, MAX_PATCHES) for entry in bounds) for bounds in ranges)
    if not all(len(bounds) == 3 and bounds[0] < bounds[1] and bounds[2] for bounds in read):
        raise ExpressiveError("give a start, a later stop and a step for each axis, such as [[0, 7, 1]].")
    return read


def _channels(value: object) -> Any:
    entries = listed(value)
    if entries is not None and not 0 < len(entries) <= MAX_CHANNELS:
        raise ExpressiveError("give the channels to keep, such as [0, 2, 1].")
    return tuple(whole(entry, 0, MAX_CHANNELS - 1) for entry in entries or [value])
