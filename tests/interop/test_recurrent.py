"""Recurrent models, in and out. The judges are onnxruntime, PyTorch and brute force."""

import random
from fractions import Fraction
from itertools import product

import brute
import numpy as np
import onnx
import pytest
from onnx_models import Chain, assert_close, one_hot, ours, runtime

import expressive
from expressive import ExpressiveError, Network, read_model, to_onnx, to_torch
from expressive.checker.graph.graph import build
from expressive.inputs.weight_files import read_weights
from expressive.numerics.floats import float_scores

pytestmark = pytest.mark.filterwarnings("ignore")

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
CELLS = {"RNN": "elman", "GRU": "gru", "LSTM": "lstm"}


def _layer(chain, operator, inputs, *more, width=3, bias=True, **attributes):
    """From [step, batch, channel] to the same. `more` are the operator's inputs after its bias."""
    rows = GATES[operator] * width
    attributes = ({"linear_before_reset": 1} if operator == "GRU" else {}) | attributes
    weights = (1, rows, inputs), (1, rows, width), (1, 2 * rows) if bias else ""
    chain.then(operator, *weights, *more, hidden_size=width, **attributes)
    return chain.then("Squeeze", np.array([2 if attributes.get("layout") else 1]))


def _steps(channels=2):
    return Chain(4, channels).then("Transpose", perm=[1, 0, 2])


def _scored(chain, step=-1):
    return chain.then("Gather", np.array(step)).then("MatMul", (3, 2))


def _read(chain):
    """The reading, once it is seen to give onnxruntime's scores."""
    model, inputs = read_model(chain.model()), chain.inputs()
    assert_close(ours(model, inputs.swapaxes(1, 2)), runtime(chain.model(), inputs), 1e-5)
    return model


@pytest.mark.parametrize("operator", GATES)
def test_a_stack_with_one_linear_head_is_an_rnn(operator):
    model = _read(_scored(_layer(_layer(_steps(), operator, 2, width=5), operator, 5, bias=False)))
    keys = {"patches": 4, "templates": 2, "channels": [5, 3], "bias": [True, False], "outputs": 2}
    assert model.network == Network(kind="rnn", cell=CELLS[operator], output_bias=False, **keys)
    assert not (model.larger or model.smaller or model.guessed)
    assert f"{CELLS[operator]} cell, bias (from {operator})" in str(model)


def test_anything_around_the_cells_makes_a_layer_list():
    chain = _layer(_layer(_steps().then("MatMul", (2, 5)).then("Relu"), "LSTM", 5), "GRU", 3)
    model = _read(_scored(chain).then("Relu").then("MatMul", (2, 2)))
    assert ["layer 1[-1]"] in [table.get("from") for table in model.network.tables]
    assert len(model.sources) == len(model.network.layers) + 1
    assert not (model.larger or model.smaller)


@pytest.mark.parametrize("step", [0, 2])
def test_an_earlier_step_is_not_taken_for_the_last(step):
    assert _read(_scored(_layer(_steps(), "GRU", 2), step)).network.kind != "rnn"


@pytest.mark.parametrize(("operator", "bias"), list(product(GATES, [False, True])))
def test_one_channel_makes_the_templates_0_and_1(operator, bias):
    chain = _scored(_layer(_steps(1), operator, 1, bias=bias))
    model, grid = _read(chain), np.array(list(product([0, 1], repeat=4)))
    found = float_scores(build(model.network), model.weights.at, one_hot(model.network, grid))
    assert_close(found, runtime(chain.model(), grid[..., None]))
    # Without a bias, weights on the template 0 would be one that the model lacks.
    assert (model.network.kind == "rnn") == bias


@pytest.mark.parametrize("operator", GATES)
def test_the_steps_may_come_first_and_so_may_the_batch(operator):
    wanted = _read(_scored(_layer(_steps(), operator, 2))).network
    steps_first = _scored(_layer(Chain("batch", 2, batch="steps"), operator, 2))
    assert read_model(steps_first.model(), patches=4).network == wanted
    batch_first = _layer(Chain(4, 2), operator, 2, layout=1).then("Transpose", perm=[1, 0, 2])
    assert read_model(_scored(batch_first).model()).network == wanted


def test_an_output_at_every_step_is_scored_at_the_last():
    chain = _layer(_steps(), "GRU", 2).then("MatMul", (3, 2)).then("Transpose", perm=[1, 0, 2])
    model, inputs = read_model(chain.model()), chain.inputs()
    assert_close(ours(model, inputs.swapaxes(1, 2)), runtime(chain.model(), inputs)[:, -1])
    assert model.network.kind == "rnn"
    assert "The output has 4 steps, and the scores are those of the last." in model.notes


