"""A result as a title and a table of words, laid out for a terminal or a notebook."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from pkgutil import resolve_name
from typing import NamedTuple

from expressive.analysis.result import Result
from expressive.search.closed_form import ClosedForm
from expressive.views.summaries import SUMMARIES
from expressive.views.typeset import mathml, plain_formula, prose, symbols_of

_LONGEST_ALIGNED_VALUE = 16
_GAP = "   "


class Row(NamedTuple):
    """A label, a short answer and a sentence. An `inner` row belongs to the row above it.

    A `formula` stands before the sentence, and is never shown without its conditions.
    The detail of a `point` row gives an answer in whole sentences, so a terminal shows that alone.
    """

    label: str
    value: str = ""
    detail: str = ""
    inner: bool = False
    formula: ClosedForm | None = None
    point: bool = False

    @property
    def words(self) -> str:
        """The formula's conditions, the sentence, and then what the formula's symbols stand for."""
        if self.formula is None:
            return self.detail
        conditions = ", ".join(map(plain_formula, self.formula.conditions))
        symbols = symbols_of(f"{self.formula.value} {conditions}")
        parts = [conditions and f"provided that {conditions}", self.detail, symbols and f"here {symbols}"]
        return "; ".join(filter(None, parts))


@dataclass(frozen=True)
class Summary:
    """`listing` is shown as it is, in a fixed-width font. `notes` are sentences below the table."""

    title: str
    rows: Sequence[Row] = ()
    notes: Sequence[str] = ()
    listing: str = ""


def summarize(result: Result) -> Summary:
    name = SUMMARIES[type(result).__name__]
    summary: Summary = resolve_name(f"expressive.views.summaries.{name}")(result)
    return summary


def _terminal_width() -> int:
    return min(max(shutil.get_terminal_size((110, 24)).columns, 60), 110)


def in_columns(table: Sequence[Sequence[str]]) -> str:
    """Lines of cells, aligned for a listing. The widest cells are wrapped until the table fits a terminal."""
    widths = [max(1, *map(len, column)) for column in zip(*table)]
    while sum(widths) + len(_GAP) * len(widths) > _terminal_width():
        widths[widths.index(max(widths))] -= 1
    lines = []
    for cells in table:
        wrapped = [_fill(cell, width).splitlines() for cell, width in zip(cells, widths)]
        for parts in zip_longest(*wrapped, fillvalue=""):
            lines.append(f"  {_GAP.join(map(str.ljust, parts, widths))}".rstrip())
    return "\n".join(lines)


def as_text(result: Result) -> str:
    return text_of(summarize(result))


def text_of(summary: Summary) -> str:
    width = _terminal_width()
    paragraphs: list[list[Row]] = []
    for row in summary.rows:
        if row.point or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(row)
    body = [_paragraph_text(rows, width) for rows in paragraphs]
    notes = "\n".join(_fill(note, width) for note in summary.notes)
    return "\n\n".join(filter(None, [summary.title, *body, summary.listing, notes]))


def _paragraph_text(rows: Sequence[Row], width: int) -> str:
    """A point, if the rows start with one, and then the table of its evidence."""
    if not rows[0].point:
        return _rows_text(rows, width)
    return f"{_fill(rows[0].detail, width)}\n{_rows_text(rows[1:], width)}".rstrip()


def _rows_text(rows: Sequence[Row], width: int) -> str:
    """Three columns. A row without a value, or with a long one, starts its sentence in the second."""
    first_outer = next((place for place, row in enumerate(rows) if not row.inner), len(rows))
    labels = [
        f"    {row.label}" if row.inner and place > first_outer else f"  {row.label}"
        for place, row in enumerate(rows)
    ]
    label_width = max(map(len, labels), default=0) + len(_GAP)
    aligned = [row.value for row in rows if row.detail and len(row.value) <= _LONGEST_ALIGNED_VALUE]
    value_width = max((len(value + _GAP) for value in aligned), default=0)
    margin, lines = " " * label_width, []
    for label, row in zip(labels, rows):
        value = (row.value + _GAP).ljust(value_width) if row.value else ""
        indent = margin + " " * value_width if len(value) == value_width else margin
        text = plain_formula(row.formula.value) if row.formula else row.detail
        lines.append(_fill(value + text, width, label.ljust(label_width), indent) or label)
        if row.formula and row.words:
            lines.append(_fill(row.words, width, margin, margin))
    return "\n".join(lines)


def _fill(text: str, width: int, first_indent: str = "", later_indent: str = "") -> str:
    wrapper = textwrap.TextWrapper(
        width, first_indent, later_indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text)


def _answer_html(row: Row) -> str:
    value = f"<b>{prose(row.value)}</b>" if row.value else ""
    reads_on = row.label.startswith("Rank") and row.words.startswith("for ")  # As in "81 for some weights".
    if value and row.words and not reads_on:
        value += '<span class="colon">:</span>'
    if row.formula:
        value += f'<span class="formula">{mathml(row.formula.value)}</span>'
        return f'{value} <span class="note">{prose(row.words)}</span>'
    return f"{value} {prose(row.words)}"


def rows_html(rows: Iterable[Row], notes: Iterable[str] = ()) -> str:
    """Rows and notes for a page that has a style sheet."""
    entries = "".join(
        f'<div class="{"inner" if row.inner else "outer"}">'
        f"<dt>{escape(row.label)}</dt><dd>{_answer_html(row)}</dd></div>"
        for row in rows
    )
    return f"<dl>{entries}</dl>" + "".join(f'<p class="note">{prose(note)}</p>' for note in notes)


def as_html(result: Result) -> str:
    summary = summarize(result)
    cell = 'style="text-align:left;vertical-align:top;padding-left:{}em"'
    rows = "".join(
        f"<tr><th {cell.format(2 if row.inner else 0.5)}>{escape(row.label)}</th>"
        f"<td {cell.format(0.5)}>{_answer_html(row)}</td></tr>"
        for row in summary.rows
    )
    listing = f"<pre>{escape(summary.listing)}</pre>" if summary.listing else ""
    notes = "".join(f"<p>{prose(note)}</p>" for note in summary.notes)
    # The classes keep MathJax from reading a user's dollar signs as LaTeX.
    return (
        f'<div class="expressive tex2jax_ignore mathjax_ignore"><p><b>{escape(summary.title)}</b></p>'
        f"<table>{rows}</table>{listing}{notes}</div>"
    )
