"""Run two networks on symbols, to see that one computes the other's scores. See proofs/restriction.md."""

from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from .fold import fold
from .graph import Linear, Map, Net, Reduce
from .meter import spend
from .reader import integer, items, number, require

_ASSOCIATIVE = ("additive", "product", "maximum", "minimum")


class Run(NamedTuple):
    """So many channels, from the `first`, hold `scale` > 0 times the expression with this number."""

    expression: int
    first: int
    width: int
    scale: Fraction = Fraction(1)
    never_negative: bool = False


ZERO, UNKNOWN = Run(-1, 0, 0), Run(-2, 0, 0)  # Of all the channels.


def computes(outer: Net, inner: Net, places: Any, patches: Sequence[int]) -> bool:
    """Whether the outer network, with the inner matrices in these places, has the inner one's scores."""
    expressions = Expressions(inner)
    wanted = fold(inner, expressions)
    found = fold(outer, Placed(outer, expressions, items(places, len(outer.slots)), patches))
    return found == wanted and found.width > 0


class Expressions:
    """The arithmetic of the inner network. Expressions with one number are always equal."""

    def __init__(self, net: Net) -> None:
        self.inner = net
        self.numbers: dict[Hashable, int] = {}
        self.windows: dict[int, tuple[str, list[int]]] = {}  # The pooling and the members of a flat window.

    def _number(self, *expression: Hashable) -> int:
        spend(20)
        return self.numbers.setdefault(expression, len(self.numbers))

    def input(self, patch: int) -> Run:
        return Run(self._number("patch", patch), 0, self.inner.templates)

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        matrix = _fixed(node) if node.slot is None else (node.slot, node.matrices[position])
        return Run(self._number(*_product(matrix, node, taps)), 0, node.channels)

    def map(self, node: Map, value: Run) -> Run:
        activation = node.activation
        if activation.has("identity") or (value.never_negative and activation.has("fixes_positives")):
            return value
        if not value.width or (activation.has("mixes_channels") and value.width < node.channels):
            keeps_zero = activation.has("keeps_zero") if activation.smooth else activation(0) == 0
            return ZERO if value == ZERO and keeps_zero else UNKNOWN
        is_relu = activation.has("fixes_positives", "kills_negatives")
        expression = self._number("map", activation.name, value.expression, value.scale)
        return Run(expression, value.first, value.width, never_negative=is_relu)

    def reduce(self, node: Reduce, position: int, members: list[Run]) -> Run:
        pooling, divisor = node.pooling, node.divisors[position]
        if set(members) == {ZERO} and pooling(0, 0) == 0:
            return ZERO
        if pooling.has("additive"):
            members = [member for member in members if member != ZERO]
        one = members[0]
        if not one.width or any((each.first, each.width) != (one.first, one.width) for each in members):
            return UNKNOWN
        if len(members) == 1:
            return one._replace(scale=one.scale / divisor)
        law = next((law for law in _ASSOCIATIVE if pooling.has(law)), None)
        scale = one.scale if law == "additive" else Fraction(1)
        positive = law is not None and all(each.never_negative for each in members)
        if law is None or any(each.scale != scale for each in members):
            expression = self._number("window", pooling.name, *((m.expression, m.scale) for m in members))
            return Run(expression, one.first, one.width, Fraction(1, divisor), positive)
        flat: list[int] = []
        for member in members:
            inner_law, inner = self.windows.get(member.expression, (None, []))
            flat += inner if inner_law == law else [member.expression]
        spend(3 * len(flat))
        expression = self._number("flat", law, frozenset(Counter(flat).items()))
        self.windows[expression] = law, flat
        return Run(expression, one.first, one.width, scale / divisor, positive)


def _fixed(node: Linear) -> Hashable:
    spend(sum(map(len, node.fixed)))
    return tuple(map(tuple, node.fixed))


