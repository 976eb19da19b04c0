"""Each hypothesis of the rule `lookup`, beside a network or a step that breaks it alone, and its counts."""

import pickle

import numpy as np
import pytest

import expressive
from expressive.checker.description.description import Description
from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.facts import Universal, WidthsSuffice
from expressive.checker.graph.graph import build
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import derive
from expressive.checker.rules.lookup import Lookup, Step

AND, NAND = Step("and", 1, 0), Step("and", 0, 1)
ADD, KINK, CORNERS = Step("add"), Step("kink"), Step("corners", 1, 0)
ONE_LAYER = {"window": "global"}
DENSE = {"kernel": "full", "pooling": "none"}
WIDE_SUM = {"kernel": 7, "window": "global", "pooling": "sum"}
OVERLAPPING = {"window": [2, "global"], "pool_stride": 1}
RNN = {"kind": "rnn", "layers": 2, "shared": False}
GNN = {"kind": "gnn", "layers": 1, "shared": False, "edges": [[0, 1], [2, 3]]}
MIXED = {"trees": [[[0, 1], [2, 3]], [[0, 2], [1, 3]]]}


def facts_of(keys, steps=None):
    usual = {"patches": 4, "templates": 2, "channels": 2, "pooling": "max", "activation": "relu"}
    return derive(build(Description(**usual | keys)), Lookup(steps and tuple(steps)))


@pytest.mark.parametrize(
    ("keys", "steps", "channels"),
    [
        ({}, [NAND, NAND], 17),
        ({}, [ADD, KINK], 33),
        ({"groups": [1, 2]}, [NAND, NAND], 34),
        (DENSE | {"shared": True}, [AND], 17),
        (WIDE_SUM, [Step("and", 1, 0, position=1)], 17),
        (ONE_LAYER | {"pooling": "product"}, [CORNERS], 257),
        ({}, None, 9),
        ({"pooling": "product"}, None, 9),
        ({"pooling": "product", "activation": "linear"}, None, 8),
        ({"activation": "linear"}, None, 9),
        ({"templates": 3, "outputs": 2}, None, 55),
        ({"outputs": 3}, None, 17),
        (RNN | {"pooling": ["product", "min(a, b)"]}, None, 16),
        (RNN | {"shared": True, "templates": 3}, None, 3 + 9 + 27 + 81),
        (GNN, None, 16),
        (MIXED, None, 16),
    ],
)
def test_the_channels_that_are_enough(keys, steps, channels):
    assert facts_of(keys, steps).of(Universal) == [Universal(channels)]


