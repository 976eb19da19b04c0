"""If the last layer's channels span all functions of the input, all is realized. See proofs/minor.md."""

from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.counts import input_count
from expressive.checker.facts import Universal
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Weights
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.minor import AllScores, Minor, Modulo, PositiveScore, least_channels
from expressive.numerics.modular import independent_rows
from expressive.numerics.primes import working_prime
from expressive.numerics.sampling import fill_weights, integer_weights
from expressive.search.bounds import Bound, Witness, attempt
from expressive.search.universality.constructions.search import drawn_channels

MAX_TRIED_PATCHES, MAX_TRIED_LAYERS = 256, 8
MAX_SPANNED = 128  # Grid entries. Past this, a search that fails takes many seconds.
# Of the weights tried with one template: all 1, all -1, and then eight draws from each of two ranges.
_RANGES = [(1, 1), (-1, -1)] + [(1, 3), (-3, 3)] * 8


def spanning(graph: Graph, seed: int) -> Bound | None:
    """So many channels in every layer of a chain realize every tensor, as drawn weights show."""
    if input_count(graph.templates, graph.size) > MAX_SPANNED or graph.has_groups:
        return None
    prime = working_prime(seed)
    for blueprint, places, values in drawn_channels(graph, seed):
        kept = independent_rows((integer_form(values)[0] % prime).astype(np.int64), prime).tolist()
        if len(kept) == values.shape[1]:
            for score, row in enumerate(kept):
                blueprint.add(graph.output.layer, 0, score, [(places[row], 1)])
            channels = blueprint.channels(graph)
            wide = graph.net.with_channels(list(channels)).replace(outputs=len(kept))
            weights = blueprint.weights(build(wide))
            facts = derive(graph, Minor(AllScores(wide, replace(weights, compact=True)), Modulo(prime)))
            return _enough(facts, "drawn weights give channels that span all functions of the input")
    return None


def one_template(graph: Graph) -> Bound | None:
    """So many channels in every layer of a chain give every number. The witness has that many."""
    if graph.templates > 1:
        return None
    narrow = build(graph.net.with_channels(least_channels(graph)).replace(outputs=1))
    reason = "with one template, a tensor is a single number"
    if facts := attempt(graph, Minor(PositiveScore(), None)):
        return _enough(facts, reason, partial(_ones, narrow))
    if graph.size > MAX_TRIED_PATCHES or len(graph.channels) > MAX_TRIED_LAYERS:
        return None
    generator = np.random.default_rng(0)
    for low, high in _RANGES:
        weights = integer_weights(narrow, generator, low, high)
        if facts := attempt(graph, Minor(AllScores(narrow.net, weights), Modulo(working_prime()))):
            return _enough(facts, reason, partial(copy, weights))
    return None


def _enough(facts: Facts, reason: str, witness: Witness | None = None) -> Bound:
    [universal] = facts.of(Universal)
    return Bound(universal.channels, reason, lambda: facts, witness=witness)


def _ones(graph: Graph) -> Weights:
    return fill_weights(graph, lambda slot, index, shape: np.ones(shape, np.int64))
