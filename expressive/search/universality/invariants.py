"""What all scores obey, whatever the weights and the channels. A tensor that breaks it is out of reach.

Two inputs may *collide*, so that they always have the same score (proofs/collision.md). Or some patches may
never all meet in one term, so that they have no *interaction* (proofs/interaction.md).
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from expressive.checker.arithmetic.score_matrix import all_inputs
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.rules.collision import Collision, largest_batch, score_colours
from expressive.checker.rules.interaction import Interaction, never_meet
from expressive.checker.wiring.nodes import PADDING, Indices, Reduce
from expressive.numerics.rational import Rationals

MAX_LISTED_PATCHES = 12  # Up to here, every input of two templates is coloured.
MAX_FOLLOWED_PATCHES = 4096
MAX_TRIED_TERMS = 1024


def collision(graph: Graph) -> Collision | None:
    """Two inputs with one colour, if there are two templates or more."""
    if not graph.shares_weights:
        return None
    most = largest_batch(graph)
    for batch in _batches(graph):
        if len(batch) > most:
            continue
        first_inputs: dict[int, tuple[int, ...]] = {}
        for colour, templates in zip(score_colours(graph, batch).tolist(), map(tuple, batch.tolist())):
            if first_inputs.setdefault(colour, templates) != templates:
                return Collision(first_inputs[colour], templates)
    return None


def separated_collision(graph: Graph, tensor: NDArray[np.generic]) -> Collision | None:
    """Two inputs with one colour, but with different entries in the tensor."""
    if not graph.shares_weights or tensor.size > largest_batch(graph):
        return None
    inputs, entries = all_inputs(graph.templates, graph.size), tensor.ravel()
    _, examples, colours = np.unique(score_colours(graph, inputs), return_index=True, return_inverse=True)
    first_alike = examples[colours]
    differing = np.flatnonzero(entries != entries[first_alike])
    if len(differing) == 0:
        return None
    index = differing[0]
    return Collision(tuple(inputs[first_alike[index]].tolist()), tuple(inputs[index].tolist()))


def _batches(graph: Graph) -> Iterator[Indices]:
    """Arrays [input, patch] of the templates 0 and 1, in which two inputs are likely to collide.

    one marked patch     1 0 0 0 0 0     0 1 0 0 0 0     0 0 0 0 0 1
    shifted stripes      1 0 0 1 0 0     0 1 0 0 1 0     0 0 1 0 0 1
    """
    patches = np.arange(graph.size)
    marked = np.unique([0, 1, graph.size - 1, *_patches_of_siblings(graph)])
    yield (patches == marked[:, None]).astype(np.int64)
    for coordinates, period in product(np.unravel_index(patches, graph.shape), (2, 3, 4)):
        yield (coordinates % period == np.arange(period)[:, None]).astype(np.int64)
    if graph.size <= MAX_LISTED_PATCHES:
        yield (np.arange(2**graph.size)[:, None] >> patches) & 1


def _patches_of_siblings(graph: Graph) -> Iterator[int]:
    """A patch below each of two sites that are pooled together, as early as any are."""
    pooled = next((node for node in graph.reduces if node.pools), None)
    if pooled is None:
        return
    start = pooled.bounds[np.diff(pooled.bounds).argmax()]
    for site in pooled.members[start : start + 2].tolist():
        while site >= graph.size:
            node = graph.node_at(site)
            begin, end = node.starts[site - node.first : site - node.first + 2]
            site = int(node.reads[begin:end].max(initial=PADDING))
        yield site


def interaction(graph: Graph) -> Interaction | None:
    """Some patches that never meet, if there are two templates or more."""
    unread = np.flatnonzero(~graph.reaches_output[: graph.size]).tolist()
    if unread:
        return Interaction((unread[0],))
    if _ends_in_comparison(graph):
        return None
    for patches in dict.fromkeys(_distant_patches(graph)):
        if len(patches) > 1 and never_meet(graph, patches):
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
    root = graph.nodes[-2]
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
