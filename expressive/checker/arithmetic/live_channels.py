"""A channel is *live* if weights other than 0 lead from it to a wanted channel. No other is computed.

Going down from there, each batch of positions becomes a `Step`: the same operation, on fewer channels.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..graph.graph import Graph
from ..graph.weights import Matrix, Numbers, Weights, rows_of
from ..meter import spend
from ..operators.terms import Smooth
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node
from .batches import Batch

_NONE = np.zeros(0, np.int64)


class Step(NamedTuple):
    """The `node`, cut down to compute these `channels` from the `wanted` channels of each site it reads.

    A free matrix is cut down too. Its entry [i, j] is the entry [channels[i], columns[i, j]] of the whole
    one, or is 0 where that column is PADDING.
    """

    batch: Batch
    node: Node
    channels: Indices
    wanted: list[Indices]
    matrix: Numbers | None = None
    columns: Indices = _NONE


def live_steps(
    graph: Graph,
    weights: Weights,
    batches_at: Callable[[int], list[Batch]],
    last: Node,
    of_last: Collection[int],
) -> list[list[Step]]:
    """The steps of each node, on the way to the channels `of_last` of the node `last`.

    `batches_at` gives the batches of the node at a place in the graph. Without live channels it has no steps.
    """
    live: list[set[int]] = [set() for _ in graph.nodes]
    live[graph.owners[last.first]].update(of_last)
    steps: list[list[Step]] = [[] for _ in graph.nodes]
    for place, node in reversed(list(enumerate(graph.nodes))):
        if not live[place]:
            continue
        channels = np.array(sorted(live[place]))
        for batch in batches_at(place):
            spend(300 + len(channels))
            step = _step(graph, weights, node, batch, channels)
            steps[place].append(step)
            for source, wanted in zip(batch.sources, step.wanted):
                spend(10 + len(wanted))
                live[source].update(wanted.tolist())
    return steps


def _step(graph: Graph, weights: Weights, node: Node, batch: Batch, channels: Indices) -> Step:
    if isinstance(node, Linear) and node.slot is not None:
        return _free_step(weights.at(node.slot, node.matrices[batch.positions[0]]), node, batch, channels)
    if isinstance(node, Linear):
        return _fixed_step(graph, node, batch, channels)
    if isinstance(node, Map) and node.activation.has("mixes_channels"):
        return Step(batch, node, channels, [_with_neighbours(node, channels)])
    return Step(batch, node, channels, [channels] * len(batch.sources))


def _free_step(matrix: Matrix, node: Linear, batch: Batch, channels: Indices) -> Step:
    """The result has no groups: a row has zeros on the channels of the other groups."""
    taps, rows = len(batch.sources), rows_of(matrix, channels.tolist())
    multipliers = rows.shape[1] - node.bias
    group_width = multipliers // max(taps, 1)
    group_starts = (channels // (node.channels // node.groups) * group_width)[:, None]
    is_read = (rows[:, :multipliers] != 0).reshape(len(rows), taps, group_width).any(axis=1)
    wanted = np.unique((group_starts + np.arange(group_width))[is_read])

    spend(len(rows) * taps * len(wanted))
    in_group = np.tile(wanted - group_starts, taps)
    tap_starts = np.repeat(np.arange(taps) * group_width, len(wanted))
    columns = np.where((in_group >= 0) & (in_group < group_width), tap_starts + in_group, PADDING)
    if node.bias:
        columns = np.column_stack([columns, np.full(len(rows), multipliers)])
    narrow = np.where(columns == PADDING, 0, np.take_along_axis(rows, columns, 1))

    # A tap that is padding at all these positions has no node to read.
    by_tap = [wanted if site != PADDING else _NONE for site in batch.reads.max(axis=0).tolist()]
    return Step(batch, replace(node, channels=len(rows), groups=1), channels, by_tap, narrow, columns)


def _fixed_step(graph: Graph, node: Linear, batch: Batch, channels: Indices) -> Step:
    assert node.fixed is not None
    spend(len(channels) * node.fixed.shape[1])
    sums = node.fixed[channels]
    picked = np.unique(sums[sums != PADDING])
    starts = np.cumsum([0, *(graph.nodes[source].channels for source in batch.sources)])
    parts = np.split(picked, picked.searchsorted(starts[1:-1]))
    wanted = [part - start for part, start in zip(parts, starts)]
    renumbered = np.where(sums == PADDING, PADDING, picked.searchsorted(sums))
    return Step(batch, replace(node, channels=len(channels), fixed=renumbered), channels, wanted)


def _with_neighbours(node: Map, channels: Indices) -> Indices:
    """Under LRN each live channel keeps its whole window. So leaving out the rest changes none of them."""
    assert isinstance(node.activation.term, Smooth)
    reach = min(int(node.activation.term.parameters[0]) // 2, node.channels)
    spend(len(channels) * reach)
    around = np.unique(channels[:, None] + np.arange(-reach, reach + 1))
    return around[(around >= 0) & (around < node.channels)]
