"""The hypotheses of `relation` and `interaction`, on networks that miss just one."""

import random

import brute
import numpy as np
import pytest
from rules.adapter import derive

from expressive import Network

SHARED = {"patches": 4, "templates": 2, "channels": 2, "shared": True, "pooling": "max"}
PADDED = SHARED | {"kernel": 3}
ONE_LAYER = PADDED | {"patches": 3, "window": "global"}


def collide(keys, first, second):
    return bool(
        derive(Network(**keys), {"rule": "relation", "inputs": [first, second], "coefficients": [1, -1]})
    )


@pytest.mark.parametrize(
    ("keys", "first", "second", "change"),
    [
        (SHARED, [0, 1, 0, 0], [1, 0, 0, 0], {"shared": False}),
        (SHARED, [0, 1, 0, 0], [1, 0, 0, 0], {"pooling": "a - b"}),
        (SHARED | {"window": "global"}, [0, 1, 1, 1], [0, 0, 0, 1], {"pooling": "sum"}),
        (SHARED | {"patches": 3}, [0, 0, 1], [1, 1, 0], {"pooling": "product"}),
        # The first window has one cell of padding, and the last is short. Only their divisors differ.
        (
            SHARED | {"pooling": "average", "window": [2, 3], "pool_padding": [[1, 0], 0]},
            [1, 0, 0, 0],
            [0, 0, 0, 1],
            {"count_padding": True},
        ),
    ],
)
def test_a_collision_needs_each_hypothesis(keys, first, second, change):
    assert collide(keys, first, second) and not collide(keys | change, first, second)
    for each, are_equal in [(keys, True), (keys | change, False)]:
        net, rng = Network(**each), random.Random(0)
        tensors = [brute.tensor(net, brute.random_weights(rng, net)) for _ in range(20)]
        assert all(tensor[tuple(first)] == tensor[tuple(second)] for tensor in tensors) is are_equal


@pytest.mark.parametrize(
    ("first", "second"),
    [([0, 1, 0, 0], [0, 1, 0, 0]), ([0, 2, 0, 0], [2, 0, 0, 0]), ([0, -1, 0, 0], [-1, 0, 0, 0])],
)
def test_a_collision_needs_two_inputs_of_the_network(first, second):
    assert not collide(SHARED, first, second)


def test_sites_of_different_nodes_have_different_colours():
    assert not collide(SHARED | {"patches": 3, "geometry": "recurrent"}, [0, 1, 1], [0, 0, 0])


def test_one_template_does_not_stand_for_an_input():
    assert collide(SHARED | {"pooling": "none", "patches": 1, "padding": [[1, 0]], "stride": 2}, [0], [1])
    assert not collide(SHARED | {"pooling": "none", "patches": 2, "padding": [[1, 0]], "stride": 3}, [0], [1])


def never_meet(keys, patches):
    return [fact.patches for fact in derive(Network(**keys), {"rule": "interaction", "patches": patches})]


@pytest.mark.parametrize(
    ("change", "order"),
    [
        ({}, 1),
        ({"activation": ["linear", "max(z, z)"]}, 1),
        ({"activation": ["linear", "z*z"]}, 2),
        ({"activation": ["linear", "z*z*z + z"]}, 3),
        ({"activation": ["linear", "relu"]}, 4),
        ({"pooling": ["sum", "a*b + a + b"], "window": 2}, 2),
        ({"pooling": ["sum", "a*b*b"], "window": 2}, 3),
        ({"pooling": "none", "kernel": [2, "full"], "activation": ["relu", "linear"]}, 1),
        ({"kernel": [4, 1], "activation": ["relu", "linear"]}, 4),
    ],
)
def test_so_many_patches_meet_and_no_more(change, order):
    keys = {"patches": 4, "templates": 2, "channels": 2, "window": "global", "activation": "linear"}
    keys |= {"pooling": ["sum", "none"]} | change
    net, rng, patches = Network(**keys), random.Random(0), [0, 3, 2, 1]
    differences = [brute.tensor(net, brute.random_weights(rng, net)) for _ in range(20)]
    for count, patch in enumerate(patches, 1):
        differences = [np.diff(each, axis=patch) for each in differences]
        assert any(each.any() for each in differences) is (count <= order)
        assert bool(never_meet(keys, patches[:count])) is (count > order)


SUM = SHARED | {"pooling": "sum"}


@pytest.mark.parametrize("patches", [[], [0, 0], [0, -1], [0, 4], [0, 1]])
def test_patches_that_never_meet_are_different_ones_of_the_network(patches):
    assert never_meet(SUM, [3, 0]) == [(0, 3)] and not never_meet(SUM, patches)


def test_an_unread_patch_meets_none_and_the_others_still_do():
    strided = SHARED | {"stride": 2}
    assert never_meet(strided, [1]) and never_meet(strided, [0, 1]) and not never_meet(strided, [0, 2])


def test_patches_need_two_templates_to_never_meet():
    assert not never_meet(SUM | {"templates": 1}, [0, 3])
