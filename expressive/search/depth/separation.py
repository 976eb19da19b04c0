"""Which partition separates a network best from a rival?"""

from collections.abc import Iterator
from functools import cache
from math import log2
from typing import NamedTuple

import numpy as np

from expressive.checker.description.keys import MAX_CHANNELS
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.views import ChainLayer
from expressive.checker.statements.depth import is_wider
from expressive.checker.statements.rival import is_dense, is_shallow
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import Bound
from expressive.search.depth.rival import Need, channels_needed
from expressive.search.rank.restriction import inner_tree
from expressive.search.rank.routing import greedy
from expressive.search.rank.strategies import RankSearch, expected_lower, structural_upper

_SMALL = 64  # Patches. Up to here, the runners-up also get the full analysis of their rank.
# Past it, only that at which a deep rival is weakest does, and only if nothing separates the two so far.
_RUNNERS_UP = 3
_LARGE = 2**12  # Patches. Past this, only the most promising partition has its weights run.


class Separation(NamedTuple):
    rows: Rows
    rank: Bound
    need: Need


def separation(ranks: RankSearch, rival: Graph | None, rows: Rows | None = None) -> Separation:
    """The partition whose rank asks most of the rival: among the candidates, unless `rows` are given."""
    graph, rivals_upper = ranks.graph, cache(structural_upper)

    def rated(rows: Rows, rank: Bound, widest: int = MAX_CHANNELS) -> Separation:
        need = channels_needed(rival, rows, rank, rivals_upper, widest) if rival else Need(1)
        return Separation(rows, rank, need)

    deep_rival = None if rival is None or is_shallow(rival) or is_dense(rival) else rival
    tried = []
    for candidate in _worth_trying(graph, deep_rival) if rows is None else [rows]:
        found = rated(candidate, ranks.constructed(candidate))
        if deep_rival is None and found.rank.value == graph.templates ** (graph.size // 2):
            return found  # No partition has a larger rank.
        tried.append(found)

    first, *others = sorted(tried, key=_merit, reverse=True)
    best = max(first, rated(first.rows, ranks.best(first.rows).lower), key=_merit)
    if graph.size <= _SMALL:
        others = others[:_RUNNERS_UP]
    elif deep_rival and not is_wider(best.need.channels, graph):
        others = sorted(others, key=lambda other: rivals_upper(deep_rival, other.rows).value)[:1]
    else:
        return best
    for other in others:
        at_most = rated(other.rows, ranks.upper(other.rows), widest=int(min(best.need.order, MAX_CHANNELS)))
        if at_most.need.order > best.need.order:
            best = max(best, rated(other.rows, ranks.best(other.rows).lower), key=_merit)
    return best


def _merit(found: Separation) -> tuple[float, int]:
    return found.need.order, found.rank.value


def _worth_trying(graph: Graph, rival: Graph | None) -> list[Rows]:
    distinct = list(dict.fromkeys(candidates(graph, rival)))
    if len(distinct) > 1 and graph.size > _LARGE and not (graph.is_polynomial or graph.is_tree):
        return [max(distinct, key=lambda rows: expected_lower(graph, rows))]
    return distinct


def candidates(graph: Graph, rival: Graph | None) -> Iterator[Rows]:
    """The named partitions, and some that suit the tree inside either network."""
    yield from named_partitions(graph.net).values()
    for network in (graph, rival):
        found = inner_tree(network) if network else None
        if found:
            tree = found.inner
            yield _balanced(tree)
            branching = [layer for layer in tree.chain if layer.pools]
            yield from (_alternating(tree, layer) for layer in dict.fromkeys(branching[:3] + branching[-2:]))


def _balanced(graph: Graph) -> Rows:
    """Under each vertex, set the children against each other so that as much as possible turns there."""
    lifts, flipped = dict.fromkeys(range(graph.size), graph.templates), []
    balance = cache(_balance)
    for vertex, children in graph.tree.children.items():
        places, lifts[vertex] = balance(tuple(map(lifts.pop, children)), graph.site_channels[vertex])
        flipped += [children[place] for place in places]
    return _rows(graph, flipped)


def _balance(lifts: tuple[int, ...], width: int) -> tuple[list[int], int]:
    """The children to flip, and the vertex's own lift. Each in turn goes to the side with the fewer bits.

    A lift is the size of the index that a vertex hands up. It is negative if that comes from the columns.
    To flip a child is to swap the rows and the columns among the patches under it.
    """
    row_bits, column_bits = 0.0, 0.0
    flipped, signed = [], []
    for place, lift in sorted(enumerate(lifts), key=lambda child: -abs(child[1])):
        is_column = column_bits < row_bits
        if is_column:
            column_bits += log2(abs(lift))
        else:
            row_bits += log2(abs(lift))
        signed.append(-abs(lift) if is_column else abs(lift))
        if signed[-1] != lift:
            flipped.append(place)
    _, own_lift = greedy(signed, width)
    return flipped, own_lift


def _alternating(graph: Graph, layer: ChainLayer) -> Rows:
    """The children of this layer's vertices go to the rows and to the columns in turn, each as a whole."""
    children = graph.tree.children
    return _rows(graph, [child for vertex in layer.top.sites.tolist() for child in children[vertex][1::2]])


def _rows(graph: Graph, flipped: list[int]) -> Rows:
    """The patches that have an even number of flipped vertices on their way to the root."""
    is_odd, above = np.zeros(graph.tree.root + 1, bool), graph.tree.parents
    is_odd[flipped] = True
    # Each round doubles the stretch of the way that is counted. The root is its own parent, and not flipped.
    for _ in range(len(graph.chain).bit_length()):
        is_odd, above = is_odd ^ is_odd[above], above[above]
    return tuple(np.flatnonzero(~is_odd[: graph.size]).tolist())
