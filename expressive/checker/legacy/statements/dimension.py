"""Bounds on the dimension of the set of realizable tensors."""

from typing import Any

from ..core.facts import (
    DimensionAtLeast,
    DimensionAtMost,
    Facts,
)
from ..core.graph import Net
from ..core.reader import count, require
from ..core.words import between


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    lower, upper = count(statement["lower"]), count(statement["upper"])
    reached = max((fact.dimension for fact in facts.of(DimensionAtLeast)), default=0)
    require(lower <= reached, "the evidence does not reach the lower bound")
    capped = any(fact.dimension <= upper for fact in facts.of(DimensionAtMost))
    require(capped, "the evidence does not reach the upper bound")
    scores = f", for its {net.outputs} scores together," * (net.outputs > 1)
    return f"The dimension of the set of grid tensors that it realizes{scores} is {between(lower, upper)}."
