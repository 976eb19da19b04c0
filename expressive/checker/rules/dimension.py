"""Counts that bound the dimension of what a polynomial network computes. See proofs/dimension.md."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import comb
from typing import NamedTuple

from ..counts import multisets, power, product_of
from ..errors import require
from ..facts import DimensionAtLeast, DimensionAtMost, Fact, RealDimensionAtMost
from ..graph.graph import Graph
from ..graph.views import ChainLayer
from ..meter import spend
from ..operators.degrees import activation_degrees
from ..proof import Evidence
from .monomials import Grouping, count_monomials, score_polynomial


@dataclass(frozen=True)
class DimensionCount(Evidence):
    """One upper bound on the grid tensors, and one on the functions of real inputs.

    With a `grouping` of the patches, the second counts the scores' coefficients in place of the weights.
    A circuit that shares no weights also gets a lower bound.
    """

    rule = "dimension"
    grouping: Grouping | None = None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        require(graph.is_polynomial, "the network is not polynomial")
        on_grid = min(entries(graph), graph.freedom)
        yield DimensionAtMost(min(on_grid, _subspaces(graph)) if graph.is_circuit else on_grid)
        if graph.is_circuit and not graph.shares_weights:
            yield DimensionAtLeast(_independent_cores(graph))
        if self.grouping is None:
            yield RealDimensionAtMost(graph.parameters - _idle_weights(graph))
        else:
            score = score_polynomial(graph, tuple(range(graph.size)), frontier=False)
            yield RealDimensionAtMost(graph.outputs * count_monomials(score.groups(self.grouping)))


def entries(graph: Graph) -> int:
    """How many entries the grid tensors of all the scores have."""
    return graph.outputs * power(graph.templates, graph.size)


# A circuit on the grid. Each vertex hands its parent a space of functions of its patches.


class Factor(NamedTuple):
    """So many children of a vertex have one shape, and hand it the same space."""

    dimension: int
    copies: int


def _subspaces(graph: Graph) -> int:
    """The numbers that it takes to choose all those spaces, and then the scores."""
    tree, widths = graph.tree, graph.site_channels
    spend(10 * graph.sites)
    shapes, parents = _shapes(graph), tree.parents.tolist()
    handed: dict[int, int] = {}  # The dimension of the space, by shape.
    total = 0
    for vertex in dict.fromkeys(shapes.values()):
        children = Counter(shapes[child] for child in tree.children.get(vertex, ()))
        factors = [Factor(handed[shape], copies) for shape, copies in children.items()]
        if vertex == tree.root and graph.outputs == 1:
            return total + _sums_of_rank_ones(factors, widths[vertex])
        ambient = _ambient(factors) if factors else graph.templates
        spanned = min(widths[vertex], ambient)
        kept = min(spanned, graph.outputs if vertex == tree.root else widths[parents[vertex]])
        through_channels = spanned * _rank_one_directions(factors) + _grassmannian(kept, spanned)
        total += min(through_channels, _grassmannian(kept, ambient))
        handed[vertex] = kept
    return total + graph.outputs * handed[tree.root]


def _shapes(graph: Graph) -> dict[int, int]:
    """For each vertex, children before their parents, the first one that computes the same channels."""
    if not graph.shares_weights:
        return {vertex: vertex for vertex in graph.tree.vertices.tolist()}
    shapes = dict.fromkeys(range(graph.size), 0)
    first: dict[tuple[int, ...], int] = {}
    for vertex, children in graph.tree.children.items():
        shapes[vertex] = first.setdefault(tuple(sorted(shapes[child] for child in children)), vertex)
    return shapes


def _ambient(factors: list[Factor]) -> int:
    """The dimension of the space that the products of one function from each child lie in."""
    return product_of(multisets(dimension, copies) for dimension, copies in factors)


def _rank_one_directions(factors: list[Factor]) -> int:
    """The numbers that fix one such product, up to its scale."""
    return sum(factor.dimension - 1 for factor in factors)


def _grassmannian(dimension: int, ambient: int) -> int:
    """The numbers that fix a subspace."""
    return dimension * (ambient - dimension)


def _sums_of_rank_ones(factors: list[Factor], terms: int) -> int:
    """The numbers that fix a sum of so many products. The rank of a matricization may forbid some sums."""
    ambient = _ambient(factors)
    bounds = [ambient, terms * (_rank_one_directions(factors) + 1)]
    match factors:
        case [Factor(left, 1), Factor(right, 1)]:
            rank = min(terms, left, right)
            bounds.append(rank * (left + right - rank))
        case [Factor(side, 2)]:
            bounds.append(_symmetric_matrices(side, terms))
        case [Factor(side, order)] if order % 2 == 0 and terms < multisets(side, order // 2):
            bounds.append(ambient - 1)
        case [Factor(side, 1), _, _, _] if len(set(factors)) == 1 and terms < side**2:
            bounds.append(terms * (2 * side**2 - terms) - 1)
    return min(bounds)


def _symmetric_matrices(side: int, most_rank: int) -> int:
    """The dimension of the set of those that have at most this rank."""
    rank = min(side, most_rank)
    return rank * side - comb(rank, 2)


# A circuit without shared weights, from below. Each vertex is a small tensor, its *core*, with an axis for
# each child and one for its parent.


def _independent_cores(graph: Graph) -> int:
    """The dimensions of the cores add up, less a change of basis on each edge between two of them."""
    tree, ranks = graph.tree, _edge_ranks(graph)
    total = sum(_grassmannian(ranks[patch], graph.templates) for patch in range(graph.size))
    for vertex, children in tree.children.items():
        axes = tuple(sorted(ranks[each] for each in (vertex, *children)))
        total += _core_dimension(axes, graph.site_channels[vertex]) - ranks[vertex] ** 2
    return total + graph.outputs * ranks[tree.root]


def _edge_ranks(graph: Graph) -> dict[int, int]:
    """For each vertex, the length of the axis that it shares with its parent, or with the scores.

    No axis of a core is longer than the vertex has channels, or than the product of the core's other axes.
    """
    tree, widths = graph.tree, graph.site_channels
    spend(20 * graph.sites)
    parents, ranks = tree.parents.tolist(), dict[int, int]()
    for vertex in tree.vertices.tolist():
        most = min(widths[vertex], graph.outputs if vertex == tree.root else widths[parents[vertex]])
        below = [ranks[child] for child in tree.children.get(vertex, ())]
        ranks[vertex] = _running_products(below, most)[-1] if below else most
    for vertex, children in reversed(tree.children.items()):
        longest = max(children, key=ranks.__getitem__)
        others = [ranks[each] for each in (vertex, *children) if each != longest]
        ranks[longest] = _running_products(others, ranks[longest])[-1]
    return ranks


@lru_cache(maxsize=64)
def _core_dimension(axes: tuple[int, ...], terms: int) -> int:
    """A lower bound for the sums of so many rank-one tensors. It tries each way to cut the axes in two."""
    plenty = terms + sum(axes)  # A larger product changes nothing below.
    heights, widths = _running_products(axes[:-1], plenty), _running_products(axes[:0:-1], plenty)[::-1]
    directions = list(accumulate(axis - 1 for axis in axes))
    best = 0
    for height, width, on_left in zip(heights, widths, directions):
        used, on_right = min(terms, height, width), directions[-1] - on_left
        best = max(best, used * (min(on_left, height - used) + on_right + 1))
    return best


def _running_products(factors: Sequence[int], most: int) -> list[int]:
    """The product of the first factor, of the first two, and so on, each capped at `most`."""
    return list(accumulate(factors, lambda product, factor: min(product * factor, most), initial=1))[1:]


# A chain on real inputs.


def _idle_weights(graph: Graph) -> int:
    """The number of directions in which the weights can move without changing any score."""
    if not graph.is_chain:
        return 0
    idle = sum(layer.channels for layer in graph.chain if _scales_evenly(layer))
    last = graph.chain[-1]
    is_one_dense_map = last.linear.size == 1 and last.linear.groups == 1 and not last.pools
    if is_one_dense_map and graph.outputs == 1 and activation_degrees(last.activation) == (2, 2):
        # The score is a quadratic form in what the last layer reads, and only that form matters.
        [inputs] = last.linear.inputs
        idle += last.channels * inputs - _symmetric_matrices(inputs, last.channels)
    return idle


def _scales_evenly(layer: ChainLayer) -> bool:
    """Whether scaling a channel's weights multiplies that channel by one factor at every position."""
    least, most = activation_degrees(layer.activation)
    if least != most or most == 0:
        return False
    if not layer.pools or layer.pooling.has("additive"):
        return True
    return layer.pooling.has("product") and len(set(layer.window_sizes.tolist())) == 1
