"""What `depth`, `counterexample` and `contains` print."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from expressive.analysis.depth import rival_of
from expressive.analysis.result import REFUTED
from expressive.checker.graph.graph import Graph, build
from expressive.checker.statements.depth import is_wider
from expressive.checker.statements.rival import channels_for_box, is_dense, is_shallow, rank_per_channel
from expressive.inputs.network import Network
from expressive.search.depth.rival import rival_kind, rival_name
from expressive.views.summary import Row, Summary
from expressive.views.words import (
    ALMOST_ALL,
    ANSWERS,
    LONGEST_HELD,
    ON_TEMPLATES,
    QUANTIFIERS,
    RANK_OF_A_PARTITION,
    brief,
    configuration,
    counted,
    headline,
    long_weights,
    partition,
    two_sides,
)

if TYPE_CHECKING:
    from expressive.analysis.contains import Containment
    from expressive.analysis.counterexample import Counterexample, Hard
    from expressive.analysis.depth import Depth
    from expressive.checker.rules.embed import Place

_SHALLOW = "one hidden layer of unshared 1x1 convolutions"
_CENTRES = {
    "order": "the first layer turns template 0 into 1, and any other template into "
    "a larger number, the larger the earlier its patch is. So the first such patch wins every max",
    "shared order": "the first layer turns template d into d + 1, so the largest template wins every max",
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
_COMPUTES = {
    True: "With its own channels, the first computes every function that the second does",
    False: "The second computes a function that the first, with its own channels, cannot",
    None: "To contain it, the first must compute every function that the second does",
}
_AS_N_GROWS = "as the number N of patches grows"
_EFFICIENCY = {
    "complete": f"Depth efficiency is complete: {_AS_N_GROWS},",
    "incomplete": f"Depth efficiency is incomplete: {_AS_N_GROWS},",
    "none": "Depth is not efficient here:",
    "unknown": f"Depth efficiency, the gain from depth {_AS_N_GROWS}, is unknown:",
}
_WHAT_A_COUNTEREXAMPLE_IS = (
    "A counterexample shows that only some weights gain from depth. To copy those, a network with fewer "
    "layers must be wide, but a narrow one is enough for a region of other weights, of positive volume."
)
ABOUT_TEMPLATES = f"All of this is about {ON_TEMPLATES}."
_LONGEST_WEIGHTS = 600  # In characters.
_MOST_SLOTS = 12


def _needs(rival: Network, channels: int | str, start: str) -> str:
    """The sentence that says how wide the rival must be. Its `start` names the weights of the network."""
    bits = f", with {rival.weight_bits}-bit weights" if rival.weight_bits else ""
    other = f"{rival_kind(rival)} (the rival{bits})"
    if isinstance(channels, str):
        return f"{start}, {other} cannot compute the same function with any number of channels."
    if channels == 1:
        return f"At this size, its weights are not shown to need more than 1 channel in {other}."
    graph = build(rival)
    place = "" if is_shallow(graph) or is_dense(graph) else " in some layer"
    needed = f"at least {counted(channels, 'channel')}{place}"
    return f"{start}, {other} needs {needed} to compute the same function."


def _because(net: Network, rival: Network, found: Depth | Hard, weights: str) -> list[Row]:
    """The evidence for the sentence of `_needs`."""
    if found.shallow_channels == 1:
        return []
    why = f"{weights} make two patches interact, and that rival only adds up a term for each patch"
    if found.rank is not None:
        rank = f"a rank of at least {brief(found.rank)} for the partition {partition(net, found.rows)}"
        why = f"{weights} give {rank}. {_limit_of_rival(rival, found)}"
    return [Row("because", detail=why, inner=True)]


def _limit_of_rival(rival: Network, found: Depth | Hard) -> str:
    if found.shallow_channels == "infinite":
        return "That rival cannot reach this rank at any width"
    each = rank_per_channel(build(rival), found.rows)
    if each is None:
        return "With fewer channels, that rival cannot reach this rank"
    bias = ", and its output bias at most 1" if rival.output_bias else ""
    return f"Each channel of that rival adds at most {brief(each)} to its rank{bias}"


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
    start = "The rival is the network that must compute the same function"
    if bits := rivals[0].weight_bits:
        start += f", also with {bits}-bit weights"
    if not is_shallow(build(rivals[0])):
        return f"{start}. In each {part}, it is {rival_kind(rivals[0])} with the same operators."
    operators = "; ".join(map(configuration, rivals))
    return f"{start}: {_SHALLOW}, with {_biases(rivals[0])}. By {part}, it is {operators}."


def depth_rows(result: Depth, evidence: bool = True) -> list[Row]:
    """What holds at this size, and the verdict as N grows. That comes first only if it says more."""
    rival = result.rival
    if rival is None:
        return _growth_rows(result)
    with_box = evidence or result.efficiency != "incomplete"  # That verdict tells of the box too.
    own = [_size_row(result, rival, with_box), *_rival_rows(rival, result.shallow_channels)]
    if evidence:
        own += _because(result.network, rival, result, hard_weights(result))
    if evidence and (bits := long_depth_bits(result)):
        own.append(Row("long weights", detail=long_weights(bits), inner=True))
    if result.advice:
        own.append(Row("why so few", detail=result.advice, inner=True))
    if result.efficiency == "unknown" or is_wider(result.shallow_channels, build(result.network)):
        return own + _growth_rows(result, rival)
    return _growth_rows(result) + own


def long_depth_bits(result: Depth) -> int:
    """The length of the weights behind the rival's bound if no framework holds them, and else 0."""
    bits = result.witness_bits or 0
    return bits if result.rival and bits > LONGEST_HELD and not result.network.weight_bits else 0


