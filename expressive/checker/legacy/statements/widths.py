"""The channels that each layer needs for a given tensor. See proofs/narrow.md."""

from typing import Any

from ..core.facts import (
    Facts,
    TooNarrow,
)
from ..core.graph import Net
from ..core.lowering import lower as lower_network
from ..core.reader import count, items, require
from ..core.tensors import describe, matricize, nonsingular_side, read_tensor
from ..core.words import spell
from .realization import require_realized


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    net.require_one_score()
    entries, proved = read_tensor(net, statement["tensor"]), [1] * len(net.channels)
    for fact in facts.of(TooNarrow):
        nonsingular_side(matricize(net, entries, fact.rows), fact.submatrix)
        proved[fact.layer] = max(proved[fact.layer], fact.channels + 1)
    lower = list(map(count, items(statement["lower"], len(proved))))
    require(all(a <= b for a, b in zip(lower, proved)), "the evidence does not reach a lower bound")
    words = f"For {describe(entries)}, the layers need at least {', '.join(map(spell, lower))} channels."
    if statement["upper"] is None:
        return words
    upper = list(map(count, items(statement["upper"])))
    wide = lower_network(net.description, upper)
    require(min(upper) > 0 and wide.channels == upper, "the layers cannot have these widths")
    require_realized(wide, statement["weights"], entries)
    return f"{words} With {', '.join(map(spell, upper))} channels, they realize it."
