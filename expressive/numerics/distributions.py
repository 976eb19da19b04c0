"""Distributions of random weights."""

from collections.abc import Callable

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Weights
from expressive.errors import unknown
from expressive.inputs.values import keyword
from expressive.numerics.sampling import check_drawable

# Each weight is drawn on its own. The words say from what.
DISTRIBUTIONS: dict[str, tuple[str, Callable[[np.random.Generator, int], Array]]] = {
    "uniform": ("uniform from -1 to 1", lambda generator, count: generator.uniform(-1, 1, count)),
    "normal": ("standard normal", lambda generator, count: generator.standard_normal(count)),
    "positive": ("uniform from 0 to 1", lambda generator, count: generator.random(count)),
    "integers": ("integers from -9 to 9", lambda generator, count: generator.integers(-9, 10, count)),
    "ternary": ("-1, 0 or 1", lambda generator, count: generator.integers(-1, 2, count)),
}


def read_distribution(value: object) -> str:
    name = {"gaussian": "normal"}.get(keyword(value), keyword(value))
    if name not in DISTRIBUTIONS:
        raise unknown("distribution", value, DISTRIBUTIONS)
    return name


def random_values(graph: Graph, distribution: str, seed: int, trial: int) -> Array:
    """The weights of one trial, flat. They depend on nothing but these arguments."""
    check_drawable(graph)
    return DISTRIBUTIONS[distribution][1](np.random.default_rng((seed, trial)), graph.parameters)


def random_weights(graph: Graph, distribution: str, seed: int, trial: int = 0) -> Weights:
    return shaped(graph, random_values(graph, distribution, seed, trial))


def shaped(graph: Graph, values: Array) -> Weights:
    """Flat weights as matrices."""
    layers: list[tuple[Matrix, ...]] = []
    for slot in graph.slots:
        matrices: list[Matrix] = []
        for inputs in slot.inputs:
            copies = slot.matrices // len(slot.inputs)
            size = copies * slot.channels * inputs
            matrices.extend(values[:size].reshape(copies, slot.channels, inputs))
            values = values[size:]
        layers.append(tuple(matrices))
    return Weights(tuple(layers))
