"""Shared convolutions with a channel for each *view*: what a kernel can see. See proofs/recovery.md.

Every channel is 0 or 1. Above the patches, channel 0 is always 1.
"""

import numpy as np
from numpy.typing import NDArray

from expressive.checker.arithmetic.score_matrix import all_inputs
from expressive.checker.graph.graph import Graph
from expressive.checker.rules.recovery.sliding import reading_layer
from expressive.checker.wiring.nodes import PADDING, Indices, Linear
from expressive.numerics.rational import Rationals, rationals
from expressive.search.universality.constructions.blueprint import BIAS, MAX_CELLS, Blueprint
from expressive.search.universality.constructions.listing import unusual
from expressive.search.universality.recovery import REASON

MAX_BITS = 8 * MAX_CELLS

Bits = NDArray[np.int8]


def by_views(graph: Graph, tensor: Rationals) -> Blueprint | None:
    """The lower layers recognize every view, and the reading layer those of the unusual inputs."""
    last = reading_layer(graph)
    if last is None:
        return None
    blueprint = Blueprint(REASON)
    usual, inputs, excesses = unusual(tensor)
    patches = all_inputs(graph.templates, graph.size).T
    bits, below = np.eye(graph.templates, dtype=np.int8)[patches], graph.nodes[0]  # [site, input, channel]
    for layer in graph.chain[: last + 1]:
        taps = layer.linear.taps
        if taps.size * bits[0].size > MAX_BITS:
            return None
        padded = np.concatenate([bits, np.zeros_like(bits[:1])])
        seen = padded[np.where(taps == PADDING, -1, taps - below.first)].swapaxes(1, 2)  # [position, input]
        if layer.index == last:
            reader = layer.members[(taps[layer.members] != PADDING).sum(axis=1).argmax()]
            if len(np.unique(seen[reader], axis=0)) < tensor.size:
                return None
            views = seen[reader, [np.ravel_multi_index(each, tensor.shape) for each in inputs]]
        else:
            views, numbers = np.unique(seen.reshape(-1, *seen.shape[2:]), axis=0, return_inverse=True)
            if layer.top.size * tensor.size * len(views) > MAX_BITS:
                return None
            bits, below = _pooled(numbers.reshape(len(seen), -1), layer.windows, len(views)), layer.top
        if views.size * graph.slots[layer.index].matrices > MAX_CELLS:
            return None
        _recognize(blueprint, graph, layer.linear, views)
    row = rationals(np.array([[usual, *excesses]], dtype=object))
    if layer.pooling.has("additive"):
        row[0, 0] /= len(layer.members)  # Each position adds to the constant, but only one matches a view.
    _hand_to_output(blueprint, graph, last, row)
    return blueprint


def _pooled(numbers: Indices, windows: list[list[int]], views: int) -> Bits:
    """For each window and input, a 1 and then whether each view occurs in the window."""
    bits = np.zeros((len(windows), numbers.shape[1], views + 1), dtype=np.int8)
    bits[:, :, 0] = 1
    for of_window, window in zip(bits, windows):
        of_window[np.arange(numbers.shape[1]), numbers[window] + 1] = 1
    return bits


def _recognize(blueprint: Blueprint, graph: Graph, linear: Linear, views: Bits) -> None:
    """Channel k + 1 is 1 minus the number of bits that differ from `views[k]`, which is [tap, channel]."""
    never_padded = int((linear.taps != PADDING).all(axis=0).argmax())
    adding_to_one = range(graph.templates if linear.layer == 0 else 1)
    one = [BIAS] if linear.bias else [(never_padded, channel) for channel in adding_to_one]
    for position in range(graph.slots[linear.layer].matrices):
        blueprint.add(linear.layer, position, 0, [(column, 1) for column in one])
        for channel, view in enumerate(views, 1):
            weights = [(column, 2 * int(bit) - 1) for column, bit in np.ndenumerate(view)]
            weights += [(column, 1 - int(view.sum())) for column in one]
            blueprint.add(linear.layer, position, channel, weights)


def _hand_to_output(blueprint: Blueprint, graph: Graph, last: int, row: Rationals) -> None:
    """The layers above `last` copy its channels. The output's `row` undoes what their averages divide."""
    site = graph.chain[-1].top.first
    for layer in reversed(graph.chain[last:]):
        row = row * int(layer.divisors[site - layer.top.first])
        if layer.index > last:
            tap = int((layer.linear.taps[0] != PADDING).argmax())
            site = int(layer.linear.taps[0, tap])
            for channel in range(row.size):
                blueprint.add(layer.index, 0, channel, [((tap, channel), 1)])
    blueprint.add_matrix(graph.output.layer, 0, row)
