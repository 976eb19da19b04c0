"""Partitions: which patches index the rows of a matricization."""

import numpy as np
from numpy.typing import NDArray

from ..counts import power
from ..errors import require
from ..wiring.nodes import Indices
from .graph import Graph

Rows = tuple[int, ...]  # The row patches, in increasing order. The others index the columns.


def require_below(indices: Indices | tuple[int, ...], limit: int, what: str) -> Indices:
    """The same as an array, once each is seen to lie from 0 to below the limit.

    NumPy would count a negative index from the end, so every index in a rule's evidence passes through here.
    """
    array = np.asarray(indices, dtype=np.int64)
    require(array.size == 0 or (array.min() >= 0 and array.max() < limit), f"{what} is out of range")
    return array


def row_mask(size: int, rows: Rows) -> NDArray[np.bool_]:
    """For each of so many patches, whether it is among the rows. Those must be in range and in order."""
    patches = require_below(rows, size, "a row patch")
    require((patches[1:] > patches[:-1]).all(), "the row patches are not in increasing order")
    mask = np.zeros(size, bool)
    mask[patches] = True
    return mask


def columns_of(size: int, rows: Rows) -> Rows:
    return tuple(np.flatnonzero(~row_mask(size, rows)).tolist())


def full_rank(graph: Graph, rows: Rows) -> int:
    """The shorter side of the matricization."""
    return power(graph.templates, min(len(rows), graph.size - len(rows)))
