"""The decomposition tree, with its minimal cut and the witness's paths."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.views.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    VERMILION,
    Plot,
    described,
    legend_below,
    new_plot,
)
from expressive.views.subject import Subject
from expressive.views.tree_layout import Item, Layout, lay_out

_COLUMNS_PER_INCH = 3.2
_NODE: dict[str, Any] = {"marker": "o", "markerfacecolor": "white", "color": "black", "markeredgewidth": 0.7}
_CUT: dict[str, Any] = {
    "marker": "o",
    "markerfacecolor": "#fdf1e8",
    "color": VERMILION,
    "markeredgewidth": 1.8,
}


def measure(subject: Subject) -> Chain:
    """What is shown of a tree depends on the width, so `draw` does all the work."""
    assert is_tree(subject.graph), "any other graph is drawn by its layers"
    return subject.graph


def draw(subject: Subject, graph: Chain, width: float) -> Plot:
    tree = lay_out(graph, subject.rows, int(width * _COLUMNS_PER_INCH))
    figure = new_plot(width, 1.15 + 0.5 * len(tree.levels), tree.verdict, described(subject), tree.caption)
    axes = figure.subplots()
    for edge in tree.edges:
        parent, child = tree.items[edge.parent], tree.items[edge.child]
        colour, thickness = (GREEN, 2.5) if edge.paths else (GREY, 0.8)
        axes.plot([parent.x, child.x], [parent.y, child.y], color=colour, linewidth=thickness, zorder=1)
        if edge.paths and (abs(parent.x - child.x) + 1) * width / tree.columns > 0.55:
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
            _label(axes, (parent.x + child.x) / 2, (parent.y + child.y) / 2, edge.paths, GREEN, bbox=box)
    for item in tree.items:
        _node(axes, item)
    axes.set(
        xlim=(-0.6, tree.columns - 0.4), ylim=(len(tree.levels) - 0.6 + 0.5 * tree.folded, -0.4), xticks=[]
    )
    axes.set_yticks(range(len(tree.levels)), tree.levels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    legend_below(figure, _keys(tree), 2.1)
    return figure


def _label(axes: Axes, x: float, y: float, text: str, colour: str, **more: Any) -> None:
    size = min(7.5, 19 / len(text)) if not more else 7.5
    axes.text(x, y, text, color=colour, fontsize=size, ha="center", va="center_baseline", zorder=3, **more)


def _node(axes: Axes, item: Item) -> None:
    x, y = item.x, item.y
    if item.kind == "folded":
        axes.fill([x, x + 0.3, x - 0.3], [y, y + 0.45, y + 0.45], color="#c9d0d9", linewidth=0)
        for share, colour in ((1.0, ORANGE), (item.share, BLUE)):
            axes.barh(y + 0.51, 0.6 * share, 0.12, left=x - 0.3, color=colour)
        if item.cuts_inside:
            _label(axes, x, y + 0.74, str(item.cuts_inside), VERMILION)
    if item.cut:
        axes.plot(x, y, markersize=19, **_CUT)
    if item.kind == "patch":
        axes.plot(x, y, marker="s", markersize=11, color=BLUE if item.share else ORANGE)
    else:
        axes.plot(x, y, markersize=14, **_NODE)
    _label(axes, x, y, item.label, "white" if item.kind == "patch" and item.share else "black")


def _keys(tree: Layout) -> list[Line2D]:
    def key(label: str, **style: Any) -> Line2D:
        return Line2D([], [], label=label, markersize=8, **{"linestyle": "", **style})

    keys = [
        key("row patch", marker="s", color=BLUE),
        key("column patch", marker="s", color=ORANGE),
        key("node, with its channels", **_NODE),
    ]
    keys += [key("minimal cut", **_CUT)] * tree.has_cut
    if any(edge.paths for edge in tree.edges):
        keys.append(key("witness's path, with its values", color=GREEN, linestyle="-", linewidth=2.5))
    return keys + [key("folded, with the cuts inside", marker="^", color="#c9d0d9")] * tree.folded
