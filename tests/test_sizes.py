"""The statement `sizes`, against a count of the weights and a search through every cut."""

import random
from decimal import Decimal
from itertools import combinations
from math import prod

import brute
import networkx as nx
import pytest
from mutation import bound_of, is_network, survivors

import expressive
from expressive import Network, checker
from expressive.analysis import result
from expressive.checker.graph.graph import build
from expressive.checker.statements.quantities import LeastCut, Parameters
from expressive.claims.quantities import counted


def certificate_of(net, rows):
    quantities = [Parameters(), LeastCut(tuple(rows))] if rows else [Parameters()]
    proofs = [counted("", build(net), quantity).proofs[0]() for quantity in quantities]
    return result.certificate_of(result.conjoin(*proofs))


def weight_count(net):
    weights = brute.random_weights(random.Random(0), net)
    brute.scores(net, weights, [[0] * net.size])  # The judge asserts the shape of each matrix that it uses.
    rows = [row for layer in weights["layers"] for matrix in layer for row in matrix]
    return sum(map(len, [*rows, weights["output"]]))


def least_cut(net, rows):
    """The least product of channels over the sets of nodes whose removal parts rows from columns."""
    wiring = expressive.decompose(net).to_networkx()
    tree, columns = wiring.to_undirected(), set(range(net.size)) - set(rows)
    assert nx.is_tree(tree)

    def separates(cut):
        parts = nx.connected_components(nx.restricted_view(tree, cut, []))
        return not any(part & set(rows) and part & columns for part in parts)

    cuts = (cut for size in range(len(tree) + 1) for cut in combinations(tree, size))
    return min(prod(wiring.nodes[node]["channels"] for node in cut) for cut in cuts if separates(cut))


def confirm_by_brute_force(certificate):
    net = Network(**certificate["network"])
    for part in certificate["statement"]["parts"]:
        said = bound_of(part["statement"])
        truth = weight_count(net) if said["kind"] == "parameters" else least_cut(net, said["rows"])
        assert int(said["lower"]) <= truth <= Decimal(said["upper"])


def test_random_networks_agree_with_brute_force():
    cuts = 0
    for seed in range(80):
        net = brute.random_network(seed, entries=32, general=seed % 2)
        graph = build(net)
        small = graph.is_tree and len(graph.tree.vertices) <= 9
        rows = brute.random_rows(random.Random(seed), net) if small else None
        certificate = certificate_of(net, rows or None)
        assert checker.check(certificate).valid, net
        confirm_by_brute_force(certificate)
        cuts += bool(rows)
    assert cuts >= 20


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ({"channels": [2, 5]}, [0, 2]),
        ({"channels": [4, 2], "shared": True, "bias": True}, [0, 1]),
        ({"channels": [4, 2], "tree": [[0, 3], 1, 2]}, [0, 1]),
        ({"channels": [4, 2], "kernel": 3, "groups": [1, 2]}, None),
    ],
)
def test_mutants_and_junk(keys, rows):
    certificate = certificate_of(Network(patches=4, templates=3, pooling="product", **keys), rows)
    accepted = survivors(certificate)
    judged = [mutant for mutant in accepted if is_network(mutant["network"])]
    assert judged
    for mutant in judged:
        if "-3/7" not in str(mutant["network"]):  # The judge would read a constant operator as a float.
            confirm_by_brute_force(mutant)
