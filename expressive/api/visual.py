"""The explorer and figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import expressive
from expressive.analysis.result import Result
from expressive.api.arguments import Keys, NetworkSource, Partition, Saved, WeightsSource
from expressive.api.inputs import on_grid, read_whole, score_and_weights
from expressive.api.question import Flag, Topic, question
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.errors import ExpressiveError, at, unknown
from expressive.inputs.network import Network, network_of
from expressive.inputs.outputs import write_file
from expressive.inputs.partition import read_rows
from expressive.inputs.values import exact, keyword, listed, whole
from expressive.numerics.distributions import read_distribution
from expressive.running.interrupts import stopping_tidily
from expressive.running.progress import progress_bar
from expressive.views import plots
from expressive.views.subject import DEFAULT_TRIALS, MAX_TRIALS, Subject, read_effort

_FIRST_NETWORK = {"patches": 8, "templates": 3, "channels": 3, "pooling": "product"}
_MOST_WIDTHS = 12
_OTHER_NAMES = {"counterexample": "path", "graph": "tree", "poolings": "compare", "two-networks": "versus"}
_WITNESS = "Show the matrix and the spectrum for the weights that prove the lower bound."
_TRIALS = "The draws of random weights in a histogram."
_MAX_SIDE = "The largest side of a matrix to eliminate. Default: 4096, less in sampled figures."


@dataclass(frozen=True)
class SavedFigure(Result):
    """What the command `plot` prints."""

    file: str
    caption: str

    def __str__(self) -> str:
        return f"Saved {self.file}. {self.caption}"


@question(
    Topic.PICTURES,
    "explore --patches 16x16 --templates 2 --channels 4 --pooling product",
    view="tree, compare, versus, bottleneck, formula, claim, matrix, spectrum, histogram, path or growth.",
    port=Flag("The port on 127.0.0.1. With 0, a free one is taken.", default=0),
    browser="Open the page in a browser.",
    shows_progress=False,
    witness=_WITNESS,
    trials=_TRIALS,
    max_side=_MAX_SIDE,
)
def explore(
    net: NetworkSource | None = None,
    rows: Partition = "even-odd",
    *,
    view: str = "tree",
    witness: bool = False,
    trials: int = DEFAULT_TRIALS,
    port: int | None = None,
    browser: bool = True,
    max_side: int | None = None,
    seed: int = 0,
    **keys: Unpack[Keys],
) -> expressive.Explorer | None:
    """Paint partitions and watch the proved rank bounds change, on a local page.

    In Python it is a Jupyter widget. With a `port` (0 for a free one), it serves the page until Ctrl-C.

    Without a network it starts from a small one, which keys may change. Keys that make a whole network
    are taken as they are.

    >>> explore(patches="4x4", rows="left-right").rows
    (0, 1, 4, 5, 8, 9, 12, 13)
    """
    from expressive.views.explorer.opening import VIEWS, opening
    from expressive.views.explorer.settings import settings_of

    grid = on_grid(_keys_to_start_from(keys) if net is None else net, keys)
    graph, _ = score_and_weights(grid.source, grid.keys, None)
    subject = Subject(
        graph,
        read_rows(network_of(graph), rows),
        read_effort(max_side, seed),
        witness=witness,
        trials=read_whole("trials", trials, 1, MAX_TRIALS),
        side_given=max_side is not None,
        real=grid.real,
    )
    start = opening(settings_of(subject, _choice("view", view, VIEWS)))
    if port is None:
        from expressive.views.explorer.widget import Explorer

        return Explorer(start)
    from expressive.views.explorer.server import serve

    with at("port"), stopping_tidily():
        serve(start, whole(port, 0, 65535), browser)
    return None


def _keys_to_start_from(keys: Mapping[str, object]) -> Mapping[str, object]:
    """The first network, unless these keys make a whole one. Edges give patches; attention pools nothing."""
    if keys.get("edges") is not None:
        return _FIRST_NETWORK | {"patches": None}
    if keyword(keys.get("kind")) == "attention":
        return _FIRST_NETWORK | {"pooling": None}
    try:
        Network(**keys)
    except ExpressiveError:
        return _FIRST_NETWORK
    return {}


@question(
    Topic.PICTURES,
    "plot --figure histogram --widths 2,4,8 --patches 8 --templates 3 --channels 4 --pooling max --out a.pdf",
    figure="tree, histogram, growth, spectrum, matrix or path.",
    out=Flag("Where to save it: .svg, .pdf or .png.", required=True),
    widths="The channels of each histogram, such as 2,4,8.",
    inches="The figure's width.",
    printed=lambda drawn, out, **flags: SavedFigure(out, drawn.caption),
    witness=_WITNESS,
    trials=_TRIALS,
    max_side=_MAX_SIDE,
)
def plot(
    net: NetworkSource | None = None,
    figure: str = "tree",
    rows: Partition = "even-odd",
    weights: WeightsSource | None = None,
    *,
    out: Saved = None,
    witness: bool = False,
    widths: Sequence[int] | None = None,
    trials: int = DEFAULT_TRIALS,
    distribution: str = "uniform",
    inches: float = plots.TEXT_WIDTH,
    output: int = 0,
    max_side: int | None = None,
    seed: int = 0,
    **keys: Unpack[Keys],
) -> expressive.Plot:
    """Draw a figure for a paper, with its caption: tree, histogram, growth, spectrum, matrix or path.

    It is a Matplotlib figure, `inches` wide, and `out` saves it as SVG, PDF or PNG. The spectrum and the
    matrix are of the given `weights`, or of the lower bound's `witness`, or else of random weights.
    The histogram has a panel for each of the `widths`.
    Without `max_side`, the figures of many ranks use small matrices, and mark what is then a lower bound.

    >>> plot(patches=8, templates=3, channels=3, pooling="product").get_suptitle().splitlines()[0]
    'Cut 81: no weights give a larger rank'
    """
    name = _choice("figure", figure, plots.FIGURES)
    form = plots.format_of(out)
    is_of_weights = weights is not None or witness
    if (weights is not None and witness) or (is_of_weights and name not in ("spectrum", "matrix")):
        raise ExpressiveError("only the spectrum and the matrix take weights, or else the witness.")
    with at("inches"):
        if not 3 <= exact(inches) <= 30:
            raise ExpressiveError("give a width from 3 to 30.")
    graph, given = score_and_weights(net, keys, weights, output)
    with progress_bar("Drawing") as progress:
        subject = Subject(
            graph,
            read_rows(network_of(graph), rows),
            read_effort(max_side, seed),
            given,
            witness,
            read_distribution(distribution),
            read_whole("trials", trials, 1, MAX_TRIALS),
            () if widths is None else _widths(widths),
            progress,
            side_given=max_side is not None,
        )
        _check_flags_apply(name, subject)
        drawn = plots.draw(name, subject, float(exact(inches)))
    if out is not None:
        write_file(out, drawn.to_bytes(form))
    return drawn


def _check_flags_apply(figure: str, subject: Subject) -> None:
    """Refuse a flag that this figure would drop."""
    net, is_histogram = network_of(subject.graph), figure == "histogram"
    draws_weights = figure in ("spectrum", "matrix") and subject.weights is None and not subject.witness
    finds_rows = figure == "path" or (figure == "growth" and net.kind == "conv")
    dropped = {
        "widths": subject.widths and not is_histogram,
        "trials": subject.trials != DEFAULT_TRIALS and not is_histogram,
        "distribution": subject.distribution != "uniform" and not (is_histogram or draws_weights),
        "rows": finds_rows and subject.rows != read_rows(net, "even-odd"),
    }
    for flag, is_dropped in dropped.items():
        if is_dropped:
            raise ExpressiveError(f"this {figure} figure has no use for {flag}. Leave it out.")


def _choice(what: str, word: object, choices: tuple[str, ...]) -> str:
    name = _OTHER_NAMES.get(keyword(word), keyword(word))
    if name not in choices:
        raise unknown(what, word, choices)
    return name


def _widths(value: object) -> tuple[int, ...]:
    with at("widths"):
        entries = listed(value) or [value]
        if len(entries) > _MOST_WIDTHS:
            raise ExpressiveError(f"one figure holds at most {_MOST_WIDTHS}.")
        return tuple(whole(entry, 1, MAX_CHANNELS) for entry in entries)
