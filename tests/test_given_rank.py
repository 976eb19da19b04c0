import random
from fractions import Fraction
from functools import partial
from itertools import islice
from math import prod

import brute
import flint
import numpy as np
import pytest

from expressive import Network, checker, rank
from expressive.checker.arithmetic.forward import grid_tensor
from expressive.checker.arithmetic.scaled import SCALED
from expressive.checker.graph.graph import build
from expressive.checker.operators.operator import POOLINGS
from expressive.inputs.weight_files import read_weights
from expressive.numerics.primes import working_primes
from expressive.numerics.root import root_residues
from expressive.search.rank import minor

PRIMES = list(islice(working_primes(0), 3)) + list(islice(working_primes(-1), 2))
DRAWS = {
    "integers": lambda rng: rng.randint(-9, 9),
    "degenerate": lambda rng: rng.choice([0, 0, 1, 1, -1]),
    "fractions": lambda rng: f"{rng.randint(-9, 9)}/{rng.choice([1, 2, 3, 7, PRIMES[0]])}",
    "floats": lambda rng: rng.gauss(0.2, 1),
    "extreme floats": lambda rng: rng.choice([1.0, 1 + 2**-52, -1.0, 1e-200, 1e200, 5e-324, 0.5]),
    "past 2**64": lambda rng: rng.randint(-2, 3) * 2**70 + rng.randint(-1, 1),
    "multiples of primes": lambda rng: (
        rng.randint(-2, 3) * PRIMES[0] * rng.choice(PRIMES) + (rng.random() < 0.3)
    ),
}


@pytest.fixture(autouse=True)
def known_primes(request, monkeypatch):
    """These tests craft weights against the primes, which only works if the primes ignore the weights."""
    if request.function is not test_weights_cannot_be_crafted_against_the_primes:
        monkeypatch.setattr(minor, "fingerprint", lambda seed, net, weights: seed)


def test_weights_cannot_be_crafted_against_the_primes():
    """The matrix is [[1, 1], [1, 1 + step]], of rank 2, and of rank 1 modulo each factor of the step."""
    net, step = Network(patches=2, templates=2, channels=2, pooling="product"), 1
    graph, primes = build(net), list(islice(working_primes(0), 30))
    for _ in range(3):
        step *= prod(primes)
        layer = [[[1, 1], [0, 1]], [[1, 1], [0, step]]]
        weights = read_weights({"layers": [layer], "output": [1, 1]}, graph)
        assert minor.find_minor(graph, (0,), weights).bound.value == 2
        primes = list(islice(minor.primes_for(graph, weights, 0), 30))


def case(seed, draw="integers", **keys):
    rng = random.Random(f"{seed} {draw}")
    net = brute.random_network(rng, **keys)
    weights = brute.random_weights(rng, net, lambda: DRAWS[draw](rng))
    if rng.random() < 0.2:
        weights["F"] = [[DRAWS[draw](rng) for _ in range(net.templates)] for _ in range(net.templates)]
    return net, weights, brute.random_rows(rng, net)


def certified(result):
    verdict = checker.check(result.certificate())
    assert verdict.valid, verdict
    return result


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("general", [False, True])
def test_small_brackets_close_at_the_brute_force_rank(draw, general):
    for seed in range(25):
        net, weights, rows = case(seed, draw, general=general, entries=64 if "extreme" in draw else 128)
        result = certified(rank(net, rows, weights))
        assert result.lower == result.upper == brute.rank(net, weights, rows), (seed, net)


@pytest.mark.parametrize(
    ("keys", "weights"),
    [
        ({"pooling": "average"}, {"layers": [[[[-1]], [[1]]]], "output": [1]}),
        ({"pooling": "(a + b) / 2"}, {"layers": [[[[-1]], [[1]]]], "output": [1]}),
        ({"pooling": "0.5*a + 0.5*b"}, {"layers": [[[[-1]], [[1]]]], "output": [1]}),
        ({"pooling": "max", "channels": 2}, {"layers": [[[["-1/2"], [1]]]], "output": [2, 1]}),
    ],
)
def test_a_prime_that_the_network_divides_by_cannot_turn_zero_into_one(keys, weights):
    net = Network(**{"patches": 2, "templates": 1, "channels": 1, "activation": "linear"} | keys)
    forged = rank(net, [0], weights).certificate()
    assert forged["statement"]["upper"] == "0"
    forged["statement"] |= {"lower": "1", "upper": "1"}
    matrix = {"kind": "scores", "weights": forged["statement"]["quantity"]["weights"], "rows": [0]}
    matrix |= {"row_inputs": [[0]], "column_inputs": [[0]]}
    forged["evidence"] = [{"rule": "minor", "matrix": matrix, "arithmetic": {"kind": "modulo", "prime": 2}}]
    verdict = checker.check(forged)
    assert not verdict.valid and "malformed" not in verdict.reason


def modular_rank(net, weights, rows):
    """The whole matricization's rank modulo a prime of 61 bits: FLINT's rational rank is slow here."""
    graph, prime = build(net), 2**61 - 1
    grid = grid_tensor(graph, read_weights(weights, graph))
    matrix = np.moveaxis(grid, rows, range(len(rows))).reshape(net.templates ** len(rows), -1)
    residues = [[x.numerator * pow(x.denominator, -1, prime) % prime for x in row] for row in matrix]
    return flint.nmod_mat(residues, prime).rank()


