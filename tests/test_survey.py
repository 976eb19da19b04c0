import csv
import itertools
import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from fractions import Fraction

import brute
import numpy as np
import pytest
from scipy.stats import binomtest

import expressive
from expressive import ExpressiveError, Network
from expressive.analysis.survey import wilson
from expressive.checker.arithmetic.matrices import flint_mod
from expressive.checker.graph.graph import build
from expressive.numerics.batch import UNSURE, batch_ranks
from expressive.numerics.distributions import DISTRIBUTIONS, random_values, random_weights, shaped
from expressive.numerics.float_matrix import takes_whole
from expressive.numerics.primes import WIDE_BITS, working_prime
from expressive.numerics.sketch import sketched_rank
from expressive.numerics.unbounded import UNBOUNDED, in_range
from expressive.numerics.wide import eliminate, zeros
from expressive.search.bounds import Effort
from expressive.search.rank.drawn_weights import drawn_ranks

NET = Network(patches=6, templates=2, channels=3, pooling="max")
FLAGS = "--patches 6 --templates 2 --channels 3 --pooling max"


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_the_histogram_counts_exact_ranks(distribution):
    for seed in range(4):
        net = brute.random_network(seed, entries=64, general=seed == 3) if seed else NET
        rows = list(range(0, net.size, 2))
        drawn = [random_weights(build(net), distribution, 7, trial) for trial in range(8)]
        found = expressive.survey(net, rows, 8, distribution=distribution, seed=7)
        assert found.histogram == Counter(brute.rank(net, weights, rows) for weights in drawn)
        assert found.proved + found.probable == 8


def test_the_papers_experiment():
    def survey(channels, pooling):
        return expressive.survey(
            patches=8, templates=3, channels=channels, pooling=pooling, trials=100, workers=1
        )

    assert survey(3, "product").histogram == {81: 100}
    narrow, middle, wide = (survey(channels, "max").median for channels in (2, 4, 8))
    assert 4 <= narrow <= 14 and 35 <= middle <= 58 and 75 <= wide <= 81


def test_intervals_are_wilsons():
    for count, trials in ((0, 10), (3, 10), (999, 1000), (7, 7)):
        assert wilson(count, trials) == pytest.approx(
            binomtest(count, trials).proportion_ci(method="wilson"), abs=1e-6
        )


def test_lower_bounds_stay_out_of_the_histogram():
    with pytest.warns(UserWarning, match="only a lower bound.*--max-side 32 takes it whole"):
        found = expressive.survey(patches=10, templates=2, channels=6, pooling="max", trials=5, max_side=4)
    assert sum(found.at_least.values()) + sum(found.histogram.values()) == 5
    assert found.at_least and found.median is None
    assert "only lower bounds" in str(found)


@pytest.mark.parametrize("keys", [{"pooling": "max"}, {"pooling": "average", "activation": "tanh"}])
def test_a_survey_says_first_how_high_it_can_see(keys):
    net = Network(patches=8, templates=2, channels=3, kernel=3, shared=True, **keys)
    with pytest.warns(UserWarning, match="side at most 5, so it sees no rank above that"):
        found = expressive.survey(net, trials=6, max_side=5)
    drawn = [random_weights(build(net), "uniform", 0, trial) for trial in range(6)]
    whole = [expressive.rank(net, weights=weights).lower for weights in drawn]
    seen = sorted(Counter(found.at_least).elements())
    assert len(seen) == 6 and seen[-1] == 5 and all(low <= rank for low, rank in zip(seen, sorted(whole)))


def test_a_submatrix_that_meets_the_upper_bound_settles_a_trial():
    net = Network(kind="rnn", cell="ssm", patches=40, templates=3, channels=4)
    with pytest.warns(UserWarning, match="is exact, and a smaller one is only a lower bound"):
        found = expressive.survey(net, "left-right", 3, max_side=64)
    assert (found.histogram, found.proved) == ({expressive.rank(net, "left-right").upper: 3}, 3)


def test_workers_and_a_cluster_give_the_same_histogram():
    from distributed import LocalCluster

    alone = expressive.survey(NET, trials=250, workers=1)
    assert expressive.survey(NET, trials=250, workers=2) == alone
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert expressive.survey(NET, trials=250, scheduler=cluster.scheduler_address) == alone


