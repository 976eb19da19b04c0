"""The one forward pass in each arithmetic, its gradients, and elimination, against brute force and FLINT."""

import copy
import random
from fractions import Fraction
from functools import partial

import brute
import numpy as np
import pytest
from flint import arb, nmod_mat

from expressive.checker.arithmetic import forward, gradients, matrices
from expressive.checker.arithmetic.arithmetic import EXACT
from expressive.checker.arithmetic.balls import eliminated
from expressive.checker.arithmetic.classes import site_classes
from expressive.checker.arithmetic.enclosures import UNSETTLED, enclosures, settled_residues
from expressive.checker.arithmetic.forward import grid_tensor, submatrix
from expressive.checker.arithmetic.residues import residues
from expressive.checker.arithmetic.scaled import SCALED, numerators
from expressive.checker.arithmetic.score_matrix import ScoreMatrix, all_inputs
from expressive.checker.graph.graph import build
from expressive.inputs.network import Network
from expressive.inputs.weight_files import read_weights
from expressive.numerics.floats import FLOATS

PRIME = 1_048_573


def case(seed):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=64, general=seed % 2)
    data = brute.random_weights(rng, net, lambda: rng.choice([rng.randint(-9, 9), f"{rng.randint(-9, 9)}/4"]))
    if seed % 5 == 0:
        data["F"] = [[rng.randint(-3, 3) for _ in range(net.templates)] for _ in range(net.templates)]
    graph = build(net)
    return rng, graph, data, read_weights(data, graph)


def whole_matrix(net, data, rows):
    graph = build(net)
    left, right = (all_inputs(net.templates, patches) for patches in (len(rows), net.size - len(rows)))
    return ScoreMatrix(graph, read_weights(data, graph), tuple(rows), left, right)


def true_matrix(net, data, rows):
    return np.moveaxis(brute.tensor(net, data), rows, range(len(rows))).reshape(
        net.templates ** len(rows), -1
    )


def reduced(numbers):
    return [x.numerator * pow(x.denominator, -1, PRIME) % PRIME for x in map(Fraction, np.ravel(numbers))]


@pytest.mark.parametrize("batch", range(8))
def test_the_fold_agrees_with_a_plain_forward_pass(batch):
    for seed in range(batch * 60, batch * 60 + 60):
        _, graph, data, weights = case(seed)
        expected = brute.tensor(graph.net, data)
        assert (grid_tensor(graph, weights) == expected).all(), graph.net
        assert Network(**graph.net) == graph.net


def test_every_arithmetic_gives_the_same_tensor():
    for seed in range(80):
        _, graph, _, weights = case(seed)
        expected = grid_tensor(graph, weights)
        scale = float(max(abs(x) for x in expected.flat)) + 1
        assert np.allclose(grid_tensor(graph, weights, FLOATS), expected.astype(float), atol=1e-6 * scale)
        if graph.is_polynomial:
            assert grid_tensor(graph, weights, residues(PRIME)).ravel().tolist() == reduced(expected)


def test_a_submatrix_is_part_of_the_matricization():
    for seed in range(40):
        rng, graph, data, weights = case(seed)
        rows = sorted(brute.random_rows(rng, graph.net))
        whole = whole_matrix(graph.net, data, rows)
        down = rng.choices(range(len(whole.left)), k=5)
        found = submatrix(graph, weights, whole.rows, whole.left[down], whole.right)
        assert (found == true_matrix(graph.net, data, rows)[down]).all()


@pytest.mark.parametrize("batch", range(4))
def test_exact_scores_and_residues_agree_with_a_plain_forward_pass(batch, monkeypatch):
    """The weights are on both sides of the limits of floats and of int64. Some batches go in parts."""
    if batch > 2:
        monkeypatch.setattr(forward, "SITE_ENTRIES", 1)
        monkeypatch.setattr(forward, "LIFTED_WEIGHTS", 10)
    choices = [0, 1, -3, 2**26 + 1, -(2**31), 2**40 + 1, "-7/4", "5/3"]
    for seed in range(batch * 60, batch * 60 + (15 if batch > 2 else 60)):
        rng, entries = random.Random(seed), 256 if batch > 2 else 64
        if seed % 3 < 2:
            net = brute.random_network(rng, entries=entries, general=seed % 3)
        else:
            net = (brute.random_wiring if seed % 2 else brute.random_kind)(rng, entries=entries)
        data = brute.random_weights(rng, net, partial(rng.choice, choices[: 6 if seed % 4 else None]))
        if seed % 5 == 0:
            data["F"] = [[rng.randint(-3, 3) for _ in range(net.templates)] for _ in range(net.templates)]
        rows = sorted(brute.random_rows(rng, net))
        matrix, expected = whole_matrix(net, data, rows), true_matrix(net, data, rows)
        exact = matrix.exact()
        assert numerators(exact).tolist() == (expected * exact.denominator).tolist(), net
        assert matrix.residues(PRIME).ravel().tolist() == reduced(expected), net


