"""A smaller network inside a larger one, which some zero weights, ties and fixed inputs turn into it."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.exact import simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Sparse, Weights, dense
from expressive.checker.rules.embed import Place, Places
from expressive.checker.rules.embed.channels import named_channels
from expressive.checker.wiring.nodes import Linear
from expressive.inputs.values import exact
from expressive.numerics.sampling import fill_weights


@dataclass(frozen=True, eq=False)
class Placement:
    """The inner network's matrices in these `places` of the outer one's. Both have the same patches."""

    outer: Graph
    inner: Graph
    places: Places

    def embedded(self, weights: Weights) -> Weights:
        """Outer weights with the scores that these give the inner network."""
        outer, inner = ({node.slot: node for node in graph.linears} for graph in (self.outer, self.inner))

        @cache
        def placed(slot: int, place: Place | None, shape: tuple[int, int]) -> Sparse:
            if place is None:
                return Sparse(shape)
            if place.slot is None:
                return Sparse(shape, 0, _copying_cells(outer[slot], place, shape))
            small = dense(weights.at(place.slot, place.matrix or 0))
            return Sparse(shape, 0, _moved_cells(outer[slot], inner[place.slot], place, shape, small))

        def matrix(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
            place = self.places[slot][index % len(self.places[slot])]
            if place and place.slot is not None and place.matrix is None:
                place = place._replace(matrix=index % self.inner.slots[place.slot].matrices)
            return placed(slot, place, shape)

        return Weights(fill_weights(self.outer, matrix).matrices, weights.F)


def _columns_per_tap(columns: int, bias: bool, taps: int) -> int:
    return (columns - bias) // max(taps, 1)


def _copying_cells(outer: Linear, place: Place, shape: tuple[int, int]) -> tuple[Cell, ...]:
    """An outer matrix that stands for no inner one only hands on the channels of one tap."""
    wide = _columns_per_tap(shape[1], outer.bias, outer.taps.shape[1])
    [tap] = place.taps
    if tap is None:
        return ()
    assert isinstance(place.source, int) and isinstance(place.target, int)
    copied = range(min(shape[0] - place.target, wide - place.source))
    return tuple((place.target + k, tap * wide + place.source + k, place.factor) for k in copied)


def _moved_cells(
    outer: Linear, inner: Linear, place: Place, shape: tuple[int, int], small: Array
) -> tuple[Cell, ...]:
    """Each entry of the inner matrix `small`, at its channel and tap of the outer one."""
    wide = _columns_per_tap(shape[1], outer.bias, outer.taps.shape[1])
    # Tied layers may part the inner columns into taps in different ways. The place says which is meant.
    narrow = _columns_per_tap(small.shape[1], inner.bias, len(place.taps))
    sources = named_channels(place.source, narrow * inner.groups)
    targets = named_channels(place.target, len(small))
    cells: list[Cell] = []
    for row, column in np.argwhere(small).tolist():
        value = exact(small.item(row, column))
        if inner.bias and column == small.shape[1] - 1:
            cells.append((targets[row], shape[1] - 1, value))
            continue
        inner_tap, inner_channel = divmod(column, narrow)
        if (tap := place.taps[inner_tap]) is not None:
            group = row * inner.groups // len(small)
            within_group = sources[group * narrow + inner_channel] % wide
            cells.append((targets[row], tap * wide + within_group, simplest(value * place.factor)))
    return tuple(cells)


@lru_cache(maxsize=16)
def layer_by_layer(outer: Graph, inner: Graph) -> Placement | None:
    """The inner chain on the first channels of the outer one, if each of its taps is one of the outer's.

    The caller sees to it that the inner one is no wider, no less shared and has no more biases.
    """
    if [node.size for node in outer.nodes] != [node.size for node in inner.nodes]:
        return None
    places = []
    for slot, (large, small) in enumerate(zip(outer.linears, inner.linears)):
        kept: list[int] = []
        for tap in small.taps.T:
            matches = (large.taps == tap[:, None]).all(axis=0)
            matches[kept] = False
            if not matches.any():
                return None
            kept.append(int(matches.argmax()))
        places.append((Place(slot, None, tuple(kept)),))
    return Placement(outer, inner, tuple(places))
