"""Each hypothesis of the rules `family` and `box`, on two cases that differ only in it.

Random evidence seldom comes so close, and no small member of a family refutes what holds for large ones.
"""

from fractions import Fraction
from types import SimpleNamespace

import pytest
from rules import adapter
from rules.handmade.depth import BIT, COPY, COPY_TWO
from rules.judges import Court, Refuted

import expressive
from expressive import Network

MAX = {"patches": 8, "templates": 2, "channels": 2, "pooling": "max"}
PRODUCT, SUM = MAX | {"pooling": "product"}, MAX | {"pooling": "sum"}
DENSE = MAX | {"kernel": [1, "full"], "pooling": ["max", "none"]}


def concluded(keys, tests=None):
    facts = adapter.derive(Network(**keys), {"rule": "family", "tests": tests})
    return {fact.kind for fact in facts if getattr(fact, "in_family", True)}


@pytest.mark.parametrize(
    ("kind", "keys", "change"),
    [
        ("ExponentialRank", SUM, {"shared": True}),
        ("ExponentialRank", DENSE, {"activation": ["relu", "linear"]}),
        ("ExponentialRank", DENSE, {"geometry": "dilated"}),
        ("NotAdditive", SUM | {"shared": True}, {"channels": [1, 2, 2]}),
        ("NotAdditive", SUM | {"window": [2, "global"], "activation": "tanh"}, {"window": [1, "global"]}),
        ("NotAdditive", MAX | {"window": [2, "global"]}, {"padding": [[0, 1], 0]}),
        ("ShallowForm", PRODUCT | {"patches": 3, "channels": [1, 2]}, {"geometry": "recurrent"}),
        ("ShallowForm", MAX | {"channels": [1, 2, 2], "shared": True}, {"shared": False}),
    ],
)
def test_a_fact_is_lost_with_a_hypothesis_on_the_layers(kind, keys, change):
    assert kind in concluded(keys) - concluded(keys | change)


def in_windows(steps, row, gauge, first=COPY_TWO, **fields):
    """The first step has this row, and the others copy."""
    rows = [row, *COPY * (steps - 1)]
    tests = {"kind": "in_windows", "carriers": [], "first": first, "others": first}
    tests |= {"fillers": [0, 1], "lone": 0, "unbounded": False}
    return tests | {"steps": [{"row": each, "gauge": gauge} for each in rows]} | fields


IN_SEQUENCE = {"kind": "in_sequence", "start": 1, "read": [1, 1], "gauge": [1, 0]}
IN_SEQUENCE |= {"layers": [[COPY * 2, COPY_TWO], [COPY_TWO, COPY_TWO]]}
EQUAL_BELOW_A_HEAD = PRODUCT | {"window": [2, "global"]}, in_windows(1, [1, 1, 0], [1, 0])


@pytest.mark.parametrize(
    ("keys", "tests", "other_keys", "other_tests"),
    [
        (PRODUCT, in_windows(4, [1, 1, 0], [1, 0]), {}, {"fillers": [0, 0]}),
        (PRODUCT | {"bias": True}, in_windows(4, [-1, 1], [1, 0], BIT), {}, {"lone": 1}),
        (
            MAX | {"bias": True},
            in_windows(3, [-1, 1], [-1, 1], COPY, carriers=[BIT], lone=1),
            {"shared": True},
            {},
        ),
        (*EQUAL_BELOW_A_HEAD, {"channels": [1, 2]}, {}),
        (*EQUAL_BELOW_A_HEAD, {"window": [1, "global"]}, {}),
        (*EQUAL_BELOW_A_HEAD, {"window": ["global", 1], "pooling": ["product", "none"]}, {}),
        (
            PRODUCT | {"patches": 3, "geometry": "recurrent"},
            IN_SEQUENCE,
            {"activation": ["0*z", "linear"]},
            {},
        ),
    ],
)
def test_growth_is_lost_with_a_hypothesis_on_the_tests(keys, tests, other_keys, other_tests):
    assert "ExponentialRank" in concluded(keys, tests)
    assert not concluded(keys | other_keys, tests | other_tests)


def test_a_cell_whose_windows_overlap_makes_no_family():
    found = expressive.depth_efficiency(**MAX | {"patches": 7, "window": 3, "pool_stride": 2})
    assert found.family is None and "cannot be repeated" in found.reason


@pytest.mark.parametrize("change", [{"stride": [2, 1, 1], "patches": [8, 1]}, {"window": [[1, 2], 2, 2]}])
def test_a_box_lasts_only_in_plain_layers(change):
    """Without a rectifier there is no box of dead units, which would last in any layers."""
    keys = MAX | {"patches": [4, 1], "window": [1, 2, 2], "activation": "linear"}
    assert expressive.depth_efficiency(keys).efficiency == "incomplete"
    found = expressive.counterexample(keys | change)
    assert found.shape == "order" and "no region of weights is known" in found.depth.reason


