"""A network with smooth activations has the ranks of its limits under scaling. See proofs/limit.md."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from expressive.checker.description.description import Description
from expressive.checker.graph.graph import Graph, build
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.operators.operator import Operator
from expressive.errors import ExpressiveError
from expressive.search.bounds import Bound, Evidence


@dataclass(frozen=True)
class Limit(Evidence):
    """As t grows, with each slot's results of size t**scale, the layers come to have these `activations`.

    A sigmoid counts as tanh with one channel fewer. `evidence` speaks about the limit.
    """

    rule = "limit"
    activations: tuple[str, ...]
    scales: tuple[int, ...]
    evidence: tuple[Evidence, ...] = ()


class Limiting(NamedTuple):
    limit: Limit
    graph: Graph

    def carried_over(self, bound: Bound) -> Bound:
        """A minor that is not zero in the limit is not zero shortly before. No weights are written."""
        size = "large" if max(self.limit.scales) > 0 else "small"
        return Bound(
            bound.value,
            f"in the limit of {size} weights, {bound.reason}",
            lambda: (replace(self.limit, evidence=bound.evidence()),),
        )


def limits(graph: Graph) -> Iterator[Limiting]:
    """The limit without smooth activations, and those that keep one of the last layers of tanh to compare.

    The checker decides whether the scales fit the wiring.
    """
    activations = {node.layer: node.activation for node in graph.maps}
    halved = [layer for layer, activation in activations.items() if activation.name == "sigmoid"]
    widths = [width - (layer in halved) for layer, width in enumerate(graph.net.channels)]
    if len(activations) != len(widths) or min(widths) < 1 or (halved and not isinstance(graph, Chain)):
        return
    usual = 1 if any(activation.has("tends_to_relu") for activation in graph.activations) else -1
    steps = [
        node
        for node in graph.linears
        if node.layer in activations and activations[node.layer].has("tends_to_step")
    ]
    wide = [node.layer for node in steps if node.taps.shape[1] > 1]
    for kept in dict.fromkeys([None, *wide[-2:], *(node.layer for node in steps[-1:])]):
        names = [_name(activation, layer == kept) for layer, activation in sorted(activations.items())]
        scales = {
            node.slot: 0 if node.layer == kept else _scale(activations.get(node.layer), usual)
            for node in graph.linears
        }
        keys = graph.net.describe()
        if "layer" in keys:
            keys["layer"] = [table | {"activation": name} for table, name in zip(graph.net.tables, names)]
        else:
            keys["activation"] = names
        try:
            net = Description(**keys).with_channels(widths) if halved else Description(**keys)
        except ExpressiveError:
            continue  # A shared cell has one activation, and groups must divide the channels.
        limit = Limit(tuple(names), tuple(scales[slot] for slot in range(len(graph.slots))))
        yield Limiting(limit, build(net))


def _name(activation: Operator, is_kept: bool) -> str:
    if not activation.smooth:
        return activation.name
    return "tanh" if is_kept else "relu" if activation.has("tends_to_relu") else "linear"


def _scale(activation: Operator | None, usual: int) -> int:
    if activation is None or not activation.smooth:
        return usual
    return 1 if activation.has("tends_to_relu") else -1
