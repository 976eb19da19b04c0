"""A description: an architecture without weights, as the user said it."""

from collections.abc import Mapping, Sequence
from typing import Self

from ..errors import ExpressiveError
from ..exact import Described, Json
from ..wiring.nodes import Shape
from .architecture import Architecture
from .architectures.layer_list import LayerList
from .architectures.table import architecture_of
from .keys import EACH_LAYER, read_keys
from .layers import Layer
from .trees import PoolingTree


class Description(Described):
    """It cannot be changed, but `replace` makes another.

    `said` has the keys that were given. Attributes, equality and the mapping have them resolved, with each
    default filled in. So a default follows the keys that it depends on:

    >>> net = Description(patches=8, templates=3, channels=3, pooling="max")
    >>> net.channels, net["activation"]
    ((3, 3, 3), 'relu')
    >>> net.replace(pooling="product")["activation"]
    'linear'
    """

    architecture: Architecture

    def __init__(self, /, **said: object) -> None:
        given = read_keys(said)
        vars(self)["architecture"] = architecture_of(given)(given)

    @property
    def said(self) -> dict[str, Json]:
        """The keys that were given, as JSON data. A network's file, flags and address are made of these."""
        return self.architecture.said()

    def describe(self) -> dict[str, Json]:
        """The resolved keys, as results and certificates hold them."""
        return self.architecture.describe()

    def replace(self, **changes: object) -> Self:
        """The network with some keys changed. None restores a key's default."""
        return type(self)(**overridden(self.said, changes))

    def with_channels(self, channels: int | Sequence[int]) -> Self:
        """The network with other widths: one for all hidden layers, or one for each."""
        return self.replace(**self.architecture.with_channels(channels))

    def at_widths(self, channels: int | Sequence[int]) -> "Description":
        """The same for a proof, which may need more channels than a user's network can have."""
        architecture = self.architecture  # Its keys are plain. A subclass may say them as its user did.
        return Description(**overridden(architecture.said(), architecture.with_channels(channels)))

    def with_activations(self, activations: Sequence[str]) -> Self:
        """The network with these activations, one for each hidden layer."""
        return self.replace(**self.architecture.with_activations(activations))

    def one_score(self) -> Self:
        """The network that computes one of the scores alone. They differ only in their weights."""
        return self if self.outputs == 1 else self.replace(outputs=1)

    def on_grid(self) -> Self:
        """The same network, with templates for its inputs."""
        return self.replace(inputs=None) if self.real else self

    def same_as(self, other: "Description") -> bool:
        """Whether the two differ in nothing but their names."""
        return self is other or {**self, "name": None} == {**other, "name": None}

    @property
    def name(self) -> str | None:
        """A title for reports and figures."""
        return self.architecture.keys.name

    @property
    def kind(self) -> str:
        """The architecture: conv, rnn, attention or gnn."""
        return self.architecture.keys.kind

    @property
    def cell(self) -> str:
        """The step of an rnn: pooled, elman, gru, lstm or ssm."""
        return self.architecture.keys.cell

    @property
    def shape(self) -> Shape:
        """(N,) for a sequence, and (height, width) for an image."""
        return self.architecture.shape

    @property
    def size(self) -> int:
        """N, the number of patches."""
        return self.architecture.size

    @property
    def patches(self) -> int | Shape:
        """N for a sequence, and (height, width) for an image."""
        return self.size if len(self.shape) == 1 else self.shape

    @property
    def templates(self) -> int:
        """M, the number of values that a patch takes."""
        return self.architecture.keys.templates

    @property
    def real(self) -> bool:
        """Whether a patch is any M real numbers, and not one of M templates."""
        return self.architecture.keys.inputs == "real"

    @property
    def shared(self) -> bool:
        """Whether all positions of a layer have the same weights."""
        return self.architecture.keys.shared

    @property
    def weight_bits(self) -> int | None:
        """The bits of each entry of a hidden matrix, or None if it is any real number."""
        return self.architecture.keys.weight_bits

    @property
    def geometry(self) -> str:
        """What a window holds: square, mirror, dilated or recurrent."""
        return self.architecture.keys.geometry

    @property
    def outputs(self) -> int:
        """The number of scores."""
        return self.architecture.keys.outputs

    @property
    def output_bias(self) -> bool:
        """Whether the scores have biases."""
        return self.architecture.output_bias

    @property
    def tree(self) -> PoolingTree | None:
        """The pooling tree, if the description has one in place of windows."""
        return self.architecture.tree

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The hidden layers."""
        return self.architecture.layers

    @property
    def channels(self) -> tuple[int, ...]:
        """The width of each hidden layer."""
        return self.architecture.channels

    @property
    def tables(self) -> list[dict[str, Json]]:
        """The tables of a layer list, as JSON data. Any other network has none."""
        return self.architecture.written_tables() if isinstance(self.architecture, LayerList) else []

    @property
    def lists(self) -> dict[str, list[Json]]:
        """The resolved keys that have an entry for each layer."""
        return {name: value for name, value in self.items() if name in EACH_LAYER and isinstance(value, list)}

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a network cannot be changed. Use replace({name}=...), which makes another.")

    def __hash__(self) -> int:
        return hash((self.shape, self.templates, self.channels))

    def __repr__(self) -> str:
        keys = ", ".join(f"{name}={value!r}" for name, value in self.said.items())
        return f"{type(self).__name__}({keys})"


def overridden(said: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
    """Keys with some changed, or taken away by None. A new `tree` displaces a `window`, and the reverse."""
    new = {name: value for name, value in changes.items() if value is not None}
    displaced = set(changes)
    if "tree" in new or "trees" in new or new.get("geometry") == "recurrent":
        displaced |= {"window", "geometry"}
    if "window" in new or "geometry" in new:
        displaced.add("tree")
    old = {name: value for name, value in said.items() if name not in displaced or name in new}
    tables = old.get("layer")
    if isinstance(tables, list | tuple) and tables and "layer" not in new:
        for name in new.keys() - {"name"}:
            if all(isinstance(table, Mapping) and name in table for table in tables):
                raise ExpressiveError(
                    f"every layer table sets its own {name}, so change it in the tables.", keys=[name]
                )
    return old | new
