"""Which cells agree on two inputs, if one window holds the same set of views for both?

    first input     a b c d        its views are abc and bcd
    second input    a b x y        its views are abx and bxy

Here a and b are known to agree. Each view of one input is some view of the other. If abc is abx, then c = x.
Otherwise abc is bxy and abx is bcd, so x = b = c. Every way to match the views is followed in this manner.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...meter import spend

MAX_MEMBERS = 64  # The views of a larger window are not matched.
MAX_BRANCHES = 20_000  # For one cell. Past this, nothing more is concluded from its window.

# Cell c of the first input is the number 2c, and that of the second is 2c + 1.
View = tuple[int, ...]
Classes = list[int]  # For each such number, the least one whose content is known to be the same.
Demand = tuple[View, list[View]]  # This view is one of those.


@dataclass(frozen=True)
class Window:
    """For each type, the cells under each member that has it. The cells are numbered from 0."""

    members: tuple[tuple[View, ...], ...]
    agrees: tuple[bool, ...]
    counts: bool  # Whether the two multisets of views are the same, and not only the sets.


def agreeing_cells(window: Window) -> list[int]:
    """The cells that agree under every matching."""
    known = {cell for cell, agrees in enumerate(window.agrees) if agrees}
    members = window.members
    if window.counts:
        _add_last_unknowns(members, known)
        members = tuple(tuple(view for view in alike if not known.issuperset(view)) for alike in members)
    members = tuple(alike for alike in members if len(alike) <= MAX_MEMBERS)
    doubtful = sorted({cell for alike in members for view in alike for cell in view} - known)
    while doubtful:
        cell = doubtful.pop(0)
        classes = [
            number - number % 2 if number // 2 in known else number
            for number in range(2 * len(window.agrees))
        ]
        escape = _matching_that_parts(cell, classes, _demands(members, cell))
        if escape is None:
            known.add(cell)
        else:
            doubtful = [other for other in doubtful if escape[2 * other] == escape[2 * other + 1]]
    return sorted(known)


def _add_last_unknowns(members: Iterable[tuple[View, ...]], known: set[int]) -> None:
    """The cells under one tap form equal multisets too. If all but one agree, so does that one."""
    taps = [set(cells) for alike in members for cells in zip(*alike)]
    while lasts := [cells - known for cells in taps if len(cells - known) == 1]:
        spend(sum(map(len, taps)))
        known.update(*lasts)


def _demands(members: Iterable[tuple[View, ...]], cell: int) -> list[Demand]:
    """The views that hold the cell are the likeliest to settle it, so they come first, from the last on."""
    demands: list[Demand] = []
    for alike in members:
        spend(4 * sum(map(len, alike)))
        firsts = [tuple(2 * each for each in view) for view in alike]
        seconds = [tuple(2 * each + 1 for each in view) for view in alike]
        for first, second in zip(firsts, seconds):
            demands += [(first, seconds), (second, firsts)]
    demands.reverse()
    return sorted(demands, key=lambda demand: {2 * cell, 2 * cell + 1}.isdisjoint(demand[0]))


def _matching_that_parts(cell: int, classes: Classes, demands: list[Demand]) -> Classes | None:
    """The classes of a matching under which the cell may differ, or None if there is none.

    If there are too many branches to follow, it gives classes in which every cell may differ.
    """
    branches: list[tuple[Classes, int]] = [(classes, 0)]  # Each with the number of demands that it meets.
    for _ in range(MAX_BRANCHES):
        if not branches:
            return None
        classes, met = branches.pop()
        while met < len(demands) and _is_met(classes, demands[met]):
            met += 1
        if met == len(demands):
            return classes
        for merged in _ways_to_meet(classes, demands[met]):
            if merged[2 * cell] != merged[2 * cell + 1]:
                branches.append((merged, met + 1))
    return list(range(len(classes)))


def _is_met(classes: Classes, demand: Demand) -> bool:
    view, candidates = demand
    spend(len(candidates) * (4 + len(view) // 4))
    contents = [classes[number] for number in view]
    return any(contents == [classes[number] for number in other] for other in candidates)


def _ways_to_meet(classes: Classes, demand: Demand) -> Iterator[Classes]:
    """For each candidate, the classes once the view is that one."""
    view, candidates = demand
    spend(len(candidates) * (2 * len(view) + len(classes) // 2))
    for other in candidates:
        parents = classes.copy()
        for one, two in zip(view, other):
            while parents[one] != one:
                one = parents[one]
            while parents[two] != two:
                two = parents[two]
            if one < two:
                parents[two] = one
            else:
                parents[one] = two
        for number, parent in enumerate(parents):
            parents[number] = parents[parent]
        yield parents
