"""A rank in words."""

from math import log2

from expressive.analysis.dimension import Dimension
from expressive.analysis.rank import Rank
from expressive.analysis.rank_growth import rank_growth
from expressive.views.summary import Row, Summary
from expressive.views.words import QUANTIFIERS, amount, between, headline, partition

HUGE = 10**15
_LAWS = {"bounded": "slowly if at all", "boundary": "with the boundary's length", "area": "with the area"}


def headline_row(result: Rank, name: str | None = None) -> Row:
    quantifier = QUANTIFIERS[result.of] + (", and no weights give more" if result.of == "best" else "")
    measure = "Separation rank" if result.network.real else "Rank"
    label = f"{measure}, {name or partition(result.network, result.rows)}"
    return Row(label, between(result.lower, result.upper), f"for {quantifier}")


def bracket_rows(result: Rank | Dimension) -> list[Row]:
    """The two ends with their reasons, and any probable value."""
    rows = [
        Row("at least", amount(result.lower), result.lower_reason, inner=True),
        Row("at most", amount(result.upper), result.upper_reason, inner=True),
    ]
    if result.probable:
        chance = f"not proved: wrong with probability at most {result.probable.failure:.2g}"
        rows.append(Row("probably", amount(result.probable.value), chance, inner=True))
    return rows


def _meaning(result: Rank) -> list[Row]:
    """The bits of a huge bracket, and how they grow."""
    bits = log2(max(result.lower, 1)), log2(result.upper)
    rows = [Row("in bits", _bits(bits), "the base-2 logarithm of the rank", inner=True)]
    comparable = result.of != "weights" and not result.network.real  # Growth is measured on the grid.
    if comparable and (growth := rank_growth(result.network, result.rows, result.lower, result.upper)):
        laws = _LAWS | ({} if growth.shape[1:] else {"area": "with the length"})
        lower, upper = laws[growth.lower], laws[growth.upper]
        both = lower if lower == upper else f"the lower end {lower}, the upper end {upper}"
        size = "x".join(map(str, growth.shape))
        rows.append(
            Row(
                "the bits grow",
                both,
                f"measured, not proved: {_bits(growth.bits)} on {size} patches",
                inner=True,
            )
        )
    return rows


def _bits(ends: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in ends))


def summarize(result: Rank) -> Summary:
    rows = [headline_row(result), *bracket_rows(result)]
    if result.upper >= HUGE:
        rows += _meaning(result)
    if result.closed_form:
        rows.append(Row("lower bound", formula=result.closed_form, inner=True))
    return Summary(headline(result.network), tuple(rows), (result.advice,) if result.advice else ())
