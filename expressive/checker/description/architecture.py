"""What every architecture does with a description's keys. Defaults are applied here, and only here."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from typing import ClassVar, Literal, NamedTuple

from ..errors import ExpressiveError
from ..exact import Json
from ..meter import spend
from ..operators.operator import POOLINGS, Operator, default_activation
from ..wiring.builder import Builder
from ..wiring.nodes import Node, Shape
from .forms import plain
from .keys import EACH_LAYER, KEYS, MAX_PATCHES, LayerKeys, NetworkKeys
from .layers import Layer
from .trees import PoolingTree

MAX_WIRES = 2**25

EVERY_KIND = (
    "name",
    "kind",
    "patches",
    "templates",
    "inputs",
    "shared",
    "weight_bits",
    "outputs",
    "output_bias",
    "output_activation",
)
_EXAMPLE = {"patches": 8, "templates": 3, "channels": 3, "pooling": "max"}
_DEFAULTS = {name: key.default for name, key in KEYS.items()}


class Repetition(NamedTuple):
    """How a network grows with N: the layer `cell` is repeated or, without one, the layers stay as they are.

    Each copy of a `recurrent` cell reads one more patch.
    """

    cell: int | None
    recurrent: bool = False


class Stretch(NamedTuple):
    """The layers stay as they are while the input gets longer, and they need not form a chain.

    In a "recurrence", all steps after the second apply one function to a patch and to what earlier steps
    left. The replay of copies asks no more. The other constructions of proofs/family.md are for the cell
    P(σ(A state), σ(B patch)) alone. In "steps", the cell is any tables that read the position before.
    """

    wiring: Literal["tables", "recurrence", "steps", "attention"]


class NoFamily(NamedTuple):
    reason: str


class Architecture(ABC):
    """One kind of network. A subclass lays out its layers, and wires them when asked.

    `given` has the keys that were said, and `values` has every key, at its default unless it was given.
    """

    title: ClassVar[str]  # How a message names it, such as "a tree".
    reads: ClassVar[tuple[str, ...]]  # Beside EVERY_KIND. Any other key is refused, and so never ignored.
    needs: ClassVar[tuple[str, ...]] = ("patches", "templates", "channels", "pooling")
    defaults: ClassVar[Mapping[str, object]] = {}  # Where they differ from those of the table.

    layers: tuple[Layer, ...]
    channels: tuple[int, ...]
    tree: PoolingTree | None = None

    def __init__(self, given: Mapping[str, object]) -> None:
        self.given = given
        self.values = {**_DEFAULTS, **self.defaults, **given}
        whole = {name: value for name, value in self.values.items() if name not in EACH_LAYER}
        self.keys = NetworkKeys(**whole)  # type: ignore[arg-type]
        self.values["patches"] = self.keys.patches or self.implied_shape()
        self._check_keys()
        self.shape = _read_shape(self.values["patches"])
        self.size = prod(self.shape)
        spend(2000 + 20 * self.size)
        self.lay_out()
        spend(200 * len(self.layers))
        self.output_bias = self.layers[-1].bias if self.keys.output_bias is None else self.keys.output_bias
        self.output_activation = _output_activation(self.keys.output_activation)
        if self.keys.inputs == "real":
            self._check_real_inputs()

    @abstractmethod
    def lay_out(self) -> None:
        """Check the keys, and set `layers` and `channels`. This must stay quick at the largest sizes."""

    @abstractmethod
    def wire(self, builder: Builder) -> Node:
        """Add the hidden layers, and return the node whose last position is scored."""

    def implied_shape(self) -> Shape | None:
        """The patches that the other keys imply, where `patches` is left out."""
        return None

    def poolings(self) -> list[Operator]:
        """The poolings, which decide the default activation."""
        given = self.values["pooling"]
        entries = given if isinstance(given, list) else [given]
        return [each for each in entries if isinstance(each, Operator)]

    def joins(self) -> list[Operator]:
        """The operators that combine layers, where the description chooses them."""
        return []

    def growth(self) -> Repetition | Stretch | NoFamily:
        """The same architecture on more and more patches, which depth efficiency is about."""
        return NoFamily("this description does not say which layers to repeat on a larger input")

    def with_channels(self, channels: int | Sequence[int]) -> dict[str, Json]:
        """The changed keys that give the layers other widths. A list stays one, since it may count them."""
        if not isinstance(channels, int):
            return {"channels": list(channels)}
        return {"channels": [channels] * len(self.layers) if "channels" in self.lists else channels}

    def with_activations(self, activations: Sequence[str]) -> dict[str, Json]:
        """The changed keys that give each layer another activation."""
        return {"activation": list(activations)}

    def structures(self) -> dict[str, Json]:
        """The keys that only this architecture can read, such as a tree, as JSON data."""
        return {}

    @cached_property
    def default_activation(self) -> Operator:
        return default_activation(self.poolings())

    @cached_property
    def lists(self) -> dict[str, list[object]]:
        """The keys that have an entry for each layer."""
        return {name: value for name in EACH_LAYER if isinstance(value := self.values[name], list)}

    def layer_values(self, layer: int) -> dict[str, object]:
        """One layer's keys. A list that is too short is reported once the layers are counted."""
        values = {name: self.values[name] for name in EACH_LAYER}
        values |= {name: entries[min(layer, len(entries) - 1)] for name, entries in self.lists.items()}
        values["pooling"] = values["pooling"] or POOLINGS["none"]
        return values

    def layer_keys(self, layer: int) -> LayerKeys:
        """The same with every default, and with their types."""
        return self.typed(self.layer_values(layer)) if self.lists else self._keys_of_all_layers

    @cached_property
    def _keys_of_all_layers(self) -> LayerKeys:
        return self.typed(self.layer_values(0))

    def typed(self, values: Mapping[str, object]) -> LayerKeys:
        """One layer's values, with the default activation where they have none."""
        activation = values["activation"] or self.default_activation
        return LayerKeys(**{**values, "activation": activation})  # type: ignore[arg-type]

    def changed(self, *names: str) -> list[str]:
        """Those of the keys that are not at their default."""
        return [name for name in names if name in self.given and self.given[name] != self._default(name)]

    def check_count(self, count: int, source: str) -> None:
        """Every list must have an entry for each layer. `source` says what makes so many, with its verb."""
        layers = f"{source} {count} hidden {'layer' if count == 1 else 'layers'}"
        if self.keys.layers not in (None, count):
            raise ExpressiveError(
                f"layers is {self.keys.layers}, but {layers}. Leave out layers.", keys=["layers"]
            )
        for name, entries in self.lists.items():
            if len(entries) != count:
                raise ExpressiveError(
                    f"{name} has {len(entries)} {'entry' if len(entries) == 1 else 'entries'}, but {layers}. "
                    f"Give {count}, or one for all layers.",
                    keys=[name],
                )

    def said(self) -> dict[str, Json]:
        """The keys that were given, as JSON data. No default is written, so each still follows the rest."""
        structures, said = self.structures(), dict[str, Json]()
        for name in [name for name in KEYS if name in self.given]:
            value = self.given[name]
            if name in structures:
                said[name] = structures[name]
            elif name in EACH_LAYER and isinstance(value, tuple):
                said[name] = "x".join(map(str, value))  # As a list, it would have an entry for each layer.
            else:
                said[name] = plain(value)
        return said

    def describe(self) -> dict[str, Json]:
        """The resolved keys as JSON data. Most of those at their default are left out."""
        structures, described = self.structures(), dict[str, Json]()
        always = ("shared", "window") if self.keys.kind == "conv" else ("shared", "kind")
        for name, value in self.resolved().items():
            if name in structures:
                described[name] = structures[name]
            elif value is not None and (name in always or value != self._default(name)):
                is_rectangle = name in EACH_LAYER and isinstance(value, tuple)
                described[name] = plain([value] * len(self.layers) if is_rectangle else value)
        return described

    def resolved(self) -> dict[str, object]:
        """Every key's value, or None where it says nothing. `channels` is a list, which counts the layers."""
        values = self.values | {
            "patches": self.size if len(self.shape) == 1 else self.shape,
            "layers": None,
            "channels": list(self.channels),
            "output_activation": self.output_activation,
            "output_bias": None if self.output_bias == self.layers[-1].bias else self.output_bias,
        }
        if "activation" in self.reads and values["activation"] is None:
            values["activation"] = self.default_activation
        if "window" not in self.reads:
            values["window"] = None
        return values

    def _default(self, name: str) -> object:
        return self.defaults.get(name, _DEFAULTS[name])

    def _check_keys(self) -> None:
        """A key of another kind is named first, since it may explain why others are missing."""
        for name in self.changed(*self.given):
            if name not in EVERY_KIND + self.reads:
                raise ExpressiveError(
                    f"{self.title} has no use for the key {name}. Leave out {name}.", keys=[name]
                )
        if missing := [name for name in self.needs if self.values[name] is None]:
            example = ", ".join(f"{name} {value}" for name, value in _EXAMPLE.items() if name in self.needs)
            raise ExpressiveError(
                f"the network needs {', '.join(missing)}. For example: {example}.", keys=missing
            )

    def _check_real_inputs(self) -> None:
        if self.keys.weight_bits:
            raise ExpressiveError(
                "weight_bits is for templates, and not for real inputs. Leave out one of them.",
                keys=["weight_bits", "inputs"],
            )
        operators = [operator for layer in self.layers for operator in (layer.activation, layer.pooling)]
        for operator in filter(None, [*operators, *self.joins(), self.output_activation]):
            if not operator.polynomial:
                raise ExpressiveError(
                    f"real inputs are for polynomial networks, and {operator.name} is no polynomial. "
                    "Give an activation such as linear or z**2, or leave out inputs.",
                    keys=["inputs"],
                )


