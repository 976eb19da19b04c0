"""A graph network: h'[i] = P of σ(W h[j]) over j = i and its neighbours. The score pools all vertices."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ...errors import ExpressiveError, at, quoted
from ...exact import Json
from ...meter import spend
from ...wiring.builder import Builder
from ...wiring.nodes import Indices, Node
from ..architecture import check_window, check_wires
from .stacked import Stacked


class MessagePassing(Stacked):
    """The patches are the vertices. A window lists its vertices in increasing order."""

    title = "a graph network"
    reads = ("layers", "channels", "pooling", "activation", "bias", "edges")
    needs = ("edges", "patches", "templates", "channels", "pooling")

    def check_layers(self) -> None:
        with at("edges"):
            self.edges = _read_edges(self.keys.edges, self.size)
        check_wires(len(self.layers) * (2 * len(self.edges) + 2 * self.size))
        _, sizes = self.neighbours
        for layer in self.layers:
            check_window(layer.pooling, int(sizes.max()))
        check_window(self.layers[-1].pooling, self.size)

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices]:
        """Each vertex's window, one after another, and the size of each."""
        loops = np.repeat(np.arange(self.size)[:, None], 2, axis=1)
        heads, tails = np.concatenate([self.edges, self.edges[:, ::-1], loops]).T
        return tails[np.lexsort((tails, heads))], np.bincount(heads)

    def walk_index(self, rows: Collection[int]) -> int:
        """The walks of L - 1 steps from the vertices with a neighbour on the other side. A step may stay."""
        members, sizes = self.neighbours
        spend(len(members) * len(self.layers))
        starts = np.cumsum(sizes) - sizes
        on_rows = np.add.reduceat(np.isin(members, list(rows)).astype(np.int64), starts)
        on_boundary = (on_rows > 0) & (on_rows < sizes)
        walks = on_boundary.astype(np.int64).astype(object)
        for _ in self.layers[1:]:
            walks = np.add.reduceat(walks[members], starts)
        return int(walks.sum())

    def wire(self, builder: Builder) -> Node:
        below: Node = builder.input
        members, sizes = self.neighbours
        for layer, channels in builder.each_layer(zip(self.layers, self.channels)):
            spend(len(members) // 4)
            mixed = builder.linear(below.sites[:, None], channels, shared=self.keys.shared, bias=layer.bias)
            active = builder.map(mixed, layer.activation)
            below = builder.reduce(layer.pooling, active.first + members, sizes)
        return builder.reduce(layer.pooling, below.sites, np.array([self.size]))

    def structures(self) -> dict[str, Json]:
        return {"edges": self.edges.tolist()}


def _read_edges(value: object, vertices: int) -> Indices:
    """The array [edge, end], with each edge once, smaller vertex first. Loops change nothing, and go."""
    pairs = np.array(value, dtype=object)
    if pairs.shape != (0,) and (pairs.shape[1:] != (2,) or not set(map(type, pairs.flat)) <= {int}):
        raise ExpressiveError(f"expected a list of pairs of vertices, found {quoted(value)}.")
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < vertices:
        raise ExpressiveError(f"the vertices are the patches, which are numbered 0 to {vertices - 1}.")
    spend(5 * pairs.size)
    low, high = np.sort(pairs.astype(np.int64).reshape(-1, 2), axis=1).T
    codes = (low * vertices + high)[low != high]  # Numbers are sorted far sooner than pairs.
    return np.column_stack(np.divmod(np.unique(codes), vertices))
