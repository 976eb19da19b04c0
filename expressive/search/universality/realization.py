"""Weights that give a tensor: an upper bound on the widths that it needs. See proofs/realization.md."""

from collections.abc import Iterator

from expressive.checker.arithmetic.forward import scores
from expressive.checker.graph.weights import dense
from expressive.checker.legacy.old_chain import Chain, build_chain
from expressive.numerics.rational import Rationals, plain, rationals
from expressive.search.universality.constructions.blueprint import BIAS, Blueprint
from expressive.search.universality.constructions.listing import by_listing
from expressive.search.universality.constructions.search import by_search
from expressive.search.universality.constructions.tree import on_tree
from expressive.search.universality.constructions.views import by_views
from expressive.search.universality.spanning import one_template


def construct(graph: Chain, tensor: Rationals) -> Blueprint | None:
    """The narrowest of the constructions that apply: by its widest layer, then by its channels in all."""
    found = [(blueprint.channels(graph), blueprint) for blueprint in _blueprints(graph, tensor) if blueprint]
    return min(found, key=lambda pair: (max(pair[0]), sum(pair[0])))[1] if found else None


def search(graph: Chain, tensor: Rationals, seed: int) -> Blueprint | None:
    """A last resort, for tensors that no construction gives and no invariant forbids."""
    return by_search(graph, tensor, seed) if graph.mixes[0].groups == 1 else None


def _blueprints(graph: Chain, tensor: Rationals) -> Iterator[Blueprint | None]:
    if not (tensor != 0).any():
        yield Blueprint("the tensor is zero")
    elif graph.mixes[0].groups == 1:
        yield (compact := on_tree(graph, tensor))
        if compact is None or any(pooling.has("additive") for pooling in graph.poolings):
            yield by_listing(graph, tensor) or by_views(graph, tensor)
        yield _scaled(graph, tensor)


def _scaled(graph: Chain, tensor: Rationals) -> Blueprint | None:
    """With one template, any weights with a score that is not zero, and the output scaled."""
    if graph.templates > 1:
        return None
    if "layer" in graph.net:
        return None
    narrow = build_chain(graph.net.replace(channels=1, groups=None))
    if (bound := one_template(narrow)) is None or bound.witness is None:
        return None
    weights, blueprint = bound.witness(), Blueprint(bound.reason)
    scale = plain(tensor.flat[0] / rationals(scores(narrow, weights, [0] * graph.size)).item())
    for mix, matrices in zip(narrow.mixes, weights.matrices):
        places = [*((tap, 0) for tap in range(mix.taps.shape[1])), BIAS]
        for position, matrix in enumerate(matrices):
            row = dense(matrix)[0].astype(object) * (scale if mix is narrow.output_mix else 1)
            blueprint.add(mix.layer, position, 0, zip(places, row))
    return blueprint
