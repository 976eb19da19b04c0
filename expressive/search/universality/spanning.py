"""If the last layer's channels span all functions of the input, all is realized. See proofs/spanning.md."""

from dataclasses import dataclass, replace
from functools import partial
from math import lcm

import numpy as np

from expressive.checker.arithmetic.forward import scores
from expressive.checker.arithmetic.matrices import integer_form
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, build_chain
from expressive.checker.proof import derive
from expressive.checker.wiring.nodes import PADDING
from expressive.numerics.modular import independent_rows
from expressive.numerics.primes import working_prime
from expressive.numerics.sampling import integer_weights, make_weights
from expressive.search.bounds import Bound
from expressive.search.legacy import LegacyEvidence, later
from expressive.search.universality.constructions.search import drawn_channels

MAX_TRIED_PATCHES = 256
MAX_SPANNED = 128  # Grid entries. Past this, a search that fails takes many seconds.


@dataclass(frozen=True)
class Spanning(LegacyEvidence):
    """Weights of the network with these `channels` and M**N scores, which are independent modulo the prime.

    With one template, no channels mean the narrowest, and no weights mean that positive ones will do.
    """

    rule = "spanning"
    weights: Weights | None
    channels: tuple[int, ...] | None
    prime: int


def spanning(graph: Chain, seed: int) -> Bound | None:
    """So many channels in every layer realize every tensor. Drawn weights show it, in a small network."""
    if graph.templates ** min(graph.size, 64) > MAX_SPANNED or any(mix.groups > 1 for mix in graph.mixes):
        return None
    prime = working_prime(seed)
    for blueprint, places, values in drawn_channels(graph, seed):
        kept = independent_rows((integer_form(values)[0] % prime).astype(np.int64), prime).tolist()
        if len(kept) == values.shape[1]:
            for score, row in enumerate(kept):
                blueprint.add(graph.output_mix.layer, 0, score, [(places[row], 1)])
            wide = graph.net.with_channels(list(blueprint.channels(graph))).replace(outputs=len(kept))
            weights = replace(blueprint.weights(build_chain(wide)), compact=True)
            reason = "drawn weights give channels that span all functions of the input"
            return Bound(
                max(wide.channels), reason, partial(derive, graph, Spanning(weights, wide.channels, prime))
            )
    return None


def narrowest(graph: Chain) -> Chain:
    return build_chain(graph.net.with_channels(lcm(*(mix.groups for mix in graph.mixes))).replace(outputs=1))


def one_template(graph: Chain) -> Bound | None:
    """So many channels in every layer give every number. The witness is for `narrowest(graph)`."""
    if graph.templates > 1:
        return None
    narrow = narrowest(graph)
    if _stays_positive(graph):
        proof, weights = (
            None,
            make_weights(narrow, lambda mix, position, shape: np.ones(shape, dtype=np.int64)),
        )
    elif proof := _tried(narrow):
        weights = proof
    else:
        return None
    reason = "with one template, a tensor is a single number"
    return Bound(
        narrow.net.channels[0],
        reason,
        later(graph, lambda: Spanning(proof, None, working_prime())),
        witness=lambda: weights,
    )


def _stays_positive(graph: Chain) -> bool:
    return (
        graph.activations_are("fixes_positives")
        and all(any(map(p.has, ("product", "additive", "selects"))) for p in graph.poolings)
        and all(mix.bias or (mix.taps != PADDING).any(axis=1).all() for mix in graph.mixes)
    )


def _tried(graph: Chain) -> Weights | None:
    generator = np.random.default_rng(0)
    ranges = [(1, 1), (-1, -1), *[(1, 3), (-3, 3)] * 8] if graph.size <= MAX_TRIED_PATCHES else []
    drawn = (integer_weights(graph, generator, *ends) for ends in ranges if len(graph.layers) <= 8)
    return next((weights for weights in drawn if scores(graph, weights, [0] * graph.size) != 0), None)
