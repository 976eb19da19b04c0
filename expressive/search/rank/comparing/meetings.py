"""Row and column patches that meet in a window of the first pooling, as in a graph network.

A ReLU tells whether both patches of a pair are on. The pairs are so far apart that no window sees two of
them.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from expressive.checker.graph.partition import Rows
from expressive.checker.wiring.nodes import PADDING
from expressive.search.rank.comparing import lanes
from expressive.search.rank.comparing.lanes import ONE, RESULT, Read
from expressive.search.rank.comparing.path import Path
from expressive.search.rank.triangular import Draft, Plan, Triangular

MOST_WIRES = 2**18
REASON = "weights that test many pairs of a row patch and a column patch, each in a window of its own"


def meeting_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    """A maximum does not count, so there the rows and the columns need a template each."""
    first, *later = path.stages
    if len(first.links) != 1 or len(first.links[0].ins) > MOST_WIRES or not later or later[0].bend != "kink":
        return
    if later[0].leaks:
        return
    [link], chosen, column_template = first.links, set(rows), 1 if first.adds else 2
    members: dict[int, list[int]] = defaultdict(list)
    windows: dict[int, set[int]] = defaultdict(set)
    for window, patch in zip(link.outs.tolist(), first.taps[link.ins, first.own_tap].tolist()):
        if patch != PADDING:
            members[window].append(patch)
            windows[patch].add(window)
    # Under a sum the constant is exact only in windows of the largest size, unless it is a bias.
    is_exact = not first.adds or (later[0].linear.bias and first.divisor == 1)
    taken = set() if is_exact else {window for window in members if link.sizes[window] != first.gain}
    pairs = []
    for patches in members.values():
        free = [patch for patch in patches if taken.isdisjoint(windows[patch])]
        for pair in zip((p for p in free if p in chosen), [p for p in free if p not in chosen][:1]):
            pairs.append(pair)
            taken |= windows[pair[0]] | windows[pair[1]]

    def write() -> Triangular:
        draft, own = Draft(path.graph, rows), later[0].own_tap
        for row, column in pairs:
            draft.digit(draft.side([row], [[0], [1]]), draft.side([column], [[column_template], [0]]))
        seen: dict[Hashable, list[Read]] = {
            d: [Read(lanes.template(d), first.own_tap)] for d in {1, column_template}
        }
        lanes.write(draft, path, [seen, {RESULT: [*(Read(d, own) for d in seen), Read(ONE, None, -1)]}])
        return draft.finished()

    if column_template < path.graph.templates:
        yield Plan(len(pairs) if any(stage.adds for stage in later) else 2 ** len(pairs) - 1, REASON, write)


def plain_plans(path: Path, rows: Rows) -> Iterator[Plan]:
    """What is left when nothing compares: a constant plus one patch of each side, or the constant alone."""
    graph = path.graph
    pairs = list(zip(rows[:1], sorted(set(range(graph.size)) - set(rows))))

    def write(varies: bool) -> Triangular:
        draft, reads = Draft(graph, rows), [Read(ONE)]
        if varies:
            draft.pair(*pairs[0], 2)
            reads += [Read(lanes.template(1), tap) for tap in range(path.stages[0].taps.shape[1])]
        lanes.write(draft, path, [{RESULT: reads}])
        return draft.finished()

    if pairs and graph.templates > 1:
        yield Plan(2, "positive weights add up a row patch and a column patch", lambda: write(True))
    yield Plan(1, "positive weights give a positive score", lambda: write(False))
