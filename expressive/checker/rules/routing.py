"""Indices routed from row patches to column patches give a rank that some weights reach.

A vertex's channel stands for a pair of indices: one that *turns* there, from the row side to the column side,
and one that it *lifts* to its parent. The rank is at least the product of the sizes that turn.

            turns 2               Patches 0 and 2 are rows, with 2 templates each. The left vertex turns
           ╱       ╲              patch 0 to patch 1, and lifts patch 2. The root turns that to patch 3.
    turns 2, lifts 2 ╲            So the rank is at least 4, if the left vertex has 4 channels.
       ╱   │   ╲      ╲
      0    1    2      3          See proofs/routing.md.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..counts import multisets, power, product_of
from ..errors import Rejected, require
from ..facts import Fact, RankAtLeast, TrueOnDiagonal
from ..graph.fold import spread
from ..graph.graph import Graph
from ..graph.partition import Rows, columns_of, full_rank, row_mask
from ..graph.weights import dense
from ..meter import spend
from ..proof import Evidence, Facts
from ..wiring.nodes import Indices
from .minor import Minor, Scores

MAX_INDEX = 2**24  # The size of a turn or a lift. So a product of two is exact as a float.


def has_gates(graph: Graph) -> bool:
    """Whether it is a tree whose windows can compute AND: all by products and minima, or all by maxima."""
    keeps_values = graph.is_tree and graph.activations_are("fixes_positives")
    return keeps_values and (not gates_are_inverted(graph) or graph.poolings_are("maximum"))


def gates_are_inverted(graph: Graph) -> bool:
    """Whether true is a value below 1, as under maxima, and not a positive one."""
    return not all(pooling.has_any("product", "minimum") for pooling in graph.poolings)


def patch_lifts(graph: Graph, rows: Rows) -> Indices:
    """A patch lifts its M templates. Every lift from the column side is negative."""
    return np.where(row_mask(graph.size, rows), graph.templates, -graph.templates)


class Routed(NamedTuple):
    """The rank that is routed, and whether one more row and one more column are false throughout."""

    rank: int
    has_spare: bool


@dataclass(frozen=True, eq=False)
class Block:
    """A small circuit with one minor, which copies the part of the tree under each of `tops`.

    Its root joins that part to its last patch, which stands for the lift.
    """

    copy: Facts
    tops: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Turns:
    """The sizes that each inner vertex turns and lifts, in order. The top of a block turns for all of it."""

    kind = "turns"
    turns: Indices
    lifts: Indices
    blocks: tuple[Block, ...] = ()

    def by_site(self, graph: Graph, rows: Rows) -> tuple[Indices, Indices]:
        """The turn and the lift of each site. A patch has them too."""
        inner = graph.tree.inner
        require(self.turns.shape == self.lifts.shape == inner.shape, "each inner vertex needs two sizes")
        require(self.turns.min() >= 1 and self.turns.max() <= MAX_INDEX, "a turn is out of range")
        require(self.lifts.min() >= -MAX_INDEX and self.lifts.max() <= MAX_INDEX, "a lift is out of range")
        require(self.lifts.all(), "a lift has no values")
        turns, lifts = np.ones((2, graph.sites), np.int64)
        turns[inner], lifts[inner] = self.turns, self.lifts
        lifts[: graph.size] = patch_lifts(graph, rows)
        return turns, lifts

    def routed(self, graph: Graph, rows: Rows) -> Routed:
        require(graph.is_circuit or not graph.shares_weights, "shared weights turn freely only in a circuit")
        turns, lifts = self.by_site(graph, rows)
        in_block = np.zeros(graph.sites, bool)
        for block in self.blocks:
            require(graph.is_circuit and not graph.shares_weights, "a block needs an unshared circuit")
            copy = read_copy(block.copy)
            for top in block.tops:
                vertices = _place(copy, graph, top, turns, lifts)
                require(not in_block[vertices].any(), "two blocks overlap")
                in_block[vertices] = True
        is_served = in_block[graph.tree.inner] | self._has_room(graph, lifts)
        require(is_served.all(), f"site {graph.tree.inner[is_served.argmin()]} has no room for its indices")
        rank = product_of(self.turns.tolist())
        return Routed(rank, rank < full_rank(graph, rows))

    def _has_room(self, graph: Graph, lifts: Indices) -> NDArray[np.bool_]:
        """For each inner vertex: it has a channel for each pair of indices, and its children offer these."""
        layers = graph.tree.layers
        widths = [min(layer.channels, MAX_INDEX**2) for layer in layers]
        has_room = self.turns * abs(self.lifts) <= np.repeat(widths, [layer.top.size for layer in layers])
        for sign in (1, -1):  # The rows, and then the columns. A lift from the other side counts as 1.
            needed = self.turns * np.maximum(sign * self.lifts, 1)
            has_room &= needed <= _offers(graph, np.maximum(sign * lifts[graph.tree.child_sites], 1))
        return has_room


def _offers(graph: Graph, lifts: Indices) -> NDArray[np.float64]:
    """What the children of each inner vertex offer, from their lifts on one side. It is exact up to 2**53."""
    starts = graph.tree.child_starts
    if not graph.shares_weights:
        with np.errstate(over="ignore"):
            return np.multiply.reduceat(lifts.astype(float), starts[:-1])
    spend(5 * len(lifts))
    listed = tuple(lifts.tolist())
    offer = cache(lambda siblings: min(shared_offer(siblings), 2**53))
    return np.array([offer(listed[start:stop]) for start, stop in pairwise(starts.tolist())], float)


def shared_offer(lifts: Sequence[int]) -> int:
    """Siblings share one matrix, so k of them that lift at least u offer C(u + k - 1, k) indices."""
    best, siblings = 1, 0
    for lift, count in sorted(Counter(lifts).items(), reverse=True):
        siblings += count
        best = max(best, multisets(lift, siblings))
    return best


@dataclass(frozen=True)
class Diagonal:
    """Each vertex of the `layer` asks that its patches show the same one of the first `size` templates."""

    kind = "diagonal"
    layer: int
    size: int

    def routed(self, graph: Graph, rows: Rows) -> Routed:
        require(graph.in_sequence, "a diagonal needs layers that each read the one before")
        require(0 <= self.layer < len(graph.channels), "the layer is out of range")
        narrowest = min(graph.templates, *graph.channels[: self.layer + 1])
        require(1 <= self.size <= narrowest, "the diagonal has more indices than templates or channels")
        return self.of_counts(graph, patch_counts(graph, rows))

    def of_counts(self, graph: Graph, counts: Indices) -> Routed:
        """A side can fail by itself: with an unused template, or with two patches of a vertex that differ."""
        rows, columns = counts[graph.chain[self.layer].top.span].T
        needed = 1 if self.size < graph.templates else 2
        has_spare = graph.templates > 1 and min(rows.max(), columns.max()) >= needed
        return Routed(power(self.size, int(np.count_nonzero(rows * columns))), bool(has_spare))


def patch_counts(graph: Graph, rows: Rows) -> Indices:
    """For each site of a tree, how many row patches and how many column patches lie under it."""
    is_row = row_mask(graph.size, rows)
    return spread(graph, np.stack([is_row, ~is_row], axis=1).astype(np.int64), np.add)


@dataclass(frozen=True, eq=False)
class Routing(Evidence):
    """A plan that leads indices from the `rows` to the other patches."""

    rule = "routing"
    rows: Rows
    plan: Turns | Diagonal

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(has_gates(graph), "the network is not a tree whose operators act as gates")
        rank, has_spare = self.plan.routed(graph, self.rows)
        if has_spare and gates_are_inverted(graph):
            rank += 1
        has_generic_weights = isinstance(self.plan, Turns) and (graph.shares_weights or self.plan.blocks)
        if has_generic_weights:
            yield RankAtLeast(rank, self.rows)
            return
        # The gates' weights are 0 and 1, except for the means that turns need under maxima.
        is_short = isinstance(self.plan, Diagonal) or not gates_are_inverted(graph)
        yield TrueOnDiagonal(rank, self.rows, is_short=is_short)


# Blocks.


class Copy(NamedTuple):
    """What a block's minor shows: the part under `top` can turn and lift so much.

    `sizes` has what it uses of each vertex: a patch's templates, signed, or the channels that are not zero.
    """

    graph: Graph
    top: int
    turn: int
    lift: int
    sizes: dict[int, int]


def read_copy(facts: Facts) -> Copy:
    match facts.evidence:
        case [Minor(matrix)] if type(matrix) is Scores:
            graph, minor = facts.graph, matrix
        case _:
            raise Rejected("a block needs one minor of the scores on the grid")
    require(graph.is_circuit and not graph.shares_weights, "a block is an unshared circuit")
    require(minor.weights.F is None, "a block has no representation layer")
    top, *others = graph.tree.children[graph.tree.root]
    last = graph.size - 1
    require(top >= graph.size and others == [last], "a block's root has the wrong children")

    sizes = dict(zip(minor.rows, (minor.row_inputs.max(axis=0) + 1).tolist()))
    sizes |= zip(columns_of(graph.size, minor.rows), (-minor.column_inputs.max(axis=0) - 1).tolist())
    for layer in graph.chain:
        for vertex, (position, *_) in enumerate(layer.windows, layer.top.first):
            # A product is zero wherever its first factor is.
            weights = dense(minor.weights.at(layer.index, int(layer.linear.matrices[position])))
            sizes[vertex] = int((weights != 0).any(axis=1).sum())

    inputs = minor.row_inputs if last in minor.rows else minor.column_inputs
    turn = len({tuple(line[:-1]) for line in inputs.tolist()})
    lift = -sizes[last]  # The last patch lies on the side opposite to the lift.
    require(turn * abs(lift) == len(inputs), "a block's minor misses a pair of indices")
    return Copy(graph, top, turn, lift, sizes)


def _place(copy: Copy, graph: Graph, top: int, turns: Indices, lifts: Indices) -> list[int]:
    """The inner vertices that the copy stands for, from `top` down. They must have room for it."""
    spend(20 * len(copy.sizes))
    children = graph.tree.children
    require(top in children, "a block's top is no inner vertex")
    require(turns[top] == copy.turn and lifts[top] == copy.lift, "a block turns or lifts another size")
    pairs, vertices = [(copy.top, top)], []
    for copied, vertex in pairs:
        size = copy.sizes[copied]
        if copied < copy.graph.size:
            offered = max(lifts[vertex] if size > 0 else -lifts[vertex], 1)
            require(abs(size) <= offered, "a vertex lifts less than a block reads")
            continue
        below = copy.graph.tree.children[copied]
        require(len(children.get(vertex, ())) == len(below), "a block has another shape than the tree")
        require(size <= graph.site_channels[vertex], "a vertex is too narrow for a block")
        require(vertex == top or turns[vertex] == 1, "only the top of a block turns")
        pairs += zip(below, children[vertex])
        vertices.append(vertex)
    return vertices