@pytest.mark.parametrize(
    ("operator", "more", "attributes", "cause"),
    [
        ("GRU", (), {"linear_before_reset": 0}, "linear_before_reset=0"),
        ("GRU", (), {"direction": "reverse"}, "direction 'reverse'"),
        ("RNN", (), {"direction": "bidirectional"}, "direction 'bidirectional'"),
        ("RNN", (), {"clip": 100.0}, "clip"),
        ("GRU", (), {"activations": ["HardSigmoid", "Tanh"]}, "activations 'hardsigmoid tanh'"),
        ("LSTM", (), {"input_forget": 1}, "input_forget"),
        ("LSTM", (np.array([4], "i4"),), {}, "sequence_lens"),
        ("GRU", ("", (1, 1, 3)), {}, "initial state"),
        ("LSTM", ("", "", (1, 1, 3)), {}, "initial state"),
        ("LSTM", ("", "", np.zeros((1, 1, 5), "f4")), {}, "proj_size"),
        ("LSTM", ("", "", "", (1, 9)), {}, "peepholes"),
    ],
)
def test_another_cell_is_refused_by_name(operator, more, attributes, cause):
    with pytest.raises(ExpressiveError, match=cause):
        read_model(_scored(_layer(_steps(), operator, 2, *more, **attributes)).model())


def test_a_score_of_the_last_memory_is_refused():
    model = _scored(_layer(_steps(), "LSTM", 2)).model()
    model.graph.node[1].output[:] = ["", "", *model.graph.node[1].output]
    with pytest.raises(ExpressiveError, match="Y_c"):
        read_model(model)


def test_a_stored_zero_state_may_be_a_parameter():
    chain = _scored(_layer(_steps(), "GRU", 2, "", np.zeros((1, 1, 3), "f4")))
    model = read_model(chain.model())
    assert model.smaller == ("the initial state 'c3' may be learned",)
    assert not model.enclosure.is_contained


def test_a_matrix_that_serves_twice_is_not_free():
    model = _scored(_layer(_steps(3), "GRU", 3)).model()
    model.graph.node[1].input[2] = model.graph.node[1].input[1]
    assert read_model(model).larger == ("in GRU, 'c0' is used in another place too",)


# PyTorch.


@pytest.fixture
def torch():
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    return torch


def _module(torch, forward, *parts):
    class Recurrent(torch.nn.ModuleList):
        def forward(self, x):
            return forward(x, *self)

    return Recurrent(parts).eval()


@pytest.mark.torch
@pytest.mark.parametrize(("layers", "bias"), [(1, True), (1, False), (3, True)])
@pytest.mark.parametrize("name", ["RNN", "RNN relu", "GRU", "LSTM"])
def test_the_cells_are_those_of_pytorch(torch, name, layers, bias):
    kind, *activation = name.split()
    cell = getattr(torch.nn, kind)(3, 4, layers, *activation, bias=bias, batch_first=True).double()
    matrices = []
    for layer, source in product(range(layers), ["ih", "hh"]):
        parts = [getattr(cell, f"{part}_{source}_l{layer}") for part in ["weight", "bias"][: 1 + bias]]
        matrices += [[gate.tolist()] for gate in torch.column_stack(parts).chunk(GATES[kind])]
    keys = {"patches": 6, "templates": 3, "channels": 4, "layers": layers, "outputs": 4, "output_bias": False}
    keys |= {"activation": "relu"} if activation else {}
    graph = build(Network(kind="rnn", cell=CELLS[kind], bias=bias, **keys))
    weights = read_weights({"layers": matrices, "output": np.eye(4)}, graph)
    inputs = torch.randn(5, 6, 3, dtype=torch.float64)
    found = float_scores(graph, weights.at, inputs.numpy().swapaxes(1, 2))
    assert_close(found, cell(inputs)[0][:, -1].detach(), 1e-12)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("kind", "options", "route"),
    [
        ("RNN", {"nonlinearity": "relu", "batch_first": True}, "module"),
        ("LSTM", {"bias": False}, "module"),
        ("GRU", {}, "dynamo"),
        *((kind, {"batch_first": first}, "tracer") for kind in GATES for first in (False, True)),
    ],
)
def test_modules_are_read_as_both_exporters_write_them(torch, kind, options, route, tmp_path):
    def forward(x, cell, head):
        states, last = cell(x)
        return head(states[:, -1] if cell.batch_first else (last[0] if kind == "LSTM" else last)[-1])

    module = _module(torch, forward, getattr(torch.nn, kind)(2, 3, 2, **options), torch.nn.Linear(3, 2))
    inputs, path = torch.randn(3, 4, 2), tmp_path / "m.onnx"
    fed = inputs if module[0].batch_first else inputs.transpose(0, 1)
    if route != "module":
        torch.onnx.export(module, (fed,), path, dynamo=route == "dynamo", verbose=False)
    model = read_model(module, patches=4) if route == "module" else read_model(path)
    assert_close(ours(model, inputs.numpy().swapaxes(1, 2)), module(fed).detach(), 1e-5)
    assert (model.network.cell, model.network.channels) == (CELLS[kind], (3, 3))
    assert not (model.larger or model.smaller)


