"""The cheapest set of vertices that separates the rows from the columns in a tree."""

from ..meter import spend
from .graph import Graph
from .partition import Rows, row_mask


def least_cut(graph: Graph, rows: Rows) -> int:
    """The least product of their widths."""
    # For each vertex: the cheapest cut that leaves it joined only to row patches, and only to column patches.
    costs = {
        patch: (1, graph.templates) if is_row else (graph.templates, 1)
        for patch, is_row in enumerate(row_mask(graph.size, rows).tolist())
    }
    for vertex, children in graph.tree.children.items():
        as_row, as_column, cut_here = 1, 1, graph.site_channels[vertex]
        for row, column in map(costs.pop, children):
            spend(10 + (as_row.bit_length() + as_column.bit_length()) // 16)
            as_row, as_column, cut_here = as_row * row, as_column * column, cut_here * min(row, column)
        costs[vertex] = min(as_row, cut_here), min(as_column, cut_here)
    return min(costs[graph.tree.root])
