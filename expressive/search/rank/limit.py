"""The networks that one with smooth activations tends to, as its weights are scaled. See proofs/limit.md."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from expressive.checker.errors import Rejected
from expressive.checker.graph.graph import Graph, build
from expressive.checker.operators.operator import Operator
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.limit import Limit, limit_network, require_limit
from expressive.errors import ExpressiveError
from expressive.search.bounds import Bound

LARGE, UNSCALED, SMALL = 1, 0, -1


class Limiting(NamedTuple):
    """With each slot's results of size t**scale, the `outer` network tends to the `inner` one."""

    outer: Graph
    inner: Graph
    scales: tuple[int, ...]

    def facts_from(self, of_inner: Facts) -> Facts:
        return derive(self.outer, Limit(of_inner, self.scales))

    def carried_over(self, bound: Bound) -> Bound:
        """A minor that is not zero in the limit is not zero shortly before. No weights are written."""
        size = "large" if LARGE in self.scales else "small"
        reason = f"in the limit of {size} weights, {bound.reason}"
        return Bound(
            bound.value, reason, lambda: self.facts_from(bound.facts), witness_bits=bound.witness_bits
        )


@lru_cache(maxsize=8)
def smooth_limits(graph: Graph) -> list[Limiting]:
    """The limits that fit the wiring. The first has no smooth activation left, unless it does not fit."""
    if not graph.is_smooth:
        return []
    found = []
    for activations, scales in _candidates(graph):
        # A shared cell has one activation, so some candidates are no network.
        with suppress(Rejected, ExpressiveError):
            inner = build(limit_network(graph, activations))
            require_limit(graph, activations, scales)
            found.append(Limiting(graph, inner, scales))
    return found


def _candidates(graph: Graph) -> Iterator[tuple[list[str], tuple[int, ...]]]:
    """Each layer's limit and each slot's scale. One of the last layers of tanh may be kept, to compare."""
    activations = {node.layer: node.activation for node in graph.maps}
    usual = LARGE if any(each.has("tends_to_relu") for each in graph.activations) else SMALL
    stepping = {layer for layer, activation in activations.items() if activation.has("tends_to_step")}
    steps = [node for node in graph.linears if node.layer in stepping]
    wide_steps = [node for node in steps if node.taps.shape[1] > 1]
    for kept in dict.fromkeys([None, *(node.layer for node in wide_steps[-2:] + steps[-1:])]):
        names = ["tanh" if layer == kept else _limit(each) for layer, each in sorted(activations.items())]
        scales = {
            node.slot: UNSCALED if node.layer == kept else _scale(activations.get(node.layer), usual)
            for node in graph.linears
        }
        yield names, tuple(scales[slot] for slot in range(len(graph.slots)))


def _limit(activation: Operator) -> str:
    if not activation.smooth:
        return activation.name
    return "relu" if activation.has("tends_to_relu") else "linear"


def _scale(activation: Operator | None, usual: int) -> int:
    if activation is None or not activation.smooth:
        return usual
    return LARGE if activation.has("tends_to_relu") else SMALL
