"""Floating point: the arithmetic, and scores on real inputs with many positions of a node at once."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Arithmetic, Array
from expressive.checker.arithmetic.forward import Evaluation
from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Node, Reduce


def _sigmoid(z: Array) -> Array:
    small = np.exp(-np.abs(z))  # It cannot overflow.
    return np.asarray(np.where(z < 0, small, 1) / (1 + small))


def _gelu(z: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(z * ndtr(z))


def _response_normalization(z: Array, size: int, alpha: Number, beta: Number, bias: Number) -> Array:
    """As in ONNX: channel c over a power of the squares from c - (size - 1) // 2 to c + size // 2."""
    around = [(z[max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(axis=0) for c in range(len(z))]
    return np.asarray(z / (float(bias) + float(alpha) / size * np.array(around)) ** float(beta))


FLOATS = Arithmetic(
    lift=lambda numbers: np.asarray(numbers, np.float64),
    smooth={
        "gelu": _gelu,
        "gelu_tanh": lambda z: z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))),
        "silu": lambda z: z * _sigmoid(z),
        "softplus": lambda z: np.logaddexp(0, z),
        "elu": lambda z, alpha: np.where(z > 0, z, float(alpha) * np.expm1(np.minimum(z, 0))),
        "sigmoid": _sigmoid,
        "tanh": np.tanh,
        "lrn": _response_normalization,
    },
)


_VALUES_AT_ONCE = 2**21


def _stored(numbers: Array) -> Array:
    return numbers if numbers.dtype == np.float32 else FLOATS.lift(numbers)


def _product_in_parts(matrix: Array, values: Array) -> Array:
    if matrix.size <= _VALUES_AT_ONCE:
        return np.asarray(FLOATS.lift(matrix) @ values)
    parts = np.array_split(matrix, 1 + matrix.size // _VALUES_AT_ONCE)
    return np.concatenate([FLOATS.lift(part) @ values for part in parts])


# The same results, but a large float32 matrix is never held in float64 as a whole.
_SPARING_MEMORY = replace(FLOATS, lift=_stored, matmul=_product_in_parts)


class _Matrices(NamedTuple):
    """Weights that may be made only when they are asked for."""

    at: Callable[[int, int], Matrix]


def float_scores(graph: Graph, matrix_at: Callable[[int, int], Matrix], images: Array) -> Array:
    """[input, output], for inputs [input, channel, *patches]. `matrix_at` is as `Weights.at`.

    The one forward pass does the work: positions that it treats alike are one more axis of its inputs.
    """
    evaluation, count = Evaluation(_Matrices(matrix_at), _SPARING_MEMORY, lambda patch: images), len(images)
    values = {0: images.reshape(count, graph.templates, -1).transpose(1, 2, 0).astype(np.float64)}
    sources = [np.unique(graph.owners[node.reads[node.reads != PADDING]]).tolist() for node in graph.nodes]
    last_reader = {source: place for place, read in enumerate(sources) for source in read}

    def read(sites: Indices) -> Array | None:
        """[channel, position, input], for sites of one node or padding."""
        if sites.max() == PADDING:
            return None
        owner = graph.owners[sites.max()]
        value = values[owner][:, np.maximum(sites - graph.nodes[owner].first, 0)]
        value[:, sites == PADDING] = 0
        return value

    for place, node in enumerate(graph.nodes[1:], 1):
        values[place] = result = np.empty((node.channels, node.size, count))
        width = count * max((graph.nodes[source].channels for source in sources[place]), default=1)
        for positions, sites in _alike(graph, node, width):
            value = evaluation.site(node, positions[0], [read(column) for column in sites.T])
            result[:, positions] = value if value.ndim == 3 else value.reshape(-1, 1, 1)
        for source in sources[place]:
            if last_reader[source] == place:
                del values[source]
    return values[len(graph.nodes) - 1][:, 0].T


def _alike(graph: Graph, node: Node, width: int) -> Iterator[tuple[Indices, Indices]]:
    """Runs of positions with one matrix, one divisor and the same nodes to read, and the sites they read."""
    starts, reads = node.starts, node.reads
    sizes = np.diff(starts)
    kinds = node.divisors if isinstance(node, Reduce) else np.zeros_like(sizes)
    if isinstance(node, Linear) and node.slot is not None:
        kinds = node.matrices
    for size in np.unique(sizes).tolist():
        chosen = np.flatnonzero(sizes == size)
        sites = reads[starts[chosen, None] + np.arange(size)]
        owners = graph.owners[np.where(sites == PADDING, sites.max(axis=0, initial=0), sites)]
        varies = (owners != owners[0]).any(axis=0)
        labels = np.column_stack([kinds[chosen], owners[:, varies]])
        order = np.lexsort(labels.T)
        is_new = np.diff(labels[order], axis=0).any(axis=1)
        step = max(_VALUES_AT_ONCE // (width * max(size, 1)), 1)
        for run in np.split(order, np.flatnonzero(is_new) + 1):
            for start in range(0, len(run), step):
                yield chosen[run[start : start + step]], sites[run[start : start + step]]
