"""The picture of a network that is not a tree: which side each position sees, and any graph of patches."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.description.architectures.layer_list import LayerList
from expressive.checker.description.architectures.message_passing import MessagePassing
from expressive.checker.description.description import Description
from expressive.checker.graph.fold import spread
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, row_mask
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce
from expressive.inputs.network import steps_back
from expressive.views.words import counted

_MOST_STEPS = 4
_MOST_SPRINGS = 300  # Springs take quadratic time.
_LANDMARKS = 20


class Sees(IntEnum):
    """The patches that a site depends on. ROWS_ONLY and COLUMNS_ONLY are two bits, and BOTH has both."""

    NEITHER, ROWS_ONLY, COLUMNS_ONLY, BOTH, FRONTIER = range(5)


@dataclass(frozen=True)
class LayerMap:
    """`sides` has a cell for each position of the layer. `sources` are places in the list of maps.

    `frontier` counts the layer's values that depend on row patches alone, and are read where a column patch
    is seen too. They include the steps inside the layer, which `sides` does not show. Each of
    `frontier_places` positions has a value for each of its channels.
    In a recurrence, `reads` has (place, steps back) for what each position reads at its own step or the one
    before, and `sources` has only the rest.
    """

    name: str
    steps: str
    sides: NDArray[np.int8]
    sources: list[int]
    frontier: int
    frontier_places: int
    reads: tuple[tuple[int, int], ...] = ()


def map_layers(graph: Graph, rows: Rows) -> list[LayerMap]:
    """The patches, and then each hidden layer."""
    layers = np.array([node.layer for node in graph.nodes])[graph.owners]
    members: dict[int, list[Node]] = {}
    for node in graph.nodes:
        members.setdefault(node.layer, []).append(node)
    del members[max(members)]  # The last one holds only the scores.
    shown = {layer: _results(graph, nodes) for layer, nodes in members.items()}
    sides = _sides(graph, rows, np.concatenate([sites.ravel() for sites in shown.values()]))
    values = np.where(sides == Sees.FRONTIER, graph.site_channels, 0)
    frontiers = np.bincount(layers + 1, values)  # The patches are layer -1.
    frontier_places = np.bincount(layers + 1, sides == Sees.FRONTIER)
    places = {layer: place for place, layer in enumerate(members)}
    maps = []
    for layer, nodes in members.items():
        reads = np.concatenate([node.reads for node in nodes])
        sources = [places[source] for source in np.unique(layers[reads[reads != PADDING]]) if source != layer]
        name = "the patches" if layer < 0 else _name(graph, nodes[-1], shown[layer])
        cells = np.atleast_2d(sides[shown[layer]])
        maps.append(
            LayerMap(
                name,
                _steps(nodes),
                cells,
                sources,
                int(frontiers[layer + 1]),
                int(frontier_places[layer + 1]),
            )
        )
    if is_in_steps(graph.net):
        maps[1:] = [_in_steps(graph.net, layer, drawn) for layer, drawn in enumerate(maps[1:])]
    return maps


def is_in_steps(net: Description) -> bool:
    return net.kind == "rnn" or steps_back(net)


def _in_steps(net: Description, layer: int, drawn: LayerMap) -> LayerMap:
    """The map with the arrows of a recurrence. A layer's place is one more than its number."""
    if not isinstance(net.architecture, LayerList):
        steps = drawn.steps if net.cell == "pooled" else f"{net.cell} cell"
        return replace(drawn, steps=steps, sources=[], reads=((layer, 0), (layer + 1, 1)))
    table, shapes = net.architecture.tables[layer], [net.shape, *(each.shape for each in net.layers)]
    all_reads = [(source + 1, int(back)) for source, back in zip(table.feed.sources, table.feed.steps_back)]
    reads = [each for each in all_reads if table.is_pointwise and shapes[each[0]] == table.layer.shape]
    return replace(drawn, sources=[each[0] for each in all_reads if each not in reads], reads=tuple(reads))


