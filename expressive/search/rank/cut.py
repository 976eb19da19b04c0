"""Upper bounds on the rank of a circuit: its cheapest cut, and cuts that split. See proofs/cut.md."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from expressive.checker.graph.cuts import BOTH, COLUMN, ROW, CheapestCuts, Leaf, patch_sides, site_sides
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import derive
from expressive.checker.rules.cut import Cut, Split, sibling_costs
from expressive.checker.wiring.nodes import Indices
from expressive.search.bounds import Bound, rank_at_most

_VISITS = 200_000  # To vertices, in all. Each split takes a pass over the tree.


def cut_bound(graph: Graph, rows: Rows) -> Bound:
    """No weights give this circuit a larger rank."""
    cut = CheapestCuts(graph, rows, _shared_leaves(graph, rows)).of_tree()
    reason = "all that passes between the two sides must cross one cut through the network"
    if graph.shares_weights:
        reason += ", where shared weights treat equal siblings alike"
    return rank_at_most(derive(graph, Cut(rows, cut.vertices)), rows, reason)


def _shared_leaves(graph: Graph, rows: Rows) -> dict[int, Leaf]:
    """The highest one-sided vertices of a shared tree. The first of the siblings on a side pays for all."""
    if not graph.shares_weights:
        return {}
    sides, vertices = site_sides(graph, rows), graph.tree.vertices
    highest = vertices[(sides[vertices] != BOTH) & (sides[graph.tree.parents[vertices]] == BOTH)]
    leaves, side_of = {}, sides.tolist()
    for (first, *others), cost in sibling_costs(graph, sides, highest):
        leaves[first] = Leaf(side_of[first], cost)
        leaves |= {other: Leaf(side_of[other], 1) for other in others}
    return leaves


def summand_bounds(graph: Graph, rows: Rows) -> Iterator[Bound]:
    """Where a subtree is a sum of two pieces, each takes its own cut. That may beat the cheapest one."""
    leaves = _shared_leaves(graph, rows)
    inside, too_costly = CheapestCuts(graph, rows, leaves), max(graph.channels) + 1

    def cut_for(tops: tuple[int, ...], side: int) -> Indices:
        """From outside, the piece is a leaf on this side that cannot be cut."""
        outside = CheapestCuts(graph, rows, leaves | dict.fromkeys(tops, Leaf(side, too_costly)))
        return np.union1d(inside.of_subtree(tops[0], side).vertices, outside.of_tree().vertices)

    for tops in islice(_splittable(graph, rows), _VISITS // len(graph.tree.vertices)):
        facts = derive(graph, Cut(rows, cut_for(tops, ROW), Split(tops, cut_for(tops, COLUMN))))
        what = "a pair of like subtrees" if len(tops) > 1 else "a subtree read through two channels"
        yield rank_at_most(facts, rows, f"{what} splits in two, and each piece has its own cut")


def _splittable(graph: Graph, rows: Rows) -> Iterator[tuple[int, ...]]:
    """Vertices that are read through two channels, and twins. Those near the root come first."""
    sides, widths = site_sides(graph, rows).tolist(), graph.site_channels
    kinds = graph.tree.kinds(patch_sides(graph, rows).tolist())
    for parent, children in reversed(graph.tree.children.items()):
        first_of_kind: dict[int, int] = {}
        for child in (child for child in children if sides[child] == BOTH):
            if min(widths[child], widths[parent]) == 2:
                yield (child,)
            first = first_of_kind.setdefault(kinds[child], child)
            if first != child and graph.shares_weights:
                yield first, child
