"""A layer that is too narrow for a tensor's rank, however wide the others are. See proofs/narrow.md."""

from bisect import bisect_left
from functools import cache

from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import is_tree
from expressive.checker.statements.realizes import Bottleneck, narrowed
from expressive.checker.statements.tensors import Submatrix
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import Bound
from expressive.search.rank.strategies import structural_upper


def telling_partitions(graph: Graph) -> list[Rows]:
    """The named partitions, the patches under each node of a tree, and those under its first children."""
    found = list(named_partitions(graph.net).values())
    below = [[patch] for patch in range(graph.size)]
    if is_tree(graph):
        below = graph.patches_below()
        for children in graph.children[graph.size :]:
            found += [tuple(sorted(p for child in children[: len(children) // 2] for p in below[child]))]
    found += [tuple(sorted(patches)) for patches in below]
    return [rows for rows in dict.fromkeys(found) if 0 < len(rows) < graph.size]


def too_narrow(graph: Graph, layer: int, minors: dict[Rows, Submatrix]) -> Bottleneck | None:
    """The most channels that some rank shows to be too few."""
    if graph.has_groups:
        return None

    @cache
    def upper(width: int, rows: Rows) -> Bound:
        return structural_upper(build(narrowed(graph, layer, width)), rows)

    best, too_few = None, 0
    for rows, minor in sorted(minors.items(), key=lambda item: -len(item[1].rows)):
        rank, least = len(minor.rows), too_few + 1
        if upper(least, rows).value < rank:
            wider = range(least + 1, max(least, rank) + 1)
            too_few = least + bisect_left(wider, rank, key=lambda width: upper(width, rows).value)
            best = Bottleneck(layer, upper(too_few, rows).facts, rows, minor)
    return best
