"""If the last layer's channels span all functions of the input, all is realized. See proofs/minor.md."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.counts import input_count
from expressive.checker.errors import ExpressiveError, TooLarge
from expressive.checker.facts import Universal
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.weights import Sparse, Weights
from expressive.checker.graph.widening import widening_of
from expressive.checker.meter import Meter, metered, spend
from expressive.checker.proof import Facts, derive
from expressive.checker.rules.minor import AllScores, Minor, Modulo, PositiveScore, multiple_of_scores
from expressive.checker.rules.recovery.sliding import reading_layer
from expressive.numerics.modular import independent_rows
from expressive.numerics.primes import working_prime
from expressive.numerics.sampling import fill_weights, integer_weights
from expressive.search.bounds import Bound, Witness, attempt
from expressive.search.universality.constructions.search import drawn_channels
from expressive.search.universality.drawn import (
    MAX_WORK,
    scoring_each,
    sparse_weights,
    wider_networks,
    with_channels_scored,
    with_output,
)

MAX_TRIED_PATCHES, MAX_TRIED_LAYERS = 256, 8
MAX_SPANNED = 128  # Grid entries. Past this, a search layer by layer that fails takes many seconds.
# Of the weights tried with one template: all 1, all -1, and then eight draws from each of two ranges.
_RANGES = [(1, 1), (-1, -1)] + [(1, 3), (-3, 3)] * 8


def spanning(graph: Graph, seed: int) -> Bound | None:
    """So many channels realize every tensor, as drawn weights show."""
    found = _layer_by_layer(graph, seed) or _all_at_once(graph, seed)
    return _spanned(graph, found, seed) if found else None


def narrower(graph: Graph, recovered: Bound, seed: int) -> Bound:
    """On a small chain, drawn channels are fewer than recovery counts, but have no formula.

    The usual padded ReLU convolutions with maxima keep the formula, since `realize` follows it there.
    """
    if not graph.is_chain or _is_usual(graph):
        return recovered
    found = _layer_by_layer(graph, seed)
    return min(recovered, _spanned(graph, found, seed)) if found else recovered


def _is_usual(graph: Graph) -> bool:
    reader = reading_layer(graph)
    if reader is None:
        return False
    pooled = [layer for layer in graph.chain[:reader] if layer.pools]
    is_padded = all(kernel.before > 0 or kernel.length == 1 for kernel in graph.linears[0].slides)
    return not pooled or (is_padded and graph.net.geometry == "square")


def _spanned(graph: Graph, scores: AllScores, seed: int) -> Bound:
    facts = derive(graph, Minor(scores, Modulo(working_prime(seed))))
    return _enough(facts, "drawn weights give channels that span all functions of the input")


def _layer_by_layer(graph: Graph, seed: int) -> AllScores | None:
    """In a chain each layer keeps only its independent channels, which gives a narrower network."""
    if input_count(graph.templates, graph.size) > MAX_SPANNED or not graph.is_chain or graph.has_groups:
        return None
    prime = working_prime(seed)
    for blueprint, places, values in drawn_channels(graph, seed):
        kept = independent_rows((integer_form(values)[0] % prime).astype(np.int64), prime).tolist()
        if len(kept) == values.shape[1]:
            for score, row in enumerate(kept):
                blueprint.add(graph.output.layer, 0, score, [(places[row], 1)])
            channels = blueprint.channels(graph)
            wide = graph.net.with_channels(list(channels)).replace(outputs=len(kept))
            return AllScores(wide, replace(blueprint.weights(build(wide)), compact=True))
    return None


def _all_at_once(graph: Graph, seed: int) -> AllScores | None:
    """Ever wider networks are drawn. A polynomial one whose rank has stopped rising is given up."""
    entries, prime = input_count(graph.templates, graph.size), working_prime(seed)
    generator, reached = np.random.default_rng(seed), -1
    with suppress(TooLarge, ExpressiveError), metered(Meter(MAX_WORK)):
        for wide in wider_networks(graph):
            scored = with_channels_scored(wide)
            weights = sparse_weights(scored, generator)
            channels = multiple_of_scores(scored, scoring_each(scored, weights), prime)
            kept = independent_rows(channels, prime).tolist()
            if len(kept) == entries:
                picks = tuple((score, channel, 1) for score, channel in enumerate(kept))
                output = Sparse((entries, scored.outputs), 0, picks)
                return AllScores(wide.replace(outputs=entries), with_output(weights, output))
            if graph.is_polynomial and len(kept) == reached:
                break
            reached = len(kept)
    return None


def one_template(graph: Graph) -> Bound | None:
    """So many channels give every number. The witness has that many."""
    if graph.templates > 1:
        return None
    narrow = build(widening_of(graph).at_least(1).replace(outputs=1))
    reason = "with one template, a tensor is a single number"
    if facts := attempt(graph, Minor(PositiveScore(), None)):
        return _enough(facts, reason, partial(_ones, narrow))
    if graph.size > MAX_TRIED_PATCHES or len(graph.channels) > MAX_TRIED_LAYERS:
        return None
    generator = np.random.default_rng(0)
    with suppress(TooLarge), metered(Meter(MAX_WORK)):
        for low, high in _RANGES:
            spend(narrow.parameters)
            weights = integer_weights(narrow, generator, low, high)
            if facts := attempt(graph, Minor(AllScores(narrow.net, weights), Modulo(working_prime()))):
                return _enough(facts, reason, partial(copy, weights))
    return None


def _enough(facts: Facts, reason: str, witness: Witness | None = None) -> Bound:
    [universal] = facts.of(Universal)
    return Bound(universal.channels, reason, lambda: facts, witness=witness)


def _ones(graph: Graph) -> Weights:
    return fill_weights(graph, lambda slot, index, shape: np.ones(shape, np.int64))
