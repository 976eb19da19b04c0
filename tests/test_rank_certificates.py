"""Every mutant of a rank's certificate is rejected, or states what brute force confirms."""

import json
import random
from functools import cache

import brute
import pytest
from mutation import bound_of, junk, mutants, survivors

from expressive import Network, checker, rank
from expressive.analysis.rank import rank_result
from expressive.checker.graph.graph import build
from expressive.search.bounds import Bracket, obvious
from expressive.search.rank.cut import summand_bounds
from expressive.search.rank.routing import routing_bound

POLYNOMIAL = {"linear", "product", "sum", "average"}


def given(draws, rows=(0, 2), seed=0, **keys):
    net, rng = Network(**{"patches": 4, "templates": 2, "channels": 2} | keys), random.Random(seed)
    return rank(net, rows, brute.random_weights(rng, net, lambda: rng.choice(draws)))


def generic(rows, **keys):
    return rank(rows=rows, pooling="product", **keys)


def routed(**keys):
    graph = build(Network(patches=4, templates=3, channels=2, **keys))
    return rank_result(
        graph, (0, 2), Bracket(routing_bound(graph, (0, 2)), obvious(graph, 9, "the shorter side"))
    )


def twins():
    graph = build(Network(patches=4, templates=3, channels=[2, 3], pooling="product", shared=True))
    [upper] = (
        bound for bound in summand_bounds(graph, (0, 2)) if len(bound.facts.evidence[0].split.tops) == 2
    )
    return rank_result(graph, (0, 2), Bracket(routing_bound(graph, (0, 2)), upper))


CASES = {
    "minor: circuit": lambda: given([1, 2, -3, "5/7", 11], pooling="product"),
    "minor: relu": lambda: given([1, 2, -3, "5/7", 11], pooling="max", seed=1),
    "span: linear": lambda: given([0, 1, 1, 2, -1], pooling="product", seed=2),
    "span: affine": lambda: given([0, 1, 1, 2, -1], pooling="product", bias=True, seed=3),
    "span: copies": lambda: given([1, 2, -1, 3], pooling="max", templates=3, seed=1),
    "span: whole": lambda: given([1, 2, -1, 0], pooling="max", kernel=2, seed=5),
    "cut: unshared": lambda: generic((0, 1), patches=4, templates=2, channels=[4, 2]),
    "cut: shared": lambda: generic((2, 3), patches=4, templates=2, channels=6, shared=True),
    "routing: product": lambda: generic((0, 2, 3), patches=6, templates=2, channels=[2, 4, 2]),
    "routing: max": lambda: routed(pooling="max"),
    "routing: diagonal, product": lambda: routed(pooling="product", shared=True),
    "routing: diagonal, max": lambda: routed(pooling="max", shared=True),
    "routing: block": lambda: generic((1, 2), patches=4, templates=2, window=[3, 2], channels=[3, 2]),
    "routing: shared": lambda: generic((0, 1), patches=4, templates=2, channels=[3, 3], shared=True),
    "cut: pencil": lambda: generic((1, 3, 5), patches=6, templates=3, window=3, channels=[5, 2]),
    "cut: twins": twins,
}


@cache
def certificate(case):
    return CASES[case]().certificate()


@cache
def best_seen(description, rows):
    """The largest rank among random weights and a routing's, each by brute force."""
    keys, rng = json.loads(description), random.Random(0)
    if keys["shared"]:
        # The checker also reads a layer above the last pooling, which can pass the score on unchanged.
        keys["channels"] = keys["channels"][: (keys["patches"] - 1).bit_length()]
    net = Network(**keys)
    tried = [brute.random_weights(rng, net, lambda: rng.randint(-(10**5), 10**6)) for _ in range(2)]
    if bound := routing_bound(build(net), rows):
        tried.append(bound.witness())
    return max(brute.rank(net, weights, rows) for weights in tried)


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_mutants_are_rejected_or_true(case):
    original = certificate(case)
    assert case.partition(":")[0] in [item["rule"] for item in original["evidence"]]
    for mutant in survivors(original):
        net, statement = mutant["network"], bound_of(mutant["statement"])
        rows = tuple(sorted(statement["rows"]))
        if statement["weights"] is not None:
            truth = brute.rank(net, statement["weights"], rows)
        else:
            truth = best_seen(json.dumps(net), rows)
            is_almost_sure = "For almost all weights" in checker.check(mutant).statement
            assert not is_almost_sure or {net["pooling"], net["activation"] or "linear"} <= POLYNOMIAL
        assert int(statement["lower"]) <= truth <= int(statement["upper"]), mutant


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_no_change_of_evidence_proves_a_false_bound(case):
    """With the statement one step too strong, there is nothing true left for a mutant to prove."""
    original = certificate(case)
    statement = original["statement"]
    too_high = {"lower": str(int(statement["upper"]) + 1), "upper": "99999"}
    too_low = {"lower": "0", "upper": str(int(statement["lower"]) - 1)}
    for evidence in [
        original["evidence"],
        *(m["evidence"] for m in mutants(original)),
        *junk(original["evidence"]),
    ]:
        for false in (too_high, too_low):
            forged = original | {"evidence": evidence, "statement": statement | false}
            assert not checker.check(forged).valid, forged


def test_a_grouped_network_has_no_witness_with_its_own_features():
    net = Network(patches=2, templates=2, channels=2, groups=2, pooling="product", activation="z*z")
    weights = {"layers": [[[[1], [1]]]], "output": [1, 1], "F": [[1, 2], [3, 1]]}
    forged = rank(net, [0], weights).certificate()
    assert checker.check(forged).valid
    forged["statement"]["quantity"]["weights"] = None
    assert "lower bound" in checker.check(forged).reason


def test_products_of_very_long_scores_are_not_overcharged():
    """Squaring at each of 10 steps makes them. At the cost of long multiplication, they pass this limit."""
    keys = {"kind": "rnn", "patches": 8, "channels": [3, 2, 3], "shared": False, "activation": "z*z"}
    found = given((-1, 0, 0, 1, 2, 3), rows=(6, 7), pooling="product", **keys)
    assert found.lower == found.upper and checker.check(found.certificate(), patience=0.1).valid
