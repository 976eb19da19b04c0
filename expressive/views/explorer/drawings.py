"""The tabs that draw: the tree, the figures, and the slider of the counterexample."""

from dataclasses import asdict
from functools import lru_cache
from math import log

from expressive.analysis.decomposition import decompose
from expressive.checker.graph.graph import Graph
from expressive.errors import ExpressiveError, at
from expressive.symbolic.chains import operator_formulas, site_formula
from expressive.views import plots
from expressive.views.explorer.messages import Reply, Request, Settings, sentence
from expressive.views.explorer.opening import LESSONS, chosen_view
from expressive.views.explorer.settings import with_options
from expressive.views.interpolation import Line
from expressive.views.report import formulas_html
from expressive.views.subject import Subject
from expressive.views.tree_layout import lay_out, read_focus
from expressive.views.words import between

_PIXELS_PER_INCH = 110
_TREE_MARGIN, _TREE_COLUMN = 70, 26  # In pixels.

# The numbers of a figure are remembered, for another width and for the download.
measure = lru_cache(6)(plots.measure)


def figure_of(subject: Subject, settings: Settings) -> tuple[str, Subject]:
    """The name of the chosen tab's figure, and the subject with that tab's options."""
    view = chosen_view(settings)
    lesson = LESSONS["views"][view]
    options = {option: settings[option] for option in lesson.get("options", ()) if option in settings}
    return lesson.get("figure", view), with_options(subject, options)


def figure(subject: Subject, request: Request, reply: Reply) -> None:
    inches = min(max(request["width"] / _PIXELS_PER_INCH, plots.NARROW_WIDTH), 7.5)
    drawn = measure(*figure_of(subject, request["settings"])).draw(inches)
    reply.part(
        panel="figure", image=drawn.to_url(), title=drawn.get_suptitle(), caption=sentence(drawn.caption)
    )


def tree(subject: Subject, request: Request, reply: Reply) -> None:
    """The `trail` lists the parts that were unfolded, one inside the other. The last is shown."""
    graph, trail = subject.graph, request["settings"].get("trail")
    if not graph.is_tree:
        figure(subject, request, reply)
        reply.part(formulas=_layer_formulas(graph))
        return
    with at("trail"):
        focus = read_focus(graph.tree, trail.split("_")[-1]) if trail else None
    layout = lay_out(graph, subject.rows, max((request["width"] - _TREE_MARGIN) // _TREE_COLUMN, 4), focus)
    reply.part(panel="tree", tree=asdict(layout), caption=sentence(layout.caption))


@lru_cache(2)
def _layer_formulas(graph: Graph) -> str:
    return formulas_html(decompose(graph))


def vertex_formulas(subject: Subject, request: Request, reply: Reply) -> None:
    graph, site = subject.graph, request["site"]
    if not (graph.is_tree and graph.tree.is_vertex(site)):
        raise ExpressiveError("only a vertex of a tree has a formula of its own.")
    formulas = [site_formula(graph, site)]
    if site >= graph.size:
        formulas += operator_formulas(graph)
    reply.part(mathml="".join(formula.mathml for formula in formulas), text=formulas[0].text)


def path(subject: Subject, request: Request, reply: Reply) -> None:
    line = measure(*figure_of(subject, request["settings"])).numbers
    assert isinstance(line, Line)
    top = log(max(2, line.limit or 1, *(stop.lower for stop in line.stops)))
    stops = [
        {
            "rank": sentence(between(stop.lower, stop.upper)),
            "height": log(max(stop.lower, 1)) / top,
            "inside": stop.inside,
            "open": stop.lower < stop.upper,
            "meaning": sentence(stop.meaning),
        }
        for stop in line.stops
    ]
    limit = {"height": log(line.limit) / top, "label": sentence(line.limit_label)} if line.limit else None
    reply.part(panel="path", stops=stops, limit=limit, caption=sentence(line.caption))
