"""Places for one network's matrices that make another compute its scores. See proofs/embed.md."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.exact import Number, simplest
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.embed import Embed, Expressions, Place, Placed, Places, Run
from expressive.checker.wiring.nodes import Linear
from expressive.search.bounds import attempt

_NO_TAP = -1  # In place of an expression, for a position that reads none.


class Contained(NamedTuple):
    places: Places
    facts: Facts


def find_containment(outer: Graph, inner: Graph) -> Contained | None:
    """Places that make the outer network contain the inner one, within the work that a check may take."""
    with suppress(TooLarge, Rejected), metered(Meter()):
        for places in _candidates(outer, inner):
            if facts := attempt(outer, Embed(derive(inner), places)):
                return Contained(places, facts)
    return None


def _candidates(outer: Graph, inner: Graph) -> Iterator[Places]:
    """Each matrix in its own place, if the two have the same taps, and then what the search finds."""
    taps = _taps_by_slot(outer)
    if taps == _taps_by_slot(inner):
        yield tuple((Place(slot, None, tuple(range(taps[slot]))),) for slot in sorted(taps))
    readers = _InnerReaders(inner)
    fold(inner, readers)
    # Taking a matrix as early as possible can leave a later window without the members that it needs.
    for keeps_pace in (False, True):
        search = _PlaceSearch(outer, readers, keeps_pace)
        fold(outer, search)
        yield tuple(_shortened(places, inner) for places in search.chosen)


def _taps_by_slot(graph: Graph) -> dict[int, int]:
    return {node.slot: node.taps.shape[1] for node in graph.linears if node.slot is not None}


def _shortened(places: list[Place | None], inner: Graph) -> tuple[Place | None, ...]:
    """One place stands for all of a slot where each matrix takes the one with its own number."""

    def unnumbered(index: int, place: Place | None) -> Place | None:
        if place and place.slot is not None and place.matrix == index % inner.slots[place.slot].matrices:
            return place._replace(matrix=None)
        return place

    short = tuple(unnumbered(index, place) for index, place in enumerate(places))
    return short if len(set(short)) > 1 else short[:1]


def _known(taps: list[Run | None]) -> list[tuple[int, Run]]:
    """The taps that hold an expression, from the middle of the kernel outwards."""
    known = [(tap, run) for tap, run in enumerate(taps) if run and run.is_known]
    return sorted(known, key=lambda pair: abs(pair[0] - (len(taps) - 1) // 2))


class _InnerReader(NamedTuple):
    """A position of the inner network with a free matrix, and what its taps hold."""

    node: Linear
    position: int
    taps: list[Run | None]


class _InnerReaders(Expressions):
    """Runs the inner network, and lists for each expression the positions that have it at their own tap."""

    def __init__(self, inner: Graph) -> None:
        super().__init__(inner)
        self.of_expression: defaultdict[int, list[_InnerReader]] = defaultdict(list)

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        if node.slot is not None:
            own = next((run.expression for _, run in _known(taps)), _NO_TAP)
            self.of_expression[own].append(_InnerReader(node, position, taps))
        return super().linear(node, position, taps)


class _PlaceSearch(Placed):
    """Runs the outer network, and gives each matrix a place when it is first met.

    If it `keeps_pace`, a layer only takes matrices of the layer with its own number.
    """

    def __init__(self, outer: Graph, readers: _InnerReaders, keeps_pace: bool) -> None:
        self.chosen: list[list[Place | None]] = [[None] * slot.matrices for slot in outer.slots]
        super().__init__(outer, readers, self.chosen, range(outer.size))
        self.readers, self.keeps_pace = readers.of_expression, keeps_pace

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        if node.slot is not None and (found := self._best_place(node, position, taps)):
            places, index = self.chosen[node.slot], node.matrices[position]
            places[index] = _completed(places[index] or found, found)
        return super().linear(node, position, taps)

    def _best_place(self, node: Linear, position: int, taps: list[Run | None]) -> Place | None:
        """The nearest inner matrix whose taps are all here. Without one, the identity hands a value on."""
        known = _known(taps)
        held = {run.expression: (tap, run) for tap, run in reversed(known)}
        readers = [
            reader
            for expression in held or [_NO_TAP]
            for reader in self.readers.get(expression, ())
            if self._suits(reader.node, node) and all(run.expression in held for run in reader.taps if run)
        ]
        if not readers:
            return Place(None, None, (known[0][0],), factor=_ratio(1, known[0][1].scale)) if known else None

        def distance(reader: _InnerReader) -> tuple[bool, bool, int, int | None]:
            shift, slot = abs(reader.position - position), reader.node.slot
            return shift > 0, slot != node.slot, shift, slot

        inner, at, needed = min(readers, key=distance)
        first = next(filter(None, needed), None)
        factor = _ratio(first.scale, held[first.expression][1].scale) if first else 1
        kept = tuple(held[run.expression][0] if run else None for run in needed)
        return Place(inner.slot, int(inner.matrices[at]), kept, factor=factor)

    def _suits(self, inner: Linear, outer: Linear) -> bool:
        is_output = outer is self.outer.nodes[-1]
        if is_output != (inner is self.inner.nodes[-1]) or inner.channels > outer.channels:
            return False
        return is_output or not self.keeps_pace or inner.slot == outer.slot


def _completed(place: Place, again: Place) -> Place:
    """A tap that lies in the padding at one position is placed at another."""
    if (place.slot, place.matrix, len(place.taps)) != (again.slot, again.matrix, len(again.taps)):
        return place
    return place._replace(taps=tuple(new if old is None else old for old, new in zip(place.taps, again.taps)))


def _ratio(top: Number, bottom: Number) -> Number:
    return 1 if top == bottom else simplest(Fraction(top, bottom))
