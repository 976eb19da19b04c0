import json
import random
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import brute
import numpy as np
import pytest
from mutation import bound_of, survivors

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.checker.graph.graph import build
from expressive.numerics.primes import working_prime
from expressive.numerics.rational import rationals
from expressive.search.universality.constructions.listing import by_listing
from expressive.search.universality.constructions.views import by_views
from expressive.search.universality.lookup import plan


def random_tensor(templates, patches, seed=0):
    return np.random.default_rng(seed).integers(-9, 10, (templates,) * patches)


def gives(found, tensor):
    return (brute.tensor(found.network, found.weights) == tensor).all()


def bounds(found):
    assert checker.check(found.certificate()).valid
    return [(layer.lower, layer.upper) for layer in found.layers]


@pytest.mark.parametrize("window", [2, 3, "global"])
@pytest.mark.parametrize(
    ("activation", "pooling"),
    [("linear", "product"), ("relu", "product"), ("relu", "max"), ("linear", "max"), ("relu", "min(a, b)")],
)
def test_random_tensors_are_reproduced(activation, pooling, window):
    floats = np.random.default_rng(0).normal(size=(3, 3, 3))
    huge = random_tensor(2, 4).astype(object) * 2**70 + Fraction(1, 3)
    for tensor in (random_tensor(3, 4), random_tensor(2, 5), floats, huge):
        found = expressive.realize(tensor=tensor, pooling=pooling, activation=activation, window=window)
        assert gives(found, tensor) and checker.check(found.certificate()).valid
        assert max(found.needed) <= expressive.universality(found.network).channels


@pytest.mark.parametrize("keys", [{}, {"window": "global"}, {"kernel": 3}, {"tree": [[3, 0], [[1, 4], 2]]}])
def test_a_rank_one_tensor_gets_one_channel(keys):
    vectors = np.random.default_rng(0).integers(1, 9, (5, 3))
    outer = reduce(np.multiply.outer, vectors * [1, -1, 0])
    largest = reduce(np.maximum.outer, vectors)
    for pooling, tensor in [("product", outer), ("max", -3 * largest)]:
        found = expressive.realize(tensor=tensor, pooling=pooling, **keys)
        assert set(found.network.channels) == {1} and gives(found, tensor)


@pytest.mark.parametrize(("window", "channels"), [(2, [3, 3, 3]), ("global", [4])])
def test_the_widths_of_a_planted_circuit_are_found(window, channels):
    net, rng = (
        Network(patches=6, templates=3, channels=channels, pooling="product", window=window),
        random.Random(0),
    )
    tensor = brute.tensor(net, brute.random_weights(rng, net, lambda: rng.randint(1, 99)))
    assert bounds(expressive.widths(net, tensor)) == [(width, width) for width in channels]


def test_the_network_is_never_narrowed():
    found = expressive.realize(
        tensor="equal-halves", patches=4, templates=2, channels=[9, 2], pooling="product"
    )
    assert (found.network.channels, found.needed) == ((9, 4), (4, 4))
    assert gives(found, np.eye(4).reshape(2, 2, 2, 2))


def test_parity_needs_one_channel():
    found = expressive.widths(tensor="parity", patches=8, templates=2, channels=5, pooling="product")
    assert bounds(found) == [(1, 1)] * 3 and found.suggestion is None
    assert gives(found, (-1) ** np.indices((2,) * 8).sum(axis=0))


def test_equality_of_halves_depends_on_the_tree():
    keys, tensor = {"patches": 8, "templates": 2, "pooling": "product"}, np.eye(16).reshape((2,) * 8)
    usual = expressive.widths(tensor="equal-halves", **keys)
    assert bounds(usual) == [(4, 4), (16, 16), (16, 16)] and gives(usual, tensor)
    assert usual.suggestion.tree == [[[0, 4], [1, 5]], [[2, 6], [3, 7]]] and gives(usual.suggestion, tensor)
    paired = expressive.widths(tensor=lambda x: x[:4] == x[4:], tree=usual.suggestion.tree, **keys)
    assert bounds(paired) == [(2, 2), (1, 1), (1, 1)] and gives(paired, tensor)


def test_the_other_built_in_functions():
    keys, x = {"patches": 6, "templates": 2, "pooling": "product"}, np.indices((2,) * 6)
    mirrored = expressive.widths(tensor="palindrome", geometry="mirror", **keys)
    assert bounds(mirrored) == [(2, 2), (1, 1), (1, 1)] and gives(mirrored, (x == x[::-1]).all(axis=0))
    for shared in (False, True):
        majority = expressive.widths(tensor="Majority", window="global", shared=shared, **keys)
        assert bounds(majority)[0][1] <= 7 and gives(majority, x.sum(axis=0) > 3)


def test_a_callable_may_take_each_template_as_an_argument():
    for function in (lambda a, b: a - 2 * b, lambda *x: x[0] - 2 * x[1], lambda x: Fraction(x[0] - 2 * x[1])):
        assert gives(
            expressive.realize(tensor=function, patches=2, templates=2, pooling="sum"), [[0, -2], [1, -1]]
        )


