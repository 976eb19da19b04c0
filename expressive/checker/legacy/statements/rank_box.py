"""Bounds on the rank that hold on a set of weights of positive measure. See proofs/box.md."""

from typing import Any

from ..core.facts import (
    Facts,
    RankInBox,
)
from ..core.graph import Net
from ..core.reader import count, integer, require
from .rank import lower_bound, of_score, rank_is, upper_bound


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    rows, patches = net.rows(statement["rows"]), integer(statement["patches"], 0)
    lower, upper = count(statement["lower"]), count(statement["upper"])
    ceiling = upper_bound(net, facts, rows)
    boxes = [(box.lower, box.upper, box.patches) for box in facts.of(RankInBox) if box.rows == rows]
    # A minor that is not zero at one point stays so in some box around it.
    boxes.append((lower_bound(net, facts, rows), None, 0))
    require(
        any(
            lower <= least and upper >= min(ceiling, ceiling if most is None else most) and patches <= felt
            for least, most, felt in boxes
        ),
        "the evidence does not reach these bounds on one box",
    )
    depends = "every patch" if patches == net.size else f"at least {patches} of the patches"
    return (
        f"At every point of a box of weights of positive volume, the rank{of_score(net)}"
        f"{rank_is(rows, lower, upper)}{f', and the score depends on {depends}' * (patches > 0)}."
    )
