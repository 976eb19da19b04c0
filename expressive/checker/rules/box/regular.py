"""Boxes in which every point equals a small shallow network, for the reason that their shape names.

order      one patch, or one template, wins every maximum
additive   no unit is ever off, so the score is a sum
product    channel 0 is always on and the others are off, so the score is one product
pattern    one position fires, and only on one pattern, so the score has two values
dead       each path from a patch meets a unit that never fires, so the score is constant
"""

import numpy as np

from ...errors import require
from ...facts import BoxShape, ShallowBox
from ...graph.family import is_shared
from ...graph.graph import Graph
from ...graph.weights import Weights
from ...wiring.nodes import PADDING, Indices
from .dead import constant_sites
from .pattern import require_pattern, suits_pattern
from .sides import Intervals, Sides, read_sides

_GRID = 2**128  # Gains are rounded outward to multiples of 1/_GRID, so that long chains keep short numbers.
_ALL_ROWS, _ROW_0 = slice(None), slice(1)


def suits(graph: Graph, shape: BoxShape) -> bool:
    """The hypotheses on the network. The others are on the intervals."""
    if graph.outputs > 1:
        return False
    if shape == "dead":
        return any(activation.has("kills_negatives") for activation in graph.activations)
    has_only_free_matrices = all(node.slot is not None for node in graph.linears)
    if not (has_only_free_matrices and graph.activations_are("fixes_positives") and graph.absorbs_features):
        return False
    if graph.linears[0].groups > 1:  # It counts as reading patches even if all its taps are padding.
        return False
    match shape:
        case "additive":
            return graph.poolings_are("additive")
        case "product":
            is_relu = graph.activations_are("kills_negatives")
            return graph.poolings_are("product") and is_relu and graph.is_tree and not graph.has_bias
        case "pattern":
            return suits_pattern(graph)
        case "order":
            return graph.is_chain and graph.poolings_are("maximum") and _is_pointwise(graph)


def _is_pointwise(graph: Graph) -> bool:
    """Each position reads one site, and no padding."""
    all_taps = (node.taps for node in graph.linears)
    return graph.is_tree or all(taps.shape[1] == 1 and PADDING not in taps for taps in all_taps)


def shallow_box(graph: Graph, lower: Weights, upper: Weights, shape: BoxShape) -> ShallowBox:
    require(suits(graph, shape), "the network does not suit a box of this shape")
    box = read_sides(graph, lower, upper)
    on_patches = [sides for sides in box if sides.reads_patches]
    match shape:
        case "dead":
            require(constant_sites(graph, _signs(graph, box))[-1], "a unit may fire")
            return ShallowBox(shape, feels_every_patch=False)
        case "pattern":
            require_pattern(graph, box)
            return ShallowBox(shape, feels_every_patch=False)
        case "additive":
            require(all((sides.lows > 0).all() for sides in box), "a weight or a bias is not positive")
        case "product":
            require(all((sides.lows[:, 0] > 0).all() for sides in box), "channel 0 may be off")
            require(all((sides.highs[:, 1:] < 0).all() for sides in box), "a second channel may be on")
        case "order":
            _require_order(graph, box)
    rows = _ROW_0 if shape == "product" else _ALL_ROWS
    can_move = graph.templates > 1 and bool(graph.reaches_output[: graph.size].all())
    return ShallowBox(shape, can_move and all(_template_0_is_least(graph, each, rows) for each in on_patches))


def _signs(graph: Graph, box: list[Sides]) -> Indices:
    """For each site, the sign that all its matrix has in the whole box, or else 0."""
    signs = np.zeros(graph.sites, np.int64)
    for sides in box:
        of_matrices = np.select(
            [(sides.lows > 0).all(axis=(1, 2)), (sides.highs < 0).all(axis=(1, 2))], [1, -1]
        )
        signs[sides.sites] = of_matrices[sides.matrices]
    return signs


def _template_0_is_least(graph: Graph, sides: Sides, rows: slice) -> bool:
    """Then to move any one patch off template 0 raises the score."""
    is_template_0 = sides.columns.kept % graph.templates == 0
    on_template_0 = sides.hull(sides.is_weight & is_template_0, rows)
    on_others = sides.hull(sides.is_weight & ~is_template_0, rows)
    return bool((on_template_0.highs < on_others.lows).all())


