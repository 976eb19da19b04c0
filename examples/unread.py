"""A rule in one file: a score that reads no patch of the rows has a rank of at most 1.

Copy it to expressive/checker/rules, and add `Unread` to the list in table.py there. Searches and `check` then
run the same code. The proof is one line: all rows of the matricization are equal.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import require
from ..facts import Fact, RankAtMost
from ..graph.graph import Graph
from ..graph.partition import Rows, row_mask
from ..proof import Evidence


@dataclass(frozen=True)
class Unread(Evidence):
    """The fields are the evidence. Their types say how a certificate writes them."""

    rule = "unread"
    rows: Rows

    def conclude(self, graph: Graph) -> Iterator[Fact]:
        is_row = row_mask(graph.size, self.rows)  # It refuses rows that are no patches.
        require(not graph.reaches_output[: graph.size][is_row].any(), "the score reads a patch of the rows")
        yield RankAtMost(1, self.rows)
