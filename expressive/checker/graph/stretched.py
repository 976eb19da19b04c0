"""The family of a layer list or a sequence model: the same layers on a longer input. See proofs/family.md.

Each member is longer than the one before by a multiple of every stride. So all padding stays as it is, and
each layer that is not behind a head gains the same number of positions each time:

    the patches          8   12   16
    after a stride 2     4    6    8
    after a stride 2     2    3    4
    after a head         1    1    1
"""

from dataclasses import dataclass
from functools import cached_property
from math import lcm, prod
from typing import Literal

from ..description.architecture import NoFamily, Stretch
from ..description.architectures.layer_list import INPUT, LayerList, LayerTable
from ..description.description import Description, overridden
from ..description.layers import Layer
from ..errors import ExpressiveError, Rejected
from ..meter import spend
from ..operators.operator import Operator
from ..wiring.nodes import Shape
from .graph import Graph, build


@dataclass(frozen=True)
class Stretched:
    """Member k has k times `step` more patches along each axis. Only a layer list has `tables`."""

    graph: Graph
    wiring: Literal["tables", "recurrence", "steps", "attention"]
    step: Shape
    tables: tuple[LayerTable, ...] = ()

    def member(self, shape: Shape) -> Graph:
        """The same layers on other patches."""
        net = self.graph.net
        changes: dict[str, object] = {"patches": list(shape)}
        if net.tree is not None:  # Each step of a shared cell counts as a layer, and all are alike.
            changes |= {name: entries[0] for name, entries in net.lists.items()} | {"layers": None}
        try:
            member = Description(**overridden(net.architecture.said(), changes))
        except ExpressiveError as fault:
            raise Rejected(f"a member of the family cannot be described: {fault}") from None
        return build(member)

    @cached_property
    def poolings(self) -> frozenset[Operator]:
        """All that any member may apply, the joins among them."""
        of_layers = {layer.pooling for layer in self.graph.net.layers if layer.pooling.name != "none"}
        return self.graph.poolings | of_layers

    def poolings_are(self, *properties: str) -> bool:
        return all(pooling.has(*properties) for pooling in self.poolings)

    @property
    def is_analytic(self) -> bool:
        """Whether each score of each member is an analytic function of the weights."""
        return self.graph.is_analytic and all(pooling.polynomial for pooling in self.poolings)

    @property
    def can_die(self) -> bool:
        """Whether patches are read only by free matrices, whose activations are zero on negative numbers."""
        if self.wiring == "steps":
            return False
        if self.wiring != "tables":
            return self.graph.net.layers[0].activation.has("kills_negatives")
        return all(
            set(table.feed.sources) == {INPUT}
            and table.owner is not None
            and table.layer.activation.has("kills_negatives")
            for table in self.tables
            if INPUT in table.feed.sources
        )


def find_stretched(graph: Graph, stretch: Stretch) -> Stretched | NoFamily:
    architecture = graph.net.architecture
    if stretch.wiring == "steps":
        return Stretched(graph, stretch.wiring, step=(1,))
    if not isinstance(architecture, LayerList):
        if any(layer.pooling.name == "none" for layer in graph.net.layers):
            return NoFamily("the pooling none cannot take in a longer input")
        return Stretched(graph, stretch.wiring, step=(1,))
    if graph.net.geometry != "square":
        return NoFamily("a layer list is followed to larger inputs only in the square geometry")
    step = _step(graph.shape, architecture.tables)
    if isinstance(step, NoFamily):
        return step
    return Stretched(graph, stretch.wiring, step, tuple(architecture.tables))


def _step(shape: Shape, tables: list[LayerTable]) -> Shape | NoFamily:
    """The least common multiple of the total strides, if all the tables stay valid on a longer input."""
    spend(100 * sum(len(table.feed.sources) for table in tables))
    # For each table whose positions grow in number: how many further patches make one further position.
    strides = {INPUT: (1,) * len(shape)}
    shapes = {INPUT: shape} | {place: table.layer.shape for place, table in enumerate(tables)}
    step, sized_by_input = strides[INPUT], set()
    for place, table in enumerate(tables):
        layer, sources = table.layer, table.feed.sources
        growing = [source for source in sources if source in strides]
        is_shared = table.owner is None or tables[table.owner].shared
        if growing and (layer.reach == "full" or not is_shared):
            sized_by_input.add(place)
        if table.owner not in (None, place) and not sized_by_input.isdisjoint((place, table.owner)):
            return NoFamily("tied matrices need not fit one another on a larger input")
        if not growing:
            continue
        # One position that does not grow fits any number.
        joined = {
            (shapes[each], strides.get(each)) for each in sources if each in strides or prod(shapes[each]) > 1
        }
        if len(joined) > 1:
            return NoFamily("the layers of a join would not agree on a larger input")
        if table.feed.crop:
            return NoFamily("a crop does not say what it keeps of a larger input")
        if layer.reach == "full":
            continue
        if not _windows_stretch(layer):
            return NoFamily("a window does not fit, or would have too many members on a larger input")
        total = tuple(below * kernel.stride for below, kernel in zip(strides[growing[0]], layer.kernel))
        if layer.reach == "local":
            total = tuple(below * window.stride for below, window in zip(total, layer.window))
            strides[place] = total
        step = tuple(map(lcm, step, total))
    if len(tables) - 1 in strides:
        return NoFamily("no global window or fully connected layer takes in a larger input")
    return step


def _windows_stretch(layer: Layer) -> bool:
    """Whether each further stride adds one window, and the pooling has a value on each."""
    is_associative = layer.pooling.has("associative")
    if layer.reach == "global":
        return is_associative
    # A window that overhangs by a whole stride would swallow the first further positions.
    fits = all(each.size - each.stride < each.before + each.length + each.after for each in layer.window)
    return fits and (is_associative or prod(each.size for each in layer.window) <= 2)
