"""Families in which every score is a few shallow channels, however many patches there are."""

from ...facts import ShallowShape
from ...graph.family import Stack
from ...graph.stretched import Stretched


def shallow_form(family: Stack) -> ShallowShape | None:
    """What each channel of the last layer is, for all weights: one pooling of one-patch functions."""
    if family.templates == 1:
        return "constant"
    if family.activations_are("affine") and family.poolings_are("additive"):
        return "additive"
    is_pointwise = all(stage.is_pointwise for stage in family.stages)
    if not (is_pointwise and (_pools_once(family) or (_scales(family) and _is_thin(family)))):
        return None
    match family.pooling_class:
        case "product":
            return "product" if _rectifies(family) else "signed"
        case "maximum" | "additive" as form:
            return form
    return None


def stretched_form(family: Stretched) -> ShallowShape | None:
    """The first two cases above ask nothing of the wiring."""
    if family.graph.templates == 1:
        return "constant"
    is_affine = family.graph.activations_are("affine") and family.poolings_are("additive")
    return "additive" if is_affine else None


def _pools_once(family: Stack) -> bool:
    """Only the last layer branches, and it pools all positions."""
    return not family.inner and family.head == len(family.stages) - 1 and not family.has_dense_head


def _rectifies(family: Stack) -> bool:
    """No activation is ever negative, and a positive factor comes out of each."""
    return all(each.has("homogeneous") and min(each(-1), each(1)) >= 0 for each in family.activations)


def _scales(family: Stack) -> bool:
    """A multiple of one channel is still a multiple of it after an activation."""
    is_circuit = family.pooling_class == "product" and family.activations_are("identity")
    has_bias = any(stage.bias for stage in family.stages)
    return family.has_tree and not has_bias and (is_circuit or _rectifies(family))


def _is_thin(family: Stack) -> bool:
    """One number is all that a vertex hands on about the patches below it."""
    if all(family.stages[layer].width == 1 for layer in family.inner):
        return True
    keeps_multiples = family.is_shared or family.pooling_class == "product"
    return keeps_multiples and family.entry_width == 1 and not family.is_recurrent
