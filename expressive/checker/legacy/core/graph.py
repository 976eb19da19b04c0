"""The graph that every architecture becomes. Each node is as large as a layer.

A *site* is one position of one node, and holds a vector of channels. Sites are numbered through the whole
graph: the patches first, then the positions of each node in turn. A site reads only sites before it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

from .formulas import Formula
from .meter import spend
from .reader import indices, require

Shape = tuple[int, ...]
Sites = list[Any]  # Each is a site's number, or None for zero padding.


@dataclass(frozen=True)
class Slides:
    """Regular wiring, kept by axis. `axes[axis][stop]` has the coordinates that a stop covers.

    It reads a node of this `shape`, whose sites start at `first`. Like a list, it gives the sites under each
    position, row by row. A coordinate outside the shape is None if the wiring is `padded`, or else left out.
    """

    first: int
    shape: Shape
    axes: list[list[Sequence[int]]]
    padded: bool

    def __len__(self) -> int:
        return prod(map(len, self.axes))

    def __getitem__(self, position: int) -> Sites:
        stops = divmod(position, len(self.axes[1])) if len(self.axes) == 2 else (position,)
        return self._under([axis[stop] for axis, stop in zip(self.axes, stops)])

    def __iter__(self) -> Iterator[Sites]:
        return map(self._under, product(*self.axes))

    def _under(self, stop: Sequence[Sequence[int]]) -> Sites:
        height, width = (1, *self.shape)[-2:]
        sites = [
            self.first + y * width + x if 0 <= y < height and 0 <= x < width else None
            for y in (stop[0] if len(stop) == 2 else (0,))
            for x in stop[-1]
        ]
        return sites if self.padded else [site for site in sites if site is not None]


Wiring = Slides | list[Sites]


def wires(wiring: Wiring) -> int:
    """The length of all its lists together, padding included."""
    if isinstance(wiring, Slides):
        return prod(sum(map(len, axis)) for axis in wiring.axes)
    return sum(map(len, wiring))


@dataclass(eq=False)
class Node:
    """Position p is the site `first + p`, and reads the sites `reads[p]`. The input is a bare node.

    `layer` is the hidden layer of the description that the node is part of.
    """

    layer: int
    first: int
    size: int
    shape: Shape
    channels: int
    reads: Wiring

    @property
    def sites(self) -> range:
        return range(self.first, self.first + self.size)


@dataclass(eq=False)
class Linear(Node):
    """Position p multiplies the channels of its taps, laid end to end, by a matrix, and may add a bias.

    A free matrix is number `matrices[p]` of a `slot`, so two positions share weights exactly when both agree.
    A fixed matrix has no slot: channel k is the sum of the input channels that `fixed[k]` lists.
    """

    slot: int | None = None
    matrices: Sequence[int] = ()
    bias: bool = False
    groups: int = 1
    fixed: Sequence[Sequence[int]] = ()


@dataclass(eq=False)
class Map(Node):
    """An activation of every channel. Position p reads position p of the `source`."""

    source: Node
    activation: Formula


@dataclass(eq=False)
class Reduce(Node):
    """Each position combines its members channel by channel, from left to right, and divides the result.

    The divisors are 1 unless the pooling is an average. The node `pools` unless it only copies.
    """

    pooling: Formula
    divisors: Sequence[int]
    pools: bool


class Slot(NamedTuple):
    """An entry of a weights file. Matrix k has so many rows, and `columns[k]` columns with the bias last."""

    rows: int
    columns: list[int]


@dataclass(eq=False)
class Net:
    """The nodes, from the input to the scores. The last slot is the output map's.

    `channels` has the width of each hidden layer of the description, and `settings` its keys if it has any.
    Only statements about a family may read those, or the `description`. Rules read the nodes.
    """

    description: dict[str, Any]
    words: str
    nodes: list[Node]
    slots: list[Slot]
    channels: list[int]
    settings: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        patches, scores = self.nodes[0], self.nodes[-1]
        self.shape, self.size, self.templates = patches.shape, patches.size, patches.channels
        self.outputs, self.sites = scores.channels, scores.first + 1
        self.linears = [node for node in self.nodes if isinstance(node, Linear)]
        self.output_bias = self.linears[-1].bias
        self.has_bias = any(node.bias for node in self.linears)
        self.activations = {node.activation for node in self.nodes if isinstance(node, Map)}
        self.poolings = {node.pooling for node in self.nodes if isinstance(node, Reduce) and node.pools}
        self.is_polynomial = all(formula.polynomial for formula in self.activations | self.poolings)

    def activations_are(self, *laws: str) -> bool:
        return all(formula.has(*laws) for formula in self.activations)

    def poolings_are(self, *laws: str) -> bool:
        return all(formula.has(*laws) for formula in self.poolings)

    def rows(self, value: Any) -> frozenset[int]:
        """Read a set of patches."""
        rows = frozenset(indices(value, self.size))
        require(len(rows) == len(value), "a patch is listed twice")
        return rows

    def require_one_score(self) -> None:
        require(self.outputs == 1, "this is only proved for a network with one score")

    @cached_property
    def wires(self) -> int:
        return sum(wires(node.reads) for node in self.nodes)

    @cached_property
    def uses(self) -> list[int]:
        """How often each site is read on the way to the scores, which count as read once."""
        spend(5 * self.sites + 2 * self.wires)
        uses = [0] * (self.sites - 1) + [1]
        for node in reversed(self.nodes):
            for site, reads in zip(node.sites, node.reads):
                for read in reads if uses[site] else ():
                    if read is not None:
                        uses[read] += 1
        return uses

    @cached_property
    def parameters(self) -> int:
        """The number of weights, F aside."""
        return sum(slot.rows * sum(slot.columns) for slot in self.slots)

    @cached_property
    def products(self) -> int:
        """The multiplications by a weight in one forward pass."""
        free = ((node, self.slots[node.slot].columns) for node in self.linears if node.slot is not None)
        return sum(node.channels * sum(columns[k] for k in node.matrices) for node, columns in free)

    @property
    def freedom(self) -> int:
        """The numbers that the tensors depend on."""
        return self.parameters + (0 if self.absorbs_features else self.templates**2)

    @cached_property
    def absorbs_features(self) -> bool:
        """Whether any F can be multiplied into the weights.

        It can if patches are read only by free matrices without groups, which read nothing else.
        """
        spend(2 * self.wires)
        read_by: dict[tuple[int, int], set[bool]] = {}
        for node in self.nodes:
            for position, reads in enumerate(node.reads):
                are_patches = {site < self.size for site in reads if site is not None}
                if isinstance(node, Linear) and node.slot is not None and node.groups == 1:
                    read_by.setdefault((node.slot, node.matrices[position]), set()).update(are_patches)
                elif True in are_patches:
                    return False
                elif isinstance(node, Linear) and node.slot is not None:
                    read_by.setdefault((node.slot, node.matrices[position]), set()).add(False)
        return all(len(kinds) < 2 for kinds in read_by.values())
