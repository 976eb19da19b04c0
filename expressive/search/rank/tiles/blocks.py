"""Under a product, sets of patches that share no factor of the score.

A *field* is the set of patches under one factor. The patches of a *block* share some fields.
"""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.rules.tiles.factors import uses
from expressive.checker.wiring.nodes import PADDING, Linear, Reduce

_MOST_WORK = 2**24  # Patches in all the fields.


def crossing_fields(
    graph: Graph, rows: set[int], weights: Weights, first_product: Reduce, prime: int
) -> list[frozenset[int]]:
    """The fields that have patches on both sides."""
    fields, work = [], 0
    under = {PADDING: frozenset[int]()}  # For each site, the patches that no factor below it has taken.
    is_linear = np.array([isinstance(node, Linear) for node in graph.nodes])[graph.owners].tolist()
    for site, (reads, degree) in reversed(uses(graph, weights, prime).items()):
        field = frozenset([site]) if site < graph.size else frozenset().union(*(under[r] for r in reads))
        is_factor = degree and site > first_product.first and is_linear[site]
        under[site] = frozenset() if is_factor else field
        if is_factor and not (field <= rows or field.isdisjoint(rows)):
            fields.append(field)
        work += len(field)
        if work > _MOST_WORK:
            return []
    # A block at a vertex with many neighbours would rule out many others.
    return fields if graph.net.kind == "conv" else sorted(fields, key=len)


def patches_in_blocks(fields: list[frozenset[int]], rows: set[int], size: int) -> set[int]:
    """Each block has up to `size` patches of each side, and claims all their fields."""
    fields_of: dict[int, list[int]] = defaultdict(list)
    for index, field in enumerate(fields):
        for patch in field:
            fields_of[patch].append(index)
    free: set[int] = set()
    taken: set[int] = set()  # The patches of the fields that earlier blocks have claimed.
    for start in range(len(fields)):
        claimed, before = {start: None}, len(free)  # A dictionary keeps their order.
        for _ in range(size):
            near = dict.fromkeys(p for index in claimed for p in sorted(fields[index] - taken - free))
            of_sides = [[p for p in near if (p in rows) == side] for side in (True, False)]
            if not all(of_sides):
                break
            for patches in of_sides:
                patch = max(patches, key=lambda p: _merit(fields_of[p], claimed))
                free.add(patch)
                claimed |= dict.fromkeys(fields_of[patch])
        if len(free) > before:
            taken.update(*(fields[index] for index in claimed))
    return free


def _merit(fields: list[int], claimed: Collection[int]) -> tuple[int, int]:
    """A patch is best in many of the block's fields, and in few others."""
    return sum(field in claimed for field in fields), -len(fields)
