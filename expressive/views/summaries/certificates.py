"""What `check` prints."""

from expressive.analysis.check import Check
from expressive.views.summary import Row, Summary


def of_check(result: Check) -> Summary:
    if result.too_large:
        return Summary("Too large to check", notes=[f"It is neither accepted nor rejected: {result.reason}"])
    if not result.valid:
        return Summary("Rejected", notes=[f"Nothing is proved: {result.reason}"])
    notes = ["The checker replayed every step, and this is proved:", *str(result.statement).splitlines()]
    if result.rules:
        noun = "rules" if len(result.rules) > 1 else "rule"
        notes.append(f"It rests on the {noun} {', '.join(result.rules)}.")
    if result.migration:
        notes.append(result.migration)
    if result.coq_command:
        written = "The script is written. With Coq 8.16 or 8.20, and MathComp, these commands compile it:"
        rows = [Row("Coq", detail=written, point=True)]
        return Summary("Valid certificate", rows, notes, result.coq_command)
    return Summary("Valid certificate", notes=notes)
