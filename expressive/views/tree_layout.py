"""Where to draw each node of a tree, with its cut and its witness's paths. Large trees fold."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain
from expressive.search.rank.cut import min_cut
from expressive.search.rank.routing import routing_bound, routing_paths
from expressive.views.words import amount, counted

_MOST_LAYERS = 7


class Part(NamedTuple):
    """A node with all its children, or with the run of them from `start` to `stop`."""

    node: int
    start: int = 0
    stop: int | None = None


@dataclass(frozen=True)
class Item:
    """`share` of the patches below are rows. `x` counts columns, and `y` levels from the top."""

    node: int
    focus: Part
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
    """Two places in `Layout.items`, and the number of index values that the witness passes between them."""

    parent: int
    child: int
    paths: str | None


@dataclass(frozen=True)
class Layout:
    items: list[Item]
    edges: list[Edge]
    levels: list[str]
    columns: int
    folded: bool
    has_cut: bool
    verdict: str
    caption: str


def lay_out(graph: Chain, rows: Rows, columns: int, focus: Part | None = None) -> Layout:
    """As much of the tree below `focus` as fits in so many columns."""
    top = focus or Part(graph.root)
    opened, leaves = _unfold(graph, top, columns)
    xs = {leaf: float(x) for x, leaf in enumerate(leaves)}
    for parent, below in reversed(opened.items()):
        xs[parent] = (xs[below[0]] + xs[below[-1]]) / 2 if below else 0.0
    heights = {part: _height(graph, part, top) for part in xs}
    levels = sorted(set(heights.values()), reverse=True)
    parts = sorted(xs, key=lambda part: (-heights[part], xs[part]))

    cut = min_cut(graph, rows)
    routed = routing_bound(graph, rows)
    carried = routing_paths(graph, rows).carried if routed else {}
    marks = _Marks(graph, rows, cut.nodes)
    index = {part: k for k, part in enumerate(parts)}
    items = [marks.item(part, part in opened, xs[part], levels.index(heights[part])) for part in parts]
    edges = [
        Edge(index[parent], index[child], _load(carried, child))
        for parent, below in opened.items()
        for child in below
    ]
    names = ["patches" if level < 0 else "" if level % 1 else f"layer {level:.0f}" for level in levels]
    folded = any(item.kind == "folded" for item in items)
    words = _words(graph, cut.value, routed.value if routed else None)
    return Layout(items, edges, names, len(leaves), folded, bool(cut.nodes), *words)


def _below(graph: Chain, part: Part) -> list[int]:
    return graph.children[part.node][part.start : part.stop]


def _height(graph: Chain, part: Part, top: Part) -> float:
    return int(graph.node_layers[part.node]) - 0.5 * (part.stop is not None and part != top)


def _unfold(graph: Chain, top: Part, columns: int) -> tuple[dict[Part, list[Part]], list[Part]]:
    """Open one layer after another while they fit. A window that is too wide by itself splits into runs."""
    count = len(_below(graph, top))
    if count > columns:
        run, end = 2 ** (-(-count // columns) - 1).bit_length(), top.start + count
        runs = [Part(top.node, start, min(start + run, end)) for start in range(top.start, end, run)]
        return {top: runs}, runs
    opened: dict[Part, list[Part]] = {}
    leaves = [top]
    for _ in range(_MOST_LAYERS):
        layer = max(graph.node_layers[leaf.node] for leaf in leaves)
        highest = [leaf for leaf in leaves if graph.node_layers[leaf.node] == layer >= 0]
        more = {leaf: [Part(child) for child in _below(graph, leaf)] for leaf in highest}
        wider = [part for leaf in leaves for part in more.get(leaf) or [leaf]]
        if not more or len(wider) > columns:
            break
        opened, leaves = opened | {leaf: below for leaf, below in more.items() if below}, wider
    return opened, leaves


class _Marks:
    """What lies below each node: its patches, those of them that are rows, and the nodes that are cut."""

    def __init__(self, graph: Chain, rows: Rows, cut: tuple[int, ...]) -> None:
        self.graph, self.cut = graph, set(cut)
        chosen = set(rows)
        self.counts = [(1, int(patch in chosen), int(patch in self.cut)) for patch in range(graph.size)]
        for node in range(graph.size, graph.root + 1):
            patches, in_rows, cuts = self._total(graph.children[node])
            self.counts.append((patches, in_rows, cuts + (node in self.cut)))

    def _total(self, nodes: list[int]) -> tuple[int, int, int]:
        patches, in_rows, cuts = map(sum, zip((0, 0, 0), *(self.counts[node] for node in nodes)))
        return patches, in_rows, cuts

    def item(self, part: Part, opened: bool, x: float, y: int) -> Item:
        graph, node = self.graph, part.node
        cut = node in self.cut and (part.stop is None or opened)
        if node < graph.size:
            in_rows = self.counts[node][1]
            title = f"Patch {node}, in the {'rows' if in_rows else 'columns'}{', cut' * cut}"
            return Item(node, part, "patch", x, y, str(node), title, in_rows, cut, 0)
        patches, in_rows, inside = self._total(_below(graph, part))
        pool = graph.layers[graph.node_layers[node]][1]
        title = f"Layer {pool.layer}, window {node - pool.first}"
        title += "" if part.stop is None else f", members {part.start} to {part.stop - 1}"
        title += f": {counted(pool.channels, 'channel')}"
        title += f", {in_rows:,} of {counted(patches, 'patch', 'patches')} in the rows"
        label = str(pool.channels) if opened or part.stop is None else "…"
        kind: Literal["pool", "folded"] = "pool" if opened or not patches else "folded"
        return Item(
            node, part, kind, x, y, label, title + ", cut" * cut, in_rows / (patches or 1), cut, inside
        )


def _load(carried: dict[int, int], part: Part) -> str | None:
    return amount(carried[part.node]) if part.stop is None and part.node in carried else None


def _words(graph: Chain, cut: int, routed: int | None) -> tuple[str, str]:
    """A verdict for a title, and a caption."""
    caption = "The cut separates rows from columns, and costs the product of its channels (M for a patch): "
    if graph.is_circuit:
        verdict = f"Cut {amount(cut)}: no weights give a larger rank"
        caption += f"{amount(cut)}, and no weights give a larger rank."
    else:
        verdict = f"Cut {amount(cut)}: not a bound for this configuration"
        caption += (
            f"{amount(cut)}. That bounds the rank only under linear product pooling without biases, not here."
        )
    if routed and routed > 1:
        caption += (
            f" Some weights, which copy indices along the paths, reach a rank of at least {amount(routed)}."
        )
    return verdict, caption
