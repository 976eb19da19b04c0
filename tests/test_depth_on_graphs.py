"""The verdict at one size, boxes and families on any graph, and the dense rival, against brute force."""

import random
import re
from collections import Counter
from itertools import chain, product

import brute
import numpy as np
import pytest
from test_counterexample import feels_every_patch, point

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.analysis.up_to_factor import depth_of_model
from expressive.checker.graph.family import find_family
from expressive.checker.graph.graph import build
from expressive.checker.graph.stretched import Stretched
from expressive.checker.graph.weights import dense
from expressive.checker.statements.rival import rank_per_channel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AVERAGE = {"pooling": "average", "window": "global"}
MLP = {"patches": 8, "templates": 2, "channels": 2, "kernel": "full", "pooling": "none", "layers": 2}


def residual(pooling="max", **changes):
    """A stem that pools, one block whose branch is linear, and a final average."""
    tables = [
        {"name": "stem", "pooling": pooling},
        {"name": "branch", "activation": "linear"},
        {"from": ["stem", "branch"], "join": "sum", "kernel": "none", **AVERAGE},
    ]
    keys = {"patches": 6, "templates": 2, "channels": 2, "kernel": 3, "shared": True, "bias": True}
    return Network(**keys | {"activation": "relu", "layer": tables} | changes)


def is_accepted(found, **changes):
    certificate = found.certificate()
    return checker.check(certificate | {"statement": certificate["statement"] | changes}).valid


def confirm_box(found, rng):
    """The centre and a corner equal their twins, and are constant exactly if the box says so."""
    net, twin = found.network, found.twin
    assert expressive.check(found).valid
    assert (brute.tensor(net, found.weights) == brute.tensor(twin.network, twin.weights)).all()
    weights = point(rng, net, found.box.lower, found.box.upper, corner=True)
    grid, twin = brute.tensor(net, weights), found.twin_of(weights)
    assert (grid == brute.tensor(twin.network, twin.weights)).all()
    assert feels_every_patch(grid) or not found.every_patch
    values = len(set(grid.flat))
    assert values == {"dead": 1, "pattern": 2}.get(found.shape, values)


# At this size.


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"kind": "rnn", "layers": 2, "pooling": "product"}, "complete"),
        ({"tree": [[[0, 1], [2, 3]], [[4, 5], [6, 7]]], "pooling": "product"}, "complete"),
        ({"tree": [[[0, 1], [2, 3]], [[4, 5], [6, 7]]], "pooling": "average"}, "incomplete"),
        ({"pooling": "max"}, "incomplete"),
        ({"pooling": "product", "window": "global"}, None),
    ],
)
def test_only_the_true_verdict_at_this_size_is_accepted(keys, verdict):
    found = expressive.depth_efficiency(**{"patches": 8, "templates": 3, "channels": 3} | keys, max_side=81)
    accepted = [each for each in ("complete", "incomplete") if is_accepted(found, at_this_size=each)]
    assert accepted == ([found.at_this_size] if found.at_this_size else [])
    assert found.at_this_size == verdict
    assert not any(is_accepted(found, at_this_size=each, shallow_channels="3") for each in accepted)


def test_a_box_must_fit_into_the_width_of_the_network():
    found = expressive.counterexample(residual("max", channels=1))
    assert found.shape == "pattern" and found.twin.network.channels == (2,)
    assert found.depth.region is None or found.depth.region.shape == "dead"


def test_the_verdict_at_this_size_leads_where_there_is_no_family():
    found = expressive.depth_efficiency(
        kind="rnn", patches=8, templates=2, channels=2, layers=2, pooling="product"
    )
    assert (found.efficiency, found.to_json()["at_this_size"]) == ("unknown", "complete")
    assert str(found).index("This network has 2 channels") < str(found).index("Depth efficiency")


# Boxes.


