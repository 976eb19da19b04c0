"""The views that draw: the tree, the figures, and the slider of the counterexample."""

from dataclasses import asdict
from functools import lru_cache
from math import log

from expressive.analysis.decomposition import decompose
from expressive.checker.graph.graph import Graph
from expressive.checker.legacy.old_chain import is_tree
from expressive.errors import at
from expressive.inputs.values import whole
from expressive.views import plots
from expressive.views.explorer.messages import Message, Reply
from expressive.views.explorer.opening import LESSONS, chosen_view
from expressive.views.explorer.settings import Settings, with_options
from expressive.views.explorer.wording import sentence
from expressive.views.report import formulas_html
from expressive.views.subject import Subject
from expressive.views.tree_layout import Part, lay_out
from expressive.views.words import between

_PIXELS_PER_INCH = 110
_MOST_REMEMBERED = 6

_measured: dict[object, plots.Measured] = {}


def measured(subject: Subject, settings: Settings) -> plots.Measured:
    """The numbers of the view's figure. They are remembered, for another width and for the download."""
    view = chosen_view(settings)
    name, options = LESSONS["views"][view].get("figure", view), LESSONS["views"][view].get("options", ())
    subject = with_options(subject, {option: settings[option] for option in options if option in settings})
    key = (
        name,
        subject.graph.net,
        subject.rows,
        subject.effort,
        subject.side_given,
        subject.trials,
        subject.witness,
    )
    if key not in _measured:
        _measured[key] = plots.measure(name, subject)
    if len(_measured) > _MOST_REMEMBERED:
        del _measured[next(iter(_measured))]
    return _measured[key]


def figure(subject: Subject, request: Message, reply: Reply) -> None:
    inches = min(max(request["width"] / _PIXELS_PER_INCH, plots.NARROW_WIDTH), 7.5)
    drawn = measured(subject, request["settings"]).draw(inches)
    reply.part(
        panel="figure", image=drawn.to_url(), title=drawn.get_suptitle(), caption=sentence(drawn.caption)
    )


def tree(subject: Subject, request: Message, reply: Reply) -> None:
    graph, trail = subject.graph, request["settings"].get("trail")
    if not is_tree(graph):
        figure(subject, request, reply)
        return reply.part(formulas=_layer_formulas(graph))
    with at("trail"):
        focus = trail and Part(*(whole(n, 0, graph.root) for n in trail.split("_")[-1].split("-")[:3]))
    layout = lay_out(graph, subject.rows, max((request["width"] - 70) // 26, 4), focus)
    return reply.part(panel="tree", tree=asdict(layout), caption=sentence(layout.caption))


@lru_cache(2)
def _layer_formulas(graph: Graph) -> str:
    return formulas_html(decompose(graph))


def node_formulas(subject: Subject, request: Message, reply: Reply) -> None:
    from expressive.symbolic.symbolic import node_formula, operator_formulas

    graph = subject.graph
    assert is_tree(graph), "only a tree has nodes to select"
    node = whole(request["node"], 0, graph.root)
    formulas = [node_formula(graph, node), *operator_formulas(graph) * (node >= graph.size)]
    reply.part(mathml="".join(formula.mathml for formula in formulas), text=formulas[0].text)


def path(subject: Subject, request: Message, reply: Reply) -> None:
    line = measured(subject, request["settings"]).numbers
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
    limit = line.limit and {"height": log(line.limit) / top, "label": sentence(line.limit_label)}
    reply.part(panel="path", stops=stops, limit=limit, caption=sentence(line.caption))
