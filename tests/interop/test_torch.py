import random
import re
from pathlib import Path

import brute
import numpy as np
import pytest
from onnx_models import assert_close, one_hot, ours

import expressive
from expressive import ExpressiveError, read_model, to_torch

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def torch():
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    return torch


def _lambda(torch, function, *parts):
    class Lambda(torch.nn.ModuleList):
        def forward(self, x):
            return function(x, *self)

    return Lambda(parts)


def _lenet(torch):
    nn = torch.nn
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5), nn.MaxPool2d(2)),
        *(nn.ReLU(), nn.Flatten(), nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()),
        nn.Linear(84, 10),
    )


def _zoo(torch, name):
    nn, view = torch.nn, _lambda(torch, lambda x: x.view(x.size(0), -1))
    shape, *parts = {
        "lenet": ((1, 28, 28), _lenet(torch)),
        "attributes": (
            (2, 17, 15),
            *(nn.Conv2d(2, 4, 4, padding="same"), nn.BatchNorm2d(4), nn.MaxPool2d(2, ceil_mode=True)),
            *(nn.ReLU(), nn.BatchNorm2d(4), nn.Conv2d(4, 4, 2, dilation=2, groups=2, bias=False), nn.ReLU()),
            *(nn.AvgPool2d(3, 2, 1, ceil_mode=True), view, nn.BatchNorm1d(64), nn.Linear(64, 5)),
            *(nn.BatchNorm1d(5), nn.ReLU(), nn.Dropout(), nn.Linear(5, 3, bias=False)),
        ),
        "dropped window": (
            (1, 5, 5),
            *(nn.Conv2d(1, 2, 1), nn.MaxPool2d(2, 2, 1, ceil_mode=True), nn.Flatten(), nn.Linear(18, 2)),
        ),
        "global": (
            (3, 8, 8),
            *(_lambda(torch, lambda x: (x - 0.5) / 0.25), nn.ZeroPad2d((1, 2, 0, 1)), nn.Conv2d(3, 4, 3, 2)),
            *(nn.ReLU(), nn.AvgPool2d(3, 1, 1, count_include_pad=False), nn.Conv2d(4, 3, 1), nn.ReLU()),
            *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2)),
        ),
        "sequence": (
            (2, 16),
            *(nn.Conv1d(2, 4, 3), nn.ReLU(), nn.MaxPool1d(2), nn.AvgPool1d(2), nn.AdaptiveMaxPool1d(1)),
            *(_lambda(torch, lambda x: x.squeeze(-1)), nn.Linear(4, 2)),
        ),
        "mean": ((2, 4, 4), nn.Conv2d(2, 3, 2), nn.ReLU(), _lambda(torch, lambda x: x.flatten(2).mean(-1))),
    }[name]
    module = nn.Sequential(*parts)
    for part in module.modules():
        for tensor in (
            (part.running_mean, part.running_var, part.bias) if hasattr(part, "running_var") else ()
        ):
            tensor.data.uniform_(0.5, 2)
    return module.eval(), shape


@pytest.mark.parametrize("route", ["module", "tracer", "dynamo"])
@pytest.mark.parametrize("name", ["lenet", "attributes", "dropped window", "global", "sequence", "mean"])
def test_models_are_read_as_both_exporters_write_them(torch, name, route, tmp_path):
    module, shape = _zoo(torch, name)
    inputs, path = torch.randn(3, *shape), tmp_path / "m.onnx"
    if route == "tracer":
        torch.onnx.export(module, (inputs,), path, dynamo=False, input_names=["x"], dynamic_axes={"x": [0]})
    elif route == "dynamo":
        torch.onnx.export(module, (inputs,), path, dynamo=True, dynamic_shapes=({0: "batch"},), verbose=False)
    model = read_model(module, shape) if route == "module" else read_model(path)
    assert_close(ours(model, inputs.numpy()), module(inputs).detach(), 1e-5)


def test_lenet_gets_a_left_right_bound(torch):
    blocks = np.random.default_rng(0).random((8, 7, 7), "f4")
    found = expressive.rank(_lenet(torch), "left-right", template_file=blocks, patches=(28, 28))
    assert (found.lower, found.submatrix, found.fills, found.grid) == (64, (64, 64), True, (4, 4))
    small = expressive.rank(_lenet(torch), "left-right", template_file=blocks, patches=(28, 28), side=6)
    assert (small.lower, expressive.check(small).valid) == (6, True)


