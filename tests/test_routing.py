"""Routings and diagonals: their weights reach the rank that they claim."""

import random

import brute
import pytest

from expressive import checker
from expressive.analysis.rank import rank_result
from expressive.checker.graph.graph import build
from expressive.search.bounds import Bracket, obvious
from expressive.search.rank.routing import routing_bound

OPERATORS = [
    {"pooling": "product", "activation": "linear"},
    {"pooling": "product", "activation": "relu"},
    {"pooling": "max", "activation": "relu"},
    {"pooling": "max", "activation": "linear", "bias": True},
    {"pooling": "min(a, b)", "activation": "abs(z)", "bias": True},
]


def certificate(graph, rows, bound):
    shorter = obvious(
        graph, graph.net.templates ** min(len(rows), graph.size - len(rows)), "the shorter side"
    )
    return rank_result(graph, rows, Bracket(bound, shorter)).certificate()


@pytest.mark.parametrize("operators", OPERATORS, ids=str)
def test_the_witness_has_exactly_the_claimed_rank(operators):
    rng = random.Random(1)
    for _ in range(80):
        net = brute.random_network(rng, **operators)
        graph, rows = build(net), tuple(brute.random_rows(rng, net))
        if not graph.is_tree:
            continue  # A shared recurrent cell has two matrices.
        bound = routing_bound(graph, rows)
        assert brute.rank(net, bound.witness(), rows) == bound.value, (net, rows)
        assert checker.check(certificate(graph, rows, bound)).valid, (net, rows)
