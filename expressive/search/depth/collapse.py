"""Families that a small shallow network matches for all weights. See proofs/collapse.md."""

from dataclasses import dataclass
from typing import Literal

from expressive.checker.description.description import Description
from expressive.checker.legacy.old_chain import Chain
from expressive.search.depth.family import Stack, value
from expressive.search.depth.rival import kind_of, rival_kind
from expressive.search.legacy import LegacyEvidence

Form = Literal["constant", "additive", "maximum", "product", "signed"]

_MATCHED_BY: dict[Form, tuple[str, ...]] = {
    "constant": ("additive", "maximum", "product", "minimum", "shifted"),
    "additive": ("additive", "maximum", "product"),
    "maximum": ("maximum", "product"),
    "product": ("product",),
    "signed": ("product",),
}


@dataclass(frozen=True)
class Collapse(LegacyEvidence):
    """Every score of every member is a combination of boundedly many poolings of one-patch functions.

    The functions of a "product" are non-negative, and those of a "signed" product need not be.
    """

    rule = "collapse"
    form: Form


def find_collapse(graph: Chain, family: Stack, rival: Description) -> Collapse | None:
    """A form that every score has, and that the rival realizes with a number of channels linear in N."""
    form = _form(graph, family)
    if form is None or rival_kind(rival) not in _MATCHED_BY[form]:
        return None
    return Collapse(form) if form != "signed" or rival.layers[0].activation.has("identity") else None


def _form(graph: Chain, family: Stack) -> Form | None:
    stages, kind = family.stages, family.kind
    if graph.templates == 1:
        return "constant"
    if family.activations_are("affine") and all(
        kind_of(stage.pooling) == "additive" for stage in stages if stage.branches
    ):
        return "additive"
    one_pooling = not family.inner and stages[-1].reach == "global" and family.head == len(stages) - 1
    if not ((one_pooling or family.has_tree) and all(stage.pointwise for stage in stages)):
        return None
    rectified = family.activations_are("homogeneous") and all(
        value(activation, z) >= 0 for activation in {stage.activation for stage in stages} for z in (-1, 1)
    )
    scales = rectified or (kind == "product" and family.activations_are("identity"))
    thin = scales and not any(stage.bias for stage in stages) and _is_thin(family)
    if not (thin or one_pooling):
        return None
    if kind == "product":
        return "product" if rectified else "signed"
    return kind if kind == "maximum" or kind == "additive" else None


def _is_thin(family: Stack) -> bool:
    """Whether one number is all that a node learns of the patches below it."""
    if all(family.stages[i].width == 1 for i in family.inner):
        return True
    if family.recurrent:
        return False
    return (family.shared or family.kind == "product") and family.entry_width == 1
