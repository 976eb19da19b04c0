"""An analysis as one HTML file that loads nothing: verdicts, formulas, figures and certificates."""

import json
import re
from base64 import b64encode
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from expressive import __version__
from expressive.analysis.decomposition import Decomposition, decompose
from expressive.analysis.overview import Analysis
from expressive.analysis.result import Result
from expressive.checker.counts import input_count
from expressive.checker.exact import Json
from expressive.checker.graph.graph import build
from expressive.errors import ExpressiveError
from expressive.interop.answers import ModelAnalysis
from expressive.search.bounds import Effort
from expressive.symbolic.kinds import has_equations
from expressive.views import plots
from expressive.views.glossary import notation_in, words_in
from expressive.views.subject import Subject, command
from expressive.views.summary import Summary, rows_html, summarize
from expressive.views.typeset import prose

# The report must stay quick, so it eliminates dense matrices only for tensors of this many entries.
_SMALL_TENSOR = 3**8
_MOST_WEIGHTS = 10_000
_MOST_PATCHES = 2**12  # For the growth of a network that is no tree. Each point takes seconds past this.


class Picture(NamedTuple):
    """A figure as two data URLs: drawn for a page, and for a phone."""

    wide: str
    narrow: str
    title: str
    caption: str


Figures = list[Picture]


class Section(NamedTuple):
    """`name` is its anchor, and the name of its certificate, which is a data URL."""

    title: str
    name: str
    summary: Summary
    figures: Figures
    certificate: str | None


def report(analysis: Analysis, effort: Effort) -> str:
    from jinja2 import Environment, StrictUndefined

    net = analysis.network
    graph = build(net)
    model = analysis.model if isinstance(analysis, ModelAnalysis) else None

    def figures(subject: Subject, *names: str) -> Figures:
        """They show the network's own bounds, which need not hold for a model whose weights are not free."""
        return [] if model and model.enclosure else _figures(subject, *names)

    even_odd = Subject(graph, analysis.ranks["even-odd"].rows, effort, trials=100)
    growth = figures(even_odd, "growth") if graph.is_tree or graph.size <= _MOST_PATCHES else []
    sections = [
        _section("Universality", analysis.universality, []),
        _section("Depth efficiency", analysis.depth, growth),
    ]
    for name, found in analysis.ranks.items():
        sections.append(_section(f"Rank, {name}", found, figures(Subject(graph, found.rows), "tree")))
    is_small = input_count(net.templates, net.size) <= _SMALL_TENSOR and graph.parameters <= _MOST_WEIGHTS
    sampled = (
        ["matrix", "histogram"] if graph.is_tree else ["matrix"]
    )  # Only a tree's ranks are quick enough.
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    render = partial(
        environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render,
        model=model,
        overview=summarize(analysis),
        decomposition=decompose(graph),
        sections=sections,
        samples=figures(even_odd, *sampled) if is_small else [],
        network=_data_url(net.said),
        command=command("analyze", net, effort.changed()),
        version=__version__,
        rows_html=rows_html,
        prose=prose,
        formulas_html=formulas_html,
    )
    # The key lists the words of the report as it reads without one.
    body = render(key={}).partition("<body>")[2]
    return render(key=words_in(re.sub("<[^>]*>", " ", body)))


def formulas_html(decomposition: Decomposition) -> str:
    """The formulas of a decomposition, typeset, and what their symbols mean."""
    formulas = "".join(formula.mathml for formula in decomposition.formulas)
    notes = prose(" ".join(decomposition.notes).replace("gamma", "γ"))
    is_chain = decomposition.graph.is_chain and not has_equations(decomposition.network)
    written = " ".join(formula.text for formula in decomposition.formulas)
    symbols = prose(notation_in(written)) if is_chain else notes
    return f'<div class="formulas">{formulas}</div><p class="note">{symbols}</p>'


def _section(title: str, result: Result, figures: Figures) -> Section:
    try:
        certificate = _data_url(result.certificate())
    except ExpressiveError:  # An undecided question proves nothing.
        certificate = None
    name = title.lower().replace(",", "").replace(" ", "-")
    return Section(title, name, summarize(result), figures, certificate)


def _figures(subject: Subject, *names: str) -> Figures:
    """Those of these figures that exist for this network."""
    drawn = []
    for name in names:
        with suppress(ExpressiveError):
            measured = plots.measure(name, subject)
            wide, narrow = measured.draw(plots.TEXT_WIDTH), measured.draw(plots.NARROW_WIDTH)
            drawn.append(Picture(wide.to_url(), narrow.to_url(), wide.get_suptitle(), wide.caption))
    return drawn


def _data_url(data: Json) -> str:
    text = json.dumps(data, separators=(",", ":"))
    return f"data:application/json;base64,{b64encode(text.encode()).decode()}"
