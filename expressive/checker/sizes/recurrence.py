"""The tree of each member as a recurrence in n, on finitely many kinds of node. See proofs/all_sizes.md.

Two nodes are of one *kind* if their subtrees are equal, with the same sides at their patches. A *level* says
what the kinds of one layer pool. The binary tree with L = n + 1 layers and the rows even-odd has one kind:

    top                 root              the root pools two of A
    step          A             A         A pools two of the A below it, and this level comes n - 1 times
    base       A     A       A     A      A pools a row and a column
              r c   r c     r c   r c
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeVar

from ..errors import require
from ..graph.views import Tree
from ..meter import spend
from .family import TreeFamily
from .members import Members, n
from .polynomials import ZERO, Polynomial, Unsupported, normal, number
from .widths import LayerPlace

Kind = Hashable
Children = dict[Kind, Polynomial]  # How many a node has of each kind.
Value = TypeVar("Value")

ROOT = "root"
_MOST_KINDS = 64


class Level(NamedTuple):
    """Some kinds of node with their children. The `layer` is None for layers that only pass values on."""

    layer: LayerPlace | None
    kinds: Mapping[Kind, Children]


class Recurrence(NamedTuple):
    """Member n has the levels of `base`, then those of `step` n - 1 times, and then those of `top`.

    A `rerooted` tree has the same edges under another root, which changes nothing in a circuit.
    """

    base: Sequence[Level]
    step: Sequence[Level] = ()
    top: Sequence[Level] = ()
    rerooted: bool = False

    @property
    def kinds(self) -> list[Kind]:
        """Those that one step hands to the next."""
        return list(self.step[-1].kinds) if self.step else []


def fold(
    levels: Iterable[Level],
    values: Mapping[Kind, Value],
    pool: Callable[[Level, list[tuple[Value, Polynomial]]], Value],
) -> dict[Kind, Value]:
    """The value of each kind. `pool` makes it from those of its children, and how many it has of each."""
    found = dict(values)
    for level in levels:
        found |= {
            kind: pool(level, [(found[child], count) for child, count in children.items() if count != ZERO])
            for kind, children in level.kinds.items()
        }
    return found


@lru_cache(maxsize=16)
def recurrence(members: Members[TreeFamily]) -> Recurrence:
    family = members.family
    if family.grows is None:
        return Recurrence(levels_of(family.sample.tree, family.sides(family.sample.shape)))
    if family.grows == "layers":
        return _full_windows(members)
    is_halved = family.halved_axis is not None
    require(family.layout != "global", "one layer needs no recurrence")
    require(members.period % (2 if is_halved else len(family.mask[0])) == 0, "the rows do not repeat")
    if family.layout == "recurrent":
        return _two_chains(members) if is_halved else _one_chain(members)
    return _blocks(members)


def _counted(kinds: Iterable[Kind]) -> Children:
    return {kind: number(count) for kind, count in Counter(kinds).items()}


def _patch_kinds(sides: Iterable[bool]) -> list[str]:
    return ["row" if is_row else "column" for is_row in sides]


def levels_of(tree: Tree, sides: Iterable[bool]) -> list[Level]:
    """The levels of one given tree. `sides` says whether each patch is a row."""
    kind_of = dict(enumerate(_patch_kinds(sides)))
    levels = []
    for layer in tree.layers:
        names: dict[tuple[str, ...], str] = {}  # The kind of the nodes that have these children.
        for vertex in layer.top.sites.tolist():
            children = tuple(sorted([kind_of[child] for child in tree.children[vertex]]))
            if children not in names:
                names[children] = ROOT if vertex == tree.root else f"{layer.index}.{len(names)}"
            kind_of[vertex] = names[children]
        if len(names) > _MOST_KINDS:
            raise Unsupported("the tree has too many kinds of node")
        levels.append(Level(layer.index, {kind: _counted(children) for children, kind in names.items()}))
    return levels


# The patches grow.


def _one_chain(members: Members[TreeFamily]) -> Recurrence:
    """Layer l pools the state with patch l + 1. Patch 0 stands in for the first state."""
    size = members.first_size
    require(size > 2, "the first member is too short")
    patches = _patch_kinds(members.family.sides((size + members.period,)))
    base = [Level(0, {"state": _counted(patches[:2])})]
    base += [Level(layer, {"state": _counted(["state", patches[layer + 1]])}) for layer in range(1, size - 2)]
    step = [Level("inner", {"state": _counted(["state", patch])}) for patch in patches[size - 1 : -1]]
    return Recurrence(base, step, [Level("last", {ROOT: _counted(["state", patches[-1]])})])


def _two_chains(members: Members[TreeFamily]) -> Recurrence:
    """Seen from the edge between its halves, a chain is a chain of rows and a chain of columns."""
    size = members.first_size
    require(size > 3, "the first member is too short")
    first = Level("inner", {"left": _counted(["row", "row"]), "right": _counted(["column", "column"])})
    longer = Level("inner", {"left": _counted(["left", "row"]), "right": _counted(["right", "column"])})
    base = [first] + [longer] * (size // 2 - 2)
    if size % 2:
        base.append(Level("inner", {"right": longer.kinds["right"]}))
    top = Level("inner", {ROOT: _counted(["left", "right"])})
    return Recurrence(base, [longer] * (members.period // 2), [top], rerooted=True)


def _blocks(members: Members[TreeFamily]) -> Recurrence:
    """The lowest layers on any number of patches: n equal blocks and a rest. The layers above pass all on."""
    family, window = members.family, members.family.window
    require(family.network.geometry == "square" and family.halved_axis is None, "these layers do not repeat")

    def pooled(nodes: Sequence[Kind]) -> list[tuple[Kind, ...]]:
        """The kind of a node is the tuple of its children's kinds."""
        return [tuple(nodes[first : first + window]) for first in range(0, len(nodes), window)]

    block: Sequence[Kind] = _patch_kinds(family.sides((members.period,)))
    rest: Sequence[Kind] = _patch_kinds(family.sides((members.start,)))
    levels: list[Level] = []
    while len(block) % window == 0:
        block, rest = pooled(block), pooled(rest)
        levels.append(Level(len(levels), {kind: _counted(kind) for kind in (*block, *rest)}))
    in_block, in_rest = _counted(block), _counted(rest)
    children = {
        kind: in_block.get(kind, ZERO) * normal(n) + in_rest.get(kind, ZERO) for kind in in_block | in_rest
    }
    return Recurrence([*levels, Level(None, {ROOT: children})])


