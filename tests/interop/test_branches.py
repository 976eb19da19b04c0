"""Models with branches, other exporters' habits, and readings that must be refused."""

import random
from itertools import product
from math import prod

import brute
import numpy as np
import onnx
import pytest
from onnx_models import Chain, assert_close, one_hot, ours, runtime

import expressive
from expressive import ExpressiveError, read_model
from expressive.interop import operators

ints = np.array


def _ended(chain, outputs=2):
    return chain.then("Flatten").then("MatMul", (prod(chain.now()), outputs))


def _branch(chain, start, inputs, width, activation="Relu"):
    axes = len(chain.shape) - 1
    made = chain.side("Conv", start, (width, inputs, *[2] * axes), (width,), pads=[1] * axes + [0] * axes)
    return chain.side(activation, made)


def _add_block(rng, chain):
    start, (channels, *shape) = chain.last, chain.now()
    activation = rng.choice(["Relu", "LeakyRelu", "Tanh", "Abs", "HardSwish", "Elu", "Softplus"])
    branch, ones = _branch(chain, start, channels, channels, activation), [1] * len(shape)
    match rng.choice(["join", "concat", "gate", "split", "shuffle", "crop", "prelu", "constant", "maxout"]):
        case "join":
            chain.then(rng.choice(["Add", "Sum", "Sub", "Mul", "Max", "Min", "Mean"]), branch)
        case "concat":
            chain.last = chain.side("Concat", *rng.sample([start, branch, start], 2), axis=1)
        case "gate":
            chain.then("Mul", chain.side("Sigmoid", chain.side("GlobalAveragePool", branch)))
        case "split":
            chain.then("Concat", branch, axis=1).then("Split", axis=1).nodes[-1].output.append(f"{start}b")
            chain.then("Relu").then("Mul", f"{start}b")
        case "shuffle":
            chain.then("Concat", branch, axis=1).then("Reshape", ints([-1, 2, channels, *shape]))
            chain.then("Transpose", perm=[0, 2, 1, *range(3, 3 + len(shape))])
            chain.then("Reshape", ints([-1, 2 * channels, *shape])).then(
                "Conv", (2, channels, *ones), group=2
            )
        case "crop":
            chain.then(
                "Slice", ints([shape[-1] > 1], "i8"), ints([99]), ints([-1]), ints([rng.randint(1, 2)])
            )
        case "prelu":
            chain.then("PRelu", (channels, *ones))
        case "constant":
            chain.then(rng.choice(["Add", "Mul"]), tuple(rng.choice([shape, [channels, *shape]])))
        case "maxout":
            chain.then("Concat", branch, axis=1).then("Reshape", ints([-1, channels, 2, *shape]))
            chain.then("ReduceMax", axes=[2], keepdims=0)


def branching_model(seed):
    rng = random.Random(seed)
    chain = Chain(
        rng.randint(1, 3), *(rng.randint(4, 6) for _ in range(rng.randint(1, 2))), seed=seed, opset=17
    )
    chain.then("Conv", (2, chain.shape[0], *[1] * (len(chain.shape) - 1)))
    for _ in range(rng.randint(1, 3)):
        _add_block(rng, chain)
    return _ended(chain)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(40))
def test_random_branches_compute_what_onnxruntime_does(seed):
    chain = branching_model(seed)
    model, inputs = read_model(chain.model()), chain.inputs()
    wanted = runtime(chain.model(), inputs)
    assert_close(ours(model, inputs), wanted)
    if model.literal:
        inputs = inputs > 0
        wanted, inputs = runtime(chain.model(), inputs), np.concatenate([~inputs, inputs], axis=1)
    assert_close(runtime(expressive.to_onnx(model), inputs), wanted)


@pytest.mark.parametrize("join", ["Add", "Concat", "Mul", "Slice"])
def test_own_weights_have_the_rank_of_onnxruntime_scores(join):
    """With small whole weights, its float32 scores are exact."""
    chain = Chain(2, 6, seed=5)
    chain.last = _branch(chain, "x", 2, 2)
    others = [ints([1]), ints([9]), ints([2])] if join == "Slice" else [_branch(chain, chain.last, 2, 2)]
    chain.then(join, *others, **{"axis": 1} if join == "Concat" else {})
    model = _ended(chain.then("MaxPool", kernel_shape=[3], strides=[2]), 1).model()
    for tensor in (each for each in model.graph.initializer if each.data_type == onnx.TensorProto.FLOAT):
        whole = chain.rng.integers(-2, 4, tensor.dims).astype("f4")
        tensor.CopyFrom(onnx.numpy_helper.from_array(whole, tensor.name))
    grid = one_hot(read_model(model).network, list(product(range(2), repeat=6)))
    wanted = brute.tensor_rank(runtime(model, grid).astype(int).astype(object).reshape([2] * 6), [0, 2, 4])
    found = expressive.rank(model, own_weights=True)
    assert found.lower == found.upper == wanted > 2
    assert brute.rank(found.network, found.weights, [0, 2, 4]) == wanted and expressive.check(found).valid


