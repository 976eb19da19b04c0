"""The rank as the weights vary: at random in `histogram`, and along a line in `path`."""

import textwrap
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from math import ceil, log10
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from expressive.analysis.rank import quantifier_of, rank
from expressive.analysis.survey import Survey, survey
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.numerics.distributions import DISTRIBUTIONS
from expressive.search.bounds import Effort
from expressive.search.rank.strategies import structural_upper
from expressive.views.interpolation import Line, Stop, interpolate
from expressive.views.plots import canvas
from expressive.views.plots.canvas import BLUE, GREEN, GREY, ORANGE, VERMILION, Measured, Plot
from expressive.views.subject import DEFAULT_TRIALS, Subject
from expressive.views.words import amount, between, counted

_MOST_BARS = 100
_FIRST_TRIALS = 3
_FURTHEST = 100  # The axis ends within this factor of the largest rank that was drawn.


class Panel(NamedTuple):
    """The draws at one width, and a bound for all weights. `usual` is the rank of almost all weights.

    That is looked for only where some draws gave a mere lower bound, and is None unless it is proved.
    """

    survey: Survey
    bound: int
    usual: int | None


def histogram(subject: Subject) -> Measured:
    nets = _networks(subject)
    panels = [_panel(subject, net, index, len(nets)) for index, net in enumerate(nets)]
    return Measured([panel.survey for panel in panels], partial(_draw_histogram, subject, panels))


@canvas.styled()
def _draw_histogram(subject: Subject, panels: list[Panel], width: float) -> Plot:
    reach, distribution = _reach(panels), DISTRIBUTIONS[subject.distribution].words
    title = f"The rank of random weights, {distribution}"
    titles = [
        textwrap.wrap(_panel_title(panel), int((width - 1) * canvas.LETTERS_PER_INCH)) for panel in panels
    ]
    height = 0.55 + sum(0.9 + 0.15 * len(lines) for lines in titles)
    about = subject.heading(f"seed {subject.effort.seed}")
    figure = canvas.new_plot(
        width, height, title, about, _caption(subject, [panel.survey for panel in panels])
    )
    all_axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, panel, lines in zip(all_axes, panels, titles):
        _bars(axes, panel, reach)
        if panel.bound <= reach:
            axes.axvline(panel.bound, color=VERMILION, linestyle="--", linewidth=1, zorder=0)
        axes.set_title("\n".join(lines), loc="left", pad=3)
    all_axes[-1].set(xlabel="rank of the table of scores", xlim=(-0.6 - reach / 100, reach * 1.02 + 0.6))
    all_axes[-1].xaxis.set_major_locator(MaxNLocator(int(1.5 * width), integer=True, steps=[1, 2, 5, 10]))
    figure.supylabel("share of draws", fontsize=9)
    return figure


def _reach(panels: list[Panel]) -> int:
    """Where the axis ends. It takes in an upper bound, unless that would crowd the bars into a corner."""
    largest = max(max([1, *panel.survey.histogram, *panel.survey.at_least]) for panel in panels)
    ends = [panel.bound for panel in panels if panel.bound <= 4 * largest]
    for panel in panels:
        if panel.survey.at_least:  # Its band needs room.
            ends.append(panel.bound if panel.bound <= _FURTHEST * largest else 4 * largest)
    return max([largest, *ends])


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


def _panel(subject: Subject, net: Network, index: int, count: int) -> Panel:
    def progress(done: int, total: int | None) -> None:
        subject.progress(index * subject.trials + done, count * subject.trials)

    graph, effort = build(net), subject.for_many_weights()

    found = _first_draws(net, subject.rows, min(_FIRST_TRIALS, subject.trials), subject.distribution, effort)
    # Draws that give only lower bounds show the side of the largest matrix, and more would show the same.
    is_worth_more = bool(found.histogram) or subject.trials > DEFAULT_TRIALS
    if found.trials < subject.trials and is_worth_more:
        found = survey(graph, subject.rows, subject.trials, subject.distribution, effort, progress=progress)
    usual = None
    if found.at_least and quantifier_of(graph) == "almost-all":
        proved = rank(graph, subject.rows, effort=effort)
        usual = proved.lower if proved.lower == proved.upper else None
    return Panel(found, structural_upper(graph, subject.rows).value, usual)


@lru_cache(12)
def _first_draws(net: Network, rows: Rows, trials: int, distribution: str, effort: Effort) -> Survey:
    """They are remembered, since the explorer asks again with more trials."""
    return survey(build(net), rows, trials, distribution, effort)


def _bars(axes: Axes, panel: Panel, reach: int) -> None:
    """A bar for each exact rank. Draws that gave a lower bound are a band over the ranks they may have."""
    found, step = panel.survey, reach // _MOST_BARS + 1
    if found.histogram:
        edges = [edge - 0.5 for edge in range(0, max(found.histogram) + step + 1, step)]
        shares = [count / found.trials for count in found.histogram.values()]
        axes.hist(list(found.histogram), edges, weights=shares, color=BLUE, rwidth=0.85)
    if found.at_least:
        start, share = min(found.at_least), sum(found.at_least.values()) / found.trials
        end = min(panel.bound, 2 * reach)
        axes.fill_between([start, end], share, facecolor="none", edgecolor=ORANGE, hatch="///", zorder=0)
    if panel.usual is not None and panel.usual <= reach:
        axes.plot(panel.usual, 1, "D", color=GREEN, clip_on=False)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def _panel_title(panel: Panel) -> str:
    found, channels = panel.survey, panel.survey.network.channels
    listed = ", ".join(map(str, channels[:6])) + (", ..." if len(channels) > 6 else "")
    name = counted(channels[0], "channel") if len(set(channels)) == 1 else f"channels {listed}"
    if found.median is None:
        share = f"{sum(found.at_least.values()):,}" if found.histogram else "all"
        seen = f"{share} only shown to be at least {amount(min(found.at_least))}"
    else:
        seen = f"median {amount(found.median)}"
    proved = f"at most {amount(panel.bound)} for all weights"
    if panel.usual is not None:
        proved = f"proved to be {amount(panel.usual)} for almost all weights (◆)"
    return f"{name}, {counted(found.trials, 'draw')}: {seen}; {proved}"


def _caption(subject: Subject, surveys: list[Survey]) -> str:
    exact = sum(found.proved + found.probable for found in surveys)
    # The chance that any rank is wrong is at most the sum of their chances.
    chance = sum(found.probable * found.failure for found in surveys)
    sentences = []
    if exact:
        unless = f", except with a chance of about {min(chance, 1):.1g} at most" if chance else ""
        sentences.append(f"The bars show {counted(exact, 'exact rank')}{unless}.")
    if unsettled := sum(sum(found.at_least.values()) for found in surveys):
        side = subject.for_many_weights().max_side
        sentences.append(
            f"For {counted(unsettled, 'draw')}, matrices of side {side:,} gave only a lower bound, "
            "so the rank lies somewhere in the hatched band. A larger --max-side shows more."
        )
    if any(found.trials < subject.trials for found in surveys):
        sentences.append("Where the first draws gave only lower bounds, no more were made.")
    return " ".join([*sentences, "A dashed line is a proved bound for all weights."])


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
