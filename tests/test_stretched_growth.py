"""Growth in stretched families: real members with up to four copies, and their ranks by brute force."""

import random
from collections import Counter
from dataclasses import replace
from itertools import product

import brute
import numpy as np
import pytest

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.facts import ExponentialRank
from expressive.checker.graph.family import find_family
from expressive.checker.graph.graph import build
from expressive.checker.graph.stretched import Stretched
from expressive.checker.rules.family import Family
from expressive.checker.rules.family.copies import Entry, InCopies
from expressive.search.bounds import attempt
from expressive.search.depth.copies import proposed_copies

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SMALL = {"patches": 4, "templates": 2, "channels": 2}
RNN, CELL = {"kind": "rnn"}, {"geometry": "recurrent", "shared": True}
STEM = {"name": "stem", "kernel": 2}


def head(pooling, **keys):
    return {"pooling": pooling, "window": "global", **keys}


def residual(pooling):
    return [STEM, {"name": "branch"}, head(pooling, kernel="none", join="sum") | {"from": ["stem", "branch"]}]


def grows(net, tests=None):
    facts = attempt(build(net), Family(tests))
    return bool(facts and facts.of(ExponentialRank))


def accepted_copies(net):
    family = find_family(build(net))
    proposed = proposed_copies(family) if isinstance(family, Stretched) else ()
    return next((tests for tests in proposed if grows(net, tests)), None)


def weights_of(net, matrices):
    """Each slot has the same entries at every position."""
    *layers, [output] = ([{"fill": 0, "set": [list(entry) for entry in entries]}] for entries in matrices)
    counts = (len(shapes) for shapes in brute.weight_shapes(net))
    return {"layers": [slot * count for slot, count in zip(layers, counts)], "output": output}


def rank_of_copies(net, weights, tile, starts, fixed=(), spacing=1):
    """The rank over all settings of the copies. `fixed` has the start and the bits of others."""
    inputs = []
    for xs, ys in product(product((0, 1), repeat=len(starts)), repeat=2):
        patches = np.zeros(net.size, int)
        for start, x, y in [*zip(starts, xs, ys), *fixed]:
            for place, symbol in enumerate(tile):
                patches[start + place * spacing] = {"0": 0, "1": 1, "x": x, "y": y}[symbol]
        inputs.append(patches.tolist())
    scores = np.array(brute.scores(net, weights, inputs), dtype=object)
    return brute.matrix_rank(scores.reshape(2 ** len(starts), -1))


def altered(rng, tests):
    """Other entries in one matrix, or another tile."""
    if rng.random() < 0.3:
        return replace(tests, tile=tuple(rng.choices("01xy", k=rng.randint(2, 4))))
    matrices, slot = list(tests.matrices), rng.randrange(len(tests.matrices))
    matrices[slot] += (Entry(rng.randrange(2), rng.randrange(2), rng.choice([-1, 0, 1, 2])),)
    return replace(tests, matrices=tuple(matrices))


@pytest.mark.parametrize(("pooling", "verdict"), [("product", "complete"), ("max", "incomplete")])
@pytest.mark.parametrize("keys", [RNN, RNN | {"layers": 2, "bias": True}, CELL, {"shared": True}])
def test_the_verdict_against_the_shallow_rival(keys, pooling, verdict):
    wiring = {"layer": residual(pooling)} if keys == {"shared": True} else {"pooling": pooling}
    found = expressive.depth_efficiency(Network(**SMALL, **keys, **wiring), pooling, max_side=1)
    assert found.efficiency == verdict and expressive.check(found).valid


# Recurrences.


@pytest.mark.parametrize(
    "keys",
    [
        RNN | {"pooling": "product"},
        RNN | {"pooling": ["product", "max"], "activation": "relu", "shared": False},
        CELL | {"pooling": "min(a, b)"},
    ],
)
def test_accepted_copies_in_a_recurrence_multiply_the_rank(keys):
    rng, net, outcomes = random.Random(0), Network(**SMALL, **keys), Counter()
    proposed = accepted_copies(net)
    for tests in [proposed, *(altered(rng, proposed) for _ in range(25))]:
        is_accepted, length = grows(net, tests), len(tests.tile)
        outcomes[is_accepted] += 1
        for copies in (1, 2, 3, 4) if tests is proposed else (3,) * is_accepted:
            member = net.replace(patches=(copies + 1) * length + 3 + rng.randrange(length))
            starts = range(length, (copies + 1) * length, length)
            rank = rank_of_copies(member, weights_of(member, tests.matrices), tests.tile, starts)
            assert rank >= 2**copies - 1
    assert min(outcomes[True], outcomes[False]) > 3


