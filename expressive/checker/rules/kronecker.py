"""Where the score is a product of small factors, their ranks multiply. See proofs/kronecker.md.

Most patches are fixed, so a site's value is a small table over the *free* patches that it depends on.

    patches    0   1 │ 2   3   4 │ 5        free: 1, 2, 4 and 5
                   ╲ │ ╱       ╲ │ ╱
    score  =     f(1, 2)   ·   g(4, 5)      rank = rank f · rank g
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from ..arithmetic.arithmetic import Array
from ..arithmetic.forward import Evaluation, template_features
from ..arithmetic.matrices import matricize, rank_modulo, require_prime
from ..arithmetic.residues import residues
from ..counts import product_of
from ..errors import require
from ..facts import Fact, RankAtLeast
from ..graph.graph import Graph
from ..graph.partition import Rows, require_below, row_mask
from ..graph.weights import Matrix, Weights, dense
from ..meter import spend
from ..operators.degrees import activation_degrees
from ..proof import Evidence
from ..wiring.nodes import PADDING, Indices, Linear, Map, Node, Reduce

FREE = -1  # In place of a patch's template.
MAX_SCOPE = 24


@dataclass(frozen=True, eq=False)
class Kronecker(Evidence):
    """`inputs` has each patch's template, or -1 if it is free to take each of the first `letters`."""

    rule = "kronecker"
    weights: Weights
    rows: Rows
    prime: int
    inputs: Indices
    letters: int

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(graph.is_polynomial, "the network is not polynomial")
        require(graph.outputs == 1, "this is only proved for a network with one score")
        require(self.weights.fit(graph), "the weights do not fit the network")
        require(self.inputs.shape == (graph.size,), "a patch has no input")
        require_below(self.inputs[self.inputs != FREE], graph.templates, "a template of the input")
        require(1 <= self.letters <= graph.templates, "the number of letters is out of range")
        require_prime(self.prime)
        is_row, tables = row_mask(graph.size, self.rows).tolist(), _Tables(graph, self)

        def matters(factor: _Table) -> bool:
            """A factor of one side that is nowhere zero only scales the rows or the columns."""
            return (
                len({is_row[patch] for patch in factor.scope}) > 1 or not tables.arrays[factor.entries].all()
            )

        @cache
        def rank(entries: int, row_axes: Rows) -> int:
            [tensor] = tables.arrays[entries][:, 0]
            return rank_modulo(matricize(np.atleast_1d(tensor), row_axes), self.prime)

        blocks = map(tables.product, _overlapping(list(filter(matters, tables.factors()))))
        ranks = [
            rank(block.entries, tuple(axis for axis, patch in enumerate(block.scope) if is_row[patch]))
            for block in blocks
        ]
        yield RankAtLeast(product_of(ranks), self.rows, self.weights)


class Use(NamedTuple):
    """The sites that a site reads with weights that are not zero, and PADDING for the others.

    If the score is homogeneous in the site's channels, `degree` is its degree in them.
    """

    reads: list[int]
    degree: int | None


def uses(graph: Graph, weights: Weights, prime: int) -> dict[int, Use]:
    """The sites that the score depends on under these weights, from the last to the first."""
    spend(30 * graph.sites + 5 * graph.wires)
    degrees: dict[int, int | None] = {graph.sites - 1: 1}
    found: dict[int, Use] = {}
    of_matrices: dict[tuple[int, int, bool], tuple[list[bool], int | None]] = {}
    for node in reversed(graph.nodes):
        own_degree = _own_degree(node)
        for site in filter(degrees.__contains__, reversed(range(node.first, node.first + node.size))):
            reads = graph.site_reads[site]
            if isinstance(node, Linear) and node.slot is not None:
                matrix = weights.at(node.slot, node.matrices[site - node.first])
                key = id(matrix), len(reads), node.bias
                if key not in of_matrices:
                    of_matrices[key] = _live_taps(node, matrix)
                live, own_degree = of_matrices[key]
                reads = [tap if is_live else PADDING for tap, is_live in zip(reads, live)]
            degree = degrees[site]
            found[site] = Use(reads, degree)
            for source in reads:
                before = degrees.get(source, 0)
                if degree and own_degree and before is not None:
                    # A positive exponent matters only modulo prime - 1.
                    degrees[source] = (before + degree * own_degree - 1) % (prime - 1) + 1
                else:
                    degrees[source] = None
    return found


def _own_degree(node: Node) -> int | None:
    """The degree of an activation or a pooling in each argument, if it is homogeneous in each."""
    if isinstance(node, Map):
        least, most = activation_degrees(node.activation)
        return most if least == most > 0 else None
    return 1 if isinstance(node, Reduce) and (node.pooling.has("product") or not node.pools) else None


