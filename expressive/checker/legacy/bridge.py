"""Rules that still run on their own graph and on JSON, dressed as typed ones."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from .. import facts as new
from ..description.description import Description
from ..graph.graph import Graph
from ..graph.weights import read_weights
from ..proof import Evidence
from .core.graph import Net
from .core.lowering import lower
from .rules import RULES


@lru_cache(maxsize=4)
def lowered(net: Description) -> Net:
    described: Any = net.describe()
    if max(net.channels) <= 2**24:
        return lower(described)
    return lower(net.at_widths(1).describe(), list(net.channels))


def replayed(graph: Graph, data: Any) -> Iterator[new.Fact]:
    for fact in RULES[data["rule"]](lowered(graph.net), data):
        values = {k: tuple(sorted(v)) if isinstance(v, frozenset) else v for k, v in vars(fact).items()}
        if values.get("weights") is not None:
            values["weights"] = read_weights(values["weights"], graph)
        if "first" in values:
            values = {key: tuple(value) for key, value in values.items()}
        yield getattr(new, type(fact).__name__)(**values)


class Raw(Evidence):
    LEGACY = True

    def __init__(self, data: Any) -> None:
        self.data = data

    def conclude(self, graph: Graph) -> Iterator[new.Fact]:
        return replayed(graph, self.data)


LEGACY_RULES: dict[str, type[Evidence]] = {
    name: type(name, (Raw,), {"rule": name, "__module__": __name__}) for name in RULES
}
