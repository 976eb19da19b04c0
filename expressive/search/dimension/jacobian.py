"""A lower bound on the dimension, from a non-singular minor of the Jacobian. See proofs/minor.md."""

from functools import partial
from itertools import islice
from math import prod

import numpy as np
from numpy.typing import NDArray

from expressive.algebra import pivots_mod
from expressive.checker.arithmetic.gradients import jacobian
from expressive.checker.arithmetic.score_matrix import all_inputs
from expressive.checker.errors import Rejected
from expressive.checker.graph.graph import Graph
from expressive.checker.proof import expect
from expressive.checker.rules.minor import Derivatives, Minor, Modulo
from expressive.inputs.fingerprint import fingerprint
from expressive.numerics.cost import mixed_values, work_scale
from expressive.numerics.primes import failure_bound, minor_bits, working_primes
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import Bound, Effort, Probable, obvious

_ENTRIES = 2**26  # Of the Jacobian and the values that lead to it.
_TRIALS = 4


def affordable_inputs(graph: Graph, effort: Effort) -> int:
    """On how many inputs there is time to take the derivatives. No minor has a larger side."""
    values = graph.size * graph.templates + mixed_values(graph)
    entries = _ENTRIES * work_scale(effort.max_side)
    return min(effort.max_side, int(entries // (graph.parameters + 2 * values)))


def jacobian_rank(
    graph: Graph, upper: int, effort: Effort, real: bool = False
) -> tuple[Bound, Probable | None]:
    """Hypothesis: the network is polynomial. `upper` is a proved bound, which says how many rows suffice."""
    affordable = affordable_inputs(graph, effort)
    best = obvious(graph, 0, "no Jacobian was built")
    if affordable == 0:
        return best, None
    any_vectors = real or graph.is_circuit
    wanted = upper if any_vectors else graph.outputs * graph.templates**graph.size
    complete = wanted <= affordable and graph.parameters <= effort.max_side
    count, trials = (wanted, _TRIALS) if complete else (min(2 * upper, affordable), 1)
    generator = np.random.default_rng(effort.seed)
    for prime in islice(working_primes(fingerprint(effort.seed, graph.net)), trials):
        if best.value < upper:
            best = max(best, _trial(graph, count, any_vectors, effort.max_side, prime, generator))
    failure = _failure(graph, best.value + 1) if complete and graph.is_circuit else 1.0
    probable = Probable(best.value, failure) if failure < 0.5 else None
    return best, probable


def _trial(
    graph: Graph, count: int, any_vectors: bool, side: int, prime: int, generator: np.random.Generator
) -> Bound:
    """At random weights, on so many inputs, and in at most `side` of the weights."""
    weights = integer_weights(graph, generator, 0, prime - 1)
    features = _features(graph, count, any_vectors, prime, generator)
    scores = np.arange(len(features)) % graph.outputs  # The scores are alike, so they take turns.
    varied = np.sort(generator.permutation(graph.parameters)[:side])
    try:
        down, across = pivots_mod(jacobian(graph, weights, features, scores, varied, prime), prime)
    except Rejected:
        return obvious(graph, 0, "the prime divides an operator's denominator")
    minor = Minor(Derivatives(weights, features[across], scores[across], varied[down]), Modulo(prime))
    reason = "the matrix of derivatives by the weights (the Jacobian) reaches this rank"
    return Bound(len(down), reason, partial(expect, graph, minor))


def _features(
    graph: Graph, count: int, any_vectors: bool, prime: int, generator: np.random.Generator
) -> NDArray[np.int64]:
    """Random vectors, if the inputs are real or the network is linear in each patch. Else templates."""
    size, templates = graph.size, graph.templates
    if any_vectors:
        return generator.integers(0, prime, (count, size, templates))
    if graph.outputs * templates**size <= count:
        inputs = np.repeat(all_inputs(templates, size), graph.outputs, axis=0)
    else:
        inputs = generator.integers(0, templates, (count, size))
    return np.asarray(inputs[:, :, None] == np.arange(templates), dtype=np.int64)


def _failure(graph: Graph, side: int) -> float:
    """The chance that a non-zero minor of this side vanished in every trial, in a circuit."""
    # An entry has a factor for each vertex's weight and each patch's feature. Its coefficients add up to
    # at most the number of ways to pick a channel at each vertex, times the uses of one shared weight.
    vertices = len(graph.tree.vertices)
    bits = (prod({graph.templates, *graph.channels}).bit_length() + 1) * vertices
    return failure_bound(minor_bits(side, bits), degree=side * (vertices + graph.size), trials=_TRIALS)
