"""The channels that a shallow network needs, against N, in each configuration."""

from itertools import product
from math import log10
from typing import Any

from matplotlib.ticker import MaxNLocator

from expressive.analysis.comparison import configured
from expressive.analysis.depth import Depth, depth_efficiency
from expressive.checker.graph.graph import build
from expressive.inputs.network import Network, network_of
from expressive.views.family_sizes import family_sizes
from expressive.views.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    PURPLE,
    VERMILION,
    Plot,
    label_logarithms,
    legend_below,
    new_plot,
)
from expressive.views.subject import Subject, configuration_index
from expressive.views.summaries.depth import rivals_note
from expressive.views.words import QUANTIFIERS, configuration, headline

_STYLES = ((BLUE, "o"), (VERMILION, "s"), (GREEN, "^"), (PURPLE, "D"))


def draw(subject: Subject, series: list[list[Depth]], width: float) -> Plot:
    net = network_of(subject.graph)
    title = "Channels that one layer of 1x1 convolutions needs, as N grows"
    figure = new_plot(width, 3.6, title, headline(net, operators=False), _caption(series))
    axes = figure.subplots()
    needs = [found.shallow_channels for line in series for found in line]
    top = max([1.0, *(log10(channels) for channels in needs if not isinstance(channels, str))])
    beyond, handles = 1.2 * top, []
    for line, (colour, marker) in zip(series, _STYLES):
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 5, "clip_on": False}
        style |= {"linewidth": 1, "markerfacecolor": colour if line[-1].of == "almost-all" else "white"}
        points = [(found.network.size, found.shallow_channels) for found in line]
        bounded = [(size, log10(channels)) for size, channels in points if not isinstance(channels, str)]
        unbounded = [(size, beyond) for size, channels in points if isinstance(channels, str)]
        label = f"{configuration(line[-1].network)}: {QUANTIFIERS[line[-1].of]}"
        drawn = [axes.plot(*zip(*part), label=label, **style) for part in (bounded, unbounded) if part]
        handles += drawn[0]
    label_logarithms(axes.yaxis, top)
    if "infinite" in needs:
        axes.set_yticks([beyond], ["∞"], minor=True, fontsize=12)
    axes.set(xlabel="patches N", ylabel="shallow channels, at least", xlim=(0, None))
    axes.set_ylim(-0.04 * top, (beyond if "infinite" in needs else top) + 0.05 * top)
    axes.xaxis.set_major_locator(MaxNLocator(8 if width > 5 else 4, integer=True, steps=[1, 2, 4, 8, 10]))
    handles.append(axes.axvline(net.size, color=GREY, linestyle=":", zorder=0, label="this network's size"))
    legend_below(figure, handles, 3.2)
    return figure


def measure(subject: Subject) -> list[list[Depth]]:
    """A line for each of the three configurations, and one for the network's own if that is another."""
    own = subject.graph.net
    other = configuration_index(own) is None  # type: ignore[arg-type]

    def variants(net: Network) -> list[Network]:
        return [*configured(net).values(), *[net] * other]

    family = [variants(member) for member in family_sizes(subject.graph)]
    series: list[list[Depth]] = [[] for _ in family[0]]
    for done, (nets, line) in enumerate(product(family, range(len(series)))):
        subject.progress(done, len(family) * len(series))
        # The network's own size gets the full effort, so that its point is what `depth` prints.
        effort = subject.effort if nets[line].shape == own.shape else subject.quick(128)
        found = depth_efficiency(build(nets[line]), effort=effort)
        series[line] += [found] if found.rival else []
    return [line for line in series if line]


def _caption(series: list[list[Depth]]) -> str:
    rivals = rivals_note([line[-1].rival for line in series if line[-1].rival], "line")
    caption = (
        "Each point is a proved lower bound on the channels of a shallow rival, for almost all weights of "
        f"the deep network (filled) or for some (hollow). {rivals} The axis is logarithmic, so a straight "
        f"rise is exponential. The family is {series[0][-1].family}."
    )
    unbounded = any(found.shallow_channels == "infinite" for line in series for found in line)
    return caption + " At ∞, no number of channels suffices." * unbounded
