"""A stack of layers that each convolve, activate and pool, until one position is left."""

from math import prod
from typing import Any

from expressive.architectures import sliding
from expressive.errors import ExpressiveError, at
from expressive.graph.builder import Builder
from expressive.graph.nodes import Node
from expressive.inputs.keys import EACH_LAYER, KEYS, MAX_PATCHES, of_layer, plain
from expressive.inputs.layers import Layer, Shape
from expressive.inputs.layout import Family, Layout, NoFamily, check_wires


class FrontEnd(Layout):
    title = "a convolutional network"
    reads = ("layers", "geometry", *EACH_LAYER)

    def complete_keys(self) -> None:
        """With `layers` and no `patches`, the windows say how many patches there are. 2x2 makes an image."""
        keys = self.keys
        if keys["patches"] is None and keys["layers"]:
            windows = [of_layer(keys["window"], layer) for layer in range(min(keys["layers"], 64))]
            if all(isinstance(window, int | tuple) for window in windows):
                axes = max(len(window) if isinstance(window, tuple) else 1 for window in windows)
                sides = [window if isinstance(window, tuple) else (window,) * axes for window in windows]
                keys["patches"] = shape = tuple(prod(axis) for axis in zip(*sides))
                if prod(shape) > MAX_PATCHES:
                    raise ExpressiveError(f"{keys['layers']} layers make more than {MAX_PATCHES:,} patches.")

    def lay_out(self) -> None:
        geometry = self.keys["geometry"]
        if geometry != "square" and (clash := self.changed(*sliding.WINDOW_KEYS)):
            raise ExpressiveError(f"the {geometry} geometry does not slide. Leave out {clash[0]}.")
        self.layers = self._layers()
        self.check_count(
            len(self.layers), f"{self.size} patches with window {plain(self.keys['window'])} make"
        )
        self.channels = tuple(of_layer(self.keys["channels"], index) for index in range(len(self.layers)))
        for index, inputs in enumerate((self.keys["templates"], *self.channels[:-1])):
            with at(f"layer {index}"):
                sliding.check_groups(self.layers[index].groups, inputs, self.channels[index])

    def wire(self, builder: Builder) -> Node:
        below: Node = builder.input
        for builder.layer, (layer, channels) in enumerate(zip(self.layers, self.channels)):
            mixed = sliding.convolve(builder, below, layer, channels, self.keys["shared"])
            below = sliding.pool(builder, builder.map(mixed, layer.activation), layer, self.keys["geometry"])
        return below

    def family(self) -> Family | NoFamily:
        head = next((layer for layer in self.layers if layer.reach != "local"), None)
        if head and head.reach == "global" and self.keys["geometry"] == "mirror":
            return NoFamily("a global mirror window cannot pool a longer input")
        return Family(None if head else len(self.layers) - 1, self.keys["shared"])

    def _lists(self) -> list[str]:
        """The keys whose lists count the layers, with `window` first."""
        lists = [key for key in EACH_LAYER if key != "channels" and isinstance(self.keys[key], list)]
        return sorted(lists, key=lambda key: key != "window")

    def _count(self) -> int | None:
        """The number of layers, unless it is as many as leave one position."""
        keys = self.keys
        if lists := self._lists():
            return len(keys[lists[0]])
        if keys["kernel"] != "full" and keys["pooling"].name != "none":
            return None
        # Such layers may follow one another for ever, so only the description can count them.
        count: int | None = len(keys["channels"]) if isinstance(keys["channels"], list) else keys["layers"]
        return count

    def _layers(self) -> tuple[Layer, ...]:
        layers: list[Layer] = []
        count, shape, wires = self._count(), self.shape, 0
        while not layers or (prod(shape) > 1 if count is None else len(layers) < count):
            with at(f"layer {len(layers)}"):
                layer = self._next_layer(shape, self.layer_keys(len(layers)), first=not layers)
            if count is None and prod(layer.shape) >= prod(shape) > 1:
                raise ExpressiveError(
                    f"these layers never get below {prod(shape)} positions. "
                    "Use a window of 2 or more, or list each layer's window."
                )
            wires += sliding.wires(layer)
            check_wires(wires)
            layers.append(layer)
            shape = layer.shape
        if prod(shape) > 1 and (key := self._lists()[0] if self._lists() else "window") != "window":
            sizes = self.keys[key]
            is_rectangle = (
                KEYS[key].group == "Convolutions" and count == len(shape) == 2 and type(sizes[0]) is int
            )
            raise ExpressiveError(
                f"{key} is a list with an entry for each layer, but {count} layers leave {prod(shape)} "
                "positions, and the last must leave one. Give more entries, or one value for all layers."
                + (f" For a height and a width, write {sizes[0]}x{sizes[1]}." if is_rectangle else "")
            )
        sliding.check_one_position(shape)
        return tuple(layers)

    def _next_layer(self, shape: Shape, keys: dict[str, Any], first: bool) -> Layer:
        if keys["kernel"] == "none":
            raise ExpressiveError('only a table of a layer list can have the kernel "none".')
        if not first and prod(shape) == 1 and keys["kernel"] != "full" and keys["pooling"].name != "none":
            raise ExpressiveError(
                "the layer before it already leaves one position. Remove it, or give it the pooling none."
            )
        return sliding.sliding_layer(shape, keys, self.keys["geometry"])
