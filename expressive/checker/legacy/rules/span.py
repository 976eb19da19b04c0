"""Rows and columns that span the others bound the rank of given weights. See proofs/span.md."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..core.batches import Batch, Numbers, aligned
from ..core.chain import as_tree, is_circuit
from ..core.facts import Fact, RankAtMost
from ..core.fold import fold
from ..core.graph import Linear, Map, Net, Reduce
from ..core.meter import spend
from ..core.reader import indices, integer, items, number, require
from ..core.tables import BatchForward, all_inputs, score_rows
from ..core.vectors import vectors_for
from ..core.weights import Vector, Weights

SIDES = ("rows", "columns")


def replay(net: Net, evidence: Any) -> list[Fact]:
    rows, weights = net.rows(evidence["rows"]), Weights(net, evidence["weights"])
    matrix = Whole(weights, rows) if evidence["nodes"] is None else Reduced(weights, rows, evidence["nodes"])
    kept = [
        kept_lines(matrix.shape[axis], evidence["root"][side], "linear", partial(matrix.lines, axis))
        for axis, side in enumerate(SIDES)
    ]
    return [RankAtMost(min(map(len, kept)), rows, evidence["weights"])]


def kept_lines(
    count: int, relations: Any, allowed: str, lines: Callable[[list[int]], list[Batch]]
) -> list[int]:
    """The lines that are left of so many, once each relation has given its target from them.

    Only the lines that take part are computed. `allowed` is "linear", "affine" or "copy".
    """
    spend(count)
    targets = {integer(relation["target"], 0, count - 1) for relation in items(relations)}
    sources = {source for relation in relations for source in indices(relation["sources"], count)}
    require(targets.isdisjoint(sources), "a relation must give a line from lines that stay")
    needed = sorted(targets | sources)
    made = dict(zip(needed, aligned(lines(needed)))) if needed else {}
    for relation in relations:
        given = [relation["scale"], *items(relation["coefficients"], len(relation["sources"]))]
        scale, *factors = map(number, given)
        require(scale != 0, "a relation does not hold its target")
        require(allowed == "linear" or sum(factors) == scale, "a relation must keep constants")
        require(allowed != "copy" or len(factors) == 1, "only copies may be dropped in this network")
        used = [made[line] for line in (relation["target"], *relation["sources"])]
        [difference] = used[0].numbers.multiplier([[-scale, *factors]])(used)
        require(difference.bits == 0, "a relation does not hold")
    return [line for line in range(count) if line not in targets]


class Whole:
    """The matricization itself."""

    def __init__(self, weights: Weights, rows: frozenset[int]) -> None:
        net = weights.net
        self.weights, self.sides = weights, (rows, frozenset(range(net.size)) - rows)
        self.inputs = [all_inputs(net, len(side)) for side in self.sides]
        self.shape = len(self.inputs[0]), len(self.inputs[1])

    def lines(self, axis: int, chosen: list[int]) -> list[Batch]:
        return score_rows(
            self.weights, self.sides[axis], [self.inputs[axis][i] for i in chosen], self.inputs[1 - axis]
        )


class Block(NamedTuple):
    """A site's channels on some rows and columns. Each is a batch, row by row."""

    height: int
    width: int
    channels: Vector


class Pair(NamedTuple):
    """The last two blocks that a node pools. At the root their product may be too large to list."""

    left: Block
    right: Block
    node: Reduce