# The layers grow. A node's kind is its place along each axis: as much as decides the sides of its patches.


@dataclass(frozen=True)
class _InHalves:
    """A place on an axis that is halved. `is_first` is None while the digits read so far leave it open."""

    is_first: bool | None = None

    def children(self, geometry: str, window: int, layer: int) -> list["_InHalves"]:
        """The highest digit of a patch decides, unless it is the middle one of an odd window.

        The root reads the highest digit in the square geometry, and layer 0 reads it in the others.
        """
        places = []
        for digit in range(window):
            own = _InHalves(None if 2 * digit + 1 == window else 2 * digit < window)
            higher, lower = (self, own) if geometry == "square" else (own, self)
            places.append(lower if higher.is_first is None else higher)
        return places


@dataclass(frozen=True)
class _InMask:
    """A place on an axis along which a mask repeats. Both numbers are taken modulo the mask's `period`.

    `offset` is the node's first patch in the square geometry. In the others it is the node's position, and
    `nodes` is how many its layer has.
    """

    period: int
    offset: int
    nodes: int

    def children(self, geometry: str, window: int, layer: int) -> list["_InMask"]:
        nodes_below = self.nodes if geometry == "square" else self.nodes * window
        if geometry == "square":
            offsets = [self.offset + digit * window**layer for digit in range(window)]
        elif geometry == "mirror":
            offsets = [self.offset, nodes_below - 1 - self.offset]
        else:
            offsets = [self.offset + digit * self.nodes for digit in range(window)]
        return [_InMask(self.period, offset % self.period, nodes_below % self.period) for offset in offsets]


_Place = _InHalves | _InMask
_Places = tuple[_Place, ...]


def _full_windows(members: Members[TreeFamily]) -> Recurrence:
    """Find the kinds from the root down. Those of the step are all that any number of steps leads to."""
    family, top_layer = members.family, members.first_size - 1
    root = _root_places(members)
    [top], kinds = _descend(family, [root], range(top_layer, top_layer + 1))
    while True:
        step, lowest = _descend(family, kinds, range(top_layer, top_layer + members.period))
        if set(lowest) <= set(kinds):
            break
        kinds = list(dict.fromkeys(kinds + lowest))
    base, _ = _descend(family, kinds, range(top_layer))
    return Recurrence(
        [Level(layer, level) for layer, level in enumerate(base)],
        [Level("inner", level) for level in step],
        [Level("last", {ROOT: top[root]})],
    )


def _root_places(members: Members[TreeFamily]) -> _Places:
    family, window = members.family, members.family.window
    if family.halved_axis is not None:
        places: list[_Place] = [_InMask(1, 0, 0)] * family.axes
        places[family.halved_axis] = _InHalves()
        return tuple(places)
    periods = (len(family.mask), len(family.mask[0]))[-family.axes :]
    if family.network.geometry == "square":
        # The children of layer l are window**l apart. Modulo the mask, that must repeat with the step.
        gap = window ** (members.first_size - 1) * (window**members.period - 1)
        require(all(gap % period == 0 for period in periods), "the layers do not repeat")
    return tuple(_InMask(period, 0, 1 % period) for period in periods)


def _descend(
    family: TreeFamily, kinds: list[_Places], layers: range
) -> tuple[list[dict[Kind, Children]], list[_Places]]:
    """From these kinds in the highest layer: what each layer pools, lowest first, and the kinds below all."""
    geometry, window = family.network.geometry, family.window
    levels = []
    for layer in reversed(layers):
        spend(1_000 * window**family.axes)
        level: dict[Kind, Children] = {}
        below: list[_Places] = []
        for kind in kinds:
            along_axes: list[Sequence[_Place]] = [place.children(geometry, window, layer) for place in kind]
            children = list(product(*along_axes))
            if layer == 0:
                level[kind] = _counted(_patch_kinds(_is_row(family, patch) for patch in children))
            else:
                level[kind] = _counted(children)
            below += children
        levels.append(level)
        kinds = list(dict.fromkeys(below))
        require(layer == 0 or len(kinds) <= _MOST_KINDS, "the tree has too many kinds of node")
    return levels[::-1], kinds


def _is_row(family: TreeFamily, patch: _Places) -> bool:
    """The very middle of an axis that is halved belongs to the columns."""
    offsets = [0]  # A sequence reads the mask's only line.
    for place in patch:
        if isinstance(place, _InHalves):
            return bool(place.is_first)
        offsets.append(place.offset)
    down, across = offsets[-2:]
    return family.mask[down][across] == "1"
