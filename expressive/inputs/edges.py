"""An undirected graph, from pairs, text, a file or a networkx graph, and the numbers of its vertices.

The rest of the package sees only pairs of numbers. Labels stay here, and serve to name `rows`.
"""

import csv
import json
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expressive.checker.described import Json
from expressive.errors import ExpressiveError, Notice, at, quoted
from expressive.inputs.files import File, has_suffix, read_bytes, read_data, read_text
from expressive.inputs.values import exact, listed

Vertex = int | str  # A whole number, or a label.
Pair = tuple[Vertex, Vertex]

_PAIR = re.compile(r"(\d+)\s*[-,;\s]\s*(\d+)")
_LABELLED_PAIRS = re.compile(r"\s*\w+-\w+(\s*,\s*\w+-\w+)+\s*")  # One pair alone could be a file's name.
# Such as 4, 4.0 or 4.000e+00, but not 4.000, whose point may mark thousands.
_WHOLE = re.compile(r"[-+]?(\d{1,99}(\.0{0,2}|\.0{4,})?|\d(\.\d{1,99})?[eE]\+\d\d)")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_LABELS_SHOWN = 12
_NO_WEIGHTS = "Weights on the edges are left out: the network treats all edges alike."


@dataclass(frozen=True, eq=False)
class Edges:
    """`pairs` is sorted, and has each edge once, smaller vertex first. It has no loops.

    `alone` has the vertices that were named and have no edge. `labels` has the user's name for each vertex,
    and is empty if those are just the numbers.
    """

    vertices: int
    pairs: NDArray[np.int64]
    alone: NDArray[np.int64]
    labels: tuple[str, ...] = ()

    @property
    def named(self) -> NDArray[np.int64]:
        return np.union1d(self.pairs, self.alone)

    def said(self) -> Json:
        """JSON data that reads back as this graph. A loop keeps a vertex that has no edge."""
        pairs: list[list[int]] = self.pairs.tolist()
        if self.labels:
            by_label = [[self.labels[one], self.labels[other]] for one, other in pairs]
            return {"vertices": list(self.labels), "pairs": by_label}
        return pairs + [[vertex, vertex] for vertex in self.alone.tolist()]


def names_a_file(value: object) -> bool:
    if isinstance(value, str):
        is_typed = re.match(r"\s*([-\[({]|\d+\s*[-,\s]|$)", value) or _LABELLED_PAIRS.fullmatch(value)
        return has_suffix(value) or not is_typed
    return isinstance(value, os.PathLike)


def read_edges(value: Any, most: int) -> Edges:
    """The graph, of at most `most` vertices. The user is shown any numbering that they did not give."""
    if isinstance(value, Edges):
        return value
    if names_a_file(value):
        with at(value):
            edges = _from_file(value, most)
    elif hasattr(value, "is_directed"):
        edges = _from_graph(value)
    else:
        edges = _from_data(value, most)
    if edges.vertices > most:
        raise ExpressiveError(f"{edges.vertices:,} vertices are past the limit of {most:,}.")
    return edges


def on_patches(edges: Edges, patches: int | None) -> Edges:
    """The graph as it lies on so many patches. If no edge has vertex 0, they tell how it was numbered."""
    named, last = edges.named.tolist(), edges.vertices - 1
    if not named or (patches is not None and patches > last):
        return edges
    if named[0] == 0 and patches is None:
        return edges
    if named[0] == 0:
        raise ExpressiveError(
            f"the graph has {edges.vertices:,} vertices, but patches is {patches:,}. Leave out patches."
        )
    if patches in (last, len(named)):
        return _shown(_labelled(range(1, last + 1) if patches == last else named, edges.pairs.tolist()))
    ways = [f"patches {last} if they are numbered from 1", f"patches {last + 1} if they are numbered from 0"]
    if len(named) < last:
        ways.insert(0, f"patches {len(named)} if the edges name them all")
    raise ExpressiveError(f"no edge has vertex 0, so the vertices are in doubt. Give {', or '.join(ways)}.")


def whole_number(label: object) -> int | None:
    """The whole number that a label is or spells, if there is one."""
    if type(label) is int:
        return label
    text = str(label).strip()
    if not (isinstance(label, Real | str) or _NUMBER.fullmatch(text)) or not _WHOLE.fullmatch(text):
        return None
    number = int(text) if text.isdigit() else exact(text)
    return number if isinstance(number, int) else None


# Numbering the vertices.