@pytest.mark.parametrize(
    ("draw", "keys"),
    [
        ("floats", {"pooling": "max", "channels": 2}),
        ("past 2**64", {"pooling": "max", "channels": 3}),
        ("multiples of primes", {"pooling": "product", "channels": 4}),
        ("fractions", {"pooling": "average", "channels": 3}),
    ],
)
def test_brackets_close_at_side_256(draw, keys):
    rng, net, rows = random.Random(3), Network(patches=4, templates=16, **keys), [0, 2]
    weights = brute.random_weights(rng, net, lambda: DRAWS[draw](rng))
    result = rank(net, rows, weights)
    assert 1 < result.lower == result.upper == modular_rank(net, weights, rows)


@pytest.mark.parametrize("general", [False, True])
def test_a_capped_bracket_still_holds_the_rank(general):
    for seed in range(60):
        net, weights, rows = case(seed, general=general, entries=128)
        result = certified(rank(net, rows, weights, max_side=1 + seed % 5))
        assert result.lower <= brute.rank(net, weights, rows) <= result.upper, (seed, net)
        assert result.lower == result.upper or result.advice


@pytest.mark.parametrize(
    "keys", [{"pooling": "max", "channels": 4}, {"pooling": "max", "kernel": [1, 2], "channels": 2}], ids=str
)
def test_a_large_deficient_rank_is_proved_or_probable(keys):
    net, proved = Network(patches=4, templates=17, **keys), None
    for seed in range(3, 6):
        rng = random.Random(seed)
        weights = brute.random_weights(rng, net, partial(rng.randint, -500, 999))
        result, truth = rank(net, [0, 2], weights), modular_rank(net, weights, [0, 2])
        assert result.lower == truth <= result.upper
        if result.upper > truth:
            assert result.probable.value == truth and 0 < result.probable.failure <= 1e-9
        spans = [item for item in result.evidence if item.rule == "span"]
        if not proved and any(span.root.rows or span.root.columns for span in spans):
            proved = certified(result)
    assert proved


def test_a_network_too_wide_to_run_gets_an_open_bracket():
    ones = {"fill": 1, "set": []}
    weights = {"layers": [[ones]] * 10, "output": ones}
    result = rank(patches=1024, templates=1024, channels=65_536, pooling="product", weights=weights)
    assert (result.lower, result.upper) == (0, 1024**512)
    assert "multiplications" in result.advice


def test_numbers_that_double_in_length_at_every_layer_stay_residues():
    net = Network(patches=60, templates=2, channels=2, geometry="recurrent", pooling="sum", activation="z*z")
    weights = brute.random_weights(random.Random(0), net, iter(range(1, 999)).__next__)
    assert rank(net, [0], weights, max_side=8).lower == 2


@pytest.mark.parametrize("steps", [0, 1_000, 10_000])
def test_exact_work_that_runs_out_leaves_a_true_bracket(monkeypatch, steps):
    monkeypatch.setattr("expressive.numerics.cost.EXACT_STEPS", steps)
    for seed in range(30):
        net, weights, rows = case(seed, "extreme floats", general=seed % 2, entries=32)
        result = rank(net, rows, weights)
        assert result.lower <= brute.rank(net, weights, rows) <= result.upper, (seed, net)


def test_the_residues_of_a_wide_root_add_up_without_a_carry():
    width, prime = 2**19 + 8, 2097143  # So many residues add up to more than 2**40.
    # Every channel is 1 and the output weights cancel, though nearly all have the largest residue.
    ones, output = (
        SCALED.lift(np.ones((width, 1, 1), int)),
        np.append(width - 1, np.full(width - 1, prime - 1)),
    )
    assert root_residues(ones, ones, POOLINGS["max"], output, prime).tolist() == [[0]]


def test_fractions_of_numpy_integers_do_not_overflow():
    large = Fraction(np.int64(2**40), np.int64(3))
    singular = [[large, 1], [1, 1 / large]]
    weights = {"layers": [[singular]], "output": [1, 1]}
    result = certified(rank(patches=2, templates=2, channels=2, pooling="product", weights=weights))
    assert result.lower == result.upper == 1


@pytest.mark.parametrize(
    ("activation", "pooling"),
    [
        ("relu(z) - relu(-z)", "product"),
        ("max(z/3, z/3 + 1)", "product"),
        ("linear", "max(a, b) + min(a, b)"),
        ("relu", "abs(a) - 2*relu(a) + b/2 + 1"),
    ],
)
def test_an_affine_operator_may_be_written_with_comparisons(activation, pooling):
    net = Network(patches=4, templates=2, channels=3, activation=activation, pooling=pooling)
    best = certified(rank(net, [0, 2]))
    for seed in range(5):
        weights = brute.random_weights(random.Random(seed), net)
        result = certified(rank(net, [0, 2], weights))
        assert result.lower == result.upper == brute.rank(net, weights, [0, 2]) <= best.upper
