"""Where the score is a product of small factors, their ranks multiply. See proofs/tiles.md.

Most patches are fixed, so a site's value is a small table over the variables that it depends on.

    patches    0   1 │ 2   3   4 │ 5        variables: 1, 2, 4 and 5
                   ╲ │ ╱       ╲ │ ╱
    score  =     f(1, 2)   ·   g(4, 5)      rank = rank f · rank g

There are three steps:

1. `uses` walks down from the score, and finds the sites in whose channels the score is homogeneous.
2. `_Tables.factors` runs the network. Where such a site has one live channel, it sets that aside as a factor.
3. Factors that share variables are multiplied into *blocks*, and the blocks' ranks are multiplied.
"""

from collections.abc import Iterator
from functools import cache, reduce
from math import prod
from typing import NamedTuple

import numpy as np

from ...arithmetic.arithmetic import Array
from ...arithmetic.forward import Evaluation, template_features
from ...arithmetic.matrices import rank_modulo
from ...arithmetic.residues import residues
from ...counts import product_of
from ...errors import require
from ...graph.graph import Graph
from ...graph.weights import Matrix, Weights, dense
from ...meter import spend
from ...operators.degrees import activation_degrees
from ...wiring.nodes import PADDING, Linear, Map, Node, Reduce
from .inputs import Inputs

MAX_SCOPE = 24  # The most variables of one table.


def rank_of_factors(graph: Graph, weights: Weights, inputs: Inputs, is_row: list[bool], prime: int) -> int:
    """A lower bound on the rank. `is_row` has the side of each variable."""
    require(graph.is_polynomial, "the network is not polynomial")
    require(graph.outputs == 1, "this is only proved for a network with one score")
    tables = _Tables(graph, weights, inputs, prime)

    def only_scales_lines(factor: _Table) -> bool:
        """A factor of one side that is nowhere zero only scales the rows or the columns."""
        sides = {is_row[variable] for variable in factor.scope}
        return len(sides) <= 1 and bool(tables.arrays[factor.entries].all())

    @cache
    def rank(entries: int, sides: tuple[bool, ...]) -> int:
        tensor = tables.arrays[entries][0, 0, ...]
        rows = [axis for axis, side in enumerate(sides) if side]
        columns = [axis for axis, side in enumerate(sides) if not side]
        height = prod(tensor.shape[axis] for axis in rows)
        return rank_modulo(tensor.transpose(rows + columns).reshape(height, -1), prime)

    factors = [factor for factor in tables.factors() if not only_scales_lines(factor)]
    blocks = map(tables.product, _overlapping(factors))
    return product_of(rank(block.entries, tuple(is_row[each] for each in block.scope)) for block in blocks)


# Where the score is homogeneous.


class Use(NamedTuple):
    """The sites that a site reads with weights that are not zero, and PADDING for the others.

    If the score is homogeneous in the site's channels, `degree` is its degree in them.
    """

    reads: list[int]
    degree: int | None


class _MatrixUse(NamedTuple):
    """Which taps a matrix reads. Its `degree` is 1 if it reads just one and adds no bias, and else None."""

    is_live: list[bool]
    degree: int | None


def uses(graph: Graph, weights: Weights, prime: int) -> dict[int, Use]:
    """The sites that the score depends on under these weights, from the last to the first."""
    spend(30 * graph.sites + 5 * graph.wires)
    degrees: dict[int, int | None] = {graph.sites - 1: 1}  # The score's, in each site that is read so far.
    found: dict[int, Use] = {}
    of_matrices: dict[tuple[int, int, bool], _MatrixUse] = {}
    for node in reversed(graph.nodes):
        own_degree = _own_degree(node)
        for site in reversed(range(node.first, node.first + node.size)):
            if site not in degrees:
                continue
            reads = graph.site_reads[site]
            if isinstance(node, Linear) and node.slot is not None:
                matrix = weights.at(node.slot, node.matrices[site - node.first])
                key = id(matrix), len(reads), node.bias
                if key not in of_matrices:
                    of_matrices[key] = _matrix_use(node, matrix)
                live, own_degree = of_matrices[key]
                reads = [tap if is_live else PADDING for tap, is_live in zip(reads, live)]
            degree = degrees[site]
            found[site] = Use(reads, degree)
            for source in reads:
                by_other_paths = degrees.get(source, 0)
                if degree and own_degree and by_other_paths is not None:
                    # A positive exponent matters only modulo prime - 1, so it is kept from 1 to that.
                    total = by_other_paths + degree * own_degree
                    degrees[source] = (total - 1) % (prime - 1) + 1
                else:
                    degrees[source] = None
    return found


def _own_degree(node: Node) -> int | None:
    """The degree of an activation or a pooling in each argument, if it is homogeneous in each."""
    if isinstance(node, Map):
        least, most = activation_degrees(node.activation)
        return most if least == most > 0 else None
    return 1 if isinstance(node, Reduce) and (node.pooling.has("product") or not node.pools) else None