def _numbered(pairs: Sequence[Sequence[Vertex]], labels: tuple[str, ...] = ()) -> Edges:
    ends = np.sort(np.array(pairs, np.int64).reshape(-1, 2), axis=1)
    joined = np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0)
    return Edges(int(ends.max(initial=-1)) + 1, joined, np.setdiff1d(ends, joined), labels)


def _labelled(order: Iterable[object], pairs: Iterable[Sequence[object]]) -> Edges:
    """The graph whose vertices are numbered in this order."""
    vertices = list(order)
    numbers = {vertex: number for number, vertex in enumerate(vertices)}
    labels = tuple(map(str, vertices))
    if len(set(labels)) < len(labels):
        raise ExpressiveError("two vertices have labels that read the same. Give each its own.")
    are_numbers = all(whole_number(vertex) == number for vertex, number in numbers.items())
    loops = [(number, number) for number in range(len(vertices))]
    ends = [(numbers[one], numbers[other]) for one, other in pairs]
    return _numbered(loops + ends, () if are_numbers else labels)


def _shown(edges: Edges) -> Edges:
    if edges.labels:
        listing = [f"{quoted(label)} is {k}" for k, label in enumerate(edges.labels[:_LABELS_SHOWN])]
        if edges.vertices > _LABELS_SHOWN:
            listing.append("and so on (`vertices` in the JSON has them all)")
        _tell(f"The vertices are numbered as patches: {', '.join(listing)}. Rows may name their labels.")
    return edges


def _tell(sentence: str) -> None:
    warnings.warn(sentence, Notice, stacklevel=2)


def _from_graph(graph: Any) -> Edges:
    """Labels that all spell whole numbers go in numeric order, and others in the graph's own."""
    if graph.is_directed():
        raise ExpressiveError("messages pass both ways along an edge. Give graph.to_undirected().")
    if any("weight" in data for _, _, data in graph.edges(data=True)):
        _tell(_NO_WEIGHTS)
    values = {vertex: number for vertex in graph if (number := whole_number(vertex)) is not None}
    order = sorted(values, key=values.__getitem__) if len(values) == len(graph) else graph
    return _shown(_labelled(order, graph.edges()))


def _from_pairs(pairs: Sequence[Pair], most: int) -> Edges:
    """Numbers stay as they are, unless they are too large to be those of patches."""
    vertices = dict.fromkeys(vertex for pair in pairs for vertex in pair)
    if not all(isinstance(vertex, int) for vertex in vertices):
        return _shown(_labelled(vertices, pairs))
    if max(map(int, vertices), default=0) >= most:
        return _shown(_labelled(sorted(vertices), pairs))
    return _numbered(pairs)


# Graphs that are typed, or given as data.


def _from_data(value: Any, most: int) -> Edges:
    if isinstance(value, str) and re.match(r'\s*(\{|\[.*")', value, re.DOTALL):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as fault:
            raise ExpressiveError(f"not valid JSON: {fault}.") from None
    if isinstance(value, Mapping) and any(key in ("vertices", "pairs") for key in value):
        return _from_table(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | np.ndarray):
        entries: list[Any] | None = list(value)
    else:
        entries = [value] if isinstance(value, str) and _PAIR.fullmatch(value) else listed(value)
    if entries is None:
        raise ExpressiveError(
            f"expected pairs such as 0-1,1-2, an edge-list file or a networkx graph, found {quoted(value)}."
        )
    pairs = [_pair(_ends(entry)) for entry in entries]
    _refuse_mixture(pairs, "edge", range(1, len(pairs) + 1))
    return _from_pairs(pairs, most)


def _from_table(table: Mapping[Any, Any]) -> Edges:
    """The form that `Edges.said` writes: the labels in order, and the edges between them."""
    if set(table) != {"vertices", "pairs"} or not all(isinstance(table[key], list | tuple) for key in table):
        raise ExpressiveError('write a table like {"vertices": ["a", "b"], "pairs": [["a", "b"]]}.')
    labels = list(map(str, table["vertices"]))
    pairs = [list(map(str, _ends(entry))) for entry in table["pairs"]]
    if strangers := {end for pair in pairs for end in pair}.difference(labels):
        raise ExpressiveError(
            f"an edge has {quoted(min(strangers))}, which is not in vertices. Add it there."
        )
    return _labelled(labels, pairs)


def _ends(entry: object) -> Sequence[object]:
    if isinstance(entry, str):
        text = entry.strip("[]() ")
        found = _PAIR.fullmatch(text) or re.fullmatch(r"(\w+)-(\w+)", text)
        ends = list(found.groups()) if found else None
    else:
        ends = listed(entry)
    if ends is None or len(ends) != 2:
        raise ExpressiveError(f"an edge is two vertices, but found {quoted(entry)}.")
    return ends


