"""Weights made to fit a graph."""

from collections.abc import Callable

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import MAX_DENSE, Matrix, Weights
from expressive.errors import ExpressiveError


def fill_weights(graph: Graph, matrix: Callable[[int, int, tuple[int, int]], Matrix]) -> Weights:
    """Call `matrix(slot, index, shape)` once for each free matrix."""
    return Weights(
        tuple(
            tuple(matrix(place, index, slot.shape(index)) for index in range(slot.matrices))
            for place, slot in enumerate(graph.slots)
        )
    )


def draw_weights(graph: Graph, draw: Callable[[tuple[int, int]], Matrix]) -> Weights:
    """Dense weights, with `draw(shape)` for each matrix."""
    check_drawable(graph)
    return fill_weights(graph, lambda slot, index, shape: draw(shape))


def check_drawable(graph: Graph) -> None:
    if graph.parameters > MAX_DENSE:
        raise ExpressiveError(
            f"{graph.parameters:,} weights are too many to draw. The limit is {MAX_DENSE:,}."
        )


def integer_weights(graph: Graph, generator: np.random.Generator, low: int, high: int) -> Weights:
    """Independent uniform integers from `low` to `high`, both included."""
    return draw_weights(graph, lambda shape: generator.integers(low, high + 1, shape))
