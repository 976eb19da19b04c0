"""The cheapest set of nodes that separates rows from columns bounds a circuit's rank. See proofs/cut.md."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from math import comb, gcd, prod

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later

ROW, COLUMN, BOTH = 0, 1, 2

Leaf = tuple[int, int]  # A side, and the cost of cutting it off.


@dataclass(frozen=True)
class Split:
    """The subtree under `tops` is a sum of two pieces. That is one node read through two channels, or twins.

    The first cut would still separate if their parent were a row patch, and the second if a column patch.
    """

    tops: tuple[int, ...]
    second_cut: tuple[int, ...]


@dataclass(frozen=True)
class Cut(LegacyEvidence):
    """Without `nodes`, no path in the tree joins a row patch to a column patch. They cost `value`."""

    rule = "cut"
    rows: Rows
    nodes: tuple[int, ...]
    value: int = field(repr=False)
    split: Split | None = None


def min_cut(graph: Chain, rows: Rows) -> Cut:
    """The separating nodes with the least product of widths, in any tree and in one pass up and down."""
    return Cuts(graph, rows, {}).cheapest()


def symmetric_cut(graph: Chain, rows: Rows) -> Cut:
    """The cheapest cut of a shared tree, where k like siblings of dimension d cost C(d + k - 1, k)."""
    return Cuts(graph, rows, symmetric_leaves(graph, rows)).cheapest()


def cut_bound(graph: Chain, rows: Rows) -> Bound:
    """No weights give a circuit (`graph.is_circuit`) a larger rank."""
    cut = min_cut(graph, rows)
    if graph.shared and (symmetric := symmetric_cut(graph, rows)).value < cut.value:
        reason = "a cut of the tree, made cheaper because shared weights treat equal siblings alike"
        return Bound(symmetric.value, reason, later(graph, lambda: symmetric))
    return Bound(cut.value, "the cheapest cut of the tree", later(graph, lambda: cut))


def power_product(factors: Iterable[int]) -> int:
    """A product of many repeated factors, without the quadratic cost of taking them one by one."""
    return prod(factor**count for factor, count in Counter(factors).items())


def sides_of_patches(graph: Chain, rows: Rows) -> list[int]:
    sides = [COLUMN] * graph.size
    for patch in rows:
        sides[patch] = ROW
    return sides


def sides_of_nodes(graph: Chain, rows: Rows) -> list[int]:
    """ROW or COLUMN for a node whose patches all lie on that side, else BOTH."""
    sides = sides_of_patches(graph, rows)
    for children in graph.children[graph.size :]:
        below = {sides[child] for child in children}
        sides.append(below.pop() if len(below) == 1 else BOTH)
    return sides


class Cuts:
    """The cheapest cut of every subtree, for each side that the rest of the tree may join.

    A node in `leaves` is treated as a patch is: it has a side and a cost, and nothing below it is cut.
    """

    def __init__(self, graph: Chain, rows: Rows, leaves: dict[int, Leaf]) -> None:
        self.graph, self.rows, self.leaves = graph, rows, leaves
        self.cheaper: list[int] = []
        self.cut_under: list[tuple[bool, bool]] = []  # For each side of its parent, whether the node is cut.
        costs: list[tuple[int, int]] = []  # Under a parent among the rows, and among the columns.
        sides, cheaper, cut_under = sides_of_patches(graph, rows), self.cheaper, self.cut_under
        for node, (width, children) in enumerate(zip(graph.widths.tolist(), graph.children)):
            if not children or node in leaves:
                side, cut = leaves.get(node) or (sides[node], width)
                cheaper.append(side)
                costs.append((1, cut) if side == ROW else (cut, 1))
                cut_under.append((side == COLUMN, side == ROW))
                continue
            as_row, as_column, cut = 1, 1, width
            for child in children:
                row, column = costs[child]
                as_row, as_column, cut = (
                    as_row * row,
                    as_column * column,
                    cut * (row if row < column else column),
                )
            row, column = min(as_row, cut), min(as_column, cut)
            # Only the ratio decides anything above, and it stays between 1/width and width.
            common = gcd(row, column)
            cheaper.append(ROW if row <= column else COLUMN)
            costs.append((row // common, column // common))
            cut_under.append((cut <= as_row, cut <= as_column))

    def cheapest(self) -> Cut:
        return self.below(self.graph.root, self.cheaper[self.graph.root])

    def below(self, top: int, side: int) -> Cut:
        """The cheapest cut of a subtree whose parent lies on this side."""
        nodes, pending = [], [(top, side)]
        while pending:
            node, side = pending.pop()
            children = () if node in self.leaves else self.graph.children[node]
            if self.cut_under[node][side]:
                nodes.append(node)
                pending += [(child, self.cheaper[child]) for child in children]
            else:
                pending += [(child, side) for child in children]
        widths = self.graph.widths[nodes].tolist()
        costs = (self.leaves[n][1] if n in self.leaves else width for n, width in zip(nodes, widths))
        return Cut(self.rows, tuple(sorted(nodes)), power_product(costs))


def symmetric_leaves(graph: Chain, rows: Rows) -> dict[int, Leaf]:
    """Each one-sided node of a shared tree. The first of the siblings on a side pays for them all."""
    sides, widths = sides_of_nodes(graph, rows), graph.widths.tolist()
    shapes, dimensions = [0] * graph.size, [graph.templates]
    known: dict[tuple[int, ...], int] = {}

    @cache
    def together(width: int, siblings: tuple[int, ...]) -> int:
        alike = prod(comb(dimensions[shape] + k - 1, k) for shape, k in Counter(siblings).items())
        return min(alike, comb(width + len(siblings) - 1, len(siblings)))

    leaves: dict[int, Leaf] = {}
    for node, children in enumerate(graph.children[graph.size :], graph.size):
        below, width = tuple(sorted(shapes[child] for child in children)), widths[children[0]]
        if below not in known:
            known[below] = len(dimensions)
            dimensions.append(min(widths[node], together(width, below)))
        shapes.append(known[below])
        for side in (ROW, COLUMN):
            if group := [child for child in children if sides[child] == side]:
                cost = together(width, tuple(shapes[child] for child in group))
                leaves |= dict.fromkeys(group, (side, 1))
                leaves[group[0]] = side, cost
    return leaves
