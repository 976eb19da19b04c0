"""Real inputs against the coefficients that FLINT expands, and depth against a network's own kind."""

import random

import brute
import flint
import numpy as np
import pytest
from mutation import bound_of, survivors

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build
from expressive.numerics.polynomial import score_size

DENSE = {"patches": 1, "pooling": "none", "inputs": "real"}
RNN = {"kind": "rnn", "templates": 2, "channels": [2, 2], "pooling": "product"}


class Polynomial:
    """FLINT's own has a length, so NumPy would take it apart."""

    def __init__(self, inner):
        self.inner = inner


def _lifted(name):
    def method(self, other):
        if isinstance(other, np.ndarray):
            return NotImplemented
        return Polynomial(getattr(self.inner, name)(getattr(other, "inner", other)))

    return method


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "pow"):
    setattr(Polynomial, f"__{_name}__", _lifted(f"__{_name}__"))


def coefficients(net, weights):
    """The first score as {exponents: coefficient}, from the tests' own forward pass on polynomials."""
    ring = flint.fmpq_mpoly_ctx.get(("x", net.size * net.templates))
    variables = np.reshape(list(map(Polynomial, ring.gens())), (net.size, 1, net.templates))
    [score] = brute.Pass(net, weights).raw_scores(list(variables))
    return (Polynomial(ring.constant(0)) + score).inner.to_dict()


