"""Families: networks that differ only in their sizes, each with a partition of its patches."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

from ..description.architectures.message_passing import MessagePassing
from ..description.architectures.stacked import MAX_LAYERS
from ..description.description import Description
from ..errors import ExpressiveError, Rejected, require
from ..graph.graph import Graph, build
from ..graph.partition import Rows
from ..meter import spend
from ..operators.operator import Operator
from ..words import describe_keys, describe_rows, describe_value
from .terms import Term

# The keys that may differ between two names of a claim, as in best_rank(kernel=3), with their defaults.
CHANGEABLE = {
    "shared": False,
    "kernel": 1,
    "bias": False,
    "geometry": "square",
    "pooling": None,
    "activation": None,
    "output_activation": None,
    "window": None,
    "cell": "pooled",
    "positions": True,
    "causal": False,
}
_TYPES = {"shared": bool, "kernel": int, "bias": bool, "geometry": str, "pooling": str, "activation": str}
_KEYS_OF_ALL = ("patches", "templates", "channels", "shared", "outputs", "output_activation")

# Which patches are rows: a list of them, a name, a mask such as "repeat:110", or None if no name needs rows.
# The name "all" stands for every partition with two sides, and for a lone patch as a row.
RowPattern = Rows | str | None

GrowingKey = Literal["layers", "patches"]

HALVES = {"left-right": -1, "top-bottom": 0}  # The axis that each one halves.
_MASKS = {"even-odd": "10", "checkerboard": "10/01"}
_MOST_GROWN_LAYERS = 24


def read_row_pattern(rows: object) -> RowPattern:
    if isinstance(rows, list | tuple) and all(type(patch) is int for patch in rows):
        return tuple(rows)
    if rows is None:
        return None
    if isinstance(rows, str) and (rows in ("all", *_MASKS, *HALVES) or re.fullmatch("repeat:[01/]+", rows)):
        return rows
    raise Rejected("unknown partition")


class SizeRange(NamedTuple):
    """The whole numbers from `least` to `most`, or without end."""

    least: int
    most: int | None

    def require_positive(self) -> None:
        is_ordered = self.most is None or self.least <= self.most
        require(self.least >= 1 and is_ordered, "a range of sizes is empty, or starts below 1")

    def holds(self, size: Term) -> list[Term]:
        """The inequalities which say that the size is in the range."""
        if self.most is None:
            return [size >= self.least]
        return [size >= self.least, size <= self.most]

    def __str__(self) -> str:
        return str(self.least) if self.least == self.most else f"{self.least}..{self.most or ''}"


@dataclass(frozen=True)
class NetworkFamily(ABC):
    """The networks that differ from `network` in their templates, their channels, and the key that `grows`.

    That key takes every value from `first` on. With L layers, each axis has window**L patches.
    `channels` has one range for all layers, or one for each. Each layer varies on its own, unless there is
    `one_width`.
    """

    kind: ClassVar[str]
    network: Description
    grows: GrowingKey | None
    first: int
    templates: SizeRange
    channels: tuple[SizeRange, ...]
    one_width: bool
    rows: RowPattern

    def __post_init__(self) -> None:
        for sizes in (SizeRange(self.first, None), self.templates, *self.channels):
            sizes.require_positive()
        self._require_rules()
        one_for_each_layer = len(self.channels) == self.depth and not self.one_width
        require(len(self.channels) == 1 or one_for_each_layer, "the channels do not fit")
        read_row_pattern(self.rows)
        require(self.grows is None or not isinstance(self.rows, tuple), "a list of rows cannot grow")
        if self.rows not in (None, "all"):
            self.sides(self.sample.shape)  # It fails unless the partition fits the input.

    @abstractmethod
    def _require_rules(self) -> None:
        """The rules for all sizes must know every key, and be able to follow the one that grows."""

    def _require_only(self, *known: str) -> None:
        for key in sorted(self.network):
            require(key in known or key in _KEYS_OF_ALL, f"the key {key!r} has no rule for all sizes")

    @property
    @abstractmethod
    def depth(self) -> int | None:
        """The number of layers, if it is the same in all members."""

    @property
    @abstractmethod
    def sample(self) -> Graph:
        """A network that has the hidden operators of all members, and their input unless that grows."""

    @abstractmethod
    def member(self, size: int) -> Self:
        """The part of the family in which the key that grows has this value."""

    # Other families with the same patches.

    def true_changes(self, changes: Mapping[str, object]) -> dict[str, object]:
        """Those that differ from the family's own keys and rows."""
        require(changes.keys() <= {"rows", *CHANGEABLE}, "this key cannot be changed")
        keys = {key: value for key, value in changes.items() if key != "rows" and value != self.key(key)}
        rows = read_row_pattern(changes.get("rows", self.rows))
        return keys if rows == self.rows else keys | {"rows": rows}

    def changed(self, changes: Mapping[str, object]) -> Self:
        """The family with other keys or rows."""
        keys = self.true_changes(changes)
        if not keys:
            return self
        require(keys.get("rows") != "all", "a name has one partition")
        rows = read_row_pattern(keys.pop("rows", self.rows))
        other = replace(self._with_keys(keys), rows=rows)
        if other.grows == "patches" and keys.keys() & {"pooling", "window"}:
            other.member(3)  # It fails if the pooling has no value on a window of two, or of more than two.
        return other

    def _with_keys(self, keys: Mapping[str, object]) -> Self:
        require("window" not in keys, "the layers would change")
        return replace(self, network=self._network_with(**keys))

    def with_any_templates(self) -> Self:
        return replace(self, templates=SizeRange(1, None))

    def with_any_one_width(self) -> Self:
        require("heads" not in self.network, "not every width fits the heads")
        return replace(self, channels=(SizeRange(1, None),), one_width=True)

    def with_layers(self, layers: SizeRange) -> Self:
        raise Rejected("the layers follow from the patches")

    def _network_with(self, **changes: object) -> Description:
        """It starts from the resolved keys, so no default follows a change."""
        spend(100 * len(self.network.layers))
        try:
            return Description(**{**self.network, **changes})
        except ExpressiveError as fault:
            raise Rejected(str(fault).removesuffix(".")) from None

    # The keys.

    def key(self, name: str) -> object:
        """The value of a changeable key."""
        return self.network.get(name, CHANGEABLE[name])

    @property
    def activation(self) -> Operator:
        return self.network.layers[0].activation

    @property
    def pooling(self) -> Operator:
        return self.network.layers[0].pooling

    @property
    def has_bias(self) -> bool:
        """Whether the hidden layers have biases."""
        return bool(self.key("bias"))

    @property
    def output_activation(self) -> Operator | None:
        return self.network.architecture.output_activation

    @property
    def is_polynomial(self) -> bool:
        """Whether each score is a polynomial in the weights. The sample lacks the output activation."""
        last = self.output_activation
        return self.sample.is_polynomial and (last is None or last.polynomial)

    @property
    def is_analytic(self) -> bool:
        """Whether each score is an analytic function of the weights."""
        last = self.output_activation
        return self.sample.is_analytic and (last is None or last.polynomial or last.has("analytic"))

    @property
    def axes(self) -> int:
        return len(self.network.shape)

    @property
    def window(self) -> int:
        """To ask for it is to require one number for all layers and axes. A recurrence pools pairs."""
        window = self.network.get("window", 2)
        if not isinstance(window, int):
            raise Rejected("the window is not one number")
        return window

    @property
    def window_size(self) -> int:
        """The number of positions in a full window, along all axes."""
        size: int = self.window**self.axes
        return size

    # The partition.

    @property
    def halved_axis(self) -> int | None:
        """The axis whose first half are the rows, if there is one."""
        if not (isinstance(self.rows, str) and self.rows in HALVES):
            return None
        require(self.axes == 2 or self.rows == "left-right", "this partition needs an image")
        return HALVES[self.rows]

    @cached_property
    def mask(self) -> list[str]:
        """The lines of the mask that a periodic partition repeats. A row patch is a 1."""
        if not isinstance(self.rows, str):
            raise Rejected("the partition is not a mask")
        text = _MASKS.get(self.rows, self.rows.removeprefix("repeat:"))
        if self.rows == "even-odd" and self.axes == 2 and self.sample.shape[1] % 2:
            text = _MASKS["checkerboard"]  # Patches are numbered line by line, so odd lines alternate.
        lines = text.split("/")
        require(re.fullmatch("[01/]{1,256}", text) and lines[0], "unknown partition")
        is_rectangle = len({len(line) for line in lines}) == 1
        require(is_rectangle and (self.axes == 2 or len(lines) == 1), "the mask does not fit")
        return lines

    def sides(self, shape: tuple[int, ...]) -> list[bool]:
        """Whether each patch of an input of this shape is a row."""
        height, width = (1, *shape)[-2:]
        spend(height * width)
        if isinstance(self.rows, tuple):
            rows = set(self.rows)
            require(all(0 <= patch < height * width for patch in rows), "a row is not a patch")
            return [patch in rows for patch in range(height * width)]
        cells = [(down, across) for down in range(height) for across in range(width)]
        axis = self.halved_axis
        if axis is not None:
            return [cell[axis] < shape[axis] // 2 for cell in cells]
        mask = self.mask
        return [mask[down % len(mask)][across % len(mask[0])] == "1" for down, across in cells]

    @cached_property
    def given_rows(self) -> Rows | None:
        """The row patches, if all members have the same."""
        if self.grows or self.rows in (None, "all"):
            return None
        return tuple(patch for patch, is_row in enumerate(self.sides(self.sample.shape)) if is_row)

    @cached_property
    def row_count(self) -> int:
        """The number of row patches of the sample."""
        return sum(self.sides(self.sample.shape))

    # In words.

    def __str__(self) -> str:
        widths = ",".join(map(str, self.channels))
        alike = "in all layers alike" if self.one_width else "in each layer"
        sizes = ("patches", "templates", "channels")
        others = describe_keys({key: value for key, value in self.network.items() if key not in sizes})
        words = f"{self._size_in_words()}, templates {self.templates}, channels {widths} {alike}, {others}"
        if self.rows is None:
            return words
        if isinstance(self.rows, tuple):
            return f"{words}, rows {describe_rows(tuple(sorted(set(self.rows))))}"
        if self.rows == "all":
            return f"{words}, rows any that leave both sides a patch (a lone patch is a row)"
        return f"{words}, rows {self.rows}"

    def _patches_in_words(self) -> str:
        patches = f"{self.first}.." if self.grows else describe_value("patches", self.network["patches"])
        return f"patches {patches}"

    @abstractmethod
    def _size_in_words(self) -> str:
        """The patches and the layers."""


@dataclass(frozen=True)
class TreeFamily(NetworkFamily):
    """A family of convolutional networks with like layers. Each holds a tree: one tap and no biases."""

    kind = "trees"

    def _require_rules(self) -> None:
        self._require_only(*_TYPES, "window", "tree")
        require(all(type(self.key(key)) is _TYPES[key] for key in _TYPES), "the layers are not all alike")
        require(self.one_width or not self.has_one_cell, "a shared cell has one width")
        require(self.key("pooling") != "none", "a layer does not pool")
        require(self.key("geometry") != "mirror" or self.network["window"] == 2, "a mirror pools pairs")
        if self.grows is not None:
            by_layers = self.grows == "layers" and self.layout == "windows"
            by_patches = self.grows == "patches" and self.axes == 1
            require(self.is_regular and (by_layers or by_patches), "this wiring cannot grow")

    @property
    def layout(self) -> Literal["recurrent", "global", "windows"]:
        """Whether each layer adds one patch, or one layer pools all, or neither."""
        if self.network.geometry == "recurrent":
            return "recurrent"
        return "global" if self.network.get("window") == "global" else "windows"

    @property
    def depth(self) -> int | None:
        if self.grows is None:
            return len(self.network.layers)
        return 1 if self.layout == "global" else None

    @cached_property
    def sample(self) -> Graph:
        """The tree inside the only member, or else inside one that is large enough to apply its pooling."""
        if self.grows:
            return self.member(2).sample
        shared = self.network.shared and not self.has_one_cell
        return build(self._network_with(kernel=None, bias=None, output_activation=None, shared=shared))

    def member(self, size: int) -> Self:
        side = size
        if self.grows == "layers":
            require(size <= _MOST_GROWN_LAYERS, "a small member has too many layers")
            side = self.window**size
        spend(100 * size)
        patches = side if self.axes == 1 else [side, side]
        return replace(self, network=self._network_with(patches=patches, channels=1), grows=None)

    def _with_keys(self, keys: Mapping[str, object]) -> Self:
        """Only the window "global" may change the layers. It leaves one, whose width may be any."""
        if "window" not in keys:
            other = super()._with_keys(keys)
            require(other.layout == self.layout, "the layers would change")
            return other
        require(keys["window"] == "global" and self.layout == "windows", "the layers would change")
        return replace(
            self.with_any_one_width(),
            network=self._network_with(**keys, channels=1),
            grows="patches" if self.grows else None,
            first=1,
        )

    @property
    def kernel(self) -> int:
        kernel = self.key("kernel")
        assert isinstance(kernel, int)
        return kernel

    @property
    def has_one_cell(self) -> bool:
        """A shared recurrence has one matrix for the patches and one for the states, in all its layers."""
        return self.layout == "recurrent" and self.network.shared

    @property
    def is_regular(self) -> bool:
        """Whether all layers have one window, and the last is the first that leaves one position."""
        window = self.network.get("window", 2)
        has_one_window = window == "global" or (isinstance(window, int) and window > 1)
        if "tree" in self.network or not has_one_window:
            return False
        return self.grows is not None or self.depth == 1 or self.sample.chain[-1].pools

    def _size_in_words(self) -> str:
        if self.grows == "layers":
            sides = " x ".join([f"{self.window}**L"] * self.axes)
            return f"L = {self.first}.. layers, patches {sides}"
        return self._patches_in_words() if self.grows else f"{self._patches_in_words()}, layers {self.depth}"


_KEYS_OF_KINDS = {
    "rnn": ("cell", "pooling", "activation", "bias", "output_bias"),
    "attention": ("heads", "positions", "causal", "embedding"),
    "conv": ("kernel", "window", "pooling", "activation", "bias", "output_bias"),
    "gnn": ("pooling", "activation", "bias", "edges"),
}


@dataclass(frozen=True)
class LayeredFamily(NetworkFamily):
    """A family of recurrent, attention, graph or dense networks. Their `layers` are free of the patches."""

    kind = "layered"
    layers: SizeRange

    def _require_rules(self) -> None:
        self.layers.require_positive()
        require(self.network.kind in _KEYS_OF_KINDS, "this kind of network has no rule for all sizes")
        self._require_only("kind", *_KEYS_OF_KINDS[self.network.kind])
        is_dense = self.key("kernel") == "full" and self.key("pooling") == "none"
        require(self.network.kind != "conv" or (is_dense and self.axes == 1), "the layers are not dense")
        lists = {key for key, value in self.network.items() if isinstance(value, list)}
        require(lists <= {"channels", "edges"}, "the layers are not all alike")
        can_grow = self.grows == "patches" and "edges" not in self.network
        require(self.grows is None or can_grow, "this key cannot grow")
        require(self.depth in (None, len(self.network.channels)), "the channels do not match the layers")

    @property
    def depth(self) -> int | None:
        return self.layers.least if self.layers.least == self.layers.most else None

    @cached_property
    def sample(self) -> Graph:
        return self.member(2).sample if self.grows else build(self._network_with(output_activation=None))

    def member(self, size: int) -> Self:
        return replace(self, network=self._network_with(patches=size), grows=None)

    def with_layers(self, layers: SizeRange) -> Self:
        layers.require_positive()
        require(layers.least <= MAX_LAYERS, "there are too many layers")
        network = self._network_with(channels=[self.network.channels[0]] * layers.least)
        return replace(self, network=network, layers=layers, channels=(SizeRange(1, None),), one_width=True)

    @cached_property
    def walk_index(self) -> int | None:
        """That of a graph network, if its layers and its rows are given."""
        architecture = self.network.architecture
        if not isinstance(architecture, MessagePassing) or not self.depth or self.given_rows is None:
            return None
        return architecture.walk_index(self.given_rows)

    def _size_in_words(self) -> str:
        return f"{self._patches_in_words()}, layers {self.layers}"
