"""What `depth`, `counterexample` and `contains` print."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from expressive.analysis.depth import rival_of
from expressive.analysis.result import REFUTED
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows
from expressive.checker.statements.depth import is_wider
from expressive.checker.statements.rival import channels_for_box, is_dense, is_shallow
from expressive.inputs.network import Network
from expressive.search.depth.rival import rival_name
from expressive.views.summary import Row, Summary
from expressive.views.words import (
    ANSWERS,
    LONGEST_HELD,
    QUANTIFIERS,
    amount,
    configuration,
    counted,
    headline,
    long_weights,
    partition,
)

if TYPE_CHECKING:
    from expressive.analysis.contains import Containment
    from expressive.analysis.counterexample import Counterexample
    from expressive.analysis.depth import Depth
    from expressive.checker.rules.embed import Place

_SHALLOW = "one hidden layer of unshared 1x1 convolutions"
_CENTRES = {
    "order": "patch i gives 1 on template 0, and N - i + 1 on any other. "
    "So the first patch that is not template 0 wins every max",
    "shared order": "template d gives d + 1, so the largest template wins every max",
    "additive": "all weights are positive, so no unit is ever off and the score is a sum over the patches",
    "product": "one channel of each layer is on and the others are off, so the score is one product",
    "pattern": "one position of the first layer fires, and only on one pattern, so the score has two values",
    "dead": "each path from a patch meets a unit that never fires, so the score is constant",
}
_CONTAINS = {
    True: "The first network contains the second",
    False: "The first network does not contain the second",
    None: "It is not known whether the first network contains the second",
}
_LONGEST_WEIGHTS = 600  # In characters.
_MOST_SLOTS = 12


def _needs(net: Network, rival: Network, channels: int | str, rows: Rows, rank: int | None) -> str:
    """Such as "need at least 9 channels in the rival, a shallow ... (their rank is 81 or more for ...)"."""
    why = "two patches interact"
    if rank is not None:
        why = f"their rank is {amount(rank)} or more for {partition(net, rows)}"
    if isinstance(channels, str):
        return f"cannot be matched at any width by {rival_name(rival)} ({why})"
    place = "in" if is_shallow(build(rival)) or is_dense(build(rival)) else "in some layer of"
    return f"need at least {counted(channels, 'channel')} {place} {rival_name(rival)} ({why})"


def shallow_words(rival: Network) -> str:
    """A shallow rival in full, but for its width."""
    return f"{_SHALLOW}, {configuration(rival)} of all patches, with {_biases(rival)}"


def _rival_words(rival: Network) -> str:
    """Any rival in full. The width of a shallow or dense one is left out."""
    graph, bits = build(rival), rival.weight_bits
    weights = "" if bits is None else f". Its hidden weights have {bits} bits"
    if is_shallow(graph):
        return shallow_words(rival) + weights
    if is_dense(graph):
        activation = rival.layers[0].activation.name
        return f"one fully connected hidden layer of {activation} units, with {_biases(rival)}{weights}"
    return headline(rival)


def _biases(rival: Network) -> str:
    kinds = {"a bias in each channel": rival.layers[0].bias, "an output bias": rival.output_bias}
    return " and ".join(kind for kind, is_present in kinds.items() if is_present) or "no biases"


def rivals_note(rivals: Sequence[Network], part: str) -> str:
    """The rivals of one architecture in several configurations. Each has its `part` of a table or figure."""
    if not is_shallow(build(rivals[0])):
        return f"In each {part}, the channels are those of {rival_name(rivals[0])} with the same operators."
    operators = "; ".join(map(configuration, rivals))
    return f"The shallow rival is {_SHALLOW}, with {_biases(rivals[0])}. By {part}, it is {operators}."


def depth_rows(result: Depth) -> list[Row]:
    """The verdict as N grows, and what holds at this size. Whichever is decided comes first."""
    growth, rival = _growth_rows(result), result.rival
    if rival is None:
        return growth
    own = _size_rows(result, rival)
    leads = result.efficiency == "unknown" and is_wider(result.shallow_channels, build(result.network))
    return (own + growth if leads else growth + own) + _rival_rows(rival, result.shallow_channels)


def _growth_rows(result: Depth) -> list[Row]:
    rows = [Row("Depth efficiency", result.efficiency, result.reason)]
    if result.family:
        rows.append(Row("the family", detail=result.family, inner=True))
    if result.rank_growth:
        detail = "grows at most as a polynomial in N, for all weights: few patches meet in any one term"
        rows.append(Row("the rank", detail=detail, inner=True))
    return rows


def _size_rows(result: Depth, rival: Network) -> list[Row]:
    graph, rows = build(result.network), []
    if is_wider(result.shallow_channels, graph):
        own = counted(max(graph.channels), "channel")
        wider = f"need a rival that is wider than this network's {own}"
        details = {
            "complete": f"almost all weights {wider}",
            "incomplete": f"some weights {wider}, but a box of weights of positive volume does not",
            None: f"{_weights_label(result)} need a rival of more than {own}",
        }
        rows.append(Row("At this size", result.at_this_size or "separated", details[result.at_this_size]))
    need = _needs(result.network, rival, result.shallow_channels, result.rows, result.rank)
    if result.witness_bits and result.witness_bits > LONGEST_HELD and not result.network.weight_bits:
        need += f". {long_weights(result.witness_bits)}"
    rows.append(Row(_weights_label(result), detail=need, inner=True))
    if result.region and (width := channels_for_box(graph, build(rival), result.region.shape)):
        detail = f"need only {counted(width, 'channel')} in that rival"
        if result.region.shape == "dead":
            detail += ", since their score is constant"
        if _is_default_rival(graph, rival):
            detail += ": see `expressive counterexample`"
        rows.append(Row("other weights", detail=detail, inner=True))
    if result.advice:
        rows.append(Row("why so few", detail=result.advice, inner=True))
    return rows


def _is_default_rival(graph: Graph, rival: Network) -> bool:
    """`counterexample` knows no other."""
    default = rival_of(graph, None)
    return default is not None and default.net.same_as(rival)


def _weights_label(result: Depth) -> str:
    bits = result.network.weight_bits
    return QUANTIFIERS[result.of] if bits is None else f"some {bits}-bit weights"


def _rival_rows(rival: Network, needed: int | str) -> list[Row]:
    rows, graph = [Row("Rival", detail=_rival_words(rival))], build(rival)
    if is_shallow(graph) or (is_dense(graph) and rival.channels == (1,)):
        return rows
    if isinstance(needed, int) and max(rival.channels) < needed:
        widest = counted(max(rival.channels), "channel")
        rows.append(Row("as given", "too narrow", f"its widest layer has {widest}", inner=True))
    return rows


def of_depth(result: Depth) -> Summary:
    rows = depth_rows(result)
    if result.closed_form:
        place = 1 + next(place for place, row in enumerate(rows) if row.label == _weights_label(result))
        rows.insert(place, Row("formula", formula=result.closed_form, inner=True))
    return Summary(headline(result.network), rows)


def of_counterexample(result: Counterexample) -> Summary:
    net, region, twin, hard = result.network, result.region, result.twin, result.hard
    if region is None or twin is None:
        answer = "none" if result.status == REFUTED else "unknown"
        return Summary(headline(net), [Row("Counterexample", answer, result.reason)])
    rival = result.depth.rival
    assert rival is not None, "a box is for a rival"
    channels = f"{counted(twin.network.channels[0], 'channel')} in {rival_name(rival)}"
    centre = "shared order" if region.shape == "order" and region.graph.shares_weights else region.shape
    weights = f"{region.graph.parameters:,} weights"
    moves = f"each of the {weights} may move either way by {region.radius} of itself"
    if region.zero_radius:
        moves += f", and a zero by {region.zero_radius}"
    rows = [
        Row("A box of weights", detail=f"needs, at every one of its points, only {channels}"),
        Row("centre", detail=_CENTRES[centre], inner=True),
        Row("volume", detail=f"10^{region.log10_volume:,.1f}, which is positive: {moves}", inner=True),
    ]
    if region.every_patch:
        rows.append(Row("scores", detail="depend on every patch", inner=True))
    elif region.shape == "pattern":
        rows.append(Row("scores", detail="are not constant", inner=True))
    rows.append(Row("twin", detail=_rival_words(twin.network), inner=True))
    if hard and hard.shallow_channels == 1:
        detail = "are not shown to need more than 1 channel in that rival at this size"
        rows.append(Row("Other weights", detail=detail))
    elif hard:
        need = _needs(net, rival, hard.shallow_channels, hard.rows, hard.rank)
        rows.append(Row("Some weights", detail=need))
    if result.depth.at_this_size:
        rows.append(Row("At this size", detail=result.depth.at_this_size))
    rows.append(Row("Depth efficiency", detail=result.depth.efficiency))
    note = "--json prints the box, its centre, the twin and the hard weights. --certificate saves the proof."
    return Summary(headline(net), rows, [note])


def of_containment(result: Containment) -> Summary:
    rows = [
        Row("First", detail=headline(result.network)),
        Row("Second", detail=headline(result.other)),
        Row("Contains", ANSWERS[result.contains], result.reason),
    ]
    if result.rows is not None:
        rows.append(Row("partition", detail=partition(result.other, result.rows), inner=True))
    slots = result.map or ()
    for slot, places in enumerate(slots[:_MOST_SLOTS]):
        held = " or ".join(dict.fromkeys(_held(result.other, place) for place in places))
        detail = f"holds {held}, with zeros in any other channels"
        rows.append(Row(_slot_name(result.network, slot), detail=detail, inner=True))
    if len(slots) > _MOST_SLOTS:
        rows.append(Row("...", detail="--json has the whole map", inner=True))
    depth = result.depth
    if result.efficient and depth and depth.rival:
        words = "the first network is expressively efficient over the second"
        rows.append(Row("Efficient", "yes", f"{words}. In the family of {depth.family}: {depth.reason}"))
        need = _needs(depth.network, depth.rival, depth.shallow_channels, depth.rows, depth.rank)
        rows.append(Row(QUANTIFIERS[depth.of], detail=need, inner=True))
    if result.weights is None:
        return Summary(_CONTAINS[result.contains], rows)
    weights = json.dumps(result.weights.describe(), separators=(",", ":"))
    shown = weights if len(weights) <= _LONGEST_WEIGHTS else "too long to show; use --json"
    return Summary(_CONTAINS[result.contains], rows, listing=f"Weights of the second: {shown}")


def _slot_name(net: Network, slot: int) -> str:
    """An entry of the weights. In a chain of layers, each layer has one."""
    hidden_slots = len(build(net).slots) - 1
    if slot == hidden_slots:
        return "output"
    return f"layer {slot}" if hidden_slots == len(net.layers) else f"entry {slot}"


def _held(other: Network, place: Place | None) -> str:
    """What a matrix of the first network holds of the `other` one's weights."""
    if place is None:
        return "zeros"
    held = "the identity" if place.slot is None else f"the second's {_slot_name(other, place.slot)}"
    return held if place.factor == 1 else f"{held} times {place.factor}"
