"""An undirected graph, from pairs, text, a file or a networkx graph, and the numbers of its vertices.

The rest of the package sees only pairs of numbers. Labels stay here, and serve to name `rows`.
"""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from expressive.checker.exact import Json
from expressive.checker.wiring.nodes import Indices
from expressive.errors import ExpressiveError, at, quoted
from expressive.inputs.edge_lists import NO_WEIGHTS, Pair, ends_of, listed_pairs, pairs_in_table, tell
from expressive.inputs.files import File, has_suffix, read_bytes, read_data, read_text
from expressive.inputs.values import whole_number

if TYPE_CHECKING:
    import networkx

_LABELLED_PAIRS = re.compile(r"\s*\w+-\w+(\s*,\s*\w+-\w+)+\s*")  # One pair alone could be a file's name.
_LABELS_SHOWN = 12
_NETWORKX_FORMATS = (".adjlist", ".gml", ".graphml")


@dataclass(frozen=True, eq=False)
class Edges:
    """`pairs` is sorted, and has each edge once, smaller vertex first. It has no loops.

    `alone` has the vertices that were named and have no edge. `labels` has the user's name for each vertex,
    and is empty if those are just the numbers.
    """

    vertices: int
    pairs: Indices
    alone: Indices
    labels: tuple[str, ...] = ()

    @property
    def named(self) -> Indices:
        return np.union1d(self.pairs, self.alone)

    def said(self) -> Json:
        """JSON data that reads back as this graph. A loop keeps a vertex that has no edge."""
        pairs: list[list[int]] = self.pairs.tolist()
        if self.labels:
            by_label = [[self.labels[one], self.labels[other]] for one, other in pairs]
            return {"vertices": list(self.labels), "pairs": by_label}
        return pairs + [[vertex, vertex] for vertex in self.alone.tolist()]


def names_a_file(value: object) -> TypeGuard[File]:
    if isinstance(value, str):
        is_typed = re.match(r"\s*([-\[({]|\d+\s*[-,\s]|$)", value) or _LABELLED_PAIRS.fullmatch(value)
        return has_suffix(value) or not is_typed
    return isinstance(value, os.PathLike)


def read_edges(value: object, most: int) -> Edges:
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
    if named[0] == 0:
        if patches is None:
            return edges
        raise ExpressiveError(
            f"the graph has {edges.vertices:,} vertices, but patches is {patches:,}. Leave out patches.",
            keys=["patches"],
        )
    if patches in (last, len(named)):  # They are numbered from 1, or the edges name them all.
        return _announced(_labelled(range(1, last + 1) if patches == last else named, edges.pairs.tolist()))
    ways = [f"patches {last} if they are numbered from 1", f"patches {last + 1} if they are numbered from 0"]
    if len(named) < last:
        ways.insert(0, f"patches {len(named)} if the edges name them all")
    raise ExpressiveError(f"no edge has vertex 0, so the vertices are in doubt. Give {', or '.join(ways)}.")


# Numbering the vertices.


def _numbered(pairs: Sequence[Pair], labels: tuple[str, ...] = ()) -> Edges:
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


def _announced(edges: Edges) -> Edges:
    """The same edges, after the user is told which number each label got."""
    if edges.labels:
        listing = [f"{quoted(label)} is {k}" for k, label in enumerate(edges.labels[:_LABELS_SHOWN])]
        if edges.vertices > _LABELS_SHOWN:
            listing.append("and so on (`vertices` in the JSON has them all)")
        tell(f"The vertices are numbered as patches: {', '.join(listing)}. Rows may name their labels.")
    return edges


# The sources of a graph.


def _from_graph(graph: "networkx.Graph") -> Edges:
    """Labels that all spell whole numbers go in numeric order, and others in the graph's own."""
    if graph.is_directed():
        raise ExpressiveError("messages pass both ways along an edge. Give graph.to_undirected().")
    if any("weight" in data for _, _, data in graph.edges(data=True)):
        tell(NO_WEIGHTS)
    values = {vertex: number for vertex in graph if (number := whole_number(vertex)) is not None}
    order = sorted(values, key=values.__getitem__) if len(values) == len(graph) else graph
    return _announced(_labelled(order, graph.edges()))


def _from_pairs(pairs: Sequence[Pair], most: int) -> Edges:
    """Numbers stay as they are, unless they are too large to be those of patches."""
    vertices = dict.fromkeys(vertex for pair in pairs for vertex in pair)
    if not all(isinstance(vertex, int) for vertex in vertices):
        return _announced(_labelled(vertices, pairs))
    if max(map(int, vertices), default=0) >= most:
        return _announced(_labelled(sorted(vertices), pairs))
    return _numbered(pairs)


def _from_data(value: object, most: int) -> Edges:
    """A graph that is typed, or given as Python or JSON data."""
    if isinstance(value, str) and re.match(r'\s*(\{|\[.*")', value, re.DOTALL):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as fault:
            raise ExpressiveError(f"not valid JSON: {fault}.") from None
    if isinstance(value, Mapping) and any(key in ("vertices", "pairs") for key in value):
        return _from_said(value)
    return _from_pairs(listed_pairs(value), most)


def _from_said(table: Mapping[object, object]) -> Edges:
    """The form that `Edges.said` writes: the labels in order, and the edges between them."""
    vertices, entries = table.get("vertices"), table.get("pairs")
    if len(table) > 2 or not isinstance(vertices, list | tuple) or not isinstance(entries, list | tuple):
        raise ExpressiveError('write a table like {"vertices": ["a", "b"], "pairs": [["a", "b"]]}.')
    labels = list(map(str, vertices))
    pairs = [list(map(str, ends_of(entry))) for entry in entries]
    if strangers := {end for pair in pairs for end in pair}.difference(labels):
        raise ExpressiveError(
            f"an edge has {quoted(min(strangers))}, which is not in vertices. Add it there."
        )
    return _labelled(labels, pairs)


def _from_file(path: File, most: int) -> Edges:
    suffix = Path(path).suffix.lower()
    if suffix in _NETWORKX_FORMATS:
        return _from_graph(_read_by_networkx(path, suffix))
    if suffix == ".json":
        return _from_data(read_data(path), most)
    edges = _from_pairs(pairs_in_table(read_text(path)), most)
    _tell_of_slips(path, edges)
    return edges


def _tell_of_slips(path: File, edges: Edges) -> None:
    """Point out what may be meant, but is more often a slip in the file."""
    if not edges.vertices:
        tell(f"{path} has no edges.")
    unnamed = np.setdiff1d(np.arange(edges.vertices), edges.named)
    if len(unnamed) and unnamed[0] > 0:
        tell(
            f"No line of {path} has the number {unnamed[0]}. Each such number below {edges.vertices - 1} "
            "is a vertex without edges."
        )
    spellings: dict[str, str] = {}
    for label in edges.labels:
        first = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            tell(f"In {path}, {quoted(first)} and {quoted(label)} are two vertices, not one.")
            break


def _read_by_networkx(path: File, suffix: str) -> "networkx.Graph":
    import networkx

    data = BytesIO(read_bytes(path))
    try:
        graph = getattr(networkx, f"read_{suffix[1:]}")(data)
    except (networkx.NetworkXError, SyntaxError, ValueError, LookupError, TypeError) as fault:
        raise ExpressiveError(f"networkx cannot read it as {suffix}: {quoted(str(fault))}.") from None
    if graph.is_directed():
        raise ExpressiveError("messages pass both ways along an edge. Save the graph as undirected.")
    return graph
