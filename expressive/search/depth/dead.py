"""Signs for the weights under which ReLUs cut every path from the patches. See proofs/box.md."""

from collections.abc import Iterator, Set

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.graph import Graph
from expressive.checker.rules.box.dead import constant_sites
from expressive.checker.rules.box.sides import patch_readers

Signs = tuple[int, ...]  # For each slot, 1 or -1, or 0 where its sign does not matter.


def dead_signs(graph: Graph) -> Signs | None:
    """With weights of -1, 0 and 1 for these signs, the score is what the output activation makes of 0."""
    output = len(graph.slots) - 1
    for signs in _guesses(graph):
        is_constant = _constant_sites(graph, signs)
        if not is_constant[-1]:
            continue
        varying = {node.slot for node in graph.linears if not is_constant[node.span].all()}
        # The sign of a constant seldom matters. It does if the constant is added before a ReLU.
        plainest = _zeroed(signs, set(range(len(signs))) - varying)
        return plainest if _constant_sites(graph, plainest)[-1] else _zeroed(signs, {output} - varying)
    return None


def _guesses(graph: Graph) -> Iterator[Signs]:
    """The negative matrices are those just before a ReLU, or those that read patches, or else all."""
    cut = {node.source for node in graph.maps if node.activation.has("kills_negatives")}
    before_a_cut = {node.slot for node in graph.linears if node.first in cut}
    yield tuple(-1 if slot in before_a_cut else 1 for slot in range(len(graph.slots)))
    on_patches = {node.slot for node in graph.linears if patch_readers(graph, node).any()}
    yield tuple(-1 if slot in on_patches else 1 for slot in range(len(graph.slots)))
    yield (-1,) * len(graph.slots)


def _zeroed(signs: Signs, slots: Set[int]) -> Signs:
    return tuple(0 if slot in slots else sign for slot, sign in enumerate(signs))


def _constant_sites(graph: Graph, signs: Signs) -> NDArray[np.bool_]:
    of_sites = np.zeros(graph.sites, np.int64)
    for node in graph.linears:
        if node.slot is not None:
            of_sites[node.span] = signs[node.slot]
    return constant_sites(graph, of_sites)
