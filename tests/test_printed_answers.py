"""How answers read: the point first, numbers that tell the truth, and a text that fits a screen."""

import random
import re
from fractions import Fraction

import onnx
import onnx_models
import pytest

import expressive
from expressive.views.words import chance_below, ends

SMALL = {"patches": 8, "templates": 3, "channels": 3}


@pytest.fixture(autouse=True)
def screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")


def flat(text):
    return " ".join(str(text).split())


def point(result):
    """The paragraph below the heading."""
    return flat(str(result).split("\n\n")[1])


@pytest.mark.parametrize(
    ("keys", "start"),
    [
        ({"pooling": "max"}, "The largest rank that any weights give is 81."),
        ({"pooling": "product"}, "For almost all weights, the rank is 81."),
        ({"pooling": "product", "weight_bits": 2}, "The largest rank that any weights of 2 bits give is 81."),
    ],
)
def test_a_rank_starts_with_its_weights_and_its_value(keys, start):
    assert point(expressive.rank(**SMALL, **keys)).startswith(start)


def test_universality_tells_enough_channels_from_its_own():
    assert point(expressive.universality(**SMALL, pooling="product")).startswith(
        "With enough channels (2,187) it computes every function of the inputs built from the templates. "
        "With its own 3 it does not."
    )


def test_the_sentence_about_a_rival_with_short_weights_says_so():
    found = expressive.depth_efficiency(**SMALL, pooling="max", rival="dense", weight_bits=2)
    assert "(the rival, with 2-bit weights) needs at least" in point(found)


def test_ends_that_differ_are_never_printed_alike():
    rng = random.Random(0)
    for _ in range(60):
        upper = rng.choice([2, 3]) ** rng.randint(45, 200) + rng.choice([0, 1, 12345])
        lower = upper - rng.choice([1, 2, 1000, upper // 10**6, upper // 2])
        low, high = ends(lower, upper)
        assert low != high
        if low.startswith("about") and f"{lower:.2e}" == f"{upper:.2e}":
            assert high.startswith("that plus")


def test_a_chance_is_rounded_up():
    rng = random.Random(0)
    for probability in [0.1, 2e-7, *(10 ** rng.uniform(-40, -0.4) for _ in range(200))]:
        shown = Fraction(chance_below(probability).split()[-1])
        assert probability < shown <= 2 * Fraction(probability)


def test_a_survey_gives_the_chance_that_any_rank_is_wrong():
    found = expressive.survey(patches=4, templates=3, channels=3, pooling="max", trials=30, workers=1)
    shown = re.search(r"All 30 ranks are exact, except with a chance below (\S+)\.", point(found))[1]
    assert found.probable > 1 and float(shown) > found.probable * found.failure


def test_an_analysis_tells_equal_ranks_and_a_caution_once():
    found = expressive.analyze(patches="12x12", templates=3, channels=1, kernel="full", pooling="none")
    assert len({(each.lower, each.upper) for each in found.ranks.values()}) == 1
    assert flat(found).count("3^72") == 1 and flat(found).count("Caution") == 1
    assert len(str(found).splitlines()) <= 24


def test_the_analysis_of_a_model_fits_a_screen(cli, tmp_path):
    onnx.save(onnx_models.small_cnn().model(), tmp_path / "cnn.onnx")
    printed = cli("analyze", tmp_path / "cnn.onnx").out
    assert len(printed.splitlines()) <= 24 and flat(printed).count("vary its weights") == 1


def test_a_comparison_fits_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    _, *lines = str(expressive.compare(patches=64, templates=3, channels=2)).splitlines()
    assert max(map(len, lines)) <= 70 and "4,294,967,296" in flat(lines)


def test_a_table_names_the_short_weights_of_its_rival():
    found = expressive.compare(kind="rnn", patches=4, templates=2, channels=[2, 2], weight_bits=2)
    assert "must compute the same function, also with 2-bit weights" in flat(found)


def test_a_wide_circuit_lacks_only_a_counterexample_that_lasts():
    """With 100 channels it is universal, and so is a rival of 8. So all its weights fit a narrower rival."""
    found = expressive.counterexample(patches=4, templates=2, channels=100, pooling="product")
    assert point(found).startswith("There is no counterexample that lasts as the network grows")


def test_a_dimension_is_on_the_templates_and_a_dense_rival_has_its_activation():
    keys = {"patches": 4, "templates": 2, "channels": 2, "pooling": "product"}
    assert point(expressive.dimension(**keys)).startswith("On inputs built from the templates")
    assert "one fully connected linear layer" in point(expressive.depth_efficiency(rival="dense", **keys))
