"""Relations among scores, and output activations that miss a number, against brute force."""

import random
from contextlib import suppress
from fractions import Fraction
from itertools import product

import brute
import flint
import numpy as np
import pytest

import expressive
from expressive import Network
from expressive.checker.arithmetic.symbolic_pass import symbolic_scores
from expressive.checker.graph.colours import site_colours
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


def drawn_network(seed):
    if seed % 3 == 0:
        return brute.random_wiring(seed, entries=16)
    if seed % 3 == 1:
        return brute.random_kind(seed, entries=16).replace(output_activation=None)
    return brute.random_network(seed, entries=16, general=True)


def obeys_all_relations(net, rng):
    """Whether tensors, also with an F and at twice the widths, add nothing to the rank of the symbols."""
    graph, inputs = build(net), np.array(list(product(range(net.templates), repeat=net.size)))
    sums = [dict(score) for score in symbolic_scores(graph, site_colours(graph, inputs))]
    rows = [[score.get(atom, 0) for score in sums] for atom in {-1}.union(*sums)]
    versions = [net, net]
    with suppress(expressive.ExpressiveError):
        versions.append(net.with_channels([2 * width for width in net.channels]))
    features = [[rng.randint(-9, 9) for _ in range(net.templates)] for _ in range(net.templates)]
    tensors = [
        brute.tensor(version, brute.random_weights(rng, version) | extra).ravel().tolist()
        for version, extra in zip(versions, [{}, {"F": features}, {}])
    ]
    return brute.matrix_rank(rows + tensors) == brute.matrix_rank(rows)


@pytest.mark.long
def test_scores_obey_every_relation_of_their_symbols():
    related = 0
    for seed in range(120):
        net = drawn_network(seed)
        assert obeys_all_relations(net, random.Random(seed)), net
        if found := relation(build(net)):
            related += 1
            assert is_obeyed(net, found, draws=1), net
    assert related >= 30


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
    """The two branches are added, so their patches cannot be multiplied. No colour or order shows that."""
    net, tensor = branches("relu"), np.array([[0, 0], [0, 1]])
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


def test_a_number_very_near_the_least_value_is_decided():
    operator, tiny = activation("(3*z - 1)**8"), Fraction(1, 10**4000)
    assert [misses(operator, number) for number in (-tiny, 0, tiny)] == [True, False, False]


def test_check_says_that_a_patch_is_never_read():
    net = Network(patches=4, templates=2, channels=2, pooling="max", stride=2, window="global")
    assert "its score never depends on patch 1." in expressive.check(expressive.universality(net)).statement


def test_a_large_network_may_miss_a_repeated_dot():
    """One position of the strided kernel reads each dot, and both positions are in one window."""
    keys = {"kernel": [3, "full"], "stride": [2, 1], "padding": [1, "valid"], "pooling": ["max", "none"]}
    keys |= {"window": [3, 1], "pool_stride": [2, 1], "pool_padding": [1, 0]}
    net = Network(patches=[12, 12], templates=2, channels=2, shared=True, **keys)
    found = expressive.universality(net)
    assert found.universal is False and expressive.check(found).valid and is_obeyed(net, *found.evidence)


def test_contains_finds_a_relation_that_the_other_network_breaks():
    """Both are symmetric. But the maximum sees only the set of templates, and the sum counts them."""
    keys = SMALL | {"patches": 3, "channels": 4, "window": "global"}
    found = expressive.contains(keys | {"pooling": "max"}, keys | {"pooling": "sum", "channels": 2})
    assert found.contains is False and expressive.check(found).valid
    assert np.dot(
        brute.scores(found.other, found.weights, found.evidence[0].inputs), found.evidence[0].coefficients
    )
