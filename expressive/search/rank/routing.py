"""Weights that carry indices from row patches to column patches. See proofs/routing.md.

A node's channel stands for a pair of indices: one that *turns* there, from the row side to the column side,
and one that it *lifts* to its parent. The rank is at least the product of the sizes that turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from expressive.checker.description.description import Description
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.rules.minor import Minor
from expressive.checker.sizes.terms import M
from expressive.search.bounds import Bound
from expressive.search.closed_form import ClosedForm
from expressive.search.legacy import LegacyEvidence, later
from expressive.search.rank.boolean_gates import Gates, constant_weights, gates_of, wire
from expressive.search.rank.cut import ROW, power_product, sides_of_patches
from expressive.search.rank.routing_diagonal import Diagonal, best_diagonal, diagonal_paths, diagonal_weights
from expressive.search.sizes.one_tree import routed_form


@dataclass(frozen=True)
class Block:
    """A small circuit that copies the part under each of `tops`. Its last patch stands for the lift."""

    network: Description
    minor: Minor
    tops: tuple[int, ...]


@dataclass(frozen=True)
class Routing(LegacyEvidence):
    """The sizes that each pooling node turns and lifts. A lift from the column side is negative.

    The top node of a block turns for the whole block.
    """

    rule = "routing"
    rows: Rows
    turns: tuple[int, ...]
    lifts: tuple[int, ...]
    value: int = field(repr=False)
    blocks: tuple[Block, ...] = ()


@dataclass(frozen=True)
class Paths:
    """For drawing: the size of the index on the edge from a node to its parent, and of those that turn."""

    carried: dict[int, int]
    turns: dict[int, int]


def routing_bound(graph: Chain, rows: Rows) -> Bound | None:
    """A rank that some weights reach, or None unless the network is a tree whose operators act as gates."""
    gates = gates_of(graph)
    if gates is None:
        return None
    witness: Callable[[], Weights]
    found: Routing | Diagonal
    if graph.shared:
        found = diagonal = best_diagonal(graph, rows)
        routed, spare = diagonal.value, diagonal.spare
        witness = partial(diagonal_weights, graph, gates, diagonal)
    else:
        found = routing = route(graph, rows)
        routed = routing.value
        spare = gates.inverted and routed < graph.templates ** min(len(rows), graph.size - len(rows))
        witness = partial(routing_weights, graph, gates, routing)
    formula = partial(_closed_form, graph, rows, found, gates.inverted and spare)
    routed += gates.inverted and spare
    if routed == 1:
        return Bound(
            1,
            "positive weights give a positive score",
            later(graph, lambda: found),
            None,
            partial(constant_weights, graph),
        )
    reason = "weights that carry the row patches' values to meet those of the column patches"
    return Bound(routed, reason, later(graph, lambda: found), formula, witness)


def _closed_form(graph: Chain, rows: Rows, found: Routing | Diagonal, spare: bool) -> ClosedForm | None:
    """Under max pooling, a `spare` row and column, which are always false, add 1 to the rank."""
    form = routed_form(graph, rows, found.layer if isinstance(found, Diagonal) else None, found.value)
    if form is None or not spare:
        return form
    if isinstance(found, Routing):
        condition = form.value < M ** min(len(rows), graph.size - len(rows))
    else:
        condition = form.value < M**found.split if found.size < graph.templates else M >= 2
    return form.then(lambda rank: rank + 1, condition)


def route(graph: Chain, rows: Rows) -> Routing:
    """Turn as much as possible as low as possible, and lift the rest, in an unshared tree.

    This meets the cheapest cut when M and all widths are powers of one integer.
    """
    size, children = graph.size, graph.children
    lifts, turns = patch_lifts(graph, rows), []
    for node, width in enumerate(graph.widths[size:].tolist(), size):
        turn, lift = greedy([lifts[child] for child in children[node]], width)
        turns.append(turn)
        lifts.append(lift)
    return Routing(rows, tuple(turns), tuple(lifts[size:]), power_product(turns))


def patch_lifts(graph: Chain, rows: Rows) -> list[int]:
    templates = graph.templates
    return [templates if side == ROW else -templates for side in sides_of_patches(graph, rows)]


def greedy(lifts: Sequence[int], width: int) -> tuple[int, int]:
    """What a node of this width turns and lifts, from its children's lifts."""
    row = column = 1
    for lift in lifts:
        if lift > 0:
            row = row * lift if row * lift < width else width
        else:
            column = -column * lift if -column * lift < width else width
    return (column, row // column) if row >= column else (row, -(column // row))


def routing_paths(graph: Chain, rows: Rows) -> Paths:
    """The edges and nodes that the witness of `routing_bound` uses, in any tree."""
    if graph.shared:
        return Paths(*diagonal_paths(graph, best_diagonal(graph, rows)))
    turns, lifts = trimmed(graph, route(graph, rows))
    return Paths(
        {node: abs(lift) for node, lift in enumerate(lifts) if abs(lift) > 1},
        {node: turn for node, turn in enumerate(turns) if turn > 1},
    )


def trimmed(graph: Chain, routing: Routing) -> tuple[list[int], list[int]]:
    """The turn and the lift of every node, patches too, with each lift cut down to what its parent uses."""
    turns = [1] * graph.size + list(routing.turns)
    lifts = [*patch_lifts(graph, routing.rows), *routing.lifts[:-1], 1]
    for node in range(graph.root, graph.size - 1, -1):
        needed = {sign: turns[node] * max(sign * lifts[node], 1) for sign in (1, -1)}
        for child in graph.children[node]:
            sign = 1 if lifts[child] > 0 else -1
            used = min(abs(lifts[child]), needed[sign])
            lifts[child], needed[sign] = sign * used, -(-needed[sign] // used)
    return turns, lifts


def routing_weights(graph: Chain, gates: Gates, routing: Routing) -> Weights:
    """Channel t * lift + u of a node is true when its children's lifts spell the pair (t, u)."""
    return wire(graph, gates, *trimmed(graph, routing))