@pytest.mark.parametrize("bits", [24, 25, 26, 29, 30, 31, 61, 62, 63, 3000])
def test_scaled_integers_never_overflow_or_round(bits):
    """Every entry is as large as its bits allow, so every sum is too."""
    a, b = np.full((9, 15), 2**bits - 1, object), np.full((15, 9), 1 - 2**bits, object)
    x, y = SCALED.lift(a), SCALED.lift(b)
    assert numerators(SCALED.matmul(x, y)).tolist() == (a @ b).tolist()
    assert numerators(SCALED.multiply(x, x)).tolist() == (a * a).tolist()
    twice = SCALED.add(x, x)
    assert numerators(SCALED.add(twice, twice)).tolist() == (4 * a).tolist()
    thirds = SCALED.maximum(x, SCALED.constant(Fraction(1, 7)))
    assert (numerators(thirds).tolist(), thirds.denominator) == ((7 * a).tolist(), 7)


@pytest.mark.parametrize("exponent", [0, -60, -1100, 1100], ids=["plain", "small", "tiny", "huge"])
def test_floats_never_settle_a_comparison_wrongly(exponent):
    """Weights that differ far below a float's precision, and ones that overflow and underflow."""
    tiny, scale = Fraction(1, 2**70), Fraction(2) ** exponent
    choices = [str(x) for x in (1, -1, 1 + tiny, -1 + tiny, Fraction(1, 3), 2, scale, -scale)]
    for seed in range(25):
        rng = random.Random(seed)
        pooling = rng.choice(["max", "product", "average", "min(a, b)"])
        net = brute.random_network(rng, entries=64, general=True, pooling=pooling, activation="relu")
        data, rows = brute.random_weights(rng, net, partial(rng.choice, choices)), range(net.size // 2)
        found = whole_matrix(net, data, rows).residues(PRIME)
        assert found.ravel().tolist() == reduced(brute.tensor(net, data)), net


def test_floats_in_the_wrong_order_settle_nothing():
    """Rounded, the larger number is 1, and the smaller one is the next float."""
    numbers, step = enclosures(PRIME), Fraction(1, 2**56)
    larger = numbers.add(numbers.constant(1 + 7 * step), numbers.constant(7 * step))
    assert settled_residues(numbers.maximum(larger, numbers.constant(1 + 9 * step))) == [UNSETTLED]
    assert settled_residues(numbers.maximum(larger, numbers.constant(2))) == [2]


@pytest.mark.parametrize("exponents", [(0,), (-60, 0, 60), (-1080, -540, -400, 0, 500, 1010)])
def test_a_finite_error_encloses_the_exact_value(exponents):
    """Random formulas on close, tiny and huge numbers, beside the same in fractions."""
    rng, numbers, enclosed = random.Random(0), enclosures(PRIME), 0
    exactly = {"add": np.add, "multiply": np.multiply, "matmul": np.matmul, "maximum": np.maximum}

    def entry():
        near_a_third = Fraction(rng.choice([-1, 1]), 3) + Fraction(rng.randint(-4, 4), 2**55)
        return near_a_third * Fraction(2) ** rng.choice(exponents)

    for _ in range(40):
        exact = [np.array([[entry(), entry()], [entry(), entry()]]) for _ in range(3)]
        with np.errstate(all="ignore"):
            found = [numbers.lift(matrix) for matrix in exact]
            for name in rng.choices(list(exactly), k=5):
                first, second = rng.choices(range(len(exact)), k=2)
                exact.append(exactly[name](exact[first], exact[second]))
                found.append(getattr(numbers, name)(found[first], found[second]))
        for truths, results in zip(exact[3:], found[3:]):
            for truth, value, error, residue in zip(truths.flat, *(part.flat for part in results.parts)):
                if np.isfinite(error):
                    assert abs(truth - Fraction(value)) <= Fraction(error)
                    assert [residue] == reduced([truth])
                    enclosed += 1
    assert enclosed > 200


def test_a_ball_that_contains_zero_is_no_pivot():
    assert eliminated(np.array([[arb(1, 2)]]), 0, 0) is None
    assert eliminated(np.array([[arb(-2, 1)]]), 0, 0).size == 0


def test_inputs_are_in_one_class_exactly_if_a_site_sees_the_same():
    """The last site reads so many patches that their templates do not fit into one integer."""
    inputs = np.vstack([np.zeros(70, int), np.ones(70, int), np.eye(70, dtype=int)[[0, 1, 69, 1]]])
    classes = site_classes([*[[]] * 70, [0, 1, -1], list(range(70))], tuple(range(70)), inputs)
    for found, seen in ((classes[70], inputs[:, :2]), (classes[71], inputs)):
        assert ((found.labels[:, None] == found.labels) == (seen[:, None] == seen).all(axis=2)).all()
        assert (found.labels[found.examples] == np.arange(len(found.examples))).all()


def polynomial_networks():
    for seed in range(60):
        for net in brute.random_kind(seed, entries=32), brute.random_wiring(seed, entries=32):
            if build(net).is_polynomial and build(net).parameters < 300:
                yield net
    keys = {"patches": 4, "templates": 2, "kernel": 3, "bias": True, "activation": "linear"}
    yield Network(**keys, channels=2, pooling="a*b - b", outputs=2)
    yield Network(**keys, channels=2, pooling="a + b + a*b", window=4)
    yield Network(**keys | {"activation": "z*z/3"}, channels=4, groups=[1, 2], shared=True, pooling="average")


def true_derivative(net, data, place, output, templates):
    """A step of PRIME changes a polynomial by PRIME times its derivative, and by multiples of PRIME**2."""
    moved = copy.deepcopy(data)
    rows = [row for slot in moved["layers"] for matrix in slot for row in matrix]
    rows += moved["output"] if net.outputs > 1 else [moved["output"]]
    row, column = [(row, column) for row in rows for column in range(len(row))][place]
    row[column] += PRIME

    def score(weights):
        if net.outputs > 1:
            weights = weights | {"output": [weights["output"][output]] * net.outputs}
        return Fraction(brute.tensor(net, weights)[tuple(templates)])

    return (score(moved) - score(data)) / PRIME


def test_derivatives_agree_with_differences(monkeypatch):
    monkeypatch.setattr(gradients, "TAPE_VALUES", 200)
    rng, networks, nonzero = random.Random(0), list(polynomial_networks()), 0
    assert len(networks) > 25
    for net in networks:
        graph, data = build(net), brute.random_weights(rng, net, partial(rng.randint, -99, 99))
        inputs = np.array([rng.choices(range(net.templates), k=net.size) for _ in range(3)])
        features, scores = np.eye(net.templates, dtype=int)[inputs], np.arange(3) % net.outputs
        varied = np.array(sorted(rng.choices(range(graph.parameters), k=4)))
        found = gradients.jacobian(graph, read_weights(data, graph), features, scores, varied, PRIME)
        for row, place in enumerate(varied):
            column = row % 3
            expected = true_derivative(net, data, place, scores[column], inputs[column])
            assert [found[row, column]] == reduced(expected), net
            nonzero += expected != 0
    assert nonzero > 50


def test_elimination_agrees_with_flint(monkeypatch):
    monkeypatch.setattr(matrices, "CORNER", 8)
    rng, seen = random.Random(0), set()
    for _ in range(150):
        side, prime, density = rng.randint(1, 30), rng.choice([2, 5, 2_097_143]), rng.choice([0.15, 0.3, 1])
        matrix = [
            [rng.randrange(-(2**21), 2**21) * (rng.random() < density) for _ in range(side)]
            for _ in range(side)
        ]
        if rng.random() < 0.3:
            matrix[-1] = [a + 2 * b for a, b in zip(matrix[0], matrix[side // 2])]
        expected = nmod_mat(matrix, prime).rank() == side
        assert matrices.is_nonsingular(np.array(matrix), prime) == expected
        seen.add(expected)
    assert seen == {True, False}


def test_floats_are_lifted_at_their_exact_values():
    floats = np.random.default_rng(0).normal(size=100) * 10.0 ** np.arange(-300, 300, 6)
    assert residues(PRIME).lift(floats).tolist() == reduced(EXACT.lift(floats))
