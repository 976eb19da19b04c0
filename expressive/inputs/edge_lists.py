"""The pairs of vertices in a list of edges, as people type it, or save it as a table.

A table can often be read in two ways, such as a first line that is a header or an edge. Then it is refused,
with its line, since a guess would give answers about another graph.
"""

import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import dropwhile

import numpy as np

from expressive.errors import ExpressiveError, Notice, at, quoted
from expressive.inputs.values import NUMBER, TableLine, listed, split_cells, whole_number

Vertex = int | str  # A whole number, or a label.
Pair = tuple[Vertex, Vertex]

NO_WEIGHTS = "Weights on the edges are left out: the network treats all edges alike."
_PAIR = re.compile(r"(\d+)\s*[-,;\s]\s*(\d+)")


def tell(sentence: str) -> None:
    warnings.warn(sentence, Notice, stacklevel=2)


def listed_pairs(value: object) -> list[Pair]:
    """The edges of a list, or of text such as 0-1,1-2."""
    entries: list[object] | None
    if isinstance(value, str) and _PAIR.fullmatch(value):
        entries = [value]
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes | np.ndarray):
        entries = list(value)
    else:
        entries = listed(value)
    if entries is None:
        raise ExpressiveError(
            f"expected pairs such as 0-1,1-2, an edge-list file or a networkx graph, found {quoted(value)}."
        )
    pairs = [(_vertex(one), _vertex(other)) for one, other in map(ends_of, entries)]
    _refuse_mixture(pairs, "edge", range(1, len(pairs) + 1))
    return pairs


def ends_of(entry: object) -> Sequence[object]:
    ends: Sequence[object] | None
    if isinstance(entry, str):
        text = entry.strip("[]() ")
        found = _PAIR.fullmatch(text) or re.fullmatch(r"(\w+)-(\w+)", text)
        ends = found.groups() if found else None
    else:
        ends = listed(entry)
    if ends is None or len(ends) != 2:
        raise ExpressiveError(f"an edge is two vertices, but found {quoted(entry)}.")
    return ends


def _vertex(value: object) -> Vertex:
    number = whole_number(value)
    if number is not None and 0 <= number < 10**100:
        return number
    if number is None and isinstance(value, str | tuple) and value and not NUMBER.fullmatch(str(value)):
        return str(value)
    raise ExpressiveError(f"a vertex is a label, or a whole number from 0 on, but found {quoted(value)}.")


def _refuse_mixture(pairs: Sequence[Pair], unit: str, places: Sequence[int]) -> None:
    """A word among numbers is far more often a slip, or a line of totals, than a vertex."""
    if any(isinstance(end, int) for pair in pairs for end in pair):
        for place, pair in zip(places, pairs):
            if words := [end for end in pair if isinstance(end, str)]:
                raise ExpressiveError(
                    f"{unit} {place}: {quoted(words[0])} is no number, but other vertices are. "
                    "Correct it, or give labels that are all words."
                )


# Tables.

_QUOTED = re.compile(r'"[^"]*"')
_BEFORE_COMMENT = re.compile(r'(?:"[^"]*"|[^#])*')
_EDGE_DATA = re.compile(r"(?<=[\s,;|])\{.*\}\s*(?=#|$)")  # As networkx ends a line: {'weight': 4}.
# What a spreadsheet writes in place of a value, in any language: #N/A, #REF!, #NV or ###.
_SPREADSHEET_ERROR = re.compile(r"#(N/[AD]\b|[¡¿]?[A-Z][A-Z/0]+[!?]|([A-Z.]+|#+)[,;\t|]\s*\d)")
_MISSING = ("", "NA", "N/A", "NaN", "nan", "NULL", "null")
# The names of columns, in lower case and with only their letters and digits.
_SOURCE = re.compile(r"(source|src|from)(node|vertex)?(id)?|(node|vertex)[1a]")
_TARGET = re.compile(r"(target|dst|dest|destination|to)(node|vertex)?(id)?|(node|vertex)[2b]")
_INDEX = re.compile(r"|index|unnamed0")
_WEIGHT = re.compile(r"w|weights?|value|cost|length|distance|count")
_NAME_THE_COLUMNS = "Put a first line that names the columns, with source and target for the two vertices."


