"""A channel for each input, in recurrent and graph networks and in mixed trees. See proofs/indicators.md."""

from typing import Any

from ..core.facts import Fact, Universal
from ..core.graph import Net, Reduce
from ..core.meter import spend
from ..core.reader import require


def replay(net: Net, evidence: Any) -> list[Fact]:
    keys, templates = net.description, net.templates
    kind, shared = keys.get("kind"), keys.get("shared", False)
    require(
        kind == "rnn" or (kind == "gnn" and not shared) or "trees" in keys, "this is another architecture"
    )
    require("output_activation" not in keys, "the network has an output activation")
    require(templates > 1, "there is only one template")
    require(net.activations_are("fixes_positives"), "an activation changes positive numbers")
    nodes = net.nodes[: -2 if "trees" in keys else -1]  # The roots of mixed trees are summed.
    poolings = {node.pooling for node in nodes if isinstance(node, Reduce)}
    require(
        all(p.has("maximum") for p in poolings)
        or all(p.has("product") or p.has("minimum") for p in poolings),
        "the poolings are not all maxima, nor all products and minima",
    )
    spend(net.size * templates.bit_length())
    inputs = templates**net.size
    return [Universal((inputs - 1) * templates // (templates - 1) if shared else inputs)]