def _pair(ends: Sequence[object]) -> Pair:
    return _vertex(ends[0]), _vertex(ends[1])


def _vertex(value: object) -> Vertex:
    number = whole_number(value)
    if number is not None and 0 <= number < 10**100:
        return number
    if number is None and isinstance(value, str | tuple) and value and not _NUMBER.fullmatch(str(value)):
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


# Files.

_NETWORKX_FORMATS = (".adjlist", ".gml", ".graphml")
_QUOTED = re.compile(r'"[^"]*"')
_BEFORE_COMMENT = re.compile(r'(?:"[^"]*"|[^#])*')
_EDGE_DATA = re.compile(r"(?<=[\s,;|])\{.*\}\s*(?=#|$)")  # As networkx ends a line: {'weight': 4}.
# What a spreadsheet writes in place of a value, in any language: #N/A, #REF!, #NV or ###.
_SPREADSHEET_ERROR = re.compile(r"#(N/[AD]\b|[¡¿]?[A-Z][A-Z/0]+[!?]|([A-Z.]+|#+)[,;\t|]\s*\d)")
_MISSING = ("", "NA", "N/A", "NaN", "nan", "NULL", "null")
_SOURCE = re.compile(r"(source|src|from)(node|vertex)?(id)?|(node|vertex)[1a]")
_TARGET = re.compile(r"(target|dst|dest|destination|to)(node|vertex)?(id)?|(node|vertex)[2b]")
_INDEX = re.compile(r"|index|unnamed0")
_WEIGHT = re.compile(r"w|weights?|value|cost|length|distance|count")
_NAME_THE_COLUMNS = "Put a first line that names the columns, with source and target for the two vertices."


class _Line(NamedTuple):
    number: int
    cells: list[str]


def _from_file(path: File, most: int) -> Edges:
    suffix = Path(path).suffix.lower()
    if suffix in _NETWORKX_FORMATS:
        return _from_graph(_read_by_networkx(path, suffix))
    if suffix == ".json":
        return _from_data(read_data(path), most)
    edges = _from_pairs(_pairs_in_text(read_text(path)), most)
    _tell_of_slips(path, edges)
    return edges


def _tell_of_slips(path: File, edges: Edges) -> None:
    """Point out what may be meant, but is more often a slip in the file."""
    if not edges.vertices:
        _tell(f"{path} has no edges.")
    unnamed = np.setdiff1d(np.arange(edges.vertices), edges.named)
    if len(unnamed) and unnamed[0] > 0:
        _tell(
            f"No line of {path} has the number {unnamed[0]}. Each such number below {edges.vertices - 1} "
            "is a vertex without edges."
        )
    spellings: dict[str, str] = {}
    for label in edges.labels:
        first = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            _tell(f"In {path}, {quoted(first)} and {quoted(label)} are two vertices, not one.")
            break


def _read_by_networkx(path: File, suffix: str) -> Any:
    import networkx

    data = BytesIO(read_bytes(path))
    try:
        graph = getattr(networkx, f"read_{suffix[1:]}")(data)
    except (networkx.NetworkXError, SyntaxError, ValueError, LookupError, TypeError) as fault:
        raise ExpressiveError(f"networkx cannot read it as {suffix}: {quoted(str(fault))}.") from None
    if graph.is_directed():
        raise ExpressiveError("messages pass both ways along an edge. Save the graph as undirected.")
    return graph


def _pairs_in_text(text: str) -> list[Pair]:
    """The edges of a table, which may have comments, a title, a header, and more columns."""
    texts, doubtful = _without_comments(text)
    separator = _separator(list(texts.values()))
    lines = [_Line(number, _cells(line, separator)) for number, line in texts.items()]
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
            pairs.append(_pair([re.sub(r"^(\d+),00?$", r"\1", end) for end in ends]))  # A decimal comma.
    _refuse_mixture(pairs, "line", [line.number for line in body])
    if doubtful and pairs and isinstance(pairs[0][0], str):
        raise ExpressiveError(
            f"line {doubtful[0]}: the # may start a comment or belong to a label. Put the label in double "
            "quotes, or the comment on a line that starts with # and a space."
        )
    if any(len(line.cells) > 2 for line in body):
        _tell(f"Each line is the edge in its columns {source + 1} and {target + 1}. {_NO_WEIGHTS}")
    elif "'weight':" in text:
        _tell(_NO_WEIGHTS)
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
        if comment and (content.strip() or comment.lstrip("#")[:1].strip()):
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
    line = " ".join(line.split()) if separator == " " else line
    try:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error as fault:
        raise ExpressiveError(f"not a table: {fault}.") from None
    while cells and not cells[-1]:
        cells.pop()
    return [re.sub(r"^'(.*)'$", r"\1", cell) for cell in cells]


