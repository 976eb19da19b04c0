"""The four kinds of node. Each is as large as a layer, and holds its wiring as arrays of sites.

A *site* is one position of one node, and holds a vector of channels. Sites are numbered through the whole
graph: the patches first, then the positions of each node in turn. So a site reads only sites before it.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..operators.operator import Operator

Indices = NDArray[np.int64]
Shape = tuple[int, ...]

PADDING = -1  # In place of a site: channels that are all zero.


def split(entries: Indices, starts: Indices) -> list[list[int]]:
    """The list `entries[starts[k]:starts[k + 1]]`, for each k."""
    listed = entries.tolist()
    return [listed[start:stop] for start, stop in pairwise(starts.tolist())]


class Slide(NamedTuple):
    """A kernel or a window on an axis of `length` positions, with padding `before` and `after` them."""

    length: int
    size: int
    stride: int
    dilation: int
    before: int
    after: int
    stops: int  # At how many places it is applied.


class Slot(NamedTuple):
    """An entry of a weights file: so many free matrices, each with a row for every output channel."""

    matrices: int
    channels: int
    inputs: tuple[int, ...]  # The columns of each matrix, or one entry when all agree.

    def shape(self, matrix: int) -> tuple[int, int]:
        return self.channels, self.inputs[matrix % len(self.inputs)]

    @property
    def parameters(self) -> int:
        return self.channels * sum(self.inputs) * (self.matrices // len(self.inputs))


@dataclass(frozen=True, eq=False)
class Node:
    """Position p is the site `first + p`. `shape` arranges the positions, row by row.

    `layer` is the hidden layer of the description that the node is part of, and -1 for the input.
    """

    layer: int
    first: int
    size: int
    shape: Shape
    channels: int

    @property
    def sites(self) -> Indices:
        return np.arange(self.first, self.first + self.size)

    def at(self, position: int) -> "Node":
        """One position, for a new node to read. It is no node of the graph."""
        return Node(self.layer, self.first + position, 1, (1,), self.channels)

    @property
    def span(self) -> slice:
        """Its part of an array that has an entry for each site."""
        return slice(self.first, self.first + self.size)

    @property
    def reads(self) -> Indices:
        """The sites that the positions read, one position after another. Some may be PADDING."""
        return np.zeros(0, np.int64)

    @property
    def starts(self) -> Indices:
        """Position p reads `reads[starts[p]:starts[p + 1]]`."""
        return np.arange(self.size + 1) * (len(self.reads) // self.size)


@dataclass(frozen=True, eq=False)
class Input(Node):
    """The patches. Their channels are the M features of a template."""


@dataclass(frozen=True, eq=False)
class Linear(Node):
    """Position p multiplies the channels of `taps[p]`, laid end to end, by a matrix, and may add a bias.

    A free matrix is `weights.at(slot, matrices[p])`. Two positions share their weights exactly when that
    pair is the same. A fixed matrix has no slot: channel k is the sum of the inputs listed in `fixed[k]`,
    where PADDING counts as zero.
    `slides` describe the taps along each axis, if they are a convolution's.
    """

    taps: Indices
    inputs: tuple[int, ...]  # The matrix's columns, the bias among them: at each position, or at all.
    slot: int | None
    matrices: Indices
    fixed: Indices | None = None
    bias: bool = False
    groups: int = 1
    slides: tuple[Slide, ...] = ()

    @property
    def reads(self) -> Indices:
        return self.taps.ravel()

    @property
    def products(self) -> int:
        """The multiplications, or for a fixed matrix the additions, in one pass."""
        if self.fixed is not None:
            return self.size * self.fixed.size
        return self.channels * sum(self.inputs) * (self.size // len(self.inputs))


@dataclass(frozen=True, eq=False)
class Map(Node):
    """An activation of every channel. Position p reads the site `source + p`."""

    source: int
    activation: Operator

    @property
    def reads(self) -> Indices:
        return np.arange(self.source, self.source + self.size)


@dataclass(frozen=True, eq=False)
class Reduce(Node):
    """Position p combines the sites `members[bounds[p]:bounds[p + 1]]`, channel by channel, left to right.

    It divides the result by `divisors[p]`, which is 1 unless the pooling is an average. `slides` describe
    the windows along each axis, if they slide over one node.
    """

    members: Indices
    bounds: Indices
    pooling: Operator
    divisors: Indices
    slides: tuple[Slide, ...] = ()

    @property
    def reads(self) -> Indices:
        return self.members

    @property
    def starts(self) -> Indices:
        return self.bounds

    @cached_property
    def windows(self) -> list[list[int]]:
        return split(self.members, self.bounds)

    @property
    def pools(self) -> bool:
        """Whether some window has two members. If not, the pooling is never applied."""
        return len(self.members) > self.size

    @property
    def only_copies(self) -> bool:
        """Whether each position is its one member. An average that counts padding may divide even that."""
        return not self.pools and not (self.pooling.averaged and self.divisors.max() > 1)

    def divisor(self, position: int) -> int:
        return int(self.divisors[position])
