"""A rank with its sizes as symbols, in words."""

from expressive.claims.formula import RankFormula
from expressive.search.closed_form import ClosedForm
from expressive.views.induction import proof_text
from expressive.views.summary import Row, Summary

_WEIGHTS = {"almost-all": "for almost all weights", "best": "for some weights, and no weights give more"}


def summarize(result: RankFormula) -> Summary:
    rows = [Row("Rank", "exact" if result.exact else "between two bounds", _WEIGHTS[result.of])]
    for piece in result.pieces:
        conditions = result.hypotheses + ((piece.condition,) if piece.condition else ())
        sides = (
            {"equals": piece.lower}
            if piece.lower == piece.upper
            else {"at least": piece.lower, "at most": piece.upper}
        )
        rows += [
            Row(label, formula=ClosedForm(term, conditions), inner=True) for label, term in sides.items()
        ]
    symbols = {
        "patches": "N",
        "layers": "L",
        "templates": "M",
        "channels": "r" * result.proved.family.one_width,
    }
    keys = (f"{key} {(value == '1..' and symbols.get(key)) or value}" for key, value in result.family.items())
    note = "The checker accepted the proof for all these sizes. --latex prints the formula as LaTeX."
    return Summary(f"Networks with {', '.join(keys)}", tuple(rows), (note,), proof_text(result.proved, False))
