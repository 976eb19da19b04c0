"""The figure `tree`: a tree with its cut and its witness's paths, or else the layers with their frontier."""

import textwrap
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.text import Text
from numpy.typing import NDArray

from expressive.checker.graph.partition import row_mask
from expressive.views.layer_map import Drawing, LayerMap, Sees, drawing_of, is_in_steps, map_layers
from expressive.views.plots import canvas
from expressive.views.plots.canvas import BLUE, GREEN, GREY, ORANGE, PALE, VERMILION, Measured, Plot
from expressive.views.subject import Subject
from expressive.views.tree_layout import Item, TreeLayout, lay_out
from expressive.views.words import counted

Point = tuple[float, float]

_COLUMNS_PER_INCH = 3.2
# The marks of the tree, each made from its lists of x and y.
_patch_mark = partial(Line2D, marker="s", markersize=8, linestyle="")
_node_mark = partial(_patch_mark, marker="o", markerfacecolor="white", color="black", markeredgewidth=0.7)
_cut_mark = partial(_node_mark, markerfacecolor="#fdf1e8", color=VERMILION, markeredgewidth=1.8)

_SIDES = {
    Sees.NEITHER: ("white", "sees no patch"),
    Sees.ROWS_ONLY: (BLUE, "sees row patches only"),
    Sees.COLUMNS_ONLY: (ORANGE, "sees column patches only"),
    Sees.BOTH: (PALE, "sees both"),
    Sees.FRONTIER: ("#0b2545", "frontier: rows only, read by both"),
}
_MOST_LAYERS = 80
_MOST_CELLS_OUTLINED = 40
_STEP_INCHES = 0.42
_GRAPH_INCHES = 2.6
_LABEL_INCHES = 2.6
_ARROW_INCHES = 0.45  # The margin in which connections pass over layers.


def tree(subject: Subject) -> Measured:
    if subject.graph.is_tree:  # What is shown of a tree depends on the width, so drawing does all the work.
        return Measured(None, partial(_draw_tree, subject))
    maps = map_layers(subject.graph, subject.rows)
    return Measured(maps, partial(_draw_layers, subject, maps))


