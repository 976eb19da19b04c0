"""Where a tree falls apart into pieces whose ranks multiply.

With sizes as logarithms, the cheapest cut equals a largest flow from row patches to column patches. An edge
whose flow is the logarithm of an integer carries a whole index, so the tree can be split there. The other
edges hold *parts* together, which routing alone cannot serve. This is only a plan: it proves nothing.
"""

from dataclasses import dataclass
from math import ceil, exp, floor, log

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.rules.routing import patch_lifts

_SLACK = 1e-9  # For rounding, in logarithms.


@dataclass(frozen=True)
class Part:
    """Connected pooling nodes, the top one first. They should turn e**log_turn and lift `lift`."""

    nodes: tuple[int, ...]
    log_turn: float
    lift: int

    def fits(self, side: int) -> bool:
        return self.log_turn + log(abs(self.lift)) <= log(side) + _SLACK

    @property
    def turn(self) -> int:
        return round(exp(self.log_turn))


def plan_parts(graph: Chain, rows: Rows) -> list[Part]:
    """The parts of more than one node in an unshared tree, each before those above it."""
    turns, flows, uneven = _largest_flow(graph, rows)
    flows[graph.root] = 0
    members: dict[int, list[int]] = {}
    top_of: dict[int, int] = {}
    for node in range(graph.root, graph.size - 1, -1):
        if not uneven[node]:
            continue
        for sign in (1, -1):
            children = [child for child in graph.children[node] if sign * flows[child] > 0]
            spare = sum(abs(flows[child]) for child in children) - turns[node] - max(sign * flows[node], 0)
            _spend(spare, [child for child in children if uneven[child]], flows)
        top = top_of.get(node, node)
        for child in graph.children[node]:
            if not _is_whole(flows[child]):
                top_of[child] = top
                members.setdefault(top, [top]).append(child)
    return [
        Part(tuple(nodes), sum(turns[node] for node in nodes), _size(flows[top]))
        for top, nodes in sorted(members.items())
    ]


def _largest_flow(graph: Chain, rows: Rows) -> tuple[list[float], list[float], list[bool]]:
    """What each node turns, the most that it can lift, and whether a lift at or below it is not whole."""
    flows = [log(lift) if lift > 0 else -log(-lift) for lift in patch_lifts(graph, rows).tolist()]
    turns, uneven = [0.0] * graph.size, [False] * graph.size
    for width, children in zip(graph.widths[graph.size :].tolist(), graph.children[graph.size :]):
        row = min(log(width), sum(flows[child] for child in children if flows[child] > 0))
        column = min(log(width), -sum(flows[child] for child in children if flows[child] < 0))
        turns.append(min(row, column))
        flows.append(row - column)
        uneven.append(not _is_whole(row - column) or any(uneven[child] for child in children))
    return turns, flows, uneven


def _spend(spare: float, children: list[int], flows: list[float]) -> None:
    """Lower the children's flows by `spare` in all: first to whole sizes, then as far as possible."""

    def excess(child: int) -> float:
        return abs(flows[child]) - log(floor(exp(abs(flows[child]) + _SLACK)))

    def lower(child: int, amount: float) -> None:
        nonlocal spare
        flows[child] += amount if flows[child] < 0 else -amount
        spare -= amount

    for child in sorted(children, key=excess):
        if excess(child) <= spare + _SLACK:
            lower(child, excess(child))
    for child in sorted(children, key=lambda child: _is_whole(flows[child])):
        flow = abs(flows[child])
        least = max(flow - max(spare, 0), 0)
        lower(child, flow - (log(ceil(exp(least - _SLACK))) if _is_whole(flow) else least))


def _size(flow: float) -> int:
    return round(exp(flow)) if flow >= 0 else -round(exp(-flow))


def _is_whole(flow: float) -> bool:
    return abs(abs(flow) - log(abs(_size(flow)))) <= _SLACK
