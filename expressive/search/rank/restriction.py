"""A network has at least the ranks of a network that it contains. See proofs/embed.md."""

from collections.abc import Mapping
from functools import partial

from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import derive
from expressive.checker.rules.embed import Embed, keeps_weights_short
from expressive.errors import ExpressiveError
from expressive.search.bounds import Bound, Witness
from expressive.search.containment import find_containment
from expressive.search.placement import Placement, layer_by_layer


def carried_over(found: Placement, rows: Rows, bound: Bound, name: str) -> Bound | None:
    """A lower bound of the inner network, which has this name, as one of the outer network.

    None if its witness may not obey the outer network's `weight_bits`.
    """
    inner, outer = found.inner, found.outer
    if outer.net.weight_bits is not None and not keeps_weights_short(outer, inner, found.places):
        return None
    # A formula names the inner network's sizes. Only a chain has them layer for layer.
    has_same_sizes = outer.is_chain and inner.channels == outer.channels
    return Bound(
        bound.value,
        f"in {name} that the network contains, {bound.reason}",
        lambda: derive(outer, Embed(bound.facts, found.places, rows=rows)),
        bound.formula if has_same_sizes else None,
        partial(_placed_witness, found, bound.witness) if bound.witness else None,
        bound.witness_bits,
    )


def _placed_witness(found: Placement, witness: Witness) -> Weights:
    return found.embedded(witness())


def smaller_version(graph: Graph, **changes: object) -> Placement | None:
    """The chain with these keys changed, if that is another one. They must only take something away."""
    inner = None if graph.has_groups else _with_keys(graph, changes)
    if inner is None or not inner.is_chain or inner.parameters >= graph.parameters:
        return None
    return layer_by_layer(graph, inner)


def narrower_version(graph: Graph, width: int) -> Graph | None:
    """The network with at most so many channels in each layer, if its keys and its joins allow that."""
    try:
        return build(graph.net.with_channels([min(channels, width) for channels in graph.channels]))
    except ExpressiveError:
        return None


def placed_inside(outer: Graph, inner: Graph) -> Placement | None:
    found = find_containment(outer, inner)
    return Placement(outer, inner, found.places) if found else None


def tree_inside(graph: Graph) -> Placement | None:
    """The tree inside a chain that has no groups, and is not itself a tree."""
    return None if graph.is_tree or graph.has_groups else inner_tree(graph)


def inner_tree(graph: Graph) -> Placement | None:
    """The tree that is left without the biases, the groups, and all taps but each position's own."""
    if not graph.is_chain:
        return None
    tree = graph if graph.is_tree else _with_own_taps(graph)
    return layer_by_layer(graph, tree) if tree and tree.is_tree else None


def _with_own_taps(graph: Graph) -> Graph | None:
    layers = range(len(graph.channels))
    kernels = ["full" if graph.net.architecture.layer_keys(layer).kernel == "full" else 1 for layer in layers]
    dropped = dict.fromkeys(("dilation", "padding", "groups", "bias", "output_bias"))
    return _with_keys(graph, dropped | {"kernel": kernels if "full" in kernels else None})


def _with_keys(graph: Graph, changes: Mapping[str, object]) -> Graph | None:
    """A chain with some keys changed. The tables of a layer list would overrule them."""
    if not graph.is_chain or graph.net.tables:
        return None
    try:
        return build(graph.net.replace(**changes))
    except ExpressiveError:
        return None
