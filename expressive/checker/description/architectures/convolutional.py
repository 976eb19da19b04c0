"""A stack of layers that each convolve, activate and pool, until one position is left."""

from math import prod

from ...errors import ExpressiveError, at
from ...wiring.builder import Builder
from ...wiring.nodes import Node, Shape
from ..architecture import Architecture, NoFamily, Repetition, check_wires
from ..forms import plain
from ..keys import EACH_LAYER, MAX_PATCHES, LayerKeys
from ..layers import Layer
from . import sliding


class Convolutional(Architecture):
    title = "a convolutional network"
    reads = ("layers", "geometry", *EACH_LAYER)

    def implied_shape(self) -> Shape | None:
        """With `layers`, the windows say how many patches there are. A window such as 2x2 makes an image."""
        if self.keys.layers is None:
            return None
        # 64 windows of 2 are already past the limit.
        windows = [self.layer_keys(layer).window for layer in range(min(self.keys.layers, 64))]
        sizes = [window for window in windows if not isinstance(window, str)]
        if len(sizes) < len(windows):
            return None
        axes = max(len(size) if isinstance(size, tuple) else 1 for size in sizes)
        rectangles = [size if isinstance(size, tuple) else (size,) * axes for size in sizes]
        shape = tuple(prod(sides) for sides in zip(*rectangles))
        if prod(shape) > MAX_PATCHES:
            raise ExpressiveError(
                f"{self.keys.layers} layers make more than {MAX_PATCHES:,} patches.", keys=["layers"]
            )
        return shape

    def lay_out(self) -> None:
        geometry = self.keys.geometry
        if geometry != "square" and (clash := self.changed(*sliding.WINDOW_KEYS)):
            raise ExpressiveError(
                f"the {geometry} geometry does not slide. Leave out {clash[0]}.", keys=clash[:1]
            )
        self.layers = self._layers()
        window = plain(self.values["window"])
        self.check_count(len(self.layers), f"{self.size} patches with window {window} make")
        self.channels = tuple(self.layer_keys(index).channels for index in range(len(self.layers)))
        for index, inputs in enumerate((self.keys.templates, *self.channels[:-1])):
            with at(f"layer {index}"):
                sliding.check_groups(self.layers[index].groups, inputs, self.channels[index])

    def wire(self, builder: Builder) -> Node:
        below: Node = builder.input
        for layer, channels in builder.each_layer(zip(self.layers, self.channels)):
            mixed = sliding.convolve(builder, below, layer, channels, self.keys.shared)
            below = sliding.pool(builder, builder.map(mixed, layer.activation), layer, self.keys.geometry)
        return below

    def growth(self) -> Repetition | NoFamily:
        """A head that takes in all positions lets the layers stay. Otherwise the last one is repeated."""
        head = next((layer for layer in self.layers if layer.reach != "local"), None)
        if head and head.reach == "global" and self.keys.geometry == "mirror":
            return NoFamily("a global mirror window cannot pool a longer input")
        return Repetition(cell=None if head else len(self.layers) - 1)

    def _counting_key(self) -> str | None:
        """The key whose list counts the layers, if there is one. That is `window`, if it can be."""
        names = [name for name in self.lists if name != "channels"]
        return "window" if "window" in names else next(iter(names), None)

    def _count(self) -> int | None:
        """The number of layers, unless it is as many as leave one position."""
        if name := self._counting_key():
            return len(self.lists[name])
        first = self.layer_keys(0)
        if first.kernel != "full" and first.pooling.name != "none":
            return None
        # Such layers may follow one another for ever, so only the description can count them.
        return len(self.lists["channels"]) if "channels" in self.lists else self.keys.layers

    def _layers(self) -> tuple[Layer, ...]:
        layers: list[Layer] = []
        count, shape, wires = self._count(), self.shape, 0
        while not layers or (prod(shape) > 1 if count is None else len(layers) < count):
            with at(f"layer {len(layers)}"):
                layer = self._next_layer(shape, self.layer_keys(len(layers)), is_first=not layers)
            if count is None and prod(layer.shape) >= prod(shape) > 1:
                raise ExpressiveError(
                    f"these layers never get below {prod(shape)} positions. "
                    "Use a window of 2 or more, or list each layer's window.",
                    keys=["window"],
                )
            wires += sliding.wires(layer)
            check_wires(wires)
            layers.append(layer)
            shape = layer.shape
        self._check_last(shape)
        return tuple(layers)

    def _next_layer(self, shape: Shape, keys: LayerKeys, is_first: bool) -> Layer:
        if keys.kernel == "none":
            raise ExpressiveError('only a table of a layer list can have the kernel "none".', keys=["kernel"])
        if not is_first and prod(shape) == 1 and keys.kernel != "full" and keys.pooling.name != "none":
            raise ExpressiveError(
                "the layer before it already leaves one position. Remove it, or give it the pooling none.",
                keys=[self._counting_key() or "layers"],
            )
        return sliding.sliding_layer(shape, keys, self.keys.geometry)

    def _check_last(self, shape: Shape) -> None:
        """If a list made too few layers, it may have been meant as a height and a width."""
        name = self._counting_key()
        if prod(shape) > 1 and name and name != "window":
            entries = self.lists[name]
            message = (
                f"{name} is a list with an entry for each layer, but {len(entries)} layers leave "
                f"{prod(shape)} positions, and the last must leave one. "
                "Give more entries, or one value for all layers."
            )
            if len(entries) == len(shape) == 2 and type(entries[0]) is int:
                message += f" For a height and a width, write {entries[0]}x{entries[1]}."
            raise ExpressiveError(message, keys=[name])
        sliding.check_one_position(shape)
