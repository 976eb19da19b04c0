"""A map from one network's weights to a larger one's that keeps the scores. See proofs/embedding.md.

The larger network is run on the expressions of the smaller. Each matrix that finds the inputs of one of the
smaller's matrices among its taps takes that matrix, and any other passes its own position on.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from expressive.checker.description.description import Description
from expressive.checker.legacy.core.expressions import Expressions, Placed, Run, computes
from expressive.checker.legacy.core.fold import fold
from expressive.checker.legacy.core.graph import Linear, Net
from expressive.checker.legacy.core.lowering import lower
from expressive.checker.legacy.core.meter import TooLarge, metered
from expressive.checker.legacy.core.reader import Rejected
from expressive.search.bounds import Evidence
from expressive.search.placement import Place

Places = tuple[tuple[Place | None, ...], ...]


@dataclass(frozen=True)
class Embedding(Evidence):
    """With this network's matrices in these `places`, the larger `network` computes its scores."""

    rule = "embedding"
    network: Description
    places: Places


def embedding(larger: Description, smaller: Description) -> Embedding | None:
    with suppress(TooLarge, Rejected), metered():
        outer, inner = lower(larger.describe()), lower(smaller.describe())
        for places in _candidates(outer, inner):
            if computes(outer, inner, places, range(inner.size)):
                return Embedding(larger, tuple(_shortened(listed, inner) for listed in places))
    return None


def _candidates(outer: Net, inner: Net) -> Iterator[list[Any]]:
    """Each matrix in its own place, if the two have the same taps, and then what the search finds."""
    taps = [
        {node.slot: len(node.reads[0]) for node in net.linears if node.slot is not None}
        for net in (outer, inner)
    ]
    if taps[0] == taps[1]:
        yield [[[slot, None, list(range(taps[0][slot])), 0, 0, 1]] for slot in sorted(taps[0])]
    uses = _Uses(inner)
    fold(inner, uses)
    # Taking a matrix as early as possible can leave a later window without the members that it needs.
    for keep_pace in (False, True):
        search = _Search(outer, uses, keep_pace)
        fold(outer, search)
        yield list(search.places)


def _shortened(listed: list[Any], inner: Net) -> tuple[Place | None, ...]:
    """One place stands for all of a slot where each matrix takes the one with its own number."""
    places = []
    for index, place in enumerate(listed):
        if place is not None:
            slot, matrix, taps, _, _, factor = place
            is_own = slot is None or matrix in (None, index % len(inner.slots[slot].columns))
            place = Place(slot, None if is_own else matrix, tuple(taps), factor=Fraction(factor))
        places.append(place)
    return tuple(places if len(set(places)) > 1 else places[:1])


class _Uses(Expressions):
    """Remembers, for each expression, the positions whose free matrix has it at its own tap."""

    def __init__(self, net: Net) -> None:
        super().__init__(net)
        self.uses: defaultdict[int, list[tuple[Linear, int, list[Run | None]]]] = defaultdict(list)

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        if node.slot is not None:
            self.uses[next((run.expression for _, run in _known(taps)), -1)].append((node, position, taps))
        return super().linear(node, position, taps)


def _known(taps: list[Run | None]) -> list[tuple[int, Run]]:
    """The taps that hold an expression, from the middle of the kernel outwards."""
    known = [(tap, run) for tap, run in enumerate(taps) if run and run.width]
    return sorted(known, key=lambda pair: abs(pair[0] - (len(taps) - 1) // 2))


class _Search(Placed):
    """With `keep_pace`, a layer only takes matrices of the layer with its own number."""

    def __init__(self, outer: Net, inner: _Uses, keep_pace: bool) -> None:
        super().__init__(
            outer, inner, [[None] * len(slot.columns) for slot in outer.slots], range(outer.size)
        )
        self.uses, self.keep_pace, self.output = inner.uses, keep_pace, outer.nodes[-1]

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        if node.slot is not None and (found := self._place(node, position, taps)):
            listed, index = self.places[node.slot], node.matrices[position]
            listed[index] = old = listed[index] or found
            if old[:2] == found[:2] and len(old[2]) == len(found[2]):
                # A tap that lies in the padding at one position is placed at another.
                old[2] = [new if known is None else known for known, new in zip(old[2], found[2])]
        return super().linear(node, position, taps)

    def _place(self, node: Linear, position: int, taps: list[Run | None]) -> list[Any] | None:
        known, options = _known(taps), []
        held = {run.expression: (tap, run) for tap, run in reversed(known)}
        for inner, at, needed in (use for each in held or [-1] for use in self.uses.get(each, ())):
            wanted = [run for run in needed if run]
            fits = (inner is self.inner.nodes[-1]) == (
                node is self.output
            ) and inner.channels <= node.channels
            in_pace = node is self.output or not self.keep_pace or inner.slot == node.slot
            if fits and in_pace and all(run.expression in held for run in wanted):
                factor = wanted[0].scale / held[wanted[0].expression][1].scale if wanted else 1
                kept = [run and held[run.expression][0] for run in needed]
                distance = at != position, inner.slot != node.slot, abs(at - position), inner.slot
                options.append((distance, [inner.slot, inner.matrices[at], kept, 0, 0, str(factor)]))
        if options:
            return min(options, key=lambda option: option[0])[1]
        return [None, None, [known[0][0]], 0, 0, str(1 / known[0][1].scale)] if known else None
