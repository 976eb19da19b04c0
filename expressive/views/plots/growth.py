"""What size buys: the figure `growth`, over the patches or the layers, and that of `allocate`."""

from functools import partial
from itertools import accumulate, product
from math import inf, log10, nan

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from expressive.analysis.allocation import Allocation
from expressive.analysis.depth import Depth, depth_efficiency
from expressive.analysis.overview import configured
from expressive.analysis.rank import Rank, rank
from expressive.checker.graph.graph import build
from expressive.inputs.network import Network, has_pooling_to_vary, network_of
from expressive.views.family_sizes import family_sizes
from expressive.views.plots import TEXT_WIDTH, canvas
from expressive.views.plots.canvas import BLUE, GREEN, GREY, PURPLE, VERMILION, Measured, Plot
from expressive.views.subject import Subject, configuration_index
from expressive.views.summaries.depth import rivals_note
from expressive.views.words import QUANTIFIERS, amount, configuration, headline, partition

Point = tuple[int, float]  # A size, and the logarithm of a bound.

_LEAST_DEPTHS, _MOST_DEPTHS = 4, 8
_INCHES_OF_A_LETTER = 0.07
_ARROW_UP = Path([(-0.3, 0), (0.3, 0), (0, 0), (0, 1), (-0.25, 0.65), (0, 1), (0.25, 0.65)])
_STYLES = ((BLUE, "o"), (VERMILION, "s"), (GREEN, "^"), (PURPLE, "D"))


def growth(subject: Subject) -> Measured:
    """The shallow channels against the patches or, for a kind whose depth is free, the rank against that."""
    if subject.graph.net.kind == "conv":
        series = _measure_sizes(subject)
        return Measured(series, partial(_draw_sizes, subject, series))
    ranks = _measure_depths(subject)
    return Measured(ranks, partial(_draw_depths, subject, ranks))


@canvas.styled()
def _draw_sizes(subject: Subject, series: list[list[Depth]], width: float) -> Plot:
    net = network_of(subject.graph)
    title = "Channels that one layer of 1x1 convolutions needs, as N grows"
    figure = canvas.new_plot(width, 3.6, title, headline(net, operators=False), _caption(series))
    axes = figure.subplots()
    needs = [found.shallow_channels for line in series for found in line]
    top = max([1.0, *(log10(channels) for channels in needs if not isinstance(channels, str))])
    beyond = 1.2 * top  # The height that stands for infinity.
    handles: list[Line2D] = []
    weaker_key: list[Line2D] = []
    for line, (colour, marker) in zip(series, _STYLES):
        fill = colour if line[-1].of == "almost-all" else "white"
        label = f"{configuration(line[-1].network)}: {QUANTIFIERS[line[-1].of]}"
        plot = partial(axes.plot, color=colour, marker=marker, markerfacecolor=fill, label=label)
        points = [(found.network.size, found.shallow_channels) for found in line]
        bounded = [(size, log10(channels)) for size, channels in points if not isinstance(channels, str)]
        unbounded = [(size, beyond) for size, channels in points if isinstance(channels, str)]
        weaker = _weaker(bounded, next((size for size, _ in unbounded), inf))
        drawn = [
            plot(*_line(part, weaker), ms=5, lw=1, clip_on=False) for part in (bounded, unbounded) if part
        ]
        handles += drawn[0]
        weaker_key = _draw_weaker(axes, weaker, colour) or weaker_key
    handles += weaker_key
    canvas.label_logarithms(axes.yaxis, top)
    if "infinite" in needs:
        axes.set_yticks([beyond], ["∞"], minor=True, fontsize=12)
    axes.set(xlabel="patches N", ylabel="shallow channels, at least", xlim=(0, None))
    axes.set_ylim(-0.04 * top, (beyond if "infinite" in needs else top) + 0.05 * top)
    axes.xaxis.set_major_locator(MaxNLocator(8 if width > 5 else 4, integer=True, steps=[1, 2, 4, 8, 10]))
    handles.append(axes.axvline(net.size, color=GREY, linestyle=":", zorder=0, label="this network's size"))
    longest = max(len(str(handle.get_label())) for handle in handles)
    canvas.legend_below(figure, handles, max(3.2, longest * _INCHES_OF_A_LETTER))
    return figure


def _weaker(bounds: list[Point], infinite_from: float = inf) -> list[Point]:
    """The lower bounds that are below an earlier one. A line down to them would look like a fall."""
    highest = accumulate((height for _, height in bounds), max)
    return [
        (size, height) for (size, height), top in zip(bounds, highest) if height < top or size > infinite_from
    ]


def _line(points: list[Point], gaps: list[Point]) -> tuple[list[int], list[float]]:
    """The coordinates of a line that is broken at the gaps, where its height is not proved."""
    return [size for size, _ in points], [nan if point in gaps else point[1] for point in points]


def _draw_weaker(axes: Axes, points: list[Point], colour: str) -> list[Line2D]:
    """Arrows that point up, and their entry for the legend if there are any."""
    if not points:
        return []
    arrows = partial(Line2D, marker=_ARROW_UP, markersize=16, linestyle="", fillstyle="none", clip_on=False)
    axes.add_line(arrows(*zip(*points), color=colour))
    return [arrows([], [], color=GREY, label="a weaker bound, not a proved fall")]


