import random
from fractions import Fraction

import brute
import numpy as np
import pytest

from expressive.checker.arithmetic.forward import grid_tensor, submatrix
from expressive.checker.arithmetic.matrices import matricize
from expressive.checker.graph.graph import build
from expressive.inputs.network import Network
from expressive.inputs.weight_files import read_weights
from expressive.numerics.arithmetic import FLOATS, residues


def case(seed):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=64, general=seed % 2)
    data = brute.random_weights(rng, net, lambda: rng.choice([rng.randint(-9, 9), f"{rng.randint(-9, 9)}/4"]))
    if seed % 5 == 0:
        data["F"] = [[rng.randint(-3, 3) for _ in range(net.templates)] for _ in range(net.templates)]
    graph = build(net)
    return rng, graph, data, read_weights(data, graph)


@pytest.mark.parametrize("batch", range(8))
def test_the_fold_agrees_with_a_plain_forward_pass(batch):
    for seed in range(batch * 60, batch * 60 + 60):
        _, graph, data, weights = case(seed)
        expected = brute.tensor(graph.net, data)
        assert (grid_tensor(graph, weights) == expected).all(), graph.net
        assert Network(**graph.net) == graph.net


def test_every_arithmetic_gives_the_same_tensor():
    prime = 1_048_573
    for seed in range(80):
        _, graph, _, weights = case(seed)
        expected = grid_tensor(graph, weights)
        scale = float(max(abs(x) for x in expected.flat)) + 1
        assert np.allclose(grid_tensor(graph, weights, FLOATS), expected.astype(float), atol=1e-6 * scale)
        if graph.is_polynomial and all(pool.pooling.polynomial for _, pool in graph.layers):
            reduced = [
                x.numerator * pow(x.denominator, -1, prime) % prime for x in map(Fraction, expected.flat)
            ]
            assert grid_tensor(graph, weights, residues(prime)).ravel().tolist() == reduced


def test_a_submatrix_is_part_of_the_matricization():
    for seed in range(40):
        rng, graph, _, weights = case(seed)
        rows, templates = tuple(brute.random_rows(rng, graph.net)), graph.net.templates
        sides = [list(np.ndindex((templates,) * count)) for count in (len(rows), graph.size - len(rows))]
        left, right = (np.array(side, dtype=int).reshape(len(side), -1) for side in sides)
        whole = matricize(grid_tensor(graph, weights), rows)
        assert (submatrix(graph, weights, rows, left[::2], right) == whole[::2]).all()
