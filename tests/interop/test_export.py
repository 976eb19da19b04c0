import json
import random
import sys
import warnings
from fractions import Fraction
from itertools import product
from pathlib import Path

import brute
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_models import assert_close, one_hot, ours, runtime

import expressive
from expressive import ExpressiveError, Network, read_model, to_onnx
from expressive.api.export import export
from expressive.checker.graph.graph import build
from expressive.inputs.weight_files import read_weights

RELEASED = Path(__file__).parent / "released"  # Written by version 0.2.0.
PAIR = {"patches": 2, "templates": 2, "channels": 1, "pooling": "max"}
THIRDS = {"layers": [[[["1/3", 2]], [[2**24 + 1, 1]]]], "output": [3]}


def _case(seed, **fixed):
    rng = random.Random(seed)
    net = brute.random_network(rng, entries=4096, general=seed % 4 > 0, **fixed)
    weights = brute.random_weights(rng, net, lambda: str(Fraction(rng.randint(-8, 8), 8)))
    if seed % 3 == 0:
        weights["F"] = [[rng.randint(-1, 1) for _ in range(net.templates)] for _ in range(net.templates)]
    if seed % 5 == 0 and not net.tree:
        weights["layers"][0] = [rng.choice(weights["layers"][0][:2]) for _ in weights["layers"][0]]
    return net, weights, [[rng.randrange(net.templates) for _ in range(net.size)] for _ in range(5)]


def _same_weights(net, found, given):
    given = read_weights(given, build(net))
    places = [(k, p) for k, slot in enumerate(build(net).slots) for p in range(slot.matrices)]
    return all((found.at(*place) == given.at(*place)).all() for place in places) and np.all(
        found.F == given.F
    )


@pytest.mark.filterwarnings("ignore:float.. cannot hold")
@pytest.mark.parametrize("seed", range(60))
def test_random_networks_run_alike_and_come_back_whole(seed):
    net, weights, inputs = _case(seed)
    model = to_onnx(net, weights, dtype="float64" if seed % 2 else "float32")
    onnx.checker.check_model(model, full_check=True)
    assert_close(runtime(model, one_hot(net, inputs)), brute.scores(net, weights, inputs))
    back = read_model(model)
    assert back.network == net
    assert _same_weights(net, back.weights, weights)


@pytest.mark.parametrize("first_has_bias", [False, True])
def test_tied_layers_may_differ_in_their_bias(first_has_bias):
    plain, biased = {}, {"groups": 2, "bias": True}
    first, second = (biased, plain) if first_has_bias else (plain, biased)
    tables = [{"name": "a", **first}, {"weights": "a", "pooling": "sum", "window": "global", **second}]
    net = Network(patches=2, templates=2, channels=2, shared=True, output_bias=False, layer=tables)
    weights = {"layers": [[[[1, 2], [3, 5]]]], "output": [1, -2]}
    inputs = [list(each) for each in product(range(2), repeat=2)]
    model = to_onnx(net, weights)
    assert_close(runtime(model, one_hot(net, inputs)), brute.scores(net, weights, inputs))
    assert _same_weights(net, read_model(model).weights, weights)


@pytest.mark.filterwarnings("ignore:float.. cannot hold")
@pytest.mark.parametrize("seed", range(30))
def test_an_ordinary_cnn_is_written_with_convolutions(seed):
    fixed = {"shared": True, "geometry": "square", "activation": "relu"}
    net, weights, inputs = _case(4 * seed + 1, pooling=["max", "average"][seed % 2], **fixed)
    model = to_onnx(net, weights)
    wanted = brute.scores(net, weights, inputs)
    assert_close(runtime(model, one_hot(net, inputs)), wanted)
    if not net.get("count_padding"):
        assert "Conv" in {node.op_type for node in model.graph.node}
        del model.metadata_props[:]
        assert_close(ours(read_model(model), one_hot(net, inputs)), wanted)


@pytest.mark.parametrize("seed", range(25))
def test_any_wiring_runs_alike_and_comes_back_whole(seed):
    rng, net = random.Random(seed), brute.random_wiring(seed)
    weights = brute.random_weights(rng, net, lambda: str(Fraction(rng.randint(-8, 8), 8)))
    inputs = [[rng.randrange(net.templates) for _ in range(net.size)] for _ in range(5)]
    with warnings.catch_warnings(action="ignore"):
        model = to_onnx(net, weights, dtype="float64")
    onnx.checker.check_model(model, full_check=True)
    assert_close(runtime(model, one_hot(net, inputs)), brute.scores(net, weights, inputs))
    back = read_model(model)
    assert back.network == net and _same_weights(net, back.weights, weights)


