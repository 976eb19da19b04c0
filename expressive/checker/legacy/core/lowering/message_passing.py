"""A graph network: h'[i] = P of σ(W h[j]) over j = i and its neighbours. The score pools all vertices."""

from typing import Any

from ..builder import Builder
from ..graph import Node
from ..meter import spend
from ..reader import flag, indices, items
from .recurrent import stacked_layers

KEYS = {"pooling", "activation", "bias", "edges"}


def neighbourhoods(description: dict[str, Any], size: int) -> list[set[int]]:
    """Each vertex with its neighbours."""
    windows = [{vertex} for vertex in range(size)]
    for edge in items(description["edges"]):
        one, other = indices(edge, size, 2)
        windows[one].add(other)
        windows[other].add(one)
    return windows


def wire(builder: Builder, description: dict[str, Any]) -> int:
    below: Node = builder.input
    windows = neighbourhoods(description, below.size)
    for keys in stacked_layers(builder, description):
        spend(3 * sum(map(len, windows)))
        taps, shared = [[site] for site in below.sites], flag(description["shared"])
        mixed = builder.linear(taps, keys["channels"], shared=shared, bias=keys["bias"])
        first = builder.map(mixed, keys["activation"]).first
        below = builder.reduce(keys["pooling"], [[first + j for j in sorted(window)] for window in windows])
    return builder.reduce(keys["pooling"], [list(below.sites)]).first
