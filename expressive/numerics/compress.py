"""Finding the rows and columns that matter on the way up a tree, within a budget. See proofs/span.md.

Where the score is affine in each block's channels, those are independent ones. Elsewhere they are distinct
ones. A block that would cost too much is cut down, and what is left is then only some submatrix.
"""

from dataclasses import dataclass
from math import inf, prod

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.compression import (
    NO_INPUTS,
    Block,
    Compression,
    Inputs,
    Pair,
    allowed_relations,
)
from expressive.checker.arithmetic.forward import Evaluation
from expressive.checker.arithmetic.relations import Relation
from expressive.checker.arithmetic.residues import matmul_mod, residues, residues_of
from expressive.checker.arithmetic.scaled import SCALED, bit_length, numerators
from expressive.checker.counts import input_count
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Weights, dense
from expressive.checker.operators.operator import POOLINGS, Operator
from expressive.checker.operators.terms import OperatorTerm
from expressive.checker.rules.span import Reduction
from expressive.checker.wiring.nodes import Indices
from expressive.numerics.cost import TooCostly, exact_work, work_scale
from expressive.numerics.entries import ALWAYS_EXACT
from expressive.numerics.modular import independent_rows
from expressive.numerics.primes import working_prime, working_primes
from expressive.numerics.relations import copies, dependencies
from expressive.numerics.root import has_quick_root, root_residues

RESIDUE_WORK, EXACT_WORK = 2**25, 2**21  # Numbers in all inner blocks: a few seconds' worth.


def is_multiaffine(graph: Graph) -> bool:
    """Whether the graph is a tree whose score is an affine function of any one block's channels."""
    return graph.is_tree and allowed_relations(graph) != "copy"


@dataclass(frozen=True)
class Compressed:
    """A submatrix, held as the root's last two blocks: of exact numbers, or of residues modulo the `prime`.

    If it is `complete`, it has the matricization's rank. After exact work, the `reductions` show that.
    """

    walk: Compression
    rows: Rows
    left: Block
    right: Block
    pooling: Operator
    prime: int | None
    complete: bool
    reductions: tuple[Reduction, ...]

    @property
    def graph(self) -> Graph:
        return self.walk.graph

    @property
    def weights(self) -> Weights:
        return self.walk.weights

    @property
    def shape(self) -> tuple[int, int]:
        return Pair(self.left, self.right).shape

    def residues(self, prime: int) -> Array:
        """Any usable prime will do after exact work, and otherwise only the one that was used."""
        output = residues_of(dense(self.weights.at(-1, 0))[0], prime)
        return root_residues(self.left.values, self.right.values, self.pooling, output, prime)

    def lines(self, axis: int, chosen: Indices) -> Array:
        """A multiple of some rows (axis 0) or columns (axis 1), as [line, entry], after exact work."""
        with exact_work():
            return self.walk.score_lines(Pair(self.left, self.right, self.pooling), axis, chosen)

    def inputs(self, down: Indices, across: Indices) -> tuple[Indices, Indices]:
        """The templates behind some rows and columns, as arrays [line, patch]."""
        rows, columns = self.left.rows.pair(self.right.rows), self.left.columns.pair(self.right.columns)
        others = columns_of(self.graph.size, self.rows)
        return _templates(rows.choose(down), self.rows), _templates(columns.choose(across), others)


def _templates(inputs: Inputs, patches: Rows) -> Indices:
    found, pending = {}, [inputs]
    while pending:
        kept, patch, parts = pending.pop()
        if parts:
            pending += map(Inputs.choose, parts, np.divmod(kept, len(parts[1].kept)))
        else:
            found[patch] = kept
    return np.array([found[patch] for patch in patches], np.int64).reshape(len(patches), len(inputs.kept)).T


def compress(
    graph: Graph, rows: Rows, weights: Weights, max_side: int, prime: int | None = None
) -> Compressed:
    """Compress a tree's matricization. The cost follows the ranks of its blocks, and not M**N.

    With a prime it works on residues, which needs `is_multiaffine`. Exact work raises TooCostly when it
    would take too long, or would be incomplete on a multiaffine tree.
    """
    walk = _Search(graph, rows, weights, max_side, prime)
    if prime:
        return walk.compressed(rows)
    with exact_work():
        return walk.compressed(rows)


