"""Weights that carry indices from row patches to column patches, in a tree. See proofs/routing.md."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate

import numpy as np

from expressive.checker.graph.cuts import BOTH, site_sides
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Matrix, Weights
from expressive.checker.proof import derive
from expressive.checker.rules.routing import (
    MAX_INDEX,
    Diagonal,
    Routing,
    Turns,
    gates_are_inverted,
    has_gates,
    patch_counts,
    patch_lifts,
    shared_offer,
)
from expressive.checker.sizes.terms import M
from expressive.checker.statements.quantities import rank_reached
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound, rank_at_least
from expressive.search.closed_form import ClosedForm
from expressive.search.rank.boolean_gates import Gates, constant_weights, wire
from expressive.search.sizes.one_tree import routed_form


def routing_bound(graph: Graph, rows: Rows) -> Bound | None:
    """A rank that some weights reach, or None unless the network is a tree whose operators act as gates."""
    if not has_gates(graph):
        return None
    plan = _best_plan(graph, rows)
    if plan is None:
        return None
    facts = derive(graph, Routing(rows, plan))
    if rank_reached(facts, rows) == 1:
        constant = partial(constant_weights, graph)
        return rank_at_least(facts, rows, "positive weights give a positive score", witness=constant)
    reason = "chosen weights carry the row patches' values to meet those of the column patches"
    formula, witness = partial(_closed_form, graph, rows, plan), partial(_weights, graph, rows, plan)
    return rank_at_least(facts, rows, reason, formula, witness)


def _best_plan(graph: Graph, rows: Rows) -> Turns | Diagonal | None:
    if graph.net.weight_bits and gates_are_inverted(graph):  # Turns would need fractions.
        return best_diagonal(graph, rows) if graph.in_sequence else None
    return best_diagonal(graph, rows) if graph.shares_weights else greedy_turns(graph, rows)


def greedy_turns(graph: Graph, rows: Rows) -> Turns:
    """Turn as much as possible as low as possible, and lift the rest.

    Without sharing, this meets the cheapest cut when M and all widths are powers of one integer.
    """
    step = cache(_greedy_when_shared if graph.shares_weights else greedy)
    turns, lifts = [], dict(enumerate(patch_lifts(graph, rows).tolist()))
    for vertex, children in graph.tree.children.items():
        turn, lifts[vertex] = step(tuple([lifts[child] for child in children]), graph.site_channels[vertex])
        turns.append(turn)
    return Turns(np.array(turns), np.array(list(lifts.values())[graph.size :]))


def greedy(lifts: Sequence[int], width: int) -> tuple[int, int]:
    """What a vertex of this width turns and lifts, from its children's lifts.

    >>> greedy([2, 3, -2], 8), greedy([2, -3, -3], 4)
    ((2, 3), (2, -2))
    """
    row, column, most = 1, 1, min(width, MAX_INDEX)
    for lift in lifts:
        if lift > 0:
            row = min(row * lift, most)
        else:
            column = min(column * -lift, most)
    return (column, row // column) if row >= column else (row, -(column // row))


def _greedy_when_shared(lifts: Sequence[int], width: int) -> tuple[int, int]:
    row, column = (shared_offer([max(sign * lift, 1) for lift in lifts]) for sign in (1, -1))
    return greedy([row, -column], width)


def best_diagonal(graph: Graph, rows: Rows) -> Diagonal:
    """The layer that gives the largest rank, in a tree where each layer reads the one before it."""
    counts = patch_counts(graph, rows)
    _, *sizes = accumulate(graph.channels, min, initial=graph.templates)
    diagonals = (Diagonal(layer, size) for layer, size in enumerate(sizes))
    return max(diagonals, key=lambda diagonal: diagonal.of_counts(graph, counts))


def _closed_form(graph: Graph, rows: Rows, plan: Turns | Diagonal) -> ClosedForm | None:
    """Under max pooling, a spare row and column, which are always false, add 1 to the rank."""
    rank, has_spare = plan.routed(graph, rows)
    layer = plan.layer if isinstance(plan, Diagonal) else None
    form = routed_form(graph, rows, layer, rank)
    if form is None or not (has_spare and gates_are_inverted(graph)):
        return form
    if isinstance(plan, Turns):
        condition = form.value < M ** min(len(rows), graph.size - len(rows))
    elif plan.size < graph.templates:
        condition = form.value < M ** len(_split_vertices(graph, rows, plan))
    else:
        condition = M >= 2
    return form.then(lambda routed: routed + 1, condition)


def _split_vertices(graph: Graph, rows: Rows, diagonal: Diagonal) -> list[int]:
    """Those of the diagonal's layer that have patches on both sides."""
    vertices = graph.chain[diagonal.layer].top.sites
    return list(vertices[site_sides(graph, rows)[vertices] == BOTH].tolist())


# The witness.


def carried_sizes(graph: Graph, rows: Rows) -> dict[int, int]:
    """For drawing: the size of the index that the witness passes from a vertex to its parent, if any."""
    plan = _best_plan(graph, rows)
    if plan is None:
        return {}
    if isinstance(plan, Turns):
        _, lifts = _trimmed(graph, rows, plan)
        sizes = dict(enumerate(map(abs, lifts)))
    else:
        tops = _split_vertices(graph, rows, plan)
        sizes = {vertex: plan.size for top in tops for vertex in graph.tree.subtree(top)[1:]}
    return {vertex: size for vertex, size in sizes.items() if size > 1}


def _trimmed(graph: Graph, rows: Rows, plan: Turns) -> tuple[list[int], list[int]]:
    """The turn and the lift of each site, with every lift cut down to what its parent uses."""
    turns, lifts = (sizes.tolist() for sizes in plan.by_site(graph, rows))
    lifts[graph.tree.root] = 1
    for vertex, children in reversed(graph.tree.children.items()):
        needed = {sign: turns[vertex] * max(sign * lifts[vertex], 1) for sign in (1, -1)}
        for child in children:
            sign = 1 if lifts[child] > 0 else -1
            used = min(abs(lifts[child]), needed[sign])
            lifts[child], needed[sign] = sign * used, -(-needed[sign] // used)
    return turns, lifts


def _weights(graph: Graph, rows: Rows, plan: Turns | Diagonal) -> Weights:
    gates = Gates(gates_are_inverted(graph))
    if isinstance(plan, Diagonal):
        return _diagonal_weights(graph, gates, plan)
    return wire(graph, gates, *_trimmed(graph, rows, plan))


def _diagonal_weights(graph: Graph, gates: Gates, diagonal: Diagonal) -> Weights:
    """Identities up to the layer, then an OR of its channels, which the layers above pass on."""
    indices = range(diagonal.size)
    # Every position takes the same OR, so a sum serves as well as a mean.
    or_gates = Gates(inverted=False)

    def matrix(layer: int, position: int, shape: tuple[int, int]) -> Matrix:
        if layer == 0:
            return gates.match(shape, graph.linears[0].bias, zip(indices, indices))
        if layer <= diagonal.layer:
            return gates.any_of(shape, [(index, range(index, index + 1)) for index in indices])
        return or_gates.any_of(shape, [(0, indices if layer == diagonal.layer + 1 else range(1))])

    return fill_weights(graph, matrix)