@pytest.mark.parametrize("keys", [RNN, RNN | {"layers": 2}, CELL])
@pytest.mark.parametrize(
    ("pooling", "activation", "scale", "levels"),
    [
        ("max", "relu", 1, (4, 1)),
        ("max", "max(z, -z)", 1, (4, 1)),
        ("sum", "relu", 1, (6, 3)),
        ("average", "relu", 2, (6, 3)),
    ],
)
def test_a_state_that_escapes_has_an_exponential_rank(keys, pooling, activation, scale, levels):
    net = Network(**SMALL, **keys, pooling=pooling, activation=activation)
    assert grows(net) and not grows(net.replace(channels=1))
    of_patch = [(0, None, 2 * scale), *((1, bit, level * scale) for bit, level in enumerate(levels))]
    of_state, copy = [(0, 0, 2 * scale), (0, 1, -scale)], [(0, 0, 1)]
    matrices = [of_patch, of_state, *[copy, []] * (keys.get("layers", 1) - 1), copy]
    for copies, lead in (2, 3), (4, 5):
        member = net.replace(patches=lead + 3 * copies + 1)
        starts = range(lead, lead + 3 * copies, 3)
        assert rank_of_copies(member, weights_of(member, matrices), "xy0", starts) >= 2 ** (copies - 1)


# Layer lists.


def random_list(rng):
    """Two branches with any strides and padding, and a global head. They may not fit."""
    sliding = {
        "kernel": [1, 2, 2, 3],
        "stride": [1, 1, 2],
        "padding": ["same", "same", 0],
        "pooling": ["none", "none", "max", "average", "product"],
        "activation": ["relu", "linear"],
    }
    left, right = ({key: rng.choice(values) for key, values in sliding.items()} for _ in range(2))
    joined = {"from": ["left", "right"], "join": rng.choice(["sum", "max", "product", "concat"])}
    tables = [
        {"name": "left", **left},
        {"name": "right", "from": [rng.choice(["input", "left"])], **right},
        joined | head(rng.choice(["max", "min(a, b)", "product"])),
    ]
    return Network(**SMALL | {"patches": rng.randint(3, 7)}, shared=True, layer=tables)


def rank_under_a_head(net, tests, copies):
    """The best over the settings of one further copy, which a maximum or a minimum needs."""
    [step] = find_family(build(net)).step
    period = 8 * step
    member = net.replace(patches=net.size + (copies + 2) * period)
    *starts, further = range(period, (copies + 2) * period, period)
    weights = weights_of(member, [*tests.matrices[:-1], [(0, 0, 1)]])
    for bits in product((0, 1), repeat=2):
        yield rank_of_copies(member, weights, tests.tile, starts, [(further, *bits)])


def test_accepted_copies_under_a_head_multiply_the_rank():
    rng, outcomes = random.Random(0), Counter()
    while outcomes["proposed"] < 8:
        try:
            net = random_list(rng)
        except ExpressiveError:
            continue
        if proposed := accepted_copies(net):
            for kind, tests in ("proposed", proposed), ("altered", altered(rng, proposed)):
                if grows(net, tests):
                    outcomes[kind] += 1
                    assert any(rank >= 7 for rank in rank_under_a_head(net, tests, copies=3))
    assert 0 < outcomes["altered"] < 8


@pytest.mark.parametrize("copies", [1, 2, 4])
def test_copies_in_an_image(copies):
    net = Network(**SMALL | {"patches": [2, 3]}, shared=True, layer=[{"kernel": "2x1"}, head("product")])
    tests = accepted_copies(net)
    assert tests.axis == 0
    member = net.replace(patches=[3 * copies + 2, 3 * copies + 3])
    width = member.shape[1]
    weights = weights_of(member, [*tests.matrices[:-1], [(0, 0, 1)]])
    starts = [width + copy for copy in range(copies)]
    assert rank_of_copies(member, weights, tests.tile, starts, spacing=width) == 2**copies


ALARM = [(0, 1, 1), (0, 2, -1), (1, None, 1)]  # Tap 0 is 1 and tap 1 is not 0. Channel 1 is constant.
BOTH = [(0, 0, 1), (1, 1, 1)]


