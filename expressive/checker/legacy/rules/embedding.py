"""Another network computes all that this one does. See proofs/embedding.md."""

from typing import Any

from ..core.expressions import computes
from ..core.facts import ContainedIn, Fact
from ..core.graph import Net
from ..core.lowering import lower
from ..core.reader import require


def replay(net: Net, evidence: Any) -> list[Fact]:
    outer = lower(evidence["network"])
    require_comparable(outer, net)
    require(computes(outer, net, evidence["places"], range(net.size)), "the map gives other scores")
    return [ContainedIn(outer.description)]


def require_comparable(first: Net, second: Net) -> None:
    sizes = [(net.size, net.templates, net.outputs) for net in (first, second)]
    require(sizes[0] == sizes[1], "the networks differ in their patches, templates or scores")
