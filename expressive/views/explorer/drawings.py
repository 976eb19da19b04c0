"""The tabs that draw: the tree, the figures, and the slider of the counterexample."""

from dataclasses import asdict, replace
from functools import lru_cache
from math import log

from expressive.analysis.decomposition import decompose
from expressive.analysis.overview import CONFIGURATIONS
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, network_of
from expressive.symbolic.chains import operator_formulas, site_formula
from expressive.views import plots
from expressive.views.explorer.messages import Message, Reply, Request, Settings, sentence
from expressive.views.explorer.opening import LESSONS, chosen_view, example_settings
from expressive.views.explorer.settings import rows_setting, with_options
from expressive.views.glossary import notation_in
from expressive.views.interpolation import Line, NoLine
from expressive.views.report import formulas_html
from expressive.views.subject import Subject, configuration_index
from expressive.views.tree_layout import lay_out, read_focus
from expressive.views.words import between, partition

_PIXELS_PER_INCH = 110
_TREE_MARGIN, _TREE_COLUMN = 70, 26  # In pixels.
_FIRST_TRIALS = (3, 20)

# The numbers of a figure are remembered, for another width and for the download.
measure = lru_cache(6)(plots.measure)


def figure_of(subject: Subject, settings: Settings) -> tuple[str, Subject]:
    """The name of the chosen tab's figure, and the subject with that tab's options."""
    view = chosen_view(settings)
    lesson = LESSONS["views"][view]
    options = {option: settings[option] for option in lesson.get("options", ()) if option in settings}
    if view == "path":  # The line has a partition of its own, so a stroke does not measure it again.
        subject = replace(subject, rows=())
    return lesson.get("figure", view), with_options(subject, options)


def figure(subject: Subject, request: Request, reply: Reply) -> None:
    inches = min(max(request["width"] / _PIXELS_PER_INCH, plots.NARROW_WIDTH), 7.5)
    drawn = measure(*figure_of(subject, request["settings"])).draw(inches)
    reply.part(
        panel="figure", image=drawn.to_url(), title=drawn.get_suptitle(), caption=sentence(drawn.caption)
    )


def histogram(subject: Subject, request: Request, reply: Reply) -> None:
    """A figure of a few draws comes first, since all of them may take minutes."""
    _, wanted = figure_of(subject, request["settings"])
    for trials in [*(few for few in _FIRST_TRIALS if few < wanted.trials), wanted.trials]:
        figure(subject, request | {"settings": {**request["settings"], "trials": str(trials)}}, reply)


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
    key = sentence(notation_in(" ".join(formula.text for formula in formulas)))
    reply.part(mathml="".join(formula.mathml for formula in formulas), text=formulas[0].text, key=key)


def path(subject: Subject, request: Request, reply: Reply) -> None:
    try:
        line = measure(*figure_of(subject, request["settings"])).numbers
    except NoLine as fault:
        text = f"<p>{sentence(str(fault))}</p>"
        return reply.part(panel="cards", text=text, actions=_ways_to_a_line(subject.network))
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
    remark = _on_the_painting(subject, line.rows)
    return reply.part(panel="path", stops=stops, limit=limit, caption=sentence(line.caption), **remark)


def _ways_to_a_line(net: Network) -> list[Message]:
    """Buttons that lead to a network with a counterexample."""
    ways: list[Message] = [{"label": "Open an example that has one", "settings": example_settings("relu")}]
    if (
        net.kind == "conv"
        and "layer" not in net
        and configuration_index(net) != list(CONFIGURATIONS).index("max")
    ):
        changes = {"pooling": "max", "activation": "relu", "caution": ""}
        ways.insert(0, {"label": "Give this network ReLU with max pooling", "changes": changes})
    return ways


def _on_the_painting(subject: Subject, rows: Rows) -> Message:
    """A caution and a button, if the ranks of the line are for another partition than the painted one."""
    if rows == subject.rows:
        return {}
    net = network_of(subject.graph)
    caution = (
        "This tab does not use your painting. Its ranks are for the partition that the hard weights "
        f"were built for: {partition(net, rows)}."
    )
    action = {"label": "Paint that partition", "changes": {"rows": rows_setting(net, rows)}}
    return {"caution": sentence(caution), "action": action}
