"""The shape `dead`: signs alone show that ReLUs cut every path from the patches. See proofs/box.md.

    patch ──▶ positive matrix ──▶ negative matrix ──▶ ReLU ──▶ anything
     >= 0          >= 0                <= 0             0      constant

Each site gets a set of *marks*, as the bits of a number. A mark holds for all its channels, on all inputs.
"""

import numpy as np
from numpy.typing import NDArray

from ...errors import Rejected
from ...graph.family import class_of
from ...graph.graph import Graph
from ...graph.stretched import Stretched
from ...meter import spend
from ...operators.signs import keeps_nonnegative, keeps_nonpositive
from ...wiring.nodes import Indices, Linear, Map, Reduce

Marks = NDArray[np.int64]

NONNEGATIVE, NONPOSITIVE, CONSTANT = 1, 2, 4
ZERO = NONNEGATIVE | NONPOSITIVE | CONSTANT


def constant_sites(graph: Graph, signs: Indices) -> NDArray[np.bool_]:
    """For each site, whether it is seen to have one value on all inputs.

    `signs[site]` is 1 if all of that site's free matrix is positive, -1 if it is negative, and else 0.
    """
    spend(150 * len(graph.nodes) + graph.wires // 8)
    marks = np.full(graph.sites + 1, ZERO)  # The last entry is the padding's.
    marks[: graph.size] = NONNEGATIVE
    for node in graph.nodes[1:]:
        if isinstance(node, Linear):
            common = np.bitwise_and.reduce(marks[node.taps], axis=1, initial=ZERO)
            marks[node.span] = common if node.slot is None else _weighted(node, common, signs[node.span])
        elif isinstance(node, Map):
            marks[node.span] = _activated(node, marks[node.reads])
        elif isinstance(node, Reduce):
            marks[node.span] = _pooled(node, marks[node.reads])
    return _has(marks[:-1], CONSTANT)


def steps_can_die(family: Stretched) -> bool:
    """Whether negative matrices make the score constant at every length, in a family of steps.

    Each table has one map and at most three marks. Steps only remove marks, until one removes none.
    """
    try:
        tables = len(family.member((1,)).maps)
        member = family.member((3 * tables + 1,))
    except Rejected:
        return False
    return bool(constant_sites(member, np.full(member.sites, -1))[-1])


def _has(marks: Marks, mark: int) -> NDArray[np.bool_]:
    return (marks & mark).astype(bool)


def _weighted(node: Linear, read: Marks, signs: Indices) -> Marks:
    """A bias has the sign of its matrix, so it may spoil what negative inputs give."""
    marks = read & CONSTANT
    marks[_has(read, NONNEGATIVE) & (signs > 0)] |= NONNEGATIVE
    marks[_has(read, NONNEGATIVE) & (signs < 0)] |= NONPOSITIVE
    if not node.bias:
        marks[_has(read, NONPOSITIVE) & (signs > 0)] |= NONPOSITIVE
    return marks


def _activated(node: Map, read: Marks) -> Marks:
    kept = CONSTANT
    if keeps_nonnegative(node.activation):
        kept |= NONNEGATIVE
    if keeps_nonpositive(node.activation):
        kept |= NONPOSITIVE
    marks = read & kept
    if node.activation.has("kills_negatives"):
        marks[_has(read, NONPOSITIVE)] = ZERO
    return marks


def _pooled(node: Reduce, members: Marks) -> Marks:
    common: Marks = np.bitwise_and.reduceat(members, node.starts[:-1])
    pooling = class_of(node.pooling)
    if node.only_copies or pooling in ("additive", "maximum", "minimum"):
        return common
    if pooling is None:
        return common & CONSTANT
    marks = common & (CONSTANT | NONNEGATIVE)
    if pooling == "product":
        marks[np.logical_or.reduceat(members == ZERO, node.starts[:-1])] = ZERO
    return marks
