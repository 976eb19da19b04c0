"""The checker's verdict in words."""

from expressive.analysis.check import Check
from expressive.views.summary import Row, Summary


def summarize(result: Check) -> Summary:
    if not result.valid:
        title = "Too large to check" if result.too_large else "Rejected"
        return Summary(title, notes=(f"Not proved: {result.reason}",))
    notes = str(result.statement).splitlines()
    if result.rules:
        notes.append(f"It rests on the rule{'s' * (len(result.rules) > 1)} {', '.join(result.rules)}.")
    if result.migration:
        notes.append(result.migration)
    if result.coq_command:
        written = Row(
            "Coq", detail="the script is written. With Coq 8.16 and MathComp, these commands compile it:"
        )
        return Summary("Valid certificate", (written,), tuple(notes), result.coq_command)
    return Summary("Valid certificate", notes=tuple(notes))