def test_boxes_on_random_graphs_equal_their_twins():
    shapes = Counter()
    for seed in range(48):
        rng = random.Random(seed)
        if seed % 3:
            net = brute.random_wiring(rng, entries=32, activation="relu")
        else:
            kind = rng.choice(["rnn", "gnn", "trees", "cell"])
            net = brute.random_kind(rng, kind, entries=32, activation="relu")
        found = expressive.counterexample(net, max_side=8)
        assert found.found or found.depth.at_this_size != "incomplete"
        if found.found:
            confirm_box(found, rng)
            shapes[found.shape] += 1
    assert shapes["dead"] > 10 and shapes["additive"] > 1


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("pooling", "shape"), [("max", "pattern"), ("average", "additive")])
def test_a_residual_network_has_a_box_whose_score_is_not_constant(pooling, shape, shared):
    found = expressive.counterexample(residual(pooling, shared=shared), max_side=8)
    assert found.shape == shape
    for seed in range(3):
        confirm_box(found, random.Random(seed))


def test_a_bias_that_may_hide_the_pattern_is_rejected():
    certificate = expressive.counterexample(residual(), max_side=8).certificate()
    [box] = [item for item in certificate["evidence"] if item["rule"] == "box"]
    [branch] = box["lower"]["layers"][1]
    [bias] = branch["set"]
    bias[2] = -100
    assert "hide the pattern" in checker.check(certificate).reason


def test_a_relu_above_a_linear_layer_cuts_every_path():
    net = Network(patches=4, templates=2, channels=2, pooling="product", activation=["linear", "relu"])
    found = expressive.counterexample(net)
    assert found.shape == "dead"
    confirm_box(found, random.Random(0))


def test_a_constant_twin_keeps_clear_of_the_roots_of_its_activation():
    tables = [{"activation": "relu"}, {"activation": "z*(2 - z)", "pooling": "max", "window": "global"}]
    net = Network(patches=3, templates=2, channels=2, bias=True, output_bias=False, layer=tables)
    confirm_box(expressive.counterexample(net), random.Random(0))


def test_groups_that_read_only_padding_get_a_dead_box():
    table = {"kernel": 2, "dilation": 2, "padding": 1, "groups": 2, "pooling": "sum", "window": "global"}
    found = expressive.counterexample(patches=1, templates=2, channels=2, layer=[table])
    assert found.shape == "dead"
    confirm_box(found, random.Random(0))


@pytest.mark.parametrize(
    "keys",
    [{}, {"bias": True}, {"kind": "rnn"}, {"kernel": 3, "bias": True}, {"pooling": "sum", "bias": True}],
)
def test_the_words_say_how_far_a_zero_moves(keys):
    found = expressive.counterexample(
        **{"patches": 4, "templates": 2, "channels": 2, "pooling": "max"} | keys
    )
    pairs = zip(chain(*found.weights.matrices), chain(*found.box.upper.matrices))
    moves = {str(top) for centre, upper in pairs for top in dense(upper)[dense(centre) == 0]}
    assert set(re.findall(r"a zero by (\S+)", " ".join(str(found).split()))) == moves


def test_depth_points_to_the_counterexample_only_for_its_rival():
    net = Network(patches=4, templates=2, channels=2, pooling="max", window="global")
    found = expressive.depth_efficiency(net, "sum")
    assert found.efficiency == "incomplete" and not expressive.counterexample(net).found
    assert "counterexample" not in str(found)
    assert "counterexample" in str(expressive.depth_efficiency(net.replace(window=2)))


def test_a_model_that_loses_its_verdict_says_no_more_than_its_certificate():
    found = expressive.depth_efficiency(patches=4, templates=2, channels=2, pooling="sum", activation="tanh")
    assert (found.at_this_size, found.of) == ("complete", "almost-all")
    of_model = depth_of_model(found)
    assert of_model.of == "best" and "For some weights" in of_model.proved.words


def test_a_path_around_every_relu_leaves_no_box():
    tables = [
        {"name": "cut"},
        {"from": ["cut", "input"], "join": "sum", "activation": "linear", "window": "global"},
    ]
    net = Network(patches=4, templates=2, channels=2, pooling="max", window=1, layer=tables)
    assert not expressive.counterexample(net).found


