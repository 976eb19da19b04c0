"""Under `weight_bits`, every answer is true of short weights, or is refused by name."""

import json
import random
import shlex
from itertools import product

import brute
import numpy as np
import pytest
import short
from asking import ask, start, view

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.graph.graph import build
from expressive.checker.graph.short_weights import are_allowed
from expressive.checker.graph.weights import read_weights
from expressive.checker.proof import derive
from expressive.checker.rules.embed import Embed
from expressive.checker.statements.quantities import rank_reached
from expressive.cli.commands import questions
from expressive.inputs.weight_bits import NEED_REAL_WEIGHTS
from expressive.search.rank.restriction import tree_inside
from expressive.search.rank.routing import routing_bound
from expressive.search.rank.strategies import structural_upper
from expressive.search.rank.witness_length import witness_bits
from expressive.views.explorer.opening import VIEWS

REAL = Network(patches=4, templates=2, channels=2, pooling="product")
SHORT = REAL.replace(weight_bits=2)
FLAGS = "--patches 4 --templates 2 --channels 2 --pooling product --weight-bits 2"


def upper(net, rows):
    return structural_upper(build(net), tuple(rows)).value


# Brackets.


@pytest.mark.parametrize("seed", range(8))
def test_no_bracket_is_wrong_for_any_weights_of_two_bits(seed):
    net, rows = short.tiny_network(seed, most=4)
    short.judged_bracket(net, rows, short.largest_rank(net, rows, random.Random(seed)))


