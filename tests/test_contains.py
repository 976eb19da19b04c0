"""`contains`, against brute force."""

import copy
import random

import brute
import numpy as np
import pytest

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.checker.graph.graph import build
from expressive.search.containment import find_containment

DEEP = {"patches": 8, "templates": 2, "channels": 2, "pooling": "product"}


def assert_true(found, rng):
    """The map keeps a random tensor, or the refuting weights break what they are said to."""
    assert found.contains is None or expressive.check(found).valid
    if found.map is not None:
        weights = brute.random_weights(rng, found.other)
        assert np.array_equal(
            brute.tensor(found.network, found.apply(weights)), brute.tensor(found.other, weights)
        )
    elif found.contains:
        assert expressive.universality(found.network).widths_suffice
    elif found.rows is not None and found.weights is not None:
        drawn = (brute.random_weights(rng, found.network) for _ in range(3))
        reached = brute.rank(found.other, found.weights, found.rows)
        assert reached > max(brute.rank(found.network, weights, found.rows) for weights in drawn)


@pytest.mark.parametrize(
    ("larger", "smaller"),
    [
        ({}, {}),
        ({"channels": [3, 2, 4]}, {"shared": True}),
        ({"kernel": 3, "shared": True, "bias": True}, {"kernel": 2, "shared": True}),
        ({"pooling": "max"}, {"pooling": "max", "window": 4}),
        ({"geometry": "recurrent"}, {"window": "global"}),
        ({"patches": 7, "pooling": "average"}, {"patches": 7, "pooling": "sum", "window": "global"}),
        ({"patches": "2x4", "kernel": 3, "channels": 4}, {"patches": "2x4", "groups": 2, "bias": False}),
        ({"activation": "z**2", "channels": 3, "outputs": 1}, {"activation": "z**2"}),
    ],
)
def test_a_map_keeps_the_tensor(larger, smaller):
    found = expressive.contains(DEEP | larger, DEEP | smaller)
    assert found.contains and found.map
    assert_true(found, random.Random(0))


@pytest.mark.parametrize("seed", range(24))
def test_random_pairs(seed):
    rng = random.Random(seed)
    first = brute.random_network(rng, entries=64, general=seed % 2 == 0)
    changes = [{"channels": rng.randint(1, 3)}, {"shared": not first.shared}, {"bias": True}, {"kernel": 2}]
    changes += [{"pooling": "max"}, {"window": "global", "channels": 2}, {"activation": "z**2"}]
    try:
        second = first.replace(**rng.choice(changes))
    except ExpressiveError:
        second = first
    for pair in ((first, second), (second, first)):
        assert_true(expressive.contains(*pair, max_side=64), rng)


@pytest.mark.parametrize("kind", brute.KINDS)
def test_other_kinds_contain_their_shared_and_narrower_selves(kind):
    net = brute.random_kind(1, kind)
    wider = net.with_channels([2 * width for width in net.channels]) if kind in ("rnn", "gnn") else net
    found = expressive.contains(wider.replace(shared=False), net)
    assert found.map
    assert_true(found, random.Random(0))


CONCATENATED = [
    {"name": "a", "window": "global"},
    {"name": "b", "from": "input", "kernel": 2, "window": "global"},
    {"from": ["a", "b"], "join": "concat", "pooling": "none"},
]


@pytest.mark.parametrize("wide", [6, 8])
@pytest.mark.parametrize(
    "keys",
    [
        {"layer": CONCATENATED, "pooling": "max", "bias": True},
        {"kind": "attention", "layers": 2},
        {"kind": "attention", "layers": 1, "heads": 2, "causal": True, "embedding": 1},
        {"trees": [[[0, 1], [2, 3]], [[[0, 1], 2], 3]], "pooling": "product"},
        {"groups": 2, "kernel": 2, "pooling": "max"},
    ],
)
def test_a_network_contains_itself_with_fewer_channels(keys, wide):
    narrow = Network(patches=4, templates=2, channels=4, **keys)
    found = expressive.contains(narrow.with_channels(wide), narrow)
    assert found.map
    assert_true(found, random.Random(0))
    swapped = found.certificate()
    other = swapped["statement"]["target"]["other"]
    swapped["network"], other["network"] = other["network"], swapped["network"]
    assert not checker.check(swapped).valid


def test_a_map_keeps_a_tie_between_kernels_of_different_sizes():
    """One 4 x 4 matrix reads two taps of 2 channels, and then one tap of 4."""
    keys = {"patches": 3, "templates": 2, "channels": 4, "shared": True, "pooling": "max"}
    first, second = {"name": "a", "kernel": 2, "padding": "valid", "pooling": "none"}, {"window": "global"}
    tied = keys | {"layer": [first, second | {"weights": "a"}]}
    found = expressive.contains(keys | {"layer": [first, second]}, tied)
    assert found.map
    assert_true(found, random.Random(0))