@pytest.mark.parametrize(("name", "stop"), [("ranks.csv", signal.SIGKILL), ("ranks.json", signal.SIGINT)])
def test_a_stopped_survey_resumes(tmp_path, cli, name, stop):
    path = tmp_path / name
    command = [
        sys.executable,
        "-m",
        "expressive",
        "survey",
        *FLAGS.split(),
        "--trials",
        "1000000",
        "--out",
        path,
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not path.exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    text = path.read_text()
    table = json.loads(text)["table"] if name.endswith("json") else list(csv.DictReader(text.splitlines()))
    done = sum(int(row["count"]) for row in table)
    assert done > 0
    resumed = cli(f"survey {FLAGS} --json --trials {done + 130} --out", path).json
    assert resumed == cli(f"survey {FLAGS} --json --trials {done + 130}").json
    assert sum(resumed["histogram"].values()) == done + 130


@pytest.mark.parametrize("name", ["ranks.csv", "ranks.json"])
def test_another_file_is_never_overwritten(tmp_path, name):
    path = tmp_path / name
    expressive.survey(NET, trials=5, out=path)
    before = path.read_bytes()
    for change, cause in (
        ({"seed": 1}, "seed"),
        ({"channels": 2}, "network"),
        ({"trials": 3}, "already holds 5"),
    ):
        with pytest.raises(ExpressiveError, match=cause):
            expressive.survey(NET, **{"trials": 9, "out": path} | change)
    assert path.read_bytes() == before
    path.write_text("my notes")
    with pytest.raises(ExpressiveError, match="not a survey"):
        expressive.survey(NET, trials=5, out=path)
    assert path.read_text() == "my notes"


@pytest.mark.parametrize("pooling", ["product", "max", "average"])
def test_the_spectrum_bounds_the_error_of_shallow_networks(pooling):
    net = NET.replace(pooling=pooling)
    weights = random_weights(build(net), "normal", 3)
    found = expressive.spectrum(net, "even-odd", weights, shallow_channels=[1, 2])
    grid = brute.tensor(net, weights).astype(float)
    matrix = grid.transpose(0, 2, 4, 1, 3, 5).reshape(8, 8)
    assert found.values == pytest.approx(np.linalg.svd(matrix, compute_uv=False), abs=1e-9)
    assert found.rank == brute.rank(net, weights, [0, 2, 4])
    for bound in found.shallow:
        assert bound.error == pytest.approx(np.linalg.norm(found.values[bound.rank :]))
        rival = brute.tensor(bound.rival, random_weights(build(bound.rival), "normal", 0))
        assert brute.tensor_rank(rival, [0, 2, 4]) <= bound.rank
    assert "floating-point" in str(found)


@pytest.mark.parametrize("pooling", ["product", "max", "average"])
@pytest.mark.parametrize("power", [-400, 400])
def test_scores_past_the_range_of_floats_are_scaled(pooling, power):
    """Scaling the first layer scales every score alike, by a power of that factor under products."""
    net = NET.replace(pooling=pooling)
    weights = random_weights(build(net), "integers", 3).describe()
    plain = expressive.spectrum(net, weights=weights)
    weights["layers"][0] = (np.array(weights["layers"][0], object) * Fraction(10) ** power).tolist()
    scaled = expressive.spectrum(net, weights=weights)
    shift = scaled.exponent - power * (6 if pooling == "product" else 1)
    assert np.array(scaled.values) * 10.0**shift == pytest.approx(plain.values, abs=1e-11 * plain.values[0])
    assert plain.exponent == 0 and scaled.rank == plain.rank


def test_unbounded_floats_keep_a_small_term_that_a_zero_weight_leaves_alone():
    row, column = (
        UNBOUNDED.lift(np.array(x, object)) for x in ([[0, 3]], [[10**900], [Fraction(1, 10**900)]])
    )
    [[value]], exponent = in_range(UNBOUNDED.matmul(row, column))
    assert value * 10.0 ** (exponent + 900) == pytest.approx(3)


def test_a_large_spectrum_is_a_submatrix():
    found = expressive.spectrum(patches=64, templates=3, channels=4, pooling="max", max_side=32)
    assert (found.shape, found.whole, found.shallow[0].relative) == ((32, 32), False, None)


def test_a_spectrum_names_the_side_that_takes_the_whole_matrix():
    net = Network(patches=8, templates=3, channels=4, pooling="max")
    part, whole = (expressive.spectrum(net, max_side=side) for side in (80, 81))
    assert "--max-side 81 takes the whole matrix" in part.advice and whole.whole and whole.advice is None
    assert all(low <= high + 1e-9 for low, high in zip(part.values, whole.values))
    assert all(low.error <= high.error + 1e-9 for low, high in zip(part.shallow, whole.shallow))


def test_singular_values_are_budgeted_by_both_sides():
    graph, side = build(Network(patches=12, templates=4, channels=2, pooling="max")), Effort().sample_side
    assert not takes_whole(graph, tuple(range(6)), 4096, side)
    assert takes_whole(graph, tuple(range(6)), 16384, Effort(16384).sample_side)
    assert takes_whole(build(graph.net.replace(patches=9)), tuple(range(6)), 4096, side)


@pytest.mark.parametrize("distribution", ["normal", "ternary"])
def test_compiled_trials_agree_with_brute_force(distribution):
    rng, sure = random.Random(distribution), 0
    for _ in range(60):
        net = brute.random_network(rng, entries=64)
        graph, rows = build(net), tuple(brute.random_rows(rng, net))
        values = np.array([random_values(graph, distribution, 0, trial) for trial in range(2)], float)
        for row, rank in zip(values, batch_ranks(graph, rows, values, working_prime(0, WIDE_BITS), 64)[0]):
            assert rank in (UNSURE, brute.rank(net, shaped(graph, row), rows)), (net, rows)
            sure += rank != UNSURE
    assert sure >= 115


@pytest.mark.parametrize("pooling", ["max", "average", "product"])
def test_low_ranks_are_found_past_the_largest_side(pooling):
    net = Network(patches=8, templates=3, channels=3, pooling=pooling, activation="relu")
    graph, rows, settled = build(net), (0, 2, 4, 6), 0
    values = np.array([random_values(graph, "integers", 0, trial) for trial in range(12)])
    for row, (rank, failure) in zip(values, drawn_ranks(graph, rows, values, Effort(max_side=41))):
        truth = expressive.rank(net, rows, shaped(graph, row))
        assert rank <= truth.lower == truth.upper and (failure == 1 or rank == truth.lower)
        assert failure < 1e-9 or truth.lower > 25
        settled += failure < 1
    assert settled >= 6


def test_long_scores_get_a_probable_rank_that_is_the_proved_one():
    net = Network(patches=10, templates=2, channels=4, kernel=2, pooling="product", activation="relu")
    found = expressive.survey(net, "left-right", 4)
    drawn = [random_weights(build(net), "uniform", 0, trial) for trial in range(4)]
    assert found.histogram == Counter(expressive.rank(net, "left-right", weights).upper for weights in drawn)
    assert found.probable and found.failure <= 1e-9


def test_a_sketch_notices_what_it_has_missed():
    """A diagonal matrix is the hardest case: no line can stand in for another."""
    prime = working_prime(0, WIDE_BITS)
    for rank, seed in itertools.product((0, 10, 28, 32, 33, 60), range(5)):
        matrix = np.diag(np.random.default_rng(seed).permutation(np.arange(90) < rank)).astype(float)
        found, exact = sketched_rank((90, 90), lambda chosen, m=matrix: m[:, chosen].copy(), 32, prime, seed)
        assert found <= rank and (found == rank or not exact) and (exact or rank > 10)


def test_a_comparison_too_close_for_floats_is_decided_exactly():
    graph = build(Network(patches=4, templates=1, channels=[2, 1], pooling="max"))
    # Both halves come to 1 in floating point. One is larger by 2**-80.
    values = np.array([[1, 2**-80] * 4 + [1, 1, 1, 0, 1]])
    assert batch_ranks(graph, (0,), values, working_prime(0, WIDE_BITS), 64)[0].tolist() == [UNSURE]
    assert drawn_ranks(graph, (0,), values, Effort()) == [(1, 0.0)]


def test_wide_elimination_agrees_with_flint():
    generator, prime = np.random.default_rng(0), working_prime(1, WIDE_BITS)
    for height, inner, width in [
        *generator.integers(1, 40, (25, 3)).tolist(),
        (170, 20, 33),
        (40, 37, 170),
        (175, 16, 9),
        (161, 170, 161),
    ]:
        left, right = (
            generator.integers(0, prime, s).astype(object) for s in ((height, inner), (inner, width))
        )
        matrix = (
            (left * (generator.random(left.shape) < 0.3))
            @ (right * (generator.random(right.shape) < 0.3))
            % prime
        )
        centred = ((matrix + prime // 2) % prime - prime // 2).astype(float)
        padded = zeros(height, width)
        padded[:height, :width] = centred
        assert eliminate(padded, height, width, float(prime)) == flint_mod(matrix, prime).rank()
