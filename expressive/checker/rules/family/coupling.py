"""Layers in which some weights make two patches interact, so that the score is no sum over the patches."""

from ...description.architectures.layer_list import INPUT, LayerTable
from ...graph.family import Stack
from ...graph.stretched import Stretched
from ...operators.operator import Operator


def couples(stack: Stack) -> bool:
    """This holds for the layers of one network as it does for those of a family."""
    return interacting_layer(stack) is not None or _saturates(stack)


def interacting_layer(stack: Stack) -> int | None:
    """The first layer that pools two patches otherwise than by a sum, or whose sums a rectifier bends."""
    if not (_has_two_bits(stack) and stack.activations_are("fixes_positives")):
        return None
    stages = stack.stages
    if stack.pooling_class != "additive":
        return next(layer for layer, stage in enumerate(stages) if stage.branches)
    # The layer keeps two sums. Shared weights cannot tell them apart unless they do so from the start.
    layers = [layer for layer in stack.inner if stages[layer].width > 1]
    if stack.is_shared:
        layers = stack.inner[:1] if stack.entry_width > 1 else []
    unbent = [layer for layer, stage in enumerate(stages) if not _bends(stage.activation)]
    last_unbent = max(unbent, default=0)
    return next((layer for layer in layers if layer >= last_unbent), None)


def kernel_couples(family: Stack) -> bool:
    """A first ReLU takes the difference of two neighbours. Only a large member is sure to have room."""
    first = family.stages[0]
    only_adds = family.pooling_class == "additive" and family.activations_are("fixes_positives")
    return _has_two_bits(family) and only_adds and first.is_wide and first.activation.has("kills_negatives")


def stretched_couples(family: Stretched) -> bool:
    """The same for the large members of a family that has no stack."""
    graph = family.graph
    if graph.templates == 1 or not graph.activations_are("fixes_positives"):
        return False
    match family.wiring:
        case "attention":
            return True
        case "steps":
            return False
        case "recurrence":
            subtracts = graph.channels[0] > 1 and graph.net.layers[0].activation.rectifies
            is_sum = family.poolings_are("additive")
            return family.poolings_are("product") or family.poolings_are("maximum") or (is_sum and subtracts)
        case "tables":
            is_tied = any(table.owner == 0 for table in family.tables[1:])
            drops_channels = any(table.feed.take for table in family.tables)
            is_heard = graph.reaches_output[graph.nodes[1].span].any()
            passes_on = family.poolings_are("additive") and is_heard and not (is_tied or drops_channels)
            return bool(passes_on) and subtracts_neighbours(family.tables[0])


def subtracts_neighbours(table: LayerTable) -> bool:
    """It reads the patches as they are, with two taps or more, and has a ReLU."""
    layer = table.layer
    reads_patches = table.feed.sources == (INPUT,) and table.owner is not None and layer.groups == 1
    has_two_taps = layer.reach == "full" or any(kernel.size > 1 for kernel in layer.kernel)
    return reads_patches and has_two_taps and layer.activation.rectifies


def _saturates(stack: Stack) -> bool:
    """A sum of two patches reaches a sigmoid or tanh."""
    has_inner_sum = stack.pooling_class == "additive" and len(stack.inner) > 0
    return _has_two_bits(stack) and has_inner_sum and stack.activations_are("tends_to_step")


def _has_two_bits(stack: Stack) -> bool:
    """Two patches, of two templates or more, meet in a tree whose poolings are of one class."""
    return stack.templates > 1 and stack.has_tree and stack.pooling_class is not None


def _bends(activation: Operator) -> bool:
    """On negative numbers it is cz, with 0 <= c < 1."""
    return activation.has("homogeneous") and -1 < activation(-1) <= 0
