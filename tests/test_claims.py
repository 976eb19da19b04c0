"""Claims, their refutations and their boxes, against brute force."""

import json
import random
import re
import shlex
from contextlib import suppress
from fractions import Fraction

import brute
import numpy as np
import pytest
from hypothesis import given, strategies as st
from mutation import bound_of, survivors

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.checker.errors import Rejected
from expressive.claims.intervals import decide
from expressive.claims.parser import parse
from expressive.search.depth import rival

CLAIM = "rank >= min(r0, M)**(N//2)"
RANGES = {"rows": "even-odd", "patches": "4..8", "templates": "2..3", "channels": "2..3", "workers": 1}


def inside(rng, lower, upper):
    """A point of a dense box, often on its boundary."""
    if isinstance(lower, dict):
        return {key: inside(rng, lower[key], upper[key]) for key in lower}
    if isinstance(lower, list):
        return [inside(rng, *pair) for pair in zip(lower, upper)]
    low, high = Fraction(lower), Fraction(upper)
    assert low < high
    return str(low + (high - low) * rng.choice([0, 1, Fraction(rng.randint(0, 999), 999)]))


@pytest.fixture(scope="module")
def refuted():
    return expressive.verify(CLAIM, quantifier="almost-all", pooling="max", **RANGES)


def test_almost_all_is_refuted_by_a_box(refuted, cli):
    found, rng = refuted.counterexample, random.Random(0)
    assert (found.network.size, found.network.templates, found.box.patches) == (4, 2, 4)
    for _ in range(20):
        grid = brute.tensor(found.network, inside(rng, dict(found.box.lower), dict(found.box.upper)))
        assert brute.tensor_rank(grid, found.rows) < 4
        assert all(np.diff(grid, axis=axis).any() for axis in range(4))
    assert expressive.check(refuted).valid
    again = cli("", *shlex.split(found.command)[1:], "--json")
    assert again.status == 1 and again.json["counterexample"]["network"] == found.network.describe()


def test_mutants_of_a_rank_box_are_rejected_or_true(refuted):
    certificate, rng = refuted.certificate(), random.Random(0)
    for mutant in survivors(certificate, most=120):
        boxes = [item for item in mutant["evidence"] if item["rule"] == "box" and "rows" in item["shape"]]
        for part in mutant["statement"]["parts"] if boxes else ():
            said = bound_of(part["statement"])
            weights = inside(rng, boxes[0]["lower"], boxes[0]["upper"])
            rank = brute.rank(Network(**mutant["network"]), weights, said["rows"])
            assert int(said["lower"]) <= rank <= int(said["upper"])


@pytest.mark.parametrize(("pooling", "quantifier"), [("product", "almost-all"), ("max", "some")])
def test_the_same_claim_holds_elsewhere(pooling, quantifier):
    found = expressive.verify(CLAIM, quantifier=quantifier, pooling=pooling, **RANGES)
    assert found.verdict == "holds" and len(found.cases) == 2 * (4 + 4 * 8)


def test_a_fractional_power_is_exact():
    found = expressive.verify(CLAIM.replace("//", "/"), pooling="product", **RANGES).counterexample
    assert found.network.size == 5 and brute.rank(found.network, found.weights, found.rows) ** 2 < 2**5


@pytest.mark.parametrize(
    ("keys", "rank", "cut"),
    [
        ({"shared": True}, 3, 4),
        ({"window": "3,2", "patches": 6, "templates": 3, "channels": "4..5,1..2"}, 14, 15),
    ],
)
def test_the_cut_is_not_always_the_rank(keys, rank, cut):
    found = expressive.verify("rank == mincut", pooling="product", workers=1, **keys).counterexample
    assert (found.values["rank"].upper, found.values["mincut"].lower) == (rank, cut)
    assert brute.rank(found.network, found.weights, found.rows) == rank


def test_all_weights_include_the_degenerate_ones():
    found = expressive.verify("rank <= mincut", quantifier="all", pooling="max").counterexample
    assert brute.rank(found.network, found.weights, found.rows) > found.values["mincut"].upper
    assert set(np.ravel(found.weights["layers"][0])) <= {0, 1}
    keys = {"pooling": "product", "patches": 4, "templates": 2, "channels": 2, "rows": "even-odd"}
    found = expressive.verify("rank in (0, 4)", quantifier="all", **keys).counterexample
    assert brute.rank(found.network, found.weights, found.rows) in (1, 2, 3)
    assert expressive.verify("rank in (0, 4)", **keys).verdict == "holds"


@pytest.mark.long
@pytest.mark.parametrize("seed", range(40))
def test_verdicts_agree_with_sampled_weights(seed):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=64, general=seed % 4 == 0)
    rows, quantifier = (
        brute.random_rows(rng, net),
        rng.choice(["all", "almost-all", "positive-measure", "some"]),
    )
    claim = f"rank {rng.choice(['<=', '>=', '==', '!='])} {rng.randint(0, 3)}"
    found = expressive.verify(claim, net, rows=rows, quantifier=quantifier)
    drawn = (brute.random_weights(rng, net, lambda: rng.randint(-(10**9), 10**9)) for _ in range(6))
    truths = {eval(claim, {"rank": brute.rank(net, weights, rows)}) for weights in drawn}
    universal = quantifier in ("all", "almost-all")
    if found.verdict == ("holds" if universal else "refuted"):
        assert truths == {universal}
    if found.counterexample and found.counterexample.weights:
        assert not eval(claim, {"rank": brute.rank(net, found.counterexample.weights, rows)})


