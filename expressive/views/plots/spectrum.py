"""The singular values of the matricization."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from expressive.analysis.spectrum import Spectrum, float_entries, singular_values, spectrum
from expressive.checker.graph.weights import Weights
from expressive.search.rank.minor import find_minor
from expressive.views.plots.canvas import BLUE, GREY, Plot, described, legend_below, new_plot, power_of_ten
from expressive.views.subject import Subject

_FLOOR = 1e-18


class Values(NamedTuple):
    spectrum: Spectrum
    part: str
    source: str


def measure(subject: Subject) -> Values:
    weights, source = subject.chosen_weights()
    found = spectrum(subject.graph, subject.rows, weights, effort=subject.quick(1024))
    part = "matricization" if found.whole else "random submatrix"
    # A witness is zero or constant almost everywhere, so a random sample misses its entries.
    if (
        not found.whole
        and (subject.witness or not found.rank)
        and (minor := _of_a_minor(subject, weights, found))
    ):
        found, part = minor, "submatrix, chosen to be non-singular"
    return Values(found, f"{found.shape[0]:,} × {found.shape[1]:,} {part}", source)


def _of_a_minor(subject: Subject, weights: Weights, sampled: Spectrum) -> Spectrum | None:
    """The spectrum of the largest non-singular minor that is found quickly, if that shows more."""
    minor = find_minor(subject.graph, subject.rows, weights, subject.quick())
    if minor.bound.value <= sampled.rank:
        return None
    values = singular_values(float_entries(subject.graph, weights, subject.rows, *minor.inputs))
    above = sum(value > sampled.tolerance * values[0] for value in values)
    return replace(sampled, shape=(len(values), len(values)), values=values, rank=above)


def draw(subject: Subject, values: Values, width: float) -> Plot:
    found, part, source = values
    caption = (
        f"Singular values of the {part} under {source}. The values past the k-th bound the error of any "
        f"network of rank k. Floating point proves no rank, and values below {_FLOOR:g} are drawn there."
    )
    title = f"Singular values for these weights, in floating point: {found.rank:,} above rounding"
    title += "" if found.whole else f", in a {part}"
    figure = new_plot(width, 3.0, title, described(subject, source=source), caption)
    axes = figure.subplots()
    exponents = np.log10(np.maximum(np.array(found.values) / (found.values[0] or 1), _FLOOR))
    handles = axes.plot(
        range(1, len(exponents) + 1), exponents, "o-", color=BLUE, markersize=3, linewidth=0.8, label=part
    )
    handles.append(
        axes.axhline(np.log10(found.tolerance), color=GREY, linestyle="--", label="rounding error")
    )
    axes.set(xlabel="index", ylabel="singular value / largest")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    power_of_ten(axes.yaxis)
    legend_below(figure, handles, 3.2)
    return figure
