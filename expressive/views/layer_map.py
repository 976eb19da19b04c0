"""Which side each position of each layer sees, for a network that is not a tree."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.fold import spread
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.wiring.nodes import Indices, Linear, Map, Node, Reduce
from expressive.views.words import counted

# What a site depends on. The first three are bits, which add up along the wires.
NEITHER, ROWS_ONLY, COLUMNS_ONLY, BOTH, FRONTIER = range(5)

_MOST_STEPS = 4


@dataclass(frozen=True)
class LayerMap:
    """`sides` has a cell for each position of the layer. `sources` are places in the list of maps.

    `frontier` counts the layer's values that depend on row patches alone, and are read where a column patch
    is seen too. They include the steps inside the layer, which `sides` does not show.
    """

    name: str
    steps: str
    sides: NDArray[np.int8]
    sources: list[int]
    frontier: int


def map_layers(graph: Graph, rows: Rows) -> list[LayerMap]:
    """The patches, and then each hidden layer."""
    layers = np.array([node.layer for node in graph.nodes])[graph.owners]
    members: dict[int, list[Node]] = {}
    for node in graph.nodes:
        members.setdefault(node.layer, []).append(node)
    del members[max(members)]  # The last one holds only the scores.
    shown = {layer: _results(nodes) for layer, nodes in members.items()}
    sides = _sides(graph, rows, np.concatenate([sites.ravel() for sites in shown.values()]))
    frontiers = np.bincount(layers + 1, graph.site_channels * (sides == FRONTIER))
    places = {layer: place for place, layer in enumerate(members)}
    maps = []
    for layer, nodes in members.items():
        reads = np.concatenate([node.reads for node in nodes])
        sources = [places[source] for source in np.unique(layers[reads[reads >= 0]]) if source != layer]
        positions = "×".join(map(str, shown[layer].shape)) + " position" + "s" * (shown[layer].size > 1)
        name = f"{_name(graph, layer)}: {positions}, {counted(nodes[-1].channels, 'channel')}"
        cells = np.atleast_2d(sides[shown[layer]])
        maps.append(
            LayerMap(
                "the patches" if layer < 0 else name, _steps(nodes), cells, sources, int(frontiers[layer + 1])
            )
        )
    return maps


def _results(nodes: list[Node]) -> Indices:
    """The sites of what a layer computes: its last node, or the state after each step of a recurrence."""
    last = nodes[-1]
    states = [node.first for node in nodes if isinstance(node, Reduce) and node.size == 1]
    if last.size == 1 and len(states) > 1 and len(states) == nodes[0].size - 1:
        return np.array([nodes[1].first, *states])
    if last.size == 1 and len(nodes) > 1 and isinstance(nodes[-2], Reduce):  # A graph network's readout.
        return nodes[-2].sites
    return last.sites.reshape(last.shape)


def _name(graph: Graph, layer: int) -> str:
    tables = graph.net.tables
    return str(tables[layer]["name"])[:20] if tables and "name" in tables[layer] else f"layer {layer}"


def _sides(graph: Graph, rows: Rows, shown: Indices) -> NDArray[np.int8]:
    """What each site depends on.

    A site of the frontier that is not `shown`, and is made from one site alone, gives its place to that one.
    """
    marks = np.where(np.isin(np.arange(graph.size), rows), ROWS_ONLY, COLUMNS_ONLY).astype(np.int8)
    sides = spread(graph, marks, np.bitwise_or)
    mixed, hidden = (sides == BOTH) & graph.reaches_output, ~np.isin(np.arange(graph.sites), shown)
    for node in reversed(graph.nodes[1:]):
        own, counts = node.sites, np.diff(node.starts)
        passes = (sides[own] == FRONTIER) & hidden[own] & (counts == 1)
        sides[own[passes]] = ROWS_ONLY
        reads = node.reads[np.repeat(mixed[own] | passes, counts) & (node.reads >= 0)]
        sides[reads[sides[reads] == ROWS_ONLY]] = FRONTIER
    return sides


def _steps(nodes: list[Node]) -> str:
    """What a layer does, such as "3×3 kernel, relu, max". Steps that recur are named once."""
    names = [name for name, _ in groupby(filter(None, map(_step, nodes)))]
    return ", ".join(names if len(names) <= _MOST_STEPS else dict.fromkeys(names))


def _step(node: Node) -> str:
    if isinstance(node, Linear) and node.slot is not None:
        sizes = [slide.size for slide in node.slides]
        return f"kernel {'×'.join(map(str, sizes))}" if max(sizes, default=1) > 1 else "weights"
    if isinstance(node, Map) and not node.activation.has("identity"):
        return node.activation.name
    return node.pooling.name if isinstance(node, Reduce) and node.pools else ""