def _matrix_use(node: Linear, matrix: Matrix) -> _MatrixUse:
    spend(50 + matrix.shape[0] * matrix.shape[1] // 16)
    is_used = (dense(matrix) != 0).any(axis=0)  # For each column.
    of_taps = is_used[:-1] if node.bias else is_used
    adds_bias = node.bias and is_used[-1]
    taps = node.taps.shape[1]
    is_live = of_taps.reshape(taps, -1).any(axis=1).tolist() if taps else []
    return _MatrixUse(is_live, 1 if sum(is_live) == 1 and not adds_bias else None)


# The tables.


class _Table(NamedTuple):
    """`scope` lists variables in order. `entries` is the number of an array in `_Tables.arrays`."""

    scope: tuple[int, ...]
    entries: int


class _SetAside(NamedTuple):
    """The numbers of two arrays: a power of a site's one live channel, and the constant left in its place."""

    power: int
    constant: int


def _overlapping(factors: list[_Table]) -> list[list[_Table]]:
    """The factors, grouped so that no two groups share a variable. Those without any are one group."""
    leaders: dict[int, int] = {}  # A union-find forest on the variables.

    def leader(variable: int) -> int:
        while leaders.setdefault(variable, variable) != variable:
            leaders[variable] = leaders[leaders[variable]]
            variable = leaders[variable]
        return variable

    for factor in factors:
        for variable in factor.scope[1:]:
            leaders[leader(variable)] = leader(factor.scope[0])
    groups: dict[int | None, list[_Table]] = {}
    for factor in factors:
        its_leader = leader(factor.scope[0]) if factor.scope else None
        groups.setdefault(its_leader, []).append(factor)
    return list(groups.values())


class _Tables:
    """Arrays of residues [channel, 1, *settings]. Equal ones are kept once, and computed on once."""

    def __init__(self, graph: Graph, weights: Weights, inputs: Inputs, prime: int) -> None:
        self.graph, self.weights, self.inputs, self.prime = graph, weights, inputs, prime
        self.lengths = [len(variable.settings) for variable in inputs.variables]
        self.arithmetic = residues(prime)
        self.features = template_features(graph, weights, self.arithmetic)
        self.evaluation = Evaluation(weights, self.arithmetic, lambda patch: self.features)
        self.arrays: list[Array] = []
        self._numbers: dict[tuple[tuple[int, ...], bytes], int] = {}
        self._computed: dict[tuple[object, ...], int] = {}

    def factors(self) -> Iterator[_Table]:
        """Where the score is homogeneous in a site with one live channel, that channel is a factor of it."""
        graph, owners = self.graph, self.graph.owners.tolist()
        background, varied = self.inputs.background.tolist(), self.inputs.varied_patches()
        values: dict[int, _Table | None] = {PADDING: None}
        of_patch, set_aside = cache(self._patch), cache(self._set_aside)
        used = uses(graph, self.weights, self.prime)
        for site, (reads, degree) in reversed(used.items()):
            if site in varied:
                variable, templates = varied[site]
                table = _Table((variable,), of_patch(templates))
            elif site < graph.size:
                table = _Table((), of_patch(background[site]))
            else:
                node = graph.nodes[owners[site]]
                table = self._site(node, site - node.first, [values[read] for read in reads])
            parts = set_aside(table.entries, degree) if degree else None
            if parts is not None:
                yield _Table(table.scope, parts.power)
                table = _Table((), parts.constant)
            values[site] = table

    def product(self, factors: list[_Table]) -> _Table:
        return self._site(None, 0, list(factors))

    def _patch(self, shown: int | tuple[int, ...]) -> int:
        """A patch that shows one template, or one for each setting of its variable."""
        spend(len(self.features) * np.size(shown) // 16)
        return self._number(self.features.take(shown, 1)[:, None])

    def _set_aside(self, entries: int, degree: int) -> _SetAside | None:
        """None if two channels are live, which means that they are not zero throughout."""
        array = self.arrays[entries]
        live = np.count_nonzero(array.reshape(len(array), -1), axis=1) > 0
        if live.sum() > 1:
            return None
        channel, power = array[[live.argmax()]], np.ones_like(array[:1])
        for bit in f"{degree:b}":  # Square and multiply.
            power = self.arithmetic.multiply(power, power)
            if bit == "1":
                power = self.arithmetic.multiply(power, channel)
        return _SetAside(self._number(power), self._number(live.astype(np.int64)[:, None]))

    def _site(self, node: Node | None, position: int, read: list[_Table | None]) -> _Table:
        """A node's value at a position or, without a node, the product of the tables."""
        scope = tuple(sorted({variable for table in read if table for variable in table.scope}))
        require(len(scope) <= MAX_SCOPE, "a factor has too many variables")
        # The result depends on the arrays that are read and on where their axes go, and on nothing else.
        arguments = [(table.entries, *map(scope.index, table.scope)) if table else None for table in read]
        key = (self._operation(node, position), *arguments)
        if key not in self._computed:
            channels = node.channels if node else 1
            shape = (channels, 1, *(self.lengths[variable] for variable in scope))
            spend(50 + prod(shape))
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
            return id(self.weights.at(node.slot, node.matrices[position])), node.groups, node.bias
        if isinstance(node, Reduce):
            return node.pooling.name, node.divisor(position)
        return node.activation.name if isinstance(node, Map) else node

    def _spread(self, table: _Table, scope: tuple[int, ...]) -> Array:
        """A table's array, with an axis for each variable of a larger scope."""
        array = self.arrays[table.entries]
        lengths = [self.lengths[variable] if variable in table.scope else 1 for variable in scope]
        return array.reshape(len(array), 1, *lengths)

    def _number(self, array: Array) -> int:
        """Its place in `arrays`, where it is added unless an equal one is there."""
        number = self._numbers.setdefault((array.shape, array.tobytes()), len(self.arrays))
        if number == len(self.arrays):
            self.arrays.append(array)
        return number
