"""The bounds on polynomial networks that are not circuits, against brute force and the checker."""

import random
from functools import cache
from itertools import combinations_with_replacement, pairwise, product
from math import log

import brute
import networkx as nx
import numpy as np
import pytest
from mutation import bound_of, survivors

import expressive
from expressive import Network, checker
from expressive.analysis.rank import rank_result
from expressive.checker.graph.graph import build
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import Bracket, Effort, obvious
from expressive.search.rank.activated import activated_lower, activated_upper, graph_before
from expressive.search.rank.closed_forms import gram_bound, multiset_bound, query_bound
from expressive.search.rank.hybrid import best_hybrid
from expressive.search.rank.monomials import monomial_bounds
from expressive.search.rank.routing import routing_bound
from expressive.search.rank.strategies import constructed_lower, structural_upper
from expressive.search.rank.tiles.products import best_product

PRODUCT = {"pooling": "product", "activation": "linear"}
RNN, ATTENTION = {"kind": "rnn", **PRODUCT}, {"kind": "attention"}


def sizes(patches, width):
    return {"patches": patches, "templates": width, "channels": width}


def generic_rank(net, rows, seed=0):
    rng = random.Random(seed)
    return brute.rank(net, brute.random_weights(rng, net, lambda: rng.randint(-999, 999)), rows)


def result(graph, rows, lower=None, upper=None):
    side = obvious(graph, graph.templates ** min(len(rows), graph.size - len(rows)), "the shorter side")
    upper = min(upper or side, side, key=lambda bound: bound.value)
    return rank_result(graph, tuple(rows), Bracket(lower or obvious(graph, 0, "none"), upper))


def assert_certified(*arguments, **bounds):
    verdict = checker.check(result(*arguments, **bounds).certificate())
    assert verdict.valid, verdict.reason


@pytest.mark.parametrize(
    ("keys", "ranks"),
    [
        (RNN | sizes(12, 2), [2, 14, 64]),
        (RNN | sizes(10, 3), [3, 63, 243]),
        (ATTENTION | sizes(12, 2), [3, 12, 64]),
        (ATTENTION | sizes(12, 2) | {"positions": False}, [2, 5]),
        (ATTENTION | sizes(8, 3), [4, 39, 81]),
        ({"kind": "gnn", "edges": nx.path_graph(12), **PRODUCT} | sizes(12, 2), [2, 8, 32]),
    ],
)
def test_ranks_that_brute_force_found_are_the_lower_ends(keys, ranks):
    assert [expressive.rank(keys, "left-right", layers=k + 1).lower for k in range(len(ranks))] == ranks


@pytest.mark.parametrize(("patches", "width", "expected"), [(8, 3, 6), (8, 5, 15), (64, 3, 6)])
def test_a_squared_circuit_is_closed(patches, width, expected):
    keys = {"patches": patches, "templates": 3, "channels": width, "output_activation": "z**2"}
    found = expressive.rank(keys | PRODUCT, "left-right")
    assert found.lower == found.upper == expected


def polynomial_network(rng):
    while True:
        draw = rng.choice([brute.random_kind, brute.random_kind, brute.random_wiring, None])
        net = (
            draw(rng, entries=64) if draw else brute.random_network(rng, entries=64, general=True, **PRODUCT)
        )
        if build(net).is_polynomial and net.size > 3:
            return net


@pytest.mark.parametrize("seed", range(40))
def test_counts_and_factors_against_brute_force(seed):
    rng = random.Random(seed)
    net = polynomial_network(rng)
    graph, rows = build(net), tuple(range(rng.randrange(1, net.size)))
    rows = rows if seed % 2 else tuple(brute.random_rows(rng, net))
    truth = generic_rank(net, rows)
    uppers = [*monomial_bounds(graph, rows, 99), *monomial_bounds(graph, rows, 99, frontier=False)]
    for upper in filter(None, [*uppers, gram_bound(graph, rows, 99), structural_upper(graph, rows)]):
        assert truth <= upper.value, upper.reason
        assert_certified(graph, rows, upper=upper)
    if lower := best_product(graph, rows, Effort(max_side=rng.choice([3, 4, 64]))):
        assert lower.value <= brute.rank(net, lower.witness().describe(), rows)
        assert_certified(graph, rows, lower)
    constructed = constructed_lower(graph, rows)
    assert constructed.value <= truth
    assert_certified(graph, rows, constructed)


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ({"patches": "2x4", "kernel": 3, "window": [[1, 2], 2], "shared": True}, (0, 1, 4, 5)),
        ({"kind": "gnn", "edges": "0-1,1-2,2-3,3-4,4-5,5-6,6-7", "layers": 2}, (0, 6, 7)),
        ({"kind": "rnn", "patches": 8, "layers": 2}, (0, 2, 4, 6)),
        ({"patches": 8, "output_activation": "z**2"}, (0, 2, 4, 6)),
    ],
)
def test_several_minors_multiply(keys, rows):
    """A block has a side of 2, so a rank of 4 takes two."""
    net = Network(**keys, templates=2, channels=2, **PRODUCT)
    lower = best_product(build(net), rows, Effort(max_side=2))
    assert 4 <= lower.value <= brute.rank(net, lower.witness().describe(), rows)


