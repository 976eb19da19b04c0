"""A whole analysis in words."""

from expressive.analysis.overview import Analysis
from expressive.views.summaries import depth, rank, universality
from expressive.views.summary import Summary
from expressive.views.words import headline


def summarize(result: Analysis) -> Summary:
    rows = (
        *universality.verdict_rows(result.universality),
        *depth.verdict_rows(result.depth),
        *map(rank.headline_row, result.ranks.values(), result.ranks),
    )
    notes = []
    if (outputs := result.network.outputs) > 1:
        notes.append(
            f"Universality is about all {outputs:,} scores together. The rest is about any one alone."
        )
    return Summary(headline(result.network), rows, tuple(notes))
