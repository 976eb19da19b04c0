"""Shared convolutions with a channel for each thing that a kernel can see. See proofs/decoding.md."""

import numpy as np

from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.numerics.rational import Rationals, rationals
from expressive.search.universality.constructions.blueprint import BIAS, MAX_CELLS, Blueprint
from expressive.search.universality.constructions.listing import unusual
from expressive.search.universality.decoding import reading_layer


def by_views(graph: Chain, tensor: Rationals) -> Blueprint | None:
    """Every channel is 0 or 1. Above the patches, channel 0 is always 1."""
    if (last := reading_layer(graph)) is None:
        return None
    blueprint = Blueprint("no layer loses anything of the input, and then one unit reads all of it")
    usual, listed = unusual(tensor)
    patches = np.indices(tensor.shape).reshape(graph.size, -1)
    bits, first = np.eye(graph.templates, dtype=np.int8)[patches], 0  # [node, input, channel]
    for mix, pool in graph.layers[: last + 1]:
        if mix.taps.size * bits[0].size > 8 * MAX_CELLS:
            return None
        padded = np.concatenate([bits, np.zeros_like(bits[:1])])
        seen = padded[np.where(mix.taps == PADDING, -1, mix.taps - first)].transpose(0, 2, 1, 3)
        if mix.layer == last:
            reader = pool.members[(mix.taps[pool.members] != PADDING).sum(axis=1).argmax()]
            views = seen[reader, [np.ravel_multi_index(x, tensor.shape) for x, _ in listed]]
        else:
            views, numbers = np.unique(seen.reshape(-1, *seen.shape[2:]), axis=0, return_inverse=True)
            if len(pool.divisors) * tensor.size * len(views) > 8 * MAX_CELLS:
                return None
            bits = _pooled(numbers.reshape(len(seen), -1), pool.windows, len(views))
        if views.size * (1 if graph.shared else len(mix.taps)) > MAX_CELLS:
            return None
        _recognize(blueprint, graph, mix, views)
        first = pool.first
    # Under a sum, the constant channel counts the positions, while only one of them matches a view.
    scores = rationals(np.array([[usual, *(excess for _, excess in listed)]], dtype=object))
    scores[0, 0] /= len(pool.members) if pool.pooling.has("additive") else 1
    node = graph.root
    for mix, pool in reversed(graph.layers[last:]):
        scores = scores * pool.divisor(node)
        if mix.layer > last:
            tap = int((mix.taps[0] != PADDING).argmax())
            node = int(mix.taps[0, tap])
            for channel in range(scores.size):
                blueprint.add(mix.layer, 0, channel, [((tap, channel), 1)])
    blueprint.add_matrix(graph.output_mix.layer, 0, scores)
    return blueprint


def _pooled(numbers: Indices, windows: list[list[int]], views: int) -> np.ndarray:
    """For each node and input, a 1 and then whether each view occurs in the window."""
    bits = np.zeros((len(windows), numbers.shape[1], views + 1), dtype=np.int8)
    bits[:, :, 0] = 1
    for node, window in zip(bits, windows):
        node[np.arange(numbers.shape[1]), numbers[window] + 1] = 1
    return bits


def _recognize(blueprint: Blueprint, graph: Chain, mix: Mix, views: np.ndarray) -> None:
    """Channel k + 1 is 1 minus the number of bits that differ from `views[k]`, which is [tap, channel]."""
    inside = int((mix.taps != PADDING).all(axis=0).argmax())
    one = [BIAS] if mix.bias else [(inside, k) for k in range(1 if mix.layer else graph.templates)]
    for position in range(1 if graph.shared else len(mix.taps)):
        blueprint.add(mix.layer, position, 0, [(place, 1) for place in one])
        for channel, view in enumerate(views, 1):
            weights = [(place, 2 * int(bit) - 1) for place, bit in np.ndenumerate(view)]
            weights += [(place, 1 - int(view.sum())) for place in one]
            blueprint.add(mix.layer, position, channel, weights)