@pytest.mark.parametrize(
    ("slot", "taps", "fault"),
    [(99, [0], "no such slot"), (None, [], "one tap"), (None, [0, None], "one tap")],
)
def test_a_faulty_place_is_named(slot, taps, fault):
    certificate = expressive.contains(DEEP, DEEP).certificate()
    certificate["evidence"][0]["places"][0][0] = [slot, None, taps, 0, 0, 1]
    assert fault in checker.check(certificate).reason


@pytest.mark.parametrize(
    ("key", "one", "same", "different"),
    [
        ("activation", "relu", "(z + abs(z)) / 2", "abs(z)"),
        ("activation", "z*z", "z**2", "z**3"),
        ("pooling", "a + b + a*b", "(a + 1)*(b + 1) - 1", "a + 2*b + a*b"),
    ],
)
def test_the_spelling_of_an_operator_does_not_matter(key, one, same, different):
    found = expressive.contains(DEEP | {key: one}, DEEP | {key: same})
    assert found.map
    assert_true(found, random.Random(0))
    assert not find_containment(*(build(Network(**DEEP | {key: each})) for each in (one, different)))


def test_a_symmetry_an_interaction_and_a_dimension_refute():
    shared = expressive.contains(DEEP | {"shared": True, "channels": 9}, DEEP | {"channels": 1})
    grid = brute.tensor(shared.other, shared.weights)
    assert (
        shared.status == 1
        and expressive.check(shared).valid
        and not np.array_equal(grid, grid.swapaxes(0, 1))
    )
    summed = expressive.contains(DEEP | {"pooling": "sum", "activation": "linear"}, DEEP | {"channels": 1})
    assert expressive.check(summed).valid and not brute.is_additive(
        brute.tensor(summed.other, summed.weights)
    )
    four = {"patches": 4, "templates": 2, "pooling": "product"}
    thin = expressive.contains(four | {"window": "global", "channels": 2}, four | {"channels": 2})
    assert thin.contains is False and expressive.check(thin).valid
    three = {"patches": 3, "templates": 3, "pooling": "product", "window": "global"}
    flat = expressive.contains(three | {"channels": 3}, three | {"channels": 4})
    assert flat.contains is False and "dimensions" in flat.reason and expressive.check(flat).valid


def test_a_deep_network_is_efficient_over_the_shallow_one(cli):
    shown = cli("contains examples/deep-product.toml examples/shallow-product.toml --channels 3")
    assert shown.status == 0 and "expressively efficient" in " ".join(shown.out.split())
    assert (
        expressive.contains(DEEP | {"channels": 1}, DEEP | {"channels": 1, "window": "global"}).efficient
        is False
    )
    assert cli("contains examples/deep-product.toml examples/shallow-product.toml --patches 0").status == 2
    with pytest.raises(ExpressiveError, match="must agree"):
        expressive.contains(DEEP, DEEP | {"templates": 3})


def test_an_unshared_rival_does_not_speak_for_a_shared_one():
    """No shared shallow network matches an unshared one at any width, as its tensors are symmetric."""
    shallow = DEEP | {"window": "global"}
    found = expressive.contains(shallow, shallow | {"shared": True})
    assert found.contains and found.efficient is not False


def test_a_map_proves_nothing_of_a_larger_network():
    certificate = expressive.contains(DEEP | {"shared": True}, DEEP | {"shared": True}).certificate()
    for change in (
        {"shared": False},
        {"channels": [2, 3, 2]},
        {"bias": True},
        {"kernel": 2},
        {"geometry": "dilated"},
    ):
        mutant = copy.deepcopy(certificate)
        mutant["statement"]["target"]["other"]["network"] |= change
        assert not checker.check(mutant).valid


def test_a_network_has_no_gain_over_itself():
    net = Network(**DEEP)
    found = expressive.depth_efficiency(net, net)
    assert (found.efficiency, found.status) == ("none", 0) and expressive.check(found).valid


def test_scores_of_billions_of_digits_are_not_computed():
    """Each step squares the state. A comparison that needs such scores is given up, and is no error."""
    keys = {"kind": "rnn", "patches": 32, "templates": 2, "pooling": "product", "activation": "z**2"}
    first, second = (Network(**keys, channels=1, output_activation="relu"), Network(**keys, channels=2))
    assert expressive.contains(first, second).contains is None
