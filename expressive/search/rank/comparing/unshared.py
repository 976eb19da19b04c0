"""Unshared kernels. Each patch is sent along one route to one unit, with a weight of its own."""

from collections.abc import Hashable, Iterator
from fractions import Fraction

import numpy as np

from expressive.checker.graph.partition import Rows
from expressive.checker.wiring.nodes import PADDING, Indices
from expressive.search.rank.comparing import lanes, tiles
from expressive.search.rank.comparing.lanes import ONE, RESULT, Read
from expressive.search.rank.comparing.path import Link, Path
from expressive.search.rank.comparing.tree import REASON
from expressive.search.rank.triangular import Draft, Plan, Triangular


def unshared_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    for top in dict.fromkeys([*path.comparing(3), *path.comparing(1, taps=1)]):
        stages = path.stages[: top + 1]
        if all(len(np.unique(stage.linear.matrices)) == stage.linear.size for stage in stages):
            yield from (_plan(path, rows, top, position) for position in tiles.central_positions(stages[-1]))


def _plan(path: Path, rows: Rows, top: int, position: int) -> Plan:
    """The unit subtracts all its taps from one. A route is the array [position, tap, factor] of one stage."""
    graph, step = path.graph, path.stages[top].bend == "step"
    positions, factors, branches = np.array([position]), np.ones(1, np.int64), np.zeros(1, np.int64)
    routes: list[Indices] = []
    for k in range(top, -1, -1):
        stage = path.stages[k]
        for link in reversed(stage.links if k < top else ()):
            windows, members = _members(link, positions)
            factors, branches = (factors * link.divisors[positions])[windows], branches[windows]
            positions = members
        sites, claims = np.unique(stage.taps[positions], return_index=True)
        readers, taps = np.divmod(claims[sites != PADDING], stage.taps.shape[1])
        routes.insert(0, np.column_stack([positions[readers], taps, factors[readers]]))
        branches = taps if k == top else branches[readers]
        positions, factors = sites[sites != PADDING], np.ones(len(readers), np.int64)
    is_row, is_added = np.isin(positions, rows), branches == branches[:1]
    pairs = list(zip(np.flatnonzero(is_row).tolist(), np.flatnonzero(~is_row).tolist()))

    def write() -> Triangular:
        draft, values = Draft(graph, rows), graph.templates
        signs, first = np.where(is_added, 1, -1).tolist(), routes[0].tolist()
        program: list[dict[Hashable, list[Read]]] = [{RESULT: []} for _ in routes]
        for k, route in list(enumerate(routes))[1:]:
            for place, tap, factor in route.tolist():
                sign = -1 if k == top and tap != branches[0] else 1
                # The writer undoes the usual divisor already.
                share = sign * Fraction(factor, path.stages[k].divisor if k < top else 1)
                program[k][RESULT].append(Read(RESULT, tap, share, 0, place))

        def send(index: int, reads: list[Read]) -> None:
            place, tap, factor = first[index]
            share = Fraction(factor, path.stages[0].divisor) if top else signs[index]
            program[0][RESULT] += [Read(r.lane, tap, r.coefficient * share, r.power, place) for r in reads]

        # Two patches of one branch add up to a constant where they agree. The other branch gets that too.
        anchors = {-sign: index for index, sign in enumerate(signs)} if len(path.entry) == 1 else {}
        for power, pair in enumerate(pairs, 2):
            sign, together = signs[pair[0]], signs[pair[0]] == signs[pair[1]]
            row, column = positions[list(pair)].tolist()
            draft.pair(row, column, values, opposed=together)
            for index in pair:
                send(index, lanes.numbered(values, 0, 1, power))
            if together and sign in anchors:
                send(anchors[sign], [Read(ONE, 0, values - 1, power)])
            elif together:
                program[top][RESULT].append(Read(ONE, None, sign * (1 - values), power, position))
        program[top][RESULT].append(Read(ONE, None, -1 if step else 1, 1, position))
        lanes.write(draft, path, program)
        return draft.finished()

    return Plan(graph.templates ** len(pairs) - step, REASON, write)


def _members(link: Link, positions: Indices) -> tuple[Indices, Indices]:
    """The members that no other of these windows has: all of them, or one under a maximum.

    Returns each one's window, as a place among the positions, and the members.
    """
    places = np.full(link.node.size, PADDING)
    places[positions] = np.arange(len(positions))
    windows, members = places[link.outs], link.ins
    used = windows != PADDING
    used &= np.bincount(members[used], minlength=members.max() + 1)[members] == 1
    windows, members = windows[used], members[used]
    if link.adds:
        return windows, members
    order = np.argsort(members != link.picked[positions[windows]], kind="stable")
    kept = order[np.unique(windows[order], return_index=True)[1]]
    return windows[kept], members[kept]
