"""How a lowering makes a graph: one node at a time, each from the sites of earlier ones."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Any, TypeVar

from .formulas import Formula
from .graph import Linear, Map, Node, Reduce, Shape, Sites, Slides, Slot, Wiring, wires
from .meter import spend
from .reader import integer, require

Kind = TypeVar("Kind", bound=Node)


class Builder:
    """Call `begin_layer` before adding the nodes of each hidden layer.

    `shown` has the keys that the statement prints. A lowering may tidy a value there, or give it as `text`.
    """

    def __init__(self, shape: Shape, templates: int, shown: dict[str, Any], widths: int | list[int] | None):
        self.nodes: list[Node] = []
        self.slots: list[Slot] = []
        self.channels: list[int] = []
        self.settings: list[dict[str, Any]] = []
        self.shown, self.text, self.widths = shown, dict[str, str](), widths
        self.output_bias = False  # The default, which a lowering sets to the last layer's bias.
        self.formula = cache(Formula)
        self.input = self._add(Node, shape, templates, [])

    def width(self, layer: int, described: Any) -> int:
        """A layer's channels: as described, unless the network is being lowered at other widths."""
        if self.widths is None:
            return integer(described, 1)
        return self.widths if isinstance(self.widths, int) else self.widths[layer]

    def begin_layer(self, channels: int, settings: dict[str, Any] | None = None) -> None:
        self.channels.append(channels)
        self.settings.append(settings or {})

    def owner(self, site: int) -> Node:
        return self.nodes[bisect_right(self.nodes, site, key=lambda node: node.first) - 1]

    def slot(self, rows: int, columns: list[int]) -> int:
        """Make room for free matrices with these columns. Slots are in the order of a weights file."""
        self.slots.append(Slot(rows, columns))
        return len(self.slots) - 1

    def linear(
        self,
        taps: Wiring,
        channels: int,
        *,
        shared: bool = False,
        bias: bool = False,
        groups: int = 1,
        slot: int | None = None,
        matrices: Sequence[int] | None = None,
    ) -> Linear:
        """Free matrices in a new slot, or those of an earlier `slot`, picked by `matrices` if need be.

        Each position has equally many taps, which are equally wide. With none, it is only its bias.
        """
        size = len(taps)
        spend(3 * size + wires(taps))
        if isinstance(taps, Slides):
            count, widths = wires(taps) // size, [self.owner(taps.first).channels] * size
        else:
            count, widths = len(taps[0]), [self._width(sites) for sites in taps]
            require(all(len(sites) == count for sites in taps), "the positions have unequally many taps")
        require(all(n % groups == 0 for n in {channels, *widths}), "the groups do not divide the channels")
        columns = [width // groups * count + bias for width in widths]
        if slot is None:
            slot = self.slot(channels, columns[:1] if shared else columns)
        rows, offered = self.slots[slot]
        if matrices is None:
            require(len(offered) in (1, size), "tied layers have unequally many positions")
            matrices = range(size) if len(offered) == size else [0] * size
        fits = rows == channels and [offered[matrix] for matrix in matrices] == columns
        require(fits, "tied matrices have different shapes")
        return self._add(Linear, _shape(taps), channels, taps, slot, matrices, bias, groups)

    def fixed(self, sources: Sequence[Node], sums: Sequence[Sequence[int]]) -> Linear:
        """With the sources' channels laid end to end, channel k is the sum of those listed in `sums[k]`."""
        shape, taps = _side_by_side(sources)
        return self.gather(taps, sums, shape)

    def gather(self, taps: list[Sites], sums: Sequence[Sequence[int]], shape: Shape | None = None) -> Linear:
        """As `fixed`, where position p has the sites `taps[p]` for its sources."""
        return self._add(Linear, shape or (len(taps),), len(sums), taps, None, (), False, 1, sums)

    def concatenate(self, sources: Sequence[Node]) -> Linear:
        channels = sum(source.channels for source in sources)
        spend(3 * channels)
        return self.fixed(sources, [(channel,) for channel in range(channels)])

    def map(self, source: Node, activation: Any) -> Map:
        reads = [[site] for site in source.sites]
        return self._add(Map, source.shape, source.channels, reads, source, self.formula(activation, "z"))

    def reduce(
        self, pooling: Any, members: Wiring, divisors: list[int] | None = None, shape: Shape | None = None
    ) -> Reduce:
        """Each position combines equally wide members. An average divides by `divisors` or their number."""
        spend(3 * wires(members))
        formula, sizes = self.formula(pooling, "ab"), [len(sites) for sites in members]
        require(min(sizes) > 0, "a window is empty")
        require(max(sizes) <= 2 or formula.has("associative"), "the pooling is not associative")
        require(max(sizes) == 1 or pooling != "none", "a layer without pooling has a window")
        divisors = (divisors or sizes) if formula.averaged else [1] * len(sizes)
        read = [members.first] if isinstance(members, Slides) else [s for sites in members for s in sites]
        pools = max(sizes) > 1 or max(divisors) > 1
        return self._add(
            Reduce, shape or _shape(members), self._width(read), members, formula, divisors, pools
        )

    def join(self, pooling: str, sources: Sequence[Node]) -> Reduce:
        """Combine nodes position by position, as a residual sum or a gate does."""
        shape, members = _side_by_side(sources)
        return self.reduce(pooling, members, shape=shape)

    def _width(self, sites: Sites) -> int:
        spend(8 * len(sites))
        widths = {self.owner(site).channels for site in sites if site is not None}
        require(len(widths) == min(len(sites), 1), "a node reads sites of different widths")
        return max(widths, default=0)

    def _add(self, kind: type[Kind], shape: Shape, channels: int, reads: Wiring, *fields: Any) -> Kind:
        first, size = self.nodes[-1].sites.stop if self.nodes else 0, prod(shape)
        spend(50 + 10 * size)
        node = kind(len(self.channels) - 1, first, size, shape, channels, reads, *fields)
        self.nodes.append(node)
        return node


def _shape(wiring: Wiring) -> Shape:
    return tuple(map(len, wiring.axes)) if isinstance(wiring, Slides) else (len(wiring),)


def _side_by_side(sources: Sequence[Node]) -> tuple[Shape, list[Sites]]:
    """The sources' sites at each position. A source of one position is repeated at all."""
    shape = max((source.shape for source in sources), key=prod)
    require(all(s.shape == shape or s.size == 1 for s in sources), "joined layers have different positions")
    spend(3 * prod(shape) * len(sources))
    return shape, [[s.first + position % s.size for s in sources] for position in range(prod(shape))]
