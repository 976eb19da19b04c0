"""Every score of every member of the family has a shallow form. See proofs/collapse.md.

The forms: each score is "constant", or a combination of boundedly many sums ("additive"), maxima
("maximum"), products of non-negative factors ("product") or products ("signed") of one-patch functions.
"""

from typing import Any

from ..core.chain import Chain, as_chain
from ..core.facts import (
    Fact,
    ShallowForm,
)
from ..core.family import Stack
from ..core.graph import Net
from ..core.reader import require


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    family, form = Stack(net, family=True), evidence["form"]
    affine = net.activations_are("affine") and all(
        stage.kind == "additive" for stage in family.stages if stage.branches
    )
    if form == "constant":
        require(net.templates == 1, "there is more than one input")
    elif not (form == "additive" and affine):
        _pools_one_patch_functions(net, family, form)
    return [ShallowForm(form)]


def _pools_one_patch_functions(net: Chain, family: Stack, form: Any) -> None:
    require(form in ("additive", "maximum", "product", "signed"), "unknown form")
    require(family.kind == ("product" if form == "signed" else form), "the pooling does not fit the form")
    require(family.pointwise, "a kernel is not 1x1")
    rectified = all(f.has("homogeneous") and min(f(-1), f(1)) >= 0 for f in net.activations)
    require(rectified or form != "product", "a factor may be negative")
    if not family.inner and family.stages[-1].reach == "global" and family.head == len(family.stages) - 1:
        return
    require(family.has_tree, "the layers contain no tree")
    linear = form == "signed" and net.activations_are("identity")
    require(rectified or linear, "an activation does not commute with scaling")
    require(not any(stage.bias for stage in family.stages), "a layer has a bias")
    narrow = not family.recurrent and (net.shared or family.kind == "product") and family.entry_width == 1
    require(narrow or all(family.stages[i].width == 1 for i in family.inner), "a node keeps two values")