@canvas.styled()
def _draw_tree(subject: Subject, width: float) -> Plot:
    layout = lay_out(subject.graph, subject.rows, int(width * _COLUMNS_PER_INCH))
    levels = len(layout.levels)
    figure = canvas.new_plot(width, 1.15 + 0.5 * levels, layout.verdict, subject.heading(), layout.caption)
    axes = figure.subplots()
    for edge in layout.edges:
        parent, child = layout.items[edge.parent], layout.items[edge.child]
        colour, thickness = (GREEN, 2.5) if edge.paths else (GREY, 0.8)
        axes.plot([parent.x, child.x], [parent.y, child.y], color=colour, linewidth=thickness, zorder=1)
        has_room = (abs(parent.x - child.x) + 1) * width / layout.columns > 0.55
        if edge.paths and has_room:
            label = _label(axes, (parent.x + child.x) / 2, (parent.y + child.y) / 2, edge.paths, GREEN)
            label.set(fontsize=7.5, bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.6})
    for item in layout.items:
        _draw_item(axes, item)
    bottom = levels - 0.6 + (0.5 if layout.folded else 0)
    axes.set(xlim=(-0.6, layout.columns - 0.4), ylim=(bottom, -0.4), xticks=[])
    axes.set_yticks(range(levels), layout.levels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    canvas.legend_below(figure, _tree_legend(layout), 2.1)
    return figure


def _label(axes: Axes, x: float, y: float, text: str, colour: str) -> Text:
    size = min(7.5, 19 / len(text))
    return axes.text(x, y, text, color=colour, fontsize=size, ha="center", va="center_baseline", zorder=3)


def _draw_item(axes: Axes, item: Item) -> None:
    x, y = item.x, item.y
    if item.kind == "folded":
        axes.fill([x, x + 0.3, x - 0.3], [y, y + 0.45, y + 0.45], color=PALE, linewidth=0)
        for share, colour in ((1.0, ORANGE), (item.share, BLUE)):
            axes.barh(y + 0.51, 0.6 * share, 0.12, left=x - 0.3, color=colour)
        if item.cuts_inside:
            _label(axes, x, y + 0.74, str(item.cuts_inside), VERMILION)
    if item.cut:
        axes.add_line(_cut_mark([x], [y], markersize=19))
    if item.kind == "patch":
        axes.add_line(_patch_mark([x], [y], markersize=11, color=BLUE if item.share else ORANGE))
    else:
        axes.add_line(_node_mark([x], [y], markersize=14))
    _label(axes, x, y, item.label, "white" if item.kind == "patch" and item.share else "black")


def _tree_legend(layout: TreeLayout) -> list[Line2D]:
    keys = [
        _patch_mark([], [], label="row patch", color=BLUE),
        _patch_mark([], [], label="column patch", color=ORANGE),
        _node_mark([], [], label="node, with its channels"),
    ]
    if layout.has_cut:
        keys.append(_cut_mark([], [], label="the cheapest cut"))
    if any(edge.paths for edge in layout.edges):
        keys.append(Line2D([], [], label="witness's path, with its values", color=GREEN, linewidth=2.5))
    if layout.folded:
        keys.append(_patch_mark([], [], label="folded, with the cuts inside", marker="^", color=PALE))
    return keys


@canvas.styled()
def _draw_layers(subject: Subject, maps: list[LayerMap], width: float) -> Plot:
    drawing, about = drawing_of(subject.graph.net), subject.heading()
    frontier, shown = sum(layer.frontier for layer in maps), maps[:_MOST_LAYERS]
    caption = (
        "Each picture has a cell for each position of a layer, coloured by the patches that reach it. "
        "The frontier is the positions that see row patches only, and are read by one that sees both sides. "
        "Each holds one value for each channel, and a patch one for each template. "
        f"Where the sides meet, all that is known of the row patches is {counted(frontier, 'such value')}."
    )
    if len(shown) < len(maps):
        caption += f" Only the first {len(shown) - 1} layers are drawn."
    steps = _steps_to_draw(subject, width)
    if steps:
        caption += " Red arrows lead from each step to the next, and the last position is scored."
    if 0 < len(steps) < subject.graph.size:
        about += f"; only steps {steps[0]:,} to {steps[-1]:,} are drawn"
        caption += f" Only {len(steps)} of the {subject.graph.size:,} steps are drawn."
    if drawing:
        caption = f"Above is the graph, where red edges join the two sides. {caption}"
    rise = 0.7 if len(shown) <= 8 or width < 5 else 0.5  # The inches from one layer to the next.
    heights = [_GRAPH_INCHES, rise * len(shown)] if drawing else [rise * len(shown)]
    places = sum(layer.frontier_places for layer in maps)
    title = f"The layers, and a frontier of {counted(places, 'position')} with {counted(frontier, 'value')}"
    figure = canvas.new_plot(width, sum(heights) + 0.6, title, about, caption)
    panels = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    if drawing:
        _draw_graph(panels[0], drawing, row_mask(subject.graph.size, subject.rows))
    _draw_maps(panels[-1], shown, width, rise, steps)
    used = sorted({side for layer in shown for side in np.unique(layer.sides).tolist()})
    keys = [Patch(facecolor=_SIDES[side][0], edgecolor=GREY, label=_SIDES[side][1]) for side in used]
    canvas.legend_below(figure, keys, 2.4)
    return figure


def _steps_to_draw(subject: Subject, width: float) -> range:
    """As many steps of a recurrence as fit, around the first change of side. Other networks have none."""
    graph = subject.graph
    if not is_in_steps(graph.net):
        return range(0)
    count = min(graph.size, max(int((width - _LABEL_INCHES - _ARROW_INCHES) / _STEP_INCHES), 3))
    is_row = row_mask(graph.size, subject.rows)
    start = int(np.clip(np.argmax(is_row != is_row[0]) - count // 2, 0, graph.size - count))
    return range(start, start + count)


def _draw_maps(axes: Axes, maps: list[LayerMap], width: float, rise: float, steps: range) -> None:
    """The axes count inches, and the layers rise from the patches."""
    colours = ListedColormap([colour for colour, _ in _SIDES.values()])
    is_image = len(maps[0].sides) > 1
    across, half_height = (0.72 * rise, 0.36 * rise) if is_image else (0.25 * width, 0.09)
    across = len(steps) * _STEP_INCHES or across
    left = max(_ARROW_INCHES, (width - across - _LABEL_INCHES) / 2)
    right = left + across
    for place, layer in enumerate(maps):
        y, (down, cells) = place * rise, layer.sides.shape
        bottom, top = y - half_height, y + half_height
        extent = left, right, bottom, top
        if steps:
            _draw_steps(axes, maps, place, steps, left, rise)
        else:
            axes.imshow(layer.sides, colours, vmin=0, vmax=max(Sees), extent=extent, interpolation="none")
        if down == 1 and cells <= _MOST_CELLS_OUTLINED and not steps:
            axes.vlines(np.linspace(left, right, cells + 1), bottom, top, color="white", linewidth=0.8)
        details = filter(None, [layer.steps, _frontier_words(layer, place)])
        letters = int((width - right - 0.2) * canvas.LETTERS_PER_INCH * 1.15)
        lines = textwrap.wrap(layer.name, letters) + textwrap.wrap("; ".join(details), letters)
        axes.text(right + 0.1, y, "\n".join(lines), fontsize=8, va="center", in_layout=False)
        skips = [source for source, back in layer.reads if not back and source < place - 1]
        for source in [*layer.sources, *skips]:
            if source == place - 1 and not steps:
                ends, bend = [((left + right) / 2, height) for height in (top - rise, bottom)], 0.0
            else:
                ends, bend = [(left, source * rise), (left, y)], -0.8 / max((place - source) * rise, 1.6)
            _arrow(axes, ends[0], ends[1], bend=bend)
    axes.set(xlim=(0, width), ylim=(-rise / 2, (len(maps) - 0.5) * rise), aspect="auto")
    axes.set_axis_off()


def _frontier_words(layer: LayerMap, place: int) -> str:
    """The positions, which the picture shows, and then the values that they hold."""
    if not layer.frontier:
        return ""
    names = ("patch", "patches") if place == 0 else ("position", "positions")
    where = "frontier" if Sees.FRONTIER in layer.sides else "frontier inside it"
    return f"{where}: {counted(layer.frontier_places, *names)} with {counted(layer.frontier, 'value')}"


def _draw_steps(axes: Axes, maps: list[LayerMap], place: int, steps: range, left: float, rise: float) -> None:
    """A numbered box for each position. A layer that ends before these steps do shows its last ones."""
    [sides], y = maps[place].sides, place * rise
    shown = range(len(sides))[: steps.stop][-len(steps) :]
    for column, step in enumerate(shown):
        x, side = left + (column + 0.5) * _STEP_INCHES, sides[step]
        axes.add_patch(Rectangle((x - 0.13, y - 0.1), 0.26, 0.2, fc=_SIDES[side][0], ec=GREY, lw=0.5))
        _label(axes, x, y, str(step), "white" if side in (Sees.ROWS_ONLY, Sees.FRONTIER) else "black")
        for source, back in maps[place].reads:
            if back and step:
                start = max(x - _STEP_INCHES + 0.13, left), source * rise
                _arrow(axes, start, (x - 0.13, y), VERMILION)
            elif source == place - 1 and not back:
                _arrow(axes, (x, y - rise + 0.1), (x, y - 0.1))
    if shown.stop < len(sides):
        axes.text(left + len(shown) * _STEP_INCHES, y, "…", fontsize=8, ha="center", va="center")


def _arrow(axes: Axes, start: Point, end: Point, colour: str = "#556070", bend: float = 0) -> None:
    style = {"arrowstyle": "->", "color": colour, "connectionstyle": f"arc3,rad={bend}"}
    axes.annotate("", end, start, arrowprops=style | {"shrinkA": 0, "shrinkB": 0})


def _draw_graph(axes: Axes, drawing: Drawing, is_row: NDArray[np.bool_]) -> None:
    places, links = np.array(drawing.places), np.array(drawing.links, int).reshape(-1, 2)
    crosses = is_row[links[:, 0]] != is_row[links[:, 1]]
    size = min(200, 8000 / len(places))
    thickness = np.where(crosses, 1.6, 0.8) * min(1, max(size / 40, 0.2))
    colours = np.where(crosses, VERMILION, GREY)
    axes.add_collection(LineCollection(list(places[links]), colors=colours, linewidths=thickness))
    axes.scatter(places[:, 0], places[:, 1], s=size, c=np.where(is_row, BLUE, ORANGE), linewidths=0, zorder=3)
    if len(places) <= _MOST_CELLS_OUTLINED:
        for vertex, (x, y) in enumerate(places):
            ink = "white" if is_row[vertex] else "black"
            axes.text(x, y, str(vertex), color=ink, fontsize=7.5, ha="center", va="center_baseline")
    axes.set(xlim=(-0.15, 1.15), ylim=(1.08, -0.08))
    axes.set_axis_off()
