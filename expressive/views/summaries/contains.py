"""Whether one network contains another, in words."""

import json

from expressive.analysis.contains import Containment
from expressive.checker.graph.graph import build
from expressive.checker.rules.embed import Place
from expressive.inputs.network import Network
from expressive.views.summaries.depth import needs
from expressive.views.summary import Row, Summary
from expressive.views.words import QUANTIFIERS, headline, partition

_TITLES = {
    True: "The first network contains the second",
    False: "The first network does not contain the second",
    None: "It is not known whether the first network contains the second",
}
_LONGEST_WEIGHTS, _MOST_LINES = 600, 12


def summarize(result: Containment) -> Summary:
    rows = [Row("First", detail=headline(result.network)), Row("Second", detail=headline(result.other))]
    rows.append(Row("Contains", {True: "yes", False: "no", None: "unknown"}[result.contains], result.reason))
    if result.rows is not None:
        rows.append(Row("partition", detail=partition(result.other, result.rows), inner=True))
    listed = [
        Row(_name(result.network, slot), detail=_held(result.other, places), inner=True)
        for slot, places in enumerate(result.map or ())
    ]
    rows += listed[:_MOST_LINES] + [Row("...", detail="--json has the whole map", inner=True)] * bool(
        listed[_MOST_LINES:]
    )
    if result.efficient and (depth := result.depth) and depth.rival:
        words = "the first network is expressively efficient over the second"
        rows.append(Row("Efficient", "yes", f"{words}. In the family of {depth.family}: {depth.reason}"))
        need = needs(depth.network, depth.rival, depth.shallow_channels, depth.rows, depth.rank)
        rows.append(Row(QUANTIFIERS[depth.of], detail=need, inner=True))
    weights = "" if result.weights is None else json.dumps(result.weights.describe(), separators=(",", ":"))
    shown = weights if len(weights) <= _LONGEST_WEIGHTS else "too long to show; use --json"
    return Summary(
        _TITLES[result.contains], tuple(rows), listing=f"Weights of the second: {shown}" * bool(weights)
    )


def _name(net: Network, slot: int) -> str:
    """An entry of the weights. In a chain of layers, each layer has one."""
    slots = len(build(net).slots)
    return "output" if slot == slots - 1 else f"{'layer' if slots == len(net.layers) + 1 else 'entry'} {slot}"


def _held(other: Network, places: tuple[Place | None, ...]) -> str:
    def words(place: Place | None) -> str:
        if place is None:
            return "zeros"
        held = "the identity" if place.slot is None else f"the second's {_name(other, place.slot)}"
        return held + f" times {place.factor}" * (place.factor != 1)

    return f"holds {' or '.join(dict.fromkeys(map(words, places)))}, with zeros in any other channels"
