"""A smaller network inside a larger one, which some zero weights, ties and fixed inputs turn into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from expressive.checker.exact import simplest
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Cell, Sparse, Weights, dense
from expressive.checker.legacy.old_chain import Chain
from expressive.inputs.values import exact
from expressive.numerics.sampling import fill_weights


class Place(NamedTuple):
    """An outer matrix holds this `matrix` of the inner `slot`, or without one the identity, and else zeros.

    Inner tap t is the outer tap `taps[t]`, or is left out if that is None. The inner channels are runs of the
    outer ones, which start at `source` in each tap and at `target` in the result. A `matrix` of None has the
    outer matrix's number. All its entries but the bias are multiplied by `factor`.
    """

    slot: int | None
    matrix: int | None
    taps: tuple[int | None, ...]
    source: int = 0
    target: int = 0
    factor: Fraction = Fraction(1)


@dataclass(frozen=True, eq=False)
class Restriction:
    """`places[slot]` has a place for each outer matrix, or one for all. None is a zero matrix.

    Inner patch k is the outer patch `patches[k]`, or k if there is no list. The other patches are fixed.
    """

    outer: Graph
    inner: Graph
    places: Sequence[Sequence[Place | None]]
    patches: tuple[int, ...] | None = None

    def inner_rows(self, rows: Rows) -> Rows:
        chosen = set(rows)
        return rows if self.patches is None else tuple(k for k, p in enumerate(self.patches) if p in chosen)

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
def layer_by_layer(outer: Chain, inner: Chain) -> Restriction | None:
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
        places.append([Place(slot, None, tuple(kept))])
    return Restriction(outer, inner, places)
