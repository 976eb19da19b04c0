import json
import random
import warnings
from decimal import Decimal
from fractions import Fraction
from itertools import product

import brute
import mutation
import numpy as np
import onnx
import pytest
from mutation import bound_of
from onnx_models import Chain, assert_close, runtime, small_cnn

import expressive
from expressive import ExpressiveError, Network, checker


def _brute_rank(net, weights, block, templates, rows):
    """The rank on all inputs. Each input is one pass of the judge, with the cells as the rows of F."""
    net = Network(**net)
    values = np.frompyfunc(Fraction, 1, 1)(np.array(templates, dtype=object))
    features = np.frompyfunc(Fraction, 1, 1)(
        np.array(weights.get("F", np.eye(net.templates, dtype=int).tolist()), dtype=object)
    )
    cells = values.reshape(-1, net.templates) @ features
    grid = [side // size for side, size in zip(net.shape, block)]
    chosen = np.array(list(product(range(len(values)), repeat=int(np.prod(grid))))).reshape(-1, *grid)
    offsets = np.tile(np.arange(values.shape[1]).reshape(block), grid)
    inputs = np.array(
        [(np.kron(one, np.ones(block, int)) * values.shape[1] + offsets).ravel() for one in chosen]
    )
    judge = brute.Pass(net, {key: value for key, value in weights.items() if key != "F"})
    table = np.frompyfunc(brute._number, 1, 1)(cells)
    patches = [table[column] for column in inputs.T]
    scores = np.array(judge.scores_on(patches), dtype=object)
    return brute.tensor_rank(scores.reshape((len(values),) * int(np.prod(grid))), rows)


def _case(seed):
    rng = random.Random(seed)
    patches, block = rng.choice([(8, [2]), ([2, 4], [1, 2]), ([4, 4], [2, 2]), (3, [1]), ([4, 3], [2, 3])])
    net = brute.random_network(rng, general=True, patches=patches, templates=2)
    weights = brute.random_weights(rng, net) | ({"F": [[1, "1/3"], [-2, 1]]} if seed % 3 == 0 else {})
    templates = np.random.default_rng(seed).integers(-4, 5, (3, 2, *block)) / 4
    count = net.size // int(np.prod(block))
    return net, weights, templates, sorted(rng.sample(range(count), rng.choice([count // 2] * 4 + [1, 1])))


def _holds(certificate):
    said = bound_of(certificate["statement"])
    arguments = said["weights"], said["templates"]["block"], said["templates"]["values"], said["rows"]
    return int(said["lower"]) <= _brute_rank(certificate["network"], *arguments) <= Decimal(said["upper"])


@pytest.mark.parametrize("seed", range(30))
def test_the_whole_matrix_gives_the_true_rank_and_a_certificate(seed):
    net, weights, templates, rows = _case(seed)
    found = expressive.rank(net, rows, weights, template_file=templates)
    cells = np.moveaxis(templates, 1, -1).reshape(3, -1, 2).tolist()
    assert found.lower == _brute_rank(net, weights, templates.shape[2:], cells, rows)
    assert expressive.check(found).valid


def _certificate(pooling):
    net = Network(patches=[2, 4], templates=2, channels=2, pooling=pooling, bias=True, kernel=2)
    rng, templates = random.Random(3), np.random.default_rng(1).integers(-4, 5, (2, 2, 1, 2)) / 2
    weights = brute.random_weights(rng, net, lambda: f"{rng.randint(-4, 9)}/{rng.randint(1, 4)}")
    found = expressive.rank(net, "left-right", weights, template_file=templates)
    assert found.lower > 2
    return found.certificate()


@pytest.mark.parametrize("pooling", ["max", "product"])
def test_the_checker_accepts_only_true_statements(pooling):
    certificate = _certificate(pooling)
    survivors = mutation.survivors(certificate, most=120)
    assert survivors and all(map(_holds, survivors))


@pytest.mark.parametrize("seed", range(30))
def test_a_minor_past_the_true_rank_is_rejected(seed):
    """The statement and the evidence are raised together, so only the arithmetic can object."""
    rng = random.Random(seed)
    pooling, keys = (
        rng.choice(["sum", "average"]),
        {"kernel": 2, "stride": 2, "window": "global", "bias": True},
    )
    net = Network(patches=[2, 4], templates=2, channels=3, pooling=pooling, shared=seed % 2 == 0, **keys)
    net = net.replace(activation=rng.choice(["relu", "abs(z)", "z*z"]))
    weights = brute.random_weights(rng, net, lambda: f"{rng.randint(-6, 9)}/{rng.randint(1, 7)}")
    templates = np.random.default_rng(seed).normal(size=(3, 2, 2, 2))
    certificate = expressive.rank(net, "left-right", weights, template_file=templates).certificate()
    assert (certificate["statement"]["lower"], checker.check(certificate).valid) == ("2", True)
    certificate["statement"]["lower"] = "3"
    certificate["evidence"][0]["matrix"] |= dict.fromkeys(["row_inputs", "column_inputs"], ([0], [1], [2]))
    assert checker.check(json.loads(json.dumps(certificate))).reason == "the minor is singular."


def test_rounding_never_adds_to_the_bound():
    """An additive function has rank 2, though its scores in floating point have full rank."""
    chain = Chain(1, 4, 4).then("Conv", (3, 1, 2, 2), (3,), strides=[2, 2]).then("Relu").then("Flatten")
    model, templates = chain.then("MatMul", (12, 1)).model(), chain.rng.normal(size=(5, 2, 2))
    found = expressive.rank(model, "left-right", template_file=templates)
    assert (found.lower, found.fills, found.submatrix) == (2, False, (25, 25))
    assert found.spectrum[2] > 0
    assert "fills" not in str(found)


def test_the_spectrum_is_that_of_onnxruntime_scores(cli, tmp_path):
    chain, model, file = small_cnn(seed=2), tmp_path / "m.onnx", tmp_path / "blocks.npy"
    templates = chain.rng.normal(size=(4, 4, 2)).astype("f4")
    onnx.save(chain.model(), model)
    np.save(file, templates)
    images = np.array([np.hstack([left, right])[None] for left in templates for right in templates])
    wanted = np.linalg.svd(runtime(chain.model(), images)[:, 1].reshape(4, 4), compute_uv=False)
    line = ("rank --rows left-right --output 1 --template-file", file, model)
    found = cli(*line, "--json", "--certificate", tmp_path / "proof.json").json
    assert_close(found["spectrum"], wanted)
    assert (found["lower"], found["upper"], found["of"], found["rows"]) == ("4", "4", "weights", [0])
    assert "separation rank is at least 4" in " ".join(cli("check", tmp_path / "proof.json").out.split())
    assert "just fills the 3 x 3 submatrix" in cli(*line, "--side", 3).out


def test_layouts_and_repeats_of_templates_give_the_same_answer():
    model, templates = small_cnn(3).model(), np.random.default_rng(0).integers(0, 256, (3, 3, 2, 2), "u1")
    forms = [templates, np.moveaxis(templates, 1, -1), templates.tolist(), templates[[0, 1, 1, 2]] * 1.0]
    first, *others = (expressive.rank(model, "top-bottom", template_file=form).to_json() for form in forms)
    assert others == [first] * 3


@pytest.mark.parametrize(
    "templates, message",
    [
        (np.ones((2, 3, 3)), r"blocks of \[3, 3\] do not tile"),
        (np.ones((2, 3, 2, 2)), r"takes \[templates, 1, height, width\]"),
        (np.full((2, 2, 2), np.nan), r"\[0\]: nan is not a finite"),
        (np.ones((0, 2, 2)), "Give 1 to"),
        ([[1, 2], [3]], "expected a number"),
        (3, "the shape is"),
        (np.arange(32).reshape(2, 4, 4), "a whole input.*--block 1x1"),
        (np.ones((2, 2, 2)), "are equal"),
        ("missing.npy", "missing.npy: cannot read"),
    ],
)
def test_bad_templates_are_named(templates, message):
    with pytest.raises(ExpressiveError, match=message):
        expressive.rank(small_cnn().model(), template_file=templates)


def test_a_costly_model_is_refused_at_once():
    chain = Chain(512, 32, 32).then("Conv", (1024, 512, 3, 3)).then("Relu")
    model = expressive.read_model(chain.then("GlobalMaxPool").model())
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(ExpressiveError, match=r"multiplications.*--side 4"):
            expressive.rank(model, template_file=np.eye(2, 512))
        with pytest.raises(ExpressiveError, match="multiplications"):
            expressive.spectrum(model)
