"""Some weights give a score that is no sum of one-patch functions. See proofs/coupling.md."""

from typing import Any

from ..core.chain import as_chain
from ..core.facts import (
    Fact,
    NotAdditive,
)
from ..core.family import Stack
from ..core.graph import Net
from ..core.reader import flag, integer, require


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    family = flag(evidence["family"])
    stack = Stack(net, family)
    layer = integer(evidence["layer"], 0, len(stack.stages) - 1)
    require(net.templates > 1, "one template gives a constant score")
    require(stack.has_tree and stack.kind, "the layers contain no tree with one known kind of pooling")
    if stack.kind == "additive" and net.activations_are("tends_to_step"):
        require(layer in stack.inner, "no activation follows the sum of two patches")
        return [NotAdditive(family)]
    require(net.activations_are("fixes_positives"), "an activation changes positive numbers")
    first = stack.stages[0]
    if family and stack.kind == "additive" and first.wide and first.activation.has("kills_negatives"):
        return [NotAdditive(family)]
    require(stack.stages[layer].branches, "no two patches meet in this layer")
    if stack.kind == "additive":
        require(layer in stack.inner and stack.stages[layer].width > 1, "the layer cannot keep two values")
        entered = layer == stack.inner[0] and stack.entry_width > 1
        require(entered or not net.shared, "shared weights need two channels from the start")
        above = {stage.activation for stage in stack.stages[layer + 1 :]}
        require(all(f.has("homogeneous") and -1 < f(-1) <= 0 for f in above), "an activation is no rectifier")
    return [NotAdditive(family)]
