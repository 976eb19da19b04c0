"""The one table of a network's keys: the type of each, its form, its default, and what it means.

The flags, the explorer's controls and the certificate's schema are made from this table.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Literal, NamedTuple, TypeVar, cast

from ..errors import ExpressiveError, at, unknown
from ..operators.operator import Operator, activation, pooling
from ..wiring.nodes import Shape
from .forms import AxisSizes, Choice, Form, FreeText, OperatorText, Structure, Switch, Whole

MAX_PATCHES = 2**18
MAX_TEMPLATES = 2**12
MAX_CHANNELS = 2**20  # For a user's network. A proof may be about a wider one.
MAX_WEIGHT_BITS = 4096

GEOMETRIES = ("square", "mirror", "dilated", "recurrent")
CELLS = ("pooled", "elman", "gru", "lstm", "ssm")

Value = TypeVar("Value")


class Key(NamedTuple):
    """A row of the table."""

    form: Form
    default: object
    help: str
    group: str = "Network"

    @property
    def is_switch(self) -> bool:
        return isinstance(self.form, Switch)


def _key(form: Form, default: Value, help: str, group: str = "Network") -> Value:
    """A field of a dataclass that is also a row of the table."""
    return field(default=default, metadata={"key": Key(form, default, help, group)})


def _key_without_default(form: Form, help: str) -> Value:  # type: ignore[type-var]
    """A description must give it, or else its architecture does."""
    return cast(Value, field(metadata={"key": Key(form, None, help)}))


_SIZES = AxisSizes(1, MAX_PATCHES)


@dataclass(frozen=True, kw_only=True)
class NetworkKeys:
    """The keys of the network as a whole. None stands for a key that is missing, or that follows others."""

    name: str | None = _key(FreeText(), None, "A name to show.")
    kind: str = _key(FreeText(), "conv", "The architecture: conv, rnn, attention or gnn. Default: conv.")
    cell: str = _key(
        Choice("cell", CELLS), "pooled", "An rnn's step: pooled, elman, gru, lstm or ssm. Default: pooled."
    )
    patches: int | Shape | None = _key(_SIZES, None, "N, or an image such as 32x32.")
    templates: int = _key_without_default(
        Whole(1, MAX_TEMPLATES), "M, the number of values that a patch takes."
    )
    inputs: str = _key(
        Choice("inputs", ("grid", "real")), "grid", "grid, or real: a patch is any M numbers. Default: grid."
    )
    layers: int | None = _key(Whole(1, MAX_PATCHES), None, "The number of hidden layers.")
    shared: bool = _key(Switch(), False, "All positions of a layer have the same weights.")
    weight_bits: int | None = _key(
        Whole(2, MAX_WEIGHT_BITS),
        None,
        "Each entry of a hidden matrix is a signed integer of so many bits. Default: any real number.",
    )
    tree: object = _key(Structure(), None, "A pooling tree such as [[0,1],2], in place of windows.")
    trees: object = _key(
        Structure(), None, "Several trees, which exchange channels at the nodes that they share."
    )
    geometry: str = _key(Choice("geometry", GEOMETRIES), "square", "square, mirror, dilated or recurrent.")
    outputs: int = _key(Whole(1, MAX_CHANNELS), 1, "The number of scores. Default: 1.", "Scores")
    output_bias: bool | None = _key(
        Switch(), None, "The score has a bias. Default: as the last layer.", "Scores"
    )
    output_activation: Operator | None = _key(
        OperatorText(activation),
        None,
        "An expression in z that is applied to the score, such as z**2.",
        "Scores",
    )
    heads: int = _key(
        Whole(1, MAX_CHANNELS), 1, "The number of heads, which share the channels. Default: 1.", "Attention"
    )
    positions: bool = _key(
        Switch(), True, "A learnt vector is added at each position. Default: yes.", "Attention"
    )
    causal: bool = _key(Switch(), False, "A position attends only to itself and earlier ones.", "Attention")
    embedding: int | None = _key(
        Whole(1, MAX_CHANNELS), None, "The rank of the embedding. Default: full.", "Attention"
    )
    edges: object = _key(Structure(), None, "Pairs such as 0-1,1-2, or an edge-list file.", "Graphs")
    layer: object = _key(Structure(), None, "Any wiring, as a JSON list of tables. In TOML, write [[layer]].")


@dataclass(frozen=True, kw_only=True)
class LayerKeys:
    """The keys of one hidden layer. A description gives each once for all layers, or as a list."""

    channels: int = _key_without_default(Whole(1, None), "One number, or one for each hidden layer: 4,4,2.")
    pooling: Operator = _key_without_default(
        OperatorText(pooling), "product, max, average, sum, or an expression in a and b."
    )
    activation: Operator = _key_without_default(
        OperatorText(activation),
        "linear, relu, gelu, tanh, ..., or an expression in z. Default: linear for product, else relu.",
    )
    window: int | Shape | Literal["global"] = _key(
        AxisSizes(1, MAX_PATCHES, ("global",)), 2, "One size, one for each layer, or global. Default: 2."
    )
    kernel: int | Shape | Literal["full", "none"] = _key(
        AxisSizes(1, MAX_PATCHES, ("full", "none")),
        1,
        "The convolution's size, or full. Default: 1.",
        "Convolutions",
    )
    stride: int | Shape = _key(_SIZES, 1, "The convolution's stride. Default: 1.", "Convolutions")
    padding: int | Shape | Literal["same"] = _key(
        AxisSizes(0, MAX_PATCHES, ("same",)),
        "same",
        "same, valid, or a number of zeros. Default: same.",
        "Convolutions",
    )
    dilation: int | Shape = _key(_SIZES, 1, "The spacing of the kernel's taps. Default: 1.", "Convolutions")
    groups: int = _key(Whole(1, MAX_CHANNELS), 1, "The number of channel groups. Default: 1.", "Convolutions")
    bias: bool = _key(Switch(), False, "Each channel has a bias.", "Convolutions")
    pool_stride: int | Shape | None = _key(
        _SIZES, None, "The windows' stride. Default: their size.", "Convolutions"
    )
    pool_padding: int | Shape = _key(
        AxisSizes(0, MAX_PATCHES), 0, "Empty cells around the windows' input. Default: 0.", "Convolutions"
    )
    short_windows: bool = _key(
        Switch(), True, "Keep a last window that is short. Default: yes.", "Convolutions"
    )
    count_padding: bool = _key(Switch(), False, "An average counts its padding.", "Convolutions")


def _rows(table: type[NetworkKeys | LayerKeys]) -> dict[str, Key]:
    return {each.name: cast(Key, each.metadata["key"]) for each in fields(table)}


EACH_LAYER = _rows(LayerKeys)
KEYS = {name: key for name, key in _rows(NetworkKeys).items() if name != "layer"} | EACH_LAYER
KEYS["layer"] = _rows(NetworkKeys)["layer"]  # The tables come last, as they must in TOML.


def read_keys(said: Mapping[str, object]) -> dict[str, object]:
    """The value of each key that is given. A `list` has an entry for each layer."""
    keys: dict[str, object] = {}
    for name, value in said.items():
        if name not in KEYS:
            raise unknown("key", name, KEYS)
        with at(name):
            if name in EACH_LAYER and isinstance(value, list):
                if not 0 < len(value) <= MAX_PATCHES:
                    raise ExpressiveError(
                        f"a list has from 1 to {MAX_PATCHES:,} entries, one for each layer."
                    )
                keys[name] = [KEYS[name].form.read(entry) for entry in value]
            elif value is not None:
                keys[name] = KEYS[name].form.read(value)
    return keys
