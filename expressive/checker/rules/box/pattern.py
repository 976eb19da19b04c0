"""The shape `pattern`: one position of the first layer fires, and only on one pattern. See proofs/box.md.

So the score has two values. They differ, since the later weights are positive and their biases are not:

    off the pattern     0  0  0  0   ──▶   no site is above 0        ──▶   the score is at most 0
    on the pattern      1  0  0  0   ──▶   each *live* site is so    ──▶   the score is above 0
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...errors import require
from ...exact import Number
from ...graph.graph import Graph
from ...meter import spend
from ...wiring.nodes import PADDING, Linear, Map, Node, Reduce
from .sides import Sides


class _Floors(NamedTuple):
    """Lower bounds on a node's channels, on the pattern: at its `live` sites, and at `every` site."""

    live: Number
    every: Number


class _Matrices(NamedTuple):
    """Bounds on the matrices of one node."""

    least_weight: Number
    most_weight: Number
    least_bias: Number


def suits_pattern(graph: Graph) -> bool:
    """The first nodes are a matrix and a ReLU, which all others read through. Those never fall."""
    first, rectifier, *later = graph.nodes[1:]
    if not (isinstance(first, Linear) and isinstance(rectifier, Map) and rectifier.source == first.first):
        return False
    return (
        rectifier.activation.rectifies
        and graph.templates > 1
        and graph.activations_are("fixes_positives", "monotone")
        and all(pooling.has_any("maximum", "additive") for pooling in graph.poolings)
        and all(((node.reads >= rectifier.first) | (node.reads == PADDING)).all() for node in later)
    )


def require_pattern(graph: Graph, box: list[Sides]) -> None:
    firing = [site for sides in box if sides.reads_patches for site in _firing_sites(graph, sides)]
    require(len(firing) == 1, "not exactly one position fires")
    matrices = _later_matrices(graph, [sides for sides in box if not sides.reads_patches])

    spend(500 * len(graph.nodes) + graph.wires // 2)
    is_live = np.zeros(graph.sites + 1, bool)  # The last entry is the padding's.
    is_live[firing[0] + graph.nodes[1].size] = True
    floors = {2: _Floors(live=1, every=0)}  # By the place of the node. This one is the ReLU.
    for place, node in enumerate(graph.nodes[3:], 3):
        is_live[node.span] = np.logical_or.reduceat(is_live[node.reads], node.starts[:-1])
        sources = np.unique(graph.owners[node.reads[node.reads != PADDING]]).tolist()
        read = _Floors(
            min((floors[source].live for source in sources), default=1),
            min((floors[source].every for source in sources), default=0),
        )
        floors[place] = _passed_on(node, read, matrices.get(place))
        spend(sum(floor.denominator.bit_length() + floor.numerator.bit_length() for floor in floors[place]))
        require(floors[place].live > 0, "a later layer may hide the pattern")
    require(is_live[graph.sites - 1], "the position that fires does not reach the score")


def _later_matrices(graph: Graph, box: list[Sides]) -> dict[int, _Matrices]:
    """By the place of the node."""
    found: dict[int, _Matrices] = {}
    for sides in box:
        weights, biases = sides.hull(sides.is_weight), sides.biases
        require((weights.lows > 0).all() and (biases.highs <= 0).all(), "a later weight has the wrong sign")
        owners = graph.owners[sides.sites]
        for place in np.unique(owners).tolist():
            spend(100 + len(owners) // 8)
            own = np.unique(sides.matrices[owners == place])
            ends = weights.lows[own].min(), weights.highs[own].max(), biases.lows[own].min()
            new = _Matrices(*(Fraction(end, sides.unit) for end in ends))
            old = found.get(place, new)
            found[place] = _Matrices(
                min(old.least_weight, new.least_weight),
                max(old.most_weight, new.most_weight),
                min(old.least_bias, new.least_bias),
            )
    return found


def _passed_on(node: Node, read: _Floors, matrices: _Matrices | None) -> _Floors:
    """A live site reads a live one. At worst, all else that it reads is at the floor, which is at most 0."""
    if isinstance(node, Map):
        return _Floors(read.live, node.activation(read.every))
    if isinstance(node, Reduce):
        if node.pooling.has("maximum"):
            return read
        against = int(np.diff(node.starts).max()) * read.every
        return _Floors(Fraction(read.live + against, int(node.divisors.max())), against)
    assert isinstance(node, Linear) and matrices is not None, "there is no fixed matrix"
    columns_of_a_tap = (min(node.inputs) - node.bias) // node.taps.shape[1]
    against = (max(node.inputs) - node.bias) * matrices.most_weight * read.every + matrices.least_bias
    return _Floors(columns_of_a_tap * matrices.least_weight * read.live + against, against)


def _firing_sites(graph: Graph, sides: Sides) -> list[int]:
    """Those that may be positive. Each is then at least 1 on the pattern, and at most 0 off it."""
    node, biases = graph.linears[0], sides.biases
    is_patch = node.taps[sides.sites - node.first] != PADDING
    spend(3 * is_patch.size)
    columns = np.arange(is_patch.shape[1] * graph.templates).reshape(-1, graph.templates)
    lows, highs = sides.of_columns(columns)  # As [matrix, tap, template].
    best = highs.max(axis=2)
    most = best[sides.matrices].sum(axis=1, where=is_patch, initial=0) + biases.highs[sides.matrices]
    firing = np.flatnonzero(most > 0)
    for site in firing:
        matrix, taps = sides.matrices[site], is_patch[site]
        spend(500 + len(taps) * graph.templates)
        on_pattern = lows[matrix, taps, 1].sum() + biases.lows[matrix]
        require(taps.any() and on_pattern >= sides.unit, "the pattern is too faint")
        # With one patch off template 1, all the others may still give their best.
        without_tap = most[site] - best[matrix, taps]
        off_pattern = without_tap + np.delete(highs[matrix, taps], 1, axis=1).max(axis=1)
        require((off_pattern <= 0).all(), "a unit fires off the pattern")
    return list(sides.sites[firing])
