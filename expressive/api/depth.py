"""Depth efficiency and its counterexample."""

import os
from typing import Any

from expressive.analysis import counterexample as refuting, depth
from expressive.api.architecture import model_depth
from expressive.api.inputs import certified, effort, graph_of, network
from expressive.api.models import is_model, told_model
from expressive.api.question import Saved, Topic, question
from expressive.errors import at
from expressive.inputs.files import has_suffix
from expressive.inputs.network import Network, network_of
from expressive.inputs.partition import read_rows


@question(
    Topic.DEPTH,
    "depth --patches 8 --templates 3 --channels 3 --pooling max --rival product",
    rival="A shallow rival's pooling, any network's file, or fewer layers of an rnn, attention or gnn.",
    rows="A partition, as for `rank`. Default: a search.",
)
def depth_efficiency(
    net: Any = None,
    rival: Any = None,
    *,
    rows: Any = None,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Any,
) -> depth.Depth:
    """Decide whether depth is efficient as N grows, and bound the channels that a rival needs.

    The `rival` is shallow, with the same operators or another pooling, or it is any network or its file.
    A recurrent, attention or graph network meets its own kind, with one layer fewer or with `rival` layers.
    Without `rows`, the partition that separates the two best is searched for.

    >>> found = depth_efficiency(patches=8, templates=3, channels=3, pooling="max")
    >>> found.efficiency, found.shallow_channels
    ('incomplete', 9)
    """
    if is_model(net):
        found = model_depth(told_model(net, keys), _rival(rival), rows, effort(max_side, seed))
        return certified(found, certificate)
    graph = graph_of(net, keys)
    chosen = None if rows is None else read_rows(network_of(graph), rows)
    found = depth.depth_efficiency(graph, _rival(rival), effort(max_side, seed), chosen)
    return certified(found, certificate)


@question(Topic.DEPTH, "counterexample --patches 8 --templates 3 --channels 3 --pooling max")
def counterexample(
    net: Any = None, *, max_side: int = 4096, seed: int = 0, certificate: Saved = None, **keys: Any
) -> refuting.Counterexample:
    """Find a box of weights, of positive volume, in which one shallow channel equals the network.

    >>> found = counterexample(patches=8, templates=3, channels=3, pooling="max")
    >>> found.twin.network.channels, found.every_patch, found.hard.shallow_channels
    ((1,), True, 9)
    """
    return certified(refuting.counterexample(graph_of(net, keys), effort(max_side, seed)), certificate)


def _rival(value: Any) -> Network | str | None:
    value = str(value) if isinstance(value, int) else value
    is_pooling = isinstance(value, str) and not has_suffix(value) and not os.path.isfile(value)
    if value is None or is_pooling:
        return value  # type: ignore[no-any-return]
    with at("rival"):
        return network(value)
