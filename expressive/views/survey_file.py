"""A survey's output file, CSV or JSON, which is also what an interrupted survey resumes from."""

import csv
import io
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from expressive.analysis.encoding import encode, encode_fields
from expressive.analysis.survey import STANDINGS, SurveyPlan, Tally, summarize_tally
from expressive.checker.exact import Json
from expressive.errors import ExpressiveError, at
from expressive.inputs.files import File, read_data, read_text
from expressive.inputs.outputs import as_path, locked, resuming, write_file, write_json
from expressive.inputs.values import whole

FORMAT, VERSION = "expressive-survey", 1

_SECONDS_BETWEEN_SAVES = 0.5
_ADVICE = "Give another file, or delete this one to start again."


@contextmanager
def survey_file(path: File, plan: SurveyPlan, trials: int) -> Iterator[tuple[Tally, Callable[[Tally], None]]]:
    """The trials that the file already holds, and a function that keeps it up to date."""
    if as_path(path).suffix.lower() not in (".csv", ".json"):
        raise ExpressiveError(f"{path}: a survey is saved as .csv or .json.")
    with locked(path):
        with at(path), resuming(path):
            has_content = Path(path).is_file() and Path(path).stat().st_size > 0
            saved = latest = _read(path, plan) if has_content else Tally()
            if (held := saved.counts.total()) > trials:
                raise ExpressiveError(f"it already holds {held:,} trials of this survey. {_ADVICE}")
        due = 0.0

        def save(tally: Tally) -> None:
            nonlocal saved, latest, due
            latest = tally
            if monotonic() >= due:
                _write(path, plan, tally)
                saved, due = tally, monotonic() + _SECONDS_BETWEEN_SAVES

        try:
            yield saved, save
        finally:
            if latest is not saved:
                _write(path, plan, latest)


def _settings(plan: SurveyPlan) -> dict[str, Json]:
    return {"format": FORMAT, "version": VERSION, **encode_fields(plan)}


def _write(path: File, plan: SurveyPlan, tally: Tally) -> None:
    survey = summarize_tally(plan, tally)
    table: list[dict[str, Json]] = []
    for rank in tally.by_rank(*STANDINGS):
        count = survey.histogram.get(rank, 0)
        low, high = survey.intervals.get(rank, (None, None))
        standings = {standing: tally.counts[rank, standing] for standing in STANDINGS}
        table.append({"rank": rank, "count": count, "low": low, "high": high, **standings})
    if Path(path).suffix.lower() == ".json":
        write_json(path, survey.to_json() | {"table": encode(table), "settings": _settings(plan)})
        return
    # The settings are JSON, so a spreadsheet never takes a network's name for a formula.
    table[0] |= {"failure": tally.failure, "settings": json.dumps(_settings(plan))}
    text = io.StringIO()
    writer = csv.DictWriter(text, table[0])
    writer.writeheader()
    writer.writerows(table)
    write_file(path, text.getvalue())


def _read(path: File, plan: SurveyPlan) -> Tally:
    try:
        if Path(path).suffix.lower() == ".json":
            head = read_data(path)
            if not isinstance(head, dict):
                raise TypeError
            table, settings = head["table"], head["settings"]
        else:
            text = read_text(path)
            csv.field_size_limit(max(csv.field_size_limit(), len(text)))
            table = [row for row in csv.DictReader(io.StringIO(text, newline="")) if any(row.values())]
            [head] = [row for row in table if row["settings"]]
            settings = json.loads(head["settings"])
        different = [key for key, value in _settings(plan).items() if settings[key] != value]
        counts = {
            (_count(row["rank"]), standing): _count(row[standing]) for row in table for standing in STANDINGS
        }
        tally = Tally(+Counter(counts), float(head["failure"]))  # The plus drops the zeros.
    except (LookupError, TypeError, ValueError, RecursionError, csv.Error):
        raise ExpressiveError(f"the file exists, and is not a survey as we wrote it. {_ADVICE}") from None
    if different:
        what = "seed or max-side" if different[0] == "effort" else different[0]
        raise ExpressiveError(f"it holds a survey with different settings ({what}). {_ADVICE}")
    return tally


def _count(value: object) -> int:
    return whole(value, 0, 2**62)
