"""Compression up a tree: each node keeps only the rows and columns that matter to the rank.

Where the score is affine in each node's channels, those are independent ones. Elsewhere they are distinct
ones. Either way the result is a submatrix of the matricization. See proofs/span.md.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeGuard

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.matrices import Relation
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.checker.operators.operator import POOLINGS, Operator
from expressive.checker.wiring.nodes import Linear, Map, Reduce
from expressive.numerics.blocks import NO_INPUTS, Block, Inputs, fitted
from expressive.numerics.cost import TooCostly, work_scale
from expressive.numerics.modular import Integers, independent_rows
from expressive.numerics.primes import working_primes
from expressive.numerics.relations import copies, dependencies
from expressive.numerics.root import root_residues
from expressive.numerics.scaled import Scaled, ScaledEvaluation

ALWAYS_EXACT = 256 * 256  # Up to so many entries, no cost is spared to close a bracket.
RESIDUE_WORK, EXACT_WORK = 2**25, 2**21  # Numbers in all inner blocks: a few seconds' worth.


@dataclass(frozen=True)
class Reduction:
    """Why a block's dropped rows, and then its dropped columns, do not matter."""

    rows: tuple[Relation, ...]
    columns: tuple[Relation, ...]


class Pending(NamedTuple):
    """A node whose last two blocks are yet to be pooled. At the root, they never are in full."""

    left: Block
    right: Block | None = None
    pooling: Operator = POOLINGS["none"]


def is_multiaffine(graph: Graph) -> TypeGuard[Chain]:
    """Whether the graph is a tree whose score is an affine function of any one node's channels."""
    return is_tree(graph) and graph.activations_are("affine") and graph.poolings_are("multilinear")


class Compression:
    """The rule. With a prime it works on residues, which needs `is_multiaffine`; without, on exact numbers.

    Blocks that would cost too much are cut down, and `complete` turns false.
    """

    def __init__(self, graph: Chain, rows: Rows, weights: Weights, max_side: int, prime: int | None) -> None:
        self.graph, self.rows, self.max_side, self.prime = graph, frozenset(rows), max_side, prime
        self.evaluation = ScaledEvaluation(graph, weights, prime)
        self.multiaffine, self.constant = is_multiaffine(graph), not graph.is_circuit
        self.complete = True
        self.reductions: list[Reduction] = []
        self.primes = working_primes(-1)
        self.work = (RESIDUE_WORK if prime else EXACT_WORK) * work_scale(max_side)
        self.small = graph.templates ** min(graph.size, 17) <= ALWAYS_EXACT
        self.spare = self.work

    def input(self, patch: int) -> Pending:
        features, every = self.evaluation.features, Inputs(np.arange(self.graph.templates), patch)
        if patch in self.rows:
            return Pending(Block(features.at(..., None), every, NO_INPUTS, 1))
        return Pending(Block(features.at(slice(None), None), NO_INPUTS, every, 1))

    def linear(self, node: Linear, position: int, taps: list[Pending]) -> Pending:
        if node is self.graph.nodes[-1]:
            return taps[0]
        block = self.pooled(taps[0], node.channels)
        if node.taps[position, 0] < self.graph.size:
            values, denominator = self.evaluation.on_templates(node, position)
            return Pending(block._replace(scaled=Scaled(values.reshape(-1, *block.shape), denominator)))
        return Pending(block._replace(scaled=self.evaluation.linear(node, position, [block.scaled])))

    def map(self, node: Map, value: Pending) -> Pending:
        block = value.left._replace(scaled=self.evaluation.map(node, value.left.scaled))
        pooled_next = isinstance(self.graph.nodes[self.graph.owners[node.first] + 1], Reduce)
        return Pending(block if pooled_next else self.reduced(block))

    def reduce(self, node: Reduce, position: int, members: list[Pending]) -> Pending:
        active = (
            m.left._replace(scaled=self.evaluation.averaged(node, position, m.left.scaled)) for m in members
        )
        pending = Pending(self.reduced(next(active)))
        for member in active:
            block = self.reduced(member)
            left = self.reduced(self.pooled(pending)) if pending.right else pending.left
            pending = Pending(left, block, node.pooling)
        return pending

    def pooled(self, pending: Pending, channels: int = 0) -> Block:
        """The pooled block, as large as the work allows. It is about to be mixed into `channels`."""
        left, right, pooling = pending
        if right is None:
            return left
        area = np.inf if self.small else self._area(left, right, max(channels, len(left.scaled.values)))
        left, right = self.fitted(left, right, area)
        return paired(self.evaluation, left, right, pooling)

    def fitted(self, left: Block, right: Block, area: float) -> tuple[Block, Block]:
        smaller = fitted(left, right, self.max_side, area, self.prime)
        if smaller[0] is not left or smaller[1] is not right:
            if self.multiaffine and not self.prime:
                raise TooCostly
            self.complete, self.spare = False, 0
        return smaller

    def _area(self, left: Block, right: Block, channels: int) -> float:
        """A block may always have its share of the work. While nothing is lost, it may also use the spare."""
        bits = 0 if self.prime else sum(max(map(int.bit_length, b.scaled.values.flat)) for b in (left, right))
        slowness = 1 + (bits / 1000) ** 1.6
        share = (left.patches + right.patches) / self.graph.size
        # Once the root has to be cut down, most of a large block's entries would be thrown away.
        useful = 16 * self.max_side ** (2 * share)
        fair = self.work * share / len(self.graph.layers) / channels
        area = max(4.0, min(useful, fair / slowness), max(64, 2 * channels) / slowness)
        wanted = left.scaled.values[0].size * right.scaled.values[0].size
        if area < wanted <= min(self.spare, self.work / 2) / channels / slowness:
            self.spare -= wanted * channels * slowness
            return float(wanted)
        return float(area)

    def reduced(self, block: Block) -> Block:
        relations: list[tuple[Relation, ...]] = [(), ()]
        for axis, count in zip((1, 2), block.shape):
            if count > 1:
                kept, relations[axis - 1] = self._needed(
                    block.scaled.values.swapaxes(0, axis).reshape(count, -1)
                )
                block = block.keep(axis, kept)
        if not self.prime:
            self.reductions.append(Reduction(*relations))
        return block

    def _needed(self, lines: Array) -> tuple[Integers, tuple[Relation, ...]]:
        """The lines to keep, at least one, and in exact work a relation for each of the others."""
        if self.multiaffine and self.constant:
            lines = np.hstack([lines, np.ones((len(lines), 1), lines.dtype)])
        if self.prime:
            kept = independent_rows(lines, self.prime)
            return kept if len(kept) else NO_INPUTS.kept, ()
        relations = (dependencies(lines, self.primes) if self.multiaffine else copies(lines))[
            1 - len(lines) :
        ]
        return np.delete(np.arange(len(lines)), [relation.target for relation in relations]), relations


