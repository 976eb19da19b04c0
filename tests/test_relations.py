"""Relations among scores, and output activations that miss a number, against brute force."""

import random
from fractions import Fraction

import brute
import flint
import numpy as np
import pytest

import expressive
from expressive import Network
from expressive.checker.graph.graph import build
from expressive.checker.operators.image import misses, misses_some_number
from expressive.checker.operators.operator import activation
from expressive.checker.rules.relation import ScoreRelation
from expressive.search.bounds import attempt
from expressive.search.universality.relations import relation

SMALL = {"patches": 5, "templates": 2, "channels": 2, "shared": True}
PAIRS = SMALL | {"kernel": 2, "padding": "valid", "window": "global", "pooling": "sum"}
COUNTS = ScoreRelation(((0, 0, 0, 0, 0), (0, 1, 0, 1, 0), (0, 0, 1, 0, 0)), (1, 1, -2))


def is_obeyed(net, found, draws=4):
    rng = random.Random(0)
    weights = [brute.random_weights(rng, net) for _ in range(draws)]
    return not any(np.dot(brute.scores(net, each, found.inputs), found.coefficients) for each in weights)


@pytest.mark.parametrize(
    "change", [{"shared": False}, {"pooling": "max"}, {"pooling": "product"}, {"kernel": 3}]
)
def test_a_relation_needs_each_hypothesis(change):
    net, changed = Network(**PAIRS), Network(**PAIRS | change)
    assert attempt(build(net), COUNTS) and is_obeyed(net, COUNTS)
    assert not attempt(build(changed), COUNTS) and not is_obeyed(changed, COUNTS)


@pytest.mark.parametrize(
    ("inputs", "coefficients"),
    [((), ()), (COUNTS.inputs, (0, 0, 0)), (COUNTS.inputs, (1, 1)), (COUNTS.inputs[:1] * 2, (1, -1))],
)
def test_an_empty_relation_is_refused(inputs, coefficients):
    assert not attempt(build(Network(**PAIRS)), ScoreRelation(inputs, coefficients))


@pytest.mark.parametrize("start", range(0, 240, 80))
def test_found_relations_hold_at_two_widths(start):
    found = 0
    for seed in range(start, start + 80):
        if seed % 3 == 0:
            net = brute.random_wiring(seed, entries=16)
        elif seed % 3 == 1:
            net = brute.random_kind(seed, entries=16).replace(output_activation=None)
        else:
            net = brute.random_network(seed, entries=16, general=True)
        if related := relation(build(net)):
            found += 1
            assert is_obeyed(net, related, draws=2), net
            if "layer" not in net:
                assert is_obeyed(net.with_channels([2 * each for each in net.channels]), related, draws=1), (
                    net
                )
    assert found >= 20


def branches(last_activation):
    """Each branch reads one of two patches. They are concatenated, and then activated."""
    tables = [{"name": str(k), "from": "input", "crop": [[k, k + 1, 1]]} for k in (0, 1)]
    last = {"from": ["0", "1"], "join": "concat", "kernel": "none", "activation": last_activation}
    return Network(patches=2, templates=2, channels=2, activation="relu", layer=[*tables, last])


def test_an_activation_passes_a_concatenation_unless_it_mixes_channels():
    net = branches("z*z + 1")
    found = expressive.universality(net)
    assert found.universal is False and expressive.check(found).valid and is_obeyed(net, *found.evidence)
    assert not attempt(build(branches("lrn")), *found.evidence)


def test_a_tensor_that_breaks_only_a_longer_relation_is_refuted():
    """Only neighbours meet in it, as in the network. But one pair counts twice, which sharing forbids."""
    net = Network(**PAIRS | {"patches": 4})
    tensor = np.fromfunction(lambda a, b, c, d: a * b + b * c + 2 * c * d, (2,) * 4, dtype=int)
    found = expressive.realize(net, tensor)
    assert found.realizable is False and expressive.check(found).valid
    [related] = found.evidence
    assert len(related.inputs) > 2 and is_obeyed(net, related)


def test_a_relation_before_the_output_activation_binds_no_tensor():
    net = Network(**SMALL | {"patches": 2, "pooling": "sum", "shared": False, "output_activation": "z**3"})
    found = expressive.universality(net)
    assert found.universal is False and "before the output activation" in found.reason
    assert expressive.check(found).valid
    cubes = np.array([[1, 8], [8, 27]])
    assert expressive.realize(net, cubes).realizable is not False
    stolen = expressive.realize(net.replace(output_activation=None), cubes).certificate()
    assert expressive.check(stolen).valid
    stolen["network"]["output_activation"] = "z**3"
    assert not expressive.check(stolen).valid


@pytest.mark.parametrize("templates", [1, 2])
@pytest.mark.parametrize("name", ["z**2", "relu", "sigmoid", "min(max(z, -1), 1)", "gelu"])
def test_an_output_that_misses_a_number_is_not_universal(name, templates):
    keys = {"patches": 2, "templates": templates, "channels": 2, "pooling": "product"}
    net = Network(**keys, output_activation=name)
    for found in (expressive.universality(net), expressive.realize(net, np.full((templates,) * 2, -2))):
        assert not found and expressive.check(found).valid
    apart = expressive.contains(net, keys)
    assert apart.contains is False and expressive.check(apart).valid


POLYNOMIALS = ["z", "-z", "3", "z**3 - 3*z", "z**4 - 2*z*z", "-z*z"]
BENT = ["abs(z) - 1", "max(z, z/10)", "min(z, 1)", "z - 2*relu(z) + 2*relu(z - 1)", "relu(z - 1) - relu(-z)"]


@pytest.mark.parametrize("name", [*POLYNOMIALS, *BENT, *brute.SMOOTH])
def test_missed_numbers_lie_outside_the_sampled_values(name):
    operator = activation(name)
    points = np.array([flint.fmpq(k, 4) for k in range(-400, 401)], dtype=object)
    values = [float(value) for value in brute._function(name, "z")(points)]
    for number in (Fraction(k, 4) for k in range(-13, 14)):
        is_between = min(values) < number < max(values)
        if operator.smooth:
            assert not (is_between and misses(operator, number))
        else:
            assert misses(operator, number) is not (min(values) <= number <= max(values))
    assert misses_some_number(operator) is (min(values) > -5 or max(values) < 5)