# Families.


def random_tables(rng):
    """Two branches with any strides and windows, which are joined and then meet a head, if they fit."""
    sliding = {"kernel": [1, 2, 3], "stride": [1, 1, 2], "window": [1, 2, 3, "global"], "pool_stride": [1, 2]}
    left, right = ({key: rng.choice(values) for key, values in sliding.items()} for _ in range(2))
    head = rng.choice([{"window": "global"}, {"kernel": "full"}, {"window": 8}])
    tie = {"weights": "left"} if rng.random() < 0.3 else {}
    return [
        {"name": "left", "shared": rng.random() < 0.5, **left},
        {"name": "right", "from": ["input"], **right, **tie},
        {"from": ["left", "right"], "join": "sum", **head},
    ]


def test_each_member_of_a_family_is_a_network():
    rng, families = random.Random(0), 0
    for _ in range(700):
        keys = {"patches": rng.randint(1, 6), "templates": 2, "channels": 2, "pooling": "sum"}
        try:
            net = Network(**keys, shared=rng.random() < 0.5, layer=random_tables(rng))
        except ExpressiveError:
            continue
        family = find_family(build(net))
        if isinstance(family, Stretched):
            families += 1
            for k in (1, 2, 9):
                member = net.replace(patches=net.size + k * family.step[0])
                assert member.layers[-1].shape == (1,)
                assert [each.kernel[0].before for each in member.layers] == [
                    each.kernel[0].before for each in net.layers
                ]
    assert families > 50


@pytest.mark.parametrize(
    ("keys", "rival", "verdict"),
    [
        ({"kind": "rnn", "pooling": "sum", "activation": "linear"}, None, "none"),
        ({"kind": "rnn", "pooling": "average"}, None, "incomplete"),
        ({"geometry": "recurrent", "shared": True, "pooling": "sum"}, None, "incomplete"),
        ({"kind": "rnn", "pooling": "max", "layers": 2}, "sum", "incomplete"),
        ({"kind": "rnn", "pooling": "product"}, "sum", "complete"),
        ({"kind": "attention"}, "sum", "complete"),
        ({"layer": [{"kernel": 2}, AVERAGE]}, None, "incomplete"),
        ({"layer": [{"kernel": 2}, AVERAGE], "activation": "linear"}, None, "none"),
    ],
)
def test_a_shallow_sum_is_enough_exactly_where_the_verdict_says_so(keys, rival, verdict):
    net = Network(patches=3, templates=2, channels=2, **keys)
    found = expressive.depth_efficiency(net, rival)
    assert found.efficiency == verdict and expressive.check(found).valid
    rng, member = random.Random(0), net.replace(patches=5)
    draws = (brute.random_weights(rng, member) for _ in range(30))
    assert all(brute.is_additive(brute.tensor(member, weights)) for weights in draws) == (verdict == "none")


def test_one_recurrent_channel_of_sums_is_not_said_to_interact():
    """Its state is never negative, so its ReLU is always on or always off."""
    found = expressive.depth_efficiency(kind="rnn", patches=4, templates=2, channels=1, pooling="sum")
    assert found.efficiency == "unknown" and not is_accepted(found, efficiency="incomplete")


@pytest.mark.parametrize(
    ("head", "keys", "patches_in_a_term"),
    [
        ([AVERAGE], {}, 2),
        ([AVERAGE, {"activation": "z*z"}], {}, 4),
        ([AVERAGE, {}], {}, None),
        ([AVERAGE], {"output_activation": "relu"}, None),
        ([{"pooling": "max", "window": "global"}], {}, None),
        ([{"kernel": "full"}], {}, None),
    ],
)
def test_the_rank_grows_slowly_where_few_patches_meet_in_a_term(head, keys, patches_in_a_term):
    net = Network(patches=5, templates=2, channels=3, activation="relu", layer=[{"kernel": 2}, *head], **keys)
    found = expressive.depth_efficiency(net, "product", max_side=1)
    is_slow = patches_in_a_term is not None
    assert (found.rank_growth == "polynomial") == is_slow == is_accepted(found, rank_growth="polynomial")
    rng, joint_terms = random.Random(0), []
    for _ in range(40):
        grid = brute.tensor(net, brute.random_weights(rng, net))
        for axis in range((patches_in_a_term or 4) + 1):
            grid = np.diff(grid, axis=axis)
        joint_terms.append(grid.any())
    assert any(joint_terms) != is_slow


