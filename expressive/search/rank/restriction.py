"""A network has at least the ranks of a network that it contains. See proofs/restriction.md."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from expressive.checker.description.description import Description
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.errors import ExpressiveError
from expressive.search import placement as restriction
from expressive.search.bounds import Bound, Evidence
from expressive.search.placement import Place, layer_by_layer


@dataclass(frozen=True)
class Restriction(Evidence):
    """With its matrices in these `places`, `network` computes the scores. `evidence` speaks about it.

    Its patches are `patches`, or all of them. `rows` are those of the whole network.
    """

    rule = "restriction"
    rows: Rows
    network: Description
    patches: tuple[int, ...] | None
    places: tuple[tuple[Place | None, ...], ...]
    evidence: tuple[Evidence, ...]


def carried_over(found: restriction.Restriction, rows: Rows, bound: Bound, name: str) -> Bound:
    """A lower bound of the inner network, which has this name, as one of the outer network."""
    witness, places = bound.witness, tuple(map(tuple, found.places))
    # A formula names the inner network's sizes. Only a chain has them layer for layer.
    inner, outer = found.inner, found.outer
    same_sizes = isinstance(outer, Chain) and (inner.size, inner.net.channels) == (outer.size, outer.channels)
    return replace(
        bound,
        formula=bound.formula if same_sizes else None,
        reason=f"in {name} that the network contains, {bound.reason}",
        evidence=lambda: (Restriction(rows, found.inner.net, found.patches, places, bound.evidence()),),
        witness=witness and (lambda: found.embedded(witness())),
    )


def smaller_version(graph: Graph, **changes: Any) -> Iterator[restriction.Restriction]:
    """The chain with these keys changed, if that is another one. They must only take something away."""
    if isinstance(graph, Chain) and "layer" not in graph.net and all(mix.groups == 1 for mix in graph.mixes):
        with suppress(ExpressiveError):
            inner = build(graph.net.replace(**changes))
            if isinstance(inner, Chain) and inner.parameters < graph.parameters:
                yield from filter(None, [layer_by_layer(graph, inner)])


def inner_tree(graph: Chain) -> tuple[Chain, restriction.Restriction] | None:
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