def _growth_rows(result: Depth, named: Network | None = None) -> list[Row]:
    """A rival that an earlier sentence has `named` is not described again."""
    reason = result.reason
    if named:
        reason = reason.replace(rival_name(named), "that rival").replace(rival_kind(named), "that rival")
    sentence = f"{_EFFICIENCY[result.efficiency]} {reason}."
    rows = [Row("Depth efficiency", result.efficiency, sentence, point=True)]
    if result.family:
        rows.append(Row("that is for", detail=result.family, inner=True))
    if result.rank_growth:
        detail = "grows at most as a polynomial in N, for all weights: few patches meet in any one term"
        rows.append(Row("the rank", detail=detail, inner=True))
    return rows


def _size_row(result: Depth, rival: Network, with_box: bool) -> Row:
    graph, start = build(result.network), "At this size, for"
    if result.at_this_size:
        layer = "each layer" if len(set(graph.channels)) == 1 else "its widest layer"
        start = f"This network has {counted(max(graph.channels), 'channel')} in {layer}. For"
    sentences = [_needs(rival, result.shallow_channels, f"{start} {hard_weights(result)}")]
    if with_box and result.region and (width := channels_for_box(graph, build(rival), result.region.shape)):
        weights = "some weights" if result.shallow_channels == 1 else "other weights"
        easy = f"For {weights}, in a region of positive volume, it needs only {counted(width, 'channel')}"
        if result.region.shape == "dead":
            easy += ", since their score is constant"
        if _is_default_rival(graph, rival):
            easy += ": see `expressive counterexample`"
        sentences.append(f"{easy}.")
    return Row("At this size", result.at_this_size or "", " ".join(sentences), point=True)


def _is_default_rival(graph: Graph, rival: Network) -> bool:
    """`counterexample` knows no other."""
    default = rival_of(graph, None)
    return default is not None and default.net.same_as(rival)


def hard_weights(result: Depth) -> str:
    bits = result.network.weight_bits
    return QUANTIFIERS[result.of] if bits is None else f"some {bits}-bit weights"


def _rival_rows(rival: Network, needed: int | str) -> list[Row]:
    rows, graph = [Row("the rival", detail=_rival_words(rival), inner=True)], build(rival)
    if is_shallow(graph) or (is_dense(graph) and rival.channels == (1,)):
        return rows
    if isinstance(needed, int) and max(rival.channels) < needed:
        widest = counted(max(rival.channels), "channel")
        rows.append(Row("as given", detail=f"it is too narrow: its widest layer has {widest}", inner=True))
    return rows


def of_depth(result: Depth) -> Summary:
    rows, notes = depth_rows(result), [ABOUT_TEMPLATES]
    labels = [row.label for row in rows]
    if "because" in labels and result.closed_form:
        formula = Row("as a formula", formula=result.closed_form, inner=True)
        rows.insert(labels.index("because") + 1, formula)
    if "because" in labels and result.rank is not None:
        notes.append(RANK_OF_A_PARTITION)
    if result.efficiency == "complete" or ("because" in labels and result.of == "almost-all"):
        notes.append(ALMOST_ALL)
    return Summary(headline(result.network), rows, [" ".join(notes)])


