"""The one table of a network's keys: how each is read, its default, and what it means."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import prod
from typing import Any, NamedTuple

from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.inputs import operators
from expressive.inputs.edges import read_edges
from expressive.inputs.values import extents, keyword, listed, switch, whole

MAX_PATCHES = 2**18
MAX_TEMPLATES = 2**12
MAX_CHANNELS = 2**20

GEOMETRIES = ("square", "mirror", "dilated", "recurrent")
REQUIRED = ("patches", "templates", "channels", "pooling")
# For each kind, the module of `expressive.architectures` that lays it out.
KINDS = {"conv": "convolutional", "rnn": "recurrent", "attention": "attention", "gnn": "message_passing"}


def _size(least: int, **words: object) -> Callable[[object], object]:
    def read(value: object) -> object:
        if keyword(value) in words:
            return words[keyword(value)]
        if words and keyword(value).isalpha():
            raise unknown("size", value, [*words, "or a number"])
        sizes = extents(value, least, MAX_PATCHES)
        return sizes[0] if len(sizes) == 1 else sizes

    return read


def _patches(value: object) -> tuple[int, ...]:
    shape = extents(value, 1, MAX_PATCHES)
    if len(shape) > 2:
        raise ExpressiveError("give N for a sequence, or [height, width] for an image.")
    if prod(shape) > MAX_PATCHES:
        raise ExpressiveError(f"{prod(shape):,} patches are past the limit of {MAX_PATCHES:,}.")
    return shape


def one_of(what: str, choices: Iterable[str]) -> Callable[[object], str]:
    def read(value: object) -> str:
        if keyword(value) not in choices:
            raise unknown(what, value, choices)
        return keyword(value)

    return read


def one_line(value: object) -> str:
    # A no-break space, and the joiner inside an emoji, come with pasted text.
    if not isinstance(value, str) or len(value) > 200 or not re.sub("[\xa0\u200d]", "", value).isprintable():
        raise ExpressiveError(f"expected one line of at most 200 characters, found {quoted(value)}.")
    return value


_count = partial(whole, least=1, most=MAX_CHANNELS)


def _as_given(value: object) -> object:
    """The front end reads this key, since it needs the others to do so."""
    return value


class Key(NamedTuple):
    """A row of the table. Flags, the explorer's controls and the certificate schema are made from these."""

    read: Callable[[Any], Any]
    default: Any
    help: str
    group: str = "Network"
    each_layer: bool = False  # Whether it also takes a list, with one entry for each layer.

    @property
    def is_switch(self) -> bool:
        return self.read is switch


_layer_key = partial(Key, each_layer=True)
_sliding_key = partial(Key, group="Convolutions", each_layer=True)

