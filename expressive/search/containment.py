"""Places for one network's matrices that make another compute its scores. See proofs/embed.md."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from math import ceil, lcm
from typing import NamedTuple

from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.exact import Number, simplest
from expressive.checker.graph.fold import fold
from expressive.checker.graph.graph import Graph
from expressive.checker.meter import Meter, metered, spend
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.embed import Embed
from expressive.checker.rules.embed.channels import Channels, as_channels
from expressive.checker.rules.embed.expressions import Expressions, Held
from expressive.checker.rules.embed.placed import Place, Placed, Places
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
    """Each matrix in its own place, if the two have the same taps, and then what the searches find."""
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
    if taps == _taps_by_slot(inner):
        for blocks in _block_counts(inner):
            widening = _Widening(outer, readers, blocks)
            fold(outer, widening)
            yield tuple(_shortened(places, inner) for places in widening.chosen)


def _block_counts(graph: Graph) -> list[int]:
    """The numbers of blocks that channels may be cut into: by heads, by groups, by mixed trees, or singly."""
    counts = {
        1,
        graph.net.architecture.keys.heads,
        lcm(*(node.groups for node in graph.linears)),
        max(graph.channels),
    }
    return sorted(counts | {node.taps.shape[1] or 1 for node in graph.linears if node.slot is None})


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


def _known(taps: list[Held | None]) -> list[tuple[int, Held]]:
    """The taps that hold an expression, from the middle of the kernel outwards."""
    known = [(tap, held) for tap, held in enumerate(taps) if held and held.is_known]
    return sorted(known, key=lambda pair: abs(pair[0] - (len(taps) - 1) // 2))


class _InnerReader(NamedTuple):
    """A position of the inner network with a free matrix, and what its taps hold."""

    node: Linear
    position: int
    taps: list[Held | None]


class _InnerReaders(Expressions):
    """Runs the inner network, and lists for each expression the positions that have it at their own tap."""

    def __init__(self, inner: Graph) -> None:
        super().__init__(inner)
        self.of_expression: defaultdict[int, list[_InnerReader]] = defaultdict(list)

    def linear(self, node: Linear, position: int, taps: list[Held | None]) -> Held:
        if node.slot is not None:
            own = next((held.expression for _, held in _known(taps)), _NO_TAP)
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

    def linear(self, node: Linear, position: int, taps: list[Held | None]) -> Held:
        if node.slot is not None and (found := self._best_place(node, position, taps)):
            places, index = self.chosen[node.slot], node.matrices[position]
            places[index] = _completed(places[index] or found, found)
        return super().linear(node, position, taps)

    def _best_place(self, node: Linear, position: int, taps: list[Held | None]) -> Place | None:
        """The nearest inner matrix whose taps are all here. Without one, the identity hands a value on."""
        known = _known(taps)
        at_hand = {held.expression: (tap, held) for tap, held in reversed(known)}
        readers = [
            reader
            for expression in at_hand or [_NO_TAP]
            for reader in self.readers.get(expression, ())
            if self._suits(reader.node, node)
            and all(held.expression in at_hand for held in reader.taps if held)
        ]
        if not readers:
            return Place(None, None, (known[0][0],), factor=_ratio(1, known[0][1].scale)) if known else None

        def distance(reader: _InnerReader) -> tuple[bool, bool, int, int | None]:
            shift, slot = abs(reader.position - position), reader.node.slot
            return shift > 0, slot != node.slot, shift, slot

        inner, at, needed = min(readers, key=distance)
        first = next(filter(None, needed), None)
        factor = _ratio(first.scale, at_hand[first.expression][1].scale) if first else 1
        kept = tuple(at_hand[held.expression][0] if held else None for held in needed)
        return Place(inner.slot, int(inner.matrices[at]), kept, factor=factor)

    def _suits(self, inner: Linear, outer: Linear) -> bool:
        is_output = outer is self.outer.nodes[-1]
        if is_output != (inner is self.inner.nodes[-1]) or inner.channels > outer.channels:
            return False
        return is_output or not self.keeps_pace or inner.slot == outer.slot


class _Widening(Placed):
    """Runs an outer network that is the inner one with more channels. Each matrix holds the inner one's.

    It reads the channels on which the inner ones arrive, and writes the first of each of some `blocks`:

        outer channel   0 1 2   3 4 5
        inner channel   0 1 -   2 3 -
    """

    def __init__(self, outer: Graph, inner: Expressions, blocks: int) -> None:
        self.chosen: list[list[Place | None]] = [[None] * slot.matrices for slot in outer.slots]
        super().__init__(outer, inner, self.chosen, range(outer.size))
        pairs = zip(self.inner.slots, outer.slots)
        self.targets = [_in_blocks(narrow.channels, wide.channels, blocks) for narrow, wide in pairs]

    def linear(self, node: Linear, position: int, taps: list[Held | None]) -> Held:
        if node.slot is not None:
            places, index, known = self.chosen[node.slot], node.matrices[position], _known(taps)
            if known or places[index] is None:
                source = _as_named(known[0][1].channels) if known else 0
                places[index] = Place(
                    node.slot, None, tuple(range(len(taps))), source, self.targets[node.slot]
                )
        return super().linear(node, position, taps)


def _in_blocks(narrow: int, wide: int, blocks: int) -> int | tuple[int, ...]:
    """Of r channels, channel c is in the block ⌊c · blocks / r⌋. Each keeps its block and its place in it."""
    blocks = min(blocks, narrow)

    def start(block: int, width: int) -> int:
        return ceil(Fraction(block * width, blocks))

    spend(20 * narrow)
    channels = []
    for channel in range(narrow):
        block = channel * blocks // narrow
        channels.append(start(block, wide) + channel - start(block, narrow))
    return _as_named(as_channels(channels))


def _as_named(channels: Channels) -> int | tuple[int, ...]:
    return channels.start if isinstance(channels, range) else channels


def _completed(place: Place, again: Place) -> Place:
    """A tap that lies in the padding at one position is placed at another."""
    if (place.slot, place.matrix, len(place.taps)) != (again.slot, again.matrix, len(again.taps)):
        return place
    return place._replace(taps=tuple(new if old is None else old for old, new in zip(place.taps, again.taps)))


def _ratio(top: Number, bottom: Number) -> Number:
    return 1 if top == bottom else simplest(Fraction(top, bottom))