@pytest.mark.parametrize(("patches", "templates", "rank"), [(2, 5, 4), (4, 4, 7)])
def test_a_dense_unit_has_the_rank_of_its_values(patches, templates, rank):
    keys = {"kernel": "full", "pooling": "none", "activation": "relu", "bias": True, "output_bias": False}
    net = Network(patches=patches, templates=templates, channels=1, **keys, weight_bits=2)
    rows, row = range(patches // 2), [-2, -1, 0, 1, 1][:templates] * patches
    weights = {"layers": [[[[*row, patches / 2 + 0.5]]]], "output": [1]}
    assert brute.rank(net, weights, rows) == upper(net, rows) == rank
    assert upper(net.replace(weight_bits=None), rows) == templates ** len(rows)


def test_units_add_their_ranks_and_later_layers_count_too():
    image = Network(patches="32x32", templates=3, channels=5, kernel="full", pooling="none", weight_bits=8)
    assert upper(image, range(512)) == 5 * 512 * 255 + 1  # The units share the constant function.
    # A ReLU of a patch is 0 or 1. So the second layer adds one of -2, ..., 1 for each of 32 row patches.
    keys = {"patches": 64, "templates": 2, "channels": 1, "kernel": [1, "full"], "pooling": "none"}
    assert upper(Network(**keys, weight_bits=2), range(32)) == 32 * 3 + 1


def test_the_output_map_is_not_short():
    """Two channels spell a number from 0 to 8 on each side, and the activation compares the two numbers."""
    net = Network(patches=2, templates=9, channels=2, pooling="sum", activation="linear", weight_bits=2)
    net = net.replace(output_activation="relu")
    digits = [[d // 3 - 1 for d in range(9)], [d % 3 - 1 for d in range(9)]]
    assert 8 == brute.rank(net, {"layers": [[digits]], "output": [3, 1]}, [0]) <= upper(net, [0])
    wide = Network(patches=2, templates=30, channels=1, pooling="sum", activation="linear", weight_bits=2)
    assert upper(wide.replace(output_activation="relu"), [0]) == 4


def test_counts_hold_where_the_bits_lower_them():
    rng, judged = random.Random(0), 0
    while judged < 25:
        keys = {"activation": rng.choice(["relu", "abs(z)", "z**3", "max(z, z/2)"]), "channels": 1}
        keys |= {"templates": rng.choice([3, 5, 6])}
        net = brute.random_network(rng, entries=125, general=True, weight_bits=2, **keys)
        rows = brute.random_rows(rng, net)
        bound = upper(net, rows)
        if bound < upper(net.replace(weight_bits=None), rows):
            judged += 1
            for _ in range(4):
                assert brute.rank(net, short.random_weights(net, rng), rows) <= bound, (net, rows)


@pytest.mark.parametrize(("pooling", "shared"), list(product(["product", "max", "min(a, b)"], [False, True])))
def test_a_routing_has_short_weights(pooling, shared):
    net = Network(patches=6, templates=3, channels=3, pooling=pooling, shared=shared, weight_bits=2)
    rows = (0, 2, 4)
    bound = routing_bound(build(net), rows)
    witness = bound.witness().describe()
    assert short.are_short(net, witness) and brute.rank(net, witness, rows) == bound.value == 27


def test_a_witness_inside_stays_short_only_with_no_more_bits():
    net = Network(patches=8, templates=2, channels=2, pooling="product", kernel=3, bias=True, weight_bits=2)
    rows, tree = (0, 2, 4, 6), tree_inside(build(net))
    witness = tree.embedded(routing_bound(tree.inner, rows).witness()).describe()
    assert short.are_short(net, witness) and brute.rank(net, witness, rows) == 16
    for bits, reached in [(2, 16), (3, 0), (None, 0)]:
        inside = routing_bound(build(tree.inner.net.replace(weight_bits=bits)), rows).facts
        assert rank_reached(derive(build(net), Embed(inside, tree.places, rows=rows)), rows) == reached


def test_a_long_witness_is_named_in_the_line_of_its_bound():
    net = Network(patches=128, templates=3, channels=1, kernel="full", pooling="none")
    found = expressive.rank(net, "left-right")
    entries = brute.Pass(net, found.witness().describe()).matrix(0, 0, (1, 384))
    longest = max(int(entry.p).bit_length() + int(entry.q).bit_length() for entry in entries.flat)
    assert abs(found.witness_bits - longest) <= 3 and found.to_json()["witness_bits"] == found.witness_bits
    line = " ".join(str(found).split("at least")[0].split())
    assert f"Caution: a lower bound here uses weights of about {found.witness_bits:,} bits" in line
    assert "--weight-bits" in line and "Caution" in found._repr_html_()
    assert "Caution" in ask("rank", start(net, "left-right"))[-1]["rank"]["quantifier"]
    assert expressive.rank(REAL).witness_bits == 2 and "Caution" not in str(expressive.rank(REAL))


@pytest.mark.parametrize("bits", [None, 8])
def test_the_witness_of_a_diagonal_has_two_bits_whatever_is_allowed(bits):
    net = Network(patches=8, templates=3, channels=3, pooling="max", shared=True, weight_bits=bits)
    rows = (0, 2, 4, 6)
    bound = routing_bound(build(net), rows)
    witness = bound.witness().describe()
    assert witness_bits(bound, rows) == 2 and short.are_short(net.replace(weight_bits=2), witness)
    assert brute.rank(net, witness, rows) == bound.value == 81


@pytest.mark.parametrize("fill", [0, 1, 5])
def test_a_sparse_matrix_is_short_just_if_its_entries_are(fill):
    """Cells may cover the fill or one another, and the last column is a free bias."""
    net = Network(patches=2, templates=2, channels=2, pooling="max", shared=True, bias=True, weight_bits=2)
    rng, verdicts = random.Random(fill), set()
    for _ in range(150):
        cells = [
            [rng.choice([None, 0, 1]), rng.choice([None, 0, 1, 2]), rng.choice([-2, 1, 1, 2])]
            for _ in range(rng.randint(0, 4))
        ]
        data = {"layers": [[{"fill": fill, "set": cells}]], "output": [1, 1, 0]}
        verdict = are_allowed(build(net), read_weights(data, build(net)))
        assert verdict == short.are_short(net, data), data
        verdicts.add(verdict)
    assert verdicts == {False, True}


# The checker.


def restricted(result):
    certificate = result.certificate()
    return certificate | {"network": certificate["network"] | {"weight_bits": 2}}


def test_a_certificate_names_the_restriction():
    words = expressive.check(expressive.rank(SHORT)).statement
    assert "weight_bits 2 (each entry of a hidden matrix is an integer from -2 to 1)" in words
    assert "almost all" not in words


LONG = {"layers": [[[[1, 5], [3, 1]]], [[[1, 0], [0, 1]]]], "output": [1, 1]}
ONES = {"layers": [[[[1, 0], [0, 1]]], [[[1, 0], [0, 1]]]], "output": [1, 1]}
ABOUT_REAL_WEIGHTS = {
    "dimension": lambda: expressive.dimension(REAL),
    "universal": lambda: expressive.universality(REAL.with_channels(8)),
    "realize": lambda: expressive.realize(tensor=[[1, 7], [3, 6]], pooling="product"),
    "contains": lambda: expressive.contains(REAL, REAL),
    "all sizes": lambda: expressive.formula(pooling="product"),
    "long weights": lambda: expressive.rank(REAL, weights=LONG),
    "features": lambda: expressive.rank(REAL, weights=ONES | {"F": [[1, 0], [0, 1]]}),
    "real inputs": lambda: expressive.rank(REAL.replace(inputs="real")),
    "comparison": lambda: expressive.rank(patches=12, templates=2, channels=1, kernel="full", pooling="none"),
    "means": lambda: expressive.rank(REAL.replace(pooling="max")),
}


@pytest.mark.parametrize("name", ABOUT_REAL_WEIGHTS)
def test_a_proof_about_real_weights_is_rejected(name):
    result = ABOUT_REAL_WEIGHTS[name]()
    assert expressive.check(result).valid and not expressive.check(restricted(result)).valid


def test_short_weights_have_no_box():
    certificate = restricted(expressive.rank(REAL))
    assert expressive.check(certificate).valid
    certificate["statement"]["quantity"] = {"kind": "rank_in_a_box", "rows": [0, 2], "patches": 0}
    assert "about real weights" in expressive.check(certificate).reason
    assert expressive.check(certificate | {"network": REAL.describe()}).valid


def test_coq_refuses_it(tmp_path):
    with pytest.raises(ExpressiveError, match="cannot state weight_bits"):
        expressive.check(expressive.rank(SHORT), coq=tmp_path / "proof.v")


# The commands.

WITHOUT_A_NETWORK = {"check", "operator"}
ARGUMENTS = {
    "allocate": "--budget 99",
    "contains": "net.json net.json",
    "realize": "--tensor parity",
    "widths": "--tensor parity",
    "verify": "'rank <= 4'",
    "spectrum": "--weights ones.json",
    "export": "--witness --onnx net.onnx",
    "plot": "--out figure.svg",
}


@pytest.mark.parametrize("name", sorted(questions().keys() - WITHOUT_A_NETWORK - {"explore", "model"}))
def test_each_command_answers_or_refuses_as_the_table_says(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.json").write_text(json.dumps(REAL.said))
    (tmp_path / "ones.json").write_text(json.dumps(ONES))
    left_out = {"allocate": "--channels 2", "widths": "--channels 2", "compare": "--pooling product"}
    flags = FLAGS.replace(left_out.get(name, ""), "")
    outcome = cli("", name, *shlex.split(f"{ARGUMENTS.get(name, '')} {flags}"))
    if name in NEED_REAL_WEIGHTS:
        assert outcome.status == 2 and f"weight_bits: {name} " in outcome.err
        assert "Leave out weight_bits" in outcome.err
    else:
        assert outcome.status in (0, 3) and "almost all" not in outcome.out
        assert name == "plot" or "of 2 bits" in outcome.out


def test_arguments_that_need_real_weights_are_refused():
    model = expressive.to_onnx(REAL, LONG)
    for question, message in [
        (lambda: expressive.rank(SHORT, weights=LONG), "an integer from -2 to 1"),
        (lambda: expressive.rank(model, own_weights=True, weight_bits=2), "an integer from -2 to 1"),
        (lambda: expressive.dimension(model, weight_bits=2), "weight_bits: dimension"),
        (lambda: expressive.rank(SHORT, weights=ONES | {"F": [[1, 0], [0, 1]]}), "Leave out F"),
        (lambda: expressive.rank(SHORT, weights=ONES, template_file=np.ones((2, 1, 2))), "not one-hot"),
        (lambda: expressive.spectrum(SHORT), "random weights are real"),
        (lambda: expressive.verify("dimension > 1", SHORT), "weight_bits: dimension"),
        (lambda: expressive.verify("rank > 1", SHORT, quantifier="almost-all"), "Give all or some"),
    ]:
        with pytest.raises(ExpressiveError, match=message):
            question()


def test_universality_keeps_only_a_no():
    assert expressive.universality(SHORT.with_channels(8)).universal is None
    found = expressive.universality(SHORT.replace(shared=True))
    assert found.universal is False and "weight_bits 2" in expressive.check(found).statement


def test_claims_are_about_all_or_some_short_weights():
    refuted = expressive.verify("rank >= 4", SHORT, rows="even-odd")
    assert (refuted.verdict, refuted.quantifier) == ("refuted", "all")
    assert expressive.verify("rank >= 4", SHORT, rows="even-odd", quantifier="some").verdict == "holds"
    found = expressive.verify("rank < 4", SHORT, rows="even-odd").counterexample
    assert short.are_short(SHORT, found.weights.describe())
    assert brute.rank(SHORT, found.weights.describe(), [0, 2]) == 4
    unit = {"patches": 2, "templates": 5, "channels": 1, "kernel": "full", "pooling": "none", "bias": True}
    found = expressive.verify("rank <= 4", **unit, output_bias=False, weight_bits="2..3")
    assert [case.verdict == "holds" for case in found.cases] == [True, False]
    assert expressive.verify("rank <= rlast", SHORT, rows="left-right", channels="1..", max_cases=3).unproved


@pytest.mark.parametrize("name", VIEWS)
def test_each_tab_of_the_explorer_answers_or_refuses(name):
    settings = start(SHORT) | {"weights": "witness", "claim": "rank <= 4", "versus": "channels=1 pooling=max"}
    if name in ("formula", "histogram", "path", "growth"):
        with pytest.raises(ExpressiveError, match="Leave out weight_bits"):
            view(name, settings)
    else:
        assert view(name, settings)
