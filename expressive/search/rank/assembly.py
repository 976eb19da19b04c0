"""A circuit's almost-sure rank, assembled from what each vertex turns and lifts. See proofs/routing.md.

This is routing with generic weights in place of 0 and 1. So it works under sharing, and a part of the tree
that routing cannot serve may show a small minor of its own instead.
"""

from collections import defaultdict
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from expressive.checker.description.description import Description
from expressive.checker.description.keys import MAX_TEMPLATES
from expressive.checker.errors import Rejected
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Matrix
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.routing import Block, Routing, Turns, patch_lifts, read_copy
from expressive.numerics.primes import working_prime
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound, Effort, rank_at_least
from expressive.search.rank.minor import find_minor
from expressive.search.rank.routing import greedy, greedy_turns
from expressive.search.rank.tree_parts import TreePart, plan_parts

MAX_WEIGHTS = 2**22  # In one random witness.
_VERTICES = 20_000  # In all the blocks together.
# Where some part is out of reach anyway, the bracket stays open, and blocks are worth less time.
_VERTICES_IF_OPEN, _SIDE_IF_OPEN = 1_000, 32


class Pattern(NamedTuple):
    """A part by itself. `sizes` has its leaves' lifts and its vertices' widths, in reading order."""

    tree: str
    sizes: tuple[int, ...]
    lift: int


class Solved(NamedTuple):
    """The facts of a pattern's minor, and the size that it turns."""

    copy: Facts
    turn: int


def assembly_bound(graph: Graph, rows: Rows, effort: Effort) -> Bound:
    """A rank that almost all weights of a circuit reach."""
    plan = greedy_turns(graph, rows) if graph.shares_weights else _turns_with_blocks(graph, rows, effort)
    reason = "random weights carry the row patches' values to meet those of the column patches"
    if plan.blocks:
        reason = "values carried from rows to columns, and a minor in each part of the tree between them"
    return rank_at_least(derive(graph, Routing(rows, plan)), rows, reason)


def _turns_with_blocks(graph: Graph, rows: Rows, effort: Effort) -> Turns:
    """Route greedily. At the top of each part that falls short of its plan, try a block in its place."""
    parts, vertices_left = _affordable_parts(graph, rows, effort)
    work_left = 2 * max(effort.max_side, 512) ** 3  # To eliminate a minor costs the cube of its side.
    solved: dict[Pattern, Solved | None] = {}
    tops: dict[Solved, list[int]] = defaultdict(list)
    turns, lifts = {}, dict(enumerate(patch_lifts(graph, rows).tolist()))
    for vertex, children in graph.tree.children.items():
        turns[vertex], lifts[vertex] = greedy([lifts[c] for c in children], graph.site_channels[vertex])
        part = parts.get(vertex)
        if part is None:
            continue
        lift_on_planned_side = max(lifts[vertex] if part.lift > 0 else -lifts[vertex], 1)
        routed = prod(turns[member] for member in part.vertices), lift_on_planned_side
        if routed >= (part.turn, abs(part.lift)):
            continue
        pattern = _pattern(graph, part, lifts)
        if pattern not in solved and vertices_left > 0 and work_left > 0:
            vertices_left -= len(pattern.sizes)
            work_left -= (part.turn * abs(part.lift)) ** 3
            solved[pattern] = _solve(pattern, effort)
        block = solved.get(pattern)
        if block and (block.turn, abs(part.lift)) > routed:
            for member in part.vertices:
                turns[member] = lifts[member] = 1
            turns[vertex], lifts[vertex] = block.turn, part.lift
            tops[block].append(vertex)
    blocks = tuple(Block(block.copy, tuple(places)) for block, places in tops.items())
    return Turns(np.array(list(turns.values())), np.array(list(lifts.values())[graph.size :]), blocks)


def _affordable_parts(graph: Graph, rows: Rows, effort: Effort) -> tuple[dict[int, TreePart], int]:
    """The parts whose minors are small enough, by their tops, and how many vertices the blocks may have."""
    parts = plan_parts(graph, rows)
    side, vertices = effort.max_side, _VERTICES
    if not all(part.fits(side) for part in parts):
        side, vertices = min(side, _SIDE_IF_OPEN), _VERTICES_IF_OPEN
    return {part.vertices[0]: part for part in parts if part.fits(side)}, vertices


def _pattern(graph: Graph, part: TreePart, lifts: dict[int, int]) -> Pattern:
    """Sizes far above the rank sought are cut down, which leaves every cut at least that rank."""
    most, inside = min(2 * part.turn * abs(part.lift), MAX_TEMPLATES), set(part.vertices)
    tokens, sizes, leaves = [], [], 0
    waiting: list[int | None] = [part.vertices[0]]  # None closes a bracket.
    while waiting:
        vertex = waiting.pop()
        if vertex is None:
            tokens.append("]")
        elif vertex in inside:
            tokens.append("[")
            sizes.append(min(graph.site_channels[vertex], most))
            waiting += [None, *reversed(graph.tree.children[vertex])]
        else:
            tokens.append(str(leaves))
            sizes.append(max(-most, min(lifts[vertex], most)))
            leaves += 1
    return Pattern(f"[{' '.join(tokens)} {leaves}]", tuple(sizes), part.lift)


@lru_cache(maxsize=64)  # When one patch changes sides, most parts stay as they were.
def _solve(pattern: Pattern, effort: Effort) -> Solved | None:
    """Draw weights for the part alone. The lift is read through one more patch, on the other side."""
    graph, sizes = _alone(pattern)
    if graph.parameters > MAX_WEIGHTS:
        return None
    prime, generator = working_prime(effort.seed), np.random.default_rng(effort.seed)

    def matrix(slot: int, position: int, shape: tuple[int, int]) -> Matrix:
        """It is zero past the sizes of the vertex that it reads, and of that one's parent."""
        child = int(graph.linears[slot].taps[position, 0])
        height = 1 if child == graph.tree.root else sizes[int(graph.tree.parents[child])]
        weights = np.zeros(shape, np.int64)
        weights[:height, : abs(sizes[child])] = generator.integers(1, prime, (height, abs(sizes[child])))
        return weights

    rows = tuple(patch for patch in range(graph.size) if sizes[patch] > 0)
    facts = find_minor(graph, rows, fill_weights(graph, matrix), effort, prime).bound.facts
    try:
        copy = read_copy(facts)
    except Rejected:
        return None
    return Solved(facts, copy.turn) if copy.lift == pattern.lift else None


def _alone(pattern: Pattern) -> tuple[Graph, dict[int, int]]:
    """The pattern as a circuit, with each vertex's size. A layer is as wide as its widest vertex."""
    patches = len(pattern.sizes) - pattern.tree.count("[") + 2
    keys = {"patches": patches, "tree": pattern.tree, "pooling": "product"}
    tree = build(Description(**keys, templates=1, channels=1)).tree
    reading_order, waiting = [], [tree.root]
    while waiting:
        reading_order.append(waiting.pop())
        waiting += reversed(tree.children.get(reading_order[-1], ()))
    sizes = dict(zip(reading_order, (abs(pattern.lift), *pattern.sizes, -pattern.lift)))
    templates = max(abs(sizes[patch]) for patch in range(patches))
    widths = [max(sizes[vertex] for vertex in layer.top.sites.tolist()) for layer in tree.layers]
    return build(Description(**keys, templates=templates, channels=widths)), sizes
