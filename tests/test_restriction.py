"""A network inside another: the placed weights give the same tensor, and the checker follows the places."""

import random
from dataclasses import replace

import brute
import numpy as np
import pytest

import expressive
from expressive import Network, checker
from expressive.analysis.result import certificate_of
from expressive.checker.graph.graph import build
from expressive.checker.proof import prove
from expressive.checker.rules.embed import Embed, Place
from expressive.checker.statements.bound import Bounded
from expressive.checker.statements.quantities import Rank, rank_reached
from expressive.numerics.sampling import integer_weights
from expressive.search.bounds import attempt
from expressive.search.placement import Placement, layer_by_layer


def is_valid(found, rows, patches=None):
    """Whether the inner network's rank is carried over. It has these `patches` of the outer one's."""
    inner_rows = rows if patches is None else [k for k, patch in enumerate(patches) if patch in rows]
    inner = expressive.rank(found.inner.net, inner_rows)
    facts = attempt(found.outer, Embed(inner.proved.facts, found.places, patches, tuple(rows)))
    if facts is None or rank_reached(facts, tuple(rows)) < inner.lower:
        return False
    return checker.check(certificate_of(prove(facts, Bounded(Rank(tuple(rows)), inner.lower, 10**9)))).valid


@pytest.mark.parametrize("seed", range(12))
def test_a_narrower_shared_network_with_smaller_kernels_is_contained(seed):
    rng = random.Random(seed)
    small = Network(
        patches=rng.choice([5, 6, [2, 3]]),
        templates=2,
        channels=2,
        pooling=rng.choice(["max", "product", "average"]),
        kernel=rng.choice([1, 2]),
        shared=True,
        bias=seed % 3 == 0,
    )
    large = small.replace(channels=3, kernel=3, bias=True, shared=seed % 2 == 0)
    found = layer_by_layer(build(large), build(small))
    weights = integer_weights(found.inner, np.random.default_rng(seed), -4, 9)
    assert (brute.tensor(large, found.embedded(weights)) == brute.tensor(small, weights)).all()
    assert is_valid(found, (0, 2, 3))


def test_a_branch_on_some_patches_is_contained():
    tables = [
        {"name": "idle", "kernel": 1, "channels": 1},
        {"name": "used", "from": "input", "kernel": 1, "channels": 3},
        {"from": ["idle", "used"], "join": "concat", "kernel": 3, "stride": 3, "padding": "valid"},
        {"kernel": "none", "pooling": "max", "activation": "linear"},
    ]
    outer = build(Network(patches=6, templates=3, channels=2, layer=tables, activation="relu"))
    inner = build(Network(patches=2, templates=3, channels=2, pooling=["none", "max"], window=[1, 2]))
    places = [[None], [None, Place(0, 0, (0,), 0, 1), None, None, Place(0, 1, (0,), 0, 1), None]]
    places += [[Place(1, None, (1,), 2)], [Place(2, None, (0,))]]
    found = Placement(outer, inner, tuple(map(tuple, places)))
    weights = integer_weights(inner, np.random.default_rng(0), -4, 9)
    tensor = brute.tensor(outer.net, found.embedded(weights))
    assert (tensor[0, :, 2, 1, :, 0] == brute.tensor(inner.net, weights)).all()
    assert is_valid(found, (0, 1), (1, 4))
    for wrong in (Place(1, None, (0,), 2), Place(1, None, (1,), 1), Place(1, 0, (1,), 2), None):
        assert not is_valid(
            replace(found, places=(*found.places[:2], (wrong,), found.places[3])), (0, 1), (1, 4)
        )
    assert not is_valid(found, (0, 1), (1, 5))


@pytest.mark.parametrize("change", [{"shared": False}, {"bias": True}, {"channels": 3}, {"pooling": "sum"}])
def test_a_larger_or_different_network_is_not_contained(change):
    net = Network(patches=4, templates=2, channels=2, pooling="product", shared=True)
    inner = build(net.replace(**change))
    assert not is_valid(layer_by_layer(build(net), inner), (0, 2))


def test_a_witness_whose_features_fit_into_no_weights_is_not_carried_over():
    """z*z - z is zero on every template, so only other features give this network a rank."""
    table = {"kernel": "none", "activation": "z*z - z", "pooling": "product"}
    net, weights = (
        Network(patches=2, templates=2, channels=2, layer=[table]),
        {"layers": [], "output": [3, 7]},
    )
    assert brute.rank(net, weights, [0]) == 0
    certificate = expressive.rank(net, [0], weights=weights | {"F": [[2, 3], [5, 2]]}).certificate()
    inner = {key: certificate[key] for key in ("network", "evidence")}
    places = [[[0, 0, [0], 0, 0, 1]]]
    certificate["evidence"] = [
        {"rule": "embed", "inner": inner, "places": places, "patches": None, "rows": [0]}
    ]
    certificate["statement"]["quantity"]["weights"] = None
    assert certificate["statement"]["lower"] == "2"
    assert "does not reach the lower bound" in checker.check(certificate).reason
