"""For any small network: draw many channels, keep the independent ones, and solve for the output weights."""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT, Array
from expressive.checker.arithmetic.forward import Evaluation
from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, Mix, Pool
from expressive.checker.wiring.nodes import PADDING
from expressive.numerics.modular import independent_rows
from expressive.numerics.primes import working_prime
from expressive.numerics.rational import Rationals, express, rationals
from expressive.search.universality.constructions.blueprint import BIAS, Blueprint, Input

MAX_ENTRIES = 256
MAX_LAYERS = 8
MAX_VALUES = 2**21
MAX_BITS = 400
TERMS = 6

_POOLING = Evaluation(Weights(()), EXACT, np.asarray)


def by_search(graph: Chain, tensor: Rationals, seed: int) -> Blueprint | None:
    """The answer is exact when there is one. None proves nothing."""
    for blueprint, places, values in drawn_channels(graph, seed):
        if (solution := express(tensor.reshape(1, -1), rationals(values))) is not None:
            blueprint.add(graph.output_mix.layer, 0, 0, zip(places, solution[0]))
            return blueprint
    return None


def drawn_channels(graph: Chain, seed: int) -> Iterator[tuple[Blueprint, list[Input], Array]]:
    """Ever wider hidden layers, each with the output map's inputs and their values on the grid."""
    entries = graph.templates ** min(graph.size, 64)
    if entries > MAX_ENTRIES or graph.size > 32 or len(graph.layers) > MAX_LAYERS or graph.is_smooth:
        return
    generator = np.random.default_rng(seed)
    patches = np.indices((graph.templates,) * graph.size).reshape(graph.size, -1)
    for count in (16, entries + 32, 4 * entries + 64):
        if count * entries * max(len(mix.taps) for mix in graph.mixes) > MAX_VALUES:
            return
        blueprint = Blueprint("drawn channels span it, and the output weights are solved for exactly")
        values = list(np.eye(graph.templates, dtype=object)[:, patches].swapaxes(0, 1))
        for mix, pool in graph.layers:
            values += _layer(graph, blueprint, mix, pool, values, count, generator)
            if max(abs(value.numerator) for value in values[-1].flat).bit_length() > MAX_BITS:
                break
        else:
            ones = np.ones((int(graph.output_mix.bias), entries), dtype=object)
            places = [BIAS] * graph.output_mix.bias + [(0, channel) for channel in range(len(values[-1]))]
            yield blueprint, places, np.vstack([ones, values[-1]])


def _layer(
    graph: Chain,
    blueprint: Blueprint,
    mix: Mix,
    pool: Pool,
    values: list[Array],
    count: int,
    generator: np.random.Generator,
) -> list[Array]:
    """The independent ones among so many channels, for each node of the layer."""
    drawn: list[tuple[list[Input], Array, Array]] = []
    mixed: list[Any] = []
    for position, taps in enumerate(mix.taps.tolist()):
        width = len(values[-1 if graph.in_sequence else max(taps)])
        zeros = np.zeros((width, values[0].shape[1]), dtype=object)
        read = np.vstack(
            [zeros if tap == PADDING else values[tap] for tap in taps] + [zeros[:1] + 1] * mix.bias
        )
        if not (position and graph.shared):
            places = [(tap, channel) for tap in range(len(taps)) for channel in range(width)] + [
                BIAS
            ] * mix.bias
            weights = generator.integers(-4, 5, (count, TERMS))
            weights[::3] = abs(weights[::3])  # Products of ReLUs are otherwise nearly all zero.
            drawn.append(
                (places, generator.integers(len(places), size=weights.shape), weights.astype(object))
            )
        _, chosen, weights = drawn[-1]
        mixed.append(sum(weights[:, term, None] * read[chosen[:, term]] for term in range(TERMS)))
    active = [_POOLING.apply(pool.activation, z=values) for values in mixed]
    nodes = [
        reduce(lambda a, b: _POOLING.apply(pool.pooling, a=a, b=b), (active[position] for position in window))
        * (Fraction(1, pool.divisor(node)) if pool.pooling.averaged else 1)
        for node, window in enumerate(pool.windows, pool.first)
    ]
    prime = working_prime()
    residues = (integer_form(np.hstack(nodes))[0] % prime).astype(np.int64)
    kept = independent_rows(residues, prime).tolist() or [0]
    for position, (places, chosen, weights) in enumerate(drawn):
        for channel, row in enumerate(kept):
            blueprint.add(mix.layer, position, channel, zip((places[k] for k in chosen[row]), weights[row]))
    return [node[kept] for node in nodes]
