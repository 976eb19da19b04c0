"""A circuit's almost-sure rank, assembled from what each node turns and lifts. See proofs/routing.md.

This is routing with generic weights in place of 0 and 1. So it works under sharing, and a part of the tree
that routing cannot serve may show a small minor of its own instead.
"""

from collections import Counter
from functools import lru_cache
from math import comb, prod
from typing import NamedTuple

import numpy as np

from expressive.checker.description.description import Description
from expressive.checker.description.keys import MAX_TEMPLATES
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Matrix
from expressive.checker.legacy.old_chain import Chain, Mix, build_chain
from expressive.checker.rules.minor import Minor
from expressive.numerics.primes import working_prime
from expressive.search.bounds import Bound, Effort
from expressive.search.legacy import later, make_weights
from expressive.search.rank.cut import power_product
from expressive.search.rank.minor import find_minor
from expressive.search.rank.routing import Block, Routing, greedy, patch_lifts
from expressive.search.rank.tree_parts import Part, plan_parts

MAX_WEIGHTS = 2**22  # In one random witness.
# The nodes that all blocks may have, and the largest side when some part is out of reach anyway.
_NODES, _NODES_IF_OPEN, _SIDE_IF_OPEN = 20_000, 1_000, 32


class Pattern(NamedTuple):
    """A part by itself. `sizes` has its leaves' lifts and its nodes' widths, in reading order."""

    tree: str
    sizes: tuple[int, ...]
    lift: int


class Solved(NamedTuple):
    network: Description
    minor: Minor
    turn: int


def assembly_bound(graph: Chain, rows: Rows, effort: Effort) -> Bound:
    """A rank that almost all weights of a circuit reach."""
    found = _shared(graph, rows) if graph.shared else _unshared(graph, rows, effort)
    if found.blocks:
        return Bound(
            found.value,
            "values carried from rows to columns, and a minor in each part of the tree between them",
            later(graph, lambda: found),
        )
    reason = "random weights carry the row patches' values to meet those of the column patches"
    return Bound(found.value, reason, later(graph, lambda: found))


def _shared(graph: Chain, rows: Rows) -> Routing:
    """Siblings have one matrix, so k of them that each lift u spell only C(u + k - 1, k) indices."""
    lifts, turns = patch_lifts(graph, rows), []
    known: dict[tuple[int, ...], tuple[int, int]] = {}
    for width, children in zip(graph.widths[graph.size :].tolist(), graph.children[graph.size :]):
        key = (width, *(lifts[child] for child in children))
        if key not in known:
            known[key] = greedy([sign * _symmetric([sign * x for x in key[1:]]) for sign in (1, -1)], width)
        turns.append(known[key][0])
        lifts.append(known[key][1])
    return Routing(rows, tuple(turns), tuple(lifts[graph.size :]), power_product(turns))


def _symmetric(lifts: list[int]) -> int:
    best, siblings = 1, 0
    for lift, count in sorted(Counter(lift for lift in lifts if lift > 1).items(), reverse=True):
        siblings += count
        best = max(best, comb(lift + siblings - 1, siblings))
    return best


def _unshared(graph: Chain, rows: Rows, effort: Effort) -> Routing:
    parts = plan_parts(graph, rows)
    closes = all(part.fits(effort.max_side) for part in parts)
    side, nodes = (
        (effort.max_side, _NODES) if closes else (min(_SIDE_IF_OPEN, effort.max_side), _NODES_IF_OPEN)
    )
    work = 2 * max(effort.max_side, 512) ** 3
    part_under = {part.nodes[0]: part for part in parts if part.fits(side)}
    solved: dict[Pattern, Solved | None] = {}
    tops: dict[Pattern, list[int]] = {}
    lifts, turns = patch_lifts(graph, rows), [1] * graph.size
    for node, width in enumerate(graph.widths[graph.size :].tolist(), graph.size):
        turn, lift = greedy([lifts[child] for child in graph.children[node]], width)
        turns.append(turn)
        lifts.append(lift)
        if (part := part_under.get(node)) is None:
            continue
        routed = prod(turns[member] for member in part.nodes), max(lift * (1 if part.lift > 0 else -1), 1)
        if routed >= (part.turn, abs(part.lift)):
            continue
        pattern = _pattern(graph, part, lifts)
        if pattern not in solved and nodes > 0 and work > 0:
            nodes, work = nodes - len(pattern.sizes), work - (part.turn * abs(part.lift)) ** 3
            solved[pattern] = _solve(pattern, effort)
        if (block := solved.get(pattern)) and (block.turn, abs(part.lift)) > routed:
            for member in part.nodes:
                turns[member] = lifts[member] = 1
            turns[node], lifts[node] = block.turn, part.lift
            tops.setdefault(pattern, []).append(node)
    blocks = tuple(Block(b.network, b.minor, tuple(at)) for p, at in tops.items() if (b := solved[p]))
    return Routing(rows, tuple(turns[graph.size :]), tuple(lifts[graph.size :]), power_product(turns), blocks)


