"""The tabs that set a network beside others: its other configurations, and a second network."""

import shlex
from collections.abc import Callable, Mapping
from itertools import product

from expressive.analysis.contains import NAMES, Names, containment
from expressive.analysis.depth import depth_efficiency
from expressive.analysis.overview import configured
from expressive.analysis.rank import rank
from expressive.analysis.universality import universality
from expressive.checker.description.keys import KEYS
from expressive.checker.graph.graph import Graph, build
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, network_of, overridden
from expressive.views.explorer.messages import Reply, Request, table
from expressive.views.explorer.settings import network_settings, read_network, read_pairs
from expressive.views.subject import Subject, configuration_index
from expressive.views.summaries.depth import depth_rows
from expressive.views.summaries.functions import universal_row
from expressive.views.summaries.ranks import rank_row
from expressive.views.summary import Row
from expressive.views.words import ANSWERS, amount, configuration, headline

_INPUT_KEYS = ("patches", "templates")


def configurations(subject: Subject, request: Request, reply: Reply) -> None:
    net = network_of(subject.graph)
    if "pooling" not in net:
        raise ExpressiveError("This network has no one pooling to change. Use the tab Two networks.")
    graphs = [build(each) for each in configured(net).values()]
    titles = [configuration(network_of(graph)) for graph in graphs]
    reply.part(panel="cards", titles=titles, current=configuration_index(net))
    _fill_cards(subject, graphs, reply)


def two_networks(subject: Subject, request: Request, reply: Reply) -> None:
    net, graphs = subject.network, [subject.graph]
    if "second" in request["settings"]:
        with at("second"):
            graphs.append(build(_second_network(net, request["settings"]["second"]).one_score()))
    own = {key: value for key, value in network_settings(net).items() if key not in _INPUT_KEYS}
    own = {"kind": net.kind} | own  # So the copy does not follow later changes of the first.
    copy = {"second": " ".join(f"{key}={shlex.quote(value)}" for key, value in own.items() if value)}
    actions = [{"label": "Keep this network as the second", "changes": copy}]
    titles = [f"{name.capitalize()}. {headline(network_of(graph))}" for name, graph in zip(NAMES, graphs)]
    reply.part(panel="cards", titles=titles, current=0, actions=actions)
    for column, graph in enumerate(graphs):
        reply.part(column=column, text=table([Row("Weights", amount(graph.parameters))]))
    _fill_cards(subject, graphs, reply)
    if len(graphs) == 2 and not any(graph.net.weight_bits for graph in graphs):  # It needs real weights.
        for column, other in ((0, 1), (1, 0)):
            names = Names(NAMES[column], NAMES[other])
            found = containment(graphs[column], graphs[other], subject.effort, names)
            label = f"Computes every function of {names.other}"
            row = Row(label, ANSWERS[found.contains], found.reason)
            reply.part(column=column, text=table([row]))


def _second_network(first: Network, text: str) -> Network:
    """The first network with these keys changed. One that names its kind starts afresh."""
    keys, inputs = read_pairs(text, KEYS), {"patches": first.patches, "templates": first.templates}
    inherited = {key: value for key, value in network_settings(first).items() if key != "name"}
    # The first's number of layers, or all of its wiring, may not go with the new keys.
    bases: list[Mapping[str, object]] = (
        [inputs] if "kind" in keys else [inherited, inherited | {"layers": None}, inputs]
    )
    faults = []
    for base in bases:
        try:
            second = read_network(overridden({**inputs, **base}, keys))
        except ExpressiveError as fault:
            faults.append(fault)
            continue
        if (second.shape, second.templates) != (first.shape, first.templates):
            raise ExpressiveError("both networks read the same input. Leave out patches and templates.")
        return second
    raise faults[0]


def _fill_cards(subject: Subject, graphs: list[Graph], reply: Reply) -> None:
    """The rank, universality and depth efficiency of each network, the quickest question first."""
    effort = subject.effort
    questions: list[Callable[[Graph], list[Row]]] = [
        lambda graph: [rank_row(rank(graph, subject.rows, effort=effort))._replace(label="Rank")],
        lambda graph: [universal_row(universality(graph, effort, widths=False))],
        lambda graph: depth_rows(depth_efficiency(graph, effort=effort)),
    ]
    for done, (question, (column, graph)) in enumerate(product(questions, enumerate(graphs))):
        reply.progress(done, len(questions) * len(graphs))
        reply.part(column=column, text=table(question(graph)))
