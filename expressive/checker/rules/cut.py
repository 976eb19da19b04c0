"""Vertices that separate the rows from the columns bound a circuit's rank. See proofs/cut.md.

     ·                 With patches 0 and 1 as rows, the vertex ✕ meets every path from a row patch to a
   ╱   ╲               column patch. So for all weights, the rank is at most its width.
  ✕     ·
 ╱ ╲   ╱ ╲
0   1 2   3
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..counts import multisets, product_of
from ..errors import require
from ..facts import Fact, RankAtMost
from ..graph.cuts import BOTH, COLUMN, ROW, patch_sides, site_sides
from ..graph.graph import Graph
from ..graph.partition import Rows
from ..graph.views import Tree
from ..meter import spend
from ..proof import Evidence
from ..wiring.nodes import Indices

Mask = NDArray[np.bool_]  # A set of vertices, with an entry for each site up to the root.


@dataclass(frozen=True, eq=False)
class Split:
    """The subtree under `tops` is a sum of two pieces. That is a vertex read through two channels, or twins.

    The first cut would still separate with a row patch on the edge above each top, and the second cut with a
    column patch there.
    """

    tops: tuple[int, ...]
    second_cut: Indices


@dataclass(frozen=True, eq=False)
class Cut(Evidence):
    """Without these `vertices`, no path in the tree joins a row patch to a column patch."""

    rule = "cut"
    rows: Rows
    vertices: Indices
    split: Split | None = None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(graph.is_circuit, "this is not a linear tree with product pooling and no biases")
        cut = _as_mask(graph.tree, self.vertices)
        if self.split is None:
            _require_separation(graph, self.rows, cut)
            yield RankAtMost(_cost(graph, self.rows, cut), self.rows)
        else:
            yield RankAtMost(_cost_of_split(graph, self.rows, cut, self.split), self.rows)


def _as_mask(tree: Tree, vertices: Indices | list[int]) -> Mask:
    require(np.isin(vertices, tree.vertices).all(), "a site is no vertex of the tree")
    mask = np.zeros(tree.root + 1, bool)
    mask[vertices] = True
    return mask


def _require_separation(
    graph: Graph, rows: Rows, cut: Mask, extra_patches: tuple[int, ...] = (), their_side: int = ROW
) -> None:
    """No component has patches of both sides. An extra patch hangs on the edge above the given vertex."""
    sides, components = patch_sides(graph, rows), _components(graph.tree, cut)
    patches = np.flatnonzero(~cut[: graph.size])
    holds = np.zeros((2, len(cut)), bool)
    holds[sides[patches], components[patches]] = True
    holds[their_side, components[list(extra_patches)]] = True
    require(not (holds[ROW] & holds[COLUMN]).any(), "a cut leaves a row patch joined to a column patch")


def _components(tree: Tree, cut: Mask) -> Indices:
    """For each vertex, the highest one that the edge above it is joined to. Each round doubles the steps."""
    highest = np.where(cut[tree.parents], np.arange(len(cut)), tree.parents)
    for _ in range(len(tree.layers).bit_length()):
        spend(len(cut) // 16)
        highest = highest[highest]
    return highest


def _cost(graph: Graph, rows: Rows, cut: Mask) -> int:
    """The product of the widths. Under sharing, siblings that lie on one side are paid for together."""
    vertices, costs = np.flatnonzero(cut), []
    if graph.shares_weights:
        sides = site_sides(graph, rows)
        is_alone = (sides[vertices] == BOTH) | (vertices == graph.tree.root)
        costs = [cost for _, cost in sibling_costs(graph, sides, vertices[~is_alone])]
        vertices = vertices[is_alone]
    return product_of(costs + [graph.site_channels[vertex] for vertex in vertices.tolist()])


def sibling_costs(graph: Graph, sides: Indices, vertices: Indices) -> Iterator[tuple[list[int], int]]:
    """These one-sided vertices of a shared tree, as groups of siblings on one side. Each has its cost."""
    spend(20 * len(graph.tree.vertices))
    tree, shape_of = graph.tree, graph.tree.shapes
    widths, dimensions = {0: graph.templates}, {0: graph.templates}  # By shape. A patch has the shape 0.

    @cache
    def together(*shapes: int) -> int:
        """The dimension of the space of the factors that such siblings give to their parent's channels."""
        by_shape = product_of(multisets(dimensions[shape], count) for shape, count in Counter(shapes).items())
        return min(by_shape, multisets(widths[shapes[0]], len(shapes)))

    for vertex, children in tree.children.items():
        shape = shape_of[vertex]
        if shape not in widths:
            widths[shape] = graph.site_channels[vertex]
            dimensions[shape] = min(widths[shape], together(*[shape_of[child] for child in children]))
    groups = defaultdict(list)
    for vertex, parent, side in np.stack([vertices, tree.parents[vertices], sides[vertices]], 1).tolist():
        groups[parent, side].append(vertex)
    for siblings in groups.values():
        yield siblings, together(*[shape_of[sibling] for sibling in siblings])


