"""Templates that a user gives, such as blocks of images, in place of the network's own."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..errors import require
from ..wiring.nodes import Indices, Shape
from .graph import Graph
from .weights import Numbers


def places_in_blocks(shape: Shape, block: Shape) -> tuple[Indices, Indices]:
    """The block of each patch, and its cell in that block. Both are counted row by row."""
    outer, inner = np.divmod(np.indices(shape).reshape(len(shape), -1).T, block)
    grid = tuple(side // size for side, size in zip(shape, block))
    return np.ravel_multi_index(tuple(outer.T), grid), np.ravel_multi_index(tuple(inner.T), block)


@dataclass(frozen=True, eq=False)
class GivenTemplates:
    """Each template fills a `block` of patches. `values` is the array [template, cell, channel]."""

    block: Shape
    values: Numbers

    def grid(self, graph: Graph) -> Shape:
        """The number of blocks along each axis, once the templates are seen to fit the network."""
        is_block = len(self.block) == len(graph.shape) and min(self.block) > 0
        tiles = is_block and all(side % size == 0 for side, size in zip(graph.shape, self.block))
        require(tiles, "the blocks do not tile the input")
        fits = self.values.shape[1:] == (prod(self.block), graph.templates)
        require(fits and len(self.values), "the templates do not fill a block")
        return tuple(side // size for side, size in zip(graph.shape, self.block))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GivenTemplates):
            return NotImplemented
        return self.block == other.block and np.array_equal(self.values, other.values)
