"""The checker's lowering and forward pass, against the analyzer's graph and a plain forward pass."""

import random
from fractions import Fraction
from functools import partial

import brute
import mutation
import pytest
from expressive.analysis.fast_vectors import FastVectors
from flint import nmod_mat

import expressive
from expressive.analysis import fast_vectors
from expressive.checker.legacy.core import tables
from expressive.checker.legacy.core.batches import Numbers
from expressive.checker.legacy.core.lowering import lower
from expressive.checker.legacy.core.vectors import Vectors
from expressive.checker.legacy.core.weights import Weights


@pytest.mark.parametrize("batch", range(4))
def test_the_checker_scores_as_a_plain_forward_pass_does(batch, monkeypatch):
    if batch % 2:
        monkeypatch.setattr(tables, "vectors_for", lambda steps: FastVectors())
    if batch > 1:
        monkeypatch.setattr(tables, "LARGE_WORK", 0)
        monkeypatch.setattr(tables, "ENTRIES_AT_ONCE", 40)
    for seed in range(batch * 60, batch * 60 + 60):
        rng = random.Random(seed)
        draw = brute.random_network(rng, entries=64, general=seed % 3) if seed % 3 < 2 else None
        net = draw or (brute.random_wiring if seed % 2 else brute.random_kind)(rng, entries=64)
        choices = [0, 1, -3, 2**40 + 1, "-7/4", "5/3"]
        data = brute.random_weights(rng, net, lambda rng=rng, choices=choices: rng.choice(choices))
        if seed % 5 == 0:
            data["F"] = [[rng.randint(-3, 3) for _ in range(net.templates)] for _ in range(net.templates)]
        assert tables.grid_tensor(Weights(lower(net.describe()), data)) == [*brute.tensor(net, data).flat], (
            net
        )


@pytest.mark.parametrize("exponent", [0, -60, -1100, 1100], ids=["plain", "small", "tiny", "huge"])
def test_floats_never_settle_a_comparison_wrongly(exponent, monkeypatch):
    """Weights that differ far below a float's precision, and ones that overflow and underflow."""
    monkeypatch.setattr(tables, "vectors_for", lambda steps: FastVectors())
    prime, tiny, scale = 1_048_573, Fraction(1, 2**70), Fraction(2) ** exponent
    choices = [str(x) for x in (1, -1, 1 + tiny, -1 + tiny, Fraction(1, 3), 2, scale, -scale)]
    for seed in range(25):
        rng = random.Random(seed)
        net = brute.random_network(
            rng,
            entries=64,
            general=True,
            pooling=rng.choice(["max", "product", "average"]),
            activation="relu",
        )
        data = brute.random_weights(rng, net, partial(rng.choice, choices))
        graph, half = lower(net.describe()), net.size // 2
        left, right = (tables.all_inputs(graph, size) for size in (half, net.size - half))
        found = tables.score_rows(Weights(graph, data), frozenset(range(half)), left, right, prime)
        residues = Numbers(Vectors(), prime)
        expected = residues.integers(list(brute.tensor(net, data).flat))[0]
        assert residues.integers([x for row in found for x in row.exact()])[0] == expected, net


@pytest.mark.parametrize("vectors", [Vectors(), FastVectors()], ids=["plain", "fast"])
def test_elimination_agrees_with_flint(vectors, monkeypatch):
    monkeypatch.setattr(fast_vectors, "CORNER", 8)
    rng, seen = random.Random(0), set()
    for _ in range(150):
        side, prime, density = rng.randint(1, 30), rng.choice([2, 5, 2_097_143]), rng.choice([0.15, 0.3, 1])
        matrix = [
            [rng.randrange(-(2**21), 2**21) * (rng.random() < density) for _ in range(side)]
            for _ in range(side)
        ]
        expected = nmod_mat(matrix, prime).rank() == side
        assert vectors.is_nonsingular(list(map(vectors.vector, matrix)), prime) == expected
        seen.add(expected)
    assert seen == {True, False}


@pytest.mark.parametrize("seed", range(6))
def test_an_altered_wiring_is_rejected_or_has_the_stated_rank(seed):
    rng = random.Random(seed)
    net = brute.random_wiring(rng, entries=64, templates=2, patches=4)
    weights = brute.random_weights(rng, net, lambda: rng.randint(-3, 9))
    certificate = expressive.rank(net, [0, 2], weights).certificate()
    for mutant in [certificate, *mutation.survivors_at(certificate, ("network",))]:
        truth, said = brute.rank(mutant["network"], weights, [0, 2]), mutant["statement"]
        assert int(said["lower"]) <= truth <= int(said["upper"]), mutant["network"]