def _product(matrix: Hashable, node: Linear, taps: Sequence[Run | None]) -> tuple[Hashable, ...]:
    return "linear", matrix, node.bias, node.groups, *(tap and (tap.expression, tap.scale) for tap in taps)


class Placed(Expressions):
    """The arithmetic of the outer network. `places[slot]` has a place for each matrix, or one for all.

    A place is [slot, matrix, taps, source, target, factor], as in graph/restriction.py, or None for zeros.
    """

    def __init__(self, outer: Net, inner: Expressions, places: Sequence[Any], patches: Sequence[int]) -> None:
        self.inner, self.numbers, self.windows, self.places = (
            inner.inner,
            inner.numbers,
            inner.windows,
            places,
        )
        self.patches = {patch: k for k, patch in enumerate(patches)}
        self.firsts, self.widths = zip(*((node.first, node.channels) for node in outer.nodes))
        self.inner_nodes = {node.slot: node for node in self.inner.linears}
        self.layouts: dict[Hashable, Hashable] = {}

    def input(self, patch: int) -> Run:
        return super().input(self.patches[patch]) if patch in self.patches else UNKNOWN

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        if node.slot is None:
            return self._under_fixed(node, position, taps)
        listed, index = self.places[node.slot], node.matrices[position]
        if (place := listed[index % len(listed)]) is None:
            return ZERO
        # A place names taps, so every use of its matrix must part the columns into taps in the same way.
        layout = len(taps), node.bias, node.groups
        require(self.layouts.setdefault((node.slot, index), layout) == layout, "a matrix has two shapes")
        slot, matrix, kept, source, target, factor = items(place, 6)
        chosen = [integer(tap, 0, len(taps) - 1) for tap in items(kept) if tap is not None]
        require(len(set(chosen)) == len(chosen) and number(factor) > 0, "a place is not well formed")
        read = [None if tap is None else taps[tap] for tap in kept]
        if any(run and (run.first != source or not run.width) for run in read):
            return UNKNOWN
        read = [run and run._replace(scale=run.scale * number(factor)) for run in read]
        room = node.channels - integer(target, 0)
        if slot is None:
            [run] = read
            return run._replace(first=target) if run and run.width <= room and node.groups == 1 else UNKNOWN
        inner, count = self.inner_nodes[integer(slot, 0)], len(self.inner.slots[slot].columns)
        alike = (node.groups, node.channels) == (inner.groups, inner.channels)
        groups_fit = node.groups == 1 or (alike and self._are_whole(node, position, taps, chosen))
        if inner.channels > room or inner.bias > node.bias or not groups_fit:
            return UNKNOWN
        matrix = index % count if matrix is None else integer(matrix, 0, count - 1)
        return Run(self._number(*_product((slot, matrix), inner, read)), target, inner.channels)

    def _width(self, site: int) -> int:
        return int(self.widths[bisect(self.firsts, site) - 1])

    def _are_whole(self, node: Linear, position: int, taps: list[Run | None], chosen: Sequence[int]) -> bool:
        """Whether the runs of these taps fill all their channels."""
        sites = node.reads[position]
        return all(run.width == self._width(sites[tap]) for tap in chosen if (run := taps[tap]))

    def _under_fixed(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        """The inner network's own expression, or else the first run that is handed on with nothing added."""
        expression = self.numbers.get(_product(_fixed(node), node, taps))
        if expression is not None and self._are_whole(node, position, taps, range(len(taps))):
            return Run(expression, 0, node.channels)
        spend(len(node.fixed) * len(taps))
        widths = [self._width(site) for site in node.reads[position]]
        for k, tap in enumerate(taps):
            if tap and tap.width:
                start, sums = sum(widths[:k]) + tap.first, [tuple(each) for each in node.fixed]
                copies = [(channel,) for channel in range(start, start + tap.width)]
                first = sums.index(copies[0]) if copies[0] in sums else 0
                if sums[first : first + tap.width] == copies:
                    return tap._replace(first=first)
        return UNKNOWN
