"""Under `weight_bits`, weights are *short*: each entry of a hidden matrix is a signed integer of those bits.

Biases and the output map stay free. A patch is one-hot, so there is no F. See proofs/short_weights.md.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..exact import Number
from ..meter import spend
from .graph import Graph
from .weights import Numbers, Sparse, Weights, rows_of


def short_range(bits: int) -> range:
    """The values of one entry.

    >>> list(short_range(2))
    [-2, -1, 0, 1]
    """
    return range(-(2 ** (bits - 1)), 2 ** (bits - 1))


def are_allowed(graph: Graph, weights: Weights) -> bool:
    """Whether weights of the right shapes obey the network's `weight_bits`, if it has any."""
    bits = graph.net.weight_bits
    if bits is None:
        return True
    if weights.F is not None:
        return False
    allowed = short_range(bits)
    return all(
        value == int(value) and int(value) in allowed
        for entries in hidden_entries(graph, weights)
        for value in distinct(entries)
    )


def hidden_entries(graph: Graph, weights: Weights) -> Iterator[Numbers]:
    """For each hidden matrix, an array of the values that it has outside a free column of biases."""
    # Tied layers may disagree on whether the last column is a bias. It is free only if none multiplies by it.
    without_bias = {node.slot for node in graph.linears if not node.bias}
    for slot, matrices in enumerate(weights.matrices[:-1]):
        for matrix in {id(each): each for each in matrices}.values():
            columns = matrix.shape[1] if slot in without_bias else matrix.shape[1] - 1
            entries = _of_sparse(matrix, columns) if isinstance(matrix, Sparse) else matrix[:, :columns]
            spend(entries.size // 4)
            yield entries


def distinct(entries: Numbers) -> set[Number]:
    """The values of an array. NumPy is the quicker, but would sort fractions slowly."""
    return set((entries.ravel() if entries.dtype == object else np.unique(entries)).tolist())


def _of_sparse(matrix: Sparse, columns: int) -> Numbers:
    """The values in its first columns. It may be far too large to write out."""
    cells = {(out, into): value for out, into, value in matrix.cells}
    if matrix.fill == 0 and not any(None in place for place in cells):
        return np.array([value for (_, into), value in cells.items() if into != columns], dtype=object)
    named = {out for out, _ in cells if out is not None}
    # The rows that no cell names are all equal, so one of them stands for the rest.
    one_other = islice((row for row in range(matrix.shape[0]) if row not in named), 1)
    return rows_of(matrix, [*named, *one_other])[:, :columns]
