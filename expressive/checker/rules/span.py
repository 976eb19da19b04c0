"""Rows and columns that span the others bound the rank of given weights. See proofs/span.md."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..arithmetic.arithmetic import Array
from ..arithmetic.compression import Block, Compression, allowed_relations
from ..arithmetic.relations import Relation, kept_lines
from ..arithmetic.scaled import SCALED
from ..arithmetic.score_matrix import ScoreMatrix, all_inputs
from ..errors import Rejected, require
from ..exact import Count
from ..facts import Fact, RankAtMost
from ..graph.graph import Graph
from ..graph.partition import Rows, row_mask
from ..graph.weights import Weights
from ..proof import DenseEvidence
from ..wiring.nodes import Indices


@dataclass(frozen=True)
class Reduction:
    """Relations that give some rows from the other rows, and some columns from the other columns."""

    rows: tuple[Relation, ...] = ()
    columns: tuple[Relation, ...] = ()


@dataclass(frozen=True)
class Span(DenseEvidence):
    """`blocks` reduces each block on the way up a tree. None starts from the whole matricization instead.

    `root` reduces the matrix of scores that is left, until one side has at most `rank` lines.
    """

    rule = "span"
    weights: Weights
    rows: Rows
    blocks: tuple[Reduction, ...] | None
    root: Reduction
    rank: Count

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(self.weights.fit(graph), "the weights do not fit the network")
        row_mask(graph.size, self.rows)
        yield RankAtMost(self.rank, self.rows, self.weights)

    def confirm(self, graph: Graph) -> None:
        (height, width), lines = self._scores(graph)
        rows = kept_lines(height, self.root.rows, partial(lines, 0))
        columns = kept_lines(width, self.root.columns, partial(lines, 1))
        require(min(len(rows), len(columns)) <= self.rank, "more lines are left than the rank")

    def _scores(self, graph: Graph) -> "_Scores":
        if self.blocks is None:
            sides = len(self.rows), graph.size - len(self.rows)
            left, right = (all_inputs(graph.templates, patches) for patches in sides)
            whole = ScoreMatrix(graph, self.weights, self.rows, left, right)
            return _Scores(whole.shape, whole.lines)
        replay = _Replay(graph, self.rows, self.weights, self.blocks)
        root = replay.root()
        require(next(replay.reductions, None) is None, "a reduction is left over")
        return _Scores(root.shape, partial(replay.score_lines, root))


class _Scores(NamedTuple):
    """A matrix with the rank of the matricization. `lines(axis, chosen)` computes some rows or columns."""

    shape: tuple[int, int]
    lines: Callable[[int, Indices], Array]


class _Replay(Compression):
    """Each block drops the lines that the next reduction accounts for."""

    def __init__(self, graph: Graph, rows: Rows, weights: Weights, reductions: tuple[Reduction, ...]) -> None:
        super().__init__(graph, rows, weights, SCALED)
        self.reductions, self.allowed = iter(reductions), allowed_relations(graph)

    def reduced(self, block: Block) -> Block:
        reduction = next(self.reductions, None)
        if reduction is None:
            raise Rejected("a block has no reduction")
        for axis, relations in enumerate([reduction.rows, reduction.columns]):
            if relations:
                kept = kept_lines(block.shape[axis], relations, block.lines(axis).__getitem__, self.allowed)
                require(len(kept), "a block lost all its lines")
                block = block.keep(axis, kept)
        return block
