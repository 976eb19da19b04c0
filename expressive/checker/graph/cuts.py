"""The two sides of a partition in a tree, and the cheapest set of vertices that separates them."""

from collections.abc import Mapping
from functools import cache
from math import gcd
from typing import NamedTuple

import numpy as np

from ..counts import product_of
from ..meter import spend
from ..wiring.nodes import Indices
from .fold import spread
from .graph import Graph
from .partition import Rows, row_mask

ROW, COLUMN, BOTH = 0, 1, 2


def patch_sides(graph: Graph, rows: Rows) -> Indices:
    return np.where(row_mask(graph.size, rows), ROW, COLUMN)


def site_sides(graph: Graph, rows: Rows) -> Indices:
    """For each site of a tree: ROW or COLUMN if all the patches under it lie on that side, or else BOTH."""
    return spread(graph, patch_sides(graph, rows) + 1, np.bitwise_or) - 1


class Leaf(NamedTuple):
    """A vertex that is treated as a patch: it lies on a side, and nothing under it is cut."""

    side: int
    cost: int


class Separator(NamedTuple):
    """The sites of a cut, and the product of their costs."""

    vertices: Indices
    cost: int


def least_cut(graph: Graph, rows: Rows) -> Separator:
    """The vertices with the least product of widths that meet every path from a row to a column patch."""
    return CheapestCuts(graph, rows, {}).of_tree()


class _Choice(NamedTuple):
    """The best for one subtree, if its parent is joined to the rows and if it is joined to the columns."""

    costs: tuple[int, int]  # Only their ratio decides anything above, so it is in lowest terms.
    cuts_top: tuple[bool, bool]
    cheaper_side: int


class CheapestCuts:
    """The cheapest cut of every subtree, in one pass up. A vertex costs its width, unless it is a leaf."""

    def __init__(self, graph: Graph, rows: Rows, leaves: Mapping[int, Leaf]) -> None:
        spend(10 * len(graph.tree.vertices))
        self._graph, self._leaves = graph, leaves
        at_leaf, at_vertex, widths = cache(_at_leaf), cache(_at_vertex), graph.site_channels
        sides = patch_sides(graph, rows).tolist()
        choices = {patch: at_leaf(side, graph.templates) for patch, side in enumerate(sides)}
        choices |= {vertex: at_leaf(*leaf) for vertex, leaf in leaves.items()}
        for vertex, children in graph.tree.children.items():
            if vertex not in leaves:
                choices[vertex] = at_vertex(widths[vertex], *[choices[child].costs for child in children])
        self._choices = choices

    def of_tree(self) -> Separator:
        root = self._graph.tree.root
        return self.of_subtree(root, self._choices[root].cheaper_side)

    def of_subtree(self, top: int, parents_side: int) -> Separator:
        """An uncut vertex hands its side down. Under a cut one, each child takes its cheaper side."""
        choices, leaves, children = self._choices, self._leaves, self._graph.tree.children
        cut, waiting = [], [(top, parents_side)]
        while waiting:
            vertex, side = waiting.pop()
            is_cut = choices[vertex].cuts_top[side]
            if is_cut:
                cut.append(vertex)
            if vertex in children and vertex not in leaves:
                for child in children[vertex]:
                    waiting.append((child, choices[child].cheaper_side if is_cut else side))
        widths = self._graph.site_channels
        cost = product_of(leaves[vertex].cost if vertex in leaves else widths[vertex] for vertex in cut)
        return Separator(np.sort(np.array(cut, np.int64)), cost)


def _at_leaf(side: int, cost: int) -> _Choice:
    if side == ROW:
        return _Choice((1, cost), (False, True), ROW)
    return _Choice((cost, 1), (True, False), COLUMN)


def _at_vertex(width: int, *children: tuple[int, int]) -> _Choice:
    """Either the vertex is joined to its parent's side, and its children with it, or it is cut."""
    as_row, as_column = map(product_of, zip(*children))
    if_cut = width * product_of(map(min, children))
    row, column = min(as_row, if_cut), min(as_column, if_cut)
    common = gcd(row, column)
    cuts_top = if_cut <= as_row, if_cut <= as_column
    return _Choice((row // common, column // common), cuts_top, ROW if row <= column else COLUMN)
