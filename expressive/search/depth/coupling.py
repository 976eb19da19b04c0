"""Weights whose score is not a sum of one-patch functions. See proofs/coupling.md."""

from dataclasses import dataclass
from fractions import Fraction

from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Cell, Sparse, Weights
from expressive.checker.legacy.old_chain import Chain, Mix
from expressive.search.depth.family import Stack, own_tap, value
from expressive.search.legacy import LegacyEvidence, make_weights


@dataclass(frozen=True)
class Coupling(LegacyEvidence):
    """Two patches that meet in `layer` interact: in this network, or in all large members of its family."""

    rule = "coupling"
    layer: int
    family: bool


def interacting_layer(graph: Chain, stack: Stack) -> int | None:
    """The first layer where two patches can be given a non-zero mixed difference."""
    if graph.templates == 1 or not (stack.has_tree and stack.activations_are("fixes_positives")):
        return None
    if stack.kind != "additive":
        return next(i for i, stage in enumerate(stack.stages) if stage.branches) if stack.kind else None
    bends = [s.activation.has("homogeneous") and -1 < value(s.activation, -1) <= 0 for s in stack.stages]
    straight = max((i for i, bent in enumerate(bends) if not bent), default=0)
    layers = (
        stack.inner if not stack.shared else stack.inner[:1] if stack.inner and stack.entry_width > 1 else []
    )
    return next((i for i in layers if i >= straight and stack.stages[i].width > 1), None)


def saturating_layer(family: Stack) -> int | None:
    """The first layer whose sums of two patches reach a sigmoid or tanh, if those are all the activations."""
    saturates = family.has_tree and family.kind == "additive" and family.activations_are("tends_to_step")
    return next(iter(family.inner), None) if saturates else None


def kernel_couples(family: Stack) -> bool:
    """Whether, in large members, a first ReLU of the difference of two neighbours reaches a sum."""
    first, sums = family.stages[0], family.kind == "additive" and family.activations_are("fixes_positives")
    return family.has_tree and sums and first.wide and first.activation.has("kills_negatives")


def interacting_rows(graph: Chain, layer: int) -> Rows:
    """One of the two patches that interact."""
    node = graph.layers[layer][0].taps[_window(graph, layer)[0]]
    below = int(node[own_tap(graph, graph.mixes[layer])])
    while below >= graph.size:
        mix, pool = graph.layers[graph.node_layers[below]]
        below = int(mix.taps[pool.windows[below - pool.first][0], own_tap(graph, mix)])
    return (below,)


def interacting_weights(graph: Chain, stack: Stack, layer: int) -> Weights:
    """Channel 0 carries a patch's value, 2 on template 1 and else 1.

    Under additive pooling it carries 1 or 0, and the layer's channel 1 is subtracted before a rectifier.
    """
    window, additive = _window(graph, layer), stack.kind == "additive"
    pool = graph.layers[layer][1]
    node = pool.first + pool.windows.index(window)

    def matrix(mix: Mix, position: int, shape: tuple[int, int]) -> Sparse:
        tap = own_tap(graph, mix)
        read = int(mix.taps[position, tap])
        first = tap * int(graph.widths[read])
        cells: list[Cell] = [(0, first, 1)]
        if read < graph.size:
            cells = [(0, first + 1, 1)] if additive else [(0, first, 1), (0, first + 1, 2)]
        if additive and stack.shared and mix.layer <= layer:
            cells += [(1, first + d, 1) for d in ((0, 1) if read < graph.size else (1,))]
        elif additive and stack.shared and mix.layer == layer + 1:
            cells.append((0, first + 1, Fraction(-1, len(window))))
        elif additive and mix.layer == layer and position == window[0]:
            cells = [(1, into, weight) for _, into, weight in cells]
        elif additive and read == node:
            cells.append((0, first + 1, -1))
        return Sparse(shape, 0, tuple(cells))

    return make_weights(graph, matrix)


def _window(graph: Chain, layer: int) -> list[int]:
    return max(graph.layers[layer][1].windows, key=len)