def _results(graph: Graph, nodes: list[Node]) -> Indices:
    """The sites of what a layer computes: its last node, or the state after each step of a recurrence."""
    last = nodes[-1]
    if graph.net.cell != "pooled" and last.layer >= 0:  # Its last fixed matrix gathers the states.
        return [node for node in nodes if isinstance(node, Linear) and node.slot is None][-1].reads
    if steps_back(graph.net):  # A table ends in an activation, unless it pools. In a loop it has one a step.
        ends = [node.first for node in nodes if isinstance(node, Map)]
        return np.array(ends) if len(ends) > 1 else last.sites
    states = [node.first for node in nodes if isinstance(node, Reduce) and node.size == 1]
    if last.size == 1 and len(states) > 1 and len(states) == nodes[0].size - 1:
        return np.array([nodes[1].first, *states])
    if last.size == 1 and len(nodes) > 1 and isinstance(nodes[-2], Reduce):  # A graph network's readout.
        return nodes[-2].sites
    return last.sites.reshape(last.shape)


def _name(graph: Graph, last: Node, shown: Indices) -> str:
    table = graph.net.tables[last.layer] if graph.net.tables else {}
    name = str(table.get("name", f"layer {last.layer}"))[:20]
    positions = f"{'×'.join(map(str, shown.shape))} {'positions' if shown.size > 1 else 'position'}"
    return f"{name}: {positions}, {counted(last.channels, 'channel')}"


def _sides(graph: Graph, rows: Rows, shown: Indices) -> NDArray[np.int8]:
    """What each site depends on.

    A site of the frontier that is not `shown`, and is made from one site alone, gives its place to that one.
    """
    marks = np.where(row_mask(graph.size, rows), Sees.ROWS_ONLY, Sees.COLUMNS_ONLY).astype(np.int8)
    sides = spread(graph, marks, np.bitwise_or)
    mixed, hidden = (sides == Sees.BOTH) & graph.reaches_output, ~np.isin(np.arange(graph.sites), shown)
    for node in reversed(graph.nodes[1:]):
        own, read_counts = node.sites, np.diff(node.starts)
        gives_place = (sides[own] == Sees.FRONTIER) & hidden[own] & (read_counts == 1)
        sides[own[gives_place]] = Sees.ROWS_ONLY
        reads = node.reads[np.repeat(mixed[own] | gives_place, read_counts) & (node.reads != PADDING)]
        sides[reads[sides[reads] == Sees.ROWS_ONLY]] = Sees.FRONTIER
    return sides


def _steps(nodes: list[Node]) -> str:
    """What a layer does, such as "kernel 3×3, relu, max". Steps that recur are named once."""
    names = [name for name, _ in groupby(filter(None, map(_step, nodes)))]
    return ", ".join(names if len(names) <= _MOST_STEPS else dict.fromkeys(names))


def _step(node: Node) -> str:
    if isinstance(node, Linear) and node.slot is not None:
        sizes = [slide.size for slide in node.slides]
        return f"kernel {'×'.join(map(str, sizes))}" if max(sizes, default=1) > 1 else "weights"
    if isinstance(node, Map) and not node.activation.has("identity"):
        return node.activation.name
    return node.pooling.name if isinstance(node, Reduce) and node.pools else ""


class Drawing(NamedTuple):
    """A place in the unit square for each vertex, and the edges."""

    places: list[list[float]]
    links: list[list[int]]


@lru_cache(2)
def drawing_of(net: Description) -> Drawing | None:
    """None unless the patches are the vertices of a graph.

    Vertices are placed by their distances to a few landmarks. In a small graph, springs then even them out.
    """
    if not isinstance(net.architecture, MessagePassing):
        return None
    links = net.architecture.edges.tolist()
    import networkx as nx
    from scipy.sparse.csgraph import shortest_path

    graph = nx.empty_graph(net.size)
    graph.add_edges_from(links)
    landmarks = np.linspace(0, net.size - 1, _LANDMARKS, dtype=int)
    distances = shortest_path(nx.to_scipy_sparse_array(graph), unweighted=True, indices=landmarks)
    distances = np.minimum(distances, distances[np.isfinite(distances)].max() + 1)
    directions = np.linalg.svd(distances - distances.mean(axis=1, keepdims=True), full_matrices=False)[2]
    places = _in_unit_square(directions[[0, min(1, net.size - 1)]].T)
    # Without some noise, vertices at equal distances would coincide.
    places += np.random.default_rng(0).normal(0, 0.005, places.shape)
    if net.size <= _MOST_SPRINGS:
        sprung = nx.spring_layout(graph, pos=dict(enumerate(places)), iterations=200, seed=0)
        places = np.array(list(sprung.values()))
    return Drawing(_in_unit_square(places).round(4).tolist(), links)


def _in_unit_square(places: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9))
