"""Where the work runs out, a network still gets the bounds of a smaller one inside it."""

import numpy as np
import pytest

import expressive
from expressive.checker.arithmetic.forward import scores
from expressive.checker.graph.graph import build
from expressive.search.rank import strategies

PRODUCT_CNN = {"patches": "16x16", "kernel": 3, "pooling": "product", "shared": True}
ATTENTION = {"kind": "attention", "patches": 20, "layers": 2}


def lower(rows="left-right", **keys):
    found = expressive.rank(rows=rows, **keys)
    assert expressive.check(found.certificate())
    return found.lower


@pytest.mark.parametrize(("keys", "narrow", "wide"), [(PRODUCT_CNN, 16, 640), (ATTENTION, 4, 64)])
def test_more_channels_do_not_lower_the_bound(keys, narrow, wide):
    assert lower(templates=3, channels=wide, **keys) >= lower(templates=3, channels=narrow, **keys) > 16


def test_more_templates_do_not_lower_the_bound_of_a_product():
    assert lower(templates=80, channels=4, **PRODUCT_CNN) >= lower(templates=3, channels=4, **PRODUCT_CNN)


def test_the_witness_of_a_narrower_network_fits_the_wide_one():
    net = expressive.Network(templates=3, channels=20, **ATTENTION)
    found = expressive.rank(net, "left-right", max_side=16)
    inside = strategies.placed_inside(build(net), strategies.narrower_version(build(net), 4))
    narrow = expressive.rank(inside.inner.net, found.rows, max_side=16).witness()
    inputs = list(np.random.default_rng(0).integers(0, 3, (20, 5)))
    wanted = scores(inside.inner, narrow, inputs)
    assert wanted.any() and np.array_equal(scores(build(net), inside.embedded(narrow), inputs), wanted)


@pytest.mark.long
def test_more_steps_do_not_lower_the_bound_of_a_shared_recurrence():
    keys = {"kind": "rnn", "templates": 2, "channels": 3, "layers": 2, "pooling": "max", "rows": "even-odd"}
    assert expressive.rank(patches=1500, **keys).lower >= expressive.rank(patches=500, **keys).lower > 2**200


def test_random_weights_stay_alive_over_a_hundred_steps():
    """An average of two ReLUs that never switch is a sum over the patches, whose rank is 2."""
    keys = {"kind": "rnn", "patches": 100, "templates": 8, "channels": 16, "layers": 2, "pooling": "average"}
    assert lower("even-odd", **keys) > 64


def test_a_deep_cell_meets_its_rival_whatever_its_upper_bound_is():
    found = expressive.depth_efficiency(
        kind="rnn", cell="gru", patches=70, templates=6, channels=2, layers=2, max_side=4
    )
    assert found.shallow_channels == 1 and expressive.check(found.certificate())


def test_analyze_searches_each_partition_once(monkeypatch):
    searched, search = [], strategies.tiles_bound

    def recorded(graph, rows, beaten):
        searched.append((id(graph), rows))
        return search(graph, rows, beaten)

    monkeypatch.setattr(strategies, "tiles_bound", recorded)
    expressive.analyze(patches="8x8", templates=2, channels=4, kernel=3, pooling="max", shared=True)
    assert len(searched) == len(set(searched)) >= 4


def test_an_open_bracket_names_a_side_only_if_that_may_gain():
    keys = {"kind": "rnn", "cell": "gru", "patches": 12, "templates": 3, "channels": 4}
    small, large = (expressive.rank(max_side=side, **keys) for side in (4, 16))
    assert "--max-side 16," in small.advice and small.lower < large.lower
    huge = expressive.rank(rows="left-right", templates=3, channels=4, **PRODUCT_CNN)
    assert huge.lower < huge.upper and "--max-side" not in huge.advice


@pytest.mark.long
def test_a_formula_with_huge_coefficients_is_still_proved():
    found = expressive.formula(kind="attention", patches=400, templates=8, channels=48, layers=10, heads=4)
    assert expressive.check(found.certificate())
