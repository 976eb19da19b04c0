"""Two recurrent layers remember how often each template came. See proofs/multisets.md."""

from typing import Any

from ..core.degrees import monomials
from ..core.facts import Fact, RankAtLeast
from ..core.graph import Net
from ..core.reader import require


def replay(net: Net, evidence: Any) -> list[Fact]:
    keys, rows = net.description, net.rows(evidence["rows"])
    require(keys.get("kind") == "rnn" and len(net.channels) > 1, "this is not a deep recurrent network")
    require("output_activation" not in keys, "the network has an output activation")
    require(net.poolings_are("product"), "a pooling is not the product")
    require(net.activations_are("fixes_positives"), "an activation changes a positive number")
    require(0 < len(rows) < net.size, "one side has no patch")
    start = [patch for patch in range(net.size) if (patch in rows) != (net.size - 1 in rows)]
    early, late, letters = len(start), net.size - 1 - start[-1], min(net.templates, *net.channels[:-1])
    options = [(1, min(early, late))]
    options += [(s, min(late - 1, early - s)) for s in range(1, min(letters, net.channels[-1], early) + 1)]
    return [RankAtLeast(max(s * monomials(letters, size, size) for s, size in options), rows)]
