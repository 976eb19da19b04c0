"""The rule `recovery` and unlimited channels, by brute force and on networks that miss one hypothesis."""

import random
from contextlib import suppress
from itertools import product
from math import prod
from pathlib import Path

import brute
import numpy as np
import pytest
from colours import tells_all_inputs_apart
from recovery_cases import (
    ACTIVATIONS,
    SMOOTH,
    drawn_channels_span,
    random_blocks,
    random_small,
)

import expressive
from expressive import Network
from expressive.checker.graph.graph import build
from expressive.checker.graph.widening import widening_of
from expressive.checker.rules.recovery.matching import Window, agreeing_cells
from expressive.checker.rules.recovery.sliding import is_recovered_along_axes
from expressive.search.universality.recovery import recovery

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RESIDUAL = Path(__file__).parents[1] / "examples/residual.toml"
SHARED = {"patches": 12, "templates": 2, "channels": 2, "shared": True, "activation": "relu"}
POOLED = {"kernel": 3, "pooling": "max"}
HEAD = {"kernel": "full"}


def recovers(*tables, **keys):
    return recovery(build(Network(**SHARED | keys, layer=list(tables)))) is not None


def test_no_recovered_network_gives_two_inputs_one_score():
    accepted = 0
    for seed in range(150):
        net = random_blocks(random.Random(seed), [5, 6, 7, [2, 3], [2, 4]], ACTIVATIONS + SMOOTH)
        if recovery(build(net)):
            accepted += 1
            assert tells_all_inputs_apart(build(net)), net
    assert accepted >= 25


def test_drawn_channels_span_what_is_recovered():
    """Drawn weights of a recurrence forget its first steps, so it has a test of its own."""
    nets = (random_small(random.Random(seed)) for seed in range(120))
    recovered = [net for net in nets if net.kind != "rnn" and recovery(build(net))]
    assert len(recovered) >= 15
    assert [net for net in recovered if not drawn_channels_span(build(net))] == []


def test_a_deep_recurrence_of_sums_shifts_its_input_along_and_then_looks_it_up():
    net = Network(kind="rnn", patches=4, templates=2, channels=[8, 16], pooling="sum")
    assert recovery(build(net)) and not recovery(build(net.replace(channels=[8])))
    inputs = list(product(range(2), repeat=4))
    tests = [
        [(t == x[3 - age]) - 1 + (age == 0 and t == x[3]) for age in range(4) for t in (0, 1)] for x in inputs
    ]
    layers = [np.eye(8, 2, dtype=int), np.eye(8, k=-2, dtype=int), np.array(tests), np.zeros((16, 16), int)]
    wanted = random.Random(0).sample(range(99), 16)
    weights = {"layers": [[matrix.tolist()] for matrix in layers], "output": wanted}
    assert brute.scores(net, weights, inputs) == wanted


@pytest.mark.parametrize("counts", [False, True])
def test_the_cells_that_are_said_to_agree_do(counts):
    settled = 0
    for seed in range(60):
        rng = random.Random(seed)
        taps, stride = rng.choice([(2, 1), (3, 1), (3, 1), (3, 2), (4, 1)])
        views = tuple(tuple(range(k * stride, k * stride + taps)) for k in range(rng.choice([2, 2, 3])))
        known = [rng.random() < 0.5 for _ in range(views[-1][-1] + 1)]
        cells = agreeing_cells(Window((views,), tuple(known), counts))
        settled += len(cells) > sum(known)
        seen = {}
        for x in product(range(3 if len(known) < 6 else 2), repeat=len(known)):
            held = sorted(tuple(x[cell] for cell in view) for view in views)
            key = tuple(held) if counts else frozenset(held), tuple(np.compress(known, x))
            assert seen.setdefault(key, [x[cell] for cell in cells]) == [x[cell] for cell in cells]
    assert settled >= 10


def test_the_stem_of_a_resnet_loses_nothing_but_that_of_a_shufflenet_does():
    stem = {"stride": 2, "pooling": "max", "window": 3, "pool_stride": 2, "pool_padding": 1}
    stem |= {"short_windows": False}
    assert recovers(stem | {"kernel": 7, "padding": 3}, HEAD, patches=[24, 24])
    assert not recovers(stem | {"kernel": 3, "padding": 1}, HEAD, patches=[24, 24])