def _live_taps(node: Linear, matrix: Matrix) -> tuple[list[bool], int | None]:
    """Which taps a matrix reads, and the degree 1 if it reads just one and adds no bias."""
    spend(50 + matrix.shape[0] * matrix.shape[1] // 16)
    used, taps = (dense(matrix) != 0).any(axis=0), node.taps.shape[1]
    columns = len(used) - node.bias
    live = used[:columns].reshape(taps, -1).any(axis=1).tolist() if taps else []
    return live, 1 if sum(live) == 1 and not used[columns:].any() else None


class _Table(NamedTuple):
    """`scope` lists free patches in order. `entries` is the number of an array in `_Tables.arrays`."""

    scope: tuple[int, ...]
    entries: int


def _overlapping(factors: list[_Table]) -> list[list[_Table]]:
    """The factors, grouped so that no two groups share a patch."""
    leaders: dict[int, int] = {}

    def leader(patch: int) -> int:
        while leaders.setdefault(patch, patch) != patch:
            leaders[patch] = leaders[leaders[patch]]
            patch = leaders[patch]
        return patch

    for factor in factors:
        for patch in factor.scope[1:]:
            leaders[leader(patch)] = leader(factor.scope[0])
    groups: dict[int, list[_Table]] = {}
    for factor in factors:
        groups.setdefault(leader(factor.scope[0]) if factor.scope else FREE, []).append(factor)
    return list(groups.values())


class _Tables:
    """Arrays of residues [channel, 1, *templates]. Equal ones are kept once, and computed on once."""

    def __init__(self, graph: Graph, evidence: Kronecker) -> None:
        self.graph, self.evidence = graph, evidence
        self.arithmetic = residues(evidence.prime)
        self.features = template_features(graph, evidence.weights, self.arithmetic)
        self.evaluation = Evaluation(evidence.weights, self.arithmetic, lambda patch: self.features)
        self.arrays: list[Array] = []
        self._numbers: dict[tuple[tuple[int, ...], bytes], int] = {}
        self._computed: dict[tuple[object, ...], int] = {}

    def factors(self) -> Iterator[_Table]:
        """Where the score is homogeneous in a site with one live channel, that channel is a factor of it."""
        graph, inputs, owners = self.graph, self.evidence.inputs.tolist(), self.graph.owners.tolist()
        values: dict[int, _Table | None] = {PADDING: None}
        patch, split = cache(self._patch), cache(self._split)
        for site, (reads, degree) in reversed(
            uses(graph, self.evidence.weights, self.evidence.prime).items()
        ):
            if site < graph.size:
                table = _Table((site,) if inputs[site] == FREE else (), patch(inputs[site]))
            else:
                node = graph.nodes[owners[site]]
                table = self._site(node, site - node.first, [values[read] for read in reads])
            if degree and (parts := split(table.entries, degree)):
                power, constant = parts
                yield _Table(table.scope, power)
                table = _Table((), constant)
            values[site] = table

    def product(self, factors: list[_Table]) -> _Table:
        return self._site(None, 0, list(factors))

    def _patch(self, template: int) -> int:
        if template == FREE:
            return self._number(self.features[:, None, : self.evidence.letters])
        return self._number(self.features[:, template, None])

    def _split(self, entries: int, degree: int) -> tuple[int, int] | None:
        """The power of the one live channel, and the constant that is left in its place."""
        array = self.arrays[entries]
        live = np.count_nonzero(array.reshape(len(array), -1), axis=1) > 0
        if live.sum() > 1:
            return None
        channel, power = array[[live.argmax()]], np.ones_like(array[:1])
        for bit in f"{degree:b}":
            power = self.arithmetic.multiply(power, power)
            if bit == "1":
                power = self.arithmetic.multiply(power, channel)
        return self._number(power), self._number(live.astype(np.int64)[:, None])

    def _site(self, node: Node | None, position: int, read: list[_Table | None]) -> _Table:
        """A node's value at a position or, without a node, the product of the tables."""
        scope = tuple(sorted({patch for table in read if table for patch in table.scope}))
        require(len(scope) <= MAX_SCOPE, "a factor has too many free patches")
        places = [table and (table.entries, *map(scope.index, table.scope)) for table in read]
        key = (self._operation(node, position), *places)
        if key not in self._computed:
            shape = (node.channels if node else 1, 1, *[self.evidence.letters] * len(scope))
            spend(50 + shape[0] * self.evidence.letters ** len(scope))
            arrays = [self._spread(table, scope) if table else None for table in read]
            if node:
                value = self.evaluation.site(node, position, arrays)
            else:
                value = reduce(self.arithmetic.multiply, [array for array in arrays if array is not None])
            self._computed[key] = self._number(value.reshape(shape))
        return _Table(scope, self._computed[key])

    def _operation(self, node: Node | None, position: int) -> object:
        """What tells apart two sites that read the same."""
        if isinstance(node, Linear) and node.slot is not None:
            return id(self.evidence.weights.at(node.slot, node.matrices[position])), node.groups, node.bias
        if isinstance(node, Reduce):
            return node.pooling.name, node.divisor(position)
        return node.activation.name if isinstance(node, Map) else node

    def _spread(self, table: _Table, scope: tuple[int, ...]) -> Array:
        """A table's array, with an axis for each patch of a larger scope."""
        array = self.arrays[table.entries]
        return array.reshape(
            len(array), 1, *(self.evidence.letters if patch in table.scope else 1 for patch in scope)
        )

    def _number(self, array: Array) -> int:
        number = self._numbers.setdefault((array.shape, array.tobytes()), len(self.arrays))
        if number == len(self.arrays):
            self.arrays.append(array)
        return number