def test_random_networks_realize_their_own_tensors():
    reasons = Counter()
    for seed in range(150):
        rng = random.Random(seed)
        net = brute.random_network(rng, entries=27, general=seed % 2)
        tensor = brute.tensor(net, brute.random_weights(rng, net, lambda rng=rng: rng.randint(-2, 4)))
        found = expressive.widths(net, tensor)
        assert found.realizable and gives(found, tensor), net
        assert all(lower <= width for (lower, _), width in zip(bounds(found), net.channels)), net
        reasons[found.reason] += 1
    assert len(reasons) >= 4


def test_an_impossible_tensor_is_outside_the_span_of_the_network():
    refuted = 0
    for seed in range(60):
        rng = random.Random(seed)
        net = brute.random_network(rng, entries=16, general=seed % 2)
        tensor = random_tensor(net.templates, net.size, seed)
        found = expressive.realize(net, tensor)
        if found.realizable is False:
            own = [brute.tensor(net, brute.random_weights(rng, net)).ravel() for _ in range(tensor.size + 2)]
            assert brute.matrix_rank([*own, tensor.ravel()]) > brute.matrix_rank(own)
            assert checker.check(found.certificate()).valid
            refuted += 1
    assert refuted > 10


@pytest.mark.parametrize(
    ("methods", "keys"),
    [
        ("and and", {"pooling": "max", "kernel": 2}),
        ("add and", {"pooling": ["average", "product"]}),
        ("add kink", {"pooling": ["sum", "max"], "activation": "max(z, z/10)"}),
        ("add kink", {"pooling": "average", "activation": "abs(z)", "kernel": 3}),
        ("corners corners", {"pooling": "a*b + 3*a - b*b", "activation": "z*z - 1"}),
        ("and and", {"pooling": "product", "groups": [1, 2], "channels": 2, "bias": True}),
    ],
)
def test_each_step_of_a_lookup(methods, keys):
    net, tensor = Network(**{"patches": 4, "templates": 2, "channels": 1} | keys), random_tensor(2, 4)
    assert " ".join(step.method for step in plan(build(net)).steps) == methods
    assert built_by(by_listing, net, tensor)


def built_by(construction, net, tensor):
    if (blueprint := construction(build(net), rationals(tensor))) is None:
        return False
    wide = build(net.replace(channels=list(blueprint.channels(build(net)))))
    assert (brute.tensor(wide.net, blueprint.weights(wide)) == tensor).all(), net
    assert max(wide.net.channels) <= expressive.universality(net).channels
    return True


def test_shared_convolutions_decode_their_input():
    choices = {
        "kernel": [2, 3, 3, 4],
        "window": [2, 2, 3],
        "padding": ["same", 1, 2],
        "pool_stride": [1, 2, 2, 3],
    }
    choices |= {
        "pool_padding": [0, 0, 1],
        "bias": [True, False],
        "pooling": ["max"] * 5 + ["average", "none"],
    }
    built = 0
    for seed in range(300):
        rng = random.Random(seed)
        keys = {key: rng.choices(values, k=2) for key, values in choices.items()}
        try:
            net = Network(patches=rng.choice([3, 4, [2, 2]]), templates=2, channels=1, shared=True, **keys)
        except ExpressiveError:
            continue
        built += built_by(by_views, net, random_tensor(2, net.size, seed))
    assert built >= 8


def test_a_tensors_rank_agrees_with_flint():
    rng, generator = random.Random(0), np.random.default_rng(0)
    for trial in range(40):
        terms = [reduce(np.multiply.outer, generator.integers(-3, 4, (5, 2))) for _ in range(trial % 5)]
        scale = rng.choice([1, 0.25, Fraction(1, 7), 2**70, working_prime()])
        tensor = sum(terms, np.zeros((2,) * 5, dtype=int)).astype(object) * scale
        rows = sorted(rng.sample(range(5), rng.randint(0, 5)))
        found = expressive.rank(tensor=tensor, rows=rows)
        assert found.lower == found.upper == brute.tensor_rank(tensor, rows)
        assert checker.check(found.certificate()).valid


def test_max_side_leaves_a_tensors_rank_open():
    found = expressive.rank(tensor="equal-halves", patches=8, templates=2, rows="left-right", max_side=5)
    assert (found.lower, found.upper) == (5, 16) and "--max-side 16" in str(found)
    assert checker.check(found.certificate()).valid


def exact(data):
    return np.frompyfunc(Fraction, 1, 1)(np.array(data, dtype=object))


def confirm_by_brute_force(certificate):
    confirm_statement(certificate["network"], certificate["statement"])


