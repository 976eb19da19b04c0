"""Whatever a rule accepts is true. `python -m benchmarks.rules` runs this on more networks."""

from types import SimpleNamespace

import brute
import pytest
from rules import adapter, handmade, hearing, pool
from rules.judges import JUDGES, Court, Refuted

from expressive import Network
from expressive.checker.graph.graph import build

CLANS = range(32)


def test_every_class_of_facts_has_a_judge():
    assert set(JUDGES) == adapter.fact_kinds()


@pytest.mark.long
def test_brute_force_refutes_no_fact():
    record = hearing.hear(CLANS)
    assert not record.refuted, "\n\n".join(record.refuted[:5])
    assert [rule for rule in adapter.RULE_NAMES if record.judged_for(rule) < 5] == []
    assert [kind for kind in JUDGES if record.facts[kind] < 2] == []
    for origin in hearing.ORIGINS:
        assert sum(record.judged[rule, origin] for rule in adapter.RULE_NAMES) >= 700, origin


def test_brute_force_refutes_no_fact_about_short_weights():
    record = hearing.hear([2, 3, 4], pool.short_clan)
    assert not record.refuted, "\n\n".join(record.refuted[:5])
    assert min(record.judged_for(rule) for rule in ("minor", "routing", "counting")) >= 5


def test_brute_force_refutes_no_fact_of_a_close_call():
    record = hearing.hear_close_calls()
    assert not record.refuted, "\n\n".join(record.refuted[:5])
    # An item of an unknown rule is not offered, and one that the rules cannot read is never accepted.
    assert record.offered.total() == len(handmade.close_calls())
    assert record.offered.total() >= 150 and record.judged.total() >= 30


@pytest.mark.parametrize("seed", range(2 * len(pool.FOUNDERS)))
def test_the_forward_pass_asks_for_the_matrices_that_the_package_has(seed):
    for net in pool.clan(seed):
        shapes = [list(map(slot.shape, range(slot.matrices))) for slot in build(net).slots]
        assert brute.weight_shapes(net) == shapes


CIRCUIT = {"patches": 4, "templates": 2, "channels": 2, "pooling": "product"}
NARROW = CIRCUIT | {"channels": 1}
SUM = CIRCUIT | {"pooling": "sum", "activation": "linear"}
CUBES = {"patches": 2, "templates": 2, "channels": 1, "pooling": "sum", "activation": "z**3"}
HALVES = {"rows": frozenset([0, 1]), "weights": None}
ONES = {"layers": [[[[1, 1]]], [[[1]]]], "output": [1]}
BOX = {"lower": ONES, "upper": {"layers": [[[[2, 2]]], [[[2]]]], "output": [2]}}
ON_TEMPLATES = HALVES | {"weights": ONES, "block": [1], "templates": [[[1, 2]], [[3, 5]]]}
FALSE_FACTS = {
    "RankAtLeast": (CIRCUIT, HALVES | {"rank": 3}),
    "TrueOnDiagonal": (NARROW, HALVES | {"rank": 2}),
    "RankAtMost": (CIRCUIT, HALVES | {"rank": 1}),
    "RealRankAtMost": (CUBES | {"kernel": "full", "pooling": "none"}, HALVES | {"rows": {0}, "rank": 3}),
    "TemplateRankAtLeast": (NARROW, ON_TEMPLATES | {"rank": 2}),
    "TooNarrow": (CIRCUIT, HALVES | {"layer": 1, "channels": 2, "submatrix": [[0, 1], [0, 1], 5]}),
    "DimensionAtLeast": (NARROW, {"dimension": 6}),
    "DimensionAtMost": (NARROW, {"dimension": 4}),
    "RealDimensionAtLeast": (CUBES, {"dimension": 5}),
    "RealDimensionAtMost": (CUBES, {"dimension": 3}),
    "Universal": (CIRCUIT, {"channels": 3}),
    "WidthsSuffice": (CIRCUIT, {}),
    "RelatedScores": (
        CIRCUIT | {"shared": True},
        {"inputs": [[0, 0, 1, 1], [0, 1, 0, 1]], "coefficients": [1, -1], "binds_output": True},
    ),
    "NoInteraction": (CIRCUIT | {"pooling": "average"}, {"patches": {0, 1}, "binds_output": True}),
    "Contains": (NARROW, {"other": CIRCUIT}),
    "RankInBox": (NARROW, HALVES | {"lower": 2, "upper": None, "patches": 0}),
    "ShallowBox": (NARROW, {"shape": "additive", "feels_every_patch": False}),
    "ShallowForm": (CIRCUIT, {"form": "signed"}),
    "PolynomialRank": (
        {"patches": 4, "templates": 2, "channels": 2, "pooling": "product", "window": "global"},
        {},
    ),
    "NotAdditive": (SUM, {"in_family": True}),
    "ExponentialRank": (NARROW, {}),
}


@pytest.mark.parametrize("kind", JUDGES)
def test_each_judge_refutes_a_false_fact(kind):
    keys, fields = FALSE_FACTS[kind]
    with pytest.raises(Refuted):
        Court(Network(**keys)).judge(SimpleNamespace(kind=kind, **fields), BOX)
