"""A box of shallow weights in words."""

from expressive.analysis.counterexample import Counterexample
from expressive.checker.graph.family import is_shared
from expressive.search.depth.rival import rival_name
from expressive.views.summaries.depth import needs, shallow_words
from expressive.views.summary import Row, Summary
from expressive.views.words import counted, headline

_CENTRES = {
    "order": "patch i gives 1 on template 0, and N - i + 1 on any other. "
    "So the first patch that is not template 0 wins every max",
    "shared order": "template d gives d + 1, so the largest template wins every max",
    "additive": "all weights are positive, so no unit is ever off and the score is a sum over the patches",
    "product": "one channel of each layer is on and the others are off, so the score is one product",
    "pattern": "one position of the first layer fires, and only on one pattern, so the score has two values",
    "dead": "the first layer's weights are negative, so no unit fires and the score is constant",
}


def summarize(result: Counterexample) -> Summary:
    net, region, twin, hard = result.network, result.region, result.twin, result.hard
    if region is None or twin is None:
        answer = "unknown" if result.depth.efficiency == "unknown" else "none"
        return Summary(headline(net), (Row("Counterexample", answer, result.reason),))
    sides = (
        f"each of the {region.graph.parameters:,} weights may move either way by {region.radius} of itself"
    )
    centre = "shared order" if region.shape == "order" and is_shared(region.graph) else region.shape
    rival = twin.network
    channels = f"{counted(rival.channels[0], 'channel')} in {rival_name(rival)}"
    rows = [
        Row("A box of weights", detail=f"needs, at every one of its points, only {channels}"),
        Row("centre", detail=_CENTRES[centre], inner=True),
        Row("volume", detail=f"10^{region.log10_volume:,.1f}, which is positive: {sides}", inner=True),
        *[Row("scores", detail="depend on every patch", inner=True)] * region.every_patch,
        Row("twin", detail=shallow_words(rival), inner=True),
    ]
    if hard and hard.shallow_channels == 1:
        rows.append(
            Row(
                "Other weights", detail="are not shown to need more than 1 channel in that rival at this size"
            )
        )
    elif hard:
        rows.append(
            Row("Some weights", detail=needs(net, rival, hard.shallow_channels, hard.rows, hard.rank))
        )
    rows.append(Row("Depth efficiency", detail=result.depth.efficiency))
    note = "--json prints the box, its centre, the twin and the hard weights. --certificate saves the proof."
    return Summary(headline(net), tuple(rows), (note,))
