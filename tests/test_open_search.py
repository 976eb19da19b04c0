"""The search for a counterexample on open ranges, against exhaustive enumeration and brute force."""

import itertools
import json
import random
import shlex
import subprocess
import sys

import brute
import pytest

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.errors import OverBudget
from expressive.checker.meter import Budget, Meter, budgeted, metered, spend
from expressive.claims import open_search
from expressive.claims.all_sizes import NoProof

OPEN = {"templates": "1..", "channels": "1..", "pooling": "product", "workers": 1}
ATTENTION = {"kind": "attention", "patches": 2, "pooling": None}
RNN = OPEN | {"kind": "rnn", "patches": "2..", "layers": 2, "rows": "left-right"}


@pytest.fixture(autouse=True)
def without_proofs(monkeypatch):
    """These tests are about the search, whatever can be proved for all sizes."""
    monkeypatch.setattr(open_search, "prove", lambda question, families: NoProof("none was sought"))


def sizes(found):
    return found.network.size, found.network.templates, found.network.channels


def in_order(patches, templates, widths, layers_of):
    """Every choice of sizes, in the order that the manual states."""
    for size, count in itertools.product(patches, templates):
        choices = itertools.product(widths, repeat=layers_of(size))
        for channels in sorted(choices, key=lambda channels: (sum(channels), channels[::-1])):
            yield size, count, channels


def random_rank(keys, size, templates, channels, rows):
    net, rng = Network(**keys, patches=size, templates=templates, channels=channels), random.Random(0)
    return brute.rank(net, brute.random_weights(rng, net, lambda: rng.randint(-(10**6), 10**6)), rows)


