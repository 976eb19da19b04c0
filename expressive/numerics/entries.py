"""Entries of a matricization by running the network, whatever its wiring and its operators."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.arithmetic.forward import scores
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows, columns_of
from expressive.checker.graph.weights import Weights
from expressive.numerics.cost import Meter, live_values, work_scale
from expressive.numerics.enclosure import enclosures
from expressive.numerics.modular import Integers
from expressive.numerics.scaled import scaled_scores

LIVE = 2**22  # Numbers that one pass through the network may hold.
WORK = 2**27  # Activations for a chosen submatrix: a few seconds' worth.


def scores_mod(graph: Graph, weights: Weights, inputs: Sequence[Array], prime: int, meter: Meter) -> Array:
    """`scaled_scores` modulo a usable prime, in bounded memory. Comparisons are decided exactly."""
    shape = np.broadcast_shapes(*{x.shape for x in inputs})
    if math.prod(shape) > max(64, LIVE // live_values(graph)):
        axis = int(np.argmax(shape))
        halves = zip(*(np.array_split(x, 2, axis) if x.shape[axis] > 1 else (x, x) for x in inputs))
        return np.concatenate([scores_mod(graph, weights, half, prime, meter) for half in halves], axis)
    if graph.is_polynomial:
        return scaled_scores(graph, weights, inputs, prime).values.astype(np.int32)
    with np.errstate(all="ignore"):
        enclosed = scores(graph, weights, inputs, enclosures(prime))
    residues, unsure = enclosed["residue"].astype(np.int32), ~np.isfinite(enclosed["error"])
    if unsure.any():
        again = [np.broadcast_to(x, shape)[unsure] for x in inputs]
        residues[unsure] = scaled_scores(graph, weights, again, meter=meter).modulo(prime)
    return residues


@dataclass(frozen=True)
class Sampled:
    """The submatrix at some row and column inputs. If `complete`, they are all the inputs, in order."""

    graph: Graph
    weights: Weights
    rows: Rows
    left: Integers
    right: Integers
    complete: bool
    reductions = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def residues(self, prime: int) -> Integers:
        return self._shaped(scores_mod(self.graph, self.weights, self._grid(), prime, Meter()))

    def integers(self) -> Array:
        """A multiple of the submatrix."""
        return self._shaped(scaled_scores(self.graph, self.weights, self._grid()).values)

    def lines(self, axis: int, chosen: Integers) -> Array:
        """A multiple of some rows (axis 0) or columns (axis 1), as an array [line, entry]."""
        if axis == 0:
            return replace(self, left=self.left[chosen], complete=False).integers()
        return replace(self, right=self.right[chosen], complete=False).integers().T

    def inputs(self, rows: Integers, columns: Integers) -> tuple[Integers, Integers]:
        return self.left[rows], self.right[columns]

    def _shaped(self, entries: Array) -> Array:
        return (
            entries.reshape(self.shape)
            if entries.size > 1 and self.complete
            else np.broadcast_to(entries, self.shape)
        )

    def _grid(self) -> list[Array]:
        size, templates = self.graph.size, self.graph.templates
        # With an axis for each patch, a node is computed once for each input that it can tell apart.
        if self.complete and templates > 1:
            arrays = list(np.indices((templates,) * size, sparse=True))
        else:
            arrays = [*self.left.T[:, :, None], *self.right.T[:, None, :]]
        return [arrays[k] for k in np.argsort(self.rows + columns_of(self.graph.size, self.rows))]


def fits_whole(graph: Graph, rows: Rows, max_side: int) -> bool:
    """Whether every entry of the matricization can be computed and eliminated."""
    longer = max(len(rows), graph.size - len(rows))
    if graph.templates ** min(longer, 64) > max_side:
        return False
    return bool(graph.templates**graph.size <= max(256**2, 32 * _affordable(graph, max_side)))


def sample(graph: Graph, rows: Rows, weights: Weights, max_side: int, seed: int) -> Sampled:
    """The whole matricization if it fits, and otherwise as large a submatrix as a few seconds allow."""
    complete = fits_whole(graph, rows, max_side)
    side = max_side if complete else sampled_side(graph, max_side)
    left, right = (_inputs(graph.templates, n, side, seed) for n in (len(rows), graph.size - len(rows)))
    return Sampled(graph, weights, rows, left, right, complete)


def sampled_side(graph: Graph, max_side: int) -> int:
    """The side of the submatrix that stands for a matricization which does not fit whole."""
    return min(max_side, max(8, math.isqrt(_affordable(graph, max_side))))


def _affordable(graph: Graph, max_side: int) -> int:
    cost = sum(node.size * node.channels + node.products / 50 for node in graph.linears)
    return int(WORK * work_scale(max_side) / cost)


def _inputs(templates: int, patches: int, count: int, seed: int) -> Integers:
    """All inputs of one side if they are few enough, or else distinct random ones.

    They range from nearly constant, which a maximum over many patches still tells apart, to uniform.
    Sides of equal size get the same inputs, so that a large diagonal is not missed.
    """
    if templates ** min(patches, 64) <= count:
        places = templates ** np.arange(patches)[::-1]
        return np.asarray(np.arange(templates**patches)[:, None] // places % templates)
    generator, draws = np.random.default_rng(seed), 4 * count
    density = np.minimum(1, patches ** generator.uniform(-1, 1, (draws, 1)))
    changed = generator.random((draws, patches)) < density
    drawn = generator.integers(0, templates, (draws, 1)) + changed * generator.integers(
        0, templates, changed.shape
    )
    return np.array(list({row.tobytes(): row for row in drawn % templates}.values())[:count])
