"""The rank over random weights, at several widths."""

from contextlib import suppress

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from expressive.analysis.distributions import DISTRIBUTIONS
from expressive.analysis.survey import Survey, survey
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import build
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of
from expressive.search.rank.strategies import structural_upper
from expressive.views.plots.canvas import BLUE, LETTERS_PER_INCH, ORANGE, VERMILION, Plot, described, new_plot
from expressive.views.subject import Subject
from expressive.views.words import amount, counted

_MOST_BARS = 100


def measure(subject: Subject) -> list[Survey]:
    nets = _networks(subject)
    return [_survey(subject, net, index, len(nets)) for index, net in enumerate(nets)]


def draw(subject: Subject, surveys: list[Survey], width: float) -> Plot:
    nets = [found.network for found in surveys]
    largest = max(max([*found.histogram, *found.at_least]) for found in surveys)
    bounds = [structural_upper(build(net), subject.rows).value for net in nets]
    reach = max(largest, 1, *(bound for bound in bounds if bound <= 4 * largest))
    title = f"Rank in {counted(subject.trials, 'draw')} of weights, {DISTRIBUTIONS[subject.distribution][0]}"
    figure = new_plot(
        width,
        0.55 + (1.05 if width > 5 else 1.3) * len(nets),
        title,
        described(subject, source=f"seed {subject.effort.seed}"),
        _caption(subject, surveys),
    )
    panels = figure.subplots(len(nets), sharex=True, squeeze=False)[:, 0]
    for axes, found, bound in zip(panels, surveys, bounds):
        _bars(axes, found, reach // _MOST_BARS + 1)
        if bound <= reach:
            axes.axvline(bound, color=VERMILION, linestyle="--", linewidth=1, zorder=0)
        about = [f"{_width(found)};", f"at most {amount(bound)} for all weights"]
        crowded = len(" ".join(about)) > (width - 1) * LETTERS_PER_INCH
        axes.set_title(("\n" if crowded else " ").join(about), loc="left", pad=3)
    panels[-1].set(xlabel="rank of the matricization", xlim=(-0.6 - reach / 100, reach * 1.02 + 0.6))
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    figure.supylabel("share of draws", fontsize=9)
    return figure


def _networks(subject: Subject) -> list[Network]:
    """One for each of the given widths, or else the network between its half and its double."""
    net = network_of(subject.graph)
    if subject.widths:
        return [net.with_channels(width) for width in subject.widths]
    scaled = ([min(-(-width * halves // 2), MAX_CHANNELS) for width in net.channels] for halves in (1, 2, 4))
    nets = []
    for channels in scaled:
        with suppress(ExpressiveError):  # Groups or heads may not divide the half.
            nets.append(net.with_channels(channels))
    return list(dict.fromkeys(nets))


def _survey(subject: Subject, net: Network, index: int, count: int) -> Survey:
    def progress(done: int, total: int | None) -> None:
        subject.progress(index * subject.trials + done, count * subject.trials)

    return survey(
        build(net), subject.rows, subject.trials, subject.distribution, subject.quick(), progress=progress
    )


def _bars(axes: Axes, found: Survey, step: int) -> None:
    """Bars of `step` ranks each. Draws that only gave a lower bound are hatched, on top of the others."""
    ranks = sorted({*found.histogram, *found.at_least})
    shares = [
        [counts.get(rank, 0) / found.trials for rank in ranks] for counts in (found.histogram, found.at_least)
    ]
    edges = [edge - 0.5 for edge in range(0, ranks[-1] + step + 1, step)]
    axes.hist([ranks, ranks], edges, weights=shares, stacked=True, color=[BLUE, ORANGE], rwidth=0.85)
    for bar in axes.containers[1]:
        bar.set_hatch("///")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def _width(found: Survey) -> str:
    channels = found.network.channels
    listed = ", ".join(map(str, channels[:6])) + ", ..." * (len(channels) > 6)
    name = counted(channels[0], "channel") if len(set(channels)) == 1 else f"channels {listed}"
    return f"{name}: " + (
        "hatched is a lower bound" if found.median is None else f"median {amount(found.median)}"
    )


def _caption(subject: Subject, surveys: list[Survey]) -> str:
    proved, probable = sum(found.proved for found in surveys), sum(found.probable for found in surveys)
    caption = f"Each draw's rank is for its own weights, in exact arithmetic: {proved:,} are proved"
    if probable:
        failure = max(found.failure for found in surveys)
        caption += f", and {probable:,} are each wrong with probability at most {failure:.1g}"
    if partial := sum(sum(found.at_least.values()) for found in surveys):
        side = subject.quick().max_side
        caption += f"; {partial:,} give only a lower bound, as the largest matrix has side {side:,}"
    return f"{caption}. A dashed line is a proved bound for all weights."