@pytest.mark.parametrize(
    ("tables", "matrices"),
    [
        (residual("max"), [ALARM, BOTH]),
        ([*residual("average"), {}], [ALARM, BOTH, [(0, 0, -1000), (0, 1, 1)]]),
        ([STEM, head("sum", channels=1), {"bias": True}], [ALARM, BOTH[:1], [(0, 0, -1), (0, 1, 1)]]),
    ],
)
def test_alarms_that_a_maximum_or_a_threshold_gathers(tables, matrices):
    net = Network(**SMALL, activation="relu", layer=tables)
    assert grows(net)
    for copies in 1, 4:
        member = net.replace(patches=3 * copies + 2)
        weights = weights_of(member, [*matrices, [(0, 0, 1)]])
        assert rank_of_copies(member, weights, "xy", range(1, 3 * copies, 3)) >= 2**copies - 1


def test_alarms_lie_where_the_head_hears_them():
    """The padded stride reads only odd positions, so none at a multiple of the step."""
    tables = [STEM, {"stride": 2, "padding": 1}, head("max")]
    net = Network(**SMALL | {"patches": 14}, activation="relu", layer=tables)
    weights = weights_of(net, [ALARM, BOTH, BOTH, [(0, 0, 1)]])
    assert grows(net) and find_family(build(net)).step == (2,)
    assert [rank_of_copies(net, weights, "xy", range(start, 12, 4)) for start in (2, 3)] == [0, 7]


@pytest.mark.parametrize(
    ("tables", "levels"),
    [([STEM, head("max"), {"activation": "relu"}], (-4, -1)), ([STEM, head("product")], (0, 1))],
)
def test_copies_that_leave_a_constant_score_are_rejected(tables, levels):
    """A later ReLU hides a negative maximum, and a background of zero hides a product."""
    net = Network(**SMALL | {"patches": 12, "channels": 1}, activation="linear", layer=tables)
    stem = tuple(Entry(0, column, levels[column % 2]) for column in range(4))
    matrices = (stem, *[(Entry(0, 0, 1),)] * len(tables))
    assert rank_of_copies(net, weights_of(net, matrices), "xy", [3, 7]) == 0
    assert not grows(net, InCopies(matrices, ("x", "y")))


@pytest.mark.parametrize(
    "keys", [RNN | {"pooling": "product"}, RNN | {"pooling": "max"}, {"layer": residual("max")}]
)
def test_no_construction_is_for_short_weights(keys):
    net = Network(**SMALL, **keys)
    tests = accepted_copies(net)
    assert grows(net, tests) and not grows(net.replace(weight_bits=2), tests)


def test_a_fully_connected_head_compares_two_numbers():
    tables = [{"name": "branch"}, {"from": ["input", "branch"], "join": "sum", "kernel": "full"}]
    net = Network(**SMALL | {"patches": 8}, activation="relu", layer=tables)
    assert grows(net)
    digits = [(0, 2 * patch, (-1) ** patch * 2 ** (patch // 2)) for patch in range(net.size)]
    weights = weights_of(net, [[(0, 0, 1)], digits, [(0, 0, 1)]])
    assert rank_of_copies(net, weights, "xy", range(0, 8, 2)) == 15


@pytest.mark.parametrize(
    "keys",
    [
        {"layer": residual("average")},
        {"layer": [*residual("average"), {"activation": "linear"}]},
        {"layer": [STEM, head("sum", channels=1), {}]},
        {"layer": [{"kernel": 1}, head("max")]},
        {"layer": [{"kernel": 1}, head("product")]},
        {"layer": [STEM, head("max"), {"padding": 1, "stride": 3}]},
        {"layer": [STEM, head("product"), {"activation": "0*z"}]},
        {"layer": residual("max"), "output_activation": "min(z, 0)*0"},
        {"layer": residual("max"), "templates": 1},
        RNN | {"pooling": "product", "channels": 1},
        RNN | {"pooling": "sum", "activation": "linear"},
        {"kind": "attention", "activation": None},
    ],
)
def test_a_rank_that_cannot_grow_is_not_said_to(keys):
    """Each of these has a constant score, or a rank that is at most a polynomial."""
    net = Network(**SMALL | {"activation": "relu"} | keys)
    assert not grows(net) and accepted_copies(net) is None


@pytest.mark.parametrize(
    "changes",
    [{"axis": 1}, {"axis": -1}, {"tile": ()}, {"matrices": ()}, {"matrices": ((Entry(0, -1, 1),),) * 3}],
)
def test_evidence_that_does_not_fit_is_rejected(changes):
    net = Network(**SMALL, **RNN, pooling="product")
    tests = accepted_copies(net)
    assert isinstance(tests, InCopies) and not grows(net, replace(tests, **changes))
    assert not grows(Network(**SMALL, pooling="product"), tests)