# The shape `order`.


def _require_order(graph: Graph, box: list[Sides]) -> None:
    """The first values that are made of the patches fall into classes, which stay apart in every layer."""
    require(all((sides.lows[..., sides.is_weight] > 0).all() for sides in box), "a weight is not positive")
    on_patches = [sides for sides in box if sides.reads_patches]
    classes = _classes_by_template if is_shared(graph) else _classes_by_patch
    lows, highs = classes(graph, on_patches)
    least = lows[0]
    require(least > 0, "a first value is not positive")
    low_gain, high_gain = _gains(graph, box, least)
    require((highs[:-1] * high_gain < lows[1:] * low_gain).all(), "two classes of values overlap")

    [output] = [sides for sides in box if graph.output.first in sides.sites]
    [matrix] = output.matrices[output.sites == graph.output.first]
    weights, bias = output.row_sums.lows[matrix], output.biases.lows[matrix]
    require(least * low_gain * weights + bias * _GRID * output.unit > 0, "the score is not positive")


def _classes_by_template(graph: Graph, on_patches: list[Sides]) -> Intervals:
    """One shared matrix reads the patches, and template d is class d."""
    [sides] = on_patches
    [lows], [highs] = sides.of_columns(np.arange(graph.templates))
    return Intervals(lows + sides.biases.lows, highs + sides.biases.highs)


def _classes_by_patch(graph: Graph, on_patches: list[Sides]) -> Intervals:
    """The lowest class is template 0. Then come the other templates of each patch, from the last patch on."""
    lows, highs = _first_values(on_patches, of_template_0=True)
    lowest = Intervals(lows.min(keepdims=True), highs.max(keepdims=True))
    if graph.templates == 1:
        return lowest
    read = np.zeros(graph.sites, np.int64)
    for node in graph.linears:
        read[node.span] = node.reads
    last_first = np.argsort(-read[np.concatenate([sides.sites for sides in on_patches])])
    lows, highs = _first_values(on_patches, of_template_0=False)
    return Intervals(np.append(lowest.lows, lows[last_first]), np.append(lowest.highs, highs[last_first]))


def _first_values(on_patches: list[Sides], of_template_0: bool) -> Intervals:
    """What each site that reads a patch makes of template 0, or of any other."""
    lows, highs = [], []
    for sides in on_patches:
        is_chosen = (sides.columns.kept == 0) == of_template_0
        weights, biases = sides.hull(sides.is_weight & is_chosen), sides.biases
        lows.append((weights.lows + biases.lows)[sides.matrices])
        highs.append((weights.highs + biases.highs)[sides.matrices])
    return Intervals(np.concatenate(lows), np.concatenate(highs))


def _gains(graph: Graph, box: list[Sides], least: int) -> tuple[int, int]:
    """Bounds on the ratio of any hidden value to the first value that it came from, in units of 1/_GRID."""
    unit, nodes = box[0].unit, len(graph.nodes)
    # For each node, an interval that holds 1 and its row sums, and one that holds 0 and its biases.
    sums = Intervals(np.full(nodes, unit, object), np.full(nodes, unit, object))
    biases = Intervals(np.zeros(nodes, object), np.zeros(nodes, object))
    for sides in box:
        if not sides.reads_patches:
            _widen(sums, graph, sides, sides.row_sums)
            _widen(biases, graph, sides, sides.biases)
    low = high = _GRID
    for node in graph.owners[[layer.linear.first for layer in graph.chain]].tolist():
        low = low * sums.lows[node] // unit + biases.lows[node] * _GRID // least
        high = _rounded_up(high * sums.highs[node], unit) + _rounded_up(biases.highs[node] * _GRID, least)
        require(low > 0 and high < _GRID**2, "the box is too wide")
    return low, high


def _widen(of_nodes: Intervals, graph: Graph, sides: Sides, of_matrices: Intervals) -> None:
    """Make the interval of each node hold those of its matrices."""
    nodes = graph.owners[sides.sites]
    np.minimum.at(of_nodes.lows, nodes, of_matrices.lows[sides.matrices])
    np.maximum.at(of_nodes.highs, nodes, of_matrices.highs[sides.matrices])


def _rounded_up(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
