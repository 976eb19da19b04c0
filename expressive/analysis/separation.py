"""Which partition separates a network best from a rival?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, is_tree
from expressive.inputs.partition import named_partitions
from expressive.search.bounds import Bound, Effort
from expressive.search.depth.rival import Need, channels_needed, is_shallow
from expressive.search.rank.restriction import inner_tree
from expressive.search.rank.routing import greedy
from expressive.search.rank.strategies import best_rank, constructed_lower, expected_lower, structural_upper

_SMALL = 64  # Patches. Up to here, several partitions get the full analysis of their rank.
_LARGE = 2**12  # Patches. Past this, only the most promising partition has its weights run.


class Separation(NamedTuple):
    rows: Rows
    rank: Bound
    need: Need


def separation(graph: Graph, rival: Graph | None, effort: Effort, rows: Rows | None = None) -> Separation:
    """The partition whose rank asks most of the rival: among the candidates, unless `rows` are given."""

    def rated(rows: Rows, rank: Bound) -> Separation:
        return Separation(
            rows, rank, channels_needed(rival, rows, rank, structural_upper) if rival else Need(1)
        )

    def merit(found: Separation) -> tuple[float, int]:
        return found.need.order, found.rank.value

    shallow = rival is None or is_shallow(rival)
    tried: dict[Rows, Separation] = {}
    offered = list(dict.fromkeys(candidates(graph, None if shallow else rival))) if rows is None else [rows]
    if offered[1:] and graph.size > _LARGE and not (graph.is_polynomial or is_tree(graph)):
        offered = [max(offered, key=lambda candidate: expected_lower(graph, candidate))]
    for candidate in offered:
        if candidate not in tried:
            tried[candidate] = found = rated(candidate, constructed_lower(graph, candidate))
            if shallow and found.rank.value == graph.net.templates ** (graph.size // 2):
                return found
    best, *others = sorted(tried.values(), key=merit, reverse=True)
    for found in [best, *others[: 3 * (graph.size <= _SMALL)]]:
        if (
            found is best
            or rated(found.rows, structural_upper(graph, found.rows)).need.order > best.need.order
        ):
            best = max(best, rated(found.rows, best_rank(graph, found.rows, effort).lower), key=merit)
    return best


def candidates(graph: Graph, rival: Graph | None) -> Iterator[Rows]:
    yield from named_partitions(graph.net).values()
    for network in filter(None, (graph, rival)):
        if isinstance(network, Chain) and (found := inner_tree(network)):
            tree, _ = found
            yield _balanced(tree)
            layers = [pool.layer for _, pool in tree.layers if pool.pools]
            yield from (_alternating(tree, layer) for layer in dict.fromkeys(layers[:3] + layers[-2:]))


def _balanced(tree: Chain) -> Rows:
    """Under each node, set the children against each other so that as much as possible turns there."""
    lifts, flips = [tree.net.templates] * tree.size, [False] * len(tree.widths)
    for children, width in zip(tree.children[tree.size :], tree.widths[tree.size :].tolist()):
        bits, signed = [0.0, 0.0], []
        for child in sorted(children, key=lambda child: -abs(lifts[child])):
            side = int(bits[1] < bits[0])
            bits[side] += np.log2(abs(lifts[child]))
            flips[child] = (lifts[child] < 0) != side
            signed.append(-lifts[child] if flips[child] else lifts[child])
        lifts.append(greedy(signed, width)[1])
    return _rows(tree, flips)


def _alternating(tree: Chain, layer: int) -> Rows:
    """The children of this layer's nodes go to the rows and to the columns in turn, each as a whole."""
    flips, pool = [False] * len(tree.widths), tree.layers[layer][1]
    for children in tree.children[pool.first : pool.first + len(pool.divisors)]:
        for child in children[1::2]:
            flips[child] = True
    return _rows(tree, flips)


def _rows(tree: Chain, flips: list[bool]) -> Rows:
    """The patches with an even number of flips above them."""
    for node in range(tree.root, tree.size - 1, -1):
        for child in tree.children[node]:
            flips[child] ^= flips[node]
    return tuple(patch for patch in range(tree.size) if not flips[patch])
