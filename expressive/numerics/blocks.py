"""A node's values on some of its row inputs and column inputs."""

from typing import NamedTuple

import numpy as np

from expressive.checker.graph.partition import Rows
from expressive.numerics.modular import Integers, independent_rows, matmul_mod
from expressive.numerics.primes import working_prime
from expressive.numerics.scaled import Scaled


class Inputs(NamedTuple):
    """Assignments of templates to one side's patches under a node, held as choices among the children's.

    `kept` indexes the templates of `patch`, or the pairs of `parts`, first part slowest.
    """

    kept: Integers
    patch: int | None = None
    parts: "tuple[Inputs, Inputs] | None" = None

    def choose(self, chosen: Integers) -> "Inputs":
        return Inputs(self.kept[chosen], self.patch, self.parts)

    def pair(self, other: "Inputs") -> "Inputs":
        return Inputs(np.arange(len(self.kept) * len(other.kept)), None, (self, other))

    def templates(self, patches: Rows) -> Integers:
        """The array [assignment, patch]."""
        found, pending = {}, [self]
        while pending:
            kept, patch, parts = pending.pop()
            if parts:
                pending += map(Inputs.choose, parts, np.divmod(kept, len(parts[1].kept)))
            else:
                found[patch] = kept
        return np.array([found[patch] for patch in patches], np.int64).reshape(len(patches), len(self.kept)).T


NO_INPUTS = Inputs(np.zeros(1, np.int64))


class Block(NamedTuple):
    """`scaled.values` is an array [channel, row, column], of a subtree with so many `patches`."""

    scaled: Scaled
    rows: Inputs
    columns: Inputs
    patches: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows.kept), len(self.columns.kept)

    def keep(self, axis: int, chosen: Integers) -> "Block":
        """Only the chosen rows (axis 1) or columns (axis 2)."""
        if len(chosen) == self.shape[axis - 1]:
            return self
        scaled = Scaled(self.scaled.values.take(chosen, axis), self.scaled.denominator)
        rows, columns = self.rows, self.columns
        sides = (rows.choose(chosen), columns) if axis == 1 else (rows, columns.choose(chosen))
        return Block(scaled, *sides, self.patches)

    def shrunk(self, height: int, width: int, prime: int | None) -> "Block":
        """So many rows and columns, matched so that a random mixture of the channels keeps a high rank.

        Chosen apart, the rows and columns of a diagonal matrix would miss each other.
        """
        if (height, width) == self.shape:
            return self
        prime = prime or working_prime()
        residues = (self.scaled.values % prime).astype(np.int64).reshape(len(self.scaled.values), -1)
        mixture = np.random.default_rng(0).integers(1, prime, (1, len(residues)))
        matrix = matmul_mod(mixture, residues, prime).reshape(self.shape)
        rows = _first(independent_rows(matrix, prime), height, self.shape[0])
        columns = _first(independent_rows(matrix[rows].T, prime), width, self.shape[1])
        return self.keep(1, rows).keep(2, columns)


def _first(preferred: Integers, count: int, total: int) -> Integers:
    return np.sort(np.concatenate([preferred, np.delete(np.arange(total), preferred)])[:count])


def fitted(left: Block, right: Block, side: int, area: float, prime: int | None) -> tuple[Block, Block]:
    """Both blocks, cut down until their pairs have at most `side` rows and columns, and `area` entries."""
    sizes = [left.shape[0], right.shape[0], left.shape[1], right.shape[1]]
    while True:
        height, width = sizes[0] * sizes[1], sizes[2] * sizes[3]
        if max(height, width) <= side and height * width <= area:
            return left.shrunk(sizes[0], sizes[2], prime), right.shrunk(sizes[1], sizes[3], prime)
        axes = (0, 1) if height > side else (2, 3) if width > side else range(4)
        largest = max(axes, key=sizes.__getitem__)
        sizes[largest] -= 1 + sizes[largest] // 128