def _header_and_body(lines: list[_Line]) -> tuple[list[str], list[_Line]]:
    """The names of the columns, if a line has them, and the lines below it. Titles above are left out."""
    start = next((k for k, line in enumerate(lines) if line.cells[1:] or _has_number(line.cells)), len(lines))
    if start == len(lines) and lines:
        raise ExpressiveError(f"line {lines[0].number}: an edge is two vertices, but no line has two.")
    if not lines:
        return [], []
    first, *rest = lines[start:]
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in first.cells]
    below = {cell for line in rest for cell in line.cells[:2]}
    is_over_numbers = bool(rest) and all(map(_NUMBER.fullmatch, rest[0].cells[:2]))
    # Above an index, pandas and R leave the name empty. Unless told otherwise, pandas names the rest 0 and 1.
    has_index = not first.cells[0] and (first.cells[1:] == ["0", "1"] or not _has_number(first.cells))
    if _named_ends(names) or (has_index and first.cells[2:]):
        return names, rest
    if _has_number(first.cells[:2]):
        return [], [first, *rest]
    if is_over_numbers:
        return names, rest
    if below.isdisjoint(first.cells[:2]) and not _has_number(first.cells[2:]):
        raise ExpressiveError(
            f"line {first.number}: {quoted(first.cells)} may be an edge or the names of the columns. "
            f"{_NAME_THE_COLUMNS}"
        )
    return [], lines  # Among labels, a single word may be a vertex, so it is not taken for a title.


def _has_number(cells: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells))


def _named_ends(names: list[str]) -> tuple[int, int] | None:
    sources, targets = (
        [k for k, name in enumerate(names) if end.fullmatch(name)] for end in (_SOURCE, _TARGET)
    )
    return (sources[0], targets[0]) if len(sources) == len(targets) == 1 else None


def _refuse_counts(lines: list[_Line]) -> None:
    """Many programs begin with the numbers of vertices and of edges, which look like one more edge."""
    if len(lines) < 2 or len(lines[0].cells) < 2:
        return
    counts = [whole_number(cell) for cell in lines[0].cells]
    vertices = [whole_number(cell) for line in lines[1:] for cell in line.cells[:2]]
    numbers = {vertex for vertex in vertices if vertex is not None}
    needed = max(numbers, default=0) + (0 in numbers)
    for size, edges in ((counts[0], counts[-1]), (counts[-1], counts[0])):
        # Each edge may be listed in both directions.
        if size is not None and edges is not None and size >= needed and len(lines) - 1 in (edges, 2 * edges):
            raise ExpressiveError(
                f"line {lines[0].number}: it may be an edge, or count {size:,} vertices and {edges:,} edges. "
                f"If it counts them, delete it and give patches {size}. "
                "If it is an edge, put a line above it that names the columns source and target."
            )


def _columns(header: list[str], body: list[_Line], separator: str) -> tuple[int, int]:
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
    elif _is_weighted_list(body, separator == " " and not header):
        return 0, 1
    widest = next(line for line in body if len(line.cells) == width)
    raise ExpressiveError(
        f"line {widest.number}: it has {width} cells, and which two are the edge is in doubt. "
        f"{_NAME_THE_COLUMNS}"
    )


def _is_weighted_list(lines: list[_Line], as_networkx_writes: bool) -> bool:
    """Whether each line is two vertices and a weight, and not an index and an edge, or a row of a matrix."""
    if not all(len(line.cells) == 3 and _NUMBER.fullmatch(line.cells[2]) for line in lines):
        return False
    first, second, third = ([whole_number(line.cells[k]) for line in lines] for k in range(3))
    is_matrix = len(lines) == 3 and (second[0], third[0], third[1]) == (first[1], first[2], second[2])
    counts_up = first in (list(range(len(lines))), list(range(1, len(lines) + 1)))
    has_loop = any(one == other for one, other in zip(first, second))
    may_be_index = counts_up and None not in third and (has_loop or not as_networkx_writes)
    return not (may_be_index or (is_matrix and None not in first))
