"""The public contract, as a script meets it."""

import json
import re
from fractions import Fraction

import flint
import numpy as np
import pytest
import sympy

import expressive
from expressive import ExpressiveError, checker
from expressive.checker.errors import TooLarge

NET = {"patches": 4, "templates": 2, "channels": 2, "pooling": "max"}
FLAGS = "--patches 4 --templates 2 --channels 2 --pooling max"
ONES = {"layers": [[[[1, 2], [3, 4]]]] * 2, "output": [1, 1]}


@pytest.mark.parametrize("third", [sympy.Rational(1, 3), flint.fmpq(1, 3)])
@pytest.mark.parametrize("two", [sympy.Integer(2), flint.fmpz(2)])
def test_rationals_of_other_libraries_are_exact(third, two):
    shown = expressive.decompose(patches=1, templates=2, channels=1, pooling="product")
    tensor = shown.grid_tensor({"layers": [[[[third, two]]]], "output": [1]})
    assert tensor.tolist() == [Fraction(1, 3), 2]


def test_a_foreign_number_that_is_not_rational_gets_a_way_out():
    with pytest.raises(ExpressiveError, match="Give an integer, a fraction or a Python float"):
        expressive.rank(NET, weights=ONES | {"output": [sympy.Float(0.5), 1]})


def test_an_open_npz_file_gives_the_weights_of_its_path(tmp_path):
    path = tmp_path / "w.npz"
    np.savez(path, layer0=ONES["layers"][0], layer1=ONES["layers"][1], output=ONES["output"])
    shown = expressive.decompose(NET)
    with np.load(path) as arrays:
        assert shown.grid_tensor(arrays).tolist() == shown.grid_tensor(ONES).tolist()


def test_verify_takes_the_network_first_like_every_function(tmp_path):
    path, claim = tmp_path / "net.json", "rank == 4"
    path.write_text(json.dumps(NET))
    keys = {"quantifier": "some", "rows": "even-odd"}
    expected = expressive.verify(claim, **NET, **keys).cases
    for net in (NET, expressive.Network(**NET), path, str(path)):
        assert expressive.verify(net, claim=claim, **keys).cases == expected
        assert expressive.verify(net, claim, **keys).cases == expected
        assert expressive.verify(claim, net, **keys).cases == expected
        assert expressive.verify(claim, network=net, **keys).cases == expected
    with pytest.raises(ExpressiveError, match="given twice"):
        expressive.verify(NET, claim, claim=claim)


@pytest.mark.parametrize("place", [True, 3, "a\0.json"])
def test_a_place_to_write_must_be_a_path(place):
    for call in (
        lambda: expressive.rank(NET, certificate=place),
        lambda: expressive.survey(NET, trials=1, out=place),
        lambda: expressive.realize(NET, tensor="parity", out=place),
        lambda: expressive.verify("rank >= 0", NET, save=place),
        lambda: expressive.plot(NET, out=place),
    ):
        with pytest.raises(ExpressiveError, match="name of a file"):
            call()


@pytest.mark.parametrize("line", ["rank --bogus", "rank --seed a", "realize", "check"])
def test_a_usage_error_is_one_json_object(cli, line):
    found = cli(f"{line} --json")
    assert found.status == 2 and found.json["error"]
    assert cli(line).out == ""


def test_a_median_rank_is_a_decimal_string(cli):
    found = cli(f"survey {FLAGS} --trials 5 --workers 1 --json").json
    assert found["median"] in found["histogram"]


@pytest.mark.parametrize("command", ["counterexample", "realize --tensor parity"])
def test_saved_output_serves_as_network_and_weights(cli, tmp_path, command):
    saved, path = cli(f"{command} {FLAGS} --json"), tmp_path / "saved.json"
    path.write_text(saved.out)
    expected = expressive.rank(saved.json["network"], weights=saved.json["weights"]).to_json()
    assert cli("rank --json", path, "--weights", path).json == expected