def _read_shape(patches: object) -> Shape:
    shape = patches if isinstance(patches, tuple) else (patches,)
    if len(shape) > 2:
        raise ExpressiveError(
            "patches: give N for a sequence, or [height, width] for an image.", keys=["patches"]
        )
    if prod(shape) > MAX_PATCHES:
        raise ExpressiveError(
            f"patches: {prod(shape):,} patches are past the limit of {MAX_PATCHES:,}.", keys=["patches"]
        )
    return shape


def _output_activation(given: Operator | None) -> Operator | None:
    """It is applied to each score by itself, so that one score can be taken alone."""
    if given and given.has("mixes_channels"):
        raise ExpressiveError(
            f"output_activation: {given.name} would mix the scores. Make it a hidden layer's activation.",
            keys=["output_activation"],
        )
    return None if given is None or given.has("identity") else given


def check_window(pooling: Operator, size: int) -> None:
    """A pooling must have a value on a window of this size."""
    if size > 1 and pooling.name == "none":
        raise ExpressiveError(f"pooling none cannot pool a node of {size} children.", keys=["pooling"])
    if size > 2 and not pooling.has("associative"):
        raise ExpressiveError(
            f"the pooling {pooling.name} is not associative, so it has no value on a window of {size}. "
            "Use windows of 2.",
            keys=["pooling", "window"],
        )


def check_wires(wires: int) -> None:
    if wires > MAX_WIRES:
        raise ExpressiveError(
            f"the layers have more than {MAX_WIRES:,} connections, which is the limit.", keys=["patches"]
        )