class _Search(Compression):
    def __init__(self, graph: Graph, rows: Rows, weights: Weights, max_side: int, prime: int | None) -> None:
        super().__init__(graph, rows, weights, residues(prime) if prime else SCALED)
        if prime and not graph.is_polynomial:
            self.evaluation = _WithoutComparisons(weights, residues(prime), self.evaluation.features)
        self.max_side, self.prime, self.allowed = max_side, prime, allowed_relations(graph)
        self.complete = True
        self.reductions: list[Reduction] = []
        self.primes = working_primes(-1)
        self.is_small = input_count(graph.templates, graph.size) <= ALWAYS_EXACT
        self.work = self.spare_work = (RESIDUE_WORK if prime else EXACT_WORK) * work_scale(max_side)

    def compressed(self, rows: Rows) -> Compressed:
        left, right, pooling = root = self.root()
        if right is None or not has_quick_root(pooling):
            left, pooling = self.pooled(root), POOLINGS["sum"]
            zeros = self.evaluation.arithmetic.lift(np.zeros((len(left.values), 1, 1), np.int64))
            right = Block(zeros, NO_INPUTS, NO_INPUTS, 0)
        left, right = self._cut_down(left, right, inf)
        return Compressed(self, rows, left, right, pooling, self.prime, self.complete, tuple(self.reductions))

    def reduced(self, block: Block) -> Block:
        relations: list[tuple[Relation, ...]] = [(), ()]
        for axis, count in enumerate(block.shape):
            if count > 1:
                kept, relations[axis] = self._needed(block.lines(axis))
                block = block.keep(axis, kept)
        if not self.prime:
            self.reductions.append(Reduction(*relations))
        return block

    def _needed(self, lines: Array) -> tuple[Indices, tuple[Relation, ...]]:
        """The lines to keep, at least one, and in exact work a relation for each of the others."""
        if self.allowed == "affine":
            lines = np.hstack([lines, np.ones((len(lines), 1), lines.dtype)])
        if self.prime:
            kept = independent_rows(lines, self.prime)
            return kept if len(kept) else NO_INPUTS.kept, ()
        relations = copies(lines) if self.allowed == "copy" else dependencies(lines, self.primes)
        if len(relations) == len(lines):  # All are zero.
            relations = relations[1:]
        return np.delete(np.arange(len(lines)), [relation.target for relation in relations]), relations

    def pooled(self, pair: Pair, channels: int = 0) -> Block:
        """As large as the work allows."""
        left, right, pooling = pair
        if right is None:
            return left
        area = inf if self.is_small else self._area(left, right, max(channels, len(left.values)))
        return super().pooled(Pair(*self._cut_down(left, right, area), pooling))

    def _area(self, left: Block, right: Block, channels: int) -> float:
        """The most entries of the pooled block: its share of the work and, until one is cut, the spare."""
        bits = 0 if self.prime else sum(bit_length(numerators(block.values)) for block in (left, right))
        slowness = 1 + (bits / 1000) ** 1.6
        share = (left.patches + right.patches) / self.graph.size
        # Once the root has to be cut down, most of a large block's entries would be thrown away.
        useful = 16 * self.max_side ** (2 * share)
        fair = self.work * share / len(self.graph.channels) / channels
        area = max(4.0, min(useful, fair / slowness), max(64, 2 * channels) / slowness)
        wanted = prod(left.shape + right.shape)
        if area < wanted <= min(self.spare_work, self.work / 2) / channels / slowness:
            self.spare_work -= wanted * channels * slowness
            return float(wanted)
        return float(area)

    def _cut_down(self, left: Block, right: Block, area: float) -> tuple[Block, Block]:
        """Both blocks, so that their pairs fit the largest side, and have at most `area` entries."""
        shapes = _fitting_shapes(left.shape, right.shape, self.max_side, area)
        if shapes == (left.shape, right.shape):
            return left, right
        if self.allowed != "copy" and not self.prime:
            raise TooCostly
        self.complete, self.spare_work = False, 0
        prime = self.prime or working_prime()
        return _shrunk(left, shapes[0], prime), _shrunk(right, shapes[1], prime)


def _fitting_shapes(
    left: tuple[int, int], right: tuple[int, int], side: int, area: float
) -> tuple[tuple[int, int], tuple[int, int]]:
    """Shorten the longest of the four sides that is to blame, until the pairs fit."""
    heights, widths = [left[0], right[0]], [left[1], right[1]]
    while max(prod(heights), prod(widths)) > side or prod(heights + widths) > area:
        if prod(heights) > side or prod(widths) > side:
            sides = heights if prod(heights) > side else widths
        else:
            sides = max(heights, widths, key=max)
        sides[sides.index(max(sides))] -= 1 + max(sides) // 128
    return (heights[0], widths[0]), (heights[1], widths[1])


def _shrunk(block: Block, shape: tuple[int, int], prime: int) -> Block:
    """So many rows and columns, matched so that a random mixture of the channels keeps a high rank.

    Chosen apart, the rows and columns of a diagonal matrix would miss each other.
    """
    if shape == block.shape:
        return block

    def first(axis: int, preferred: Indices) -> Indices:
        others = np.delete(np.arange(block.shape[axis]), preferred)
        return np.sort(np.concatenate([preferred, others])[: shape[axis]])

    channels = (numerators(block.values) % prime).astype(np.int64).reshape(len(block.values), -1)
    mixture = np.random.default_rng(0).integers(1, prime, (1, len(channels)))
    matrix = matmul_mod(mixture, channels, prime).reshape(block.shape)
    rows = first(0, independent_rows(matrix, prime))
    return block.keep(0, rows).keep(1, first(1, independent_rows(matrix[rows].T, prime)))


class _WithoutComparisons(Evaluation):
    """Residues have no order. An affine operator such as relu(z) - relu(-z) needs none."""

    def apply(self, operator: Operator, **values: Array) -> Array:
        if operator.polynomial:
            return super().apply(operator, **values)
        # It is piecewise linear too, so no two variables are multiplied.
        constant = operator(*[0] * len(operator.variables))
        term: OperatorTerm = constant
        for name in operator.variables:
            slope = operator(*(int(other == name) for other in operator.variables)) - constant
            term = ("add", term, ("mul", slope, name))
        return super().apply(Operator(operator.name, operator.variables, term), **values)
