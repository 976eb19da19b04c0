"""Weights and a tile for a stretched family. They are only proposed, and the rule `family` replays them."""

from collections.abc import Iterator
from math import prod

from expressive.checker.description.architectures.layer_list import INPUT, LayerTable
from expressive.checker.graph.stretched import Stretched
from expressive.checker.rules.family.copies import Entry, InCopies, Tile
from expressive.checker.rules.family.heads import only_head

Entries = tuple[Entry, ...]

_TILES: tuple[Tile, ...] = ("x", "y"), ("x", "0", "y"), ("x", "0", "0", "y"), ("x", "0", "0", "0", "y")
_COPY: Entries = (Entry(0, 0, 1),)
_SUM: Entries = (Entry(0, 0, 1), Entry(0, 1, 1))


def proposed_copies(family: Stretched) -> Iterator[InCopies]:
    if family.wiring == "recurrence":
        yield _no_two_ones(family)
    elif family.wiring == "steps":
        yield from _flags(family)
    elif (head := only_head(family)) is not None:
        yield from _sums_of_bits(family, head)


def _no_two_ones(family: Stretched) -> InCopies:
    """Under products or minima, the state is the last patch, until two bits 1 in a row make it zero.

    A later layer reads the sum of those two channels, which is 1 or 0.
    """
    of_patch = Entry(0, 0, 1), Entry(1, 1, 1)
    of_state = *_SUM, Entry(1, 0, 1)
    matrices, reader = [of_patch, of_state], _SUM
    for layer in family.graph.net.layers[1:] if family.graph.net.tree is None else ():
        needs_state = layer.pooling.has_any("product", "minimum")
        matrices += [reader, _COPY if needs_state else ()]
        reader = _COPY
    return InCopies((*matrices, reader), ("x", "y", "0"))


def _flags(family: Stretched) -> Iterator[InCopies]:
    """A flag on channel 0 is raised by two bits 1 in a row, and stays up. Later layers copy it.

    The slots are those of an Elman network or a state-space model, by name or as a layer list.
    """
    for first, later in ((_RELU_FLAG, (_COPY, ())), (_SELECTIVE_FLAG, ((), _COPY, _COPY))):
        layers, left_over = divmod(len(family.graph.slots) - 1 - len(first), len(later))
        if layers >= 0 and not left_over:
            yield InCopies((*first, *later * layers, _COPY), ("x", "y", "0"))


def _entries(*rows: tuple[int, int]) -> Entries:
    return tuple(Entry(i, j, value) for i, row in enumerate(rows) for j, value in enumerate(row) if value)


# Channel 1 counts the bits 1 in a row, until the flag is up. The flag becomes ReLU(2 flag + count - 1).
_RELU_FLAG = _entries((-1, -1), (-2, 1)), _entries((2, 1), (-1, 1))
# The first layer passes on an alarm, and the constant 1. The flag becomes (1 - alarm) flag + alarm.
_SELECTIVE_FLAG = (
    *(_entries((0, 1)), _entries((1, -1), (1, 1)), _entries((0, -1), (1, 1))),
    *(_entries((-1, 1)), _entries((1, 0)), _entries((0, 1))),
)


def _sums_of_bits(family: Stretched, head: int) -> Iterator[InCopies]:
    """Channel 0 adds up all its taps. A position that sees both bits then stands out from the others."""
    levels = (4, 1) if family.tables[head].layer.pooling.has("minimum") else (1, 4)
    matrices = [
        _all_taps(table, levels) if place <= head else ()
        for place, table in enumerate(family.tables)
        if table.owner == place
    ]
    for tile in _TILES:
        for axis in range(len(family.step)):
            yield InCopies((*matrices, ()), tile, axis)


def _all_taps(table: LayerTable, levels: tuple[int, int]) -> Entries:
    """Templates 0 and 1 count as the two `levels`."""
    width = table.feed.channels // table.layer.groups
    weights = levels[:width] if table.feed.sources[0] == INPUT else (1,)
    taps = prod(slide.size for slide in table.layer.kernel)
    return tuple(
        Entry(0, tap * width + channel, weight)
        for tap in range(taps)
        for channel, weight in enumerate(weights)
    )
