"""The bound of the rule `counting`, where it is worth its time. See proofs/counting.md."""

import numpy as np

from expressive.checker.graph.fold import spread
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import derive
from expressive.checker.rules.counting import Counting, multiplies
from expressive.search.bounds import Bound, rank_at_most, shorter_side

# Off a tree, each site holds a bit for each patch from the first that it sees to the last.
_QUICK_BITS, _MOST_BITS = 2**30, 2**33
_NEARLY_ALL = 0.9  # Of the patches.


def counting_bound(graph: Graph, rows: Rows) -> Bound:
    """A rank that no weights exceed, in any graph."""
    side = shorter_side(graph, rows)
    if side.value == 1 or not _is_worth_counting(graph):
        return side
    return min(side, rank_at_most(derive(graph, Counting(rows)), rows, _reason(graph)))


def _is_worth_counting(graph: Graph) -> bool:
    """In a large graph, it is not if an activation that is not affine sees nearly the whole image."""
    if graph.is_tree or graph.size * sum(node.size for node in graph.maps) <= _QUICK_BITS:
        return True
    order = np.arange(1, graph.size + 1)
    bits = np.maximum(spread(graph, order) + spread(graph, order[::-1]) - graph.size, 0)
    not_affine = [node for node in graph.maps if not node.activation.has("affine")]
    widest = max((bits[node.span].max() for node in not_affine), default=0)
    return bool(widest < _NEARLY_ALL * graph.size and bits.sum() <= _MOST_BITS)


def _reason(graph: Graph) -> str:
    last = next((node.pooling for node in reversed(graph.reduces) if node.pools), None)
    if last is None or not last.has("multilinear"):
        return "a count of the different values that the channels can take"
    operation = "product" if multiplies(last) else "sum"
    return f"the last pooling is a {operation}, so its rank is bounded by those of its inputs"
