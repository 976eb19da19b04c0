import json
import pickle
from math import prod
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import Chain, assert_close, one_hot, ours, random_model, runtime, small_cnn

import expressive
from expressive import ExpressiveError, read_model
from expressive.checker.arithmetic.forward import scores
from expressive.checker.graph.graph import build

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
ints = np.array


@pytest.mark.filterwarnings("ignore:float.. cannot hold")
@pytest.mark.parametrize("seed", range(70))
def test_random_models_compute_what_onnxruntime_does(seed):
    chain = random_model(seed)
    model, inputs = read_model(chain.model()), chain.inputs()
    wanted = runtime(chain.model(), inputs)
    assert_close(ours(model, inputs), wanted)
    assert_close(runtime(expressive.to_onnx(model.literal or model), inputs), wanted)


def test_one_channel_makes_the_templates_0_and_1():
    chain = small_cnn()
    model, pixels = read_model(chain.model()), np.random.default_rng(0).integers(0, 2, (9, 16))
    assert (model.network.templates, model.larger) == (2, ())
    wanted = runtime(chain.model(), pixels.reshape(-1, 1, 4, 4))
    assert_close(scores(build(model.network), model.weights, pixels.T), wanted[:, 0])
    assert_close(runtime(expressive.to_onnx(model), one_hot(model.network, pixels)), wanted)
    assert read_model(chain.model(), templates=1).weights.at(0, 0).shape == (3, 10)


def test_a_reading_keeps_its_changed_keys_on_real_patches():
    """Without its ReLUs the model is a sum of a function of each half, which has the rank 2."""
    model, blocks = small_cnn().model(), np.random.default_rng(0).random((3, 2, 2))
    linear = read_model(model, activation="linear")
    assert expressive.rank(linear, template_file=blocks).lower == 2
    assert expressive.rank(read_model(model), template_file=blocks).lower > 2
    real = read_model(linear, inputs="real")
    assert (real.network.templates, real.network.activation, real.changed) == (1, "linear", ("activation",))


def _ended(chain):
    return chain.then("Flatten").then("MatMul", (prod(chain.now()), 2))


def _conv():
    return Chain(2, 6).then("Conv", (2, 2, 1))


WINDOW = {"kernel_shape": [2], "strides": [2]}


@pytest.mark.parametrize(
    "chain, layers, plain",
    [
        (_conv().then("MaxPool", **WINDOW).then("Relu"), ["relu max"], True),
        (_conv().then("MaxPool", **WINDOW).then("Add", (2, 1)).then("Relu"), ["relu max"], True),
        (_conv().then("AveragePool", **WINDOW).then("Relu"), ["linear average", "relu none"], True),
        (_conv().then("Relu").then("AveragePool", **WINDOW).then("Relu"), ["relu average"], True),
        (_conv().batch_norm(2).then("Relu"), ["relu none"], True),
        (_conv().then("Conv", (3, 2, 2)), ["linear none", "linear none"], True),
        (Chain(2, 6).then("MaxPool", **WINDOW), ["linear max"], False),
        (_conv().then("Pad", ints([0, 0, 1, 0, 0, 2])).then("Conv", (1, 2, 3)), ["linear none"] * 2, True),
        (_conv().then("Pad", ints([0, 0, 1] * 2)).then("AveragePool", **WINDOW), ["linear average"], True),
        (_conv().then("Relu").then("Pad", ints([0, 0, 1] * 2)).then("MaxPool", **WINDOW), ["relu max"], True),
        (Chain(1, 6).then("Conv", (2, 1, 3), (2,), pads=[1, 1]), ["linear none"], False),
        (Chain(4, 4).then("Unsqueeze", ints([1])).then("Conv", (2, 1, 2, 2), (2,)), ["linear none"], True),
        (_conv().then("MaxPool", **WINDOW).then("AveragePool", kernel_shape=[1]), ["linear max"], True),
        (Chain(6).then("Reshape", ints([-1, 2, 3])).then("Conv", (2, 2, 2)), ["linear none"], True),
        (_conv().then("Unsqueeze", ints([2])).then("MaxPool", kernel_shape=[1, 2]), ["linear max"], True),
        (_conv().then("Reshape", ints([0, 2, 3, 2])).then("ReduceProd", ints([3])), ["linear product"], True),
        (_conv().then("Mul", "n0"), ["z**2 none"], True),
        (_conv().then("Clip", np.float32(0), np.float32(6)), ["min(max(z, 0), 6) none"], True),
        (_conv().then("Sigmoid").then("Mul", "n0"), ["silu none"], True),
        (
            _conv().then("Add", (2, 6)).then("Relu"),
            ["linear none", "0 none", "linear none", "relu none"],
            False,
        ),
        (_conv().then("Add", "x").then("Relu"), ["linear none", "relu none"], False),
        (
            Chain(2, 6).then("Conv", (2, 2, 3), pads=[2, 2]).then("Slice", ints([0]), ints([-2]), ints([2])),
            ["linear none"],
            True,
        ),
    ],
)
def test_how_operators_become_layers(chain, layers, plain):
    model, inputs = read_model(_ended(chain).model()), chain.inputs()
    found = [f"{layer.activation.name} {layer.pooling.name}" for layer in model.network.layers]
    assert (found[:-1], "layer" not in model.network, model.larger) == (layers, plain, ())
    assert_close(ours(model, inputs), runtime(chain.model(), inputs))


