"""Where a tree falls apart into pieces whose ranks multiply.

With sizes as logarithms, the cheapest cut equals a largest flow from row patches to column patches. An edge
whose flow is the logarithm of an integer carries a whole index, so the tree can be split there. The other
edges hold *parts* together, which routing alone cannot serve. This is only a plan: it proves nothing.
"""

from dataclasses import dataclass
from math import ceil, copysign, exp, floor, log
from typing import NamedTuple

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.rules.routing import patch_lifts

_SLACK = 1e-9  # For rounding, in logarithms.


@dataclass(frozen=True)
class TreePart:
    """Connected inner vertices, the top one first. They should turn e**log_turn and lift `lift`."""

    vertices: tuple[int, ...]
    log_turn: float
    lift: int

    def fits(self, side: int) -> bool:
        return self.log_turn + log(abs(self.lift)) <= log(side) + _SLACK

    @property
    def turn(self) -> int:
        return round(exp(self.log_turn))


class _Flow(NamedTuple):
    """For each vertex, the logarithms of what it `turns` and `lifts`. A lift of columns is negative.

    A vertex is `uneven` if a lift at or below it is not whole.
    """

    turns: dict[int, float]
    lifts: dict[int, float]
    uneven: set[int]


def plan_parts(graph: Graph, rows: Rows) -> list[TreePart]:
    """The parts of more than one vertex in an unshared tree, each before those above it."""
    turns, lifts, uneven = _largest_flow(graph, rows)
    lifts[graph.tree.root] = 0
    members: dict[int, list[int]] = {}
    top_of: dict[int, int] = {}
    for vertex, children in reversed(graph.tree.children.items()):
        if vertex not in uneven:
            continue
        for sign in (1, -1):
            on_side = [child for child in children if sign * lifts[child] > 0]
            offered = sum(abs(lifts[child]) for child in on_side)
            spare = offered - turns[vertex] - max(sign * lifts[vertex], 0)
            _give_up(spare, [child for child in on_side if child in uneven], lifts)
        top = top_of.get(vertex, vertex)
        for child in children:
            if not _is_whole(lifts[child]):
                top_of[child] = top
                members.setdefault(top, [top]).append(child)
    return [
        TreePart(tuple(vertices), sum(turns[vertex] for vertex in vertices), _size(lifts[top]))
        for top, vertices in sorted(members.items())
    ]


def _largest_flow(graph: Graph, rows: Rows) -> _Flow:
    """Each vertex turns as much as it can, and lifts all that is left."""
    of_patches = patch_lifts(graph, rows).tolist()
    flow = _Flow({}, {patch: copysign(log(abs(lift)), lift) for patch, lift in enumerate(of_patches)}, set())
    for vertex, children in graph.tree.children.items():
        offered, room = [flow.lifts[child] for child in children], log(graph.site_channels[vertex])
        row = min(room, sum(lift for lift in offered if lift > 0))
        column = min(room, -sum(lift for lift in offered if lift < 0))
        flow.turns[vertex], flow.lifts[vertex] = min(row, column), row - column
        if not _is_whole(row - column) or not flow.uneven.isdisjoint(children):
            flow.uneven.add(vertex)
    return flow


def _give_up(spare: float, children: list[int], lifts: dict[int, float]) -> None:
    """Lower the children's lifts by `spare` in all: first to whole sizes, then as far as possible."""

    def excess(child: int) -> float:
        return abs(lifts[child]) - log(floor(exp(abs(lifts[child]) + _SLACK)))

    def lower(child: int, amount: float) -> None:
        nonlocal spare
        lifts[child] += amount if lifts[child] < 0 else -amount
        spare -= amount

    for child in sorted(children, key=excess):
        if excess(child) <= spare + _SLACK:
            lower(child, excess(child))
    for child in sorted(children, key=lambda child: _is_whole(lifts[child])):
        lift = abs(lifts[child])
        least = max(lift - max(spare, 0), 0)
        lower(child, lift - (log(ceil(exp(least - _SLACK))) if _is_whole(lift) else least))


def _size(flow: float) -> int:
    return round(exp(flow)) if flow >= 0 else -round(exp(-flow))


def _is_whole(flow: float) -> bool:
    return abs(abs(flow) - log(abs(_size(flow)))) <= _SLACK
