"""A lower bound on the dimension, from a non-singular minor of the Jacobian. See proofs/minor.md."""

from dataclasses import dataclass
from itertools import islice
from math import prod
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from expressive.algebra import pivots_mod
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.weights import Weights
from expressive.checker.legacy.old_chain import Chain, is_circuit
from expressive.inputs.fingerprint import fingerprint
from expressive.numerics.jacobian import jacobian
from expressive.numerics.primes import failure_bound, minor_bits, working_primes
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import Bound, Effort, Probable, obvious
from expressive.search.legacy import LegacyDense, later

_ENTRIES = 2**26  # Of the Jacobian and the values that lead to it.
_TRIALS = 4


@dataclass(frozen=True, eq=False)
class Jacobian(LegacyDense):
    """A row is one of the `scores` on `features[row][patch][channel]`. Columns are weights, by number."""

    rule = "minor"
    weights: Weights
    prime: int
    features: NDArray[np.int32]
    columns: tuple[int, ...]
    scores: tuple[int, ...]
    of: Literal["derivatives"] = "derivatives"


def jacobian_rank(
    graph: Graph, upper: int, effort: Effort, real: bool = False
) -> tuple[Bound, Probable | None]:
    """Hypothesis: the network is polynomial. `upper` is a proved bound, which says how many rows suffice."""
    values = sum(node.size * node.channels for node in (graph.nodes[0], *graph.linears))
    affordable = min(effort.max_side, _ENTRIES // (graph.parameters + 2 * values))
    mixes = real or is_circuit(graph)
    wanted = upper if mixes else graph.outputs * graph.templates**graph.size
    complete = wanted <= affordable and graph.parameters <= effort.max_side
    generator = np.random.default_rng(effort.seed)
    best = obvious(graph, 0, "no Jacobian was built")
    primes = working_primes(fingerprint(effort.seed, graph.net))
    for prime in islice(primes, (_TRIALS if complete else 1) * (affordable > 0)):
        if best.value < upper:
            count = wanted if complete else min(2 * upper, affordable)
            best = max(best, _trial(graph, count, mixes, effort.max_side, prime, generator))
    failure = _failure(graph, best.value + 1) if complete and is_circuit(graph) else 1.0
    return best, Probable(best.value, failure) if failure < 0.5 else None


def _trial(
    graph: Graph, count: int, mixes: bool, side: int, prime: int, generator: np.random.Generator
) -> Bound:
    weights = integer_weights(graph, generator, 0, prime - 1)
    features = _features(graph, count, mixes, prime, generator).astype(np.int32)
    scores = np.arange(len(features)) % graph.outputs  # The scores are alike, so they take turns.
    chosen = np.sort(generator.permutation(graph.parameters)[:side])
    try:
        columns, rows = pivots_mod(jacobian(graph, weights, features, scores, prime, chosen), prime)
    except ZeroDivisionError:
        return obvious(graph, 0, "the prime divides an operator's denominator")
    evidence = Jacobian(
        weights, prime, features[rows], tuple(chosen[columns].tolist()), tuple(scores[rows].tolist())
    )
    return Bound(
        len(rows), "a non-singular minor of the Jacobian, modulo a prime", later(graph, lambda: evidence)
    )


def _features(
    graph: Graph, count: int, mixes: bool, prime: int, generator: np.random.Generator
) -> NDArray[np.int64]:
    """Random vectors, if the inputs are real or the network is linear in each patch. Else templates."""
    size, templates = graph.size, graph.templates
    if mixes:
        return generator.integers(0, prime, (count, size, templates))
    if graph.outputs * templates**size <= count:
        every = np.array(list(np.ndindex((templates,) * size))) if templates > 1 else np.zeros((1, size), int)
        inputs = np.repeat(every, graph.outputs, axis=0)
    else:
        inputs = generator.integers(0, templates, (count, size))
    return np.asarray(inputs[:, :, None] == np.arange(templates), dtype=np.int64)


def _failure(graph: Chain, side: int) -> float:
    """The chance that a non-zero minor of this side vanished in every trial, in a circuit."""
    # An entry has a factor for each node's weight and each patch's feature. Its coefficients add up to
    # at most the number of ways to pick a channel at each node, times the uses of one shared weight.
    nodes = len(graph.widths)
    bits = (prod(set(graph.widths.tolist())).bit_length() + 1) * nodes
    return failure_bound(minor_bits(side, bits), degree=side * (nodes + graph.size), trials=_TRIALS)