# Boxes. A matrix is an interval for its fill, and then cells (row, column, interval).


def near(number):
    return number, number + Fraction(1, 100)


ZERO, ONE = near(0), near(1)


def box(shape, *layers):
    """The last layer is the output map's one matrix."""

    def corner(end):
        *hidden, [output] = [
            [
                {"fill": str(fill[end]), "set": [[*at, str(ends[end])] for *at, ends in cells]}
                for fill, *cells in layer
            ]
            for layer in layers
        ]
        return {"layers": hidden, "output": output}

    return {"rule": "box", "lower": corner(0), "upper": corner(1), "shape": shape}


def ordered(later=ONE, bias=ZERO, output_bias=ZERO):
    """For two layers on 4 patches. Patch i gives 10 on template 0, and 14 - i on template 1."""
    first = [[near(14 - patch), (None, 0, near(10)), (None, 2, near(0))] for patch in range(4)]
    return box("order", first, [[later, (None, 1, bias)]], [[near(1), (0, 2, output_bias)]])


def ordered_pair(bias):
    first = [[near(12 - patch), (None, 0, near(10)), (None, 2, bias)] for patch in range(2)]
    return box("order", first, [[near(1)]])


def pattern(firing=(0,), bias=(-1, 0)):
    first = [[near(-9), (None, 1, near(2))] if position in firing else [near(-9)] for position in range(2)]
    return box("pattern", first, [[near(3), (0, 2, bias)]])


def product(other_rows):
    return box("product", [[near(1), *other_rows]], [[near(1)]])


def dead(last_upper):
    """The lower corner has one matrix for all positions, and the upper one a matrix for each."""
    item = box("dead", [[near(-2)]], [[near(1), (0, 2, near(0))]])
    item["upper"]["layers"] = [[{"fill": -1, "set": []}, {"fill": last_upper, "set": []}]]
    return item


ORDER = MAX | {"patches": 4, "channels": [1, 2], "bias": True}
PAIR = MAX | {"patches": 2, "output_bias": True}


@pytest.mark.parametrize(
    ("keys", "true", "false"),
    [
        (ORDER, ordered(), ordered(later=(1, 2))),
        (ORDER, ordered(), ordered(bias=(-4, 0))),
        (ORDER, ordered(), ordered(bias=(0, 4))),
        (ORDER, ordered(), ordered(output_bias=(-25, 0))),
        (PAIR | {"bias": True}, ordered_pair(near(0)), ordered_pair((0, Fraction(3, 2)))),
        (PAIR, pattern(), pattern(firing=(0, 1))),
        (PRODUCT | {"patches": 2, "activation": "relu"}, product([(1, None, near(-1))]), product([])),
        (PAIR, dead(-1), dead(1)),
    ],
)
def test_a_box_that_is_not_shallow_is_refused(keys, true, false):
    court = Court(Network(**keys))
    [fact] = adapter.derive(court.net, true)
    assert court.judge(fact, true)
    with pytest.raises(Refuted):
        for _ in range(5):
            court.judge(SimpleNamespace(**vars(fact) | {"feels_every_patch": False}), false)
    assert not adapter.derive(court.net, false)


def test_a_pattern_has_no_positive_bias():
    assert not adapter.derive(Network(**PAIR), pattern(bias=(0, 1)))


def test_an_order_has_no_padding():
    item = box("order", [[near(2), (None, 0, near(1))]], [[near(1)]])
    keys = MAX | {"window": "global", "shared": True}
    assert adapter.derive(Network(**keys), item) and not adapter.derive(Network(**keys, padding=1), item)


@pytest.mark.parametrize("stride", [1, 2])
def test_a_score_feels_only_the_patches_that_are_read(stride):
    item = box("additive", [[near(2), (None, 0, near(1))]], [[near(1)]])
    [fact] = adapter.derive(Network(**SUM, window="global", stride=stride), item)
    assert fact.feels_every_patch == (stride == 1)


@pytest.mark.parametrize("row", [0, 1])
def test_a_listed_box_counts_its_lines_and_the_patches_that_change_alone(row):
    """Only patch 1 reaches the score, since the unit on patch 0 is dead."""
    net = Network(**MAX | {"patches": 2, "channels": 1})

    def derived(*change):
        listed = {"kind": "listed", "rows": [row], "row_inputs": [], "column_inputs": [], "inverse": []}
        listed |= {"count_rows": True, "changes": [list(change)]}
        return adapter.derive(net, box(listed, [[near(-1)], [near(2), (0, 0, near(1))]], [[near(1)]]))

    [fact] = derived([0, 0], [0, 1])
    assert (fact.upper, fact.patches) == (1, 1)
    assert not derived([0, 0], [1, 0]) and not derived([0, 0], [1, 1])
