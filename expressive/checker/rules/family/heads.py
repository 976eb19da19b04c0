"""Stretched families whose rank grows by weights that are no evidence. See proofs/family.md.

Those weights depend on N, or are always the same. Each construction uses channel 0, and at most channel 1.
"""

from math import prod

from ...description.architectures.layer_list import INPUT, LayerTable
from ...graph.stretched import Stretched
from .coupling import subtracts_neighbours


def only_head(family: Stretched) -> int | None:
    """The place of the first head, if the tables after it can hand its channel 0 on to the score."""
    heads = [place for place, table in enumerate(family.tables) if table.layer.reach != "local"]
    if not heads or prod(family.tables[heads[0]].layer.shape) > 1:
        return None
    later = list(enumerate(family.tables))[heads[0] + 1 :]
    last_activation = family.graph.output_activation
    if last_activation and not last_activation.has("fixes_positives"):
        return None
    return heads[0] if all(_hands_on(place, table) for place, table in later) else None


def _hands_on(place: int, table: LayerTable) -> bool:
    """It has one position, one tap of which reads the table before it. It keeps non-negative numbers."""
    layer = table.layer
    reads_all = table.feed.sources == (place - 1,) and not table.feed.take and table.owner in (None, place)
    has_tap = all(each.before in range(0, each.size * each.dilation, each.dilation) for each in layer.kernel)
    has_one_position = table.positions == prod(layer.shape) == 1
    return reads_all and has_tap and has_one_position and layer.activation.has("fixes_positives")


def stretched_grows(family: Stretched) -> bool:
    graph = family.graph
    keeps_zero_apart = all(pooling.has_any("maximum", "additive") for pooling in family.poolings)
    if graph.templates == 1 or not (graph.activations_are("fixes_positives") and keeps_zero_apart):
        return False
    if family.wiring == "recurrence":
        return _state_escapes(family)
    head = only_head(family)
    is_tied = any(table.owner not in (None, place) for place, table in enumerate(family.tables))
    if head is None or is_tied or any(table.feed.take for table in family.tables):
        return False
    layer = family.tables[head].layer
    compares_numbers = layer.reach == "full" and layer.activation.rectifies
    return compares_numbers or _gathers_alarms(family, head)


def _state_escapes(family: Stretched) -> bool:
    """The first cell doubles a number and cuts it off at a floor. It escapes after two bits 1 in a row."""
    first = family.graph.net.layers[0]
    return family.graph.channels[0] > 1 and (first.pooling.has("maximum") or first.activation.rectifies)


def _gathers_alarms(family: Stretched, head: int) -> bool:
    """The first table is positive where two neighbours are 1. A maximum or a later ReLU tells if any are."""
    stem, *others = family.tables
    is_only_reader = not any(INPUT in table.feed.sources for table in others)
    if not (is_only_reader and stem.layer.reach != "full" and subtracts_neighbours(stem)):
        return False
    layer = family.tables[head].layer
    if layer.reach == "global" and layer.pooling.has("maximum"):
        return True
    return any(_is_threshold(family, place) for place in range(head + 1, len(family.tables)))


def _is_threshold(family: Stretched, place: int) -> bool:
    """Its ReLU can take the alarms from a constant: its bias, or else channel 1 of all the tables below."""
    *below, table = family.tables[: place + 1]
    if table.owner is None or not table.layer.activation.rectifies:
        return False
    has_two_channels = all(each.channels > 1 and each.layer.groups == 1 for each in below)
    return table.layer.bias or (has_two_channels and table.layer.groups == 1)
