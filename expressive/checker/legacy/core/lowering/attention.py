"""Self-attention without softmax: y'[i] = Σ over heads of O (Σ_j V y[j] (K y[j])ᵀ) Q y[i]."""

from typing import Any

from ..builder import Builder
from ..graph import Node
from ..meter import spend
from ..reader import flag, integer, require
from .recurrent import stacked_layers

KEYS = {"heads", "positions", "causal", "embedding"}


def wire(builder: Builder, description: dict[str, Any]) -> int:
    below: Node = builder.input
    require(len(below.shape) == 1, "an attention network reads a sequence")
    heads, causal = integer(description.get("heads", 1), 1), flag(description.get("causal", False))

    def times_matrix(source: Node, channels: int) -> Node:
        return builder.linear([[site] for site in source.sites], channels, shared=flag(description["shared"]))

    for keys in stacked_layers(builder, description):
        channels = keys["channels"]
        if below is builder.input:
            if "embedding" in description:
                below = times_matrix(below, integer(description["embedding"], 1))
            below = times_matrix(below, channels)
            if flag(description.get("positions", True)):
                below = builder.join("sum", [below, builder.linear([[]] * below.size, channels, bias=True)])
        require(channels % heads == 0, "the heads do not divide the channels")
        query, key, value = (times_matrix(below, channels) for _ in range(3))
        # An entry of a head's matrix has a channel of V for its row, and one of K or Q for its column.
        width = channels // heads
        spend(10 * channels * width)
        rows = [(row,) for row in range(channels) for _ in range(width)]
        columns = [(row // width * width + k,) for row in range(channels) for k in range(width)]
        terms = builder.join("product", [builder.fixed([value], rows), builder.fixed([key], columns)])
        if causal:
            sums = [terms.first]
            for site in terms.sites[1:]:
                sums.append(builder.reduce("sum", [[sums[-1], site]]).first)
        else:
            sums = [builder.reduce("sum", [list(terms.sites)]).first] * terms.size
        applied = builder.reduce("product", list(map(list, zip(sums, builder.fixed([query], columns).sites))))
        summed = builder.fixed([applied], [range(row * width, (row + 1) * width) for row in range(channels)])
        below = times_matrix(summed, channels)
    return below.sites[-1]
