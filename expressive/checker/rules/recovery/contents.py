"""What a position knows of the input, as a nested list of templates. See proofs/recovery.md.

    a patch      its template
    a view       its matrix, and the list of the contents under its taps
    a window     the set of its members' contents. A sum or a product also counts them

The *type* of a content is what is left when all templates are taken to be the same. It does not depend on
the input, so padding can tell a position where it is.
"""

from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from ...meter import spend
from ...wiring.nodes import PADDING, Indices

Form = Literal["patch", "view", "set", "multiset"]


class Read(NamedTuple):
    """Position p holds the contents of the `source` at `cells[p]`. Some cells may be PADDING."""

    source: "Contents"
    cells: Indices


@dataclass(frozen=True, eq=False)
class Contents:
    """Those of a row of positions, with a number for the type of each. Sources have a lower `depth`."""

    form: Form
    reads: tuple[Read, ...]
    types: Indices
    depth: int


def looked_up(table: Indices, cells: Indices) -> Indices:
    """The table's entry for each cell, and PADDING for padding."""
    return np.concatenate([table, np.full_like(table[:1], PADDING)])[cells]


def patches(size: int) -> Contents:
    return Contents("patch", (), np.zeros(size, np.int64), 0)


def views(reads: list[Read], matrices: Indices) -> Contents:
    types = [looked_up(source.types, cells) for source, cells in reads]
    return _contents("view", reads, [matrices[:, None], *types])


def windows(form: Form, reads: list[Read]) -> Contents:
    """Each read gives a set or a multiset of its own. Padding is no member."""
    sets = []
    for source, cells in reads:
        types = np.sort(looked_up(source.types, cells))
        types[:, 1:][types[:, 1:] == types[:, :-1]] = PADDING
        sets.append(np.sort(types))
    return _contents(form, reads, sets)


def _contents(form: Form, reads: list[Read], columns: list[Indices]) -> Contents:
    """Two positions have one type if they agree in all these columns."""
    rows = np.ascontiguousarray(np.hstack(columns), np.int64)
    spend(100 * len(reads) + 2 * len(rows) + rows.size // 4)
    as_bytes = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
    first_places: dict[bytes, int] = {}
    types = np.fromiter(map(first_places.setdefault, as_bytes, count()), np.int64)
    return Contents(form, tuple(reads), types, 1 + max(read.source.depth for read in reads))
