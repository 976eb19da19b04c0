"""Two inputs that shared weights cannot tell apart. See proofs/collision.md.

A *colour* names a value as an expression in the weights: equal colours mean equal channels for all weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Reduce
from expressive.search.legacy import LegacyEvidence

MAX_LISTED_PATCHES = 12
MAX_COLOURED = 2**26


@dataclass(frozen=True)
class Collision(LegacyEvidence):
    """These inputs, each a template for every patch, have the same score for all weights."""

    rule = "collision"
    first: tuple[int, ...]
    second: tuple[int, ...]

    @property
    def reason(self) -> str:
        differing = [patch for patch, (a, b) in enumerate(zip(self.first, self.second)) if a != b]
        if len(self.first) <= 16:
            inputs = f"the inputs {list(self.first)} and {list(self.second)}".replace(", ", ",")
        elif len(differing) == 2:
            inputs = f"two inputs that differ at patches {differing[0]} and {differing[1]}"
        else:
            inputs = f"two inputs that differ at {len(differing):,} patches"
        return f"shared weights always give {inputs} the same score"


def root_colours(graph: Graph, inputs: Indices) -> Indices:
    """The colour of the scores on each of `inputs[patch, input]`. Each node has colours of its own."""
    colours = np.full((graph.sites + 1, inputs.shape[1]), PADDING)  # The last row takes the padding.
    colours[: graph.size], used = inputs, graph.templates
    for node in graph.nodes[1:]:
        own = _distinct(_views(node, colours)) if isinstance(node, Linear | Reduce) else colours[node.reads]
        colours[node.first : node.first + node.size] = own - own.min() + used
        used += int(np.ptp(own)) + 1
    return np.asarray(colours[-2])


def _views(node: Linear | Reduce, colours: Indices) -> Indices:
    """The array [position, input, place]: the colours that are read, then the matrix or the divisor."""
    if isinstance(node, Linear):
        read, last = colours[node.taps].transpose(0, 2, 1), node.matrices if node.slot is not None else 0
    else:
        places = node.bounds[:-1, None] + np.arange(np.diff(node.bounds).max())
        table = np.where(places < node.bounds[1:, None], node.members.take(places, mode="clip"), PADDING)
        read, last = colours[table].transpose(0, 2, 1), node.divisors if node.pooling.averaged else 1
        if node.pooling.has("commutative"):
            read = np.sort(read)
        if node.pooling.has("maximum") or node.pooling.has("minimum"):
            read[..., 1:][read[..., 1:] == read[..., :-1]] = PADDING
            read = np.sort(read)
    return np.dstack([read, np.broadcast_to(np.reshape(last, (-1, 1)), read.shape[:2])])


def _affordable_inputs(graph: Graph) -> int:
    """So many inputs can be coloured at once. None can help unless some matrix is used twice."""
    if sum(node.size for node in graph.linears if node.slot is not None) == sum(
        s.matrices for s in graph.slots
    ):
        return 0
    largest = max(node.size * int(np.diff(node.starts).max()) for node in graph.nodes[1:])
    return MAX_COLOURED // (largest + graph.sites)


def _distinct(lists: Indices) -> Indices:
    """For each list along the last axis, its number among the distinct ones."""
    rows = np.ascontiguousarray(lists.reshape(-1, lists.shape[-1]))
    as_bytes = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    return np.unique(as_bytes, return_inverse=True)[1].reshape(lists.shape[:2])


def collision(graph: Graph) -> Collision | None:
    """Two inputs with one colour. With two templates or more, the network is then not universal."""
    most = _affordable_inputs(graph)
    for inputs in (batch for batch in _candidates(graph) if batch.shape[1] <= most) if most else ():
        found: dict[int, tuple[int, ...]] = {}
        for colour, column in zip(root_colours(graph, inputs).tolist(), map(tuple, inputs.T.tolist())):
            if found.setdefault(colour, column) != column:
                return Collision(found[colour], column)
    return None


def separated_collision(graph: Graph, tensor: NDArray[Any]) -> Collision | None:
    """Two inputs with one colour but different entries in the tensor, which is then out of reach."""
    if tensor.size > _affordable_inputs(graph):
        return None
    inputs, entries = np.indices(tensor.shape).reshape(graph.size, -1), tensor.ravel()
    _, first, classes = np.unique(root_colours(graph, inputs), return_index=True, return_inverse=True)
    for index in np.flatnonzero(entries != entries[first[classes]])[:1]:
        return Collision(tuple(inputs[:, first[classes[index]]].tolist()), tuple(inputs[:, index].tolist()))
    return None


def _candidates(graph: Graph) -> Iterator[Indices]:
    """Batches of inputs: one patch marked under a sibling or at an end, stripes, then all if they are few."""
    patches, marked = np.arange(graph.size)[:, None], [0, 1, graph.size - 1]
    if fork := next((node for node in graph.reduces if node.pools), None):
        for site in max(fork.windows, key=len)[:2]:
            while site >= graph.size:
                node = graph.nodes[graph.owners[site]]
                start, stop = node.starts[site - node.first : site - node.first + 2]
                read = node.reads[start:stop].tolist() or [PADDING]
                site = max(read) if isinstance(node, Linear) else read[0]
            marked.insert(0, site)
    yield (patches == np.unique(marked)).astype(np.int64)
    for coordinate in np.unravel_index(patches, graph.shape):
        for period in (2, 3, 4):
            yield (coordinate % period == np.arange(period)).astype(np.int64)
    if graph.size <= MAX_LISTED_PATCHES:
        yield np.arange(2**graph.size) >> patches & 1
