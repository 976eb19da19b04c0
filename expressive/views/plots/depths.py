"""The rank against the number of layers. It is the growth figure of a kind whose depth is free to choose."""

from math import log10

from matplotlib.ticker import MaxNLocator

from expressive.analysis.rank import Rank, rank
from expressive.checker.graph.graph import build
from expressive.views.plots.canvas import (
    BLUE,
    GREY,
    VERMILION,
    Plot,
    described,
    label_logarithms,
    legend_below,
    new_plot,
)
from expressive.views.subject import Subject
from expressive.views.words import QUANTIFIERS

_LEAST_DEPTHS, _MOST_DEPTHS = 4, 8


def measure(subject: Subject) -> list[Rank]:
    """The network without its top layers, and with its last one repeated."""
    net, ranks = subject.graph.net, []
    lists = net.lists
    kept = {"activation": net.get("activation")}  # Its default follows the poolings, of which some may go.
    depths = sorted({*range(1, min(max(len(net.layers), _LEAST_DEPTHS), _MOST_DEPTHS) + 1), len(net.layers)})
    for done, depth in enumerate(depths):
        subject.progress(done, len(depths))
        fitted = {key: (values + values[-1:] * depth)[:depth] for key, values in lists.items()}
        effort = subject.effort if depth == len(net.layers) else subject.quick(128)
        ranks.append(rank(build(net.replace(**kept | fitted, layers=depth)), subject.rows, effort=effort))
    return ranks


def draw(subject: Subject, ranks: list[Rank], width: float) -> Plot:
    caption = (
        f"The rank for {QUANTIFIERS[ranks[0].of]} is proved to lie between the two lines. A deeper network "
        "repeats the last layer. The scale is logarithmic, so a straight rise is exponential."
    )
    figure = new_plot(width, 3.2, "The rank, as layers are added", described(subject), caption)
    axes = figure.subplots()
    depths = [len(found.network.layers) for found in ranks]
    lower, upper = ([log10(max(getattr(found, end), 1)) for found in ranks] for end in ("lower", "upper"))
    axes.fill_between(depths, lower, upper, color=BLUE, alpha=0.12, linewidth=0)
    handles = [
        *axes.plot(depths, upper, "v--", color=VERMILION, linewidth=1, label="at most", clip_on=False),
        *axes.plot(depths, lower, "^-", color=BLUE, linewidth=1, label="at least", clip_on=False),
        axes.axvline(len(subject.graph.net.layers), color=GREY, linestyle=":", label="this network"),
    ]
    top = max(0.5, *upper)
    label_logarithms(axes.yaxis, top)
    axes.set(xlabel="layers", ylabel="rank", ylim=(0, 1.05 * top))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_below(figure, handles, 1.2)
    return figure
