"""What a front end makes of a network's keys. Each module of `expressive.architectures` has one of these."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from math import prod
from typing import Any, ClassVar, NamedTuple

from expressive.errors import ExpressiveError
from expressive.inputs.keys import EACH_LAYER, KEYS, KINDS, REQUIRED, of_layer, plain
from expressive.inputs.layers import Layer, Shape
from expressive.inputs.operators import Operator, default_activation
from expressive.inputs.tree import Tree

MAX_WIRES = 2**25
EVERY_KIND: tuple[str, ...] = (
    "name",
    "kind",
    "patches",
    "templates",
    "shared",
    "outputs",
    "output_bias",
    "output_activation",
)
EVERY_KIND += ("inputs",)
_STRUCTURES = ("patches", "tree", "trees", "layer", "edges")  # Only their front ends can write these.


class Family(NamedTuple):
    """How a network grows: a prefix of layers, a `cell` that is repeated, and a head of the layers after it.

    Without a cell the layers stay as they are, and N alone grows. A `recurrent` cell reads one more patch.
    """

    cell: int | None
    shared: bool
    recurrent: bool = False


class NoFamily(NamedTuple):
    reason: str


class Layout(ABC):
    """An architecture, checked and sized. A subclass lays out its layers, and wires them when asked.

    `keys` has every key of the table, at its default unless it was given.
    """

    title: ClassVar[str]  # How a message names this architecture, such as "a tree".
    reads: ClassVar[tuple[str, ...]]  # Beside EVERY_KIND. Any other key is refused, and so never ignored.
    needs: ClassVar[tuple[str, ...]] = REQUIRED
    defaults: ClassVar[Mapping[str, Any]] = {}  # Where they differ from those of the table.

    layers: tuple[Layer, ...]
    channels: tuple[int, ...]
    tree: Tree | None = None

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given_keys = dict(given)
        self.keys = keys = self._defaults() | dict(given)
        self.complete_keys()
        if missing := [key for key in self.needs if keys[key] is None]:
            raise ExpressiveError(
                f"the network needs {', '.join(missing)}. "
                "For example: patches 8, templates 3, channels 3, pooling max."
            )
        if clash := self.changed(*(key for key in KEYS if key not in EVERY_KIND + self.reads)):
            raise ExpressiveError(f"{self.title} has no use for the key {clash[0]}. Leave out {clash[0]}.")
        if keys["activation"] is None and "activation" in self.reads:
            keys["activation"] = default_activation(self.poolings())
        if keys["output_activation"] and keys["output_activation"].has("identity"):
            keys["output_activation"] = None
        self.lay_out()
        if keys["inputs"] == "real":
            self._check_polynomial()
        if keys["output_bias"] is None:
            keys["output_bias"] = self.layers[-1].bias

    @abstractmethod
    def lay_out(self) -> None:
        """Check the keys, and set `layers` and `channels`. This must stay quick at the largest sizes."""

    @abstractmethod
    def wire(self, builder: Any) -> Any:
        """Add the hidden layers to a `graph.builder.Builder`, and return the node that is scored."""

    def complete_keys(self) -> None:  # noqa: B027
        """Fill in keys that follow from others, before any is found to be missing."""

    def poolings(self) -> list[Operator]:
        """The poolings, which decide the default activation."""
        given = self.keys["pooling"]
        return given if isinstance(given, list) else [given]

    def family(self) -> Family | NoFamily:
        """The same architecture on more and more patches, which depth efficiency is about."""
        return NoFamily("this description does not say which layers to repeat on a larger input")

    def with_channels(self, channels: int | Sequence[int]) -> dict[str, Any]:
        """The changed keys that give the layers other widths."""
        return {"channels": channels}

    def said(self) -> dict[str, Any]:
        """The keys that were given, ready for JSON. No default is written, so each still follows the rest."""
        written = self.written_keys()
        return {
            key: plain(written[key]) if key in _STRUCTURES else _said_value(value)
            for key in KEYS
            if (value := self.given_keys.get(key)) is not None
        }

    def describe(self) -> dict[str, Any]:
        """The keys that rebuild this network, ready for JSON. Those at their default are left out."""
        defaults, keys = self._defaults(), self.written_keys()
        return {
            key: plain(
                [value] * len(self.layers) if isinstance(value, tuple) and key in EACH_LAYER else value
            )
            for key, value in keys.items()
            if value is not None and (self._always_written(key) or value != defaults[key])
        }

    def written_keys(self) -> dict[str, Any]:
        """The keys as certificates spell them. `channels` is a list, which counts the layers."""
        keys = self.keys | {"channels": list(self.channels), "layers": None}
        keys["patches"] = self.size if len(self.shape) == 1 else self.shape
        if keys["output_bias"] == self.layers[-1].bias:
            keys["output_bias"] = None
        return keys

    @property
    def shape(self) -> Shape:
        shape: Shape = self.keys["patches"]
        return shape

    @property
    def size(self) -> int:
        return prod(self.shape)

    def changed(self, *keys: str) -> list[str]:
        """Those of the keys that are not at their default."""
        defaults = self._defaults()
        return [key for key in keys if self.keys[key] is not None and self.keys[key] != defaults[key]]

    def layer_keys(self, layer: int) -> dict[str, Any]:
        return {key: of_layer(self.keys[key], layer) for key in EACH_LAYER}

    def check_count(self, count: int, source: str) -> None:
        """Every list must have an entry for each layer. `source` says what makes so many, with its verb."""
        layers = f"{source} {count} hidden layer{'s' * (count > 1)}"
        if self.keys["layers"] not in (None, count):
            raise ExpressiveError(f"layers is {self.keys['layers']}, but {layers}. Leave out layers.")
        for key in EACH_LAYER:
            value = self.keys[key]
            if isinstance(value, list) and len(value) != count:
                raise ExpressiveError(
                    f"{key} has {len(value)} {'entry' if len(value) == 1 else 'entries'}, but {layers}. "
                    f"Give {count}, or one for all layers."
                )

    def _check_polynomial(self) -> None:
        operators = [operator for layer in self.layers for operator in (layer.activation, layer.pooling)]
        for operator in filter(None, [*operators, self.keys["output_activation"]]):
            if not operator.polynomial:
                raise ExpressiveError(
                    f"real inputs are for polynomial networks, and {operator.name} is no polynomial. "
                    "Give an activation such as linear or z**2, or leave out inputs."
                )

    def _always_written(self, key: str) -> bool:
        return key in ("shared", "kind" if self.keys["kind"] != "conv" else "window")

    def _defaults(self) -> dict[str, Any]:
        return {name: key.default for name, key in KEYS.items()} | dict(self.defaults)


def _said_value(value: Any) -> Any:
    """A list has an entry for each layer, so one rectangle for all layers is written as text: 2x1."""
    return "x".join(map(str, value)) if isinstance(value, tuple) else plain(value)


def lay_out_network(given: Mapping[str, Any]) -> Layout:
    """Hand keys that have been read to their front end: the class named `FrontEnd` in its module."""
    module = KINDS[given.get("kind", "conv")]
    if module == "convolutional" and "layer" in given:
        module = "layer_list"
    elif module == "convolutional" and "trees" in given:
        module = "mixed_trees"
    elif module == "convolutional" and ("tree" in given or given.get("geometry") == "recurrent"):
        module = "tree"
    layout: Layout = import_module(f"expressive.architectures.{module}").FrontEnd(given)
    return layout


def check_window(pooling: Operator, size: int) -> None:
    if size > 1 and pooling.name == "none":
        raise ExpressiveError(f"pooling none cannot pool a node of {size} children.")
    if size > 2 and not pooling.has("associative"):
        raise ExpressiveError(
            f"the pooling {pooling.name} is not associative, so it has no value on a window of {size}. "
            "Use windows of 2."
        )


def check_wires(wires: int) -> None:
    if wires > MAX_WIRES:
        raise ExpressiveError(f"the layers have more than {MAX_WIRES:,} connections, which is the limit.")
