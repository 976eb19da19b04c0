"""Splits and blocks, which few networks of the pool accept, and each hypothesis of cuts and routings."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from rules import adapter
from rules.handmade import trees
from rules.subject import Subject

from expressive import Network, rank
from expressive.checker.errors import Rejected
from expressive.checker.facts import RankAtLeast, RankAtMost, TrueOnDiagonal
from expressive.checker.graph.graph import build
from expressive.checker.graph.templates import GivenTemplates
from expressive.checker.proof import derive, expect
from expressive.checker.rules.cut import Cut, Split
from expressive.checker.rules.minor import Minor, Modulo, Scores, ScoresOnTemplates
from expressive.checker.rules.routing import Block, Diagonal, Routing, Turns
from expressive.numerics.sampling import integer_weights

SIZES = [(4, 2, 3), (4, 2, 4), (6, [3, 2], 2), (6, [3, 2], 3), (6, [2, 3], 2), (8, [4, 2], 2)]


def test_no_split_and_no_block_passes_the_rank_of_random_weights():
    rng, accepted, sharp = random.Random(0), Counter(), Counter()
    for patches, window, templates in SIZES * 8:
        keys = {"patches": patches, "window": window, "templates": templates, "shared": rng.random() < 0.5}
        subject = Subject(
            Network(**keys, pooling="product", channels=[rng.randint(2, 6), rng.choice([2, 3, 9])])
        )
        rows = sorted(rng.choice([range(0, patches, 2), rng.sample(range(patches), patches // 2)]))
        truth = subject.trials[0].rank(rows)
        for item in [*trees.cuts(subject, [rows] * 3), *trees.routings_with_blocks(subject, [rows] * 4)]:
            for fact in adapter.derive(subject.net, item):
                assert fact.rank >= truth if item["rule"] == "cut" else fact.rank <= truth, (keys, item)
                tops = len(item["split"]["tops"]) if item.get("split") else 0
                variety = "block" if "plan" in item else ("cut", "pencil", "twins")[tops]
                accepted[variety] += 1
                sharp[variety] += fact.rank == truth
    assert all(accepted[each] >= 15 and sharp[each] >= 3 for each in ("cut", "pencil", "twins", "block"))


def circuit(**keys):
    return build(Network(**{"patches": 4, "templates": 2, "channels": 2, "pooling": "product"} | keys))


def split_at(graph, rows, *places):
    """Both cuts have every vertex, so only the tops can be at fault. `places` count inner vertices."""
    every, tops = graph.tree.vertices, graph.tree.inner[list(places)].tolist()
    return Cut(rows, every, Split(tuple(tops), every))


@pytest.mark.parametrize(
    ("keys", "rows", "tops", "fault"),
    [
        ({}, (0, 2), [2], "the root"),
        ({}, (0, 1), [0], "one side only"),
        ({"channels": 3}, (0, 2), [0], "more than two channels"),
        ({}, (0, 2), [0, 1], "need shared weights"),
        ({"shared": True}, (0, 2), [0, 0], "two twins"),
        ({"shared": True, "patches": 6, "window": [2, 3]}, (0, 2, 4), [0, 1, 2], "two twins"),
        ({"shared": True}, (0, 2, 3), [0, 1], "not like siblings"),
        ({"shared": True, "patches": 8}, (0, 2, 4, 6), [1, 2], "not like siblings"),
    ],
)
def test_a_split_needs_two_pieces(keys, rows, tops, fault):
    graph = circuit(**keys)
    with pytest.raises(Rejected, match=fault):
        derive(graph, split_at(graph, rows, *tops))


@pytest.mark.parametrize(("first", "second"), [([1, 3], [1, 3]), ([0, 2], [0, 2])])
def test_each_cut_of_a_split_separates_its_extra_patch(first, second):
    graph = circuit()
    tops = (int(graph.tree.inner[0]),)
    assert derive(graph, Cut((0, 2), np.array([1, 3]), Split(tops, np.array([0, 2])))).of(RankAtMost)
    with pytest.raises(Rejected, match="joined"):
        derive(graph, Cut((0, 2), np.array(first), Split(tops, np.array(second))))


@pytest.mark.parametrize("keys", [{"pooling": "max"}, {"activation": "relu"}, {"bias": True}, {"kernel": 2}])
def test_a_cut_needs_a_circuit(keys):
    with pytest.raises(Rejected, match="not a linear tree"):
        derive(circuit(**keys), Cut((0, 2), np.array([0, 2])))


def test_siblings_of_two_shapes_are_counted_apart():
    """A pair of patches spans 6 dimensions, and the single patch beside it 3."""
    graph = circuit(patches=7, templates=3, channels=30, shared=True)
    [fact] = derive(graph, Cut((4, 5, 6), graph.tree.inner[2:4])).of(RankAtMost)
    assert fact.rank == 6 * 3


@pytest.mark.parametrize("site", [-1, 4, 99])
def test_a_cut_has_only_vertices(site):
    with pytest.raises(Rejected, match="no vertex"):
        derive(circuit(), Cut((0, 2), np.array([0, 2, site])))


@pytest.mark.parametrize("patches", [2, 3, 4, 5, 9, 17, 18])
def test_a_path_through_every_layer_joins_the_sides(patches):
    graph, rows = circuit(patches=patches, geometry="recurrent"), (0,)
    between = np.arange(1, patches - 1)
    with pytest.raises(Rejected, match="joined"):
        derive(graph, Cut(rows, between))
    [fact] = derive(graph, Cut(rows, np.append(between, graph.tree.root))).of(RankAtMost)
    assert fact.rank == 2 ** (patches - 1)


def turns(turned, lifted, *blocks):
    return Turns(np.array(turned), np.array(lifted), blocks)


@pytest.mark.parametrize(
    ("keys", "plan", "fault"),
    [
        ({}, turns([2], [1]), "two sizes"),
        ({}, turns([-2, -2, 1], [1, 1, 1]), "turn is out of range"),
        ({}, turns([2**32, 1, 1], [2**32, 1, 1]), "turn is out of range"),
        ({}, turns([2, 1, 1], [-(2**63), 1, 1]), "lift is out of range"),
        ({}, turns([2, 2, 1], [0, 1, 1]), "no values"),
        ({"templates": 4, "patches": 3, "window": 3}, turns([2], [2]), "no room"),
        ({"channels": 4}, turns([2, 1, 1], [2, 1, 1]), "no room"),
        ({}, Diagonal(-1, 2), "layer is out of range"),
        ({"channels": [1, 2]}, Diagonal(1, 2), "more indices"),
        ({"geometry": "recurrent"}, Diagonal(2, 2), "read the one before"),
    ],
)
def test_a_plan_must_fit_the_tree(keys, plan, fault):
    with pytest.raises(Rejected, match=fault):
        derive(circuit(**keys), Routing((0, 2), plan))


def copy_of_a_pair(columns=((0, 0), (1, 0)), prove=derive, features=None, **keys):
    """The facts of a minor of patch 0 against patch 1 and the last patch."""
    graph = circuit(**{"patches": 3, "tree": [[0, 1], 2]} | keys)
    weights = replace(integer_weights(graph, np.random.default_rng(0), 1, 99), F=features)
    scores = Scores(weights, (0,), np.arange(len(columns))[:, None], np.array(columns))
    return prove(graph, Minor(scores, Modulo(2_097_143)))


def with_block(graph, copy, turned=(2, 1, 1), lifted=(1, 1, 1), places=(0,), rows=(0, 2)):
    block = Block(copy, tuple(graph.tree.inner[list(places)].tolist()))
    return derive(graph, Routing(rows, turns(turned, lifted, block)))


@pytest.mark.parametrize(
    ("keys", "copy", "changes", "fault"),
    [
        ({"shared": True}, {}, {}, "needs an unshared circuit"),
        ({"pooling": "max"}, {}, {}, "needs an unshared circuit"),
        ({}, {"bias": True}, {}, "is an unshared circuit"),
        ({}, {"tree": None, "shared": True}, {}, "is an unshared circuit"),
        ({}, {"features": np.array([[1, 2], [3, 5]])}, {}, "no representation layer"),
        ({}, {"tree": [[0, 2], 1]}, {}, "wrong children"),
        ({}, {"columns": [(0, 0), (1, 1)]}, {"lifted": (2, 1, 1)}, "misses a pair"),
        ({}, {}, {"turned": (3, 1, 1)}, "another size"),
        ({}, {}, {"lifted": (2, 1, 1)}, "another size"),
        ({}, {}, {"places": (0, 0)}, "overlap"),
        ({}, {}, {"rows": (0, 1)}, "lifts less"),
        ({}, {"templates": 3, "columns": [(0, 0), (2, 0)]}, {}, "lifts less"),
        ({}, {"channels": 3}, {}, "too narrow"),
        ({"patches": 6, "window": [3, 2]}, {}, {}, "another shape"),
        ({}, {}, {"turned": (2, 3, 1)}, "no room"),
    ],
)
def test_a_block_must_fit_its_place(keys, copy, changes, fault):
    with pytest.raises(Rejected, match=fault):
        with_block(circuit(**keys), copy_of_a_pair(**copy), **changes)


def test_the_minor_of_a_block_is_on_the_grid():
    copy = copy_of_a_pair()
    [minor] = copy.evidence
    templates = GivenTemplates((1,), np.array([[[1, 2]], [[3, 5]]]))
    on_templates = replace(minor, matrix=ScoresOnTemplates(**vars(minor.matrix), templates=templates))
    for evidence in ([], [on_templates]):
        facts = derive(copy.graph, *evidence)
        with pytest.raises(Rejected, match="on the grid"):
            with_block(circuit(), facts)


def test_only_the_top_of_a_block_turns():
    net = Network(patches=4, templates=2, window=[3, 2], channels=[3, 2], pooling="product")
    [plan] = [item["plan"] for item in rank(net, (1, 2)).certificate()["evidence"] if "plan" in item]
    assert plan["blocks"] and plan["turns"][0] == 1
    item = {"rule": "routing", "rows": [1, 2], "plan": plan}
    assert adapter.derive(net, item)
    assert not adapter.derive(net, item | {"plan": plan | {"turns": [2, *plan["turns"][1:]]}})


@pytest.mark.parametrize("prove", [derive, expect])
def test_a_routing_is_pending_when_the_minor_of_a_block_is(prove):
    facts = with_block(circuit(), copy_of_a_pair(prove=prove), turned=(2, 2, 1), places=(0, 1))
    assert [fact.rank for fact in facts.of(RankAtLeast)] == [4]
    assert facts.pending == (prove is expect)


def test_generic_weights_give_no_diagonal():
    routing = Routing((0, 2), turns([2, 2, 1], [1, 1, 1]))
    assert derive(circuit(), routing).of(TrueOnDiagonal)
    assert not derive(circuit(shared=True), routing).of(TrueOnDiagonal)
    assert not with_block(circuit(), copy_of_a_pair()).of(TrueOnDiagonal)
