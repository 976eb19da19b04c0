"""An export that is said to run exactly does so in onnxruntime, on every input."""

import random
import warnings
from fractions import Fraction
from itertools import product

import brute
import numpy as np
import onnxruntime
import pytest

import expressive
from expressive.api.export import export


def scores(model, net, inputs):
    images = np.eye(net.templates, dtype=np.float32)[np.array(inputs)].swapaxes(1, 2)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [found] = session.run(None, {"input": images.reshape(len(inputs), -1, *net.shape)})
    return [Fraction(score) for score in found[:, 0].tolist()]


def all_inputs(net):
    return list(product(range(net.templates), repeat=net.size))


@pytest.mark.parametrize("pooling", ["product", "max"])
def test_a_witness_of_two_bits_shows_its_rank_in_float32(pooling):
    net = expressive.Network(patches=6, templates=3, channels=3, pooling=pooling, weight_bits=2)
    result = export(net, witness=True)
    assert result.runs_exactly and "exact on every one-hot input" in str(result)
    grid = np.reshape(scores(result.model, net, all_inputs(net)), [3] * 6)
    assert brute.tensor_rank(grid, [0, 2, 4]) == 27
    assert expressive.read_model(expressive.to_onnx(expressive.rank(net))).network == net


def rank_in_onnxruntime(model, net, inputs):
    matrix = np.reshape(scores(model, net, inputs.reshape(-1, net.size)), inputs.shape[:2])
    return brute.tensor_rank(matrix, [0])


def test_the_witness_of_a_cnn_shows_the_rank_of_its_first_tiles_in_float32():
    keys = {"patches": "32x32", "templates": 3, "channels": 16, "kernel": 3, "pooling": "max", "shared": True}
    net = expressive.Network(**keys, weight_bits=2)
    result = export(net, witness=True, rows="left-right")
    assert result.runs_exactly and len(result.witness_inputs.rows) == 64
    assert rank_in_onnxruntime(result.model, net, result.witness_inputs.corner(27)) == 27


@pytest.mark.parametrize("bits", [2, None])
def test_a_witness_reaches_its_bound_on_its_inputs(bits):
    rng, rules = random.Random(1), set()
    for turn in range(24):
        draw = [brute.random_wiring, brute.random_kind, brute.random_network][turn % 3]
        net = draw(rng, entries=64, weight_bits=bits)
        found = expressive.rank(net, brute.random_rows(rng, net))
        if found.witness is not None:
            inputs = found.witness_inputs().corner(64)
            values = brute.scores(net, found.witness().describe(), inputs.reshape(-1, net.size).tolist())
            assert brute.tensor_rank(np.reshape(values, inputs.shape[:2]), [0]) >= found.lower, net
            rules |= {item["rule"] for item in found.certificate()["evidence"]}
    assert {"minor", "routing"} <= rules


def test_a_witness_in_another_network_has_no_inputs_that_show_its_rank():
    found = expressive.rank(patches=4, templates=2, channels=2, pooling="product", weight_bits=2)
    assert export(found).witness_inputs and export(found, pooling="sum").witness_inputs is None


def test_what_is_said_to_run_exactly_does():
    rng, verdicts = random.Random(0), []
    for turn in range(45):
        draw = [brute.random_wiring, brute.random_kind, brute.random_network][turn % 3]
        net = draw(rng, entries=32, **{"general": True} if turn % 3 == 2 else {})
        size = rng.choice([1, 2, 9, 99, 4097])
        weights = brute.random_weights(
            rng, net, lambda size=size: rng.randint(-size, size) / rng.choice([1, 2])
        )
        try:
            result = export(net, weights)
        except expressive.ExpressiveError as fault:
            assert "the limit of float32" in str(fault)
            continue
        is_exact = scores(result.model, net, all_inputs(net)) == brute.scores(net, weights, all_inputs(net))
        assert is_exact or not result.runs_exactly, net
        verdicts.append((result.runs_exactly, is_exact))
    assert verdicts.count((True, True)) >= 10 and verdicts.count((False, False)) >= 5


def test_short_weights_that_may_round_say_so():
    keys = {"patches": 4, "templates": 2, "channels": 1, "window": "global", "weight_bits": 8}
    net, weights = expressive.Network(**keys, pooling="product"), {"layers": [[[[1, 127]]]], "output": [1]}
    with pytest.warns(UserWarning, match="not proved that float32 holds every value"):
        model = expressive.to_onnx(net, weights)
    assert scores(model, net, [[1, 1, 1, 1]]) != [127**4]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        expressive.to_onnx(net, weights, dtype="float64")
    assert not export(net.replace(pooling="average", patches=3), weights).runs_exactly
