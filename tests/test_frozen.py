"""No answer is worse than the frozen one. This asks a sample, and `python -m benchmarks.frozen` asks all.

The sample holds, for each search, some cases whose answer gets worse without it.
"""

import random

import pytest
from frozen import comparison, counts
from frozen.comparison import compare, differences
from frozen.questions import QUESTIONS, cases

CASES = cases()
HUGE = 3**512


@pytest.mark.long
@pytest.mark.parametrize("question", QUESTIONS)
def test_no_answer_of_the_sample_is_worse(question):
    sample = [case for case in CASES if question in case.get("sample", ())]
    worse = {case["name"]: compare(case, question).regressions for case in sample}
    assert len(sample) >= 3
    assert {name: faults for name, faults in worse.items() if faults} == {}


def test_no_case_is_missing():
    assert len({case["name"] for case in CASES}) == len(CASES) == 3026
    assert sum(len(case["answers"]) for case in CASES) == 11512


@pytest.mark.parametrize("frozen", [0, 7, 2**256 - 1, 2**256, HUGE, 6**400, 6**400 - 1, 2**1000 - 1])
def test_a_stored_count_is_ordered_as_the_count_itself(frozen):
    rng = random.Random(0)
    steps = [0, 1, 2, 2**64 - 1, frozen // 2**60, frozen, *(rng.getrandbits(60) for _ in range(20))]
    for count in (frozen + sign * step for step in steps for sign in (1, -1)):
        if count >= 0:
            assert counts.order(count, counts.stored(frozen)) == (count > frozen) - (count < frozen)


@pytest.mark.parametrize(
    ("frozen", "fields", "fault"),
    [
        ({"lower": 5, "upper": 9}, {"lower": 4, "upper": 9}, "lower is weaker"),
        ({"lower": 5, "upper": 9}, {"lower": 6, "upper": 10}, "upper is weaker"),
        ({"lower": 5, "upper": 9}, {"lower": 10, "upper": 9}, "passes the frozen upper bound"),
        ({"lower": 5, "upper": 9}, {"lower": 5, "upper": 4}, "passes the frozen lower bound"),
        ({"lower": counts.stored(HUGE)}, {"lower": HUGE - 1}, "lower is weaker"),
        ({"lower": counts.stored(HUGE)}, {"lower": HUGE - 2**100}, "lower may be weaker"),
        ({"upper.1": 2}, {"upper.1": 3}, "upper.1 is weaker"),
        ({"shallow_channels": "infinite"}, {"shallow_channels": HUGE}, "shallow_channels is weaker"),
        ({"universal": False}, {}, "universal is lost"),
        ({"efficiency": "complete"}, {"efficiency": "none"}, "efficiency is changed"),
        ({"lower": 5, "upper": 9, "probable": 5}, {"lower": 5, "upper": 9}, "probable is lost"),
    ],
)
def test_a_worse_answer_is_a_regression(frozen, fields, fault):
    [found] = differences(frozen, fields).regressions
    assert fault in found


def test_a_better_answer_is_an_improvement():
    found = differences({"lower": 5, "upper": 9, "probable": 5}, {"lower": 5, "upper": 5, "formula": True})
    assert found == ([], ["formula is decided", "upper is stronger"])


def test_a_refused_question_is_a_regression():
    case = {"network": {"patches": 0}, "rows": [0], "answers": {"rank": {}}}
    assert "refused" in compare(case, "rank").regressions[0]


def test_a_certificate_that_does_not_check_is_a_regression(monkeypatch):
    monkeypatch.setattr(comparison, "ask", lambda case, question: ({"format": "another"}, {}))
    assert "does not check" in compare({"answers": {"rank": {}}}, "rank").regressions[0]