@pytest.mark.parametrize("seed", range(10))
def test_a_false_bound_on_the_rank_is_shrunk_to_the_first_case_that_brute_force_refutes(seed):
    rng = random.Random(seed)
    keys, layers_of = rng.choice(
        [
            ({"pooling": "product"}, lambda size: (size - 1).bit_length()),
            ({"pooling": "product", "shared": True, "window": "global"}, lambda size: 1),
            ({"pooling": "product", "kind": "rnn", "layers": 2}, lambda size: 2),
        ]
    )
    rows = rng.choice(["even-odd", "left-right"])
    bound = f"{rng.choice(['rmin', 'rlast', 'M', 'N - 1'])} + {rng.randint(0, 1)}"
    ranges = {"patches": "2..", "templates": "1..3", "channels": "1..5"}
    found = expressive.verify(f"rank <= {bound}", rows=rows, workers=1, **keys, **ranges).counterexample

    def fails(size, templates, channels):
        names = {"N": size, "M": templates, "rmin": min(channels), "rlast": channels[-1]}
        chosen = range(0, size, 2) if rows == "even-odd" else range(size // 2)
        return random_rank(keys, size, templates, channels, tuple(chosen)) > eval(bound, names)

    first = next(
        (each for each in in_order((2, 3, 4), (1, 2, 3), range(1, 6), layers_of) if fails(*each)), None
    )
    if first is None:
        assert found is None or found.network.size > 4
    else:
        assert sizes(found) == first and found.smallest


@pytest.mark.long
@pytest.mark.parametrize("seed", range(12))
def test_a_false_claim_about_sizes_is_shrunk_to_the_first_case_that_fails(seed):
    """All ranges are open, and the layers may trade widths. Larger sizes than are listed here do not help."""
    rng = random.Random(seed)
    a, b, c = (rng.randint(1, 4) for _ in range(3))
    claim = rng.choice(
        [
            f"N < {a + 2} or M < {b + 5} or {c}*r0 + 2*r1 < {rng.randint(10, 30)}",
            f"min(M, 9) * min(N, {a + 2}) < {rng.randint(10, 26)} or r0*r1 < {rng.randint(5, 40)}",
            f"min(M, r1) < {b + 6} or N <= {a} or r0 <= {c}",
        ]
    )
    found = expressive.verify(claim, **RNN).counterexample
    formula = compile(claim, "claim", "eval")
    first = next(
        (size, templates, (r0, r1))
        for size, templates, (r0, r1) in in_order(range(2, 8), range(1, 13), range(1, 21), lambda size: 2)
        if not eval(formula, {"N": size, "M": templates, "r0": r0, "r1": r1})
    )
    assert sizes(found) == first


def test_a_deep_recurrence_is_refuted_with_few_templates(cli):
    found = expressive.verify("rank <= rmax**2", **RNN | {"patches": "6.."}).counterexample
    assert sizes(found) == (6, 2, (2, 2)) and not found.smallest
    assert brute.rank(found.network, found.weights.describe(), found.rows) > 4
    assert cli("", *shlex.split(found.command)[1:]).status == 1


@pytest.mark.parametrize(
    ("claim", "keys", "expected"),
    [
        ("rank <= 40", {"layers": "1..", "rows": "left-right"}, (2, 41, (41,))),
        ("rank <= r0 + 20", {"layers": "1..", "rows": "left-right"}, (8, 3, (6, 27, 27))),
        ("N < 3000", {"patches": "2..", "window": "global"}, (3000, 1, (1,))),
        ("L < 7", {"kind": "rnn", "patches": 2, "layers": "1.."}, (2, 1, (1,) * 7)),
        ("r0 < 30", ATTENTION | {"heads": 7, "channels": "7.."}, (2, 1, (35,))),
        ("rank <= 3", {"layers": "1..", "where": "rmin == rmax and N >= 16"}, (16, 2, (2, 2, 2, 2))),
    ],
)
def test_counterexamples_far_from_the_start_are_found(claim, keys, expected):
    result = expressive.verify(claim, **OPEN | keys)
    assert sizes(result.counterexample) == expected and expressive.check(result).valid


def test_a_counterexample_is_called_smallest_only_if_all_smaller_cases_are_proved():
    keys = OPEN | {"layers": "1..", "rows": "left-right"}
    few = expressive.verify("rank <= 2", **keys | {"channels": "1..4"})
    assert sizes(few.counterexample) == (2, 3, (3,)) and few.counterexample.smallest
    assert len(few.cases) == 4 + 4 + 3 and not any(case.pending for case in few.cases)
    assert "Smallest yes" in " ".join(str(few).split())
    # With two templates there is no last width to try.
    endless = expressive.verify("rank <= 2", **keys)
    assert sizes(endless.counterexample) == (2, 3, (3,)) and not endless.counterexample.smallest
    assert "others are left open" in " ".join(str(endless).split())


@pytest.mark.parametrize("templates", ["1..3", "1.."])
def test_an_undecided_smaller_case_is_reported(templates):
    keys = OPEN | {"patches": 2, "channels": 1, "templates": templates}
    result = expressive.verify("1/(M - 2) < 0", **keys)
    assert sizes(result.counterexample) == (2, 3, (1,)) and not result.counterexample.smallest
    assert [case.network.templates for case in result.open] == [2] and "not known" in str(result)


def test_values_of_other_open_keys_that_were_not_tried_are_left_open():
    found = expressive.verify("M < 2", **OPEN | {"patches": 4, "channels": 1, "kernel": "1.."}).counterexample
    assert found.network.templates == 2 and not found.smallest


def test_the_budget_ends_the_search_and_max_cases_moves_it():
    keys = OPEN | {"layers": "1..", "rows": "left-right"}
    usual, few = (expressive.verify("rank <= rlast", **keys, max_cases=most) for most in (None, 5))
    more = expressive.verify("rank <= rlast", **keys, max_cases=1500)
    assert 5 == len(few.cases) < len(usual.cases) < len(more.cases) <= 1500
    assert {(each.verdict, each.stopped) for each in (few, usual, more)} == {("undecided", True)}
    assert "--max-cases" in str(usual) and f"a sample of {len(usual.cases)} cases" in str(usual)


def test_a_command_always_tries_the_same_cases():
    flags = "--pooling max --layers 1.. --templates 1.. --channels 1.. --json"
    command = [sys.executable, "-m", "expressive", "verify", "rank <= best_rank", *flags.split()]
    runs = [subprocess.run(command, capture_output=True, check=False) for _ in range(2)]
    assert runs[0].stdout == runs[1].stdout and json.loads(runs[0].stdout)["cases"]


def test_a_fault_of_the_claim_is_an_error_but_a_limit_at_a_large_size_is_not():
    with pytest.raises(ExpressiveError, match="polynomial"):
        expressive.verify("dimension > 0", **OPEN | {"pooling": "max", "layers": "1.."})
    result = expressive.verify("M(templates=2*M) > M", **OPEN | {"patches": 2, "channels": 1})
    assert result.verdict == "undecided" and min(case.network.templates for case in result.open) > 2048


def test_every_saved_case_has_a_valid_certificate(tmp_path):
    result = expressive.verify("rank <= 2", **RNN | {"channels": "1..2"}, save=tmp_path / "kept")
    saved = list((tmp_path / "kept").glob("case-*.json"))
    assert len(saved) == len(result.cases) - 1 > 0
    assert all(expressive.check(path).valid for path in saved)


def test_a_budget_counts_the_work_of_inner_meters():
    budget = Budget(100)
    with budgeted(budget), metered(Meter()):
        spend(60)
        with pytest.raises(OverBudget), budget.lowered_to(10):
            spend(1000)
        spend(29)
        with pytest.raises(OverBudget):
            spend(1)
    spend(1000)
    assert budget.spent == 101
