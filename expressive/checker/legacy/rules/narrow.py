"""A layer that is too narrow for a rank, however wide the others are. See proofs/narrow.md."""

from collections import Counter
from typing import Any

from ..core.chain import as_chain
from ..core.facts import (
    Fact,
    RankAtMost,
    TooNarrow,
)
from ..core.graph import Net
from ..core.lowering import lower
from ..core.meter import spend
from ..core.reader import integer, items, require
from ..core.replay import replay as replay_evidence


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    layer, channels = integer(evidence["layer"], 0, len(net.layers) - 1), integer(evidence["channels"], 1)
    require(all(each.groups == 1 for each in net.layers), "a layer has groups")
    spend(net.templates ** min(net.size, 64))
    nodes = (
        1
        if net.is_tree and net.templates > 1
        else max(Counter(n.layer for n in net.pooled.values()).values())
    )
    ample = nodes * net.templates**net.size
    widths = [channels if index == layer else ample for index in range(len(net.layers))]
    facts = replay_evidence(lower(net.description, widths), evidence["bounds"])
    rows, submatrix = net.rows(evidence["rows"]), items(evidence["submatrix"], 3)
    bounds = [f.rank for f in facts.of(RankAtMost) if f.rows == rows and f.weights is None]
    require(bounds and min(bounds) < len(items(submatrix[0])), "the rank can reach the submatrix's side")
    return [TooNarrow(layer, channels, rows, submatrix)]
