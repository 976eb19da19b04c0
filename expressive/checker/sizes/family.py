"""A family of pooling trees whose sizes range without end, and the arithmetic progressions that cover it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from json import dumps, loads
from typing import Any, NamedTuple

from ..graph.graph import Graph
from ..legacy.core.chain import Chain, as_chain
from ..legacy.core.graph import Net
from ..legacy.core.lowering import lower
from ..legacy.core.reader import flag, integer, items, require
from ..legacy.core.words import describe_keys, describe_rows
from .terms import ONE, Term, apply

n = Term("n")

# The keys that may differ between two names of a claim, with their defaults.
CHANGEABLE = {"shared": False, "kernel": 1, "bias": False, "geometry": "square", "pooling": None}
CHANGEABLE |= {"activation": None}
KEYS = {*CHANGEABLE, "patches", "templates", "channels", "window", "tree"}

_TILES = {"even-odd": "10", "checkerboard": "10/01"}
HALVES = {"left-right": -1, "top-bottom": 0}  # The axis that each one halves.


def require_partition(rows: Any) -> None:
    """A list of patches, a name, a mask that repeats, or None if the claim needs no partition."""
    is_list = isinstance(rows, list) and all(type(patch) is int for patch in rows)
    is_named = rows in (None, "all", *_TILES, *HALVES)
    require(is_list or is_named or re.fullmatch("repeat:[01/]+", rows), "unknown partition")


class Span(NamedTuple):
    """The whole numbers from `least` to `most`, or without end."""

    least: int
    most: int | None

    def holds(self, name: Term) -> list[Term]:
        return [name >= self.least, *([] if self.most is None else [name <= self.most])]

    def __str__(self) -> str:
        return str(self.least) if self.least == self.most else f"{self.least}..{self.most or ''}"


class Fact(NamedTuple):
    """A formula, and the page of proofs/ that proves it."""

    formula: Term
    proof: str


@dataclass(frozen=True)
class Family:
    """The networks that differ from `network` in their templates, their channels, and the key that `grows`.

    That key is "layers" (each axis then has window**layers patches), "patches" or None. It starts
    at `first`. `channels` has one span for all layers, or one for each. Each layer varies on its own, unless
    there is `one_width`. The `rows` "all" are every partition with two sides, or a lone patch as a row.
    """

    network: Mapping[str, Any]
    grows: str | None
    first: int
    templates: Span
    channels: tuple[Span, ...]
    one_width: bool
    rows: Any
    layers: Span | None = None

    def __post_init__(self) -> None:
        self.require_rules()
        require_partition(self.rows)
        fits = self.depth == len(self.channels) and not self.one_width
        require(len(self.channels) == 1 or fits, "the channels do not fit")
        require(self.grows is None or not isinstance(self.rows, list), "a list of rows cannot grow")
        if self.rows not in (None, "all"):
            self.sides(self.sample.shape)

    def __hash__(self) -> int:
        """Equal families are made again and again, and what is found of a large one is remembered."""
        return hash((self.grows, self.first, str(self.network["patches"])))

    def require_keys(self, known: set[str]) -> None:
        others = sorted(set(self.network) - known)
        require(not others, f"the key {min(others, default='')!a:.30} has no rule for all sizes")

    def require_rules(self) -> None:
        """The rules for all sizes must know every key, and be able to follow the one that grows."""
        self.require_keys(KEYS)
        require(self.layers is None, "the patches say how many layers there are")
        kinds = [type(self.key(key)) for key in CHANGEABLE]
        require(kinds == [bool, int, bool, str, str, str], "the layers are not all alike")
        integer(self.key("kernel"), 1, 1 if self.shape_name == "chain" or "tree" in self.network else 2**24)
        require(self.one_width or not self.has_one_cell, "a shared cell has one width")
        require(self.key("pooling") != "none", "a layer does not pool")
        require(self.key("geometry") != "mirror" or self.key("window") == 2, "a mirror pools pairs")
        if self.grows is not None:
            by_layers = self.grows == "layers" and self.shape_name == "tree"
            can_grow = by_layers or (self.grows == "patches" and self.axes == 1)
            require(self.is_regular and can_grow, "this wiring cannot grow")

    @classmethod
    def read(cls, data: Any) -> "Family":
        def span(ends: Any) -> Span:
            least, most = items(ends, 2)
            return Span(integer(least, 1), None if most is None else integer(most, least))

        spans = span(data["templates"]), tuple(map(span, items(data["channels"])))
        return cls(
            data["network"],
            data["grows"],
            integer(data["first"], 1),
            *spans,
            flag(data["one_width"]),
            data["rows"],
            None if data["layers"] is None else span(data["layers"]),
        )

    def key(self, key: str) -> Any:
        return self.network.get(key, 2 if key == "window" else CHANGEABLE[key])

    def changed(self, changes: Mapping[str, Any]) -> "Family":
        """The family with other keys or rows, but the same patches and layers."""
        require(changes.get("rows") != "all" or self.rows == "all", "a name has one partition")
        keys = {key: value for key, value in changes.items() if key != "rows"}
        other = replace(self, network={**self.network, **keys}, rows=changes.get("rows", self.rows))
        require(
            set(keys) <= set(CHANGEABLE) and other.shape_name == self.shape_name, "the layers would change"
        )
        return other

    @property
    def axes(self) -> int:
        return 2 if isinstance(self.network["patches"], list) else 1

    @property
    def is_regular(self) -> bool:
        """Whether all layers have one window, and the last is the first that leaves one position."""
        window = self.key("window")
        if "tree" in self.network or not (window == "global" or (type(window) is int and window > 1)):
            return False
        return self.grows is not None or self.depth == 1 or len(self.tree.children(self.tree.root)) > 1

    @property
    def shape_name(self) -> str:
        if self.key("geometry") == "recurrent":
            return "chain"
        return "star" if self.key("window") == "global" else "tree"

    @property
    def has_one_cell(self) -> bool:
        """A shared chain has one matrix for the patches and one for the states, not one for each layer."""
        return bool(self.shape_name == "chain" and self.key("shared"))

    @property
    def depth(self) -> int | None:
        """The number of layers, if it is the same in all members."""
        if self.grows is None:
            return len(self.network["channels"])
        return 1 if self.shape_name == "star" else None

    def member(self, size: int) -> "Family":
        """The part of the family that has this many layers or patches."""
        window, patches = self.key("window"), size
        if self.grows == "layers":
            patches, layers = window ** integer(size, 1, 24), size
        elif self.shape_name == "tree":
            layers = next(count for count in range(1, 25) if window**count >= size)
        else:
            layers = max(size - 1, 1) if self.shape_name == "chain" else 1
        sizes = {"patches": patches if self.axes == 1 else [patches] * 2, "channels": [1] * layers}
        return replace(self, network={**self.network, **sizes}, grows=None)

    @cached_property
    def tree(self) -> Chain:
        """The tree inside one member: the only one, or else one that applies its pooling."""
        sample = self.member(2) if self.grows else self
        dropped = ("kernel", "bias", *["shared"] * self.has_one_cell)
        return _lowered(dumps({key: value for key, value in sample.network.items() if key not in dropped}))

    @property
    def sample(self) -> Net | Graph:
        """One member, which has the operators of all."""
        return self.tree

    @property
    def is_tree(self) -> bool:
        return self.key("kernel") == 1 and self.tree.is_tree

    def tile(self) -> list[str]:
        """The lines of the mask that a periodic partition repeats."""
        odd_image = self.axes == 2 and self.rows == "even-odd" and self.sample.shape[1] % 2
        text = (
            _TILES["checkerboard"] if odd_image else _TILES.get(self.rows, self.rows.removeprefix("repeat:"))
        )
        lines = text.split("/")
        require(re.fullmatch("[01/]{1,256}", text) and lines[0], "unknown partition")
        require(len(set(map(len, lines))) == 1 and (self.axes == 2 or not lines[1:]), "the mask does not fit")
        return list(lines)

    @lru_cache(maxsize=8)  # noqa: B019
    def sides(self, shape: tuple[int, ...]) -> list[bool]:
        """Whether each patch is a row."""
        height, width = [1, *shape][-2:]
        if isinstance(self.rows, list):
            rows = {integer(patch, 0, height * width - 1) for patch in self.rows}
            return [patch in rows for patch in range(height * width)]
        cells = [(down, across) for down in range(height) for across in range(width)]
        if self.rows in HALVES:
            axis = self.halved_axis
            return [cell[axis] < shape[axis] // 2 for cell in cells]
        tile = self.tile()
        return [tile[down % len(tile)][across % len(tile[0])] == "1" for down, across in cells]

    @property
    def halved_axis(self) -> int:
        require(self.axes == 2 or self.rows == "left-right", "this partition needs an image")
        return HALVES[self.rows]

    def __str__(self) -> str:
        keys = {key: value for key, value in self.network.items() if key not in ("templates", "channels")}
        side = f"{self.key('window')}**L"
        if self.grows == "layers":
            sizes = f"L = {self.first}.. layers, patches {' x '.join([side] * self.axes)}"
        else:
            sizes = f"patches {self.first}.." if self.grows else describe_keys({"patches": keys["patches"]})
        if self.layers or not self.grows:
            sizes += f", layers {self.layers or self.depth}"
        widths = ",".join(map(str, self.channels)) + (
            " in all layers alike" if self.one_width else " in each layer"
        )
        rows = describe_rows(self.rows) if isinstance(self.rows, list) else self.rows
        rows = "any that leave both sides a patch (a lone patch is a row)" if rows == "all" else rows
        others = describe_keys({key: value for key, value in keys.items() if key != "patches"})
        return f"{sizes}, templates {self.templates}, channels {widths}, {others}" + f", rows {rows}" * (
            rows is not None
        )


@lru_cache(maxsize=32)
def _lowered(description: str) -> Chain:
    return as_chain(lower(loads(description)))


class Sizes(NamedTuple):
    """The members where the key that grows is start + period*n, for n >= 1. Without one, all members."""

    family: Family
    start: int = 0
    period: int = 0

    @property
    def size(self) -> Term:
        return Term(self.period) * n + self.start

    @property
    def shape(self) -> list[Term]:
        family = self.family
        if family.grows is None:
            return [Term(side) for side in family.sample.shape]
        return [
            Term(family.key("window")) ** self.size if family.grows == "layers" else self.size
        ] * family.axes

    @property
    def patches(self) -> Term:
        return self.shape[0] * self.shape[1] if self.shape[1:] else self.shape[0]

    @property
    def row_patches(self) -> Term:
        family, (height, width) = self.family, [ONE, *self.shape][-2:]
        if family.rows == "all":
            return Term("I")
        if family.grows is None:
            return Term(sum(family.sides(family.sample.shape)))
        if family.rows in HALVES:
            return height * (width // 2) if family.halved_axis else height // 2 * width

        def repeats(length: Term, offset: int, period: int) -> Term:
            return (length + (period - 1 - offset)) // period

        tile, total = family.tile(), Term(0)
        for down, line in enumerate(tile):
            for across in (place for place, bit in enumerate(line) if bit == "1"):
                total = apply(
                    "Add", total, repeats(height, down, len(tile)) * repeats(width, across, len(line))
                )
        return total

    @property
    def fewest_patches(self) -> int:
        """A lower bound."""
        return self.start + self.period if self.family.grows else self.family.sample.size

    @property
    def has_two_sides(self) -> bool:
        """Whether every member evidently has both a row patch and a column patch."""
        family = self.family
        if family.rows in ("all", "left-right", "even-odd") and family.axes == 1:
            return self.fewest_patches > 1
        return not family.grows and len(set(family.sides(family.sample.shape))) > 1

    def __str__(self) -> str:
        family = self.family
        if family.grows:
            return f"{'L' if family.grows == 'layers' else 'N'} = {self.size}, for n >= 1"
        return f"N = {'x'.join(map(str, self.shape))}"


def covering(family: Family, start: int, period: int) -> Iterator[Sizes]:
    """Each small member by itself, and then one progression for each remainder modulo the period."""
    if family.grows is None:
        yield Sizes(family)
        return
    yield from (Sizes(family.member(size)) for size in range(family.first, start + period))
    yield from (Sizes(family, first, period) for first in range(start, start + period))
