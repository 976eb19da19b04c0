"""The flags of the rule `tiles`, and the search for gadgets, against a forward pass that shares no code."""

import random
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod

import brute
import numpy as np
import pytest

import expressive
from expressive import Network
from expressive.checker.errors import Rejected
from expressive.checker.facts import RankAtLeast
from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import read_weights
from expressive.checker.proof import derive
from expressive.checker.rules.tiles import Tiles
from expressive.checker.rules.tiles.flags import Run
from expressive.checker.rules.tiles.inputs import Inputs, Variable
from expressive.checker.rules.tiles.values import Algebra, Flag, Table
from expressive.search.bounds import attempt
from expressive.search.rank.tiles.search import tiles_bound

PRIME = 2097143
CNN = {"templates": 3, "channels": 5, "kernel": 3, "pooling": "max", "shared": True}
SHORT = {"weight_bits": 2, "shared": True}


def choices(variables):
    return list(product(*(range(len(variable.settings)) for variable in variables)))


def shown(inputs, of_rows, of_columns):
    """The input that has these settings."""
    templates = inputs.background.tolist()
    for variables, chosen in ((inputs.variables[::2], of_rows), (inputs.variables[1::2], of_columns)):
        for variable, setting in zip(variables, chosen):
            for patch, template in zip(variable.patches, variable.settings[setting]):
                templates[patch] = template
    return templates


def submatrix(net, data, inputs):
    rows, columns = choices(inputs.variables[::2]), choices(inputs.variables[1::2])
    listed = [shown(inputs, row, column) for row in rows for column in columns]
    return np.array(brute.scores(net, data, listed), dtype=object).reshape(len(rows), -1)


