"""The channels that a budget buys, in words."""

from expressive.analysis.allocation import Allocation
from expressive.checker.description.keys import MAX_CHANNELS
from expressive.inputs.partition import partition_name
from expressive.views.summaries.rank import headline_row
from expressive.views.summary import Row, Summary
from expressive.views.words import amount, by_runs, headline


def summarize(result: Allocation) -> Summary:
    rank = "rank" if len(result.ranks) == 1 else "least rank on these partitions"
    limit = f", and at most {MAX_CHANNELS:,} to a layer," * (result.budget > MAX_CHANNELS)
    ceiling = f"no channels within the budget{limit} give a {rank} above {amount(result.ceiling)}"
    rows = [
        Row("Channels", by_runs(list(result.channels))),
        Row("Weights", amount(result.parameters), f"of a budget of {amount(result.budget)}"),
        *(headline_row(found, _name(result, k)) for k, found in enumerate(result.ranks)),
        Row("Optimal", "yes" if result.optimal else "not proved", ceiling),
    ]
    for point in result.curve[-2::-1]:
        detail = f"channels {by_runs(list(point.channels))} reach {amount(point.lower)}"
        rows.append(Row(f"With {amount(point.parameters)} weights", detail=detail))
    notes = [f"Saved the figure as {result.figure}."] if result.figure else []
    return Summary(headline(result.network), tuple(rows), tuple(notes))


def _name(result: Allocation, place: int) -> str:
    return partition_name(result.network, result.ranks[place].rows) or f"partition {place + 1}"
