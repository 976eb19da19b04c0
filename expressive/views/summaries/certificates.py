"""What `check` prints."""

from expressive.analysis.check import Check
from expressive.views.summary import Row, Summary


def of_check(result: Check) -> Summary:
    if not result.valid:
        title = "Too large to check" if result.too_large else "Rejected"
        return Summary(title, notes=[f"Not proved: {result.reason}"])
    notes = str(result.statement).splitlines()
    if result.rules:
        noun = "rules" if len(result.rules) > 1 else "rule"
        notes.append(f"It rests on the {noun} {', '.join(result.rules)}.")
    if result.migration:
        notes.append(result.migration)
    if result.coq_command:
        written = "the script is written. With Coq 8.16 or 8.20, and MathComp, these commands compile it:"
        return Summary("Valid certificate", [Row("Coq", detail=written)], notes, result.coq_command)
    return Summary("Valid certificate", notes=notes)