class Reduced:
    """The arithmetic in which each node of a tree drops the rows and columns that the next step accounts for.

    Each member of a window is reduced, and so is each partial pooling before it takes another member.
    """

    def __init__(self, weights: Weights, rows: frozenset[int], steps: Any) -> None:
        self.net = net = as_tree(weights.net)
        self.rows, self.forward = (
            rows,
            BatchForward(weights, Numbers(vectors_for(20 * len(steps) + weights.net.products * 100))),
        )
        self.steps: Iterator[Any] = iter(items(steps))
        is_multiaffine = net.activations_are("affine") and net.poolings_are("multilinear")
        self.allowed = "linear" if is_circuit(net) else "affine" if is_multiaffine else "copy"
        self.root = fold(net, self)
        require(next(self.steps, None) is None, "a reduction is left over")
        self.shape = _shape(self.root)

    def input(self, patch: int) -> Block | Pair:
        templates = self.net.templates
        shape = (templates, 1) if patch in self.rows else (1, templates)
        return Block(*shape, self.forward.features(range(templates)))

    def linear(self, node: Linear, position: int, taps: list[Any]) -> Block | Pair:
        [tap] = taps
        if node is self.net.nodes[-1]:
            return tap  # type: ignore[no-any-return]
        block = self._listed(tap)
        return block._replace(channels=self.forward.linear(node, position, [block.channels]))

    def map(self, node: Map, value: Any) -> Block | Pair:
        block: Block = value._replace(channels=self.forward.map(node, value.channels))
        return block if self.net.layers[node.layer].reduce else self._reduced(block)

    def reduce(self, node: Reduce, position: int, members: list[Any]) -> Block | Pair:
        # An average is a sum, so each member can be divided by itself.
        first, *others = (
            m._replace(channels=self.forward.reduce(node, position, [m.channels])) for m in members
        )
        pooled: Block | Pair = self._reduced(first)
        for member in others:
            right = self._reduced(member)
            left = pooled if isinstance(pooled, Block) else self._reduced(self._listed(pooled))
            pooled = Pair(left, right, node)
        return pooled

    def lines(self, axis: int, chosen: list[int]) -> list[Batch]:
        """Some rows or columns of the scores that are left at the root."""
        block = self._listed(self.root, *((chosen, None) if axis == 0 else (None, chosen)))
        scores = self.forward.linear(self.net.linears[-1], 0, [block.channels])
        return self._lines(block._replace(channels=scores[:1]), axis, range(len(chosen)))

    def _listed(
        self, value: Block | Pair, rows: Sequence[int] | None = None, columns: Sequence[int] | None = None
    ) -> Block:
        """The entries at some rows and columns, or at all."""
        height, width = _shape(value)
        rows, columns = rows or range(height), columns or range(width)
        spend(len(rows) + len(columns))
        if isinstance(value, Block):
            return Block(len(rows), len(columns), self.forward.spread(value.channels, width, rows, columns))
        left, right, node = value
        a = self._listed(left, [i // right.height for i in rows], [j // right.width for j in columns])
        b = self._listed(right, [i % right.height for i in rows], [j % right.width for j in columns])
        return a._replace(channels=list(map(node.pooling, a.channels, b.channels)))

    def _reduced(self, block: Block) -> Block:
        step = next(self.steps)
        rows, columns = (
            kept_lines(_shape(block)[axis], step[side], self.allowed, partial(self._lines, block, axis))
            for axis, side in enumerate(SIDES)
        )
        require(rows and columns, "a block lost all its lines")
        return self._listed(block, rows, columns)

    def _lines(self, block: Block, axis: int, chosen: Sequence[int]) -> list[Batch]:
        """Each of some rows or columns, as the numerators of all its channels laid end to end."""
        numbers, size = self.forward.numbers, block.height * block.width
        entries = numbers.vectors.joined([numbers.filled(x, size).values for x in block.channels])
        whole, starts = Batch(numbers, entries, 1), range(0, size * len(block.channels), size)
        rows, columns = range(0, size, block.width), range(block.width)
        along, across = (rows, columns) if axis == 0 else (columns, rows)
        return [
            whole.pick(numbers.vectors.places([start + along[i] for start in starts], across)) for i in chosen
        ]


def _shape(value: Block | Pair) -> tuple[int, int]:
    if isinstance(value, Block):
        return value.height, value.width
    return value.left.height * value.right.height, value.left.width * value.right.width
