"""What `universality`, `realize`, `widths` and `dimension` print."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from expressive.checker.graph.graph import build
from expressive.checker.graph.widening import widening_of
from expressive.views.summaries.ranks import bracket_rows
from expressive.views.summary import Row, Summary
from expressive.views.words import ANSWERS, amount, between, counted, headline

if TYPE_CHECKING:
    from expressive.analysis.dimension import Dimension
    from expressive.analysis.realization import Realization
    from expressive.analysis.universality import Universality
    from expressive.analysis.widths import Widths

_MOST_WEIGHTS_LISTED = 200


def of_universality(result: Universality) -> Summary:
    rows = universality_rows(result)
    if result.universal:
        rows.insert(1, Row("how", detail=result.reason, inner=True))
    if result.closed_form:
        rows.insert(2, Row("formula", formula=result.closed_form, inner=True))
    if result.least_width is not None:
        caveat = "fewer channels leave the dimension short of full; this many may still not be enough"
        if result.least_width_failure:
            caveat += f" (not proved: wrong with probability at most {result.least_width_failure:.2g})"
        rows.append(Row("at least", amount(result.least_width), caveat, inner=True))
    return Summary(headline(result.network), rows)


def universality_rows(result: Universality) -> list[Row]:
    """The verdict and, unless it is no, whether the given widths suffice."""
    if result.universal is False:
        return [universal_row(result)]
    given = Row("given channels", ANSWERS[result.widths_suffice], result.widths_reason, inner=True)
    return [universal_row(result), given]


def universal_row(result: Universality) -> Row:
    if result.channels is None:
        return Row("Universal", ANSWERS[result.universal], f"on the template grid: {result.reason}")
    net, verb = result.network, "realizes" if result.channels == 1 else "realize"
    entries = counted(net.templates**net.size, "entry", "entries")
    detail = f"{counted(result.channels, 'channel')} {verb} any tensor on the template grid ({entries})"
    if result.factor is not None:
        widths = widening_of(build(net)).words(result.channels, amount)
        detail = f"with {widths}, it realizes any tensor on the template grid ({entries})"
    if net.outputs > 1:
        detail += f", for each of the {net.outputs:,} scores at once"
    return Row("Universal", "yes", detail)


def of_realization(result: Realization) -> Summary:
    title, rows = headline(result.network), [_realizable_row(result)]
    if result.weights is None or result.needed is None:
        return Summary(title, rows)
    channels, needed = (",".join(map(str, widths)) for widths in (result.network.channels, result.needed))
    used = "" if needed == channels else f"of which {needed} are used"
    rows.append(Row("channels", channels, used, inner=True))
    count = build(result.network).parameters
    if count <= _MOST_WEIGHTS_LISTED:
        return Summary(title, rows, listing=json.dumps(result.weights.describe()))
    return Summary(title, rows, [f"--out FILE saves the {count:,} weights, and --json prints them."])


def _realizable_row(result: Realization) -> Row:
    detail = {True: "exactly, on the template grid", False: "with any widths", None: "undecided"}
    return Row("Realizable", ANSWERS[result.realizable], f"{detail[result.realizable]}: {result.reason}")


def of_widths(result: Widths) -> Summary:
    rows = [_realizable_row(result.realization)]
    if result.realizable is not False:
        for index, layer in enumerate(result.layers):
            lower, upper = layer.lower, layer.upper
            value = f"at least {amount(lower)}" if upper is None else between(int(lower), upper)
            rows.append(Row(f"Channels, layer {index}", value, layer.reason))
    if better := result.suggestion:
        tree, channels = str(better.tree).replace(" ", ""), ",".join(map(str, better.channels))
        rows.append(Row("Better tree", detail=f"--tree '{tree}' --channels {channels}"))
    has_gap = result.realizable and any(layer.lower != layer.upper for layer in result.layers)
    note = "A lower bound holds however wide the other layers are. The upper bounds suffice together."
    return Summary(headline(result.network), rows, [note] if has_gap else [])


def of_dimension(result: Dimension) -> Summary:
    net, is_full = result.network, result.lower == result.entries
    notes = [result.advice] if result.advice else []
    if net.real:
        things, space = "polynomials", Row("Coefficients", amount(result.entries), "that their degrees allow")
        if is_full:
            notes.append("They fill a set of positive volume in that space.")
    else:
        things, space = "tensors", Row("Tensor entries", amount(result.entries))
        if result.upper < result.entries:
            notes.append("The dimension is below the number of entries, so these widths are not universal.")
        elif is_full:
            notes.append("The dimension is full. That is needed for universality, but does not prove it.")
    if net.outputs > 1:
        things += f" of all {net.outputs:,} scores together"
    about = f"of the realizable {things}, at almost all weights"
    rows = [Row("Dimension", between(result.lower, result.upper), about), *bracket_rows(result)]
    return Summary(headline(net), [*rows, Row("Weights", amount(result.parameters)), space], notes)
