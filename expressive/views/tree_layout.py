"""Where to draw each vertex of a tree, with its cut and its witness's paths. Large trees fold."""

from dataclasses import dataclass
from math import ceil
from typing import Literal, NamedTuple

from expressive.checker.graph.cuts import least_cut
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.views import Tree
from expressive.inputs.values import whole
from expressive.search.rank.routing import carried_sizes, routing_bound
from expressive.views.words import amount, counted

_MOST_LAYERS = 7


class Branch(NamedTuple):
    """A vertex with all its children, or with the run of them from `start` to `stop`."""

    site: int
    start: int = 0
    stop: int | None = None


@dataclass(frozen=True)
class Item:
    """A part as it is drawn. `x` counts columns, and `y` levels from the top.

    `share` of the patches below it are rows. `focus` is the text that asks for a picture of this part alone.
    """

    site: int
    focus: str
    kind: Literal["patch", "pool", "folded"]
    x: float
    y: int
    label: str
    title: str
    share: float
    cut: bool
    cuts_inside: int


@dataclass(frozen=True)
class Edge:
    """Two places in `TreeLayout.items`, and how many index values the witness passes between them."""

    parent: int
    child: int
    paths: str | None


@dataclass(frozen=True)
class TreeLayout:
    items: list[Item]
    edges: list[Edge]
    levels: list[str]
    columns: int
    folded: bool
    has_cut: bool
    verdict: str
    caption: str


class _Marks(NamedTuple):
    """What is marked on the tree for one partition."""

    rows: set[int]
    cut: set[int]  # The sites of the cheapest cut.
    cost: int
    carried: dict[int, int]  # How many index values the witness passes from a site to its parent.
    reached: int  # The rank that the witness reaches, or 0 if there is none.


def _search_marks(graph: Graph, rows: Rows) -> _Marks:
    cut, routed = least_cut(graph, rows), routing_bound(graph, rows)
    carried = carried_sizes(graph, rows) if routed else {}
    return _Marks(set(rows), set(cut.vertices.tolist()), cut.cost, carried, routed.value if routed else 0)


def lay_out(graph: Graph, rows: Rows, columns: int, focus: Branch | None = None) -> TreeLayout:
    """As much of the tree below `focus` as fits in so many columns."""
    top = focus or Branch(graph.tree.root)
    opened, leaves = _unfold(graph, top, columns)
    xs = {leaf: float(x) for x, leaf in enumerate(leaves)}
    for parent, below in reversed(opened.items()):
        xs[parent] = (xs[below[0]] + xs[below[-1]]) / 2

    def level(part: Branch) -> tuple[int, bool]:
        """Its layer, and whether it is a whole window. The runs of a window lie a level below it."""
        return graph.node_at(part.site).layer, part.stop is None or part == top

    levels = sorted(set(map(level, xs)), reverse=True)
    ys = {part: levels.index(level(part)) for part in xs}
    parts = sorted(xs, key=lambda part: (ys[part], xs[part]))
    marks = _search_marks(graph, rows)
    items = [_item(graph, marks, part, part in opened, xs[part], ys[part]) for part in parts]
    edges = [
        Edge(parts.index(parent), parts.index(child), _carried(marks, child))
        for parent, below in opened.items()
        for child in below
    ]
    names = [_level_name(layer, is_whole) for layer, is_whole in levels]
    folded = any(item.kind == "folded" for item in items)
    return TreeLayout(items, edges, names, len(leaves), folded, bool(marks.cut), *_words(graph, marks))


def _write_focus(tree: Tree, part: Branch) -> str:
    """Such as "14-0" or "14-16-32". Users store it in addresses, so it numbers a vertex as `show` does."""
    numbers = [tree.vertices.searchsorted(part.site), part.start, part.stop]
    return "-".join(str(number) for number in numbers if number is not None)


def read_focus(tree: Tree, text: str) -> Branch:
    vertex, *run = (whole(number, 0, len(tree.vertices) - 1) for number in text.split("-")[:3])
    return Branch(int(tree.vertices[vertex]), *run)