def random_convolution(rng):
    kernel, window = rng.randint(1, 5), rng.randint(1, 3)
    table = {"kernel": kernel, "padding": rng.randint(0, kernel), "pooling": "max", "window": window}
    options = {"stride": 2, "dilation": 2, "pool_stride": 1, "pool_padding": window - 1}
    return table | {key: value for key, value in options.items() if rng.random() < 0.2}


def test_a_chain_that_is_recovered_along_its_axes_tells_all_inputs_apart():
    verdicts = []
    for seed in range(300):
        rng = random.Random(seed)
        tables = [random_convolution(rng) for _ in range(rng.randint(1, 2))]
        keys = {"patches": rng.choice([6, 7, 8, [2, 4]]), "bias": True, "layer": [*tables, HEAD]}
        with suppress(expressive.ExpressiveError):
            graph = build(Network(**SHARED | keys))
            verdicts.append(is_recovered_along_axes(graph))
            assert not verdicts[-1] or tells_all_inputs_apart(graph), keys
    assert min(verdicts.count(True), verdicts.count(False)) >= 50


LINEAR = {"activation": "linear"}
SPREAD = {"pooling": "average", "window": 20, "pool_padding": 19, "pool_stride": 1, "count_padding": True}


@pytest.mark.parametrize(
    ("patches", "tables", "reader", "positions"),
    [
        ([400], [POOLED | {"kernel": 161, "window": 80}, HEAD], 1, 400),
        ([48, 48], [POOLED | {"kernel": 19, "window": 9}, HEAD], 1, 48 * 48),
        ([5], [HEAD, SPREAD | LINEAR, HEAD | LINEAR], 0, 1),
    ],
)
def test_a_certificate_with_the_rule_decoding_checks(patches, tables, reader, positions):
    network = SHARED | {"patches": patches, "layer": tables}
    width = positions * 2 ** prod(patches) + 1
    statement = {"kind": "universality", "universal": True, "channels": str(width), "widths_suffice": None}
    certificate = {"format": "expressive-certificate", "version": 2, "network": network}
    certificate |= {"statement": statement, "evidence": [{"rule": "decoding", "layer": reader}]}
    assert expressive.check(certificate).valid
    assert recovery(build(Network(**network))).value == width


BRANCHES = [{"name": "a"}, {"name": "b", "from": ["input"]}]
LRN = {"kernel": "none", "activation": "lrn"}


@pytest.mark.parametrize(
    ("tables", "place", "change"),
    [
        ([POOLED, HEAD], 0, {"kernel": 1}),
        ([POOLED, HEAD], 0, {"padding": 0}),
        ([POOLED, HEAD], 0, {"activation": "linear"}),
        ([POOLED, HEAD], 0, {"pooling": "min(a, b)"}),
        ([POOLED, HEAD], 0, {"groups": 2}),
        ([POOLED, HEAD], 1, {"activation": "z*z"}),
        ([POOLED, HEAD], 1, {"activation": "max(z, z)"}),
        ([POOLED, HEAD], 1, {"activation": "lrn"}),
        ([POOLED, HEAD | {"activation": "tanh"}], 0, {"activation": "0*z + 1"}),
        ([POOLED | {"pooling": "average"}, HEAD], 0, {"kernel": 2, "stride": 2}),
        ([POOLED, LRN, HEAD], 1, {"activation": "min(z, 0)"}),
        ([{"kernel": 23, "pooling": "average", "window": "global"}], 0, {"kernel": 11}),
        ([*BRANCHES, {"from": ["a", "b"], "join": "sum"}, HEAD], 1, {"weights": "a"}),
        ([*BRANCHES, {"from": ["a", "b"], "join": "concat"}, HEAD], 2, {"take": [0, 2]}),
    ],
)
def test_each_hypothesis_is_needed(tables, place, change):
    changed = [table | change if index == place else table for index, table in enumerate(tables)]
    assert recovers(*tables) and not recovers(*changed)


def test_a_chain_has_a_channel_for_each_view_and_one_more():
    net = Network(**SHARED | POOLED | {"patches": 4})
    found = expressive.universality(net)
    assert (found.channels, found.factor) == (4 * 2**4 + 1, None)