def left_right(net):
    return tuple(np.flatnonzero(np.indices(net.shape)[-1] < net.shape[-1] // 2).tolist())


def random_inputs(rng, net, rows):
    columns = [patch for patch in range(net.size) if patch not in rows]
    pairs = list(zip(rng.sample(rows, len(rows)), rng.sample(columns, len(columns))))[:3]
    variables = [
        Variable((patch,), tuple((template,) for template in rng.sample(range(net.templates), 2)))
        for pair in pairs
        for patch in pair
    ]
    return Inputs(np.array(rng.choices(range(net.templates), k=net.size)), tuple(variables))


def with_groups(seed):
    """Groups, a shuffle and a concatenation, each of which moves the channels."""
    layers = [
        {"name": "first", "channels": 4},
        {"name": "second", "channels": 4, "groups": 2},
        {"from": ["first", "second"], "join": "concat", "take": [7, 0, 5, 2], "channels": 4, "groups": 4},
        {"kernel": "full", "channels": 2, "groups": 2},
    ]
    return Network(patches=4, templates=2, kernel=2, shared=seed % 8 < 4, bias=True, layer=layers)


MAKERS = [partial(brute.random_network, general=True), brute.random_wiring, brute.random_kind, with_groups]


def hear(seed):
    """Random weights and tiles. All that the run says of the score must be true on every input."""
    rng = random.Random(seed)
    net = MAKERS[seed % len(MAKERS)](seed)
    graph, rows = build(net), tuple(sorted(brute.random_rows(rng, net)))
    if graph.is_smooth or net.templates < 2:
        return "skipped"
    data = brute.random_weights(rng, net, lambda: rng.choice([-2, -1, 0, 1, 1, 1]))
    weights, inputs = read_weights(data, graph), random_inputs(rng, net, rows)
    try:
        run = Run(graph, weights, inputs, graph.nodes[-1], [0])
    except Rejected:
        return "skipped"
    [score], matrix = run.at(graph.nodes[-1].sites, 0), submatrix(net, data, inputs)
    flag = run.algebra.flag(score)
    for (i, row), (j, column) in product(enumerate(choices(inputs.variables[::2])), repeat=2):
        if isinstance(score, Table):
            assert matrix[i, j] == run.algebra.listed[score.number][2 * row[score.tile] + column[score.tile]]
        if all(passes[2 * row[tile] + column[tile]] for tile, passes in run.algebra.tests_of(flag)):
            assert matrix[i, j] == flag.passed, seed
        else:
            assert flag.low <= matrix[i, j] <= flag.high, seed
    if facts := attempt(graph, Tiles(weights, rows, inputs, PRIME, "flags")):
        assert facts.of(RankAtLeast)[0].rank <= brute.matrix_rank(matrix), seed
    return type(score).__name__


def test_what_a_run_says_of_the_score_is_true():
    met = Counter(map(hear, range(240)))
    assert met["Table"] >= 20 and met["Flag"] >= 40


def test_equal_flags_do_not_cancel():
    """They may stand for a + 2b and 2a + b."""
    flag = Flag(0b11, 0, 1, 3)
    assert Algebra().weighted_sum((1, -1), 0, (flag, flag)) == Flag(0b11, 0, -2, 2)


def two_tiles(last_row, output):
    """Each of two units tests one pair of patches for being 1 and 1."""
    layers = {"channels": [2, 1], "kernel": ["full", 1], "pooling": "none", "activation": "relu"}
    graph = build(Network(patches=4, templates=2, bias=True, **layers))
    tests = [[0, 1, 0, 0, 0, 1, 0, 0, -1], [0, 0, 0, 1, 0, 0, 0, 1, -1]]
    data = {"layers": [[tests], [[last_row]]], "output": output}
    inputs = Inputs(np.zeros(4, np.int64), tuple(Variable((at,), ((0,), (1,))) for at in (0, 2, 1, 3)))
    return graph, data, Tiles(read_weights(data, graph), (0, 1), inputs, PRIME, "flags")


@pytest.mark.parametrize(("output", "rank"), [([1, 0], 4), ([-1, 1], 3), ([0, 1], 1), ([0, 0], 0)])
def test_a_constant_beside_the_flag_may_cost_one(output, rank):
    graph, data, evidence = two_tiles([-1, -1, 1], output)
    assert derive(graph, evidence).of(RankAtLeast)[0].rank == rank == brute.rank(graph.net, data, [0, 1])


def test_the_hypotheses_of_flags():
    graph, _, added = two_tiles([1, 1, 0], [1, 0])
    _, _, good = two_tiles([-1, -1, 1], [1, 0])
    variables = good.inputs.variables
    for evidence, words in [
        (added, "not known where a test fails"),
        (replace(good, inputs=replace(good.inputs, variables=variables[:3])), "not pairs"),
        (replace(good, inputs=replace(good.inputs, variables=variables[::-1])), "not pairs"),
        (replace(good, weights=replace(good.weights, F=np.ones((2, 2), np.int64))), "one-hot"),
        (two_tiles([-(2**2000), -1, 1], [1, 0])[2], "too many digits"),
    ]:
        with pytest.raises(Rejected, match=words):
            derive(graph, evidence)


def layer_list(*layers, **keys):
    return {"patches": 12, "templates": 2, "channels": 4, "kernel": 3, "layer": list(layers)} | SHORT | keys


END = {"pooling": "max", "window": "global"}, {"kernel": 1}
JOIN = {"from": ["a", "b"], "kernel": "none"}
PATH = {"kind": "gnn", "patches": 12, "edges": [[at, at + 1] for at in range(11)], "layers": 3, "channels": 3}
CROSSING = (0, 1, 6, 7, 8)

# Each has a network, its rows, and the least rank that its gadget gives.
GADGETS = {
    "a kernel": (CNN | SHORT | {"patches": 8, "channels": 3}, None, 3**2),
    "padding": (CNN | SHORT | {"patches": "2x4", "channels": 3}, None, 2**4),
    "a stride": (CNN | SHORT | {"patches": "4x8", "templates": 2, "stride": 2}, None, 2**4),
    "a kernel of 2": (CNN | SHORT | {"patches": "4x4", "kernel": 2, "channels": 3}, None, 3**4),
    "averages": (CNN | SHORT | {"patches": 16, "pooling": "average"}, None, 3**2),
    "counts": (CNN | {"patches": 16, "templates": 2, "pooling": "average", "weight_bits": 4}, None, 2**4),
    "filled windows": (CNN | SHORT | {"patches": 8, "templates": 2, "kernel": 1}, (0, 2, 4, 6), 2**4 - 1),
    "groups": (layer_list({}, {"groups": 4}, {"groups": 2}, *END, bias=True), CROSSING, 2**3),
    "a residual block": (
        layer_list({"name": "a"}, {"name": "b"}, JOIN | {"join": "sum"}, *END),
        CROSSING,
        2**3,
    ),
    "a concatenation": (
        layer_list({"name": "a"}, {"name": "b"}, JOIN | {"join": "concat"}, *END),
        CROSSING,
        2**3,
    ),
    "a gate": (
        layer_list(
            {"name": "in"}, {"name": "a"}, {"name": "b", "from": "in"}, JOIN | {"join": "product"}, *END
        ),
        CROSSING,
        2**3,
    ),
    "long numbers": (
        {"patches": 12, "templates": 2, "channels": 2, "kernel": ["full", 1], "pooling": "none"}
        | {"activation": "relu", "bias": True, "weight_bits": 4},
        None,
        2**6,
    ),
    "a recurrence": (
        {"kind": "rnn", "patches": 12, "templates": 2, "channels": 7, "layers": 2, "pooling": "sum"} | SHORT,
        (0, 2, 4, 6, 8, 10),
        2**3,
    ),
    "a graph": (PATH | SHORT | {"templates": 3, "pooling": "max"}, (0, 1, 6, 7, 8, 9), 2**3 - 1),
}


@pytest.mark.parametrize("name", GADGETS)
def test_a_gadget_shows_its_rank_on_its_inputs(name):
    keys, rows, least = GADGETS[name]
    net = Network(**keys)
    bound = tiles_bound(build(net), rows or left_right(net))
    [evidence] = bound.facts.evidence
    data = replace(bound.witness(), compact=False).describe()
    assert least <= bound.value <= brute.matrix_rank(submatrix(net, data, evidence.inputs))


def test_markers_carry_numbers_through_two_maxima():
    """The matrix has a side of 3^32. So samples must show that each tile is a triangle."""
    net = Network(**CNN | {"patches": "8x32", "channels": 7, "weight_bits": 8})
    bound = tiles_bound(build(net), left_right(net))
    [evidence] = bound.facts.evidence
    inputs, rng = evidence.inputs, random.Random(0)
    sides = [len(variable.settings) for variable in inputs.variables[::2]]
    assert bound.value == prod(sides) == 3**32
    samples = []
    for _ in range(60):
        row = [rng.randrange(1, side) for side in sides]
        column = [side - 1 - setting + (rng.random() < 0.1) for side, setting in zip(sides, row)]
        samples.append(
            (shown(inputs, row, column), all(a + b < side for a, b, side in zip(row, column, sides)))
        )
    listed, passes = zip(*samples)
    data = replace(bound.witness(), compact=False).describe()
    assert 10 < sum(passes) < 50
    assert brute.scores(net, data, listed) == list(map(int, passes))


def test_short_weights_give_a_certificate():
    found = expressive.rank(CNN | SHORT | {"patches": "8x8"}, "left-right")
    assert found.lower >= 3**16 and expressive.check(found.certificate()).valid
