"""An export in words."""

from expressive.interop.export import Export, inexact_notes
from expressive.views.summary import Row, Summary
from expressive.views.words import amount, headline


def summarize(result: Export) -> Summary:
    shapes = f"one-hot {['batch', *result.input_shape]} to {['batch', result.network.outputs]}"
    rows = (
        Row("Saved", detail=str(result.path)),
        Row("Maps", detail=shapes.replace("'", "")),
        Row("Operators", detail=amount(result.operators)),
        Row("Weights", detail=f"{result.dtype}, {'rounded' if result.rounded else 'exact'}"),
        Row("Scores", detail=f"computed in {result.dtype}, so they may be rounded"),
    )
    notes = tuple(inexact_notes(result.rounded, result.underflows, result.dtype))
    return Summary(headline(result.network), rows, notes)