def _keras():
    chain = Chain(4, 5, 2).then("Transpose", perm=[0, 3, 1, 2]).then("Conv", (3, 2, 2, 2))
    return _ended(
        chain.then("Transpose", perm=[0, 2, 3, 1]).then("Add", (3,)).then("Relu").then("Cast", to=1)
    )


def _squeezed():
    chain = Chain(2, 3, 3, opset=11).then("Conv", (3, 2, 2, 2)).then("GlobalMaxPool")
    return chain.then("Squeeze", axes=[-2, -1]).then("MatMul", (3, 2))


def _with_constant(operator, *inputs, opset):
    chain = Chain(2, 3, opset=opset).then("Conv", (2, 2, 1)).then("Relu").then("Flatten")
    return chain.then("MatMul", chain.side("Reshape", chain.side(operator, *inputs), ints([6, 2])))


def _two_scales():
    chain = Chain(2, 4).then("Conv", (3, 2, 2)).then("Relu").then("Flatten")
    return chain.then("Concat", chain.side("Flatten", "x"), axis=1).then("Gemm", (17, 2), (2,))


@pytest.mark.parametrize(
    "chain, shape",
    [
        (_two_scales(), (2, 4)),
        (Chain(2, 4).then("Conv", (3, 2, 2)).then("ReduceMin", ints([1, 2])), (2, 4)),
        (_keras(), (2, 4, 5)),
        (_squeezed(), (2, 3, 3)),
        (_ended(Chain(4, 5, 1).then("Reshape", ints([-1, 1, 4, 5])).then("Conv", (2, 1, 2, 2))), (1, 4, 5)),
        (_ended(Chain(6, 3).then("MatMul", (3, 4)).then("Relu")), (3, 6)),
        (_ended(Chain(2, 5).then("Pad", ints([1, 2]), "", ints([-1])).then("Conv", (2, 2, 2))), (2, 5)),
        (_ended(Chain(6).then("Reshape", ints([-1, 2, 3])).batch_norm(2).then("Conv", (2, 2, 1))), (2, 3)),
        (_ended(Chain(2, 2, 3).then("Relu").then("Reshape", ints([-1, 4, 3])).batch_norm(4)), (2, 2, 3)),
        (_ended(Chain(3, 3, 3).then("LRN", size=3, alpha=2.0).then("Conv", (2, 3, 1, 1))), (3, 3, 3)),
        (_with_constant("Softmax", (2, 3, 2), opset=11), (2, 3)),
        (_with_constant("DequantizeLinear", np.arange(12, dtype="i1"), np.float32(0.1), opset=13), (2, 3)),
    ],
)
def test_other_exporters(chain, shape):
    model, inputs = read_model(chain.model()), chain.inputs()
    images = inputs if shape[0] == chain.shape[0] or inputs.ndim == 2 else np.moveaxis(inputs, -1, 1)
    assert model.input_shape == shape
    assert_close(ours(model, images), runtime(chain.model(), inputs))


def test_an_input_without_a_batch_axis():
    flat = Chain(batch=5)
    flat.last = flat.side("MatMul", (3, 5), "x")
    model, one = read_model(flat.then("Relu").then("MatMul", (3, 2)).model()), np.arange(5)
    assert_close(ours(model, one[None]), runtime(flat.model(), one))
    image = Chain(4, 4, batch=3).then("Unsqueeze", ints([0])).then("Conv", (2, 3, 2, 2)).then("Flatten")
    assert read_model(image.then("MatMul", (18, 2)).model()).input_shape == (3, 4, 4)


def test_one_of_several_outputs_is_picked_by_name(cli, tmp_path):
    model = _ended(Chain(2, 4).then("Conv", (2, 2, 4)).then("Relu"), 3).model()
    model.graph.output.append(onnx.helper.make_tensor_value_info("n0", onnx.TensorProto.FLOAT, None))
    onnx.save(model, path := tmp_path / "m.onnx")
    assert "outputs are ['n3', 'n0']. Pick one, as with --outputs 'n3'" in cli("rank", path).err
    assert [read_model(path, outputs=name).network.outputs for name in ("n3", "n0")] == [3, 2]


def test_an_ambiguous_layout_is_said_and_patches_settle_it():
    model = _ended(Chain(784, 1, batch=1).then("Flatten").then("MatMul", (784, 3)).then("Relu")).model()
    with pytest.warns(UserWarning, match=r"\[784, 1\] was read as 784 patches of 1 channel.*--patches"):
        assert expressive.rank(model, max_side=8).lower > 1
    for patches, shape in {"28x28": (1, 28, 28), 784: (1, 784), 196: (4, 196)}.items():
        settled = read_model(model, patches=patches)
        assert (settled.input_shape, settled.guessed) == (shape, None)


