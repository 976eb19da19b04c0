"""An upper bound on the dimension of the polynomials that a network computes. See proofs/polynomials.md."""

from math import comb
from typing import Any

from ..core.chain import Chain
from ..core.degrees import activation_degrees
from ..core.facts import Fact, RealDimensionAtMost
from ..core.graph import Net
from ..core.reader import require
from .monomials import count_monomials


def replay(net: Net, evidence: Any) -> list[Fact]:
    require(net.is_polynomial, "the network is not polynomial")
    if evidence["grouping"] is None:
        return [
            RealDimensionAtMost(net.parameters - (_idle_directions(net) if isinstance(net, Chain) else 0))
        ]
    terms = count_monomials(net, frozenset(range(net.size)), False, evidence["grouping"])
    return [RealDimensionAtMost(net.outputs * terms)]


def _idle_directions(net: Chain) -> int:
    sizes: list[set[int]] = [set() for _ in net.layers]
    for node in net.pooled.values():
        sizes[node.layer].add(len(node.window))
    idle = 0
    for layer, windows in zip(net.layers, sizes):
        least, most = activation_degrees(layer.activation)
        is_even = layer.pooling.has("product") and len(windows) == 1
        if least == most > 0 and (windows == {1} or layer.pooling.has("additive") or is_even):
            idle += layer.channels
    last = net.layers[-1]
    is_quadric = activation_degrees(last.activation) == (2, 2) and len(last.taps) == last.groups == 1
    if is_quadric and net.outputs == 1 and sizes[-1] == {1}:
        [inputs] = net.slots[-2].columns
        rank = min(last.channels, inputs)
        idle += last.channels * inputs - (rank * inputs - comb(rank, 2))
    return idle
