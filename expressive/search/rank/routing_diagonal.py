"""A routing that shared weights can follow: all patches under a node agree. See proofs/routing.md."""

from dataclasses import dataclass, field
from math import log

import numpy as np

from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Matrix, Weights
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.search.legacy import LegacyEvidence, make_weights
from expressive.search.rank.boolean_gates import Gates
from expressive.search.rank.cut import BOTH, sides_of_nodes


@dataclass(frozen=True)
class Diagonal(LegacyEvidence):
    """Each node of `layer` asks that its patches all show the same one of the first `size` templates.

    `split` of these nodes have patches on both sides. `spare` says whether a row and a column always fail.
    """

    rule = "routing"
    rows: Rows
    layer: int
    size: int
    split: int = field(repr=False)
    spare: bool = field(repr=False)

    @property
    def value(self) -> int:
        return int(self.size**self.split)


def best_diagonal(graph: Chain, rows: Rows) -> Diagonal:
    """The layer that gives the largest rank, in a tree where each layer reads the one before it."""
    templates = graph.templates
    patches = np.zeros((graph.size, 2), dtype=np.int64)  # Under each node: row patches and column patches.
    patches[:, 1] = 1
    patches[list(rows)] = 1, 0
    first, size, options = 0, templates, []
    for mix, pool in graph.layers:
        patches = np.add.reduceat(patches[mix.taps[pool.members, 0] - first], pool.starts[:-1])
        first, size = pool.first, min(size, pool.channels)
        spare = templates > 1 and bool(patches.max(axis=0).min() > (size == templates))
        options.append(Diagonal(rows, pool.layer, size, int(patches.all(axis=1).sum()), spare))
    return max(options, key=lambda option: (round(option.split * log(option.size), 9), option.spare))


def diagonal_weights(graph: Chain, gates: Gates, diagonal: Diagonal) -> Weights:
    """Identities up to the layer, then a sum of its channels, which the layers above pass on."""
    indices = range(diagonal.size)

    def matrix(mix: Mix, position: int, shape: tuple[int, int]) -> Matrix:
        if mix.layer == 0:
            return gates.match(shape, mix.bias, zip(indices, indices))
        if mix.layer <= diagonal.layer:
            return gates.any_of(shape, [(index, range(index, index + 1)) for index in indices])
        return gates.any_of(shape, [(0, indices if mix.layer == diagonal.layer + 1 else range(1))])

    return make_weights(graph, matrix)


def diagonal_paths(graph: Chain, diagonal: Diagonal) -> tuple[dict[int, int], dict[int, int]]:
    """The nodes that carry an index up to a split node of the layer, and those split nodes."""
    sides = sides_of_nodes(graph, diagonal.rows)
    layer = np.flatnonzero(graph.node_layers == diagonal.layer).tolist()
    tops = [node for node in layer if sides[node] == BOTH and diagonal.size > 1]
    below = [child for top in tops for child in graph.children[top]]
    for node in below:
        below += graph.children[node]
    return dict.fromkeys(below, diagonal.size), dict.fromkeys(tops, diagonal.size)
