"""The rank as the weights vary: at random in `histogram`, and along a line in `path`."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from math import ceil, log10

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from expressive.analysis.survey import Survey, survey
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import build
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.numerics.distributions import DISTRIBUTIONS
from expressive.search.rank.strategies import structural_upper
from expressive.views.interpolation import Line, Stop, interpolate
from expressive.views.plots import canvas
from expressive.views.plots.canvas import BLUE, GREY, ORANGE, VERMILION, Measured, Plot
from expressive.views.subject import Subject
from expressive.views.words import amount, between, counted

_MOST_BARS = 100


def histogram(subject: Subject) -> Measured:
    nets = _networks(subject)
    surveys = [_survey(subject, net, index, len(nets)) for index, net in enumerate(nets)]
    return Measured(surveys, partial(_draw_histogram, subject, surveys))


@canvas.styled()
def _draw_histogram(subject: Subject, surveys: list[Survey], width: float) -> Plot:
    nets = [found.network for found in surveys]
    largest = max(max([*found.histogram, *found.at_least]) for found in surveys)
    bounds = [structural_upper(build(net), subject.rows).value for net in nets]
    # The axis takes in an upper bound, unless that would crowd the bars into a corner.
    reach = max(largest, 1, *(bound for bound in bounds if bound <= 4 * largest))
    distribution = DISTRIBUTIONS[subject.distribution].words
    title = f"Rank in {counted(subject.trials, 'draw')} of weights, {distribution}"
    height = 0.55 + (1.05 if width > 5 else 1.3) * len(nets)
    about = subject.heading(f"seed {subject.effort.seed}")
    figure = canvas.new_plot(width, height, title, about, _caption(subject, surveys))
    panels = figure.subplots(len(nets), sharex=True, squeeze=False)[:, 0]
    for axes, found, bound in zip(panels, surveys, bounds):
        _bars(axes, found, reach // _MOST_BARS + 1)
        if bound <= reach:
            axes.axvline(bound, color=VERMILION, linestyle="--", linewidth=1, zorder=0)
        lines = [f"{_panel_title(found)};", f"at most {amount(bound)} for all weights"]
        crowded = len(" ".join(lines)) > (width - 1) * canvas.LETTERS_PER_INCH
        axes.set_title(("\n" if crowded else " ").join(lines), loc="left", pad=3)
    panels[-1].set(xlabel="rank of the matricization", xlim=(-0.6 - reach / 100, reach * 1.02 + 0.6))
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    figure.supylabel("share of draws", fontsize=9)
    return figure


def _networks(subject: Subject) -> list[Network]:
    """One for each of the given widths, or else the network between its half and its double."""
    net = network_of(subject.graph)
    if subject.widths:
        return [net.with_channels(width) for width in subject.widths]
    nets = []
    for factor in (0.5, 1, 2):
        channels = [min(ceil(factor * width), MAX_CHANNELS) for width in net.channels]
        with suppress(ExpressiveError):  # Groups or heads may not divide the half.
            nets.append(net.with_channels(channels))
    return list(dict.fromkeys(nets))


def _survey(subject: Subject, net: Network, index: int, count: int) -> Survey:
    def progress(done: int, total: int | None) -> None:
        subject.progress(index * subject.trials + done, count * subject.trials)

    effort = subject.quick()
    return survey(build(net), subject.rows, subject.trials, subject.distribution, effort, progress=progress)


def _bars(axes: Axes, found: Survey, step: int) -> None:
    """Bars of `step` ranks each. Draws that only gave a lower bound are hatched, on top of the others."""
    ranks = sorted({*found.histogram, *found.at_least})
    kinds = found.histogram, found.at_least
    shares = [[counts.get(rank, 0) / found.trials for rank in ranks] for counts in kinds]
    edges = [edge - 0.5 for edge in range(0, ranks[-1] + step + 1, step)]
    axes.hist([ranks, ranks], edges, weights=shares, stacked=True, color=[BLUE, ORANGE], rwidth=0.85)
    for bar in axes.containers[1]:
        bar.set_hatch("///")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def _panel_title(found: Survey) -> str:
    channels = found.network.channels
    listed = ", ".join(map(str, channels[:6])) + (", ..." if len(channels) > 6 else "")
    name = counted(channels[0], "channel") if len(set(channels)) == 1 else f"channels {listed}"
    median = "hatched is a lower bound" if found.median is None else f"median {amount(found.median)}"
    return f"{name}: {median}"


def _caption(subject: Subject, surveys: list[Survey]) -> str:
    proved, probable = sum(found.proved for found in surveys), sum(found.probable for found in surveys)
    caption = f"Each draw's rank is for its own weights, in exact arithmetic: {proved:,} are proved"
    if probable:
        failure = max(found.failure for found in surveys)
        caption += f", and {probable:,} are each wrong with probability at most {failure:.1g}"
    if unsettled := sum(sum(found.at_least.values()) for found in surveys):
        side = subject.quick().max_side
        caption += f"; {unsettled:,} give only a lower bound, as the largest matrix has side {side:,}"
    return f"{caption}. A dashed line is a proved bound for all weights."


def path(subject: Subject) -> Measured:
    line = interpolate(subject)
    return Measured(line, partial(_draw_path, subject, line))


@canvas.styled()
def _draw_path(subject: Subject, line: Line, width: float) -> Plot:
    stops = line.stops
    easy, hard = stops[0], stops[-1]
    first = between(easy.lower, easy.upper)
    last = f"at least {amount(hard.lower)}" if hard.lower < hard.upper else amount(hard.lower)
    title = f"Proved rank: {first} for the easy weights, and {last} for the hard ones"
    about = replace(subject, rows=line.rows).heading()
    figure = canvas.new_plot(width, 3.2, title, about, f"{line.caption} {hard.meaning}")
    axes = figure.subplots()
    axes.plot(*_points(stops), color=GREY, linewidth=0.8, linestyle=":")
    handles = []
    mark = partial(axes.plot, markersize=5, clip_on=False)
    for inside, exact in product((True, False), repeat=2):
        colour, shape, place = (ORANGE, "s", "in the box") if inside else (BLUE, "o", "outside the box")
        marker, label = (shape, f"the rank, {place}") if exact else ("^", f"a lower bound, {place}")
        if group := [stop for stop in stops if stop.inside == inside and (stop.lower == stop.upper) == exact]:
            handles += mark(*_points(group), marker, color=colour, label=label)
    if line.limit:
        height = log10(line.limit)
        handles.append(axes.axhline(height, color=VERMILION, linestyle="--", label=line.limit_label))
    top = log10(max(2, line.limit or 1, *(stop.lower for stop in stops)))
    axes.set(xlabel="t, from the easy weights (0) to the hard ones (1)", ylabel="rank", ylim=(0, 1.05 * top))
    canvas.label_logarithms(axes.yaxis, top)
    canvas.legend_below(figure, handles, 3.2)
    return figure


def _points(stops: list[Stop]) -> tuple[list[float], list[float]]:
    return [float(stop.t) for stop in stops], [log10(max(stop.lower, 1)) for stop in stops]