def paired(evaluation: ScaledEvaluation, left: Block, right: Block, pooling: Operator) -> Block:
    every = slice(None)
    a, b = left.scaled.at(every, every, None, every, None), right.scaled.at(every, None, every, None, every)
    values, denominator = evaluation.apply(pooling, a=a, b=b)
    rows, columns = left.rows.pair(right.rows), left.columns.pair(right.columns)
    scaled = Scaled(values.reshape(len(values), len(rows.kept), len(columns.kept)), denominator)
    return Block(scaled, rows, columns, left.patches + right.patches)


@dataclass(frozen=True)
class Compressed:
    """A submatrix, held as the root's last two blocks. If `complete`, it has the matricization's rank."""

    evaluation: ScaledEvaluation
    rows: Rows
    left: Block
    right: Block
    pooling: Operator
    complete: bool
    reductions: tuple[Reduction, ...]

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0] * self.right.shape[0], self.left.shape[1] * self.right.shape[1]

    def residues(self, prime: int) -> Integers:
        """Any usable prime will do after exact work, and otherwise only the one that was used."""
        modular = ScaledEvaluation(self.evaluation.graph, self.evaluation.weights, prime)
        return root_residues(modular, self.left.scaled, self.right.scaled, self.pooling, prime)

    def integers(self) -> Array:
        """A multiple of the submatrix, after exact work."""
        root = paired(self.evaluation, self.left, self.right, self.pooling)
        return np.asarray(self.evaluation.scores(root.scaled).values[0])

    def lines(self, axis: int, chosen: Integers) -> Array:
        """A multiple of some rows (axis 0) or columns (axis 1), as [line, entry], after exact work."""
        left, right = (
            Scaled(np.moveaxis(block.scaled.values, axis + 1, 1)[:, index], block.scaled.denominator)
            for block, index in zip((self.left, self.right), np.divmod(chosen, self.right.shape[axis]))
        )
        root = self.evaluation.apply(self.pooling, a=left.at(..., None), b=right.at(..., None, slice(None)))
        return self.evaluation.scores(root).values.reshape(len(chosen), -1)

    def inputs(self, rows: Integers, columns: Integers) -> tuple[Integers, Integers]:
        """The templates behind some rows and columns, as arrays [line, patch]."""
        others = columns_of(self.evaluation.graph.size, self.rows)
        return (
            self.left.rows.pair(self.right.rows).choose(rows).templates(self.rows),
            self.left.columns.pair(self.right.columns).choose(columns).templates(others),
        )


def compress(
    graph: Chain, rows: Rows, weights: Weights, max_side: int, prime: int | None = None
) -> Compressed:
    """Compress a tree's matricization. The cost follows the ranks at its nodes, and not M**N.

    Exact work raises TooCostly when it would take too long, or would be incomplete on a multiaffine tree.
    """
    rule = Compression(graph, rows, weights, max_side, prime)
    root = fold(graph, rule)  # type: ignore[arg-type, var-annotated]
    left, right, pooling = root
    if right is None or not any(map(pooling.has, ("multilinear", "maximum", "minimum"))):
        left, pooling = rule.pooled(root), POOLINGS["sum"]
        right = Block(Scaled(np.zeros_like(left.scaled.values[:, :1, :1])), NO_INPUTS, NO_INPUTS, 0)
    left, right = rule.fitted(left, right, np.inf)
    return Compressed(rule.evaluation, rows, left, right, pooling, rule.complete, tuple(rule.reductions))