@pytest.mark.parametrize(
    ("templates", "channels", "patches", "rows", "expected"),
    [
        (2, [2, 2], 8, range(4), 6),
        (2, [2, 2], 8, range(5), 6),
        (2, [2, 2], 9, [0, 2, 3, 4, 5], 6),
        (2, [3, 2, 1], 8, range(4, 8), 5),
        (3, [3, 2], 6, range(4), 6),
        (3, [3, 3], 6, range(4), 9),
    ],
)
def test_multisets_are_reached(templates, channels, patches, rows, expected):
    net = Network(**RNN, patches=patches, templates=templates, channels=channels)
    assert multiset_bound(build(net), tuple(rows)).value == expected <= generic_rank(net, rows)


def weights_of_the_queries(letters, layers):
    """Template 0 is blank, then come the keys and then their queries. Head h compares the h-th of each."""

    def matrix(cells):
        return [{"fill": 0, "set": [list(cell) for cell in cells]}]

    heads = range(letters)
    query = matrix((2 * head, letters + head, 1) for head in heads)
    key = matrix((2 * head, head, 1) for head in heads)
    value = matrix((2 * head, head, 1 if head == letters - 1 else "1/7") for head in heads)
    output = matrix((0, 2 * head, 1) for head in heads)
    embedding = matrix((channel, channel + 1, 1) for channel in range(2 * letters))
    later = [matrix([(0, 0, 1)])] * 4 * (layers - 1)
    return {
        "layers": [embedding, matrix([]), query, key, value, output, *later],
        "output": [1] + [0] * (2 * letters - 1),
    }


@pytest.mark.parametrize(
    ("letters", "layers", "causal", "queries", "expected"),
    [
        (1, 3, False, 4, 5),
        (2, 2, False, 1, 6),
        (2, 3, False, 2, 12),
        (2, 3, True, 3, 20),
        (3, 2, True, 1, 12),
    ],
)
def test_the_weights_of_the_queries_reach_their_rank(letters, layers, causal, queries, expected):
    """Each side has the fewest patches that the theorem allows."""
    far_size, near_size = 2 * queries + 2, queries + 2
    keys = {"templates": 2 * letters + 1, "channels": 2 * letters, "heads": letters, "causal": causal}
    net = Network(**ATTENTION, **keys, patches=far_size + near_size, layers=layers)
    assert query_bound(build(net), tuple(range(far_size))).value == expected

    last_key, anchor = letters, 2 * letters
    far = list(combinations_with_replacement(range(letters + 1), far_size))
    slots = combinations_with_replacement([0, *range(last_key, anchor)], queries)
    near = [(*asked, anchor, last) for asked in slots for last in range(last_key + 1, anchor + 1)]
    inputs = [first + second for first, second in product(far, near)]
    scores = brute.scores(net, weights_of_the_queries(letters, layers), inputs)
    assert brute.matrix_rank(np.reshape(scores, (len(far), -1))) == expected


def test_a_hybrid_of_halved_channels_lends_no_formula_in_the_whole_ones():
    tree = [[[0, 1], [2, 3]], [[4, 5], [6, 7]]]
    lower = constructed_lower(build(Network(**sizes(8, 30), **PRODUCT, trees=[tree, tree])), (0, 2, 4, 6))
    assert (lower.value, lower.formula) == (15**4, None)


def test_a_hybrid_beats_both_of_its_trees():
    trees = [[[[0, 1], [2, 3]], [[4, 5], [6, 7]]], [[[0, 2], [1, 3]], [[4, 6], [5, 7]]]]
    keys, rows = {"patches": 8, "templates": 4, "channels": [4, 4, 4], **PRODUCT}, (0, 1, 4, 6)
    mixed = constructed_lower(build(Network(**keys | {"channels": [4, 8, 4]}, trees=trees)), rows)
    assert mixed.value == 256 > max(expressive.rank(keys, rows, tree=tree).upper for tree in trees)


@pytest.mark.parametrize("seed", range(25))
def test_a_hybrid_in_its_places_gives_its_own_tensor(seed):
    rng = random.Random(seed)
    keys = {"channels": rng.randint(3, 7), "activation": "relu", "output_activation": None}
    graph = build(brute.random_kind(rng, "trees", entries=64, **keys))
    rows = tuple(brute.random_rows(rng, graph.net))
    hybrid = best_hybrid(graph, rows)
    weights = integer_weights(hybrid.inner, np.random.default_rng(seed), -3, 9)
    assert (
        brute.tensor(graph.net, hybrid.embedded(weights)) == brute.tensor(hybrid.inner.net, weights)
    ).all()
    assert_certified(graph, rows, constructed_lower(graph, rows))


