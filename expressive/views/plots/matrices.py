"""The matricization as a heat map, and its singular values: of a network, or of a trained model."""

from dataclasses import replace
from functools import partial
from itertools import cycle, product

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.ticker import Formatter, MaxNLocator
from numpy.typing import NDArray

from expressive.analysis import spectrum as spectra
from expressive.analysis.rank import Rank, rank
from expressive.analysis.spectrum import ModelSpectrum, Spectrum
from expressive.checker.arithmetic.forward import grid_tensor
from expressive.checker.arithmetic.matrices import matricize
from expressive.checker.graph.weights import Weights
from expressive.errors import ExpressiveError
from expressive.numerics.float_matrix import float_entries, singular_values
from expressive.numerics.floats import FLOATS
from expressive.search.rank.minor import find_minor
from expressive.views.plots import TEXT_WIDTH, canvas
from expressive.views.plots.canvas import BLUE, GREEN, GREY, PURPLE, VERMILION, Measured, Plot
from expressive.views.subject import Subject
from expressive.views.summaries.ranks import blocks, partition_label
from expressive.views.words import between

Scores = NDArray[np.float64]

_MOST_ENTRIES = 2**16
_MOST_LABELS = 16
_WIDEST_LINEAR_RANGE = 8  # The largest score, over the median one.
_FLOOR, _MODEL_FLOOR = 1e-18, 1e-9  # A smaller share of the largest singular value is drawn there.


def matrix(subject: Subject) -> Measured:
    graph, rows, templates = subject.graph, subject.rows, subject.graph.templates
    if graph.size > 16 or templates**graph.size > _MOST_ENTRIES:
        raise ExpressiveError(
            f"The matricization has {templates}^{graph.size} entries, and a heat map shows at most "
            f"{_MOST_ENTRIES:,}, of 16 patches. Use fewer patches or templates."
        )
    weights, source = subject.chosen_weights()
    with np.errstate(over="ignore", invalid="ignore"):
        scores = matricize(grid_tensor(graph, weights, FLOATS), rows)
    if not np.isfinite(scores).all():
        raise ExpressiveError("the scores overflow floating point. Scale the weights down.")
    found = rank(graph, rows, weights, subject.effort)
    return Measured(scores, partial(_draw_matrix, subject, scores.astype(np.float64), found, source))


@canvas.styled()
def _draw_matrix(subject: Subject, scores: Scores, found: Rank, source: str, width: float) -> Plot:
    graph, rows, templates = subject.graph, subject.rows, subject.graph.templates
    caption = (
        f"The score of every input, under {source}. A row fixes the templates of the row patches, "
        "first patch slowest, and a column those of the others. The rank is computed exactly, "
        "not from the colours."
    )
    shape = f"{len(scores):,} × {scores.shape[1]:,}"
    title = f"The {shape} table of scores: rank {between(found.lower, found.upper)} for these weights"
    figure = canvas.new_plot(width, min(width, 4.0) - 0.4, title, subject.heading(source), caption)
    axes = figure.subplots()
    colours, scale = _colours(scores)
    image = axes.imshow(scores, aspect="auto", interpolation="none", cmap=colours, norm=scale)
    axes.set_box_aspect(np.clip(len(scores) / scores.shape[1], 0.5, 1))
    axes.spines[:].set_visible(True)
    _label(axes.yaxis, "row", templates, len(rows))
    _label(axes.xaxis, "column", templates, graph.size - len(rows))
    is_logarithmic = isinstance(image.norm, SymLogNorm)
    label = "score, on a logarithmic scale" if is_logarithmic else "score"
    bar = figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.04, 1)), label=label)
    bar.formatter = _Distinct()
    bar.minorticks_off()
    return figure