@pytest.mark.parametrize(
    ("keys", "steps", "reason"),
    [
        ({}, [NAND], "one step"),
        (RNN, [NAND, NAND], "not a chain"),
        ({"shared": True}, [NAND, NAND], "cannot form"),
        ({"groups": 2}, [NAND, NAND], "cannot form"),
        (ONE_LAYER | {"padding": 1}, [NAND], "cannot form"),
        ({}, [ADD, ADD], "not a flag"),
        (DENSE, [Step("and", 1, 0, tap=0)], "does not hear"),
        (WIDE_SUM | {"kernel": 3}, [Step("and", 1, 0, position=1)], "does not hear"),
        ({}, [Step("and", tap=-1), NAND], "no such tap"),
        ({}, [Step("and", tap=1), NAND], "no such tap"),
        (WIDE_SUM | {"pooling": "max"}, [Step("and", 1, 0, position=1)], "only a sum"),
        ({"activation": "tanh"}, [NAND, NAND], "irrational"),
        ({"activation": ["z*z", "relu"]}, [ADD, KINK], "changes positive"),
        ({"activation": ["relu", "z*z*z*z - 1"]}, [ADD, KINK], "changes positive"),
        ({"pooling": ["product", "max"]}, [ADD, KINK], "loses a distance"),
        ({"activation": "linear"}, [ADD, KINK], "no kink"),
        ({"activation": "abs(z)"}, [ADD, KINK], "hides the kink"),
        ({"pooling": "sum"}, [ADD, KINK], "hides the kink"),
        ({}, [ADD, NAND], "two values"),
        (DENSE, [Step("and", 2, 1)], "two values"),
        (DENSE | {"activation": "linear"}, [AND], "two values"),
        ({}, [Step("and", 0, -1), NAND], "the same value"),
        ({}, [AND, AND], "act as AND"),
        ({"pooling": "a"}, [AND, AND], "act as AND"),
        ({"pooling": "b"}, [AND, AND], "act as AND"),
        ({"pooling": "2*a*b"}, [AND, AND], "act as AND"),
        ({"pooling": "1 - abs(a - b)"}, [AND, AND], "act as AND"),
        (WIDE_SUM, [Step("corners", 1, 0, position=1)], "every position"),
        (OVERLAPPING | {"pooling": "product"}, [CORNERS, CORNERS], "overlap"),
        ({"patches": 3, "pooling": ["a - b", "product"]}, [CORNERS, CORNERS], "vanishes"),
        ({"activation": "z*z"}, None, "changes positive"),
        ({"shared": True}, None, "unshared tree"),
        ({"kernel": 2}, None, "unshared tree"),
        ({"output_activation": "relu"}, None, "unshared tree"),
        ({"pooling": ["max", "sum"]}, None, "not the product"),
        (RNN | {"output_activation": "relu"}, None, "output activation"),
        (RNN | {"templates": 1}, None, "one template"),
        (RNN | {"pooling": ["max", "product"]}, None, "not all maxima"),
        (RNN | {"patches": 2, "pooling": ["max", "sum"]}, None, "not all maxima"),
        (GNN | {"edges": [], "pooling": "sum"}, None, "not all maxima"),
        (GNN | {"shared": True}, None, "shared"),
        (MIXED | {"pooling": ["max", "sum"]}, None, "not all maxima"),
    ],
)
def test_a_hypothesis_that_fails(keys, steps, reason):
    with pytest.raises(Rejected, match=reason):
        facts_of(keys, steps)


@pytest.mark.parametrize(
    ("keys", "least"),
    [
        ({}, [5, 5]),
        ({"pooling": "product", "activation": "linear"}, [4, 4]),
        ({"geometry": "recurrent"}, [5, 9, 3]),
        ({"outputs": 3, "pooling": ["max", "max", "none"]}, [5, 13, 4]),
        ({"outputs": 5}, [5, 17]),
        ({"patches": 140, "window": [70, 2]}, [2**70 + 1, 2**70 + 1]),
    ],
)
def test_each_layer_of_a_tree_has_its_own_count(keys, least):
    assert facts_of(keys | {"channels": least}).of(WidthsSuffice)
    for layer, channels in enumerate(least):
        fewer = [*least[:layer], channels - 1, *least[layer + 1 :]]
        assert not facts_of(keys | {"channels": fewer}).of(WidthsSuffice)


def test_a_mixed_difference_is_metered():
    keys = ONE_LAYER | {"patches": 40, "pooling": "product"}
    with metered(Meter(10**6)), pytest.raises(TooLarge):
        facts_of(keys, [Step("corners", 3**999, 2**999)])


@pytest.mark.parametrize("keys", [{}, {"outputs": 2}, {"outputs": 5}, {"kernel": 3, "groups": [1, 2]}])
def test_the_formula_gives_the_channels_after_pickling(keys):
    found = expressive.universality(patches=4, templates=3, channels=2, pooling="max", **keys)
    formula = pickle.loads(pickle.dumps(found.make_formula))()
    assert formula == found.closed_form
    assert (
        found.formula.subs({name: {"N": 4, "M": 3}[name.name] for name in found.formula.free_symbols})
        == found.channels
    )


def test_weights_that_are_slow_to_run_wait_for_their_certificate():
    def realized(patches):
        tensor = np.random.default_rng(0).integers(-9, 10, (2,) * patches)
        return expressive.realize(tensor=tensor, kind="rnn", layers=1, pooling="max", shared=False)

    small, middle, large = map(realized, (3, 8, 14))
    assert small.proved and not middle.proved and expressive.check(middle).valid
    assert large.realizable and large.needed == (2**14,)
    with pytest.raises(expressive.ExpressiveError, match="too large to check"):
        large.certificate()
