"""The rank of a given tensor. The statement has its own witnesses. See proofs/narrow.md."""

from typing import Any

from ..core.batches import Numbers
from ..core.facts import (
    Facts,
)
from ..core.graph import Net
from ..core.reader import count, require
from ..core.tensors import describe, matricize, nonsingular_side, read_tensor
from ..core.vectors import Vectors
from ..rules.span import kept_lines
from .rank import rank_is


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    entries, rows = read_tensor(net, statement["tensor"]), net.rows(statement["rows"])
    lower, upper = count(statement["lower"]), count(statement["upper"])
    matrix = matricize(net, entries, rows)
    require(
        lower <= nonsingular_side(matrix, statement["submatrix"]), "the minor does not reach the lower bound"
    )
    lines: list[Any] = matrix if len(matrix) <= len(matrix[0]) else list(zip(*matrix))
    numbers = Numbers(Vectors())
    kept = kept_lines(
        len(lines), statement["relations"], "linear", lambda chosen: [numbers.batch(lines[i]) for i in chosen]
    )
    require(upper >= len(kept), "the relations do not reach the upper bound")
    return f"The rank of {describe(entries)}{rank_is(rows, lower, upper)}."
