"""Attention multiplies the answers to many queries about the other side. See proofs/queries.md."""

from typing import Any

from ..core.degrees import monomials
from ..core.facts import Fact, RankAtLeast
from ..core.graph import Net
from ..core.reader import integer, require


def embedding_rank(net: Net) -> int:
    """The largest rank of E, in an attention network without an output activation."""
    keys = net.description
    require(keys.get("kind") == "attention", "this is not an attention network")
    require("output_activation" not in keys, "the network has an output activation")
    return int(min(net.templates, net.channels[0], keys.get("embedding", net.templates)))


def replay(net: Net, evidence: Any) -> list[Fact]:
    embedded, rows, layers = embedding_rank(net), net.rows(evidence["rows"]), len(net.channels)
    require(0 < len(rows) < net.size, "one side has no patch")
    queries = integer(evidence["queries"], 0)
    if layers == 1:
        require(queries == 0, "one layer asks only the last position's query")
        return [RankAtLeast(embedded, rows)]
    causal = net.description.get("causal", False)
    require(queries <= (3 ** (layers - 2) if causal else (3 ** (layers - 1) - 1) // 2), "too few layers")
    near = [patch for patch in range(net.size) if (patch in rows) == (net.size - 1 in rows)]
    require(len(near) >= queries + 2, "the last patch's side has too few patches")
    far = set(range(near[-queries - 2] if causal else net.size)) - set(near)
    require(len(far) >= 2 * queries + 2, "the other side has too few patches")
    letters = min(embedded // 2, (net.templates - 1) // 2)
    require(letters > 0, "there are too few templates or channels")
    return [RankAtLeast(letters * monomials(letters, queries, queries), rows)]
