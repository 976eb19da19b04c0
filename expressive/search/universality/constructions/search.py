"""For any small chain: draw many channels, keep the independent ones, and solve for the output weights."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from expressive.checker.arithmetic.arithmetic import EXACT, Array
from expressive.checker.arithmetic.forward import Evaluation
from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.arithmetic.score_matrix import all_inputs
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.views import ChainLayer
from expressive.checker.graph.weights import Weights
from expressive.checker.wiring.nodes import PADDING, Indices, Linear
from expressive.numerics.modular import independent_rows
from expressive.numerics.primes import working_prime
from expressive.numerics.rational import Rationals, express, rationals
from expressive.search.universality.constructions.blueprint import BIAS, Blueprint, Column

MAX_ENTRIES = 256
MAX_PATCHES = 32
MAX_LAYERS = 8
MAX_VALUES = 2**21  # In one layer: positions times drawn channels times inputs.
MAX_BITS = 400  # Of one value.
TERMS = 6  # The non-zero weights of a drawn channel.
DRAWN = "drawn channels span it, and the output weights are solved for exactly"

_OPERATORS = Evaluation(Weights(()), EXACT, np.asarray)  # It only activates and pools, so it has no weights.

Values = dict[int, Array]  # For each site that is handed on, the array [channel, input].


class Draw(NamedTuple):
    """A sparse matrix. Channel c has the weight `weights[c, t]` in the column `columns[chosen[c, t]]`."""

    columns: list[Column]
    chosen: Indices
    weights: Array


def by_search(graph: Graph, tensor: Rationals, seed: int) -> Blueprint | None:
    """The answer is exact when there is one. None proves nothing."""
    for blueprint, columns, values in drawn_channels(graph, seed):
        if (solution := express(tensor.reshape(1, -1), rationals(values))) is not None:
            blueprint.add(graph.output.layer, 0, 0, zip(columns, solution[0]))
            return blueprint
    return None


def drawn_channels(graph: Graph, seed: int) -> Iterator[tuple[Blueprint, list[Column], Array]]:
    """Ever wider hidden layers, each with the output map's columns and their values on the grid."""
    if graph.size > MAX_PATCHES or len(graph.chain) > MAX_LAYERS or graph.is_smooth:
        return
    entries, generator = graph.templates**graph.size, np.random.default_rng(seed)
    for count in (16, entries + 32, 4 * entries + 64):
        if entries > MAX_ENTRIES or count * entries * max(node.size for node in graph.linears) > MAX_VALUES:
            return
        blueprint = Blueprint(DRAWN)
        patches = all_inputs(graph.templates, graph.size).T
        values = dict(enumerate(np.eye(graph.templates, dtype=object)[:, patches].swapaxes(0, 1)))
        for layer in graph.chain:
            values |= _draw_layer(graph, layer, values, count, generator, blueprint)
            newest = values[max(values)]
            if max(abs(value.numerator) for value in newest.flat).bit_length() > MAX_BITS:
                break
        else:
            columns, read = _inputs(graph, graph.output, 0, values)
            # The bias comes first, since it costs no channel.
            order = np.roll(np.arange(len(columns)), int(graph.output.bias))
            yield blueprint, [columns[place] for place in order], read[order]


def _draw_layer(
    graph: Graph,
    layer: ChainLayer,
    values: Values,
    count: int,
    generator: np.random.Generator,
    blueprint: Blueprint,
) -> Values:
    """Draw so many channels, and add the independent ones to the blueprint. These are their values."""
    draws: list[Draw] = []
    active = []
    for position in range(layer.linear.size):
        columns, read = _inputs(graph, layer.linear, position, values)
        if position == 0 or not graph.shares_weights:
            weights = generator.integers(-4, 5, (count, TERMS))
            weights[::3] = abs(weights[::3])  # Products of ReLUs are otherwise nearly all zero.
            chosen = generator.integers(len(columns), size=weights.shape)
            draws.append(Draw(columns, chosen, weights.astype(object)))
        _, chosen, weights = draws[-1]
        active.append(_OPERATORS.map(layer.map, (weights[:, :, None] * read[chosen]).sum(axis=1)))
    pooled = active
    if layer.reduce:
        windows = enumerate(layer.windows)
        pooled = [_OPERATORS.reduce(layer.reduce, k, (active[p] for p in window)) for k, window in windows]
    prime = working_prime()
    residues = (integer_form(np.hstack(pooled))[0] % prime).astype(np.int64)
    kept = independent_rows(residues, prime).tolist() or [0]
    for position, (columns, chosen, weights) in enumerate(draws):
        for channel, row in enumerate(kept):
            cells = zip((columns[place] for place in chosen[row]), weights[row])
            blueprint.add(layer.index, position, channel, cells)
    return {site: channels[kept] for site, channels in enumerate(pooled, layer.top.first)}


def _inputs(graph: Graph, linear: Linear, position: int, values: Values) -> tuple[list[Column], Array]:
    """The columns of a position's matrix, and what each of them reads on each input."""
    taps = linear.taps[position].tolist()
    padding = np.zeros_like(values[max(values if graph.in_sequence else taps)])
    columns = [(tap, channel) for tap in range(len(taps)) for channel in range(len(padding))]
    read = [padding if site == PADDING else values[site] for site in taps]
    if linear.bias:
        return [*columns, BIAS], np.vstack([*read, np.ones_like(padding[0])])
    return columns, np.vstack(read)
