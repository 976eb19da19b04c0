"""M^N scores that are independent span every grid tensor. See proofs/spanning.md."""

from collections.abc import Sequence
from math import lcm
from typing import Any

from ..core.batches import Numbers
from ..core.chain import as_chain
from ..core.facts import (
    Fact,
    Universal,
)
from ..core.fold import fold
from ..core.graph import Linear, Net
from ..core.lowering import lower
from ..core.meter import foresee
from ..core.reader import integer, items, require
from ..core.tables import BatchForward, all_inputs
from ..core.vectors import Vectors, elimination_steps, read_prime, vectors_for
from ..core.weights import Vector, Weights


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    channels = lcm(*(node.groups for node in net.linears))
    if evidence["weights"] is not None:
        widths = [channels] * len(net.layers)
        if evidence["channels"] is not None:
            require(channels == 1, "a layer has groups")
            widths = [integer(width, 1) for width in items(evidence["channels"], len(widths))]
        _require_independent_scores(net, widths, evidence)
        return [Universal(max(widths))]
    require(net.templates == 1, "there is more than one template")
    require(net.activations_are("fixes_positives"), "an activation changes positive numbers")
    require(
        all(p.has("product") or p.has("additive") or p.has("selects") for p in net.poolings),
        "a pooling of positive numbers may be zero",
    )
    require(
        all(layer.bias or set(taps) != {None} for layer in net.layers for taps in layer.taps),
        "a position reads only padding",
    )
    return [Universal(channels)]


def _require_independent_scores(net: Net, widths: list[int], evidence: Any) -> None:
    entries, prime = net.templates ** min(net.size, 64), read_prime(evidence["prime"])
    foresee(elimination_steps(entries))
    require("F" not in evidence["weights"], "F must be the identity")
    wide = lower(net.description | {"outputs": entries}, widths)
    numbers = Numbers(vectors_for(entries * wide.products // 20))
    inputs = all_inputs(net, net.size)

    class OnAllInputs(BatchForward):
        def input(self, patch: int) -> Vector:
            return self.features([templates[patch] for templates in inputs])

        def linear(self, node: Linear, position: int, taps: Sequence[Vector | None]) -> Vector:
            return [numbers.filled(x, entries) for x in super().linear(node, position, taps)]

    batches = fold(wide, OnAllInputs(Weights(wide, evidence["weights"]), numbers))
    scores = [numbers.vectors.integers(batch.values) for batch in batches]
    require(Vectors().is_nonsingular(scores, prime), "the scores are dependent")