@pytest.mark.parametrize(
    "name", ["gelu", "gelu_tanh", "silu", "softplus", "elu(0.5)", "sigmoid", "tanh", "lrn(2, 3, 0.75, 2)"]
)
def test_smooth_activations_are_exported(name):
    net, weights, inputs = _case(2, activation=name, channels=3, pooling="max")
    model, images = to_onnx(net, weights), one_hot(net, inputs)
    assert_close(runtime(model, images), ours(read_model(model), images))


@pytest.mark.parametrize(
    "name", ["cnn-max", "cnn-average", "unshared", "tree", "layer-list", "attention", "rnn", "gnn"]
)
def test_an_export_of_an_earlier_release_comes_back_whole(name):
    stored, back = onnx.load(RELEASED / f"{name}.onnx"), read_model(RELEASED / f"{name}.onnx")
    metadata = {entry.key: json.loads(entry.value) for entry in stored.metadata_props}
    net = Network(**metadata["expressive.network"])
    assert back.network == net and "comes back whole" in back.notes[0]
    if "expressive.weights" in metadata:
        assert dict(back.weights) == metadata["expressive.weights"]
    inputs = np.random.default_rng(0).integers(net.templates, size=(5, net.size)).tolist()
    assert_close(runtime(stored, one_hot(net, inputs)), brute.scores(net, back.weights, inputs))


@pytest.mark.parametrize("shared", [False, True])
def test_every_output_is_exported(shared):
    net, weights, inputs = _case(1, outputs=3, bias=True, shared=shared, pooling="max")
    wanted = [
        brute.scores(net.replace(outputs=1), weights | {"output": row}, inputs) for row in weights["output"]
    ]
    assert_close(runtime(to_onnx(net, weights), one_hot(net, inputs)).T, wanted)


@pytest.mark.parametrize("operators", [{"activation": "3"}, {"pooling": "b"}, {"pooling": "2"}])
def test_operators_that_ignore_an_argument(operators):
    net, weights, inputs = _case(0, patches=4, window=2, **operators)
    assert_close(runtime(to_onnx(net, weights), one_hot(net, inputs)), brute.scores(net, weights, inputs))


@pytest.mark.filterwarnings("ignore:float.. cannot hold")
@pytest.mark.parametrize("shared", [False, True])
def test_a_counterexample_and_its_twin_agree_on_every_input(shared):
    found = expressive.counterexample(patches=8, templates=3, channels=3, pooling="max", shared=shared)
    grid = one_hot(found.network, list(product(range(3), repeat=8)))
    deep, twin = (runtime(to_onnx(found, twin=twin), grid) for twin in (False, True))
    assert read_model(to_onnx(found, twin=True)).network.channels == (1,)
    assert np.ptp(deep) > 0
    np.testing.assert_allclose(deep, twin, rtol=1e-5)


def test_the_command_exports_a_saved_counterexample(cli, tmp_path):
    saved, out = tmp_path / "found.json", tmp_path / "twin.onnx"
    saved.write_text(cli("counterexample --patches 4 --templates 2 --channels 2 --pooling max --json").out)
    assert cli("export --twin --onnx", out, saved).status == 0
    assert dict(read_model(out).network) == json.loads(saved.read_text())["twin"]["network"]


def test_a_large_network_stays_compact():
    net = Network(patches=65536, templates=2, channels=2, pooling="sum", activation="linear")
    model = to_onnx(net, {"layers": [[[[1, 0], [0, 1]]]] * 16, "output": [0, 1]})
    assert len(model.graph.node) < 100
    assert model.ByteSize() < 2**20
    assert runtime(model, one_hot(net, [[1, 0, 0, 0] * 16384])).item() == 16384


