"""Weights that give a tensor: an upper bound on the widths that it needs. See proofs/realization.md."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from expressive.checker.arithmetic.forward import scores
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Weights, dense
from expressive.checker.graph.widening import widening_of
from expressive.checker.rules.lookup import lists_every_input
from expressive.numerics.rational import Rationals, plain, rationals
from expressive.search.universality.constructions.blueprint import BIAS, Blueprint
from expressive.search.universality.constructions.indicators import indicator_weights
from expressive.search.universality.constructions.listing import by_listing
from expressive.search.universality.constructions.search import DRAWN, by_search
from expressive.search.universality.constructions.tree import on_tree
from expressive.search.universality.constructions.views import by_views
from expressive.search.universality.drawn import at_larger_widths, at_own_widths
from expressive.search.universality.lookup import by_gates
from expressive.search.universality.spanning import one_template


class Construction(NamedTuple):
    """`weights` takes the network with these `channels`, or with its own where it has more."""

    reason: str
    channels: tuple[int, ...]
    weights: Callable[[Graph], Weights]


def construct(graph: Graph, tensor: Rationals, seed: int, narrow: bool = False) -> Construction | None:
    """The narrowest of the constructions that apply: by its widest layer, then by its channels in all.

    Drawn weights use all their channels. Unless they are to be `narrow`, they start at the given widths.
    """
    found = []
    if lists_every_input(graph) and (enough := by_gates(graph)):
        channels = (enough.value,) * len(graph.channels)
        found.append(Construction(enough.reason, channels, partial(indicator_weights, tensor)))
    if graph.is_chain:
        for blueprint in filter(None, _blueprints(graph, tensor, seed)):
            found.append(Construction(blueprint.reason, blueprint.channels(graph), blueprint.weights))
    if graph.output_activation is None and not (graph.is_chain and found):
        start = build(widening_of(graph).at_least(1)) if narrow else graph
        solution = at_own_widths(start, tensor, seed)
        if not solution and not found:
            solution = at_larger_widths(start, tensor, seed)
        if solution:
            return Construction(DRAWN, solution.network.channels, lambda wide: solution.weights)
    return min(found, key=lambda each: (max(each.channels), sum(each.channels)), default=None)


def _blueprints(graph: Graph, tensor: Rationals, seed: int) -> Iterator[Blueprint | None]:
    if not (tensor != 0).any():
        yield Blueprint("the tensor is zero")
    elif graph.linears[0].groups == 1:
        found = [on_tree(graph, tensor)]
        # Under sums, a tree's construction is not always the narrowest.
        if not found[0] or any(pooling.has("additive") for pooling in graph.poolings):
            found.append(by_listing(graph, tensor) or by_views(graph, tensor))
        found.append(_by_scaling(graph, tensor))
        if not any(found):
            found = [by_search(graph, tensor, seed)]
        yield from found


def _by_scaling(graph: Graph, tensor: Rationals) -> Blueprint | None:
    """With one template, any weights with a score that is not zero, and the output scaled."""
    if graph.templates > 1 or "layer" in graph.net:
        return None
    narrow = build(graph.net.replace(channels=1, groups=None))
    bound = one_template(narrow)
    if bound is None or bound.witness is None:
        return None
    weights, blueprint = bound.witness(), Blueprint(bound.reason)
    scale = plain(tensor.item() / rationals(scores(narrow, weights, [0] * graph.size)).item())
    for linear, matrices in zip(narrow.linears, weights.matrices):
        columns = [*((tap, 0) for tap in range(linear.taps.shape[1])), BIAS]
        for position, matrix in enumerate(matrices):
            row = dense(matrix)[0].astype(object) * (scale if linear is narrow.output else 1)
            blueprint.add(linear.layer, position, 0, zip(columns, row))
    return blueprint
