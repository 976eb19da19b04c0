"""Weights whose score is no sum of one-patch functions. See proofs/family.md."""

from fractions import Fraction
from functools import partial

from expressive.checker.graph.family import has_stack, stack_of
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.views import ChainLayer
from expressive.checker.graph.weights import Cell, Sparse, Weights
from expressive.checker.proof import derive
from expressive.checker.rules.family.coupling import interacting_layer
from expressive.checker.wiring.nodes import PADDING, Linear
from expressive.numerics.sampling import fill_weights
from expressive.search.bounds import Bound
from expressive.search.depth.family import WITHOUT_TESTS


def find_coupling(graph: Graph) -> tuple[Rows, Bound] | None:
    """One of two patches that interact in this very network, and the weights that make them."""
    if not has_stack(graph) or graph.net.weight_bits is not None:
        return None
    layer = interacting_layer(stack_of(graph))
    if layer is None:
        return None
    facts, witness = partial(derive, graph, WITHOUT_TESTS), partial(_interacting_weights, graph, layer)
    rows = (_first_patch(graph, graph.chain[layer]),)
    return rows, Bound(1, "two patches interact", facts, witness=witness)


def _largest_window(layer: ChainLayer) -> int:
    return int(layer.window_sizes.argmax())


def _kept_tap(node: Linear) -> int:
    """The tap that is never padding. At position 0, all those before it are."""
    return int((node.taps[0] != PADDING).argmax())


def _first_patch(graph: Graph, layer: ChainLayer) -> int:
    """The first patch under the layer's largest window."""
    site = layer.top.first + _largest_window(layer)
    while site >= graph.size:
        layer = graph.chain[graph.node_at(site).layer]
        position = layer.members[layer.starts[site - layer.top.first]]
        site = int(layer.linear.taps[position, _kept_tap(layer.linear)])
    return site


def _interacting_weights(graph: Graph, layer: int) -> Weights:
    """Channel 0 carries a patch's value up the tree: 1 plus its bit, or under sums its bit.

    Under sums, the layer's channel 1 is then subtracted before a rectifier. With shared weights it counts
    the patches. Otherwise it holds the first position of the largest window.
    """
    stack, meeting = stack_of(graph), graph.chain[layer]
    largest, kept_taps = _largest_window(meeting), list(map(_kept_tap, graph.linears))
    window = meeting.windows[largest]

    def cells(slot: int, position: int) -> list[Cell]:
        read = int(graph.linears[slot].taps[position, kept_taps[slot]])
        column, is_patch = kept_taps[slot] * graph.site_channels[read], read < graph.size
        if stack.pooling_class != "additive":
            return [(0, column, 1), (0, column + 1, 2)] if is_patch else [(0, column, 1)]
        carried = column + 1 if is_patch else column
        carry: Cell = 0, carried, 1
        if stack.is_shared:
            if slot <= layer and is_patch:
                return [carry, (1, column, 1), (1, column + 1, 1)]
            if slot <= layer:
                return [carry, (1, column + 1, 1)]
            return [carry, (0, column + 1, Fraction(-1, len(window)))] if slot == layer + 1 else [carry]
        if (slot, position) == (layer, window[0]):
            return [(1, carried, 1)]
        return [carry, (0, column + 1, -1)] if read == meeting.top.first + largest else [carry]

    return fill_weights(graph, lambda slot, position, shape: Sparse(shape, 0, tuple(cells(slot, position))))