def _pattern(graph: Chain, part: Part, lifts: list[int]) -> Pattern:
    """Sizes far above the rank sought are cut down, which leaves every cut at least that rank."""
    most, inside = min(2 * part.turn * abs(part.lift), MAX_TEMPLATES), set(part.nodes)
    tokens, sizes, leaves = [], [], 0
    pending: list[int | None] = [part.nodes[0]]
    while pending:
        node = pending.pop()
        if node is None:
            tokens.append("]")
        elif node in inside:
            tokens.append("[")
            sizes.append(min(int(graph.widths[node]), most))
            pending += [None, *reversed(graph.children[node])]
        else:
            tokens.append(str(leaves))
            sizes.append(max(-most, min(lifts[node], most)))
            leaves += 1
    return Pattern(f"[{' '.join(tokens)} {leaves}]", tuple(sizes), part.lift)


@lru_cache(maxsize=64)  # A painted patch leaves most parts as they were.
def _solve(pattern: Pattern, effort: Effort) -> Solved | None:
    """Draw weights for the part alone. The lift is read through one more patch, on the other side."""
    graph, sizes = _alone(pattern)
    if graph.parameters > MAX_WEIGHTS:
        return None
    prime, generator = working_prime(effort.seed), np.random.default_rng(effort.seed)
    parents = {child: node for node, children in enumerate(graph.children) for child in children}

    def matrix(mix: Mix, position: int, shape: tuple[int, int]) -> Matrix:
        child = int(mix.taps[position, 0])
        live = sizes[parents[child]] if child in parents else 1, abs(sizes[child])
        return np.pad(generator.integers(1, prime, live), [(0, full - n) for full, n in zip(shape, live)])

    rows = tuple(patch for patch in range(graph.size) if sizes[patch] > 0)
    found = find_minor(graph, rows, make_weights(graph, matrix), effort, prime)
    for minor in found.bound.facts.evidence:
        assert isinstance(minor, Minor)
        row_inputs, column_inputs = found.inputs
        turn = len(
            {tuple(line[:-1]) for line in (column_inputs if pattern.lift > 0 else row_inputs).tolist()}
        )
        if turn * abs(pattern.lift) == found.bound.value:
            return Solved(graph.net, minor, turn)
    return None


def _alone(pattern: Pattern) -> tuple[Chain, dict[int, int]]:
    """The pattern as a circuit, with each node's size. A layer is as wide as its widest node."""
    patches = len(pattern.sizes) - pattern.tree.count("[") + 2
    keys = {"patches": patches, "tree": pattern.tree, "pooling": "product"}
    skeleton = build_chain(Description(**keys, templates=1, channels=1))
    order, pending = [], [skeleton.root]
    while pending:
        order.append(pending.pop())
        pending += reversed(skeleton.children[order[-1]])
    sizes = dict(zip(order, (abs(pattern.lift), *pattern.sizes, -pattern.lift)))
    widths = [1] * (len(skeleton.layers) + 1)
    for node, layer in enumerate(skeleton.node_layers.tolist()):
        widths[layer + 1] = max(widths[layer + 1], abs(sizes[node]))
    return build_chain(Description(**keys, templates=widths[0], channels=widths[1:])), sizes
