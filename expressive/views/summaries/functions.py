"""What `universality`, `realize`, `widths` and `dimension` print."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from expressive.checker.graph.graph import build
from expressive.checker.graph.widening import widening_of
from expressive.views.summaries.ranks import bracket_rows
from expressive.views.summary import Row, Summary
from expressive.views.words import (
    ANSWERS,
    ON_TEMPLATES,
    amount,
    between,
    brief,
    chance_below,
    headline,
    somewhere_between,
)

if TYPE_CHECKING:
    from expressive.analysis.dimension import Dimension
    from expressive.analysis.realization import Realization
    from expressive.analysis.universality import Universality
    from expressive.analysis.widths import Widths

_MOST_WEIGHTS_LISTED = 200
_OWN_CHANNELS = {
    True: "With its own {} it does too.",
    False: "With its own {} it does not.",
    None: "Whether it does with its own {} is not known.",
}


def of_universality(result: Universality) -> Summary:
    rows = [universal_and_own_row(result)]
    if result.universal:
        rows.append(Row("how", detail=result.reason, inner=True))
    if result.closed_form:
        rows.append(
            Row(
                "it is enough to have",
                detail="channels in each layer",
                formula=result.closed_form,
                inner=True,
            )
        )
    if result.least_width is not None:
        needed = (
            f"at least {brief(result.least_width)}: with fewer channels in every layer, its functions fill "
            "too few dimensions. This many may still not be enough"
        )
        if result.least_width_failure:
            needed += f" (not proved, but right except with {chance_below(result.least_width_failure)})"
        rows.append(Row("it needs", detail=needed, inner=True))
    if result.universal is not False:
        rows.append(Row("with its own", detail=result.widths_reason, inner=True))
    return Summary(headline(result.network), rows)


def universal_and_own_row(result: Universality) -> Row:
    """The verdict and, unless it is no, whether the network's own channels suffice."""
    row, channels = universal_row(result), set(result.network.channels)
    if result.universal is False or (result.universal is None and result.widths_suffice is None):
        return row
    own = brief(min(channels)) if len(channels) == 1 and result.channels and not result.factor else "channels"
    return row._replace(detail=f"{row.detail} {_OWN_CHANNELS[result.widths_suffice].format(own)}")


def universal_row(result: Universality) -> Row:
    net, everything = result.network, f"every function of the {ON_TEMPLATES}"
    if net.outputs > 1:
        everything += f", for all {net.outputs:,} scores at once"
    if result.universal is None:
        sentence = f"It is not known whether enough channels let it compute {everything}: {result.reason}."
    elif result.channels is None:
        sentence = f"No number of channels lets it compute {everything}: {result.reason}."
    elif result.factor is None:
        sentence = f"With enough channels ({brief(result.channels)}) it computes {everything}."
    else:
        sentence = f"With {widening_of(build(net)).words(result.channels, brief)}, it computes {everything}."
    return Row("Universal", ANSWERS[result.universal], sentence, point=True)


def of_realization(result: Realization) -> Summary:
    title, rows = headline(result.network), _realizable_rows(result)
    if result.weights is None or result.needed is None:
        return Summary(title, rows)
    channels, needed = (",".join(map(str, widths)) for widths in (result.network.channels, result.needed))
    used = "" if needed == channels else f", of which {needed} are used"
    rows.append(Row("channels", detail=f"{channels}{used}", inner=True))
    count = build(result.network).parameters
    if count <= _MOST_WEIGHTS_LISTED:
        return Summary(title, rows, listing=json.dumps(result.weights.describe()))
    return Summary(title, rows, [f"--out FILE saves the {count:,} weights, and --json prints them."])


def _realizable_rows(result: Realization) -> list[Row]:
    scores = f"exactly these scores to the {ON_TEMPLATES}"
    sentence, label = {
        True: (f"With the channels below, some weights give {scores}.", "how"),
        False: (f"No weights give {scores}, however many channels there are.", "because"),
        None: (f"It is not known whether any channels and weights give {scores}.", "so far"),
    }[result.realizable]
    point = Row("Realizable", ANSWERS[result.realizable], sentence, point=True)
    return [point, Row(label, detail=result.reason, inner=True)]


def of_widths(result: Widths) -> Summary:
    rows = _realizable_rows(result.realization)
    if result.realizable is not False:
        rows.append(Row("Channels", detail="Each layer needs this many channels:", point=True))
        for index, layer in enumerate(result.layers):
            lower, upper = layer.lower, layer.upper
            value = f"at least {amount(lower)}" if upper is None else between(int(lower), upper)
            rows.append(Row(f"layer {index}", value, layer.reason, inner=True))
    if better := result.suggestion:
        tree, channels = str(better.tree).replace(" ", ""), ",".join(map(str, better.channels))
        point = f"A better order of pooling gives these scores with --tree '{tree}' --channels {channels}"
        rows.append(Row("Better tree", detail=point, point=True))
    has_gap = result.realizable and any(layer.lower != layer.upper for layer in result.layers)
    note = "A lower bound holds however wide the other layers are. The upper bounds suffice together."
    return Summary(headline(result.network), rows, [note] if has_gap else [])


def of_dimension(result: Dimension) -> Summary:
    net, is_full, entries = result.network, result.lower == result.entries, brief(result.entries)
    if net.real:
        things, space = "polynomials", f"All polynomials that its degrees allow would take {entries}."
        if is_full:
            space += " So its own fill a set of positive volume among them."
    else:
        things, space = "functions", f"All functions of those inputs would take {entries}."
        if result.upper < result.entries:
            space += " So these channels are not universal: they cannot compute every function."
        elif is_full:
            space += " A network that computes them all must reach that, but reaching it is no proof."
    together = f", with all {net.outputs:,} scores together," if net.outputs > 1 else ""
    bracket = (result.lower, result.upper)
    start = "The" if net.real else f"On {ON_TEMPLATES}, the"
    point = f"{start} set of {things} that it computes{together} has dimension {somewhere_between(*bracket)}."
    rows = [Row("Dimension", between(*bracket), f"{point} {space}", point=True), *bracket_rows(result)]
    meaning = (
        "The dimension counts the independent ways in which a small change of the "
        f"{brief(result.parameters)} weights can change the function, at almost all weights."
    )
    return Summary(headline(net), rows, [result.advice, meaning] if result.advice else [meaning])
