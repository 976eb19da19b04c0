"""The scores of many row inputs with many column inputs.

A site sees only some of the patches, so many inputs look alike to it. It is computed once for each class of
row inputs with each class of column inputs.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

from .batches import Batch, Numbers
from .fold import fold
from .graph import Linear, Map, Net, Reduce
from .meter import foresee, spend
from .reader import Number
from .vectors import LARGE_WORK, Vectors, elimination_steps, vectors_for
from .weights import Forward, Matrix, Vector, Weights

ENTRIES_AT_ONCE = 2**21  # In the tables of one node.

Inputs = Sequence[
    Sequence[int]
]  # Each lists the templates of one side's patches, in increasing order of patch.


class Classes(NamedTuple):
    """Input k of one side is in class `labels[k]`, and there are `size` classes."""

    labels: Sequence[int]
    size: int


class Table(NamedTuple):
    """Each channel is a batch with an entry for each pair of classes, row by row."""

    rows: Classes
    columns: Classes
    channels: Vector = ()

    @property
    def size(self) -> int:
        return self.rows.size * self.columns.size


class BatchForward(Forward):
    """A forward pass whose channels are batches."""

    def __init__(self, weights: Weights, numbers: Numbers) -> None:
        super().__init__(weights)
        self.numbers = numbers

    def multiplier(self, matrix: Matrix) -> Callable[[Vector], list[Any]]:
        return self.numbers.multiplier(matrix)

    def spread(self, channels: Vector, width: int, rows: Sequence[int], columns: Sequence[int]) -> Vector:
        """The entries at these rows and columns of a table that is so wide."""
        spend(len(rows) * len(columns) // self.numbers.vectors.gain("each", 0))
        places = self.numbers.vectors.places([row * width for row in rows], columns)
        return [
            self.numbers.filled(x, len(places)) if isinstance(x, Number) else x.pick(places) for x in channels
        ]

    def features(self, templates: Sequence[int]) -> Vector:
        """The channels of a patch that shows each of these templates in turn."""
        return [
            self.numbers.batch(channel) for channel in zip(*(self.weights.features[d] for d in templates))
        ]


class Tables:
    """The arithmetic of tables. Without a forward pass it finds only their sizes, to estimate the work."""

    def __init__(
        self, net: Net, rows: frozenset[int], left: Inputs, right: Inputs, forward: BatchForward | None
    ):
        spend(net.size * (len(left) + len(right)))
        columns = [patch for patch in range(net.size) if patch not in rows]
        self.shown = dict(zip(sorted(rows), zip(*left))) | dict(zip(columns, zip(*right)))
        self.net, self.rows, self.forward = net, rows, forward
        self.constant = Table(Classes([0] * len(left), 1), Classes([0] * len(right), 1))
        self.steps, self.entries = 0, Counter[int]()

    def least_steps(self, vectors: Vectors) -> int:
        """Zero weights may cost nothing, so only the entries of the tables are sure to be paid for."""
        return self.entries.total() // vectors.gain("each", 0)

    def input(self, patch: int) -> Table:
        classes, templates = _classes(self.shown[patch])
        table = self.constant._replace(channels=self.forward.features(templates) if self.forward else ())
        return table._replace(rows=classes) if patch in self.rows else table._replace(columns=classes)

    def linear(self, node: Linear, position: int, taps: list[Table | None]) -> Table:
        if node.slot is None:
            return self._joint(node, taps, 1, lambda forward, read: forward.linear(node, position, read))
        # Taps that see one side alone have small tables, so their share of the sum is taken apart.
        sides = [tap and (tap.rows.size > 1, tap.columns.size > 1) for tap in taps]
        each_tap = self.net.slots[node.slot].columns[node.matrices[position]] // max(len(taps), 1)
        shares = []
        for side in dict.fromkeys(filter(None, sides)):
            chosen = [tap if seen == side else None for tap, seen in zip(taps, sides)]
            terms = each_tap * sides.count(side)
            shares.append(self._joint(node, chosen, terms, lambda f, read: f.unbiased(node, position, read)))

        def total(forward: Forward, read: list[Any]) -> Vector:
            return forward.biased(node, position, [*map(sum, zip(*read))] or [0] * node.channels)

        return self._joint(node, shares, len(shares) - 1, total)

    def map(self, node: Map, value: Table) -> Table:
        return self._joint(node, [value], 1, lambda forward, read: forward.map(node, *read))

    def reduce(self, node: Reduce, position: int, members: list[Table]) -> Table:
        return self._joint(node, members, len(members), lambda f, read: f.reduce(node, position, read))

    def _joint(
        self,
        node: Any,
        tables: Sequence[Table | None],
        terms: int,
        compute: Callable[[Forward, list[Any]], Vector],
    ) -> Table:
        """Compute a site on the classes that tell all these tables' classes apart."""
        present = [table for table in tables if table] or [self.constant]
        rows, row_sources = _refined([table.rows for table in present])
        columns, column_sources = _refined([table.columns for table in present])
        size, forward = rows.size * columns.size, self.forward
        self.steps += size * node.channels * terms
        self.entries[node.first] += size * node.channels
        if forward is None:
            return Table(rows, columns)
        spread = iter(
            table.channels
            if table.rows is rows and table.columns is columns
            else forward.spread(table.channels, table.columns.size, down, across)
            for table, down, across in zip(present, row_sources, column_sources)
        )
        return Table(rows, columns, compute(forward, [table and next(spread) for table in tables]))


