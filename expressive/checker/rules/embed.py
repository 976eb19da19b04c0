"""A network can do all that a network inside it can. See proofs/embed.md.

Both networks are run on symbols. The outer one has the inner one's matrices in some places, and zeros around
them. If the scores come out as the same expression, they are equal for all weights.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..errors import require
from ..exact import Number, simplest
from ..facts import Contains, Fact, RankAtLeast
from ..graph.fold import fold
from ..graph.graph import Graph
from ..graph.partition import Rows, require_below, row_mask
from ..meter import spend
from ..proof import Evidence, Facts
from ..wiring.nodes import Linear, Map, Reduce


class Place(NamedTuple):
    """An outer matrix holds this `matrix` of the inner `slot`, or without one the identity, and else zeros.

    Inner tap t is the outer tap `taps[t]`, or is left out if that is None. The inner channels are runs of the
    outer ones, which start at `source` in each tap and at `target` in the result. A `matrix` of None has the
    outer matrix's number. All its entries but the bias are multiplied by `factor`.
    """

    slot: int | None
    matrix: int | None
    taps: tuple[int | None, ...]
    source: int = 0
    target: int = 0
    factor: Number = 1


# For each outer slot, a place for each matrix, or one for all. None is a zero matrix.
Places = tuple[tuple[Place | None, ...], ...]


@dataclass(frozen=True)
class Embed(Evidence):
    """With its matrices in these `places`, the `inner` network computes the scores.

    Inner patch k is the outer patch `patches[k]`, or k if there is no list. The other patches are fixed.
    Lower bounds carry over to the `rows`, if any are given.
    """

    rule = "embed"
    inner: Facts
    places: Places
    patches: tuple[int, ...] | None = None
    rows: Rows | None = None

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        inner = self.inner.graph
        patches = tuple(range(graph.size)) if self.patches is None else self.patches
        require_below(patches, graph.size, "a patch")
        require(len(set(patches)) == len(patches) == inner.size, "the inner network has other patches")
        require(inner.templates == graph.templates, "the inner network has other templates")
        require(computes(graph, inner, self.places, patches), "the outer network gives other scores")
        if self.patches is None and inner.outputs == graph.outputs:
            yield Contains(inner.net)
        if self.rows is not None:
            rows = inner_rows(graph, self.rows, self.patches)
            for fact in self.inner.of(RankAtLeast):
                if fact.rows == rows and fact.is_reached_by(inner):
                    is_short = keeps_weights_short(graph, inner, self.places)
                    yield RankAtLeast(fact.rank, self.rows, is_short=is_short)


def keeps_weights_short(outer: Graph, inner: Graph, places: Places) -> bool:
    """Whether weights that obey the inner network's `weight_bits` obey the outer one's, in these places."""
    bits, inner_bits = outer.net.weight_bits, inner.net.weight_bits
    if bits is None or inner_bits is None or inner_bits > bits:
        return False
    # A bias is free only if no layer that is tied to it multiplies by that column.
    ties_agree = len({(node.slot, node.bias) for node in outer.linears if node.slot is not None}) == len(
        places
    )
    hidden = [place for of_slot in places[:-1] for place in of_slot if place is not None]
    inner_hidden = range(len(inner.slots) - 1)
    return ties_agree and all(
        place.factor == 1 and (place.slot is None or place.slot in inner_hidden) for place in hidden
    )


def inner_rows(outer: Graph, rows: Rows, patches: tuple[int, ...] | None) -> Rows:
    """The same partition, on the inner network's patches."""
    is_row = row_mask(outer.size, rows)
    return rows if patches is None else tuple(is_row[list(patches)].nonzero()[0].tolist())


def computes(outer: Graph, inner: Graph, places: Places, patches: Sequence[int]) -> bool:
    """Whether, with its matrices in these places, the outer network has the inner one's scores."""
    require(len(places) == len(outer.slots) and all(places), "a slot has no place")
    expressions = Expressions(inner)
    wanted = fold(inner, expressions)
    found = fold(outer, Placed(outer, expressions, places, patches))
    return found == wanted and found.is_known


