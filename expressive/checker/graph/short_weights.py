"""Under `weight_bits`, weights are *short*: each entry of a hidden matrix is a signed integer of those bits.

Biases and the output map stay free. A patch is one-hot, so there is no F. See proofs/short_weights.md.
"""

import numpy as np

from ..exact import Number
from ..meter import spend
from .graph import Graph
from .weights import Matrix, Sparse, Weights, dense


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
    # Tied layers may disagree on whether the last column is a bias. It is free only if none multiplies by it.
    without_bias = {node.slot for node in graph.linears if not node.bias}
    return all(
        value == int(value) and int(value) in allowed
        for slot, matrices in enumerate(weights.matrices[:-1])
        for matrix in {id(each): each for each in matrices}.values()
        for value in _multipliers(matrix, has_bias=slot not in without_bias)
    )


def _multipliers(matrix: Matrix, has_bias: bool) -> set[Number | float]:
    """The values that occur outside the column of biases."""
    columns = matrix.shape[1] - has_bias
    if isinstance(matrix, Sparse) and matrix.fill == 0:
        cells = {(out, into): value for out, into, value in matrix.cells}
        if not any(None in place for place in cells):
            return {value for (_, into), value in cells.items() if into != columns}
    spend(matrix.shape[0] * columns // 4)
    entries = dense(matrix)[:, :columns]
    return set((entries.ravel() if entries.dtype == object else np.unique(entries)).tolist())