@pytest.mark.parametrize(
    "chain, message",
    [
        (_ended(_conv().then("Sin").then("Floor")), "Sin.*Floor.*spectrum --template-file"),
        (_ended(_conv().then("Erf")), "Erf .node 'n1'.: it is supported only inside"),
        (_ended(_conv().then("Div", "x")), "Div.*of two branches"),
        (_conv().then("Concat", "x", axis=2).then("MaxPool", **WINDOW), "MaxPool.*one grid"),
        (_ended(_conv().then("Softmax")), "Softmax.*only at the very end"),
        (_ended(_conv().then("MaxPool", dilations=[2], **WINDOW)), "MaxPool.*dilations"),
        (_ended(_conv().then("Pad", ints([0, 0, 1] * 2)).then("MaxPool", **WINDOW)), "only after a ReLU"),
        (_ended(_conv().then("Pad", ints([0, 0, 1] * 2), mode="reflect")), "Pad.*only padding with zeros"),
        (_ended(_conv().then("Dropout", np.float32(0.5), np.array(True))), "Dropout.*training"),
        (_ended(_conv().then("Cast", to=6).then("Cast", to=1)), "Cast.*rounds"),
        (
            _ended(_conv().then("QuantizeLinear", np.float32(1)).then("DequantizeLinear", np.float32(1))),
            "Quant",
        ),
        (_conv().then("Reshape", ints([0, 3, 4])).then("MaxPool", **WINDOW), "MaxPool.*mix channels"),
        (_conv().then("Flatten").then("MatMul", (5, 1)), "takes 5 features, but gets 12"),
        (_conv().then("Relu", domain="custom"), "custom.Relu"),
        (_conv(), "6 positions"),
        (Chain(1, 2, 2, 2).then("Relu"), "3 axes"),
        (Chain(1, 1024, 1024).then("Relu"), "limit of 262,144"),
        (Chain(1, "height", "width").then("Relu"), "--patches"),
    ],
)
def test_anything_else_is_refused_by_name(chain, message):
    with pytest.raises(ExpressiveError, match=message):
        read_model(chain.model())


def test_symbolic_sizes_come_from_the_user():
    model = Chain(2, "height", "width").then("Conv", (1, 2, 1, 1)).then("GlobalMaxPool").model()
    assert read_model(model, patches="3x5").network == read_model(model, (2, 3, 5)).network
    assert read_model(model, patches="3x5").network.shape == (3, 5)


def test_external_data_is_read_only_for_the_weights(tmp_path):
    chain, path = small_cnn(2), tmp_path / "modèle.onnx"
    onnx.save(chain.model(), path, save_as_external_data=True, location="m.data", size_threshold=0)
    inputs = chain.inputs()
    assert_close(ours(read_model(path), inputs), runtime(chain.model(), inputs))
    (tmp_path / "m.data").unlink()
    assert read_model(path).network.channels == (3, 4)
    with pytest.raises(ExpressiveError, match=r"external data file 'm\.data'"):
        expressive.to_onnx(path)
    again = pickle.loads(pickle.dumps(read_model(path)))
    assert again.network.channels == (3, 4)
    with pytest.raises(ExpressiveError, match=r"external data file 'm\.data'"):
        expressive.to_onnx(again)


