"""Templates that a user gives, such as blocks of images, in place of the network's own."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..errors import require
from ..wiring.nodes import Shape
from .graph import Graph
from .weights import Numbers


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