# The dense rival, and short weights.


def test_the_rank_of_a_dense_unit_of_two_bits():
    """The values of a side come from all its weights. Any activation is some table of their sums."""
    rival = build(Network(**MLP | {"patches": 4, "templates": 4, "layers": 1, "weight_bits": 2}))
    values = {sum(weights) for weights in product(range(-2, 2), repeat=2)}
    activation = {total: random.Random(total + 99).randint(1, 10**6) for total in range(-8, 5)}
    unit = np.array([[activation[u + v] for v in values] for u in values], dtype=object)
    assert brute.matrix_rank(unit) == rank_per_channel(rival, (0, 1)) == 7


@pytest.mark.parametrize(("activation", "each"), [("z*z", 3), ("z**3 + z", 4)])
def test_a_polynomial_dense_rival_falls_short_with_one_unit_fewer(activation, each):
    found = expressive.depth_efficiency(MLP | {"activation": activation, "channels": 4}, "dense")
    assert found.shallow_channels >= found.rank / each > 1 and expressive.check(found).valid
    narrow = found.rival.replace(channels=found.shallow_channels - 1)
    assert brute.rank(narrow, brute.random_weights(random.Random(0), narrow), found.rows) < found.rank


def test_a_linear_dense_rival_only_adds():
    found = expressive.depth_efficiency(patches=4, templates=2, channels=2, pooling="product", rival="dense")
    assert (found.shallow_channels, found.at_this_size) == ("infinite", "complete")
    assert expressive.check(found).valid


def test_a_dense_relu_rival_with_real_weights_names_the_flag():
    found = expressive.depth_efficiency(MLP, "dense")
    assert found.shallow_channels == 1 and "--weight-bits" in found.advice
    assert not is_accepted(found, shallow_channels="2")


@pytest.mark.parametrize("rival", [None, "dense", "sum", MLP | {"channels": 1}])
@pytest.mark.parametrize("pooling", ["product", "max"])
def test_short_weights_get_no_verdict(pooling, rival):
    found = expressive.depth_efficiency(
        patches=8, templates=2, channels=2, pooling=pooling, weight_bits=2, rival=rival
    )
    assert (found.efficiency, found.at_this_size, found.of) == ("unknown", None, "best")
    checked = expressive.check(found)
    assert found.rival.weight_bits == 2 and checked.valid
    assert "almost all" not in checked.statement + str(found)
    for verdict in ("complete", "incomplete"):
        assert not is_accepted(found, efficiency=verdict) and not is_accepted(found, at_this_size=verdict)


def test_a_rival_of_short_weights_does_not_follow_real_ones():
    net = Network(patches=4, templates=2, channels=2, pooling="sum", window="global")
    assert expressive.depth_efficiency(net).efficiency == "none"
    found = expressive.depth_efficiency(net, net.replace(weight_bits=2))
    assert found.efficiency == "unknown" and not is_accepted(found, efficiency="none")


def test_a_huge_dense_rival_is_bounded_without_its_graph():
    keys = {"patches": 256, "templates": 3, "channels": 3, "pooling": "max"}
    found = expressive.depth_efficiency(
        keys, Network(**MLP | {"patches": 256, "templates": 3, "layers": 1, "weight_bits": 8})
    )
    assert found.shallow_channels == -(-found.rank // (128 * 255 + 1)) > 2**180
    assert expressive.check(found).valid
    assert not is_accepted(found, shallow_channels=str(found.shallow_channels + 1))
