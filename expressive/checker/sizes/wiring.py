"""The tree of each member as a recurrence in n, on finitely many kinds of node. See proofs/all_sizes.md."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from ..legacy.core.meter import spend
from ..legacy.core.reader import require
from .bounds import ROOT, Level, counted, levels_of
from .family import HALVES, Family, Sizes, n
from .polynomials import ZERO, normal


class Recurrence(NamedTuple):
    """Member n has the levels of `base`, then those of `step` n - 1 times, and then those of `top`.

    A `rerooted` tree has the same edges under another root, which changes nothing in a circuit.
    """

    base: list[Level]
    step: list[Level] = []  # noqa: RUF012
    top: list[Level] = []  # noqa: RUF012
    rerooted: bool = False

    @property
    def kinds(self) -> list[Hashable]:
        """Those that one step hands to the next."""
        return list(self.step[-1].kinds) if self.step else []


@lru_cache(maxsize=16)
def recurrence(sizes: Sizes) -> Recurrence:
    family = sizes.family
    if family.grows is None:
        tree = family.tree
        require(tree.is_tree, "the network is not a tree")
        layers = ([tree.children(node) for node in tree.nodes_of(layer)] for layer in range(len(tree.layers)))
        return Recurrence(levels_of(family.sides(tree.shape), layers))
    if family.grows == "layers":
        return _balanced(sizes)
    if family.rows != "all" or family.shape_name != "star":
        length = 2 if family.rows in HALVES else len(family.tile()[0])
        require(sizes.period % length == 0, "the rows do not repeat")
    if family.shape_name == "star":
        rows = normal(sizes.row_patches)
        return Recurrence([Level(0, {ROOT: {"row": rows, "column": normal(sizes.patches) - rows}})])
    if family.shape_name == "chain":
        return _two_chains(sizes) if family.rows in HALVES else _chain(sizes)
    return _blocks(sizes)


def _patches(family: Family, count: int) -> list[Hashable]:
    return ["row" if side else "column" for side in family.sides((count,))]


def _chain(sizes: Sizes) -> Recurrence:
    """Layer l pools the state with patch l + 1."""
    size = sizes.start + sizes.period
    require(size > 2, "the first member is too short")
    patches = _patches(sizes.family, size + sizes.period)
    base = [
        Level(i, {"state": counted(["state" if i else patches[0], patches[i + 1]])}) for i in range(size - 2)
    ]
    step = [Level("inner", {"state": counted(["state", patch])}) for patch in patches[size - 1 : -1]]
    return Recurrence(base, step, [Level("last", {ROOT: counted(["state", patches[-1]])})])


def _two_chains(sizes: Sizes) -> Recurrence:
    """Seen from the edge between its halves, a chain is a chain of rows and a chain of columns."""
    size = sizes.start + sizes.period
    require(size > 3 and sizes.family.halved_axis, "the first member is too short")
    first = Level("inner", {"left": counted(["row"] * 2), "right": counted(["column"] * 2)})
    longer = Level("inner", {"left": counted(["left", "row"]), "right": counted(["right", "column"])})
    odd = [Level("inner", {"right": longer.kinds["right"]})] * (size % 2)
    top = Level("inner", {ROOT: counted(["left", "right"])})
    return Recurrence([first, *[longer] * (size // 2 - 2), *odd], [longer] * (sizes.period // 2), [top], True)


def _blocks(sizes: Sizes) -> Recurrence:
    """The lowest layers on any number of patches: n equal blocks and a rest. The layers above pass all on."""
    family, window = sizes.family, sizes.family.key("window")
    require(family.key("geometry") == "square" and family.rows not in HALVES, "these layers do not repeat")
    parts: list[list[Any]] = [_patches(family, sizes.period), _patches(family, sizes.start)]
    levels: list[Level] = []
    while len(parts[0]) % window == 0:
        parts = [[tuple(part[i : i + window]) for i in range(0, len(part), window)] for part in parts]
        levels.append(Level(len(levels), {kind: counted(kind) for part in parts for kind in part}))
    block, rest = map(counted, parts)
    children = {kind: block.get(kind, ZERO) * normal(n) + rest.get(kind, ZERO) for kind in block | rest}
    return Recurrence([*levels, Level(None, {ROOT: children})])


class _Axis(NamedTuple):
    """What a node must know of its place along an axis, for the sides of its patches to follow.

    With a `period` that is its first patch, and the number of nodes in its layer, both modulo the period.
    On an axis that is halved, it is whether the node lies in the first half, or None across the middle.
    """

    geometry: str
    window: int
    period: int | None

    @property
    def root(self) -> Any:
        return None if self.period is None else (0, 1 % self.period)

    def children(self, place: Any, layer: int) -> list[Any]:
        digits = range(self.window)
        if self.period is None:
            first_half = [
                None if 2 * digit + 1 == self.window else 2 * digit < self.window for digit in digits
            ]
            # The highest digit of a patch decides. The root reads it in a square tree, and layer 0 in others.
            pairs = [(place, own) if self.geometry == "square" else (own, place) for own in first_half]
            return [higher if higher is not None else lower for higher, lower in pairs]
        offset, count = place
        if self.geometry == "square":
            return [((offset + digit * self.window**layer) % self.period, count) for digit in digits]
        offsets = [offset + digit * count for digit in digits]
        offsets = [offset, 2 * count - 1 - offset] if self.geometry == "mirror" else offsets
        return [(each % self.period, count * self.window % self.period) for each in offsets]


def _balanced(sizes: Sizes) -> Recurrence:
    """Full windows in every layer. A node's kind is its place along each axis."""
    family, window, height = sizes.family, sizes.family.key("window"), sizes.start + sizes.period - 1
    periods: list[int | None] = [1, 1]
    if family.rows in HALVES:
        periods[family.halved_axis] = None
    else:
        periods = [len(family.tile()), len(family.tile()[0])]
    axes = [_Axis(family.key("geometry"), window, period) for period in periods[-family.axes :]]
    for axis in axes:
        repeats = (
            axis.geometry != "square" or window**height * (window**sizes.period - 1) % (axis.period or 1) == 0
        )
        require(repeats, "the layers do not repeat")

    def side(kind: Sequence[Any]) -> str:
        if family.rows in HALVES:
            return "row" if kind[family.halved_axis] else "column"
        down, across = [0, *(place[0] for place in kind)][-2:]
        return "row" if family.tile()[down][across] == "1" else "column"

    def below(kinds: Iterable[Any], layers: range) -> tuple[list[dict[Hashable, Any]], list[Hashable]]:
        """The children of these kinds, down through the layers, lowest first. Also the lowest kinds."""
        found = []
        for layer in reversed(layers):
            spend(1_000 * window**family.axes)
            places = {kind: product(*(a.children(p, layer) for a, p in zip(axes, kind))) for kind in kinds}
            found.append({kind: counted(each if layer else map(side, each)) for kind, each in places.items()})
            kinds = dict.fromkeys(child for children in found[-1].values() for child in children)
            require(len(kinds) <= 64, "the tree has too many kinds of node")
        return found[::-1], list(kinds)

    [top], kinds = below([tuple(axis.root for axis in axes)], range(height, height + 1))
    while True:
        step, lowest = below(kinds, range(height, height + sizes.period))
        if set(lowest) <= set(kinds):
            break
        kinds = list(dict.fromkeys(kinds + lowest))
    return Recurrence(
        [Level(layer, each) for layer, each in enumerate(below(kinds, range(height))[0])],
        [Level("inner", each) for each in step],
        [Level("last", {ROOT: children}) for children in top.values()],
    )