def _measure_sizes(subject: Subject) -> list[list[Depth]]:
    """A line for each of the three configurations, and one for the network's own if that is another."""
    own = network_of(subject.graph)
    has_usual_layers = any(each.layers == own.layers for each in configured(own).values())
    is_usual = has_usual_layers or configuration_index(own) is not None

    def variants(net: Network) -> list[Network]:
        if not has_pooling_to_vary(own):
            return [net]
        usual = list(configured(net).values())
        return usual if is_usual else [*usual, net]

    family = [variants(member) for member in family_sizes(subject.graph)]
    series: list[list[Depth]] = [[] for _ in family[0]]
    for done, (nets, line) in enumerate(product(family, range(len(series)))):
        subject.progress(done, len(family) * len(series))
        # The network's own size gets the full effort, so that its point is what `depth` prints.
        effort = subject.effort if nets[line].shape == own.shape else subject.quick(128)
        found = depth_efficiency(build(nets[line]), effort=effort)
        if found.rival:
            series[line].append(found)
    return [line for line in series if line]


def _caption(series: list[list[Depth]]) -> str:
    rivals = rivals_note([line[-1].rival for line in series if line[-1].rival], "line")
    caption = (
        "Each point is a proved lower bound on the channels of a shallow rival, for almost all weights of "
        f"the deep network (filled) or for some (hollow). {rivals} The axis is logarithmic, so a straight "
        f"rise is exponential. The family is {series[0][-1].family}."
    )
    unbounded = any(found.shallow_channels == "infinite" for line in series for found in line)
    return f"{caption} At ∞, no number of channels suffices." if unbounded else caption


def _measure_depths(subject: Subject) -> list[Rank]:
    """The network without its top layers, and with its last one repeated."""
    net, ranks = subject.graph.net, []
    kept = {"activation": net.get("activation")}  # Its default follows the poolings, of which some may go.
    deepest = min(max(len(net.layers), _LEAST_DEPTHS), _MOST_DEPTHS)
    depths = sorted({*range(1, deepest + 1), len(net.layers)})
    for done, depth in enumerate(depths):
        subject.progress(done, len(depths))
        fitted = {key: (values + values[-1:] * depth)[:depth] for key, values in net.lists.items()}
        effort = subject.effort if depth == len(net.layers) else subject.quick(128)
        ranks.append(rank(build(net.replace(**kept | fitted, layers=depth)), subject.rows, effort=effort))
    return ranks


@canvas.styled()
def _draw_depths(subject: Subject, ranks: list[Rank], width: float) -> Plot:
    caption = (
        f"The rank for {QUANTIFIERS[ranks[0].of]} is proved to lie between the two lines. A deeper network "
        "repeats the last layer. The scale is logarithmic, so a straight rise is exponential."
    )
    figure = canvas.new_plot(width, 3.2, "The rank, as layers are added", subject.heading(), caption)
    axes = figure.subplots()
    depths = [len(found.network.layers) for found in ranks]
    lower = [log10(max(found.lower, 1)) for found in ranks]
    upper = [log10(max(found.upper, 1)) for found in ranks]
    axes.fill_between(depths, lower, upper, color=BLUE, alpha=0.12, linewidth=0)
    bounds = list(zip(depths, lower))
    exact = {depth for depth, found in zip(depths, ranks) if found.lower == found.upper}  # These really fall.
    weaker = [(depth, height) for depth, height in _weaker(bounds) if depth not in exact]
    handles = [
        *axes.plot(depths, upper, "v--", color=VERMILION, linewidth=1, label="at most", clip_on=False),
        *axes.plot(*_line(bounds, weaker), "^-", color=BLUE, linewidth=1, label="at least", clip_on=False),
        *_draw_weaker(axes, weaker, BLUE),
        axes.axvline(len(subject.graph.net.layers), color=GREY, linestyle=":", label="this network"),
    ]
    top = max(0.5, *upper)
    canvas.label_logarithms(axes.yaxis, top)
    axes.set(xlabel="layers", ylabel="rank", ylim=(0, 1.05 * top))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.legend_below(figure, handles, 2.4 if weaker else 1.2)
    return figure


@canvas.styled()
def draw_allocation(found: Allocation) -> Plot:
    """The proved rank that each budget of weights buys."""
    caption = (
        "Each point is a choice of channels: its number of weights, and a rank that it is proved to reach on "
        "every partition asked for. Better channels may exist below the largest budget. No channels within "
        "that budget pass the dashed line."
    )
    net = found.network
    title = f"{amount(found.parameters)} weights reach a rank of {amount(found.lower)}"
    about = "; ".join([headline(net), *(partition(net, each.rows) for each in found.ranks)])
    weights = [log10(point.parameters) for point in found.curve]
    ranks = [log10(max(point.lower, 1)) for point in found.curve]
    figure = canvas.new_plot(TEXT_WIDTH, 3, title, about, caption)
    axes = figure.add_subplot(xlabel="Weights", ylabel="Proved rank")
    handles = [
        *axes.plot(weights, ranks, "o-", color=BLUE, drawstyle="steps-post", label="Best channels found"),
        axes.axhline(log10(found.ceiling), color=VERMILION, linestyle="--", label="Upper bound"),
        axes.axvline(log10(found.budget), color=GREY, linestyle=":", label="Budget"),
    ]
    shown = axes.get_xlim()
    canvas.label_logarithms(axes.xaxis, shown[1])
    canvas.label_logarithms(axes.yaxis, log10(found.ceiling))
    axes.set_xlim(shown)
    canvas.legend_below(figure, handles, 1.6)
    return figure