def test_a_gap_is_undecided_and_lists_its_cases(cli):
    flags = "--pooling max --shared --patches 64 --templates 3 --channels 9 --rows left-right"
    outcome = cli(f"verify rank>=10^6 --for some --json {flags}")
    assert outcome.status == 3 and len(outcome.json["open"]) == 1


def test_where_and_the_other_names():
    keys = {"pooling": "product", "patches": "2..6", "templates": 2, "channels": 2, "workers": 1}
    found = expressive.verify(
        "universal and efficiency == complete and dimension < parameters", where="L > 1", **keys
    )
    assert (found.verdict, found.excluded, len(found.cases)) == ("holds", 1, 4)
    found = expressive.verify("shallow_channels > 1", **keys | {"pooling": "max", "patches": 4})
    assert found.verdict == "refuted" and found.counterexample.box.patches == 4


def test_the_published_claims_hold(cli):
    outcome = cli("verify --workers 1")
    assert outcome.status == 0 and "23 of 23 claims proved" in outcome.out


@pytest.mark.parametrize("error", [-1, 9])
def test_a_broken_constant_fails_the_papers_claim_on_listed_sizes(error, monkeypatch):
    true = rival.rank_per_channel
    monkeypatch.setattr(rival, "rank_per_channel", lambda *arguments: max(1, true(*arguments) + error))
    claim = "shallow_channels >= min(r0, M)**(N/2) / ((M - 1)*N/2 + 1)"
    keys = {"pooling": "max", "patches": "4|8|16", "templates": "2..3", "channels": "2|3|4"}
    with suppress(Rejected):  # The rule may catch the search before the claim is judged.
        assert expressive.verify(claim, quantifier="some", workers=1, **keys).verdict != "holds"


def test_a_file_of_claims_saves_its_certificates(cli, tmp_path):
    path = tmp_path / "thèse.toml"
    text = 'pooling = "Product"\npatches = 4\n[[claim]]\nclaim = "rank <= mincut"\nchannels = 2\n'
    text += '[[claim]]\nclaim = "rank < 2"\n'
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    outcome = cli("verify --json --workers 1", path, "--save", tmp_path / "out")
    assert outcome.status == 1 and [claim["verdict"] for claim in outcome.json["claims"]] == [
        "holds",
        "refuted",
    ]
    saved = [*tmp_path.glob("out/claim-1/case-*.json"), tmp_path / "out/claim-2/certificate.json"]
    assert len(saved) == 15 and all(checker.check(json.loads(file.read_text())).valid for file in saved)


def test_workers_find_the_same_refutation_quietly(capfd):
    keys = {"pooling": "product", "shared": True, "patches": 4, "templates": 2}
    one, two = (expressive.verify("rank == mincut", workers=count, **keys).to_json() for count in (1, 2))
    assert one == two and "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("claim", "column"),
    [
        ('__import__("os")', 1),
        ("9**9**9", 1),
        ("rank > 9^9^9", 8),
        ("rank >= N.real", 9),
        ("rnak > 1", 1),
        ("(" * 300, 201),
    ],
)
def test_a_bad_claim_is_refused_with_its_position(claim, column, cli):
    outcome = cli("verify --pooling max", claim)
    assert outcome.status == 2 and f"column {column}:" in outcome.err


TOKENS = re.findall(
    r"\S+", "N M rank r0 universal 2 0 -1 1/2 1e999 + - * / // % ** ^ ( ) , < == ≥ and not min sqrt comb"
)


@given(st.lists(st.sampled_from(TOKENS), max_size=9).map(" ".join) | st.text(max_size=20))
def test_any_text_parses_or_is_refused(text):
    try:
        formula = parse(text)
    except ExpressiveError as fault:
        assert str(fault)
    else:
        assert decide(formula.term, dict.fromkeys(formula.names, (1, 3))) in (True, False, None)


@pytest.mark.parametrize("seed", range(200))
def test_brackets_decide_only_what_every_value_does(seed):
    rng = random.Random(seed)

    def term(depth):
        if depth == 0:
            return rng.choice(["rank", "N", str(rng.randint(0, 5))])
        shape = rng.choice(
            [
                "({} + {})",
                "({} - {})",
                "({} * {})",
                "min({}, {})",
                "({} // (1 + abs({})))",
                "({} % 3 + {}**2)",
            ]
        )
        return shape.format(term(depth - 1), term(rng.randrange(depth)))

    text = f"{term(2)} {rng.choice(['<', '<=', '==', '!='])} {term(1)}"
    low = rng.randint(0, 6)
    high = low + rng.randint(0, 3)
    truths = {eval(text, {"rank": rank, "N": 4}) for rank in range(low, high + 1)}
    assert decide(parse(text).term, {"rank": (low, high), "N": (4, 4)}) == (
        truths.pop() if len(truths) == 1 else None
    )