class _Distinct(Formatter):
    """Labels with as few digits as tell them apart, and at least 3."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.3g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        for digits in range(3, 18):
            labels = [f"{value:.{digits}g}" for value in values]
            if len(set(labels)) == len(set(values)):
                break
        return labels


def _colours(scores: Scores) -> tuple[str, Normalize]:
    """Products spread over many powers of ten, and a linear scale would leave all but a few of them white."""
    most = np.abs(scores).max()
    name, low, high = ("PuOr", -most, most) if scores.min() < 0 < scores.max() else ("cividis", None, None)
    usual = np.median(np.abs(scores[scores != 0])) if most else 0
    if most <= _WIDEST_LINEAR_RANGE * usual:
        return name, Normalize(low, high)
    return name, SymLogNorm(10 ** np.floor(np.log10(usual) - 1), vmin=low, vmax=high)


def _label(axis: Axis, side: str, templates: int, patches: int) -> None:
    """Name each line by its templates where they fit, and else by its number."""
    if templates**patches > _MOST_LABELS or templates > 10:
        axis.set_label_text(f"{side} number")
        return
    names = ["".join(map(str, digits)) for digits in product(range(templates), repeat=patches)]
    is_crowded = side == "column" and len(names) > 8
    axis.set_ticks(range(len(names)), names, fontsize=7, rotation=90 if is_crowded else 0)
    axis.set_label_text(f"templates of the {side} patches")


def spectrum(subject: Subject) -> Measured:
    weights, source = subject.chosen_weights()
    found = spectra.spectrum(subject.graph, subject.rows, weights, effort=subject.quick(1024))
    part = "matricization" if found.whole else "random submatrix"
    # A witness is zero or constant almost everywhere, so a random sample misses its entries.
    may_miss = not found.whole and (subject.witness or found.rank == 0)
    if may_miss and (minor := _of_a_minor(subject, weights, found)):
        found, part = minor, "submatrix, chosen to be non-singular"
    part = f"{found.shape[0]:,} × {found.shape[1]:,} {part}"
    return Measured(found, partial(_draw_spectrum, subject, found, part, source))


def _of_a_minor(subject: Subject, weights: Weights, sampled: Spectrum) -> Spectrum | None:
    """The spectrum of the largest non-singular minor that is found quickly, if that shows more."""
    minor = find_minor(subject.graph, subject.rows, weights, subject.quick())
    if minor.bound.value <= sampled.rank:
        return None
    values = singular_values(float_entries(subject.graph, weights, subject.rows, *minor.inputs))
    above = sum(value > sampled.tolerance * values[0] for value in values)
    return replace(sampled, shape=(len(values), len(values)), values=values, rank=above)


@canvas.styled()
def _draw_spectrum(subject: Subject, found: Spectrum, part: str, source: str, width: float) -> Plot:
    caption = (
        f"Singular values of the {part} under {source}. The values past the k-th bound the error of any "
        f"network of rank k. Floating point proves no rank, and values below {_FLOOR:g} are drawn there."
    )
    title = f"Singular values for these weights, in floating point: {found.rank:,} above rounding"
    title += "" if found.whole else f", in a {part}"
    figure = canvas.new_plot(width, 3.0, title, subject.heading(source), caption)
    axes = figure.subplots()
    exponents = np.log10(np.maximum(np.array(found.values) / (found.values[0] or 1), _FLOOR))
    index = range(1, len(exponents) + 1)
    handles = [
        *axes.plot(index, exponents, "o-", color=BLUE, markersize=3, linewidth=0.8, label=part),
        axes.axhline(np.log10(found.tolerance), color=GREY, linestyle="--", label="rounding error"),
    ]
    axes.set(xlabel="index", ylabel="singular value / largest")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    canvas.power_of_ten(axes.yaxis)
    canvas.legend_below(figure, handles, 3.2)
    return figure


@canvas.styled()
def draw_model_spectrum(result: ModelSpectrum) -> Plot:
    caption = (
        "Left: the singular values of the scores less their mean. Right: how many of them hold 99% of the "
        "variation, and the entanglement entropy of the scores. Lines and points are means over the samples, "
        "and bands and bars are ranges. Floating point proves no rank."
    )
    title = "The spectrum of the model, in floating point"
    figure = canvas.new_plot(TEXT_WIDTH, 3.2, title, blocks(result), caption)
    curves, ranks, entropies = figure.subplots(1, 3, width_ratios=(3, 1, 1))
    handles, styles = [], zip(cycle((BLUE, VERMILION, GREEN, PURPLE)), cycle("osD^v"))
    for place, (part, (colour, marker)) in enumerate(zip(result.partitions, styles)):
        count = min(map(len, part.centered_values))
        values = np.array([each[:count] for each in part.centered_values])
        largest = values[:, :1]
        exponents = np.log10(np.maximum(values / np.where(largest, largest, 1), _MODEL_FLOOR))
        index, mean, label = np.arange(1, count + 1), exponents.mean(0), partition_label(part)
        handles += curves.plot(index, mean, f"{marker}-", color=colour, ms=2.5, lw=0.8, label=label)
        curves.fill_between(index, exponents.min(0), exponents.max(0), color=colour, alpha=0.2, lw=0)
        for axes, spread in ((ranks, part.effective_rank), (entropies, part.entropy)):
            axes.vlines(place, spread.low, spread.high, color=colour)
            axes.plot(place, spread.mean, marker, color=colour, ms=4, clip_on=False)
    curves.set(xlabel="index", ylabel="singular value / largest")
    canvas.power_of_ten(curves.yaxis)
    for axis in (curves.xaxis, ranks.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    for axes, name in ((ranks, "effective rank"), (entropies, "entropy, in bits")):
        top = axes.get_ylim()[1] * 1.05
        axes.set(ylabel=name, xticks=[], xlim=(-0.7, len(result.partitions) - 0.3), ylim=(0, top))
    canvas.legend_below(figure, handles, 1.5)
    return figure
