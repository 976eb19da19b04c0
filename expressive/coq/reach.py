"""The bounds that the Coq library will find for a network, so that a script is written only if it compiles.

Each function predicts the definition that its docstring names. Nothing here is trusted: a wrong prediction
gives a needless refusal, or a script that Coq rejects.
"""

from collections.abc import Set
from math import prod

from expressive.checker.counts import multisets
from expressive.checker.graph.partition import Rows
from expressive.checker.proof import derive
from expressive.checker.rules.routing import Routing
from expressive.checker.statements.quantities import rank_reached
from expressive.coq.tree import CoqTree
from expressive.search.rank.routing import best_diagonal, greedy_turns


def lower_bound(tree: CoqTree, rows: Set[int]) -> int:
    """`lower_bound` in Certificates.v."""
    compares = not tree.shared and tree.pooling != "Product"
    return max(
        _routed(tree, tuple(sorted(rows))) if tree.pooling in ("Product", "Max") else 0,
        tree.graph.templates ** _digits(tree, rows) if compares else 0,
    )


def upper_bound(tree: CoqTree, rows: Set[int]) -> int:
    """`upper_bound` in Certificates.v."""
    is_circuit = tree.operators == "Linear Product"
    return min(_side(tree, rows), _cut(tree, rows) if is_circuit else _counting(tree, rows))


def channel_rank(rival: CoqTree, rows: Set[int]) -> int:
    """`channel_rank` in Rival.v."""
    if rival.pooling == "Max":
        return (rival.graph.templates - 1) * _shorter_side(rival.leaves[rival.root], rows) + 1
    return 1 if rival.pooling == "Product" else 2


def _shorter_side(patches: list[int], rows: Set[int]) -> int:
    count = len(rows & set(patches))
    return min(count, len(patches) - count)


def _side(tree: CoqTree, rows: Set[int]) -> int:
    return int(tree.graph.templates ** _shorter_side(tree.leaves[tree.root], rows))


def _routed(tree: CoqTree, rows: Rows) -> int:
    """`greedy` in Routing.v, and the best `diagonal_bound` in Certificates.v. The searches find the same."""
    graph = tree.graph
    routings = [] if tree.shared else [Routing(rows, greedy_turns(graph, rows))]
    if graph.in_sequence:
        routings.append(Routing(rows, best_diagonal(graph, rows)))
    return rank_reached(derive(graph, *routings), rows)


def _digits(tree: CoqTree, rows: Set[int]) -> int:
    """`digits` in Triangular.v."""
    best, carried = 0, {patch: [patch] for patch in range(tree.graph.size)}
    for vertex, children in tree.children.items():
        codes, width = [carried[child] for child in children], tree.graph.site_channels[vertex]
        rectified = tree.pooling == "Max" or (tree.activation == "ReLU" and vertex != tree.root)
        if rectified and min(width, len(codes)) > 1:
            best = max(best, _shorter_side(codes[0] + codes[1], rows))
        kept = codes[:width] if tree.pooling == "Max" else codes
        carried[vertex] = [patch for code in kept for patch in code]
    return best


def _cut(tree: CoqTree, rows: Set[int]) -> int:
    """`cheapest` in Cut.v. Under sharing, only siblings with the same full windows are paid for together."""
    graph, patches = tree.graph, range(tree.graph.size)
    costs = {
        p: {side: 1 if (p in rows) == side else graph.templates for side in (True, False)} for p in patches
    }
    sizes: dict[int, tuple[int, ...]] = dict.fromkeys(patches, ())
    uniform, dimension = dict.fromkeys(patches, True), dict.fromkeys(patches, graph.templates)
    for vertex, children in tree.children.items():
        first, width = children[0], graph.site_channels[vertex]
        alike = {child for child in children if uniform[child] and sizes[child] == sizes[first]}
        cost = dict.fromkeys((True, False), width * prod(min(costs[child].values()) for child in children))
        for side in cost:
            together = {c for c in alike if tree.shared and all((p in rows) != side for p in tree.leaves[c])}
            apart = prod(costs[child][side] for child in children if child not in together)
            cost[side] = min(cost[side], apart * multisets(dimension[first], len(together)))
        costs[vertex] = cost
        sizes[vertex] = width, len(children), *sizes[first]
        uniform[vertex] = len(alike) == len(children)
        dimension[vertex] = min(width, multisets(dimension[first], len(children)))
    return min(costs[tree.root].values())


def _classes(tree: CoqTree, side: Set[int]) -> dict[int, int]:
    """`classes` in Counting.v, for every vertex."""
    graph = tree.graph
    classes = {patch: graph.templates if patch in side else 1 for patch in range(graph.size)}
    for vertex, children in tree.children.items():
        count = prod(classes[child] for child in children)
        if tree.operators == "ReLU Max":
            own = [classes[child] for child in children if side >= set(tree.leaves[child])]
            maxima = (1 + sum(own) - len(own)) ** graph.site_channels[vertex]
            count = min(count, maxima * (count // prod(own)))
        classes[vertex] = count
    return classes


def _counting(tree: CoqTree, rows: Set[int]) -> int:
    """`counted` in Counting.v."""
    sides = _classes(tree, rows), _classes(tree, set(range(tree.graph.size)) - rows)
    if tree.pooling not in ("Average", "Sum"):
        return min(side[tree.root] for side in sides)
    left, right = ([side[child] - 1 for child in tree.children[tree.root]] for side in sides)
    return min(sum(left) + 1, sum(right) + 1, sum(map(min, left, right)) + 2)
