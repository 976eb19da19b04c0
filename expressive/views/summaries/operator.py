"""An operator's laws in words."""

from expressive.analysis.operator import OperatorLaws
from expressive.checker.exact import digits
from expressive.views.summary import Row, Summary

_SIDES = {
    "associative": ("g(g({0}, {1}), {2})", "g({0}, g({1}, {2}))"),
    "commutative": ("g({0}, {1})", "g({1}, {0})"),
}


def summarize(result: OperatorLaws) -> Summary:
    rows = []
    for law, sides in _SIDES.items():
        if found := result.violations.get(law):
            left, right = (side.format(*map(digits, found.numbers)) for side in sides)
            numbers = f"{left} = {digits(found.left)}, but {right} = {digits(found.right)}"
            rows.append(Row(law.capitalize(), "no", numbers))
        else:
            rows.append(Row(law.capitalize(), "yes", "for all real numbers, by z3"))
    for label, properties in (
        ("Activation", result.activation_properties),
        ("Pooling", result.pooling_properties),
    ):
        rows.append(
            Row(label, detail=", ".join(properties).replace("_", " ") or "no property that a theorem uses")
        )
    notes = ("The tensor form needs both laws. Without them, a network is evaluated window by window.",)
    title = (
        f"g(a, b) = P(s(a), s(b)), with the activation {result.activation} and the pooling {result.pooling}"
    )
    return Summary(title, tuple(rows), notes if result.violations else ())