def pairs_in_table(text: str) -> list[Pair]:
    """The edges of a table, which may have comments, a title, a header, and more columns."""
    texts, doubtful = _without_comments(text)
    separator = _separator(list(texts.values()))
    lines = [TableLine(number, _cells(line, separator)) for number, line in texts.items()]
    header, body = _header_and_body([line for line in lines if line.cells])
    if not header:
        _refuse_counts(body)
    source, target = _columns(header, body, separator)
    pairs = []
    for line in body:
        with at(f"line {line.number}"):
            ends = [line.cells[k] if k < len(line.cells) else "" for k in (source, target)]
            if any(end in _MISSING for end in ends):
                raise ExpressiveError(f"an edge is two vertices, but found {quoted(texts[line.number])}.")
            one, other = (re.sub(r"^(\d+),00?$", r"\1", end) for end in ends)  # 4,0 has a decimal comma.
            pairs.append((_vertex(one), _vertex(other)))
    _refuse_mixture(pairs, "line", [line.number for line in body])
    if doubtful and pairs and isinstance(pairs[0][0], str):
        raise ExpressiveError(
            f"line {doubtful[0]}: the # may start a comment or belong to a label. Put the label in double "
            "quotes, or the comment on a line that starts with # and a space."
        )
    if any(len(line.cells) > 2 for line in body):
        tell(f"Each line is the edge in its columns {source + 1} and {target + 1}. {NO_WEIGHTS}")
    elif "'weight':" in text:
        tell(NO_WEIGHTS)
    return pairs


def _without_comments(text: str) -> tuple[dict[int, str], list[int]]:
    """The lines that hold something, by number, and those whose # could also be part of a label."""
    texts, doubtful = {}, []
    for number, whole_line in enumerate(text.splitlines(), 1):
        line = _EDGE_DATA.sub("", whole_line)
        comment = _BEFORE_COMMENT.sub("", line, count=1)
        content = line.removesuffix(comment)
        if _SPREADSHEET_ERROR.match(comment):
            raise ExpressiveError(
                f"line {number}: {quoted(line)} has a spreadsheet's error. Correct it, or delete the line."
            )
        touches_a_word = bool(comment.lstrip("#")[:1].strip())
        if touches_a_word or (comment and content.strip()):
            doubtful.append(number)
        if content.strip():
            texts[number] = content
    return texts, doubtful


def _separator(lines: list[str]) -> str:
    """The first mark that most lines have outside quotes, or else a space."""
    bare = [_QUOTED.sub("x", line).strip() for line in lines]
    return next((mark for mark in "\t;|," if 2 * sum(mark in line for line in bare) >= len(bare)), " ")


def _cells(line: str, separator: str) -> list[str]:
    """The cells of a line, up to the last that is filled."""
    if plain := _PAIR.fullmatch(line.strip("[]() ").rstrip()):
        return list(plain.groups())
    cells = split_cells(" ".join(line.split()) if separator == " " else line, separator)
    while cells and not cells[-1]:
        cells.pop()
    return [re.sub(r"^'(.*)'$", r"\1", cell) for cell in cells]