def confirm_statement(network, statement):
    if statement["kind"] == "all_of":
        for part in statement["parts"]:
            confirm_statement(part["facts"]["network"] if part["facts"] else network, part["statement"])
        return
    if statement["kind"] == "bound":
        said = bound_of(statement)
        truth = brute.tensor_rank(exact(said["tensor"]), said["rows"])
        assert int(said["lower"]) <= truth <= Decimal(said["upper"])
        return
    tensor, channels = exact(statement["target"]["tensor"]), statement["channels"]
    if statement["holds"]:
        assert (brute.tensor(network, statement["target"]["weights"]) == tensor).all()
    elif isinstance(channels, list):
        ranks = [
            max(brute.tensor_rank(tensor, rows) for rows in ([0], [0, 1])),
            brute.tensor_rank(tensor, [0, 1]),
        ]
        for bottleneck in channels:
            layer = bottleneck["layer"]
            assert int(bottleneck["facts"]["network"]["channels"][layer]) < ranks[layer]
    else:
        net, rng = Network(**network), random.Random(0)
        own = [brute.tensor(net, brute.random_weights(rng, net)).ravel() for _ in range(tensor.size + 2)]
        assert brute.matrix_rank([*own, tensor.ravel()]) > brute.matrix_rank(own)


@pytest.mark.parametrize(
    ("question", "keys"),
    [
        ("realize", {"pooling": "max"}),
        ("realize", {"pooling": "average"}),
        ("realize", {"pooling": "product", "shared": True}),
        ("widths", {"pooling": "product"}),
        ("rank", {"rows": [0, 2]}),
    ],
)
def test_mutants_and_junk(question, keys):
    tensor = sum(reduce(np.multiply.outer, v) for v in np.random.default_rng(3).integers(1, 9, (3, 4, 2)))
    certificate = getattr(expressive, question)(tensor=tensor, **keys).certificate()
    for mutant in survivors(certificate, most=100):
        confirm_by_brute_force(mutant)


def test_a_lower_bound_needs_the_rank_of_the_stated_tensor():
    certificate = expressive.widths(
        tensor="equal-halves", patches=4, templates=2, pooling="product"
    ).certificate()
    certificate["statement"] = statement = certificate["statement"]["parts"][0]["statement"]
    assert "the layers need at least 4, 4 channels" in checker.check(certificate).statement
    statement["target"]["tensor"] = np.ones((2,) * 4, dtype=int).tolist()
    assert not checker.check(certificate).valid


def test_a_lower_bound_is_certified_for_a_large_tensor_under_many_layers():
    keys = {"pooling": ["none"] * 130 + ["product"], "activation": "linear", "window": "global"}
    corner = np.diag([1, 1] + [0] * 254)
    certificate = expressive.widths(tensor=corner, **keys).certificate()
    certificate["statement"] = statement = certificate["statement"]["parts"][0]["statement"]
    statement["channels"] = [each for each in statement["channels"] if each["layer"] == 130]
    assert checker.check(certificate).statement.endswith("1, 1, 2 channels.")


def test_the_commands(cli, tmp_path):
    text, array, weights, proof = (tmp_path / name for name in ("t.json", "t.npy", "w.json", "proof.json"))
    text.write_text('[[0.1, "-3/7"], [2, 5]]')
    np.save(array, np.eye(2))
    found = cli("realize --pooling max --json --tensor", text, "--out", weights, "--certificate", proof).json
    assert (brute.tensor(found["network"], found["weights"]) == exact([["1/10", "-3/7"], [2, 5]])).all()
    assert json.loads(weights.read_text()) == found["weights"] and cli("check", proof).status == 0
    [layer] = cli("widths --pooling product --json --tensor", array).json["layers"]
    assert (layer["lower"], layer["upper"]) == ("2", "2")
    assert cli("rank --rows 0 --json --tensor", array).json["lower"] == "2"
    for command in ("realize", "widths"):
        refused = cli(f"{command} --pooling average --tensor", array)
        assert refused.status == 1 and "both patches 0 and 1" in " ".join(refused.out.split())
        grouped = "--patches 2 --templates 2 --channels 2 --groups 2 --pooling product"
        undecided = cli(f"{command} {grouped} --tensor parity --json")
        assert (undecided.status, undecided.json["weights"]) == (3, None)


@pytest.mark.parametrize(
    ("tensor", "keys", "words"),
    [
        (None, {}, "give a tensor"),
        ([[1, 2], [3]], {}, "different lengths"),
        ([[1, 2], [3, 4]], {"patches": 3}, "3 axes of length 2"),
        ([[1, 2, 3], [4, 5, 6]], {}, r"shape is \(2, 3\)"),
        ([[1, float("nan")], [3, 4]], {}, r"entry\[0\]\[1\]: nan"),
        (np.eye(2, dtype=complex), {}, "expected a number"),
        (7, {}, "nested lists"),
        ("missing.json", {}, "cannot read"),
        ("parrity", {}, "Did you mean 'parity'"),
        ("parity", {}, "Give patches and templates"),
        ("parity", {"patches": 30, "templates": 2}, "too large"),
        ("equal-halves", {"patches": 3, "templates": 2}, "even number"),
        (lambda x: 1 / x[0], {"patches": 2, "templates": 2}, r"\(0, 0\).*ZeroDivisionError"),
        (lambda x: None, {"patches": 2, "templates": 2}, "expected a number"),
    ],
)
def test_bad_tensors(tensor, keys, words):
    for question in (expressive.realize, expressive.widths):
        with pytest.raises(ExpressiveError, match=words):
            question(tensor=tensor, pooling="product", **keys)
