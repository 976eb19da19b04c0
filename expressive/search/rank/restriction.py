"""A network has at least the ranks of a network that it contains. See proofs/restriction.md."""

from functools import partial

from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.checker.proof import derive
from expressive.checker.rules.embed import Embed
from expressive.errors import ExpressiveError
from expressive.search.bounds import Bound, Witness
from expressive.search.placement import Placement, layer_by_layer


def carried_over(found: Placement, rows: Rows, bound: Bound, name: str) -> Bound:
    """A lower bound of the inner network, which has this name, as one of the outer network."""
    inner, outer = found.inner, found.outer
    # A formula names the inner network's sizes. Only a chain has them layer for layer.
    has_same_sizes = outer.is_chain and inner.channels == outer.channels
    return Bound(
        bound.value,
        f"in {name} that the network contains, {bound.reason}",
        lambda: derive(outer, Embed(bound.facts, found.places, rows=rows)),
        bound.formula if has_same_sizes else None,
        bound.witness and partial(_placed_witness, found, bound.witness),
    )


def _placed_witness(found: Placement, witness: Witness) -> Weights:
    return found.embedded(witness())


def smaller_version(graph: Graph, **changes: object) -> Placement | None:
    """The chain with these keys changed, if that is another one. They must only take something away."""
    if not isinstance(graph, Chain) or graph.net.tables or graph.has_groups:
        return None
    try:
        inner = build(graph.net.replace(**changes))
    except ExpressiveError:
        return None
    return (
        layer_by_layer(graph, inner)
        if isinstance(inner, Chain) and inner.parameters < graph.parameters
        else None
    )


def tree_inside(graph: Graph) -> Placement | None:
    if not isinstance(graph, Chain) or graph.is_tree or graph.has_groups:
        return None
    found = inner_tree(graph)
    return found[1] if found else None


def inner_tree(graph: Chain) -> tuple[Chain, Placement] | None:
    """The tree that is left without the biases, the groups, and all taps but each position's own."""
    tree = graph
    if not graph.is_tree:
        if "layer" in graph.net:
            return None
        full = [graph.net.architecture.layer_keys(mix.layer).kernel == "full" for mix in graph.mixes[:-1]]
        kernels = ["full" if each else 1 for each in full] if any(full) else None
        dropped = dict.fromkeys(("dilation", "padding", "groups", "bias", "output_bias"))
        try:
            built = build(graph.net.replace(kernel=kernels, **dropped))
        except ExpressiveError:
            return None
        if not is_tree(built):
            return None
        tree = built
    found = layer_by_layer(graph, tree)
    return (tree, found) if found else None
