"""Row patches and column patches that meet in a window of the first pooling, as in a graph network.

A ReLU after the window tells whether both patches of a pair are on. No window sees two of the pairs:

    r───c    ·    r───c    ·    r───c
    ╰─┬─╯         ╰─┬─╯         ╰─┬─╯       max(r + c - 1, 0)

A later sum of n such tests has rank n, and a later maximum has rank 2^n - 1.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from expressive.checker.graph.partition import Rows
from expressive.checker.rules.triangular import Digit, Triangular
from expressive.checker.wiring.nodes import PADDING
from expressive.search.rank.comparing.draft import CONSTANT, RESULT, Draft, Inputs, Lanes, Plan, Read
from expressive.search.rank.comparing.path import Path, PathStage

REASON = "weights that test many pairs of a row patch and a column patch, each in a window of its own"
MOST_WIRES = 2**18


def meeting_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    first, *later = path.stages
    if len(first.links) != 1 or len(first.links[0].members) > MOST_WIRES:
        return
    # A row patch is on at template 1. A maximum does not count, so under one the columns need another.
    column_template = 1 if first.adds else 2
    if later and later[0].bend == "kink" and not later[0].leaks and column_template < path.graph.templates:
        pairs = _pairs(first, later[0], set(rows))
        rank = len(pairs) if any(stage.adds for stage in later) else 2 ** len(pairs) - 1
        yield Plan(rank, REASON, partial(_write, path, rows, pairs, column_template))


def _pairs(first: PathStage, second: PathStage, rows: set[int]) -> list[tuple[int, int]]:
    """Window by window, a row patch and a column patch that are in no window of an earlier pair."""
    [link] = first.links
    patches_in: dict[int, list[int]] = defaultdict(list)
    windows_of: dict[int, set[int]] = defaultdict(set)
    for window, patch in zip(link.windows.tolist(), first.taps[link.members, first.own_tap].tolist()):
        if patch != PADDING:
            patches_in[window].append(patch)
            windows_of[patch].add(window)
    # After a sum, the constant is right only in windows of the largest size, unless it is a bias.
    is_exact = not first.adds or (second.linear.bias and first.divisor == 1)
    taken = set() if is_exact else {window for window in patches_in if link.sizes[window] != first.gain}
    pairs = []
    for patches in patches_in.values():
        free = [patch for patch in patches if taken.isdisjoint(windows_of[patch])]
        row = next((patch for patch in free if patch in rows), None)
        column = next((patch for patch in free if patch not in rows), None)
        if row is not None and column is not None:
            pairs.append((row, column))
            taken |= windows_of[row] | windows_of[column]
    return pairs


def _write(path: Path, rows: Rows, pairs: list[tuple[int, int]], column_template: int) -> Triangular:
    draft, (first, second, *_) = Draft(path.graph, rows), path.stages
    for row, column in pairs:
        turning_on = draft.side([row], ((0,), (1,)))
        turning_off = draft.side([column], ((column_template,), (0,)))
        draft.digits.append(Digit(turning_on, turning_off))
    inputs: Inputs = {template: {template: 1} for template in (1, column_template)}
    seen: Lanes = {lane: [Read(lane, first.own_tap)] for lane in inputs}
    both_on = [*(Read(lane, second.own_tap) for lane in inputs), Read(CONSTANT, None, -1)]
    draft.add_lanes(path, inputs, [seen, {RESULT: both_on}])
    return draft.finished()