KEYS: dict[str, Key] = {
    "name": Key(one_line, None, "A name to show."),
    "kind": Key(one_of("kind", KINDS), "conv", f"The architecture: {', '.join(KINDS)}. Default: conv."),
    "patches": Key(_patches, None, "N, or an image such as 32x32."),
    "templates": Key(
        partial(whole, least=1, most=MAX_TEMPLATES), None, "M, the number of values that a patch takes."
    ),
    "inputs": Key(
        one_of("inputs", ("grid", "real")), "grid", "grid, or real: a patch is any M numbers. Default: grid."
    ),
    "layers": Key(partial(whole, least=1, most=MAX_PATCHES), None, "The number of hidden layers."),
    "shared": Key(switch, False, "All positions of a layer have the same weights."),
    "tree": Key(_as_given, None, "A pooling tree such as [[0,1],2], in place of windows."),
    "trees": Key(_as_given, None, "Several trees, which exchange channels at the nodes that they share."),
    "geometry": Key(one_of("geometry", GEOMETRIES), "square", "square, mirror, dilated or recurrent."),
    "outputs": Key(_count, 1, "The number of scores. Default: 1.", "Scores"),
    "output_bias": Key(switch, None, "The score has a bias. Default: as the last layer.", "Scores"),
    "output_activation": Key(
        operators.output_activation,
        None,
        "An expression in z that is applied to the score, such as z**2.",
        "Scores",
    ),
    "heads": Key(_count, 1, "The number of heads, which share the channels. Default: 1.", "Attention"),
    "positions": Key(switch, True, "A learnt vector is added at each position. Default: yes.", "Attention"),
    "causal": Key(switch, False, "A position attends only to itself and earlier ones.", "Attention"),
    "embedding": Key(_count, None, "The rank of the embedding. Default: full.", "Attention"),
    "edges": Key(
        partial(read_edges, most=MAX_PATCHES), None, "Pairs such as 0-1,1-2, or an edge-list file.", "Graphs"
    ),
    "channels": _layer_key(_count, None, "One number, or one for each hidden layer: 4,4,2."),
    "pooling": _layer_key(
        operators.pooling, None, "product, max, average, sum, or an expression in a and b."
    ),
    "activation": _layer_key(
        operators.activation,
        None,
        "linear, relu, gelu, tanh, ..., or an expression in z. Default: linear for product, else relu.",
    ),
    "window": _layer_key(
        _size(1, **{"global": "global"}), 2, "One size, one for each layer, or global. Default: 2."
    ),
    "kernel": _sliding_key(
        _size(1, full="full", none="none"), 1, "The convolution's size, or full. Default: 1."
    ),
    "stride": _sliding_key(_size(1), 1, "The convolution's stride. Default: 1."),
    "padding": _sliding_key(
        _size(0, same="same", valid=0), "same", "same, valid, or a number of zeros. Default: same."
    ),
    "dilation": _sliding_key(_size(1), 1, "The spacing of the kernel's taps. Default: 1."),
    "groups": _sliding_key(_count, 1, "The number of channel groups. Default: 1."),
    "bias": _sliding_key(switch, False, "Each channel has a bias."),
    "pool_stride": _sliding_key(_size(1), None, "The windows' stride. Default: their size."),
    "pool_padding": _sliding_key(_size(0), 0, "Empty cells around the windows' input. Default: 0."),
    "short_windows": _sliding_key(switch, True, "Keep a last window that is short. Default: yes."),
    "count_padding": _sliding_key(switch, False, "An average counts its padding."),
    "layer": Key(_as_given, None, "Any wiring, as a JSON list of tables. In TOML, write [[layer]]."),
}
EACH_LAYER = tuple(name for name, key in KEYS.items() if key.each_layer)


def spelled(keys: Mapping[Any, Any], known: Iterable[str] = KEYS) -> dict[str, Any]:
    """The keys that have a value, under their plain spelling."""
    plain: dict[str, Any] = {}
    for key, value in keys.items():
        word = keyword(key).replace("-", "_")
        if word not in known:
            raise unknown("key", key, known)
        if word in plain:
            raise ExpressiveError(f"the key {word!r} is given twice. Keep one.")
        if value is not None:
            plain[word] = value
    return plain


def read_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each given key. A `list` has one entry for each layer; anything else holds for all."""
    keys = {}
    for key, value in given.items():
        read = KEYS[key].read
        with at(key):
            entries = listed(value) if KEYS[key].each_layer else None
            if entries is not None and not 0 < len(entries) <= MAX_PATCHES:
                raise ExpressiveError(f"a list has from 1 to {MAX_PATCHES:,} entries, one for each layer.")
            keys[key] = read(value) if entries is None else [read(entry) for entry in entries]
    return keys


def of_layer(value: Any, layer: int) -> Any:
    """A key's value in one layer. A list that is too short is reported once the layers are counted."""
    return value[min(layer, len(value) - 1)] if isinstance(value, list) else value


def plain(value: Any) -> Any:
    """A key's value as JSON data."""
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return value.name if isinstance(value, operators.Operator) else value
