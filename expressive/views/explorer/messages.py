"""What passes between the front end and the questions, and how the commands' words are said on the page."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypedDict

from expressive.views.summary import Row, rows_html
from expressive.views.typeset import prose

Message = dict[str, object]  # JSON data for the front end.
Settings = Mapping[str, str]

# The page has fields and tabs, and no flags.
_ON_THE_PAGE = {
    "--max-side": "“Largest matrix”",
    "max_side:": "Largest matrix:",
    "--seed": "“Seed”",
    "--patches": "“Patches”",
    "`expressive counterexample`": "the Counterexample tab",
}
# Advice that names any other flag is about the command line. Its clause, or its sentence, is left out.
_FLAG_CLAUSE = re.compile(r"[;,] [^.;,]*(?<![\w-])--[a-z][^.;]*")
_FLAG_SENTENCE = re.compile(r"(?<=\. )[^.]*(?<![\w-])--[a-z][^.]*\.? ?")


class Request(TypedDict, total=False):
    """A message from the front end. `session` says what the first three fields mean."""

    lane: str
    id: str
    ask: str | None
    settings: Settings
    width: int  # Of the panel, in pixels.
    site: int  # The vertex of the tree whose formula is wanted.
    file: str  # What to download, and in which `format` if it is the figure.
    format: str
    name: str  # Of a file to open. It arrives in chunks, and the session adds the `path` where it saved them.
    offset: int
    chunk: str
    path: str


class Cancelled(BaseException):
    """Nobody waits for this answer any more."""


@dataclass(frozen=True)
class Reply:
    """Where a question puts its answer, part by part. Either call may raise `Cancelled`."""

    send: Callable[[Message], None]

    def part(self, **part: object) -> None:
        self.send({"part": part})

    def progress(self, done: int, total: int | None) -> None:
        self.send({"progress": [done, total]})


def reworded(text: str) -> str:
    for flag, field in _ON_THE_PAGE.items():
        text = text.replace(flag, field)
    return _FLAG_CLAUSE.sub("", _FLAG_SENTENCE.sub("", text)).strip()


def sentence(text: str) -> str:
    """A message as HTML."""
    return prose(reworded(text))


def table(rows: Iterable[Row], notes: Iterable[str] = ()) -> str:
    """The rows and notes of a summary as HTML."""
    return rows_html([row._replace(detail=reworded(row.detail)) for row in rows], map(reworded, notes))