@pytest.mark.parametrize(("patches", "rows"), [(8, (0, 1, 2, 3)), ("2x4", (0, 1, 4, 5)), (7, (0, 1, 4, 5))])
def test_shifted_taps_beat_the_plain_tree(patches, rows):
    graph = build(Network(patches=patches, templates=2, channels=3, kernel=3, bias=True, **PRODUCT))
    lower = constructed_lower(graph, rows)
    assert "shifted taps" in lower.reason
    assert lower.value <= brute.rank(graph.net, lower.witness().describe(), rows)
    assert_certified(graph, rows, lower)


@pytest.mark.parametrize("seed", range(8))
def test_the_upper_bound_is_within_the_walk_index(seed):
    rng = random.Random(seed)
    graph, layers = nx.random_labeled_tree(300, seed=seed), rng.randint(1, 3)
    rows = sorted(list(nx.bfs_tree(graph, 0))[:150] if seed % 2 else list(nx.dfs_tree(graph, 0))[:150])
    steps = np.linalg.matrix_power(
        nx.to_numpy_array(graph, range(300), int) + np.eye(300, dtype=int), layers - 1
    )
    walks = int(steps[list({end for edge in nx.edge_boundary(graph, rows) for end in edge})].sum())
    keys = {"kind": "gnn", "edges": graph, "templates": 4096, "channels": 2, "layers": layers, **PRODUCT}
    assert structural_upper(build(Network(**keys)), tuple(rows)).value <= 2 ** (4 * walks + 1) < 4096**150
    if seed < 2:
        assert expressive.verify(f"walk_index == {walks}", rows=rows, **keys).verdict == "holds"


def test_the_large_cases():
    rnn = expressive.rank(RNN | sizes(1000, 8), "left-right", layers=2)
    assert log(rnn.lower) > 0.99 * log(rnn.upper)
    image = expressive.rank(
        PRODUCT, "left-right", patches="32x32", templates=3, channels=16, kernel=3, shared=True
    )
    assert image.lower >= 3**32
    attention = ATTENTION | {"templates": 64, "channels": 64, "heads": 4}
    found = [expressive.rank(attention, "left-right", patches=128, layers=layers) for layers in (1, 2, 3, 4)]
    assert all(shallow.lower < deep.lower for shallow, deep in pairwise(found))
    assert found[2].upper == expressive.rank(attention, "left-right", patches=256, layers=3).upper
    assert all(expressive.check(each).valid for each in (rnn, image, found[2]))


def least_count(graph, rows):
    return {"upper": min(monomial_bounds(graph, rows, 99), key=lambda bound: bound.value)}


def activated(graph, rows):
    before = graph_before(graph)
    return {
        "lower": activated_lower(graph, rows, routing_bound(before, rows)),
        "upper": activated_upper(graph, rows, structural_upper(before, rows)),
    }


CASES = {
    "monomials": (RNN | sizes(5, 2) | {"channels": [2, 1]}, (0, 1, 2), least_count),
    "gram": (ATTENTION | sizes(4, 2), (0, 1), lambda *given: {"upper": gram_bound(*given, 99)}),
    "queries": (ATTENTION | sizes(3, 3), (0,), lambda *given: {"lower": query_bound(*given)}),
    "multisets": (
        RNN | sizes(5, 2) | {"layers": 2},
        (0, 1, 2),
        lambda *given: {"lower": multiset_bound(*given)},
    ),
    "tiles": (RNN | sizes(5, 2), (0, 3), lambda *given: {"lower": best_product(*given, Effort(2))}),
    "activated": (PRODUCT | sizes(4, 2) | {"output_activation": "z**2"}, (0, 1), activated),
}


@pytest.mark.parametrize("name", CASES)
def test_every_accepted_mutant_is_true(name):
    keys, rows, bounds = CASES[name]
    graph = build(Network(**keys))
    certificate = result(graph, rows, **bounds(graph, rows)).certificate()
    assert checker.check(certificate).valid
    assert name in [item.get("theorem", item["rule"]) for item in certificate["evidence"]]
    truth = cache(lambda net, rows: generic_rank(net, rows))
    for mutant in survivors(certificate, most=120):
        stated, net = bound_of(mutant["statement"]), Network(**mutant["network"])
        if build(net).is_polynomial and net.templates**net.size <= 1024:
            assert int(stated["lower"]) <= truth(net, tuple(stated["rows"])) <= int(stated["upper"])
