"""The first score at some row inputs and some column inputs, by running the network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..counts import input_count
from ..graph.graph import Graph
from ..graph.partition import Rows
from ..graph.weights import Weights
from ..meter import spend
from ..wiring.nodes import Indices
from .arithmetic import Arithmetic, Array
from .enclosures import UNSETTLED, enclosures, settled_residues
from .forward import submatrix
from .residues import residues
from .scaled import SCALED, modulo, numerators


def all_inputs(templates: int, patches: int) -> Indices:
    """The array [input, patch], first patch slowest."""
    spend((1 + patches) * input_count(templates, patches) // 4)
    place_values = templates ** np.arange(patches)[::-1]
    return np.arange(templates**patches)[:, None] // place_values % templates


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """`left[i]` has the templates of the patches in `rows`, and `right[j]` those of the others."""

    graph: Graph
    weights: Weights
    rows: Rows
    left: Indices
    right: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def part(self, down: Indices | slice, across: Indices | slice) -> Self:
        return replace(self, left=self.left[down], right=self.right[across])

    def entries(self, arithmetic: Arithmetic, finish: Callable[[Array], Array] | None = None) -> Array:
        return submatrix(self.graph, self.weights, self.rows, self.left, self.right, arithmetic, finish)

    def exact(self) -> Array:
        return self.entries(SCALED)

    def lines(self, axis: int, chosen: Indices) -> Array:
        """A multiple of some rows (axis 0) or columns (axis 1), as integers [line, entry]."""
        if axis == 0:
            return numerators(self.part(chosen, slice(None)).exact())
        return numerators(self.part(slice(None), chosen).exact()).T

    def quick_residues(self, prime: int) -> Array:
        """The entries modulo the prime, with UNSETTLED where floats cannot settle a comparison."""
        if self.graph.is_polynomial:
            return self.entries(residues(prime), lambda part: part.astype(np.int32))
        with np.errstate(all="ignore"):
            return self.entries(enclosures(prime), settled_residues)

    def residues(self, prime: int) -> Array:
        """The same, where exact numbers settle the rest."""
        found = self.quick_residues(prime)
        down, across = (np.flatnonzero((found == UNSETTLED).any(axis)) for axis in (1, 0))
        if len(down):
            found[np.ix_(down, across)] = modulo(self.part(down, across).exact(), prime)
        return found
