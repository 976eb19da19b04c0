"""Given weights under smooth activations, judged by mpmath."""

import random
from itertools import product

import mpmath
import mutation
import numpy as np
import pytest
from mutation import bound_of

import expressive
from expressive import checker

mp = mpmath.mp.clone()
mp.dps = 150


def _each(function):
    return lambda values: [function(z) for z in values]


ACTIVATIONS = {
    "sigmoid": _each(mp.sigmoid),
    "tanh": _each(mp.tanh),
    "gelu": _each(lambda z: z * mp.ncdf(z)),
    "gelu_tanh": _each(lambda z: z * mp.sigmoid(mp.sqrt(8 / mp.pi) * (z + mp.mpf("0.044715") * z**3))),
    "silu": _each(lambda z: z * mp.sigmoid(z)),
    "softplus": _each(lambda z: mp.log(1 + mp.e**z)),
    "elu(0.5)": _each(lambda z: z if z > 0 else (mp.e**z - 1) / 2),
    "lrn(2, 3, 0.75, 2)": lambda v: [
        z / (2 + mp.norm(v[c : c + 2]) ** 2 * 3 / 2) ** 0.75 for c, z in enumerate(v)
    ],
}


def _case(seed, activation, pooling):
    """Six patches. A kernel of 2 with a stride of 2 reads them, so left-right cuts only the middle window."""
    rng = random.Random(seed)
    net = {"patches": 6, "templates": 2, "channels": 2, "kernel": 2, "stride": 2, "shared": True}
    matrix = [[rng.randint(-3, 3) for _ in range(4)] for _ in range(2)]
    return net | {"activation": activation, "pooling": pooling, "window": "global"}, {
        "layers": [[matrix]],
        "output": [rng.choice([-2, 1, 3]) for _ in range(2)],
    }


def _true_rank(net, weights, rows):
    [[matrix]], pool = weights["layers"], {"max": max, "sum": sum}[net["pooling"]]

    def score(x):
        mixed = [[mp.mpf(row[x[p]] + row[2 + x[p + 1]]) for row in matrix] for p in (0, 2, 4)]
        pooled = map(pool, zip(*map(ACTIVATIONS[net["activation"]], mixed)))
        return mp.fdot(weights["output"], pooled)

    tensor = np.array([score(x) for x in product(range(2), repeat=6)]).reshape([2] * 6)
    flat = np.moveaxis(tensor, rows, range(len(rows))).reshape(2 ** len(rows), -1)
    return sum(value > 1e-120 for value in mp.svd_r(mp.matrix(flat.tolist()), compute_uv=False))


@pytest.mark.parametrize("pooling", ["max", "sum"])
@pytest.mark.parametrize("seed, activation", [*enumerate(ACTIVATIONS)])
def test_the_bound_is_the_true_rank(seed, activation, pooling):
    net, weights = _case(seed, activation, pooling)
    found = expressive.rank(net, "even-odd", weights)
    assert found.lower == _true_rank(net, weights, [0, 2, 4]) <= found.upper
    assert expressive.check(found).valid


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_function_has_its_true_value(activation):
    from flint import ctx

    from expressive.checker.arithmetic.balls import BALLS
    from expressive.inputs.operators import activation as read

    term, points = read(activation).term, [-3, 1, 2]
    with ctx.workprec(200):
        balls = BALLS.smooth[term.name](BALLS.lift(np.array(points)[:, None]), *term.parameters)[:, 0]
    for ball, wanted in zip(balls, ACTIVATIONS[activation]([*map(mp.mpf, points)])):
        assert abs(mp.mpf(ball.str(50, radius=False)) - wanted) < 1e-45


def test_a_singular_minor_is_rejected_and_mutants_are_true():
    net, weights = _case(1, "tanh", "sum")
    certificate = expressive.rank(net, "left-right", weights).certificate()
    for mutant in mutation.mutants(certificate):
        if mutant.get("network") == certificate["network"] and expressive.check(mutant).valid:
            said = bound_of(mutant["statement"])
            assert int(said["lower"]) <= _true_rank(net, said["weights"], said["rows"])
    [minor] = [item["matrix"] for item in certificate["evidence"] if item["rule"] == "minor"]
    assert checker.check(certificate).valid
    minor["row_inputs"] = minor["column_inputs"] = [*map(list, product(range(2), repeat=3))]
    assert expressive.check(certificate).reason == "a pivot of the minor may be zero."


def test_templates_under_a_smooth_activation():
    net, weights = _case(3, "gelu", "max")
    found = expressive.rank(net, "even-odd", weights, template_file=np.eye(2))
    assert found.lower == _true_rank(net, weights, [0, 2, 4])
    assert expressive.check(found).valid
