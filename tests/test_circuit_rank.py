"""The rank of circuits for almost all weights: cuts, assemblies, summands and random witnesses."""

import random
from itertools import combinations
from math import prod

import brute
import networkx as nx
import pytest

from expressive import Network, checker, rank
from expressive.analysis.rank import rank_result
from expressive.checker.graph.cuts import least_cut
from expressive.checker.graph.graph import build
from expressive.search.bounds import Bracket, Effort, obvious
from expressive.search.rank.assembly import assembly_bound
from expressive.search.rank.cut import cut_bound, summand_bounds

CIRCUIT = {"pooling": "product", "activation": "linear"}


def circuits(count, widest=7, entries=256, **keys):
    rng = random.Random(str(keys))
    for _ in range(count):
        net = brute.random_network(rng, entries=entries, **CIRCUIT, **keys)
        if net.shared and net.geometry == "recurrent":  # Its cell has two matrices, so it is no circuit.
            net = net.replace(geometry=None, channels=1)
        net = net.replace(channels=[rng.randint(2, widest) for _ in net.channels])
        yield net, tuple(brute.random_rows(rng, net))


def generic_rank(net, rows):
    rng = random.Random(0)
    return brute.rank(net, brute.random_weights(rng, net, lambda: rng.randint(-(10**6), 10**6)), rows)


def is_certified(graph, rows, lower, upper):
    return checker.check(rank_result(graph, rows, Bracket(lower, upper)).certificate()).valid


@pytest.mark.parametrize("shared", [False, True])
def test_every_bound_holds_and_is_certified(shared):
    closed = 0
    for net, rows in circuits(120, shared=shared):
        graph, truth, found = build(net), generic_rank(net, rows), rank(net, rows)
        assert found.lower == truth <= found.upper, (net, rows)
        assert checker.check(found.certificate()).valid, (net, rows)
        closed += found.lower == found.upper
        lower = assembly_bound(graph, rows, Effort())
        for upper in (cut_bound(graph, rows), *summand_bounds(graph, rows)):
            assert lower.value <= truth <= upper.value, (net, rows)
            assert is_certified(graph, rows, lower, upper), (net, rows)
    assert closed >= 119


def test_the_cut_is_the_cheapest_of_all_sets_of_nodes():
    for net, rows in circuits(40, shared=False, entries=64, templates=2):
        graph = build(net)
        tree, widths = nx.Graph(graph.tree.children), graph.site_channels
        columns = set(range(net.size)) - set(rows)
        paths = [set(nx.shortest_path(tree, row, column)) for row in rows for column in columns]
        sets = (
            nodes for size in range(4) for nodes in combinations(tree, size)
        )  # A side has at most 3 patches.
        costs = (
            prod(widths[n] for n in nodes) for nodes in sets if all(p.intersection(nodes) for p in paths)
        )
        assert least_cut(graph, rows).cost == min(costs), (net, rows)


@pytest.mark.parametrize(
    ("keys", "rows", "cut", "truth"),
    [
        ({"patches": 6, "templates": 3, "window": [3, 2], "channels": [5, 2]}, (1, 3, 5), 15, 14),
        ({"patches": 4, "templates": 2, "channels": 6, "shared": True}, (2, 3), 4, 3),
    ],
)
def test_the_cut_is_not_always_the_rank(keys, rows, cut, truth):
    net = Network(**keys, **CIRCUIT)
    found = rank(net, rows)
    assert least_cut(build(net), rows).cost == cut
    assert found.lower == found.upper == truth == generic_rank(net, rows)


def test_blocks_reach_what_routing_cannot():
    rng, blocks = random.Random(2), 0
    for _ in range(60):
        channels = [rng.choice([3, 5, 6, 7]), rng.randint(2, 7)]
        net = Network(patches=6, templates=rng.choice([2, 3]), window=[3, 2], channels=channels, **CIRCUIT)
        rows = tuple(sorted(rng.sample(range(6), 3)))
        bound = assembly_bound(build(net), rows, Effort())
        if bound.facts.evidence[0].plan.blocks:
            blocks += 1
            assert bound.value <= generic_rank(net, rows)
            assert is_certified(
                build(net), rows, bound, obvious(build(net), net.templates**3, "the shorter side")
            )
    assert blocks >= 5


@pytest.mark.parametrize("base", [2, 3])
def test_powers_of_one_integer_close_on_any_tree(base):
    rng = random.Random(base)
    for _ in range(20):
        size = rng.randint(2, 200)
        net = Network(
            patches=size, templates=base**2, tree=brute.random_tree(rng, size), channels=1, **CIRCUIT
        )
        net = net.replace(channels=[base ** rng.randint(1, 5) for _ in net.channels])
        found = rank(net, brute.random_rows(rng, net), max_side=1)
        assert found.lower == found.upper
        assert checker.check(found.certificate()).valid


@pytest.mark.parametrize("q", [2, 3])
@pytest.mark.parametrize("shared", [False, True])
def test_even_odd_rank_is_q_to_half_the_patches(q, shared):
    found = rank(patches=1024, templates=3, channels=[q] + [2] * 9, shared=shared, **CIRCUIT)
    assert found.lower == found.upper == q**512


def test_one_first_channel_gives_rank_one():
    assert rank(patches=8, templates=3, channels=[1, 5, 5], **CIRCUIT).upper == 1


def test_a_gap_that_no_theorem_closes_is_only_probable():
    net = Network(patches=7, templates=2, window=3, channels=[6, 2], shared=True, **CIRCUIT)
    rows = (0, 3, 6)
    found = rank(net, rows)
    assert found.lower == found.probable.value == generic_rank(net, rows) < found.upper
    assert 0 < found.probable.failure < 1e-9


def test_the_largest_sizes_and_a_long_chain():
    found = rank(patches=65_536, templates=1024, channels=65_536, **CIRCUIT)
    assert found.lower == found.upper == 1024**32_768
    chain = rank(patches=10_000, templates=2, channels=2, geometry="recurrent", **CIRCUIT)
    assert chain.lower == chain.upper == 2**5000