def test_rounding_is_announced_and_the_exact_weights_come_back(cli, tmp_path):
    with pytest.warns(UserWarning, match="float32 cannot hold the weights exactly: it rounds 2 of"):
        model = to_onnx(PAIR, THIRDS)
    assert dict(read_model(model).weights) == THIRDS
    with pytest.warns(UserWarning, match="float64 cannot hold the weights exactly: it rounds 1 of"):
        to_onnx(PAIR, THIRDS | {"layers": [[[[1, 2**53 + 1]]]]}, dtype=np.float64)
    with warnings.catch_warnings(action="error"):
        to_onnx(PAIR, THIRDS | {"layers": [[[["1/4", 2**24]]]]})
    (tmp_path / "w.json").write_text(json.dumps(THIRDS))
    line = "export --patches 2 --templates 2 --channels 1 --pooling max --weights"
    assert "cannot hold" in cli(line, tmp_path / "w.json", "--onnx", tmp_path / "m.onnx").out
    assert cli(line, tmp_path / "w.json", "--onnx", tmp_path / "m.onnx", "--json").json["exact"] is False


@pytest.mark.filterwarnings("ignore:float.. cannot hold")
def test_edited_weights_win_over_the_metadata():
    model = to_onnx(PAIR, THIRDS)
    [tensor] = [tensor for tensor in model.graph.initializer if tensor.name == "output_weight"]
    tensor.CopyFrom(numpy_helper.from_array(np.full((1, 1, 1), 7, "f4"), tensor.name))
    back = read_model(model)
    assert back.weights["output"] == [7]
    assert "changed since the export" in " ".join(back.notes)


@pytest.mark.parametrize("shared", [False, True])
def test_an_edited_graph_is_never_read_from_its_metadata(shared):
    model = to_onnx(PAIR | {"shared": shared}, {"layers": [[[[-1, 2]]]], "output": [3]})
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Identity"
    if shared:
        assert read_model(model).network.layers[0].activation.name == "linear"
    else:
        with pytest.raises(ExpressiveError, match=r"changed after its export.*MatMul"):
            read_model(model)


@pytest.mark.parametrize("text", ["[", "3", '{"patches": 4}', json.dumps(PAIR | {"pooling": "average"})])
def test_false_metadata_is_ignored(text):
    model = to_onnx(PAIR | {"shared": True}, {"layers": [[[[-1, 2]]]], "output": [3]})
    model.metadata_props[0].value = text
    assert read_model(model).network.layers[0].pooling.name == "max"


def test_refusals_write_nothing(tmp_path):
    out = tmp_path / "m.onnx"
    for message, arguments in {
        "too large for float32": {"weights": THIRDS | {"output": [10**60]}},
        "unknown float type": {"weights": THIRDS, "dtype": "float16"},
        "needs weights": {},
        "only a counterexample": {"weights": THIRDS, "twin": True},
    }.items():
        with pytest.raises(ExpressiveError, match=message):
            to_onnx(PAIR, onnx=out, **arguments)
    assert not out.exists()
    to_onnx(PAIR, {"layers": [[[[1, 2]]]], "output": [3]}, out)
    with pytest.raises(ExpressiveError, match="overwrite its own input"):
        to_onnx(out, onnx=out)


@pytest.mark.parametrize("extra", ["onnx", "torch"])
def test_a_missing_extra_names_its_install_command(extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(ExpressiveError, match=rf"pip install '\.\[{extra}\]'"):
        getattr(expressive, f"to_{extra}")(PAIR, THIRDS)


def _long_product(patches, matrices):
    net = Network(patches=patches, templates=2, channels=1, pooling="product", window="global")
    return net, {"layers": [matrices], "output": [1]}


def test_an_export_whose_values_overflow_is_refused(tmp_path):
    net, weights = _long_product(256, [[[1, 2]]])
    with pytest.raises(ExpressiveError, match=r"limit of float32.*inf.*Try the dtype float64"):
        to_onnx(net, weights, tmp_path / "m.onnx")
    assert not (tmp_path / "m.onnx").exists()
    assert runtime(to_onnx(net, weights, dtype="float64"), one_hot(net, [[1] * 256])).item() == 2**256
    with pytest.raises(ExpressiveError, match=r"limit of float64.*Scale the weights down"):
        to_onnx(*_long_product(2048, [[[1, 2]]]), dtype="float64")


def test_an_overflow_on_few_inputs_is_found():
    """Only inputs near 1, 0, 1, 0, ... pass 2**128."""
    with pytest.raises(ExpressiveError, match="would return inf"):
        to_onnx(*_long_product(130, [[[1, 2]], [[2, 1]]] * 65))
    assert export(*_long_product(126, [[[1, 2]], [[2, 1]]] * 63)).exact


def test_an_export_whose_scores_underflow_is_not_called_exact():
    found = export(*_long_product(256, [[[1, "1/2"]]]))
    assert (found.exact, found.rounded) == (False, 0) and "too small for float32" in str(found)
