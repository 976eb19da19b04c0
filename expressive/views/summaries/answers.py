"""Answers about a model's architecture in words."""

from dataclasses import replace

from expressive.interop.answers import EnclosedRank, ModelAnalysis
from expressive.views.summaries import overview, rank
from expressive.views.summaries.model import cautions, scope
from expressive.views.summary import Summary
from expressive.views.words import headline


def summarize(result: EnclosedRank | ModelAnalysis) -> Summary:
    if isinstance(result, EnclosedRank):
        rows = (rank.headline_row(result), *rank.bracket_rows(result))
        return Summary(headline(result.network), rows, (result.advice,) if result.advice else ())
    summary, model = overview.summarize(result), result.model
    notes = (f"{scope(model)} They say nothing of its trained weights.", *cautions(model), *summary.notes)
    return replace(summary, title=f"The architecture of {model.label}. {summary.title}", notes=notes)
