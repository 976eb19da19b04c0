"""The hypotheses of `decoding`, `relation` and `interaction`, on networks that miss just one."""

import random
from itertools import product

import brute
import numpy as np
import pytest
from rules.adapter import derive

from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build
from expressive.checker.wiring.nodes import PADDING

SHARED = {"patches": 4, "templates": 2, "channels": 2, "shared": True, "pooling": "max"}
PADDED = SHARED | {"kernel": 3}
ONE_LAYER = PADDED | {"patches": 3, "window": "global"}


def decodes(keys, layer):
    return [fact.channels for fact in derive(Network(**keys), {"rule": "decoding", "layer": layer})]


def sets_of_views(graph, layers, templates):
    """What a maximum leaves of the views of one input, after so many layers."""
    held = {PADDING: None} | dict(enumerate(templates))
    for layer in graph.chain[:layers]:
        views = [tuple(held[tap] for tap in taps) for taps in layer.linear.taps.tolist()]
        for site, window in enumerate(layer.windows, layer.top.first):
            held[site] = frozenset(views[position] for position in window)
    return tuple(held[site] for site in graph.chain[layers - 1].top.sites.tolist())


def test_layers_that_decode_keep_all_inputs_apart():
    choices = {"kernel": [1, 2, 3, 3, 4], "padding": ["same", 0, 1, 2, 3], "window": [1, 2, 2, 3]}
    choices |= {"pool_stride": [1, 2, 2, 3], "pool_padding": [0, 0, 1]}
    choices |= {"stride": [1, 1, 1, 1, 2], "dilation": [1, 1, 1, 1, 2]}
    head = {"kernel": "full", "padding": 0, "window": 1, "pool_stride": 1, "pool_padding": 0}
    accepted = 0
    for seed in range(400):
        rng = random.Random(seed)
        layers, patches = rng.choice([1, 2, 2]), rng.choice([3, 4, 5, 6, [2, 3]])
        keys = {key: [*rng.choices(values, k=layers), head.get(key, 1)] for key, values in choices.items()}
        keys = SHARED | keys | {"patches": patches, "bias": True}
        try:
            graph = build(Network(**keys))
        except ExpressiveError:
            continue
        if decodes(keys, layers):
            accepted += 1
            inputs = list(product(range(2), repeat=graph.size))
            assert len({sets_of_views(graph, layers, each) for each in inputs}) == len(inputs), keys
    assert accepted >= 25


def test_decoding_has_a_channel_for_each_view_and_one_more():
    assert decodes(PADDED, 1) == [4 * 2**4 + 1]
    assert decodes(ONE_LAYER | {"pooling": "average", "templates": 3}, 0) == [3 * 3**3 + 1]


LATER = ONE_LAYER | {"pooling": ["max", "none"], "kernel": [3, 1]}
# The second layer has no padding, and knows the edge only from the first.
MARKED = SHARED | {"patches": 6, "bias": True, "kernel": [2, 3, "full"], "padding": [[1, 0], 0, 0]}
MARKED |= {"window": [2, 2, 1], "pool_stride": [1, 2, 1]}
PAIRS = SHARED | {"patches": 2, "bias": True, "kernel": [1, "full"], "padding": [[1, 0], 0], "window": [2, 1]}
OVERLAPPING = PAIRS | {"kernel": [2, "full"], "padding": [[2, 0], 0], "pool_stride": 1}
WIDE = PAIRS | {"patches": 4, "kernel": [3, "full"], "padding": [2, 0]}


@pytest.mark.parametrize(
    ("keys", "layer", "change"),
    [
        (PADDED, 1, {"activation": ["linear", "relu"]}),
        (PADDED, 1, {"activation": ["relu", "z*z"]}),
        (PADDED, 1, {"pooling": ["min(a, b)", "max"]}),
        (PADDED, 1, {"pooling": ["max", "product"], "activation": "relu"}),
        (PADDED, 1, {"groups": [1, 2]}),
        (PADDED, 1, {"geometry": "mirror"}),
        (PADDED, 1, {"kernel": [3, 1]}),
        (ONE_LAYER | {"bias": True, "padding": 2}, 0, {"bias": False}),
        (LATER, 0, {"activation": ["relu", "min(z, 0)"]}),
        (LATER, 0, {"padding": [1, [1, 0]], "stride": [1, 2]}),
        (LATER | {"pooling": ["max", "none", "none"], "kernel": [3, 1, "full"]}, 0, {"padding": [1, 1, 0]}),
        (PAIRS, 1, {"dilation": [2, 1]}),
        (PAIRS, 1, {"pool_stride": 1}),
        (OVERLAPPING, 1, {"stride": [2, 1]}),
        (WIDE, 1, {"dilation": [2, 1], "pool_stride": [3, 1]}),
        (LATER | {"kernel": [3, "full"]}, 0, {"window": [2, 1]}),
        (MARKED, 2, {"padding": [[0, 1], 0, 0]}),
        (MARKED, 2, {"pool_padding": [[1, 0], 0, 0]}),
        (MARKED, 2, {"padding": [[1, 2], 0, 0]}),
    ],
)
def test_decoding_needs_each_hypothesis(keys, layer, change):
    assert decodes(keys, layer) and not decodes(keys | change, layer)


@pytest.mark.parametrize("layer", [-1, -2, 2])
def test_decoding_needs_a_layer_of_the_network(layer):
    assert not decodes(PADDED, layer)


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