def _children(tree: Tree, part: Branch) -> list[int]:
    return tree.children.get(part.site, [])[part.start : part.stop]


def _unfold(graph: Graph, top: Branch, columns: int) -> tuple[dict[Branch, list[Branch]], list[Branch]]:
    """The parts under each one that is opened, and those left closed, from left to right.

    One layer after another is opened while they fit. A window that is too wide by itself splits into runs.
    """
    count = len(_children(graph.tree, top))
    if count > columns:
        length = 2 ** (ceil(count / columns) - 1).bit_length()  # The least power of 2 that makes them fit.
        end = top.start + count
        runs = [Branch(top.site, start, min(start + length, end)) for start in range(top.start, end, length)]
        return {top: runs}, runs
    opened: dict[Branch, list[Branch]] = {}
    leaves = [top]
    for _ in range(_MOST_LAYERS):
        layer = max(graph.node_at(leaf.site).layer for leaf in leaves)
        highest = [leaf for leaf in leaves if graph.node_at(leaf.site).layer == layer]
        more = {leaf: list(map(Branch, below)) for leaf in highest if (below := _children(graph.tree, leaf))}
        wider = [part for leaf in leaves for part in more.get(leaf, [leaf])]
        if not more or len(wider) > columns:
            break
        opened, leaves = opened | more, wider
    return opened, leaves


def _item(graph: Graph, marks: _Marks, part: Branch, is_opened: bool, x: float, y: int) -> Item:
    site, focus = part.site, _write_focus(graph.tree, part)
    shows_vertex = is_opened or part.stop is None  # A closed run only stands for some of its children.
    is_cut = shows_vertex and site in marks.cut
    ending = ", cut" if is_cut else ""
    if site < graph.size:
        title = f"Patch {site}, in the {'rows' if site in marks.rows else 'columns'}{ending}"
        return Item(site, focus, "patch", x, y, str(site), title, int(site in marks.rows), is_cut, 0)
    inside = [vertex for child in _children(graph.tree, part) for vertex in graph.tree.subtree(child)]
    patches, in_rows = sum(vertex < graph.size for vertex in inside), len(marks.rows.intersection(inside))
    node = graph.node_at(site)
    members = "" if part.stop is None else f", members {part.start} to {part.stop - 1}"
    title = (
        f"Layer {node.layer}, window {site - node.first}{members}: {counted(node.channels, 'channel')}, "
        f"{in_rows:,} of {counted(patches, 'patch', 'patches')} in the rows{ending}"
    )
    kind: Literal["pool", "folded"] = "folded" if patches and not is_opened else "pool"
    label, share = str(node.channels) if shows_vertex else "…", in_rows / max(patches, 1)
    return Item(site, focus, kind, x, y, label, title, share, is_cut, len(marks.cut.intersection(inside)))


def _carried(marks: _Marks, part: Branch) -> str | None:
    return amount(marks.carried[part.site]) if part.stop is None and part.site in marks.carried else None


def _level_name(layer: int, is_whole: bool) -> str:
    if is_whole and layer >= 0:
        return f"layer {layer}"
    return "patches" if layer <= 0 else ""  # The runs of a window of layer 0 are runs of patches.


def _words(graph: Graph, marks: _Marks) -> tuple[str, str]:
    """A verdict for a title, and a caption."""
    cost = amount(marks.cost)
    caption = "The cut separates rows from columns, and costs the product of its channels (M for a patch): "
    if graph.is_circuit:
        verdict = f"Cut {cost}: no weights give a larger rank"
        caption += f"{cost}, and no weights give a larger rank."
    else:
        verdict = f"Cut {cost}: not a bound for this configuration"
        caption += f"{cost}. That bounds the rank only under linear product pooling without biases, not here."
    if marks.reached > 1:
        reached = amount(marks.reached)
        caption += f" Some weights, which copy indices along the paths, reach a rank of at least {reached}."
    return verdict, caption
