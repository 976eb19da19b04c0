"""Where the score is a product of small factors, their minors multiply. See proofs/kronecker.md.

Most patches are fixed. A site's value is then a small table over the free patches that it depends on.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.algebra import pivots_mod
from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import Evaluation
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights, dense
from expressive.checker.operators.degrees import activation_degrees
from expressive.checker.wiring.nodes import PADDING, Linear, Map, Node, Reduce
from expressive.numerics.arithmetic import residues
from expressive.numerics.cost import TooCostly
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later

FREE = -1  # In place of a patch's template.
MOST_ENTRIES = 2**16  # Of one channel's table.


class Plan(NamedTuple):
    """`inputs` has each patch's template, or FREE: it then takes each of the first `letters` templates."""

    weights: Weights
    inputs: tuple[int, ...]
    letters: int


@dataclass(frozen=True)
class Kronecker(LegacyEvidence):
    """`minors` has the rows and the columns of a minor of each block, in the order of their first patches."""

    rule = "kronecker"
    weights: Weights
    rows: Rows
    prime: int
    inputs: tuple[int, ...]
    letters: int
    minors: tuple[tuple[tuple[int, ...], ...], ...]


class Table(NamedTuple):
    """`scope` lists free patches in order. `kind` names an array [channel, 1, template of each patch...]."""

    scope: tuple[int, ...]
    kind: int


class Use(NamedTuple):
    """The sites that a site reads with weights that are not zero, and PADDING for the others.

    If the score is homogeneous in the site's channels, `degree` is its degree in them.
    """

    reads: list[int]
    degree: int | None


