"""Smooth activations: their laws, their limits run in many digits, and their verdicts."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_mat, ctx

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import dense
from expressive.inputs import operators
from expressive.numerics.floats import FLOATS
from expressive.search.rank.comparing.search import plans, weights_at
from expressive.search.rank.limit import smooth_limits

IN_BALLS = {
    "gelu": lambda z: z * (1 + (z / arb(2).sqrt()).erf()) / 2,
    "silu": lambda z: z / (1 + (-z).exp()),
    "softplus": lambda z: (1 + z.exp()).log(),
    "tanh": lambda z: z.tanh(),
}


@pytest.mark.parametrize("name", operators.SMOOTH)
def test_the_declared_laws_hold(name):
    operator, z = operators.activation(name), np.array([[-1.5], [-0.2], [0.3], [2.0]])

    def run(values):
        return FLOATS.smooth[name](values, *operator.term.parameters)

    assert operator.has("keeps_zero") == (not run(0 * z).any())
    assert operator.has("tends_to_relu") == np.allclose(run(1e7 * z) / 1e7, np.maximum(z, 0), atol=1e-6)
    assert operator.has("tends_to_step") == (np.allclose(run(1e3 * z), run(1e4 * np.sign(z)), atol=1e-9))
    if operator.has("tends_to_linear"):
        slopes = (run(1e-7 * z) - run(0 * z)) / (1e-7 * z)
        assert slopes.min() > 0.1 and np.ptp(slopes) < 1e-5


@pytest.mark.parametrize(
    "text", ["gelu(z) + z", "elu(-1)", "lrn(3)", "lrn(0, 1, 1, 1)", "lrn(3, 1, 1, 0)", "tanh(2)"]
)
def test_a_malformed_smooth_activation_is_refused(text):
    with pytest.raises(ExpressiveError):
        operators.activation(text)


def ball(number):
    return arb(Fraction(number).numerator) / Fraction(number).denominator


@pytest.mark.parametrize("name", IN_BALLS)
def test_scaled_weights_reach_the_rank_of_the_limit(name):
    """Two layers on four patches, run with the true activation in ball arithmetic."""
    net = Network(
        patches=4, templates=2, channels=2, kernel=[1, "full"], pooling=["average", "none"], activation=name
    )
    limiting = smooth_limits(build(net))[-1]
    inner, scales = limiting.inner, limiting.scales
    plan = max(plans(inner, (0, 2)), key=lambda plan: plan.rank)
    weights = weights_at(inner, plan.write(), 256)
    with ctx.workprec(600):
        t, sigma = arb(2) ** 100, np.frompyfunc(IN_BALLS[name], 1, 1)
        factors = [t**scale / t**below for scale, below in zip(scales, (0, *scales))]
        first, [second], [output] = (
            [np.frompyfunc(ball, 1, 1)(dense(matrix).astype(object)) * factor for matrix in slot]
            for slot, factor in zip(weights.matrices, factors)
        )

        def score(x):
            active = [sigma(matrix[:, template]) for matrix, template in zip(first, x)]
            pooled = np.concatenate([active[0] + active[1], active[2] + active[3]]) / 2
            return (output @ sigma(second @ pooled))[0]

        matrix = [[score((a, c, b, d)) for c, d in np.ndindex(2, 2)] for a, b in np.ndindex(2, 2)]
        determinant = arb_mat(matrix).det()
    assert not determinant.contains(0) and 3 <= plan.rank <= expressive.rank(net, [0, 2]).lower


@pytest.mark.parametrize("name", ["gelu", "elu(0.5)", "tanh", "sigmoid"])
@pytest.mark.parametrize("pooling", ["max", "average"])
def test_smooth_networks_have_huge_certified_ranks(name, pooling):
    net = Network(
        patches="8x8", templates=3, channels=6, kernel=3, pooling=pooling, activation=name, shared=True
    )
    found = expressive.rank(net, "left-right")
    assert math.log2(found.lower) > 20 and expressive.check(found).valid


def test_a_limit_needs_the_right_scales():
    found = expressive.rank(patches=4, templates=2, channels=2, pooling="average", activation="silu")
    certificate = found.certificate()
    evidence, *others = certificate["evidence"]
    for change in ({"scales": [1, 0, 1]}, {"scales": [-1, 1, 1]}, {"activations": ["relu", "abs(z)"]}):
        assert not checker.check(certificate | {"evidence": [evidence | change, *others]}).valid
    assert checker.check(certificate).valid


@pytest.mark.parametrize(
    ("name", "pooling", "verdict"),
    [
        *((name, "average", "complete") for name in ("gelu", "silu", "softplus", "tanh", "sigmoid")),
        ("elu", "average", "unknown"),
        ("gelu", "max", "unknown"),
        ("relu", "average", "incomplete"),
    ],
)
def test_only_analytic_sums_have_complete_depth_efficiency(name, pooling, verdict):
    found = expressive.depth_efficiency(patches=8, templates=2, channels=2, pooling=pooling, activation=name)
    assert found.efficiency == verdict and expressive.check(found).valid
    if verdict != "complete":
        forged = found.certificate()
        forged["statement"]["efficiency"] = "complete"
        assert not expressive.check(forged).valid


@pytest.mark.parametrize("name", ["gelu", "tanh", "sigmoid"])
def test_random_weights_of_a_smooth_sum_couple_two_patches(name):
    """In floating point, with one shared channel. Under ReLU, most such weights give a plain sum."""
    generator = np.random.default_rng(0)
    for first, second in zip(generator.normal(size=(20, 2)), generator.normal(size=20)):
        active = FLOATS.smooth[name](first)
        grid = FLOATS.smooth[name](second * np.add.outer(active, active) / 2)
        assert abs(np.diff(np.diff(grid, axis=0), axis=1).item()) > 1e-12


@pytest.mark.parametrize(
    "keys",
    [
        {"activation": "tanh", "geometry": "recurrent", "shared": True},
        {"activation": "sigmoid", "groups": [1, 2]},
    ],
)
def test_a_limit_that_is_no_network_is_left_out(keys):
    assert expressive.check(expressive.rank(patches=4, templates=2, channels=2, pooling="max", **keys)).valid
