"""A graph network: h'[i] = P of σ(W h[j]) over j = i and its neighbours. The score pools all vertices."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from expressive.architectures.stack import Stack
from expressive.errors import ExpressiveError
from expressive.graph.builder import Builder
from expressive.graph.nodes import Indices, Node
from expressive.inputs.edges import Edges, on_patches
from expressive.inputs.layout import check_window, check_wires


class FrontEnd(Stack):
    """The patches are the vertices. A window lists its vertices in increasing order."""

    title = "a graph network"
    reads = ("layers", "channels", "pooling", "activation", "bias", "edges")
    needs = ("edges", "patches", "templates", "channels", "pooling")

    def complete_keys(self) -> None:
        edges: Edges | None = self.keys["edges"]
        if edges is None:
            raise ExpressiveError("a graph network needs edges: pairs such as 0-1,1-2, or an edge-list file.")
        patches = None if self.keys["patches"] is None else self.size
        self.keys["edges"] = on_patches(edges, patches)
        if patches is None and edges.vertices:
            self.keys["patches"] = (edges.vertices,)

    def check_layers(self) -> None:
        edges: Edges = self.keys["edges"]
        check_wires(len(self.layers) * (2 * len(edges.pairs) + 2 * self.size))
        for layer in self.layers:
            check_window(layer.pooling, int(self.neighbours[1].max()))
        check_window(self.layers[-1].pooling, self.size)

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices]:
        """Each vertex's window, one after another, and the size of each."""
        pairs, loops = self.keys["edges"].pairs, np.arange(self.size)
        heads, tails = np.concatenate([pairs, pairs[:, ::-1], np.column_stack([loops, loops])]).T
        return tails[np.lexsort((tails, heads))], np.bincount(heads)

    def walk_index(self, rows: Collection[int]) -> int:
        """The walks of L - 1 steps from the vertices with a neighbour on the other side. A step may stay."""
        members, sizes = self.neighbours
        starts = np.cumsum(sizes) - sizes
        on_rows = np.add.reduceat(np.isin(members, list(rows)).astype(np.int64), starts)
        walks = ((on_rows > 0) & (on_rows < sizes)).astype(np.int64).astype(object)
        for _ in self.layers[1:]:
            walks = np.add.reduceat(walks[members], starts)
        return int(walks.sum())

    def wire(self, builder: Builder) -> Node:
        below: Node = builder.input
        members, sizes = self.neighbours
        for builder.layer, (layer, channels) in enumerate(zip(self.layers, self.channels)):
            mixed = builder.linear(
                below.sites[:, None], channels, shared=self.keys["shared"], bias=layer.bias
            )
            below = builder.reduce(layer.pooling, builder.map(mixed, layer.activation).first + members, sizes)
        return builder.reduce(layer.pooling, below.sites, np.array([self.size]))

    def said(self) -> dict[str, Any]:
        return super().said() | {"edges": self.given_keys["edges"].said()}

    def written_keys(self) -> dict[str, Any]:
        return super().written_keys() | {"edges": self.keys["edges"].pairs.tolist()}
