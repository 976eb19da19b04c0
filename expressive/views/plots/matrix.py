"""The matricization as a heat map."""

from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import Normalize, SymLogNorm
from numpy.typing import NDArray

from expressive.analysis.rank import Rank, rank
from expressive.checker.arithmetic.forward import grid_tensor
from expressive.checker.arithmetic.matrices import matricize
from expressive.errors import ExpressiveError
from expressive.numerics.arithmetic import FLOATS
from expressive.views.plots.canvas import Plot, described, new_plot
from expressive.views.subject import Subject
from expressive.views.words import between

MOST_ENTRIES = 2**16

_MOST_LABELS = 16
_WIDEST_LINEAR_RANGE = 8  # The largest score, over the median one.


class Scores(NamedTuple):
    matrix: NDArray[np.float64]
    rank: Rank
    source: str


def measure(subject: Subject) -> Scores:
    graph, rows, templates = subject.graph, subject.rows, subject.graph.net.templates
    if graph.size > 16 or templates**graph.size > MOST_ENTRIES:
        raise ExpressiveError(
            f"The matricization has {templates}^{graph.size} entries, and a heat map shows at most "
            f"{MOST_ENTRIES:,}, of 16 patches. Use fewer patches or templates."
        )
    weights, source = subject.chosen_weights()
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = matricize(grid_tensor(graph, weights, FLOATS), rows)
    if not np.isfinite(matrix).all():
        raise ExpressiveError("the scores overflow floating point. Scale the weights down.")
    return Scores(matrix.astype(np.float64), rank(graph, rows, weights, subject.effort), source)


def draw(subject: Subject, scores: Scores, width: float) -> Plot:
    graph, rows, templates = subject.graph, subject.rows, subject.graph.net.templates
    matrix, found, source = scores
    caption = (
        f"The score of every input, under {source}. A row fixes the templates of the row patches, "
        "first patch slowest, and a column those of the others. The rank is computed exactly, "
        "not from the colours."
    )
    shape = f"{len(matrix):,} × {matrix.shape[1]:,}"
    title = f"The {shape} matricization: rank {between(found.lower, found.upper)} for these weights"
    figure = new_plot(width, min(width, 4.0) - 0.4, title, described(subject, source=source), caption)
    axes = figure.subplots()
    colours, scale = _colours(matrix)
    image = axes.imshow(matrix, aspect="auto", interpolation="none", cmap=colours, norm=scale)
    axes.set_box_aspect(np.clip(len(matrix) / matrix.shape[1], 0.5, 1))
    axes.spines[:].set_visible(True)
    _label(axes.yaxis, "row", templates, len(rows))
    _label(axes.xaxis, "column", templates, graph.size - len(rows))
    is_logarithmic = isinstance(image.norm, SymLogNorm)
    label = "score, on a logarithmic scale" if is_logarithmic else "score"
    bar = figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.04, 1)), label=label, format="%.3g")
    bar.minorticks_off()
    return figure


def _colours(matrix: NDArray[np.float64]) -> tuple[str, Normalize]:
    """Products spread over many powers of ten, and a linear scale would leave all but a few of them white."""
    most = np.abs(matrix).max()
    name, low, high = ("PuOr", -most, most) if matrix.min() < 0 < matrix.max() else ("cividis", None, None)
    usual = np.median(np.abs(matrix[matrix != 0])) if most else 0
    if most <= _WIDEST_LINEAR_RANGE * usual:
        return name, Normalize(low, high)
    return name, SymLogNorm(10 ** np.floor(np.log10(usual) - 1), vmin=low, vmax=high)


def _label(axis: Axis, side: str, templates: int, patches: int) -> None:
    """Name each line by its templates where they fit, and else by its number."""
    if templates**patches > _MOST_LABELS or templates > 10:
        axis.set_label_text(f"{side} number")
        return
    names = ["".join(map(str, digits)) for digits in product(range(templates), repeat=patches)]
    axis.set_ticks(range(len(names)), names, fontsize=7, rotation=90 * (side == "column" and len(names) > 8))
    axis.set_label_text(f"templates of the {side} patches")
