"""Where a subtree is a sum of two pieces, each piece may take its own cut. See proofs/cut.md."""

from collections.abc import Iterator
from itertools import islice

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain
from expressive.search.bounds import Bound
from expressive.search.legacy import later
from expressive.search.rank.cut import BOTH, COLUMN, ROW, Cut, Cuts, Split, sides_of_nodes, symmetric_leaves

_VISITS = 200_000  # Each candidate takes a pass over the tree.


def summand_bounds(graph: Chain, rows: Rows) -> Iterator[Bound]:
    """Bounds on a circuit's rank for all weights, some of which may lie below the cheapest cut."""
    leaves = symmetric_leaves(graph, rows) if graph.shared else {}
    plain, uncut = Cuts(graph, rows, leaves), max(graph.channels) + 1
    for nodes in islice(_candidates(graph, rows), _VISITS // len(graph.widths)):
        inside = [plain.below(nodes[0], side) for side in (ROW, COLUMN)]
        outside = [
            Cuts(graph, rows, leaves | dict.fromkeys(nodes, (s, uncut))).cheapest() for s in (ROW, COLUMN)
        ]
        splits = (_pencil if len(nodes) == 1 else _twins)(inside[0].value, inside[1].value)
        value = min(x * outside[0].value + y * outside[1].value for x, y in splits)
        first, second = (tuple(sorted(a.nodes + b.nodes)) for a, b in zip(inside, outside))
        yield _bound(graph, Cut(rows, first, value, Split(nodes, second)), twins=len(nodes) > 1)


def _bound(graph: Chain, found: Cut, twins: bool) -> Bound:
    what = "a pair of like subtrees" if twins else "a subtree read through two channels"
    return Bound(
        found.value, f"{what} splits in two, and each piece has its own cut", later(graph, lambda: found)
    )


def _candidates(graph: Chain, rows: Rows) -> Iterator[tuple[int, ...]]:
    """Only nodes with patches on both sides can gain. Those near the root come first."""
    sides, widths = sides_of_nodes(graph, rows), graph.widths.tolist()
    kinds, known = sides[: graph.size], dict[tuple[int, ...], int]()
    for children in graph.children[graph.size :]:
        kinds.append(known.setdefault(tuple(sorted(kinds[child] for child in children)), len(known) + BOTH))
    for parent in range(graph.root, graph.size - 1, -1):
        first: dict[int, int] = {}
        for child in (child for child in graph.children[parent] if sides[child] == BOTH):
            if min(widths[child], widths[parent]) == 2:
                yield (child,)
            if first.setdefault(kinds[child], child) != child and graph.shared:
                yield first[kinds[child]], child


def _pencil(width: int, height: int) -> list[tuple[int, int]]:
    """Two matrices of this shape are one piece of x columns plus one of y rows."""
    if width <= height:
        return [(width, 0)] if width == height else [(x, y) for y, x in _pencil(height, width)]
    length, longer = divmod(height, width - height)
    chains = width - height - longer
    return [(width - (length + 1) * chains, length * chains)]


def _twins(width: int, height: int) -> list[tuple[int, int]]:
    """The Kronecker square of a matrix is a symmetric piece plus an alternating one."""
    return [(width * (width + sign) // 2, height * (height - sign) // 2) for sign in (1, -1)]
