"""The one walk up the graph. An arithmetic says what to make of each kind of node."""

from typing import Any, Protocol, TypeVar

from .graph import Linear, Map, Net, Reduce
from .meter import spend

Value = TypeVar("Value")


class Arithmetic(Protocol[Value]):
    """What a site holds, given what the sites that it reads hold: numbers, a count, a name and so on."""

    def input(self, patch: int, /) -> Value: ...

    def linear(self, node: Linear, position: int, taps: list[Value | None], /) -> Value:
        """A tap is None where it reads zero padding."""

    def map(self, node: Map, value: Value, /) -> Value: ...

    def reduce(self, node: Reduce, position: int, members: list[Value], /) -> Value: ...


def fold(net: Net, arithmetic: Arithmetic[Value]) -> Value:
    """The value of the scores. Sites that they do not depend on are skipped.

    The walk itself is metered here, so an arithmetic spends only for work that grows with its values.
    """
    spend(15 * net.sites + 4 * net.wires)
    uses, values = list(net.uses), dict[int, Value]()

    def take(site: int | None) -> Any:
        """A patch is made when it is first read, and every value is dropped after its last use."""
        if site is None:
            return None
        if site not in values:
            values[site] = arithmetic.input(site)
        uses[site] -= 1
        return values[site] if uses[site] else values.pop(site)

    for node in net.nodes:
        for position, reads in enumerate(node.reads):
            site = node.first + position
            if not uses[site]:
                continue
            read = [take(source) for source in reads]
            if isinstance(node, Linear):
                values[site] = arithmetic.linear(node, position, read)
            elif isinstance(node, Map):
                values[site] = arithmetic.map(node, *read)
            elif isinstance(node, Reduce):
                values[site] = arithmetic.reduce(node, position, read)
    return values[net.sites - 1]