def of_counterexample(result: Counterexample) -> Summary:
    net, rival, hard = result.network, result.depth.rival, result.hard
    if not result.found:
        answer, start = "unknown", "No counterexample was found, but there may be one:"
        if result.status == REFUTED:
            lasting = " that lasts as the network grows" if result.depth.efficiency != "unknown" else ""
            answer, start = "none", f"There is no counterexample{lasting}, since"
        rows = [Row("Counterexample", answer, f"{start} {result.reason}.", point=True)]
        if result.status == REFUTED and result.depth.efficiency != "unknown" and result.depth.family:
            rows.append(Row("that is for", detail=result.depth.family, inner=True))
        return Summary(headline(net), rows, [f"{_WHAT_A_COUNTEREXAMPLE_IS} {ABOUT_TEMPLATES}"])
    assert rival is not None, "a box is for a rival"
    rows = _box_rows(result, rival)
    if hard:
        need = _needs(rival, hard.shallow_channels, "For some other weights")
        rows += [Row("Other weights", detail=need, point=True), *_because(net, rival, hard, "some weights")]
    if result.depth.at_this_size == "incomplete":
        detail = (
            "incomplete: some weights need more channels in that rival than this network has, but "
            "those in the box do not"
        )
        rows.append(Row("at this size", detail=detail, inner=True))
    notes = [
        ABOUT_TEMPLATES,
        "--json prints the box, its centre, the twin and the other weights. --certificate saves the proof.",
    ]
    return Summary(headline(net), rows + _growth_rows(result.depth, rival), notes)


def _box_rows(result: Counterexample, rival: Network) -> list[Row]:
    region, twin = result.region, result.twin
    assert region is not None and twin is not None, "a box was found"
    point = (
        f"For all weights in one box, {rival_kind(rival)} (the rival) computes the same function "
        f"with only {counted(twin.network.channels[0], 'channel')}. "
        "A box gives each weight an interval of its own."
    )
    centre = "shared order" if region.shape == "order" and region.graph.shares_weights else region.shape
    moves = f"each of the {region.graph.parameters:,} weights may change by up to {region.radius} of itself"
    if region.zero_radius:
        moves += f", and a zero by {region.zero_radius}"
    volume = f"10^{region.log10_volume:,.1f}. That is positive, so random weights can fall inside"
    rows = [
        Row("A box of weights", detail=point, point=True),
        Row("centre", detail=_CENTRES[centre], inner=True),
        Row("intervals", detail=moves, inner=True),
        Row("volume", detail=volume, inner=True),
    ]
    if region.every_patch:
        rows.append(Row("scores", detail="depend on every patch", inner=True))
    elif region.shape == "pattern":
        rows.append(Row("scores", detail="are not constant", inner=True))
    return [*rows, Row("narrow twin", detail=_rival_words(twin.network), inner=True)]


def of_containment(result: Containment) -> Summary:
    point = f"{_COMPUTES[result.contains]}, on {ON_TEMPLATES}."
    rows = [
        Row("Contains", ANSWERS[result.contains], point, point=True),
        Row("first", detail=headline(result.network), inner=True),
        Row("second", detail=headline(result.other), inner=True),
        Row("so far" if result.contains is None else "because", detail=result.reason, inner=True),
    ]
    if result.rows is not None:
        rows.append(Row("partition", detail=two_sides(result.other, result.rows), inner=True))
    slots = result.map or ()
    for slot, places in enumerate(slots[:_MOST_SLOTS]):
        held = " or ".join(dict.fromkeys(_held(result.other, place) for place in places))
        detail = f"holds {held}, with zeros in any other channels"
        rows.append(Row(_slot_name(result.network, slot), detail=detail, inner=True))
    if len(slots) > _MOST_SLOTS:
        rows.append(Row("...", detail="--json has the whole map", inner=True))
    depth = result.depth
    if result.efficient and depth and depth.rival:
        need = _needs(depth.rival, depth.shallow_channels, f"For {hard_weights(depth)} of the first")
        point = f"The first network is also expressively efficient over the second. {need}"
        rows.append(Row("Efficient", "yes", point, point=True))
        rows += _because(depth.network, depth.rival, depth, hard_weights(depth))
        rows += _growth_rows(depth, depth.rival)
    if result.weights is None:
        return Summary(_CONTAINS[result.contains], rows)
    weights = json.dumps(result.weights.describe(), separators=(",", ":"))
    shown = weights if len(weights) <= _LONGEST_WEIGHTS else "too long to show; use --json"
    return Summary(_CONTAINS[result.contains], rows, listing=f"Such weights of the second: {shown}")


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
