"""Numbers that the wiring alone gives: the count of weights and, in a tree, the least cut."""

from typing import Any

from ..core.chain import Chain, is_tree
from ..core.facts import (
    Facts,
)
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import count, require
from ..core.words import describe_rows, spell


def _least_cut(net: Chain, rows: frozenset[int]) -> int:
    """`costs[node][side]` is the cheapest cut that leaves only that side's patches joined to the node."""
    costs = [(1, net.templates) if patch in rows else (net.templates, 1) for patch in range(net.size)]
    for node in net.pooled:
        joined, other, apart = 1, 1, net.widths[node]
        for child in net.children(node):
            spend(10 + (joined.bit_length() + other.bit_length()) // 16)
            joined, other, apart = (
                joined * costs[child][0],
                other * costs[child][1],
                apart * min(costs[child]),
            )
        costs.append((min(joined, apart), min(other, apart)))
    return min(costs[-1])


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    require(count(statement["parameters"]) == net.parameters, "the network has another number of weights")
    words = f"There are {spell(net.parameters)} weights."
    if statement["mincut"] is None:
        return words
    rows, cut = net.rows(statement["rows"]), count(statement["mincut"])
    require(is_tree(net) and cut == _least_cut(net, rows), "this is not the least cut of a tree")
    return f"{words} The least cut that separates the patches {describe_rows(rows)} is {spell(cut)}."
