"""The submatrices and the relations behind the rank of given weights, where the whole is too much work."""

import random
from fractions import Fraction
from itertools import chain

import brute
import numpy as np
import pytest

import expressive
from expressive import Network
from expressive.checker.arithmetic.enclosures import UNSETTLED
from expressive.checker.graph.graph import build
from expressive.numerics.distributions import random_weights
from expressive.numerics.entries import cut_to_exact_cost, sample_of_side
from expressive.numerics.primes import working_primes
from expressive.numerics.relations import dependencies
from expressive.search.rank import span

PRIME = 2097143


def test_a_small_submatrix_has_the_residues_of_the_scores():
    for seed in range(40):
        rng = random.Random(seed)
        net = brute.random_network(seed, entries=64, general=True)
        graph, rows = build(net), tuple(sorted(brute.random_rows(rng, net)))
        weights = random_weights(graph, "integers", seed)
        sampled = sample_of_side(graph, rows, weights, 5, seed)
        tensor = brute.tensor(net, weights)
        tensor = tensor.transpose(*rows, *(patch for patch in range(net.size) if patch not in rows))
        for (i, j), residue in np.ndenumerate(sampled.residues(PRIME)):
            score = Fraction(tensor[(*sampled.left[i], *sampled.right[j])])
            assert (score.numerator - int(residue) * score.denominator) % PRIME == 0, net


def test_a_deep_submatrix_is_cut_only_if_floats_cannot_settle_it():
    graph = build(Network(kind="rnn", patches=80, templates=4, channels=16, pooling="max"))
    rows = tuple(range(0, 80, 2))
    for distribution, is_settled in (("positive", True), ("uniform", False)):
        sampled = sample_of_side(graph, rows, random_weights(graph, distribution, 0), 64, 0)
        assert (sampled.quick_residues(PRIME) != UNSETTLED).all() == is_settled
        side, larger = (cut_to_exact_cost(sampled, max_side).shape[0] for max_side in (4096, 8192))
        assert side == 64 if is_settled else 2 <= side < larger


@pytest.mark.parametrize("primes", [(), (2, 3)])
def test_short_and_long_relations_are_all_found(primes):
    """A small prime is bad for these rows, so it has to be replaced."""
    generator = np.random.default_rng(0)
    basis = generator.integers(-99, 100, (40, 60)).astype(object)
    factors = generator.integers(1, 9, (7, 40)) * (np.arange(40) < np.array([[40, 0, 3, 20, 1, 35, 15]]).T)
    matrix = np.vstack([6 * basis, factors @ basis])
    relations = dependencies(matrix, chain(primes, working_primes(0)))
    assert [len(relation.sources) for relation in relations] == [40, 0, 3, 20, 1, 35, 15]
    for relation, row in zip(relations, factors):
        found = [Fraction(6 * coefficient, relation.scale) for coefficient in relation.coefficients]
        assert found == row[list(relation.sources)].tolist()


def test_a_larger_side_buys_the_relations_that_close_a_bracket(monkeypatch):
    net = Network(patches=8, templates=5, channels=5, pooling="max")
    weights = random_weights(build(net), "uniform", 4)
    monkeypatch.setattr(span, "_MOST_WORK", 2**20)
    short, closed = (expressive.rank(net, weights=weights, max_side=side) for side in (4096, 32768))
    assert short.lower < short.upper and "--max-side buys more work" in short.advice
    assert closed.lower == closed.upper == short.probable.value
    assert expressive.check(closed).valid
