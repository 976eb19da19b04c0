"""Distributions of random weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Matrix, Weights
from expressive.errors import unknown
from expressive.inputs.values import keyword
from expressive.numerics.sampling import check_drawable


class Distribution(NamedTuple):
    words: str
    draw: Callable[[np.random.Generator, int], Array]  # So many weights, each on its own.


DISTRIBUTIONS = {
    "uniform": Distribution("uniform from -1 to 1", lambda random, count: random.uniform(-1, 1, count)),
    "normal": Distribution("standard normal", lambda random, count: random.standard_normal(count)),
    "positive": Distribution("uniform from 0 to 1", lambda random, count: random.random(count)),
    "integers": Distribution("integers from -9 to 9", lambda random, count: random.integers(-9, 10, count)),
    "ternary": Distribution("-1, 0 or 1", lambda random, count: random.integers(-1, 2, count)),
}


def read_distribution(value: object) -> str:
    name = "normal" if keyword(value) == "gaussian" else keyword(value)
    if name not in DISTRIBUTIONS:
        raise unknown("distribution", value, DISTRIBUTIONS)
    return name


def random_values(graph: Graph, distribution: str, seed: int, trial: int) -> Array:
    """The weights of one trial, flat. They depend on nothing but these arguments."""
    check_drawable(graph)
    return DISTRIBUTIONS[distribution].draw(np.random.default_rng((seed, trial)), graph.parameters)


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
