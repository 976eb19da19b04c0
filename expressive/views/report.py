"""An analysis as one HTML file that loads nothing: verdicts, formulas, figures and certificates."""

import json
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from expressive import __version__
from expressive.analysis.decomposition import Decomposition, decompose
from expressive.analysis.overview import Analysis
from expressive.analysis.result import Result
from expressive.checker.graph.graph import build
from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.errors import ExpressiveError
from expressive.interop.answers import ModelAnalysis
from expressive.search.bounds import Effort
from expressive.symbolic.node_formulas import LEGEND
from expressive.views import plots
from expressive.views.subject import Subject, command
from expressive.views.summary import rows_html, summarize
from expressive.views.typeset import prose

# The report must stay quick, so it eliminates dense matrices only for tensors of this many entries.
# Only a tree has ranks quick enough for a histogram.
_SMALL_TENSOR = 3**8
_MOST_WEIGHTS = 10_000
_MOST_PATCHES = 2**12  # For the growth of a network that is no tree. Each point takes seconds past this.
_CHAIN_SYMBOLS = (
    "A is the tensor of scores. f is a patch, φ a position before pooling and ψ one after it. w and v are "
    "weights, indexed by layer, position and channel. σ is the activation, P the pooling, and g the two "
    "together. B ⊗<sub>g</sub> C applies g to every pair of an entry of B and one of C. W(l, n) is the n-th "
    "window of layer l, and tap(l, j, t) is the t-th input of its kernel at position j."
)


def report(analysis: Analysis, effort: Effort) -> str:
    from jinja2 import Environment, StrictUndefined

    net = analysis.network
    graph = build(net)
    first = Subject(graph, analysis.ranks["even-odd"].rows, effort, trials=100)
    small = net.templates ** min(net.size, 64) <= _SMALL_TENSOR and graph.parameters <= _MOST_WEIGHTS
    model = analysis.model if isinstance(analysis, ModelAnalysis) else None
    # Figures show the network's own bounds, which need not hold for a model whose weights are not free.
    figures = _no_figures if model and model.enclosure else _figures
    growth = figures(first, "growth") if is_tree(graph) or graph.size <= _MOST_PATCHES else []
    sections = [
        _section("Universality", analysis.universality, []),
        _section("Depth efficiency", analysis.depth, growth),
        *(
            _section(f"Rank, {name}", found, figures(Subject(graph, found.rows), "tree"))
            for name, found in analysis.ranks.items()
        ),
    ]
    template = Path(__file__).with_name("report.html").read_text("utf-8")
    return (
        Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        .from_string(template)
        .render(
            title=summarize(analysis).title,
            model=model,
            overview=summarize(analysis),
            decomposition=decompose(graph),
            sections=sections,
            samples=figures(first, "matrix", *["histogram"] * is_tree(graph)) if small else [],
            network=_data_url(net.said),
            command=command("analyze", net, effort.changed()),
            version=__version__,
            rows_html=rows_html,
            prose=prose,
            formulas_html=formulas_html,
        )
    )


def formulas_html(decomposition: Decomposition) -> str:
    """The formulas of a decomposition, typeset, and what their symbols mean."""
    formulas = "".join(formula.mathml for formula in decomposition.formulas)
    symbols = (
        _CHAIN_SYMBOLS if isinstance(decomposition.graph, Chain) else prose(LEGEND.replace("gamma", "γ"))
    )
    return f'<div class="formulas">{formulas}</div><p class="note">{symbols}</p>'


def _section(title: str, result: Result, figures: list[Any]) -> dict[str, Any]:
    try:
        certificate = _data_url(result.certificate())
    except ExpressiveError:  # An undecided question proves nothing.
        certificate = None
    name = title.lower().replace(",", "").replace(" ", "-")
    return {
        "title": title,
        "name": name,
        "summary": summarize(result),
        "figures": figures,
        "certificate": certificate,
    }


def _figures(subject: Subject, *names: str) -> list[Any]:
    """The figures that exist for this network, each drawn for a page and for a phone."""
    drawn = []
    for name in names:
        with suppress(ExpressiveError):
            measured = plots.measure(name, subject)
            drawn.append([measured.draw(width) for width in (plots.TEXT_WIDTH, plots.NARROW_WIDTH)])
    return drawn


def _no_figures(subject: Subject, *names: str) -> list[Any]:
    return []


def _data_url(data: Any) -> str:
    return (
        "data:application/json;base64," + b64encode(json.dumps(data, separators=(",", ":")).encode()).decode()
    )