def _header_and_body(lines: list[TableLine]) -> tuple[list[str], list[TableLine]]:
    """The names of the columns, if a line has them, and the lines below it. Titles above are left out."""
    if not lines:
        return [], []
    below_titles = list(dropwhile(lambda line: len(line.cells) == 1 and not _has_number(line.cells), lines))
    if not below_titles:
        raise ExpressiveError(f"line {lines[0].number}: an edge is two vertices, but no line has two.")
    first, *rest = below_titles
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in first.cells]
    # Above an index, pandas and R leave the name empty. Unless told otherwise, pandas names the rest 0 and 1.
    has_index = not first.cells[0] and (first.cells[1:] == ["0", "1"] or not _has_number(first.cells))
    if _named_ends(names) or (has_index and len(first.cells) > 2):
        return names, rest
    if _has_number(first.cells[:2]):
        return [], below_titles
    if rest and all(map(NUMBER.fullmatch, rest[0].cells[:2])):  # Words above numbers.
        return names, rest
    later_vertices = {cell for line in rest for cell in line.cells[:2]}
    if later_vertices.isdisjoint(first.cells[:2]) and not _has_number(first.cells[2:]):
        raise ExpressiveError(
            f"line {first.number}: {quoted(first.cells)} may be an edge or the names of the columns. "
            f"{_NAME_THE_COLUMNS}"
        )
    return [], lines  # Among labels, a single word may be a vertex, so it is not taken for a title.


def _has_number(cells: list[str]) -> bool:
    return any(map(NUMBER.fullmatch, cells))


def _named_ends(names: list[str]) -> tuple[int, int] | None:
    """The columns that are named as the source and the target, if there is one of each."""
    sources = [column for column, name in enumerate(names) if _SOURCE.fullmatch(name)]
    targets = [column for column, name in enumerate(names) if _TARGET.fullmatch(name)]
    return (sources[0], targets[0]) if len(sources) == len(targets) == 1 else None


def _refuse_counts(lines: list[TableLine]) -> None:
    """Many programs begin with the numbers of vertices and of edges, which look like one more edge."""
    if len(lines) < 2 or len(lines[0].cells) < 2:
        return
    counts = [whole_number(cell) for cell in lines[0].cells]
    vertices = [whole_number(cell) for line in lines[1:] for cell in line.cells[:2]]
    numbers = {vertex for vertex in vertices if vertex is not None}
    needed = max(numbers) + 1 if 0 in numbers else max(numbers, default=0)
    for size, edges in ((counts[0], counts[-1]), (counts[-1], counts[0])):
        # Each edge may be listed in both directions.
        if size is not None and edges is not None and size >= needed and len(lines) - 1 in (edges, 2 * edges):
            raise ExpressiveError(
                f"line {lines[0].number}: it may be an edge, or count {size:,} vertices and {edges:,} edges. "
                f"If it counts them, delete it and give patches {size}. "
                "If it is an edge, put a line above it that names the columns source and target."
            )


def _columns(header: list[str], body: list[TableLine], separator: str) -> tuple[int, int]:
    """The two columns that hold the vertices."""
    width = max((len(line.cells) for line in body), default=0)
    named = _named_ends(header)
    if named and width <= len(header):
        return named
    if width <= 2:
        return 0, 1
    if len(header) == width:
        first = 1 if _INDEX.fullmatch(header[0]) else 0
        if all(map(_WEIGHT.fullmatch, header[first + 2 :])):
            return first, first + 1
    elif _is_weighted_list(body, as_networkx_writes=separator == " " and not header):
        return 0, 1
    widest = next(line for line in body if len(line.cells) == width)
    raise ExpressiveError(
        f"line {widest.number}: it has {width} cells, and which two are the edge is in doubt. "
        f"{_NAME_THE_COLUMNS}"
    )


def _is_weighted_list(lines: list[TableLine], as_networkx_writes: bool) -> bool:
    """Whether each line is two vertices and a weight, and not an index and an edge, or a row of a matrix."""
    if not all(len(line.cells) == 3 and NUMBER.fullmatch(line.cells[2]) for line in lines):
        return False
    first, second, third = zip(*(map(whole_number, line.cells) for line in lines))
    if len(lines) == 3 and None not in first and list(zip(first, second, third)) == [first, second, third]:
        return False  # A symmetric 3 x 3 matrix.
    counts_up = first in (tuple(range(len(lines))), tuple(range(1, len(lines) + 1)))
    has_loop = any(one == other for one, other in zip(first, second))
    may_be_index = counts_up and None not in third and (has_loop or not as_networkx_writes)
    return not may_be_index