# A subtree that is a sum of two pieces.


def _cost_of_split(graph: Graph, rows: Rows, first_cut: Mask, split: Split) -> int:
    """One piece counts as a row patch, and the other as a column patch. A twin's subtree is left out."""
    _require_two_pieces(graph, rows, split.tops)
    tree, (top, *twins) = graph.tree, split.tops
    below = _as_mask(tree, tree.subtree(top))
    left_out = _as_mask(tree, [vertex for twin in twins for vertex in tree.subtree(twin)])
    inside, outside = [], []  # The costs of each cut: w and h, and a and b, in proofs/cut.md.
    for side, cut in ((ROW, first_cut), (COLUMN, _as_mask(tree, split.second_cut))):
        _require_separation(graph, rows, cut | left_out, split.tops, side)
        inside.append(_cost(graph, rows, cut & below))
        outside.append(_cost(graph, rows, cut & ~below & ~left_out))
    pieces = _pieces_of_twins(*inside) if twins else [_pieces_of_pencil(*inside)]
    return min(columns * outside[ROW] + lines * outside[COLUMN] for columns, lines in pieces)


def _require_two_pieces(graph: Graph, rows: Rows, tops: tuple[int, ...]) -> None:
    tree, sides = graph.tree, patch_sides(graph, rows).tolist()
    require(len(tops) in (1, 2) and len(set(tops)) == len(tops), "a split has one top, or two twins")
    require(all(top in tree.children and top != tree.root for top in tops), "a top is a patch or the root")
    top, parent = tops[0], int(tree.parents[tops[0]])
    sides_below = {sides[vertex] for vertex in tree.subtree(top) if vertex < graph.size}
    require(sides_below == {ROW, COLUMN}, "the top has patches on one side only")
    if len(tops) == 1:
        channels = min(graph.site_channels[top], graph.site_channels[parent])
        require(channels <= 2, "the top is read through more than two channels")
    else:
        twin, kinds = tops[1], tree.kinds(sides)
        require(graph.shares_weights, "twins need shared weights")
        require(tree.parents[twin] == parent and kinds[twin] == kinds[top], "the tops are not like siblings")


def _pieces_of_pencil(width: int, height: int) -> tuple[int, int]:
    """Two matrices of this shape are one piece of so many columns, plus one of so many rows."""
    if width == height:
        return width, 0
    if width < height:
        lines, columns = _pieces_of_pencil(height, width)
        return columns, lines
    length, longer = divmod(height, width - height)
    chains = width - height - longer
    return width - (length + 1) * chains, length * chains


def _pieces_of_twins(width: int, height: int) -> list[tuple[int, int]]:
    """A Kronecker square is a symmetric plus an alternating piece. Either may be counted by its columns."""
    return [(width * (width + sign) // 2, height * (height - sign) // 2) for sign in (1, -1)]