def kronecker_bound(graph: Graph, rows: Rows, plan: Plan, prime: int, work: int) -> Bound | None:
    """Hypothesis: the network is polynomial. Raises TooCostly past so many multiplications."""
    tables, chosen = _Tables(graph, plan, prime, work), set(rows)
    factors = [
        factor
        for factor in tables.factors(uses(graph, plan.weights))
        if len({patch in chosen for patch in factor.scope}) > 1 or not tables.arrays[factor.kind].all()
    ]

    @cache
    def minor(kind: int, on_rows: tuple[bool, ...]) -> tuple[tuple[int, ...], ...]:
        order = np.argsort(np.logical_not(on_rows), kind="stable")
        matrix = tables.arrays[kind][0, 0].transpose(order).reshape(plan.letters ** sum(on_rows), -1)
        tables.spend(min(matrix.shape) ** 3 // 8)
        return tuple(tuple(lines.tolist()) for lines in pivots_mod(matrix, prime))

    blocks = sorted(map(tables.product, _overlapping(factors)))
    minors = tuple(minor(kind, tuple(patch in chosen for patch in scope)) for scope, kind in blocks)
    sides = [len(lines) for lines, _ in minors]
    if not prod(sides):
        return None
    largest = f"{max(sides, default=1):,} x {max(sides, default=1):,}"
    reason = f"with most patches fixed, a {largest} minor is non-singular"
    if len(sides) > 1:
        reason = f"the score splits into {len(sides):,} factors, whose minors of up to {largest} multiply"
    found = Kronecker(plan.weights, rows, prime, plan.inputs, plan.letters, minors)
    return Bound(prod(sides), reason, later(graph, lambda: found), witness=lambda: plan.weights)


def uses(graph: Graph, weights: Weights) -> dict[int, Use]:
    """The sites that the score depends on under these weights, from the last to the first."""
    degrees: dict[int, int | None] = {graph.sites - 1: 1}
    found, live_taps = {}, dict[tuple[int, ...], tuple[list[bool], bool]]()
    for node in reversed(graph.nodes):
        reads, starts, own = node.reads.tolist(), node.starts.tolist(), _own_degree(node)
        for position in reversed(range(node.size)):
            if (site := node.first + position) not in degrees:
                continue
            read, factor = reads[starts[position] : starts[position + 1]], own
            if isinstance(node, Linear) and node.slot is not None:
                matrix = weights.at(node.slot, node.matrices[position])
                if (key := (id(matrix), len(read), node.bias)) not in live_taps:
                    live_taps[key] = _live_taps(node, dense(matrix))
                live, biased = live_taps[key]
                read = [tap if is_live else PADDING for tap, is_live in zip(read, live)]
                factor = 1 if sum(live) == 1 and not biased else None
            found[site] = Use(read, degree := degrees[site])
            for source in read:
                before = degrees.get(source, 0)
                degrees[source] = (
                    before + degree * factor if degree and factor and before is not None else None
                )
    return found


def _own_degree(node: Node) -> int | None:
    """The degree of an activation or a pooling in each argument, if it is homogeneous in each."""
    if isinstance(node, Map):
        least, most = activation_degrees(node.activation)
        return most if least == most > 0 else None
    return 1 if isinstance(node, Reduce) and (node.pooling.has("product") or not node.pools) else None


def _live_taps(node: Linear, matrix: Array) -> tuple[list[bool], bool]:
    """Which taps a matrix reads, and whether it adds a bias."""
    columns, count = matrix.shape[1] - node.bias, node.taps.shape[1]
    taps = np.hsplit(matrix[:, :columns], count) if count else []
    return [bool(tap.any()) for tap in taps], bool(matrix[:, columns:].any())


def _overlapping(factors: list[Table]) -> list[list[Table]]:
    """The factors, grouped so that no two groups share a patch."""
    from networkx.utils import UnionFind

    joined, groups = UnionFind(), dict[int, list[Table]]()
    for factor in factors:
        joined.union(*factor.scope)
    for factor in factors:
        groups.setdefault(joined[factor.scope[0]] if factor.scope else FREE, []).append(factor)
    return list(groups.values())


class _Tables:
    """Tables of residues. Equal arrays are kept once, so that work which repeats is done once."""

    def __init__(self, graph: Graph, plan: Plan, prime: int, work: int) -> None:
        self.graph, self.plan, self.prime, self.work = graph, plan, prime, work
        self.evaluation = Evaluation(plan.weights, residues(prime), self._features)
        self.arrays: list[Array] = []
        self.kinds: dict[tuple[tuple[int, ...], bytes], int] = {}
        self.made: dict[tuple[object, ...], int] = {}

    def spend(self, work: int) -> None:
        self.work -= work
        if self.work < 0:
            raise TooCostly("the factors are too large")

    def factors(self, used: dict[int, Use]) -> Iterator[Table]:
        """Where the score is homogeneous in a site with one live channel, that channel is a factor of it."""
        values: dict[int, Table | None] = {PADDING: None}
        patches = {template: self._kind(self._features(template)) for template in set(self.plan.inputs)}
        owners, split = self.graph.owners.tolist(), cache(self._split)
        for site, (reads, degree) in reversed(used.items()):
            if site < self.graph.size:
                template = self.plan.inputs[site]
                table = Table((site,) * (template == FREE), patches[template])
            else:
                node = self.graph.nodes[owners[site]]
                table = self._combined(node, site - node.first, [values[read] for read in reads])
            if degree and (parts := split(table.kind, (degree - 1) % (self.prime - 1) + 1)):
                yield Table(table.scope, parts[0])
                table = Table((), parts[1])
            values[site] = table

    def product(self, factors: list[Table]) -> Table:
        return self._combined(None, 0, list(factors))

    def _features(self, template: int) -> Array:
        channels = np.arange(self.graph.templates)[:, None]
        is_on = (
            channels[:, None] == np.arange(self.plan.letters) if template == FREE else channels == template
        )
        return np.asarray(is_on, np.int64)

    def _kind(self, array: Array) -> int:
        kind = self.kinds.setdefault((array.shape, array.tobytes()), len(self.arrays))
        if kind == len(self.arrays):
            self.arrays.append(array)
        return kind

    def _split(self, kind: int, degree: int) -> tuple[int, int] | None:
        """The power of the one live channel, and the constant that is left in its place."""
        array = self.arrays[kind]
        live = np.array([channel.any() for channel in array])
        if live.sum() > 1:
            return None
        self.spend(array[0].size * degree.bit_length())
        power = np.ones_like(array[:1])
        for bit in f"{degree:b}":
            power = power * power % self.prime * (array[live.argmax()] if bit == "1" else 1) % self.prime
        return self._kind(power), self._kind(live.astype(np.int64)[:, None])

    def _combined(self, node: Node | None, position: int, read: list[Table | None]) -> Table:
        """A node's value at a position or, without a node, the product of the tables."""
        scope = tuple(sorted({patch for table in read if table for patch in table.scope}))
        places = [table and (table.kind, *map(scope.index, table.scope)) for table in read]
        key = (self._operation(node, position), *places)
        if key not in self.made:
            shape = (self.plan.letters,) * len(scope)
            inputs = sum(len(self.arrays[table.kind]) for table in read if table)
            mixes = isinstance(node, Linear) and node.slot is not None
            channels = node.channels if node else 1
            self.spend(prod(shape) * (inputs * (channels if mixes else 1) + 4 * channels))
            self.spend(self.work + 1 if prod(shape) > MOST_ENTRIES else 500)
            arrays = [self._spread(place, len(scope)) if place else None for place in places]
            array = self._computed(node, position, arrays)
            array = array.reshape(channels, 1, *array.shape[2:] or (1,) * len(scope))
            self.made[key] = self._kind(np.ascontiguousarray(np.broadcast_to(array, (channels, 1, *shape))))
        return Table(scope, self.made[key])

    def _operation(self, node: Node | None, position: int) -> object:
        """What tells apart two sites that read the same."""
        if isinstance(node, Linear) and node.slot is not None:
            return id(self.plan.weights.at(node.slot, node.matrices[position])), node.groups, node.bias
        if isinstance(node, Reduce):
            return node.pooling.name, node.divisor(position)
        return node.activation.name if isinstance(node, Map) else node

    def _spread(self, place: tuple[int, ...], patches: int) -> Array:
        kind, *axes = place
        array = self.arrays[kind]
        return array.reshape(len(array), 1, *(self.plan.letters if k in axes else 1 for k in range(patches)))

    def _computed(self, node: Node | None, position: int, arrays: list[Array | None]) -> Array:
        present = [array for array in arrays if array is not None]
        if isinstance(node, Linear):
            return self.evaluation.linear(node, position, arrays)  # type: ignore[arg-type]
        if isinstance(node, Map):
            return self.evaluation.map(node, *present)
        if isinstance(node, Reduce):
            return self.evaluation.reduce(node, position, present)
        return np.asarray(reduce(self.evaluation.arithmetic.multiply, present))
