"""Singular values in words."""

from expressive.analysis.spectrum import Spectrum
from expressive.views.summaries.depth import shallow_words
from expressive.views.summary import Row, Summary
from expressive.views.words import amount, counted, headline, partition

_SHOWN = 8


def _number(value: float, exponent: int) -> str:
    if not (exponent and value):
        return f"{value:.3g}"
    digits, _, power = f"{value:.2e}".partition("e")
    return f"{digits}e{int(power) + exponent:+}"


def summarize(result: Spectrum) -> Summary:
    values = [_number(value, result.exponent) for value in result.values]
    shown = values if len(values) <= _SHOWN + 2 else [*values[:_SHOWN], "...", values[-1]]
    matrix = "{:,} x {:,}".format(*result.shape) + ("" if result.whole else ", a random submatrix")
    rows = [
        Row("Matrix", detail=f"{partition(result.network, result.rows)}, {matrix}, for {result.of}"),
        Row("Singular values", detail=", ".join(shown)),
        Row("Numerical rank", amount(result.rank), f"values above {result.tolerance:.2g} times the largest"),
    ]
    if result.shallow:
        rival = shallow_words(result.shallow[0].rival)
        detail = f"the rival is {rival}. In the Frobenius norm, it comes no closer than"
        rows.append(Row("Shallow error", detail=detail))
    for bound in result.shallow:
        share = "" if bound.relative is None else f"{bound.relative:.3%} of the norm; "
        detail = f"{share}its rank is at most {amount(bound.rank)}"
        rows.append(
            Row(counted(bound.channels, "channel"), _number(bound.error, result.exponent), detail, inner=True)
        )
    note = "These are floating-point numbers, and prove nothing. `expressive rank` gives the exact rank."
    return Summary(headline(result.network), tuple(rows), (note,))