def _classes(keys: Sequence[Any]) -> tuple[Classes, list[Any]]:
    """Number the distinct keys, and list them."""
    numbers: dict[Any, int] = {}
    labels = [numbers.setdefault(key, len(numbers)) for key in keys]
    return Classes(labels, len(numbers)), list(numbers)


def _refined(sides: list[Classes]) -> tuple[Classes, list[Sequence[int]]]:
    """The common refinement, and for each side the class that each new class lies in."""
    varying = {id(side): side for side in sides if side.size > 1}
    if len(varying) <= 1:
        joint = next(iter(varying.values()), sides[0])
        sources: dict[int, Sequence[int]] = dict.fromkeys(varying, range(joint.size))
    else:
        spend((2 + len(varying)) * len(sides[0].labels))
        joint, keys = _classes(list(zip(*(side.labels for side in varying.values()))))
        sources = dict(zip(varying, zip(*keys)))
    return joint, [sources.get(id(side)) or [0] * joint.size for side in sides]


def score_rows(
    weights: Weights, rows: frozenset[int], left: Inputs, right: Inputs, prime: int | None = None
) -> list[Batch]:
    """For each row input, the first score with every column input.

    A prime says that the rows are for a minor, whose elimination counts in the estimate of the work. Each
    row is then exact or modulo the prime, whichever is cheaper and right.
    """
    net = weights.net
    if not left or not right:
        return []
    estimate, later = Tables(net, rows, left, right, None), elimination_steps(len(left)) if prime else 0
    widest = max(node.channels for node in net.nodes)
    if len(left) * len(right) * net.wires * widest**2 > LARGE_WORK:
        fold(net, estimate)
    vectors = vectors_for(estimate.steps + later)
    foresee(estimate.least_steps(vectors) + later // vectors.gain("is_nonsingular", 0))
    at_once = max(1, len(left) * ENTRIES_AT_ONCE // max(estimate.entries.values(), default=1))

    def computed(inputs: Inputs, numbers: Numbers) -> list[Any]:
        forward, scores = BatchForward(weights, numbers), list[Any]()
        for start in range(0, len(inputs), at_once):
            table = fold(net, Tables(net, rows, inputs[start : start + at_once], right, forward))
            for row in table.rows.labels:
                scores += forward.spread(table.channels[:1], table.columns.size, [row], table.columns.labels)
        return scores

    if net.is_polynomial:
        return computed(left, Numbers(vectors, prime))
    # Residues have no order. A library may settle most comparisons in another way, and leave some rows open.
    comparable = prime and vectors.comparable(Numbers(vectors, prime))
    settled = [row.settled() for row in computed(left, comparable)] if comparable else [None] * len(left)
    exact = iter(computed([given for given, row in zip(left, settled) if row is None], Numbers(vectors)))
    return [row or next(exact) for row in settled]


def all_inputs(net: Net, patches: int) -> list[tuple[int, ...]]:
    """Every input of so many patches, first patch slowest."""
    spend((1 + patches) * net.templates ** min(patches, 64))
    return list(product(range(net.templates), repeat=patches))


def grid_tensor(weights: Weights) -> list[Number]:
    """The first score of every input, first patch slowest."""
    net, half = weights.net, weights.net.size // 2
    spend(net.templates ** min(net.size, 64))
    scores = score_rows(
        weights, frozenset(range(half)), all_inputs(net, half), all_inputs(net, net.size - half)
    )
    return [score for row in scores for score in row.exact()]