@pytest.mark.parametrize(("side", "universal"), [(4, True), (7, True), (8, False)])
def test_the_residual_block_is_universal_while_one_position_sees_everything(side, universal):
    found = expressive.universality(RESIDUAL, patches=[side, side])
    assert found.universal is universal and expressive.check(found).valid
    if universal:
        assert found.channels == 4 * found.factor
        assert "times as wide" in str(found) and "With every layer" in expressive.check(found).statement


@pytest.mark.parametrize(
    ("tables", "pinned"),
    [
        ([{"name": "a"}, {"name": "b"}, {"from": ["a", "b"], "join": "sum"}], ()),
        ([{"name": "a"}, {"name": "b"}, {"from": ["input", "b"], "join": "sum"}], (1,)),
        ([{"name": "a"}, {"from": ["input", "a"], "join": "concat"}], ()),
        ([{"name": "a"}, {"from": ["input", "a"], "join": "concat", "groups": 2}], (0,)),
        ([{"name": "a"}, {"take": [1]}], (0,)),
        ([{"name": "a"}, {"weights": "a"}], (0, 1)),
        ([{"name": "a"}, {"name": "b"}, {"weights": "b"}], ()),
    ],
)
def test_which_widths_are_pinned(tables, pinned):
    assert widening_of(build(Network(**SHARED, layer=[*tables, HEAD]))).pinned == pinned


def test_every_layer_list_can_be_widened_and_keeps_its_pinned_widths():
    for seed in range(150):
        rng = random.Random(seed)
        net = brute.random_wiring(rng) if seed % 2 else random_blocks(rng, [4, 6])
        widening = widening_of(build(net))
        if widening.by_factor:
            wide = widening.at_least(3 * widening.step).channels
            assert all(wide[layer] == 3 * net.channels[layer] for layer in widening.free)
            assert all(wide[layer] == net.channels[layer] for layer in widening.pinned)


def test_the_words_name_the_pinned_layers():
    found = expressive.universality(
        **SHARED, layer=[{"name": "a"}, {"from": ["input", "a"], "join": "sum"}, HEAD]
    )
    assert found.universal and found.pinned == (0,)
    assert "the pinned layers (0) as they are" in expressive.check(found).statement


def test_a_list_that_is_all_pinned_is_universal_with_its_own_widths():
    tables = [{"name": "a"}, {"from": ["input", "a"], "join": "sum", "kernel": "none"}]
    found = expressive.universality(**SHARED | {"patches": 1}, layer=tables)
    assert (found.factor, found.widths_suffice) == (1, True) and expressive.check(found).valid
    weights = {"layers": [[[[0, 0], [0, 0]]]], "output": [5, -7]}
    assert brute.scores(found.network, weights, [(0,), (1,)]) == [5, -7]


def test_no_factor_is_said_to_be_enough_for_short_weights():
    assert expressive.universality(RESIDUAL, patches=[2, 2]).factor
    found = expressive.universality(RESIDUAL, patches=[2, 2], weight_bits=2)
    assert (found.universal, found.channels, found.factor) == (None, None, None)


@pytest.mark.parametrize(("activation", "is_onto"), [("z**3", True), ("max(z, z/2)", True), ("z**2", False)])
def test_an_output_activation_that_is_onto_keeps_a_yes(activation, is_onto):
    found = expressive.universality(**SHARED, layer=[POOLED, HEAD], output_activation=activation)
    assert (found.universal is True) is is_onto
    assert expressive.check(found).valid


def test_drawn_channels_decide_attention():
    keys = {"kind": "attention", "patches": 3, "templates": 2, "channels": [2, 2], "heads": 2}
    found = expressive.universality(**keys)
    assert found.universal and found.channels % 2 == 0 and expressive.check(found).valid
    wanted = np.arange(8).reshape(2, 2, 2) ** 3
    made = expressive.realize(tensor=wanted, **keys)
    assert (brute.tensor(made.network, made.weights) == wanted).all()


def test_parity_needs_one_recurrent_channel():
    made = expressive.realize(tensor="parity", kind="rnn", patches=8, templates=2, pooling="product")
    assert made.network.channels == (1,)
    assert (brute.tensor(made.network, made.weights) == (-1) ** np.indices([2] * 8).sum(axis=0)).all()
