"""Bounds on the rank of the scores on given templates. See proofs/minor.md."""

from math import prod
from typing import Any

from ..core.facts import (
    Facts,
    TemplateRankAtLeast,
)
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import count, require
from ..core.weights import Weights
from ..core.words import describe_rows, spell
from ..rules.minor import read_grid
from .rank import of_score


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    grid, rows, templates = read_grid(net, statement)
    Weights(net, statement["weights"])
    about = (rows, statement["weights"], statement["block"], statement["templates"])
    found = [
        f.rank for f in facts.of(TemplateRankAtLeast) if (f.rows, f.weights, f.block, f.templates) == about
    ]
    lower, upper = count(statement["lower"]), count(statement["upper"])
    shorter = min(len(rows), prod(grid) - len(rows))
    spend(shorter * len(templates).bit_length())
    require(lower <= max(found, default=0), "the evidence does not reach the lower bound")
    require(upper >= len(templates) ** shorter, "the evidence does not reach the upper bound")
    return (
        f"With the given weights and the blocks {describe_rows(rows)} of size {statement['block']} as rows, "
        f"the separation rank{of_score(net)} is at least {spell(lower)}. "
        f"On the {len(templates)} given templates it is at most {spell(upper)}."
    )
