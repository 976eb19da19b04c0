"""What only networks of a middle size need: work that is not repeated, and numbers kept short."""

import random

import numpy as np
import pytest

import expressive
from expressive.analysis import contains
from expressive.analysis.encoding import encode
from expressive.search.rank import drawn_weights
from expressive.search.rank.comparing.tree import MixedRank


def test_a_survey_takes_one_submatrix_for_each_trial(monkeypatch):
    sampled, sample = [], drawn_weights.sample_of_side

    def recorded(*arguments):
        sampled.append(sample(*arguments))
        return sampled[-1]

    monkeypatch.setattr(drawn_weights, "sample_of_side", recorded)
    with pytest.warns(match="only a lower bound"):
        expressive.survey(
            patches="6x6", templates=3, channels=5, kernel=3, pooling="max", trials=2, workers=1
        )
    assert len(sampled) == 2


def test_compare_changes_the_operators_of_a_layer_list_and_keeps_its_wiring():
    tables = [
        {"name": "stem", "activation": "relu"},
        {"name": "branch", "activation": "linear"},
        {"from": ["stem", "branch"], "join": "sum", "kernel": "none", "pooling": "max", "window": "global"},
    ]
    found = expressive.compare(patches=4, templates=2, channels=2, layer=tables).analyses
    for pooling, activation in (("product", "linear"), ("max", "relu"), ("average", "relu")):
        layers = found[pooling].network.layers
        assert [layer.pooling.name for layer in layers] == ["none", "none", pooling]
        assert [layer.activation.name for layer in layers] == [activation, "linear", activation]


def test_contains_does_not_try_every_patch_of_a_long_network(monkeypatch):
    tried, upper = set(), contains.structural_upper
    monkeypatch.setattr(
        contains, "structural_upper", lambda graph, rows: tried.add(rows) or upper(graph, rows)
    )
    keys = {"kind": "attention", "patches": 40, "templates": 2}
    expressive.contains(keys | {"channels": 4, "heads": 2}, keys | {"channels": 3})
    assert {(0,), (39,)} <= tried and len(tried) < 25


def test_compare_says_that_attention_has_no_pooling():
    with pytest.raises(expressive.ExpressiveError, match="no pooling to vary"):
        expressive.compare({"kind": "attention", "patches": 4, "templates": 2, "channels": 2})


@pytest.mark.parametrize("templates", [2, 3, 10])
def test_ranks_kept_as_powers_order_as_numbers(templates):
    numbers = {*range(40), *(templates**k + d for k in range(2, 200) for d in (-2, -1, 0))}
    numbers = sorted(numbers | {random.Random(k).getrandbits(k) for k in range(200)})
    kept = [MixedRank.of(number, templates) for number in numbers]
    assert kept == sorted(kept) and [each.number(templates) for each in kept] == numbers


def test_arrays_of_long_integers_become_text():
    assert encode(np.array([1, -(2**53) - 1])) == [1, str(-(2**53) - 1)]
    assert encode(np.array([[1, 2]])) == [[1, 2]] and encode(np.array([3]), counts=True) == ["3"]
