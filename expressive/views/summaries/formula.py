"""A rank with its sizes as symbols, in words."""

from expressive.claims.formula import RankFormula
from expressive.search.closed_form import ClosedForm
from expressive.views.induction import proof_text
from expressive.views.summary import Row, Summary

_WEIGHTS = {"almost-all": "for almost all weights", "best": "for some weights, and no weights give more"}


def summarize(result: RankFormula) -> Summary:
    rows = [Row("Rank", "exact" if result.exact else "between two bounds", _WEIGHTS[result.of])]
    for lower, upper, condition in result.pieces:
        conditions = (*result.hypotheses, condition) if condition else result.hypotheses
        sides = {"equals": lower} if lower == upper else {"at least": lower, "at most": upper}
        for label, bound in sides.items():
            rows.append(Row(label, formula=ClosedForm(bound, conditions), inner=True))
    note = "The checker accepted the proof for all these sizes. --latex prints the formula as LaTeX."
    listing = proof_text(result.proved, conclusion=False)
    return Summary(f"Networks with {_keys(result)}", tuple(rows), (note,), listing)


def _keys(result: RankFormula) -> str:
    """A size that may be any number is shown as its symbol."""
    symbols = {"patches": "N", "layers": "L", "templates": "M"}
    if result.proved.family.one_width:
        symbols["channels"] = "r"
    shown = {
        key: symbols.get(key, value) if value == "1.." else value for key, value in result.family.items()
    }
    return ", ".join(f"{key} {value}" for key, value in shown.items())
