"""Lowering a network to its graph."""

from functools import lru_cache

from expressive.errors import ExpressiveError
from expressive.graph.builder import Builder
from expressive.graph.chain import Chain, viewed
from expressive.graph.graph import Graph
from expressive.inputs.layout import Layout
from expressive.inputs.network import Network
from expressive.inputs.partition import vertex_labels


def build(net: Network) -> Graph:
    """The graph of a network, in time linear in its connections. It is a `Chain` if it has that form."""
    given = frozenset((key, type(value)) for key, value in net.layout.given_keys.items())
    return remembered_graph(net, given, vertex_labels(net))


@lru_cache(maxsize=16)
def remembered_graph(net: Network, given: frozenset[tuple[str, type]], labels: tuple[str, ...]) -> Graph:
    """A graph keeps its network. Equal ones may differ in what was `given`, and in their vertices' labels."""
    if net.real:
        raise ExpressiveError(
            "with real inputs, ask for the rank or the dimension. This question is about the grid of "
            "templates, so it needs --inputs grid."
        )
    return wired(net, net.layout)


def wired(net: Network, layout: Layout) -> Graph:
    """The graph of a layout, which may differ from the network's own in its widths."""
    builder = Builder(net.shape, net.templates)
    scored = layout.wire(builder)
    builder.layer = len(net.layers)
    scores = builder.linear(scored.sites[-1:, None], net.outputs, bias=net.output_bias)
    if activation := net.layout.keys["output_activation"]:
        builder.map(scores, activation)
    graph = Graph(net, tuple(builder.nodes), tuple(builder.slots))
    # One step of a recurrent network has the form of a chain, but does not grow as a chain does.
    return viewed(graph) if net.kind == "conv" else graph


def build_chain(net: Network) -> Chain:
    """The graph of a network that is known to be a chain of layers."""
    graph = build(net)
    assert isinstance(graph, Chain), "this description makes a chain"
    return graph
