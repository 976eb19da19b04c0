"""What all scores obey, whatever the weights and the channels. A tensor that breaks it is out of reach.

The scores of some inputs may be in a linear *relation* (proofs/relation.md). Or some patches may never all
meet in one term, so that they have no *interaction* (proofs/interaction.md).
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Numbers
from expressive.checker.rules.interaction import Interaction, never_meet
from expressive.checker.rules.relation import ScoreRelation
from expressive.checker.wiring.nodes import Indices, Reduce
from expressive.numerics.rational import Rationals, rationals
from expressive.search.universality.relations import broken_collision, collision, relation

MAX_FOLLOWED_PATCHES = 4096
MAX_TRIED_TERMS = 1024


Obstacle = ScoreRelation | Interaction


def obstacles(graph: Graph) -> Iterator[Obstacle]:
    """The first that each search finds, the cheapest search first."""
    searches = (collision, interaction) if graph.is_tree else (interaction, collision)
    for search in (*searches, relation):
        if found := search(graph):
            yield found


def quick_obstacle(graph: Graph, tensor: Numbers) -> Obstacle | None:
    """One that the tensor breaks, and that is found without symbols. `broken_relation` is slower."""
    return broken_collision(graph, tensor) or needed_interaction(graph, rationals(tensor))


def interaction(graph: Graph) -> Interaction | None:
    """Some patches that never meet before the output activation."""
    if graph.templates == 1:
        return None
    unread = np.flatnonzero(~graph.reaches_output[: graph.size]).tolist()
    if unread:
        return Interaction((unread[0],))
    if _ends_in_comparison(graph):
        return None
    for patches in dict.fromkeys(_distant_patches(graph)):
        if len(patches) > 1 and never_meet(graph, patches, activated=False):
            return Interaction(patches)
    return None


def needed_interaction(graph: Graph, tensor: Rationals) -> Interaction | None:
    """Patches that never meet, but do in a term of the tensor. None of them can be left out."""
    terms = _terms(tensor)
    for _ in range(MAX_TRIED_TERMS):
        if not terms.any():
            break
        last = int(terms[-1])
        patches = tuple(patch for patch in range(graph.size) if (last >> patch) & 1)
        if never_meet(graph, patches):
            return Interaction(_fewest(graph, patches))
        terms = terms[(terms & ~last) != 0]  # If these patches meet, so do any of them.
    return None


def _ends_in_comparison(graph: Graph) -> bool:
    """Such as a maximum, in which all patches meet. Then a walk up the graph would be wasted."""
    root = graph.nodes[graph.nodes.index(graph.output) - 1]
    if not isinstance(root, Reduce) or not root.pools:
        return False
    return root.pooling.has("selects") and not root.pooling.polynomial


def _distant_patches(graph: Graph) -> Iterator[Rows]:
    """The outermost leaves of a tree, the corners of the input, and then as many patches as can be."""
    if graph.is_tree:
        first = last = graph.tree.root
        while first >= graph.size:
            first = graph.tree.children[first][0]
        while last >= graph.size:
            last = graph.tree.children[last][-1]
        yield tuple(sorted({first, last}))
    corners = product(*({0, side - 1} for side in graph.shape))
    yield tuple(sorted(int(np.ravel_multi_index(corner, graph.shape)) for corner in corners))
    yield tuple(range(min(graph.size, MAX_FOLLOWED_PATCHES)))


def _terms(tensor: Rationals) -> Indices:
    """Each set of patches that has a term of its own in the tensor, as bits, in increasing order."""
    for axis in range(tensor.ndim):
        first, others = np.split(tensor, [1], axis)
        tensor = np.concatenate([first, others - first], axis)
    # Each entry has become the mixed difference over its patches that are not on template 0.
    are_in_term = np.argwhere(tensor != 0) > 0
    return np.unique(are_in_term @ (1 << np.arange(tensor.ndim)))


def _fewest(graph: Graph, patches: Rows) -> Rows:
    for patch in patches:
        others = tuple(other for other in patches if other != patch)
        if never_meet(graph, others):
            patches = others
    return patches