def test_a_model_with_response_normalization_gets_a_certificate():
    chain = Chain(2, 2, 2).then("Conv", (3, 2, 1, 1)).then("Relu").then("LRN", size=3)
    found = expressive.analyze(_ended(chain.then("MaxPool", kernel_shape=[1, 2])).model())
    assert (found.depth.rival["activation"], expressive.check(found).valid) == ("relu", True)


@pytest.mark.parametrize("operator, shapes", [("Conv", [(2, 2, 1), (2,)]), ("MatMul", [(2, 2), (2,)])])
@pytest.mark.parametrize("same_bias", [True, False])
def test_weights_that_are_used_twice_stay_tied(operator, shapes, same_bias):
    chain = Chain(2, 3) if operator == "Conv" else Chain(3, 2)
    weight, bias = map(chain.store, shapes)
    for each in (bias, bias if same_bias else shapes[1]):
        chain.then("Conv", weight, each) if operator == "Conv" else chain.then("MatMul", weight).then(
            "Add", each
        )
        two = chain.side("Constant", value=onnx.numpy_helper.from_array(np.array(2, "f4")))
        chain.then("Mul", two).then("Relu")
    model, inputs = read_model(_ended(chain).model()), chain.inputs()
    images = inputs if operator == "Conv" else inputs.swapaxes(1, 2)
    assert_close(ours(model, images), runtime(chain.model(), inputs))
    ties = [table["weights"] for table in model.network["layer"] if "weights" in table]
    assert (ties, bool(model.larger)) == (["layer 0"] * same_bias, not same_bias)
    cause = "merge tensors that happen to be equal" if same_bias else "used in another place too"
    with pytest.raises(ExpressiveError, match=f"{cause}.*might not hold"):
        expressive.counterexample(model)


def test_a_wrong_reading_is_refused(monkeypatch):
    model = _ended(Chain(2, 4).then("Conv", (2, 2, 1)).then("AveragePool", kernel_shape=[2])).model()
    monkeypatch.setitem(operators._POOLINGS, "Average", "sum")
    with pytest.raises(ExpressiveError, match=r"not what it computes.*in onnxruntime"):
        read_model(model)


def test_a_model_that_mixes_its_batch_is_refused():
    chain = Chain(2, 2, 4, batch=3)
    chain.then("Add", chain.side("ReduceMax", "x", ints([0]))).then("Conv", (2, 2, 1, 1))
    with pytest.raises(ExpressiveError, match="not what it computes"):
        read_model(_ended(chain).model())


def test_one_channel_without_a_bias_is_not_called_universal(cli, tmp_path):
    """Its zero image always scores 0."""
    chain = _ended(Chain(1, 4).then("Conv", (8, 1, 4)).then("Relu"), 1)
    onnx.save(chain.model(), path := tmp_path / "m.onnx")
    found = cli("analyze --json", path).json
    assert found["universality"]["universal"] is not True
    net = expressive.Network(**found["network"])
    assert brute.scores(net, brute.random_weights(random.Random(0), net), [[0] * 4]) == [0]


def test_a_score_without_weights_is_not_called_universal():
    """It is a ReLU, so it is never negative."""
    chain = Chain(2, 2).then("Conv", (4, 2, 2), (4,)).then("Relu")
    model = read_model(chain.then("Conv", (4, 4, 1), (4,)).then("Relu").model())
    found = expressive.analyze(model)
    assert (found.universality.universal, found.depth.efficiency) == (None, "unknown")
    assert expressive.universality(model).universal is None
    assert found.network.channels == (4, 1) and found.ranks["even-odd"].upper == 2
    checked = expressive.check(found)
    assert checked.valid and "realizes every" not in str(checked)
    with pytest.raises(ExpressiveError, match="might not hold"):
        expressive.realize(model, [[1, 0], [0, -1]])


def test_a_negation_is_no_weight():
    """On the values 0 and 1 this model is 0 for all weights. A free factor would give it the rank 2."""
    chain = Chain(1, 2, 2).then("Neg").then("GlobalMaxPool").then("Relu")
    assert expressive.rank(_ended(chain).model(), "left-right").lower == 0


def test_the_reading_says_that_a_single_number_may_be_fixed():
    chain = Chain(2, 2, 2).then("Mul", np.float32(-1)).then("GlobalMaxPool").then("Relu")
    assert (
        "in Mul, 'c0' is a single number, which may be fixed" in read_model(_ended(chain).model()).larger[0]
    )
