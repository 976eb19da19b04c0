"""Minors on a background: the pass that computes them, and the search that leaves no lower bound empty."""

import random
from functools import partial
from itertools import product

import brute
import numpy as np
import pytest
from flint import ctx

import expressive
from benchmarks.floor import elman, mobilenet, product_rnn, wavenet
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.arithmetic.background import OnBackground
from expressive.checker.arithmetic.balls import BALLS
from expressive.checker.arithmetic.forward import submatrix
from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import dense
from expressive.checker.rules.embed import Place, keeps_weights_short
from expressive.inputs.weight_files import read_weights
from expressive.numerics.sampling import draw_weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PRIME = 2_097_143


def graph_of(keys):
    return build(expressive.Network(**keys))


@pytest.mark.parametrize("make", [brute.random_network, brute.random_wiring, brute.random_kind])
def test_the_pass_on_a_background_is_the_plain_forward_pass(make):
    """Many weights are 0, so that many channels are not live."""
    for seed in range(40):
        rng, net = random.Random(seed), make(seed)
        graph, values = build(net), [-2, -1, 1, 2, 3] + [0] * rng.choice([0, 2, 6])
        if graph.is_smooth:
            continue
        given = brute.random_weights(rng, net, partial(rng.choice, values))
        sides = np.array([rng.choice("rc.") for _ in range(graph.size)])
        rows, columns = (tuple(np.flatnonzero(sides == side).tolist()) for side in "rc")
        generator, background = np.random.default_rng(seed), rng.randrange(graph.templates)
        left, right = (generator.integers(0, graph.templates, (2, len(each))) for each in (rows, columns))
        matrix = OnBackground(graph, read_weights(given, graph), rows, left, right, columns, background)
        exact, residues = matrix.entries(EXACT), matrix.residues(PRIME)
        for i, j in product(range(2), repeat=2):
            inputs = np.full(graph.size, background)
            inputs[list(rows)], inputs[list(columns)] = left[i], right[j]
            score = brute.scores(net, given, [inputs.tolist()])[0]
            assert exact[i, j] == score, seed
            assert (score.numerator - int(residues[i, j]) * score.denominator) % PRIME == 0, seed


@pytest.mark.parametrize("size", [1, 2, 3, 4, 30])
def test_a_live_channel_keeps_its_neighbours_under_lrn(size):
    keys = {"patches": 4, "templates": 2, "channels": 12, "pooling": "max", "window": 4, "shared": True}
    graph, generator = graph_of(keys | {"activation": f"lrn({size}, 1, 0.75, 1)"}), np.random.default_rng(0)
    weights = draw_weights(graph, lambda shape: generator.integers(1, 9, shape))
    weights.at(-1, 0)[0, [1, 2, 3, 4, 5, 7, 8, 9, 10]] = 0
    inputs = np.array([[0, 0], [0, 1], [1, 1]])
    with ctx.workprec(128):
        ours = OnBackground(graph, weights, (0, 1), inputs, inputs, (2, 3), 0).entries(BALLS)
        whole = submatrix(graph, weights, (0, 1), inputs, inputs, BALLS)
    assert np.allclose(ours.astype(float), whole.astype(float), rtol=1e-12)


@pytest.mark.parametrize("keys", [wavenet(32), product_rnn(12), elman(12), mobilenet(16)])
def test_gated_and_smooth_networks_fill_the_submatrix(keys):
    found = expressive.rank(keys, "left-right", max_side=12)
    assert found.lower == 12 and expressive.check(found).valid


@pytest.mark.parametrize("make", [brute.random_network, brute.random_wiring, brute.random_kind])
def test_a_short_witness_has_the_rank_that_is_reported(make):
    for seed in range(8):
        net = make(seed, entries=32).replace(weight_bits=2).one_score()
        rows, graph = brute.random_rows(random.Random(seed), net), build(net)
        found = expressive.rank(net, rows)
        assert found.of == "best" and found.probable is None and expressive.check(found).valid
        if found.witness and not graph.is_smooth:
            weights = found.witness()
            assert brute.rank(net, weights, rows) >= found.lower
            for node in graph.linears[:-1]:
                for matrix in () if node.slot is None else weights.matrices[node.slot]:
                    assert set(dense(matrix)[:, : matrix.shape[1] - node.bias].flat) <= {-2, -1, 0, 1}


def test_a_network_inside_keeps_its_weights_short_only_if_no_free_weight_is_placed_in_a_hidden_matrix():
    keys = {"patches": 2, "templates": 2, "channels": 2, "pooling": "max", "shared": True}
    outer, output = graph_of(keys | {"weight_bits": 3}), (Place(1, 0, (0,)),)
    plain = Place(0, 0, (0,))

    def keeps(place, bits):
        return keeps_weights_short(outer, graph_of(keys | {"weight_bits": bits}), ((place,), output))

    assert keeps(plain, 2) and keeps(plain, 3)
    assert not keeps(plain, 4) and not keeps(plain, None)
    assert not keeps(plain._replace(factor=2), 3)
    assert not keeps(plain._replace(slot=1), 3) and not keeps(plain._replace(slot=-1), 3)