def test_the_spectrum_tells_a_trained_model_from_an_untrained_one(torch):
    """The task is to say whether the two halves are the same template. Its matrix is the identity."""
    nn, halves = torch.nn, torch.randn(8, 4, 2)
    module = nn.Sequential(nn.Conv2d(1, 8, 2), nn.ReLU(), nn.Flatten(), nn.Linear(72, 32), nn.ReLU())
    module.append(nn.Linear(32, 1))
    images = torch.stack([torch.hstack([left, right])[None] for left in halves for right in halves])
    before = expressive.rank(module, "left-right", template_file=halves, patches=(4, 4))
    optimizer = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(300):
        optimizer.zero_grad()
        nn.functional.mse_loss(module(images), torch.eye(8).reshape(64, 1)).backward()
        optimizer.step()
    after = expressive.rank(module, "left-right", template_file=halves, patches=(4, 4))
    assert before.lower == after.lower == 8
    assert before.spectrum[-1] / before.spectrum[0] < 0.05 < 0.8 < after.spectrum[-1] / after.spectrum[0]
    assert before.effective_rank < after.effective_rank


def test_the_manual_examples_run(torch, tmp_path, monkeypatch):
    page, names = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        exec(block, names)
    assert names["found"].lower == 64
    assert isinstance(names["module"], torch.nn.Module)


def test_a_module_is_left_as_it_was(torch):
    module, shape = _zoo(torch, "attributes")
    module.train()[1].eval()
    before = [part.training for part in module.modules()], module[4].running_mean.tolist()
    read_model(module, shape)
    assert ([part.training for part in module.modules()], module[4].running_mean.tolist()) == before


def test_what_cannot_be_read_is_refused_in_silence(torch, capfd):
    for message, function in {
        "branches on the input's values": lambda x, linear: linear(x) if x.sum() <= 0 else -x,
        "Sin": lambda x, linear: linear(x.sin()),
        "cannot trace": lambda x, linear: linear(x[:, :2]),
        "not what it computes": lambda x, linear: linear(x if torch.compiler.is_exporting() else x.relu()),
    }.items():
        with pytest.raises(ExpressiveError, match=message):
            read_model(_lambda(torch, function, torch.nn.Linear(4, 4)), input_shape=4)
    with pytest.raises(ExpressiveError, match="input_shape="):
        expressive.rank(_lenet(torch))
    checked = _lambda(torch, lambda x, linear: linear(x) if x.shape[1] == 4 else x, torch.nn.Linear(4, 2))
    assert read_model(checked, 4).network.outputs == 2
    assert capfd.readouterr() == ("", "")


def test_a_step_that_the_export_loses_is_noticed(torch):
    nn = torch.nn
    pool = nn.AvgPool2d(2, divisor_override=1)
    module = nn.Sequential(nn.Conv2d(2, 2, 1), pool, nn.Flatten(), nn.Linear(2, 1))
    with pytest.raises(ExpressiveError, match=r"not what it computes.*in PyTorch"):
        read_model(module, (2, 2, 2))


def _clamped_through_data(x, conv):
    hidden = conv(x)
    hidden.data.clamp_(min=0)
    return hidden


def _everyday(torch, name):
    from torch.nn.utils import parametrizations, prune

    nn, functional = torch.nn, torch.nn.functional
    conv, other = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, 1)
    smooth = nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Softplus(), nn.ELU(), nn.Tanh(), nn.Sigmoid()
    if name == "pruned and normed":
        prune.l1_unstructured(conv, "weight", 0.5)
        return nn.Sequential(
            conv, parametrizations.weight_norm(other), nn.utils.weight_norm(nn.Conv2d(4, 2, 1))
        )
    if name in ("smooth", "piecewise"):
        piecewise = nn.PReLU(4), nn.PReLU(), nn.LeakyReLU(), nn.Hardswish(), nn.ReLU6()
        return nn.Sequential(conv, *(smooth if name == "smooth" else piecewise))
    function = {
        "residual": lambda x, a, b: (x + b(a(x).relu())).relu(),
        "twice": lambda x, a, b: a(a(x).relu()).relu(),
        "data": lambda x, a, b: _clamped_through_data(x, a),
        "clamp": lambda x, a, b: b(a(x).clamp(-1, 1)).clamp(max=0.5).view(1, -1),
        "causal": lambda x, a, b: b(a(functional.pad(x, (2, 0)))[..., :-2].relu())[..., -1],
        "pooling": lambda x, a, b: b(a(x).relu().sum(2, keepdim=True)).unflatten(3, (2, 2)).prod(-1),
        "gate": lambda x, a, b: a(x) * b(x.mean((2, 3), keepdim=True)).sigmoid().expand_as(x),
        "shuffle": lambda x, a, b: functional.glu(b(torch.cat(a(x).chunk(2, 1)[::-1], 1)), 1),
        "lrn": lambda x, a, b: functional.local_response_norm(a(x), 3, alpha=1.0),
    }[name]
    return _lambda(torch, function, conv, other)