@pytest.mark.torch
def test_a_frozen_matrix_keeps_the_lower_end_to_what_the_module_gives(torch):
    cell, head = torch.nn.RNN(2, 3, nonlinearity="relu", batch_first=True), torch.nn.Linear(3, 1)
    cell.weight_hh_l0.requires_grad_(False).zero_()  # So the score depends on the last step alone.
    model = read_model(_module(torch, lambda x, cell, head: head(cell(x)[1][-1]), cell, head), (4, 2))
    assert model.larger == ("in RNN, '0.weight_hh_l0' is frozen",)
    assert expressive.rank(model, "left-right").lower <= 1


@pytest.mark.torch
def test_gates_that_an_exporter_folded_from_one_matrix_are_not_free(torch):
    def forward(x, head):
        weights = [torch.cat([head.weight] * 3), head.bias.expand(6, 2)]
        return torch.gru(x, torch.zeros(1, 1, 2), weights, False, 1, 0.0, False, False, True)[1][0]

    module = _module(torch, forward, torch.nn.Linear(2, 2))
    exported = torch.onnx.export(module, (torch.zeros(1, 3, 2),), dynamo=True, verbose=False)
    causes = " ".join(read_model(exported.model_proto).larger)
    assert "computed from '0.weight'" in causes
    assert "computed from '0.bias'" in causes


@pytest.mark.torch
def test_an_rnn_that_was_exported_step_by_step_says_so(torch):
    cell, head = torch.nn.RNN(2, 3, batch_first=True), torch.nn.Linear(3, 1)
    module = _module(torch, lambda x, cell, head: head(cell(x)[0][:, -1]), cell, head)
    model = read_model(
        torch.onnx.export(module, (torch.zeros(1, 3, 2),), dynamo=True, verbose=False).model_proto
    )
    assert model.network.kind == "rnn" or any("dynamo=False" in note for note in model.notes)


@pytest.mark.torch
@pytest.mark.parametrize(("kind", "option"), [("LSTM", {"proj_size": 1}), ("RNN", {"bidirectional": True})])
def test_another_module_is_refused_by_name(torch, kind, option):
    with pytest.raises(ExpressiveError, match=min(option)):
        read_model(getattr(torch.nn, kind)(2, 3, **option), patches=4)


# Exports.


def _case(seed):
    """A network, its weights, one-hot inputs and their scores. Smooth cells give balls, which are rounded."""
    rng, cell = random.Random(seed), ["elman", "gru", "lstm", "ssm", None, None][seed % 6]
    net = brute.random_cell(rng, [cell]) if cell else brute.random_steps(rng)
    weights = brute.random_weights(rng, net, lambda: str(Fraction(rng.randint(-8, 8), 8)))
    inputs = [[rng.randrange(net.templates) for _ in range(net.size)] for _ in range(4)]
    patches = [np.eye(net.templates, dtype=int).astype(object)[column] for column in np.array(inputs).T]
    return net, weights, one_hot(net, inputs), list(map(float, brute.Pass(net, weights).raw_scores(patches)))


@pytest.mark.parametrize("seed", range(18))
def test_an_export_runs_alike_and_comes_back_whole(seed):
    net, weights, inputs, wanted = _case(seed)
    model = to_onnx(net, weights, dtype="float64")
    onnx.checker.check_model(model, full_check=True)
    assert_close(runtime(model, inputs), wanted, 1e-9)
    back = read_model(model)
    assert back.network == net
    assert back.weights.describe() == read_weights(weights, build(net)).describe()


@pytest.mark.torch
@pytest.mark.parametrize("seed", range(6))
def test_a_module_of_ours_runs_alike_and_comes_back_whole(torch, seed):
    net, weights, inputs, wanted = _case(seed)
    module = to_torch(net, weights, dtype="float64")
    assert_close(module(torch.tensor(inputs)).detach(), wanted, 1e-9)
    assert read_model(module).network == net
