"""Weights that are worth trying, and how they are made simpler."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise, product

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.exact import Number
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Matrix, Sparse, Weights, dense
from expressive.checker.meter import spend
from expressive.numerics.sampling import draw_weights, fill_weights, integer_weights
from expressive.search.bounds import Effort
from expressive.search.rank.minor import find_minor

MOST_WEIGHTS = 20_000  # A network with more is neither drawn at random nor shrunk.
_WORK_OF_A_MINOR = 7_000  # Steps that even the smallest takes, outside the checker's code.

# Each has the numbers that one draw takes its weights from. Most make ties, zeros and equal channels likely.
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

# Each may make a weight simpler. The bolder ones come first.
_SIMPLIFICATIONS: tuple[Callable[[Number], Number], ...] = (
    lambda weight: 0,
    lambda weight: 1,
    round,
    lambda weight: max(weight, -weight),
    lambda weight: int(Fraction(weight) / 2),
    lambda weight: weight - 1 if weight > 0 else weight + 1,
)


def estimated_rank(graph: Graph, rows: Rows, weights: Weights, effort: Effort) -> int:
    """A lower bound that is quick to find, and usually the rank."""
    spend(_WORK_OF_A_MINOR)
    return find_minor(graph, rows, weights, effort).bound.value


def cost(graph: Graph) -> int:
    """Roughly the work of one rank."""
    entries = min(graph.net.templates ** min(graph.size, 20), 2**20)
    return int(graph.parameters + entries * graph.net.channels[-1])


def attempts(graph: Graph, most: int, work: int) -> int:
    """How many ranks a search may compute. It counts work and not time, so that its answer never varies."""
    return min(most, work // cost(graph))


def constant(graph: Graph, value: int, first_layer: int | None = None) -> Weights:
    """One number everywhere, or another in the first layer."""
    matrix = cache(Sparse)
    first = value if first_layer is None else first_layer
    return fill_weights(graph, lambda slot, position, shape: matrix(shape, first if slot == 0 else value))


def degenerate(graph: Graph, seed: int) -> Iterator[Weights]:
    """Constant weights, then weights from a few small numbers: sets of measure zero, for the most part."""
    for value in (0, 1, -1):
        yield constant(graph, value)
    if graph.parameters > MOST_WEIGHTS:
        return
    generator = np.random.default_rng(seed)

    def from_palette(palette: Sequence[int], shape: tuple[int, int]) -> Matrix:
        return generator.choice(palette, shape)

    for draw in range(attempts(graph, most=160, work=2**21)):
        yield draw_weights(graph, partial(from_palette, _PALETTES[draw % len(_PALETTES)]))


def generic(graph: Graph, seed: int) -> Iterator[Weights]:
    """Random integers of both signs, of one sign, and mostly of one, from ever wider ranges."""
    generator = np.random.default_rng(seed)
    for draw in range(attempts(graph, most=48, work=2**19)):
        size = 10 ** (1 + draw // 16)
        ranges = [(-size, size), (1, size), (-size // 3, size), (-size, size // 3)]
        yield integer_weights(graph, generator, *ranges[draw % len(ranges)])


def ordered(graph: Graph) -> Weights:
    """Positive weights that rank the patches, or the templates when shared. Max pooling follows the order."""

    def matrix(slot: int, position: int, shape: tuple[int, int]) -> Matrix:
        channels, inputs = shape
        if slot > 0:
            return np.full(shape, Fraction(1, inputs) if graph.net.tree else 1, dtype=object)
        templates = np.arange(inputs)
        if graph.net.shared:
            row = templates + 1
        else:
            # The first template's value rises with the position. All others are larger, and fall with it.
            row = np.where(templates == 0, position + 1, 2 * graph.size - position)
        return np.tile(row, (channels, 1))

    return fill_weights(graph, matrix)


def jittered(graph: Graph, weights: Weights, seed: int) -> Weights:
    """A point so close that it keeps a non-singular minor, but off every tie."""
    generator = np.random.default_rng(seed)

    def matrix(slot: int, position: int, shape: tuple[int, int]) -> Matrix:
        noise = generator.integers(-9999, 10000, shape).astype(object) * Fraction(1, 10**8)
        return np.asarray(EXACT.lift(dense(weights.at(slot, position))) + noise)

    return fill_weights(graph, matrix)


def shrink(graph: Graph, weights: Weights, passes: Callable[[Weights], bool], tests: int) -> Weights:
    """Simpler weights that still pass, within so many tests.

    Each round simplifies all weights at once, then a matrix at a time, and then one weight at a time.
    """
    if graph.parameters > MOST_WEIGHTS or weights.F is not None:
        return weights
    numbers, matrix_ends = _flattened(graph, weights)
    blocks = [(0, len(numbers)), *pairwise([0, *matrix_ends]), *pairwise(range(len(numbers) + 1))]
    before_the_round = None
    while numbers != before_the_round:
        before_the_round = numbers
        for (start, stop), simplify in product(blocks, _SIMPLIFICATIONS):
            block = numbers[start:stop]
            simpler = [min(number, simplify(number), key=_complexity) for number in block]
            if simpler == block:
                continue
            if tests == 0:
                return weights
            tests -= 1
            trial = [*numbers[:start], *simpler, *numbers[stop:]]
            candidate = _unflattened(graph, trial)
            if passes(candidate):
                numbers, weights = trial, candidate
    return weights


def _complexity(number: Number) -> tuple[int, int, bool]:
    """A weight is simpler when its denominator is smaller, then its size, and then when it is positive."""
    return number.denominator, abs(number.numerator), number < 0


def _flattened(graph: Graph, weights: Weights) -> tuple[list[Number], list[int]]:
    """All weights in one list, and the place in it at which each matrix ends."""
    numbers: list[Number] = []
    ends = []
    for place, slot in enumerate(graph.slots):
        for position in range(slot.matrices):
            numbers.extend(EXACT.lift(dense(weights.at(place, position))).flat)
            ends.append(len(numbers))
    return numbers, ends


def _unflattened(graph: Graph, numbers: list[Number]) -> Weights:
    stream = iter(numbers)
    return draw_weights(graph, lambda shape: np.fromiter(stream, object, shape[0] * shape[1]).reshape(shape))