@pytest.mark.parametrize("is_masked", [False, True])
def test_a_pickled_reading_needs_no_file_and_gives_the_same_answers(is_masked, tmp_path):
    """Its scores have no weights, so each has a network of its own."""
    chain, path = Chain(1, 4).then("Conv", (3, 1, 2)).then("Relu"), tmp_path / "m.onnx"
    chain.then("Mul", np.float32([[1], [0], [2]]) if is_masked else (3, 1)).then("GlobalMaxPool")
    onnx.save(chain.model(), path, save_as_external_data=True, location="m.data", size_threshold=0)
    model, inputs = read_model(path), chain.inputs()
    pickled = pickle.dumps(model)
    for file in tmp_path.iterdir():
        file.unlink()
    again = pickle.loads(pickled)
    assert (again, str(again), bool(again.enclosure)) == (model, str(model), is_masked)
    assert_close(ours(again, inputs), runtime(chain.model(), inputs))
    found = expressive.rank(again, output=2)
    assert found.network["layer"][-1]["take"] == [2] and "score 2" in found.network.name
    assert found.to_json() == expressive.rank(model, output=2).to_json()


def test_commands_say_how_the_model_was_read(cli, tmp_path):
    path = tmp_path / "m.ONNX"
    path.write_bytes(
        Chain(2, 4)
        .then("Conv", (2, 2, 1))
        .then("Relu")
        .then("GlobalMaxPool")
        .then("Softmax", axis=1)
        .model()
        .SerializeToString()
    )
    assert "Left off: the final Softmax" in cli("rank", path).out
    architecture = cli("rank --json", path)
    assert architecture.json["of"] == "best"
    assert "Left off: the final Softmax" in architecture.err
    assert cli("rank --json --own-weights --output 1", path).json["of"] == "weights"
    assert cli("spectrum --json", path).json["of"] == "these weights"
    assert cli("model --json", path).json["left_off"] == ["Softmax"]
    with pytest.warns(UserWarning) as caught:
        expressive.rank(path)
    assert [str(warning.message)[:8] for warning in caught] == ["Left off", "The netw"]


@pytest.mark.parametrize("name, count", [("squeezenet", 1_235_496), ("shufflenet", None)])
def test_reference_models_are_read(name, count):
    """The other seven take seconds each, so benchmarks/models.py reads them."""
    model = read_model(LIGHT / f"light_{name}.onnx")
    assert (model.left_off, model.notes[-1][:35]) == (("Softmax",), "The reading agrees with onnxruntime")
    assert model.enclosure is None
    hidden = sum(slot.parameters for slot in build(model.network).slots[:-1])
    assert hidden == count if count else any("take" in table for table in model.network["layer"])


@pytest.mark.parametrize("line", ["analyze", "compare", "show", "universality", "depth", "survey --trials 2"])
def test_commands_take_a_model(line, cli, tmp_path):
    chain = Chain(2, 4).then("Conv", (2, 2, 1), (2,)).then("Relu").then("MaxPool", **WINDOW).then("Flatten")
    chain.then("MatMul", (4, 3)).then("Relu").then("MatMul", (3, 3)).then("Relu").then("MatMul", (3, 2))
    onnx.save(chain.model(), tmp_path / "m.onnx")
    (tmp_path / "m.json").write_text(json.dumps(dict(read_model(chain.model()).network)))
    answer = cli(line, tmp_path / "m.onnx", "--json")
    assert answer.status in (0, 3) and answer.err.count("Read the model as") == 1
    assert line == "compare" or answer.json == cli(line, tmp_path / "m.json", "--json").json


def test_integer_models_are_refused():
    model = _ended(_conv()).model()
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.INT32
    with pytest.raises(ExpressiveError, match="type is INT32"):
        read_model(model)
