"""A dimension in words."""

from expressive.analysis.dimension import Dimension
from expressive.views.summaries.rank import bracket_rows
from expressive.views.summary import Row, Summary
from expressive.views.words import amount, between, headline, together


def summarize(result: Dimension) -> Summary:
    real = result.network.real
    things = "polynomials" if real else "tensors"
    rows = (
        Row(
            "Dimension",
            between(result.lower, result.upper),
            f"of the realizable {things}{together(result.network)}, at almost all weights",
        ),
        *bracket_rows(result),
        Row("Weights", amount(result.parameters)),
        Row("Coefficients", amount(result.entries), "that their degrees allow")
        if real
        else Row("Tensor entries", amount(result.entries)),
    )
    notes = [result.advice] if result.advice else []
    if real:
        notes += ["They fill a set of positive volume in that space."] * (result.lower == result.entries)
    elif result.upper < result.entries:
        notes.append("The dimension is below the number of entries, so these widths are not universal.")
    elif result.lower == result.entries:
        notes.append("The dimension is full. That is needed for universality, but does not prove it.")
    return Summary(headline(result.network), rows, tuple(notes))