def test_a_fault_in_a_flag_is_not_blamed_on_the_file_alone(cli, tmp_path):
    path = tmp_path / "net.json"
    path.write_text(json.dumps(NET))
    assert "net.json, with channels overridden: channels has 3" in cli("rank --channels 1,2,3", path).err


@pytest.mark.parametrize("pooling", ["product", "max"])
def test_the_side_that_an_open_bracket_names_closes_it(pooling):
    net = NET | {"patches": 6, "channels": 3, "pooling": pooling}
    draw = np.random.default_rng(0).integers
    layers = [draw(-9, 10, shape) for shape in ((6, 3, 2), (3, 3, 3), (2, 3, 3))]
    weights = {"layers": layers, "output": [1, -2, 3]}
    cut = expressive.rank(net, weights=weights, max_side=2)
    assert cut.lower < cut.upper
    side = int(re.search(r"--max-side (\d+) takes", cut.advice)[1])
    whole = expressive.rank(net, weights=weights, max_side=side)
    assert whole.lower == whole.upper


def test_a_bound_of_one_channel_is_not_shown_as_a_contrast(cli):
    out = cli("counterexample --patches 3 --templates 2 --channels 2 --pooling max --tree [[0,1],2]").out
    assert "not shown to need more than 1" in out and "at least 1 channel" not in out


@pytest.mark.parametrize("data", [ONES, [], 5])
def test_other_data_is_called_no_certificate(data):
    assert expressive.check(data).reason == "this is not a certificate."


def test_a_result_is_true_if_proved_and_false_if_disproved():
    product, proof = NET | {"pooling": "product"}, expressive.rank(NET).certificate()
    pairs = [
        (expressive.check(proof), expressive.check({})),
        (checker.check(proof), checker.check({})),
        (expressive.verify("rank <= 4", product), expressive.verify("rank <= 1", product)),
        (expressive.contains(product, product), expressive.contains(product | {"channels": 1}, product)),
        (expressive.universality(NET), expressive.universality(NET, pooling="average")),
        tuple(expressive.realize(tensor=[[1, 0], [0, 0]], pooling=each) for each in ("max", "average")),
    ]
    for proved, disproved in pairs:
        assert (bool(proved), bool(disproved)) == (True, False), type(proved)


def test_a_file_of_claims_is_true_only_if_all_hold(tmp_path):
    path = tmp_path / "claims.json"
    for claims, truth in ((["rank >= 0", "rank <= 4"], True), (["rank >= 0", "rank > 4"], False)):
        path.write_text(json.dumps(claims))
        assert bool(expressive.verify(path, NET, rows="even-odd")) is truth


def test_an_undecided_result_has_no_truth_value():
    odd = {"patches": 2, "templates": 2, "channels": 2, "groups": 2, "pooling": "product"}
    too_large = TooLarge("the file is too large to check")
    for undecided in (
        expressive.check(too_large),
        expressive.verify("rank >= 0", NET, max_cases=1),
        expressive.contains(odd, odd | {"channels": 4, "activation": "relu"}),
        expressive.universality(odd),
        expressive.realize(odd, "parity"),
    ):
        with pytest.raises(ExpressiveError, match="neither true nor false"):
            bool(undecided)
        assert undecided.status == 3 and str(undecided) and undecided._repr_html_()
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(checker.check(too_large))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rank --rows 0,1 --rows 2", "--rows is given twice, as '0,1' and as '2'"),
        ("rank --patches=8", "--patches is given twice"),
        ("rank --max-side 4 --max-side 8", "--max-side is given twice"),
        ("survey --out a.csv -o b.csv", "--out is given twice"),
        ("verify rank>0 --for all --for some", "--for is given twice"),
        ("rank --shared --no-shared", "--shared and --no-shared are both given"),
    ],
)
def test_no_value_of_a_repeated_flag_is_dropped(cli, line, cause):
    found = cli(f"{line} {FLAGS} --json")
    assert found.status == 2 and cause in found.json["error"]


def test_a_flag_may_be_repeated_with_the_same_value(cli):
    assert cli(f"rank {FLAGS} {FLAGS} --json --json").json == expressive.rank(NET).to_json()
