"""The Python API as an editor, `help` and `pickle` meet it."""

import inspect
import pickle
import pydoc
import random
import subprocess
import sys
from typing import Any, get_args, get_type_hints

import brute
import pytest
import sympy

import expressive
from expressive import Network
from expressive.checker.description.keys import KEYS
from expressive.checker.proof import Proof
from expressive.inputs.keys import Keys

FUNCTIONS = [name for name in expressive.__all__ if name.islower()]
SMALL = {"patches": 4, "templates": 2, "channels": 2}
PRODUCT, MAX = SMALL | {"pooling": "product"}, SMALL | {"pooling": "max"}
WEIGHTS = {"layers": [[[[1, 2], [3, 1]]], [[[1, 2], [2, -1]]]], "output": [1, 1]}
TEMPLATES = [[1, 2], [3, 5], [2, 7]]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_real_types_and_an_example(name):
    function = getattr(expressive, name)
    hints = get_type_hints(function)
    assert hints.keys() == {*inspect.signature(function).parameters, "return"}
    assert [key for key, hint in hints.items() if hint in (Any, object) or Any in get_args(hint)] == []
    assert f"{name}(" in function.__doc__.partition(">>>")[2]


def test_every_key_is_typed_and_is_an_attribute_with_help():
    assert list(Keys.__annotations__) == list(KEYS)
    manual, net = pydoc.render_doc(Network, renderer=pydoc.plaintext), Network(**MAX)
    for key in KEYS:
        assert f" |  {key}\n" in manual
        getattr(net, key)
        with pytest.raises(AttributeError):
            setattr(net, key, 7)


ANSWERS = {
    "Allocation": lambda: expressive.allocate(patches=4, templates=2, pooling="product", budget=40),
    "Analysis": lambda: expressive.analyze(MAX),
    "Catalogue": lambda: expressive.verify("expressive/claims/paper.toml", max_cases=1, workers=1),
    "Check": lambda: expressive.check(expressive.rank(MAX)),
    "Comparison": lambda: expressive.compare(SMALL),
    "Containment": lambda: expressive.contains(PRODUCT, PRODUCT | {"shared": True}),
    "Counterexample": lambda: expressive.counterexample(MAX),
    "Decomposition": lambda: expressive.decompose(MAX, WEIGHTS),
    "Depth": lambda: expressive.depth_efficiency(MAX),
    "Dimension": lambda: expressive.dimension(PRODUCT),
    "Model": lambda: expressive.read_model(expressive.to_onnx(MAX, WEIGHTS)),
    "ModelSpectrum": lambda: expressive.spectrum(MAX, weights=WEIGHTS, template_file=TEMPLATES),
    "OperatorLaws": lambda: expressive.operator("max"),
    "Rank": lambda: expressive.rank(MAX),
    "RankFormula": lambda: expressive.formula(pooling="product"),
    "Realization": lambda: expressive.realize(MAX, "parity"),
    "Spectrum": lambda: expressive.spectrum(MAX),
    "Survey": lambda: expressive.survey(MAX, trials=3, workers=1),
    "TemplateRank": lambda: expressive.rank(MAX, weights=WEIGHTS, template_file=TEMPLATES),
    "TensorRank": lambda: expressive.rank(tensor=[[1, 2], [3, 4]]),
    "Universality": lambda: expressive.universality(MAX),
    "Verification": lambda: expressive.verify("rank <= 1", **MAX, workers=1),
    "Widths": lambda: expressive.widths(patches=4, templates=2, pooling="product", tensor="parity"),
}


def test_every_kind_of_result_is_tried():
    exported = (getattr(expressive, name) for name in expressive.__all__ if name != "Result")
    results = {
        each.__name__ for each in exported if inspect.isclass(each) and issubclass(each, expressive.Result)
    }
    assert results == set(ANSWERS)


def assert_pickles(result):
    again = pickle.loads(pickle.dumps(result))
    assert (again.to_json(), str(again)) == (result.to_json(), str(result))
    if isinstance(getattr(result, "proved", None), Proof):
        assert expressive.check(again).valid
    if getattr(result, "witness", None):
        assert again.witness() == result.witness()


@pytest.mark.parametrize("name", ANSWERS)
def test_a_result_has_an_exported_type_and_can_be_pickled(name):
    result = ANSWERS[name]()
    assert isinstance(result, getattr(expressive, name))
    assert_pickles(result)


def test_a_result_prints_the_same_in_a_program_that_only_unpickles_it():
    result = expressive.rank(MAX)
    script = "import pickle, sys\nfound = pickle.load(sys.stdin.buffer)\nprint(found._repr_html_(), found)"
    shown = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(result)).decode()
    assert shown.split() == f"{result._repr_html_()} {result}".split()


def test_a_survey_says_that_it_has_no_certificate():
    """Its field `proved` counts trials."""
    result = expressive.survey(PRODUCT, trials=3, workers=1)
    assert result.proved == 3
    with pytest.raises(expressive.ExpressiveError, match="no certificate"):
        result.certificate()


@pytest.mark.parametrize("seed", range(40))
def test_the_answers_about_any_network_can_be_pickled(seed):
    """Each search makes its own witness and formula."""
    rng = random.Random(seed)
    net = brute.random_kind(rng, entries=64) if seed % 4 == 0 else brute.random_network(rng, general=seed % 2)
    assert_pickles(expressive.rank(net, brute.random_rows(rng, net), max_side=32))
    assert_pickles(expressive.analyze(net, max_side=32))


def test_sympy_may_stand_wherever_an_expression_may_be_text():
    z, a, b = sympy.symbols("z a b")
    leaky, least = sympy.Max(z, z / 10), sympy.Min(a, b)
    net = Network(**SMALL, pooling=least, activation=[leaky, z**2], output_activation=z**2)
    typed = {"pooling": "min(a, b)", "activation": ["max(z/10, z)", "z**2"], "output_activation": "z**2"}
    assert net == Network(**SMALL, **typed)
    assert expressive.operator(sympy.Max(a, b), leaky).associative is False
    assert expressive.depth_efficiency(MAX, rival=a * b).rival.pooling == "a*b"
    assert expressive.verify(sympy.Symbol("rank") <= 4, **MAX, workers=1)
