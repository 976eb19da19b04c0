"""A realization in words."""

import json

from expressive.analysis.realization import Realization
from expressive.checker.graph.graph import build
from expressive.views.summaries.universality import ANSWERS
from expressive.views.summary import Row, Summary
from expressive.views.words import headline

MAX_LISTED = 200


def verdict_row(result: Realization) -> Row:
    detail = {True: "exactly, on the template grid", False: "with any widths", None: "undecided"}
    return Row("Realizable", ANSWERS[result.realizable], f"{detail[result.realizable]}: {result.reason}")


def summarize(result: Realization) -> Summary:
    title, rows = headline(result.network), [verdict_row(result)]
    if result.weights is None or result.needed is None:
        return Summary(title, tuple(rows))
    channels, needed = (",".join(map(str, widths)) for widths in (result.network.channels, result.needed))
    rows.append(Row("channels", channels, "" if needed == channels else f"of which {needed} are used", True))
    if (count := build(result.network).parameters) <= MAX_LISTED:
        return Summary(title, tuple(rows), listing=json.dumps(result.weights.describe()))
    return Summary(title, tuple(rows), (f"--out FILE saves the {count:,} weights, and --json prints them.",))