class Run(NamedTuple):
    """So many channels, from the `first`, hold `scale` > 0 times the expression with this number."""

    expression: int
    first: int
    width: int
    scale: Number = 1
    never_negative: bool = False

    @property
    def is_known(self) -> bool:
        return self.width > 0


ZERO, UNKNOWN = Run(-1, 0, 0), Run(-2, 0, 0)  # Every channel is 0, or nothing is known of any.


class Expressions:
    """The inner network on symbols. Expressions with one number are always equal."""

    def __init__(self, inner: Graph) -> None:
        self.inner = inner
        self.numbers: dict[Hashable, int] = {}
        self.flat_windows: dict[tuple[str, int], list[int]] = {}  # The members, by pooling and expression.

    def number(self, expression: Hashable) -> int:
        spend(20)
        return self.numbers.setdefault(expression, len(self.numbers))

    def input(self, patch: int) -> Run:
        return Run(self.number(("patch", patch)), 0, self.inner.templates)

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        matrix = _fixed_matrix(node) if node.slot is None else (node.slot, int(node.matrices[position]))
        return Run(self.number(_product(matrix, node, taps)), 0, node.channels)

    def map(self, node: Map, value: Run) -> Run:
        activation = node.activation
        if activation.has("identity") or (value.never_negative and activation.has("fixes_positives")):
            return value
        if value == ZERO:
            keeps_zero = activation.has("keeps_zero") if activation.smooth else activation(0) == 0
            return ZERO if keeps_zero else UNKNOWN
        if value == UNKNOWN or (activation.has("mixes_channels") and value.width < node.channels):
            return UNKNOWN
        expression = self.number(("map", activation.name, value.expression, value.scale))
        return Run(expression, value.first, value.width, never_negative=activation.rectifies)

    def reduce(self, node: Reduce, position: int, members: list[Run]) -> Run:
        pooling, divisor = node.pooling, node.divisor(position)
        if all(member == ZERO for member in members) and pooling(0, 0) == 0:
            return ZERO
        if pooling.law == "additive":
            members = [member for member in members if member != ZERO]
        one = members[0]
        if not one.is_known or any(each.first != one.first or each.width != one.width for each in members):
            return UNKNOWN
        if len(members) == 1:
            return one._replace(scale=_divided(one.scale, divisor))
        never_negative = pooling.law is not None and all(each.never_negative for each in members)
        scale = one.scale if pooling.law == "additive" else 1  # A common factor comes out of a sum.
        if pooling.law and all(each.scale == scale for each in members):
            expression = self._flat_window(pooling.law, members)
        else:
            scale = 1
            expression = self.number(("window", pooling.name, *((m.expression, m.scale) for m in members)))
        return Run(expression, one.first, one.width, _divided(scale, divisor), never_negative)

    def _flat_window(self, law: str, members: list[Run]) -> int:
        """A familiar pooling is associative and commutative, so a window of windows is one window."""
        flat: list[int] = []
        for member in members:
            flat += self.flat_windows.get((law, member.expression), (member.expression,))
        spend(3 * len(flat))
        flat.sort()
        expression = self.number(("flat", law, tuple(flat)))
        self.flat_windows[law, expression] = flat
        return expression


def _divided(scale: Number, divisor: int) -> Number:
    return scale if divisor == 1 else simplest(Fraction(scale, divisor))


