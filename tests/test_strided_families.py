"""Depth efficiency where strides or valid padding leave patches out, and where only the kernel mixes."""

import random
from itertools import product

import brute
import pytest

import expressive
from expressive import Network

CASES = [
    ({"patches": 6, "stride": 2, "padding": 1, "window": "global", "pooling": "max"}, "none"),
    ({"patches": 6, "kernel": "full", "pooling": "product"}, "none"),
    ({"patches": 16, "stride": 2, "pooling": "product", "channels": 1}, "none"),
    ({"patches": 32, "stride": 2, "pooling": "product"}, "complete"),
    ({"patches": 22, "kernel": 3, "padding": "valid", "pooling": "product"}, "complete"),
    ({"patches": "22x22", "kernel": 3, "padding": "valid", "pooling": "max"}, "incomplete"),
    ({"patches": "16x16", "kernel": 3, "stride": 2, "pooling": "average", "shared": True}, "incomplete"),
    ({"patches": 32, "kernel": 3, "stride": 2, "pooling": "max", "channels": 1}, "incomplete"),
    ({"patches": 32, "stride": 2, "pooling": "sum", "activation": "linear"}, "none"),
    ({"patches": 16, "kernel": 2, "window": "global", "pooling": "product"}, "complete"),
    ({"patches": 16, "kernel": 2, "window": "global", "pooling": "max", "shared": True}, "incomplete"),
    ({"patches": 16, "kernel": 2, "window": "global", "pooling": "sum"}, "incomplete"),
    (
        {"patches": 31, "kernel": 3, "stride": 2, "padding": 0, "window": [2, "global"], "pooling": "max"},
        "incomplete",
    ),
]


@pytest.mark.parametrize(("keys", "verdict"), CASES)
def test_the_verdict_is_certified(keys, verdict):
    found = expressive.depth_efficiency(**{"templates": 2, "channels": 2} | keys)
    assert found.efficiency == verdict and expressive.check(found).valid


@pytest.mark.parametrize(("pooling", "least"), [("product", 8), ("max", 6)])
def test_a_kernel_that_adds_neighbours_has_the_rank_of_the_proof(pooling, least):
    net = Network(
        patches=12, templates=2, channels=1, kernel=2, window="global", pooling=pooling, shared=True
    )
    weights = {"layers": [[[[1, 2, 1, 2]]]], "output": [1]}
    sides = list(product((0, 1), repeat=3))
    inputs = [[bit for x, y in zip(row, column) for bit in (x, y, 0, 0)] for row in sides for column in sides]
    scores = brute.scores(net, weights, inputs)
    assert brute.matrix_rank([scores[at : at + 8] for at in range(0, 64, 8)]) >= least


def test_each_copy_of_a_strided_cell_squares_the_rank():
    # Member k is the longest input for k layers. The first two patches of each first window are 0 and 2.
    ranks = []
    for patches, pairs in [(4, [0]), (16, [0, 8])]:
        net = Network(patches=patches, templates=2, channels=2, stride=2, pooling="product")
        weights, sides = brute.random_weights(random.Random(1), net), list(product((0, 1), repeat=len(pairs)))
        chosen = [
            dict(zip(pairs, x)) | {at + 2: bit for at, bit in zip(pairs, y)} for x in sides for y in sides
        ]
        scores = brute.scores(net, weights, [[bits.get(p, 0) for p in range(patches)] for bits in chosen])
        ranks.append(
            brute.matrix_rank([scores[at : at + len(sides)] for at in range(0, len(scores), len(sides))])
        )
    assert ranks == [2, 4]


def test_overlapping_windows_cannot_be_repeated():
    found = expressive.depth_efficiency(
        patches=7, templates=2, channels=2, pooling="product", window=3, pool_stride=2
    )
    forged = found.certificate()
    forged["statement"]["efficiency"] = "complete"
    forged["evidence"].append({"rule": "family", "tests": None})
    assert found.efficiency == "unknown" and not expressive.check(forged).valid


def test_a_pooling_counts_even_where_the_given_size_does_not_apply_it():
    found = expressive.depth_efficiency(
        patches=1, templates=2, channels=2, kernel=2, pooling="max", activation="linear"
    )
    forged = found.certificate()
    forged["statement"]["efficiency"] = "complete"
    forged["evidence"].append({"rule": "family", "tests": None})
    assert found.efficiency != "complete" and not expressive.check(forged).valid
