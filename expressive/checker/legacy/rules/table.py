"""A pooling tree stores any tensor as a table. See proofs/table.md."""

from typing import Any

from ..core.chain import as_tree
from ..core.facts import (
    Fact,
    Universal,
    WidthsSuffice,
)
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import require


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_tree(network)
    require(not net.shared, "a table needs an unshared tree")
    require(net.activations_are("fixes_positives"), "an activation changes positive numbers")
    pooled = {net.layers[node.layer].pooling for node in net.pooled.values() if len(node.window) > 1}
    require(
        all(p.has("product") or p.has("maximum") or p.has("minimum") for p in pooled),
        "a pooling is not the product, the maximum or the minimum",
    )
    spare = 0 if net.activations_are("identity") and all(p.has("product") for p in pooled) else 1
    sizes, fits = [1] * net.size, True
    for node in net.pooled:
        below = [sizes[child] for child in net.children(node)]
        sizes.append(sum(below))
        is_top = sizes[node] == net.size
        # No width reaches 2**64, so a larger power need not be computed.
        inputs, listed = (net.templates ** min(n, 64) for n in (sizes[node], sizes[node] - max(below)))
        fits = fits and (min(inputs, net.outputs * listed) if is_top else inputs) + spare <= net.widths[node]
    spend(net.size * net.templates.bit_length())
    enough = min(net.outputs, net.templates) * net.templates ** (net.size - 1) + spare
    return [Universal(enough), *[WidthsSuffice()] * fits]
