"""Drawn weights for any small graph, with the output map solved for. See proofs/realization.md.

Each row has a few weights. Unless the network is polynomial, every third row only copies a column with a
positive weight, since products of ReLUs are otherwise nearly all zero. Those rows are the same in every
matrix, so that joined channels are alive together.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from expressive.checker.arithmetic.forward import all_scores
from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.arithmetic.scaled import SCALED, Scaled, bit_length, numerators
from expressive.checker.arithmetic.score_matrix import all_inputs
from expressive.checker.counts import input_count
from expressive.checker.description.description import Description
from expressive.checker.errors import ExpressiveError, TooLarge
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Matrix, Sparse, Weights
from expressive.checker.graph.widening import widening_of
from expressive.checker.meter import Meter, metered, spend
from expressive.checker.wiring.nodes import Indices
from expressive.numerics.modular import independent_rows
from expressive.numerics.primes import working_prime
from expressive.numerics.rational import Rationals, express, plain, rationals
from expressive.numerics.sampling import fill_weights
from expressive.search.universality.constructions.search import MAX_BITS

MAX_ENTRIES = 256
MAX_WORK = 30_000_000  # Of one search.
TERMS, LARGEST_WEIGHT = 6, 99
OWN_DRAWS, OWN_WORK = 100, 10_000_000
SPARE_INPUTS = 32  # A draw is first tried on so many more inputs than it has channels.


class Solution(NamedTuple):
    """These weights of the network give the tensor."""

    network: Description
    weights: Weights


def wider_networks(graph: Graph) -> Iterator[Description]:
    """Ever wider ones. Maxima and ReLUs waste many of their channels, so the last has far more than M^N."""
    entries, widening = input_count(graph.templates, graph.size), widening_of(graph)
    if entries > MAX_ENTRIES or graph.is_smooth:
        return
    for width in (entries, 2 * entries + 16, 6 * entries + 32):
        spend(width * widening.step)
        yield widening.at_least(width)


def with_channels_scored(net: Description) -> Graph:
    """The network with a score for each column of its output map."""
    return build(net.replace(outputs=build(net).output.inputs[0]))


def scoring_each(graph: Graph, weights: Weights) -> Weights:
    """The weights with the identity as the output map of `with_channels_scored`."""
    spend(graph.outputs**2 // 4)
    return with_output(weights, np.eye(graph.outputs, dtype=np.int64))


def with_output(weights: Weights, output: Matrix) -> Weights:
    return replace(weights, matrices=(*weights.matrices[:-1], (output,)))


def sparse_weights(graph: Graph, generator: np.random.Generator) -> Weights:
    def matrix(slot: int, index: int, shape: tuple[int, int]) -> Sparse:
        rows, columns = shape
        spend(5 * rows * TERMS)
        chosen = generator.integers(columns, size=(rows, TERMS)).tolist()
        values = generator.integers(1, LARGEST_WEIGHT + 1, (rows, TERMS))
        signs = generator.choice([-1, 1], (rows, TERMS))
        if not graph.is_polynomial:
            signs[::3] = np.arange(TERMS) == 0
        cells = {
            (row, column): value
            for row, weights in enumerate((values * signs).tolist())
            for column, value in zip(chosen[row], weights)
            if value
        }
        return Sparse(shape, 0, tuple((*place, value) for place, value in cells.items()))

    return replace(fill_weights(graph, matrix), compact=True)


def at_own_widths(graph: Graph, tensor: Rationals, seed: int) -> Solution | None:
    """Weights of -1, 0 and 1 are tried, which suit a tensor with much structure."""
    if graph.is_smooth:
        return None
    generator = np.random.default_rng(seed)
    with suppress(TooLarge, ExpressiveError), metered(Meter(OWN_WORK)):
        scored = with_channels_scored(graph.net)
        sample = generator.integers(graph.templates, size=(scored.outputs + SPARE_INPUTS, graph.size))
        for _ in range(OWN_DRAWS):
            spend(scored.parameters)
            weights = fill_weights(scored, lambda slot, index, shape: generator.integers(-1, 2, shape))
            if not _solved(scored, weights, tensor, sample):
                continue
            if solved := _solved(scored, weights, tensor, all_inputs(graph.templates, graph.size)):
                return Solution(graph.net, solved)
    return None


def at_larger_widths(graph: Graph, tensor: Rationals, seed: int) -> Solution | None:
    """No layer is narrower than it was given."""
    generator = np.random.default_rng(seed)
    with suppress(TooLarge, ExpressiveError), metered(Meter(MAX_WORK)):
        for wide in wider_networks(graph):
            if not widening_of(graph).by_factor:
                wide = wide.at_widths(list(map(max, wide.channels, graph.channels)))
            scored = with_channels_scored(wide)
            weights = sparse_weights(scored, generator)
            if solved := _solved(scored, weights, tensor, all_inputs(graph.templates, graph.size)):
                return Solution(wide, solved)
    return None


def _solved(scored: Graph, weights: Weights, tensor: Rationals, inputs: Indices) -> Weights | None:
    """The weights with an output map that gives the tensor on these inputs, if one is found."""
    spend(10 * scored.outputs * len(inputs))
    channels = cast(Scaled, all_scores(scored, scoring_each(scored, weights), inputs, SCALED))
    if bit_length(numerators(channels)) > MAX_BITS:  # The output weights would be far longer still.
        return None
    wanted = tensor[tuple(inputs.T)]
    prime = working_prime()
    integers = np.vstack([numerators(channels), integer_form(np.array([[*map(plain, wanted)]], object))[0]])
    kept = independent_rows((integers % prime).astype(np.int64), prime)
    if scored.outputs in kept:  # The tensor is independent of the channels.
        return None
    output = np.zeros((1, scored.outputs), object)
    if len(kept):
        solution = express(wanted[None], rationals(numerators(channels)[kept]))
        if solution is None:
            return None
        output[0, kept] = [plain(weight * channels.denominator) for weight in solution[0]]
    return with_output(weights, output)
