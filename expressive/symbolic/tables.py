"""Tables that read the position before, as one equation each. A named cell is such a list in each layer."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import NamedTuple

import sympy
from sympy import Expr

from expressive.checker.description.architectures.cells import Cell
from expressive.checker.description.architectures.layer_list import INPUT, LayerList, LayerTable
from expressive.checker.operators.operator import POOLINGS
from expressive.symbolic.notation import Equation, pooled_over
from expressive.symbolic.symbols import Index, W, alpha, applied, gamma, j, k, t, w, weighted

take = sympy.Function("take")

Channel = Callable[[Index, Index], Expr]  # A layer's value at a position and a channel.


class Named(NamedTuple):
    """A list with what it reads as its input. The names of its tables take the indices `layer` first."""

    wiring: LayerList
    below: Channel
    first_entry: int = 0  # In a weights file.
    layer: tuple[int, ...] = ()

    def value(self, place: int, position: Index, channel: Index) -> Expr:
        if place == INPUT:
            return self.below(position, channel)
        return sympy.IndexedBase(self.name(place))[*self.layer, position, channel]

    def name(self, place: int) -> sympy.Symbol:
        """The user's name, if a formula can hold it."""
        name = self.wiring.tables[place].name
        is_fit = name.isascii() and name.isalnum() and name[0].isalpha() and name not in ("A", "w", "x")
        return sympy.Symbol(name if is_fit else f"layer_{place}")

    def entry(self, place: int) -> int:
        """Where a weights file has the matrices of this table, or of the next one that has any."""
        earlier = enumerate(self.wiring.tables[:place])
        return self.first_entry + sum(table.owner == own for own, table in earlier)


def _patch(position: Index, channel: Index) -> Expr:
    return sympy.IndexedBase("x")[position, channel]


def of_list(wiring: LayerList, most: int) -> tuple[list[Equation], Expr]:
    """The equations of the first tables, and channel alpha of what is scored."""
    named, places = Named(wiring, _patch), range(len(wiring.tables))
    scored = named.value(places[-1], wiring.tables[-1].layer.shape[0] - 1, alpha)
    return [_equation(named, place) for place in places[:most]], scored


def of_cells(stack: Cell, most: int) -> tuple[list[Equation], Expr]:
    """The same for the first layers."""
    formulas, entry = [], 0
    below: Channel = _patch
    for layer, cell in enumerate(stack.cells):
        named, count = Named(cell, below, entry, (layer,)), len(cell.tables)
        if layer < most:
            formulas += _gates_and_states(cell.tables, [_equation(named, place) for place in range(count)])
        below, entry = partial(named.value, count - 1), named.entry(count)
    return formulas, below(stack.size - 1, alpha)


def _gates_and_states(tables: Sequence[LayerTable], equations: list[Equation]) -> list[Equation]:
    """A table that is read once is written out where it is read, unless it activates a join."""
    reads = Counter(source for table in tables for source in table.feed.sources)
    kept, written_out = [], dict[Expr, Expr]()
    for place, (table, equation) in enumerate(zip(tables, equations)):
        right = equation.right.xreplace(written_out)
        is_gate = table.feed.join and not table.layer.activation.has("identity")
        if is_gate or reads[place] > 1 or place == len(tables) - 1:
            kept.append(Equation(equation.left, right))
        else:
            written_out[equation.left] = right
    return kept


def _equation(named: Named, place: int) -> Equation:
    layer = named.wiring.tables[place].layer
    if layer.pooling.name == "none":
        right = applied(layer.activation, _convolved(named, place, j))
    else:
        member = applied(layer.activation, _convolved(named, place, k))
        right = pooled_over(layer.pooling, member, W(named.name(place), j))
    return Equation(named.value(place, j, gamma), right)


def _convolved(named: Named, place: int, position: Index) -> Expr:
    """Channel gamma before the activation. The sum over the taps leaves out those in the padding."""
    table = named.wiring.tables[place]
    if table.owner is None:
        return _fed(named, place, position, gamma)
    owner, layer, [slide] = named.wiring.tables[table.owner], table.layer, table.layer.kernel
    row = named.entry(table.owner), 0 if owner.shared or owner.positions == 1 else position, gamma
    width, channel = table.feed.channels // layer.groups, alpha
    if layer.groups > 1:
        channel += width * sympy.floor(gamma / (table.channels // layer.groups))
    start = slide.stride * position - slide.before
    if slide.size == 1 and slide.before == slide.after == 0:
        return weighted(row, _fed(named, place, start, channel), width, layer.bias)
    first = sympy.Max(0, sympy.ceiling(-start / slide.dilation))
    last = sympy.Min(slide.size - 1, (slide.length - 1 - start) // slide.dilation)
    taps = t, first if slide.before else 0, last if slide.after else slide.size - 1
    term = w[*row, width * t + alpha] * _fed(named, place, start + slide.dilation * t, channel)
    return sympy.Sum(term, (alpha, 0, width - 1), taps) + (w[*row, width * slide.size] if layer.bias else 0)


def _fed(named: Named, place: int, position: Index, channel: Index) -> Expr:
    """What the table's kernel reads. A source of one position is read at all."""
    wiring, feed = named.wiring, named.wiring.tables[place].feed
    if feed.crop:
        position = feed.crop[0].start + feed.crop[0].step * position
    if feed.take:
        channel = take(named.name(place), channel)

    shapes = [wiring.shape if each == INPUT else wiring.layers[each].shape for each in feed.sources]

    def read(index: int, channel: Index) -> Expr:
        own = position if shapes[index] == max(shapes) else 0
        return named.value(feed.sources[index], own - int(feed.steps_back[index]), channel)

    indices = range(len(feed.sources))
    if feed.join != "concat":
        members = (read(index, channel) for index in indices)
        return reduce(partial(applied, POOLINGS[feed.join or "sum"]), members)
    widths = (wiring.keys.templates if each == INPUT else wiring.channels[each] for each in feed.sources)
    starts = [0, *accumulate(widths)]
    return sympy.Piecewise(*((read(at, channel - starts[at]), channel < starts[at + 1]) for at in indices))
