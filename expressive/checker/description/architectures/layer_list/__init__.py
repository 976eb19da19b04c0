"""Any wiring, as a list of tables. A table joins earlier layers, then convolves, activates and pools."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import cast

from ....errors import ExpressiveError, at, quoted, unknown
from ....exact import Json
from ....operators.operator import POOLINGS, Operator
from ....wiring.builder import Builder
from ....wiring.nodes import Node, Shape
from ...architecture import Architecture, NoFamily, Stretch, check_wires
from ...forms import plain
from ...keys import EACH_LAYER, KEYS, MAX_CHANNELS, LayerKeys
from .. import sliding
from .sources import STEP_BACK, Links
from .tables import INPUT, JOINS, RANGES, TABLE_KEYS, Feed, GivenTable, LayerTable, read_tables
from .wiring import Wiring

__all__ = ["INPUT", "LayerList", "LayerTable"]

MAX_LOOP_STEPS = 2**18  # The positions of all tables in loops together. Each is a few nodes of its own.

_KERNEL_KEYS = ("stride", "padding", "dilation", "groups", "bias")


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

    def joins(self) -> list[Operator]:
        names = [table.feed.join for table in self.tables]
        return [POOLINGS[name] for name in names if name and name != "concat"]

    def lay_out(self) -> None:
        if self.keys.geometry == "recurrent":
            raise ExpressiveError(
                "a layer list has windows, so its geometry is square, mirror or dilated.", keys=["geometry"]
            )
        self.check_count(len(self.given_tables), "the tables make")
        self.links = Links(self.given_tables)
        if self.links.steps_back and len(self.shape) > 1:
            raise ExpressiveError(
                f"{STEP_BACK} is for a sequence. Give patches {self.size}.", keys=["patches"]
            )
        self.tables: list[LayerTable] = []
        self._loop_shapes: dict[range, Shape] = {}
        wires = 0
        for index, given in enumerate(self.given_tables):
            with self.links.at_table(index):
                table = self._next_table(given)
            self.tables.append(table)
            wires += sliding.wires(table.layer) + (len(table.feed.sources) - 1) * table.positions
            check_wires(wires)
        self.links.check_all_are_read()
        check_loop_steps(self.loop_steps)
        if not self.links.steps_back:
            sliding.check_one_position(self.tables[-1].layer.shape)
        self.layers = tuple(table.layer for table in self.tables)
        self.channels = tuple(table.channels for table in self.tables)

    @property
    def loop_steps(self) -> int:
        return sum(len(loop) * self.tables[loop.start].positions for loop in self.links.loops)

    def wire(self, builder: Builder) -> Node:
        return Wiring(builder, self.tables, builder.input).wire(self.links.loops, self.keys.geometry)

    def with_channels(self, channels: int | Sequence[int]) -> dict[str, Json]:
        """A table without weights has no width of its own: it follows what it reads."""
        tables = self.written_tables()
        for written, table in zip(tables, self.tables):
            written.pop("channels", None)
            if table.owner is not None:
                written["channels"] = channels if isinstance(channels, int) else channels[table.owner]
        return {"layer": tables, "channels": None}

    def growth(self) -> Stretch | NoFamily:
        if not self.links.steps_back:
            return Stretch("tables")
        if all(table.is_pointwise for table in self.tables):
            return Stretch("steps")
        return NoFamily(f"a list with {STEP_BACK} is followed to longer inputs only if no table slides")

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

    def _next_table(self, given: GivenTable) -> LayerTable:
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
        table = LayerTable(self.links.names[index], feed, owner, shared, keys.channels, layer)
        if index in self._loop_of:
            self._check_in_loop(table, self._loop_of[index])
        if owner is not None and owner != index:
            _check_tie(table, self.tables[owner], given.get("shared"))
        return table

    def _feed(self, given: GivenTable) -> Feed:
        take = cast(tuple[int, ...] | None, given.get("take"))
        bounds = cast(tuple[tuple[int, ...], ...] | None, given.get("crop"))
        sources, steps_back = zip(*self.links.sources[len(self.tables)])
        join = cast(str | None, given.get("join")) if len(sources) > 1 else None
        shape, channels = self._joined(sources, join)
        if take:
            if max(take) >= channels:
                raise ExpressiveError(
                    f"take names channel {max(take)}, but the channels are 0 to {channels - 1}."
                )
            channels = len(take)
        crop = _ranges(bounds, shape) if bounds else None
        return Feed(sources, steps_back, join, take, crop, tuple(map(len, crop)) if crop else shape, channels)

    def _joined(self, sources: tuple[int, ...], join: str | None) -> tuple[Shape, int]:
        """The positions and the channels that the sources make together. One position fits any number."""
        shapes, widths = list(map(self._shape_of, sources)), list(map(self._width_of, sources))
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

    def _shape_of(self, place: int) -> Shape:
        if place == INPUT:
            return self.shape
        if place < len(self.tables):
            return self.tables[place].layer.shape
        return self._loop_shape(self._loop_of[place])

    def _width_of(self, place: int) -> int:
        if place == INPUT:
            return self.keys.templates
        if place < len(self.tables):
            return self.tables[place].channels
        if place not in self._foreseen_widths:
            raise ExpressiveError(
                f"nothing says how many channels {quoted(self.links.names[place])} has. "
                "Give it a kernel and channels."
            )
        return self._foreseen_widths[place]

    @cached_property
    def _foreseen_widths(self) -> dict[int, int]:
        """A loop reads some tables before they are laid out."""
        known = {INPUT: self.keys.templates}
        for place, given in enumerate(self.given_tables):
            values = self.layer_values(place)
            if values["kernel"] != "none" and values["channels"]:
                known[place] = cast(int, values["channels"])
            elif taken := cast(tuple[int, ...], given.get("take", ())):
                known[place] = len(taken)
        return self.links.widths(known)

    @cached_property
    def _loop_of(self) -> dict[int, range]:
        return {place: loop for loop in self.links.loops for place in loop}

    def _loop_shape(self, loop: range) -> Shape:
        """A loop is as long as what it reads from before it, or else as the input."""
        if loop not in self._loop_shapes:
            read = {source.place for place in loop for source in self.links.sources[place]}
            shapes = [self._shape_of(place) for place in read if place < loop.start]
            self._loop_shapes[loop] = max(shapes, default=self.shape)
        return self._loop_shapes[loop]

    def _check_in_loop(self, table: LayerTable, loop: range) -> None:
        if not table.is_pointwise or table.layer.shape != self._loop_shape(loop):
            first, last = (quoted(self.links.names[place]) for place in (loop[0], loop[-1]))
            need = (
                f'must keep all {prod(self._loop_shape(loop)):,} positions, with kernel 1 or "none", '
                "and no stride, padding, crop or pooling"
            )
            if len(loop) == 1:
                raise ExpressiveError(
                    f"it reads itself, so it is run one position at a time, and {need}. "
                    "Leave those to a layer before or after it."
                )
            raise ExpressiveError(
                f"the layers from {first} to {last} run one position at a time, so each {need}. "
                "Change this layer, or move it out from among them."
            )

    def _owner(self, name: str) -> int:
        place = self.links.places.get(name, len(self.tables))
        if place >= len(self.tables):
            raise unknown("earlier layer", name, ["input", *self.links.names[: len(self.tables)]])
        owner = None if place == INPUT else self.tables[place].owner
        if owner is None:
            raise ExpressiveError(f"weights names {quoted(name)}, which has none.")
        return owner


def check_loop_steps(steps: int) -> None:
    if steps > MAX_LOOP_STEPS:
        raise ExpressiveError(
            f"the layers that run one position at a time have {steps:,} positions in all, which is past the "
            f"limit of {MAX_LOOP_STEPS:,}."
        )


def _ranges(bounds: tuple[tuple[int, ...], ...], shape: Shape) -> tuple[range, ...]:
    has_triples = all(len(each) == 3 for each in bounds)
    if not (has_triples and all(start < stop and step > 0 for start, stop, step in bounds)):
        raise ExpressiveError(f"crop: give {RANGES}.")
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
