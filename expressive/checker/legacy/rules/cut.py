"""Nodes that separate rows from columns bound a circuit's rank, for all weights. See proofs/cut.md."""

from collections import Counter
from functools import reduce
from operator import or_
from typing import Any

from ..core.chain import Chain, as_circuit
from ..core.counts import monomials, power_product
from ..core.facts import (
    Fact,
    RankAtMost,
)
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import indices, integer, items, require

ROW, COLUMN, BOTH = 1, 2, 3


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_circuit(network)
    rows, cut = net.rows(evidence["rows"]), set(indices(evidence["nodes"], net.root + 1))
    if evidence["split"] is not None:
        return [RankAtMost(_split_cost(net, rows, cut, evidence["split"]), rows)]
    require(BOTH not in sides(net, rows, cut), "the cut leaves a row patch joined to a column patch")
    return [RankAtMost(cost(net, rows, cut), rows)]


def sides(net: Chain, rows: frozenset[int], cut: set[int], pinned: dict[int, int] | None = None) -> list[int]:
    """For each node, the sides of the patches below that reach it without meeting the cut.

    `pinned` hangs one more patch of a given side on the edge above a node.
    """
    spend(10 * len(net.widths))
    reach = [0 if patch in cut else ROW if patch in rows else COLUMN for patch in range(net.size)]
    for node in net.pooled:
        below = 0 if node in cut else reduce(or_, (reach[child] for child in net.children(node)))
        reach.append(below | (pinned or {}).get(node, 0))
    return reach


def cost(net: Chain, rows: frozenset[int], cut: set[int]) -> int:
    return power_product(symmetric_costs(net, rows, cut) if net.shared else [net.widths[n] for n in cut])


def symmetric_costs(net: Chain, rows: frozenset[int], cut: set[int]) -> list[int]:
    """Under sharing, cut siblings that lie wholly on one side are paid for together."""
    side = sides(net, rows, set())
    shapes: dict[tuple[int, ...], int] = {}
    shape, dimension = [0] * net.size, {0: net.templates}

    def together(siblings: list[int]) -> int:
        alike = Counter(shape[node] for node in siblings)
        by_shape = power_product(monomials(dimension[s], k) for s, k in alike.items())
        return min(by_shape, monomials(net.widths[siblings[0]], len(siblings)))

    costs = [net.widths[node] for node in cut if side[node] == BOTH or node == net.root]
    for node in net.pooled:
        children = net.children(node)
        below = tuple(sorted(shape[child] for child in children))
        if below not in shapes:
            shapes[below] = len(shapes) + 1
            dimension[shapes[below]] = min(net.widths[node], together(children))
        shape.append(shapes[below])
        groups = ([c for c in children if c in cut and side[c] == one] for one in (ROW, COLUMN))
        costs += [together(group) for group in groups if group]
    return costs


def _split_cost(net: Chain, rows: frozenset[int], first_cut: set[int], split: Any) -> int:
    """A subtree is a sum of two pieces. One counts as a row patch, the other as a column patch."""
    spend(30 * len(net.widths))
    first, *twin = tops = [integer(node, net.size, net.root - 1) for node in items(split["tops"])]
    require(sides(net, rows, set())[first] == BOTH, "the node has patches on one side only")
    [parent] = [node for node in net.pooled if first in net.children(node)]
    if twin:
        require(net.shared and len(set(tops)) == len(tops) == 2, "twins are two nodes with shared weights")
        require(
            twin[0] in net.children(parent) and _alike(net, rows, *tops), "the nodes are not like siblings"
        )
    else:
        require(min(net.widths[first], net.widths[parent]) <= 2, "the node is read through over two channels")
    below, copied = _subtrees(net, [first]), _subtrees(net, twin)
    inside, outside = [], []
    for side, cut in ((ROW, first_cut), (COLUMN, set(indices(split["second_cut"], net.root + 1)))):
        reach = sides(net, rows, cut | copied, dict.fromkeys(tops, side))
        require(BOTH not in reach, "a cut leaves a row patch joined to a column patch")
        inside.append(cost(net, rows, cut & below))
        outside.append(cost(net, rows, cut - below - copied))
    pieces = (_twins if twin else _pencil)(*inside)
    return min(x * outside[0] + y * outside[1] for x, y in pieces)


def _subtrees(net: Chain, tops: list[int]) -> set[int]:
    nodes = list(tops)
    for node in nodes:
        nodes += net.children(node) if node in net.pooled else []
    return set(nodes)


def _alike(net: Chain, rows: frozenset[int], first: int, second: int) -> bool:
    """Whether reordering children turns one subtree into the other, with each patch on the same side."""
    kinds = [int(patch in rows) for patch in range(net.size)]
    known: dict[tuple[int, ...], int] = {}
    for node in net.pooled:
        kinds.append(known.setdefault(tuple(sorted(kinds[c] for c in net.children(node))), len(known) + 2))
    return kinds[first] == kinds[second]


def _pencil(width: int, height: int) -> list[tuple[int, int]]:
    if width <= height:
        return [(width, 0)] if width == height else [(x, y) for y, x in _pencil(height, width)]
    length, longer = divmod(height, width - height)
    chains = width - height - longer
    return [(width - (length + 1) * chains, length * chains)]


def _twins(width: int, height: int) -> list[tuple[int, int]]:
    return [(width * (width + sign) // 2, height * (height - sign) // 2) for sign in (1, -1)]
