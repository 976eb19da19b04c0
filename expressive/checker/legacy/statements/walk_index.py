"""The number of walks that start on the boundary of a partition, in a graph network."""

from typing import Any

from ..core.facts import Facts
from ..core.graph import Net
from ..core.lowering.message_passing import neighbourhoods
from ..core.meter import spend
from ..core.reader import count, require
from ..core.words import describe_rows, spell


def confirm(net: Net, statement: Any, facts: Facts) -> str:
    require(net.description.get("kind") == "gnn", "this is not a graph network")
    rows, windows = net.rows(statement["rows"]), neighbourhoods(net.description, net.size)
    walks = [int(len({vertex in rows for vertex in window}) > 1) for window in windows]
    for _ in net.channels[1:]:
        spend(2 * sum(map(len, windows)))
        walks = [sum(walks[vertex] for vertex in window) for window in windows]
    require(count(statement["walks"]) == sum(walks), "this is not the walk index")
    return f"The walk index of the vertices {describe_rows(rows)} is {spell(sum(walks))}."