def separation_rank(net, weights, rows):
    terms, lines = coefficients(net, weights), ({}, {})
    cells = {}
    for exponents, value in terms.items():
        halves = (
            tuple(e for k, e in enumerate(exponents) if (k // net.templates in rows) == s) for s in (1, 0)
        )
        cells[tuple(side.setdefault(half, len(side)) for side, half in zip(lines, halves))] = value
    shape = [range(len(side)) for side in lines]
    return flint.fmpq_mat([[cells.get((i, j), 0) for j in shape[1]] for i in shape[0]]).rank() if terms else 0


def small_network(rng):
    while True:
        net = rng.choice([brute.random_kind, brute.random_wiring])(rng, entries=9)
        graph = build(net)
        if graph.is_polynomial and net.size > 1 and (score_size(graph) or (99,))[0] <= 24:
            return net


@pytest.mark.parametrize("seed", range(20))
def test_the_separation_rank_is_that_of_the_coefficients(seed):
    rng = random.Random(seed)
    net = small_network(rng)
    rows, weights = brute.random_rows(rng, net), brute.random_weights(rng, net, lambda: rng.randint(1, 9999))
    truth = separation_rank(net, weights, rows)
    for found in (expressive.rank(net, rows, given, inputs="real") for given in (weights, None)):
        assert min(truth, 64) <= found.lower <= truth <= found.upper
        assert "any vector of real numbers" in expressive.check(found).statement


def test_the_grid_can_hide_rank():
    keys = {"patches": 2, "templates": 3, "channels": 3, "pooling": "product", "output_activation": "z**2"}
    grid, real = (expressive.rank(keys, inputs=inputs) for inputs in ("grid", "real"))
    assert (grid.upper, real.lower, real.upper) == (3, 6, 6)


@pytest.mark.parametrize(
    ("widths", "power", "dimension"),
    [((3, 2, 1), 2, 5), *(((2, 3, 2), power, size) for power, size in zip(range(2, 7), (6, 8, 9, 9, 9)))],
)
def test_dimensions_of_fully_connected_networks(widths, power, dimension):
    keys = dict(zip(("templates", "channels", "outputs"), widths), activation=f"z**{power}")
    found = expressive.dimension(DENSE | keys)
    assert found.lower == found.upper == dimension
    assert expressive.check(found).valid


@pytest.mark.parametrize("seed", range(12))
def test_the_dimension_is_the_rank_of_the_coefficients_jacobian(seed):
    rng = random.Random(seed)
    keys = {
        "patches": rng.choice([1, 2, 3]),
        "templates": 2,
        "bias": rng.random() < 0.3,
        "shared": seed % 2 == 0,
    }
    keys |= {"pooling": rng.choice(["sum", "product"]), "activation": rng.choice(["z*z", "z*z + z"])}
    net = Network(**keys, window="global", channels=rng.randint(1, 3))
    values = [rng.randint(-999, 999) for _ in range(build(net).parameters)]
    columns = []
    for moved in range(len(values)):
        # The coefficients have degree at most 6 in a weight, so this central difference is exact.
        def at(step, moved=moved):
            shifted = iter([value + step * (k == moved) for k, value in enumerate(values)])
            return coefficients(net, brute.random_weights(rng, net, lambda: next(shifted)))

        stencil = {-3: -1, -2: 9, -1: -45, 1: 45, 2: -9, 3: 1}
        samples = {step: at(step) for step in stencil}
        terms = {term for sample in samples.values() for term in sample}
        columns.append({t: sum(c * samples[step].get(t, 0) for step, c in stencil.items()) for t in terms})
    terms = sorted({term for column in columns for term in column})
    truth = flint.fmpq_mat([[column.get(term, 0) for term in terms] for column in columns]).rank()
    found = expressive.dimension(net, inputs="real")
    assert found.lower == truth <= found.upper
    assert expressive.check(found).valid


def test_a_bound_of_one_kind_of_input_does_not_pass_for_the_other():
    keys = {"patches": 2, "templates": 3, "channels": 3, "pooling": "product", "output_activation": "z**2"}
    for ask in (expressive.rank, expressive.dimension):
        grid, real = (ask(keys, inputs=inputs).certificate() for inputs in ("grid", "real"))
        grid["statement"]["quantity"]["real"], real["statement"]["quantity"]["real"] = True, False
        assert "does not reach the upper bound" in expressive.check(grid).reason
        assert "does not reach the lower bound" in expressive.check(real).reason


def test_every_accepted_mutant_of_a_separation_rank_is_true():
    keys = {"patches": 2, "templates": 2, "channels": 2, "pooling": "product", "output_activation": "z**2"}
    found = expressive.rank(keys, inputs="real")
    assert found.evidence[0].matrix.kind == "templates"
    for mutant in survivors(found.certificate(), most=80):
        net, stated = Network(**mutant["network"]), bound_of(mutant["statement"])
        truth = separation_rank(net, brute.random_weights(random.Random(0), net), stated["rows"])
        assert int(stated["lower"]) <= truth <= int(stated["upper"])


def test_other_questions_refuse_real_inputs():
    for ask in (expressive.universality, expressive.depth_efficiency, expressive.survey):
        with pytest.raises(ExpressiveError, match="needs --inputs grid"):
            ask(RNN, patches=2, inputs="real")
    with pytest.raises(ExpressiveError, match="relu is no polynomial"):
        Network(**DENSE, templates=2, channels=2)
    assert expressive.decompose(RNN, patches=2, inputs="real").parameters == 18


@pytest.mark.parametrize("seed", range(6))
def test_a_narrower_rival_of_the_same_kind_falls_short(seed):
    rng = random.Random(seed)
    kind = ("rnn", "attention", "gnn")[seed % 3]
    operators = {} if kind == "attention" else {"pooling": "product", "activation": "linear"}
    net = brute.random_kind(
        rng, kind, patches=8, templates=2, channels=[2, 2], output_activation=None, **operators
    )
    found = expressive.depth_efficiency(net)
    assert (found.rival.kind, len(found.rival.layers)) == (kind, 1)
    assert expressive.check(found).valid
    if 1 < found.shallow_channels < 20:
        narrow = found.rival.replace(channels=found.shallow_channels - 1)
        assert brute.rank(narrow, brute.random_weights(rng, narrow), found.rows) < found.rank


def test_one_recurrent_layer_needs_as_many_channels_as_the_rank_of_two():
    found = expressive.depth_efficiency(
        RNN, rival=1, patches=400, templates=8, channels=[8, 8], rows="left-right"
    )
    assert found.shallow_channels == found.rank > 10**13
    assert expressive.check(found).valid


def test_a_claim_for_all_sizes_may_make_the_inputs_real_in_one_name():
    keys = {"layers": "1..", "templates": "2..", "channels": "1..", "pooling": "product", "bias": True}
    found = expressive.verify("best_rank(inputs=real) <= M**(N/2)", rows="left-right", **keys)
    assert found.verdict == "refuted"


def test_a_huge_separation_rank_is_printed():
    keys = {"patches": 64, "templates": 4, "channels": 4, "pooling": "product", "inputs": "real"}
    found = expressive.rank(keys, "even-odd")
    assert found.lower == 4**32
    assert "the separation rank is" in str(found)
