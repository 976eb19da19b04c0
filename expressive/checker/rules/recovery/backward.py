"""If one position has the same content on two inputs, which others do? Such a position *agrees*.

Agreement passes from a view to its taps, and from a window to a member that alone has its type. It passes up
to whatever reads only positions that agree. The views of a window's other members are matched, one window
after another, so that what one settles helps the next. See proofs/recovery.md.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ...meter import spend
from ...wiring.nodes import PADDING, Indices
from .contents import Contents, Read, looked_up
from .matching import Window, agreeing_cells

MAX_VIEWS = 8  # So many ways to look into a window's members are tried.
MAX_NESTED_TAPS = 32  # A view of views is tried if it has no more cells.

Mask = NDArray[np.bool_]  # An entry for each position, and a last one that takes the padding.
Agreement = dict[Contents, Mask]  # Sources come before what reads them.


def determines(top: Contents, position: int, patches: Contents) -> bool:
    """Whether two inputs are the same if they give this position the same content."""
    reached = _starting_at(top, position)
    _pass_down(reached, {contents: contents.reads for contents in reached})
    if not reached[patches].all():
        return False
    agrees, settle = _starting_at(top, position), cache(agreeing_cells)
    passed = {contents: _passed_reads(contents) for contents in agrees}
    _pass_down(agrees, passed)
    _pass_up(agrees)
    for contents in reversed(agrees):
        for read in contents.reads if contents.form != "view" else ():
            for view in islice(_views_into(read.source), MAX_VIEWS):
                if not agrees[patches].all() and _match_windows(contents, read, view, agrees, settle):
                    _pass_down(agrees, passed)
                    _pass_up(agrees)
    return bool(agrees[patches].all())


def _starting_at(top: Contents, position: int) -> Agreement:
    """All the contents under the top, of which only this position agrees."""
    found, seen = [top], {top}
    for contents in found:
        for source, _ in contents.reads:
            if source not in seen:
                seen.add(source)
                found.append(source)
    agrees = {}
    for contents in sorted(found, key=lambda each: each.depth):
        agrees[contents] = np.append(np.zeros(len(contents.types), bool), True)
    agrees[top][position] = True
    return agrees


def _pass_down(agrees: Agreement, passed: dict[Contents, tuple[Read, ...]]) -> None:
    for contents in reversed(agrees):
        for source, cells in passed[contents]:
            spend(100 + cells.size // 4)
            agrees[source][cells[agrees[contents][:-1]]] = True


def _pass_up(agrees: Agreement) -> None:
    for contents, mask in agrees.items():
        if contents.reads:
            mask[:-1] |= np.all(
                [agrees[source][cells].all(axis=1) for source, cells in contents.reads], axis=0
            )


def _passed_reads(contents: Contents) -> tuple[Read, ...]:
    """The cells that agree whenever their position does."""
    if contents.form == "view":
        return contents.reads
    return tuple(Read(read.source, _lone_members(read)) for read in contents.reads)


def _lone_members(read: Read) -> Indices:
    """The members that alone have their type in their window, and PADDING in place of the others."""
    types = looked_up(read.source.types, read.cells)
    order = np.argsort(types)
    changes = np.diff(np.take_along_axis(types, order, axis=1), prepend=PADDING, append=PADDING) != 0
    is_alone = changes[:, :-1] & changes[:, 1:]
    return np.where(is_alone, np.take_along_axis(read.cells, order, axis=1), PADDING)


def _views_into(members: Contents) -> Iterator[Read]:
    """Lists of cells that each position's content has in it: itself, its taps, their taps, and so on."""
    found, seen = [Read(members, np.arange(len(members.types))[:, None])], {members}
    for view in found:
        yield view
        for source, taps in view.source.reads if view.source.form == "view" else ():
            is_small = view.cells.shape[1] == 1 or view.cells.shape[1] * taps.shape[1] <= MAX_NESTED_TAPS
            if is_small and source not in seen:
                spend(100 + view.cells.size * taps.shape[1])
                seen.add(source)
                found.append(Read(source, looked_up(taps, view.cells).reshape(len(view.cells), -1)))


def _match_windows(
    contents: Contents, read: Read, view: Read, agrees: Agreement, settle: Callable[[Window], list[int]]
) -> bool:
    """Go through the windows that agree, forth and back, until no more cells do. It says if any were new."""
    counts, known = contents.form == "multiset", agrees[view.source]
    if view.cells.shape[1] == 1 and not counts:
        return False
    spend(100 + 2 * read.cells.size * view.cells.shape[1])
    cells, types = looked_up(view.cells, read.cells), looked_up(read.source.types, read.cells)
    windows, has_grown = np.flatnonzero(agrees[contents][:-1]), False
    while True:
        before = known.sum()
        windows = windows[~known[cells[windows]].all(axis=(1, 2))]
        for window in windows.tolist():
            spend(50 + 2 * cells[window].size)
            numbered, members = _pattern(cells[window].tolist(), types[window].tolist())
            known[numbered[settle(Window(members, tuple(known[numbered].tolist()), counts))]] = True
        if known.sum() == before:
            return has_grown
        windows, has_grown = windows[::-1], True


def _pattern(
    views: list[list[int]], types: list[int]
) -> tuple[Indices, tuple[tuple[tuple[int, ...], ...], ...]]:
    """The cells of one window in order, and its members by type, with each cell's place in that order.

    Members of one type have their padding in the same places, so it is left out.
    """
    cells = sorted({cell for view in views for cell in view} - {PADDING})
    places = {cell: place for place, cell in enumerate(cells)}
    by_type = defaultdict(list)
    for view, its_type in zip(views, types):
        if its_type != PADDING:
            by_type[its_type].append(tuple([places[cell] for cell in view if cell != PADDING]))
    return np.array(cells, np.int64), tuple(map(tuple, by_type.values()))