@pytest.mark.parametrize(
    "name",
    [
        "pruned and normed",
        "smooth",
        "piecewise",
        "residual",
        "twice",
        "data",
        "clamp",
        "causal",
        "pooling",
        "gate",
        "shuffle",
        "lrn",
    ],
)
def test_everyday_modules(torch, name):
    body, inputs = _everyday(torch, name), torch.randn(3, 1, 4, 4, 4)
    module = torch.nn.Sequential(body, torch.nn.Flatten(), torch.nn.Linear(body(inputs[0]).numel(), 2))
    model, wanted = read_model(module, (4, 4, 4)), torch.cat([*map(module, inputs)]).detach()
    assert_close(ours(model, inputs[:, 0].numpy()), wanted, 1e-5)
    assert_close(to_torch(model)(inputs[:, 0]).detach(), wanted, 1e-5)
    if name == "twice":
        assert model.network["layer"][1]["weights"] == "layer 0"
    if name == "smooth":
        found = [layer.activation.name for layer in model.network.layers]
        assert found[:7] == ["gelu", "gelu_tanh", "silu", "softplus", "elu", "tanh", "sigmoid"]


def test_one_of_several_results_has_a_rank_on_templates(torch):
    nn, blocks = torch.nn, np.random.default_rng(0).random((3, 2))
    body = nn.Sequential(nn.Conv1d(1, 8, 4), nn.ReLU(), nn.Flatten(), nn.Linear(8, 1))
    module = _lambda(torch, lambda x, body: {"sum": x.sum(2), "score": body(x)}, body)
    found, alone = (
        expressive.rank(each, template_file=blocks, input_shape=(1, 4), **keys)
        for each, keys in ((module, {"outputs": "score"}), (body, {}))
    )
    assert found.spectrum == alone.spectrum


def test_a_scripted_module_is_read(torch):
    module, shape = _zoo(torch, "dropped window")
    assert read_model(torch.jit.script(module), shape).network == read_model(module, shape).network


def test_any_module_has_a_spectrum(torch):
    nn, tokens = torch.nn, [0, 3, 4]
    module = nn.Sequential(nn.Embedding(5, 4), nn.TransformerEncoderLayer(4, 2, 8, batch_first=True))
    [found] = expressive.spectrum(module, template_file=tokens, input_shape=2, output=1).partitions
    assert module.training
    scores = module.eval()(torch.cartesian_prod(*[torch.tensor(tokens)] * 2))[:, -1, 1].reshape(3, 3)
    assert_close(found.values[0], torch.linalg.svdvals(scores).detach())


@pytest.mark.parametrize("seed", range(60))
def test_exported_modules_compute_the_network(torch, seed):
    rng = random.Random(seed)
    net = brute.random_network(rng, general=seed % 4 > 0)
    weights = brute.random_weights(rng, net, lambda: f"{rng.randint(-9, 9)}/7")
    inputs = [[rng.randrange(net.templates) for _ in range(net.size)] for _ in range(5)]
    module, wanted = to_torch(net, weights, dtype=torch.float64), brute.scores(net, weights, inputs)
    assert_close(module(torch.tensor(one_hot(net, inputs))).detach(), wanted, 1e-9)
    back = read_model(module)
    assert (back.network, brute.scores(net, back.weights, inputs)) == (net, wanted)


def test_a_trained_export_comes_back_with_its_new_weights(torch, tmp_path):
    net = expressive.Network(patches=4, templates=2, channels=2, pooling="product")
    module = to_torch(net, {"layers": [[[[1, "1/3"], [1, -1]]]] * 2, "output": [1, 1]})
    inputs = [[0, 1, 0, 0], [1, 1, 0, 1]]
    batch = torch.tensor(one_hot(net, inputs))
    module(batch).sum().backward()
    torch.optim.SGD(module.parameters(), lr=0.1).step()
    back = read_model(module).weights
    assert back["layers"][0][0] != back["layers"][0][1]
    assert_close(module(batch).detach(), brute.scores(net, back, inputs))
