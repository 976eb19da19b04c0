"""The views that set a network beside others: other configurations, a second network, and wider layers."""

import shlex
from collections.abc import Callable
from itertools import product

from expressive.analysis.comparison import configured
from expressive.analysis.contains import NAMES, containment
from expressive.analysis.depth import depth_efficiency
from expressive.analysis.rank import Rank, rank
from expressive.analysis.universality import universality
from expressive.checker.description.keys import KEYS
from expressive.checker.graph.graph import Graph, build
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, network_of
from expressive.views.bottleneck import Widening, bottlenecks, runs_to_widen, widenings
from expressive.views.explorer.messages import Message, Reply
from expressive.views.explorer.settings import network_settings, read_network, read_pairs
from expressive.views.explorer.wording import sentence, table
from expressive.views.subject import Subject, configuration_index
from expressive.views.summaries import (
    depth as depth_words,
    rank as rank_words,
    universality as universality_words,
)
from expressive.views.summary import Row
from expressive.views.words import QUANTIFIERS, amount, between, configuration, headline

_EFFECTS = {True: "raises it", False: "none", None: "not decided"}
_INPUT_KEYS = ("patches", "templates")


def configurations(subject: Subject, request: Message, reply: Reply) -> None:
    net = network_of(subject.graph)
    if "pooling" not in net:
        raise ExpressiveError("This network has no one pooling to change. Use the tab Two networks.")
    graphs = [build(each) for each in configured(net).values()]
    titles = [configuration(network_of(graph)) for graph in graphs]
    reply.part(panel="cards", titles=titles, current=configuration_index(net))
    _fill_cards(subject, graphs, reply)


def two_networks(subject: Subject, request: Message, reply: Reply) -> None:
    net, graphs = subject.network, [subject.graph]
    if "versus" in request["settings"]:
        with at("versus"):
            graphs.append(build(_second_network(net, request["settings"]["versus"]).one_score()))
    own = {key: value for key, value in network_settings(net).items() if key not in _INPUT_KEYS}
    copy = {"versus": " ".join(f"{key}={shlex.quote(value)}" for key, value in own.items() if value)}
    actions = [{"label": "Keep this network as the second", "changes": copy}]
    titles = [f"{name.capitalize()}. {headline(network_of(graph))}" for name, graph in zip(NAMES, graphs)]
    reply.part(panel="cards", titles=titles, current=0, actions=actions)
    for column, graph in enumerate(graphs):
        reply.part(column=column, text=table([Row("Weights", amount(graph.parameters))]))
    _fill_cards(subject, graphs, reply)
    if len(graphs) == 2:
        for column, other in ((0, 1), (1, 0)):
            found = containment(graphs[column], graphs[other], subject.effort, (NAMES[column], NAMES[other]))
            label = f"Computes every function of {NAMES[other]}"
            row = Row(label, universality_words.ANSWERS[found.contains], found.reason)
            reply.part(column=column, text=table([row]))


def _second_network(first: Network, text: str) -> Network:
    inputs = {"patches": first.patches, "templates": first.templates}
    second = read_network(inputs | read_pairs(text, KEYS))
    if (second.shape, second.templates) != (first.shape, first.templates):
        raise ExpressiveError("both networks read the same input. Leave out patches and templates.")
    return second


def _fill_cards(subject: Subject, graphs: list[Graph], reply: Reply) -> None:
    """The rank, universality and depth efficiency of each network, the quickest question first."""
    effort = subject.effort
    questions: list[Callable[[Graph], list[Row]]] = [
        lambda graph: [
            rank_words.headline_row(rank(graph, subject.rows, effort=effort))._replace(label="Rank")
        ],
        lambda graph: [universality_words.headline_row(universality(graph, effort, widths=False))],
        lambda graph: depth_words.verdict_rows(depth_efficiency(graph, effort=effort)),
    ]
    for done, (question, (column, graph)) in enumerate(product(questions, enumerate(graphs))):
        reply.progress(done, len(questions) * len(graphs))
        reply.part(column=column, text=table(question(graph)))


def bottleneck(subject: Subject, request: Message, reply: Reply) -> None:
    graph = subject.graph
    before = rank(graph, subject.rows, effort=subject.effort)
    now = between(before.lower, before.upper)
    heading = f"The rank for {QUANTIFIERS[before.of]} with twice the channels. Now it is {now}."
    reply.part(panel="bottleneck", heading=sentence(heading))
    tried = []
    for widening in widenings(graph, subject.rows, subject.effort):
        tried.append(widening)
        old, new = (
            {net.channels[layer] for layer in widening.layers} for net in (graph.net, widening.rank.network)
        )
        line = {
            "name": _name(widening),
            "step": f"{min(old):,} → {min(new):,}" if len(old) == 1 else "doubled",
            "rank": sentence(between(widening.rank.lower, widening.rank.upper)),
            "effect": _EFFECTS[widening.helps(before)],
            "action": {
                "label": "Apply",
                "description": f"Widen {_name(widening)}",
                "changes": _widened(widening.rank.network),
            },
        }
        reply.part(line=line)
        reply.progress(len(tried), len(runs_to_widen(graph)))
    best = bottlenecks(before, tried)
    marked = [index for index, widening in enumerate(tried) if widening.layers in [b.layers for b in best]]
    reply.part(sentence=sentence(_verdict(before, tried, best)), marked=marked)


def _widened(net: Network) -> dict[str, str]:
    """The settings that hold the channels, which a layer list has in its tables."""
    keys = network_settings(net)
    return {"caution": ""} | {key: keys[key] for key in ("channels", "layer") if key in keys}


def _name(widening: Widening) -> str:
    layers = widening.layers
    if len(layers) == 1:
        return f"layer {layers[0]}"
    return (
        "all layers"
        if len(layers) == len(widening.rank.network.layers)
        else f"layers {layers[0]} to {layers[-1]}"
    )


def _verdict(before: Rank, tried: list[Widening], best: list[Widening]) -> str:
    net, rows = before.network, before.rows
    if before.lower == net.templates ** min(len(rows), net.size - len(rows)):
        return "No layer is a bottleneck: the matrix has full rank, so no width gives more."
    if not best:
        if any(widening.helps(before) is None for widening in tried):
            return "The brackets overlap, so no layer is proved to be the bottleneck."
        return "No layer is a bottleneck: even twice the channels in every layer leave the rank as it is."
    reached = between(best[0].rank.lower, max(widening.rank.upper for widening in best))
    gain = f"gives rank {reached} for {QUANTIFIERS[before.of]}"
    if len(best[0].layers) == len(net.layers) > 1:
        return f"No one layer is proved to be the bottleneck, but doubling all of them {gain}."
    names = " and ".join(map(_name, best))
    return f"The bottleneck is {names}: doubling {'one of them' if len(best) > 1 else 'its channels'} {gain}."
