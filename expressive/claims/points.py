"""Weights worth trying, and how they shrink.

A weight is simpler when its denominator is smaller, then its size, and then when it is positive.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Sparse, Weights, dense
from expressive.numerics.sampling import draw_weights, fill_weights, integer_weights

MOST_WEIGHTS = 20_000

# Each gives the numbers that weights are drawn from. Most make ties, zeros and repeated channels likely.
_PALETTES = (
    [0, 1],
    [-1, 0, 1],
    [0, 0, 0, 1],
    [0, 1, 1, 1],
    [0, 1, 2],
    [-1, 1],
    range(-3, 4),
    range(-99, 100),
)


def cost(graph: Graph) -> int:
    """Roughly the work of one rank, which keeps each search's length apart from the clock."""
    grid = graph.net.templates ** min(graph.size, 20)
    return int(graph.parameters + min(grid, 2**20) * graph.net.channels[-1])


def filled(graph: Graph, value: int, first: int | None = None) -> Weights:
    """One number everywhere, or another in the first layer."""
    sparse = cache(Sparse)
    return fill_weights(
        graph, lambda slot, _, shape: sparse(shape, value if slot or first is None else first)
    )


def degenerate(graph: Graph, seed: int) -> Iterator[Weights]:
    """Constant weights, then weights from a few small numbers: sets of measure zero, for the most part."""
    yield from (filled(graph, value) for value in (0, 1, -1))
    generator = np.random.default_rng(seed)
    draws = min(160, 2**21 // cost(graph)) if graph.parameters <= MOST_WEIGHTS else 0
    for draw in range(draws):
        choose: Callable[..., Any] = generator.choice
        yield draw_weights(graph, partial(choose, _PALETTES[draw % len(_PALETTES)]))


def generic(graph: Graph, seed: int) -> Iterator[Weights]:
    """Random integers of both signs, of one sign, and mostly of one, from ever wider ranges."""
    generator = np.random.default_rng(seed)
    for draw in range(min(48, 2**19 // cost(graph))):
        size = 10 ** (1 + draw // 16)
        low, high = [(-size, size), (1, size), (-size // 3, size), (-size, size // 3)][draw % 4]
        yield integer_weights(graph, generator, low, high)


def ordered(graph: Graph) -> Weights:
    """Positive weights that rank the patches, or the templates when shared. Max pooling follows the order."""

    def matrix(slot: int, position: int, shape: tuple[int, int]) -> Matrix:
        if slot:
            return np.full(shape, Fraction(1, shape[1]) if graph.net.tree else 1, dtype=object)
        later = np.arange(shape[1])
        row = later + 1 if graph.net.shared else np.where(later, 2 * graph.size - position, position + 1)
        return np.tile(row, (shape[0], 1))

    return fill_weights(graph, matrix)


def jittered(graph: Graph, weights: Weights, seed: int) -> Weights:
    """A point so close that it keeps a non-singular minor, but off every tie."""
    generator = np.random.default_rng(seed)

    def matrix(slot: int, position: int, shape: tuple[int, int]) -> Matrix:
        noise = generator.integers(-9999, 10000, shape).astype(object) * Fraction(1, 10**8)
        return np.asarray(EXACT.lift(dense(weights.at(slot, position))) + noise)

    return fill_weights(graph, matrix)


def _complexity(number: Number) -> tuple[int, int, bool]:
    return number.denominator, abs(number.numerator), number < 0


def shrink(graph: Graph, weights: Weights, keeps: Callable[[Weights], bool], attempts: int) -> Weights:
    """Simpler weights that still pass the test: all at once, then a matrix at a time, then one by one."""
    if graph.parameters > MOST_WEIGHTS or weights.F is not None:
        return weights
    matrices = [
        matrix for layer in fill_weights(graph, lambda m, p, _: weights.at(m, p)).matrices for matrix in layer
    ]
    numbers = [number for matrix in matrices for number in EXACT.lift(dense(matrix)).flat]
    ends = np.cumsum([0, *(matrix.shape[0] * matrix.shape[1] for matrix in matrices)]).tolist()
    blocks = [(0, len(numbers)), *pairwise(ends), *pairwise(range(len(numbers) + 1))]
    moves: list[Callable[[Number], Number]] = [lambda x: 0, lambda x: 1, round, lambda x: max(x, -x)]
    moves += [lambda x: int(Fraction(x) / 2), lambda x: x - (x > 0) + (x < 0)]
    before = None
    while before != numbers:
        before = numbers
        for (start, stop), move in ((block, move) for block in blocks for move in moves):
            simpler = [min(x, move(x), key=_complexity) for x in numbers[start:stop]]
            if simpler != numbers[start:stop]:
                if (attempts := attempts - 1) < 0:
                    return weights
                trial = [*numbers[:start], *simpler, *numbers[stop:]]
                if keeps(candidate := _unflattened(graph, trial)):
                    numbers, weights = trial, candidate
    return weights


def _unflattened(graph: Graph, numbers: list[Number]) -> Weights:
    stream = iter(numbers)
    return draw_weights(graph, lambda shape: np.fromiter(stream, object, shape[0] * shape[1]).reshape(shape))
