"""What the certificate of a case asserts, beside the statements of the analyses."""

from dataclasses import dataclass

from expressive.analysis.result import Statement
from expressive.inputs.partition import Rows
from expressive.search.bounds import Count


@dataclass(frozen=True)
class RankBoxStatement(Statement):
    """In some box of positive volume the rank is between two bounds, and the score feels so many patches."""

    kind = "rank_box"
    rows: Rows
    lower: Count
    upper: Count
    patches: int


@dataclass(frozen=True)
class SizesStatement(Statement):
    """The number of weights, and the least cut of a tree unless it is None."""

    kind = "sizes"
    parameters: Count
    rows: Rows | None
    mincut: Count | None


@dataclass(frozen=True)
class WalkIndexStatement(Statement):
    """So many walks of L - 1 steps start on the boundary of the partition."""

    kind = "walk_index"
    rows: Rows
    walks: Count