def _fixed_matrix(node: Linear) -> Hashable:
    assert node.fixed is not None
    spend(node.fixed.size // 16)
    return node.fixed.shape, node.fixed.tobytes()


def _product(matrix: Hashable, node: Linear, taps: Sequence[Run | None]) -> Hashable:
    read = [None if tap is None else (tap.expression, tap.scale) for tap in taps]
    return "linear", matrix, node.bias, node.groups, *read


class Placed(Expressions):
    """The outer network on the inner one's symbols."""

    def __init__(
        self,
        outer: Graph,
        inner: Expressions,
        places: Sequence[Sequence[Place | None]],
        patches: Sequence[int],
    ) -> None:
        self.inner, self.numbers, self.flat_windows = inner.inner, inner.numbers, inner.flat_windows
        self.outer, self.places = outer, places
        self.inner_patches = {patch: k for k, patch in enumerate(patches)}
        self.inner_nodes = {node.slot: node for node in self.inner.linears}
        self.layouts: dict[tuple[int, int], Hashable] = {}

    def input(self, patch: int) -> Run:
        return super().input(self.inner_patches[patch]) if patch in self.inner_patches else UNKNOWN

    def linear(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        if node.slot is None:
            return self._under_fixed(node, position, taps)
        places, index = self.places[node.slot], int(node.matrices[position])
        place = places[index % len(places)]
        if place is None:
            return ZERO
        # A place names taps, so every use of its matrix must part the columns into taps in the same way.
        layout = len(taps), node.bias, node.groups
        require(self.layouts.setdefault((node.slot, index), layout) == layout, "a matrix has two shapes")
        chosen = [tap for tap in place.taps if tap is not None]
        are_taps = len(set(chosen)) == len(chosen) and all(0 <= tap < len(taps) for tap in chosen)
        require(are_taps and place.target >= 0 and place.factor > 0, "a place is not well formed")
        read = [None if tap is None else taps[tap] for tap in place.taps]
        if any(run is not None and (run.first != place.source or not run.is_known) for run in read):
            return UNKNOWN
        if place.factor != 1:
            read = [run._replace(scale=simplest(run.scale * place.factor)) if run else None for run in read]
        room = node.channels - place.target
        if place.slot is None:
            [run] = read
            fits = run is not None and run.width <= room and node.groups == 1
            return run._replace(first=place.target) if run is not None and fits else UNKNOWN
        inner, count = self.inner_nodes[place.slot], self.inner.slots[place.slot].matrices
        is_alike = (node.groups, node.channels) == (inner.groups, inner.channels)
        groups_fit = node.groups == 1 or (is_alike and self._are_whole(node, position, taps, chosen))
        if inner.channels > room or inner.bias > node.bias or not groups_fit:
            return UNKNOWN
        matrix = index % count if place.matrix is None else place.matrix
        return Run(self.number(_product((place.slot, matrix), inner, read)), place.target, inner.channels)

    def _are_whole(self, node: Linear, position: int, taps: list[Run | None], chosen: Sequence[int]) -> bool:
        """Whether the runs of these taps fill all their channels."""
        sites = node.taps[position].tolist()
        read = ((taps[tap], sites[tap]) for tap in chosen)
        return all(run is None or run.width == self.outer.site_channels[site] for run, site in read)

    def _under_fixed(self, node: Linear, position: int, taps: list[Run | None]) -> Run:
        """The inner network's own expression, or else the first run that is handed on with nothing added."""
        assert node.fixed is not None
        expression = self.numbers.get(_product(_fixed_matrix(node), node, taps))
        if expression is not None and self._are_whole(node, position, taps, range(len(taps))):
            return Run(expression, 0, node.channels)
        if node.fixed.shape[1] > 1:
            return UNKNOWN
        spend(node.channels * len(taps))
        picked, start = node.fixed[:, 0].tolist(), 0
        for site, tap in zip(node.taps[position].tolist(), taps):
            if tap is not None and tap.is_known and start + tap.first in picked:
                wanted = list(range(start + tap.first, start + tap.first + tap.width))
                first = picked.index(wanted[0])
                if picked[first : first + tap.width] == wanted:
                    return tap._replace(first=first)
            start += self.outer.site_channels[site]
        return UNKNOWN
