"""A smaller network inside a larger one, which some zero weights, ties and fixed inputs turn into it."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from expressive.checker.exact import simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Cell, Sparse, Weights, dense
from expressive.checker.legacy.old_chain import Chain
from expressive.checker.rules.embed import Place, Places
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
            wide = (shape[1] - outer[slot].bias) // max(outer[slot].taps.shape[1], 1)
            if place.slot is None:
                small, bias, groups = (
                    np.eye(min(shape[0] - place.target, wide - place.source), dtype=int),
                    False,
                    1,
                )
            else:
                small, node = dense(weights.at(place.slot, place.matrix or 0)), inner[place.slot]
                bias, groups = node.bias, node.groups // outer[slot].groups
            narrow, cells = (small.shape[1] - bias) // max(len(place.taps), 1), list[Cell]()
            for out, into in np.argwhere(small).tolist():
                value = exact(small.item(out, into))
                if bias and into == small.shape[1] - 1:
                    cells.append((place.target + out, shape[1] - 1, value))
                elif (tap := place.taps[into // narrow]) is not None:
                    channel = place.source + out * groups // len(small) * narrow + into % narrow
                    cells.append((place.target + out, tap * wide + channel, simplest(value * place.factor)))
            return Sparse(shape, 0, tuple(cells))

        def matrix(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
            place = self.places[slot][index % len(self.places[slot])]
            if place and place.slot is not None and place.matrix is None:
                place = place._replace(matrix=index % self.inner.slots[place.slot].matrices)
            return placed(slot, place, shape)

        return Weights(fill_weights(self.outer, matrix).matrices, weights.F)


@lru_cache(maxsize=16)
def layer_by_layer(outer: Chain, inner: Chain) -> Placement | None:
    """The inner chain on the first channels of the outer one, if each of its taps is one of the outer's.

    The caller sees to it that the inner one is no wider, no less shared and has no more biases.
    """
    if [len(mix.taps) for mix in outer.mixes] != [len(mix.taps) for mix in inner.mixes]:
        return None
    places = []
    for slot, (large, small) in enumerate(zip(outer.mixes, inner.mixes)):
        kept: list[int] = []
        for tap in small.taps.T:
            matches = (large.taps == tap[:, None]).all(axis=0)
            matches[kept] = False
            if not matches.any():
                return None
            kept.append(int(matches.argmax()))
        places.append((Place(slot, None, tuple(kept)),))
    return Placement(outer, inner, tuple(places))
