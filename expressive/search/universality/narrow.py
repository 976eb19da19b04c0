"""A layer that is too narrow for a tensor's rank, however wide the others are. See proofs/realization.md."""

from bisect import bisect_left
from functools import cache

from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.statements.realizes import Bottleneck, narrowed
from expressive.checker.statements.tensors import Submatrix
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import Bound
from expressive.search.rank.strategies import structural_upper


def telling_partitions(graph: Graph) -> list[Rows]:
    """The named partitions and each patch alone. In a tree, also the patches under each inner vertex, and
    those under the first half of its children.
    """
    found = list(named_partitions(graph.net).values())
    below = {patch: [patch] for patch in range(graph.size)}
    if graph.is_tree:
        below = graph.tree.patches_below()
        for children in graph.tree.children.values():
            first_half = children[: len(children) // 2]
            found.append(tuple(sorted(patch for child in first_half for patch in below[child])))
    found += [tuple(sorted(patches)) for patches in below.values()]
    return [rows for rows in dict.fromkeys(found) if 0 < len(rows) < graph.size]


def too_narrow(graph: Graph, layer: int, minors: dict[Rows, Submatrix]) -> Bottleneck | None:
    """The most channels in this layer of a chain that one of a tensor's minors shows to be too few."""
    if graph.has_groups:
        return None

    @cache
    def upper(width: int, rows: Rows) -> Bound:
        return structural_upper(build(narrowed(graph, layer, width)), rows)

    best, too_few = None, 0
    for rows, minor in sorted(minors.items(), key=lambda item: -len(item[1].rows)):
        rank = len(minor.rows)
        if upper(too_few + 1, rows).value < rank:
            wider = range(too_few + 2, rank + 1)
            too_few += 1 + bisect_left(wider, rank, key=lambda width: upper(width, rows).value)
            best = Bottleneck(layer, upper(too_few, rows).facts, rows, minor)
    return best
